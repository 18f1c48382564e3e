//! The input automata running beside the model: which steps a test may take, and what they cover.

use distinguo_solvers::Number;
use rustc_hash::FxHashMap;

use super::goals::{GoalId, Goals};
use super::words::{Word, admits, narrowed};
use crate::cover::{Watch, margins};
use crate::error::Result;
use crate::ids::IdVec;
use crate::interpreter::{Configuration, Halt, Interpreter, Reaction};
use crate::model::interface::{Axis, Class, Cue, Interface, Sight, Signal};
use crate::model::{Bound, Expr, Interval};
use crate::model::{ComponentId, InputId, Model, OutputId, StateId, Transition, Trigger};
use crate::step::{Params, Step, Stimulus, listed};

/// One entry of a plan, which stays meaningful when the entries before it change.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Move {
    /// Waits until the signal's clock reads the word's time, unless it is past that, and sends it.
    Send(InputId, Word),
    /// Waits for the next timeout.
    Timeout,
    Wait(Number),
}

/// The model and the input automata between two moves.
#[derive(Clone, Debug)]
pub(super) struct Situation {
    pub configuration: Configuration,
    now: Number,
    /// When the last timeout fired.
    timed_out: Option<Number>,
    /// When each sight was last seen.
    pub seen: Vec<Option<Number>>,
    /// How many abnormal inputs were sent.
    pub abnormal: usize,
    /// The last step was unspecified, so the test is over.
    pub ended: bool,
    /// The steps so far.
    pub length: usize,
    /// The last step is a wait that more waiting only lengthens. On an exact clock, a wait ends
    /// where something is emitted.
    resting: bool,
    /// Nothing was emitted during the last abnormal input, or since.
    pub unanswered: bool,
}

impl Situation {
    pub fn state(&self) -> StateId {
        self.configuration[ComponentId::default()].state
    }
}

/// What moves have done.
#[derive(Default)]
pub(super) struct Record {
    pub goals: Vec<GoalId>,
    /// Filled only if it is there.
    pub steps: Option<Vec<Step>>,
}

/// The sights that a signal depends on, by their position in [`Tester::sights`].
pub(super) struct Links {
    pub since: Vec<usize>,
    /// By class.
    pub needs: Vec<Vec<usize>>,
}

pub(super) struct Tester<'m> {
    pub interpreter: Interpreter<'m>,
    pub signals: Interface,
    pub goals: Goals,
    pub sights: Vec<Sight>,
    pub links: IdVec<InputId, Links>,
    /// How many abnormal inputs a test may have.
    pub most_abnormal: usize,
    pub tolerance: Number,
    pub start: Situation,
    sights_of_input: FxHashMap<InputId, Vec<usize>>,
    sights_of_output: FxHashMap<OutputId, Vec<usize>>,
}

/// The model with a probe wherever a clock is too close to a bound. If a signal has a time window,
/// each state of the first machine gets a dead transition that keeps its clock running.
pub(super) fn watched(model: &Model, tolerance: &Number) -> Model {
    let is_timed = |signal: &Signal| {
        let whenever = signal.axes.last().map(Axis::declared);
        signal.classes.iter().any(|class| class.domains.last() != whenever.as_ref())
    };
    let is_timed = model.signals().iter().any(is_timed);
    let mut model = model.clone();
    if !tolerance.is_zero() {
        model = margins::avoiding_bounds(&Watch::new(model).finish(), tolerance).model;
    }
    let machine = &mut model.components[ComponentId::default()];
    for state in machine.states.ids().filter(|_| is_timed) {
        let span = machine.states[state].span;
        let low = Bound { value: Expr::number(Number::ZERO, span), included: true };
        machine.add_transition(Transition {
            at: Some(Box::new(Interval { low, high: None })),
            guard: Some(Box::new(Expr::bool(false, span))),
            ..Transition::new(state, Trigger::Otherwise, span)
        });
    }
    model
}

