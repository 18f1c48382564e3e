//! Comparing one hypothesis with many in a single search, without unfolding any data.
//!
//! The many are one mutation machine, in which a selector variable says which faults are present.

use std::time::Duration;

use distinguo_solvers::reach::{Action, Outcome, Role, Search, TargetId, Witness, solve, tidy};
use distinguo_solvers::{Budget, Number, Term};

use super::hypotheses::{Hypotheses, HypothesisId};
use super::relations::{Relation, Relations, TestId};
use super::unfolding::Unfolding;
use crate::cover::margins;
use crate::encode::{self, Encoding, Event, Question, Side};
use crate::error::Result;
use crate::mutation::SELECTOR;
use crate::step::Stimulus;
use crate::verify::{Options, replay};

/// For each hypothesis; see [`encode`].
const TARGETS: usize = 3;
/// The highest level of effort. Its searches end only with the budget.
pub(super) const LAST_LEVEL: u32 = 4;
/// How many hypotheses share a search at the first level. Those that it leaves open go singly.
const MOST_IN_A_SEARCH: usize = 32;

/// The targets of the plain product, from which those of each hypothesis are made.
const DIFFERENCE: TargetId = TargetId(0);
const FIRST_HALTS: TargetId = TargetId(1);
const SECOND_HALTS: TargetId = TargetId(2);
const TOO_CLOSE: TargetId = TargetId(3);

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
        let cautious =
            |model| if tolerance.is_zero() { model } else { margins::cautious(&model, tolerance) };
        let (first, second) = (cautious(first), cautious(second));
        let question = Question::comparing(&first, &second, encode::Relation::Equivalent);
        let Some(encoding) = encode(&question, (reference, others.len()), hypotheses, budget)
        else {
            return Ok(());
        };
        let solution = solve(&encoding.system, &self.search(level, budget));
        self.certificates.extend(solution.certificate.as_ref().map(ToString::to_string));

        let mut witnesses: Vec<(TargetId, Witness)> = Vec::new();
        for (at, outcomes) in solution.outcomes.chunks(2).enumerate() {
            let mut reached =
                (2 * at..).zip(outcomes).filter_map(|(target, outcome)| match outcome {
                    Outcome::Reached(witness) => Some((TargetId(target), witness.clone())),
                    _ => None,
                });
            witnesses.extend(reached.next());
        }
        tidy(&encoding.system, &mut witnesses);
        let mut tests: Vec<Option<TestId>> = vec![None; solution.outcomes.len()];
        for (target, witness) in &witnesses {
            let (steps, _) = replay(&question, &encoding.decode(witness))?;
            let stimuli = clear_of_timeouts(steps.into_iter().map(|step| step.stimulus), tolerance);
            let letters = stimuli.into_iter().map(|stimulus| unfolding.letter(stimulus));
            tests[target.0] = Some(relations.test(letters.collect()));
        }
        for (at, other) in others.iter().enumerate() {
            let excluded = |target| matches!(solution.outcomes[target], Outcome::Unreachable(_));
            let [apart, one_halts, blurred] = [0, 1, 2].map(|target| TARGETS * at + target);
            let (probe, is_close) = (tests[one_halts], excluded(apart) && excluded(blurred));
            let relation = match (tests[apart], is_close, excluded(one_halts)) {
                (Some(test), ..) => Relation::Apart(test),
                (None, true, true) => Relation::Same,
                (None, true, false) if let Some(probe) = probe => Relation::Compatible(probe),
                _ => Relation::Open { level, probe, bounded: false },
            };
            relations.set(reference, *other, relation);
        }
        Ok(())
    }

    fn search(&self, level: u32, budget: &Budget) -> Search {
        let mut search = self.options.search(budget);
        search.certificate = self.options.certificate;
        if level < LAST_LEVEL {
            search.rounds = [8, 9, 11, 13][level as usize];
            search.grace = Duration::from_millis(500 << level);
        }
        search
    }
}

/// A witness's waits end on timeouts, and its inputs keep the tolerance. So waits in a row become
/// one, and the last goes on for the tolerance.
fn clear_of_timeouts(witness: impl Iterator<Item = Stimulus>, tolerance: &Number) -> Vec<Stimulus> {
    let mut stimuli: Vec<Stimulus> = Vec::new();
    for stimulus in witness {
        match (stimuli.last_mut(), stimulus) {
            (Some(Stimulus::Wait(time)), Stimulus::Wait(more)) if !tolerance.is_zero() => {
                *time = &*time + &more;
            }
            (_, stimulus) => stimuli.push(stimulus),
        }
    }
    if let Some(Stimulus::Wait(time)) = stimuli.last_mut() {
        *time = &*time + tolerance;
    }
    stimuli
}

/// The product, with three targets for each value of the selector: the sides predict different
/// outputs; one side alone halts; they differ, but too briefly for the tolerance.
fn encode(
    question: &Question,
    (reference, count): (HypothesisId, usize),
    hypotheses: &Hypotheses,
    budget: &Budget,
) -> Option<Encoding> {
    let mut encoding = question.encode(budget, |event| match event {
        Event::Probe(_) => Some(TOO_CLOSE),
        Event::Difference => Some(DIFFERENCE),
        Event::Fault { side, .. } | Event::Unspecified { side, .. } => {
            Some(if side == Side::First { FIRST_HALTS } else { SECOND_HALTS })
        }
        _ => None,
    })?;
    if !hypotheses.tolerance.is_zero() {
        encoding.timeouts.append(&mut encoding.other_timeouts);
        margins::constrain(&mut encoding, &hypotheses.tolerance);
    }
    let halts_show = hypotheses.halts_show();
    let sharp = margins::can_end_clear(&encoding, &hypotheses.tolerance);
    let selector = encoding.param(SELECTOR).cloned().unwrap_or(Term::int(1));
    let system = &mut encoding.system;
    for variable in system.variables.iter_mut().filter(|variable| variable.term == selector) {
        variable.role = Role::Control;
    }
    let aim = |action: &mut Action, selector: &Term, halts_show: bool, sharp: &Term| {
        let hit =
            |target| Term::any(action.hits.iter().filter(|h| h.0 == target).map(|h| h.1.clone()));
        let (first, second) = (hit(FIRST_HALTS), hit(SECOND_HALTS));
        action.allowed = action.allowed.and(&hit(TOO_CLOSE).not());
        let mut apart = Term::all([hit(DIFFERENCE), first.not(), second.not()]);
        let mut one_halts = second.and(&first.not());
        if reference != HypothesisId::SPECIFICATION {
            one_halts = one_halts.or(&first.and(&second.not()));
        }
        if halts_show {
            apart = apart.or(&std::mem::replace(&mut one_halts, Term::bool(false)));
        }
        let targets = (1..=count).flat_map(|at| {
            let selected = selector.equals(&Term::int(at as i64));
            [apart.and(sharp), one_halts.clone(), apart.and(&sharp.not())]
                .map(|hit| selected.and(&hit))
        });
        action.hits = (0..).map(TargetId).zip(targets).filter(|hit| !hit.1.is_false()).collect();
    };
    let chosen = system.start.inputs.first().map_or(Term::int(1), |input| input.term.clone());
    system.start.allowed = system.start.allowed.and(&chosen.ge(&Term::int(1)));
    aim(&mut system.start, &chosen, false, &Term::bool(true));
    for (action, sharp) in system.actions.iter_mut().zip(&sharp) {
        aim(action, &selector, halts_show, sharp);
    }
    system.targets = TARGETS * count;
    Some(encoding)
}
