//! Comparing one hypothesis with many in a single search, without unfolding any data.
//!
//! The many are one mutation machine, in which a selector variable says which faults are present.

use std::time::Duration;

use distinguo_solvers::reach::{Action, Outcome, Role, Search, TargetId, Witness, solve, tidy};
use distinguo_solvers::{Budget, Term};

use super::hypotheses::HypothesisId;
use super::relations::{Relation, Relations, TestId};
use super::unfolding::Unfolding;
use crate::encode::{self, Encoding, Event, Question, Side};
use crate::error::Result;
use crate::mutation::SELECTOR;
use crate::verify::{Options, replay};

/// The highest level of effort. Its searches end only with the budget.
pub(super) const LAST_LEVEL: u32 = 4;
/// How many hypotheses share a search at the first level. Those that it leaves open go singly.
const MOST_IN_A_SEARCH: usize = 32;

/// The targets of the plain product, from which those of each hypothesis are made.
const DIFFERENCE: TargetId = TargetId(0);
const FIRST_HALTS: TargetId = TargetId(1);
const SECOND_HALTS: TargetId = TargetId(2);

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
        let question = Question::comparing(&first, &second, encode::Relation::Equivalent);
        let encoding =
            encode(&question, reference, others.len(), unfolding.hypotheses.halts_show());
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
            let letters = steps.into_iter().map(|step| unfolding.letter(step.stimulus));
            tests[target.0] = Some(relations.test(letters.collect()));
        }
        for (at, other) in others.iter().enumerate() {
            let excluded = |target| matches!(solution.outcomes[target], Outcome::Unreachable(_));
            let probe = tests[2 * at + 1];
            let relation = match (tests[2 * at], excluded(2 * at), excluded(2 * at + 1)) {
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

/// The product, with two targets for each value of the selector: the sides predict different
/// outputs, and one side alone halts.
fn encode(
    question: &Question,
    reference: HypothesisId,
    count: usize,
    halts_show: bool,
) -> Encoding {
    let mut encoding = question.encode(|event| match event {
        Event::Difference => Some(DIFFERENCE),
        Event::Fault { side, .. } | Event::Unspecified { side, .. } => {
            Some(if side == Side::First { FIRST_HALTS } else { SECOND_HALTS })
        }
        _ => None,
    });
    let selector = encoding.param(SELECTOR).cloned().unwrap_or(Term::int(1));
    let system = &mut encoding.system;
    for variable in system.variables.iter_mut().filter(|variable| variable.term == selector) {
        variable.role = Role::Control;
    }
    let aim = |action: &mut Action, selector: &Term, halts_show: bool| {
        let hit =
            |target| Term::any(action.hits.iter().filter(|h| h.0 == target).map(|h| h.1.clone()));
        let (first, second) = (hit(FIRST_HALTS), hit(SECOND_HALTS));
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
            [selected.and(&apart), selected.and(&one_halts)]
        });
        action.hits = (0..).map(TargetId).zip(targets).filter(|hit| !hit.1.is_false()).collect();
    };
    let chosen = system.start.inputs.first().map_or(Term::int(1), |input| input.term.clone());
    system.start.allowed = system.start.allowed.and(&chosen.ge(&Term::int(1)));
    aim(&mut system.start, &chosen, false);
    system.actions.iter_mut().for_each(|action| aim(action, &selector, halts_show));
    system.targets = 2 * count;
    encoding
}
