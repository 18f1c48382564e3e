//! Families of state identifiers: sets of words that separate one state from all others.

use distinguo_solvers::Budget;

use super::separation::Separation;
use super::state_cover::StateCover;
use super::{Progress, go_on};
use crate::explore::mealy::{Input, Mealy, Output, State, Word};
use crate::ids::{Id, IdVec};

pub(super) type Identifier = Vec<Word>;
pub(super) type Family = IdVec<State, Identifier>;

/// How many pairs suggest their separating sequence for each split.
const SUGGESTIONS: usize = 12;
/// How many pairs rate a word for a characterisation set.
const SAMPLED_PAIRS: usize = 500;
/// How much longer than a shortest separating sequence such a word may be.
const FURTHER_INPUTS: usize = 3;

/// Identifiers in which any two separable states share a prefix that separates them.
pub(super) fn harmonised(separation: &Separation, seed: u64, budget: &Budget) -> Progress<Family> {
    if separation.mealy.is_complete() {
        splitting_tree(separation, seed, budget)
    } else {
        pairwise(separation, budget)
    }
}

/// A splitting tree needs inputs that a whole group specifies, which a partial machine may lack.
fn pairwise(separation: &Separation, budget: &Budget) -> Progress<Family> {
    let identifier = |state| {
        go_on(budget)?;
        let words = separation.rivals(state).map(|rival| separation.shortest(state, rival));
        Ok(without_prefixes(words.collect()))
    };
    separation.mealy.states().map(identifier).collect()
}

/// Sorts words, and drops those that another one starts with.
pub(super) fn without_prefixes(mut words: Vec<Word>) -> Vec<Word> {
    words.sort_unstable_by(|a, b| b.cmp(a));
    words.dedup_by(|shorter, longer| longer.starts_with(shorter));
    words.reverse();
    words
}

/// A state that is being identified, and where the word so far has taken it.
#[derive(Clone, Copy)]
struct Member {
    origin: State,
    now: State,
}

/// An adaptive distinguishing sequence, which starts a further word for states that have merged.
fn splitting_tree(separation: &Separation, seed: u64, budget: &Budget) -> Progress<Family> {
    let (mealy, mut random) = (separation.mealy, fastrand::Rng::with_seed(seed));
    let mut family = mealy.per_state(Identifier::new());
    // States that merge need a further word, and so a further test that comes to them.
    let depths = StateCover::new(mealy, None).depths;
    let merge_cost = 2.0 + depths.iter().sum::<usize>() as f64 / depths.len() as f64;
    let all = mealy.states().map(|origin| Member { origin, now: origin }).collect();
    let mut groups: Vec<(Vec<Member>, Word)> = vec![(all, Word::new())];
    while let Some((mut group, mut word)) = groups.pop() {
        go_on(budget)?;
        if group.iter().all(|member| member.now == group[0].now) {
            for member in &mut group {
                family[member.origin].extend((!word.is_empty()).then(|| word.clone()));
                member.now = member.origin;
            }
            word.clear();
        }
        let Some(split) = best_split(separation, &group, merge_cost, &mut random) else { continue };
        word.extend(split.word);
        for part in split.answers.chunk_by(|a, b| a.0 == b.0) {
            groups.push((part.iter().map(|(_, member)| *member).collect(), word.clone()));
        }
    }
    Ok(family)
}

/// A word on whose last input, and no earlier one, the members of a group disagree.
struct Split {
    word: Word,
    /// Sorted by output, then by the state reached.
    answers: Vec<(Output, Member)>,
}

fn best_split(
    separation: &Separation,
    group: &[Member],
    merge_cost: f64,
    random: &mut fastrand::Rng,
) -> Option<Split> {
    let mealy = separation.mealy;
    let mut words: Vec<Word> = mealy.inputs().map(|input| vec![input]).collect();
    for _ in 0..SUGGESTIONS.min(2 * group.len()) {
        let pivot = group[random.usize(..group.len())].now;
        let others = group.iter().cycle().skip(random.usize(..group.len())).take(group.len());
        let others = others.map(|member| member.now).filter(|other| *other != pivot);
        let nearest = others.min_by_key(|other| separation.length(pivot, *other))?;
        let mut word = Word::new();
        separation.append(pivot, nearest, random.usize(..mealy.inputs().len()), &mut word);
        words.push(word);
        // Along a chain of ticks, only a rival far away cuts the group near its middle.
        words.push(separation.shortest(pivot, group[random.usize(..group.len())].now));
    }
    words.sort_unstable();
    words.dedup();
    let mut now: Vec<State> = group.iter().map(|member| member.now).collect();
    now.sort_unstable();
    let merged = confusion(now.chunk_by(|a, b| a == b));
    let rated = words.iter().filter_map(|word| apply(mealy, group, word)).map(|split| {
        let left = confusion(split.answers.chunk_by(|a, b| a.0 == b.0));
        let stuck = confusion(split.answers.chunk_by(|a, b| a.0 == b.0 && a.1.now == b.1.now));
        let cost = (split.word.len() * group.len()) as f64 + merge_cost * (stuck - merged);
        ((confusion([group].into_iter()) - left) / cost * (1.0 + 0.1 * random.f64()), split)
    });
    rated.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, split)| split)
}

