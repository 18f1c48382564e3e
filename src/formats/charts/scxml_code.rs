//! The data, the guards and the executable content of an SCXML document.

use distinguo_solvers::Number;
use roxmltree::Node;
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::Builder;
use super::label::tidied;
use crate::error::{Diagnostic, Parsed};
use crate::formats::javascript::{Action, Name, Script, Term, Translator, Variables, simplify};
use crate::graph::reachable;
use crate::model::hierarchy::Kind;
use crate::model::names::Namespace;
use crate::model::{
    BinaryOp, Expr, ExprKind, Hazard, StateId, Stmt, StmtKind, TimerId, TransitionId, Type,
};
use crate::source::{Source, Span};

/// Where some code runs.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Start,
    Entry(StateId),
    Exit(StateId),
    Initial(StateId),
    Body(TransitionId),
}

pub(super) struct Code<'d> {
    pub source: &'d Source,
    pub builder: Builder,
    ids: &'d FxHashMap<&'d str, StateId>,
    declared: FxHashSet<String>,
    /// The variables that are followed.
    kept: FxHashSet<String>,
    /// Each `<send>` to the chart itself that has a delay.
    delayed: Vec<(Node<'d, 'd>, TimerId, Number)>,
    scripts: Vec<(Slot, Vec<Action>)>,
    guards: Vec<(TransitionId, Term)>,
}

/// Its start tag, up to the end of the name.
pub(super) fn tag(element: Node) -> Span {
    (element.range().start..element.range().start + 1 + element.tag_name().name().len()).into()
}

/// The elements in it, without those that editors add in namespaces of their own.
pub(super) fn children<'d>(element: Node<'d, 'd>) -> impl Iterator<Item = Node<'d, 'd>> {
    element.children().filter(move |it| {
        it.is_element() && it.tag_name().namespace() == element.tag_name().namespace()
    })
}

/// The elements of the chart itself, and not those of a document that it holds.
fn own_elements<'d>(root: Node<'d, 'd>) -> Vec<Node<'d, 'd>> {
    let (mut all, mut pending) = (Vec::new(), vec![root]);
    while let Some(element) = pending.pop() {
        all.push(element);
        let inner = children(element)
            .filter(|_| !matches!(element.tag_name().name(), "content" | "data" | "invoke"));
        pending.extend(Vec::from_iter(inner).into_iter().rev());
    }
    all
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_' && it != '$')
        .filter(|it| !it.is_empty())
}

/// The text of an attribute, or else that within the element, and where it is.
fn text<'d>(element: Node<'d, 'd>, key: &str) -> (&'d str, Span) {
    let inner = || {
        element
            .children()
            .find(|it| it.is_text() && it.text().is_some_and(|it| !it.trim().is_empty()))
    };
    match element.attribute_node(key) {
        Some(attribute) => (attribute.value(), attribute.range_value().into()),
        None => inner()
            .filter(|_| key == "expr")
            .map_or(("", tag(element)), |it| (it.text().unwrap_or_default(), it.range().into())),
    }
}

/// The variable that a `<data>` or an `<assign>` sets.
fn place<'d>(element: Node<'d, 'd>) -> Option<&'d str> {
    let key = if element.has_tag_name("data") { "id" } else { "location" };
    words(
        element
            .attribute(key)
            .filter(|_| element.has_tag_name("data") || element.has_tag_name("assign"))?,
    )
    .next()
}

fn variable(text: &str) -> Name {
    Name { model: None, text: text.into() }
}

