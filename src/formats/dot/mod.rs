//! Mealy machines and MMLTs in DOT.

mod graph;
mod label;
mod lexer;
mod mmlt;
mod write;

use graph::{Edge, Graph, NodeId, Parsed};
use rustc_hash::FxHashMap;
pub(crate) use write::write;

use crate::error::Result;
use crate::ids::{Id, IdVec};
use crate::model::{
    InputId, Machine, OutputId, Signature, State, StateId, Stmt, StmtKind, Transition, Trigger,
};
use crate::source::{Source, Span};

/// LearnLib and AALpy mark the initial state with an edge from a node named like this.
const START: &str = "__start";

/// A graph in which some node has the attribute `timers` is an MMLT.
pub(crate) fn read(source: &Source, name: &str) -> Result<Machine> {
    let graph = graph::parse(source)?;
    let mut builder = Builder::new(source, name, &graph)?;
    if graph.nodes.iter().any(|node| node.timers.is_some()) {
        mmlt::add_transitions(&mut builder, &graph)?;
    } else {
        add_transitions(&mut builder, &graph)?;
    }
    Ok(builder.machine)
}

fn add_transitions(builder: &mut Builder, graph: &Graph) -> Parsed<()> {
    let source = builder.source;
    // Large machines repeat a few labels many times, so each is decoded once.
    let mut known: FxHashMap<&str, (Vec<InputId>, Option<OutputId>)> = FxHashMap::default();
    for edge in &graph.edges {
        let Some((from, to)) = builder.ends(edge) else { continue };
        let span = label::span(source, edge)?;
        let (inputs, output) = match known.get(source.excerpt(span)) {
            Some(decoded) => decoded,
            None => {
                let label = label::read(source, span)?;
                let inputs = label.inputs.iter().map(|input| builder.input(input, span)).collect();
                let output =
                    (!label.output.is_empty()).then(|| builder.output(&label.output, span));
                known.entry(source.excerpt(span)).or_insert((inputs, output))
            }
        };
        for input in inputs {
            let mut transition = Transition::new(from, Trigger::Input(*input), edge.span);
            transition.target = Some(to);
            transition.body.statements = output.map_or(Vec::new(), |id| vec![emit(id, span)]);
            builder.machine.add_transition(transition);
        }
    }
    Ok(())
}

fn emit(output: OutputId, span: Span) -> Stmt {
    Stmt::new(StmtKind::Emit(output, Vec::new()), span)
}

/// A machine that has its states, and gets its symbols as they are met.
struct Builder<'s> {
    source: &'s Source,
    machine: Machine,
    /// `None` for a start marker.
    states: IdVec<NodeId, Option<StateId>>,
    inputs: FxHashMap<String, InputId>,
    outputs: FxHashMap<String, OutputId>,
}

impl<'s> Builder<'s> {
    fn new(source: &'s Source, name: &str, graph: &Graph) -> Parsed<Self> {
        let mut machine = Machine::new(name, source.clone());
        let state = |node: &graph::Node| {
            let is_state = !node.name.starts_with(START);
            is_state.then(|| machine.states.push(State::new(&*node.name, node.span)))
        };
        let states = graph.nodes.iter().map(state).collect();
        let (inputs, outputs) = Default::default();
        let mut builder = Self { source, machine, states, inputs, outputs };
        builder.machine.initial = builder.initial(graph)?;
        Ok(builder)
    }

    fn initial(&self, graph: &Graph) -> Parsed<StateId> {
        let mut marked = None;
        for edge in &graph.edges {
            let Some(target) = self.states[edge.target] else {
                return Err(self.source.error(edge.span, "no edge may lead to the start marker"));
            };
            if self.states[edge.source].is_none() && *marked.get_or_insert(target) != target {
                return Err(self.source.error(edge.span, "this marks a second initial state"));
            }
        }
        let first = graph.edges.first().and_then(|edge| self.states[edge.source]);
        let only = || self.machine.states.ids().next();
        let empty = || self.source.error(Span::default(), "this graph has no states");
        marked.or(first).or_else(only).ok_or_else(empty)
    }

    /// The states that an edge joins; `None` if it marks the initial state.
    fn ends(&self, edge: &Edge) -> Option<(StateId, StateId)> {
        self.states[edge.source].zip(self.states[edge.target])
    }

    fn input(&mut self, name: &str, span: Span) -> InputId {
        declare(&mut self.inputs, &mut self.machine.inputs, name, span)
    }

    fn output(&mut self, name: &str, span: Span) -> OutputId {
        declare(&mut self.outputs, &mut self.machine.outputs, name, span)
    }
}

fn declare<I: Id>(
    ids: &mut FxHashMap<String, I>,
    signatures: &mut IdVec<I, Signature>,
    name: &str,
    span: Span,
) -> I {
    ids.get(name).copied().unwrap_or_else(|| {
        *ids.entry(name.to_owned()).or_insert(signatures.push(Signature::plain(name, span)))
    })
}
