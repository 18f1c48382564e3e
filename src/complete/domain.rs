//! The fault domain: which implementations a suite is sure to judge rightly.

use distinguo_solvers::Number;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::abstraction::Abstraction;
use super::checker::Hints;
use super::grid::{self, Timing};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::step::counted;
use crate::step::{Stimulus, WireTime};

const MOST_EXTRA_STATES: usize = 200;

/// How many states an implementation may have. For a timed model they are the states of the
/// minimal abstraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StateBound {
    /// This many more than the minimal specification.
    Extra(u32),
    /// This many in all.
    Total(u32),
}

impl StateBound {
    /// The extra states, beside a specification with so many.
    pub(super) fn extra(self, states: usize) -> Result<usize> {
        let extra = match self {
            Self::Extra(extra) => Some(extra as usize),
            Self::Total(total) => (total as usize).checked_sub(states),
        };
        match extra {
            Some(extra @ ..=MOST_EXTRA_STATES) => Ok(extra),
            Some(extra) => Err(Error::Limit(format!(
                "{extra} extra states are past the limit of {MOST_EXTRA_STATES}, and each one \
                 multiplies the suite by the number of inputs\ntry a smaller --extra-states or \
                 --max-states, or --cover for a weaker guarantee"
            ))),
            None => Err(Error::Usage(format!(
                "--max-states is below the {} of the minimal specification",
                counted(states, "state")
            ))),
        }
    }
}

/// The implementations that a complete suite is sure to judge rightly.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FaultDomain {
    /// The states of the minimal specification.
    pub states: usize,
    /// How many more an implementation may have.
    pub extra_states: usize,
    /// How many it may have in all.
    pub max_states: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) time: Option<TimeDomain>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct TimeDomain {
    step: WireTime,
    tick: WireTime,
    /// The B of FD_m(B). Without it, the domain has no timed guards.
    max_bound: Option<WireTime>,
    tolerance: WireTime,
    emitting_timeouts: bool,
    /// Whether all delays are covered for implementations that restart their clock every time.
    delays_off_grid: bool,
}

impl FaultDomain {
    pub(super) fn new(
        model: &Model,
        of: &Abstraction,
        timing: &Timing,
        bound: StateBound,
    ) -> Result<Self> {
        let states = of.mealy.states().len();
        let extra_states = bound.extra(states)?;
        let largest = timing.max_bound.as_ref().unwrap_or(&of.constants.largest);
        let time = of.grid.as_ref().map(|grid| TimeDomain {
            step: WireTime(grid.step.clone()),
            tick: WireTime(grid.tick.clone()),
            max_bound: grid.guards.then(|| WireTime(largest.clone())),
            tolerance: WireTime(timing.tolerance.clone()),
            emitting_timeouts: true,
            delays_off_grid: grid::always_restarts(model)
                && of.constants.are_multiples_of(&grid.step),
        });
        let max_states = u32::try_from(states + extra_states).unwrap_or(u32::MAX);
        Ok(Self { states, extra_states, max_states, time })
    }

    /// What gives this grid again.
    pub(super) fn timing(&self) -> Timing {
        let Some(time) = self.time.clone() else { return Timing::default() };
        Timing {
            time_step: Some(time.step.0),
            max_bound: time.max_bound.map(|bound| bound.0),
            tolerance: time.tolerance.0,
        }
    }

    /// The guarantee in words.
    pub(super) fn describe(&self, model: &Model, of: &Abstraction) -> String {
        let (name, most) = (model.name(), counted(self.max_states, "state"));
        let verdict = if of.mealy.is_complete() {
            format!("fails unless it is equivalent to {name}")
        } else {
            format!("fails unless it conforms to {name} wherever that is specified")
        };
        let Some(time) = &self.time else {
            let kind = if model.first().is_moore { "Moore machine" } else { "implementation" };
            return format!("Every {kind} with at most {most} {verdict}.");
        };
        let (step, tick, m) = (&time.step.0, &time.tick.0, self.max_states);
        let domain = match &time.max_bound {
            Some(WireTime(bound)) => {
                format!("FD_{m}({bound}): timed guards and timeouts up to {bound}")
            }
            None => format!("FD_{m}: timeouts, no timed guards"),
        };
        let constants =
            if *step == Number::ONE { "integers".into() } else { format!("multiples of {step}") };
        let delays = if !time.tolerance.0.is_zero() {
            format!(
                "It must restart its one clock on every transition. Delays that are exact \
                 multiples of {step} are skipped, to keep the tolerance."
            )
        } else if time.delays_off_grid {
            format!(
                "Delays that are not multiples of {tick} are covered only if it restarts its one \
                 clock on every transition."
            )
        } else {
            format!("Only delays that are multiples of {tick} are covered.")
        };
        format!(
            "Every implementation whose minimal abstraction has at most {most} {verdict}. Its \
             constants are {constants}, and its timeouts may emit ({domain}). {delays}"
        )
    }
}

/// [`Hints`] as a suite's header holds them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct WireHints {
    state_cover: Vec<(usize, Stimulus)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    separable_sets: Vec<Vec<usize>>,
}

impl WireHints {
    pub fn new(hints: &Hints, of: &Abstraction) -> Self {
        let links = hints.state_cover.iter().map(|(at, input)| (*at, of.stimuli[*input].clone()));
        Self { state_cover: links.collect(), separable_sets: hints.separable_sets.clone() }
    }

    /// `None` if they name an input that the model lacks.
    pub fn resolve(self, of: &Abstraction) -> Option<Hints> {
        let link = |(at, stimulus)| Some((at, of.input(&stimulus)?));
        let state_cover = self.state_cover.into_iter().map(link).collect::<Option<_>>()?;
        Some(Hints { state_cover, separable_sets: self.separable_sets })
    }
}
