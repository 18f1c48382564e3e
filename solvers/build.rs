//! Finds a Z3 that the bindings can use, or installs the Z3 team's own build.
//!
//! In order: `DISTINGUO_Z3_DIR`, a recent system library, the `z3-solver` wheel. The wheel goes to
//! the user's data folder, because an installed binary must outlive `target/`.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const WHEEL_VERSION: &str = "5.4.1.0";
const OLDEST_SYSTEM_VERSION: &str = "5.3";
/// SHA-256 of the wheels for macOS (arm64, x86-64) and Linux (x86-64, aarch64, riscv64).
const WHEEL_HASHES: [&str; 5] = [
    "9518a4cb03f49a38d4b1895b80910a12e0b0d144300472b95562426657396e01",
    "c9f20b69171ea0cf0d693b91bf6a13ec595a3aed107dd9d8c55e8e08b7125ebc",
    "e680ce083683abca5d07c3e55c2f620ff9a29cb91c548eeeea27ae29e8060522",
    "f056cb9714bb7c56ad7d25d86786b5a42c8a3c80e68b11f39af5f469b5366395",
    "cfa234d71f3166840790143aae77bb9ffeabff6791e3fb2a0aeeb25ae5b97cf4",
];

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=DISTINGUO_Z3_DIR");
    println!("cargo::rustc-check-cfg=cfg(z3_on_demand)");
    if env::var_os("CARGO_FEATURE_VENDORED").is_some() || env::var_os("DOCS_RS").is_some() {
        return;
    }
    if let Err(cause) = locate().and_then(|folder| link(&folder)) {
        eprintln!(
            "Distinguo needs Z3 {OLDEST_SYSTEM_VERSION} or later and could not get it: {cause}\n\
             Do one of these and build again:\n\
             - install Python 3 with pip (Debian: apt-get install python3-pip), so that the build \
             can fetch z3-solver {WHEEL_VERSION}\n\
             - set DISTINGUO_Z3_DIR to a folder that holds libz3\n\
             - build with `--features vendored`, which needs CMake and a C++20 compiler"
        );
        std::process::exit(1);
    }
}

fn locate() -> Outcome<PathBuf> {
    if let Some(folder) = env::var_os("DISTINGUO_Z3_DIR") {
        return Ok(std::path::absolute(folder)?);
    }
    let hosted = env::var_os("CARGO_FEATURE_Z3_FROM_HOST").and_then(|_| python_package());
    hosted.or_else(system_library).map_or_else(wheel, Ok)
}

/// Where pip has put `z3-solver` for a build, in which pip itself is out of reach.
fn python_package() -> Option<PathBuf> {
    let python = env::var_os("PYO3_PYTHON").unwrap_or("python3".into());
    let script = "import importlib.util; print(importlib.util.find_spec('z3').origin)";
    let found = Command::new(python).args(["-c", script]).output().ok()?;
    let folder = Path::new(str::from_utf8(&found.stdout).ok()?.trim()).parent()?.join("lib");
    // Each build has another folder, which is gone afterwards.
    let copy = PathBuf::from(env::var_os("OUT_DIR")?).join("z3");
    fs::create_dir_all(&copy).ok()?;
    for entry in fs::read_dir(folder).ok()?.flatten() {
        fs::copy(entry.path(), copy.join(entry.file_name())).ok()?;
    }
    Some(copy)
}

fn system_library() -> Option<PathBuf> {
    let wanted = format!("z3 >= {OLDEST_SYSTEM_VERSION}");
    let found = Command::new("pkg-config").args(["--variable=libdir", &wanted]).output().ok()?;
    let folder = String::from_utf8(found.stdout).ok()?;
    (found.status.success() && !folder.trim().is_empty()).then(|| folder.trim().into())
}

