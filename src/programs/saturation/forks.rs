//! What saturation does at a fork.

use super::{ContextId, FactId, Mode, Point, Saturation, Waiter, WaiterId};
use crate::model::program::{AtomId, PhaseId, RuleId};

impl Saturation<'_> {
    /// Whether the fork is left to the caller. Where joins nest, a silent side only hands an atom
    /// to the join, so each interleaving ends as the run that takes one side after the other does.
    pub(super) fn starts_region(&self, fork: RuleId) -> bool {
        let (view, sides) = (self.view, self.view.rules.shape(fork).sides());
        self.mode == Mode::Outermost
            && !(view.rules.nested && sides.iter().any(|&side| view.is_silent(side)))
    }

    pub(super) fn fork(&mut self, fact: FactId, rule: RuleId, phase: PhaseId) {
        if self.starts_region(rule) {
            return self.regions.push((fact, rule, phase));
        }
        for right in [true, false] {
            let side = self.side(fact, rule, right, phase);
            self.wait(side, Waiter { fact, rule, right, earlier: None });
        }
    }

    fn side(&mut self, fact: FactId, fork: RuleId, right: bool, phase: PhaseId) -> ContextId {
        let sides = self.view.rules.shape(fork).sides();
        let (own, sibling) = (sides[usize::from(right)], sides[usize::from(!right)]);
        let mut set = self.contexts[self.facts[fact].context].interference;
        // Seen from one side, a real run is its own steps, mixed with operations from its sibling's
        // future or from the set that the fork itself runs beside.
        if self.mode == Mode::Abstract {
            set = self.interference.beside(set, sibling, self.view.future(sibling));
        }
        self.context(own, phase, set)
    }

    pub(super) fn resume_fork(&mut self, id: WaiterId, outcome: FactId) {
        let Waiter { fact, rule, right, earlier } = self.waiters[id];
        let point = self.facts[outcome].point;
        match (point, earlier.map(|earlier| self.facts[earlier].point)) {
            // `TP1`: the sides meet in one phase. A side that has finished still follows the moves
            // of the other, so both get to the phase in which a real run joins them.
            (Point::At(atom, phase), _) if self.mode == Mode::Abstract => {
                let sibling = self.side(fact, rule, !right, self.facts[fact].point.phase());
                let others = self.finished.get(&(sibling, phase));
                for other in others.cloned().unwrap_or_default() {
                    self.join(id, outcome, [atom, other], phase);
                }
            }
            (Point::At(atom, phase), Some(Point::At(other, _))) => {
                self.join(id, outcome, [atom, other], phase);
            }
            (_, None) => {
                let second = self.side(fact, rule, !right, point.phase());
                self.wait(second, Waiter { fact, rule, right: !right, earlier: Some(outcome) });
                if matches!(point, Point::Paused(_)) {
                    self.conclude(id, outcome, None, point);
                }
            }
            (Point::Paused(_), Some(_)) => self.conclude(id, outcome, None, point),
            // The same phase is reached by a pause after the last operation.
            _ => {}
        }
    }

    fn join(&mut self, waiter: WaiterId, outcome: FactId, atoms: [AtomId; 2], phase: PhaseId) {
        for &(rule, to) in self.view.rules.joins(atoms[0], atoms[1]) {
            self.conclude(waiter, outcome, Some(rule), Point::At(to, phase));
        }
    }
}
