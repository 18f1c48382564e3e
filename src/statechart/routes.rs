//! The ways from a state to the next ones, through any choices and forks between them.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::code::all;
use crate::error::Parsed;
use crate::ids::{IdVec, ids};
use crate::model::hierarchy::{Cue, Hierarchy, Kind, Pattern};
use crate::model::{Chart, Expr, StateId, TransitionId, Trigger};

ids! { RouteId }

/// The ways through choices can multiply.
const MOST_ROUTES_OF_AN_ARROW: usize = 1_000;

#[derive(Clone)]
pub(super) struct Route {
    /// The first has the source, the trigger and the level.
    pub arrows: Vec<TransitionId>,
    pub source: StateId,
    pub targets: Vec<StateId>,
    /// `None` if it leaves nothing and enters nothing.
    pub domain: Option<StateId>,
    pub guard: Expr,
    pub may: bool,
}

pub(super) struct Routes {
    pub all: IdVec<RouteId, Route>,
    by_pattern: FxHashMap<Pattern, Vec<RouteId>>,
    by_trigger: FxHashMap<Trigger, Vec<RouteId>>,
    pub eventless: Vec<RouteId>,
}

/// Refuses initial states and targets that no configuration fits.
pub(super) fn check(Chart { written, hierarchy, .. }: &Chart) -> Parsed<()> {
    for (id, node) in hierarchy.nodes.entries() {
        let is_history = matches!(node.kind, Kind::History { .. });
        let scope = node.parent.filter(|_| is_history).unwrap_or(id);
        let fits = |it: &StateId| {
            hierarchy.holds(scope, *it)
                && !(is_history && hierarchy.nodes[scope].histories.contains(it))
        };
        if !node.initial.iter().all(fits) || !are_compatible(hierarchy, &node.initial) {
            let message =
                format!("this must start in a state within `{}`", written.states[scope].name);
            return Err(written.source.error(written.states[id].span, message));
        }
    }
    Ok(())
}

fn are_compatible(hierarchy: &Hierarchy, targets: &[StateId]) -> bool {
    let fit = |a: StateId, b: StateId| {
        a == b || hierarchy.are_orthogonal(a, b) || hierarchy.holds(a, b) || hierarchy.holds(b, a)
    };
    targets.iter().enumerate().all(|(at, a)| targets[..at].iter().all(|b| fit(*a, *b)))
}

impl Routes {
    pub fn of(chart @ Chart { written, hierarchy, .. }: &Chart) -> Parsed<Self> {
        let (all, by_pattern, by_trigger, eventless) = Default::default();
        let mut routes = Self { all, by_pattern, by_trigger, eventless };
        for (id, transition) in written.transitions.entries() {
            if !hierarchy.nodes[transition.source].kind.can_be_active() {
                continue;
            }
            for route in ways(chart, id)? {
                let route = routes.all.push(route);
                match &hierarchy.arrows[id].cue {
                    Cue::Own => {
                        routes.by_trigger.entry(transition.trigger).or_default().push(route)
                    }
                    Cue::Always => routes.eventless.push(route),
                    Cue::Events(patterns) => {
                        for pattern in patterns {
                            routes.by_pattern.entry(pattern.clone()).or_default().push(route);
                        }
                    }
                }
            }
        }
        Ok(routes)
    }

    /// In the order of the file.
    pub fn on_event(&self, event: &str) -> Vec<RouteId> {
        let matching = Pattern::matching(event).filter_map(|it| self.by_pattern.get(&it));
        BTreeSet::from_iter(matching.flatten().copied()).into_iter().collect()
    }

    pub fn on_trigger(&self, trigger: Trigger) -> &[RouteId] {
        self.by_trigger.get(&trigger).map_or(&[], Vec::as_slice)
    }
}

/// The routes that begin with an arrow.
fn ways(Chart { written, hierarchy, .. }: &Chart, first: TransitionId) -> Parsed<Vec<Route>> {
    let (source, span) = (written.transitions[first].source, written.transitions[first].span);
    let refuse = |message: &str| Err(written.source.error(span, message));
    let (mut found, mut pending, mut tried) =
        (Vec::new(), vec![(vec![first], hierarchy.arrows[first].targets.clone())], 0);
    while let Some((arrows, mut targets)) = pending.pop() {
        tried += 1;
        if tried > MOST_ROUTES_OF_AN_ARROW {
            return refuse("this leads through choices in more than 1,000 ways");
        }
        let is_passed =
            |it: &StateId| matches!(hierarchy.nodes[*it].kind, Kind::Choice | Kind::Fork);
        let Some(passed) = targets.iter().position(is_passed).map(|at| targets.remove(at)) else {
            if !are_compatible(hierarchy, &targets) {
                return refuse("this leads to several states that are not in parallel regions");
            }
            let own = Vec::from_iter(arrows.iter().map(|it| &written.transitions[*it]));
            found.push(Route {
                domain: hierarchy.domain(source, &targets, hierarchy.arrows[first].is_internal),
                guard: all(own.iter().filter_map(|it| it.guard.as_deref().cloned())),
                may: own.iter().any(|it| it.may),
                arrows,
                source,
                targets,
            });
            continue;
        };
        let onward = &written.states[passed].transitions;
        if onward.is_empty() {
            return refuse(&format!(
                "this leads to `{}`, which no arrow leaves",
                written.states[passed].name
            ));
        } else if onward.iter().any(|it| arrows.contains(it)) {
            return refuse("this leads into a circle of choices, with no state on it");
        }
        let together = if hierarchy.nodes[passed].kind == Kind::Fork { onward.len() } else { 1 };
        pending.extend(onward.chunks(together).rev().map(|taken| {
            let more = taken.iter().flat_map(|it| &hierarchy.arrows[*it].targets);
            ([&arrows, taken].concat(), targets.iter().chain(more).copied().collect())
        }));
    }
    Ok(found)
}
