//! One round of work on the open claims of a region.

use distinguo_solvers::Term;
use distinguo_solvers::coverability::{
    self, Counting, Coverability, Marking, StateEquation, Strategy,
};

use super::certificate::Unfolded;
use super::flat::Flat;
use super::schedule::Schedule;
use super::terms::Terms;
use super::unfolding::Unfolding;
use super::walk::{Quota, Walks};
use super::{Claim, Leaps, Method, RegionId, Regions, Standing};
use crate::error::{Error, Result};
use crate::programs::saturation::{ClaimId, Point};
use crate::verify::Engine;

/// The effort of the first round. A unit takes roughly fifty nanoseconds and ten bytes.
const FIRST_EFFORT: u64 = 2_000;
/// The first rounds do without Z3, which takes longer to start than most regions take to unfold.
const FIRST_ROUND_WITH_NETS: u32 = 3;

impl<'s> Regions<'s> {
    /// Works on a claim, and on the others of its region as far as that comes free. Returns the
    /// effort that it was given.
    pub fn refine(&mut self, claim: ClaimId, leaps: &mut Leaps<'s>) -> Result<u64> {
        let Claim { region, end, rounds, .. } = self.claims[claim];
        let effort = FIRST_EFFORT << (2 * rounds);
        self.serialise(region, 4 * effort);
        let mut unfolded = true;
        if self.claims[claim].is_open() && self.engine != Engine::Symbolic {
            unfolded = self.unfold(region, end, effort, leaps);
        }
        if self.claims[claim].is_open() && rounds >= FIRST_ROUND_WITH_NETS {
            self.flatten(claim, effort, leaps)?;
        }
        // The others have had the same round, unless it ended early.
        let shared = unfolded && self.claims[claim].is_open();
        for &id in &self.regions[region].claims {
            let other = &mut self.claims[id];
            if id == claim
                || (shared && (other.end == Point::Forbidden) == (end == Point::Forbidden))
            {
                other.rounds = other.rounds.max(rounds + 1);
            }
        }
        Ok(effort)
    }

    fn open(&self, region: RegionId) -> impl Iterator<Item = &Claim> {
        let claims = self.regions[region].claims.iter().map(|&id| &self.claims[id]);
        claims.filter(|claim| claim.is_open())
    }

    fn open_claim(&mut self, region: RegionId, end: Point) -> Option<&mut Claim> {
        let claims = &self.regions[region].claims;
        let id = claims[claims.binary_search_by_key(&end, |&id| self.claims[id].end).ok()?];
        Some(&mut self.claims[id]).filter(|claim| claim.is_open())
    }

    fn settle(&mut self, region: RegionId, end: Point, standing: Standing) {
        if let Some(claim) = self.open_claim(region, end) {
            claim.standing = standing;
        }
    }

    fn refute(&mut self, region: RegionId, ends: impl IntoIterator<Item = Point>, by: Method) {
        for end in ends {
            self.methods.insert(by);
            self.settle(region, end, Standing::Refuted);
        }
    }

    fn serialise(&mut self, id: RegionId, effort: u64) {
        let region = &mut self.regions[id];
        let (fork, phase) = region.start;
        let context = *region.serial.get_or_insert_with(|| self.serial.enter_region(fork, phase));
        self.serial.finish(effort, &self.budget);
        for (fact, end) in self.serial.outcomes(context).collect::<Vec<_>>() {
            self.settle(id, end, Standing::Serial(fact));
        }
    }

    /// Returns whether it used all its effort.
    fn unfold(&mut self, region: RegionId, end: Point, effort: u64, leaps: &mut Leaps<'s>) -> bool {
        let ends = self.open(region).map(|claim| claim.end).collect();
        let terms = Terms::new(self.view, leaps);
        let mut unfolding = Unfolding::new(terms, self.regions[region].start, ends);
        let exhausted = unfolding.explore(end, effort, &self.budget);
        for (end, schedule) in unfolding.reached {
            self.settle(region, end, Standing::Scheduled(schedule));
        }
        let missing = unfolding.missing;
        if exhausted && !missing.is_empty() && self.obligations.is_some() {
            let terms = &mut Terms::new(self.view, leaps);
            match Unfolded::of(terms, self.regions[region].start, &self.budget) {
                Some(net) => self.oblige(|| net.obligations(terms, &missing)),
                None => self.obligations = None,
            }
        }
        if exhausted {
            self.refute(region, missing, Method::Unfolding);
        }
        !exhausted
    }

    fn flatten(&mut self, claim: ClaimId, effort: u64, leaps: &mut Leaps<'s>) -> Result<()> {
        let Claim { region, end, .. } = self.claims[claim];
        let alike = |other: &Point| (*other == Point::Forbidden) == (end == Point::Forbidden);
        let ends: Vec<Point> = self.open(region).map(|claim| claim.end).filter(alike).collect();
        let (start, size) = (self.regions[region].start, (effort / 250) as usize);
        let Some(flat) = Flat::new(self.view, leaps, start, &ends, size) else { return Ok(()) };
        if self.engine != Engine::Explicit {
            self.match_counts(claim, &flat, effort);
            self.walk(claim, effort, leaps);
        }
        // Where threads end in joins, to cover an end says little about reaching it.
        if end == Point::Forbidden || !self.view.rules.nested {
            self.cover(claim, &flat, effort, leaps)?;
        }
        Ok(())
    }

