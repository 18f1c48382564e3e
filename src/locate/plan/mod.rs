//! Plans: the whole experiment as a tree, which needs neither the model nor a solver to run.

mod build;
mod execute;
mod file;
mod graph;
mod outlook;
mod tree;

pub(crate) use file::WireNode;
pub use outlook::Outlook;
pub(crate) use outlook::{Group, PlanKind};
pub use tree::Plan;
use tree::{Branch, Leaf, Node, NodeId};
