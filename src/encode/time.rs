//! A symbolic wait, and the timeouts that fire at its end.

use distinguo_solvers::Term;

use super::executor::Executor;
use super::frame::Frame;
use super::instance::Instance;
use super::store::Place;
use crate::ids::Id;
use crate::model::{StateId, Trigger, Type};

impl<'e> Executor<'e> {
    /// That a timer or deadline with so much time left fires now.
    fn is_due(&mut self, instance: &Instance, at: Option<usize>, left: &Term) -> Term {
        let on_time = left.equals(&Term::int(0));
        let Some(slack) = at.and_then(|at| instance.slack.get(&at)) else { return on_time };
        let is_early = self.choice(&Type::Bool, &Term::bool(true)).equals(&Term::int(1));
        on_time.or(&is_early.and(&left.le(&self.store.get(Place::State(*slack)))))
    }

    /// That a wait of this length passes no timeout, nor the last instant of a message that is
    /// still to come.
    pub fn allows_wait(&mut self, delay: &Term) -> Term {
        let short_of = |end: Term, now: Term| end.le(&Term::int(0)).or(&(&now + delay).le(&end));
        let mut allowed = Vec::new();
        for instance in self.instances {
            let spare = Term::int(instance.machine.channel().is_some().into());
            let timers = instance.layout.timers.iter().map(|at| self.store.get(Place::State(*at)));
            allowed.extend(timers.map(|left| short_of(&left - &spare, Term::int(0))));
            allowed.push(self.by_state(instance, &|frame| {
                short_of(frame.current_deadline(), frame.get(instance.layout.clock))
            }));
        }
        Term::all(allowed)
    }

    /// The time left on each timer and to each deadline of some components; 0 or less where there is
    /// none.
    pub fn timeouts(&mut self, wanted: fn(&Instance) -> bool) -> Vec<Term> {
        let mut timeouts = Vec::new();
        for instance in self.instances.iter().filter(|it| it.machine.is_timed() && wanted(it)) {
            let layout = &instance.layout;
            timeouts.extend(layout.timers.iter().map(|at| self.store.get(Place::State(*at))));
            let [state, clock] =
                [layout.state, layout.clock].map(|at| self.store.get(Place::State(at)));
            let arm = |state: StateId| {
                let deadline = Frame::new(self, instance, state, &[]).current_deadline();
                (state.index() as i64, &deadline - &clock)
            };
            timeouts.push(state.case(instance.machine.states.ids().map(arm), &-&clock));
        }
        timeouts
    }

    /// Lets time pass, and fires what is due at the end.
    pub fn wait(&mut self, delay: &Term) {
        self.pass(delay);
        let racers =
            Vec::from_iter(self.model.racers().into_iter().map(|of| &self.instances[of.index()]));
        if self.model.race().is_some() {
            // No timeout is due again at the instant at which it has started.
            let rounds = racers.iter().map(|it| timeouts_of(it).count()).sum();
            return (0..rounds).for_each(|_| self.fire_any(&racers));
        }
        for instance in racers.into_iter().rev() {
            for trigger in timeouts_of(instance) {
                self.time_out(instance, trigger, None);
                self.propagate(instance);
                self.note_interim();
            }
        }
    }

    /// Moves the clocks and timers on, and marks the timers that run out.
    pub fn pass(&mut self, delay: &Term) {
        for instance in self.instances {
            let layout = &instance.layout;
            self.in_each_state(instance, &[], &|frame| {
                if layout.reads_clock[frame.state] {
                    frame.set(layout.clock, &frame.get(layout.clock) + delay);
                }
            });
            for at in layout.timers.iter().copied() {
                let left = self.store.get(Place::State(at));
                let mut due = self.is_due(instance, Some(at), &(&left - delay));
                let mut rest = left.le(&Term::int(0)).ite(&left, &(&left - delay));
                if instance.machine.channel().is_some() {
                    self.block(&left.gt(&Term::int(0)).and(&(&left - delay).lt(&Term::int(1))));
                }
                if let Some(slack) = instance.slack.get(&at).map(|at| Place::State(*at)) {
                    due = due.and(&left.gt(&Term::int(0)));
                    rest = due.ite(&Term::int(0), &rest);
                    self.store.set(slack, due.ite(&Term::int(0), &self.store.get(slack)));
                }
                self.store.set(Place::Due(at), due);
                self.store.set(Place::State(at), rest);
            }
        }
    }

