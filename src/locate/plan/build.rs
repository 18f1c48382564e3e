//! Following the strategy through every answer that some hypothesis predicts.

use std::collections::VecDeque;

use distinguo_solvers::with_deep_stack;

use super::{Branch, Leaf, Node, NodeId, Plan};
use crate::error::{Error, Result};
use crate::ids::{Id, IdVec};
use crate::locate::hypotheses::Hypotheses;
use crate::locate::strategy::{Move, Position, Strategy};
use crate::locate::{Ambiguity, LocateOptions};
use crate::model::Model;
use crate::query::pick_params;
use crate::step::{Params, Step};
use crate::suite::Header;

const MOST_NODES: usize = 2_000_000;

const GUARANTEE: &str = "if the implementation is the model with one of the listed hypotheses, \
                         that one is among those at the leaf that its answers lead to";

impl Plan {
    /// Plans the experiment. A param that no setting fixes gets a small allowed value.
    pub fn new(system: &Model, options: &LocateOptions) -> Result<Self> {
        let params = pick_params(system, &options.search)?;
        with_deep_stack(|| Self::build(system, &params, options))
    }

    fn build(system: &Model, params: &Params, options: &LocateOptions) -> Result<Self> {
        let hypotheses = Hypotheses::for_request(system, params, options)?;
        let (mut strategy, budget) =
            (Strategy::new(&hypotheses, options)?, options.search.budget());
        let mut tree = PartialTree::default();
        let (root, start) = (strategy.start()?, strategy.unfolding.start_outputs());
        let mut running = root.block.0.iter().filter(|member| member.at.is_some());
        if running.any(|it| strategy.unfolding.initialise(it.hypothesis).1.as_ref() != Some(&start))
        {
            let cause = "some faults show in the answer to a reset, on which a plan cannot branch";
            return Err(Error::Usage(format!("{cause}; locate live, with an adapter")));
        }
        tree.add(root);
        // Hard questions wait at the front, so that they cannot use up the time of the easy ones.
        while let Some((id, mut position)) = tree.pending.pop_back() {
            let next = strategy.next(&mut position, options.precision.into(), &budget)?;
            let unfolding = &mut strategy.unfolding;
            tree.nodes[id] = match next {
                Move::Retry => {
                    tree.pending.push_front((id, position));
                    continue;
                }
                Move::Send(letter) => {
                    let forecast = position.block.forecast(letter, unfolding)?;
                    let mut after = |response| {
                        let mut next = position.clone();
                        next.observe(letter, &forecast, response);
                        tree.add(next)
                    };
                    let branch = |response| Branch {
                        outputs: unfolding.outputs(response),
                        expected: forecast.specified() == Some(response),
                        next: after(Some(response)),
                    };
                    let branches = forecast.responses().into_iter().map(branch).collect();
                    let otherwise = (!forecast.after(None).0.is_empty()).then(|| after(None));
                    Node::Step { stimulus: unfolding.stimulus(letter).clone(), branches, otherwise }
                }
                Move::Stop(ambiguity) => leaf(&position, ambiguity),
                Move::Reset => {
                    position.reset(unfolding)?;
                    Node::Reset(tree.add(position))
                }
            };
            if tree.nodes.len() > MOST_NODES {
                return Err(Error::Limit(format!(
                    "the plan has more than {MOST_NODES} nodes; narrow it with --suspect, or locate live"
                )));
            }
        }
        let header = Header::new(system.name(), GUARANTEE, params.clone()).with_maps_of(system);
        let mut header = header.with_start_outputs(&start).with_tolerance(&options.tolerance);
        header.requires.push("plan".into());
        for node in tree.nodes.iter() {
            let Node::Step { stimulus, branches, .. } = node else { continue };
            let outputs = branches.iter().flat_map(|branch| branch.outputs.clone()).flatten();
            header.require_for([&Step::new(stimulus.clone(), Some(outputs.collect()))]);
        }
        Ok(Self {
            certificate: strategy.certificate(),
            header,
            components: hypotheses.components(),
            hypotheses: hypotheses.ids().filter_map(|id| hypotheses.explain(id)).collect(),
            nodes: tree.nodes,
        })
    }
}

#[derive(Default)]
struct PartialTree {
    nodes: IdVec<NodeId, Node>,
    /// The nodes that are still to be worked out.
    pending: VecDeque<(NodeId, Position)>,
}

impl PartialTree {
    fn add(&mut self, position: Position) -> NodeId {
        let id = self.nodes.push(Node::Reset(NodeId::default()));
        self.pending.push_back((id, position));
        id
    }
}

fn leaf(position: &Position, ambiguity: Ambiguity) -> Node {
    let faulty = position.block.hypotheses().filter_map(|id| id.index().checked_sub(1));
    let passed = position.block.has_specification();
    Node::Leaf(Leaf { passed, hypotheses: faulty.collect(), ambiguity })
}
