//! Saturation: the least set of facts "from this atom in this phase, a thread can get there".
//!
//! A *context* is an entry atom with a phase of the protocol, and its *outcomes* are shared by all
//! who call it. That makes the result exact for sequential code at any depth of recursion. What
//! happens at a fork depends on the [`Mode`].

mod certificate;
mod closure;
mod derivation;
mod forks;
mod interference;

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::ops::Add;

pub(super) use certificate::{Invariant, Summaries};
use distinguo_solvers::Budget;
use interference::{Interference, SetId};
use rustc_hash::FxHashMap;

use super::view::View;
use crate::ids::{Id, IdVec, ids};
use crate::model::program::{AtomId, PhaseId, RuleId, Shape};

/// About 3 GB.
const MOST_ENTRIES: usize = 30_000_000;

ids! {
    ContextId,
    FactId,
    /// A way in which a parallel region may end.
    ClaimId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Exact. A fork whose sides both matter starts a *region*, which is left to the caller.
    Outermost,
    /// Finds real runs only: those where each thread runs in one piece, to its end or not.
    Serial,
    /// Misses no run: the Combined Abstraction, with `T0` only for the operations of threads that
    /// can run at the same time. The joins must nest.
    Abstract,
}

/// Which open fact is settled next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    /// Gives short derivations, by Knuth's generalisation of Dijkstra's algorithm.
    Cheapest,
    /// Faster, since it stays within a context as long as it can.
    Latest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Point {
    /// This atom is all that is left of the context.
    At(AtomId, PhaseId),
    /// A forbidden operation was performed.
    Forbidden,
    /// The threads of the context stop for good, wherever they are.
    Paused(PhaseId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    /// Zero if the derivation rests on no unconfirmed claim.
    pub doubt: u64,
    pub firings: u32,
}

impl Cost {
    const FIRING: Self = Self { doubt: 0, firings: 1 };
}

impl Add for Cost {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let doubt = self.doubt.saturating_add(other.doubt);
        Self { doubt, firings: self.firings.saturating_add(other.firings) }
    }
}

pub(super) struct Fact {
    pub context: ContextId,
    pub point: Point,
    pub cost: Cost,
    why: Why,
    settled: bool,
}

#[derive(Clone, Copy)]
enum Why {
    /// The start of a context, or a move of another thread.
    Given,
    Step(FactId, RuleId),
    /// The last outcome that a waiter needed, and the return or join that took it.
    Resumed(WaiterId, FactId, Option<RuleId>),
    Region(FactId, ClaimId),
}

ids! { WaiterId }

/// A call or fork that waits for the outcomes of a context.
#[derive(Clone, Copy)]
struct Waiter {
    fact: FactId,
    rule: RuleId,
    /// For a fork: whether it waits for the right side.
    right: bool,
    /// For a fork: the outcome of the side that ran first.
    earlier: Option<FactId>,
}

#[derive(Default)]
struct Context {
    interference: SetId,
    /// The start of a region, if the facts are its ends. Those are not followed further.
    region: Option<(RuleId, PhaseId)>,
    facts: FxHashMap<Point, FactId>,
    outcomes: Vec<FactId>,
    waiters: Vec<WaiterId>,
}

pub(super) struct Saturation<'s> {
    view: &'s View<'s>,
    mode: Mode,
    order: Order,
    pub facts: IdVec<FactId, Fact>,
    contexts: IdVec<ContextId, Context>,
    context_ids: FxHashMap<(AtomId, PhaseId, SetId), ContextId>,
    waiters: IdVec<WaiterId, Waiter>,
    queue: BTreeMap<Cost, Vec<FactId>>,
    interference: Interference,
    /// In [`Mode::Abstract`], the atoms among the outcomes of each context, by their phase.
    finished: FxHashMap<(ContextId, PhaseId), Vec<AtomId>>,
    /// The forks that start a region, for the caller to answer with [`Self::leave_region`].
    pub regions: Vec<(FactId, RuleId, PhaseId)>,
    pub work: u64,
}

