//! Which boxes of a picture lie within which.

use crate::graph::{Graph, GraphEdge};
use crate::ids::Id;
use crate::model::Machine;
use crate::model::hierarchy::{Hierarchy, Kind};

/// By node. All are empty in a picture without nesting.
#[derive(Default)]
pub(super) struct Nesting {
    parents: Vec<Option<usize>>,
    children: Vec<Vec<usize>>,
    /// It is a marker, a region, a history, a choice or a fork.
    is_auxiliary: Vec<bool>,
    /// The first node is the chart itself, which needs no box.
    pub is_bare: bool,
}

impl Nesting {
    /// It also adds to the graph what a chart has besides its states and transitions.
    pub fn of(machine: &Machine, graph: &mut Graph, remarks: &mut [Vec<String>]) -> Self {
        let Some(hierarchy) = machine.chart.as_ref().map(|it| &it.hierarchy) else {
            return Self::default();
        };
        let captions = hierarchy
            .nodes
            .iter()
            .skip(usize::from(machine.nested().is_none()))
            .map(|it| &it.captions);
        remarks.iter_mut().zip(captions).for_each(|(own, more)| _ = own.splice(..0, more.clone()));
        if machine.nested().is_none() {
            return Self::default();
        }
        let root = &hierarchy.nodes[Hierarchy::root()];
        let is_bare = root.kind == Kind::State
            && root.captions.is_empty()
            && graph.edges.iter().all(|it| it.from != 0 && it.to != 0);
        let mut nesting =
            Self { children: vec![Vec::new(); hierarchy.nodes.len()], is_bare, ..Self::default() };
        let mut connect =
            |from: usize, to: usize| graph.edges.push(GraphEdge { from, to, label: String::new() });
        for (transition, arrow) in machine.written().transitions.iter().zip(hierarchy.arrows.iter())
        {
            arrow
                .targets
                .iter()
                .skip(1)
                .for_each(|to| connect(transition.source.index(), to.index()));
        }
        for (id, node) in hierarchy.nodes.entries() {
            let parent = node.parent.map(Id::index).filter(|it| *it != 0 || !is_bare);
            parent.into_iter().for_each(|it| nesting.children[it].push(id.index()));
            nesting.parents.push(parent);
            nesting.is_auxiliary.push(node.is_marker || !node.kind.can_be_active());
            match node.kind {
                Kind::History { .. } => {
                    node.initial.iter().for_each(|to| connect(id.index(), to.index()))
                }
                Kind::Parallel => graph.nodes[id.index()].label += " (parallel)",
                _ => node.initial.iter().for_each(|it| graph.nodes[it.index()].initial = true),
            }
        }
        nesting
    }

    pub fn parent(&self, node: usize) -> Option<usize> {
        self.parents.get(node).copied().flatten()
    }

    pub fn children(&self, node: usize) -> &[usize] {
        self.children.get(node).map_or(&[], Vec::as_slice)
    }

    pub fn is_auxiliary(&self, node: usize) -> bool {
        self.is_auxiliary.get(node) == Some(&true)
    }

    pub fn is_shown(&self, node: usize) -> bool {
        node != 0 || !self.is_bare
    }

    /// The boxes around a node, from the inside out.
    pub fn around(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parent(node), |it| self.parent(*it))
    }
}
