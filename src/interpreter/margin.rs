//! Whether a step keeps away from every time bound and timeout, as it must on a real clock.

use distinguo_solvers::Number;

use super::{Configuration, Interpreter, Reaction};
use crate::step::Stimulus;

impl Interpreter<'_> {
    /// Whether the step would go the same way if it came earlier or later by less than the
    /// tolerance. `reaction` and `after` are what it gives on time.
    pub fn keeps_tolerance(
        &self,
        (before, stimulus): (&Configuration, &Stimulus),
        (reaction, after): (&Reaction, &Configuration),
        tolerance: &Number,
    ) -> bool {
        // A step may lie at exactly the tolerance from a bound.
        let margin = tolerance - &tolerance.checked_div(&100.into()).unwrap_or_default();
        let is_same = |other: Reaction| {
            other.halt.is_none()
                && (&other.fired, &other.outputs) == (&reaction.fired, &reaction.outputs)
        };
        let shifted = |shift: Number| {
            let mut now = before.clone();
            for machine in now.iter_mut() {
                machine.clock = (&machine.clock + &shift).max(Number::ZERO);
                machine.timers.iter_mut().flatten().for_each(|left| *left = &*left - &shift);
            }
            self.step(&mut now, stimulus)
        };
        margin.is_zero()
            || self.next_timeout(after).is_none_or(|next| next > margin)
                && match stimulus {
                    Stimulus::Wait(time) => {
                        let shorter = (time - &margin).max(Number::ZERO);
                        is_same(self.wait(&mut before.clone(), &shorter))
                    }
                    Stimulus::Input(_) => {
                        [margin.clone(), -&margin].map(shifted).into_iter().all(is_same)
                    }
                }
    }
}
