//! What a symbolic step has done so far: its writes, events and outputs.

use std::collections::BTreeSet;

use distinguo_solvers::reach::{TargetId, Variable};
use distinguo_solvers::{Budget, Term};

use super::instance::Instance;
use super::post::Post;
use super::store::{Place, Store};
use super::vocabulary::{Cell, Vocabulary};
use super::{Event, Side};
use crate::ids::{Id, IdVec};
use crate::interpreter::FaultKind;
use crate::model::Model;
use crate::model::{ComponentId, Expr, OutputId, StateId, Trigger, Type};
use crate::source::Span;

/// The choices of one step. As in a [`Script`](crate::interpreter::Script), each takes the first of
/// its type that is left, so branches that exclude each other share them.
pub(super) type Pool = Vec<(Type, Variable)>;

pub(super) type Watch<'w> = &'w mut dyn FnMut(Event) -> Option<TargetId>;

pub(super) struct Executor<'e> {
    pub side: Side,
    pub store: Store<'e>,
    pub watch: Option<Watch<'e>>,
    /// Once it is spent, work is skipped, and the whole encoding is then thrown away.
    pub budget: &'e Budget,
    pub instances: &'e [Instance<'e>],
    pub vocabulary: &'e mut Vocabulary,
    /// For each component and position, the outputs that may have been emitted there.
    pub emitted: IdVec<ComponentId, Vec<BTreeSet<OutputId>>>,
    pub pool: Pool,
    pub model: &'e Model,
    pub post: Post<'e>,
    /// The question's conditions after each timeout, whether or not it has fired.
    pub interim: Vec<(Term, Vec<Term>)>,
    pub conditions: &'e [(ComponentId, Expr)],
}

impl<'e> Executor<'e> {
    pub fn new(
        (side, model): (Side, &'e Model),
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
            pool: Pool::new(),
            model,
            post: Post::default(),
            interim: Vec::new(),
            conditions: &[],
        }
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
        if let Some(wire) = self.post.blame {
            return self.fault(component, FaultKind::Reception, wire, condition);
        }
        self.store.raise(Place::Unspecified, &self.store.get(Place::Alive).and(condition));
        self.halt(Event::Unspecified { side: self.side, component, state, trigger }, condition);
    }

    /// Where the cells of a message are, if the component has emitted it in this position.
    pub fn carried(
        &self,
        sender: &Instance,
        slot: usize,
        output: OutputId,
    ) -> impl Iterator<Item = Place> + use<> {
        let (cells, sender) = (sender.machine.outputs[output].cells().count(), sender.id);
        let batch = self.post.batch(sender);
        (0..cells).map(move |cell| Place::Carried { sender, batch, slot, output, cell })
    }

    /// Puts a message into the component's first free position.
    pub fn emit(&mut self, sender: &Instance, output: OutputId, cells: Vec<Term>) {
        let signature = &sender.machine.outputs[output];
        let (symbol, spelt) = match sender.machine.is_last() {
            true => self.vocabulary.spell(signature, &cells),
            false => (output.index() as i64 + 1, Vec::new()),
        };
        let is_free =
            |store: &Store, slot| store.get(Place::Symbol(sender.id, slot)).equals(&Term::int(0));
        // Positions fill from the front, so those that are surely free form a suffix.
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
            let outside =
                spelt.iter().map(|(cell, value)| (cell_place(sender.id, slot, *cell), value));
            let carried = self
                .carried(sender, slot, output)
                .zip(&cells)
                .filter(|_| !sender.machine.is_last());
            for (place, value) in
                outside.chain(carried).chain([(Place::Symbol(sender.id, slot), &Term::int(symbol))])
            {
                self.store.set_where(&here, place, value);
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

pub(super) fn cell_place(sender: ComponentId, slot: usize, (cell, real): Cell) -> Place {
    Place::Cell { sender, slot, cell, real }
}
