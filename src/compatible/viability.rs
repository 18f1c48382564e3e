//! Can the environment let time pass for ever without a step that fails?
//!
//! Both answers come from reachability. It can if waiting alone never fails, from the start or
//! after some run, or if a run returns to a configuration after time has passed. It cannot if no
//! run lasts longer than some time.

use distinguo_solvers::{Budget, Number, Sort, Term};

use crate::error::Result;
use crate::interpreter::{Configuration, Interpreter};
use crate::model::{InputId, Model};
use crate::query::{ActionKind, Answer, Answers, Effort, Ending, Options, Query, Question, Trace};
use crate::step::{Params, Step};

/// The first round of the search for a cycle. Each later attempt gets one more.
const FIRST_ROUNDS: u32 = 6;

pub(super) enum Prospect {
    /// After these steps the environment can wait, or repeat some of them, for ever.
    Viable(Vec<Step>),
    Doomed {
        /// No run lasts this long.
        within: Number,
        /// What happens if the environment only waits.
        silence: Box<Trace>,
    },
    Unknown,
}

pub(super) struct Game<'g> {
    /// All its params are fixed.
    pub model: &'g Model,
    pub options: &'g Options,
    pub start: Configuration,
}

impl<'g> Game<'g> {
    pub fn new(model: &'g Model, options: &'g Options) -> Result<Self> {
        Ok(Self { model, options, start: Interpreter::new(model, &Params::new())?.start()? })
    }

    pub fn prospect(&self, from: &Configuration, budget: &Budget) -> Result<Prospect> {
        let (is_safe, silence) = self.silence(from, budget)?;
        if is_safe {
            return Ok(Prospect::Viable(Vec::new()));
        }
        let Some(runs) = self.runs(std::slice::from_ref(from), budget) else {
            return Ok(Prospect::Unknown);
        };
        let waits =
            silence.iter().flat_map(|trace| &trace.steps).filter_map(|step| step.stimulus.time());
        let mut horizon = waits.fold(Number::ZERO, |sum, time| &sum + time).max(Number::ONE);
        for rounds in (FIRST_ROUNDS..).take_while(|_| !budget.is_spent()) {
            let share = budget.within(budget.remaining() / 3);
            let lasting = self.solve(lasting(runs.clone(), None, &horizon), rounds + 4, &share);
            if lasting.of(&()) == Answer::Unreachable {
                let doomed =
                    |silence: Trace| Prospect::Doomed { within: horizon, silence: silence.into() };
                return Ok(silence.map_or(Prospect::Unknown, doomed));
            }
            if let Some(Trace { steps, ending, .. }) = lasting.trace(&())? {
                horizon = &horizon * &4.into();
                if let Ending::Open(end) = ending
                    && self.silence(&end[0], &share)?.0
                {
                    return Ok(Prospect::Viable(steps));
                }
            }
            if let Some(trace) = runs.lasso(&Effort { rounds, ..self.options.effort(&share) })? {
                return Ok(Prospect::Viable(trace.steps));
            }
        }
        Ok(Prospect::Unknown)
    }

    /// Whether it is proved that no run lasts `time` longer, after a step from where `here` holds:
    /// one that sends the input, or with `None` any.
    pub fn always_dooms(
        &self,
        input: Option<InputId>,
        here: &Term,
        time: &Number,
        budget: &Budget,
    ) -> bool {
        let query = self
            .runs(&[], budget)
            .map(|runs| lasting(runs, Some((input, here)), &(time * &16.into())));
        query.is_some_and(|it| {
            self.solve(it, FIRST_ROUNDS + 4, budget).of(&()) == Answer::Unreachable
        })
    }

    fn runs(&self, from: &[Configuration], budget: &Budget) -> Option<Query<()>> {
        Query::new(&Question { from, ..Question::about(self.model) }, [], budget, |_| None)
    }

    fn solve(&self, query: Query<()>, rounds: u32, budget: &Budget) -> Answers<()> {
        let mut answers = query.solve(&Effort { rounds, ..self.options.effort(budget) });
        answers.tidy([()]);
        answers
    }

    /// Whether it is proved that an environment that only waits is safe, and the run if it fails.
    fn silence(&self, from: &Configuration, budget: &Budget) -> Result<(bool, Option<Trace>)> {
        let runs = self.model.is_timed().then(|| self.runs(std::slice::from_ref(from), budget));
        let Some(Some(runs)) = runs else { return Ok((runs.is_none(), None)) };
        let query = runs.retarget([()], |step| match step.kind {
            ActionKind::Start => {}
            ActionKind::Wait => step.reach((), step.completes().not()),
            _ => step.require(&Term::bool(false)),
        });
        let answers = self.solve(query, u32::MAX, &budget.within(budget.remaining() / 3));
        Ok((answers.of(&()) == Answer::Unreachable, answers.trace(&())?))
    }
}

/// The target is a wait that succeeds at least `time` after the start, or after the first step from
/// where the formula holds, if one is given with the input that the step must send.
fn lasting(
    mut runs: Query<()>,
    after: Option<(Option<InputId>, &Term)>,
    time: &Number,
) -> Query<()> {
    let (elapsed, sent) = (runs.ghost_clock("elapsed"), runs.ghost("sent", 1));
    runs.retarget([()], |step| {
        let is_meant =
            |input: Option<InputId>| input.is_none_or(|it| step.kind == ActionKind::Input(it));
        if let Some((_, here)) = after.filter(|it| step.kind != ActionKind::Start && is_meant(it.0))
        {
            step.set(&sent, here.ite(&Term::int(1), &step.get(&sent)));
        }
        if let Some(delay) = step.delay() {
            let counts = after.map_or(Term::bool(true), |_| step.get(&sent).equals(&Term::int(1)));
            let later = counts.ite(&(&step.get(&elapsed) + &delay), &step.get(&elapsed));
            step.reach(
                (),
                later.ge(&Term::number(time.clone(), Sort::Real)).and(&step.completes()),
            );
            step.set(&elapsed, later);
        }
    })
}
