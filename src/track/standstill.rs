//! Whether anything more can happen in a configuration.

use super::branch::Branch;
use super::frame::Frame;
use super::rules::Rules;
use super::search::Cause;
use super::steps::Own;
use super::stop::{Outcome, Stop};
use crate::interpreter::Configuration;

impl Rules<'_> {
    /// Whether no input is specified, and no action, delivery or timeout is possible, now or after a
    /// wait. A `may action` does not count.
    pub fn is_stuck(&self, now: &Configuration) -> Outcome<bool> {
        let from = self.concrete(now);
        for cause in self.causes(&from) {
            let work = |branch: &mut Branch| {
                let Cause::Own(Own::Action(of, action)) = cause else {
                    return branch.make(cause, true).map(drop);
                };
                let machine = &self.model().components[of];
                branch.idle(None, None)?;
                let cells = branch.any_arguments(&machine.actions[action])?;
                let enabled = machine.forced(action).ok_or(Stop::Impossible)?;
                Frame::new(branch, of, cells).insist(&enabled, true)
            };
            let judge = |end: Outcome<Branch>| match end {
                Err(Stop::Unspecified) => Ok(()),
                Err(limit @ Stop::Limit(_)) => Err(limit),
                _ => Err(Stop::Impossible),
            };
            match self.branches(&from, work, judge) {
                Err(Stop::Impossible) => return Ok(false),
                outcome => outcome?,
            }
        }
        Ok(true)
    }
}
