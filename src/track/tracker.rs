//! All that a model may be in after an observation.

use std::collections::BTreeSet;
use std::rc::Rc;

use distinguo_solvers::Number;

use super::branch::Branch;
use super::constraints::{Constraints, Sign};
use super::linear::Linear;
use super::possibility::{Owed, Part, Possibilities, Possibility};
use super::rules::{Rules, Window};
use super::stop::{Outcome, Stop};
use crate::explore::GoalId;
use crate::ids::IdVec;
use crate::model::ComponentId;
use crate::step::{Message, listed};

pub(super) const MOST_POSSIBILITIES: usize = 20_000;
const MOST_OWN_STEPS: usize = 2_000_000;
const TOO_MANY: Stop = Stop::Limit("the model may be in more than 20,000 configurations");

/// Each method gives the tracker after one more event. If that is empty, the model does not allow
/// the event, and after an error the event cannot be judged.
#[derive(Clone)]
pub(crate) struct Tracker<'r> {
    pub(super) rules: &'r Rules<'r>,
    pub(super) found: Possibilities,
}

/// One of a tracker's possibilities. Equal members stand for the same configurations.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Member(IdVec<ComponentId, Part>, Linear, Vec<Owed>, Rc<Constraints>);

impl Branch<'_> {
    fn is_now(&mut self, window: &Window) -> Outcome<()> {
        if self.rules.is_timed {
            self.assume(self.at.now.plus(&-&window.latest), Sign::NotPositive)?;
            self.assume((-&self.at.now).plus(&window.earliest), Sign::NotPositive)?;
        }
        Ok(())
    }
}

impl<'r> Tracker<'r> {
    pub fn empty(rules: &'r Rules) -> Self {
        Self { rules, found: Possibilities::default() }
    }

    /// It owes what the model emits at the start.
    pub fn start(rules: &'r Rules, window: &Window) -> Outcome<Self> {
        let (mut tracker, mut blank) = (Self::empty(rules), rules.blank());
        blank.now = if rules.is_timed { window.earliest.clone().into() } else { blank.now };
        tracker.add_each(&blank, |branch| {
            branch.idle(Some(&window.earliest), Some(&window.latest))?;
            branch.start()
        })?;
        if tracker.is_empty() { Err(Stop::Impossible) } else { Ok(tracker) }
    }

    pub fn is_empty(&self) -> bool {
        self.found.all.is_empty()
    }

    pub fn members(&self) -> impl Iterator<Item = Member> {
        self.found.all.iter().cloned().map(|it| Member(it.parts, it.now, it.owed, it.constraints))
    }

    /// Whether an output must come next.
    pub fn owes(&self) -> bool {
        self.found.all.iter().all(|it| !it.owed.is_empty())
    }

    /// As if what it owes had been seen.
    pub fn settle(&mut self) {
        self.found.all.iter_mut().for_each(|it| it.owed.clear());
    }

    /// The names of the states that it may be in.
    pub fn states(&self) -> Vec<String> {
        let components = &self.rules.model().components;
        let names = |it: &Possibility| {
            listed(components.iter().zip(it.parts.iter()).filter(|it| it.0.is_written()).map(
                |(machine, part)| {
                    machine.place(
                        part.state,
                        &Vec::from_iter(
                            part.cells.iter().map(|it| it.known().cloned().unwrap_or_default()),
                        ),
                    )
                },
            ))
        };
        BTreeSet::from_iter(self.found.all.iter().map(names)).into_iter().collect()
    }

    /// An instant by which each of its possibilities has had its next timeout, if it has one.
    pub fn horizon(&self) -> Option<Number> {
        let next = |it: &Possibility| {
            it.timeouts().filter_map(|(_, end)| it.constraints.ends(end).1).min()
        };
        self.found.all.iter().filter_map(next).max()
    }

    pub fn join(&mut self, other: Self) -> Outcome<()> {
        other.found.all.into_iter().try_for_each(|it| self.add(it))
    }

    fn add(&mut self, possibility: Possibility) -> Outcome<()> {
        self.found.add(possibility);
        if self.found.all.len() > MOST_POSSIBILITIES { Err(TOO_MANY) } else { Ok(()) }
    }

    fn add_each(
        &mut self,
        from: &Possibility,
        work: impl Fn(&mut Branch) -> Outcome<()>,
    ) -> Outcome<()> {
        let rules = self.rules;
        rules.branches(from, work, |end| self.add(end?.at))
    }

