//! Writing files so that a reader sees the old content or the new, never a part.

use std::io::{BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

/// The name that stands for standard output.
pub(crate) const STANDARD_OUTPUT: &str = "-";

/// The files that are being written, under their temporary names.
static STAGED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn staged() -> MutexGuard<'static, Vec<PathBuf>> {
    STAGED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the process, which drops nothing, and leaves no file half written.
pub(crate) fn exit_discarding(code: i32) -> ! {
    let staged = staged();
    staged.iter().for_each(|path| drop(std::fs::remove_file(path)));
    std::process::exit(code)
}

/// A file that takes its name only at [`AtomicFile::commit`], and vanishes if dropped before.
pub(crate) struct AtomicFile {
    path: PathBuf,
    staged: BufWriter<NamedTempFile>,
}

impl AtomicFile {
    pub fn create(path: &Path) -> Result<Self> {
        if path == STANDARD_OUTPUT {
            return Self::stage(path.to_owned(), NamedTempFile::new).map_err(Error::writing(path));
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
        let folder = target.parent().unwrap_or(Path::new(".")).to_owned();
        Self::stage(target, || builder.tempfile_in(folder))
            .map_err(explain)
            .map_err(Error::writing(path))
    }

    fn stage(
        path: PathBuf,
        open: impl FnOnce() -> std::io::Result<NamedTempFile>,
    ) -> std::io::Result<Self> {
        let (mut listed, file) = (staged(), open()?);
        listed.retain(|earlier| earlier.exists());
        listed.push(file.path().to_owned());
        Ok(Self { path, staged: BufWriter::with_capacity(1 << 16, file) })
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
        if self.path == Path::new(STANDARD_OUTPUT) {
            let mut text = staged.reopen().map_err(&failed)?;
            return match std::io::copy(&mut text, &mut std::io::stdout()) {
                Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(failed(cause)),
                _ => Ok(()),
            };
        }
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