impl<'s> Saturation<'s> {
    pub fn new(view: &'s View<'s>, mode: Mode, order: Order) -> Self {
        Self {
            view,
            mode,
            order,
            facts: IdVec::default(),
            contexts: IdVec::default(),
            context_ids: FxHashMap::default(),
            waiters: IdVec::default(),
            queue: BTreeMap::new(),
            interference: Interference::new(view),
            finished: FxHashMap::default(),
            regions: Vec::new(),
            work: 0,
        }
    }

    /// The context of an atom that runs alone.
    pub fn enter(&mut self, atom: AtomId, phase: PhaseId) -> ContextId {
        self.context(atom, phase, SetId::default())
    }

    /// A context whose outcomes are the ends of the region that a fork starts.
    pub fn enter_region(&mut self, fork: RuleId, phase: PhaseId) -> ContextId {
        let region = Some((fork, phase));
        let context = self.contexts.push(Context { region, ..Context::default() });
        let (point, cost) = (Point::Paused(phase), Cost::default());
        let start = self.facts.push(Fact { context, point, cost, why: Why::Given, settled: true });
        self.fork(start, fork, phase);
        context
    }

    pub fn leave_region(&mut self, start: FactId, claim: ClaimId, end: Point, cost: Cost) {
        let Fact { context, cost: before, .. } = self.facts[start];
        self.add(context, end, before + cost, Why::Region(start, claim));
    }

    /// The outcomes that are settled so far.
    pub fn outcomes(&self, context: ContextId) -> impl Iterator<Item = (FactId, Point)> {
        self.contexts[context].outcomes.iter().map(|&fact| (fact, self.facts[fact].point))
    }

    /// Whether the budget or the memory is used up. It looks at the clock only now and then.
    pub fn must_stop(&self, settled: FactId, budget: &Budget) -> bool {
        self.facts.len() + self.waiters.len() > MOST_ENTRIES
            || (settled.index().is_multiple_of(256) && budget.is_spent())
    }

    /// Works until no fact is left to settle, and says whether it got that far within the limits.
    pub fn finish(&mut self, effort: u64, budget: &Budget) -> bool {
        let until = self.work.saturating_add(effort);
        while let Some(fact) = self.settle() {
            if self.work > until || self.must_stop(fact, budget) {
                return false;
            }
        }
        true
    }

    /// Takes the next open fact, and draws its consequences.
    pub fn settle(&mut self) -> Option<FactId> {
        let id = loop {
            let mut first = self.queue.first_entry()?;
            let Some(id) = first.get_mut().pop() else {
                first.remove();
                continue;
            };
            if !std::mem::replace(&mut self.facts[id].settled, true) {
                break id;
            }
        };
        let Fact { context, point, .. } = self.facts[id];
        match point {
            Point::At(atom, phase) if self.contexts[context].region.is_none() => {
                self.expand(id, atom, phase);
                if self.view.rules.awaited[atom] {
                    self.add_outcome(id);
                }
            }
            _ => self.add_outcome(id),
        }
        Some(id)
    }

    fn context(&mut self, atom: AtomId, phase: PhaseId, interference: SetId) -> ContextId {
        let Entry::Vacant(entry) = self.context_ids.entry((atom, phase, interference)) else {
            return self.context_ids[&(atom, phase, interference)];
        };
        let id = *entry.insert(self.contexts.push(Context { interference, ..Context::default() }));
        self.add(id, Point::At(atom, phase), Cost::default(), Why::Given);
        id
    }

    fn add(&mut self, context: ContextId, point: Point, cost: Cost, why: Why) {
        self.work += 1;
        let fact = Fact { context, point, cost, why, settled: false };
        let id = match self.contexts[context].facts.entry(point) {
            Entry::Vacant(entry) => *entry.insert(self.facts.push(fact)),
            Entry::Occupied(entry) => {
                let known = &mut self.facts[*entry.get()];
                if self.order == Order::Latest || known.settled || known.cost <= cost {
                    return;
                }
                // Only settled facts are premises, so this changes no other derivation, and none
                // can rest on itself.
                *known = fact;
                *entry.get()
            }
        };
        let rank = if self.order == Order::Cheapest { cost } else { Cost::default() };
        self.queue.entry(rank).or_default().push(id);
    }

