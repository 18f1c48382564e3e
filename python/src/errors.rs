//! The library's errors as the package's exceptions.

use distinguo::Error;
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(distinguo.errors, AdapterError);
import_exception!(distinguo.errors, InternalError);
import_exception!(distinguo.errors, ModelError);
import_exception!(distinguo.errors, UndecidedError);
import_exception!(distinguo.errors, UsageError);

pub fn raised(error: Error) -> PyErr {
    let text = error.to_string();
    match error {
        Error::Read { cause, .. } | Error::Write { cause, .. } => {
            std::io::Error::new(cause.kind(), text).into()
        }
        Error::Invalid(all) => {
            let places =
                all.iter().map(|it| (it.file().to_owned(), it.line(), it.message().to_owned()));
            ModelError::new_err((text, Vec::from_iter(places)))
        }
        Error::Adapter(_) => AdapterError::new_err(text),
        Error::Undecided(_) => UndecidedError::new_err(text),
        Error::Internal(_) => InternalError::new_err(text),
        _ => UsageError::new_err(text),
    }
}
