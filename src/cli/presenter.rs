//! Printing a command's outcome once, and writing what goes with it.

use std::io::{BufWriter, ErrorKind, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::complain;
use super::context::{Context, Exit, Outcome};
use super::outputs::Output;
use crate::error::{Error, Result};
use crate::files::{exit_discarding, write_atomically};
use crate::report::page;
use crate::step::Step;

pub(super) struct Presenter<'c> {
    context: &'c Context,
    has_certificates: bool,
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
    Done,
}

impl<'c> Presenter<'c> {
    pub fn new(context: &'c Context, has_certificates: bool, is_aside: bool) -> Self {
        Self { context, has_certificates, is_aside, stage: Mutex::new(Stage::Working) }
    }

    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A file that cannot be written costs neither the result nor the journal.
    pub fn present(&self, mut outcome: Outcome) -> Exit {
        *self.stage() = Stage::Printing;
        self.print(&mut outcome);
        *self.stage() = Stage::Reporting;
        let reported = self.report(&outcome);
        *self.stage() = Stage::Done;
        outcome.errors.extend(reported.err());
        // A finished run leaves no journal, or the next one would pass without running anything.
        if let Some(journal) = outcome.journal.as_ref().filter(|_| outcome.errors.is_empty()) {
            outcome
                .errors
                .extend(std::fs::remove_file(journal).map_err(Error::writing(journal)).err());
        }
        outcome.errors.iter().for_each(complain);
        let exit = if outcome.errors.is_empty() { outcome.exit } else { Exit::BadInput };
        // The process is about to end, and freeing a large result takes time.
        std::mem::forget(outcome);
        exit
    }

    /// Ends the process in place of work that overstays, unless its result is being printed.
    pub fn abandon(&self) {
        // The lock is held to the end, so the work cannot present a second result.
        let stage = self.stage();
        match *stage {
            Stage::Printing | Stage::Done => {}
            Stage::Working => {
                self.print(&mut Outcome::unfinished());
                exit_discarding(Exit::Unknown as i32);
            }
            Stage::Reporting => {
                complain(&Error::Undecided(
                    "the budget ran out before the report was written".into(),
                ));
                exit_discarding(Exit::Unknown as i32);
            }
        }
    }

    fn print(&self, outcome: &mut Outcome) {
        let context = self.context;
        let stopped = context.budget().stop_reason().or(outcome.stopped);
        if let Some(reason) = stopped.filter(|_| outcome.exit == Exit::Unknown) {
            let (name, words) = context.describe(reason);
            outcome.set("stopped", name.into());
            outcome.text += &format!("stopped: {words}\n");
        }
        self.certify(outcome);
        let printed = match (&outcome.json, self.is_aside) {
            (Some(json), false) if context.json => {
                print_json(std::io::stdout(), json, outcome.trace.as_deref())
            }
            (Some(json), true) if context.json => {
                print_json(std::io::stderr(), json, outcome.trace.as_deref())
            }
            (_, false) => anstream::stdout().write_all(outcome.text.as_bytes()),
            (_, true) => anstream::stderr().write_all(outcome.text.as_bytes()),
        };
        let failed = printed.err().filter(|cause| cause.kind() != ErrorKind::BrokenPipe);
        outcome.errors.extend(failed.map(Error::writing("standard output".as_ref())));
    }

    fn certificate(&self) -> Option<&PathBuf> {
        self.context.certificate.as_ref().filter(|_| self.has_certificates)
    }

    /// Deletes an earlier run's certificate, which would vouch for a model that may have changed.
    pub fn revoke(&self) -> Result<()> {
        let stale = self.certificate().filter(|path| Output::Certificate.is_in(path));
        stale.map_or(Ok(()), |path| std::fs::remove_file(path).map_err(Error::writing(path)))
    }

    fn certify(&self, outcome: &mut Outcome) {
        let Some(path) = self.certificate() else { return };
        match outcome.certificate.take().map(|text| write_atomically(path, &text)) {
            Some(Ok(())) => {
                outcome.text += &format!("  wrote the certificate to {}\n", path.display())
            }
            Some(Err(error)) => outcome.errors.push(error),
            None => {}
        }
    }

    fn report(&self, outcome: &Outcome) -> Result<()> {
        let Some(path) = &self.context.report else { return Ok(()) };
        let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        let command_line = format!("distinguo {}", words.collect::<Vec<_>>().join(" "));
        let text = anstream::adapter::strip_str(&outcome.text).to_string();
        write_atomically(path, &page::render(&command_line, &text, &outcome.exhibits)?)
    }
}

fn print_json(
    out: impl Write,
    fields: &serde_json::Value,
    trace: Option<&[Step]>,
) -> std::io::Result<()> {
    #[derive(serde::Serialize)]
    struct Object<'o> {
        #[serde(flatten)]
        fields: &'o serde_json::Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        trace: Option<&'o [Step]>,
    }
    let mut out = BufWriter::new(out);
    serde_json::to_writer(&mut out, &Object { fields, trace })?;
    writeln!(out).and_then(|()| out.flush())
}
