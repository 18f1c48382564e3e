//! A model as a Mealy machine, and the translation between its words and the model's steps.

use distinguo_solvers::{Budget, Number};

use super::grid::{Constants, Grid, Timing};
use super::minimise::minimise;
use super::remaining::{Readings, common_divisor};
use super::unfold::{Unfolder, Unfolding};
use super::{Progress, checker, unless_spent};
use crate::error::{Error, Result};
use crate::explore::mealy::{Input, Mealy, Output, State, Word};
use crate::formats::dot;
use crate::ids::{Id, IdVec};
use crate::model::Model;
use crate::step::{Message, Step, Stimulus};

#[derive(Debug)]
pub(crate) struct Abstraction {
    pub(super) mealy: Mealy,
    /// Sorted. A timed model's last one is the tick.
    pub(super) stimuli: IdVec<Input, Stimulus>,
    outputs: IdVec<Output, Vec<Message>>,
    pub(super) start_outputs: Vec<Message>,
    pub(super) grid: Option<Grid>,
    pub(super) constants: Constants,
}

/// A step of a test, before it is spelled out.
pub(super) enum Piece {
    Transition(State, Input),
    /// A wait in which nothing is emitted.
    Silence(Number),
}

impl Abstraction {
    /// The model's params must be fixed.
    pub(super) fn unfolded(model: &Model, timing: &Timing, budget: &Budget) -> Progress<Self> {
        let has_timers = model.components.iter().any(|machine| !machine.timers.is_empty());
        let readings = if has_timers { Readings::of(model)? } else { Readings::default() };
        let mut unfolder = Unfolder::new(model, &readings, budget)?;
        let mut grid = None;
        if timing.applies_to(model) {
            timing.check_model(model)?;
            grid = Some(Grid::new(
                model,
                timing,
                &readings,
                timing.time_step.clone().unwrap_or(Number::ONE),
            ));
        }
        loop {
            let Unfolding { mealy, stimuli, outputs, start_outputs } =
                unfolder.unfold(grid.as_ref())?;
            let constants = unfolder.constants.clone();
            if let Some(old) = &grid {
                if timing.time_step.is_none() && !constants.are_multiples_of(&old.step) {
                    let finer = common_divisor(&old.step, &constants.divisor);
                    grid = Some(Grid::new(model, timing, &readings, finer));
                    continue;
                }
                timing.check_constants(old, &constants)?;
            }
            return Ok(Self { mealy, stimuli, outputs, start_outputs, grid, constants });
        }
    }

    pub(super) fn minimal(model: &Model, timing: &Timing, budget: &Budget) -> Progress<Self> {
        let unfolded = Self::unfolded(model, timing, budget)?;
        let mealy = minimise(&unfolded.mealy);
        let sizes = [&unfolded.mealy, &mealy].map(|mealy| mealy.states().len());
        tracing::info!("{} configurations make {} minimal states", sizes[0], sizes[1]);
        if !checker::is_quotient(&mealy, &unfolded.mealy) {
            return Err(Error::Internal("minimising changed the machine".into()).into());
        }
        Ok(Self { mealy, ..unfolded })
    }

    /// The unfolding as DOT, or the minimal abstraction. `None` if the budget ran out.
    pub fn dot(
        model: &Model,
        timing: &Timing,
        minimal: bool,
        budget: &Budget,
    ) -> Result<Option<String>> {
        if timing.applies_to(model) && !minimal {
            return Err(Error::Usage(format!(
                "DOT cannot hold the time of {}; --abstraction writes a Mealy machine with ticks",
                model.name()
            )));
        }
        let build = if minimal { Self::minimal } else { Self::unfolded };
        let Some(of) = unless_spent(build(model, timing, budget))? else { return Ok(None) };
        let input = |stimulus: &Stimulus| match stimulus {
            Stimulus::Input(message) => message.clone(),
            tick => Message::new(tick.to_string(), Vec::new()),
        };
        let row = |state| {
            let steps =
                of.mealy.inputs().filter_map(|input| Some((input, of.mealy.step(state, input)?)));
            steps
                .map(|(input, step)| [input.index(), step.output.index(), step.target.index()])
                .collect()
        };
        let table = dot::Table {
            inputs: &of.stimuli.iter().map(input).collect::<Vec<_>>(),
            outputs: &of.outputs,
            rows: of.mealy.states().map(row).collect(),
            start_outputs: &of.start_outputs,
        };
        dot::write(&table).map(Some)
    }

