//! What can be run: a suite, or the counterexample in a saved result.

use std::fs::File;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use rustc_hash::FxHasher;
use serde::Deserialize;
use serde_json::value::RawValue;
use tempfile::NamedTempFile;

use crate::error::{Error, Result};
use crate::source::Source;
use crate::step::{Params, Step};
use crate::suite::{Header, SuiteReader, Test};

/// A file whose every line has been checked. Its tests stay on disk.
pub(crate) struct Suite {
    pub path: PathBuf,
    pub header: Header,
    pub count: usize,
    /// Differs between suites that would run differently.
    pub(super) fingerprint: u64,
    pub(super) has_waits: bool,
    /// The one test of a saved result.
    trace: Option<Test>,
    /// A copy of a pipe, which could be read only once.
    copy: Option<NamedTempFile>,
}

impl Suite {
    pub fn open(path: &Path) -> Result<Self> {
        let is_file = path.metadata().map_err(Error::reading(path))?.is_file();
        let copy = (!is_file).then(|| copy_of(path)).transpose().map_err(Error::reading(path))?;
        let file = copy.as_ref().map_or(path, NamedTempFile::path);
        let (header, trace) = match SuiteReader::open_as(file, path) {
            Ok((header, _)) => (header, None),
            Err(no_suite) => {
                let (header, trace) = saved_result(file, path).ok_or(no_suite)??;
                (header, Some(trace))
            }
        };
        let path = path.to_owned();
        let suite = Self { path, header, count: 0, fingerprint: 0, has_waits: false, trace, copy };
        let (mut hasher, mut count, mut has_waits) = (FxHasher::default(), 0, false);
        suite.header.params.hash(&mut hasher);
        for test in suite.tests()? {
            let steps = test?.steps;
            steps.hash(&mut hasher);
            has_waits |= !steps.iter().all(Step::is_input);
            count += 1;
        }
        if let (0, Some(promised @ 1..)) = (count, suite.header.promised_tests()) {
            let file = suite.path.display();
            return Err(Error::Usage(format!(
                "{file} is cut off: it has none of its {promised} tests"
            )));
        }
        Ok(Self { count, fingerprint: hasher.finish(), has_waits, ..suite })
    }

    pub fn tests(&self) -> Result<Box<dyn Iterator<Item = Result<Test>> + Send>> {
        let file = self.copy.as_ref().map_or(&*self.path, NamedTempFile::path);
        Ok(match &self.trace {
            Some(test) => Box::new(std::iter::once(Ok(test.clone()))),
            None => Box::new(SuiteReader::open_as(file, &self.path)?.1),
        })
    }
}

fn copy_of(pipe: &Path) -> std::io::Result<NamedTempFile> {
    let mut copy = NamedTempFile::new()?;
    std::io::copy(&mut File::open(pipe)?, &mut copy)?;
    Ok(copy)
}

/// `None` unless the file holds what a command printed under `--json`.
fn saved_result(file: &Path, name: &Path) -> Option<Result<(Header, Test)>> {
    #[derive(Deserialize)]
    struct Saved<'a> {
        verdict: String,
        #[serde(borrow)]
        trace: Option<&'a RawValue>,
        params: Option<Params>,
    }
    let source = Source::read(file).ok()?;
    let Saved { verdict, trace, params } = serde_json::from_str(source.text()).ok()?;
    let steps = match trace {
        Some(trace) => serde_json::from_str(trace.get()).map_err(|e| format!("in its trace: {e}")),
        None => Err(format!("this result is `{verdict}` and has no `trace` to run")),
    };
    let model = name.file_stem().unwrap_or_default().to_string_lossy();
    let guarantee = "the implementation answers this one trace as its first model does";
    let header = Header::new(model, guarantee, params.unwrap_or_default());
    let steps = steps.map_err(|cause| Error::Usage(format!("{}: {cause}", name.display())));
    Some(steps.map(|steps| (header, Test { steps })))
}
