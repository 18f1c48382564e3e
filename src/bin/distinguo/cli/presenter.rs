//! Printing a command's outcome once, writing what goes with it, and ending the process.

use std::io::{BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use distinguo::{
    Error, Output, Report, Result, STANDARD_OUTPUT, StopReason, Usage, Verdict, discard_unfinished,
    write_atomically,
};

use super::context::Context;
use super::memory;

const BAD_INPUT: i32 = 2;
const UNKNOWN: i32 = 3;
const UNFINISHED: &str = "stopped before there was a result, so nothing is written";

/// What a command has to show besides its report.
#[derive(Default)]
pub struct Extras {
    /// Lines about the files that were written.
    pub files: String,
    /// The one that the JSON names.
    pub file: Option<String>,
    /// What ended a part of the budget that the work had to keep to, if the whole is not yet spent.
    pub stopped: Option<StopReason>,
    /// For `--certificate`, if the proof has one.
    pub certificate: Option<String>,
    /// What went wrong beside the result. It is printed after that, and makes the exit code 2.
    pub errors: Vec<Error>,
    /// A journal to delete once every output is written.
    pub journal: Option<PathBuf>,
}

impl Extras {
    /// Says that a file was written, or keeps the reason that it was not. The result stands either way.
    pub fn wrote(&mut self, path: &Path, written: Result<()>) {
        match written {
            Ok(()) => self.files += &format!("wrote {}\n", path.display()),
            Err(error) => self.errors.push(error),
        }
    }
}

pub struct Presenter {
    pub context: Context,
    /// The arguments of the command.
    words: Vec<String>,
    /// Every file that the command may write.
    outputs: Vec<(Output, PathBuf)>,
    /// Standard output carries a file or the adapter protocol, so results go to standard error.
    is_aside: bool,
    stage: Mutex<Stage>,
}

#[derive(Clone, Copy)]
enum Stage {
    Working,
    Printing,
    /// The result is out, and the page is not yet.
    Reporting,
}

impl Presenter {
    pub fn new(
        context: Context,
        words: Vec<String>,
        outputs: Vec<(Output, PathBuf)>,
        is_server: bool,
    ) -> Self {
        let is_aside = is_server || outputs.iter().any(|(_, path)| path == STANDARD_OUTPUT);
        Self { context, words, outputs, is_aside, stage: Mutex::new(Stage::Working) }
    }

    /// Refuses outputs that cannot or should not be written. It deletes an earlier run's certificate,
    /// which would vouch for a model that may have changed.
    pub fn prepare(&self) -> Result<()> {
        let (words, mut targets) = (&self.words, Vec::new());
        for (kind, path) in &self.outputs {
            let is_needed = |file: &Path| {
                words.iter().filter(|word| names(word, file)).count() > 1
                    || targets.contains(&file.into())
            };
            targets.push(kind.vet(path, is_needed)?);
        }
        let stale = self.output(Output::Certificate).filter(|path| Output::Certificate.is_in(path));
        stale.map_or(Ok(()), |path| std::fs::remove_file(path).map_err(Error::writing(path)))
    }

    /// A file that cannot be written costs neither the result nor the journal.
    pub fn finish(&self, report: Report, mut extras: Extras) -> ! {
        *self.stage() = Stage::Printing;
        let text = self.print(report, &mut extras).unwrap_or_else(|error| self.fail(error));
        *self.stage() = Stage::Reporting;
        if let Some(path) = self.output(Output::Report) {
            let page = report.html(&format!("distinguo {}", self.words.join(" ")), &text);
            extras.errors.extend(page.and_then(|page| write_atomically(path, &page)).err());
        }
        let _stage = self.stage();
        // A finished run leaves no journal, or the next one would pass without running anything.
        if let Some(journal) = extras.journal.as_ref().filter(|_| extras.errors.is_empty()) {
            extras
                .errors
                .extend(std::fs::remove_file(journal).map_err(Error::writing(journal)).err());
        }
        extras.errors.iter().for_each(|error| remark(&error.in_colour()));
        // Nothing is dropped, since freeing a large model takes longer than comparing it.
        std::process::exit(match report.verdict() {
            _ if !extras.errors.is_empty() => BAD_INPUT,
            Verdict::Holds => 0,
            Verdict::Violated => 1,
            _ => UNKNOWN,
        })
    }

    pub fn fail(&self, error: Error) -> ! {
        if let Error::Undecided(reason) = &error {
            self.finish(Report::Unknown(reason), Extras::default());
        }
        let _stage = self.stage();
        remark(&error.in_colour());
        std::process::exit(BAD_INPUT)
    }

    pub fn unfinished() -> Error {
        Error::Undecided(UNFINISHED.into())
    }

    /// Ends the process in place of work that overstays, unless its result is being printed.
    pub fn abandon(&self) {
        // The lock is held to the end, so the work cannot present a second result.
        match *self.stage() {
            Stage::Printing => {}
            Stage::Working => {
                drop(self.print(Report::Unknown(UNFINISHED), &mut Extras::default()));
                self.exit_discarding(UNKNOWN)
            }
            Stage::Reporting => {
                remark(
                    &Error::Undecided("the budget ran out before the report was written".into())
                        .in_colour(),
                );
                self.exit_discarding(UNKNOWN)
            }
        }
    }

    /// Ends the process in the middle of its work, and leaves no file half written.
    pub fn exit_discarding(&self, code: i32) -> ! {
        self.outputs.iter().for_each(|(_, path)| discard_unfinished(path));
        std::process::exit(code)
    }

    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn output(&self, wanted: Output) -> Option<&Path> {
        self.outputs.iter().find(|(kind, _)| *kind == wanted).map(|(_, path)| &**path)
    }

    /// Returns the text, if that is needed at all.
    fn print(&self, report: Report, extras: &mut Extras) -> Result<String> {
        let (context, common) = (&self.context, &self.context.common);
        let stopped = context.budget().stop_reason().or(extras.stopped);
        let stopped = stopped.filter(|_| report.verdict() == Verdict::Unknown);
        let is_read = !common.json || common.report.is_some();
        let mut text = if is_read { report.text(&extras.files)? } else { String::new() };
        text.extend(stopped.map(|reason| format!("stopped: {}\n", context.describe(reason))));
        if let Some((path, certificate)) =
            self.output(Output::Certificate).zip(extras.certificate.take())
        {
            match write_atomically(path, &certificate) {
                Ok(()) => text += &format!("  wrote the certificate to {}\n", path.display()),
                Err(error) => extras.errors.push(error),
            }
        }
        let mut envelope = report.envelope(stopped);
        envelope.file = extras.file.take();
        if matches!(report, Report::Check(..) | Report::Equiv(..) | Report::Conforms(..)) {
            envelope.statistics =
                Some(Usage::of(context.budget(), memory::peak().map(|it| it >> 20)));
        }
        let as_json = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            serde_json::to_writer(&mut out, &envelope)?;
            writeln!(out).and_then(|()| out.flush())
        };
        let printed = match (common.json, self.is_aside) {
            (true, false) => as_json(&mut std::io::stdout()),
            (true, true) => as_json(&mut std::io::stderr()),
            (false, false) => anstream::stdout().write_all(text.as_bytes()),
            (false, true) => anstream::stderr().write_all(text.as_bytes()),
        };
        extras.errors.extend(unless_broken_pipe(printed).err());
        Ok(text)
    }
}

/// A reader that has stopped listening is no error.
pub fn unless_broken_pipe(printed: std::io::Result<()>) -> Result<()> {
    let failed = printed.err().filter(|cause| cause.kind() != ErrorKind::BrokenPipe);
    failed.map(Error::writing("standard output".as_ref())).map_or(Ok(()), Err)
}

/// Writes a line to standard error. With that closed, the exit code is all that is left.
pub fn remark(text: &str) {
    let _ = writeln!(anstream::stderr(), "{text}");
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
