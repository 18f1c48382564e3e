//! The answer to a question, in each of its forms.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use distinguo::{Budget, Error, Output, Report, Result, StopReason, Verdict};
use pyo3::prelude::*;

use crate::waiting::wait_for;

/// A report borrows what it is about, so this owns that and lends the report.
type Lender = dyn Fn(&mut dyn FnMut(Report) -> Result<String>) -> Result<String> + Send + Sync;
type Saver = dyn Fn(&Path) -> Result<()> + Send + Sync;

#[pyclass(frozen, module = "distinguo._native")]
pub struct Answer {
    lend: Arc<Lender>,
    save: Option<Arc<Saver>>,
    pub stopped: Option<StopReason>,
    #[pyo3(get)]
    certificate: Option<String>,
}

impl Answer {
    pub fn new<T: Send + Sync + 'static>(found: T, report: fn(&T) -> Report) -> Self {
        Self {
            lend: Arc::new(move |show| show(report(&found))),
            save: None,
            stopped: None,
            certificate: None,
        }
    }

    pub fn certified(self, certificate: Option<String>, stopped: Option<StopReason>) -> Self {
        Self { certificate, stopped, ..self }
    }

    pub fn saved_by(self, save: impl Fn(&Path) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { save: Some(Arc::new(save)), ..self }
    }

    fn show(
        &self,
        py: Python,
        mut show: impl FnMut(Report) -> Result<String> + Send + 'static,
    ) -> PyResult<String> {
        let lend = self.lend.clone();
        wait_for(py, &Budget::unlimited(), None, move |_| lend(&mut show))
    }
}

fn plain(report: Report) -> Result<String> {
    Ok(anstream::adapter::strip_str(&report.text("")?).to_string())
}

#[pymethods]
impl Answer {
    /// What `--json` prints, and always with a verdict.
    fn json(&self, py: Python) -> PyResult<String> {
        let stopped = self.stopped;
        self.show(py, move |report| {
            let mut fields = serde_json::json!(
                report.envelope(stopped.filter(|_| report.verdict() == Verdict::Unknown))
            );
            fields["verdict"] = report.verdict().to_string().into();
            Ok(fields.to_string())
        })
    }

    fn text(&self, py: Python) -> PyResult<String> {
        self.show(py, plain)
    }

    fn html(&self, py: Python) -> PyResult<String> {
        self.show(py, |report| report.html("", &plain(report)?))
    }

    /// Writes a suite, but never over a model.
    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let save = self.save.clone();
        wait_for(py, &Budget::unlimited(), None, move |_| {
            Output::Suite.vet(&path, |_| false)?;
            save.ok_or_else(|| Error::Usage("this is no suite".into()))?(&path)
        })
    }
}
