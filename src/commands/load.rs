//! Loading what a command line names. A setting that no model has a use for is an error here.

use std::ffi::OsStr;
use std::path::Path;

use distinguo_solvers::with_deep_stack;

use crate::error::Result;
use crate::formats::{self, Subject};
use crate::model::{Model, Settings};
use crate::suite::SuiteReader;

impl Subject {
    /// Reads one `FILE` or `FILE:Name` of any kind, or several GraphWalker files as one model.
    pub fn load(references: &[String], settings: &Settings) -> Result<Self> {
        with_deep_stack(|| match references {
            [only] => formats::load_all([only], settings).map(|[subject]| subject),
            several => formats::load_together(several, settings).map(Self::Machine),
        })
    }
}

impl Model {
    /// Reads two models side by side, to be compared. Equal names get `(first)` and `(second)`.
    pub fn load_pair(references: [&str; 2], settings: &Settings) -> Result<[Self; 2]> {
        let [first, second] = with_deep_stack(|| formats::load_all(references, settings))?;
        let (mut first, mut second) = (first.into_model()?, second.into_model()?);
        if first.name == second.name {
            first.name += " (first)";
            second.name += " (second)";
        }
        Ok([first, second])
    }

    /// Reads a model, with the settings in the suite's header if that names a file of the same name.
    pub fn load_beside(reference: &str, settings: &Settings, suite: &Path) -> Result<Self> {
        // A pipe can be read only once.
        let opened = suite.is_file().then(|| SuiteReader::open(suite)).transpose()?;
        let file = |reference: &str| Path::new(reference).file_name().map(OsStr::to_owned);
        match opened.filter(|it| it.0.sources.iter().map(|it| file(it)).eq([file(reference)])) {
            Some((header, _)) => Self::load(reference, &header.settings_under(settings)),
            None => Subject::load(&[reference.into()], settings)?.into_model(),
        }
    }
}
