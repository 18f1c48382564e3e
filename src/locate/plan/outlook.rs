//! What a plan can find out, and at what cost.

use std::collections::BTreeSet;

use super::{Leaf, Node, NodeId, Plan};
use crate::ids::IdVec;
use crate::locate::{Ambiguity, Cost};
use crate::step::Stimulus;

pub(crate) struct Outlook<'p> {
    /// The answers decide only when to stop, never what is sent.
    pub is_preset: bool,
    /// Where an implementation without faults ends, with the hypotheses that may end there too.
    pub undetected: Option<&'p Leaf>,
    /// The leaves at which several components remain, each set of hypotheses once.
    pub ambiguous: Vec<&'p Leaf>,
    /// How many hypotheses lead only to leaves that blame their component alone.
    pub attributed: usize,
    /// The mean of the inputs sent, over the hypotheses that are sure to be detected.
    pub mean_inputs: f64,
    pub most_inputs: usize,
    /// Nothing above is owed to a search that ended early, or to a bound on the length.
    pub is_proved: bool,
}

impl Plan {
    pub fn outlook(&self) -> Outlook<'_> {
        let mut costs: IdVec<NodeId, Cost> = self.nodes.iter().map(|_| Cost::default()).collect();
        let (mut is_preset, mut sent) = (true, Vec::<Option<&Stimulus>>::new());
        let mut leaves = Vec::new();
        for (id, node) in self.nodes.entries() {
            let request = match node {
                Node::Reset(_) => None,
                Node::Step { stimulus, .. } => Some(stimulus),
                Node::Leaf(leaf) => {
                    leaves.push((leaf, costs[id].inputs));
                    continue;
                }
            };
            let mut cost = costs[id];
            match sent.get(cost.inputs + cost.waits + cost.resets) {
                Some(elsewhere) => is_preset &= *elsewhere == request,
                None => sent.push(request),
            }
            cost.add(request);
            node.successors().into_iter().for_each(|next| costs[next] = cost);
        }

        let undetected = leaves.iter().map(|(leaf, _)| *leaf).find(|leaf| leaf.passed);
        let (mut ambiguous, mut seen) = (Vec::new(), BTreeSet::new());
        let mut inputs = vec![Some(0); self.hypotheses.len()];
        for (leaf, spent) in &leaves {
            for &at in &leaf.hypotheses {
                inputs[at] = inputs[at].filter(|_| !leaf.passed).map(|most| most.max(*spent));
            }
            if !leaf.passed && self.blamed(leaf).len() > 1 && seen.insert(&leaf.hypotheses) {
                ambiguous.push(*leaf);
            }
        }
        ambiguous.sort_by_key(|leaf| &leaf.hypotheses);
        let unattributed = ambiguous.iter().chain(&undetected).flat_map(|leaf| &leaf.hypotheses);
        let inputs: Vec<usize> = inputs.into_iter().flatten().collect();
        let is_open =
            |leaf: &&Leaf| matches!(leaf.ambiguity, Ambiguity::Bounded | Ambiguity::Undecided);
        Outlook {
            is_preset,
            attributed: self.hypotheses.len() - BTreeSet::from_iter(unattributed).len(),
            mean_inputs: inputs.iter().sum::<usize>() as f64 / inputs.len().max(1) as f64,
            most_inputs: leaves.iter().map(|(_, spent)| *spent).max().unwrap_or(0),
            is_proved: !ambiguous.iter().chain(&undetected).any(is_open),
            undetected,
            ambiguous,
        }
    }
}
