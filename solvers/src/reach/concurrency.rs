//! What a system's terms do not show of the processes behind them.

use crate::Term;

/// It lets explicit unfolding leave out interleavings and symmetric states. Actions are named by
/// their position in [`System::actions`](super::System::actions).
#[derive(Clone, Debug, Default)]
pub struct Concurrency {
    /// Actions of which none is enabled in a deadlock, nor where a run may rest for ever.
    pub forced: Vec<usize>,
    /// An action that only reports deadlocks.
    pub deadlock: Option<usize>,
    /// These are taken on trust.
    pub queues: Vec<Queue>,
    /// Unless this is set, it is known that no queue overflows.
    pub may_overflow: bool,
    /// These are guesses, and each is proved before it is used.
    pub arrays: Vec<Copies>,
    /// Whether even a small system is reduced in every way.
    pub is_eager: bool,
}

/// Variables that hold messages in order.
///
/// The `takers` remove messages and add none. Any other action only adds messages at the end, and
/// does the same whatever the queue holds, unless there is no room: then it reaches a required target.
#[derive(Clone, Debug)]
pub struct Queue {
    /// Its variables.
    pub variables: Vec<Term>,
    /// What they do does not depend on messages behind the one that they take.
    pub takers: Vec<usize>,
}

/// Processes that may be alike. Each list has one entry for each of them.
#[derive(Clone, Debug, Default)]
pub struct Copies {
    /// Their own variables, in the same order.
    pub variables: Vec<Vec<Term>>,
    /// Their own actions, in the same order.
    pub actions: Vec<Vec<usize>>,
    /// Cells of other arrays that may belong to them.
    pub cells: Vec<Vec<Term>>,
    /// The number that may stand for each.
    pub names: Vec<i64>,
    /// The variables that may hold such numbers.
    pub references: Vec<Term>,
}
