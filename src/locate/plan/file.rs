//! Plan files: a suite's header, then one node on each line.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Branch, Leaf, Node, NodeId, Plan};
use crate::error::Result;
use crate::ids::{Id, IdVec};
use crate::locate::{Ambiguity, Explanation};
use crate::step::Stimulus;
use crate::suite::{Header, Provenance, SuiteReader, SuiteWriter};

#[derive(Serialize, Deserialize)]
struct Details {
    nodes: usize,
    components: Vec<String>,
    hypotheses: Vec<Explanation>,
}

/// A later line of a plan. It resets, sends and branches on the answer, or ends with a result. `next`
/// and `otherwise` name nodes.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct WireNode {
    node: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    reset: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    send: Option<Stimulus>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    branches: Vec<Branch<usize>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    otherwise: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<WireLeaf>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct WireLeaf {
    passed: bool,
    /// For other readers: it follows from the hypotheses.
    #[serde(skip_deserializing)]
    components: Vec<String>,
    hypotheses: Vec<usize>,
    ambiguity: Ambiguity,
}

impl Plan {
    /// `None` unless this is a regular file that starts with the header of a plan.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let opened = path.is_file().then(|| SuiteReader::open(path).ok()).flatten();
        let plan =
            opened.filter(|(header, _)| header.requires.iter().any(|needed| needed == "plan"));
        plan.map(|(header, reader)| Self::read(header, reader)).transpose()
    }

    /// Writes the plan as JSON Lines, for `distinguo run`.
    pub fn save(&self, path: &Path, provenance: &Provenance) -> Result<()> {
        let (components, hypotheses) = (self.components.clone(), self.hypotheses.clone());
        let details = Details { nodes: self.nodes.len(), components, hypotheses };
        let header = self.header.clone().with_provenance(provenance).with_details(&details);
        let mut writer = SuiteWriter::create(path, &header)?;
        for (id, node) in self.nodes.entries() {
            writer.write(&WireNode { node: id.index(), ..self.wire(node) })?;
        }
        writer.finish()
    }

    fn wire(&self, node: &Node) -> WireNode {
        let blank = WireNode::default();
        let branch = |Branch { outputs, expected, next }: Branch| Branch {
            outputs,
            expected,
            next: next.index(),
        };
        match node.clone() {
            Node::Reset(next) => WireNode { reset: true, next: Some(next.index()), ..blank },
            Node::Step { stimulus, branches, otherwise } => WireNode {
                send: Some(stimulus),
                branches: branches.into_iter().map(branch).collect(),
                otherwise: otherwise.map(Id::index),
                ..blank
            },
            Node::Leaf(leaf) => {
                let components = if leaf.passed { Vec::new() } else { self.blamed(&leaf) };
                let Leaf { passed, hypotheses, ambiguity } = leaf;
                WireNode {
                    result: Some(WireLeaf { passed, components, hypotheses, ambiguity }),
                    ..blank
                }
            }
        }
    }

    fn read(mut header: Header, mut reader: SuiteReader) -> Result<Self> {
        let details = serde_json::from_value(std::mem::take(&mut header.details).into());
        let Details { components, hypotheses, nodes: count } = details
            .map_err(|cause| reader.error(&format!("this is not a plan's header: {cause}")))?;
        let mut nodes = IdVec::default();
        while let Some(wire) = reader.read::<WireNode>("a node of a plan")? {
            let node = checked(wire, nodes.len(), count, hypotheses.len());
            nodes.push(node.map_err(|cause| reader.error(cause))?);
        }
        if nodes.len() != count || count == 0 {
            return Err(
                reader.error(&format!("the plan ends after {} of {count} nodes", nodes.len()))
            );
        }
        Ok(Self { certificate: None, header, components, hypotheses, nodes })
    }
}

fn checked(
    wire: WireNode,
    at: usize,
    nodes: usize,
    hypotheses: usize,
) -> Result<Node, &'static str> {
    let later = |next: usize| {
        let id = (at < next && next < nodes).then(|| NodeId::new(next));
        id.ok_or("a node must lead to later nodes of the plan")
    };
    let branch =
        |Branch { outputs, expected, next }| Ok(Branch { outputs, expected, next: later(next)? });
    match wire {
        _ if wire.node != at => Err("the nodes must be numbered from 0, in order"),
        WireNode { reset: true, next: Some(next), send: None, result: None, .. } => {
            later(next).map(Node::Reset)
        }
        WireNode { reset: false, send: Some(send), branches, otherwise, result: None, .. } => {
            Ok(Node::Step {
                stimulus: send,
                branches: branches.into_iter().map(branch).collect::<Result<_, &str>>()?,
                otherwise: otherwise.map(later).transpose()?,
            })
        }
        WireNode { reset: false, send: None, result: Some(leaf), .. } => {
            let WireLeaf { passed, hypotheses: left, ambiguity, .. } = leaf;
            let known = left.iter().all(|hypothesis| *hypothesis < hypotheses);
            let leaf = known.then_some(Leaf { passed, hypotheses: left, ambiguity });
            leaf.map(Node::Leaf).ok_or("the header lists no such hypothesis")
        }
        _ => Err("a node needs exactly one of `reset` with `next`, `send` and `result`"),
    }
}