impl<'m> Tester<'m> {
    /// `running` is the [`watched`] `model`. All params are fixed.
    pub fn new(
        model: &Model,
        running: &'m Model,
        most_abnormal: usize,
        tolerance: &Number,
    ) -> Result<Self> {
        let signals: Interface =
            model.signals().iter().map(|signal| narrowed(signal.clone(), tolerance)).collect();
        let (mut sights, mut positions) = (Vec::new(), FxHashMap::default());
        let mut number = |cues: &[Cue]| -> Vec<usize> {
            let position = |cue: &Cue| {
                *positions.entry(cue.sight.clone()).or_insert_with(|| {
                    sights.push(cue.sight.clone());
                    sights.len() - 1
                })
            };
            cues.iter().map(position).collect()
        };
        let links = signals.iter().map(|signal| Links {
            since: number(&signal.since),
            needs: signal.classes.iter().map(|class| number(&class.needs)).collect(),
        });
        let links = links.collect();
        let (mut sights_of_input, mut sights_of_output) =
            (FxHashMap::default(), FxHashMap::default());
        for (position, sight) in sights.iter().enumerate() {
            let listed: &mut Vec<usize> = match sight {
                Sight::Input(input, _) => sights_of_input.entry(*input).or_default(),
                Sight::Output(output, _) => sights_of_output.entry(*output).or_default(),
            };
            listed.push(position);
        }
        let interpreter = Interpreter::new(running, &Params::new())?;
        let start = Situation {
            configuration: interpreter.start()?,
            now: Number::ZERO,
            timed_out: None,
            seen: vec![None; sights.len()],
            abnormal: 0,
            ended: false,
            length: 0,
            resting: false,
            unanswered: false,
        };
        Ok(Self {
            goals: Goals::new(model, &signals),
            tolerance: tolerance.clone(),
            interpreter,
            signals,
            sights,
            links,
            most_abnormal,
            start,
            sights_of_input,
            sights_of_output,
        })
    }

    /// Whether the constraint inputs of a class have been seen, and the test has room for it.
    pub fn is_released(&self, now: &Situation, input: InputId, class: usize) -> bool {
        self.links[input].needs[class].iter().all(|sight| now.seen[*sight].is_some())
            && (now.abnormal < self.most_abnormal || !self.signals[input].classes[class].abnormal)
    }

    /// Makes the moves. `false` if a test may not, and the situation is then of no further use.
    pub fn follow(&self, now: &mut Situation, plan: &[Move], record: &mut Record) -> Result<bool> {
        for next in plan {
            let allowed = !now.ended
                && match next {
                    Move::Wait(time) => self.wait(now, time.clone(), record)?,
                    Move::Timeout => match self.interpreter.next_timeout(&now.configuration) {
                        Some(time) => self.wait(now, &time + &self.tolerance, record)?,
                        None => false,
                    },
                    Move::Send(input, word) => {
                        let delay = &word[word.len() - 1] - &self.clock(now, *input);
                        self.wait(now, delay, record)?
                            && self.is_clear(now)
                            && self.send(now, *input, word, record)?
                            && self.is_clear(now)
                    }
                };
            if !allowed {
                return Ok(false);
            }
        }
        Ok(self.is_clear(now))
    }

    /// Whether no timeout fires less than the tolerance before or after this instant.
    fn is_clear(&self, now: &Situation) -> bool {
        let is_far = |time: Number| time >= self.tolerance;
        self.tolerance.is_zero()
            || now.ended
            || now.timed_out.as_ref().is_none_or(|then| is_far(&now.now - then))
                && self.interpreter.next_timeout(&now.configuration).is_none_or(is_far)
    }

    fn clock(&self, now: &Situation, input: InputId) -> Number {
        match self.links[input].since.iter().map(|sight| &now.seen[*sight]).max() {
            None => now.configuration[ComponentId::default()].clock.clone(),
            Some(None) => now.now.clone(),
            Some(Some(then)) => &now.now - then,
        }
    }

