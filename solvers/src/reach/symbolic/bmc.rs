//! Incremental bounded model checking.

use bitvec::vec::BitVec;
use rustc_hash::FxHashSet;

use super::unrolling::Unrolling;
use crate::reach::{Move, System, TargetId, Witness};
use crate::{Answer, Budget, Smt, Term};

/// What a query costs beyond Z3's own count, in resource units.
const QUERY_OVERHEAD: u64 = 2_000;

pub(crate) struct Bmc<'s> {
    unrolling: Unrolling<'s>,
    smt: Smt,
    /// One of Z3's solutions could not be read.
    has_ended: bool,
}

impl<'s> Bmc<'s> {
    pub fn new(system: &'s System, budget: &Budget) -> Self {
        let (unrolling, mut smt) = (Unrolling::from_start(system), system.solver(budget));
        unrolling.restrict(&mut smt);
        Self { unrolling, smt, has_ended: false }
    }

    /// No run of at most this many steps reaches an open target. `None` while even the start may.
    pub fn depth(&self) -> Option<usize> {
        self.unrolling.depth().checked_sub(1)
    }

    /// Spends Z3's resource units until it reaches targets, which it closes. It looks no further
    /// than `horizon` steps.
    pub fn advance(
        &mut self,
        effort: &mut u64,
        horizon: usize,
        open: &mut BitVec,
    ) -> Vec<(TargetId, Witness)> {
        let (mut found, mut until) = (Vec::new(), self.smt.effort_spent() + *effort);
        let system = self.unrolling.system;
        self.smt.limit_effort((*effort).clamp(1, u32::MAX.into()) as u32);
        while open.any()
            && !self.has_ended
            && self.unrolling.depth() <= horizon
            && self.smt.effort_spent() < until
        {
            until = until.saturating_sub(QUERY_OVERHEAD);
            let targets: FxHashSet<TargetId> = open.iter_ones().map(TargetId).collect();
            let hit = self.unrolling.hit(&targets);
            match self.smt.check_assuming(std::slice::from_ref(&hit)) {
                Answer::Unknown => break,
                Answer::Unsat => {
                    let (steps, units) = (self.unrolling.depth(), self.smt.effort_spent());
                    tracing::debug!(
                        "no run of {steps} steps reaches a target; {units} units so far"
                    );
                    self.unrolling.deepen(&mut self.smt);
                    self.smt.assert(&self.unrolling.now(&system.in_range()));
                }
                Answer::Sat(mut model) => {
                    let mut moves = self.unrolling.moves(&mut self.smt, &model);
                    if !moves.as_deref().is_some_and(are_decimal)
                        && let Some(Answer::Sat(better)) = self.decimal_solution(&hit)
                    {
                        (moves, model) = (self.unrolling.moves(&mut self.smt, &better), better);
                    }
                    let reached = self.unrolling.reached(&targets, &mut self.smt, &model);
                    let Some(moves) = moves.filter(|_| !reached.is_empty()) else {
                        self.has_ended = true;
                        break;
                    };
                    let witness = Witness::new(moves, system.counts_every_step());
                    reached.iter().for_each(|target| open.set(target.0, false));
                    found.extend(reached.into_iter().map(|target| (target, witness.clone())));
                    break;
                }
            }
        }
        *effort = until.saturating_sub(self.smt.effort_spent());
        found
    }

    fn decimal_solution(&mut self, hit: &Term) -> Option<Answer> {
        let inputs = self.unrolling.real_inputs();
        let on_grid = |parts: i64| {
            let scaled = inputs.iter().map(|input| input * &Term::int(parts));
            Term::all(scaled.map(|scaled| scaled.floor().equals(&scaled)))
        };
        let mut answers =
            [2, 1000].into_iter().map(|parts| self.smt.check_with(&hit.and(&on_grid(parts))));
        answers.find(|answer| matches!(answer, Answer::Sat(_)))
    }
}

fn are_decimal(moves: &[Move]) -> bool {
    moves.iter().flat_map(|step| &step.inputs).all(|input| input.decimal().is_some())
}
