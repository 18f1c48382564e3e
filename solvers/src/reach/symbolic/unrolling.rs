//! Runs of a fixed length as formulas.
//!
//! Every step before the last must change the state. That loses no shortest run to a target.

use rustc_hash::FxHashSet;

use crate::reach::{Action, Move, System, TargetId};
use crate::{Model, Number, Smt, Sort, Substitution, Term};

struct Frame {
    state: Vec<Term>,
    /// Renames the state and the inputs.
    renaming: Substitution,
    /// Each action that the step may take, by position, with the condition that it does.
    choices: Vec<(usize, Term)>,
}

/// Some steps that proceed, and a last one that may not.
pub(crate) struct Unrolling<'s> {
    pub system: &'s System,
    frames: Vec<Frame>,
}

/// The variable as it is in one step of a run.
pub(super) fn copy(variable: &Term, frame: usize) -> Term {
    Term::var(&format!("{}@{frame}", variable.name().unwrap_or_default()), variable.sort())
}

impl<'s> Unrolling<'s> {
    /// The last step is the start.
    pub fn from_start(system: &'s System) -> Self {
        let mut unrolling = Self { system, frames: Vec::new() };
        unrolling.open(system.state(), 0..1);
        unrolling
    }

    /// The last step leaves any state.
    pub fn from_anywhere(system: &'s System) -> Self {
        let mut unrolling = Self { system, frames: Vec::new() };
        unrolling.open(system.state(), 1..system.actions.len() + 1);
        unrolling
    }

    fn renaming(&self, state: &[Term], frame: usize) -> Substitution {
        let inputs = self.system.inputs().map(|it| (it.term.clone(), copy(&it.term, frame)));
        self.system.state().into_iter().zip(state.iter().cloned()).chain(inputs).collect()
    }

    fn open(&mut self, state: Vec<Term>, actions: std::ops::Range<usize>) {
        let (frame, last) = (self.frames.len(), actions.end - 1);
        let mut none_earlier = Term::bool(true);
        let choice = |action: usize| {
            let flag = if action == last {
                Term::bool(true)
            } else {
                Term::var(&format!("#action{action}@{frame}"), Sort::Bool)
            };
            let chosen = none_earlier.and(&flag);
            none_earlier = none_earlier.and(&flag.not());
            (action, chosen)
        };
        let choices = actions.map(choice).collect();
        self.frames.push(Frame { renaming: self.renaming(&state, frame), state, choices });
    }

    /// Lets the solver assume the small ranges of the last step's state and inputs.
    pub fn restrict(&self, smt: &mut Smt) {
        self.system.restrict(smt, |variable| copy(variable, self.depth()));
    }

    /// Adds a step and asserts the one before it, within the ranges.
    pub fn deepen(&mut self, smt: &mut Smt) {
        let link = self.extend();
        self.restrict(smt);
        smt.assert(&link);
    }

    /// How many steps come before the last.
    pub fn depth(&self) -> usize {
        self.frames.len() - 1
    }

    /// A formula about the state that the last step leaves.
    pub fn now(&mut self, formula: &Term) -> Term {
        let last = self.depth();
        self.frames[last].renaming.apply(formula)
    }

    /// That the last step takes an action of which the condition holds.
    fn taking(&mut self, condition: impl Fn(&Action) -> Term) -> Term {
        let last = self.depth();
        let Frame { renaming, choices, .. } = &mut self.frames[last];
        Term::any(choices.iter().map(|(action, chosen)| {
            let action = self.system.action(*action);
            chosen.and(&renaming.apply(&condition(action).and(&action.enabled())))
        }))
    }

    /// Adds a step, and returns the condition that the one before it leads there.
    pub fn extend(&mut self) -> Term {
        let (mut link, last) = (vec![self.taking(|action| action.proceeds.clone())], self.depth());
        let Frame { state, renaming, choices } = &mut self.frames[last];
        let mut next = state.clone();
        for (action, chosen) in choices.iter() {
            for (at, value) in &self.system.action(*action).updates {
                next[*at] = chosen.ite(&renaming.apply(value), &next[*at]);
            }
        }
        let mut changes = Vec::new();
        for ((value, old), variable) in
            next.iter_mut().zip(state.iter()).zip(&self.system.variables)
        {
            if !value.args().is_empty() {
                let named = copy(&variable.term, last + 1);
                link.push(named.equals(value));
                *value = named;
            }
            changes.push(value.equals(old).not());
        }
        if choices.first().is_some_and(|choice| choice.0 != 0) {
            link.push(Term::any(changes));
        }
        self.open(next, 1..self.system.actions.len() + 1);
        Term::all(link)
    }

    /// That the last step reaches one of the targets.
    pub fn hit(&mut self, targets: &FxHashSet<TargetId>) -> Term {
        self.taking(|action| action.hits_any(targets))
    }

    /// That no earlier state reaches a target, with its own inputs or with those of the last step.
    pub fn not_earlier(&mut self, targets: &FxHashSet<TargetId>) -> Term {
        let reaches = |action: &Action| action.enabled().and(&action.hits_any(targets));
        let safe = Term::any(self.system.actions.iter().map(reaches)).not();
        let last = self.depth();
        Term::all((0..last).map(|frame| {
            let with_last_inputs = self.renaming(&self.frames[frame].state, last).apply(&safe);
            with_last_inputs.and(&self.frames[frame].renaming.apply(&safe))
        }))
    }

    /// The targets, among the given ones, that the last step reaches in a solution.
    pub fn reached(
        &mut self,
        targets: &FxHashSet<TargetId>,
        smt: &mut Smt,
        model: &Model,
    ) -> Vec<TargetId> {
        let last = self.depth();
        let Frame { renaming, choices, .. } = &mut self.frames[last];
        let taken = choices.iter().find(|choice| smt.holds(model, &choice.1));
        let hits = taken.iter().flat_map(|choice| &self.system.action(choice.0).hits);
        let hits = hits.filter(|(target, hit)| {
            targets.contains(target) && smt.holds(model, &renaming.apply(hit))
        });
        hits.map(|hit| hit.0).collect()
    }

    /// The copies of all real inputs.
    pub fn real_inputs(&self) -> Vec<Term> {
        let real = self.system.inputs().filter(|input| input.term.sort() == Sort::Real);
        real.flat_map(|input| (0..self.frames.len()).map(|frame| copy(&input.term, frame)))
            .collect()
    }

    /// The run of a solution; `None` if it has an irrational input. An array is given as 0.
    pub fn moves(&self, smt: &mut Smt, model: &Model) -> Option<Vec<Move>> {
        let step = |(number, frame): (usize, &Frame)| {
            let action = frame.choices.iter().find(|choice| smt.holds(model, &choice.1))?.0;
            let inputs = self.system.action(action).inputs.iter();
            let inputs = inputs.map(|input| match input.term.is_array() {
                true => Some(Number::ZERO),
                false => smt.value(model, &copy(&input.term, number)),
            });
            Some(Move { action, inputs: inputs.collect::<Option<_>>()? })
        };
        self.frames.iter().enumerate().map(step).collect()
    }
}