impl<'d> Code<'d> {
    /// Without `keeps_all`, variables that no guard depends on are left out.
    pub fn new(
        source: &'d Source,
        root: Node<'d, 'd>,
        ids: &'d FxHashMap<&'d str, StateId>,
        keeps_all: bool,
        builder: Builder,
    ) -> Parsed<Self> {
        let (declared, kept, delayed, scripts, guards) = Default::default();
        let (mut code, all) = (
            Self { source, builder, ids, declared, kept, delayed, scripts, guards },
            own_elements(root),
        );
        let named =
            |name: &'static str| all.iter().copied().filter(move |it| it.has_tag_name(name));
        code.declared.extend(named("data").filter_map(place).map(String::from));
        code.declared.extend(
            named("foreach")
                .flat_map(|it| [it.attribute("item"), it.attribute("index")])
                .flatten()
                .map(String::from),
        );
        for script in named("script") {
            let actions = code.parse(script, "expr", |it| it.actions()).unwrap_or_default();
            code.declared.extend(
                Action::flattened(&actions)
                    .iter()
                    .filter_map(|it| Some(it.as_assignment()?.target.text.clone())),
            );
        }
        let mut sources = FxHashMap::<&str, Vec<&str>>::default();
        for element in &all {
            place(*element).into_iter().for_each(|it| {
                sources.entry(it).or_default().extend(words(text(*element, "expr").0))
            });
        }
        let tested =
            all.iter().flat_map(|it| [it.attribute("cond"), it.attribute("array")]).flatten();
        let read = tested.chain(named("script").map(|it| text(it, "expr").0)).flat_map(words);
        let read = reachable(read, |name| sources.get(name).cloned().unwrap_or_default());
        code.kept = code
            .declared
            .iter()
            .filter(|it| keeps_all || read.contains(it.as_str()))
            .cloned()
            .collect();
        code.declare_timers(named("send"))?;
        let mut start = Vec::new();
        for data in named("data").filter(|it| place(*it).is_some_and(|it| code.kept.contains(it))) {
            if data.has_attribute("src")
                || root.attribute("binding") == Some("late")
                    && data.ancestors().nth(2) != Some(root)
            {
                return Err(source.error(
                    tag(data),
                    "this gets its value from another file, or only when its state is entered",
                ));
            }
            start.extend(code.assignment(data)?);
        }
        for script in children(root).filter(|it| it.has_tag_name("script")) {
            start.extend(code.action(script, 0)?.0);
        }
        code.scripts.push((Slot::Start, start));
        Ok(code)
    }

    fn is_to_itself(send: Node) -> bool {
        let is_scxml = send
            .attribute("type")
            .is_none_or(|it| it == "scxml" || it.ends_with("#SCXMLEventProcessor"));
        is_scxml && send.attribute("target").is_none_or(|it| it.is_empty() || it == "#_internal")
    }

    /// The time unit is the millisecond.
    fn declare_timers(&mut self, sends: impl Iterator<Item = Node<'d, 'd>>) -> Parsed<()> {
        let (mut all, mut names) = (Vec::new(), Namespace::default());
        for send in sends.filter(|it| Self::is_to_itself(*it)) {
            let written = send
                .attribute("delay")
                .or(send.attribute("delayexpr").map(|it| it.trim().trim_matches(['\'', '"'])))
                .unwrap_or("0s")
                .trim();
            let units =
                [("ms", 1), ("s", 1_000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)];
            let delay = units.into_iter().find_map(|(unit, length)| {
                Some(
                    &format!("0{}", written.strip_suffix(unit)?).parse::<Number>().ok()?
                        * &length.into(),
                )
            });
            let delay = delay
                .or((written == "0").then_some(Number::ZERO))
                .filter(|it| it.is_zero() || *it >= Number::ONE);
            let delay = delay.ok_or_else(|| {
                self.source.error(
                    tag(send),
                    "the delay must be a constant of at least 1 ms, such as `500ms` or `2s`",
                )
            })?;
            all.extend((!delay.is_zero()).then_some((send, delay)));
        }
        // Of events that are due at one instant, the one that was sent first comes first.
        all.sort_by(|a, b| b.1.cmp(&a.1));
        for (send, delay) in all {
            let event = send.attribute("event").unwrap_or_default();
            let timer = self.builder.machine.timers.push(names.claim(event));
            self.builder.hierarchy.alarms.push((timer, event.into()));
            self.delayed.push((send, timer, delay));
        }
        Ok(())
    }

    pub fn states(&self, element: Node, key: &str) -> Parsed<Vec<StateId>> {
        let find = |id: &str| {
            let error = || {
                self.source
                    .error(tag(element), format!("there is no state `{id}`"))
                    .suggest(id, self.ids.keys().copied())
            };
            self.ids.get(id).copied().ok_or_else(error)
        };
        element.attribute(key).unwrap_or_default().split_whitespace().map(find).collect()
    }

    fn script<T>(
        &self,
        (text, span): (&str, Span),
        read: impl FnOnce(Script) -> Parsed<T>,
    ) -> Parsed<T> {
        let test = |id: &str| {
            let state = *self.ids.get(id)?;
            Some(if matches!(self.builder.hierarchy.nodes[state].kind, Kind::History { .. }) {
                Expr::any([])
            } else {
                Expr::is_in(state)
            })
        };
        read(Script::of_chart(self.source, text, span, &test))
    }

    fn parse<T>(
        &self,
        element: Node,
        key: &str,
        read: impl FnOnce(Script) -> Parsed<T>,
    ) -> Parsed<T> {
        self.script(text(element, key), read)
    }

    fn condition(&self, element: Node) -> Parsed<Term> {
        match self.parse(element, "cond", |it| it.value())? {
            (Some(term), effects) if effects.is_empty() => Ok(term),
            _ => Err(self
                .source
                .error(text(element, "cond").1, "this is no condition")
                .help("`==` compares")),
        }
    }