/// The bits that are missing to tell each member of each class from the others. The logarithm is
/// interpolated between powers of two, since `log2` may round differently on another platform.
fn confusion<'a, T: 'a>(classes: impl Iterator<Item = &'a [T]>) -> f64 {
    let bits =
        |size: usize| f64::from(size.ilog2()) + size as f64 / f64::from(1 << size.ilog2()) - 1.0;
    classes.map(|class| class.len() as f64 * bits(class.len())).sum()
}

fn apply(mealy: &Mealy, group: &[Member], word: &[Input]) -> Option<Split> {
    let mut answers: Vec<_> = group.iter().map(|member| (Output::default(), *member)).collect();
    for (at, input) in word.iter().enumerate() {
        for (output, member) in &mut answers {
            let step = mealy.step(member.now, *input)?;
            (*output, member.now) = (step.output, step.target);
        }
        if answers.iter().any(|answer| answer.0 != answers[0].0) {
            answers.sort_by_key(|(output, member)| (*output, member.now));
            return Some(Split { word: word[..=at].to_vec(), answers });
        }
    }
    None
}

/// A characterisation set, and for each state the prefixes of its words that the state needs.
pub(super) fn characterising(
    separation: &Separation,
    budget: &Budget,
) -> Progress<(Vec<Word>, Family)> {
    let mealy = separation.mealy;
    let mut open: Vec<Vec<State>> = mealy
        .states()
        .map(|state| separation.rivals(state).filter(|rival| *rival < state).collect())
        .collect();
    let (mut set, mut random) = (Vec::new(), fastrand::Rng::with_seed(0));
    loop {
        go_on(budget)?;
        let pairs = sample(&open, &mut random);
        let suggested =
            pairs.iter().take(SUGGESTIONS).map(|pair| lengthen(separation, *pair, &pairs));
        let separated = |word: &Word| {
            pairs
                .iter()
                .filter(|(one, other)| mealy.difference(*one, *other, word).is_some())
                .count()
        };
        let Some(word) = suggested.max_by_key(separated) else { break };
        for (state, rivals) in mealy.states().zip(&mut open) {
            rivals.retain(|rival| mealy.difference(state, *rival, &word).is_none());
        }
        set.push(word);
    }
    let set = without_prefixes(set);
    let identifier = |state| {
        go_on(budget)?;
        Ok(greedy_subset(mealy, state, separation.rivals(state).collect(), &set))
    };
    let family = mealy.states().map(identifier).collect::<Progress<_>>()?;
    Ok((set, family))
}

/// Some of the pairs that are left, in a random order: all of them if they are few.
fn sample(open: &[Vec<State>], random: &mut fastrand::Rng) -> Vec<(State, State)> {
    let stride = 1 + open.iter().map(Vec::len).sum::<usize>() / SAMPLED_PAIRS;
    let rows = open.iter().enumerate();
    let pairs =
        rows.flat_map(|(at, rivals)| rivals.iter().map(move |rival| (State::new(at), *rival)));
    let mut pairs: Vec<_> = pairs.step_by(stride).collect();
    random.shuffle(&mut pairs);
    pairs
}

/// A word that separates the first pair, and then those others that a few more inputs separate.
fn lengthen(separation: &Separation, first: (State, State), pairs: &[(State, State)]) -> Word {
    let (mealy, mut word) = (separation.mealy, separation.shortest(first.0, first.1));
    let longest = word.len() + FURTHER_INPUTS;
    for (one, other) in pairs.iter().copied() {
        let ends = [one, other].map(|state| mealy.follow(state, &word));
        let is_open = mealy.difference(one, other, &word).is_none()
            && ends.iter().all(|(_, length)| *length == word.len());
        if is_open && word.len() + separation.length(ends[0].0, ends[1].0) <= longest {
            separation.append(ends[0].0, ends[1].0, 0, &mut word);
        }
    }
    word
}

fn greedy_subset(mealy: &Mealy, state: State, mut rivals: Vec<State>, set: &[Word]) -> Identifier {
    let mut chosen = Identifier::new();
    loop {
        let lengths =
            |word| rivals.iter().filter_map(move |rival| mealy.difference(state, *rival, word));
        let best = set.iter().max_by_key(|word| lengths(word).count());
        let Some(word) = best.and_then(|word| Some(&word[..lengths(word).max()?])) else {
            return chosen;
        };
        rivals.retain(|rival| mealy.difference(state, *rival, word).is_none());
        chosen.push(word.to_vec());
    }
}
