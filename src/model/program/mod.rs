//! Checked programs and protocols.

mod process;
mod protocol;
mod system;

pub(crate) use process::{Normaliser, Process};
pub(crate) use protocol::{OperationId, PhaseId, Protocol, ProtocolId, ProtocolState};
pub(crate) use system::{AtomId, Ending, NameId, Note, Operation, Rule, RuleId, Shape, System};

use crate::graph::Graph;
use crate::ids::IdVec;
use crate::source::{Source, Span};

/// A `program` or `prs` item with the protocols that it must obey.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Program {
    pub(crate) name: String,
    pub(crate) source: Source,
    pub(crate) protocols: IdVec<ProtocolId, Protocol>,
    /// `None` if the item is a protocol alone, which can only be drawn.
    pub(crate) system: Option<System>,
}

impl Program {
    /// The protocols as diagrams.
    pub(crate) fn graphs(&self) -> Vec<Graph> {
        self.protocols.iter().map(Protocol::graph).collect()
    }

    /// The line that a rule comes from, unless it is only plumbing.
    pub(crate) fn line(&self, rule: &Rule) -> Option<usize> {
        (rule.span != Span::default()).then(|| self.source.line(rule.span))
    }

    /// `File.open`.
    pub(crate) fn operation_name(&self, operation: Operation) -> String {
        let protocol = &self.protocols[operation.protocol];
        format!("{}.{}", protocol.name, protocol.operations[operation.id])
    }
}
