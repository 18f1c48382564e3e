//! Coverability in Petri nets: can some initial marking reach one that covers a target?
//!
//! Three searches take turns on one thread. Each counts its own work, and the one that has done
//! least goes next, so the answer does not depend on the speed of the machine.

mod backward;
mod equation;
mod forward;
mod net;
mod proof;
mod relaxed;
mod search;
mod sets;
mod weights;

use rustc_hash::FxHashSet;

pub use equation::{Counting, StateEquation};
pub use net::{Marking, Net, Place, Transition};
pub use proof::{Method, Proof};

use crate::Budget;
use backward::Backward;
use forward::Forward;
use proof::Reason;
use relaxed::Relaxation;
use search::{Finding, Progress, Search};

/// The work that a search does in one turn.
const TURN: u64 = 100_000;

/// Which searches run, and for how long.
#[derive(Clone, Copy, Debug)]
pub struct Strategy {
    /// The forward search, which needs no solver.
    pub explicit: bool,
    /// The state equation, and the backward search pruned by it.
    pub symbolic: bool,
    /// The work after which each search stops. A unit takes roughly ten nanoseconds.
    pub effort: u64,
}

/// A run that covers a target. It has been replayed on the net.
#[derive(Clone, Debug)]
pub struct Witness {
    /// The least initial marking that allows the run.
    pub initial: Marking,
    /// The transitions in the order of firing.
    pub firings: Vec<usize>,
    /// The index of the target.
    pub target: usize,
}

/// The answer of [`cover`].
#[derive(Debug)]
pub enum Coverability {
    /// A target can be covered.
    Covered(Witness),
    /// No target can be covered. The proof has been checked.
    Safe(Proof),
    /// The budget, the effort or the memory ran out.
    Unknown,
}

