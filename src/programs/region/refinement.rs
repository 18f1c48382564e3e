//! One round of work on the open claims of a region.

use distinguo_solvers::Term;
use distinguo_solvers::coverability::{
    self, Counting, Coverability, Marking, StateEquation, Strategy,
};

use super::certificate::Unfolded;
use super::net::RegionNet;
use super::schedule::Schedule;
use super::terms::Terms;
use super::unfolding::Unfolding;
use super::walk::{FiringCounts, Walks};
use super::{Claim, Method, RegionId, Regions, Status};
use crate::error::{Error, Result};
use crate::programs::saturation::{ClaimId, Point};
use crate::query::Engine;

/// The effort of the first round. A unit takes roughly fifty nanoseconds and ten bytes.
const FIRST_EFFORT: u64 = 2_000;
/// The first rounds do without Z3, which takes longer to start than most regions take to unfold.
const FIRST_ROUND_WITH_NETS: u32 = 3;

impl<'s> Regions<'s> {
    /// Works on a claim, and on the others of its region as far as that comes free. Returns the
    /// effort that it was given.
    pub fn refine(&mut self, claim: ClaimId) -> Result<u64> {
        let Claim { region, end, rounds, .. } = self.claims[claim];
        let effort = FIRST_EFFORT << (2 * rounds);
        self.run_serially(region, 4 * effort);
        let mut unfolded = true;
        if self.claims[claim].is_open() && self.engine != Engine::Symbolic {
            unfolded = self.unfold(region, end, effort);
        }
        if self.claims[claim].is_open() && rounds >= FIRST_ROUND_WITH_NETS {
            self.refine_by_net(claim, effort)?;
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

    fn settle(&mut self, region: RegionId, end: Point, status: Status) {
        if let Some(claim) = self.open_claim(region, end) {
            claim.status = status;
        }
    }

    fn refute(&mut self, region: RegionId, ends: impl IntoIterator<Item = Point>, by: Method) {
        for end in ends {
            self.methods.insert(by);
            self.settle(region, end, Status::Refuted);
        }
    }

    fn run_serially(&mut self, id: RegionId, effort: u64) {
        let region = &mut self.regions[id];
        let (fork, phase) = region.start;
        let context = *region.serial.get_or_insert_with(|| self.serial.enter_region(fork, phase));
        self.serial.finish(effort, &self.budget);
        for (fact, end) in self.serial.outcomes(context).collect::<Vec<_>>() {
            self.settle(id, end, Status::Serial(fact));
        }
    }

    /// Returns whether it used all its effort.
    fn unfold(&mut self, region: RegionId, end: Point, effort: u64) -> bool {
        let ends = self.open(region).map(|claim| claim.end).collect();
        let terms = Terms::new(self.view, self.silent);
        let mut unfolding = Unfolding::new(terms, self.regions[region].start, ends);
        let exhausted = unfolding.explore(end, effort, &self.budget);
        for (end, schedule) in unfolding.reached {
            self.settle(region, end, Status::Scheduled(schedule));
        }
        let missing = unfolding.missing;
        if exhausted && !missing.is_empty() && self.obligations.is_some() {
            let terms = &mut Terms::new(self.view, self.silent);
            match Unfolded::of(terms, self.regions[region].start, &self.budget) {
                Some(unfolded) => self.add_obligations(|| unfolded.obligations(terms, &missing)),
                None => self.obligations = None,
            }
        }
        // Only a search that ran out of terms refutes. One that hit any limit says nothing.
        if exhausted {
            self.refute(region, missing, Method::Unfolding);
        }
        !exhausted
    }

    fn refine_by_net(&mut self, claim: ClaimId, effort: u64) -> Result<()> {
        let Claim { region, end, .. } = self.claims[claim];
        let alike = |other: &Point| (*other == Point::Forbidden) == (end == Point::Forbidden);
        let ends: Vec<Point> = self.open(region).map(|claim| claim.end).filter(alike).collect();
        let (start, size) = (self.regions[region].start, (effort / 250) as usize);
        let Some(built) = RegionNet::new(self.view, self.silent, start, &ends, size) else {
            return Ok(());
        };
        if self.engine != Engine::Explicit {
            self.match_counts(claim, &built, effort);
            self.walk(claim, effort);
        }
        // Where threads end in joins, to cover an end says little about reaching it.
        if end == Point::Forbidden || !self.view.rules.nested {
            self.cover(claim, &built, effort)?;
        }
        Ok(())
    }

    fn walk(&mut self, claim: ClaimId, effort: u64) {
        let Claim { region, end, counts: Some(ref counts), status: Status::Open, .. } =
            self.claims[claim]
        else {
            return;
        };
        let (terms, start) = (Terms::new(self.view, self.silent), self.regions[region].start);
        let mut walks = Walks { terms, start, rng: &mut self.rng, effort };
        if let Some(schedule) = walks.find(end, counts, &self.budget) {
            self.settle(region, end, Status::Scheduled(schedule));
        }
    }

    /// The ends that the method may still refute, and their markings; none if the claim's own is
    /// not among them.
    fn targets(
        &mut self,
        claim: ClaimId,
        built: &RegionNet,
        by: Method,
    ) -> Option<(Vec<Point>, Vec<Marking>)> {
        let Claim { region, end, .. } = self.claims[claim];
        let mut may_refute =
            |end| self.open_claim(region, end).is_some_and(|claim| !claim.survived.contains(&by));
        may_refute(end).then_some(())?;
        let ends = built.ends.iter().filter(|entry| may_refute(entry.0));
        Some(ends.map(|&(end, place)| (end, [(place, 1)].into_iter().collect())).unzip())
    }

    fn add_obligations(&mut self, make: impl FnOnce() -> Vec<(&'static str, Vec<Term>)>) {
        let name = self.view.subject();
        let titled = |(what, formulas)| (format!("{name}, a parallel region: {what}"), formulas);
        if let Some(obligations) = &mut self.obligations {
            obligations.extend(make().into_iter().map(titled));
        }
    }

    /// Matches a count of rule firings against a count of protocol moves. It asks for all ends at
    /// once, and if that fails for the claim's own.
    fn match_counts(&mut self, claim: ClaimId, built: &RegionNet, effort: u64) {
        let (Claim { region, end, .. }, mut equation) = (&self.claims[claim], None);
        let (region, end) = (*region, *end);
        for alone in [false, true] {
            let Some((mut ends, mut targets)) = self.targets(claim, built, Method::Counting) else {
                return;
            };
            if alone {
                (ends, targets) =
                    ends.into_iter().zip(targets).filter(|each| each.0 == end).unzip();
            }
            let equation = equation
                .get_or_insert_with(|| StateEquation::new(&built.net, &built.empty, &self.budget));
            let counts = match equation.solve(&targets, u32::try_from(effort).unwrap_or(u32::MAX)) {
                Counting::Solvable(counts) => counts,
                Counting::Undecided => return,
                // Each run of the region is one of the net, whose firing counts solve the equation.
                Counting::Refuted(formulas) => {
                    self.add_obligations(|| {
                        vec![("no firing counts lead to these ends", formulas)]
                    });
                    return self.refute(region, ends, Method::Counting);
                }
            };
            let (mut by_move, mut hit) = (FiringCounts::default(), None);
            for (number, count) in counts.into_iter().enumerate().filter(|entry| entry.1 > 0) {
                let post = &built.net.transitions[number].post;
                hit = hit.or_else(|| targets.iter().position(|target| post.covers(target)));
                if let Some(due) = built.moves[number].map(|step| by_move.entry(step).or_default())
                {
                    *due = due.saturating_add(count);
                }
            }
            if let Some(claim) = hit.and_then(|hit| self.open_claim(region, ends[hit])) {
                claim.survived.push(Method::Counting);
                claim.counts = Some(by_move);
            }
        }
    }

    /// Asks whether the ends can be covered, and tries such a run on the region itself.
    fn cover(&mut self, claim: ClaimId, built: &RegionNet, effort: u64) -> Result<()> {
        let Some((ends, targets)) = self.targets(claim, built, Method::Coverability) else {
            return Ok(());
        };
        let region = self.claims[claim].region;
        let strategy = Strategy {
            explicit: self.engine != Engine::Symbolic,
            symbolic: self.engine != Engine::Explicit,
            effort: 2 * effort,
        };
        let found = coverability::cover(&built.net, &targets, strategy, &self.budget);
        match found.map_err(|refused| Error::Internal(refused.to_string()))? {
            Coverability::Unknown => {}
            // The net has more runs than the region. So `Safe` carries over, and a covering run
            // counts only once the region has followed it.
            Coverability::Safe(proof) => {
                self.add_obligations(|| proof.obligations(&built.net, &targets));
                self.refute(region, ends, Method::Coverability);
            }
            Coverability::Covered(witness) => {
                if let Some(claim) = self.open_claim(region, ends[witness.target]) {
                    claim.survived.push(Method::Coverability);
                }
                let moves = witness.firings.iter().filter_map(|&fired| built.moves[fired]);
                let (mut terms, start) =
                    (Terms::new(self.view, self.silent), self.regions[region].start);
                let followed =
                    Schedule::follow(&mut terms, start, moves.map(|step| (step.0, None)));
                if let Some((end, schedule)) = followed {
                    self.settle(region, end, Status::Scheduled(schedule));
                }
            }
        }
        Ok(())
    }
}
