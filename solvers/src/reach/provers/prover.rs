//! What a prover is, and all that it can see and do.

use rustc_hash::FxHashSet;

use crate::reach::concrete::Program;
use crate::reach::findings::Findings;
use crate::reach::symbolic::{Invariant, Proof};
use crate::reach::{Method, System, TargetId};
use crate::{Budget, Term};

/// A way to show that targets are unreachable. It is not trusted: see [`Task::submit`].
pub(crate) trait Prover: Sync {
    /// The words that follow "proved by".
    fn name(&self) -> &'static str;

    /// Submits proofs until it can find no more, or the task's budget is spent.
    fn prove(&self, task: &Task);
}

/// One turn of a prover.
pub(crate) struct Task<'a> {
    pub system: &'a System,
    /// The system as code for simulation, if its numbers fit.
    pub program: Option<&'a Program>,
    /// No run has more steps than this.
    pub horizon: usize,
    pub budget: Budget,
    method: Method,
    /// Private, so that a prover can close a target only through the recheck.
    findings: &'a Findings,
}

impl<'a> Task<'a> {
    pub(in crate::reach) fn new(
        system: &'a System,
        program: Option<&'a Program>,
        horizon: usize,
        budget: Budget,
        method: Method,
        findings: &'a Findings,
    ) -> Self {
        Self { system, program, horizon, budget, method, findings }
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

    /// The last invariant that was shared, or else the ranges.
    pub fn invariant(&self) -> Invariant {
        let shared = self.findings.lock().invariant.clone();
        shared.unwrap_or_else(|| Invariant::flat(self.system, Term::bool(true)))
    }

    /// Offers an invariant to the other provers. A wrong one proves nothing, since the recheck of
    /// each proof covers its whole invariant.
    pub fn share(&self, invariant: Invariant) {
        self.findings.update(|status| status.invariant = Some(invariant));
    }

    /// Accepts a proof if it passes the recheck, and says whether it did.
    pub fn submit(&self, proof: &Proof) -> bool {
        let Self { system, budget, method, findings, .. } = self;
        let accepted = !proof.targets.is_empty() && proof.recheck(system, budget);
        if accepted {
            findings.exclude(&proof.targets, *method, |script| Some(proof.certify(system, script)));
        } else if !proof.targets.is_empty() && !budget.is_spent() {
            tracing::warn!("a proof by {method} did not pass the recheck, and is dropped");
        }
        accepted
    }
}
