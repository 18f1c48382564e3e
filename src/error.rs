//! What can go wrong, short of a verdict.

use std::fmt;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::source::{Source, Span};

/// Further diagnostics of one run are counted but not shown.
const MOST_SHOWN: usize = 20;
/// Only the start of a longer span is underlined.
const LONGEST_UNDERLINE: usize = 400;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The result of a reader that stops at its first mistake.
pub(crate) type Parsed<T> = Result<T, Diagnostic>;

/// Why a question could not be put. The command line exits with 2, or with 3 for [`Error::Undecided`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("cannot read {}: {cause}", .path.display())]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: std::io::Error,
    },
    /// A file could not be written. An earlier file of that name is untouched.
    #[error("cannot write {}: {cause}", .path.display())]
    #[non_exhaustive]
    Write {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: std::io::Error,
    },
    /// A file has mistakes.
    #[error("{}", render(.0, &Renderer::plain()))]
    Invalid(Vec<Diagnostic>),
    /// The request does not fit the model, such as a setting that names nothing.
    #[error("{0}")]
    Usage(String),
    /// The input is past a stated limit.
    #[error("{0}")]
    Limit(String),
    /// Time ran out, or the solver gave up, before the work could begin.
    #[error("{0}")]
    Undecided(String),
    /// The implementation under test could not be driven.
    #[error("{0}")]
    Adapter(String),
    /// One of Distinguo's own cross-checks failed, so it gives no answer.
    #[error("internal error, please report it with the model: {0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn into_diagnostics(self) -> Vec<Diagnostic> {
        if let Self::Invalid(all) = self { all } else { Vec::new() }
    }

    /// Turns what the operating system says about a file into [`Error::Read`].
    pub fn reading(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Read { path: path.to_owned(), cause }
    }

    /// Turns what the operating system says about a file into [`Error::Write`].
    pub fn writing(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause }
    }
}

/// One mistake in a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnostic {
    source: Source,
    span: Span,
    message: String,
    help: Option<String>,
}

impl Source {
    pub fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { source: self.clone(), span, message: message.into(), help: None }
    }
}

impl Diagnostic {
    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Suggests the known name that is closest to a misspelt one, if any is close.
    pub(crate) fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(name, known) {
            Some(meant) => self.help(format!("did you mean `{meant}`?")),
            None => self,
        }
    }

    pub(crate) fn span(&self) -> Span {
        self.span
    }

    /// The name of the file.
    pub fn file(&self) -> &str {
        self.source.file(self.span)
    }

    /// The line of the mistake, counted from 1.
    pub fn line(&self) -> usize {
        self.source.line(self.span)
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The message, with any help on a line of its own.
    pub(crate) fn words(&self) -> String {
        self.help.iter().fold(self.message.clone(), |text, help| format!("{text}\nhelp: {help}"))
    }

    fn render(&self, renderer: &Renderer) -> String {
        let (text, range) = (self.source.text(), self.span.range());
        let start = text.floor_char_boundary(range.start);
        let end = text.ceil_char_boundary(range.end.min(start + LONGEST_UNDERLINE)).max(start);
        let first = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let last = text[end..].find('\n').map_or(text.len(), |at| end + at);
        let snippet = Snippet::source(&text[first..last])
            .line_start(self.line())
            .path(self.file())
            .annotation(AnnotationKind::Primary.span(start - first..end - first));
        let help = self.help.as_ref().map(|help| Level::HELP.message(help));
        renderer
            .render(&[Level::ERROR.primary_title(&self.message).element(snippet).elements(help)])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Invalid(vec![diagnostic])
    }
}

pub(crate) fn render(diagnostics: &[Diagnostic], renderer: &Renderer) -> String {
    let shown = diagnostics.iter().take(MOST_SHOWN).map(|diagnostic| diagnostic.render(renderer));
    let hidden = diagnostics.len().saturating_sub(MOST_SHOWN);
    let rest = (hidden > 0).then(|| format!("and {hidden} more errors"));
    shown.chain(rest).collect::<Vec<_>>().join("\n\n")
}

/// The known name that a user most likely meant.
pub(crate) fn closest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (name, allowed) = (name.to_lowercase(), name.chars().count().div_ceil(3).min(3));
    known
        .into_iter()
        .filter(|other| other.len().abs_diff(name.len()) <= 4 * allowed && other.len() < 200)
        .map(|other| (strsim::osa_distance(&name, &other.to_lowercase()), other))
        .filter(|(distance, other)| *distance <= allowed && *distance < other.chars().count())
        .min()
        .map(|(_, other)| other)
}
