//! Any machine as a written chart, with words on its arrows and an identifier for each state.

use crate::error::{Error, Result};
use crate::export::language::{Enums, Scope};
use crate::ids::{Id, IdVec};
use crate::model::hierarchy::{Arrow, Caption, Dialect, Hierarchy, Kind};
use crate::model::names::{Namespace, underscored};
use crate::model::{Chart, Expr, Machine, Model, State, StateId, Transition};

pub(crate) struct Outline {
    pub(super) machine: Machine,
    pub(super) hierarchy: Hierarchy,
    pub(super) ids: IdVec<StateId, String>,
}

impl Outline {
    /// `is_allowed` says which characters an identifier may have, and `reserved` which it may not be.
    pub(super) fn of(
        model: &Model,
        is_allowed: fn(char) -> bool,
        reserved: &[&str],
    ) -> Result<Self> {
        let [own] = &*model.components else {
            return Err(Error::Usage(
                "this format holds one machine; name one as FILE:Name".into(),
            ));
        };
        let (mut machine, mut hierarchy) = match own.chart.as_deref() {
            Some(Chart { written, hierarchy, .. }) => (written.clone(), hierarchy.clone()),
            None => rooted(own),
        };
        machine.params.clone_from(&own.params);
        if hierarchy.dialect == Dialect::Language {
            let (enums, written) =
                (Enums::of(model), own.chart.as_ref().map_or(own, |it| &it.written));
            let scope = Scope::new(written, &enums);
            for (transition, arrow) in written.transitions.iter().zip(hierarchy.arrows.iter_mut()) {
                let worded =
                    own.wording.as_ref().and_then(|it| it.code.get(&transition.span).cloned());
                arrow.caption = caption(&worded.unwrap_or_else(|| scope.label(transition)));
            }
        }
        // The chart's own name gives way to those of its states.
        let mut names = Namespace::reserving(reserved);
        let id = |state: &State| {
            names.claim(&underscored(state.name.trim_matches(['(', ')']), is_allowed))
        };
        let mut ids =
            Vec::from_iter(machine.states.iter().skip(1).chain(machine.states.first()).map(id));
        ids.rotate_right(1);
        Ok(Self { ids: ids.into_iter().collect(), machine, hierarchy })
    }
}

/// A flat machine, within a root.
fn rooted(own: &Machine) -> (Machine, Hierarchy) {
    let mut machine =
        Machine { states: IdVec::default(), transitions: IdVec::default(), ..own.clone() };
    let (mut hierarchy, shifted) =
        (Hierarchy::default(), |state: StateId| StateId::new(state.index() + 1));
    machine.states.push(State::new(&*own.name, own.states[own.initial].span));
    let root = hierarchy.add(None, Kind::State);
    hierarchy.nodes[root].initial = vec![shifted(own.initial)];
    for state in own.states.iter() {
        machine.states.push(State { transitions: Vec::new(), ..state.clone() });
        hierarchy.add(Some(root), Kind::State);
    }
    for transition in own.transitions.iter() {
        let mut moved = Transition {
            source: shifted(transition.source),
            target: transition.target.map(shifted),
            ..transition.clone()
        };
        if let Some(guard) = &mut moved.guard {
            guard.rewrite(&mut |it| {
                it.as_state_test().into_iter().for_each(|state| *it = Expr::is_in(shifted(state)))
            });
        }
        hierarchy
            .arrows
            .push(Arrow { targets: moved.target.into_iter().collect(), ..Arrow::default() });
        machine.add_transition(moved);
    }
    (machine, hierarchy)
}

/// The parts of a label of the form `trigger at interval if guard / effects`.
fn caption(label: &str) -> Caption {
    // A quoted name may hold any of these words, and a guard may divide.
    let name = label.strip_prefix('"').and_then(|rest| rest.find('"')).map_or(0, |at| at + 2);
    let slash = label[name..].match_indices(" / ").map(|it| name + it.0);
    let slash = slash.clone().find(|_| !label[name..].contains(" if ")).or(slash.last());
    let (head, action) = slash.map_or((label, ""), |at| (&label[..at], &label[at + 3..]));
    let end = [" at ", " if ", " else"]
        .iter()
        .filter_map(|it| head[name..].find(it))
        .min()
        .map_or(head.len(), |at| name + at);
    let guard = head[end..].trim_start();
    let event = if name == end { head[..end].trim_matches('"') } else { &head[..end] };
    Caption {
        event: event.into(),
        guard: guard.strip_prefix("if ").unwrap_or(guard).into(),
        action: action.into(),
    }
}
