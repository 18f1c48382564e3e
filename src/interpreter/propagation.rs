//! What one trigger sets off in a system.

use std::collections::{BTreeMap, VecDeque};

use distinguo_solvers::Number;

use super::frame::Frame;
use super::{Configuration, Emission, FaultKind, Halt, Interpreter, Passage, Reaction, Script};

use crate::model::wiring::{MOST_MESSAGES, Onward, Role, Sink, Wire};
use crate::model::{ComponentId, InputId, QueueId, Trigger};
use crate::source::Span;
use crate::step::{Message, listed};

/// A message that waits for its receiver.
struct Letter {
    to: ComponentId,
    /// `None` if the receiver does not declare it so.
    input: Option<(InputId, Vec<Number>)>,
    /// The wire that is at fault if the message is unspecified. Without one, the step is.
    blame: Option<Span>,
}

/// One trigger in progress, until no message is left.
struct Cascade<'c> {
    interpreter: &'c Interpreter<'c>,
    now: &'c mut Configuration,
    reaction: &'c mut Reaction,
    queues: BTreeMap<QueueId, VecDeque<Letter>>,
    /// How many messages the wires have queued.
    wired: usize,
}

impl<'c> Cascade<'c> {
    pub fn new(
        interpreter: &'c Interpreter,
        now: &'c mut Configuration,
        reaction: &'c mut Reaction,
    ) -> Self {
        Self { interpreter, now, reaction, queues: BTreeMap::new(), wired: 0 }
    }

    /// All components start before any takes what another has emitted.
    pub fn start(mut self) -> Result<(), Halt> {
        let (model, mut emitted) = (self.interpreter.model, Vec::new());
        for of in model.components.ids() {
            let (own, outcome) = self.run(of, &[], |frame| frame.initialise());
            outcome?;
            emitted.push(own);
        }
        for (of, own) in model.components.ids().zip(emitted) {
            self.send(of, own, None)?;
            model.completed_by(of).map_or(Ok(()), |last| self.drain(Some(last)))?;
        }
        self.settle()
    }

    fn settle(mut self) -> Result<(), Halt> {
        self.drain(None)?;
        let Interpreter { model, instances, is_network, .. } = self.interpreter;
        let mut systems = model.components.entries().filter(|it| *is_network && it.1.is_system());
        systems
            .try_for_each(|(of, _)| Frame::new(instances, of, &*self.now, &[]).check_invariants())
    }

    /// Empties the queues up to one, or all of them.
    fn drain(&mut self, last: Option<QueueId>) -> Result<(), Halt> {
        loop {
            let mut queues =
                self.queues.iter_mut().take_while(|it| last.is_none_or(|last| *it.0 <= last));
            let Some(Letter { to, input, blame }) = queues.find_map(|it| it.1.pop_front()) else {
                return Ok(());
            };
            match input {
                Some((input, cells)) => self.fire(to, Trigger::Input(input), &cells, blame)?,
                None => return Err(self.refusal(to, None, &[], blame)),
            }
        }
    }

    fn run(
        &mut self,
        of: ComponentId,
        cells: &[Number],
        work: impl FnOnce(&mut Frame) -> Result<(), Halt>,
    ) -> (Vec<Emission>, Result<(), Halt>) {
        let mut frame = Frame::new(&self.interpreter.instances, of, &mut *self.now, cells);
        frame.choices = std::mem::take(&mut self.reaction.choices);
        let outcome = work(&mut frame);
        self.reaction.choices = frame.choices;
        self.reaction.probed.append(&mut frame.probed);
        self.reaction.noted.extend(frame.noted.iter().map(|it| (of, *it)));
        (frame.emitted, outcome)
    }

    fn fire(
        &mut self,
        of: ComponentId,
        trigger: Trigger,
        cells: &[Number],
        blame: Option<Span>,
    ) -> Result<(), Halt> {
        let machine = &self.interpreter.model.components[of];
        if let (Role::System(inward), Trigger::Input(input)) = (&machine.placement.role, trigger) {
            let mut is_taken = false;
            for wire in &inward[input] {
                is_taken |= self.route(of, wire, cells, blame)?;
            }
            return if is_taken {
                Ok(())
            } else {
                Err(self.refusal(of, Some(trigger), cells, blame))
            };
        }
        let mut fired = None;
        let (emitted, outcome) = self.run(of, cells, |frame| {
            let transition = frame.choose(trigger)?;
            fired = Some((of, transition));
            frame.take(trigger, transition)
        });
        self.reaction.fired.extend(fired);
        match outcome {
            Ok(()) => self.send(of, emitted, blame),
            Err(Halt::Unspecified { .. }) => Err(self.refusal(of, Some(trigger), cells, blame)),
            Err(halt) => {
                self.reaction.outputs.extend(emitted.into_iter().filter(|_| machine.is_last()));
                Err(halt)
            }
        }
    }

    fn refusal(
        &self,
        component: ComponentId,
        trigger: Option<Trigger>,
        cells: &[Number],
        blame: Option<Span>,
    ) -> Halt {
        let (machine, state) =
            (&self.interpreter.model.components[component], self.now[component].state);
        let Some(span) = blame else { return Halt::Unspecified { component, state, trigger } };
        let what = match trigger {
            Some(Trigger::Input(input)) => format!("`{}`", machine.inputs[input].message(cells)),
            _ => "a message that it does not declare".into(),
        };
        let message = match machine.is_system() {
            true => format!("no wire of {} takes {what}", machine.name),
            false => format!(
                "{} has no transition for {what} in state {}",
                machine.name,
                machine.place(state, &self.now[component].cells)
            ),
        };
        Frame::new(&self.interpreter.instances, component, &*self.now, &[]).fault(
            FaultKind::Reception,
            span,
            message,
        )
    }

