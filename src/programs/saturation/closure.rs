//! The check of a finished saturation: its facts must be an inductive invariant.
//!
//! It tries every rule on every fact, and trusts neither the queue nor the lists of waiters and
//! outcomes.

use super::interference::SetId;
use super::{Context, ContextId, Mode, Point, Saturation};
use crate::ids::{Id, IdVec};
use crate::model::program::{AtomId, PhaseId, RuleId, Shape};

struct Closure<'c, 's> {
    of: &'c Saturation<'s>,
    /// Sorted by phase.
    ends: IdVec<ContextId, Vec<Point>>,
}

impl<'s> Saturation<'s> {
    /// Whether no rule leads out of the facts. `region` gives the possible ends of a region.
    pub fn is_closed(&self, region: impl Fn(RuleId, PhaseId) -> Option<Vec<Point>>) -> bool {
        let closure = self.closure();
        let has = |context: ContextId, point| self.contexts[context].facts.contains_key(&point);
        let forked = |(id, context): (ContextId, &Context)| {
            context.region.is_none_or(|(fork, phase)| {
                let ends = closure.fork_ends(fork, phase, SetId::default(), &region);
                ends.is_some_and(|ends| ends.into_iter().all(|end| has(id, end)))
            })
        };
        let closed = |context: &Context| {
            context.facts.keys().all(|&point| closure.follows(context, point, &region).is_some())
        };
        self.context_ids.iter().all(|(key, &id)| has(id, Point::At(key.0, key.1)))
            && self.contexts.entries().all(forked)
            && self.contexts.iter().all(closed)
    }

    fn closure(&self) -> Closure<'_, 's> {
        let is_end = |point: &Point| match *point {
            Point::At(atom, _) => self.view.rules.awaited[atom],
            point => point == Point::Forbidden,
        };
        let ends = |context: &Context| {
            let mut ends: Vec<Point> = context.facts.keys().copied().filter(is_end).collect();
            ends.sort_unstable_by_key(|end| (end.phase(), *end));
            ends
        };
        Closure { of: self, ends: self.contexts.iter().map(ends).collect() }
    }
}

impl Closure<'_, '_> {
    fn ends(&self, atom: AtomId, phase: PhaseId, set: SetId) -> Option<&[Point]> {
        Some(&self.ends[*self.of.context_ids.get(&(atom, phase, set))?])
    }

    /// `None` if a consequence of a point of the context is missing.
    fn follows(
        &self,
        context: &Context,
        point: Point,
        region: &impl Fn(RuleId, PhaseId) -> Option<Vec<Point>>,
    ) -> Option<()> {
        let view = self.of.view;
        let (Point::At(atom, phase), None) = (point, context.region) else {
            return Some(());
        };
        let has = |point| context.facts.get(&point).map(drop);
        let set = context.interference;
        if set != SetId::default() && view.observes(atom) {
            let moves = view.protocol.states[phase].moves.iter();
            let mut foreign = moves.filter(|step| self.of.interference.sets[set][step.0.index()]);
            foreign.try_for_each(|step| has(Point::At(atom, step.1)))?;
        }
        view.rules.of(atom).iter().try_for_each(|&rule| match view.rules.shape(rule) {
            Shape::Step { to, .. } => has(Point::after(to, view.after(phase, rule))),
            Shape::Call { top, below, .. } => {
                self.ends(top, phase, set)?.iter().try_for_each(|&end| match end {
                    Point::At(top, phase) => {
                        view.rules.returns(top, below).try_for_each(|r| has(Point::At(r.1, phase)))
                    }
                    _ => has(end),
                })
            }
            _ => self.fork_ends(rule, phase, set, region)?.into_iter().try_for_each(has),
        })
    }

    /// What a fork may lead to. `None` if the facts do not say.
    fn fork_ends(
        &self,
        fork: RuleId,
        start: PhaseId,
        set: SetId,
        region: &impl Fn(RuleId, PhaseId) -> Option<Vec<Point>>,
    ) -> Option<Vec<Point>> {
        if self.of.starts_region(fork) {
            return region(fork, start);
        }
        let (rules, interfering) = (self.of.view.rules, self.of.mode == Mode::Abstract);
        let side = |own, sibling| match interfering {
            true => self.ends(own, start, self.of.interference.known_beside(set, sibling)?),
            false => self.ends(own, start, set),
        };
        let [left, right] = rules.shape(fork).sides();
        let (lefts, rights) = (side(left, right)?, side(right, left)?);
        let fails = lefts.contains(&Point::Forbidden) || rights.contains(&Point::Forbidden);
        let mut ends = Vec::from_iter(fails.then_some(Point::Forbidden));
        for &end in lefts {
            let Point::At(one, phase) = end else { continue };
            let meeting = if interfering {
                let later = &rights[rights.partition_point(|end| end.phase() < phase)..];
                &later[..later.partition_point(|end| end.phase() == phase)]
            } else {
                self.ends(right, phase, set)?
            };
            for &end in meeting {
                if let Point::At(other, phase) = end {
                    ends.extend(rules.joins(one, other).iter().map(|j| Point::At(j.1, phase)));
                }
            }
        }
        Some(ends)
    }
}
