//! Running a plan against an implementation.

use std::collections::BTreeSet;

use distinguo_solvers::Budget;

use super::{Leaf, Node, NodeId, Plan};
use crate::error::Result;
use crate::locate::recorder::{Recorder, outputs_of};
use crate::locate::{Ambiguity, Cost, Diagnosis};
use crate::run::{Adapter, AdapterOptions, Clock, Implementation};
use crate::step::admits;
use crate::suite::mark_maps;
use crate::units::TimeUnit;

impl Plan {
    /// Runs the plan against an implementation behind an adapter.
    pub fn run(&self, adapter: &AdapterOptions, budget: &Budget) -> Result<Diagnosis> {
        let adapter = adapter.under(Some(&self.header))?;
        self.execute(Adapter::new(&adapter, &self.header.params, budget), adapter.time_unit)
    }

    /// With a unit, the implementation has a real clock.
    pub(crate) fn execute(
        &self,
        implementation: impl Implementation,
        unit: Option<TimeUnit>,
    ) -> Result<Diagnosis> {
        let waits = self.header.requires.iter().any(|feature| feature == "wait");
        let unit = unit.filter(|_| waits || self.header.tolerance.is_some());
        let clock = Clock::of(&self.header, unit);
        let mut recorder = Recorder::new(implementation, self.header.start_outputs.clone(), clock);
        let leaf = self.descend(&mut recorder)?;
        recorder.finish()?;
        let explanations = self.explanations(&leaf).into_iter().cloned().collect();
        let (system, failure) = (&self.header.model, recorder.failure);
        Ok(Diagnosis {
            hypotheses: self.hypotheses.len(),
            params: self.header.params.clone(),
            cost: Cost::of(&recorder.log),
            fell_behind: recorder.fell_behind,
            ..Diagnosis::new(system, failure, explanations, leaf.ambiguity, &self.components)
        })
    }

    fn descend(&self, recorder: &mut Recorder<impl Implementation>) -> Result<Leaf> {
        let root = Node::Reset(NodeId::default());
        let mut node = &root;
        loop {
            let next = match node {
                Node::Leaf(leaf) => return Ok(leaf.clone()),
                Node::Reset(next) => recorder.reset()?.map(|answer| {
                    answer.satisfies(Some(&self.header.start_outputs)).then_some(*next)
                }),
                Node::Step { stimulus, branches, otherwise } => {
                    let expected = branches.iter().find(|branch| branch.expected);
                    let answer =
                        recorder.send(stimulus, expected.and_then(|own| own.outputs.clone()))?;
                    answer.map(|answer| {
                        let outputs = outputs_of(&answer);
                        let taken = branches.iter().find(|branch| {
                            let mut own = branch.outputs.clone();
                            mark_maps(&self.header.maps, own.iter_mut().flatten());
                            admits(own.as_deref(), outputs.as_deref())
                        });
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
