//! What a suite must cover: each class, each boundary of a class, and each transition.

use std::ops::Range;

use distinguo_solvers::Number;

use super::words::{Sampler, Word, admits};
use crate::explore::GoalId;
use crate::ids::{Id, IdVec};
use crate::model::interface::{AxisRole, Class, Domain, Interface, Signal};
use crate::model::{
    ComponentId, Expr, ExprKind, InputId, Machine, Model, StateId, Stmt, Transition, TransitionId,
    Trigger,
};

/// A class of a signal, or one of its boundaries.
#[derive(Clone, Debug)]
pub(super) struct WordGoal {
    pub input: InputId,
    /// By position in the signal. Any normal class can cover a boundary of a normal class.
    pub class: usize,
    pub abnormal: bool,
    pub deviation: Deviation,
    /// For a boundary, an axis and the value that it must have.
    pub pin: Option<(usize, Number)>,
    /// A word that covers the goal; `None` if the tolerance leaves none.
    pub word: Option<Word>,
    /// The states of the first machine in which the goal counts, in order.
    pub states: Vec<StateId>,
}

/// Goals about words come first, by input. Then come the transitions, by component.
pub(super) struct Goals {
    pub words: IdVec<GoalId, WordGoal>,
    by_input: IdVec<InputId, Range<usize>>,
    transitions: IdVec<ComponentId, Range<usize>>,
}

impl Goals {
    /// `signals` are those of the model, narrowed by the tolerance.
    pub fn new(model: &Model, signals: &Interface) -> Self {
        let written = model.signals();
        let (mut words, mut by_input) = (IdVec::default(), IdVec::default());
        for (input, signal) in signals.entries() {
            let start = words.len();
            for goal in of_signal(model.first(), input, signal, &written[input]) {
                words.push(goal);
            }
            by_input.push(start..words.len());
        }
        let mut next = words.len();
        let range = |machine: &Machine| {
            next += machine.transitions.len();
            next - machine.transitions.len()..next
        };
        Self { words, by_input, transitions: model.components.iter().map(range).collect() }
    }

    pub fn len(&self) -> usize {
        self.transitions.last().map_or(0, |last| last.end)
    }

    pub fn ids(&self) -> impl Iterator<Item = GoalId> + use<> {
        (0..self.len()).map(GoalId::new)
    }

    pub fn of_input(&self, input: InputId) -> impl Iterator<Item = (GoalId, &WordGoal)> {
        self.by_input[input].clone().map(GoalId::new).map(|id| (id, &self.words[id]))
    }

    pub fn word(&self, id: GoalId) -> Option<&WordGoal> {
        self.words.get(id.index())
    }

    pub fn is_abnormal(&self, id: GoalId) -> bool {
        self.word(id).is_some_and(|goal| goal.abnormal)
    }

    /// The goal here that stands for one of the same model under another tolerance. For a boundary
    /// that the tolerance has moved, that is its class.
    pub fn counterpart(&self, others: &Self, id: GoalId) -> GoalId {
        let Some(other) = others.word(id) else {
            return GoalId::new(id.index() - others.words.len() + self.words.len());
        };
        let alike = |goal: &WordGoal| {
            goal.class == other.class && (goal.pin == other.pin || goal.pin.is_none())
        };
        self.of_input(other.input).find(|(_, goal)| alike(goal)).map_or(id, |(id, _)| id)
    }

    /// `None` for a transition or a component that was only added to watch the model.
    pub fn transition(&self, component: ComponentId, transition: TransitionId) -> Option<GoalId> {
        self.transitions.get(component.index())?.clone().nth(transition.index()).map(GoalId::new)
    }
}

fn of_signal(
    machine: &Machine,
    input: InputId,
    signal: &Signal,
    written: &Signal,
) -> Vec<WordGoal> {
    let cells = machine.inputs[input].cells().count();
    let is_argument =
        |part: &&Expr| matches!(part.kind, ExprKind::Local(local) if local.index() < cells);
    let reads_word = |transition: &Transition| {
        let statements = Stmt::flattened(&transition.body.statements).into_iter();
        let mut exprs =
            statements.flat_map(|it| it.kind.exprs()).chain(transition.guard.as_deref());
        exprs.any(|expr| expr.subexpressions().iter().any(is_argument))
    };
    let (sampler, by_value) = (Sampler::new(signal), listening(machine, input, reads_word));
    let by_time = listening(machine, input, |transition| transition.at.is_some());
    let normal = || signal.classes.iter().filter(|class| !class.abnormal);
    // A class comes after its boundaries.
    let mut goals: Vec<WordGoal> = Vec::new();
    for (position, class) in signal.classes.iter().enumerate() {
        let deviation = deviation(written, &written.classes[position]);
        let states = match deviation {
            Deviation::TooLate if !signal.since.is_empty() => after_timeouts(machine, &by_time),
            Deviation::TooEarly | Deviation::TooLate => by_time.clone(),
            _ => by_value.clone(),
        };
        let whole = WordGoal {
            input,
            class: position,
            abnormal: class.abnormal,
            deviation,
            pin: None,
            word: sampler.typical(class),
            states,
        };
        for (axis, domain) in class.domains.iter().enumerate() {
            let Some(typical) = whole.word.as_ref() else { break };
            let values = sampler.boundaries(axis, domain);
            let is_single = domain.hull().low.is_some() && domain.hull().low == domain.hull().high;
            let is_usual = normal().any(|other| other.domains[axis] == *domain)
                || *domain == usual(signal, axis);
            if is_single || signal.axes[axis].role == AxisRole::Cell || class.abnormal && is_usual {
                continue;
            }
            for value in values {
                let mut word = typical.clone();
                word[axis] = value.clone();
                let pin = Some((axis, value));
                let is_needless = match class.abnormal {
                    true => normal().any(|other| admits(other, &word)),
                    false => goals.iter().any(|known| !known.abnormal && known.pin == pin),
                };
                if !is_needless {
                    let is_timely = !class.abnormal && signal.axes[axis].role == AxisRole::Time;
                    let states = if is_timely { &by_time } else { &whole.states }.clone();
                    goals.push(WordGoal { pin, word: Some(word), states, ..whole.clone() });
                }
            }
        }
        goals.push(whole);
    }
    goals
}

