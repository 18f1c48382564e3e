//! One thread that interrupts every Z3 query whose budget is spent. It ends when it is idle.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;
use std::time::Duration;

use crate::Budget;

const POLL: Duration = Duration::from_millis(2);
const MOST_IDLE_POLLS: u32 = 100;

struct Query {
    thread: ThreadId,
    context: z3_sys::Z3_context,
    budget: Budget,
    interrupted: bool,
}

// SAFETY: the context is only passed to `Z3_interrupt`, which any thread may call.
unsafe impl Send for Query {}

/// `None` while there is no thread.
static RUNNING: Mutex<Option<Vec<Query>>> = Mutex::new(None);

fn running() -> MutexGuard<'static, Option<Vec<Query>>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch() {
    let mut idle = 0;
    loop {
        std::thread::sleep(POLL);
        let mut running = running();
        idle = if running.as_ref().is_some_and(Vec::is_empty) { idle + 1 } else { 0 };
        if idle > MOST_IDLE_POLLS {
            *running = None;
            return;
        }
        for query in running.iter_mut().flatten().filter(|query| query.budget.is_spent()) {
            // SAFETY: `guard` holds the context for as long as the query is listed.
            unsafe { z3_sys::Z3_interrupt(query.context) };
            query.interrupted = true;
        }
    }
}

/// Runs a query on this thread's context. `None` means that it was interrupted.
pub(super) fn guard<T>(budget: &Budget, query: impl FnOnce() -> T) -> Option<T> {
    let (context, thread) = (z3::Context::thread_local(), std::thread::current().id());
    let budget = budget.clone();
    let listed = Query { thread, context: context.get_z3_context(), budget, interrupted: false };
    let start = || {
        std::thread::spawn(watch);
        Vec::new()
    };
    running().get_or_insert_with(start).push(listed);
    let result = query();
    let interrupted = running()
        .as_mut()
        .is_some_and(|all| all.extract_if(.., |q| q.thread == thread).any(|q| q.interrupted));
    if interrupted {
        // An interrupt that lands just after the query leaves the context cancelled, and other
        // solvers of this thread would then lose assertions. Any finished query clears the flag.
        z3::Solver::new().check_assumptions(&[z3::ast::Bool::new_const("cleared")]);
    }
    (!interrupted).then_some(result)
}
