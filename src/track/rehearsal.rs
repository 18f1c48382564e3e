//! Tests for a model with choices, derived as if each choice went as the test wishes.

use distinguo_solvers::Number;

use super::constraints::Sign;
use super::possibility::Possibility;
use super::rules::Rules;
use super::search::{Cause, Plan, brink};
use super::steps::Own;
use crate::explore::{GoalId, tolerance};
use crate::step::{Step, Stimulus};

const EFFORT: usize = 100_000;
const MOST_STARTS: usize = 64;

/// A timeout that a test has given one instant of its range, with that and the earliest one.
type Range = ((Own, Number), Number);

impl Rules<'_> {
    /// Tests that reach goals, which are taken out of `open`.
    pub fn rehearse(&self, open: &mut Vec<GoalId>, tolerance: &Number) -> Vec<Vec<Step>> {
        let (mut tests, mut lost) = (Vec::new(), Vec::new());
        loop {
            self.watch([]);
            let starts = self.ends(&self.blank(), MOST_STARTS, |branch| branch.start());
            let (mut roots, mut steps): (Vec<Possibility>, _) =
                (starts.into_iter().map(|end| end.0).collect(), Vec::new());
            let (before, mut now, mut ranges) = (open.len(), Number::ZERO, Vec::new());
            while let Some((root, plan)) = self.search(roots.clone(), open, EFFORT) {
                open.retain(|goal| *goal != plan.goal);
                match self.act_out(&roots[root], &plan, &now, tolerance, &mut ranges) {
                    Some((more, end)) => {
                        steps.extend(more);
                        now = end.now.constant.clone();
                        roots = vec![end];
                    }
                    None => lost.push(plan.goal),
                }
            }
            if open.len() == before {
                open.append(&mut lost);
                return tests;
            }
            tests.extend((!steps.is_empty()).then_some(steps));
        }
    }

    fn act_out(
        &self,
        from: &Possibility,
        plan: &Plan,
        now: &Number,
        tolerance: &Number,
        ranges: &mut Vec<Range>,
    ) -> Option<(Vec<Step>, Possibility)> {
        let (mut at, mut now, mut steps) = (from.clone(), now.clone(), Vec::<Step>::new());
        let gap = tolerance::gap(tolerance);
        for (made, next) in plan.moves.iter().enumerate() {
            let outlook = self.outlook(&at, &plan.moves[made..], plan.goal)?;
            let (earliest, latest) = outlook.instants();
            let soon = earliest.iter().flat_map(|it| [it.clone(), it + &gap]);
            let wishes: Vec<Number> = match next.cause {
                Cause::Input(_) => [now.clone()].into_iter().chain(soon).collect(),
                Cause::Own(_) => {
                    latest.into_iter().chain([&now + &Number::ONE]).chain(soon).collect()
                }
            };
            let loose = outlook.first.clone();
            at = outlook.concrete(self, &wishes)?;
            let timed = self
                .ends(&loose, 1, |branch| branch.assume(&loose.now - &at.now, Sign::Zero))
                .pop()?
                .0;
            for ((step, end), (_, fixed)) in
                timed.timeouts().zip(at.timeouts()).filter(|it| it.0.1.known().is_none())
            {
                ranges.extend(
                    timed
                        .constraints
                        .ends(end)
                        .0
                        .map(|earliest| ((step, fixed.constant.clone()), earliest)),
                );
            }
            let (outputs, delay) = (self.take_outputs(&mut at), &at.now.constant - &now);
            let cells: Vec<Number> = at.pinned.drain(..).map(|cell| cell.constant).collect();
            let mut wait =
                |time: Number, outputs| steps.push(Step::new(Stimulus::Wait(time), Some(outputs)));
            match next.cause {
                Cause::Input(input) => {
                    if delay > Number::ZERO {
                        wait(delay, Vec::new());
                    }
                    steps.push(Step::new(
                        Stimulus::Input(self.model().first().inputs[input].message(&cells)),
                        Some(outputs),
                    ));
                }
                Cause::Own(_) if !self.is_timed => wait(Number::ONE, outputs),
                Cause::Own(step) => {
                    let range = ranges
                        .iter()
                        .rfind(|it| it.0 == (step, at.now.constant.clone()))
                        .map(|it| it.1.clone());
                    let quiet = range
                        .or(loose.constraints.ends(&loose.now).0)
                        .map(|it| &(&it - &brink(tolerance)) - &now)
                        .filter(|it| *it > Number::ZERO && !outputs.is_empty());
                    quiet.iter().for_each(|quiet| wait(quiet.clone(), Vec::new()));
                    wait(&delay - &quiet.unwrap_or_default(), outputs);
                }
            }
            now = at.now.constant.clone();
        }
        Some((steps, at))
    }
}
