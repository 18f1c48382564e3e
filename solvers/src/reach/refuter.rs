//! The searches that find witnesses.
//!
//! They take turns on one thread, in rounds of doubling work. Work is counted in instructions and
//! in Z3's resource units, never in time, and nothing that the provers find is read here. So the
//! same system always gives the same witnesses.

use bitvec::bitvec;
use bitvec::vec::BitVec;
use rustc_hash::FxHashSet;

use super::concrete::{Acceleration, Novelty, Program, Walk, climb, simulate};
use super::explicit::{Aim, Unfolding};
use super::findings::Findings;
use super::symbolic::{Bmc, Invariant, Proof};
use super::{Method, Search, Side, System, TargetId};

/// Instructions for each search in round 0: a fraction of a millisecond.
const FIRST_WORK: u64 = 50_000;
/// One of Z3's resource units takes about as long as this many instructions.
const WORK_PER_UNIT: u64 = 120;
/// Unfolding comes first where fewer steps than this leave a state.
const SMALL_BRANCHING: u64 = 2_000;
/// With no more bits than this, the states may well run out.
const FINITE_BITS: f64 = 48.0;
/// So many steps are unfolded in about the time that Z3 needs to start and to stop.
const FEW_STEPS: f64 = 600_000.0;
const MOST_CERTIFIED_STATES: usize = 100_000;
/// A list of states takes long to check as a model of Horn clauses.
const MOST_STATES_IN_A_MODEL: usize = 300;
/// After this round the work stays the same, so that no search waits long for its turn.
const LAST_DOUBLING: u32 = 16;
/// Novelty search pays only where the simpler walks have failed.
const FIRST_NOVELTY: u32 = 6;
/// For a system with this many terms, an unrolling takes much memory and seldom gets far.
const HUGE: u64 = 50_000;
const FEW_STATES: usize = 8;

pub(super) struct Refuter<'a> {
    system: &'a System,
    search: &'a Search,
    findings: &'a Findings,
    open: BitVec,
    unfolding: Option<Unfolding<'a>>,
    walk: Option<Walk<'a>>,
    acceleration: Acceleration,
    novelty: Novelty,
    bmc: Option<Bmc<'a>>,
}

impl<'a> Refuter<'a> {
    pub fn new(
        system: &'a System,
        program: Option<&'a Program>,
        search: &'a Search,
        findings: &'a Findings,
    ) -> Self {
        let side = |excluded: Side| program.filter(|_| search.side != excluded);
        // A certificate lists all states.
        let (is_alone, reduces) =
            (search.side == Side::Explicit, !search.certificate && !search.model);
        let mut faults = bitvec![0; system.targets];
        for (target, _) in
            system.all_actions().filter(|it| !it.is_observer()).flat_map(|it| &it.hits)
        {
            faults.set(target.0, findings.required[target.0]);
        }
        let aim = Aim { is_alone, reduces, faults, visible: None };
        Self {
            unfolding: side(Side::Symbolic).map(|program| Unfolding::new(system, program, aim)),
            walk: side(Side::Explicit)
                .map(|program| Walk::new(program, BitVec::new(), search.seed, &search.budget)),
            open: bitvec![1; system.targets],
            acceleration: Acceleration::default(),
            novelty: Novelty::default(),
            bmc: None,
            system,
            search,
            findings,
        }
    }

    pub fn run(mut self) {
        // Z3 does not count the work of taking a formula in.
        let terms = self.system.terms().len() as u64;
        let least_effort = 10 * terms * (1 + terms / HUGE);
        for round in 0..self.search.rounds {
            let work = FIRST_WORK << round.min(LAST_DOUBLING);
            tracing::debug!("round {round}: {} targets not reached", self.open.count_ones());
            let unfolding = self.unfolding.as_ref().filter(|unfolding| !unfolding.has_ended());
            let narrow = unfolding.filter(|u| u.is_exact() && u.branching() < SMALL_BRANCHING);
            // A list of states makes a poor certificate, so the provers then get their turn early.
            let bits = narrow.and_then(Unfolding::bits).filter(|_| !self.search.certificate);
            let is_network = bits.is_some() && narrow.is_some_and(Unfolding::is_finite_network);
            let finite = is_network || bits.is_some_and(|bits| bits <= FINITE_BITS);
            let steps = narrow.zip(bits).map(|(it, bits)| it.branching() as f64 * bits.exp2());
            let warm_up = match steps {
                Some(..=FEW_STEPS) => 7,

                _ if finite => 3,
                _ => 1,
            };
            let (narrow, unfolds) = (narrow.is_some(), unfolding.is_some());
            self.findings.update(|status| {
                status.warmed_up = round >= warm_up;
                if status.solution.first_reached.is_none() {
                    status.solution.rounds = round;
                }
                (status.unfolding, status.is_network) = (finite, is_network);
            });
            if self.open.not_any()
                || self.search.budget.is_spent()
                || !unfolds && self.search.side == Side::Explicit
            {
                return;
            }
            self.unfold(match (finite, narrow) {
                _ if is_network => 160 * work,
                (true, _) => 24 * work,
                (_, true) => 3 * work,
                _ => work / 2,
            });
            // Where inputs must solve equations, walks get nowhere.
            let is_stuck = round > FIRST_NOVELTY && self.novelty.runs.len() < FEW_STATES;
            self.walk_randomly(if is_stuck { work / 8 } else { work }, round);
            let effort = 3 * work / WORK_PER_UNIT;
            if self.search.side != Side::Explicit
                && round >= if finite { 7 } else { 3 }
                && effort >= least_effort
            {
                self.unroll(effort);
            }
            self.conclude();
        }
    }

