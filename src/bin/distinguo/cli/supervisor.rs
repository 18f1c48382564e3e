//! Holding a command to its budget.
//!
//! Searches look at the budget and return what they have. Some work cannot look, such as parsing a
//! huge file or freeing gigabytes, so this thread ends the process if the command does not.

use std::time::{Duration, Instant};

use super::presenter::Presenter;

const GLANCE: Duration = Duration::from_millis(20);
/// How long a command has to return once its budget is spent.
const GRACE: Duration = Duration::from_millis(800);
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
        let is_over = context.memory.watch(&mut system, budget);
        if budget.is_spent()
            && (spent_at.get_or_insert_with(Instant::now).elapsed() > GRACE || is_over)
        {
            presenter.abandon();
        }
    }
}
