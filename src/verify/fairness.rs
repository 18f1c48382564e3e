//! Replaying a run that breaks a `response`, and checking that it is fair.
//!
//! This shares nothing with the conditions that the proof engine is given.

use std::collections::BTreeSet;

use distinguo_solvers::Number;

use crate::error::Result;
use crate::explore::{Replay, every_argument};

use crate::interpreter::{Configuration, Halt, Interpreter, Reaction};
use crate::model::channel::{Channel, Fate, Held};
use crate::model::wiring::Sink;
use crate::model::{ComponentId, Expr, Machine, Model};
use crate::query::Run;
use crate::step::{Message, Stimulus};

/// A counter that nothing depends on may grow for ever, so a cycle need not come back to its first
/// configuration. It is then gone round so often.
const MOST_ROUNDS: usize = 8;
const MOST_ARGUMENTS: usize = 1 << 16;

/// A step of a cycle.
struct Taken<'t> {
    before: Configuration,
    stimulus: &'t Stimulus,
    reaction: Reaction,
}

/// Follows a run, and knows for how long the goal has been owed.
pub(super) struct Debt<'d> {
    replay: Replay<'d>,
    of: ComponentId,
    conditions: [&'d Expr; 2],
    /// The time since the premise, if the goal has not followed it.
    pub age: Option<Number>,
    /// The longest that it has been owed.
    pub longest: Number,
    /// How often it has been paid.
    payments: usize,
}

impl<'d> Debt<'d> {
    pub fn new(
        interpreter: &'d Interpreter,
        run: &Run,
        (of, conditions): (ComponentId, [&'d Expr; 2]),
    ) -> Self {
        let replay =
            Replay::choosing(interpreter, run.scripts.first().cloned().unwrap_or_default()).0;
        let mut debt =
            Self { replay, of, conditions, age: None, longest: Number::ZERO, payments: 0 };
        debt.look(&debt.replay.now.clone());
        debt
    }

    fn look(&mut self, now: &Configuration) {
        let [premise, goal] =
            self.conditions.map(|it| holds(self.replay.interpreter, now, self.of, it, &[]));
        self.payments += usize::from(goal);
        self.age = self.age.take().or(premise.then_some(Number::ZERO)).filter(|_| !goal);
    }

    /// Takes the step at this position. No wait of a run passes a timeout.
    pub fn take(&mut self, run: &Run, at: usize) -> Reaction {
        let stimulus = &run.stimuli[at];
        self.age =
            self.age.take().map(|age| stimulus.time().map_or(age.clone(), |time| &age + time));
        self.longest = self.longest.clone().max(self.age.clone().unwrap_or_default());
        let reaction = self
            .replay
            .take_choosing(stimulus, run.scripts.get(at + 1).cloned().unwrap_or_default());
        let end = reaction.halt.is_none().then(|| self.replay.now.clone());
        reaction.interim.iter().chain(&end).for_each(|now| self.look(now));
        reaction
    }

    pub fn halt(&self) -> Option<&Halt> {
        self.replay.halt.as_ref()
    }
}

fn holds(
    interpreter: &Interpreter,
    now: &Configuration,
    of: ComponentId,
    condition: &Expr,
    args: &[Number],
) -> bool {
    interpreter.evaluate(now, of, condition, args).is_some_and(|it| !it.is_zero())
}

/// Whether the goal is owed all round the run's cycle, and repeating that is fair.
pub(super) fn is_fair_lasso(
    model: &Model,
    run: &Run,
    response: (ComponentId, [&Expr; 2]),
) -> Result<bool> {
    let (interpreter, first) =
        (Interpreter::new(model, &run.params)?, run.cycle.unwrap_or(run.stimuli.len()));
    let mut debt = Debt::new(&interpreter, run, response);
    (0..first).for_each(|at| drop(debt.take(run, at)));
    let (payments, mut starts, mut rounds) = (debt.payments, Vec::new(), Vec::new());
    if debt.age.is_none() {
        return Ok(false);
    }
    while !starts.contains(&debt.replay.now) && starts.len() < MOST_ROUNDS {
        starts.push(debt.replay.now.clone());
        let step = |at| Taken {
            before: debt.replay.now.clone(),
            stimulus: &run.stimuli[at],
            reaction: debt.take(run, at),
        };
        rounds.push(Vec::from_iter((first..run.stimuli.len()).map(step)));
    }
    let mut end = debt.replay.now.clone();
    let repeated = starts.iter().position(|it| *it == end);
    let before = repeated.is_none().then(|| &rounds[MOST_ROUNDS - 2][..]);
    let steps = Vec::from_iter(rounds[repeated.unwrap_or(MOST_ROUNDS - 1)..].iter().flatten());
    if steps.is_empty() {
        let far = interpreter.bounds_ahead(&end).into_iter().fold(Number::ZERO, Ord::max);
        let waited = interpreter.wait(&mut end, &(&far + &Number::ONE));
        if waited.halt.is_some() || !waited.fired.is_empty() {
            return Ok(false);
        }
    }
    let cycle = Cycle { interpreter: &interpreter, steps, before, end };
    let is_fair = |(of, machine): (ComponentId, &Machine)| match machine.channel() {
        Some(channel) => cycle.is_fair_to_messages(of, channel),
        None => cycle.is_fair_to_actions(of, machine),
    };
    Ok(debt.halt().is_none()
        && debt.payments == payments
        && cycle.lets_time_pass()
        && model.components.entries().all(is_fair))
}

struct Cycle<'c> {
    interpreter: &'c Interpreter<'c>,
    steps: Vec<&'c Taken<'c>>,
    /// The round before these steps, unless they repeat exactly.
    before: Option<&'c [Taken<'c>]>,
    end: Configuration,
}

