//! What one trigger sets off in a system, on one branch. It mirrors the interpreter's cascade.

use std::collections::{BTreeMap, VecDeque};

use distinguo_solvers::Number;

use super::branch::Branch;
use super::frame::Frame;
use super::linear::Linear;
use super::possibility::Owed;
use super::stop::{Outcome, Stop};
use crate::ids::Id;
use crate::interpreter::{Fault, FaultKind};
use crate::model::wiring::{MOST_MESSAGES, Onward, Role, Sink, Wire};
use crate::model::{ComponentId, InputId, QueueId, Signature, Trigger, Type};
use crate::source::Span;

struct Letter {
    to: ComponentId,
    /// `None` if the receiver does not declare it so.
    input: Option<(InputId, Vec<Linear>)>,
    /// The wire that is at fault if the message is unspecified. Without one, the step is.
    blame: Option<Span>,
}

pub(super) struct Cascade<'c, 'b> {
    branch: &'c mut Branch<'b>,
    queues: BTreeMap<QueueId, VecDeque<Letter>>,
    wired: usize,
}

fn refusal(component: ComponentId, blame: Option<Span>) -> Stop {
    let (kind, message) = (FaultKind::Reception, "the receiver leaves this message unspecified");
    let fault =
        |span| Stop::Fault(Box::new(Fault { component, kind, span, message: message.into() }));
    blame.map_or(Stop::Unspecified, fault)
}

impl<'c, 'b> Cascade<'c, 'b> {
    pub fn new(branch: &'c mut Branch<'b>) -> Self {
        Self { branch, queues: BTreeMap::new(), wired: 0 }
    }

    pub fn start(mut self) -> Outcome<()> {
        let (model, mut emitted) = (self.branch.rules.model(), Vec::new());
        for of in model.components.ids() {
            let mut frame = Frame::new(self.branch, of, Vec::new());
            frame.initialise()?;
            emitted.push(frame.emitted);
        }
        for (of, own) in model.components.ids().zip(emitted) {
            self.send(of, own, None)?;
            model.completed_by(of).map_or(Ok(()), |last| self.drain(Some(last)))?;
        }
        self.settle()
    }

    pub fn propagate(
        mut self,
        origin: ComponentId,
        trigger: Trigger,
        cells: Vec<Linear>,
    ) -> Outcome<()> {
        self.fire(origin, trigger, cells, None)?;
        self.settle()
    }

    fn settle(mut self) -> Outcome<()> {
        self.drain(None)?;
        let mut systems =
            self.branch.rules.model().components.entries().filter(|it| it.1.is_system());
        systems.try_for_each(|(of, _)| Frame::new(self.branch, of, Vec::new()).check_invariants())
    }

    fn drain(&mut self, last: Option<QueueId>) -> Outcome<()> {
        loop {
            let mut queues =
                self.queues.iter_mut().take_while(|it| last.is_none_or(|last| *it.0 <= last));
            let Some(Letter { to, input, blame }) = queues.find_map(|it| it.1.pop_front()) else {
                return Ok(());
            };
            let (input, cells) = input.ok_or_else(|| refusal(to, blame))?;
            self.fire(to, Trigger::Input(input), cells, blame)?;
        }
    }

    fn fire(
        &mut self,
        of: ComponentId,
        trigger: Trigger,
        cells: Vec<Linear>,
        blame: Option<Span>,
    ) -> Outcome<()> {
        let role = &self.branch.rules.model().components[of].placement.role;
        if let (Role::System(inward), Trigger::Input(input)) = (role, trigger) {
            let mut is_taken = false;
            for wire in &inward[input] {
                is_taken |= self.route(wire, &cells, blame)?;
            }
            return if is_taken { Ok(()) } else { Err(refusal(of, blame)) };
        }
        let mut frame = Frame::new(self.branch, of, cells);
        let id = match frame.transition(trigger) {
            Err(Stop::Unspecified) => return Err(refusal(of, blame)),
            id => id?,
        };
        frame.branch.note(id.index())?;
        frame.take(trigger, id)?;
        let emitted = frame.emitted;
        self.send(of, emitted, blame)
    }

