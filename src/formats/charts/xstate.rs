//! The configuration of an XState machine, version 4 or 5, as JSON.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::builder::Builder;
use crate::error::{Diagnostic, Parsed};
use crate::formats::syntaxes::parse_json;
use crate::ids::{Id, IdVec};
use crate::model::hierarchy::{Arrow, Caption, Cue, Dialect, Hierarchy, Kind, Pattern};
use crate::model::names::underscored;
use crate::model::{BinaryOp, Expr, ExprKind, Machine, Param, StateId, Stmt, StmtKind, Type};
use crate::source::{Source, Span};
use crate::step::listed;

/// Raw values are slices of the text, which gives them their spans.
type Object<'t> = IndexMap<String, &'t RawValue>;

/// Only version 4 has these keys.
const OLD_KEYS: [&str; 9] = [
    "cond",
    "internal",
    "in",
    "",
    "onEntry",
    "onExit",
    "activities",
    "predictableActionArguments",
    "preserveActionOrder",
];
/// The other keys that a state may have.
const KEYS: [&str; 29] = [
    "id",
    "key",
    "type",
    "initial",
    "states",
    "on",
    "always",
    "after",
    "entry",
    "exit",
    "invoke",
    "onDone",
    "history",
    "target",
    "parallel",
    "meta",
    "description",
    "tags",
    "context",
    "version",
    "schema",
    "$schema",
    "types",
    "tsTypes",
    "output",
    "data",
    "strict",
    "order",
    "schemas",
];

struct Reader<'t> {
    source: &'t Source,
    builder: Builder,
    /// Each state's key, and its members.
    states: IdVec<StateId, (String, Object<'t>)>,
    children: FxHashMap<(StateId, String), StateId>,
    ids: FxHashMap<String, StateId>,
    is_old: bool,
    /// Each `after`, with its state, its delay, and the name of its event.
    delays: Vec<(StateId, Expr, String)>,
}

pub(crate) fn read(source: &Source, name: &str) -> Parsed<Machine> {
    let whole: &RawValue = parse_json(source, source.text(), "XState machine")?;
    let (states, children, ids, delays) = Default::default();
    let builder = Builder::new(source, name, Dialect::Xstate);
    let is_old = is_old(&parse_json(source, whole.get(), "XState machine")?);
    let mut reader = Reader { source, builder, states, children, ids, is_old, delays };
    reader.declare(None, name, whole)?;
    reader.name_states();
    let special =
        reader.builder.hierarchy.nodes.find(|it| it.kind != Kind::State).filter(|_| is_old);
    if let Some(span) = special.map(|it| reader.builder.machine.states[it].span) {
        reader.builder.assume(span, "parallel states and history are taken to behave as in XState 5, though this file is for version 4".into());
    }
    reader.states.ids().try_for_each(|state| reader.define(state))?;
    reader.start_timers();
    reader.builder.finish()
}

fn is_old(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(is_old),
        Value::Object(members) => members.iter().any(|(key, inner)| match (&**key, inner) {
            ("context" | "meta" | "params" | "input" | "output", _) => false,
            // These keys are the user's own.
            ("states" | "on", Value::Object(named)) => {
                named.contains_key("") || named.values().any(is_old)
            }
            (key, _) => OLD_KEYS.contains(&key) || is_old(inner),
        }),
        _ => false,
    }
}

/// The name of an action, a guard or an actor, which may be an object.
fn name_of(value: &Value) -> Option<&str> {
    value
        .as_str()
        .or_else(|| ["type", "name", "src"].iter().find_map(|key| value.get(key)?.as_str()))
}

impl<'t> Reader<'t> {
    fn span(&self, raw: &RawValue) -> Span {
        self.source.span_of(raw.get().lines().next().unwrap_or(raw.get()))
    }

    fn refuse(&self, raw: &RawValue, message: impl Into<String>) -> Diagnostic {
        self.source.error(self.span(raw), message)
    }

