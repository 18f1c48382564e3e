//! Where the engines of one search post what they find.

use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use bitvec::bitvec;
use bitvec::vec::BitVec;
use rustc_hash::FxHashSet;

use super::symbolic::Proof;
use super::{Method, Outcome, Search, Solution, System, TargetId, Witness};
use crate::{Budget, Number, Script, Term};

pub(super) struct Status {
    pub solution: Solution,
    pub open: usize,
    pub open_required: usize,
    /// The quick searches have had their chance.
    pub warmed_up: bool,
    /// Unfolding is under way, and sure to end.
    pub unfolding: bool,
    /// It is that of processes with small variables, which few provers can do better.
    pub is_network: bool,
    pub refuter_ended: bool,
    pub provers: usize,
    /// How many invariants the provers have shared. The solution has the last.
    pub shared: usize,
}

pub(super) struct Findings {
    status: Mutex<Status>,
    changed: Condvar,
    pub required: BitVec,
    /// States of random runs, which the provers share.
    pub samples: OnceLock<Vec<Vec<Number>>>,
}

impl Findings {
    pub fn new(system: &System, search: &Search) -> Self {
        let solution = Solution {
            outcomes: vec![Outcome::Unknown; system.targets],
            first_reached: None,
            depth: 0,
            states: 0,
            rounds: 0,
            certificate: search.certificate.then(Script::new),
            model: search.model.then(|| Term::bool(true)),
            unfinished: Vec::new(),
            invariant: None,
        };
        let mut required = bitvec![1; system.targets];
        search.optional.iter().for_each(|target| required.set(target.0, false));
        let status = Status {
            solution,
            open: system.targets,
            open_required: required.count_ones(),
            warmed_up: false,
            unfolding: false,
            is_network: false,
            refuter_ended: false,
            provers: 0,
            shared: 0,
        };
        Self {
            status: Mutex::new(status),
            changed: Condvar::new(),
            required,
            samples: OnceLock::new(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, Status> {
        self.status.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn look<T>(&self, at: impl FnOnce(&Status) -> T) -> T {
        at(&self.lock())
    }

    pub fn into_solution(self) -> Solution {
        self.status.into_inner().unwrap_or_else(PoisonError::into_inner).solution
    }

    pub fn update(&self, change: impl FnOnce(&mut Status)) {
        change(&mut self.lock());
        self.changed.notify_all();
    }

    /// Waits until the condition holds or the budget is spent, and says whether it holds.
    pub fn wait(&self, budget: &Budget, condition: impl Fn(&Status) -> bool) -> bool {
        const LOOK_AT_BUDGET: Duration = Duration::from_millis(10);
        let mut status = self.lock();
        while !condition(&status) && !budget.is_spent() {
            let waited = self.changed.wait_timeout(status, LOOK_AT_BUDGET);
            status = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        condition(&status)
    }

    pub fn open_targets(&self) -> FxHashSet<TargetId> {
        let status = self.lock();
        let outcomes = status.solution.outcomes.iter().enumerate();
        outcomes
            .filter(|(_, outcome)| matches!(outcome, Outcome::Unknown))
            .map(|(at, _)| TargetId(at))
            .collect()
    }

    /// A witness overrules a proof, since the caller can replay it.
    fn settle(&self, status: &mut Status, target: TargetId, outcome: Outcome) {
        let old = &mut status.solution.outcomes[target.0];
        if matches!(old, Outcome::Unknown) {
            status.open -= 1;
            status.open_required -= usize::from(self.required[target.0]);
        } else if !matches!(outcome, Outcome::Reached(_)) {
            return;
        }
        *old = outcome;
    }

    pub fn reach(&self, search: &str, found: Vec<(TargetId, Witness)>) {
        if found.is_empty() {
            return;
        }
        tracing::info!("{search} reaches {} targets", found.len());
        self.update(|status| {
            for (target, witness) in found {
                if self.required[target.0] {
                    status.solution.first_reached.get_or_insert(target);
                }
                self.settle(status, target, Outcome::Reached(witness));
            }
        });
    }

    /// Marks targets as unreachable. Without a proof there can be no certificate.
    pub fn exclude(
        &self,
        targets: &FxHashSet<TargetId>,
        method: Method,
        system: &System,
        proof: Option<&Proof>,
    ) {
        tracing::info!("{method} excludes {} targets", targets.len());
        self.update(|status| {
            let open = status.open_required;
            targets
                .iter()
                .for_each(|target| self.settle(status, *target, Outcome::Unreachable(method)));
            if status.open_required < open {
                let Solution { certificate, model, .. } = &mut status.solution;
                let both = certificate.take().zip(proof);
                *certificate = both.map(|(script, proof)| proof.certify(system, script));
                *model =
                    model.take().zip(proof).map(|(it, proof)| it.and(&proof.invariant.formula()));
            }
        });
    }
}
