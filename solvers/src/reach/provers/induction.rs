//! Proof by induction, over an invariant of one shape.

use super::prover::{Prover, Task};
use crate::Smt;
use crate::reach::symbolic::{Discovery, Partition};

pub(crate) struct Induction(pub Partition);

impl Prover for Induction {
    fn name(&self) -> &'static str {
        "induction"
    }

    fn prove(&self, task: &Task) {
        let Task { system, budget, .. } = task;
        let Some(shape) = self.0.shape(system, task.samples()) else { return };
        let discovery = Discovery::new(system, &shape, task.invariant().common, task.samples());
        let mut smt =
            if shape.rich { system.restricted(Smt::new(budget)) } else { system.solver(budget) };
        let found = discovery.fixpoint(&mut smt, task.walk().as_mut());
        let (keys, locations) = (shape.keys.len(), found.as_ref().map(|it| it.locations.len()));
        tracing::debug!(
            "the invariant by {:?} has {keys} keys and {locations:?} locations",
            self.0
        );
        if let Some(invariant) = found {
            task.share(invariant, &mut smt);
        }
    }

    fn builds_on_others(&self) -> bool {
        false
    }
}
