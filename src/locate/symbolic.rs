//! Comparing one hypothesis with many in a single search, without unfolding any data.
//!
//! The many are one mutation machine, in which a selector variable says which faults are present.

use std::time::Duration;

use distinguo_solvers::{Budget, Term};

use super::hypotheses::{Hypotheses, HypothesisId};
use super::relations::{Relation, Relations};
use super::unfolding::Unfolding;
use crate::error::Result;
use crate::explore::tolerance;
use crate::mutation::SELECTOR;
use crate::query::{self, ActionKind, Answer, Effort, Event, Options, Query, Question, Side};

/// The highest level of effort. Its searches end only with the budget.
pub(super) const LAST_LEVEL: u32 = 4;
/// How many hypotheses share a search at the first level. Those that it leaves open go singly.
const MOST_IN_A_SEARCH: usize = 32;

/// What a step can show of the reference and one other hypothesis.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sign {
    /// They predict different outputs.
    Apart,
    OneHalts,
    /// They differ, but too briefly for the tolerance.
    Blurred,
}

const SIGNS: [Sign; 3] = [Sign::Apart, Sign::OneHalts, Sign::Blurred];

pub(super) struct Symbolic {
    options: Options,
    /// The obligations of each search that proved something, if the options ask for them.
    pub certificates: Vec<String>,
}

impl Symbolic {
    pub fn new(options: &Options) -> Self {
        Self { options: options.clone(), certificates: Vec::new() }
    }

    /// Records how the others relate to the reference: the first, and all that can share its search.
    pub fn compare(
        &mut self,
        (reference, others): (HypothesisId, &[HypothesisId]),
        level: u32,
        unfolding: &mut Unfolding,
        relations: &mut Relations,
        budget: &Budget,
    ) -> Result<()> {
        let most = if level == 0 { MOST_IN_A_SEARCH } else { 1 };
        let first = unfolding.hypotheses.model(reference);
        let (second, others) = unfolding.hypotheses.mutation_machine(others, most);
        tracing::info!("comparing one hypothesis with {} at level {level}", others.len());
        let (hypotheses, tolerance) = (unfolding.hypotheses, &unfolding.hypotheses.tolerance);
        let question = Question::comparing(&first, &second, query::Relation::Equivalent);
        let Some(query) = signs(&question, (reference, others.len()), hypotheses, budget) else {
            return Ok(());
        };
        let mut answers = query.solve(&self.effort(level, budget));
        self.certificates.extend(answers.certificate());
        let shown =
            |at| SIGNS[..2].iter().map(|it| (at, *it)).find(|it| answers.of(it) == Answer::Reached);
        let shown: Vec<_> = (0..others.len()).map(shown).collect();
        answers.tidy(shown.iter().flatten().copied());
        for (at, (other, shown)) in others.iter().zip(shown).enumerate() {
            let trace = shown.map(|target| answers.trace(&target)).transpose()?.flatten();
            let test = trace.map(|trace| {
                let stimuli =
                    tolerance::joined(trace.steps.into_iter().map(|it| it.stimulus), tolerance);
                relations.test(stimuli.into_iter().map(|it| unfolding.letter(it)).collect())
            });
            let [apart, one_halts, blurred] = SIGNS.map(|sign| answers.of(&(at, sign)));
            let is_close = apart == Answer::Unreachable && blurred == Answer::Unreachable;
            let relation = match test {
                Some(test) if apart == Answer::Reached => Relation::Apart(test),
                Some(probe) if is_close => Relation::Compatible(probe),
                None if is_close && one_halts == Answer::Unreachable => Relation::Same,
                probe => Relation::Open { level, probe, bounded: false },
            };
            relations.set(reference, *other, relation);
        }
        Ok(())
    }

    fn effort(&self, level: u32, budget: &Budget) -> Effort {
        Effort {
            rounds: [8, 9, 11, 13, u32::MAX][level as usize],
            grace: (level < LAST_LEVEL).then(|| Duration::from_millis(500 << level)),
            certificate: self.options.certificate,
            ..self.options.effort(budget)
        }
    }
}

/// The product, with each sign as a target for each of `count` other hypotheses.
fn signs(
    question: &Question,
    (reference, count): (HypothesisId, usize),
    hypotheses: &Hypotheses,
    budget: &Budget,
) -> Option<Query<(usize, Sign)>> {
    // The side that halts, or `None` for a difference.
    let mut query = Query::keeping(&hypotheses.tolerance, question, budget, |event| match event {
        Event::Fault { side, .. } | Event::Unspecified { side, .. } => Some(Some(side)),
        _ => (event == Event::Difference).then_some(None),
    })?;
    query.split_by(SELECTOR);
    let targets = (0..count).flat_map(|at| SIGNS.map(|sign| (at, sign)));
    Some(query.retarget(targets, |step| {
        let [first, second] = [Side::First, Side::Second].map(|side| step.reaches(&Some(side)));
        let mut apart = Term::all([step.reaches(&None), first.not(), second.not()]);
        // No test goes where the specification halts, as long as it may be true.
        let mut one_halts = second.and(&first.not());
        if reference != HypothesisId::SPECIFICATION {
            one_halts = one_halts.or(&first.and(&second.not()));
        }
        let (selector, sharp) = (step.param(SELECTOR).unwrap_or(Term::int(1)), step.can_end_test());
        if step.kind == ActionKind::Start {
            step.require(&selector.ge(&Term::int(1)));
        } else if hypotheses.halts_show() {
            apart = apart.or(&std::mem::replace(&mut one_halts, Term::bool(false)));
        }
        let hits = [apart.and(&sharp), one_halts, apart.and(&sharp.not())];
        for at in 0..count {
            let selected = selector.equals(&Term::int(at as i64 + 1));
            SIGNS
                .iter()
                .zip(&hits)
                .for_each(|(sign, hit)| step.reach((at, *sign), selected.and(hit)));
        }
    }))
}
