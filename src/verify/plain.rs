//! Mealy machines without data or time, which need no terms: a search of the graph decides them.

use distinguo_solvers::Budget;
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Engine, Options};
use crate::encode::{Relation, Run};
use crate::ids::{Id, IdVec};
use crate::model::{
    InputId, Machine, Model, StateId, Stmt, StmtKind, Transition, TransitionId, Trigger,
};
use crate::step::{Message, Params, Stimulus};

/// The table has an entry for each state and input, so a larger sparse machine is better off without.
const MOST_ENTRIES: usize = 50_000_000;

pub(super) struct Plain<'m> {
    pub machine: &'m Machine,
    /// By state, then input.
    table: Vec<Option<Entry>>,
    /// The lists of outputs that transitions emit.
    words: IndexSet<Vec<&'m str>>,
    /// The position among them of what the start emits.
    start: usize,
    budget: Budget,
}

#[derive(Clone, Copy)]
struct Entry {
    transition: TransitionId,
    target: StateId,
    /// A position in [`Plain::words`].
    word: u32,
}

impl<'m> Plain<'m> {
    /// `None` for any other model, and where the options ask for Z3 or its obligations.
    pub fn of(model: &'m Model, options: &Options) -> Option<Self> {
        let [machine] = &*model.components else { return None };
        let plain = options.engine != Engine::Symbolic
            && !options.certificate
            && machine.states.len() * machine.inputs.len() <= MOST_ENTRIES
            && machine.params.is_empty()
            && machine.variables.is_empty()
            && machine.settled_overlaps.is_empty()
            && machine.invariants.is_empty()
            && machine.states.iter().all(|state| state.invariants.is_empty())
            && machine.inputs.iter().all(|input| input.cells().next().is_none())
            && machine.timers.is_empty();
        let single = machine.outputs.iter().map(|output| vec![output.name.as_str()]);
        let mut plain = plain.then(|| Self {
            machine,
            table: Vec::new(),
            words: single.collect(),
            start: 0,
            budget: options.interrupt.clone(),
        })?;
        plain.start = plain.word(&machine.init.statements)?;
        let width = machine.inputs.len();
        plain.table.resize(machine.states.len() * width, None);
        let mut otherwise: IdVec<StateId, Option<Entry>> =
            machine.states.iter().map(|_| None).collect();
        for (id, transition) in machine.transitions.entries() {
            let entry = plain.entry(id, transition)?;
            let place = match transition.trigger {
                Trigger::Input(input) => {
                    &mut plain.table[transition.source.index() * width + input.index()]
                }
                Trigger::Otherwise => &mut otherwise[transition.source],
                Trigger::After | Trigger::Expiry(_) => return None,
            };
            if place.replace(entry).is_some() {
                return None;
            }
        }
        for (row, rest) in plain.table.chunks_mut(width.max(1)).zip(otherwise.iter()) {
            row.iter_mut().for_each(|entry| *entry = entry.or(*rest));
        }
        Some(plain)
    }

    fn entry(&mut self, id: TransitionId, transition: &Transition) -> Option<Entry> {
        if transition.guard.is_some() || transition.at.is_some() {
            return None;
        }
        let word = self.word(&transition.body.statements)? as u32;
        Some(Entry { transition: id, target: transition.destination(), word })
    }

    /// `None` unless the statements only emit outputs without arguments.
    fn word(&mut self, statements: &[Stmt]) -> Option<usize> {
        let emitted = |statement: &Stmt| match &statement.kind {
            StmtKind::Emit(output, args) if args.is_empty() => Some(*output),
            _ => None,
        };
        let outputs = &self.machine.outputs;
        Some(match statements {
            [only] => emitted(only)?.index(),
            several => {
                let names = several.iter().map(|it| Some(outputs[emitted(it)?].name.as_str()));
                self.words.insert_full(names.collect::<Option<_>>()?).0
            }
        })
    }

    fn step(&self, state: StateId, input: InputId) -> Option<Entry> {
        self.table[state.index() * self.machine.inputs.len() + input.index()]
    }

    pub fn transition(&self, state: StateId, input: InputId) -> Option<TransitionId> {
        self.step(state, input).map(|entry| entry.transition)
    }