    fn send(
        &mut self,
        from: ComponentId,
        mut emitted: Vec<Owed>,
        cause: Option<Span>,
    ) -> Outcome<()> {
        let rules = self.branch.rules;
        let (components, mut first) = (&rules.model().components, 0);
        for last in (0..emitted.len()).filter(|_| !components[from].is_last()) {
            first = if emitted[last].may_overtake { first } else { last };
            emitted.swap(last, last - self.branch.fork(last - first + 1));
        }
        for sent in emitted {
            match &components[from].placement.onward {
                Onward::Outside => self.branch.at.owed.push(sent),
                Onward::Next { to, queue, blame } => {
                    let signature = &components[from].outputs[sent.output];
                    let input = rules
                        .interpreter
                        .input_named(*to, &signature.name)
                        .ok_or(Stop::Unspecified);
                    let accept = |it| {
                        Ok((
                            it,
                            self.branch.accept(
                                sent.cells,
                                signature,
                                &components[*to].inputs[it],
                            )?,
                        ))
                    };
                    let input = match input.and_then(accept) {
                        Err(Stop::Unspecified) => None,
                        input => Some(input?),
                    };
                    self.queues.entry(*queue).or_default().push_back(Letter {
                        to: *to,
                        input,
                        blame: blame.and(cause),
                    });
                }
                Onward::Wires(wires) => {
                    for wire in &wires[sent.output] {
                        self.route(wire, &sent.cells, Some(wire.span))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Says whether the wire takes the message.
    fn route(&mut self, wire: &Wire, cells: &[Linear], blame: Option<Span>) -> Outcome<bool> {
        let components = &self.branch.rules.model().components;
        let mut frame = Frame::new(self.branch, wire.system, cells.into());
        let is_taken = frame.holds(&wire.guard)?;
        if frame.branch.note(is_taken.into())? == 0 {
            return Ok(false);
        }
        let end = &wire.ends[frame.index(&wire.selector, wire.ends.len())?];
        let cells: Vec<Linear> =
            end.args.iter().map(|arg| frame.eval(arg)).collect::<Outcome<_>>()?;
        let to = end.sink.component();
        let is_part = matches!(end.sink, Sink::Input(..)) && components[to].channel().is_none();
        for (cell, ty) in cells.iter().zip(end.sink.signature(components).cells()) {
            if !frame.fits(cell, ty)? {
                let fault =
                    frame.fault(FaultKind::Range, wire.span, format!("a value is outside {ty}"));
                return Err(if is_part && blame.is_none() { Stop::Unspecified } else { fault });
            }
        }
        self.wired += usize::from(is_part);
        if self.wired > MOST_MESSAGES {
            let message = "the wires deliver more than 1,000 messages in one step";
            return Err(frame.fault(FaultKind::Cascade, wire.span, message));
        }
        match end.sink {
            Sink::Output(_, output) => {
                self.send(to, vec![Owed { output, cells, may_overtake: false }], blame)?
            }
            Sink::Input(_, input) if is_part => {
                let letter = Letter { to, input: Some((input, cells)), blame };
                self.queues.entry(wire.queue).or_default().push_back(letter);
            }
            Sink::Input(_, input) => self.fire(to, Trigger::Input(input), cells, None)?,
        }
        Ok(true)
    }
}

impl Branch<'_> {
    /// The cells of a message as its receiver declares them.
    fn accept(
        &mut self,
        cells: Vec<Linear>,
        from: &Signature,
        to: &Signature,
    ) -> Outcome<Vec<Linear>> {
        let is_shaped_alike = from.periodic == to.periodic
            && from.fields.iter().map(|it| &it.shape).eq(to.fields.iter().map(|it| &it.shape));
        let passes = |(a, b): (&Type, &Type)| a == b || a.is_integer() && b.is_numeric();
        let is_plain = is_shaped_alike && !from.has_structure() && !to.has_structure();
        if !(from.is_like(to) || is_plain && from.cells().zip(to.cells()).all(passes)) {
            let known: Vec<Number> =
                cells.iter().map(|cell| self.known(cell)).collect::<Outcome<_>>()?;
            let accepted = to.accept(&from.message(&known)).ok_or(Stop::Unspecified)?;
            return Ok(accepted.into_iter().map(Linear::from).collect());
        }
        for (cell, (low, high)) in
            cells.iter().zip(to.cells()).filter_map(|(cell, ty)| Some((cell, ty.bounds()?)))
        {
            self.is_within(cell, (&low, &high))?.then_some(()).ok_or(Stop::Unspecified)?;
        }
        Ok(cells)
    }
}
