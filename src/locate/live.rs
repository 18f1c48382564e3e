//! Experimenting on a running implementation.

use std::time::{Duration, Instant};

use distinguo_solvers::Budget;

use super::hypotheses::{Hypotheses, HypothesisId};
use super::recorder::{Recorder, outputs_of};
use super::strategy::{Aim, Move, Position, Strategy};
use super::unfolding::StimulusId;
use super::{Ambiguity, Cost, Diagnosis, LocateOptions};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::run::{Answer, Clock, Implementation};
use crate::step::{Params, Stimulus};
use crate::suite::Test;
use crate::units::TimeUnit;

/// Runs the `leads` until one fails, and then experiments of its own. With a unit, the
/// implementation has a real clock.
pub(crate) fn diagnose(
    system: &Model,
    params: &Params,
    options: &LocateOptions,
    leads: impl Iterator<Item = Result<Test>>,
    (implementation, unit): (impl Implementation, Option<TimeUnit>),
) -> Result<Diagnosis> {
    let hypotheses = Hypotheses::for_request(system, params, options)?;
    let mut inquiry = Inquiry::new(&hypotheses, system, options)?;
    let (interrupt, thinking) = (options.search.interrupt.clone(), options.search.timeout);
    let unit = unit.filter(|_| system.is_timed());
    let clock = Clock { unit, tolerance: options.tolerance.clone() };
    let recorder = Recorder::new(implementation, inquiry.strategy.unfolding.start_outputs(), clock);
    let mut session = Session { recorder, interrupt, thinking };
    session.follow(&mut inquiry, leads)?;
    let aim = Aim::from(options.precision);
    let mut ambiguity = session.experiment(&mut inquiry, aim)?;

    let stopped = session.interrupt.within(session.thinking).stop_reason();
    let mut confirmation = Cost::default();
    let explained = inquiry.position.block.hypotheses().next().filter(|_| options.confirm);
    if let Some(first) = explained.filter(|first| *first != HypothesisId::SPECIFICATION) {
        let before = session.recorder.log.len();
        session.thinking = session.thinking.max(thinking / 4);
        session.look_for_more(&hypotheses, system, first, options)?;
        confirmation = Cost::of(&session.recorder.log[before..]);
        let left = inquiry.position.block.0.len();
        for (request, answer) in &session.recorder.log[before..] {
            inquiry.learn(request.as_ref(), answer)?;
        }
        if inquiry.position.block.0.len() < left {
            ambiguity = session.experiment(&mut inquiry, aim)?;
        }
    }

    let left = inquiry.position.block.hypotheses();
    let explanations = left.filter_map(|hypothesis| hypotheses.explain(hypothesis)).collect();
    session.recorder.finish()?;
    let Recorder { log, failure, fell_behind, .. } = session.recorder;
    let Cost { inputs, waits, resets } = Cost::of(&log);
    Ok(Diagnosis {
        hypotheses: hypotheses.ids().len() - 1,
        params: params.clone(),
        cost: Cost {
            inputs: inputs - confirmation.inputs,
            waits: waits - confirmation.waits,
            resets: resets - confirmation.resets,
        },
        confirmation,
        fell_behind,
        stopped,
        certificate: inquiry.strategy.certificate(),
        ..Diagnosis::new(system.name(), failure, explanations, ambiguity, &hypotheses.components())
    })
}

/// One set of hypotheses, and what the answers have left of it.
struct Inquiry<'h> {
    strategy: Strategy<'h>,
    /// It gives the answers their types.
    system: &'h Model,
    position: Position,
    /// The position is that of an implementation that has just been reset, and this one has not.
    needs_reset: bool,
}

impl<'h> Inquiry<'h> {
    fn new(hypotheses: &'h Hypotheses, system: &'h Model, options: &LocateOptions) -> Result<Self> {
        let mut strategy = Strategy::new(hypotheses, options)?;
        Ok(Self { position: strategy.start()?, strategy, system, needs_reset: true })
    }

