//! One model: machines in a row that pass messages on within a step.

use super::code::Code;
use super::component::Component;
use super::messages::Alphabet;
use super::statements::most_emitted;
use super::value::{LIMIT, Value};
use crate::error::{Error, Result};
use crate::model::{Expr, Model, Signature, Trigger};

const LONGEST_BUFFER: usize = 100_000;

pub(super) struct Pipeline<'m> {
    pub components: Vec<Component<'m>>,
    /// The flag that the step in progress is unspecified.
    pub unspecified: String,
}

impl<'m> Pipeline<'m> {
    /// The components are numbered from `first`. Unless the model is `compared`, the outputs of
    /// the last one are checked and dropped.
    pub fn new(
        model: &'m Model,
        alphabet: &'m Alphabet,
        ticks: i64,
        first: usize,
        compared: bool,
    ) -> Result<Self> {
        let unspecified = format!("unspecified{first}");
        let (mut components, mut received) = (Vec::new(), 1usize);
        for (position, machine) in model.components.iter().enumerate() {
            let mut component =
                Component::new(machine, alphabet, ticks, first + position, &unspecified);
            let in_a_step = |size: fn(&[Expr]) -> usize| {
                let each =
                    machine.transitions.iter().map(|t| most_emitted(&t.body.statements, size));
                (received + component.timeouts().len()) * each.max().unwrap_or(0)
                    + most_emitted(&machine.init.statements, size)
            };
            let (messages, words) = (in_a_step(|_| 1), in_a_step(|cells| 1 + cells.len()));
            if words > LONGEST_BUFFER {
                let message = "Promela cannot hold all that this model may emit in one step";
                return Err(Error::Limit(message.into()));
            }
            if compared || position + 1 < model.components.len() {
                component.capacity = words.max(1);
            }
            received = messages;
            components.push(component);
        }
        Ok(Self { components, unspecified })
    }

    pub fn last(&self) -> &Component<'m> {
        &self.components[self.components.len() - 1]
    }

    /// Whether some component may emit at the start.
    pub fn emits_at_start(&self) -> bool {
        self.components.iter().any(|it| most_emitted(&it.machine.init.statements, |_| 1) > 0)
    }

    pub fn input(&mut self, message: &Signature, cells: &[Value]) -> Result<Vec<Code>> {
        let mut code = self.deliver(0, message, cells)?;
        code.extend(self.pass_on(0)?);
        Ok(code)
    }

    pub fn tick(&mut self) -> Result<Vec<Code>> {
        let mut code: Vec<Code> = self.components.iter().flat_map(Component::advance).collect();
        for origin in (0..self.components.len()).rev() {
            for (trigger, due, clear) in self.components[origin].timeouts() {
                let mut body = Vec::from_iter(clear);
                body.extend(self.components[origin].react(trigger, &[])?);
                body.extend(self.pass_on(origin)?);
                code.extend(Code::when(&format!("!{} && {due}", self.unspecified), body));
            }
        }
        Ok(code)
    }

    fn deliver(&mut self, to: usize, message: &Signature, cells: &[Value]) -> Result<Vec<Code>> {
        let receiver = &mut self.components[to];
        let (alphabet, inputs) = (receiver.alphabet, &receiver.machine.inputs);
        let (number, wire) = alphabet.message(message);
        let same = |own: &Signature| own.name == message.name && alphabet.message(own).0 == number;
        let Some(input) = inputs.find(same) else { return Ok(receiver.give_up()) };
        let mut fits = Vec::new();
        let args = wire.iter().zip(cells).zip(inputs[input].cells());
        let args = args.map(|((cell, sent), ty)| cell.receive(sent, ty, receiver.ticks, &mut fits));
        let code = receiver.react(Trigger::Input(input), &args.collect::<Vec<_>>())?;
        if fits.is_empty() {
            return Ok(code);
        }
        Ok(vec![Code::either(&fits.join(" && "), code, receiver.give_up())])
    }

    /// Lets each component after `origin` take all that the one before it emitted.
    pub fn pass_on(&mut self, origin: usize) -> Result<Vec<Code>> {
        let mut code = Vec::new();
        for from in origin..self.components.len() - 1 {
            let sender = &self.components[from];
            let [out, sent, taken] = ["out", "sent", "taken"].map(|name| sender.name(name));
            let (machine, alphabet, clear) =
                (sender.machine, sender.alphabet, sender.clear_outputs());
            let mut cases = Vec::new();
            for output in machine.outputs.iter() {
                let cell = |at| Value::new(format!("{out}[{taken} + {at}]"), (-LIMIT, LIMIT));
                let cells: Vec<Value> = (1..=output.cells().count()).map(cell).collect();
                let mut body = self.deliver(from + 1, output, &cells)?;
                body.push(Code::set(&taken, format!("{taken} + {}", 1 + cells.len())));
                cases.push((alphabet.message(output).0, output.name.as_str(), body));
            }
            if !cases.is_empty() {
                cases.sort_by_key(|case| case.0);
                let next = Code::switch(&format!("{out}[{taken}]"), cases, &[]);
                code.push(Code::While(
                    format!("{taken} < {sent} && !{}", self.unspecified),
                    vec![next],
                ));
                code.extend([Code::set(&taken, 0)].into_iter().chain(clear));
            }
        }
        Ok(code)
    }
}
