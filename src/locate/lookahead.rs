//! Choosing cheap experiments by running the hypotheses side by side. Nothing here proves anything.

use std::collections::BTreeMap;

use super::block::{Block, Forecast};
use super::hypotheses::Hypotheses;
use super::unfolding::{StimulusId, Unfolding};
use crate::error::Result;
use crate::explore::Tree;

/// The search gives up after this many steps of single hypotheses.
const MOST_WORK: usize = 40_000;
/// A pair of hypotheses from different components is worth this many from one.
const ACROSS_COMPONENTS: usize = 16;

/// The shortest way on that gets different answers from the members, and the best of that length.
/// It starts from `now`, after the `trail`, or with a reset and from `start`. Either way the result
/// lists all letters since the reset, and has at most `depth` of them.
pub(super) fn nearest_split(
    (now, trail): (Block, &[StimulusId]),
    start: Block,
    alphabet: &[StimulusId],
    depth: usize,
    unfolding: &mut Unfolding,
) -> Result<Option<Vec<StimulusId>>> {
    let (mut tree, mut start) = (Tree::new([now]), Some(start));
    let (mut first, mut work, mut best) = (0, 0, (0, None));
    while first < tree.len() && best.1.is_none() && work < MOST_WORK {
        let level = std::mem::replace(&mut first, tree.len())..tree.len();
        for at in level {
            let Some(block) = tree.get(at).filter(|_| work < MOST_WORK).cloned() else { break };
            let letters = block.letters(alphabet, unfolding);
            let (before, path) = (if tree.root(at) == 0 { trail } else { &[] }, tree.path(at, []));
            if before.len() + path.len() >= depth {
                continue;
            }
            for letter in letters {
                work += block.0.len();
                let forecast = block.forecast(letter, unfolding)?;
                match gain(&forecast, unfolding.hypotheses) {
                    _ if !forecast.is_allowed() => {}
                    0 => forecast.blocks().for_each(|next| tree.add(next, Some((at, letter)))),
                    gain if gain > best.0 => {
                        best = (gain, Some([before, &path, &[letter]].concat()))
                    }
                    _ => {}
                }
            }
        }
        // A reset costs as much as one letter, so its search runs one level behind.
        start.take().into_iter().for_each(|start| tree.add(start, None));
    }
    Ok(best.1)
}

/// How many letters of a test it takes to get different answers from the members, with the gain of
/// that step. `None` if they never differ.
pub(super) fn first_split(
    start: &Block,
    test: &[StimulusId],
    unfolding: &mut Unfolding,
) -> Result<Option<(usize, usize)>> {
    let mut block = start.clone();
    for (length, letter) in (1..).zip(test) {
        let forecast = block.forecast(*letter, unfolding)?;
        match gain(&forecast, unfolding.hypotheses) {
            _ if !forecast.is_allowed() => break,
            0 => block = forecast.after(forecast.responses().pop_first()),
            gain => return Ok(Some((length, gain))),
        }
    }
    Ok(None)
}

/// Before a failure, the faults that a step shows. After one, the pairs that it tells apart.
fn gain(forecast: &Forecast, hypotheses: &Hypotheses) -> usize {
    let mut predicted = forecast.0.iter().filter_map(|(member, next)| Some((*member, (*next)?.0)));
    let first = predicted.clone().next().map(|first| first.1);
    let others = predicted.clone().filter(|member| Some(member.1) != first).count();
    if others == 0 || forecast.specified().is_some() {
        return others;
    }
    let mut groups = BTreeMap::new();
    for (member, response) in &mut predicted {
        *groups.entry((response, hypotheses.component(member))).or_insert(0) += 1;
    }
    let pairs = groups.iter().flat_map(|one| groups.iter().map(move |other| (one, other)));
    let apart = pairs.filter(|(one, other)| one.0.0 < other.0.0);
    let weight = |same_component| if same_component { 1 } else { ACROSS_COMPONENTS };
    apart.map(|(one, other)| one.1 * other.1 * weight(one.0.1 == other.0.1)).sum()
}
