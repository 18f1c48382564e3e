//! One symbolic step of a model: an input or a wait, passed through all components.

use distinguo_solvers::Term;

use super::data::{accept, has_distinct_keys};
use super::executor::{Executor, Instance, cell_places};
use super::frame::Frame;
use super::store::{Changes, Place};
use crate::ids::Id;
use crate::model::{ActionId, ComponentId, OutputId, Signature, StateId, Trigger, Type};

impl<'e> Executor<'e> {
    pub fn initialise(&mut self) {
        for instance in self.instances {
            Frame::new(self, instance, instance.machine.initial, &[]).initialise();
        }
        self.propagate(ComponentId::default());
    }

    pub fn input(&mut self, signature: &Signature, cells: &[Term]) {
        self.deliver(&self.instances[0], signature, cells);
        self.propagate(ComponentId::default());
    }

    pub fn action(&mut self, of: ComponentId, action: ActionId, cells: &[Term]) {
        let (signature, texts) =
            (&self.instances[of.index()].machine.actions[action], &mut self.vocabulary.texts);
        let (cells, is_value) = (
            accept(texts, cells, signature, signature).0,
            has_distinct_keys(texts, cells, signature),
        );
        self.block(&is_value.not());
        self.in_each_state(&self.instances[of.index()], &cells, &|frame| {
            frame.fire(Trigger::Action(action))
        });
        self.propagate(of);
    }

    /// Takes up to so many actions, as a matter of choice. One that would be unspecified is no choice.
    pub fn any_actions(&mut self, most: usize) {
        let own =
            |it: &'e Instance| it.machine.actions.entries().map(|(id, action)| (it.id, id, action));
        let actions: Vec<_> = self.instances.iter().flat_map(own).collect();
        let unspecified = self.store.get(Place::Unspecified);
        let mut goes_on = Term::bool(true);
        for _ in (0..most).filter(|_| !actions.is_empty()) {
            let chosen = self.choice(&Type::positions(actions.len() + 1), &Term::bool(true));
            let is_taken = chosen.gt(&Term::int(0));
            self.block(&is_taken.and(&goes_on.not()));
            goes_on = is_taken;
            self.switch(&chosen, 1..=actions.len() as i64, &mut |executor, key| {
                let (of, id, action) = actions[key as usize - 1];
                let cells: Vec<Term> =
                    action.cells().map(|ty| executor.choice(ty, &Term::bool(true))).collect();
                executor.action(of, id, &cells);
            });
        }
        self.store.set(Place::Unspecified, unspecified);
    }

    /// That a timer or deadline with so much time left fires now.
    fn is_due(&mut self, instance: &Instance, at: Option<usize>, left: &Term) -> Term {
        let on_time = left.equals(&Term::int(0));
        let Some(slack) = at.and_then(|at| instance.slack.get(&at)) else { return on_time };
        let is_early = self.choice(&Type::Bool, &Term::bool(true)).equals(&Term::int(1));
        on_time.or(&is_early.and(&left.le(&self.store.get(Place::State(*slack)))))
    }

    /// That a wait of this length passes no timeout.
    pub fn allows_wait(&mut self, delay: &Term) -> Term {
        let short_of = |end: Term, now: Term| end.le(&Term::int(0)).or(&(&now + delay).le(&end));
        let mut allowed = Vec::new();
        for instance in self.instances {
            let timers = instance.layout.timers.iter().map(|at| self.store.get(Place::State(*at)));
            allowed.extend(timers.map(|left| short_of(left, Term::int(0))));
            allowed.push(self.by_state(instance, &|frame| {
                short_of(frame.current_deadline(), frame.get(instance.layout.clock))
            }));
        }
        Term::all(allowed)
    }

