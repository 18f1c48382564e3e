//! The input automata running beside the model: which steps a test may take, and what they cover.

use std::cell::OnceCell;

use distinguo_solvers::Number;

use super::automata::Automata;
use super::words::{Word, admits};
use crate::error::Result;
use crate::explore::{GoalId, tolerance};
use crate::interpreter::{Configuration, Fault, Halt, Interpreter, Reaction};
use crate::model::interface::{Class, Sight};
use crate::model::{ComponentId, InputId, Machine, Model, StateId, Type};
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

impl Move {
    /// The move that takes a step at once. Its numbers may be outside their types.
    pub fn of(stimulus: &Stimulus, machine: &Machine) -> Option<Self> {
        let message = match stimulus {
            Stimulus::Wait(time) => return Some(Self::Wait(time.clone())),
            Stimulus::Input(message) => message,
            Stimulus::Action(_) => return None,
        };
        let input = machine.inputs.find(|input| input.name == message.name)?;
        let mut lenient = machine.inputs[input].clone();
        let numbers = lenient.fields.iter_mut().filter(|field| field.ty.is_numeric());
        numbers.for_each(|field| field.ty = Type::Real);
        Some(Self::Send(input, [lenient.accept(message)?, vec![Number::ZERO]].concat()))
    }
}

/// The model and the input automata between two moves.
#[derive(Clone, Debug)]
pub(super) struct Situation {
    pub configuration: Configuration,
    now: Number,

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

pub(super) struct Tester<'m> {
    pub interpreter: Interpreter<'m>,
    pub automata: &'m Automata,
    pub start: Situation,
    /// The goals that the start reaches, and so every test.
    pub at_start: Vec<GoalId>,
    /// The first fault of the model that a step ran into.
    pub fault: OnceCell<Fault>,
}

impl<'m> Tester<'m> {
    /// The model must be [`tolerance::marked`], and have a running clock and all params fixed.
    pub fn new(model: &'m Model, automata: &'m Automata) -> Result<Self> {
        let interpreter = Interpreter::new(model, &Params::new())?;
        let (configuration, reaction) = interpreter.reset()?;
        let (now, abnormal, ended, length, resting, unanswered) = Default::default();
        let seen = vec![None; automata.sights.len()];
        let mut start =
            Situation { configuration, now, seen, abnormal, ended, length, resting, unanswered };
        let mut tester = Self {
            interpreter,
            automata,
            start: start.clone(),
            at_start: Vec::new(),
            fault: OnceCell::new(),
        };
        let mut record = Record::default();
        tester.observe(&mut start, &reaction, &mut record);
        (tester.start, tester.at_start) = (start, record.goals);
        Ok(tester)
    }

    /// Whether the constraint inputs of a class have been seen, and the test has room for it.
    pub fn is_released(&self, now: &Situation, input: InputId, class: usize) -> bool {
        self.automata.links[input].needs[class].iter().all(|sight| now.seen[*sight].is_some())
            && (now.abnormal < self.automata.most_abnormal
                || !self.automata.signals[input].classes[class].abnormal)
    }

    /// Makes the moves. `false` if a test may not, and the situation is then of no further use.
    pub fn follow(&self, now: &mut Situation, plan: &[Move], record: &mut Record) -> bool {
        plan.iter().all(|next| {
            !now.ended
                && match next {
                    Move::Wait(time) => self.wait(now, time, record),
                    Move::Timeout => (self.interpreter.next_timeout(&now.configuration))
                        .is_some_and(|time| {
                            self.wait(now, &(&time + &self.automata.tolerance), record)
                        }),
                    Move::Send(input, word) => {
                        let delay = &word[word.len() - 1] - &self.clock(now, *input);
                        self.wait(now, &delay, record) && self.send(now, *input, word, record)
                    }
                }
        })
    }

    /// Where the moves lead, with the goals that they cover; `None` if a test may not make them.
    pub fn after(&self, from: &Situation, plan: &[Move]) -> Option<(Situation, Vec<GoalId>)> {
        let (mut end, mut record) = (from.clone(), Record::default());
        self.follow(&mut end, plan, &mut record).then_some((end, record.goals))
    }

    fn clock(&self, now: &Situation, input: InputId) -> Number {
        match self.automata.links[input].since.iter().map(|sight| &now.seen[*sight]).max() {
            None => now.configuration[ComponentId::default()].clock.clone(),
            Some(None) => now.now.clone(),
            Some(Some(then)) => &now.now - then,
        }
    }

