//! A model with its params set, and what all who follow it on one thread share.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use bitvec::vec::BitVec;
use distinguo_solvers::{Budget, Number};
use fastrand::Rng;

use super::constraints::Kind;
use super::linear::Linear;
use super::possibility::{Part, Possibility};
use super::solver::{Solver, Values, draw};
use super::stop::Stop;
use crate::error::{Error, Result};
use crate::explore::GoalId;
use crate::ids::{Id, IdVec};
use crate::interpreter::{Configuration, Fault, Halt, Interpreter, MachineState};
use crate::model::{ComponentId, Machine, Model, State, StateId, Type, VarId};
use crate::step::{Message, Params};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Every branch counts, and one that cannot be followed is reported.
    Tracking,
    /// A branch heads for the goals that it can reach. Some may be left out.
    Planning,
    /// Any branch will do.
    Simulating,
}

pub(crate) struct Rules<'m> {
    pub(super) interpreter: Interpreter<'m>,
    pub(super) offsets: IdVec<ComponentId, IdVec<VarId, usize>>,
    pub(super) reads_clock: IdVec<ComponentId, IdVec<StateId, bool>>,
    /// A clock value beyond every bound, for states whose bounds are constant and that have no deadline.
    pub(super) ceilings: IdVec<ComponentId, IdVec<StateId, Option<Number>>>,
    pub(super) has_actions: bool,
    pub(super) has_choices: bool,
    /// Otherwise every instant is 0.
    pub is_timed: bool,
    pub(super) solver: Solver,
    pub(super) budget: Budget,
    pub(super) purpose: Cell<Purpose>,
    /// Decides which case of each fork comes first.
    pub(super) rotation: Cell<usize>,
    pub(super) random: RefCell<Rng>,
    /// The goals whose probes are run.
    pub(super) watched: RefCell<BitVec>,
    /// The first fault of the model that the planner has steered clear of.
    pub(super) avoided: RefCell<Option<Box<Fault>>>,
}

impl<'m> Rules<'m> {
    pub fn new(model: &'m Model, params: &Params, seed: u64, budget: &Budget) -> Result<Self> {
        let reads_clock =
            |machine: &Machine| machine.states.ids().map(|it| machine.reads_clock(it)).collect();
        Ok(Self {
            interpreter: Interpreter::new(model, params)?,
            offsets: model.components.iter().map(Machine::offsets).collect(),
            reads_clock: model.components.iter().map(reads_clock).collect(),
            ceilings: model
                .components
                .iter()
                .map(|it| it.states.iter().map(|state| ceiling(it, state)).collect())
                .collect(),
            has_actions: model.components.iter().any(|machine| !machine.actions.is_empty()),
            has_choices: model.has_choices(),
            is_timed: model.is_timed(),
            solver: Solver::new(budget),
            budget: budget.clone(),
            purpose: Cell::new(Purpose::Tracking),
            rotation: Cell::new(0),
            random: Rng::with_seed(seed).into(),
            watched: RefCell::default(),
            avoided: RefCell::default(),
        })
    }

    pub fn model(&self) -> &'m Model {
        self.interpreter.model
    }

    /// From now on, steps report these goals and no others.
    pub fn watch(&self, goals: impl IntoIterator<Item = GoalId>) {
        let mut watched = self.watched.borrow_mut();
        watched.fill(false);
        for at in goals.into_iter().map(GoalId::index) {
            let length = watched.len().max(at + 1);
            watched.resize(length, false);
            watched.set(at, true);
        }
    }

    pub(super) fn is_watched(&self, goal: GoalId) -> bool {
        self.watched.borrow().get(goal.index()).is_some_and(|it| *it)
    }

    pub(super) fn for_purpose<T>(&self, purpose: Purpose, work: impl FnOnce() -> T) -> T {
        let outer = (self.purpose.replace(purpose), self.rotation.replace(self.below(usize::MAX)));
        let result = work();
        self.purpose.set(outer.0);
        self.rotation.set(outer.1);
        result
    }

    /// A random number from 0 up to the limit, which is left out.
    pub(super) fn below(&self, limit: usize) -> usize {
        self.random.borrow_mut().u64(0..limit.max(1) as u64) as usize
    }

    pub(super) fn pick<T>(&self, mut among: Vec<T>) -> Option<T> {
        (!among.is_empty()).then(|| among.swap_remove(self.below(among.len())))
    }

    /// A value of the type at random.
    pub fn draw(&self, ty: &Type) -> Number {
        let (low, high) = ty.bounds().unzip();
        draw(Kind::of(ty), &low, &high, &mut self.random.borrow_mut())
    }

    pub(super) fn sample(&self, from: &Possibility) -> Option<Values> {
        self.solver.sample(&from.constraints, &mut self.random.borrow_mut())
    }

    /// What the start of the model works from.
    pub(super) fn blank(&self) -> Possibility {
        self.concrete(&self.interpreter.blank())
    }

    /// A configuration at the instant 0.
    pub(super) fn concrete(&self, configuration: &Configuration) -> Possibility {
        let part = |now: &MachineState| Part {
            state: now.state,
            cells: Rc::new(now.cells.iter().cloned().map(Linear::from).collect()),
            entered: (-&now.clock).into(),
            timeouts: now
                .timers
                .iter()
                .cloned()
                .chain([now.deadline.as_ref().map(|end| end - &now.clock)])
                .map(|end| end.map(Linear::from))
                .collect(),
        };
        let (now, owed, constraints, pinned, passed, doubtful) = Default::default();
        Possibility {
            parts: configuration.iter().map(part).collect(),
            now,
            owed,
            constraints,
            pinned,
            passed,
            doubtful,
        }
    }

    /// An output that was seen, in the model's words.
    pub fn describe(&self, output: &Message) -> String {
        self.model().describe_outputs(Some(&[self.model().typed_output(output)]))
    }

    /// A fault of the model that the planner has met, in words.
    pub fn avoided_fault(&self) -> Option<String> {
        let fault = self.avoided.borrow().clone()?;
        let source = &self.model().components[fault.component].source;
        Some(format!(
            "{}:{}: the model is faulty: {}",
            source.file(fault.span),
            source.line(fault.span),
            fault.message
        ))
    }

    /// For callers that cannot go on.
    pub fn error(&self, stop: Stop) -> Error {
        match stop {
            Stop::Fault(fault) => self.interpreter.error(&Halt::Fault(fault)),
            Stop::Limit(limit) => Error::Undecided(limit.into()),
            Stop::Unspecified => Error::Usage("the model leaves this step unspecified".into()),
            Stop::Impossible => Error::Usage(
                "a `choose` of the model has no value; `distinguo check` shows where".into(),
            ),
        }
    }
}

fn ceiling(machine: &Machine, state: &State) -> Option<Number> {
    let bounds = state.transitions.iter().flat_map(|id| machine.transitions[*id].bounds());
    let highest = bounds
        .map(|bound| machine.constant(bound))
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .max()?;
    state.deadline.is_none().then(|| &highest.max(Number::ZERO) + &2.into())
}

/// The instants from one to another, both included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Window {
    pub earliest: Number,
    pub latest: Number,
}

impl Window {
    pub fn at(instant: Number) -> Self {
        Self { earliest: instant.clone(), latest: instant }
    }

    pub fn widened(self, by: &Number) -> Self {
        Self { earliest: &self.earliest - by, latest: &self.latest + by }
    }
}