    /// Visits all that it may be in by the end of the window, without anything being seen.
    pub(super) fn unseen(
        &self,
        window: &Window,
        mut visit: impl FnMut(&Possibility) -> Outcome<()>,
    ) -> Outcome<()> {
        let (rules, latest) = (self.rules, Some(&window.latest));
        // Timeouts alone always move on in time, so only actions can lead in a circle.
        let (mut pending, mut seen) = (Vec::new(), Possibilities::default());
        let mut expand = |from: &Possibility, pending: &mut Vec<Possibility>| -> Outcome<()> {
            visit(from)?;
            for step in
                if from.owed.is_empty() { rules.own_steps(from, latest) } else { Vec::new() }
            {
                rules.branches(
                    from,
                    |branch| branch.own(step, latest),
                    |end| {
                        let end = end?.at;
                        if end.constraints.kinds.len() == 1 && !rules.has_choices
                            || seen.add(end.clone())
                        {
                            pending.push(end);
                        }
                        if seen.all.len() > MOST_POSSIBILITIES { Err(TOO_MANY) } else { Ok(()) }
                    },
                )?;
            }
            Ok(())
        };
        self.found.all.iter().try_for_each(|from| expand(from, &mut pending))?;
        for _ in 0..MOST_OWN_STEPS {
            let Some(from) = pending.pop() else { return Ok(()) };
            if rules.budget.is_spent() {
                return Err(Stop::Limit("the budget ran out"));
            }
            expand(&from, &mut pending)?;
        }
        Err(Stop::Limit(
            "the model takes more than two million steps of its own between two events",
        ))
    }

    pub fn input(&self, message: &Message, window: &Window) -> Outcome<Self> {
        let (rules, mut next) = (self.rules, Self::empty(self.rules));
        let accepted = rules.interpreter.accepted(ComponentId::default(), message);
        self.unseen(window, |from| match from.owed.is_empty() {
            false => Ok(()),
            true => next.add_each(from, |branch| {
                branch.idle(Some(&window.earliest), Some(&window.latest))?;
                let (input, cells) = accepted.as_ref().ok_or(Stop::Unspecified)?;
                branch.input(*input, cells.iter().cloned().map(Linear::from).collect())
            }),
        })?;
        Ok(next)
    }

    pub fn output(&self, message: &Message, window: &Window) -> Outcome<Self> {
        let (outputs, mut next) = (&self.rules.model().last().outputs, Self::empty(self.rules));
        self.unseen(window, |from| {
            for at in
                from.next_owed().filter(|at| outputs[from.owed[*at].output].name == message.name)
            {
                let signature = &outputs[from.owed[at].output];
                let Some(cells) = signature.accept(message) else { continue };
                next.add_each(from, |branch| {
                    branch.is_now(window)?;
                    let owed = branch.at.take_owed(at).cells;
                    branch.unify(signature, &owed, &cells)
                })?;
            }
            Ok(())
        })?;
        Ok(next)
    }

    /// Nothing more has come by some instant of the window. With `may_owe`, what was emitted within
    /// the window may still be on its way.
    pub fn silence(&self, window: &Window, may_owe: bool) -> Outcome<Self> {
        let mut next = Self::empty(self.rules);
        self.unseen(window, |from| match from.owed.is_empty() {
            true => next
                .add_each(from, |branch| branch.idle(Some(&window.earliest), Some(&window.latest))),
            false if may_owe => next.add_each(from, |branch| branch.is_now(window)),
            false => Ok(()),
        })?;
        Ok(next)
    }

    /// Whether some run that explains the observation has passed the goal.
    pub fn may_have_passed(&self, goal: GoalId) -> bool {
        self.found.all.iter().any(|it| it.passed.contains(&goal) || it.doubtful.contains(&goal))
    }

    /// The goals that were passed on every run that explains the observation. Each is given once.
    pub fn take_covered(&mut self) -> Vec<GoalId> {
        let all = &mut self.found.all;
        let mut covered = all.first().map(|first| first.passed.clone()).unwrap_or_default();
        covered.retain(|goal| all.iter().all(|it| it.passed.contains(goal)));
        all.iter_mut().for_each(|it| it.passed.retain(|goal| !covered.contains(goal)));
        covered
    }
}