    /// A guard that reads nothing of the chart's is a condition that the test sets up.
    pub fn guard(&mut self, element: Node, id: TransitionId) -> Parsed<()> {
        let (written, span) = text(element, "cond");
        let is_formal = words(&written.replace("_event.data.", "_"))
            .any(|it| it == "In" || self.declared.contains(it));
        match self.condition(element) {
            _ if written.trim().is_empty() => {}
            Ok(term) if is_formal || term.reads().next().is_none() => self.guards.push((id, term)),
            Err(error) if is_formal || written.contains("_event.name") => return Err(error),
            _ => {
                self.builder.machine.transitions[id].guard =
                    Some(self.builder.condition(&tidied(written), span)?.into())
            }
        }
        Ok(())
    }

    /// Adds what an element holds, and gives that in a few words.
    pub fn block(&mut self, element: Node<'d, 'd>, slot: Slot) -> Parsed<String> {
        let (actions, words) = self.actions(element.children().filter(Node::is_element), 0)?;
        self.scripts.push((slot, actions));
        Ok(words)
    }

    fn actions(
        &mut self,
        elements: impl Iterator<Item = Node<'d, 'd>>,
        depth: usize,
    ) -> Parsed<(Vec<Action>, String)> {
        let (actions, mut words): (Vec<Vec<Action>>, Vec<String>) =
            elements.map(|it| self.action(it, depth)).collect::<Parsed<_>>()?;
        words.retain(|it| !it.is_empty());
        Ok((actions.concat(), words.join("; ")))
    }

    fn assignment(&self, element: Node) -> Parsed<Vec<Action>> {
        let (value, span) = text(element, "expr");
        let location =
            element.attribute("location").or(element.attribute("id")).unwrap_or_default();
        if value.trim().is_empty()
            && element.has_tag_name("data")
            && children(element).next().is_none()
        {
            return Ok(Vec::new());
        }
        // It is longer than its place, so a mistake points at all of that.
        self.script((&format!("{location} = {value}\n"), span), |it| it.actions())
    }

    fn refuse(&self, element: Node, message: &str) -> Diagnostic {
        self.source.error(tag(element), message)
    }

    fn action(&mut self, element: Node<'d, 'd>, depth: usize) -> Parsed<(Vec<Action>, String)> {
        let (span, name, get) = (tag(element), element.tag_name().name(), |key| {
            element.attribute(key).unwrap_or_default()
        });
        let given = |kind| Action::Given(Stmt::new(kind, span));
        let is_foreign = element.tag_name().namespace()
            != element.document().root_element().tag_name().namespace();
        Ok(match name {
            _ if is_foreign => {
                (Vec::new(), if name == "editorinfo" { String::new() } else { name.into() })
            }
            _ if depth > super::builder::DEEPEST => {
                return Err(self.refuse(element, "this nests past the limit of 100 levels"));
            }
            "log" => (Vec::new(), String::new()),
            "assign" if !place(element).is_some_and(|it| self.declared.contains(it)) => {
                return Err(self.refuse(element, "no `<data>` declares this location"));
            }
            "assign" => {
                let is_kept = place(element).is_some_and(|it| self.kept.contains(it));
                (
                    if is_kept { self.assignment(element)? } else { Vec::new() },
                    tidied(&format!("{} = {}", get("location"), text(element, "expr").0)),
                )
            }
            "script" if element.has_attribute("src") && !self.kept.is_empty() => {
                return Err(self.refuse(element, "a script in another file may change the data"));
            }
            "script" => {
                let written = text(element, "expr").0;
                let matters = words(written).any(|it| self.kept.contains(it));
                (
                    if matters {
                        self.parse(element, "expr", |it| it.actions())?
                    } else {
                        Vec::new()
                    },
                    tidied(written),
                )
            }
            "send" if !Self::is_to_itself(element) => {
                (Vec::new(), format!("send {}", get("event")))
            }
            "raise" | "send" | "cancel"
                if ["eventexpr", "targetexpr", "sendidexpr"]
                    .iter()
                    .any(|it| element.has_attribute(*it)) =>
            {
                return Err(
                    self.refuse(element, "the event, its target and its id must be constants")
                );
            }
            "raise" | "send" => {
                let actions = match self.delayed.iter().find(|it| it.0 == element) {
                    Some((_, timer, delay)) => self
                        .unless_cancelled(element, *timer)
                        .into_iter()
                        .chain([given(StmtKind::Start(*timer, Expr::number(delay.clone(), span)))])
                        .collect(),
                    None => vec![Action::Given(self.builder.raise(
                        get("event"),
                        name == "send" && get("target").is_empty(),
                        span,
                    ))],
                };
                (actions, tidied(&format!("{name} {} {}", get("event"), get("delay"))))
            }
            "cancel" => {
                let timers =
                    self.delayed.iter().filter(|it| it.0.attribute("id") == Some(get("sendid")));
                (
                    timers.map(|it| given(StmtKind::Stop(it.1))).collect(),
                    format!("cancel {}", get("sendid")),
                )
            }
            "foreach" => {
                let (body, words) = self.actions(children(element), depth + 1)?;
                let names = ["item", "index"].map(|key| element.attribute(key).map(variable));
                (
                    Vec::from_iter(
                        (!body.is_empty())
                            .then(|| Action::Each(variable(get("array")), span, names, body)),
                    ),
                    format!("for each in {}: {words}", get("array")),
                )
            }
            "if" => {
                let all = Vec::from_iter([element].into_iter().chain(children(element)));
                let (mut rest, mut words) = (Vec::new(), Vec::new());
                for (at, arm) in
                    Vec::from_iter(all.chunk_by(|_, next| {
                        !next.has_tag_name("elseif") && !next.has_tag_name("else")
                    }))
                    .into_iter()
                    .enumerate()
                    .rev()
                {
                    let (then, own) = self.actions(arm[1..].iter().copied(), depth + 1 + at)?;
                    words.insert(
                        0,
                        tidied(&format!(
                            "{} {} {{ {own} }}",
                            arm[0].tag_name().name(),
                            text(arm[0], "cond").0
                        )),
                    );
                    rest = match arm[0].has_tag_name("else") || then.is_empty() && rest.is_empty() {
                        true => then,
                        false => vec![Action::If(self.condition(arm[0])?, then, rest)],
                    };
                }
                (rest, words.join(" "))
            }
            other => {
                return Err(self.refuse(element, &format!("`<{other}>` is not executable content")));
            }
        })
    }

