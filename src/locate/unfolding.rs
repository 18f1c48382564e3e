//! The finite state machine of each hypothesis, unfolded as far as it is asked about.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::hypotheses::{Hypotheses, HypothesisId};
use crate::error::Result;
use crate::ids::{Id, ids};
use crate::interpreter::{Configuration, Halt, Interpreter};
use crate::model::{ComponentId, Model, TransitionId};
use crate::step::{Message, Params, Stimulus};

/// Past this many remembered steps, all are forgotten and worked out again when needed.
const MOST_REMEMBERED: usize = 1 << 22;

ids! {
    /// An input with its arguments, or a wait.
    LetterId,
    /// A list of outputs, or a crash.
    ResponseId,
    ConfigurationId,
}

/// The response, and the configuration after it unless it is a crash. `None` where the hypothesis
/// allows any answer, from this step until the next reset.
pub(super) type Prediction = Option<(ResponseId, Option<ConfigurationId>)>;
type Fired = Vec<(ComponentId, TransitionId)>;
type Numbered<T> = IndexSet<T, FxBuildHasher>;

pub(super) struct Unfolding<'h> {
    pub hypotheses: &'h Hypotheses,
    specification: Interpreter<'h>,
    /// One copy of the system, with the faults of one hypothesis at a time.
    scratch: (HypothesisId, Model),
    letters: Numbered<Stimulus>,
    responses: Numbered<Option<Vec<Message>>>,
    configurations: Numbered<Configuration>,
    specified: FxHashMap<(ConfigurationId, LetterId), (Prediction, Fired)>,
    mutated: FxHashMap<(HypothesisId, ConfigurationId, LetterId), Prediction>,
}

impl<'h> Unfolding<'h> {
    pub fn new(hypotheses: &'h Hypotheses) -> Result<Self> {
        let specification = Interpreter::new(&hypotheses.system, &Params::new())?;
        specification.start()?;
        Ok(Self {
            hypotheses,
            specification,
            scratch: (HypothesisId::SPECIFICATION, hypotheses.base.clone()),
            letters: Numbered::default(),
            responses: Numbered::default(),
            configurations: Numbered::default(),
            specified: FxHashMap::default(),
            mutated: FxHashMap::default(),
        })
    }

    pub fn letter(&mut self, stimulus: Stimulus) -> LetterId {
        LetterId::new(self.letters.insert_full(stimulus).0)
    }

    pub fn stimulus(&self, letter: LetterId) -> &Stimulus {
        &self.letters[letter.index()]
    }

    /// `None` is a crash.
    pub fn response(&mut self, outputs: Option<Vec<Message>>) -> ResponseId {
        ResponseId::new(self.responses.insert_full(outputs).0)
    }

    pub fn outputs(&self, response: ResponseId) -> Option<Vec<Message>> {
        self.responses[response.index()].clone()
    }

    /// The wait that ends with the first timeout in any of the configurations.
    pub fn until_timeout(&mut self, at: impl Iterator<Item = ConfigurationId>) -> Option<LetterId> {
        let next =
            |at: ConfigurationId| self.specification.next_timeout(&self.configurations[at.index()]);
        let time = at.filter_map(next).min()?;
        Some(self.letter(Stimulus::Wait(time)))
    }

    /// `None` if the initial state is a fault of the model.
    pub fn start(&mut self, hypothesis: HypothesisId) -> Result<Option<ConfigurationId>> {
        let (configuration, halt) = match self.hypotheses.starts_as_specified(hypothesis) {
            true => self.specification.initialise(),
            false => self.mutant(hypothesis)?.initialise(),
        };
        Ok(halt.is_none().then(|| self.number(configuration)))
    }

    pub fn step(
        &mut self,
        hypothesis: HypothesisId,
        at: ConfigurationId,
        letter: LetterId,
    ) -> Result<Prediction> {
        let Some((specified, fired)) = self.specified.get(&(at, letter)) else {
            if self.specified.len() >= MOST_REMEMBERED {
                self.specified.clear();
            }
            let worked_out = self.work_out(HypothesisId::SPECIFICATION, at, letter)?;
            self.specified.insert((at, letter), worked_out);
            return self.step(hypothesis, at, letter);
        };
        if hypothesis == HypothesisId::SPECIFICATION
            || specified.is_some() && self.hypotheses.leaves_alone(hypothesis, fired)
        {
            return Ok(*specified);
        }
        if let Some(known) = self.mutated.get(&(hypothesis, at, letter)) {
            return Ok(*known);
        }
        if self.mutated.len() >= MOST_REMEMBERED {
            self.mutated.clear();
        }
        let (prediction, _) = self.work_out(hypothesis, at, letter)?;
        self.mutated.insert((hypothesis, at, letter), prediction);
        Ok(prediction)
    }

    fn work_out(
        &mut self,
        hypothesis: HypothesisId,
        at: ConfigurationId,
        letter: LetterId,
    ) -> Result<(Prediction, Fired)> {
        let mut now = self.configurations[at.index()].clone();
        let stimulus = self.stimulus(letter).clone();
        let reaction = match hypothesis {
            HypothesisId::SPECIFICATION => self.specification.step(&mut now, &stimulus),
            _ => self.mutant(hypothesis)?.step(&mut now, &stimulus),
        };
        if let Some(limit @ Halt::Limit(_)) = &reaction.halt {
            return Err(self.specification.error(limit));
        }
        let prediction = match reaction.halt {
            None => {
                let outputs = self.specification.outputs(&reaction);
                Some((self.response(outputs), Some(self.number(now))))
            }
            Some(_) if hypothesis == HypothesisId::SPECIFICATION => None,
            Some(_) => self.hypotheses.halts_show().then(|| (self.response(None), None)),
        };
        Ok((prediction, reaction.fired))
    }

    fn mutant(&mut self, hypothesis: HypothesisId) -> Result<Interpreter<'_>> {
        let (current, model) = &mut self.scratch;
        if *current != hypothesis {
            self.hypotheses.repair(*current, model);
            self.hypotheses.inject(hypothesis, model);
            *current = hypothesis;
        }
        Interpreter::new(model, &Params::new())
    }

    fn number(&mut self, configuration: Configuration) -> ConfigurationId {
        ConfigurationId::new(self.configurations.insert_full(configuration).0)
    }
}
