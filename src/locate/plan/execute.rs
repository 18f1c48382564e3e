//! Running a plan against an implementation.

use std::collections::BTreeSet;

use super::{Leaf, Node, NodeId, Plan};
use crate::error::Result;
use crate::locate::bench::{Bench, outputs_of};
use crate::locate::{Ambiguity, Cost, Diagnosis};
use crate::run::{Answer, Implementation};

impl Plan {
    pub fn execute(&self, implementation: impl Implementation) -> Result<Diagnosis> {
        let mut bench = Bench::new(implementation);
        let leaf = self.descend(&mut bench)?;
        let explanations = self.explanations(&leaf).into_iter().cloned().collect();
        let (system, failure) = (&self.header.model, bench.failure);
        Ok(Diagnosis {
            hypotheses: self.hypotheses.len(),
            params: self.header.params.clone(),
            cost: Cost::of(&bench.log),
            ..Diagnosis::new(system, failure, explanations, leaf.ambiguity, &self.components)
        })
    }

    fn descend(&self, bench: &mut Bench<impl Implementation>) -> Result<Leaf> {
        let root = Node::Reset(NodeId::default());
        let mut node = &root;
        loop {
            let next = match node {
                Node::Leaf(leaf) => return Ok(leaf.clone()),
                Node::Reset(next) => bench
                    .reset()?
                    .map(|answer| matches!(answer, Answer::Outputs(_)).then_some(*next)),
                Node::Step { stimulus, branches, otherwise } => {
                    let expected = branches.iter().find(|branch| branch.expected);
                    let answer =
                        bench.send(stimulus, expected.and_then(|own| own.outputs.clone()))?;
                    answer.map(|answer| {
                        let outputs = outputs_of(&answer);
                        let taken = branches.iter().find(|branch| branch.outputs == outputs);
                        taken.map(|branch| branch.next).or(*otherwise)
                    })
                }
            };
            node = match next {
                Some(Some(next)) => &self.nodes[next],
                Some(None) => {
                    return Ok(Leaf {
                        passed: false,
                        hypotheses: Vec::new(),
                        ambiguity: Ambiguity::None,
                    });
                }
                None => return Ok(self.interrupted(node)),
            };
        }
    }

    /// All that is still possible at a node.
    fn interrupted(&self, node: &Node) -> Leaf {
        let (mut below, mut hypotheses) = (BTreeSet::from_iter(node.successors()), BTreeSet::new());
        while let Some(id) = below.pop_first() {
            below.extend(self.nodes[id].successors());
            if let Node::Leaf(leaf) = &self.nodes[id] {
                hypotheses.extend(&leaf.hypotheses);
            }
        }
        Leaf {
            passed: false,
            hypotheses: Vec::from_iter(hypotheses),
            ambiguity: Ambiguity::Undecided,
        }
    }
}
