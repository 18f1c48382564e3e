//! From a minimal machine to a confirmed suite, by any method.

use super::checker::{self, Hints};
use super::counting::Counting;
use super::draft::Draft;
use super::identifiers::{self, without_prefixes};
use super::request::{Method, Request};
use super::separation::{MOST_STATES, Separation};
use super::state_cover::StateCover;
use super::{Halted, Progress, classic, convergent, estimate, prune, size};
use crate::error::Error;
use crate::explore::mealy::{Mealy, State, Word};
use crate::ids::Id;

/// The inputs that the checker may read while pruning, at effort 1.
const PRUNING: f64 = 1e7;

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
