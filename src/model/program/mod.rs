//! Checked programs and protocols.

/// A `program` or `prs` item with the protocols that it uses.
#[derive(Clone, Debug)]
pub(crate) struct Program {}

impl Program {
    /// The protocols as diagrams.
    pub fn graphs(&self) -> Vec<crate::graph::Graph> {
        Vec::new()
    }
}
