//! Replaying a trace on one model, and recording what the page shows of each step.

use std::collections::BTreeMap;

use distinguo_solvers::Number;
use serde::Serialize;

use super::section::{LONGEST_CELL, clipped};
use crate::explore::Replay;
use crate::ids::Id;
use crate::interpreter::{Halt, Interpreter, MachineState, Reaction, repeating};
use crate::model::Machine;
use crate::step::{Message, Step, Stimulus};

/// The timeouts of one wait that get a mark each on the time line.
const MOST_INSTANTS: usize = 40;
const MOST_FIRED: usize = 20;

/// A model after a step.
#[derive(Default, Serialize)]
pub(super) struct Frame {
    /// Components and their active states.
    pub states: Vec<(usize, usize)>,
    /// The values that changed, by their position in [`Frames::names`].
    changes: BTreeMap<usize, String>,
    /// Components and their transitions, each pair once.
    pub fired: Vec<(usize, usize)>,
    /// When timeouts fired, from the start of the step, with the states that they led to.
    timeouts: Vec<(f64, String)>,
    /// The names of the states.
    place: String,
    pub halt: Option<String>,
    #[serde(skip)]
    pub outputs: Option<Vec<Message>>,
}

pub(super) struct Frames<'m> {
    replay: Replay<'m>,
    /// What happened at the start, until a step is skipped.
    start: Option<Reaction>,
    values: Vec<String>,
}

impl<'m> Frames<'m> {
    pub fn new(interpreter: &'m Interpreter, picks: &[Number]) -> Self {
        let (replay, start) = Replay::choosing(interpreter, repeating(picks));
        Self { replay, start: Some(start), values: Vec::new() }
    }

    /// The names of all variables and clocks.
    pub fn names(&self) -> Vec<String> {
        let components = &self.replay.interpreter.model.components;
        let own = |machine: &'m Machine| {
            let variables = machine.written().wholes().map(|variable| variable.name.to_owned());
            let timers = machine.timers.iter().map(|timer| format!("timer {timer}"));
            let clock = has_clock(machine).then(|| "state clock".into());
            variables.chain(timers).chain(clock).map(|name| match components.len() {
                1 => name,
                _ => format!("{}: {name}", machine.name),
            })
        };
        let each = |machine: &'m Machine| match machine.channel() {
            Some(_) => vec![machine.name.clone()],
            None => own(machine).collect(),
        };
        components.iter().flat_map(each).collect()
    }

    /// Takes a step that the page does not show.
    pub fn skip(&mut self, step: &Step) {
        self.start = None;
        self.replay.repeat(step);
    }

    /// The frame before the first step that is shown.
    pub fn start(&mut self) -> Frame {
        let start = self.start.take().unwrap_or_default();
        Frame { outputs: self.replay.interpreter.outputs(&start), ..self.frame(&start) }
    }

    pub fn step(&mut self, step: &Step) -> Frame {
        let mut timeouts = Vec::new();
        let reaction = match &step.stimulus {
            _ if self.replay.halt.is_some() => return self.frame(&Reaction::default()),
            Stimulus::Wait(time) if step.picks.is_empty() => self.wait(time, &mut timeouts),
            _ => self.replay.repeat(step),
        };
        let outputs = self.replay.interpreter.outputs(&reaction);

        Frame { outputs, timeouts, ..self.frame(&reaction) }
    }

    /// Waits from timeout to timeout, to learn when each fires.
    fn wait(&mut self, time: &Number, timeouts: &mut Vec<(f64, String)>) -> Reaction {
        let (mut whole, mut passed) = (Reaction::default(), Number::ZERO);
        while passed < *time && whole.halt.is_none() {
            let left = time - &passed;
            let timeout =
                (timeouts.len() < MOST_INSTANTS).then(|| self.replay.time_out(&left)).flatten();
            let is_timeout = timeout.is_some();
            let (delay, piece) =
                timeout.unwrap_or_else(|| (left.clone(), self.replay.take(&Stimulus::Wait(left))));
            passed = &passed + &delay;
            timeouts.extend(is_timeout.then(|| (passed.to_f64(), self.place())));
            whole.outputs.extend(piece.outputs);
            whole.fired.extend(piece.fired);
            whole.noted.extend(piece.noted);
            whole.halt = piece.halt;
        }
        whole
    }

    fn parts(&self) -> impl Iterator<Item = (&'m Machine, &MachineState)> {
        self.replay.interpreter.model.components.iter().zip(self.replay.now.iter())
    }

    fn place(&self) -> String {
        crate::step::listed(
            self.parts()
                .filter(|it| it.0.is_written())
                .map(|(machine, now)| machine.place(now.state, &now.cells)),
        )
    }

    fn frame(&mut self, reaction: &Reaction) -> Frame {
        let all_fired = reaction.taken(self.replay.interpreter.model);
        let values: Vec<String> =
            self.parts().flat_map(|(machine, now)| values(machine, now)).collect();
        let changed =
            values.iter().enumerate().filter(|(at, new)| self.values.get(*at) != Some(new));
        let changes = changed.map(|(at, new)| (at, new.clone())).collect();
        self.values = values;
        let mut fired = Vec::new();
        let written = all_fired
            .iter()
            .filter(|it| self.replay.interpreter.model.components[it.0].is_written());
        for pair in written.map(|(component, id)| (component.index(), id.index())) {
            if fired.len() < MOST_FIRED && !fired.contains(&pair) {
                fired.push(pair);
            }
        }
        Frame {
            states: self
                .parts()
                .enumerate()
                .flat_map(|(of, (machine, now))| {
                    machine
                        .innermost(now.state, &now.cells)
                        .into_iter()
                        .map(move |it| (of, it.index()))
                })
                .collect(),
            changes,
            fired,
            place: self.place(),
            halt: self.replay.halt.as_ref().map(|halt| clipped(self.describe(halt), LONGEST_CELL)),
            ..Frame::default()
        }
    }

    fn describe(&self, halt: &Halt) -> String {
        let components = &self.replay.interpreter.model.components;
        match halt {
            Halt::Unspecified { component, state, .. } => {
                let machine = &components[*component];
                let state = machine.place(*state, &self.replay.now[*component].cells);
                format!("{} leaves this step unspecified in {state}", machine.name)
            }
            Halt::Fault(fault) => {
                let line = components[fault.component].source.line(fault.span);
                format!("line {line}: {}", fault.message)
            }
            Halt::Limit(limit) => (*limit).into(),
        }
    }
}

fn has_clock(machine: &Machine) -> bool {
    machine.states.ids().any(|state| machine.reads_clock(state))
}

/// In the order of [`Frames::names`].
fn values(machine: &Machine, now: &MachineState) -> Vec<String> {
    if let Some(channel) = machine.channel() {
        let messages = channel
            .contents(&now.cells)
            .into_iter()
            .map(|(kind, cells)| machine.inputs[kind].message(&cells));
        return vec![clipped(format!("[{}]", crate::step::listed(messages)), LONGEST_CELL)];
    }
    let mut cells = &now.cells[..];
    let variables = machine
        .written()
        .wholes()
        .map(|it| clipped(it.value(&mut cells).to_string(), LONGEST_CELL));
    let timer =
        |left: &Option<Number>| left.as_ref().map_or("stopped".into(), |t| format!("{t} left"));
    let clock = has_clock(machine).then(|| match &now.deadline {
        Some(deadline) => format!("{} of {deadline}", now.clock),
        None if machine.reads_clock(now.state) => now.clock.to_string(),
        None => "unused".into(),
    });
    variables.chain(now.timers.iter().map(timer)).chain(clock).collect()
}
