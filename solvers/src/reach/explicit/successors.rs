//! The steps that leave one state.

use super::symmetry::Symmetry;
use crate::Budget;
use crate::reach::concrete::{BudgetPoll, Program, Runner, Slot, Stepped, samples};

/// An action with more combinations of input values than this is sampled.
const MOST_COMBINATIONS: u64 = 1 << 20;
const MOST_SAMPLED_COMBINATIONS: u64 = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Choice {
    /// Nothing reads the input.
    Any,
    Every,
    Class(usize),
    /// Boundary values only, which can find a target but prove nothing.
    Sampled,
}

/// How the values of each input are chosen.
#[derive(Debug)]
pub(super) struct Choices {
    pub symmetry: Symmetry,
    by_action: Vec<Vec<Choice>>,
    /// About how many steps leave a state.
    pub branching: u64,
}

impl Choices {
    pub fn new(program: &Program, symmetry: Symmetry) -> Self {
        let mut branching = 0u64;
        let action = |(slots, classes): (&Vec<Slot>, &Vec<Option<usize>>)| {
            let mut combinations = 1u64;
            let input = |(slot, class): (&Slot, &Option<usize>)| {
                let all =
                    combinations.saturating_mul(slot.high.abs_diff(slot.low).saturating_add(1));
                match class {
                    _ if !slot.used => Choice::Any,
                    Some(class) => Choice::Class(*class),
                    None if slot.unit > 1 || !slot.bounded || all > MOST_COMBINATIONS => {
                        Choice::Sampled
                    }
                    None => {
                        combinations = all;
                        Choice::Every
                    }
                }
            };
            let choices: Vec<Choice> = slots.iter().zip(classes).map(input).collect();
            // An input that is not tried in full has some values too, and many such multiply.
            let partial =
                choices.iter().filter(|it| matches!(it, Choice::Class(_) | Choice::Sampled));
            let others = 4u64.saturating_pow(partial.count().saturating_sub(2) as u32);
            branching += combinations.saturating_mul(others).min(MOST_COMBINATIONS);
            choices
        };
        let by_action = program.inputs.iter().zip(&symmetry.inputs).map(action).collect();
        Self { symmetry, by_action, branching }
    }

    /// Whether the choices stand for all values of all inputs.
    pub fn are_exhaustive(&self) -> bool {
        !self.by_action.iter().flatten().any(|choice| *choice == Choice::Sampled)
    }
}

pub(super) struct Expander<'a, 'p> {
    pub runner: &'a mut Runner<'p>,
    choices: &'a Choices,
    inputs: Vec<i64>,
    /// Steps tried for the current action.
    tried: u64,
    /// Some step was left out.
    pub missed: bool,
    /// One state may have a million steps, each of much code, so the budget is polled among them.
    poll: BudgetPoll<'a>,
}

impl<'a, 'p> Expander<'a, 'p> {
    pub fn new(runner: &'a mut Runner<'p>, choices: &'a Choices, budget: &'a Budget) -> Self {
        let poll = BudgetPoll::new(budget);
        Self { runner, choices, inputs: Vec::new(), tried: 0, missed: false, poll }
    }

    /// Shows `visit` each step from the runner's state, or each start: the runner after the step,
    /// the action, its inputs, and whether it proceeds.
    pub fn expand(&mut self, starting: bool, visit: &mut impl FnMut(&Runner, usize, &[i64], bool)) {
        let program = self.runner.program;
        if starting {
            // Steps report what they change, so the start must begin where a blank packed state is.
            let state = self.runner.state_mut().iter_mut();
            state.zip(&program.state).for_each(|(value, slot)| *value = slot.low);
        }
        for action in if starting { 0..1 } else { 1..program.inputs.len() } {
            self.inputs.clear();
            self.inputs.extend(program.inputs[action].iter().map(|slot| slot.smallest()));
            self.tried = 0;
            self.choose(action, 0, visit);
        }
    }

    fn choose(
        &mut self,
        action: usize,
        which: usize,
        visit: &mut impl FnMut(&Runner, usize, &[i64], bool),
    ) {
        if self.poll.is_spent(self.runner) {
            self.missed = true;
            return;
        }
        let choices = &self.choices.by_action[action];
        let mut show = |runner: &Runner, inputs: &[i64], stepped| {
            self.tried += 1;
            match stepped {
                Stepped::Refused => {}
                Stepped::Inexact => self.missed = true,
                _ => visit(runner, action, inputs, stepped == Stepped::Proceeded),
            }
        };
        let (values, limit) = match choices.get(which) {
            None => {
                let stepped = self.runner.step(action, &self.inputs);
                return show(self.runner, &self.inputs, stepped);
            }
            Some(Choice::Every) if choices[which + 1..].iter().all(|it| *it == Choice::Any) => {
                let goes_on = |runner: &Runner| !self.poll.is_spent(runner);
                let is_whole = self.runner.sweep(action, &mut self.inputs, which, show, goes_on);
                self.missed |= !is_whole;
                return;
            }
            Some(Choice::Any) => return self.choose(action, which + 1, visit),
            Some(Choice::Every) => {
                let slot = self.runner.program.inputs[action][which];
                let samples = choices[which..].contains(&Choice::Sampled);
                for value in slot.low..=slot.high {
                    if samples && self.tried > MOST_SAMPLED_COMBINATIONS {
                        self.missed = true;
                        return;
                    }
                    self.inputs[which] = value;
                    self.choose(action, which + 1, visit);
                }
                return;
            }
            Some(own @ Choice::Class(class)) => {
                let earlier = (0..which)
                    .filter(|other| choices[*other] == *own)
                    .map(|other| self.inputs[other]);
                let state = self.runner.state();
                let values = self.choices.symmetry.classes[*class].choices(state, earlier);
                self.missed |= values.is_none();
                (values.unwrap_or_default(), MOST_COMBINATIONS)
            }
            Some(Choice::Sampled) => {
                (samples(self.runner, action, &mut self.inputs, which), MOST_SAMPLED_COMBINATIONS)
            }
        };
        for value in values {
            if self.tried > limit {
                self.missed = true;
                return;
            }
            self.inputs[which] = value;
            self.choose(action, which + 1, visit);
        }
    }
}