impl Cycle<'_> {
    fn configurations(&self) -> impl Iterator<Item = &Configuration> {
        self.steps.iter().map(|it| &it.before).chain([&self.end])
    }

    /// It waits, or comes to a moment at which a wait of any length would change nothing.
    fn lets_time_pass(&self) -> bool {
        let is_idle = |now: &Configuration| {
            now.iter().all(|it| it.deadline.is_none() && it.timers.iter().all(Option::is_none))
                && self.interpreter.bounds_ahead(now).iter().all(|time| *time <= Number::ZERO)
        };
        self.steps.iter().any(|it| it.stimulus.time().is_some())
            || self.configurations().any(is_idle)
    }

    fn is_fair_to_actions(&self, of: ComponentId, machine: &Machine) -> bool {
        machine.actions.entries().all(|(action, signature)| {
            let Some(enabled) = machine.forced(action) else { return true };
            let name = self.interpreter.model.action_name(machine, action);
            let is_fair = |args: &Vec<Number>| {
                let step =
                    Stimulus::Action(Message { name: name.clone(), ..signature.message(args) });
                !self.configurations().all(|now| holds(self.interpreter, now, of, &enabled, args))
                    || self.steps.iter().any(|it| *it.stimulus == step)
            };
            every_argument(signature, MOST_ARGUMENTS).is_some_and(|all| all.iter().all(is_fair))
        })
    }

    fn is_fair_to_messages(&self, of: ComponentId, channel: &Channel) -> bool {
        let contents = |now: &Configuration| channel.contents(&now[of].cells);
        let is_deferred = |now: &Configuration, held: &Held| {
            holds(self.interpreter, now, of, &channel.defers(held.0), &[])
        };
        let sent_in = |step: &Taken| {
            let own = step.reaction.passed.iter().filter_map(|it| match it.to {
                Sink::Input(to, kind) if to == of => Some((kind, it.cells.clone())),
                _ => None,
            });
            Vec::from_iter(own)
        };
        let fates = Vec::from_iter(self.steps.iter().filter_map(|step| {
            let (fate, place) = self.interpreter.model.components[of].fate(step.stimulus)?;
            Some((fate, place, contents(&step.before).into_iter().nth(place)?))
        }));
        let left = fates.iter().filter(|it| it.0 != Fate::Duplicate);
        let stays = |(place, held): (usize, &Held)| match channel.is_reordering {
            true => {
                let is_waiting =
                    |now: &Configuration| contents(now).contains(held) && !is_deferred(now, held);
                self.configurations().all(is_waiting) && !left.clone().any(|it| it.2 == *held)
            }
            false => {
                let is_waiting = |now: &Configuration| {
                    contents(now).get(place).is_some_and(|it| !is_deferred(now, it))
                };
                self.configurations().all(is_waiting) && !left.clone().any(|it| it.1 <= place)
            }
        };
        let waits = |is_meant: &dyn Fn(&Held) -> bool| {
            self.configurations()
                .any(|now| contents(now).iter().any(|it| is_meant(it) && is_deferred(now, it)))
        };
        let arrives = |is_meant: &dyn Fn(&Held) -> bool| {
            fates.iter().any(|it| it.0 != Fate::Lose && is_meant(&it.2)) || waits(is_meant)
        };
        let sent = BTreeSet::from_iter(self.steps.iter().flat_map(|step| sent_in(step)));
        let mut endless = sent.iter().filter(|it| {
            self.before.is_none_or(|before| before.iter().any(|step| sent_in(step).contains(it)))
        });
        !contents(&self.end).iter().enumerate().any(stays)
            && (sent.is_empty() || arrives(&|_| true))
            && endless.all(|held| arrives(&|it| it == held))
    }
}
