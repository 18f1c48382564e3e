//! Asking the proof engine for a test that reaches a goal, or for a proof that there is none.

use distinguo_solvers::reach::{Action, Outcome, Search, TargetId, solve, tidy};
use distinguo_solvers::{Number, Term};

use super::margins;
use super::watch::Mark;
use crate::encode::{Event, Question, Side};
use crate::model::Model;
use crate::step::Stimulus;
use crate::verify::Options;

#[derive(Clone)]
pub(super) enum Decision {
    Reached(Vec<Stimulus>),
    Unreachable,
    Unknown,
}

/// Says which of some goals an event reaches, if any.
pub(super) struct Aim<'a> {
    pub goals: usize,
    pub of: &'a dyn Fn(Event) -> Option<usize>,
}

pub(super) struct Engine<'e> {
    /// The first model of every question.
    pub model: &'e Model,
    pub tolerance: &'e Number,
    pub options: &'e Options,
}

impl Engine<'_> {
    /// Only such runs count as a test can have: the first model specifies every step and has no
    /// fault in any, and the marks are respected.
    pub fn decide(&self, question: &Question, aim: Aim, search: &Search) -> Vec<Decision> {
        let (avoid, last) = (TargetId(aim.goals), TargetId(aim.goals + 1));
        let encoding = question.encode(&search.budget, |event| match event {
            Event::Fault { side: Side::First, .. }
            | Event::Unspecified { side: Side::First, .. } => Some(avoid),
            Event::Probe(number) if Mark::of(number) == Mark::Avoid => Some(avoid),
            Event::Probe(number) if Mark::of(number) == Mark::Last => Some(last),
            _ => (aim.of)(event).map(TargetId),
        });
        let Some(mut encoding) = encoding else { return vec![Decision::Unknown; aim.goals] };
        let system = &mut encoding.system;
        system.targets = aim.goals;
        for action in [&mut system.start].into_iter().chain(&mut system.actions) {
            let (fine, goes_on) = (take(action, avoid).not(), take(action, last).not());
            action.hits.iter_mut().for_each(|hit| hit.1 = hit.1.and(&fine));
            action.proceeds = action.proceeds.and(&fine).and(&goes_on);
        }
        if !self.tolerance.is_zero() {
            margins::constrain(&mut encoding, self.tolerance);
        }
        let (mut decisions, mut witnesses) = (vec![Decision::Unknown; aim.goals], Vec::new());
        for (goal, outcome) in solve(&encoding.system, search).outcomes.into_iter().enumerate() {
            match outcome {
                Outcome::Reached(witness) => witnesses.push((TargetId(goal), witness)),
                Outcome::Unreachable(_) => decisions[goal] = Decision::Unreachable,
                Outcome::Unknown => {}
            }
        }
        for some in witnesses.chunks_mut(16).take_while(|_| !search.budget.is_spent()) {
            tidy(&encoding.system, some);
        }
        for (goal, witness) in witnesses {
            decisions[goal.0] = Decision::Reached(encoding.decode(&witness).stimuli);
        }
        decisions
    }
}

/// Removes a target from the action, and gives the condition under which it was hit.
fn take(action: &mut Action, target: TargetId) -> Term {
    Term::any(action.hits.extract_if(.., |hit| hit.0 == target).map(|hit| hit.1))
}
