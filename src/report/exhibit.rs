//! What a command hands to the HTML report, beside its text.

use std::collections::BTreeMap;

use super::Table;
use crate::error::Result;
use crate::explore::Replay;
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
        /// The choices at the start.
        picks: Vec<distinguo_solvers::Number>,
        steps: Vec<Step>,
        /// The position of the first step that repeats for ever.
        cycle: Option<usize>,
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

impl Table {
    pub fn titled(self, title: &str) -> Exhibit {
        Exhibit::Table { title: title.into(), table: self }
    }
}

impl Exhibit {
    /// The transitions that the tests take. `untaken` has those that count,
    /// each with its standing if no test takes it.
    pub fn coverage(
        model: &Model,
        params: &Params,
        tests: impl Iterator<Item = impl AsRef<[Step]>>,
        untaken: impl Iterator<Item = ((ComponentId, TransitionId), Standing)>,
    ) -> Result<Self> {
        let mut transitions = BTreeMap::from_iter(untaken);
        let interpreter = Interpreter::new(model, params)?;
        let (start, at_start) = Replay::new(&interpreter);
        for test in tests {
            let mut replay = start.clone();
            let steps = test.as_ref().iter().map(|step| replay.take(&step.stimulus));
            for taken in steps.flat_map(|step| step.taken(model)).chain(at_start.taken(model)) {
                transitions.entry(taken).and_modify(|standing| *standing = Standing::Covered);
            }
        }
        Ok(Self::Coverage { model: model.with_params(params), transitions })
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
