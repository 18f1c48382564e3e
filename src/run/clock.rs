//! Real time, and how far a test falls behind its schedule.

use std::time::{Duration, Instant};

use distinguo_solvers::Number;

use crate::step::Stimulus;
use crate::suite::Header;
use crate::units::TimeUnit;

/// How the time of a model relates to real time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock {
    /// `None` for a virtual clock.
    pub unit: Option<TimeUnit>,
    /// How far the steps keep from every bound and deadline, in the model's unit.
    pub tolerance: Number,
}

impl Clock {
    /// The clock on which a suite or a plan runs.
    pub fn of(header: &Header, unit: Option<TimeUnit>) -> Self {
        Self { unit, tolerance: header.tolerance.clone().map(|time| time.0).unwrap_or_default() }
    }

    /// The schedule of a test that starts now.
    pub fn schedule(&self) -> Schedule {
        let (due, lags) = Default::default();
        Schedule { clock: self.clone(), start: Instant::now(), due, lags }
    }
}

pub(crate) struct Schedule {
    clock: Clock,
    start: Instant,
    due: Duration,
    /// How late each step was answered.
    lags: Vec<Duration>,
}

impl Schedule {
    /// Notes that a step has just been answered.
    pub fn note(&mut self, stimulus: &Stimulus) {
        let Some(unit) = &self.clock.unit else { return };
        if let Stimulus::Wait(time) = stimulus {
            self.due = self.due.saturating_add(unit.duration(time));
        }
        self.lags.push(self.start.elapsed().saturating_sub(self.due));
    }

    /// The largest lag so far, if it is past the tolerance. An adapter that is far ahead of the
    /// schedule has a virtual clock, on which nothing is late.
    pub fn lag(&self) -> Option<Duration> {
        let allowed = self.clock.unit.as_ref()?.duration(&self.clock.tolerance);
        let is_real = self.start.elapsed() >= self.due / 2;
        self.lags.iter().copied().max().filter(|lag| *lag > allowed && is_real)
    }

    /// The lag of each step, in the model's unit.
    pub fn lags(&self) -> Vec<Number> {
        let unit = self.clock.unit.iter();
        unit.flat_map(|unit| self.lags.iter().map(|lag| unit.count(*lag))).collect()
    }
}
