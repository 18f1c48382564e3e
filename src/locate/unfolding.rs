//! The finite state machine of each hypothesis, unfolded as far as it is asked about.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::hypotheses::{Hypotheses, HypothesisId};
use crate::cover::margins;
use crate::error::Result;
use crate::ids::{Id, ids};
use crate::interpreter::{Configuration, Halt, Interpreter};
use crate::model::ComponentId;
use crate::mutation::Scope;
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
type Scopes = Vec<(ComponentId, Scope)>;
type Numbered<T> = IndexSet<T, FxBuildHasher>;

/// How the specification starts. Its configuration is the first.
struct Start {
    outputs: Option<Vec<Message>>,
    scopes: Scopes,
}

pub(super) struct Unfolding<'h> {
    pub hypotheses: &'h Hypotheses,
    specification: Interpreter<'h>,
    /// With the faults of one hypothesis at a time.
    patched: (HypothesisId, Interpreter<'h>),
    start: Start,
    letters: Numbered<Stimulus>,
    responses: Numbered<Option<Vec<Message>>>,
    configurations: Numbered<Configuration>,
    specified: FxHashMap<(ConfigurationId, LetterId), (Prediction, Scopes)>,
    mutated: FxHashMap<(HypothesisId, ConfigurationId, LetterId), Prediction>,
}

impl<'h> Unfolding<'h> {
    pub fn new(hypotheses: &'h Hypotheses) -> Result<Self> {
        let specification = Interpreter::new(&hypotheses.system, &Params::new())?;
        let (initial, reaction) = specification.reset()?;
        let outputs = specification.outputs(&reaction);
        let base = Interpreter::new(&hypotheses.base, &Params::new())?;
        Ok(Self {
            hypotheses,
            specification,
            patched: (HypothesisId::SPECIFICATION, base),
            start: Start { outputs, scopes: Scope::of_start(reaction.fired, &hypotheses.system) },
            letters: Numbered::default(),
            responses: Numbered::default(),
            configurations: [initial].into_iter().collect(),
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

    /// The wait that ends with the first timeout in any of the configurations, or a tolerance later.
    pub fn until_timeout(&mut self, at: impl Iterator<Item = ConfigurationId>) -> Option<LetterId> {
        let next = |at: ConfigurationId| {
            Some((self.specification.next_timeout(&self.configurations[at.index()])?, at))
        };
        let (time, at) = at.filter_map(next).min()?;
        let (now, tolerance) = (&self.configurations[at.index()], &self.hypotheses.tolerance);
        let clear = (!tolerance.is_zero())
            .then(|| margins::clear_wait(&self.specification, now, &time, tolerance));
        let time = clear.flatten().unwrap_or(&time + tolerance);
        Some(self.letter(Stimulus::Wait(time)))
    }

    /// What the specification emits at the start.
    pub fn start_outputs(&self) -> Vec<Message> {
        self.start.outputs.clone().unwrap_or_default()
    }

    /// The initial configuration unless that is a fault of the model, and the answer to a reset.
    pub fn initialise(
        &mut self,
        of: HypothesisId,
    ) -> (Option<ConfigurationId>, Option<Vec<Message>>) {
        if self.hypotheses.leaves_alone(of, &self.start.scopes) {
            return (Some(ConfigurationId::default()), self.start.outputs.clone());
        }
        let (configuration, reaction) = self.interpreter(of).initialise();
        let at = reaction.halt.is_none().then(|| self.number(configuration));
        (at, self.specification.outputs(&reaction))
    }

    pub fn step(
        &mut self,
        hypothesis: HypothesisId,
        at: ConfigurationId,
        letter: LetterId,
    ) -> Result<Prediction> {
        let Some((specified, scopes)) = self.specified.get(&(at, letter)) else {
            if self.specified.len() >= MOST_REMEMBERED {
                self.specified.clear();
            }
            let worked_out = self.work_out(HypothesisId::SPECIFICATION, at, letter)?;
            self.specified.insert((at, letter), worked_out);
            return self.step(hypothesis, at, letter);
        };
        if hypothesis == HypothesisId::SPECIFICATION
            || specified.is_some() && self.hypotheses.leaves_alone(hypothesis, scopes)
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
    ) -> Result<(Prediction, Scopes)> {
        let mut now = self.configurations[at.index()].clone();
        let stimulus = self.stimulus(letter).clone();
        let tolerance = &self.hypotheses.tolerance;
        let before = (!tolerance.is_zero()).then(|| now.clone());
        let interpreter = self.interpreter(hypothesis);
        let reaction = interpreter.step(&mut now, &stimulus);
        let is_clear = reaction.halt.is_some()
            || before.is_none_or(|before| {
                interpreter.keeps_tolerance((&before, &stimulus), (&reaction, &now), tolerance)
            });
        if let Some(limit @ Halt::Limit(_)) = &reaction.halt {
            return Err(self.specification.error(limit));
        }
        let prediction = match reaction.halt {
            None if !is_clear => None,
            None => {
                let outputs = self.specification.outputs(&reaction);
                Some((self.response(outputs), Some(self.number(now))))
            }
            Some(_) if hypothesis == HypothesisId::SPECIFICATION => None,
            Some(_) => self.hypotheses.halts_show().then(|| (self.response(None), None)),
        };
        let fired =
            reaction.fired.into_iter().filter(|_| hypothesis == HypothesisId::SPECIFICATION);
        Ok((prediction, Scope::of_step(fired, &self.hypotheses.system)))
    }

    fn interpreter(&mut self, hypothesis: HypothesisId) -> &Interpreter<'h> {
        if hypothesis == HypothesisId::SPECIFICATION {
            return &self.specification;
        }
        let (current, interpreter) = &mut self.patched;
        if std::mem::replace(current, hypothesis) != hypothesis {
            interpreter.set_patch(Some(&self.hypotheses.patch(hypothesis).into()));
        }
        interpreter
    }

    fn number(&mut self, configuration: Configuration) -> ConfigurationId {
        ConfigurationId::new(self.configurations.insert_full(configuration).0)
    }
}
