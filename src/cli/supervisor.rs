//! Holding a command to its budget.
//!
//! Searches look at the budget and return what they have. Some work cannot look, such as parsing a
//! huge file or freeing gigabytes, so this thread ends the process if the command does not.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use distinguo_solvers::{StopReason, with_deep_stack};

use super::context::{Context, Exit};
use super::memory;

const GLANCE: Duration = Duration::from_millis(20);
/// How long a command has to return once its budget is spent.
const GRACE: Duration = Duration::from_millis(800);
/// Searches stop at this many tenths of the memory, which leaves room to put their result together.
const TENTHS_FOR_SEARCHES: u64 = 8;

/// `abandon` is called if the work overstays, and must end the process unless the work is about to.
pub(super) fn supervise(
    context: &Context,
    work: impl FnOnce() -> Exit + Send,
    abandon: impl Fn(),
) -> Exit {
    let (budget, (done, exits)) = (context.budget(), channel());
    std::thread::scope(|scope| {
        let worker = scope.spawn(move || done.send(with_deep_stack(work)));
        let (mut system, mut spent_at) = (None, None);
        loop {
            match exits.recv_timeout(GLANCE) {
                Ok(exit) => return exit,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return worker
                        .join()
                        .map_or_else(|panic| std::panic::resume_unwind(panic), |_| Exit::BadInput);
                }
            }
            let used = system
                .get_or_insert_with(sysinfo::System::new)
                .as_mut()
                .ok()
                .and_then(memory::resident);
            let (used, limit) = (used.unwrap_or(0), context.memory.limit());
            if used > limit / 10 * TENTHS_FOR_SEARCHES && !budget.is_spent() {
                budget.stop(StopReason::Memory);
            }
            if budget.is_spent()
                && (spent_at.get_or_insert_with(Instant::now).elapsed() > GRACE || used > limit)
            {
                abandon();
            }
        }
    })
}
