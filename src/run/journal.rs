//! The verdicts so far, kept on disk so that an interrupted run can go on.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Record, Status};
use crate::error::{Error, Result};

/// A heading that names the run, then one record on each line.
pub(super) struct Journal {
    path: PathBuf,
    file: File,
}

impl Journal {
    /// Opens or creates the file, and returns the verdicts that it holds. A later record of a test
    /// replaces an earlier one, and an adapter error is no verdict.
    pub fn open(path: &Path, fingerprint: u64) -> Result<(Self, Vec<Record>)> {
        let refuse = |why: &str| Error::Usage(format!("--resume {}: {why}", path.display()));
        let opened = File::options().read(true).append(true).create(true).open(path);
        let mut file = opened.map_err(Error::writing(path))?;
        if !file.metadata().is_ok_and(|metadata| metadata.is_file()) {
            return Err(refuse("this is not a regular file"));
        }
        if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(refuse("another run is using this file"));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(Error::reading(path))?;
        let heading = format!("{}\n", json!({ "run": format!("{fingerprint:016x}") }));
        if bytes.is_empty() {
            file.write_all(heading.as_bytes()).map_err(Error::writing(path))?;
            return Ok((Self { path: path.to_owned(), file }, Vec::new()));
        }
        let other = "this is not the progress of this suite, selection and adapter; \
                     name a new file to start again";
        let lines = bytes.strip_prefix(heading.as_bytes()).ok_or_else(|| refuse(other))?;
        // A run that was killed may have left part of a line.
        let (mut records, mut length) = (BTreeMap::new(), heading.len());
        for line in lines.split_inclusive(|byte| *byte == b'\n') {
            let record =
                serde_json::from_slice::<Record>(line).ok().filter(|_| line.ends_with(b"\n"));
            let Some(record) = record else { break };
            records.insert(record.test, record);
            length += line.len();
        }
        file.set_len(length as u64).map_err(Error::writing(path))?;
        let verdicts = records.into_values().filter(|it| !matches!(it.status, Status::Error(_)));
        Ok((Self { path: path.to_owned(), file }, verdicts.collect()))
    }

    pub fn add(&mut self, record: &Record) -> Result<()> {
        let line = format!("{}\n", json!(record));
        self.file.write_all(line.as_bytes()).map_err(Error::writing(&self.path))
    }
}
