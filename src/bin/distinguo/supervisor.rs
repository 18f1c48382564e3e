//! Holding a command to its budget.
//!
//! Searches look at the budget and return what they have. Some work cannot look, such as parsing a
//! huge file or freeing gigabytes, so this thread ends the process if the command does not.

use std::time::{Duration, Instant};

use distinguo::StopReason;

use crate::memory;
use crate::presenter::Presenter;

const GLANCE: Duration = Duration::from_millis(20);
/// How long a command has to return once its budget is spent.
const GRACE: Duration = Duration::from_millis(800);
/// Searches stop at this many tenths of the memory, which leaves room to put their result together.
const TENTHS_FOR_SEARCHES: u64 = 8;

/// Ctrl-C and SIGTERM cancel the budget, so that the command can say what it has and clean up. A
/// second signal ends the process.
pub fn catch_interrupts(presenter: &'static Presenter) {
    let handler = move || match presenter.context.budget() {
        budget if budget.is_cancelled() => presenter.exit_discarding(130),
        budget => budget.cancel(),
    };
    if let Err(cause) = ctrlc::set_handler(handler) {
        tracing::debug!("signals are not caught anew: {cause}");
    }
}

/// Watches the memory and the time until the process ends.
pub fn supervise(presenter: &Presenter) {
    let (context, budget) = (&presenter.context, presenter.context.budget());
    let (mut system, mut spent_at) = (None, None);
    loop {
        std::thread::sleep(GLANCE);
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
            presenter.abandon();
        }
    }
}
