//! From a graph to a machine.

use distinguo_solvers::Number;
use rustc_hash::FxHashMap;

use super::definedness;
use super::graph::{EdgeId, Element, Graph, Start, VertexId};
use super::inputs::{self, Draft};
use super::moves::{Move, Moves};
use crate::error::Result;
use crate::formats::alphabet::Alphabet;
use crate::formats::javascript::Term;
use crate::formats::javascript::Translator;
use crate::formats::javascript::Variables;
use crate::ids::{Id, IdVec};
use crate::model::names::Namespace;
use crate::model::{
    BinaryOp, Expr, ExprKind, Invariant, Machine, OutputId, State, StateId, Stmt, StmtKind,
    Transition, Trigger, Type, VarId,
};
use crate::source::{Source, Span};

/// The number of jumps grows with the square of this.
const MOST_PEERS: usize = 500;

pub(super) fn lower(graph: &Graph, source: &Source, name: &str) -> Result<Machine> {
    let guards = Vec::from_iter(graph.edges.iter().filter_map(|edge| edge.guard.as_ref()));
    let (moves, variables) =
        (Moves::new(graph), Variables::infer(source, &graph.scripts(), &guards)?);
    if let Some(vertex) = graph.vertices.ids().find(|id| moves.peers(*id).len() > MOST_PEERS) {
        let message = format!("more than {MOST_PEERS} vertices share this state");
        return Err(source.error(graph.vertices[vertex].element.span, message).into());
    }
    let maybe_unassigned = definedness::maybe_unassigned(graph, &moves, &variables, source)?;
    let mut machine = Machine::new(name, source.clone());
    let mut builder = Builder {
        graph,
        moves: &moves,
        scripts: Translator::new(variables, &maybe_unassigned, &mut machine),
        machine,
        jumped_from: None,
        outputs: Alphabet::default(),
        states: IdVec::default(),
    };
    let drafts = builder.drafts()?;
    let outputs = builder.outputs.signatures;
    let origin = Some(moves.origin(drafts.iter().map(|draft| draft.stands_for)));
    Ok(Machine {
        origin,
        outputs,
        is_diagram: true,
        ..inputs::assign(builder.machine, drafts, graph)
    })
}

struct Builder<'g> {
    graph: &'g Graph,
    moves: &'g Moves<'g>,
    scripts: Translator<'g>,
    machine: Machine,
    /// One more than the vertex that the last step jumped from, or 0.
    jumped_from: Option<VarId>,
    outputs: Alphabet<OutputId>,
    states: IdVec<VertexId, StateId>,
}

impl<'g> Builder<'g> {
    fn variable(&self, id: VarId, span: Span) -> Expr {
        Expr::new(ExprKind::Var(id, vec![]), self.machine.variables[id].field.ty.clone(), span)
    }

    /// One state for each vertex, but one for all peers between which jumps are free.
    fn add_states(&mut self, names: &mut Namespace) {
        let mut merged: FxHashMap<&str, Option<StateId>> = FxHashMap::default();
        for (id, vertex) in self.graph.vertices.entries() {
            let Element { span, .. } = vertex.element;
            let mut add =
                || self.machine.states.push(State::new(names.claim(vertex.element.label()), span));
            let shared = vertex.shared_state.as_deref().and_then(|name| {
                *merged.entry(name).or_insert_with(|| self.moves.jumps_are_free(id).then(&mut add))
            });
            let state = shared.unwrap_or_else(add);
            self.states.push(state);
        }
    }