    /// Stops at each timeout, so that what it emits is seen at its own instant.
    fn wait(&self, now: &mut Situation, time: &Number, record: &mut Record) -> bool {
        const MOST_TIMEOUTS: usize = 100_000;
        let tolerance = &self.automata.tolerance;
        let (before, mut left) =
            ((!tolerance.is_zero()).then(|| now.configuration.clone()), time.clone());
        for _ in 0..MOST_TIMEOUTS {
            if left <= Number::ZERO {
                let (whole, after) = (
                    Stimulus::Wait(time.clone().max(Number::ZERO)),
                    (&Reaction::default(), &now.configuration),
                );
                return before.is_none_or(|it| {
                    tolerance::is_kept(&self.interpreter, (&it, &whole), after, tolerance)
                });
            }
            let next = self.interpreter.next_timeout(&now.configuration);
            let mut delay = next.map_or(left.clone(), |next| next.min(left.clone()));
            (left, now.now) = (&left - &delay, &now.now + &delay);
            let reaction = self.interpreter.wait(&mut now.configuration, &delay);
            if !self.observe(now, &reaction, record) || !reaction.probed.is_empty() {
                return false;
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
            now.resting = reaction.outputs.is_empty() || !tolerance.is_zero();
        }
        false
    }

    fn send(&self, now: &mut Situation, input: InputId, word: &Word, record: &mut Record) -> bool {
        let (mut word, state) = (word.clone(), now.state());
        let (time, classes) = (word.len() - 1, &self.automata.signals[input].classes);
        word[time] = self.clock(now, input);
        let fits =
            |class: &usize| self.is_released(now, input, *class) && admits(&classes[*class], &word);
        let mut members: Vec<usize> = (0..classes.len()).filter(fits).collect();
        let is_normal = members.iter().any(|class| !classes[*class].abnormal);
        members.retain(|class| classes[*class].abnormal != is_normal);
        if members.is_empty() {
            return false;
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
        now.ended = !self.observe(now, &reaction, record);
        now.abnormal += usize::from(!is_normal);
        (now.length, now.resting) = (now.length + 1, false);
        for sight in self.automata.sights_of_input.get(&input).into_iter().flatten() {
            if let Sight::Input(_, labels) = &self.automata.sights[*sight]
                && members.iter().any(|class| classes[*class].labels.starts_with(labels))
            {
                now.seen[*sight] = Some(now.now.clone());
            }
        }
        let covered = self.automata.goals.of_input(input).filter(|(_, goal)| {
            let in_class =
                members.contains(&goal.class) || is_normal && !goal.abnormal && goal.pin.is_some();
            in_class
                && goal.pin.as_ref().is_none_or(|(axis, value)| word[*axis] == *value)
                && goal.states.binary_search(&state).is_ok()
        });
        record.goals.extend(covered.map(|(id, _)| id));
        if let Some(steps) = &mut record.steps {
            steps.push(Step {
                class: Some(listed(members.iter().map(|class| Class::name(&classes[*class])))),
                ..Step::new(
                    Stimulus::Input(signature.message(cells)),
                    self.interpreter.outputs(&reaction),
                )
            });
        }
        let tolerance = &self.automata.tolerance;
        match reaction.halt {
            None => {
                tolerance::ends_clear(&self.interpreter, (&reaction, &now.configuration), tolerance)
            }
            Some(Halt::Unspecified { .. }) => !is_normal && reaction.probed.is_empty(),
            Some(_) => false,
        }
    }

    /// Takes note of a step, and says whether it completes.
    fn observe(&self, now: &mut Situation, reaction: &Reaction, record: &mut Record) -> bool {
        if let Some(Halt::Fault(fault)) = &reaction.halt {
            self.fault.get_or_init(|| Fault::clone(fault));
        }
        if reaction.halt.is_some() {
            return false;
        }
        record.goals.extend(
            reaction.fired.iter().filter_map(|(at, id)| self.automata.goals.transition(*at, *id)),
        );
        for emission in &reaction.outputs {
            now.unanswered = false;
            for sight in self.automata.sights_of_output.get(&emission.output).into_iter().flatten()
            {
                if let Sight::Output(_, cells) = &self.automata.sights[*sight]
                    && cells
                        .iter()
                        .zip(&emission.cells)
                        .all(|(a, b)| a.as_ref().is_none_or(|a| a == b))
                {
                    now.seen[*sight] = Some(now.now.clone());
                }
            }
        }
        true
    }
}
