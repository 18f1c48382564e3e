//! What a prover is, and all that it can see and do.

use rustc_hash::FxHashSet;

use crate::reach::concrete::{Program, Walk, sample};
use crate::reach::findings::Findings;
use crate::reach::symbolic::{Invariant, Proof, excluded};
use crate::reach::{Method, Search, System, TargetId, Witness};
use crate::{Budget, Number, Smt, Term};

/// A way to show that targets are unreachable. It is not trusted: see [`Task::submit`].
pub(crate) trait Prover: Sync {
    /// The words that follow "proved by".
    fn name(&self) -> &'static str;

    /// Submits proofs until it can find no more, or the task's budget is spent.
    fn prove(&self, task: &Task);

    /// Whether another turn may help once the invariant or the open targets have changed.
    fn builds_on_others(&self) -> bool {
        true
    }
}

/// One turn of a prover.
pub(crate) struct Task<'a> {
    pub system: &'a System,
    /// The system as code for simulation, if its numbers fit.
    pub program: Option<&'a Program>,
    pub search: &'a Search,
    pub budget: Budget,
    method: Method,
    /// Private, so that a prover can close a target only through the recheck.
    findings: &'a Findings,
}

impl<'a> Task<'a> {
    pub(in crate::reach) fn new(
        system: &'a System,
        program: Option<&'a Program>,
        search: &'a Search,
        budget: Budget,
        method: Method,
        findings: &'a Findings,
    ) -> Self {
        Self { system, program, search, budget, method, findings }
    }

    pub fn open_targets(&self) -> FxHashSet<TargetId> {
        self.findings.open_targets()
    }

    /// The open targets that are required, or all open ones if there are none.
    pub fn pressing_targets(&self) -> FxHashSet<TargetId> {
        let mut open = self.open_targets();
        if open.iter().any(|target| self.findings.required[target.0]) {
            open.retain(|target| self.findings.required[target.0]);
        }
        open
    }

    pub fn walk(&self) -> Option<Walk<'_>> {
        self.program.map(|program| Walk::aimless(program, self.system, &self.budget))
    }

    /// Some reachable states.
    pub fn samples(&self) -> &[Vec<Number>] {
        let given = || self.system.views.samples.iter().take(2_000).cloned().collect();
        self.findings
            .samples
            .get_or_init(|| self.walk().map_or_else(given, |mut it| sample(&mut it, 1)))
    }

    /// How many invariants have been shared.
    pub fn shared(&self) -> usize {
        self.findings.lock().shared
    }

    /// The last invariant that was shared, or else the ranges.
    pub fn invariant(&self) -> Invariant {
        let shared = self.findings.lock().solution.invariant.clone();
        shared.unwrap_or_else(|| Invariant::flat(self.system, Term::bool(true)))
    }

    /// Submits what an invariant proves on its own, and offers it to the other provers. A wrong one
    /// proves nothing, since the recheck of each proof covers its whole invariant.
    pub fn share(&self, invariant: Invariant, smt: &mut Smt) {
        smt.set_budget(&self.search.budget);
        let targets = excluded(self.system, &invariant, self.open_targets(), smt);
        self.submit(&Proof { invariant: &invariant, depth: 0, targets });
        self.findings.update(|status| {
            status.solution.invariant = Some(invariant);
            status.shared += 1;
        });
    }

    /// Posts a run to some targets, if the search is for a model. In any other, the witnesses must
    /// not depend on which thread is first.
    pub fn offer(&self, find: impl FnOnce() -> Option<(Vec<TargetId>, Witness)>) {
        if let Some((targets, witness)) = self.search.model.then(find).flatten() {
            let found = targets.into_iter().map(|target| (target, witness.clone())).collect();
            self.findings.reach(&self.method.to_string(), found);
        }
    }

    /// Submits that an invariant and more facts are inductive together, and exclude the targets.
    pub fn submit_with(
        &self,
        mut known: Invariant,
        facts: &[Term],
        targets: FxHashSet<TargetId>,
    ) -> bool {
        known.common = known.common.and(facts);
        self.submit(&Proof { invariant: &known, depth: 0, targets })
    }

    /// Accepts a proof if it passes the recheck, and says whether it did. The recheck may outlast
    /// the turn.
    pub fn submit(&self, proof: &Proof) -> bool {
        let Self { system, search: Search { budget, .. }, method, findings, .. } = self;
        let accepted = !proof.targets.is_empty() && proof.recheck(system, budget);
        if accepted {
            findings.exclude(&proof.targets, *method, system, Some(proof));
        } else if !proof.targets.is_empty() && !budget.is_spent() {
            tracing::info!("a proof by {method} did not pass the recheck, and is dropped");
        }
        accepted
    }
}