    /// Drops the hypotheses that disagree with the answer to a step, or to a reset.
    fn learn(&mut self, request: Option<&Stimulus>, answer: &Answer) -> Result<()> {
        let (unfolding, position) = (&mut self.strategy.unfolding, &mut self.position);
        let given = outputs_of(answer)
            .map(|all| all.iter().map(|it| self.system.typed_output(it)).collect());
        let Some(stimulus) = request else {
            if !std::mem::take(&mut self.needs_reset) {
                position.reset(unfolding)?;
            }

            position.block.0.retain(|member| {
                member.at.is_none() || unfolding.initialise(member.hypothesis).1 == given
            });
            return Ok(());
        };
        let letter = unfolding.letter(stimulus.clone());
        let forecast = position.block.forecast(letter, unfolding)?;
        position.observe(letter, &forecast, Some(unfolding.response(given)));
        Ok(())
    }
}

struct Session<I> {
    recorder: Recorder<I>,
    interrupt: Budget,
    /// The time that is left for searches.
    thinking: Duration,
}

impl<I: Implementation> Session<I> {
    /// Sends a letter, or a reset. It is `false` if the run was interrupted.
    fn ask(&mut self, inquiry: &mut Inquiry, letter: Option<StimulusId>) -> Result<bool> {
        let unfolding = &mut inquiry.strategy.unfolding;
        let stimulus = letter.map(|letter| unfolding.stimulus(letter).clone());
        let answer = match letter.zip(stimulus.as_ref()) {
            None => self.recorder.reset()?,
            Some((letter, stimulus)) => {
                let specified =
                    inquiry.position.block.sample(1).forecast(letter, unfolding)?.specified();
                self.recorder.send(stimulus, specified.and_then(|own| unfolding.outputs(own)))?
            }
        };
        answer.map_or(Ok(false), |answer| inquiry.learn(stimulus.as_ref(), &answer).map(|()| true))
    }

    /// Runs tests, as far as the model covers them, until one fails.
    fn follow(
        &mut self,
        inquiry: &mut Inquiry,
        leads: impl Iterator<Item = Result<Test>>,
    ) -> Result<()> {
        for lead in leads {
            if self.recorder.failure.is_some() || !self.ask(inquiry, None)? {
                break;
            }
            for step in lead?.steps {
                let unfolding = &mut inquiry.strategy.unfolding;
                let letter = unfolding.letter(step.stimulus);
                let forecast = inquiry.position.block.sample(1).forecast(letter, unfolding)?;
                if forecast.specified().is_none() || !self.ask(inquiry, Some(letter))? {
                    break;
                }
            }
        }
        Ok(())
    }

    fn experiment(&mut self, inquiry: &mut Inquiry, aim: Aim) -> Result<Ambiguity> {
        loop {
            let letter = match inquiry.needs_reset {
                true => None,
                false => {
                    let (began, budget) = (Instant::now(), self.interrupt.within(self.thinking));
                    let next = inquiry.strategy.next(&mut inquiry.position, aim, &budget)?;
                    self.thinking = self.thinking.saturating_sub(began.elapsed());
                    match next {
                        Move::Stop(ambiguity) => return Ok(ambiguity),
                        Move::Retry => continue,
                        Move::Reset => None,
                        Move::Send(letter) => Some(letter),
                    }
                }
            };
            if !self.ask(inquiry, letter)? {
                return Ok(Ambiguity::Undecided);
            }
        }
    }

    /// Takes a diagnosis as the model, and looks for one more fault in any component. An
    /// implementation that is outside the hypotheses can agree with one of them on a few tests.
    fn look_for_more(
        &mut self,
        hypotheses: &Hypotheses,
        system: &Model,
        diagnosis: HypothesisId,
        options: &LocateOptions,
    ) -> Result<()> {
        let mut options = LocateOptions { max_faults: 1, ..options.clone() };
        options.search.certificate = false;
        let anywhere = LocateOptions { suspects: Vec::new(), ..options.clone() };
        let further = match Hypotheses::new(hypotheses.model(diagnosis), &anywhere) {
            Err(Error::Limit(_)) => Hypotheses::new(hypotheses.model(diagnosis), &options)?,
            further => further?,
        };
        self.experiment(&mut Inquiry::new(&further, system, &options)?, Aim::Failure).map(drop)
    }
}
