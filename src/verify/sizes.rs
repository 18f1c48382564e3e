//! A question about models of any size: a proof for all sizes, beside a search of the small ones.

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use distinguo_solvers::{Budget, side_by_side};

use crate::error::{Error, Result};
use crate::model::Model;
use crate::query::{
    Effort, Engine, Event, Evidence, Obstacle, Options, Query, Question, Verdict, sizes_from,
    smallest_sizes,
};
use crate::step::Params;

const MOST_INSTANCES: usize = 10;
/// After those come the smallest sizes in which every param is at least one of these.
const FLOORS: [i64; 10] = [3, 4, 6, 8, 12, 16, 32, 64, 128, 256];
/// So many sizes are looked at for one below a large one that is violated.
const MOST_BELOW: usize = 256;
/// Most faults show at once and at the smallest sizes. So many get a glance, and then the others
/// wait for the proof to end or to drag on.
const EARLY_INSTANCES: usize = 6;
const GLANCE: Duration = Duration::from_millis(120);
const PROOFS_HEAD_START: Duration = Duration::from_secs(4);
/// How long a small instance is tried where its answer matters.
const TURN: Duration = Duration::from_secs(2);

/// An answer for one size, which can be turned into one for all.
pub(super) trait Instance: Sized {
    fn verdict(&self) -> Verdict;

    /// The smallest instance's answer, with the verdict and the evidence for all sizes.
    fn in_general(self, verdict: Verdict, evidence: Evidence) -> Self;

    /// A violation says nothing of the other properties at other sizes.
    fn at_fault(self) -> Self {
        self
    }
}

enum Finding {
    Proof(Option<Box<Evidence>>),
    /// The verdict for each size, up to one that is violated.
    Instances(Result<Vec<Verdict>>),
}

/// `answer` takes the question's models at one size. A proof counts only if `is_whole` is set.
pub(super) fn decide<A: Instance>(
    general: &Question,
    is_whole: bool,
    options: &Options,
    answer: impl Fn(&[Model], &Options) -> Result<A> + Sync,
) -> Result<A> {
    let budget = options.budget();
    let (mut sizes, is_all) = smallest_sizes(general, MOST_INSTANCES, &budget)?;
    let mut larger = sizes_from(general, &FLOORS.map(Some), &budget).0;
    larger.retain(|size| !sizes.contains(size));
    sizes.append(&mut larger);
    let at = |size: &Params, interrupt: Budget, warnings| {
        let models: Result<Vec<Model>> = general.models().map(|it| it.at_size(size)).collect();
        answer(
            &models?,
            &Options { interrupt, warnings, certificate: false, explain: false, ..options.clone() },
        )
    };
    let smallest =
        at(&sizes[0], budget.within((budget.remaining() / 4).min(2 * TURN)), options.warnings)?;
    if smallest.verdict() == Verdict::Violated {
        return Ok(smallest.at_fault());
    }
    let (race, (proving, waiting)) = (budget.child(), channel::<()>());
    let mut verdicts = vec![Verdict::Unknown; sizes.len()];
    verdicts[0] = smallest.verdict();
    let findings = side_by_side([Ok(proving), Err(waiting)], |end| {
        // A large size may be past a limit of the language.
        let verdict = |size, time| match at(&sizes[size], race.within(time), false) {
            Err(Error::Invalid(_) | Error::Limit(_)) if size >= MOST_INSTANCES => {
                Ok(Verdict::Unknown)
            }
            found => Ok(found?.verdict()),
        };
        let finding = match end {
            Ok(_proving) => Finding::Proof(prove(general, options, &race).map(Box::new)),
            Err(waiting) => Finding::Instances(scan(verdicts.clone(), &race, &waiting, verdict)),
        };
        match &finding {
            Finding::Proof(None) => {}
            Finding::Instances(Ok(all))
                if !all.contains(&Verdict::Violated) && (!is_all || options.certificate) => {}
            _ => race.cancel(),
        }
        finding
    });
    let mut proof = None;
    for finding in findings {
        match finding {
            Finding::Proof(found) => proof = found.map(|it| *it),
            Finding::Instances(found) => verdicts = found?,
        }
    }
    // A smaller size that was skipped, or only glanced at, may be at fault too.
    if let Some(last) = verdicts.iter().position(|verdict| *verdict == Verdict::Violated) {
        let (share, is_proved) = (budget.within(budget.remaining() / 2), |size: &Params| {
            sizes.iter().zip(&verdicts).any(|it| it == (size, &Verdict::Holds))
        });
        let (below, time) = if last < MOST_INSTANCES {
            (sizes.clone(), TURN)
        } else {
            (sizes_from(general, &[None; MOST_BELOW], &share).0, 2 * GLANCE)
        };
        let below = below.iter().take_while(|size| **size != sizes[last] && !share.is_spent());
        let mut below = below.filter(|size| !is_proved(size));
        let is_violated = |size: &&Params| {
            at(size, share.within(time), false).is_ok_and(|it| it.verdict() == Verdict::Violated)
        };
        let found =
            at(below.find(is_violated).unwrap_or(&sizes[last]), budget.clone(), options.warnings)?;
        if found.verdict() == Verdict::Violated {
            return Ok(found.at_fault());
        }
        proof = None;
    }
    let proved = sizes.iter().zip(&verdicts).filter(|it| *it.1 == Verdict::Holds);
    let proved_with: Vec<Params> = proved.map(|it| it.0.clone()).collect();
    let each = || Evidence { methods: vec!["checking each size".into()], ..Evidence::default() };
    let proof = proof
        .or_else(|| (is_all && proved_with.len() == sizes.len()).then(each))
        .filter(|_| is_whole);
    let verdict = if proof.is_some() { Verdict::Holds } else { Verdict::Unknown };
    let obstacle = Obstacle { proved_with, ..Obstacle::default() };
    let evidence = proof.unwrap_or(Evidence { obstacle: Some(obstacle), ..Evidence::default() });
    Ok(smallest.in_general(verdict, evidence.behind(verdict, options, &budget)))
}

