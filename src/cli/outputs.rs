//! Finding out before any work that a file could not be written, or should not be.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::files::{AtomicFile, extension};

/// The extensions that only a model has.
const OF_MODELS: [&str; 5] = ["dgo", "prs", "dot", "gv", "spec"];

/// `model` is where the command writes a model or a picture, and `others` are its other outputs.
pub(super) fn vet(model: Option<&PathBuf>, others: &[&PathBuf]) -> Result<()> {
    let words: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let mut targets = Vec::new();
    for path in model.into_iter().chain(others.iter().copied()) {
        let target = AtomicFile::create(path)?.target().to_owned();
        let mentions = words.iter().filter(|word| names(word, &target)).count();
        if mentions > 1 || targets.contains(&target) {
            let message = "is named twice, and writing it would replace what the command needs";
            return Err(Error::Usage(format!("{} {message}", path.display())));
        }
        targets.push(target);
    }
    match others.iter().find(|path| OF_MODELS.contains(&extension(path).as_str())) {
        Some(path) => Err(Error::Usage(format!(
            "{} is a name for a model; pick another to write to",
            path.display()
        ))),
        None => Ok(()),
    }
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
