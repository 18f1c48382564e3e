//! Petrenko and Yevtushenko's state counting, for partial machines with inseparable states.
//!
//! Take a set of states that are pairwise separable. Once its access sequences and a word's visits
//! to it outnumber the implementation's states, the word has repeated a pair of states, so no
//! shortest failing word goes further.

use super::draft::Draft;
use super::identifiers;
use super::request::Request;
use super::separation::Separation;
use super::state_cover::StateCover;
use super::{Halted, Progress, go_on};
use crate::error::Error;
use crate::explore::mealy::{Input, State, Word};
use crate::ids::IdVec;

const LONGEST_WORD: usize = 2_000;

pub(super) struct Counting<'a> {
    separation: &'a Separation<'a>,
    cover: &'a StateCover,
    request: &'a Request<'a>,
    pub sets: Vec<Vec<State>>,
    /// The sets that each state is in.
    memberships: IdVec<State, Vec<usize>>,
}

impl<'a> Counting<'a> {
    pub fn new(
        separation: &'a Separation,
        cover: &'a StateCover,
        request: &'a Request,
    ) -> Progress<Self> {
        let mealy = separation.mealy;
        let mut order: Vec<State> = mealy.states().collect();
        order.sort_by_cached_key(|state| std::cmp::Reverse(separation.rivals(*state).count()));
        let (mut sets, mut memberships) = (Vec::new(), mealy.per_state(Vec::new()));
        for seed in &order {
            go_on(request.budget)?;
            if !memberships[*seed].is_empty() {
                continue;
            }
            let mut set = vec![*seed];
            for state in &order {
                if set.iter().all(|member| separation.separable(*member, *state)) {
                    set.push(*state);
                }
            }
            set.iter().for_each(|member| memberships[*member].push(sets.len()));
            sets.push(set);
        }
        Ok(Self { separation, cover, request, sets, memberships })
    }

    /// Refuses a suite past the limit, without counting all of it.
    pub fn admit(&self) -> Progress<()> {
        let family = identifiers::harmonised(self.separation, 0, self.request.budget)?;
        let mut estimate = 0.0;
        self.traverse(&mut |source, word, _| {
            let own = &family[self.separation.mealy.after(source, word)];
            let before = self.cover.depths[source] + word.len() + 1;
            estimate +=
                own.iter().map(|word| before + word.len()).sum::<usize>().max(before) as f64;
            if estimate <= self.request.limit {
                return Ok(());
            }
            let limit = indicatif::HumanCount(self.request.limit as u64);
            Err(self.refusal(&format!("is estimated at more than {limit} inputs and resets")))
        })
    }

    fn refusal(&self, excess: &str) -> Halted {
        let largest = self.sets.iter().map(Vec::len).max().unwrap_or(0);
        let fewer = if self.request.extra_states > 0 { "fewer --extra-states, " } else { "" };
        Halted::Failed(Error::Limit(format!(
            "the suite {excess}, which is past the limit: specified inputs tell only {largest} of \
             the {} states from each other, and each of the rest costs as much as an extra state\n\
             try specifying more inputs (as with `otherwise`), {fewer}a larger --max-size, or \
             --cover for a weaker guarantee",
            self.memberships.len()
        )))
    }

    pub fn derive(&self) -> Progress<Vec<Word>> {
        let (mealy, separation) = (self.separation.mealy, self.separation);
        let mut draft = Draft::new(mealy, self.cover);
        self.traverse(&mut |source, word, _| {
            draft.add((source, word));
            Ok(())
        })?;
        for set in &self.sets {
            for (at, one) in set.iter().enumerate() {
                go_on(self.request.budget)?;
                for other in &set[..at] {
                    draft.separate(separation, [(*one, &[]), (*other, &[])], false);
                }
            }
        }
        self.traverse(&mut |source, word, set| {
            go_on(self.request.budget)?;
            let Some(set) = set else { return Ok(()) };
            let is_visit =
                |path: &&[Input]| self.memberships[mealy.after(source, path)].contains(&set);
            let visits: Vec<&[Input]> =
                (1..=word.len()).map(|n| &word[..n]).filter(is_visit).collect();
            for (at, visit) in visits.iter().enumerate().rev() {
                let members = self.sets[set].iter().map(|member| (*member, &[][..]));
                for other in members.chain(visits[..at].iter().map(|earlier| (source, *earlier))) {
                    draft.separate(separation, [(source, visit), other], false);
                }
            }
            draft.arrivals.clear();
            Ok(())
        })?;
        Ok(draft.into_tests())
    }

    /// Visits each word that is as long as needed, with the set that ends it. A word without a set
    /// has come to a state that specifies nothing.
    fn traverse(&self, visit: &mut Visit) -> Progress<()> {
        let bound = self.separation.mealy.states().len() + self.request.extra_states;
        let mut room: Vec<usize> = self.sets.iter().map(|set| bound + 1 - set.len()).collect();
        for chord in self.cover.chords(self.separation.mealy) {
            go_on(self.request.budget)?;
            self.extend(chord.source, chord.target, &mut vec![chord.input], &mut room, visit)?;
        }
        Ok(())
    }

    fn extend(
        &self,
        source: State,
        state: State,
        word: &mut Word,
        room: &mut [usize],
        visit: &mut Visit,
    ) -> Progress<()> {
        let (sets, mealy) = (&self.memberships[state], self.separation.mealy);
        let full = sets.iter().copied().find(|set| room[*set] == 1);
        if full.is_some() || mealy.successors(state).next().is_none() {
            return visit(source, word, full);
        }
        if word.len() == LONGEST_WORD {
            return Err(self.refusal(&format!("has a test of more than {LONGEST_WORD} inputs")));
        }
        sets.iter().for_each(|set| room[*set] -= 1);
        for (input, target) in mealy.successors(state) {
            word.push(input);
            self.extend(source, target, word, room, visit)?;
            word.pop();
        }
        sets.iter().for_each(|set| room[*set] += 1);
        Ok(())
    }
}

type Visit<'v> = dyn FnMut(State, &[Input], Option<usize>) -> Progress<()> + 'v;
