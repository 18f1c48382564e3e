//! The finite state machine of each hypothesis, unfolded as far as it is asked about.

use super::hypotheses::{Hypotheses, HypothesisId};
use crate::error::{Error, Result};
use crate::explore::{End, Graph, Move, MutantRunner, OutputsId, tolerance};
pub(super) use crate::explore::{NodeId, StimulusId};
use crate::ids::{Id, IdVec, Interner, ids};
use crate::step::{Message, Stimulus};

ids! {
    /// A list of outputs, or a crash.
    ResponseId,
}

/// The response, and the configuration after it unless it is a crash. `None` where the hypothesis
/// allows any answer, from this step until the next reset.
pub(super) type Prediction = Option<(ResponseId, Option<NodeId>)>;

pub(super) struct Unfolding<'h> {
    pub hypotheses: &'h Hypotheses,
    graph: Graph,
    runner: MutantRunner<'h, Hypotheses>,
    /// An implementation may give outputs that no model declares.
    responses: Interner<ResponseId, Option<Vec<Message>>>,
    predicted: IdVec<OutputsId, ResponseId>,
}

impl<'h> Unfolding<'h> {
    pub fn new(hypotheses: &'h Hypotheses) -> Result<Self> {
        let mut graph = Graph::default();
        let runner =
            MutantRunner::new(hypotheses.marked(), hypotheses, &hypotheses.tolerance, &mut graph)?;
        Ok(Self {
            hypotheses,
            graph,
            runner,
            responses: Interner::default(),
            predicted: IdVec::default(),
        })
    }

    /// A letter is an input with its arguments, or a wait.
    pub fn letter(&mut self, stimulus: Stimulus) -> StimulusId {
        self.graph.stimuli.id(stimulus)
    }

    pub fn stimulus(&self, letter: StimulusId) -> &Stimulus {
        &self.graph.stimuli[letter]
    }

    /// `None` is a crash.
    pub fn response(&mut self, outputs: Option<Vec<Message>>) -> ResponseId {
        self.responses.id(outputs)
    }

    pub fn outputs(&self, response: ResponseId) -> Option<Vec<Message>> {
        self.responses[response].clone()
    }

    /// The wait that ends with the first timeout in any of the configurations, or a tolerance later.
    pub fn until_timeout(&mut self, at: impl Iterator<Item = NodeId>) -> Option<StimulusId> {
        let (interpreter, tolerance) = (&self.runner.plain, &self.hypotheses.tolerance);
        let next =
            |at: NodeId| Some((interpreter.next_timeout(&self.graph.configurations[at])?, at));
        let (time, at) = at.filter_map(next).min()?;
        let clear =
            || tolerance::clear_wait(interpreter, &self.graph.configurations[at], &time, tolerance);
        let time = (!tolerance.is_zero()).then(clear).flatten().unwrap_or(&time + tolerance);
        Some(self.letter(Stimulus::Wait(time)))
    }

    /// What the specification emits at the start.
    pub fn start_outputs(&self) -> Vec<Message> {
        self.messages(self.runner.start.step.outputs)
    }

    /// The initial configuration and the answer to a reset, unless the start halts.
    pub fn initialise(&mut self, of: HypothesisId) -> (Option<NodeId>, Option<Vec<Message>>) {
        let start = self.runner.initialise(&mut self.graph, of);
        (start.target(), start.target().map(|_| self.messages(start.outputs)))
    }

    pub fn step(&mut self, of: HypothesisId, at: NodeId, letter: StimulusId) -> Result<Prediction> {
        let is_faulty = of != HypothesisId::SPECIFICATION;
        let Move { outputs, end } = match is_faulty {
            true => self.runner.step(&mut self.graph, of, (at, letter)),
            false => self.runner.plain(&mut self.graph, (at, letter)).step,
        };
        while self.predicted.len() <= outputs.index() {
            let response = self.response(Some(self.messages(OutputsId::new(self.predicted.len()))));
            self.predicted.push(response);
        }
        match end {
            End::At(next) => Ok(Some((self.predicted[outputs], Some(next)))),
            End::Halted if is_faulty && self.hypotheses.halts_show() => {
                Ok(Some((self.response(None), None)))
            }
            End::Halted | End::TooClose => Ok(None),
            End::Limit(limit) => Err(Error::Limit(limit.into())),
        }
    }

    fn messages(&self, outputs: OutputsId) -> Vec<Message> {
        self.runner.plain.messages(&self.graph.outputs[outputs])
    }
}
