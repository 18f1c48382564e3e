//! Real-time interfaces: suites for every normal and abnormal class of each signal, and the
//! optimistic compatibility of a system.
//!
//! The fields of the input automata give the goals and the words to try. A search with those words
//! finds a way to most goals, and the proof engine decides the rest. The ways are then varied and
//! lengthened into candidate tests, among which an integer program chooses.

mod candidates;
mod compatibility;
mod explore;
mod goals;
mod suite;
mod survival;
mod symbolic;
mod tester;
mod ways;
mod words;

use candidates::Candidate;
pub use compatibility::{Compatibility, Hazard, Rule, compatible};
use distinguo_solvers::ilp::{Set, cheapest_cover, greedy_cover};
use distinguo_solvers::{Number, with_deep_stack};
use explore::Explorer;
pub use goals::Deviation;
use rustc_hash::FxHashSet;
pub use suite::{InterfaceGoal, InterfaceGoalKind, InterfaceSuite};
use tester::{Tester, watched};
use ways::{Way, Ways};

use crate::cover::{CoverOptions, Fate, Faults};
use crate::error::{Error, Result};
use crate::ids::{Id, IdVec};
use crate::interpreter::Interpreter;
use crate::model::Model;
use crate::verify::pick_params;

/// How the tests of an interface suite are chosen. The last two are baselines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Selection {
    /// Chain goals into candidate tests, and choose among them by an integer program.
    #[default]
    Optimal,
    /// Of the shortest ways to single goals, take the one that adds most for its cost, and repeat.
    Greedy,
    /// Take the shortest way to each goal in depth-first order, unless it adds nothing.
    DepthFirst,
}

/// How an interface suite is derived. Start from [`InterfaceOptions::default`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InterfaceOptions {
    /// How many abnormal inputs a test may have; 1 by default, so that faults do not mask each other.
    pub abnormal_inputs: u16,
    /// How the tests are chosen.
    pub selection: Selection,
    /// What all coverage suites have: the cost of a reset, the tolerance and the time.
    pub cover: CoverOptions,
}

impl Default for InterfaceOptions {
    fn default() -> Self {
        Self { abnormal_inputs: 1, selection: Selection::default(), cover: CoverOptions::default() }
    }
}

/// Derives a small suite for every class of every signal, their boundaries, and every transition.
///
/// The signals are those of the model's `interface` item. Without one, their classes come from the
/// types of the inputs. A param without a value gets a small allowed one.
///
/// ```
/// use distinguo::{Fate, InterfaceOptions, Model, Settings, interface_suite};
///
/// let text = "
///     machine Valve {
///         input open(percent: int)  output moved, refused
///         initial state On {
///             on open(p) if 0 <= p && p <= 100 { emit moved }
///             otherwise { emit refused }
///         }
///     }
///     interface Valve { open { percent: 0..=100 } }";
/// let model = Model::parse(text, None, &Settings::new())?;
/// let suite = interface_suite(&model, &InterfaceOptions::default())?;
/// assert!(suite.goals().iter().all(|goal| goal.fate == Fate::Covered));
/// assert_eq!(suite.tests().len(), 2); // One sends -1, and the other 101.
/// # Ok::<(), distinguo::Error>(())
/// ```
pub fn interface_suite(model: &Model, options: &InterfaceOptions) -> Result<InterfaceSuite> {
    let CoverOptions { reset_cost, tolerance, search, .. } = &options.cover;
    if tolerance.is_negative() {
        return Err(Error::Usage("the tolerance is negative".into()));
    }
    let search = &search.with_one_budget();
    let params = pick_params(model, search)?;
    let (model, budget) = (&model.with_params(&params), &search.budget());
    if !Interpreter::new(model, &params)?.reset()?.1.fired.is_empty() {
        let cause =
            "interface suites need a system whose parts send each other nothing at the start";
        return Err(Error::Usage(format!("{cause}; use `--cover boundaries`")));
    }
    let faults = Faults::of(model, search)?;
    with_deep_stack(|| {
        let watched = watched(model, tolerance);
        let tester = Tester::new(model, &watched, options.abnormal_inputs.into(), tolerance)?;
        let explorer = Explorer::new(&tester, model.first(), budget);
        let ways = Ways::find(&explorer, search)?;
        let candidates = match options.selection {
            Selection::Optimal => {
                candidates::chained(&explorer, &ways, *reset_cost as usize, search.seed)?
            }
            Selection::Greedy | Selection::DepthFirst => candidates::plain(&explorer, &ways)?,
        };
        tracing::info!("choosing among {} candidate tests", candidates.len());
        let (chosen, bound) = choose(&candidates, options, budget);
        let fates = fates(model, &explorer, &ways, options)?;
        let plans = chosen.iter().map(|at| &candidates[*at].plan[..]);
        InterfaceSuite::new(model, params, options, &tester, plans, &fates, (bound, faults))
    })
}

/// Positions of candidates, and a cost below which no selection lies.
fn choose(
    candidates: &[Candidate],
    options: &InterfaceOptions,
    budget: &crate::Budget,
) -> (Vec<usize>, u64) {
    let set = |candidate: &Candidate| Set {
        elements: candidate.goals.iter().map(|goal| goal.index()).collect(),
        cost: candidate.end.length as u64 + u64::from(options.cover.reset_cost),
    };
    let sets: Vec<Set> = candidates.iter().map(set).collect();
    match options.selection {
        Selection::Optimal => {
            let cover = cheapest_cover(&sets, &[], &budget.within(budget.remaining() / 4));
            (cover.chosen, cover.bound)
        }
        Selection::Greedy => (greedy_cover(&sets), 0),
        Selection::DepthFirst => {
            let mut covered = FxHashSet::default();
            let mut adds =
                |set: &Set| set.elements.iter().filter(|goal| covered.insert(**goal)).count() > 0;
            ((0..sets.len()).filter(|at| adds(&sets[*at])).collect(), 0)
        }
    }
}

/// A goal that the tolerance puts out of reach is infeasible only if it is so on an exact clock.
fn fates(
    model: &Model,
    explorer: &Explorer,
    ways: &Ways,
    options: &InterfaceOptions,
) -> Result<IdVec<goals::GoalId, Fate>> {
    let fate = |way: &Way| match way {
        Way::Found { .. } => Fate::Covered,
        Way::Impossible => Fate::Infeasible,
        Way::Open => Fate::Undecided,
    };
    let (tester, mut fates) = (explorer.tester, ways.to.iter().map(fate).collect::<IdVec<_, _>>());
    if !tester.tolerance.is_zero() && fates.contains(&Fate::Infeasible) {
        let watched = watched(model, &Number::ZERO);
        let exact = Tester::new(model, &watched, tester.most_abnormal, &Number::ZERO)?;
        let explorer = Explorer::new(&exact, model.first(), explorer.budget);
        let ways = Ways::find(&explorer, &options.cover.search)?;
        for id in tester.goals.ids() {
            if fates[id] == Fate::Infeasible {
                let exact = fate(&ways.to[exact.goals.counterpart(&tester.goals, id)]);
                fates[id] = if exact == Fate::Covered { Fate::Skipped } else { exact };
            }
        }
    }
    Ok(fates)
}
