//! What a machine's arrows show: states that are never reached, never left, or lead to no final one.

use crate::graph::reachable;
use crate::ids::IdVec;
use crate::model::hierarchy::{Hierarchy, Kind};
use crate::model::{Machine, StateId};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Flaw {
    Unreachable,
    DeadEnd,
    Trap,
}

type Links = IdVec<StateId, Vec<StateId>>;

/// The states that are active once these are entered within a state, with histories that are empty.
fn entered(hierarchy: &Hierarchy, state: StateId, targets: &[StateId], into: &mut Vec<StateId>) {
    let node = &hierarchy.nodes[state];
    let mut own = Vec::from_iter(targets.iter().filter_map(|it| hierarchy.towards(state, *it)));
    match node.kind {
        Kind::Parallel => own.extend(&node.children),
        _ if own.is_empty() && !node.initial.is_empty() => {
            return entered(hierarchy, state, &node.initial, into);
        }
        _ => {}
    }
    own.sort_unstable();
    own.dedup();
    for child in own {
        into.push(child);
        match hierarchy.nodes[child].kind {
            Kind::History { .. } => {
                entered(hierarchy, state, &hierarchy.nodes[child].initial, into)
            }
            _ => entered(hierarchy, child, targets, into),
        }
    }
}

/// It takes each arrow that is not known to be dead, whatever its guard, so each flaw is a real one.
pub(super) fn flaws(machine: &Machine, is_dead: impl Fn(Span) -> bool) -> Vec<(Flaw, StateId)> {
    let (written, hierarchy) = (machine.written(), machine.nested().map(|it| &it.hierarchy));
    let lineage = |state| hierarchy.map_or(vec![state], |it| it.lineage(state).collect());
    let [mut onward, mut backward]: [Links; 2] =
        [(); 2].map(|()| written.states.iter().map(|_| Vec::new()).collect());
    let mut has_arrow: IdVec<StateId, bool> = written.states.iter().map(|_| false).collect();
    for (id, transition) in written.transitions.entries() {
        let source = transition.source;
        has_arrow[source] = true;
        let (mut targets, mut left) = (Vec::from_iter(transition.target), vec![source]);
        if let Some((hierarchy, arrow)) = hierarchy.map(|it| (it, &it.arrows[id])) {
            let Some(domain) = hierarchy.domain(source, &arrow.targets, arrow.is_internal) else {
                continue;
            };
            targets.clear();
            entered(hierarchy, domain, &arrow.targets, &mut targets);
            // It takes the other regions of a parallel state along.
            let around = hierarchy
                .lineage(source)
                .take_while(|it| Some(*it) != hierarchy.nodes[domain].parent);
            left.extend(around.filter(|it| hierarchy.nodes[*it].kind == Kind::Parallel));
        }
        left.iter().for_each(|it| has_arrow[*it] = true);
        if !is_dead(transition.span) {
            targets.iter().for_each(|it| backward[*it].extend(&left));
            onward[source].extend(targets);
        }
    }
    let mut start = vec![hierarchy.map_or(written.initial, |_| Hierarchy::root())];
    if let Some(hierarchy) = hierarchy {
        entered(hierarchy, Hierarchy::root(), &[], &mut start);
        for (id, node) in hierarchy.nodes.entries() {
            // A state has the arrows of those around it, and a history may lead anywhere in its state.
            backward[id].extend(&node.children);
            let histories =
                hierarchy.lineage(id).skip(1).flat_map(|it| &hierarchy.nodes[it].histories);
            backward[id].extend(histories);
            // Where a step goes on from a choice, the states around that get their defaults.
            if matches!(node.kind, Kind::Choice | Kind::Fork) {
                let targets = Vec::from_iter(
                    written.states[id]
                        .transitions
                        .iter()
                        .flat_map(|it| &hierarchy.arrows[*it].targets)
                        .copied(),
                );
                targets
                    .chunks(1)
                    .for_each(|one| entered(hierarchy, Hierarchy::root(), one, &mut onward[id]));
            }
        }
    }
    let reached = reachable(start, |state| onward[state].clone());
    let finals = written.states.ids().filter(|it| written.states[*it].is_final);
    let hopeful = reachable(finals, |state| backward[state].clone());
    let is_drawn = machine.is_diagram || machine.chart.is_some();
    let flaw = |state: StateId| {
        let around = lineage(state);
        let is_named = hierarchy.map_or(machine.is_leaf(state), |it| {
            it.nodes[state].kind.can_be_active() && !it.nodes[state].is_marker
        });
        match reached.contains(&state) {
            false => (is_drawn && is_named && around[1..].iter().all(|it| reached.contains(it)))
                .then_some(Flaw::Unreachable),
            true if !machine.is_leaf(state) || machine.is_final(state) => None,
            true if is_drawn && around.iter().all(|it| !has_arrow[*it]) => Some(Flaw::DeadEnd),
            true => (!hopeful.is_empty() && !hopeful.contains(&state)).then_some(Flaw::Trap),
        }
    };
    written.states.ids().filter_map(|it| Some((flaw(it)?, it))).collect()
}
