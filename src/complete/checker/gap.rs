//! Why a proof of completeness fails.

use crate::explore::mealy::{Input, State};

/// Where the proof stops. The suite may be complete all the same.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Gap {
    /// The hints are no state cover of this machine.
    Hints,
    /// No test runs the access sequence of this state.
    Unreached(State),
    /// No two tests separate the access sequences of these states.
    States(State, State),
    /// The tests after this transition do not show where it leads.
    Transition(State, Input),
}
