//! The variables of the transition system that stand for a model's configuration.

use distinguo_solvers::reach::{Role, Variable};
use distinguo_solvers::{Number, Sort, Term};

use crate::ids::{Id, IdVec};
use crate::interpreter::MachineState;
use crate::model::{Machine, StateId, TimerId, Type, VarId};

pub(super) fn sort(ty: &Type) -> Sort {
    if ty.is_real() { Sort::Real } else { Sort::Int }
}

pub(super) fn variable(name: &str, ty: &Type, role: Role) -> Variable {
    Variable { term: Term::var(name, sort(ty)), range: ty.bounds(), role }
}

/// Where one machine's variables are among those of the system.
pub(super) struct Layout {
    pub state: usize,
    /// The first cell of each variable.
    pub cells: IdVec<VarId, usize>,
    pub clock: usize,
    /// The clock value at which `after` fires, or 0. It is left out where the state tells it.
    pub deadline: Option<usize>,
    /// The time left, or 0 for a timer that is stopped.
    pub timers: IdVec<TimerId, usize>,
    pub reads_clock: IdVec<StateId, bool>,
}

impl Layout {
    /// Adds the machine's variables, with names that start with `prefix`.
    pub fn new(machine: &Machine, prefix: &str, variables: &mut Vec<Variable>) -> Self {
        let mut add = |name: &str, ty: &Type, role| {
            // The position keeps the names apart, whatever the model calls its variables.
            variables.push(variable(&format!("{prefix}.{name}.{}", variables.len()), ty, role));
            variables.len() - 1
        };
        let last_state = Number::from(machine.states.len() as i64 - 1);
        let state = add("state", &Type::Range(Number::ZERO, last_state), Role::Control);
        let mut cells = IdVec::default();
        for field in machine.variables.iter().map(|variable| &variable.field) {
            let role = if field.shape.is_empty() { Role::Scalar } else { Role::Cell };
            let positions =
                (0..field.cells()).map(|cell| add(&field.cell_name(cell), &field.ty, role));
            cells.push(positions.min().unwrap_or_default());
        }
        let mut time = |name: &str| add(name, &Type::Real, Role::Clock);
        let mut deadlines = machine.states.iter().filter_map(|state| state.deadline.as_ref());
        Self {
            state,
            cells,
            clock: time("clock"),
            deadline: deadlines
                .any(|deadline| deadline.as_const().is_none())
                .then(|| time("deadline")),
            timers: machine.timers.iter().map(|name| time(name)).collect(),
            reads_clock: machine.states.ids().map(|state| machine.reads_clock(state)).collect(),
        }
    }

    /// The value of each variable in a concrete state, by position.
    pub fn values(&self, now: &MachineState) -> Vec<(usize, Number)> {
        let mut values =
            vec![(self.state, (now.state.index() as i64).into()), (self.clock, now.clock.clone())];
        values.extend((self.state + 1..).zip(now.cells.iter().cloned()));
        values.extend(self.deadline.map(|at| (at, now.deadline.clone().unwrap_or_default())));
        let timers = self.timers.iter().zip(now.timers.iter());
        values.extend(timers.map(|(at, left)| (*at, left.clone().unwrap_or_default())));
        values
    }
}
