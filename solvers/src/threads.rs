//! Threads with room for recursion over deep terms.

use std::thread::{Builder, Scope, ScopedJoinHandle};

/// Address space only: pages are mapped as they are touched.
const STACK_BYTES: usize = 256 << 20;

pub(crate) fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    let started = Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
    started.expect("the operating system refused a thread")
}

pub(crate) fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Runs `work` on a thread with a deep stack and a Z3 context of its own.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| join(spawn(scope, work)))
}

/// Does the work for each item at once: for the first on this thread, and for the others on threads
/// with deep stacks.
pub fn side_by_side<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let (mut items, work) = (items.into_iter(), &work);
    std::thread::scope(|scope| {
        let first = items.next();
        let others: Vec<_> = items.map(|item| spawn(scope, move || work(item))).collect();
        first.map(work).into_iter().chain(others.into_iter().map(join)).collect()
    })
}
