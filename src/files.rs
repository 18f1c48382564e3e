//! Writing files so that a reader sees the old content or the new, never a part.

use std::io::{BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

/// A file that takes its name only at [`AtomicFile::commit`], and vanishes if dropped before.
pub(crate) struct AtomicFile {
    path: PathBuf,
    staged: BufWriter<NamedTempFile>,
}

impl AtomicFile {
    pub fn create(path: &Path) -> Result<Self> {
        // Through a symbolic link, it is the file behind the link that gets replaced.
        let target = path.canonicalize().or_else(|_| std::path::absolute(path));
        let target = target.map_err(Error::writing(path))?;
        let existing = target.metadata().ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Err(Error::writing(path)(std::io::Error::other("it is not a regular file")));
        }
        let mut builder = tempfile::Builder::new();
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
        let staged = staged.map_err(explain).map_err(Error::writing(path))?;
        Ok(Self { path: target, staged: BufWriter::with_capacity(1 << 16, staged) })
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
        let staged = self.staged.into_inner().map_err(|error| failed(error.into_error()))?;
        staged.persist(&self.path).map(drop).map_err(|error| failed(error.error))
    }
}

/// The file's extension in lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(crate) fn write_atomically(path: &Path, contents: &str) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write(contents.as_bytes())?;
    file.commit()
}
