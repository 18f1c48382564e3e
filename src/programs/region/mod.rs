//! Outermost parallel regions: from a fork in some phase until one thread is left.
//!
//! A region's summary is a set of *claims*, each a way in which it may end. The restricted Combined
//! Abstraction gives the first set. Claims that a violation needs are then attacked from both
//! sides with growing effort, until a run confirms them or a proof refutes them.

mod certificate;
mod net;
mod refinement;
mod schedule;
mod silent;
mod terms;
mod unfolding;
mod walk;

use std::collections::BTreeSet;

use distinguo_solvers::{Budget, Term};
use rustc_hash::FxHashMap;
use schedule::Schedule;
pub(super) use silent::SilentCode;

use super::run::{Run, ThreadId};
use super::saturation::{ClaimId, ContextId, Cost, FactId, Mode, Order, Point, Saturation};
use super::view::View;
use crate::ids::{Id, IdVec, ids};
use crate::model::program::{AtomId, OperationId, PhaseId, RuleId, Shape};
use crate::query::{Engine, Options};
use crate::step::listed;

/// The rounds of refinement that a claim gets. Each has four times the effort of the last.
const ROUNDS: u32 = 9;

ids! { RegionId }

/// An argument that refutes claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Method {
    Unfolding,
    Counting,
    Coverability,
}

enum Status {
    Open,
    Refuted,
    Serial(FactId),
    Scheduled(Schedule),
}

struct Claim {
    region: RegionId,
    end: Point,
    status: Status,
    /// The rounds of refinement so far.
    rounds: u32,
    /// The methods that are known not to refute it.
    survived: Vec<Method>,
    /// A solution of the counting constraints that leads to its end.
    counts: Option<walk::FiringCounts>,
}

struct Region {
    start: (RuleId, PhaseId),
    /// Sorted by their ends.
    claims: Vec<ClaimId>,
    serial: Option<ContextId>,
}

pub(super) struct Regions<'s> {
    view: &'s View<'s>,
    pub silent: &'s SilentCode<'s>,
    engine: Engine,
    budget: Budget,
    rng: fastrand::Rng,
    regions: IdVec<RegionId, Region>,
    region_ids: FxHashMap<(RuleId, PhaseId), RegionId>,
    claims: IdVec<ClaimId, Claim>,
    abstraction: Saturation<'s>,
    serial: Saturation<'s>,
    /// The methods that have refuted something.
    methods: BTreeSet<Method>,
    /// The formulas that were refuted on the way, if they are wanted and every refutation has some.
    pub obligations: Option<Vec<(String, Vec<Term>)>>,
}

impl<'s> Regions<'s> {
    pub fn new(
        view: &'s View<'s>,
        silent: &'s SilentCode<'s>,
        options: &Options,
        budget: &Budget,
    ) -> Self {
        Self {
            view,
            silent,
            engine: options.engine,
            rng: fastrand::Rng::with_seed(options.seed),
            budget: budget.clone(),
            regions: IdVec::default(),
            region_ids: FxHashMap::default(),
            claims: IdVec::default(),
            abstraction: Saturation::new(view, Mode::Abstract, Order::Latest),
            serial: Saturation::new(view, Mode::Serial, Order::Cheapest),
            methods: BTreeSet::new(),
            obligations: options.certificate.then(Vec::new),
        }
    }

    /// What the regions add to the description of a proof.
    pub fn argument(&self) -> String {
        let methods = self.methods.iter().map(|method| match method {
            Method::Unfolding => "unfolding",
            Method::Counting => "counting constraints",
            Method::Coverability => "coverability",
        });
        let methods = listed(["the restricted abstraction"].into_iter().chain(methods));
        match self.regions.len() {
            0 => String::new(),
            count => format!("; parallel regions ({count}) by {methods}"),
        }
    }

    /// Gives a region its first claims, unless it has them. `None` if a limit was reached.
    pub fn enter(&mut self, fork: RuleId, phase: PhaseId) -> Option<()> {
        if self.region_ids.contains_key(&(fork, phase)) {
            return Some(());
        }
        let mut ends: Vec<Point> = if self.view.rules.nested {
            let context = self.abstraction.enter_region(fork, phase);
            self.abstraction.finish(u64::MAX, &self.budget).then_some(())?;
            self.abstraction.outcomes(context).map(|outcome| outcome.1).collect()
        } else {
            self.conceivable_ends(fork, phase)
        };
        ends.sort_unstable();
        let region = RegionId::new(self.regions.len());
        let open = |end| Claim {
            region,
            end,
            status: Status::Open,
            rounds: 0,
            survived: vec![],
            counts: None,
        };
        let claims = ends.into_iter().map(|end| self.claims.push(open(end))).collect();
        self.regions.push(Region { start: (fork, phase), claims, serial: None });
        self.region_ids.insert((fork, phase), region);
        Some(())
    }

