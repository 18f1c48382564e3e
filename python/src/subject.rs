//! What a file or a text holds.

use std::sync::Arc;

use distinguo::{Budget, Error, Model, Provenance, Result, Settings};
use pyo3::prelude::*;

use crate::waiting::wait_for;

#[pyclass(frozen, from_py_object, module = "distinguo._native")]
#[derive(Clone)]
pub struct Subject {
    pub own: Arc<distinguo::Subject>,
    pub provenance: Provenance,
}

fn read(
    py: Python,
    sources: Vec<String>,
    (values, starts): (Vec<(String, String)>, Vec<String>),
    read: impl FnOnce(&Provenance) -> Result<distinguo::Subject> + Send + 'static,
) -> PyResult<Subject> {
    let settings = values.into_iter().fold(Settings::new(), |all, (name, to)| all.set(name, to));
    let mut provenance = Provenance::default();
    (provenance.sources, provenance.settings) =
        (sources, starts.into_iter().fold(settings, Settings::start));
    wait_for(py, &Budget::unlimited(), None, |_| {
        Ok(Subject { own: read(&provenance)?.into(), provenance })
    })
}

#[pyfunction]
pub fn load(
    py: Python,
    references: Vec<String>,
    values: Vec<(String, String)>,
    starts: Vec<String>,
) -> PyResult<Subject> {
    read(py, references, (values, starts), |it| distinguo::Subject::load(&it.sources, &it.settings))
}

#[pyfunction]
pub fn parse(
    py: Python,
    text: String,
    extension: String,
    name: Option<String>,
    values: Vec<(String, String)>,
    starts: Vec<String>,
) -> PyResult<Subject> {
    read(py, Vec::new(), (values, starts), move |it| {
        distinguo::Subject::parse(&text, &extension, name.as_deref(), &it.settings)
    })
}

impl Subject {
    pub fn model(&self) -> Result<&Model> {
        match &*self.own {
            distinguo::Subject::Machine(model) => Ok(model),
            _ => Err(Error::Usage(
                "this needs a machine or a system; only `check` takes other models".into(),
            )),
        }
    }
}

#[pymethods]
impl Subject {
    /// That of a machine or a system.
    fn name(&self) -> Option<&str> {
        self.model().ok().map(Model::name)
    }

    fn svg(&self, py: Python) -> PyResult<String> {
        let own = self.clone();
        wait_for(py, &Budget::unlimited(), None, move |_| own.model()?.svg())
    }
}
