//! Explicit unfolding of a region. It finds the runs that need fine interleaving, and decides
//! regions with finitely many terms.
//!
//! Threads in the same position are interchangeable, silent code is summarised, and actions that
//! no other thread can notice are taken in one order only.

use std::collections::{BTreeSet, VecDeque};

use distinguo_solvers::Budget;
use rustc_hash::FxHashMap;

use super::schedule::Schedule;
use super::terms::{Action, GroupId, Redex, Term, Terms};
use crate::ids::{Id, IdVec, ids};
use crate::model::program::{PhaseId, RuleId};
use crate::programs::run::ThreadId;
use crate::programs::saturation::Point;

/// After so many private actions in a row every thread gets a turn, lest one that recurses for
/// ever hide the others.
const LONGEST_STREAK: u8 = 100;

ids! { NodeId }

struct Node {
    group: GroupId,
    phase: PhaseId,
    from: Option<(NodeId, Action)>,
    streak: u8,
    expanded: bool,
}

pub(super) struct Unfolding<'s> {
    terms: Terms<'s>,
    start: (RuleId, PhaseId),
    nodes: IdVec<NodeId, Node>,
    node_ids: FxHashMap<(GroupId, PhaseId), NodeId>,
    /// Breadth first within a phase. The phases take turns, which leads deep into the protocol.
    queues: FxHashMap<PhaseId, VecDeque<NodeId>>,
    turns: VecDeque<PhaseId>,
    /// The ends that were asked for and not reached.
    pub missing: BTreeSet<Point>,
    pub reached: Vec<(Point, Schedule)>,
}

impl<'s> Unfolding<'s> {
    pub fn new(mut terms: Terms<'s>, start: (RuleId, PhaseId), ends: BTreeSet<Point>) -> Self {
        let first = terms.forked(start.0, [ThreadId::default(); 2]);
        let (nodes, node_ids, queues, turns, reached) = Default::default();
        let mut this =
            Self { terms, start, nodes, node_ids, queues, turns, missing: ends, reached };
        if let Term::Group(group) = first {
            this.add(Node { group, phase: start.1, from: None, streak: 0, expanded: false });
        }
        this
    }

    /// Returns whether the missing ends are impossible. It stops early once it reaches `wanted`.
    pub fn explore(&mut self, wanted: Point, effort: u64, budget: &Budget) -> bool {
        while let Some(phase) = self.turns.pop_front() {
            let queue = self.queues.entry(phase).or_default();
            let Some(node) = queue.pop_front() else { continue };
            if !queue.is_empty() {
                self.turns.push_back(phase);
            }
            let may_go_on = self.terms.work < effort && self.missing.contains(&wanted);
            if !may_go_on || budget.is_spent() || self.expand(node, effort).is_none() {
                return false;
            }
        }
        true
    }

    /// Returns whether the node has yet to be expanded.
    fn add(&mut self, node: Node) -> bool {
        let id = *self.node_ids.entry((node.group, node.phase)).or_insert_with(|| {
            let queue = self.queues.entry(node.phase).or_default();
            if queue.is_empty() {
                self.turns.push_back(node.phase);
            }
            queue.push_back(NodeId::new(self.nodes.len()));
            self.nodes.push(node)
        });
        !self.nodes[id].expanded
    }

    /// One private redex stands for all, if it leads to a node that is still open: the other
    /// threads are then sure to get their turn there.
    fn expand(&mut self, node: NodeId, effort: u64) -> Option<()> {
        self.nodes[node].expanded = true;
        let Node { group, streak, .. } = self.nodes[node];
        let redexes = self.terms.redexes(group)?;
        let private =
            redexes.iter().filter(|redex| redex.private.is_some() && streak < LONGEST_STREAK);
        if let Some(redex) = private.min_by_key(|redex| redex.private)
            && self.take(node, redex, streak + 1)?
        {
            return Some(());
        }
        redexes.iter().try_for_each(|redex| {
            self.take(node, redex, 0)?;
            (self.terms.work < effort).then_some(())
        })
    }

    /// Returns whether some action leads to an open node.
    fn take(&mut self, node: NodeId, redex: &Redex, streak: u8) -> Option<bool> {
        let (Node { group, phase, .. }, mut open) = (&self.nodes[node], false);
        let (group, phase) = (*group, *phase);
        for &action in &redex.actions {
            let after = action.after(phase, self.terms.view);
            let end = match (after, self.terms.apply(group, redex, action, ThreadId::default())) {
                (None, _) => Point::Forbidden,
                (Some(phase), Term::Atom(atom)) => Point::At(atom, phase),
                (Some(phase), Term::Group(group)) => {
                    let from = Some((node, action));
                    open |= self.add(Node { group, phase, from, streak, expanded: false });
                    continue;
                }
            };
            if self.missing.contains(&end) {
                self.reach(node, action)?;
            }
        }
        Some(open)
    }

    fn reach(&mut self, mut node: NodeId, last: Action) -> Option<()> {
        let mut actions = vec![(last, None)];
        while let Some((parent, action)) = self.nodes[node].from {
            actions.push((action, Some(Term::Group(self.nodes[node].group))));
            node = parent;
        }
        let found = Schedule::follow(&mut self.terms, self.start, actions.into_iter().rev())?;
        self.missing.remove(&found.0);
        self.reached.push(found);
        Some(())
    }
}
