//! The nodes of a plan.

use crate::ids::{IdVec, ids};
use crate::locate::{Ambiguity, Explanation};
use crate::step::{Message, Stimulus};
use crate::suite::Header;

ids! { NodeId }

/// A whole experiment of `locate` as a tree, which needs neither the model nor a solver to run.
#[derive(Clone, Debug)]
pub struct Plan {
    /// For a new plan, the obligations of its proofs if the options ask for them.
    pub certificate: Option<String>,
    pub(crate) header: Header,
    /// The system's machines, in order.
    pub(super) components: Vec<String>,
    pub(super) hypotheses: Vec<Explanation>,
    /// The first is the root, which follows a reset. Each comes before those that it leads to.
    pub(super) nodes: IdVec<NodeId, Node>,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Reset(NodeId),
    Step {
        stimulus: Stimulus,
        branches: Vec<Branch>,
        /// Where any other answer leads. Without it no hypothesis explains such an answer.
        otherwise: Option<NodeId>,
    },
    Leaf(Leaf),
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub(super) struct Branch<Next = NodeId> {
    /// `None` for a crash.
    #[serde(deserialize_with = "Option::deserialize")]
    pub outputs: Option<Vec<Message>>,
    /// This and all earlier answers are those of the model.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub expected: bool,
    pub next: Next,
}

#[derive(Clone, Debug)]
pub(super) struct Leaf {
    /// All answers were those of the model.
    pub passed: bool,
    /// Positions in [`Plan::hypotheses`].
    pub hypotheses: Vec<usize>,
    pub ambiguity: Ambiguity,
}

impl Node {
    pub fn successors(&self) -> Vec<NodeId> {
        match self {
            Self::Reset(next) => vec![*next],
            Self::Step { branches, otherwise, .. } => {
                branches.iter().map(|branch| branch.next).chain(*otherwise).collect()
            }
            Self::Leaf(_) => Vec::new(),
        }
    }
}

impl Plan {
    /// The hypotheses that remain at a leaf.
    pub(super) fn explanations(&self, leaf: &Leaf) -> Vec<&Explanation> {
        leaf.hypotheses.iter().map(|at| &self.hypotheses[*at]).collect()
    }

    /// The components that they blame.
    pub(super) fn blamed(&self, leaf: &Leaf) -> Vec<String> {
        crate::locate::diagnosis::blamed(&self.explanations(leaf), &self.components)
    }
}
