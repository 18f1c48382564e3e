//! Back from a machine's transitions to the elements of its files.

use rustc_hash::FxHashSet;
use serde_json::json;

use super::lower::{self, Move};
use super::moves::Moves;
use super::{Element, Graph, Start, VertexId, json};
use crate::error::{Error, Result};
use crate::formats::Starts;
use crate::ids::IdVec;
use crate::interpreter::Interpreter;
use crate::model::{Model, TransitionId};
use crate::step::Params;
use crate::suite::Test;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum WalkFormat {
    /// One JSON object on each line, as `graphwalker offline` prints
    Graphwalker,
    /// The JSON array that `altwalker walk` reads
    Altwalker,
}

/// The graph that a model was read from.
pub(crate) struct Origin {
    graph: Graph,
    moves: IdVec<TransitionId, Move>,
}

impl Origin {
    /// `None` unless the model was read from GraphWalker files, which alone are joined sources.
    pub fn of(model: &Model) -> Option<Self> {
        let source = &model.first().source;
        source.parts().next()?;
        let graph = json::read(source, &mut Starts::named(&model.first().starts, true)).ok()?;
        Some(Self { moves: lower::lower(&graph, source, "").ok()?.moves, graph })
    }

    /// The transitions that a walk could take from what looks like a start and is not named as one:
    /// an edge without a source, or a model that no walk enters. Test code may well start there.
    pub fn beyond_missing_starts(&self) -> Vec<TransitionId> {
        let (graph, moves) = (&self.graph, Moves::new(&self.graph));
        let entry = |start: &Start| match *start {
            Start::Vertex(vertex) => vertex,
            Start::Edge(edge) => graph.edges[edge].target,
        };
        let reached = moves.reachable(graph.starts.iter().map(entry).collect());
        let entered: FxHashSet<_> =
            reached.iter().map(|id| graph.vertices[*id].element.model).collect();
        let is_loose =
            |id| graph.edges[id].source.is_none() && !graph.starts.contains(&Start::Edge(id));
        let loose = graph.edges.ids().filter(|id| is_loose(*id)).map(|id| graph.edges[id].target);
        let apart =
            graph.vertices.ids().filter(|id| !entered.contains(&graph.vertices[*id].element.model));
        let beyond = moves.reachable(loose.chain(apart).collect());
        let is_beyond = |id: &TransitionId| match self.moves[*id] {
            Move::Edge(edge) => {
                graph.edges[edge].source.map_or(is_loose(edge), |it| beyond.contains(&it))
            }
            Move::Jump(vertex) | Move::Start(vertex) => beyond.contains(&vertex),
        };
        self.moves.ids().filter(is_beyond).collect()
    }

    /// False for a jump between shared states, and for the choice of a start.
    pub fn is_edge(&self, transition: TransitionId) -> bool {
        matches!(self.moves[transition], Move::Edge(_))
    }

    /// The edges and vertices that the tests visit, each test from its start element.
    pub fn walk(&self, model: &Model, tests: &[Test], format: WalkFormat) -> Result<String> {
        let (interpreter, moves) =
            (Interpreter::new(model, &Params::new())?, Moves::new(&self.graph));
        let mut lines = Vec::new();
        for test in tests {
            for Element { model, id, name, .. } in self.visits(&interpreter, &moves, test)? {
                let (model, name) = (&self.graph.models[*model], name.as_deref().unwrap_or(""));
                let line = match format {
                    WalkFormat::Graphwalker => {
                        json!({"modelName": model, "currentElementID": id, "currentElementName": name})
                    }
                    WalkFormat::Altwalker => json!({"id": id, "name": name, "modelName": model}),
                };
                lines.push(line.to_string());
            }
        }
        Ok(match format {
            WalkFormat::Graphwalker => lines.into_iter().map(|line| line + "\n").collect(),
            WalkFormat::Altwalker => format!("[\n{}\n]\n", lines.join(",\n")),
        })
    }

    fn visits(
        &self,
        interpreter: &Interpreter,
        moves: &Moves,
        test: &Test,
    ) -> Result<Vec<&Element>> {
        let vertex = |id: VertexId| &self.graph.vertices[id].element;
        let mut here = match self.graph.starts[..] {
            [Start::Vertex(start)] => Some(start),
            _ => None,
        };
        let mut visits = Vec::from_iter(here.map(vertex));
        let mut configuration = interpreter.start()?;
        for step in &test.steps {
            let reaction = interpreter.step(&mut configuration, &step.stimulus);
            let (&[(_, transition)], None) = (&reaction.fired[..], &reaction.halt) else {
                return Err(Error::Usage(format!("`{}` is no step of a walk here", step.stimulus)));
            };
            let target = match self.moves[transition] {
                Move::Jump(target) | Move::Start(target) => target,
                Move::Edge(edge) => {
                    let edge = &self.graph.edges[edge];
                    if let Some((from, to)) = here.zip(edge.source).filter(|(from, to)| from != to)
                    {
                        // Two peers in one model are joined only through another model.
                        let same_model = vertex(from).model == vertex(to).model;
                        let detour = moves.jumps(from).next().filter(|_| same_model);
                        visits.extend(detour.into_iter().chain([to]).map(vertex));
                    }
                    visits.push(&edge.element);
                    edge.target
                }
            };
            visits.push(vertex(target));
            here = Some(target);
        }
        Ok(visits)
    }
}
