//! The order in which an attempt tests the transitions.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::plan::Plan;
use super::tables::Tables;
use crate::complete::draft::Draft;
use crate::complete::state_cover::Transition;
use crate::explore::mealy::State;
use crate::ids::IdVec;

/// Transitions are known by their rank, which is their place in the plan's fixed order.
pub(super) struct Agenda<'a> {
    plan: &'a Plan,
    ranked: Vec<Transition>,
    /// The rank of each transition that is still to be tested.
    ranks: Vec<Option<u32>>,
    /// The ranks of each state's transitions, the lowest last.
    of_state: IdVec<State, Vec<u32>>,
    /// Transitions that tests have run into. To verify one frees those tests for further use.
    entered: BinaryHeap<Reverse<u32>>,
    is_entered: Vec<bool>,
    /// States in which a test has ended.
    ends: Vec<State>,
    next_in_order: usize,
}

impl<'a> Agenda<'a> {
    pub fn new(tables: &Tables, plan: &'a Plan) -> Self {
        let (mealy, weights) = (tables.separation.mealy, plan.weights);
        let deepest = plan.cover.depths.last().map_or(1, |depth| depth + 1) as f32;
        let key = |t: Transition| {
            let cell = mealy.cell(t.source, t.input);
            weights.depth * plan.cover.depths[t.source] as f32 / deepest
                + weights.sink * f32::from(tables.sinks[t.target])
                - weights.usage * tables.usage[cell]
                + weights.shuffle * f32::from(plan.noise[cell]) / f32::from(u16::MAX)
        };
        let mut keyed: Vec<_> = plan.cover.chords(mealy).map(|t| (key(t), t)).collect();
        keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ranked: Vec<Transition> = keyed.into_iter().map(|(_, t)| t).collect();
        let (mut ranks, mut of_state) = (vec![None; mealy.cells()], mealy.per_state(Vec::new()));
        for (rank, transition) in ranked.iter().enumerate().rev() {
            ranks[mealy.cell(transition.source, transition.input)] = Some(rank as u32);
            of_state[transition.source].push(rank as u32);
        }
        let (is_entered, entered) = (vec![false; ranked.len()], BinaryHeap::new());
        Self {
            plan,
            ranked,
            ranks,
            of_state,
            entered,
            is_entered,
            ends: Vec::new(),
            next_in_order: 0,
        }
    }

    pub fn next(&mut self, draft: &mut Draft) -> Option<Transition> {
        for (state, input) in draft.arrivals.drain(..) {
            match input.map(|input| self.ranks[draft.mealy.cell(state, input)]) {
                Some(Some(rank)) if self.plan.follow_tests && !self.is_entered[rank as usize] => {
                    self.is_entered[rank as usize] = true;
                    self.entered.push(Reverse(rank));
                }
                None if self.plan.follow_ends => self.ends.push(state),
                _ => {}
            }
        }
        loop {
            let urgent = self.entered.pop().map(|rank| rank.0).or_else(|| self.at_an_end(draft));
            let rank = urgent.map_or(self.next_in_order, |rank| rank as usize);
            self.next_in_order += usize::from(urgent.is_none());
            let transition = *self.ranked.get(rank)?;
            if self.ranks[draft.mealy.cell(transition.source, transition.input)].take().is_some() {
                return Some(transition);
            }
        }
    }

    fn at_an_end(&mut self, draft: &Draft) -> Option<u32> {
        loop {
            let state = *self.ends.last()?;
            if draft.has_end(Draft::node(state)) && !self.of_state[state].is_empty() {
                return self.of_state[state].pop();
            }
            self.ends.pop();
        }
    }
}