    /// Hands on what a component has emitted.
    fn send(
        &mut self,
        from: ComponentId,
        emitted: Vec<Emission>,
        cause: Option<Span>,
    ) -> Result<(), Halt> {
        let machine = &self.interpreter.model.components[from];
        for sent in emitted {
            match &machine.placement.onward {
                Onward::Outside => self.reaction.outputs.push(sent),
                Onward::Next { to, queue, blame } => {
                    let input = self
                        .interpreter
                        .accepted(*to, &machine.outputs[sent.output].message(&sent.cells));
                    if let Some((input, cells)) =
                        input.as_ref().filter(|_| self.interpreter.is_network)
                    {
                        self.note(from, Sink::Input(*to, *input), cells);
                    }
                    self.queues.entry(*queue).or_default().push_back(Letter {
                        to: *to,
                        input,
                        blame: blame.and(cause),
                    });
                }
                Onward::Wires(wires) => {
                    for wire in &wires[sent.output] {
                        self.route(from, wire, &sent.cells, Some(wire.span))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn note(&mut self, from: ComponentId, to: Sink, cells: &[Number]) {
        let (machine, now) =
            (&self.interpreter.model.components[to.component()], &self.now[to.component()]);
        let is_dropped =
            machine.channel().is_some_and(|it| now.cells[0] == (it.capacity as i64).into());
        self.reaction.passed.push(Passage { from, to, cells: cells.into(), is_dropped });
    }

    /// Says whether the wire takes the message.
    fn route(
        &mut self,
        from: ComponentId,
        wire: &Wire,
        cells: &[Number],
        blame: Option<Span>,
    ) -> Result<bool, Halt> {
        let Interpreter { model, instances, .. } = self.interpreter;
        let frame = Frame::new(instances, wire.system, &*self.now, cells);
        if !frame.holds(&wire.guard)? {
            return Ok(false);
        }
        let end = &wire.ends[frame.eval(&wire.selector)?.to_i64().unwrap_or_default() as usize];
        let cells: Vec<Number> =
            end.args.iter().map(|arg| frame.eval(arg)).collect::<Result<_, _>>()?;
        let (to, signature) = (end.sink.component(), end.sink.signature(&model.components));
        let is_part =
            matches!(end.sink, Sink::Input(..)) && model.components[to].channel().is_none();
        if let Some((cell, ty)) =
            cells.iter().zip(signature.cells()).find(|(cell, ty)| !ty.contains(cell))
        {
            if is_part && blame.is_none() {
                return Err(self.refusal(to, None, &[], None));
            }
            let message = format!(
                "{cell} is passed in `{}({})`, outside {ty}",
                signature.name,
                listed(&cells)
            );
            return Err(frame.fault(FaultKind::Range, wire.span, message));
        }
        self.wired += usize::from(is_part);
        if self.wired > MOST_MESSAGES {
            let message = "the wires deliver more than 1,000 messages in one step".into();
            return Err(frame.fault(FaultKind::Cascade, wire.span, message));
        }
        let cells = signature
            .has_structure()
            .then(|| signature.canonical(&cells))
            .flatten()
            .unwrap_or(cells);
        self.note(from, end.sink, &cells);
        match end.sink {
            Sink::Output(_, output) => self.send(to, vec![Emission { output, cells }], blame)?,
            Sink::Input(_, input) if is_part => {
                let letter = Letter { to, input: Some((input, cells)), blame };
                self.queues.entry(wire.queue).or_default().push_back(letter);
            }
            Sink::Input(_, input) => self.fire(to, Trigger::Input(input), &cells, None)?,
        }
        Ok(true)
    }
}

impl Interpreter<'_> {
    pub fn initialise_choosing(&self, script: Script) -> (Configuration, Reaction) {
        let (mut configuration, mut reaction) = (self.blank(), Reaction::following(script));
        reaction.halt = Cascade::new(self, &mut configuration, &mut reaction).start().err();
        (configuration, reaction)
    }

    /// Fires a trigger, and delivers all that comes of it.
    pub(super) fn propagate(
        &self,
        configuration: &mut Configuration,
        origin: ComponentId,
        trigger: Trigger,
        cells: &[Number],
        reaction: &mut Reaction,
    ) -> Result<(), Halt> {
        let mut cascade = Cascade::new(self, configuration, reaction);
        cascade.fire(origin, trigger, cells, None)?;
        cascade.settle()
    }

    pub(super) fn accept(
        &self,
        configuration: &Configuration,
        component: ComponentId,
        message: &Message,
    ) -> Result<(InputId, Vec<Number>), Halt> {
        let state = configuration[component].state;
        let accepted = self.accepted(component, message);
        accepted.ok_or(Halt::Unspecified { component, state, trigger: None })
    }

    /// The input that `message` names, with the cells of its arguments, if they fit.
    pub(crate) fn accepted(
        &self,
        component: ComponentId,
        message: &Message,
    ) -> Option<(InputId, Vec<Number>)> {
        let input = self.input_named(component, &message.name)?;
        Some((input, self.model.components[component].inputs[input].accept(message)?))
    }
}
