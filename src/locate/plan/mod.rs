//! Plans: the whole experiment as a tree, which needs neither the model nor a solver to run.

mod build;
mod execute;
mod file;
mod graph;
mod outlook;

pub(crate) use outlook::Outlook;

use super::{Ambiguity, Explanation};
use crate::ids::{IdVec, ids};
use crate::step::{Message, Stimulus};
use crate::suite::Header;

ids! { NodeId }

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub header: Header,
    /// The system's machines, in order.
    pub components: Vec<String>,
    pub hypotheses: Vec<Explanation>,
    /// The first is the root, which follows a reset. Each comes before those that it leads to.
    nodes: IdVec<NodeId, Node>,
}

#[derive(Clone, Debug)]
enum Node {
    Reset(NodeId),
    Step {
        stimulus: Stimulus,
        branches: Vec<Branch>,
        /// Where any other answer leads. Without it no hypothesis explains such an answer.
        otherwise: Option<NodeId>,
    },
    Leaf(Leaf),
}

#[derive(Clone, Debug)]
struct Branch {
    /// `None` for a crash.
    outputs: Option<Vec<Message>>,
    /// This and all earlier answers are those of the model.
    expected: bool,
    next: NodeId,
}

#[derive(Clone, Debug)]
pub(crate) struct Leaf {
    /// All answers were those of the model.
    pub passed: bool,
    /// Positions in [`Plan::hypotheses`].
    pub hypotheses: Vec<usize>,
    pub ambiguity: Ambiguity,
}

impl Node {
    fn successors(&self) -> Vec<NodeId> {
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
    pub fn explanations(&self, leaf: &Leaf) -> Vec<&Explanation> {
        leaf.hypotheses.iter().map(|at| &self.hypotheses[*at]).collect()
    }

    /// The components that they blame.
    pub fn blamed(&self, leaf: &Leaf) -> Vec<String> {
        super::diagnosis::blamed(&self.explanations(leaf), &self.components)
    }
}