/// All values that normal classes have on an axis.
fn usual(signal: &Signal, axis: usize) -> Domain {
    let normal = signal.classes.iter().filter(|class| !class.abnormal);
    signal.axes[axis].domain(normal.flat_map(|class| class.domains[axis].ranges()).cloned())
}

/// The states in which the input matters: those where an `on` `reads` it. Failing those, where one
/// without `else` does something; failing those, the states that take it at all, and then all.
fn listening(
    machine: &Machine,
    input: InputId,
    reads: impl Fn(&Transition) -> bool,
) -> Vec<StateId> {
    let trigger = Trigger::Input(input);
    let rank = |state: StateId| {
        let acts = |id: TransitionId| {
            let transition = &machine.transitions[id];
            transition.target.is_some() || !transition.body.statements.is_empty()
        };
        let [mut plain, fallback, otherwise] = machine.levels(state, trigger);
        let own = plain.clone().chain(fallback).next().is_some();
        let read = machine
            .transitions_on(state, trigger)
            .iter()
            .any(|id| reads(&machine.transitions[*id]));
        (read, plain.any(acts), own, own || otherwise.count() > 0)
    };
    let best = machine.states.ids().map(rank).max();
    machine.states.ids().filter(|state| Some(rank(*state)) == best).collect()
}

/// The states, and those that timeouts lead to from them: a late signal may find its state gone.
fn after_timeouts(machine: &Machine, states: &[StateId]) -> Vec<StateId> {
    let (mut found, mut pending) = (std::collections::BTreeSet::new(), states.to_vec());
    while let Some(state) = pending.pop() {
        if found.insert(state) {
            let transitions = machine.states[state].transitions.iter();
            let timeouts = transitions.map(|id| &machine.transitions[*id]).filter(|transition| {
                matches!(transition.trigger, Trigger::After | Trigger::Expiry(_))
            });
            pending.extend(timeouts.filter_map(|transition| transition.target));
        }
    }
    found.into_iter().collect()
}

/// How a class differs from the normal ones of its signal.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Deviation {
    /// It is a normal class.
    Normal,
    /// An argument is below every normal value.
    TooSmall,
    /// An argument is above every normal value.
    TooLarge,
    /// It arrives before every normal time.
    TooEarly,
    /// It arrives after every normal time.
    TooLate,
    /// Its period is below every normal one.
    TooShort,
    /// Its period is above every normal one.
    TooLong,
    /// It lies between normal classes, or is abnormal in several ways.
    Other,
}

fn deviation(signal: &Signal, class: &Class) -> Deviation {
    use Deviation::*;
    let on_axis = |(position, domain): (usize, &Domain)| {
        let (axis, usual) = (&signal.axes[position], usual(signal, position));
        let (own, usual) = (domain.hull(), usual.hull());
        let (below, above) = match axis.role {
            _ if !axis.ty.is_numeric() => return None,
            AxisRole::Argument | AxisRole::Cell => (TooSmall, TooLarge),
            AxisRole::Time => (TooEarly, TooLate),
            AxisRole::Period => (TooShort, TooLong),
        };
        own.is_below(&usual).then_some(below).or(usual.is_below(&own).then_some(above))
    };
    match class.domains.iter().enumerate().filter_map(on_axis).collect::<Vec<_>>()[..] {
        _ if !class.abnormal => Normal,
        [only] => only,
        _ => Other,
    }
}

impl WordGoal {
    /// Whether it is certain that no word covers both goals.
    pub fn excludes(&self, other: &Self, signal: &Signal) -> bool {
        let extent = |goal: &Self, axis: usize| match &goal.pin {
            Some((pinned, value)) if *pinned == axis => {
                crate::model::interface::Range::between(value.clone(), value.clone())
            }
            _ => signal.classes[goal.class].domains[axis].hull(),
        };
        let apart = |axis| {
            let (own, others) = (extent(self, axis), extent(other, axis));
            own.is_below(&others) || others.is_below(&own)
        };
        (0..signal.axes.len()).any(apart)
    }
}
