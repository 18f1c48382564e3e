//! Mealy machines without data or time, which need no terms: a search of the graph decides them.

use distinguo_solvers::Budget;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::explore::Tree;
use crate::explore::mealy::{Input, Mealy, Move, Output, State};
use crate::ids::{Id, IdVec};
use crate::model::{InputId, Machine, Model, StateId, Stmt, StmtKind, Trigger};
use crate::query::{Engine, Evidence, Options, Relation, Run};
use crate::step::{Message, Stimulus};

/// The table has an entry for each state and input, so a larger sparse machine is better off without.
const MOST_ENTRIES: usize = 50_000_000;

/// The lists of outputs that transitions emit.
type Words<'m> = IndexSet<Vec<&'m str>>;

pub(super) struct Plain<'m> {
    pub machine: &'m Machine,
    /// It has the machine's states and inputs, and positions in `words` as its outputs.
    mealy: Mealy,
    words: Words<'m>,
    /// What the start emits.
    start: Output,
}

impl<'m> Plain<'m> {
    /// `None` for any other model, and where the options ask for Z3 or its obligations.
    pub fn of(model: &'m Model, options: &Options) -> Option<Self> {
        let [machine] = &*model.components else { return None };
        let (states, width) = (machine.states.len(), machine.inputs.len());
        let is_plain = options.engine != Engine::Symbolic
            && !options.certificate
            && states * width <= MOST_ENTRIES
            && machine.params.is_empty()
            && machine.variables.is_empty()
            && machine.settled_overlaps.is_empty()
            && machine.invariants.is_empty()
            && machine.states.iter().all(|state| state.invariants.is_empty())
            && machine.inputs.iter().all(|input| input.cells().next().is_none())
            && machine.timers.is_empty()
            && machine.progress.is_empty()
            && !model.forbids_deadlock();
        let single = machine.outputs.iter().map(|output| vec![output.name.as_str()]);
        let mut words: Words = is_plain.then(|| single.collect())?;
        let start = word(machine, &machine.init.statements, &mut words)?;
        let (mut moves, mut otherwise) = (vec![None; states * width], vec![None; states]);
        for transition in machine.transitions.iter() {
            let source = transition.source.index();
            let place = match transition.trigger {
                Trigger::Input(input) => &mut moves[source * width + input.index()],
                Trigger::Otherwise => &mut otherwise[source],
                Trigger::After | Trigger::Expiry(_) | Trigger::Action(_) => return None,
            };
            let output = word(machine, &transition.body.statements, &mut words)?;
            let step = Move { target: State::new(transition.destination().index()), output };
            if place.replace(step).is_some()
                || transition.guard.is_some()
                || transition.at.is_some()
            {
                return None;
            }
        }
        for (row, rest) in moves.chunks_mut(width.max(1)).zip(otherwise) {
            row.iter_mut().for_each(|step| *step = step.or(rest));
        }
        Some(Self { machine, mealy: Mealy::new(states, width, moves), words, start })
    }

    fn step(&self, state: StateId, input: InputId) -> Option<(StateId, Output)> {
        let step = self.mealy.step(State::new(state.index()), Input::new(input.index()))?;
        Some((StateId::new(step.target.index()), step.output))
    }

    /// The reachable states.
    pub fn tree(&self) -> Tree<StateId, InputId> {
        let (mut tree, mut at) = (Tree::new([self.machine.initial]), 0);
        while let Some(state) = tree.get(at).copied() {
            for input in self.machine.inputs.ids() {
                self.step(state, input)
                    .into_iter()
                    .for_each(|(to, _)| tree.add(to, Some((at, input))));
            }
            at += 1;
        }
        tree
    }
}

/// `None` unless the statements only emit outputs without arguments.
fn word<'m>(machine: &'m Machine, statements: &[Stmt], words: &mut Words<'m>) -> Option<Output> {
    let emitted = |statement: &Stmt| match &statement.kind {
        StmtKind::Emit(output, args) if args.is_empty() => Some(*output),
        _ => None,
    };
    Some(Output::new(match statements {
        [only] => emitted(only)?.index(),
        several => {
            let names = several.iter().map(|it| Some(machine.outputs[emitted(it)?].name.as_str()));
            words.insert_full(names.collect::<Option<_>>()?).0
        }
    }))
}

/// What stands behind `holds` here.
pub(super) fn evidence() -> Evidence {
    Evidence { methods: vec!["explicit unfolding".into()], ..Evidence::default() }
}

/// The inputs of a path that breadth-first search has found.
pub(super) fn run<'n>(names: impl Iterator<Item = &'n str>) -> Run {
    let stimuli = names.map(|name| Stimulus::Input(Message::new(name, Vec::new()))).collect();
    Run { stimuli, shortest: true, ..Run::default() }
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
    let own =
        a.inputs.entries().map(|(id, input)| (&*input.name, Some(id), others.remove(&*input.name)));
    let mut inputs: Vec<_> = own.collect();
    let only_second = b.inputs.entries().filter(|(_, input)| others.contains_key(&*input.name));
    inputs.extend(only_second.map(|(id, input)| (&*input.name, None, Some(id))));
    let same_word: IdVec<Output, _> =
        first.words.iter().map(|word| second.words.get_index_of(word).map(Output::new)).collect();
    if same_word[first.start] != Some(second.start) {
        return Ok(Some(run([].into_iter())));
    }
    let (mut tree, mut at) = (Tree::new([(a.initial, b.initial)]), 0);
    let found = 'search: loop {
        let Some((p, q)) = tree.get(at).copied() else { break Ok(None) };
        if at % STATES_BETWEEN_LOOKS == STATES_BETWEEN_LOOKS - 1 && budget.is_spent() {
            break Err(tree.path(at, []).len());
        }
        for (input, (_, own, other)) in (0u32..).zip(&inputs) {
            match (own.and_then(|it| first.step(p, it)), other.and_then(|it| second.step(q, it))) {
                (Some(s), Some(t)) if same_word[s.1] == Some(t.1) => {
                    tree.add((s.0, t.0), Some((at, input)))
                }
                (None, other) if other.is_none() || relation == Relation::Conforms => {}
                _ => break 'search Ok(Some(tree.path(at, [input]))),
            }
        }
        at += 1;
    };
    budget.count_states(tree.len());
    Ok(found?.map(|path| run(path.into_iter().map(|input| inputs[input as usize].0))))
}
