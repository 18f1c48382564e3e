//! Loading what a command line names. A setting that no model has a use for is an error here.

use std::ffi::OsStr;
use std::path::Path;

use distinguo_solvers::with_deep_stack;

use crate::error::Result;
use crate::formats::{self, Subject};
use crate::model::{Model, Settings};
use crate::step::Params;
use crate::suite::SuiteReader;

impl Subject {
    /// Reads one `FILE` or `FILE:Name` of any kind, or several GraphWalker files as one model.
    pub fn load(references: &[String], settings: &Settings) -> Result<Self> {
        with_deep_stack(|| match references {
            [only] => formats::load_all([only], settings).and_then(|[subject]| subject.sized()),
            several => formats::load_together(several, settings).map(Self::Machine),
        })
    }

    /// Reads text as if it were a file with this extension, such as `dgo` or `mmd`.
    pub fn parse(
        text: &str,
        extension: &str,
        name: Option<&str>,
        settings: &Settings,
    ) -> Result<Self> {
        with_deep_stack(|| formats::parse_as(extension, text, name, settings)?.sized())
    }

    fn sized(self) -> Result<Self> {
        match self {
            Self::Machine(model) => model.sized(&Params::new()).map(Self::Machine),
            subject => Ok(subject),
        }
    }
}

impl Model {
    /// Reads `FILE` or `FILE:Name`. The extension picks the format: `.dgo`, `.dot`, `.scxml`, `.mmd`,
    /// `.md`, `.puml`, `.csv`, `.graphml`, register automaton `.xml`, or `.json` for GraphWalker and XState.
    ///
    /// Settings that name nothing in the file are ignored, so that one set can serve two models.
    pub fn load(reference: &str, settings: &Settings) -> Result<Self> {
        with_deep_stack(|| formats::load_one(reference, settings)?.sized(&Params::new()))
    }

    /// Reads text in the modelling language. Without a name, the model is the text's last machine
    /// or system.
    pub fn parse(text: &str, name: Option<&str>, settings: &Settings) -> Result<Self> {
        with_deep_stack(|| formats::parse(text, name, settings)?.sized(&Params::new()))
    }

    /// Reads two models side by side, to be compared. Equal names get `(first)` and `(second)`.
    pub fn load_pair(references: [&str; 2], settings: &Settings) -> Result<[Self; 2]> {
        let [first, second] = with_deep_stack(|| formats::load_all(references, settings))?;
        Self::pair([first.into_model()?, second.into_model()?])
    }

    /// Makes two models ready to be compared, as [`Model::load_pair`] does.
    pub fn pair(models: [Self; 2]) -> Result<[Self; 2]> {
        let [first, second] = models.map(|it| it.general.as_deref().cloned().unwrap_or(it));
        let [own, other] = [&first, &second]
            .map(|it| Vec::from_iter(it.first().inputs.iter().map(|it| it.name.clone())));
        let (mut first, mut second) =
            with_deep_stack(|| Result::<_>::Ok((first.hearing(other)?, second.hearing(own)?)))?;
        if first.name == second.name {
            first.name += " (first)";
            second.name += " (second)";
        }
        with_deep_stack(|| Self::sized_alike([first, second]))
    }

    /// The model that a saved suite names, if that can still be read.
    pub fn of_suite(suite: &Path) -> Option<Self> {
        let (header, _) = SuiteReader::open(suite).ok()?;
        Subject::load(&header.sources, &header.settings_under(&Settings::new()))
            .ok()?
            .into_model()
            .ok()
    }

    /// Reads a model, with the settings in the suite's header if that names a file of the same name.
    pub fn load_beside(reference: &str, settings: &Settings, suite: &Path) -> Result<Self> {
        // A pipe can be read only once.
        let opened = suite.is_file().then(|| SuiteReader::open(suite)).transpose()?;
        let file = |reference: &str| Path::new(reference).file_name().map(OsStr::to_owned);
        match opened.filter(|it| it.0.sources.iter().map(|it| file(it)).eq([file(reference)])) {
            Some((header, _)) => with_deep_stack(|| {
                formats::load_one(reference, &header.settings_under(settings))?
                    .sized(&header.params)
            }),
            None => Subject::load(&[reference.into()], settings)?.into_model(),
        }
    }
}
