//! The steps of a model on one branch: its start, an input, a timeout and an action.

use distinguo_solvers::Number;

use super::branch::Branch;
use super::constraints::Sign;
use super::frame::Frame;
use super::linear::Linear;
use super::possibility::Possibility;
use super::propagation::Cascade;
use super::rules::{Purpose, Rules};
use super::stop::{Outcome, Stop};
use crate::ids::Id;
use crate::interpreter::{Configuration, FaultKind, Refusal};
use crate::model::{ActionId, ComponentId, InputId, TimerId, Transition, TransitionId, Trigger};

/// A step that needs no input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Own {
    /// By its position in the part's timeouts.
    Timeout(ComponentId, usize),
    Action(ComponentId, ActionId),
}

impl Possibility {
    /// The timeouts that are running, in the order in which those of one instant fire.
    pub fn timeouts(&self) -> impl Iterator<Item = (Own, &Linear)> {
        self.parts.entries().rev().flat_map(|(of, part)| {
            part.timeouts
                .iter()
                .enumerate()
                .filter_map(move |(at, end)| Some((Own::Timeout(of, at), end.as_ref()?)))
        })
    }
}

impl Rules<'_> {
    /// Whether it is certain that no value satisfies the `choose` at which the interpreter halted.
    pub fn has_no_value(
        &self,
        halted: &Configuration,
        Refusal { component, choose, locals }: &Refusal,
    ) -> bool {
        let locals = || locals.iter().cloned().map(Linear::from).collect();
        let work = |branch: &mut Branch| Frame::new(branch, *component, locals()).choose(choose);
        let refute = |end: Result<Branch, Stop>| {
            if let Err(Stop::Fault(_)) = end { Ok(()) } else { Err(Stop::Impossible) }
        };
        self.branches(&self.concrete(halted), work, refute).is_ok()
    }

    /// The steps of its own that the model may be able to take by an instant.
    pub(super) fn own_steps(&self, from: &Possibility, latest: Option<&Number>) -> Vec<Own> {
        let is_later = |end: &Linear| {
            latest.is_some_and(|it| {
                from.constraints.settles(&end.plus(&-it), Sign::NotPositive) == Some(false)
            })
        };
        let fires = |step: Own| matches!(step, Own::Timeout(of, _) if self.model().components[of].is_written());
        let mut steps: Vec<Own> =
            from.timeouts().filter(|it| fires(it.0) && !is_later(it.1)).map(|it| it.0).collect();
        for (of, machine) in self.model().components.entries().filter(|_| self.has_actions) {
            let is_listed = |id: &ActionId| {
                !machine.transitions_on(from.parts[of].state, Trigger::Action(*id)).is_empty()
            };
            steps.extend(machine.actions.ids().filter(is_listed).map(|id| Own::Action(of, id)));
        }
        steps
    }
}

impl Branch<'_> {
    pub fn start(&mut self) -> Outcome<()> {
        Cascade::new(self).start()
    }

    /// Lets time pass to any instant within the ends, before which no timeout is due.
    pub fn idle(&mut self, earliest: Option<&Number>, latest: Option<&Number>) -> Outcome<()> {
        if !self.rules.is_timed {
            return Ok(());
        }
        let (now, latest) = (self.at.now.clone(), latest.cloned().map(Linear::from));
        let instant = match earliest.cloned().map(Linear::from) {
            Some(earliest) if Some(&earliest) == latest.as_ref() => earliest,
            earliest => self.between(earliest.as_ref().unwrap_or(&now), latest.as_ref())?,
        };
        self.assume(&now - &instant, Sign::NotPositive)?;
        self.move_to(instant, None)
    }

    /// No timeout is due before the instant, nor at it unless it may fire after `firing`. No message
    /// is overdue by then.
    fn move_to(&mut self, instant: Linear, firing: Option<Own>) -> Outcome<()> {
        let model = self.rules.model();
        for of in self.at.parts.ids().rev() {
            for at in 0..self.at.parts[of].timeouts.len() {
                let Some(end) = &self.at.parts[of].timeouts[at] else { continue };
                let (excess, sign) = match firing {
                    _ if model.components[of].channel().is_some() => {
                        ((&instant - end).plus(&Number::ONE), Sign::NotPositive)
                    }
                    Some(Own::Timeout(own, first))
                        if !model.yields(own, of) && (own != of || first <= at) =>
                    {
                        (&instant - end, Sign::NotPositive)
                    }
                    _ => (&instant - end, Sign::Negative),
                };
                self.assume(excess, sign)?;
            }
        }
        self.at.now = instant;
        Ok(())
    }

    pub fn input(&mut self, input: InputId, cells: Vec<Linear>) -> Outcome<()> {
        self.propagate(ComponentId::default(), Trigger::Input(input), cells)
    }

    pub fn own(&mut self, step: Own, latest: Option<&Number>) -> Outcome<()> {
        match step {
            Own::Timeout(of, at) => {
                let instant = self.at.parts[of].timeouts[at].clone().ok_or(Stop::Impossible)?;
                latest.map_or(Ok(()), |latest| {
                    self.assume(instant.plus(&-latest), Sign::NotPositive)
                })?;
                self.move_to(instant, Some(step))?;
                if at + 1 == self.at.parts[of].timeouts.len() {
                    return self.propagate(of, Trigger::After, Vec::new());
                }
                self.at.parts[of].timeouts[at] = None;
                self.propagate(of, Trigger::Expiry(TimerId::new(at)), Vec::new())
            }
            Own::Action(of, action) => {
                self.idle(None, latest)?;
                let cells =
                    self.any_arguments(&self.rules.model().components[of].actions[action])?;
                // An action that is not enabled does not happen, nor one that the next machine refuses.
                match self.propagate(of, Trigger::Action(action), cells) {
                    Err(Stop::Unspecified) => Err(Stop::Impossible),
                    outcome => outcome,
                }
            }
        }
    }

    fn propagate(
        &mut self,
        origin: ComponentId,
        trigger: Trigger,
        cells: Vec<Linear>,
    ) -> Outcome<()> {
        Cascade::new(self).propagate(origin, trigger, cells)
    }
}

