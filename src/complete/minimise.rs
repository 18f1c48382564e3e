//! Hopcroft's minimisation.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::explore::mealy::{Mealy, Move, Predecessors, State};
use crate::ids::{Id, IdVec, ids};

ids! { Block }

/// Merges the states that give the same outputs and leave the same inputs unspecified. Equivalent
/// machines give equal tables, if they number their inputs and outputs alike.
pub(crate) fn minimise(mealy: &Mealy) -> Mealy {
    let predecessors = Predecessors::of(mealy);
    let mut partition = Partition::by_outputs(mealy);
    let mut splitters: Vec<Block> = partition.ranges.ids().collect();
    while let Some(splitter) = splitters.pop() {
        let targets = partition.states[partition.ranges[splitter].clone()].to_vec();
        for input in mealy.inputs() {
            let sources = targets.iter().flat_map(|to| predecessors.at(mealy.cell(*to, input)));
            partition.split(sources.copied(), &mut splitters);
        }
    }
    quotient(mealy, &partition)
}

struct Partition {
    /// The states of each block lie together.
    states: Vec<State>,
    places: IdVec<State, usize>,
    blocks: IdVec<State, Block>,
    ranges: IdVec<Block, Range<usize>>,
    /// How many states at the start of each block are about to be split off.
    marked: IdVec<Block, usize>,
}

impl Partition {
    fn by_outputs(mealy: &Mealy) -> Self {
        let mut rows = FxHashMap::default();
        let block = |state| {
            let row = mealy.inputs().map(|input| mealy.step(state, input).map(|step| step.output));
            let fresh = Block::new(rows.len());
            *rows.entry(row.collect::<Vec<_>>()).or_insert(fresh)
        };
        let blocks: IdVec<State, Block> = mealy.states().map(block).collect();
        let mut states: Vec<State> = mealy.states().collect();
        states.sort_by_key(|state| blocks[*state]);
        let mut places = mealy.per_state(0);
        states.iter().enumerate().for_each(|(place, state)| places[*state] = place);
        let range = |block: &[State]| places[block[0]]..places[block[0]] + block.len();
        let ranges = states.chunk_by(|a, b| blocks[*a] == blocks[*b]).map(range).collect();
        Self { states, places, blocks, ranges, marked: (0..rows.len()).map(|_| 0).collect() }
    }

    /// The smaller half of each block that is cut becomes a new block, and a splitter.
    fn split(&mut self, chosen: impl Iterator<Item = State>, splitters: &mut Vec<Block>) {
        let mut touched = Vec::new();
        for state in chosen {
            let (block, from) = (self.blocks[state], self.places[state]);
            let to = self.ranges[block].start + self.marked[block];
            self.states.swap(from, to);
            self.places[self.states[from]] = from;
            self.places[state] = to;
            touched.extend((self.marked[block] == 0).then_some(block));
            self.marked[block] += 1;
        }
        for block in touched {
            let Range { start, end } = self.ranges[block];
            let cut = start + std::mem::take(&mut self.marked[block]);
            let mut halves = [start..cut, cut..end];
            halves.sort_by_key(Range::len);
            let [smaller, larger] = halves;
            if !smaller.is_empty() {
                self.ranges[block] = larger;
                let new = self.ranges.push(smaller.clone());
                self.marked.push(0);
                self.states[smaller].iter().for_each(|state| self.blocks[*state] = new);
                splitters.push(new);
            }
        }
    }
}

fn quotient(mealy: &Mealy, partition: &Partition) -> Mealy {
    let mut numbers: IdVec<Block, Option<State>> = partition.ranges.ids().map(|_| None).collect();
    let mut members = IdVec::default();
    let initial = State::default();
    numbers[partition.blocks[initial]] = Some(members.push(initial));
    let (mut moves, mut done) = (Vec::new(), 0);
    while let Some(member) = members.get(done).copied() {
        moves.extend(mealy.inputs().map(|input| {
            let step = mealy.step(member, input)?;
            let number = &mut numbers[partition.blocks[step.target]];
            Some(Move { target: *number.get_or_insert_with(|| members.push(step.target)), ..step })
        }));
        done += 1;
    }
    Mealy::new(done, mealy.inputs().len(), moves)
}
