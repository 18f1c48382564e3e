//! The W, Wp, HSI and H methods. Each test starts from a reset, and nothing converges.

use distinguo_solvers::Budget;

use super::draft::Draft;
use super::identifiers::Identifier;
use super::separation::Separation;
use super::{Progress, go_on};
use crate::explore::mealy::{Input, State, Word};
use crate::ids::Id;

/// Visits the access sequences, and their extensions by up to one input more than there are extra
/// states. Each is given as a state and a word that leaves the state cover at once.
fn traverse(
    draft: &mut Draft,
    extra_states: usize,
    budget: &Budget,
    mut visit: impl FnMut(&mut Draft, State, &[Input], State),
) -> Progress<()> {
    let (mealy, cover) = (draft.mealy, draft.cover);
    for state in mealy.states() {
        go_on(budget)?;
        visit(draft, state, &[], state);
    }
    for chord in cover.chords(mealy) {
        go_on(budget)?;
        let mut visit = |word: &[Input], end| visit(draft, chord.source, word, end);
        mealy.extensions(chord.target, &mut vec![chord.input], extra_states, &mut visit);
        draft.arrivals.clear();
    }
    Ok(())
}

/// Follows the longest extensions with the `outer` identifier of their state, and all others with
/// the `inner` one. W, Wp and HSI differ only in these.
pub(super) fn with_identifiers<'a>(
    mut draft: Draft,
    extra_states: usize,
    inner: impl Fn(State) -> &'a Identifier,
    outer: impl Fn(State) -> &'a Identifier,
    budget: &Budget,
) -> Progress<Vec<Word>> {
    traverse(&mut draft, extra_states, budget, |draft, state, path, end| {
        draft.add((state, path));
        for word in if path.len() > extra_states { outer(end) } else { inner(end) } {
            let specified = &word[..draft.mealy.follow(end, word).1];
            draft.add((state, &[path, specified].concat()));
        }
    })?;
    Ok(draft.into_tests())
}

/// Dorofeeva, El-Fakih and Yevtushenko's method, which picks a separating sequence for each pair.
pub(super) fn h(
    mut draft: Draft,
    separation: &Separation,
    extra_states: usize,
    budget: &Budget,
) -> Progress<Vec<Word>> {
    traverse(&mut draft, extra_states, budget, |draft, state, path, _| draft.add((state, path)))?;
    traverse(&mut draft, extra_states, budget, |draft, state, path, end| {
        let later = |rival: &State| !path.is_empty() || rival.index() > end.index();
        let mut rivals: Vec<State> = separation.rivals(end).filter(later).collect();
        // A long separating sequence often serves the easier rivals too.
        rivals.sort_by_key(|rival| std::cmp::Reverse(separation.length(end, *rival)));
        for rival in rivals {
            draft.separate(separation, [(state, path), (rival, &[])], false);
        }
        for cut in 1..path.len() {
            draft.separate(separation, [(state, path), (state, &path[..cut])], false);
        }
    })?;
    Ok(draft.into_tests())
}
