//! What one trigger sets off in a system, symbolically.
//!
//! A queue holds parcels, each with letters of which at most one is really sent. Those that are
//! sent stand in the order in which the interpreter queues them.

use distinguo_solvers::{Smt, Term};

use super::data::accept;
use super::executor::Executor;
use super::frame::Frame;
use super::instance::Instance;
use super::post::{Letter, Parcel, Post};
use super::store::{Place, Store};
use crate::ids::Id;
use crate::interpreter::FaultKind;
use crate::model::wiring::{MOST_MESSAGES, Onward, Role, Sink, Wire};
use crate::model::{OutputId, QueueId, Signature, Trigger};
use crate::source::Span;

impl<'e> Executor<'e> {
    /// Delivers all that comes of what a component has emitted.
    pub fn propagate(&mut self, origin: &'e Instance<'e>) {
        self.send(origin, None);
        self.settle(false);
    }

    pub fn settle(&mut self, is_start: bool) {
        self.drain(None);
        self.post.wired = 0;
        for system in self.instances.iter().filter(|it| it.machine.is_system()) {
            for invariant in &system.machine.invariants {
                let holds = |it: &mut Self| {
                    Frame::new(it, system, Id::new(0), &[]).quietly(&invariant.condition)
                };
                let (now, untouched) = (holds(self), Store::new(self.store.variables));
                let touched = std::mem::replace(&mut self.store, untouched);
                let is_as_before = !is_start && holds(self) == now;
                self.store = touched;
                if !is_as_before {
                    let mut frame = Frame::new(self, system, Id::new(0), &[]);
                    let holds = frame.formula(&invariant.condition);
                    frame.fault(FaultKind::Invariant, invariant.span, &holds.not());
                }
            }
        }
    }

    /// Empties the queues up to one, or all of them.
    pub fn drain(&mut self, last: Option<QueueId>) {
        while !self.budget.is_spent() {
            let mut queues =
                self.post.queues.iter_mut().take_while(|it| last.is_none_or(|last| *it.0 <= last));
            let Some(number) = queues.find_map(|it| it.1.pop_front()) else { break };
            self.open(number);
        }
        self.post.causes.clear();
    }

    fn open(&mut self, number: usize) {
        let parcel = &mut self.post.parcels[number];
        let (letters, mut causes, wire) =
            (std::mem::take(&mut parcel.letters), std::mem::take(&mut parcel.causes), parcel.wire);
        let selector = self.store.get(Place::Posted(number));
        self.store.set(Place::Posted(number), Term::int(0));
        let mut keys = Vec::new();
        for (key, letter) in (1..).zip(&letters) {
            // Wires that lead in a circle would go on for ever, had nobody asked if they can.
            let (is_sent, comes_again) =
                (selector.equals(&Term::int(key)), causes.contains(&(letter.to.id, letter.input)));
            keys.extend(
                (!is_sent.is_false() && (!comes_again || self.is_possible(&is_sent)))
                    .then_some(key),
            );
        }
        self.post.wired += usize::from(wire.is_some() && !keys.is_empty());
        if let Some((system, span)) = wire.filter(|_| self.post.wired > MOST_MESSAGES) {
            // Fewer may have been sent in this run, so the interpreter has the last word.
            return self.fault(system, FaultKind::Cascade, span, &selector.gt(&Term::int(0)));
        }
        let sent = Vec::from_iter(keys.iter().map(|key| &letters[*key as usize - 1]));
        causes.extend(sent.iter().map(|letter| (letter.to.id, letter.input)));
        self.post.causes = causes;
        self.among(&selector, &keys, &mut |executor, key| {
            executor.deliver(&letters[key as usize - 1])
        });
        sent.iter().for_each(|letter| self.send(letter.to, letter.blame));
    }

    /// [`Executor::switch`], with a plain condition for a single key.
    fn among(&mut self, selector: &Term, keys: &[i64], work: &mut dyn FnMut(&mut Self, i64)) {
        let [only] = keys else { return self.switch(selector, keys.iter().copied(), work) };
        let mark = self.store.mark();
        work(self, *only);
        self.keep_where(selector.equals(&Term::int(*only)), mark);
    }

    /// False only if the condition holds in no configuration in which the step is still alive.
    fn is_possible(&mut self, condition: &Term) -> bool {
        let condition = self.store.get(Place::Alive).and(condition);
        if condition.is_true() || !self.model.open_sizes().is_empty() {
            return !condition.is_false();
        }
        let variables = self.store.variables.iter().chain(self.pool.iter().map(|it| &it.1));
        let ranges = variables.map(|it| it.admits(&it.term)).chain(self.post.ranges.clone());
        let formula = Term::all(ranges.chain([condition]));
        !self
            .post
            .solver
            .get_or_insert_with(|| Smt::new(self.budget))
            .check_with(&formula)
            .is_unsat()
    }