    /// Where any threads may join, all of them must be taken to run at the same time: the result
    /// of each join that may occur, in each phase that the operations may lead to.
    fn conceivable_ends(&self, fork: RuleId, phase: PhaseId) -> Vec<Point> {
        let (view, joined) = (self.view, self.threads_of(fork).1);
        let Shape::Fork { from, .. } = view.rules.shape(fork) else { return Vec::new() };
        let phases = view.phases(from, phase);
        let forbids = |&phase: &PhaseId| {
            let mut used = view.future(from).iter_ones().map(OperationId::new);
            used.any(|operation| view.protocol.next(phase, operation).is_none())
        };
        let ends = joined.iter().flat_map(|&atom| phases.iter().map(move |&p| Point::At(atom, p)));
        ends.chain(phases.iter().any(forbids).then_some(Point::Forbidden)).collect()
    }

    fn phases_of(&self, fork: RuleId, phase: PhaseId) -> Vec<PhaseId> {
        let Shape::Fork { from, .. } = self.view.rules.shape(fork) else { return Vec::new() };
        self.view.phases(from, phase)
    }

    /// The atoms that the outermost threads of a region may be, and those of them that joins give.
    fn threads_of(&self, fork: RuleId) -> (BTreeSet<AtomId>, BTreeSet<AtomId>) {
        let rules = self.view.rules;
        let (mut pending, mut seen) = (rules.shape(fork).sides().to_vec(), BTreeSet::new());
        let (mut joinable, mut joined) = (Vec::new(), BTreeSet::<AtomId>::new());
        while let Some(atom) = pending.pop() {
            if !seen.insert(atom) {
                continue;
            }
            for &rule in rules.of(atom) {
                match rules.shape(rule) {
                    Shape::Step { to, .. } => pending.push(to),
                    Shape::Call { below, .. } => pending.extend(rules.continuations(below)),
                    fork => pending.extend(fork.sides()),
                }
            }
            if rules.joinable[atom] {
                joinable.push(atom);
                let joins = joinable.iter().flat_map(|&other| rules.joins(atom, other));
                pending.extend(joins.map(|join| join.1).filter(|&to| joined.insert(to)));
            }
        }
        (seen, joined)
    }

    /// The claims of a region that are not refuted, with their ends.
    pub fn unrefuted(&self, fork: RuleId, phase: PhaseId) -> Option<Vec<(ClaimId, Point)>> {
        let claims = self.regions[*self.region_ids.get(&(fork, phase))?].claims.iter();
        let kept = claims.filter(|&&id| !matches!(self.claims[id].status, Status::Refuted));
        Some(kept.map(|&id| (id, self.claims[id].end)).collect())
    }

    /// An open claim grows dearer with each round, so that violations which avoid it get a turn.
    pub fn cost(&self, claim: ClaimId) -> Cost {
        let Claim { status, rounds, .. } = &self.claims[claim];
        match status {
            Status::Serial(fact) => self.serial.facts[*fact].cost,
            Status::Scheduled(schedule) => {
                Cost { doubt: 0, firings: schedule.firings(self.silent) }
            }
            _ => Cost { doubt: 1 << if *rounds < ROUNDS { 2 * rounds } else { 40 }, firings: 0 },
        }
    }

    /// Whether the claim is open and has rounds left.
    pub fn is_refinable(&self, claim: ClaimId) -> bool {
        self.claims[claim].is_open() && self.claims[claim].rounds < ROUNDS
    }

    /// The refinable claims, those with the fewest rounds first.
    pub fn refinable(&self) -> Vec<ClaimId> {
        let mut claims: Vec<_> = self.claims.ids().filter(|&id| self.is_refinable(id)).collect();
        claims.sort_by_key(|&id| self.claims[id].rounds);
        claims
    }

    pub fn rounds(&self, claim: ClaimId) -> u32 {
        self.claims[claim].rounds
    }

    /// The fork of an open claim, and its end.
    pub fn doubt(&self, claim: ClaimId) -> Option<(RuleId, Point)> {
        let claim = &self.claims[claim];
        claim.is_open().then(|| (self.regions[claim.region].start.0, claim.end))
    }

    /// Whether the facts of the abstraction are an inductive invariant.
    pub fn is_closed(&self) -> bool {
        self.abstraction.is_closed(|_, _| None)
    }

    /// Adds the firings of a confirmed claim to a run.
    pub fn derive(&self, claim: ClaimId, thread: ThreadId, run: &mut Run) {
        match &self.claims[claim].status {
            Status::Serial(fact) => self.serial.derive(*fact, thread, run, |_, _, _| {}),
            Status::Scheduled(schedule) => {
                schedule.derive(thread, run, self.view.rules, self.silent)
            }
            Status::Open | Status::Refuted => {}
        }
    }
}

impl Claim {
    fn is_open(&self) -> bool {
        matches!(self.status, Status::Open)
    }
}