    /// The time left on each timer and to each component's deadline; 0 or less where there is none.
    pub fn timeouts(&mut self) -> Vec<Term> {
        let mut timeouts = Vec::new();
        for instance in self.instances.iter().filter(|instance| instance.machine.is_timed()) {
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

    /// A formula that depends on the component's state.
    pub fn by_state(
        &mut self,
        instance: &'e Instance<'e>,
        formula: &dyn Fn(&mut Frame) -> Term,
    ) -> Term {
        let selector = self.store.get(Place::State(instance.layout.state));
        let arm = |state: StateId| {
            (state.index() as i64, formula(&mut Frame::new(self, instance, state, &[])))
        };
        selector.case(instance.machine.states.ids().map(arm), &Term::bool(true))
    }

    /// Lets time pass, and fires what is due at the end.
    pub fn wait(&mut self, delay: &Term) {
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
                if let Some(slack) = instance.slack.get(&at).map(|at| Place::State(*at)) {
                    due = due.and(&left.gt(&Term::int(0)));
                    rest = due.ite(&Term::int(0), &rest);
                    self.store.set(slack, due.ite(&Term::int(0), &self.store.get(slack)));
                }
                self.store.set(Place::Due(at), due);
                self.store.set(Place::State(at), rest);
            }
        }
        for instance in self.instances.iter().rev() {
            for (timer, at) in instance.layout.timers.entries() {
                let (due, mark) = (self.store.get(Place::Due(*at)), self.store.mark());
                self.in_each_state(instance, &[], &|frame| frame.fire(Trigger::Expiry(timer)));
                self.keep_where(due, mark);
                self.propagate(instance.id);
            }
            self.in_each_state(instance, &[], &|frame| {
                let (deadline, mark) = (frame.current_deadline(), frame.executor.store.mark());
                let left = &deadline - &frame.get(instance.layout.clock);
                let due = deadline.gt(&Term::int(0)).and(&frame.executor.is_due(
                    instance,
                    instance.layout.deadline,
                    &left,
                ));
                if !due.is_false() {
                    frame.fire(Trigger::After);
                    frame.executor.keep_where(due, mark);
                }
            });
            self.propagate(instance.id);
        }
    }

    /// Makes what was done since the mark depend on the condition.
    fn keep_where(&mut self, condition: Term, mark: usize) {
        let changes = self.store.undo(mark);
        self.store.join(vec![(condition, changes)]);
    }

    fn in_each_state(
        &mut self,
        instance: &'e Instance<'e>,
        args: &[Term],
        work: &dyn Fn(&mut Frame),
    ) {
        let selector = self.store.get(Place::State(instance.layout.state));
        let keys = instance.machine.states.ids().map(|state| state.index() as i64);
        self.switch(&selector, keys, &mut |executor, key| {
            work(&mut Frame::new(executor, instance, StateId::new(key as usize), args))
        });
    }

    fn switch(
        &mut self,
        selector: &Term,
        keys: impl Iterator<Item = i64>,
        work: &mut dyn FnMut(&mut Self, i64),
    ) {
        let budget = self.budget;
        let possible = keys
            .filter(|key| selector.as_number().is_none_or(|only| only.to_i64() == Some(*key)))
            .take_while(|_| !budget.is_spent());
        let branch = |key: i64| -> (i64, Changes) {
            let mark = self.store.mark();
            work(self, key);
            (key, self.store.undo(mark))
        };
        let branches = possible.map(branch).collect();
        self.store.join_cases(selector, branches);
    }

    /// Gives a component a message, which it may not declare or declare otherwise.
    fn deliver(&mut self, receiver: &'e Instance<'e>, signature: &Signature, cells: &[Term]) {
        let input = receiver.inputs.get(signature.name.as_str()).copied();
        let accepted = input.map(|input| {
            accept(&mut self.vocabulary.texts, cells, signature, &receiver.machine.inputs[input])
        });
        let (cells, fits) = accepted.unwrap_or((Vec::new(), Term::bool(false)));
        self.in_each_state(receiver, &cells, &|frame| {
            let ranges = input
                .filter(|_| !fits.is_false())
                .and_then(|it| receiver.machine.sizes.inputs.get(&it));
            let fits = ranges.map_or(fits.clone(), |within| fits.and(&frame.formula(within)));
            frame.executor.unspecified(receiver.id, frame.state, None, &fits.not());
            if let Some(input) = input.filter(|_| !fits.is_false()) {
                frame.fire(Trigger::Input(input));
            }
        });
    }

    /// Lets each later component take all that the one before it emitted.
    fn propagate(&mut self, origin: ComponentId) {
        for pair in self.instances[origin.index()..].windows(2) {
            let (sender, receiver) = (&pair[0], &pair[1]);
            for (slot, outputs) in
                std::mem::take(&mut self.emitted[sender.id]).into_iter().enumerate()
            {
                let symbol = self.store.get(Place::Symbol(sender.id, slot));
                let keys = outputs.iter().map(|output| output.index() as i64 + 1);
                self.switch(&symbol, keys, &mut |executor, key| {
                    let signature = &sender.machine.outputs[OutputId::new(key as usize - 1)];
                    let cells = cell_places(sender.id, slot, signature)
                        .map(|place| executor.store.get(place));
                    executor.deliver(receiver, signature, &cells.collect::<Vec<_>>());
                });
                self.store.set(Place::Symbol(sender.id, slot), Term::int(0));
            }
        }
    }
}
