//! The next step to send, given all that the model may be in.

use distinguo_solvers::Number;

use super::possibility::Possibility;
use super::rules::{Rules, Window};
use super::search::{Cause, Plan, brink};
use super::steps::Own;
use super::tracker::Tracker;
use crate::explore::{GoalId, tolerance};
use crate::model::InputId;
use crate::step::{Message, Stimulus};

/// How many of the tracker's possibilities are planned from.
const MOST_ROOTS: usize = 8;
/// How often arguments are drawn until every possibility specifies them.
const DRAWS: usize = 4;
/// How many waits a plan may spend on one move.
const MOST_WAITS: usize = 12;
/// One wait may bring this many of a plan's moves.
const MOST_PASSED: usize = 3;
/// On a real clock, a range of deadlines is waited through in this many parts.
const PARTS: i64 = 6;

/// Why a plan ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detour {
    /// The model has gone another way.
    Declined,
    /// Its next input is not specified in all that the model may be in.
    Unspecified,
}

/// It proposes only inputs that are specified in all that the model may be in.
pub(crate) struct Planner<'p> {
    pub tracker: &'p Tracker<'p>,
    /// When the next step begins, as well as is known.
    pub now: Number,
    /// When an input that is sent now may arrive.
    pub arrival: Window,
}

impl Planner<'_> {
    fn rules(&self) -> &Rules<'_> {
        self.tracker.rules
    }

    /// How far a wait ends from a deadline that it is not meant to meet.
    fn margin(&self) -> Number {
        &self.arrival.latest - &self.arrival.earliest
    }

    /// Some of what it may be in now, if nothing more has come.
    fn present(&self) -> Vec<Possibility> {
        let (rules, mut all) = (
            self.rules(),
            Vec::from_iter(self.tracker.found.all.iter().filter(|it| it.owed.is_empty())),
        );
        rules.random.borrow_mut().shuffle(&mut all);
        let now =
            |from| rules.ends(from, 1, |branch| branch.idle(Some(&self.now), Some(&self.now)));
        all.into_iter().flat_map(now).map(|end| end.0).take(MOST_ROOTS).collect()
    }

    fn roots(&self) -> Vec<Possibility> {
        let present = self.present();
        if present.is_empty() {
            self.tracker.found.all.iter().take(MOST_ROOTS).cloned().collect()
        } else {
            present
        }
    }

    /// A wait, if a timeout is due but may still be within the tolerance.
    pub fn overdue(&self) -> Option<Stimulus> {
        let margin = self.margin();
        (!margin.is_zero() && self.present().is_empty()).then_some(Stimulus::Wait(margin))
    }

    pub fn plan(&self, goals: &[GoalId], effort: usize) -> Option<Plan> {
        self.rules().search(self.roots(), goals, effort).map(|found| found.1)
    }

    /// The plan's next step.
    pub fn follow(&self, plan: &mut Plan) -> Result<Stimulus, Detour> {
        let (rules, roots) = (self.rules(), self.roots());
        let own = plan.moves.iter().take_while(|it| matches!(it.cause, Cause::Own(_))).count();
        let passed = (0..=own.min(MOST_PASSED)).rev();
        let outlook = |passed: usize| {
            roots.iter().find_map(|root| rules.outlook(root, &plan.moves[passed..], plan.goal))
        };
        let (passed, found) = passed
            .into_iter()
            .find_map(|passed| Some((passed, outlook(passed)?)))
            .ok_or(Detour::Declined)?;
        // Waiting on for a step that emits nothing would show nothing.
        let patience = if matches!(plan.moves[passed].cause, Cause::Own(Own::Action(..)))
            && found.first.owed.is_empty()
        {
            2
        } else {
            MOST_WAITS
        };
        let earliest = found.instants().0;
        let stimulus = match plan.moves[passed].cause {
            Cause::Own(step) => self.wait_for(step, found.first.constraints.ends(&found.first.now)),
            Cause::Input(input) => {
                let soon = earliest
                    .iter()
                    .flat_map(|it| [it.clone(), it + &tolerance::gap(&self.margin())]);
                let wishes: Vec<Number> = [self.now.clone()].into_iter().chain(soon).collect();
                let outlooks =
                    [found].into_iter().chain((1..DRAWS).filter_map(|_| outlook(passed)));
                outlooks
                    .filter_map(|it| it.concrete(rules, &wishes))
                    .find_map(|first| self.send(input, &first))
                    .ok_or(Detour::Unspecified)?
            }
        };
        let made = passed + usize::from(stimulus.time().is_none());
        plan.waits = if made > 0 { 0 } else { plan.waits } + usize::from(stimulus.time().is_some());
        plan.moves.drain(..made);
        (plan.waits <= patience).then_some(stimulus).ok_or(Detour::Declined)
    }

    /// The input with the pinned arguments if it is due now, and otherwise the wait for it.
    fn send(&self, input: InputId, concrete: &Possibility) -> Option<Stimulus> {
        let delay = &concrete.now.constant - &self.now;
        if self.rules().is_timed && delay > Number::ZERO {
            return Some(Stimulus::Wait(delay));
        }
        let cells: Vec<Number> = concrete.pinned.iter().map(|cell| cell.constant.clone()).collect();
        let message = self.rules().model().first().inputs[input].message(&cells);
        self.is_specified(&message).then_some(Stimulus::Input(message))
    }

    pub fn is_specified(&self, message: &Message) -> bool {
        self.rules().watch([]);
        self.tracker.input(message, &self.arrival).is_ok_and(|next| !next.is_empty())
    }

    /// A wait does not say when its outputs came. So one ends just before the step may come, and
    /// another once it must have.
    fn wait_for(
        &self,
        step: Own,
        (earliest, latest): (Option<Number>, Option<Number>),
    ) -> Stimulus {
        let (margin, earliest) = (self.margin(), earliest.unwrap_or_default());
        let (gap, now) = (tolerance::gap(&margin), &self.now);
        let end = match (step, latest.filter(|_| self.rules().is_timed)) {
            _ if &earliest - &brink(&margin) > now + &margin => &earliest - &brink(&margin),
            (Own::Timeout(..), Some(latest)) if margin.is_zero() => latest,
            (Own::Timeout(..), Some(latest)) => {
                let part =
                    (&latest - &earliest).checked_div(&PARTS.into()).unwrap_or_default().ceil();
                (&latest + &margin).min(now + &part.max(&gap * &4.into()))
            }
            (_, latest) => latest
                .into_iter()
                .filter(|it| it > now)
                .fold(&earliest.max(now.clone()) + &Number::ONE, Ord::min),
        };
        Stimulus::Wait(if end > *now { &end - now } else { gap })
    }

    /// A step at random, in which each test of the model is as likely to hold as not. `None` if no step
    /// can show anything more. With `prefers_waiting` it waits if that may.
    pub fn wander(&self, prefers_waiting: bool) -> Option<Stimulus> {
        let rules = self.rules();
        let root = self.roots().into_iter().next()?;
        let mut causes = rules.causes(&root);
        causes.sort_by_key(|cause| {
            matches!(cause, Cause::Own(_)) != prefers_waiting
                && !(prefers_waiting && rules.is_timed)
        });
        let attempts = causes
            .iter()
            .map(|it| (*it, prefers_waiting))
            .chain(causes.iter().map(|it| (*it, !prefers_waiting)));
        attempts.into_iter().find_map(|(cause, waits)| {
            rules.watch([]);
            let draw = |_| {
                rules
                    .ends(&root, 1, |branch| {
                        branch.make(cause, waits).map(|cells| branch.at.pinned = cells)
                    })
                    .pop()
            };
            (0..DRAWS).map_while(draw).find_map(|(mut end, _)| match cause {
                Cause::Own(step) => Some(self.wait_for(step, end.constraints.ends(&end.now))),
                Cause::Input(input) => {
                    let earliest = end.constraints.ends(&end.now).0.unwrap_or_default();
                    end.fix(&rules.sample(&end)?);
                    // On a real clock, waiting on when nothing changes any more only costs time.
                    if !self.margin().is_zero() {
                        end.now =
                            end.now.constant.min(&earliest + &(&self.margin() * &4.into())).into();
                    }
                    self.send(input, &end)
                }
            })
        })
    }

    /// True once in so many times.
    pub fn chance(&self, times: usize) -> bool {
        self.rules().below(times) == 0
    }
}
