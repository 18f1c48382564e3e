//! What the integration tests share.
#![allow(dead_code)] // Each test binary uses a part.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_distinguo");

#[derive(Debug)]
pub struct Ran {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in {self:#?}"))
    }
}

/// Runs the binary in the project's root.
pub fn distinguo<T: AsRef<std::ffi::OsStr>>(args: impl IntoIterator<Item = T>) -> Ran {
    let output = Command::new(BINARY).args(args).current_dir(root()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        exit: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A path under the folder of public models, which only the `#[ignore]`d corpus checks read.
pub fn corpus(path: &str) -> String {
    let folder = std::env::var_os("DISTINGUO_CORPUS").map(PathBuf::from);
    folder.unwrap_or(root().join("../shared/corpus")).join(path).display().to_string()
}

/// The rows of a tab-separated file, without its heading.
pub fn rows(path: impl AsRef<Path>) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(root().join(path)).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(String::from).collect()).collect()
}

/// A temporary folder for a test's files.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// Writes a file and returns its path.
    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }
}

/// What `simulate` answers to the requests.
pub fn converse(model: &[&str], requests: &[Value]) -> Vec<Value> {
    let scratch = Scratch::new();
    let input = std::fs::File::open(scratch.file("requests", lines(requests))).unwrap();
    let mut command = Command::new(BINARY);
    command.arg("simulate").args(model).current_dir(root()).stdin(input);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    parse_lines(&String::from_utf8(output.stdout).unwrap())
}

pub fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

pub fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
