//! One symbolic step of a model: an input or a wait, passed through all components.

use std::collections::BTreeSet;

use distinguo_solvers::reach::{TargetId, Variable};
use distinguo_solvers::{Budget, Sort, Term};
use rustc_hash::FxHashMap;

use super::frame::Frame;
use super::layout::{Layout, sort};
use super::liveness::Variables;
use super::store::{Changes, Place, Store};
use super::values::{Vocabulary, accept};
use super::{Event, Side};
use crate::ids::{Id, IdVec};
use crate::interpreter::FaultKind;
use crate::model::{
    ComponentId, Expr, InputId, Machine, OutputId, ParamId, Signature, StateId, Trigger,
};
use crate::source::Span;

pub(super) struct Instance<'m> {
    pub id: ComponentId,
    pub machine: &'m Machine,
    pub layout: Layout,
    pub live: IdVec<StateId, Variables>,
    pub params: IdVec<ParamId, Term>,
    pub inputs: FxHashMap<&'m str, InputId>,
    /// The number and the condition of each probe.
    pub probes: FxHashMap<(StateId, Trigger), Vec<(usize, &'m Expr)>>,
}

pub(super) type Watch<'w> = &'w mut dyn FnMut(Event) -> Option<TargetId>;

pub(super) struct Executor<'e> {
    pub side: Side,
    pub store: Store<'e>,
    pub watch: Option<Watch<'e>>,
    /// Once it is spent, work is skipped, and the whole encoding is then thrown away.
    pub budget: &'e Budget,
    instances: &'e [Instance<'e>],
    vocabulary: &'e mut Vocabulary,
    /// For each component and position, the outputs that may have been emitted there.
    emitted: IdVec<ComponentId, Vec<BTreeSet<OutputId>>>,
}

impl<'e> Executor<'e> {
    pub fn new(
        side: Side,
        instances: &'e [Instance<'e>],
        variables: &'e [Variable],
        vocabulary: &'e mut Vocabulary,
        watch: Watch<'e>,
        budget: &'e Budget,
    ) -> Self {
        let emitted = instances.iter().map(|_| Vec::new()).collect();
        Self {
            side,
            store: Store::new(variables),
            watch: Some(watch),
            budget,
            instances,
            vocabulary,
            emitted,
        }
    }

    pub fn instances(&self) -> &'e [Instance<'e>] {
        self.instances
    }

    /// Records that the event happens where the condition holds and the step is still alive.
    pub fn note(&mut self, event: Event, condition: &Term) {
        let happens = self.store.get(Place::Alive).and(condition);
        if !happens.is_false()
            && let Some(target) = self.watch.as_mut().and_then(|watch| watch(event))
        {
            self.store.raise(Place::Hit(target), &happens);
        }
    }

    fn halt(&mut self, event: Event, condition: &Term) {
        if !condition.is_false() {
            self.note(event, condition);
            self.store.set(Place::Alive, self.store.get(Place::Alive).and(&condition.not()));
        }
    }

    pub fn fault(&mut self, component: ComponentId, kind: FaultKind, span: Span, condition: &Term) {
        self.halt(Event::Fault { side: self.side, component, kind, span }, condition);
    }

    pub fn unspecified(
        &mut self,
        component: ComponentId,
        state: StateId,
        trigger: Option<Trigger>,
        condition: &Term,
    ) {
        self.store.raise(Place::Unspecified, &self.store.get(Place::Alive).and(condition));
        self.halt(Event::Unspecified { side: self.side, component, state, trigger }, condition);
    }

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
                self.store.set(Place::Due(at), left.equals(delay));
                self.store
                    .set(Place::State(at), left.le(&Term::int(0)).ite(&left, &(&left - delay)));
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
                let due = deadline
                    .gt(&Term::int(0))
                    .and(&deadline.equals(&frame.get(instance.layout.clock)));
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
        let accepted = input.map(|input| accept(cells, signature, &receiver.machine.inputs[input]));
        let (cells, fits) = accepted.unwrap_or((Vec::new(), Term::bool(false)));
        self.in_each_state(receiver, &cells, &|frame| {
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

    /// Puts a message into the component's first free position.
    pub fn emit(&mut self, sender: &Instance, output: OutputId, cells: Vec<Term>) {
        let signature = &sender.machine.outputs[output];
        let (symbol, cells) = match sender.id.index() + 1 == self.instances.len() {
            true => self.vocabulary.spell(signature, &cells),
            false => (output.index() as i64 + 1, cells),
        };
        let is_free =
            |store: &Store, slot| store.get(Place::Symbol(sender.id, slot)).equals(&Term::int(0));
        let (mut low, mut last) = (0, self.emitted[sender.id].len());
        while low < last {
            let middle = low.midpoint(last);
            if is_free(&self.store, middle).is_true() { last = middle } else { low = middle + 1 }
        }
        let mut free = Term::bool(true);
        for slot in (0..=last).rev() {
            let free_before = slot
                .checked_sub(1)
                .map_or(Term::bool(false), |before| is_free(&self.store, before));
            let here = free.and(&free_before.not());
            let places = cell_places(sender.id, slot, signature).zip(cells.iter().cloned());
            for (place, value) in
                places.chain([(Place::Symbol(sender.id, slot), Term::int(symbol))])
            {
                self.store.set(place, here.ite(&value, &self.store.get(place)));
            }
            let slots = &mut self.emitted[sender.id];
            slots.resize_with(slots.len().max(slot + 1), BTreeSet::new);
            slots[slot].insert(output);
            free = free_before;
            if free.is_false() {
                break;
            }
        }
    }
}

fn cell_places(
    sender: ComponentId,
    slot: usize,
    signature: &Signature,
) -> impl Iterator<Item = Place> {
    signature.cells().enumerate().map(move |(cell, ty)| Place::Cell {
        sender,
        slot,
        cell,
        real: sort(ty) == Sort::Real,
    })
}
