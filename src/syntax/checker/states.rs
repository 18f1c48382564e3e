//! Checking states, which may hold states.

use super::scope::{Checked, Checker};
use crate::model::hierarchy::{Arrow, Hierarchy, Kind};
use crate::model::{Block, Machine, State, StateId, Transition};
use crate::source::Span;
use crate::statechart;
use crate::syntax::ast::{self, Member, StateMember};
use crate::syntax::cursor::Name;
use crate::syntax::wording::one_line;

fn outermost(members: &[(Member, Span)]) -> impl Iterator<Item = &ast::State> + Clone {
    members
        .iter()
        .filter_map(|it| if let Member::State(state) = &it.0 { Some(state) } else { None })
}

impl<'f> Checker<'f> {
    /// A machine is a statechart if a state holds a state, an `entry` or an `exit`.
    pub fn begin_hierarchy(&mut self, name: &Name, members: &[(Member, Span)]) {
        let nests = |it: &StateMember| {
            matches!(it, StateMember::State(_) | StateMember::Entry(..) | StateMember::Exit(..))
        };
        if outermost(members).any(|it| it.is_parallel || it.members.iter().any(nests)) {
            self.draft.uses_data = true;
            self.draft.hierarchy.insert(Hierarchy::default()).add(None, Kind::State);
            self.draft.machine.states.push(State::new(&name.text, name.span));
        }
    }

    pub fn declare_state(&mut self, written: &'f ast::State, parent: StateId) {
        let ast::State { name, is_final, is_parallel, .. } = written;
        let state = self
            .draft
            .machine
            .states
            .push(State { is_final: *is_final, ..State::new(&name.text, name.span) });
        if let Some(earlier) = self.draft.states.insert(&name.text, state) {
            self.report_twice(name, self.draft.machine.states[earlier].span);
        }
        if let Some(hierarchy) = &mut self.draft.hierarchy {
            hierarchy.add(Some(parent), if *is_parallel { Kind::Parallel } else { Kind::State });
        }
        written.children().for_each(|child| self.declare_state(child, state));
    }

    pub fn define_state(&mut self, written: &'f ast::State) -> Checked<()> {
        let state = self.state(&written.name)?;
        for member in &written.members {
            match member {
                StateMember::State(child) => _ = self.define_state(child),
                StateMember::Entry(body, span) => self.entry_or_exit(state, body, *span, true),
                StateMember::Exit(body, span) => self.entry_or_exit(state, body, *span, false),
                _ => self.state_members(state, std::slice::from_ref(member)),
            }
        }
        match written.children().next() {
            None if written.is_parallel => {
                self.fail(written.name.span, "a parallel state needs states inside")
            }
            Some(_) if !written.is_parallel => {
                self.choose_initial(state, &written.name, written.children());
                Ok(())
            }
            _ => match written.children().find(|it| it.initial) {
                Some(child) => self.fail(
                    child.name.span,
                    "all states in a parallel one are active, so none is initial",
                ),
                None => Ok(()),
            },
        }
    }

    fn entry_or_exit(&mut self, state: StateId, body: &'f [ast::Stmt], span: Span, is_entry: bool) {
        let block = Block { statements: self.statements(body), locals: self.take_locals() };
        let Some(node) = self.draft.hierarchy.as_mut().map(|it| &mut it.nodes[state]) else {
            return;
        };
        node.captions.push(one_line(self.source.excerpt(span)));
        let own = if is_entry { &mut node.entry } else { &mut node.exit };
        if !std::mem::replace(own, block).statements.is_empty() {
            self.report(self.source.error(span, "a state has one `entry` and one `exit`"));
        }
    }

    /// The states that get the members of an `in`. With `*`, those are the outermost ones that
    /// neither are nor hold an exception.
    pub fn sharing(&self, named: &[StateId], except: bool) -> Vec<StateId> {
        let all = self.draft.machine.states.ids();
        let Some(hierarchy) = self.draft.hierarchy.as_ref().filter(|_| except) else {
            return all.filter(|it| named.contains(it) != except).collect();
        };
        let (mut found, mut pending) =
            (Vec::new(), hierarchy.nodes[Hierarchy::root()].children.clone());
        while let Some(state) = pending.pop() {
            match named.iter().any(|it| hierarchy.holds(state, *it)) {
                _ if named.contains(&state) => {}
                true => pending.extend(&hierarchy.nodes[state].children),
                false => found.push(state),
            }
        }
        found.sort_unstable();
        found
    }

    /// `history` says that the arrow leads to the history of its target, and whether that is deep.
    pub fn add_transition(&mut self, transition: Transition, history: Option<bool>) -> Checked<()> {
        let (mut target, span) = (transition.target, transition.span);
        if let Some((state, is_deep)) = target.zip(history) {
            let has_states = |it: &&mut Hierarchy| !it.nodes[state].children.is_empty();
            let Some(hierarchy) = self.draft.hierarchy.as_mut().filter(has_states) else {
                return self.fail(span, "only a state with states inside has a history");
            };
            let kind = Kind::History { is_deep };
            let known = hierarchy.nodes[state]
                .histories
                .iter()
                .copied()
                .find(|it| hierarchy.nodes[*it].kind == kind);
            target = known.or_else(|| {
                let (depth, states) =
                    (if is_deep { "deep " } else { "" }, &mut self.draft.machine.states);
                states.push(State::new(format!("{depth}history {}", states[state].name), span));
                Some(hierarchy.add(Some(state), kind))
            });
        }
        if let Some(hierarchy) = &mut self.draft.hierarchy {
            hierarchy
                .arrows
                .push(Arrow { targets: target.into_iter().collect(), ..Arrow::default() });
        }
        self.draft.machine.add_transition(Transition { target, ..transition });
        Ok(())
    }

    pub fn choose_initial_state(&mut self, machine: &Name, members: &'f [(Member, Span)]) {
        self.choose_initial(Hierarchy::root(), machine, outermost(members));
    }

    fn choose_initial(
        &mut self,
        state: StateId,
        owner: &Name,
        children: impl Iterator<Item = &'f ast::State>,
    ) {
        let mut marked = children.filter(|it| it.initial).map(|it| &it.name);
        let error = match (marked.next(), marked.next()) {
            (Some(name), None) => {
                let initial = self.state(name).unwrap_or_default();
                match &mut self.draft.hierarchy {
                    Some(hierarchy) => hierarchy.nodes[state].initial = vec![initial],
                    None => self.draft.machine.initial = initial,
                }
                return;
            }
            (Some(first), Some(second)) => self
                .source
                .error(second.span, format!("`{}` is the initial state already", first.text)),
            (None, _) if state == Hierarchy::root() => self
                .source
                .error(owner.span, "this machine has no initial state")
                .help("write `initial state Name { }`"),
            (None, _) => {
                let error =
                    self.source.error(owner.span, "this state holds states, but no initial one");
                error.help(
                    "mark one as `initial`, or make this a `parallel state`; or is a `}` missing?",
                )
            }
        };
        self.report(error);
    }

    pub fn lowered(&mut self, machine: Machine, hierarchy: Option<Hierarchy>) -> Machine {
        let Some(hierarchy) = hierarchy.filter(|_| self.is_faultless()) else { return machine };
        statechart::lower(machine.clone(), hierarchy).unwrap_or_else(|error| {
            self.report(error);
            machine
        })
    }
}