    /// A timer holds one event, so an earlier one must be gone. It is, where the state that sends it
    /// on entry cancels it on exit.
    fn unless_cancelled(&self, send: Node, timer: TimerId) -> Option<Action> {
        let exits = send
            .parent()
            .filter(|it| it.has_tag_name("onentry"))
            .into_iter()
            .flat_map(|it| it.parent())
            .flat_map(children);
        let mut cancelled = exits
            .filter(|it| it.has_tag_name("onexit"))
            .flat_map(children)
            .filter_map(|it| it.attribute("sendid"));
        let is_stopped =
            Expr::new(ExprKind::Remaining(timer), Type::Real, Span::default()).is(BinaryOp::Le, 0);
        let check = Stmt::only_if(
            Expr::all([]).checked(Hazard::Pending, is_stopped, tag(send)),
            Vec::new(),
        );
        (!cancelled.any(|it| Some(it) == send.attribute("id"))).then_some(Action::Given(check))
    }

    /// Gives the chart its variables and its code.
    pub fn finish(self) -> Parsed<Builder> {
        let Self { source, mut builder, mut scripts, mut guards, .. } = self;
        simplify(
            source,
            scripts.iter_mut().map(|it| &mut it.1).collect(),
            guards.iter_mut().map(|it| &mut it.1).collect(),
        )?;
        let variables = Variables::infer(
            source,
            &Vec::from_iter(scripts.iter().map(|it| &it.1[..])),
            &Vec::from_iter(guards.iter().map(|it| &it.1)),
        )?;
        let mut preset = FxHashSet::default();
        for own in scripts[0].1.iter().map_while(Action::as_assignment) {
            if own.value.reads().any(|it| !preset.contains(it.0)) {
                break;
            }
            preset.insert(&own.target);
        }
        let unset = Vec::from_iter(
            variables.names.ids().filter(|it| !preset.contains(variables.names[*it].0)),
        );
        let translator = Translator::new(variables, &unset, &mut builder.machine);
        for (slot, actions) in &scripts {
            let (machine, nodes) = (&mut builder.machine, &mut builder.hierarchy.nodes);
            let block = match *slot {
                Slot::Start => &mut machine.init,
                Slot::Entry(state) => &mut nodes[state].entry,
                Slot::Exit(state) => &mut nodes[state].exit,
                Slot::Initial(state) => &mut nodes[state].on_initial,
                Slot::Body(id) => &mut machine.transitions[id].body,
            };
            block.statements.extend(translator.statements(actions)?);
        }
        for (id, term) in &guards {
            let holds = translator.variables.truth(term)?;
            let checked = translator
                .is_defined(term)?
                .into_iter()
                .fold(holds, |holds, it| holds.checked(Hazard::Script, it, term.span));
            builder.machine.transitions[*id].guard = Some(checked.into());
        }
        Ok(builder)
    }
}