fn wheel() -> Outcome<PathBuf> {
    let data = env::var_os("XDG_DATA_HOME")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute())
        .or_else(|| env::home_dir().map(|home| home.join(".local/share")))
        .ok_or("there is no home folder to install it in")?
        .join("distinguo");
    let installed = data.join(format!("z3-{WHEEL_VERSION}"));
    if installed.is_dir() {
        return Ok(installed);
    }
    // Other builds may be at work here, even under the same process number in another container.
    let staging = data.join(format!("staging-{:x}", RandomState::new().hash_one(())));
    fs::create_dir_all(&staging)?;
    let outcome = install(&staging, &installed);
    // What is left behind only takes up space.
    let _ = fs::remove_dir_all(&staging);
    outcome.map(|()| installed)
}

fn install(staging: &Path, installed: &Path) -> Outcome<()> {
    let requirements = staging.join("requirements.txt");
    let hashes = WHEEL_HASHES.map(|hash| format!("--hash=sha256:{hash}")).join(" ");
    fs::write(&requirements, format!("z3-solver=={WHEEL_VERSION} {hashes}\n"))?;
    let pip = Command::new("python3")
        .args(["-m", "pip", "install", "--no-deps", "--only-binary=:all:", "--require-hashes"])
        .arg("--target")
        .arg(staging.join("wheel"))
        .arg("--requirement")
        .arg(&requirements)
        .output()
        .map_err(|cause| format!("python3 did not start: {cause}"))?;
    if !pip.status.success() {
        return Err(format!("pip failed: {}", String::from_utf8_lossy(&pip.stderr).trim()).into());
    }
    // A build running beside this one may win the rename, which serves just as well.
    match fs::rename(staging.join("wheel/z3/lib"), installed) {
        Err(cause) if !installed.is_dir() => Err(cause.into()),
        _ => Ok(()),
    }
}

/// Links through `OUT_DIR`, since Cargo puts only folders under `target/` on the loader's path
/// when it runs doctests and the programs of crates that depend on this one.
fn link(folder: &Path) -> Outcome<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let mut found = false;
    for entry in fs::read_dir(folder).map_err(|cause| format!("{}: {cause}", folder.display()))? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with("libz3.") {
            let alias = out.join(entry.file_name());
            if alias.symlink_metadata().is_ok() {
                fs::remove_file(&alias)?;
            }
            #[cfg(unix)]
            std::os::unix::fs::symlink(entry.path(), alias)?;
            #[cfg(not(unix))]
            fs::copy(entry.path(), alias)?;
            if !folder.starts_with(&out) {
                println!("cargo::rerun-if-changed={}", entry.path().display());
            }
            found = true;
        }
    }
    if !found {
        return Err(format!("{} holds no libz3", folder.display()).into());
    }
    println!("cargo::rustc-link-search=native={}", out.display());
    println!("cargo::metadata=folder={}", folder.display());
    write_jumps(folder, &out)
}

/// Defines each function that the library exports as a jump through a table, for `smt/library.rs`.
/// The linker then needs nothing from the library, and leaves it out.
fn write_jumps(folder: &Path, out: &Path) -> Outcome<()> {
    let target =
        ["OS", "ARCH"].map(|part| env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default());
    let Some(library) =
        fs::read(folder.join("libz3.so")).ok().filter(|_| target == ["linux", "x86_64"])
    else {
        return Ok(());
    };
    let is_word =
        |text: &&[u8]| text.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let texts =
        library.split(|byte| *byte == 0).filter(|text| text.starts_with(b"Z3_")).filter(is_word);
    let names: BTreeSet<&str> = texts.filter_map(|text| str::from_utf8(text).ok()).collect();
    let table = "distinguo_z3_table";
    let mut jumps = format!(
        ".bss\n.p2align 3\n.globl {table}\n.hidden {table}\n{table}: .zero {}\n.text\n",
        8 * names.len()
    );
    for (at, name) in names.iter().enumerate() {
        jumps += &format!(
            ".globl {name}\n.hidden {name}\n{name}: jmp qword ptr [rip + {table} + {}]\n",
            8 * at
        );
    }
    fs::write(out.join("jumps.s"), jumps)?;
    fs::write(out.join("functions.txt"), Vec::from_iter(names).join("\n"))?;
    println!("cargo::rustc-env=DISTINGUO_Z3_FOLDER={}", folder.display());
    println!("cargo::rustc-cfg=z3_on_demand");
    Ok(())
}
