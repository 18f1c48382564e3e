//! What a command hands to the HTML report, beside its text.

use std::collections::BTreeMap;

use super::Table;
use crate::graph::Graph;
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Covered,
    Infeasible,
    Undecided,
}
