//! A component, with the terms and the layout that its steps use.

use distinguo_solvers::Term;
use rustc_hash::FxHashMap;

use super::layout::Layout;
use super::live_variables::Variables;
use crate::ids::IdVec;
use crate::model::{ComponentId, Expr, InputId, Machine, ParamId, StateId, Trigger};

pub(super) struct Instance<'m> {
    pub id: ComponentId,
    pub machine: &'m Machine,
    pub layout: Layout,
    pub live: IdVec<StateId, Variables>,
    pub params: IdVec<ParamId, Term>,
    pub inputs: FxHashMap<&'m str, InputId>,
    /// The number and the condition of each probe.
    pub probes: FxHashMap<(StateId, Trigger), Vec<(usize, &'m Expr)>>,
    /// For a specification, by the position of a timer or the deadline: the variable that says how
    /// much earlier it may fire. A range is then not chosen when it starts, but when it ends.
    pub slack: FxHashMap<usize, usize>,
}
