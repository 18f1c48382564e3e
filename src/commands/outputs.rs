//! Finding out before any work that a file could not be written, or should not be.

use std::hash::{BuildHasher, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use distinguo_solvers::Script;
use rustc_hash::FxBuildHasher;

use crate::error::{Error, Result};
use crate::files::{AtomicFile, extension};
use crate::formats::dot;
use crate::source::Source;
use crate::suite::SuiteReader;

/// The extensions that only a model has.
const OF_MODELS: [&str; 5] = ["dgo", "prs", "dot", "gv", "spec"];
/// Those that a model may have, here or in the tools that models come from.
const MAYBE_OF_MODELS: [&str; 18] = [
    "xml", "json", "pml", "smt2", "scxml", "graphml", "mmd", "puml", "csv", "md", "mermaid",
    "plantuml", "pu", "wsd", "iuml", "tsv", "markdown", "feature",
];
const SEAL: &str = "Written by `distinguo convert`, which replaces it only while it is unchanged:";

/// What a command can write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// A suite or a plan.
    Suite,
    /// A suite as a walk of a GraphWalker model.
    Walk,
    /// JUnit XML.
    Junit,
    /// The verdicts of an unfinished run.
    Journal,
    /// An HTML page.
    Report,
    /// Proof obligations.
    Certificate,
    /// SVG, or DOT for Graphviz.
    Picture,
    /// A converted model.
    Conversion,
}

impl Output {
    /// It is an error if the file cannot be written, or may hold a model. `is_needed` says whether
    /// the command has another use for the file of an absolute path, which is returned.
    pub fn vet(self, path: &Path, is_needed: impl Fn(&Path) -> bool) -> Result<PathBuf> {
        let target = AtomicFile::create(path)?.target().to_owned();
        let has =
            |listed: &[&str]| [path, &target].iter().any(|it| listed.contains(&&*extension(it)));
        let holds_something = target.metadata().is_ok_and(|file| file.len() > 0);
        let refusal = if is_needed(&target) {
            "is named twice, and writing it would replace what the command needs"
        } else if has(&OF_MODELS) && !matches!(self, Self::Picture | Self::Conversion) {
            "is a name for a model; pick another to write to"
        } else if holds_something
            && (has(&OF_MODELS) || has(&MAYBE_OF_MODELS))
            && !self.is_in(&target)
        {
            "may hold a model, and is not as this command left it; pick another name, or delete it"
        } else {
            return Ok(target);
        };
        Err(Error::Usage(format!("{} {refusal}", path.display())))
    }

    /// Whether the file holds an earlier output of this kind.
    pub fn is_in(self, path: &Path) -> bool {
        let mut head = Vec::new();
        let read =
            std::fs::File::open(path).and_then(|file| file.take(4096).read_to_end(&mut head));
        let head = String::from_utf8_lossy(&head);
        let is_sealed = |file: Source| {
            let end = file.text().trim_end().rfind('\n').map_or(0, |at| at + 1);
            sealed(file.text()[..end].into(), &extension(path)) == file.text()
        };
        read.is_ok()
            && match self {
                Self::Suite => SuiteReader::open(path).is_ok(),
                Self::Walk => ["{\"modelName\":", "[\n{\"id\":", "[\n\n]"]
                    .iter()
                    .any(|it| head.starts_with(it)),
                Self::Junit => head.lines().take(2).any(|line| line.starts_with("<testsuite")),
                // It refuses any other file itself.
                Self::Journal => true,
                Self::Report => head.starts_with("<!DOCTYPE html>"),
                Self::Certificate => head.starts_with(Script::HEADING),
                Self::Picture => dot::is_picture(&head),
                Self::Conversion => Source::read(path).is_ok_and(is_sealed),
            }
    }
}

/// Ends a converted model with a checksum. People edit such files, and then they are theirs.
pub(super) fn sealed(text: String, extension: &str) -> String {
    let mut hasher = FxBuildHasher.build_hasher();
    hasher.write(text.as_bytes());
    let (open, close) = match extension {
        "smt2" => (";", ""),
        "mmd" | "mermaid" => ("%%", ""),
        "puml" | "plantuml" => ("'", ""),
        "scxml" => ("<!--", " -->"),
        "feature" => ("#", ""),
        _ => ("//", ""),
    };
    format!("{text}{open} {SEAL} {:016x}{close}\n", hasher.finish())
}