    pub(super) fn input(&self, stimulus: &Stimulus) -> Option<Input> {
        self.stimuli.binary_search(stimulus).ok().map(Input::new)
    }

    pub(super) fn tick(&self) -> Option<Input> {
        self.grid.as_ref().and(self.mealy.inputs().last())
    }

    fn emitted(&self, state: State, input: Input) -> Option<&Vec<Message>> {
        self.mealy.step(state, input).map(|step| &self.outputs[step.output])
    }

    /// Joins silent ticks into waits. A tick that emits stays a wait of its own, or its moment
    /// would be lost.
    pub(super) fn pieces(&self, word: &[Input]) -> Vec<Piece> {
        let (mut state, tick) = (State::default(), self.tick());
        let (mut pieces, mut ticks, mut leads) = (Vec::with_capacity(word.len()), 0, true);
        let silence = |ticks: i64, leads: bool| {
            let grid = self.grid.as_ref()?;
            let time = &grid.tick * &Number::from(ticks);
            let time = if leads { &time + &grid.lead } else { time };
            (!time.is_zero()).then_some(Piece::Silence(time))
        };
        for input in word.iter().copied() {
            if Some(input) == tick && self.emitted(state, input).is_some_and(Vec::is_empty) {
                ticks += 1;
            } else {
                pieces.extend(silence(ticks, leads));
                pieces.push(Piece::Transition(state, input));
                (ticks, leads) = (0, Some(input) != tick);
            }
            state = self.mealy.after(state, &[input]);
        }
        pieces.extend(silence(ticks, leads).filter(|_| ticks > 0));
        pieces
    }

    pub(super) fn step(&self, piece: &Piece) -> Step {
        match piece {
            Piece::Silence(time) => Step::new(Stimulus::Wait(time.clone()), Some(Vec::new())),
            Piece::Transition(state, input) => {
                Step::new(self.stimuli[*input].clone(), self.emitted(*state, *input).cloned())
            }
        }
    }

    /// The word whose outputs a test observes one by one. It ends early at a step that is
    /// unspecified, leaves the grid, does not show in which tick an output came, or would make
    /// the word longer than `most`.
    pub(super) fn word(&self, steps: &[Step], most: usize) -> Word {
        let lead = self.grid.as_ref().map_or(Number::ZERO, |grid| grid.lead.clone());
        let (mut word, mut owed) = (Word::new(), lead.clone());
        for step in steps {
            let Some(outputs) = &step.outputs else { break };
            let observed = match (&step.stimulus, &self.grid) {
                (Stimulus::Input(_), _) if owed.is_zero() => {
                    owed = lead.clone();
                    self.input(&step.stimulus).map(|input| (input, 1))
                }
                (Stimulus::Wait(time), Some(grid)) => {
                    let ticks = (time - &std::mem::take(&mut owed)).checked_div(&grid.tick);
                    let ticks = ticks.and_then(|ticks| usize::try_from(ticks.to_i64()?).ok());
                    self.tick().zip(ticks.filter(|_| outputs.is_empty() || *time == grid.tick))
                }
                _ => None,
            };
            let Some((input, count)) = observed.filter(|(_, count)| *count <= most - word.len())
            else {
                break;
            };
            word.extend(std::iter::repeat_n(input, count));
        }
        word
    }
}