    /// A message for a component, which may not declare it or may declare it otherwise.
    pub fn letter(
        &mut self,
        to: &'e Instance<'e>,
        signature: &Signature,
        cells: &[Term],
        blame: Option<Span>,
    ) -> Letter<'e> {
        let input = to.inputs.get(signature.name.as_str()).copied();
        let accepted = input
            .map(|it| accept(&mut self.vocabulary.texts, cells, signature, &to.machine.inputs[it]));
        let (cells, fits) = accepted.unwrap_or((Vec::new(), Term::bool(false)));
        Letter { to, input, cells, fits, blame }
    }

    pub fn deliver(&mut self, Letter { to, input, cells, fits, blame }: &Letter<'e>) {
        let outer = std::mem::replace(&mut self.post.blame, *blame);
        let input = input.filter(|_| !fits.is_false());
        self.in_each_state(to, cells, &|frame| {
            let ranges = input.and_then(|it| to.machine.sizes.inputs.get(&it));
            let fits = ranges.map_or(fits.clone(), |within| fits.and(&frame.formula(within)));
            frame.executor.unspecified(to.id, frame.state, None, &fits.not());
            if let Some(input) = input.filter(|_| !fits.is_false() && !to.machine.is_system()) {
                frame.fire(Trigger::Input(input));
            }
        });
        if let (Role::System(inward), Some(input)) = (&to.machine.placement.role, input) {
            let mut is_taken = Term::bool(false);
            for wire in &inward[input] {
                let parcel = self.parcel(wire.queue, Some(wire));
                is_taken = is_taken.or(&self.route(wire, parcel, cells, *blame));
            }
            self.unspecified(to.id, Id::new(0), Some(Trigger::Input(input)), &is_taken.not());
        }
        self.post.blame = outer;
    }

    /// Queues a parcel that has no letters yet.
    fn parcel(&mut self, queue: QueueId, wire: Option<&Wire>) -> usize {
        let Post { parcels, queues, causes, .. } = &mut self.post;
        queues.entry(queue).or_default().push_back(parcels.len());
        parcels.push(Parcel {
            letters: Vec::new(),
            causes: causes.clone(),
            wire: wire.map(|it| (it.system, it.span)),
        });
        parcels.len() - 1
    }

    fn post(&mut self, parcel: usize, letter: Letter<'e>) {
        let letters = &mut self.post.parcels[parcel].letters;
        letters.push(letter);
        self.store.set(Place::Posted(parcel), Term::int(letters.len() as i64));
    }

    /// Hands on what a component has emitted.
    pub fn send(&mut self, sender: &'e Instance<'e>, cause: Option<Span>) {
        let onward = &sender.machine.placement.onward;
        if sender.machine.is_last() || self.emitted[sender.id].is_empty() {
            return;
        }
        for (slot, outputs) in std::mem::take(&mut self.emitted[sender.id]).into_iter().enumerate()
        {
            let parcels = match onward {
                Onward::Next { queue, .. } => vec![self.parcel(*queue, None)],
                Onward::Wires(wires) => {
                    let most = outputs.iter().map(|it| &wires[*it]).max_by_key(|it| it.len());
                    most.into_iter()
                        .flatten()
                        .map(|wire| self.parcel(wire.queue, Some(wire)))
                        .collect()
                }
                Onward::Outside => Vec::new(),
            };
            let symbol = self.store.get(Place::Symbol(sender.id, slot));
            let keys = Vec::from_iter(outputs.iter().map(|output| output.index() as i64 + 1));
            self.among(&symbol, &keys, &mut |executor, key| {
                let output = OutputId::new(key as usize - 1);
                let cells = Vec::from_iter(
                    executor.carried(sender, slot, output).map(|it| executor.store.get(it)),
                );
                match onward {
                    Onward::Next { to, blame, .. } => {
                        let (to, signature) =
                            (&executor.instances[to.index()], &sender.machine.outputs[output]);
                        let letter = executor.letter(to, signature, &cells, blame.and(cause));
                        executor.post(parcels[0], letter);
                    }
                    Onward::Wires(wires) => {
                        for (wire, parcel) in wires[output].iter().zip(&parcels) {
                            executor.route(wire, *parcel, &cells, Some(wire.span));
                        }
                    }
                    Onward::Outside => {}
                }
            });
            self.store.set(Place::Symbol(sender.id, slot), Term::int(0));
        }
        *self.post.batches.entry(sender.id).or_default() += 1;
    }

    /// Gives the condition that the wire takes the message.
    fn route(&mut self, wire: &Wire, parcel: usize, cells: &[Term], blame: Option<Span>) -> Term {
        let system = &self.instances[wire.system.index()];
        let guard = Frame::new(self, system, Id::new(0), cells).formula(&wire.guard);
        if guard.is_false() {
            return guard;
        }
        let mark = self.store.mark();
        let selector = Frame::new(self, system, Id::new(0), cells).number(&wire.selector);
        let keys =
            (0..wire.ends.len() as i64).filter(|key| !selector.equals(&Term::int(*key)).is_false());
        self.among(&selector, &Vec::from_iter(keys), &mut |executor, key| {
            let end = &wire.ends[key as usize];
            let (to, model) = (&executor.instances[end.sink.component().index()], executor.model);
            let mut frame = Frame::new(executor, system, Id::new(0), cells);
            let typed = end.args.iter().zip(end.sink.signature(&model.components).cells());
            let (cells, fits): (Vec<Term>, Vec<Term>) =
                typed.map(|(arg, ty)| frame.converted(arg, ty)).unzip();
            let is_part = matches!(end.sink, Sink::Input(..)) && to.machine.channel().is_none();
            let misfit = Term::all(fits).not();
            if is_part && blame.is_none() {
                executor.in_each_state(to, &[], &|it| {
                    it.executor.unspecified(to.id, it.state, None, &misfit)
                });
            } else {
                executor.fault(wire.system, FaultKind::Range, wire.span, &misfit);
            }
            match end.sink {
                Sink::Output(_, output) => {
                    executor.emit(to, output, cells);
                    executor.send(to, blame);
                }
                Sink::Input(_, input) => {
                    let letter =
                        Letter { to, input: Some(input), cells, fits: Term::bool(true), blame };
                    if is_part { executor.post(parcel, letter) } else { executor.deliver(&letter) }
                }
            }
        });
        self.keep_where(guard.clone(), mark);
        guard
    }
}