    fn note_interim(&mut self) {
        let conditions = self.observe();
        self.interim.push((self.store.get(Place::Alive), conditions));
    }

    /// Fires a timeout where the condition holds, or else wherever it is due.
    fn time_out(&mut self, instance: &'e Instance<'e>, trigger: Trigger, condition: Option<&Term>) {
        if let Trigger::Expiry(timer) = trigger {
            let (flag, mark) = (Place::Due(instance.layout.timers[timer]), self.store.mark());
            let due = condition.cloned().unwrap_or_else(|| self.store.get(flag));
            self.store.set(flag, Term::bool(false));
            self.in_each_state(instance, &[], &|frame| frame.fire(trigger));
            return self.keep_where(due, mark);
        }
        self.in_each_state(instance, &[], &|frame| {
            let due = condition.cloned().unwrap_or_else(|| frame.is_after_due());
            let mark = frame.executor.store.mark();
            if instance.machine.states[frame.state].deadline.is_some() && !due.is_false() {
                frame.fire(trigger);
                frame.executor.keep_where(due, mark);
            }
        });
    }

    /// Fires the first timeout of one of the machines that may be next. If there are several, that
    /// is a choice among all.
    fn fire_any(&mut self, racers: &[&'e Instance<'e>]) {
        let mut due = Vec::new();
        for instance in racers {
            let own = timeouts_of(instance).map(|trigger| match trigger {
                Trigger::Expiry(timer) => self.store.get(Place::Due(instance.layout.timers[timer])),
                _ => self.by_state(instance, &|frame| frame.is_after_due()),
            });
            due.push(Vec::from_iter(own));
        }
        let any_due = Vec::from_iter(due.iter().map(|own| Term::any(own.clone())));
        let (mut ready, mut some, mut several) = (Vec::new(), Term::bool(false), Term::bool(false));
        for (instance, own) in racers.iter().zip(&any_due) {
            let before =
                racers.iter().zip(&any_due).filter(|it| self.model.yields(instance.id, it.0.id));
            let is_ready = own.and(&Term::any(before.map(|it| it.1.clone())).not());
            (several, some) = (several.or(&some.and(&is_ready)), some.or(&is_ready));
            ready.push(is_ready);
        }
        let choice = self.choice(&Type::positions(racers.len()), &several);
        let is_chosen =
            |(at, ready): (i64, &Term)| ready.and(&several.implies(&choice.equals(&Term::int(at))));
        let chosen = Vec::from_iter((0..).zip(&ready).map(is_chosen));
        self.block(&several.and(&Term::any(chosen.clone()).not()));
        let mut branches = Vec::new();
        for ((instance, mut is_next), due) in racers.iter().zip(chosen).zip(due) {
            for (trigger, due) in timeouts_of(instance).zip(due) {
                let mark = self.store.mark();
                self.time_out(instance, trigger, Some(&Term::bool(true)));
                self.propagate(instance);
                branches.push((is_next.and(&due), self.store.undo(mark)));
                is_next = is_next.and(&due.not());
            }
        }
        self.store.join(branches);
        self.note_interim();
    }
}

impl Frame<'_, '_> {
    fn is_after_due(&mut self) -> Term {
        let (instance, deadline) = (self.instance, self.current_deadline());
        let left = &deadline - &self.get(instance.layout.clock);
        deadline.gt(&Term::int(0)).and(&self.executor.is_due(
            instance,
            instance.layout.deadline,
            &left,
        ))
    }
}

/// In the order in which they fire.
fn timeouts_of(instance: &Instance) -> impl Iterator<Item = Trigger> + use<> {
    let has_after = instance.machine.states.iter().any(|state| state.deadline.is_some());
    instance.machine.timers.ids().map(Trigger::Expiry).chain(has_after.then_some(Trigger::After))
}
