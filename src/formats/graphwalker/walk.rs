//! Back from a machine's transitions to the elements of its files.

use serde_json::json;

use super::lower::{self, Move};
use super::moves::Moves;
use super::{Element, Graph, Start, VertexId, json};
use crate::error::{Error, Result};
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
        let graph = json::read(source).ok()?;
        Some(Self { moves: lower::lower(&graph, source, "").ok()?.moves, graph })
    }

    /// False for a jump between shared states.
    pub fn is_edge(&self, transition: TransitionId) -> bool {
        matches!(self.moves[transition], Move::Edge(_))
    }

    /// The edges and vertices that the tests visit, each test from the start element.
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
        let mut here = match self.graph.start {
            Start::Vertex(start) => Some(start),
            Start::Edge(_) => None,
        };
        let mut visits = Vec::from_iter(here.map(vertex));
        let mut configuration = interpreter.start()?;
        for step in &test.steps {
            let reaction = interpreter.step(&mut configuration, &step.stimulus);
            let (&[(_, transition)], None) = (&reaction.fired[..], &reaction.halt) else {
                return Err(Error::Usage(format!("`{}` is no step of a walk here", step.stimulus)));
            };
            let target = match self.moves[transition] {
                Move::Jump(target) => target,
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
