//! The graph of configurations, as far as it has been explored.

use distinguo_solvers::Number;

use super::tolerance;
use crate::ids::{Interner, ids};
use crate::interpreter::{Configuration, Emission, Halt, Interpreter, Reaction};
use crate::step::Stimulus;

ids! { NodeId, StimulusId, OutputsId }

/// A model and its mutants have configurations of one shape, so they can share a graph.
#[derive(Default)]
pub(crate) struct Graph {
    pub configurations: Interner<NodeId, Configuration>,
    pub stimuli: Interner<StimulusId, Stimulus>,
    pub outputs: Interner<OutputsId, Vec<Emission>>,
    /// Grows with the time spent, by about one for each look at an edge, but is repeatable.
    pub work: u64,
}

/// What comes of a step, or of the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Move {
    pub outputs: OutputsId,
    pub end: End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    At(NodeId),
    /// The step is unspecified, or has a fault.
    Halted,
    /// The step does not keep the tolerance.
    TooClose,
    /// The step is past a limit of the interpreter, which says nothing about the model.
    Limit(&'static str),
}

impl Move {
    pub fn target(self) -> Option<NodeId> {
        if let End::At(node) = self.end { Some(node) } else { None }
    }
}

impl Graph {
    pub fn start(&mut self, interpreter: &Interpreter) -> (Move, Reaction) {
        let (now, reaction) = interpreter.initialise();
        self.record(Some(now), reaction)
    }

    /// With a tolerance, the interpreter's model must be [`tolerance::marked`]. The reaction's
    /// outputs have gone into the move.
    pub fn take(
        &mut self,
        interpreter: &Interpreter,
        (from, stimulus): (NodeId, StimulusId),
        tolerance: &Number,
    ) -> (Move, Reaction) {
        self.work += 20 + self.width(from) as u64;
        let (before, stimulus) = (&self.configurations[from], &self.stimuli[stimulus]);
        let mut after = before.clone();
        let reaction = interpreter.step(&mut after, stimulus);
        let is_kept = reaction.halt.is_some()
            || tolerance::is_kept(interpreter, (before, stimulus), (&reaction, &after), tolerance);
        self.record(is_kept.then_some(after), reaction)
    }

    /// How many numbers a configuration holds.
    pub fn width(&self, node: NodeId) -> usize {
        self.configurations[node].iter().map(|part| part.cells.len() + part.timers.len() + 2).sum()
    }

    fn record(&mut self, after: Option<Configuration>, mut reaction: Reaction) -> (Move, Reaction) {
        let end = match &reaction.halt {
            Some(Halt::Limit(limit)) => End::Limit(limit),
            Some(_) => End::Halted,
            None => after.map_or(End::TooClose, |after| End::At(self.configurations.id(after))),
        };
        let outputs = self.outputs.id(std::mem::take(&mut reaction.outputs));
        (Move { outputs, end }, reaction)
    }
}
