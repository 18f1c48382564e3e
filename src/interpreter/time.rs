//! Waits, and the timeouts that fire in them.

use distinguo_solvers::Number;

use super::{Configuration, Halt, Interpreter, MachineState, NOT_A_CHOICE, Reaction};
use crate::model::{ComponentId, Trigger};

const MOST_INSTANTS_IN_A_WAIT: usize = 10_000_000;

impl MachineState {
    /// The first of its timeouts that is due now.
    fn due(&self) -> Option<Trigger> {
        let timer = self.timers.find(|left| left.as_ref().is_some_and(Number::is_zero));
        let after = self.deadline.as_ref() == Some(&self.clock);
        timer.map(Trigger::Expiry).or(after.then_some(Trigger::After))
    }
}

impl Interpreter<'_> {
    /// Lets time pass, and fires every timeout on the way, those at the last instant included.
    pub fn wait(&self, now: &mut Configuration, time: &Number) -> Reaction {
        let mut reaction = Reaction::default();
        reaction.halt = self.pass(now, time, &mut reaction).err();
        reaction
    }

    pub(super) fn pass(
        &self,
        now: &mut Configuration,
        time: &Number,
        reaction: &mut Reaction,
    ) -> Result<(), Halt> {
        let mut left = time.clone();
        for _ in 0..MOST_INSTANTS_IN_A_WAIT {
            let delay = self.next_timeout(now).map_or(left.clone(), |next| next.min(left.clone()));
            left = &left - &delay;
            self.advance(now, &delay, reaction)?;
            if left.is_zero() {
                return Ok(());
            }
        }
        Err(Halt::Limit("more than ten million timeouts fire in one wait"))
    }

    /// The time until the next timeout of any machine.
    pub fn next_timeout(&self, configuration: &Configuration) -> Option<Number> {
        let own = |now: &MachineState| {
            let after = now.deadline.as_ref().map(|deadline| deadline - &now.clock);
            now.timers.iter().flatten().cloned().chain(after).min()
        };
        self.racers.iter().filter_map(|of| own(&configuration[*of])).min()
    }

    /// Moves to an instant that is not past the next timeout, and fires what is due then.
    fn advance(
        &self,
        configuration: &mut Configuration,
        delay: &Number,
        reaction: &mut Reaction,
    ) -> Result<(), Halt> {
        for (instance, now) in self.instances.iter().zip(configuration.iter_mut()) {
            if instance.reads_clock[now.state] {
                now.clock = &now.clock + delay;
            }
            now.timers.iter_mut().flatten().for_each(|left| *left = &*left - delay);
            let is_late = |left: &Number| *left < Number::ONE;
            if instance.machine.channel().is_some() && now.timers.iter().flatten().any(is_late) {
                return Err(NOT_A_CHOICE);
            }
        }
        while let Some((of, trigger)) = self.next_due(configuration, reaction)? {
            if let Trigger::Expiry(timer) = trigger {
                configuration[of].timers[timer] = None;
            }
            self.propagate(configuration, of, trigger, &[], reaction)?;
            if self.model.progress().next().is_some() {
                reaction.interim.push(configuration.clone());
            }
        }
        Ok(())
    }

    /// Where several machines may be next, that is a choice among all that have timeouts.
    fn next_due(
        &self,
        now: &Configuration,
        reaction: &mut Reaction,
    ) -> Result<Option<(ComponentId, Trigger)>, Halt> {
        let due = Vec::from_iter(self.racers.iter().filter_map(|of| Some((*of, now[*of].due()?))));
        let is_ready =
            |it: &&(ComponentId, Trigger)| !due.iter().any(|to| self.model.yields(it.0, to.0));
        let mut ready = due.iter().filter(is_ready).copied();
        if ready.clone().count() <= 1 {
            return Ok(ready.next());
        }
        let chosen = self.racers[reaction.choices.position(self.racers.len())?];
        let machine = &self.model.components[chosen];
        reaction.choices.made.push(crate::step::Choice {
            line: machine.source.line(machine.states[now[chosen].state].span),
            name: "timeout".into(),
            value: crate::step::Value::Text(machine.name.clone()),
        });
        ready.find(|it| it.0 == chosen).map(Some).ok_or(NOT_A_CHOICE)
    }
}
