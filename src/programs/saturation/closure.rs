//! The check of a finished saturation: its facts must be an inductive invariant.
//!
//! It tries every rule on every fact, and trusts neither the queue nor the lists of waiters and
//! outcomes.

use super::forks::SetId;
use super::{Context, ContextId, Fact, Mode, Point, Saturation};
use crate::ids::{Id, IdVec};
use crate::model::program::{AtomId, PhaseId, RuleId, Shape};

struct Closure<'c, 's> {
    of: &'c Saturation<'s>,
    ends: IdVec<ContextId, Vec<Point>>,
}

impl Saturation<'_> {
    /// Whether no rule leads out of the facts. `region` gives the possible ends of a region.
    pub fn is_closed(&self, region: impl Fn(RuleId, PhaseId) -> Option<Vec<Point>>) -> bool {
        let mut ends: IdVec<ContextId, Vec<Point>> = self.contexts.iter().map(|_| vec![]).collect();
        for &Fact { context, point, .. } in self.facts.iter() {
            match point {
                Point::At(atom, _) if self.view.rules.awaited[atom] => ends[context].push(point),
                Point::Forbidden => ends[context].push(point),
                _ => {}
            }
        }
        ends.iter_mut().for_each(|ends| ends.sort_unstable_by_key(|end| end.phase()));
        let closure = Closure { of: self, ends };
        let started = |(&(atom, phase, _), &id): (&(AtomId, PhaseId, SetId), &ContextId)| {
            self.fact_ids.contains_key(&(id, Point::At(atom, phase)))
        };
        let followed = |fact: &Fact| closure.follows(fact, &region).is_some();
        let forked = |(id, context): (ContextId, &Context)| {
            let has = |point| self.fact_ids.get(&(id, point)).map(drop);
            context.region.is_none_or(|(fork, phase)| {
                let sides = self.view.rules.shape(fork).sides();
                closure.forks(sides, phase, SetId::default(), has).is_some()
            })
        };
        self.context_ids.iter().all(started)
            && self.contexts.entries().all(forked)
            && self.facts.iter().all(followed)
    }
}

impl Closure<'_, '_> {
    fn ends(&self, atom: AtomId, phase: PhaseId, set: SetId) -> Option<&[Point]> {
        Some(&self.ends[*self.of.context_ids.get(&(atom, phase, set))?])
    }

    /// `None` if a consequence of the fact is missing.
    fn follows(
        &self,
        fact: &Fact,
        region: impl Fn(RuleId, PhaseId) -> Option<Vec<Point>>,
    ) -> Option<()> {
        let (view, context) = (self.of.view, &self.of.contexts[fact.context]);
        let (Point::At(atom, phase), None) = (fact.point, context.region) else {
            return Some(());
        };
        let has = |point| self.of.fact_ids.get(&(fact.context, point)).map(drop);
        let set = context.interference;
        for &(operation, after) in &view.protocol.states[phase].moves {
            if self.of.interference.sets[set][operation.index()] {
                has(Point::At(atom, after))?;
            }
        }
        view.rules.of(atom).iter().try_for_each(|&rule| match view.rules.shape(rule) {
            Shape::Step { to, .. } => {
                has(view.after(phase, rule).map_or(Point::Forbidden, |after| Point::At(to, after)))
            }
            Shape::Call { top, below, .. } => {
                self.ends(top, phase, set)?.iter().try_for_each(|&end| match end {
                    Point::At(top, phase) => {
                        view.rules.returns(top, below).try_for_each(|r| has(Point::At(r.1, phase)))
                    }
                    _ => has(end),
                })
            }
            _ if self.of.starts_region(rule) => region(rule, phase)?.into_iter().try_for_each(has),
            fork => self.forks(fork.sides(), phase, set, has),
        })
    }

    fn forks(
        &self,
        [left, right]: [AtomId; 2],
        start: PhaseId,
        set: SetId,
        has: impl Fn(Point) -> Option<()>,
    ) -> Option<()> {
        let side = |own, sibling| match self.of.mode {
            Mode::Abstract => {
                self.ends(own, start, self.of.interference.known_beside(set, sibling)?)
            }
            _ => self.ends(own, start, set),
        };
        let (lefts, rights) = (side(left, right)?, side(right, left)?);
        if lefts.contains(&Point::Forbidden) || rights.contains(&Point::Forbidden) {
            has(Point::Forbidden)?;
        }
        for &end in lefts {
            let Point::At(one, phase) = end else { continue };
            let meeting = match self.of.mode {
                Mode::Abstract => {
                    let later = &rights[rights.partition_point(|end| end.phase() < phase)..];
                    &later[..later.partition_point(|end| end.phase() == phase)]
                }
                _ => self.ends(right, phase, set)?,
            };
            for &end in meeting {
                let Point::At(other, phase) = end else { continue };
                let mut joins = self.of.view.rules.joins(one, other).iter();
                joins.try_for_each(|join| has(Point::At(join.1, phase)))?;
            }
        }
        Some(())
    }
}
