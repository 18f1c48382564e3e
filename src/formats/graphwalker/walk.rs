//! Back from a machine's transitions to the elements of its files.

use serde_json::json;

use crate::error::{Error, Result};
use crate::interpreter::Interpreter;
use crate::model::Model;
use crate::model::origin::{Element, ElementId, Origin, Traversal};
use crate::step::Params;
use crate::suite::Test;

/// How a walk is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum WalkFormat {
    /// One JSON object on each line, as `graphwalker offline` prints
    Graphwalker,
    /// The JSON array that `altwalker walk` reads
    Altwalker,
}

impl Origin {
    /// `None` unless the model was read from GraphWalker files.
    pub fn of(model: &Model) -> Option<Self> {
        model.first().origin.clone()
    }

    /// The edges and vertices that the tests visit, each test from its start element.
    pub fn walk(&self, model: &Model, tests: &[Test], format: WalkFormat) -> Result<String> {
        let interpreter = Interpreter::new(model, &Params::new())?;
        let mut lines = Vec::new();
        for test in tests {
            for visit in self.visits(&interpreter, test)? {
                let Element { model: (_, model), id, name, .. } = &self.elements[visit];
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

    fn visits(&self, interpreter: &Interpreter, test: &Test) -> Result<Vec<ElementId>> {
        let mut visits = Vec::from_iter(self.start);
        let mut configuration = interpreter.start()?;
        for step in &test.steps {
            let reaction = interpreter.step(&mut configuration, &step.stimulus);
            let (&[(_, transition)], None) = (&reaction.fired[..], &reaction.halt) else {
                return Err(Error::Usage(format!("`{}` is no step of a walk here", step.stimulus)));
            };
            let Traversal { edge, source, target, .. } = self.traversals[transition];
            if let Some((&from, to)) = visits.last().zip(source).filter(|(from, to)| *from != to) {
                // Two peers in one model are joined only through another model.
                let same_model = self.elements[from].model == self.elements[to].model;
                visits.extend(
                    self.elements[from].peer.filter(|_| same_model).into_iter().chain([to]),
                );
            }
            visits.extend(edge.into_iter().chain([target]));
        }
        Ok(visits)
    }
}
