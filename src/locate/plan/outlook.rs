//! What a plan can find out, and at what cost.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Leaf, Node, NodeId, Plan};
use crate::ids::IdVec;
use crate::locate::{Ambiguity, Cost, Explanation};
use crate::query::Verdict;
use crate::step::{Params, Stimulus};

/// What a plan can find out, and at what cost.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outlook {
    /// `holds` unless some of this is owed to a search that ended early, or to a bound on the length.
    pub verdict: Verdict,
    /// The system's machines, in order.
    components: Vec<String>,
    pub(crate) plan: PlanKind,
    /// How many hypotheses the plan considers.
    pub hypotheses: usize,
    /// How many of them lead only to results that blame their component alone.
    pub attributed: usize,
    /// The results that name several components, each set of hypotheses once.
    pub(crate) ambiguous: Vec<Group>,
    /// The hypotheses that may pass the plan, as an implementation without faults does.
    pub(crate) undetected: Option<Group>,
    /// The mean of the inputs sent, over the hypotheses that are sure to be detected.
    pub mean_inputs: f64,
    /// The inputs of the longest run.
    pub most_inputs: usize,
    pub(crate) params: Params,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PlanKind {
    /// The answers decide only when to stop, never what is sent.
    Preset,
    Adaptive,
}

/// The hypotheses that remain at one end of a plan.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Group {
    /// The components that they blame, after a failure.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<String>,
    pub explanations: Vec<Explanation>,
    pub ambiguity: Ambiguity,
    /// The components whose outputs, if they could be seen, would set the blamed ones apart: a fault
    /// that shows outside first shows in the outputs of its own component.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub probes: Vec<String>,
}

impl Plan {
    fn group(&self, leaf: &Leaf) -> Group {
        let components = if leaf.passed { Vec::new() } else { self.blamed(leaf) };
        let probes = components.split_last().map_or(Vec::new(), |(_, earlier)| earlier.to_vec());
        let explanations = self.explanations(leaf).into_iter().cloned().collect();
        Group { components, explanations, ambiguity: leaf.ambiguity, probes }
    }

    /// What the plan can find out, and at what cost.
    pub fn outlook(&self) -> Outlook {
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
        let mean_inputs = inputs.iter().sum::<usize>() as f64 / inputs.len().max(1) as f64;
        Outlook {
            verdict: if ambiguous.iter().chain(&undetected).any(is_open) {
                Verdict::Unknown
            } else {
                Verdict::Holds
            },
            components: self.components.clone(),
            plan: if is_preset { PlanKind::Preset } else { PlanKind::Adaptive },
            hypotheses: self.hypotheses.len(),
            attributed: self.hypotheses.len() - BTreeSet::from_iter(unattributed).len(),
            ambiguous: ambiguous.iter().map(|leaf| self.group(leaf)).collect(),
            undetected: undetected.map(|leaf| self.group(leaf)),
            mean_inputs: (mean_inputs * 100.0).round() / 100.0,
            most_inputs: leaves.iter().map(|(_, spent)| *spent).max().unwrap_or(0),
            params: self.header.params.clone(),
        }
    }
}
