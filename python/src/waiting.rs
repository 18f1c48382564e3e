//! Work on another thread, while the caller's thread lets Python run.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use distinguo::{Budget, Responder, Result};
use distinguo_solvers::with_deep_stack;
use pyo3::prelude::*;

use crate::cli::memory::Memory;
use crate::errors::{InternalError, raised};

const GLANCE: Duration = Duration::from_millis(20);
/// How long work that was interrupted has to end the adapters that it started.
const GRACE: Duration = Duration::from_secs(1);

enum Event<T> {
    Request(String, Sender<String>),
    Done(Result<T>),
}

/// The work gets a way to call `respond`. That runs on this thread, which alone sees Ctrl-C and may be
/// the only one that the implementation allows. An exception cancels the budget, and is passed on.
pub fn wait_for<T: Send + 'static>(
    py: Python,
    budget: &Budget,
    respond: Option<&Bound<PyAny>>,
    work: impl FnOnce(Option<Responder>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let (events, mut inbox) = channel();
    let requests = events.clone();
    let relay = move |request| {
        let (reply, answer) = channel();
        requests.send(Event::Request(request, reply)).ok().and_then(|()| answer.recv().ok())
    };
    let responder = respond.is_some().then(|| Responder(Arc::new(relay)));
    let worker = std::thread::Builder::new()
        .spawn(move || _ = events.send(Event::Done(with_deep_stack(|| work(responder)))))?;
    let (memory, mut system) = (Memory::new(None), None);
    let exception = loop {
        let (inbox, has_ended) = (&mut inbox, worker.is_finished());
        let served = match py.detach(move || inbox.recv_timeout(GLANCE)) {
            Ok(Event::Done(outcome)) => return outcome.map_err(raised),
            Ok(Event::Request(request, reply)) => respond.into_iter().try_for_each(|it| {
                it.call1((&request,))?.extract().map(|line| _ = reply.send(line))
            }),
            Err(RecvTimeoutError::Timeout) if !has_ended => {
                Ok(_ = memory.watch(&mut system, budget))
            }
            Err(_) => {
                return Err(InternalError::new_err(
                    "the work ended in a panic, which standard error shows",
                ));
            }
        };
        if let Err(exception) = served.and_then(|()| py.check_signals()) {
            break exception;
        }
    };
    budget.cancel();
    py.detach(move || while let Ok(Event::Request(..)) = inbox.recv_timeout(GRACE) {});
    Err(exception)
}