/// Tries the undecided sizes in rounds, until one is violated. `proof` closes when that has ended.
fn scan(
    mut verdicts: Vec<Verdict>,
    budget: &Budget,
    proof: &Receiver<()>,
    verdict: impl Fn(usize, Duration) -> Result<Verdict>,
) -> Result<Vec<Verdict>> {
    let (mut time, mut most) = (GLANCE, EARLY_INSTANCES);
    while verdicts.contains(&Verdict::Unknown) && !budget.is_spent() {
        let mut is_cut = most < verdicts.len();
        for size in (0..verdicts.len().min(most)).take_while(|_| !budget.is_spent()) {
            if verdicts[size] == Verdict::Unknown {
                let turn = Budget::new(time);
                verdicts[size] = verdict(size, time)?;
                is_cut |= verdicts[size] == Verdict::Unknown && turn.remaining() < time / 2;
            }
            if verdicts[size] == Verdict::Violated {
                return Ok(verdicts);
            }
        }
        if !is_cut {
            break;
        } else if time == GLANCE {
            let _ = proof.recv_timeout(PROOFS_HEAD_START.min(budget.remaining() / 2));
        }
        (time, most) = (time.saturating_mul(if time == GLANCE { 2 } else { 6 }), usize::MAX);
    }
    Ok(verdicts)
}

pub(super) fn prove(general: &Question, options: &Options, budget: &Budget) -> Option<Evidence> {
    // A target for each place keeps the ways to fail apart.
    let watch = |event| matches!(event, Event::Fault { .. } | Event::Difference).then_some(event);
    let deadlock = general.second.is_none() && general.first.forbids_deadlock();
    let mut query = Query::new(&Question { deadlock, ..*general }, [], budget, watch)
        .filter(|_| options.engine != Engine::Explicit)?;
    if !query.deadlock().is_false() {
        // A model on its own has no differences, so that target is free.
        query.observe(Event::Difference, query.deadlock(), false);
    }
    query
        .prove_for_all_sizes(&Effort { certificate: options.certificate, ..options.effort(budget) })
}