    fn drafts(&mut self) -> Result<Vec<Draft>> {
        let (graph, mut names, mut drafts) = (self.graph, Namespace::default(), Vec::new());
        self.add_states(&mut names);
        for from in graph.vertices.ids() {
            for to in self.moves.jumps(from) {
                if self.states[to] != self.states[from] {
                    drafts.push(self.jump(from, to)?);
                }
            }
        }
        let mut init = self.scripts.statements(&graph.actions)?;
        let mut extra_state = |machine: &mut Machine, name, span| {
            machine.states.push(State::new(names.claim(name), span))
        };
        if let [Start::Vertex(vertex)] = graph.starts[..] {
            init.extend(self.scripts.statements(&graph.vertices[vertex].element.actions)?);
            self.machine.initial = self.states[vertex];
        } else {
            let span = graph.element(graph.starts[0]).span;
            let initial = extra_state(&mut self.machine, "Start", span);
            self.machine.initial = initial;
            for start in &graph.starts {
                drafts.push(match *start {
                    Start::Edge(edge) => self.edge(edge, initial, None)?,
                    Start::Vertex(vertex) => {
                        let transition = Transition::new(
                            initial,
                            Trigger::Otherwise,
                            graph.element(*start).span,
                        );
                        self.enter(transition, vertex, Move::Start(vertex))?
                    }
                });
            }
        }
        self.machine.init.statements = init;
        let mut nowhere = None;
        for (id, edge) in graph.edges.entries() {
            let span = edge.element.span;
            let source = match edge.source {
                Some(vertex) => self.states[vertex],
                None if graph.starts.contains(&Start::Edge(id)) => continue,
                // The edge is still a goal, which no test can reach.
                None => {
                    *nowhere.get_or_insert_with(|| extra_state(&mut self.machine, "Nowhere", span))
                }
            };
            drafts.push(self.edge(id, source, edge.guard.as_ref())?);
        }
        Ok(drafts)
    }

    fn edge(&mut self, id: EdgeId, source: StateId, guard: Option<&Term>) -> Result<Draft> {
        let edge = &self.graph.edges[id];
        let mut transition = Transition::new(source, Trigger::Otherwise, edge.element.span);
        if let Some(guard) = guard {
            transition.guard = Some(self.scripts.variables.condition(guard)?.into());
            // GraphWalker evaluates the guards of a vertex whichever edge it then takes.
            if let Some(condition) = self.scripts.is_defined(guard)? {
                let name = "guard_is_defined_and_exact".into();
                let invariant = Invariant { name, condition, span: guard.span };
                self.machine.states[source].invariants.push(invariant);
            }
        }
        let mut body = self.scripts.statements(&edge.element.actions)?;
        if edge.source.is_some_and(|vertex| !self.moves.peers(vertex).is_empty()) {
            let (zero, span) = (Expr::number(Number::ZERO, edge.element.span), edge.element.span);
            body.extend(self.jumped_from.map(|variable| store(variable, zero, span)));
        }
        transition.body.statements = body;
        self.enter(transition, edge.target, Move::Edge(id))
    }

    /// A walk jumps straight back only from a vertex with no enabled edge.
    fn jump(&mut self, from: VertexId, to: VertexId) -> Result<Draft> {
        let span = self.graph.vertices[to].element.span;
        let code = |vertex: VertexId| Expr::number((vertex.index() as i64 + 1).into(), span);
        let ty = Type::Range(Number::ZERO, (self.graph.vertices.len() as i64).into());
        let memory = self
            .jumped_from
            .unwrap_or_else(|| self.scripts.declare(&mut self.machine, "jumped_from", ty, span));
        self.jumped_from = Some(memory);

        let mut enabled = Vec::new();
        for edge in &self.moves.edges[from] {
            let guard = self.graph.edges[*edge].guard.as_ref();
            let guard = guard.map(|guard| self.scripts.variables.condition(guard)).transpose()?;
            enabled.push(guard.unwrap_or(Expr::bool(true, span)));
        }
        let onward = Expr::binary(BinaryOp::Ne, self.variable(memory, span), code(to));
        let guard = Expr::joined(BinaryOp::Or, enabled)
            .map(|enabled| Expr::binary(BinaryOp::Or, onward, enabled.not()));
        let mut transition = Transition::new(self.states[from], Trigger::Otherwise, span);
        transition.guard = guard.map(Box::new);
        transition.body.statements = vec![store(memory, code(from), span)];
        self.enter(transition, to, Move::Jump(to))
    }

    /// Lets the transition end at the vertex, with its actions and its output.
    fn enter(&mut self, mut transition: Transition, to: VertexId, by: Move) -> Result<Draft> {
        let Element { name, actions, span, .. } = &self.graph.vertices[to].element;
        transition.target = Some(self.states[to]);
        transition.body.statements.extend(self.scripts.statements(actions)?);
        transition.body.statements.extend(name.iter().map(|name| self.outputs.emit(name, *span)));
        Ok(Draft { transition, stands_for: by })
    }
}

fn store(variable: VarId, value: Expr, span: Span) -> Stmt {
    Stmt::new(StmtKind::Assign(variable, Vec::new(), value), span)
}
