//! The check of one protocol: saturate, and refine the claims that a violation rests on.

use distinguo_solvers::{Budget, Term};

use super::region::Regions;
use super::relations::Relations;
use super::run::{Firing, Run, ThreadId};
use super::saturation::{ClaimId, Fact, FactId, Invariant, Mode, Order, Point, Saturation};
use super::view::View;
use crate::error::{Error, Result};
use crate::model::program::RuleId;

pub(super) enum Finding {
    Holds(Proof),
    Violated(Vec<Firing>),
    /// There is a violation, but the shortest one found has too many firings to replay.
    TooLong,
    /// Something was learnt, so another round may decide.
    Again,
    /// A limit was reached.
    Stuck,
}

pub(super) struct Proof {
    /// How it was found, in words.
    pub argument: String,
    pub obligations: Option<Vec<(String, Vec<Term>)>>,
}

pub(super) struct Analysis<'s> {
    pub view: &'s View<'s>,
    regions: Regions<'s>,
    budget: &'s Budget,
    /// A proof needs no short derivations, so they are sought only once a violation is seen.
    order: Order,
    /// The fork and the end of a claim that the last abstract violation needed.
    pub doubt: Option<(RuleId, Point)>,
}

impl<'s> Analysis<'s> {
    pub fn new(view: &'s View<'s>, regions: Regions<'s>, budget: &'s Budget) -> Self {
        Self { view, regions, budget, order: Order::Latest, doubt: None }
    }

    pub fn round(&mut self) -> Result<Finding> {
        let mut saturation = Saturation::new(self.view, Mode::Outermost, self.order);
        let root = saturation.enter(self.view.rules.system.start, self.view.protocol.initial);
        while let Some(id) = saturation.settle() {
            let Fact { context, point, .. } = saturation.facts[id];
            let is_bad = || match point {
                Point::At(atom, phase) => self.view.is_bad_ending(atom, phase),
                _ => true,
            };
            if context == root && is_bad() {
                return match std::mem::replace(&mut self.order, Order::Cheapest) {
                    Order::Latest => Ok(Finding::Again),
                    Order::Cheapest => self.examine(&saturation, id),
                };
            }
            while let Some((start, fork, phase)) = saturation.regions.pop() {
                let entered = self.regions.enter(fork, phase);
                let Some(claims) = entered.and_then(|()| self.regions.unrefuted(fork, phase))
                else {
                    return Ok(Finding::Stuck);
                };
                for (claim, end) in claims {
                    saturation.leave_region(start, claim, end, self.regions.cost(claim));
                }
            }
            if saturation.must_stop(id, self.budget) {
                return Ok(Finding::Stuck);
            }
        }
        // Each region went on from every end that is not refuted, confirmed or not. So the facts
        // take in all runs if they are closed, which is checked apart from how they were found.
        let ends = |fork, phase| {
            Some(self.regions.unrefuted(fork, phase)?.into_iter().map(|claim| claim.1).collect())
        };
        if !saturation.is_closed(ends) || !self.regions.is_closed() {
            return Err(Error::Internal("the invariant of a program failed its check".into()));
        }
        let obligations = self.certify(&saturation);
        let argument =
            format!("saturation (facts: {}){}", saturation.facts.len(), self.regions.argument());
        Ok(Finding::Holds(Proof { argument, obligations }))
    }

    /// `None` unless a certificate is wanted, and each refutation of an end has its obligations.
    fn certify(&mut self, saturation: &Saturation) -> Option<Vec<(String, Vec<Term>)>> {
        let refutations = self.regions.obligations.take()?;
        let (rules, summaries) = (Relations::of(self.view), self.regions.summaries());
        let mut parts = vec![("", Invariant::new(saturation, &rules).of_program(&summaries))];
        if self.view.rules.forks {
            parts.push(("", rules.future_obligations()));
            parts.push((", a parallel region", self.regions.justify(&rules, &summaries)));
            parts.push((", silent code", self.regions.silent.obligations()));
        }
        let name = self.view.subject();
        let titled = parts.into_iter().flat_map(|(part, all)| {
            all.into_iter().map(move |(what, formulas)| (format!("{name}{part}: {what}"), formulas))
        });
        // A group with a formula that is plainly false has no solution, and needs no solver.
        let telling = titled.filter(|(_, formulas)| !formulas.iter().any(Term::is_false));
        Some(telling.chain(refutations).collect())
    }

    fn examine(&mut self, saturation: &Saturation, violation: FactId) -> Result<Finding> {
        let cost = saturation.facts[violation].cost;
        if cost.doubt > 0 {
            let claims = saturation.claims(violation);
            self.doubt = claims.iter().find_map(|&claim| self.regions.doubt(claim));
            return self.refine(&claims, saturation.work);
        }
        let mut run = Run::new(self.view.rules.system);
        let region = |claim, thread, run: &mut Run| self.regions.derive(claim, thread, run);
        saturation.derive(violation, ThreadId::default(), &mut run, region);
        Ok(if run.is_too_long() { Finding::TooLong } else { Finding::Violated(run.firings) })
    }

    /// Refines the needed claims that have had the fewest rounds. As much work as the saturation
    /// took may go into further ones, so that a program with many regions is not saturated once
    /// for each.
    fn refine(&mut self, needed: &[ClaimId], spare: u64) -> Result<Finding> {
        let refinable = needed.iter().filter(|&&claim| self.regions.is_refinable(claim));
        let Some(least) = refinable.map(|&claim| self.regions.rounds(claim)).min() else {
            return Ok(Finding::Stuck);
        };
        let (others, mut spent) = (self.regions.refinable(), 0);
        for (index, &claim) in needed.iter().chain(&others).enumerate() {
            if self.budget.is_spent() {
                return Ok(Finding::Stuck);
            }
            if index >= needed.len() && spent > 20 * spare {
                break;
            }
            if self.regions.is_refinable(claim) && self.regions.rounds(claim) <= least {
                spent += self.regions.refine(claim)?;
            }
        }
        Ok(Finding::Again)
    }
}
