//! One thread that interrupts every Z3 query whose budget is spent.

use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::thread::ThreadId;
use std::time::Duration;

use crate::Budget;

const POLL: Duration = Duration::from_millis(2);

struct Query {
    thread: ThreadId,
    context: z3_sys::Z3_context,
    budget: Budget,
    interrupted: bool,
}

// SAFETY: the context is only passed to `Z3_interrupt`, which any thread may call.
unsafe impl Send for Query {}

static RUNNING: Mutex<Vec<Query>> = Mutex::new(Vec::new());
static STARTED: Condvar = Condvar::new();

fn running() -> MutexGuard<'static, Vec<Query>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch() {
    loop {
        let waited = STARTED.wait_while(running(), |queries| queries.is_empty());
        drop(waited);
        std::thread::sleep(POLL);
        for query in running().iter_mut().filter(|query| query.budget.is_spent()) {
            // SAFETY: `guard` holds the context for as long as the query is listed.
            unsafe { z3_sys::Z3_interrupt(query.context) };
            query.interrupted = true;
        }
    }
}

/// Runs a query on this thread's context. `None` means that it was interrupted.
pub(super) fn guard<T>(budget: &Budget, query: impl FnOnce() -> T) -> Option<T> {
    static WATCHDOG: Once = Once::new();
    WATCHDOG.call_once(|| drop(std::thread::spawn(watch)));
    let (context, thread) = (z3::Context::thread_local(), std::thread::current().id());
    let budget = budget.clone();
    running().push(Query { thread, context: context.get_z3_context(), budget, interrupted: false });
    STARTED.notify_one();
    let result = query();
    let interrupted = running().extract_if(.., |q| q.thread == thread).any(|q| q.interrupted);
    if interrupted {
        // An interrupt that lands just after the query leaves the context cancelled, and other
        // solvers of this thread would then lose assertions. Any finished query clears the flag.
        z3::Solver::new().check_assumptions(&[z3::ast::Bool::new_const("cleared")]);
    }
    (!interrupted).then_some(result)
}
