//! The variables of the transition system that stand for a model's configuration.

use distinguo_solvers::reach::{Family, Role, Variable};
use distinguo_solvers::{Number, Sort, Term};

use super::live_variables::live_variables;
use super::texts::Texts;
use super::values::constant;
use crate::ids::{Id, IdVec};
use crate::interpreter::MachineState;
use crate::model::{Enum, Machine, StateId, TimerId, Type, VarId};

pub(super) fn sort(ty: &Type) -> Sort {
    if ty.is_real() { Sort::Real } else { Sort::Int }
}

pub(super) fn variable(name: &str, ty: &Type, role: Role) -> Variable {
    Variable { term: Term::var(name, sort(ty)), range: ty.bounds(), role }
}

/// How many variables stand for one of the machine's. An array of any size has one, for any cell.
pub(super) fn places(machine: &Machine, variable: VarId) -> usize {
    if machine.sizes.lengths.contains_key(&variable) {
        1
    } else {
        machine.variables[variable].field.cells()
    }
}

fn has_deadline(machine: &Machine) -> bool {
    machine.states.iter().flat_map(|state| &state.deadline).any(|it| it.as_const().is_none())
}

/// What people call a variable.
pub(crate) struct Label {
    pub name: String,
    pub ty: Type,
    /// Where nothing will read a variable, the encoding resets it. For such a one, this is the
    /// variable of its machine's state, and for each state whether it has its real value there.
    pub only_in: Option<(Term, Vec<bool>)>,
}

/// Where one machine's variables are among those of the system.
#[derive(Default)]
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
        for (id, field) in machine.variables.entries().map(|(id, it)| (id, &it.field)) {
            let role = if field.shape.is_empty() {
                Role::Scalar
            } else {
                Role::Cell(state + 1 + cells.len())
            };
            let positions =
                (0..places(machine, id)).map(|cell| add(&field.cell_name(cell), &field.ty, role));
            cells.push(positions.min().unwrap_or_default());
        }
        let mut time = |name: &str| add(name, &Type::Real, Role::Clock);

        let layout = Self {
            state,
            cells,
            clock: time("clock"),
            deadline: has_deadline(machine).then(|| time("deadline")),
            timers: machine.timers.iter().map(|name| time(name)).collect(),
            reads_clock: machine.states.ids().map(|state| machine.reads_clock(state)).collect(),
        };
        for (id, lengths) in &machine.sizes.lengths {
            let cell = &mut variables[layout.cells[*id]].term;
            let sort = lengths.iter().fold(cell.sort(), |sort, _| sort.array());
            let array = Term::var(cell.name().unwrap_or_default(), sort);
            *cell = (0..lengths.len()).fold(array, |row, at| row.select(&Family::index(at)));
        }
        layout
    }

    /// In the order of [`Layout::new`]. `state` is the first of the machine's variables.
    pub fn labels(machine: &Machine, owner: &str, state: &Term) -> Vec<Label> {
        let label = |name: String, ty: &Type, is_kept: &dyn Fn(StateId) -> bool| {
            let kept: Vec<bool> = machine.states.ids().map(is_kept).collect();
            let only_in = kept.contains(&false).then(|| (state.clone(), kept));
            Label { name: format!("{owner}{name}"), ty: ty.clone(), only_in }
        };
        let values = machine.states.iter().map(|state| state.name.clone()).collect();
        let states = Type::Enum(Enum { name: String::new(), values }.into());
        let (mut labels, live) = (
            vec![label("state".into(), &states, &|_| true)],
            live_variables(machine, [].into_iter()),
        );
        for (id, field) in machine.variables.entries().map(|(id, it)| (id, &it.field)) {
            let cell =
                |cell| label(field.cell_name(cell), &field.ty, &|state| live[state][id.index()]);
            labels.extend((0..field.cells()).map(cell));
        }
        labels.push(label("clock".into(), &Type::Real, &|state| machine.reads_clock(state)));
        let is_due = |state: StateId| machine.states[state].deadline.is_some();
        labels
            .extend(has_deadline(machine).then(|| label("deadline".into(), &Type::Real, &is_due)));
        let timer = |name| Label {
            name: format!("remaining({owner}{name})"),
            ty: Type::Real,
            only_in: None,
        };
        labels.extend(machine.timers.iter().map(timer));
        labels
    }

    /// The value of each variable in a concrete state, by position.
    pub fn values(
        &self,
        machine: &Machine,
        now: &MachineState,
        texts: &mut Texts,
    ) -> Vec<(usize, Term)> {
        let mut values =
            vec![(self.state, (now.state.index() as i64).into()), (self.clock, now.clock.clone())];

        values.extend(self.deadline.map(|at| (at, now.deadline.clone().unwrap_or_default())));
        let timers = self.timers.iter().zip(now.timers.iter());
        values.extend(timers.map(|(at, left)| (*at, left.clone().unwrap_or_default())));
        let types = machine
            .variables
            .iter()
            .flat_map(|it| std::iter::repeat_n(&it.field.ty, it.field.cells()));
        let cells = now.cells.iter().zip(types).map(|(cell, ty)| texts.encode(cell, ty));
        values
            .iter()
            .map(|(at, value)| (*at, constant(value)))
            .chain((self.state + 1..).zip(cells))
            .collect()
    }
}
