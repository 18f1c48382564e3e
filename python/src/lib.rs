//! The native module of the Python package. Options come in as JSON and results go out as JSON, and
//! the package gives both their types.

mod answer;
#[path = "../../src/bin/distinguo/cli/mod.rs"]
mod cli;
mod errors;
mod questions;
mod subject;
mod waiting;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// Runs the command line. Most commands end the process.
#[pyfunction]
fn main(py: Python, program: Vec<OsString>, words: Vec<OsString>) {
    py.detach(|| cli::run(program, words));
}

#[pyfunction]
fn take_z3_from(folder: PathBuf) {
    distinguo_solvers::take_z3_from(folder);
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        answer::Answer,
        main,
        questions::ask,
        subject::{Subject, load, parse},
        take_z3_from,
    };
}