    fn parse<T: Deserialize<'t>>(&self, raw: &'t RawValue) -> Parsed<T> {
        parse_json(self.source, raw.get(), "XState machine")
    }

    /// A list, one item, or none.
    fn items(&self, raw: Option<&&'t RawValue>) -> Parsed<Vec<&'t RawValue>> {
        match raw {
            Some(raw) if raw.get().starts_with('[') => self.parse(raw),
            _ => Ok(raw.copied().filter(|it| it.get() != "null").into_iter().collect()),
        }
    }

    fn member<T: Deserialize<'t>>(&self, of: &Object<'t>, key: &str) -> Parsed<Option<T>> {
        of.get(key).map_or(Ok(None), |raw| self.parse(raw))
    }

    fn declare(&mut self, parent: Option<StateId>, key: &str, raw: &'t RawValue) -> Parsed<()> {
        let members: Object = self.parse(raw)?;
        let (ty, history) =
            (self.member::<String>(&members, "type")?, self.member::<Value>(&members, "history")?);
        let inner: Object = self.member(&members, "states")?.unwrap_or_default();
        let is_history = history.as_ref().is_some_and(|it| *it != false) && inner.is_empty();
        let kind = match ty.as_deref() {
            Some("history") | None if ty.is_some() || is_history => {
                Kind::History { is_deep: history.is_some_and(|it| it == "deep") }
            }
            Some("parallel") => Kind::Parallel,
            None if self.member(&members, "parallel")? == Some(true) => Kind::Parallel,
            None | Some("atomic" | "compound" | "final") => Kind::State,
            Some(other) => {
                return Err(
                    self.refuse(members["type"], format!("a state cannot have the type `{other}`"))
                );
            }
        };
        let state = self.builder.state(parent, key, kind, self.span(raw))?;
        for (key, value) in
            members.iter().filter(|it| !KEYS.contains(&&**it.0) && !OLD_KEYS.contains(&&**it.0))
        {
            self.builder.assume(
                self.span(value),
                format!("`{key}` means nothing to XState, and is left out"),
            );
        }
        let is_final = ty.as_deref() == Some("final");
        (
            self.builder.machine.states[state].is_final,
            self.builder.hierarchy.nodes[state].completes,
        ) = (is_final, is_final);
        let own = self
            .member::<String>(&members, "id")?
            .or(self.member(&members, "key")?.filter(|_| parent.is_none()));
        self.ids.extend(
            own.clone().or(parent.is_none().then(|| "(machine)".into())).map(|id| (id, state)),
        );
        self.children.extend(parent.map(|parent| ((parent, key.into()), state)));
        self.states.push((
            if parent.is_none() { own.clone().unwrap_or("(machine)".into()) } else { key.into() },
            members,
        ));
        self.builder.hierarchy.nodes[state].done =
            Some(format!("done.state.{}", own.unwrap_or_else(|| self.path(state, usize::MAX))));
        inner.into_iter().try_for_each(|(key, raw)| self.declare(Some(state), &key, raw))
    }

    /// The last keys on the way to a state.
    fn path(&self, state: StateId, length: usize) -> String {
        let mut keys = Vec::from_iter(
            self.builder.hierarchy.lineage(state).take(length).map(|it| &*self.states[it].0),
        );
        keys.reverse();
        keys.join(".")
    }

    /// A state goes by its key, and by as many of those around it as tell it from the others.
    fn name_states(&mut self) {
        let mut open = Vec::from_iter(self.states.ids().skip(1));
        for length in 1..=super::builder::DEEPEST + 1 {
            let mut uses = FxHashMap::<String, usize>::default();
            for state in &open {
                self.builder.machine.states[*state].name = self.path(*state, length);
                *uses.entry(self.path(*state, length)).or_default() += 1;
            }
            open.retain(|it| uses[&self.builder.machine.states[*it].name] > 1);
        }
    }

    /// A key may have dots in it.
    fn descend(&self, from: StateId, path: &str) -> Option<StateId> {
        let child = |key: &str| self.children.get(&(from, key.replace("\\.", "."))).copied();
        let split = || {
            path.match_indices('.')
                .find_map(|(at, _)| self.descend(child(&path[..at])?, &path[at + 1..]))
        };
        if path.is_empty() { Some(from) } else { split().or_else(|| child(path)) }
    }

    /// `among` has the states that a plain name may mean.
    fn target(
        &self,
        text: &str,
        source: StateId,
        among: StateId,
        raw: &RawValue,
    ) -> Parsed<StateId> {
        let found = match (text.strip_prefix('#'), text.strip_prefix('.')) {
            (Some(id), _) => self.ids.get(id).copied().or_else(|| {
                id.rmatch_indices('.')
                    .find_map(|(at, _)| self.descend(*self.ids.get(&id[..at])?, &id[at + 1..]))
            }),
            (_, Some(path)) => self.descend(source, path),
            _ => self.descend(among, text),
        };
        let siblings = self.children.keys().filter(|it| it.0 == among).map(|it| &*it.1);
        found.ok_or_else(|| {
            self.refuse(raw, format!("there is no state `{text}` here")).suggest(text, siblings)
        })
    }

    fn targets(
        &self,
        raw: Option<&&'t RawValue>,
        source: StateId,
        among: StateId,
    ) -> Parsed<Vec<(StateId, String)>> {
        let named = self.items(raw)?.into_iter().map(|raw| Ok((self.parse::<String>(raw)?, raw)));
        let named: Vec<(String, &RawValue)> = named.collect::<Parsed<_>>()?;
        named
            .into_iter()
            .filter(|it| !it.0.is_empty())
            .map(|(text, raw)| Ok((self.target(&text, source, among, raw)?, text)))
            .collect()
    }

    /// The statements of some actions, and their names. An action that XState does not define can
    /// change only the context, which only guards read, and a test sets those up.
    fn actions(&mut self, raw: Option<&&'t RawValue>) -> Parsed<(Vec<Stmt>, String)> {
        let (mut statements, mut names) = (Vec::new(), Vec::new());
        for raw in self.items(raw)? {
            let action: Value = self.parse(raw)?;
            let (name, details) =
                (name_of(&action).unwrap_or("action"), action.get("params").unwrap_or(&action));
            let is_own = details.get("to").is_none_or(Value::is_null);
            match name.strip_prefix("xstate.") {
                Some(kind @ ("raise" | "send")) if is_own => {
                    let event = details
                        .get("event")
                        .and_then(name_of)
                        .filter(|_| details.get("delay").is_none_or(Value::is_null));
                    let event = event.ok_or_else(|| {
                        self.refuse(raw, "an event that is raised needs a name and no delay; `after` gives a delay")
                    })?;
                    statements.push(self.builder.raise(event, kind == "send", self.span(raw)));
                    names.push(format!("raise {event}"));
                }
                Some("choose" | "pure" | "enqueueActions") => {
                    return Err(self.refuse(
                        raw,
                        format!("`{name}` may raise events that the file does not show"),
                    ));
                }
                _ => names.push(name.into()),
            }
        }
        Ok((statements, listed(names)))
    }

    fn define(&mut self, state: StateId) -> Parsed<()> {
        let members = self.states[state].1.clone();
        for (word, keys) in [("entry", ["entry", "onEntry"]), ("exit", ["exit", "onExit"])] {
            let (statements, names) = self.actions(keys.iter().find_map(|it| members.get(*it)))?;
            let node = &mut self.builder.hierarchy.nodes[state];
            node.captions.extend((!names.is_empty()).then(|| format!("{word} / {names}")));
            if word == "entry" { &mut node.entry } else { &mut node.exit }.statements = statements;
        }
        self.initial(state, &members)?;
        let mut events = Vec::new();
        for on in members.get("on").filter(|it| it.get() != "null").into_iter().copied() {
            if on.get().starts_with('[') {
                for raw in self.items(Some(&on))? {
                    events.push((
                        self.member::<String>(&self.parse(raw)?, "event")?.unwrap_or_default(),
                        raw,
                    ));
                }
            } else {
                events.extend(self.parse::<Object>(on)?);
            }
        }
        // A wildcard comes after the event itself, and after longer wildcards.
        let (mut wild, exact): (Vec<_>, Vec<_>) =
            events.into_iter().partition(|it| it.0 == "*" || it.0.ends_with(".*"));

        wild.sort_by_key(|it| usize::MAX - it.0.len());
        for (event, raw) in &exact {
            let done = event.strip_prefix("xstate.").unwrap_or(event);
            match event {
                _ if event.is_empty() => self.transitions(state, Cue::Always, "", Some(raw))?,
                _ if done.starts_with("done.state.") => self.on(state, done, event, Some(raw))?,
                _ => self.on_input(state, event, Some(raw))?,
            }
        }
        let done = self.builder.hierarchy.nodes[state].done.clone().unwrap_or_default();
        self.on(state, &done, "done", members.get("onDone"))?;
        self.transitions(state, Cue::Always, "", members.get("always"))?;
        self.invocations(state, &members)?;
        self.timeouts(state, &members)?;
        for (event, raw) in &wild {
            self.builder.input(event, self.span(raw));
            let prefix = event.trim_end_matches('*').trim_end_matches('.');
            self.transitions(
                state,
                Cue::Events(vec![Pattern::Prefix(prefix.into())]),
                event,
                Some(raw),
            )?;
        }
        Ok(())
    }

    fn initial(&mut self, state: StateId, members: &Object<'t>) -> Parsed<()> {
        let node = &self.builder.hierarchy.nodes[state];
        let (is_history, scope) =
            if let (Kind::History { .. }, Some(parent)) = (node.kind, node.parent) {
                (true, parent)
            } else {
                (false, state)
            };
        let first = self.builder.hierarchy.nodes[scope]
            .children
            .first()
            .copied()
            .filter(|_| self.builder.hierarchy.nodes[scope].kind == Kind::State);
        let mut written = members
            .get(if is_history { "target" } else { "initial" })
            .copied()
            .filter(|_| is_history || first.is_some());
        if let Some(raw) = written.filter(|it| it.get().starts_with('{')) {
            let long: Object = self.parse(raw)?;
            self.builder.hierarchy.nodes[state].on_initial.statements =
                self.actions(long.get("actions"))?.0;
            written = long.get("target").copied();
        }
        let mut initial = Vec::from_iter(
            self.targets(written.as_ref(), scope, scope)?.into_iter().map(|it| it.0),
        );
        let around = &self.builder.hierarchy.nodes[scope];
        if initial.is_empty() && is_history {
            initial.extend(around.initial.iter().filter(|it| !around.histories.contains(it)));
        }
        if let Some(first) = first.filter(|_| initial.is_empty()) {
            let own = &self.builder.machine.states[first];
            self.builder.assume(
                own.span,
                format!("no state here is marked as initial, so `{}` is taken to be", own.name),
            );
            initial.push(first);
        }
        self.builder.hierarchy.nodes[state].initial = initial;
        Ok(())
    }

    fn invocations(&mut self, state: StateId, members: &Object<'t>) -> Parsed<()> {
        for raw in
            self.items(members.get("invoke"))?.into_iter().filter(|it| it.get().starts_with('{'))
        {
            let invoke: Object = self.parse(raw)?;
            let names = ["id", "src"].map(|it| self.member::<Value>(&invoke, it).ok().flatten());
            let name = names
                .iter()
                .flatten()
                .find_map(name_of)
                .unwrap_or(&self.builder.machine.states[state].name)
                .to_owned();
            self.builder.hierarchy.nodes[state].captions.push(format!("invoke {name}"));
            for (key, word) in
                [("onDone", "done"), ("onError", "error"), ("onSnapshot", "snapshot")]
            {
                // Two states may invoke one actor, and each has events of its own.
                let mut event = format!("{name}.{word}");
                let hierarchy = &self.builder.hierarchy;
                let mut others = self
                    .builder
                    .machine
                    .transitions
                    .iter()
                    .zip(hierarchy.arrows.iter())
                    .filter(|it| it.1.caption.event == event);
                if others.any(|it| {
                    it.0.source == state
                        || hierarchy.holds(it.0.source, state)
                        || hierarchy.are_orthogonal(it.0.source, state)
                }) {
                    event = format!("{}.{event}", self.builder.machine.states[state].name);
                }
                self.on_input(state, &event, invoke.get(key))?;
            }
        }
        Ok(())
    }

    fn timeouts(&mut self, state: StateId, members: &Object<'t>) -> Parsed<()> {
        let mut all = IndexMap::<String, Vec<&RawValue>>::new();
        for raw in self.items(members.get("after"))? {
            let own: Object = self.parse(raw)?;
            match self
                .member::<Value>(&own, "delay")?
                .filter(|_| members["after"].get().starts_with('['))
            {
                Some(delay) => all
                    .entry(delay.as_str().map_or(delay.to_string(), String::from))
                    .or_default()
                    .push(raw),
                None => all.extend(own.into_iter().map(|(delay, raw)| (delay, vec![raw]))),
            }
        }
        for (delay, list) in all {
            let (event, span) = (
                format!("after {delay} in {}", self.builder.machine.states[state].name),
                self.span(list[0]),
            );
            match delay.parse::<distinguo_solvers::Number>() {
                Ok(time) if time.is_zero() => {
                    let raise = self.builder.raise(&event, true, span);
                    self.builder.hierarchy.nodes[state].entry.statements.push(raise);
                }
                Ok(time) if time < 1.into() => {
                    return Err(self.refuse(list[0], "a delay is 0, or at least 1"));
                }
                Ok(time) => self.delays.push((state, Expr::number(time, span), event.clone())),
                Err(_) => {
                    let time = self.param(&delay, span);
                    self.delays.push((state, time, event.clone()));
                }
            }
            list.iter()
                .try_for_each(|raw| self.on(state, &event, &format!("after {delay}"), Some(raw)))?;
        }
        Ok(())
    }

    /// A delay that has only a name may be any.
    fn param(&mut self, delay: &str, span: Span) -> Expr {
        let (name, params) =
            (underscored(delay, char::is_alphanumeric), &mut self.builder.machine.params);
        let id = params.find(|it| it.name == name).unwrap_or(Id::new(params.len()));
        let value = Expr::new(ExprKind::Param(id), Type::Int, span);
        if id.index() == params.len() {
            params.push(Param {
                name,
                ty: Type::Int,
                condition: Some(value.is(BinaryOp::Ge, 1)),
                fixed: None,
                span,
            });
        }
        value
    }

    /// Of timeouts at one instant, the one that was started first fires first, and that is the longest.
    fn start_timers(&mut self) {
        self.delays.sort_by_key(|it| std::cmp::Reverse(it.1.as_const().cloned()));
        for (state, time, event) in self.delays.drain(..) {
            let (timer, node) = (
                self.builder.machine.timers.push(event.clone()),
                &mut self.builder.hierarchy.nodes[state],
            );
            node.exit.statements.push(Stmt::new(StmtKind::Stop(timer), Span::default()));
            node.entry.statements.push(Stmt::new(StmtKind::Start(timer, time.clone()), time.span));
            self.builder.hierarchy.alarms.push((timer, event));
        }
    }

    fn on_input(&mut self, state: StateId, event: &str, raw: Option<&&'t RawValue>) -> Parsed<()> {
        raw.into_iter().for_each(|it| self.builder.input(event, self.span(it)));
        self.on(state, event, event, raw)
    }

    fn on(
        &mut self,
        state: StateId,
        event: &str,
        shown: &str,
        raw: Option<&&'t RawValue>,
    ) -> Parsed<()> {
        self.transitions(state, Cue::Events(vec![Pattern::Exact(event.into())]), shown, raw)
    }

    fn transitions(
        &mut self,
        state: StateId,
        cue: Cue,
        event: &str,
        raw: Option<&&'t RawValue>,
    ) -> Parsed<()> {
        // `null` for an event keeps it from the states around.
        let forbids =
            raw.copied().filter(|it| it.get() == "null" && cue != Cue::Always && event != "done");
        for raw in self.items(raw)?.into_iter().chain(forbids) {
            let members: Object = if raw.get().starts_with('{') {
                self.parse(raw)?
            } else {
                [("target".into(), raw)].into()
            };
            let among = self.builder.hierarchy.nodes[state].parent.unwrap_or(Hierarchy::root());
            let targets = self.targets(members.get("target"), state, among)?;
            let is_internal = match self.member::<bool>(&members, "reenter")? {
                None if self.is_old => self
                    .member(&members, "internal")?
                    .unwrap_or(targets.iter().any(|it| it.1.starts_with('.'))),
                reenters => reenters != Some(true),
            };
            let guards = ["in", "guard", "cond"].map(|key| {
                members
                    .get(key)
                    .filter(|it| it.get() != "null")
                    .map(|raw| self.guard(key, raw, state))
            });
            let (guards, words): (Vec<Expr>, Vec<String>) =
                guards.into_iter().flatten().collect::<Parsed<_>>()?;
            let (statements, action) = self.actions(members.get("actions"))?;
            let caption = Caption { event: event.into(), guard: words.join(" && "), action };
            let arrow = Arrow {
                cue: cue.clone(),
                targets: targets.into_iter().map(|it| it.0).collect(),
                is_internal,
                caption,
            };
            let id = self.builder.arrow(
                state,
                arrow,
                Expr::joined(BinaryOp::And, guards),
                self.span(raw),
            );
            self.builder.machine.transitions[id].body.statements = statements;
        }
        Ok(())
    }

    fn guard(&mut self, key: &str, raw: &'t RawValue, state: StateId) -> Parsed<(Expr, String)> {
        let value: Value = self.parse(raw)?;
        let name = name_of(&value).ok_or_else(|| self.refuse(raw, "this needs a name"))?;
        let params = value
            .get("params")
            .filter(|it| !it.is_null() && it.as_object().is_none_or(|it| !it.is_empty()));
        let tested = params
            .filter(|_| name == "xstate.stateIn")
            .and_then(|it| it.get("stateValue")?.as_str());
        if let Some(tested) = tested.or((key == "in").then_some(name)) {
            // Version 4 counts from two levels up.
            let among = self
                .builder
                .hierarchy
                .lineage(state)
                .nth(2)
                .filter(|_| key == "in")
                .unwrap_or_default();
            return Ok((
                Expr::is_in(self.target(tested, state, among, raw)?),
                format!("in {tested}"),
            ));
        }
        let text = params.map_or(name.into(), |it| format!("{name}({it})"));
        Ok((self.builder.condition(&text, self.span(raw))?, text))
    }
}
