//! The grid on which time passes in a timed machine's abstraction.

use distinguo_solvers::Number;

use super::remaining::{Readings, common_divisor};
use crate::error::{Error, Result};
use crate::model::{Machine, Model, Transition};

/// What is asked of the grid of an abstraction. With either, even an untimed model counts as timed.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    /// The implementation's time constants are multiples of this.
    pub time_step: Option<Number>,
    /// The implementation may have timed guards, with constants up to this.
    pub max_bound: Option<Number>,
    pub(super) tolerance: Number,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Grid {
    /// The implementation's constants are taken to be multiples of this.
    pub step: Number,
    /// Whether the implementation may have timed guards.
    pub guards: bool,
    pub tick: Number,
    /// The wait after the reset and after each input that moves the ticks off all bounds and
    /// deadlines: half a step with a tolerance, and otherwise 0.
    pub lead: Number,
}

impl Grid {
    pub fn new(model: &Model, timing: &Timing, readings: &Readings, step: Number) -> Self {
        let has_guards = |machine: &Machine| machine.transitions.iter().any(|t| t.at.is_some());
        let guards = timing.max_bound.is_some()
            || readings.are_guards
            || model.components.iter().any(has_guards);
        let half = step.checked_div(&2.into()).unwrap_or_default();
        let (tick, lead) = match (timing.tolerance.is_zero(), guards) {
            (true, true) => (half, Number::ZERO),
            (true, false) => (step.clone(), Number::ZERO),
            (false, _) => (step.clone(), half),
        };
        Self { step, guards, tick, lead }
    }
}

/// The bounds, deadlines and timer values that an unfolding has met, and what timers are compared with.
#[derive(Clone, Debug, Default)]
pub(super) struct Constants {
    /// Their greatest common divisor; 0 if there are none.
    pub divisor: Number,
    pub largest: Number,
}

impl Constants {
    pub fn note(&mut self, time: &Number) {
        if *time > Number::ZERO {
            self.divisor = common_divisor(&self.divisor, time);
            self.largest = self.largest.clone().max(time.clone());
        }
    }

    pub fn are_multiples_of(&self, step: &Number) -> bool {
        self.divisor.checked_div(step).is_some_and(|quotient| quotient.is_integer())
    }

    /// The flag that would shrink an abstraction.
    pub fn coarsening(&self, grid: &Grid) -> String {
        if self.divisor > grid.step {
            format!("--time-step {}", self.divisor)
        } else {
            "a larger --time-step".into()
        }
    }
}

/// Whether the model has one clock, which every transition restarts. A delay then matters only
/// through the interval between two steps of the grid that it falls in.
pub(super) fn always_restarts(model: &Model) -> bool {
    let machine = model.first();
    let restarts = |t: &Transition| t.restarts_clock() || !machine.reads_clock(t.source);
    !model.is_timed()
        || model.components.len() == 1
            && machine.timers.is_empty()
            && machine.transitions.iter().all(restarts)
}

impl Timing {
    pub(super) fn applies_to(&self, model: &Model) -> bool {
        model.is_timed() || self.time_step.is_some() || self.max_bound.is_some()
    }

    /// Refuses what cannot be met whatever the constants are.
    pub(super) fn check_model(&self, model: &Model) -> Result<()> {
        if self.time_step.as_ref().is_some_and(|step| *step <= Number::ZERO) {
            return Err(Error::Usage("--time-step must be above 0".into()));
        }
        if !self.tolerance.is_zero() && !always_restarts(model) {
            return Err(Error::Usage(
                "a complete suite can keep a --tolerance only if the model has one clock and \
                 restarts it on every transition; use --cover mutants, or a virtual clock"
                    .into(),
            ));
        }
        Ok(())
    }

    pub(super) fn check_constants(&self, grid: &Grid, constants: &Constants) -> Result<()> {
        let Constants { divisor, largest } = constants;
        if let Some(bound) = self.max_bound.as_ref().filter(|bound| *bound < largest) {
            let message = format!("--max-bound {bound} is below the model's own {largest}");
            return Err(Error::Usage(message));
        }
        let fits = self.tolerance <= grid.lead && constants.are_multiples_of(&grid.step);
        if !self.tolerance.is_zero() && !fits {
            return Err(Error::Usage(format!(
                "--tolerance {} needs a --time-step of at least twice that, which divides the \
                 model's constants; their greatest common divisor is {divisor}",
                self.tolerance
            )));
        }
        Ok(())
    }
}