    fn goes_on(&self) -> bool {
        self.open.any() && !self.search.budget.is_spent()
    }

    fn unfold(&mut self, mut work: u64) {
        while self.goes_on()
            && let Some(unfolding) = &mut self.unfolding
        {
            let found =
                unfolding.advance(std::mem::take(&mut work), &mut self.open, &self.search.budget);
            if found.is_empty() {
                break;
            }
            self.findings.reach("explicit unfolding", found);
        }
        self.conclude();
    }

    fn walk_randomly(&mut self, work: u64, round: u32) {
        type Turn = fn(&mut Acceleration, &mut Novelty, &mut Walk, u64);
        let searches: [(&str, u64, Turn); 4] = [
            ("simulation", work, |_, _, walk, _| simulate(walk, |_| true)),
            ("loop acceleration", work, |it, _, walk, work| it.advance(walk, work)),
            ("hill climbing", work / 2, |_, _, walk, _| climb(walk)),
            ("novelty search", work, |_, it, walk, _| it.advance(walk, |_| true)),
        ];
        for (name, work, search) in
            searches.into_iter().take(3 + usize::from(round >= FIRST_NOVELTY))
        {
            if self.goes_on()
                && let Some(walk) = &mut self.walk
            {
                walk.open.clone_from(&self.open);
                walk.until = walk.runner.work + work;
                search(&mut self.acceleration, &mut self.novelty, walk, work);
                self.open.clone_from(&walk.open);
                self.findings.reach(name, walk.take_witnesses());
            }
        }
    }

    fn unroll(&mut self, mut effort: u64) {
        while self.goes_on() {
            let bmc = self.bmc.get_or_insert_with(|| Bmc::new(self.system, &self.search.budget));
            let found = bmc.advance(&mut effort, self.search.horizon, &mut self.open);
            if found.is_empty() {
                break;
            }
            self.findings.reach("bounded model checking", found);
        }
    }

    /// Posts how far the searches have got, and closes all targets if nothing is left to see.
    fn conclude(&mut self) {
        let unfolded = self.unfolding.as_ref().map_or(0, Unfolding::depth);
        let unrolled = self.bmc.as_ref().and_then(Bmc::depth);
        self.findings.update(|status| {
            status.solution.depth = status.solution.depth.max(unfolded).max(unrolled.unwrap_or(0));
            status.solution.states = self.unfolding.as_ref().map_or(0, Unfolding::states);
        });
        // An open target was looked for in every state and at every depth so far.
        let exhausted = self.unfolding.as_ref().filter(|u| u.is_exact() && u.is_exhausted());
        if self.open.not_any()
            || exhausted.is_none() && unrolled.is_none_or(|depth| depth < self.search.horizon)
        {
            return;
        }
        let targets = self.open.iter_ones().map(TargetId).collect();
        let method = if exhausted.is_some() { Method::Unfolding } else { Method::Unrolling };
        let most = if self.search.model { MOST_STATES_IN_A_MODEL } else { MOST_CERTIFIED_STATES };
        let listed = exhausted.filter(|unfolding| unfolding.states() <= most);
        if self.search.model && listed.is_none() {
            return self.open.fill(false);
        }
        let wanted = listed.filter(|_| self.search.model || self.search.certificate);
        let invariant = wanted.map(|unfolding| Invariant::flat(self.system, unfolding.invariant()));
        let proof = invariant.as_ref().map(|invariant| Proof {
            invariant,
            depth: 0,
            targets: FxHashSet::clone(&targets),
        });
        self.findings.exclude(&targets, method, self.system, proof.as_ref());
        self.open.fill(false);
    }
}