    /// Stops at each timeout, so that what it emits is seen at its own instant.
    fn wait(&self, now: &mut Situation, mut left: Number, record: &mut Record) -> Result<bool> {
        const MOST_TIMEOUTS: usize = 100_000;
        for _ in 0..MOST_TIMEOUTS {
            if left <= Number::ZERO {
                return Ok(true);
            }
            let next = self.interpreter.next_timeout(&now.configuration);
            let mut delay = next.map_or(left.clone(), |next| next.min(left.clone()));
            (left, now.now) = (&left - &delay, &now.now + &delay);
            let reaction = self.interpreter.wait(&mut now.configuration, &delay);
            if !self.observe(now, &reaction, record)? || !reaction.probed.is_empty() {
                return Ok(false);
            }
            if !reaction.fired.is_empty() {
                now.timed_out = Some(now.now.clone());
            }
            if let Some(steps) = &mut record.steps {
                let mut emitted = Vec::new();
                if let Some(Step { stimulus: Stimulus::Wait(before), outputs, .. }) =
                    steps.pop_if(|_| now.resting)
                {
                    (delay, emitted) = (&delay + &before, outputs.unwrap_or_default());
                }
                emitted.extend(self.interpreter.outputs(&reaction).into_iter().flatten());
                steps.push(Step::new(Stimulus::Wait(delay), Some(emitted)));
            }
            now.length += usize::from(!now.resting);
            now.resting = reaction.outputs.is_empty() || !self.tolerance.is_zero();
        }
        Ok(false)
    }

    fn send(
        &self,
        now: &mut Situation,
        input: InputId,
        word: &Word,
        record: &mut Record,
    ) -> Result<bool> {
        let (mut word, state) = (word.clone(), now.state());
        let (time, classes) = (word.len() - 1, &self.signals[input].classes);
        word[time] = self.clock(now, input);
        let fits =
            |class: &usize| self.is_released(now, input, *class) && admits(&classes[*class], &word);
        let mut members: Vec<usize> = (0..classes.len()).filter(fits).collect();
        let is_normal = members.iter().any(|class| !classes[*class].abnormal);
        members.retain(|class| classes[*class].abnormal != is_normal);
        if members.is_empty() {
            return Ok(false);
        }
        let (signature, cells) = (&self.interpreter.model.first().inputs[input], &word[..time]);
        let reaction = match signature.cells().zip(cells).all(|(ty, cell)| ty.contains(cell)) {
            true => self.interpreter.input(&mut now.configuration, input, cells),
            false => {
                let halt =
                    Halt::Unspecified { component: ComponentId::default(), state, trigger: None };
                Reaction { halt: Some(halt), ..Reaction::default() }
            }
        };
        now.unanswered |= !is_normal;
        now.ended = !self.observe(now, &reaction, record)?;
        now.abnormal += usize::from(!is_normal);
        (now.length, now.resting) = (now.length + 1, false);
        for sight in self.sights_of_input.get(&input).into_iter().flatten() {
            if let Sight::Input(_, labels) = &self.sights[*sight]
                && members.iter().any(|class| classes[*class].labels.starts_with(labels))
            {
                now.seen[*sight] = Some(now.now.clone());
            }
        }
        let covered = self.goals.of_input(input).filter(|(_, goal)| {
            let in_class =
                members.contains(&goal.class) || is_normal && !goal.abnormal && goal.pin.is_some();
            in_class
                && goal.pin.as_ref().is_none_or(|(axis, value)| word[*axis] == *value)
                && goal.states.binary_search(&state).is_ok()
        });
        record.goals.extend(covered.map(|(id, _)| id));
        if let Some(steps) = &mut record.steps {
            steps.push(Step {
                stimulus: Stimulus::Input(signature.message(cells)),
                outputs: self.interpreter.outputs(&reaction),
                class: Some(listed(members.iter().map(|class| Class::name(&classes[*class])))),
            });
        }
        Ok((!now.ended || !is_normal) && reaction.probed.is_empty())
    }

    /// Takes note of a step, and says whether it is specified. A fault of the model is an error.
    fn observe(
        &self,
        now: &mut Situation,
        reaction: &Reaction,
        record: &mut Record,
    ) -> Result<bool> {
        match &reaction.halt {
            None => {}
            Some(Halt::Unspecified { .. }) => return Ok(false),
            Some(halt) => return Err(self.interpreter.error(halt)),
        }
        record
            .goals
            .extend(reaction.fired.iter().filter_map(|(at, id)| self.goals.transition(*at, *id)));
        for emission in &reaction.outputs {
            now.unanswered = false;
            for sight in self.sights_of_output.get(&emission.output).into_iter().flatten() {
                if let Sight::Output(_, cells) = &self.sights[*sight]
                    && cells
                        .iter()
                        .zip(&emission.cells)
                        .all(|(a, b)| a.as_ref().is_none_or(|a| a == b))
                {
                    now.seen[*sight] = Some(now.now.clone());
                }
            }
        }
        Ok(true)
    }
}
