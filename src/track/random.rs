//! A model that makes its choices at random.

use distinguo_solvers::Number;

use super::branch::Branch;
use super::linear::Linear;
use super::possibility::Possibility;
use super::rules::{Purpose, Rules};
use super::steps::Own;
use super::stop::{Outcome, Stop};
use crate::model::ComponentId;
use crate::step::{Message, Stimulus};

/// How many actions one step may bring.
const MOST_ACTIONS: usize = 3;
const MOST_TIMEOUTS: usize = 1_000_000;

/// Outputs, each with its instant.
pub(crate) type Timed = Vec<(Message, Number)>;

/// One configuration, with no hidden value.
pub(crate) struct RandomRun<'r> {
    rules: &'r Rules<'r>,
    at: Possibility,
    pub now: Number,
}

impl Rules<'_> {
    /// Takes the owed outputs of a possibility without hidden values, in an order that it allows.
    pub(super) fn take_outputs(&self, from: &mut Possibility) -> Vec<Message> {
        let count = from.owed.len();
        let next = |_| {
            let owed = from.take_owed(self.below(from.next_owed().len()));
            let cells: Vec<Number> = owed.cells.into_iter().map(|cell| cell.constant).collect();
            self.model().last().outputs[owed.output].message(&cells)
        };
        (0..count).map(next).collect()
    }
}

impl<'r> RandomRun<'r> {
    pub fn start(rules: &'r Rules) -> Outcome<(Self, Timed)> {
        let (mut run, mut outputs) =
            (Self { rules, at: rules.blank(), now: Number::ZERO }, Vec::new());
        run.take(|branch| branch.start(), &mut outputs)?;
        Ok((run, outputs))
    }

    pub fn step(&mut self, stimulus: &Stimulus) -> Outcome<Timed> {
        let (rules, mut outputs) = (self.rules, Vec::new());
        if let Stimulus::Input(message) | Stimulus::Action(message) = stimulus {
            let (input, cells) = rules
                .interpreter
                .accepted(ComponentId::default(), message)
                .filter(|_| matches!(stimulus, Stimulus::Input(_)))
                .ok_or(Stop::Unspecified)?;
            self.take(
                |branch| branch.input(input, cells.iter().cloned().map(Linear::from).collect()),
                &mut outputs,
            )?;
        }
        let end = stimulus.time().map_or(self.now.clone(), |time| &self.now + time);
        let mut actions =
            rules.below(MOST_ACTIONS + 1).saturating_sub(usize::from(end == self.now));
        let mut is_stuck = false;
        for _ in 0..MOST_TIMEOUTS {
            let mut steps = rules.own_steps(&self.at, Some(&end));
            // A message that is due must leave its channel before more time can pass.
            let is_forced = |step: &Own| matches!(step, Own::Action(of, _) if is_stuck && rules.model().components[*of].channel().is_some());
            steps.retain(|step| actions > 0 || matches!(step, Own::Timeout(..)) || is_forced(step));
            rules.random.borrow_mut().shuffle(&mut steps);
            let mut taken = None;
            for step in steps {
                match self.take(|branch| branch.own(step, Some(&end)), &mut outputs) {
                    Err(Stop::Impossible) => continue,
                    outcome => taken = Some(outcome.map(|()| step)?),
                }
                break;
            }
            match taken {
                Some(step) => {
                    (actions, is_stuck) = (
                        actions.saturating_sub(usize::from(matches!(step, Own::Action(..)))),
                        false,
                    )
                }
                None => match self.take(|branch| branch.idle(Some(&end), Some(&end)), &mut outputs)
                {
                    Err(Stop::Impossible) if !is_stuck => is_stuck = true,
                    outcome => {
                        self.now = end;
                        return outcome.map(|()| outputs);
                    }
                },
            }
        }
        Err(Stop::Limit("more than a million timeouts fire in one wait"))
    }

    fn take(
        &mut self,
        work: impl Fn(&mut Branch) -> Outcome<()>,
        outputs: &mut Timed,
    ) -> Outcome<()> {
        let (rules, mut first) = (self.rules, Err(Stop::Impossible));
        let _ = rules.for_purpose(Purpose::Simulating, || {
            rules.branches(&self.at, work, |end| {
                first = end.map(|it| it.at);
                Err(Stop::Impossible)
            })
        });
        let mut end = first?;
        end.fix(
            &rules.sample(&end).ok_or(Stop::Limit("Z3 found no values for the model's choices"))?,
        );
        let instant = end.now.constant.clone().max(self.now.clone());
        outputs.extend(
            rules.take_outputs(&mut end).into_iter().map(|output| (output, instant.clone())),
        );
        self.at = end;
        Ok(())
    }
}