    fn expand(&mut self, id: FactId, atom: AtomId, phase: PhaseId) {
        let (view, Fact { context, cost, .. }) = (self.view, &self.facts[id]);
        let (context, cost) = (*context, *cost + Cost::FIRING);
        let interference = self.contexts[context].interference;
        for &rule in view.rules.of(atom) {
            match view.rules.shape(rule) {
                Shape::Step { to, .. } => {
                    let after = view.after(phase, rule);
                    self.add(context, Point::after(to, after), cost, Why::Step(id, rule));
                    // A sibling sees only the phase, so a pause is worth a fact only after a
                    // change.
                    if let Some(after) = after.filter(|&a| a != phase && self.mode == Mode::Serial)
                    {
                        self.add(context, Point::Paused(after), cost, Why::Step(id, rule));
                    }
                }
                Shape::Call { top, .. } => {
                    let callee = self.context(top, phase, interference);
                    self.wait(callee, Waiter { fact: id, rule, right: false, earlier: None });
                }
                _ => self.fork(id, rule, phase),
            }
        }
        // A step that does not read the phase commutes with the moves of other threads, and a
        // callee or a side of a fork inherits the set, so no run is lost by taking them only here.
        if interference != SetId::default() && view.observes(atom) {
            for &(operation, after) in &view.protocol.states[phase].moves {
                if self.interference.contains(interference, operation) {
                    self.add(context, Point::At(atom, after), cost, Why::Given);
                }
            }
        }
    }

    fn wait(&mut self, context: ContextId, waiter: Waiter) {
        let waiter = self.waiters.push(waiter);
        self.contexts[context].waiters.push(waiter);
        for index in 0..self.contexts[context].outcomes.len() {
            self.resume(waiter, self.contexts[context].outcomes[index]);
        }
    }

    fn add_outcome(&mut self, outcome: FactId) {
        let Fact { context, point, .. } = self.facts[outcome];
        self.contexts[context].outcomes.push(outcome);
        if let (Mode::Abstract, Point::At(atom, phase)) = (self.mode, point) {
            self.finished.entry((context, phase)).or_default().push(atom);
        }
        for index in 0..self.contexts[context].waiters.len() {
            self.resume(self.contexts[context].waiters[index], outcome);
        }
    }

    fn resume(&mut self, waiter: WaiterId, outcome: FactId) {
        let rules = self.view.rules;
        match (rules.shape(self.waiters[waiter].rule), self.facts[outcome].point) {
            (Shape::Call { below, .. }, Point::At(top, phase)) => {
                for (rule, to) in rules.returns(top, below) {
                    self.conclude(waiter, outcome, Some(rule), Point::At(to, phase));
                }
            }
            (Shape::Call { .. }, point) | (_, point @ Point::Forbidden) => {
                self.conclude(waiter, outcome, None, point);
            }
            _ => self.resume_fork(waiter, outcome),
        }
    }

    fn conclude(&mut self, waiter: WaiterId, outcome: FactId, rule: Option<RuleId>, point: Point) {
        let Waiter { fact, earlier, .. } = self.waiters[waiter];
        let own = Cost { doubt: 0, firings: 1 + u32::from(rule.is_some()) };
        let parts = [fact, outcome].into_iter().chain(earlier);
        let cost = parts.fold(own, |sum, part| sum + self.facts[part].cost);
        self.add(self.facts[fact].context, point, cost, Why::Resumed(waiter, outcome, rule));
    }
}

impl Point {
    /// The point after a step, which has no phase if it was forbidden.
    pub fn after(to: AtomId, phase: Option<PhaseId>) -> Self {
        phase.map_or(Self::Forbidden, |phase| Self::At(to, phase))
    }

    fn phase(self) -> PhaseId {
        match self {
            Self::At(_, phase) | Self::Paused(phase) => phase,
            Self::Forbidden => PhaseId::default(),
        }
    }
}
