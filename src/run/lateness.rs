//! Whether time can explain a wrong answer: would the model have given it, had the steps come as
//! late as they did?

use std::collections::BTreeSet;

use distinguo_solvers::Number;
use rustc_hash::FxHashSet;

use super::oracle::Oracle;
use crate::interpreter::Configuration;
use crate::step::{Message, Step, Stimulus, admits};

/// With more timings than this to follow, the answer gets the benefit of the doubt.
const MOST_TIMINGS: usize = 20_000;
/// The same, for timeouts within one lag.
const MOST_TIMEOUTS: usize = 1_000;

/// Where the model may be after the steps so far, at one of their possible timings.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Timing {
    now: Configuration,
    /// How far its time is past the schedule.
    offset: Number,
    /// What timeouts have emitted and the adapter has not yet reported.
    owed: Vec<Message>,
}

impl Oracle<'_> {
    /// `lags` says how late each step was answered, and `actual` is the last one's answer.
    pub fn explains(&self, steps: &[Step], actual: Option<&[Message]>, lags: &[Number]) -> bool {
        let start = Timing { now: self.start.clone(), offset: Number::ZERO, owed: Vec::new() };
        let mut timings = FxHashSet::from_iter([start]);
        for (at, (step, lag)) in steps.iter().zip(lags).enumerate() {
            let answer = if at + 1 == steps.len() { actual } else { step.outputs.as_deref() };
            for timing in std::mem::take(&mut timings) {
                // The model allows anything once it has halted.
                let Some(next) = self.onward(&timing, &step.stimulus, lag) else { return true };
                timings.extend(next.into_iter().filter_map(|(timing, outputs)| {
                    admits(Some(&outputs), answer).then_some(timing)
                }));
                if timings.len() > MOST_TIMINGS {
                    return true;
                }
            }
        }
        !timings.is_empty()
    }

    /// Each way in which the step may go, with the adapter's answer. `None` if one of them halts.
    fn onward(
        &self,
        from: &Timing,
        stimulus: &Stimulus,
        lag: &Number,
    ) -> Option<Vec<(Timing, Vec<Message>)>> {
        let reported = |mut timing: Timing| {
            let outputs = std::mem::take(&mut timing.owed);
            (timing, outputs)
        };
        if let Stimulus::Wait(time) = stimulus {
            // What holds up the adapter may hold up the implementation's timers as well.
            let offset = &from.offset - time;
            let shortest = (&-lag - &offset).max(Number::ZERO);
            let early = self.waited(&Timing { offset, ..from.clone() }, &shortest)?;
            return Some(self.delays(&early, lag)?.into_iter().map(reported).collect());
        }
        let mut ways = Vec::new();
        for mut timing in self.delays(from, lag)? {
            let reaction = self.interpreter.step(&mut timing.now, stimulus);
            let own = self.interpreter.outputs(&reaction).filter(|_| reaction.halt.is_none())?;
            // An adapter reports a timeout with the input that it came close to, or with the next wait.
            ways.push((timing.clone(), own.clone()));
            timing.owed.extend(own);
            let later = self.delays(&timing, lag)?.into_iter();
            let emitting = later.filter(|later| later.owed.len() > timing.owed.len());
            ways.extend(emitting.chain([timing.clone()]).map(reported));
        }
        Some(ways)
    }

    /// The timings up to an offset of `lag`: at both ends, on the schedule, on each bound and
    /// timeout, and between each two of those.
    fn delays(&self, from: &Timing, lag: &Number) -> Option<Vec<Timing>> {
        let (mut all, mut last) = (vec![from.clone()], from.clone());
        for _ in 0..MOST_TIMEOUTS {
            let room = lag - &last.offset;
            if room <= Number::ZERO {
                return Some(all);
            }
            let end = self.interpreter.next_timeout(&last.now).into_iter().fold(room, Ord::min);
            let inner = self.interpreter.bounds_ahead(&last.now).into_iter().chain([-&last.offset]);
            let mut instants: BTreeSet<_> =
                inner.filter(|at| Number::ZERO < *at && *at < end).collect();
            instants.insert(end);
            let (base, mut before) = (last.clone(), Number::ZERO);
            for instant in instants {
                all.push(self.waited(&base, &(&before + &instant).checked_div(&2.into())?)?);
                last = self.waited(&base, &instant)?;
                all.push(last.clone());
                before = instant;
            }
        }
        None
    }

    fn waited(&self, from: &Timing, time: &Number) -> Option<Timing> {
        let mut timing = Timing { offset: &from.offset + time, ..from.clone() };
        let reaction = self.interpreter.wait(&mut timing.now, time);
        timing.owed.extend(self.interpreter.outputs(&reaction)?);
        reaction.halt.is_none().then_some(timing)
    }
}