    fn walk(&mut self, claim: ClaimId, effort: u64, leaps: &mut Leaps<'s>) {
        let Claim { region, end, quota: Some(ref quota), standing: Standing::Open, .. } =
            self.claims[claim]
        else {
            return;
        };
        let (terms, start) = (Terms::new(self.view, leaps), self.regions[region].start);
        let mut walks = Walks { terms, start, rng: &mut self.rng, effort };
        if let Some(schedule) = walks.find(end, quota, &self.budget) {
            self.settle(region, end, Standing::Scheduled(schedule));
        }
    }

    /// The ends that the method may still refute, and their markings; none if the claim's own is
    /// not among them.
    fn targets(
        &mut self,
        claim: ClaimId,
        flat: &Flat,
        by: Method,
    ) -> Option<(Vec<Point>, Vec<Marking>)> {
        let Claim { region, end, .. } = self.claims[claim];
        let mut hopeful =
            |end| self.open_claim(region, end).is_some_and(|claim| !claim.survived.contains(&by));
        hopeful(end).then_some(())?;
        let ends = flat.ends.iter().filter(|entry| hopeful(entry.0));
        Some(ends.map(|&(end, place)| (end, [(place, 1)].into_iter().collect())).unzip())
    }

    fn oblige(&mut self, make: impl FnOnce() -> Vec<(&'static str, Vec<Term>)>) {
        let name = self.view.subject();
        let titled = |(what, formulas)| (format!("{name}, a parallel region: {what}"), formulas);
        if let Some(obligations) = &mut self.obligations {
            obligations.extend(make().into_iter().map(titled));
        }
    }

    /// Matches a count of rule firings against a count of protocol moves. It asks for all ends at
    /// once, and if that fails for the claim's own.
    fn match_counts(&mut self, claim: ClaimId, flat: &Flat, effort: u64) {
        let (Claim { region, end, .. }, mut equation) = (&self.claims[claim], None);
        let (region, end) = (*region, *end);
        for alone in [false, true] {
            let Some((mut ends, mut targets)) = self.targets(claim, flat, Method::Counting) else {
                return;
            };
            if alone {
                (ends, targets) =
                    ends.into_iter().zip(targets).filter(|each| each.0 == end).unzip();
            }
            let equation = equation
                .get_or_insert_with(|| StateEquation::new(&flat.net, &flat.empty, &self.budget));
            let counts = match equation.solve(&targets, u32::try_from(effort).unwrap_or(u32::MAX)) {
                Counting::Solvable(counts) => counts,
                Counting::Undecided => return,
                Counting::Refuted(formulas) => {
                    self.oblige(|| vec![("no firing counts lead to these ends", formulas)]);
                    return self.refute(region, ends, Method::Counting);
                }
            };
            let (mut quota, mut hit) = (Quota::default(), None);
            for (number, count) in counts.into_iter().enumerate().filter(|entry| entry.1 > 0) {
                let post = &flat.net.transitions[number].post;
                hit = hit.or_else(|| targets.iter().position(|target| post.covers(target)));
                if let Some(due) = flat.moves[number].map(|step| quota.entry(step).or_default()) {
                    *due = due.saturating_add(count);
                }
            }
            if let Some(claim) = hit.and_then(|hit| self.open_claim(region, ends[hit])) {
                claim.survived.push(Method::Counting);
                claim.quota = Some(quota);
            }
        }
    }

    /// Asks whether the ends can be covered, and tries such a run on the region itself.
    fn cover(
        &mut self,
        claim: ClaimId,
        flat: &Flat,
        effort: u64,
        leaps: &mut Leaps<'s>,
    ) -> Result<()> {
        let Some((ends, targets)) = self.targets(claim, flat, Method::Coverability) else {
            return Ok(());
        };
        let region = self.claims[claim].region;
        let strategy = Strategy {
            explicit: self.engine != Engine::Symbolic,
            symbolic: self.engine != Engine::Explicit,
            effort: 2 * effort,
        };
        let found = coverability::cover(&flat.net, &targets, strategy, &self.budget);
        match found.map_err(|refused| Error::Internal(refused.to_string()))? {
            Coverability::Unknown => {}
            Coverability::Safe(proof) => {
                self.oblige(|| proof.obligations(&flat.net, &targets));
                self.refute(region, ends, Method::Coverability);
            }
            Coverability::Covered(witness) => {
                if let Some(claim) = self.open_claim(region, ends[witness.target]) {
                    claim.survived.push(Method::Coverability);
                }
                let moves = witness.firings.iter().filter_map(|&fired| flat.moves[fired]);
                let (mut terms, start) = (Terms::new(self.view, leaps), self.regions[region].start);
                let followed =
                    Schedule::follow(&mut terms, start, moves.map(|step| (step.0, None)));
                if let Some((end, schedule)) = followed {
                    self.settle(region, end, Standing::Scheduled(schedule));
                }
            }
        }
        Ok(())
    }
}