    /// The reachable states.
    pub fn tree(&self) -> Tree<'m, StateId> {
        let (mut tree, mut next) = (Tree::new(self.machine.initial, &self.budget), 0);
        while let Some(state) = tree.node(next) {
            for (input, signature) in self.machine.inputs.entries() {
                if let Some(entry) = self.step(state, input) {
                    tree.add(entry.target, next, &signature.name);
                }
            }
            next += 1;
        }
        tree
    }
}

/// Nodes in breadth-first order, each with its parent's position and the input that leads from there.
pub(super) struct Tree<'m, N> {
    nodes: Vec<(N, usize, &'m str)>,
    seen: FxHashSet<N>,
    budget: Budget,
}

impl<'m, N: Copy + Eq + std::hash::Hash> Tree<'m, N> {
    fn new(root: N, budget: &Budget) -> Self {
        let seen = [root].into_iter().collect();
        Self { nodes: vec![(root, 0, "")], seen, budget: budget.clone() }
    }

    pub fn node(&self, position: usize) -> Option<N> {
        self.nodes.get(position).map(|node| node.0)
    }

    fn add(&mut self, node: N, parent: usize, input: &'m str) {
        if self.seen.insert(node) {
            self.nodes.push((node, parent, input));
        }
    }

    /// The inputs that lead to a node, and one more.
    pub fn run(&self, mut position: usize, last: &str) -> Run {
        let mut inputs = vec![last];
        while position > 0 {
            inputs.push(self.nodes[position].2);
            position = self.nodes[position].1;
        }
        let stimuli =
            inputs.into_iter().rev().map(|name| Stimulus::Input(Message::new(name, Vec::new())));
        Run { params: Params::new(), stimuli: stimuli.collect(), shortest: true }
    }
}

impl<N> Drop for Tree<'_, N> {
    fn drop(&mut self) {
        self.budget.count_states(self.nodes.len());
    }
}

/// A shortest run that breaks the relation, if there is one. If the budget ends first, the error
/// is the length up to which there is none.
pub(super) fn distinguish(
    first: &Plain,
    second: &Plain,
    relation: Relation,
    budget: &Budget,
) -> Result<Option<Run>, usize> {
    const STATES_BETWEEN_LOOKS: usize = 4096;
    let (a, b) = (first.machine, second.machine);
    let mut others: FxHashMap<&str, InputId> =
        b.inputs.entries().map(|(id, input)| (input.name.as_str(), id)).collect();
    let shared: IdVec<InputId, Option<InputId>> =
        a.inputs.iter().map(|input| others.remove(input.name.as_str())).collect();
    let mut inputs: Vec<_> =
        a.inputs.entries().map(|(id, input)| (input.name.as_str(), Some(id), shared[id])).collect();
    let only_second =
        b.inputs.entries().filter(|(_, input)| others.contains_key(input.name.as_str()));
    inputs.extend(only_second.map(|(id, input)| (input.name.as_str(), None, Some(id))));

    let same_word: Vec<_> =
        first.words.iter().map(|word| second.words.get_index_of(word)).collect();

    if same_word[first.start] != Some(second.start) {
        return Ok(Some(Run { params: Params::new(), stimuli: Vec::new(), shortest: true }));
    }
    let (mut tree, mut next) = (Tree::new((a.initial, b.initial), budget), 0);
    while let Some((p, q)) = tree.node(next) {
        if next % STATES_BETWEEN_LOOKS == STATES_BETWEEN_LOOKS - 1 && budget.is_spent() {
            return Err(tree.run(next, "").stimuli.len() - 1);
        }
        for (name, own, other) in &inputs {
            let own = own.and_then(|input| first.step(p, input));
            match (own, other.and_then(|input| second.step(q, input))) {
                (Some(s), Some(t)) if same_word[s.word as usize] == Some(t.word as usize) => {
                    tree.add((s.target, t.target), next, name);
                }
                (None, other) if other.is_none() || relation == Relation::Conforms => {}
                _ => return Ok(Some(tree.run(next, name))),
            }
        }
        next += 1;
    }
    Ok(None)
}
