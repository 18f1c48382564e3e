//! From a minimal machine to a confirmed suite, by any method.

use distinguo_solvers::Budget;

use super::checker::{self, Hints};
use super::counting::Counting;
use super::draft::Draft;
use super::identifiers::{self, without_prefixes};
use super::mealy::{Mealy, State, Word};
use super::separation::{MOST_STATES, Separation};
use super::state_cover::StateCover;
use super::{Halted, Progress, classic, convergent, estimate, prune, size};
use crate::error::Error;
use crate::ids::Id;

/// The inputs that the checker may read while pruning, at effort 1.
const PRUNING: f64 = 1e7;

/// A way to derive a complete suite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Method {
    /// The smallest suites: tailored identifiers, convergence, search and pruning
    #[default]
    #[value(alias = "default", alias = "best")]
    Convergent,
    /// Vasilevskii and Chow: one characterisation set for all states
    W,
    /// Fujiwara and others: a part of that set for the last transition
    Wp,
    /// Harmonised state identifiers
    Hsi,
    /// Dorofeeva and others: a separating sequence chosen for each pair
    H,
}

impl Method {
    pub(super) fn name(self) -> &'static str {
        ["convergent", "W", "Wp", "HSI", "H"][self as usize]
    }
}

pub(super) struct Request<'a> {
    pub method: Method,
    pub extra_states: usize,
    /// Scales the search of the default method.
    pub effort: f64,
    pub seed: u64,
    /// The largest estimate of inputs and resets that is attempted.
    pub limit: f64,
    /// The words that an identifier is expected to have at least, for an early estimate.
    pub fewest_words: usize,
    pub budget: &'a Budget,
    /// When this part of the budget is spent, the best suite so far is taken.
    pub searching: &'a Budget,
}

impl Request<'_> {
    pub(super) fn admit(&self, estimate: f64) -> Progress<()> {
        if estimate <= self.limit { Ok(()) } else { Err(Halted::TooLarge { estimate }) }
    }
}

#[derive(Debug)]
pub(super) struct Suite {
    /// Sorted, and none is a prefix of another.
    pub tests: Vec<Word>,
    /// It has separable sets if state counting took the place of the method.
    pub hints: Hints,
}

/// The machine must be minimal.
pub(super) fn derive(mealy: &Mealy, request: &Request) -> Progress<Suite> {
    let Suite { mut tests, hints } = generate(mealy, request)?;
    tracing::info!("generated {} tests of size {}", tests.len(), size(&tests));
    let gap =
        |tests: &[Word]| checker::gap(mealy, tests, &hints, request.extra_states, request.budget);
    if request.method == Method::Convergent {
        let effort = size(&tests) + mealy.states().len().pow(2) + 1;
        let questions = (request.effort * PRUNING) as usize / effort;
        if questions >= tests.len() / 8 {
            prune::prune(&mut tests, questions, request.searching, |tests| {
                Ok(gap(tests)?.is_none())
            })?;
            tracing::info!("pruned to size {}", size(&tests));
        }
    }
    let tests = without_prefixes(tests);
    match gap(&tests)? {
        None => Ok(Suite { tests, hints }),
        Some(gap) => {
            Err(Error::Internal(format!("the checker finds a gap in the suite: {gap:?}")).into())
        }
    }
}

fn generate(mealy: &Mealy, request: &Request) -> Progress<Suite> {
    let Request { extra_states, budget, .. } = *request;
    let cover = StateCover::new(mealy, None);
    let arrivals = estimate::arrivals(mealy, &cover, extra_states);
    // The estimate is checked each time that it gets better, so that a refusal comes early.
    let estimate = estimate::total(&arrivals, |_, arrivals| arrivals.size(1, 0));
    request.admit(estimate)?;
    if mealy.states().len() > MOST_STATES {
        return Err(Halted::TooLarge { estimate });
    }
    let separation = Separation::new(mealy, budget)?;
    tracing::info!("the states are separated");
    let hardest = |state| mealy.states().map(|rival| separation.length(state, rival)).max();
    request.admit(estimate::total(&arrivals, |state, arrivals| {
        arrivals.size(request.fewest_words, request.fewest_words * hardest(state).unwrap_or(0))
    }))?;
    if !separation.is_total() {
        let counting = Counting::new(&separation, &cover, request)?;
        counting.admit()?;
        return Ok(Suite { tests: counting.derive()?, hints: hints(&cover, &counting.sets) });
    }
    let (set, family) = match request.method {
        Method::W | Method::Wp => identifiers::characterising(&separation, budget)?,
        Method::Hsi | Method::H => (Vec::new(), identifiers::harmonised(&separation, 0, budget)?),
        Method::Convergent => {
            let (tests, cover) = convergent::derive(&separation, request)?;
            return Ok(Suite { tests, hints: hints(&cover, &[]) });
        }
    };
    let (whole, own) = (|_| &set, |state| &family[state]);
    let outer = |state| if request.method == Method::W { whole(state) } else { own(state) };
    request
        .admit(estimate::total(&arrivals, |state, arrivals| arrivals.size_with(outer(state))))?;
    let draft = Draft::new(mealy, &cover);
    let tests = match request.method {
        Method::H => classic::h(draft, &separation, extra_states, budget)?,
        Method::Hsi => classic::with_identifiers(draft, extra_states, own, outer, budget)?,
        _ => classic::with_identifiers(draft, extra_states, whole, outer, budget)?,
    };
    Ok(Suite { tests, hints: hints(&cover, &[]) })
}

fn hints(cover: &StateCover, sets: &[Vec<State>]) -> Hints {
    let links = cover.parents.iter().flatten();
    Hints {
        state_cover: links.map(|(parent, input)| (parent.index(), *input)).collect(),
        separable_sets: sets
            .iter()
            .map(|set| set.iter().map(|state| state.index()).collect())
            .collect(),
    }
}
