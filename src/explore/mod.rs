//! Running the interpreter over many steps: what the analyses share when they unfold a model.

mod arguments;
mod comparisons;
mod graph;
mod marks;
pub(crate) mod mealy;
mod mutant_runner;
mod replay;
pub(crate) mod tolerance;
mod tree;

pub(crate) use arguments::{combinations, every_argument};
pub(crate) use comparisons::{Comparison, mark_comparisons};
pub(crate) use graph::{End, Graph, Move, NodeId, OutputsId, StimulusId};
pub(crate) use marks::{GoalId, Mark};
pub(crate) use mutant_runner::{MutantRunner, Variants};
pub(crate) use replay::Replay;
pub(crate) use tree::Tree;
