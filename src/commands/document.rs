//! The text of a picture or of a converted model.

use crate::graph::Graph;
use crate::model::Model;
use crate::query::Verdict;

/// What [`convert`](crate::convert) and [`draw`](crate::draw) give.
#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Document {
    /// Always `holds`.
    pub(super) verdict: Verdict,
    /// What was left out, or cut down.
    pub notes: Vec<String>,
    /// From `convert` on a machine or a system: the number of leaf states that were read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub states: Option<usize>,
    /// The contents of the file.
    #[serde(skip)]
    pub text: String,
    #[serde(skip)]
    pub(crate) models: Vec<Model>,
    #[serde(skip)]
    pub(crate) graphs: Vec<Graph>,
}

impl Document {
    pub(super) fn new(
        text: String,
        notes: Vec<String>,
        models: Vec<Model>,
        graphs: Vec<Graph>,
    ) -> Self {
        Self { verdict: Verdict::Holds, notes, states: None, text, models, graphs }
    }
}