/// A search gave an answer that its check refused.
#[derive(Debug, thiserror::Error)]
#[error("the {0} of a Petri net failed its check")]
pub struct Refused(&'static str);

/// Decides whether the net can cover one of the targets.
pub fn cover(
    net: &Net,
    targets: &[Marking],
    strategy: Strategy,
    budget: &Budget,
) -> Result<Coverability, Refused> {
    let core = Core::of(net, targets);
    Ok(match core.search(strategy, budget) {
        None => Coverability::Unknown,
        Some(Finding::Covered { target, firings }) => {
            let firings = firings.into_iter().map(|number| core.transition_origins[number]);
            let witness = replay(net, targets, core.target_origins[target], firings.collect());
            Coverability::Covered(witness.ok_or(Refused("witness"))?)
        }
        Some(Finding::Safe(mut reason)) => {
            if let Reason::Forward(markings) = &mut reason {
                markings.iter_mut().for_each(|each| *each = each.with_omega(&net.unbounded));
            }
            let proof = Proof { empty: core.empty, reason };
            match proof.check(net, targets, budget) {
                Some(true) => Coverability::Safe(proof),
                Some(false) => return Err(Refused("invariant")),
                None => Coverability::Unknown,
            }
        }
    })
}

fn replay(net: &Net, targets: &[Marking], target: usize, firings: Vec<usize>) -> Option<Witness> {
    let transitions = || firings.iter().map(|&number| &net.transitions[number]);
    let need = transitions().rfold(targets[target].clone(), |need, fired| fired.before(&need));
    let further = |&place: &Place| (place, need.get(place).saturating_sub(net.initial.get(place)));
    let least = net.initial.tokens().iter().copied();
    let initial: Marking = least.chain(net.unbounded.iter().map(further)).collect();
    let end = transitions().try_fold(initial.clone(), |marking, fired| fired.fire(&marking))?;
    end.covers(&targets[target]).then_some(Witness { initial, firings, target })
}

/// A net without its unbounded places, which never hinder a run, and without the transitions and
/// targets that cannot matter. A transition that adds no token is one of those, since more tokens
/// never disable a run.
struct Core {
    net: Net,
    targets: Vec<Marking>,
    transition_origins: Vec<usize>,
    target_origins: Vec<usize>,
    empty: Vec<bool>,
}

impl Core {
    fn of(net: &Net, targets: &[Marking]) -> Self {
        let start = net.initial.with_omega(&net.unbounded);
        let empty = Relaxation::new(net).stays_empty(&start, |_| true);
        let free = net.flags(net.unbounded.iter().copied());
        let mut seen = FxHashSet::default();
        let live = net.transitions.iter().enumerate().filter(|(_, t)| t.pre.avoids(&empty));
        let (transition_origins, transitions) = live
            .map(|(at, t)| {
                (at, Transition { pre: t.pre.without(&free), post: t.post.without(&free) })
            })
            .filter(|(_, t)| !t.pre.covers(&t.post) && seen.insert(t.clone()))
            .unzip();
        let open = targets.iter().enumerate().filter(|(_, target)| target.avoids(&empty));
        let (target_origins, targets) = open.map(|(at, t)| (at, t.without(&free))).unzip();
        let initial = net.initial.without(&free);
        let net = Net { places: net.places, transitions, initial, unbounded: Vec::new() };
        Self { net, targets, transition_origins, target_origins, empty }
    }

    fn search(&self, strategy: Strategy, budget: &Budget) -> Option<Finding> {
        let Self { net, targets, .. } = self;
        if let Some(target) = targets.iter().position(|target| net.initial.covers(target)) {
            return Some(Finding::Covered { target, firings: Vec::new() });
        }
        if targets.is_empty() {
            return Some(Finding::Safe(Reason::Backward { basis: Vec::new(), bounds: Vec::new() }));
        }
        let mut searches: Vec<(&str, Box<dyn Search>)> = Vec::new();
        if strategy.explicit {
            searches.push(("forward", Box::new(Forward::new(net, targets))));
        }
        if strategy.symbolic {
            searches.push(("backward", Box::new(Backward::new(net, targets, budget))));
            searches.push(("state equation", Box::new(Refinement::new(self, budget))));
        }
        loop {
            let next = (0..searches.len()).min_by_key(|&index| searches[index].1.work())?;
            let (name, search) = &mut searches[next];
            let until = search.work() + TURN;
            let mut progress = Progress::Going;
            while matches!(progress, Progress::Going) && search.work() < until {
                if budget.is_spent() || search.work() > strategy.effort {
                    return None;
                }
                progress = search.step();
            }
            match progress {
                Progress::Going => {}
                Progress::Stuck => drop(searches.remove(next)),
                Progress::Found(finding) => {
                    tracing::debug!("the {name} search answered after {} units", search.work());
                    return Some(finding);
                }
            }
        }
    }
}

/// The state equation as a search, with an effort that doubles.
struct Refinement<'n> {
    core: &'n Core,
    budget: &'n Budget,
    equation: Option<StateEquation<'n>>,
    work: u64,
}

impl<'n> Refinement<'n> {
    /// It starts late on a large net, where even stating the equation takes a while.
    fn new(core: &'n Core, budget: &'n Budget) -> Self {
        let size = core.net.transitions.len() + core.targets.len();
        Self { core, budget, equation: None, work: 1_000_000 + 50_000 * size as u64 }
    }
}

impl Search for Refinement<'_> {
    fn work(&self) -> u64 {
        self.work
    }

    fn step(&mut self) -> Progress {
        let Self { core, budget, .. } = *self;
        let equation =
            self.equation.get_or_insert_with(|| StateEquation::new(&core.net, &[], budget));
        let effort = u32::try_from(self.work / 200).unwrap_or(u32::MAX);
        self.work *= 2;
        match equation.solve(&core.targets, effort) {
            Counting::Refuted(formulas) => {
                Progress::Found(Finding::Safe(Reason::Equation(formulas)))
            }
            Counting::Solvable(_) => Progress::Stuck,
            Counting::Undecided => Progress::Going,
        }
    }
}