impl Frame<'_, '_> {
    pub fn initialise(&mut self) -> Outcome<()> {
        for (id, variable) in self.machine.variables.entries() {
            let values = variable.initial.iter().cycle().take(variable.field.cells());
            for (cell, value) in (self.branch.rules.offsets[self.of][id]..).zip(values) {
                self.store(id, cell, value, variable.span)?;
            }
        }
        self.run(&self.machine.init.statements)?;
        self.restart_clock()?;
        if self.machine.is_system() { Ok(()) } else { self.check_invariants() }
    }

    pub fn transition(&mut self, trigger: Trigger) -> Outcome<TransitionId> {
        let machine = self.machine;
        for level in machine.levels(self.part().state, trigger) {
            let mut enabled = Vec::new();
            for id in level {
                if self.is_enabled(&machine.transitions[id])? {
                    enabled.push(id);
                }
            }
            match enabled[..] {
                [] => {}
                [_, .., last]
                    if !enabled.iter().all(|id| machine.transitions[*id].is_optional()) =>
                {
                    return Err(self.fault(
                        FaultKind::Overlap,
                        machine.transitions[last].span,
                        "an earlier transition is enabled too",
                    ));
                }
                _ => return Ok(enabled[self.branch.fork(enabled.len())]),
            }
        }
        Err(Stop::Unspecified)
    }

    fn is_enabled(&mut self, transition: &Transition) -> Outcome<bool> {
        let ends = transition.at.iter().flat_map(|at| [(Some(&at.low), 1), (at.high.as_ref(), -1)]);
        for (bound, side) in ends.filter_map(|(bound, side)| Some((bound?, Number::from(side)))) {
            let excess = (&self.eval(&bound.value)? - &self.clock()).times(&side);
            if !self
                .branch
                .decide(excess, if bound.included { Sign::NotPositive } else { Sign::Negative })?
            {
                return Ok(false);
            }
        }
        transition.guard.as_ref().map_or(Ok(true), |guard| self.holds(guard))
    }

    pub fn take(&mut self, trigger: Trigger, id: TransitionId) -> Outcome<()> {
        let transition = &self.machine.transitions[id];
        let probes = &self.machine.states[transition.source].probes;
        for trigger in [trigger]
            .into_iter()
            .chain((transition.trigger != trigger).then_some(transition.trigger))
        {
            probes.get(&trigger).map_or(Ok(()), |probes| self.run(probes))?;
        }
        self.run(&transition.body.statements)?;
        self.part().state = transition.destination();
        if transition.restarts_clock() {
            self.restart_clock()?;
        }
        self.check_invariants()
    }

    fn restart_clock(&mut self) -> Outcome<()> {
        let (state, now) = (self.part().state, self.branch.at.now.clone());
        let reads_clock = self.branch.rules.reads_clock[self.of][state];
        self.part().entered = if reads_clock { now } else { Linear::default() };
        let end =
            self.machine.states[state].deadline.as_ref().map(|it| self.deadline(it)).transpose()?;
        let after = self.machine.timers.len();
        self.part().timeouts[after] = end.flatten();
        Ok(())
    }

    /// An invariant allows and forbids nothing, so only a simulation spends time on it.
    pub fn check_invariants(&mut self) -> Outcome<()> {
        let (machine, is_asked) =
            (self.machine, self.branch.rules.purpose.get() == Purpose::Simulating);
        for invariant in machine.states[self.part().state]
            .invariants
            .iter()
            .chain(&machine.invariants)
            .filter(|_| is_asked)
        {
            if !self.holds(&invariant.condition)? {
                return Err(self.fault(
                    FaultKind::Invariant,
                    invariant.span,
                    format!("the invariant `{}` is broken", invariant.name),
                ));
            }
        }
        Ok(())
    }
}
