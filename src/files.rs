//! Writing files so that a reader sees the old content or the new, never a part.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::{Error, Result};

/// The name that stands for standard output.
pub const STANDARD_OUTPUT: &str = "-";

/// How the name of a file begins while this process writes it.
fn staging_prefix() -> String {
    format!(".distinguo-{}-", std::process::id())
}

/// Deletes what this process has written towards a file so far. A program calls this before it
/// exits in the middle of its work, since that drops nothing.
pub fn discard_unfinished(path: &Path) {
    let target = path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
    let siblings = target.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
    let staged = siblings
        .flatten()
        .filter(|it| it.file_name().to_string_lossy().starts_with(&staging_prefix()));
    staged.for_each(|file| drop(std::fs::remove_file(file.path())));
}

/// A file that takes its name only at [`AtomicFile::commit`], and vanishes if dropped before.
pub(crate) struct AtomicFile {
    path: PathBuf,
    staged: BufWriter<File>,
    /// What waits for standard output has no name.
    name: Option<TempPath>,
}

impl AtomicFile {
    pub fn create(path: &Path) -> Result<Self> {
        if path == STANDARD_OUTPUT {
            return Ok(Self::stage(
                path.into(),
                tempfile::tempfile().map_err(Error::writing(path))?,
                None,
            ));
        }
        // Through a symbolic link, it is the file behind the link that gets replaced.
        let target = path.canonicalize().or_else(|_| std::path::absolute(path));
        let target = target.map_err(Error::writing(path))?;
        let existing = target.metadata().ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Err(Error::writing(path)(std::io::Error::other("it is not a regular file")));
        }
        if existing.as_ref().is_some_and(|existing| existing.permissions().readonly()) {
            return Err(Error::writing(path)(std::io::Error::other("it is read-only")));
        }
        let (prefix, mut builder) = (staging_prefix(), tempfile::Builder::new());
        builder.prefix(&prefix);
        #[cfg(unix)]
        builder.permissions(existing.map_or_else(
            || std::os::unix::fs::PermissionsExt::from_mode(0o666),
            |existing| existing.permissions(),
        ));
        // The cause would otherwise name the temporary file.
        let explain = |cause: std::io::Error| match cause.kind() {
            ErrorKind::NotFound => std::io::Error::other("its folder does not exist"),
            kind => kind.into(),
        };
        let staged = builder.tempfile_in(target.parent().unwrap_or(Path::new(".")));
        let (file, name) = staged.map_err(explain).map_err(Error::writing(path))?.into_parts();
        Ok(Self::stage(target, file, Some(name)))
    }

    fn stage(path: PathBuf, file: File, name: Option<TempPath>) -> Self {
        Self { path, staged: BufWriter::with_capacity(1 << 16, file), name }
    }

    /// The absolute path of the file that will be written.
    pub fn target(&self) -> &Path {
        &self.path
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.staged.write_all(bytes).map_err(Error::writing(&self.path))
    }

    pub fn commit(self) -> Result<()> {
        let failed = Error::writing(&self.path);
        let mut staged = self.staged.into_inner().map_err(|error| failed(error.into_error()))?;
        if let Some(name) = self.name {
            return name.persist(&self.path).map_err(|error| failed(error.error));
        }
        match staged.rewind().and_then(|()| std::io::copy(&mut staged, &mut std::io::stdout())) {
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(failed(cause)),
            _ => Ok(()),
        }
    }
}

/// The file's extension in lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Writes a file whole or not at all. [`STANDARD_OUTPUT`] prints the contents.
pub fn write_atomically(path: &Path, contents: &str) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write(contents.as_bytes())?;
    file.commit()
}
