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
const MAYBE_OF_MODELS: [&str; 10] =
    ["xml", "json", "pml", "smt2", "scxml", "graphml", "mmd", "puml", "csv", "md"];
const SEAL: &str = "Written by `distinguo convert`, which replaces it only while it is unchanged:";

/// What a command can write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Output {
    /// A plan too.
    Suite,
    Walk,
    Junit,
    Journal,
    Report,
    Certificate,
    Picture,
    Conversion,
}

impl Output {
    /// Whether the file holds an earlier output of this kind.
    pub fn is_in(self, path: &Path) -> bool {
        let mut head = Vec::new();
        let read =
            std::fs::File::open(path).and_then(|file| file.take(4096).read_to_end(&mut head));
        let head = String::from_utf8_lossy(&head);
        let is_sealed = |file: Source| {
            let end = file.text().trim_end().rfind('\n').map_or(0, |at| at + 1);
            sealed(file.text()[..end].into(), path) == file.text()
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
pub(super) fn sealed(text: String, path: &Path) -> String {
    let mut hasher = FxBuildHasher.build_hasher();
    hasher.write(text.as_bytes());
    let comment = if extension(path) == "smt2" { ";" } else { "//" };
    format!("{text}{comment} {SEAL} {:016x}\n", hasher.finish())
}

pub(super) fn vet(outputs: &[(Output, &PathBuf)]) -> Result<()> {
    let words: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let mut targets = Vec::new();
    for &(kind, path) in outputs {
        let refuse = |why: &str| Err(Error::Usage(format!("{} {why}", path.display())));
        let target = AtomicFile::create(path)?.target().to_owned();
        let mentions = words.iter().filter(|word| names(word, &target)).count();
        if mentions > 1 || targets.contains(&target) {
            return refuse("is named twice, and writing it would replace what the command needs");
        }
        let has =
            |listed: &[&str]| [path, &target].iter().any(|it| listed.contains(&&*extension(it)));
        if has(&OF_MODELS) && !matches!(kind, Output::Picture | Output::Conversion) {
            return refuse("is a name for a model; pick another to write to");
        }
        let holds_something = target.metadata().is_ok_and(|file| file.len() > 0);
        if holds_something && (has(&OF_MODELS) || has(&MAYBE_OF_MODELS)) && !kind.is_in(&target) {
            return refuse(
                "may hold a model, and is not as this command left it; pick another name, or delete it",
            );
        }
        targets.push(target);
    }
    Ok(())
}

/// Whether a word of the command line names an existing file, as `FILE`, `FILE:Name`, `--flag=FILE`
/// or `-oFILE`.
fn names(word: &str, file: &Path) -> bool {
    let value = match word.strip_prefix("--") {
        Some(flag) => flag.split_once('=').map_or(word, |(_, value)| value),
        None => word.strip_prefix("-o").map_or(word, |value| value.trim_start_matches('=')),
    };
    let mut paths = value.match_indices(':').map(|(at, _)| &value[..at]).chain([value]);
    paths.any(|path| Path::new(path).canonicalize().is_ok_and(|path| path == file))
}
