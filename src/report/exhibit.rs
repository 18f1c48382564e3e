//! What a command hands to the HTML report, beside its text.

use std::collections::BTreeMap;

use super::Table;
use crate::error::Result;
use crate::graph::Graph;
use crate::interpreter::Interpreter;
use crate::model::{ComponentId, Model, TransitionId};
use crate::run::Answer;
use crate::step::{Params, Step};

#[derive(Clone, Debug)]
pub(crate) enum Exhibit {
    /// A model's diagram.
    Model(Model),
    /// Steps to go through on the diagram of each model.
    Trace {
        title: String,
        models: Vec<Model>,
        params: Params,
        steps: Vec<Step>,
    },
    /// How a suite treats each transition of a model.
    Coverage {
        model: Model,
        transitions: BTreeMap<(ComponentId, TransitionId), Standing>,
    },
    /// A test's steps, and the implementation's answers as far as it got.
    Comparison {
        title: String,
        expected: Vec<Step>,
        actual: Vec<Answer>,
    },
    /// A protocol, an input automaton or a plan.
    Graph(Graph),
    Table {
        title: String,
        table: Table,
    },
}

impl Exhibit {
    /// The transitions that the tests take, in a model whose params are fixed.
    pub fn coverage(model: &Model, tests: impl Iterator<Item = Vec<Step>>) -> Result<Self> {
        let mut transitions = BTreeMap::new();
        for (component, machine) in model.components.entries() {
            transitions
                .extend(machine.transitions.ids().map(|id| ((component, id), Standing::Skipped)));
        }
        let interpreter = Interpreter::new(model, &Params::new())?;
        let start = interpreter.start()?;
        for test in tests {
            let mut now = start.clone();
            for step in test {
                let fired = interpreter.step(&mut now, &step.stimulus).fired;
                transitions.extend(fired.into_iter().map(|taken| (taken, Standing::Covered)));
            }
        }
        Ok(Self::Coverage { model: model.clone(), transitions })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Covered,
    Infeasible,
    Undecided,
    /// No test takes it, and none was meant to.
    Skipped,
}
