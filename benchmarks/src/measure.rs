//! Running a program under caps on time and memory.

use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy)]
pub struct Caps {
    pub time: Duration,
    pub megabytes: u64,
}

pub struct Measurement {
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// The peak resident size.
    pub megabytes: f64,
    /// `None` if the program was killed, as it is at a cap.
    pub exit: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Measurement {
    /// The standard output as JSON, or `null`.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_default()
    }
}

/// The project's root folder.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap_or(Path::new("."))
}

/// The folder of public models, if it is there.
pub fn corpus() -> Option<PathBuf> {
    let named = std::env::var_os("DISTINGUO_CORPUS").map(PathBuf::from);
    named.unwrap_or(root().join("../shared/corpus")).canonicalize().ok()
}

/// The `distinguo` binary that lies beside this one.
pub fn binary() -> Result<PathBuf> {
    let binary = std::env::current_exe()?.with_file_name("distinguo");
    ensure!(
        binary.exists(),
        "{} is missing; run `cargo build --workspace` in this profile",
        binary.display()
    );
    Ok(binary)
}

/// Runs `distinguo --json` with the arguments.
pub fn distinguo<T: AsRef<OsStr>>(
    args: impl IntoIterator<Item = T>,
    caps: Caps,
) -> Result<Measurement> {
    measure(Command::new(binary()?).arg("--json").args(args), caps)
}

pub fn measure(command: &mut Command, caps: Caps) -> Result<Measurement> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let start = Instant::now();
    let spawned = command.process_group(0).spawn();
    let pid =
        spawned.with_context(|| format!("cannot start {:?}", command.get_program()))?.id() as i32;
    let (finished, waiting) = mpsc::channel::<()>();
    let warden = std::thread::spawn(move || {
        while waiting.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
            if start.elapsed() > caps.time || resident_megabytes(pid) > caps.megabytes {
                // SAFETY: `kill` has no memory effects, and the group is the child's own.
                unsafe { libc::kill(-pid, libc::SIGKILL) };
            }
        }
    });
    let mut status = 0;
    // SAFETY: `rusage` is plain data, and `wait4` writes only through the two pointers.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(pid, &mut status, 0, &mut usage);
        usage
    };
    let seconds = start.elapsed().as_secs_f64();
    drop(finished);
    ensure!(warden.join().is_ok(), "the thread that enforces the caps failed");
    let text = |mut file: std::fs::File| -> Result<String> {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok(Measurement {
        seconds,
        cpu_seconds: [usage.ru_utime, usage.ru_stime]
            .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
            .iter()
            .sum(),
        megabytes: usage.ru_maxrss as f64 / 1024.0,
        exit: libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status)),
        stdout: text(stdout)?,
        stderr: text(stderr)?,
    })
}

fn resident_megabytes(pid: i32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    kilobytes.and_then(|text| text.split_whitespace().next()?.parse::<u64>().ok()).unwrap_or(0)
        / 1024
}

pub fn geometric_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let logarithms: Vec<f64> = values.into_iter().map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}

/// The rows of a tab-separated file, without its heading.
pub fn rows(path: &Path) -> Result<Vec<Vec<String>>> {
    let text =
        std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.lines().skip(1).map(|line| line.split('\t').map(String::from).collect()).collect())
}

/// A Markdown table.
pub fn table(head: &[&str], rows: &[Vec<String>]) -> String {
    let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
    let head: Vec<String> = head.iter().map(|cell| (*cell).to_owned()).collect();
    let rule = vec!["---".to_owned(); head.len()];
    [&head, &rule].into_iter().chain(rows).map(|row| line(row)).collect()
}
