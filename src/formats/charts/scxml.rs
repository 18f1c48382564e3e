//! The states and transitions of an SCXML document.

use roxmltree::Node;
use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::scxml_code::{Code, Slot, children, tag};
use crate::error::Parsed;
use crate::formats::syntaxes::parse_xml;
use crate::ids::IdVec;
use crate::model::hierarchy::{Arrow, Caption, Cue, Dialect, Hierarchy, Kind, Pattern};
use crate::model::{Machine, StateId};
use crate::source::Source;

pub(crate) fn read(source: &Source, name: &str) -> Parsed<Machine> {
    let document = parse_xml(source, source.span_of(source.text()), "scxml")?;
    let read = |keeps_all| {
        let root = document.root_element();
        let (mut builder, mut elements, mut ids) =
            (Builder::new(source, name, Dialect::Scxml), IdVec::default(), FxHashMap::default());
        declare(&mut builder, None, root, &mut elements, &mut ids)?;
        let mut code = Code::new(source, root, &ids, keeps_all, builder)?;
        elements.entries().try_for_each(|(state, element)| define(&mut code, state, *element))?;
        let mut builder = code.finish()?;
        note_disputed_arrows(&mut builder);
        Parsed::Ok(builder)
    };
    // Data that no guard depends on may hold anything.
    read(true).or_else(|_| read(false))?.finish()
}

/// The recommendation leaves a parallel state on a transition between its regions, and SCION does not.
fn note_disputed_arrows(builder: &mut Builder) {
    for (id, transition) in builder.machine.transitions.clone().entries() {
        let (Hierarchy { nodes, .. }, arrow) = (&builder.hierarchy, &builder.hierarchy.arrows[id]);
        let is_parallel = |it: &StateId| nodes[*it].kind == Kind::Parallel;
        let has_effect = |it: &StateId| {
            let node = &nodes[*it];
            !node.entry.statements.is_empty()
                || !node.exit.statements.is_empty()
                || node.parent.as_ref().is_some_and(is_parallel)
        };
        let domain = builder.hierarchy.domain(transition.source, &arrow.targets, arrow.is_internal);
        if let Some(kept) = domain.filter(is_parallel).filter(has_effect) {
            let name = &builder.machine.states[kept].name;
            builder.assume(transition.span, format!("this is taken to stay in `{name}`, as it does in SCION; other processors leave `{name}` and enter it again"));
        }
    }
}

fn declare<'d>(
    builder: &mut Builder,
    parent: Option<StateId>,
    element: Node<'d, 'd>,
    elements: &mut IdVec<StateId, Node<'d, 'd>>,
    ids: &mut FxHashMap<&'d str, StateId>,
) -> Parsed<()> {
    let (source, span, id) = (
        builder.machine.source.clone(),
        tag(element),
        element.attribute("id").filter(|_| parent.is_some()),
    );
    let kind = match element.tag_name().name() {
        "parallel" => Kind::Parallel,
        "history" => Kind::History { is_deep: element.attribute("type") == Some("deep") },
        _ => Kind::State,
    };
    let unnamed = if parent.is_some() {
        format!("(state {})", elements.len())
    } else {
        builder.machine.name.clone()
    };
    let state = builder.state(parent, id.unwrap_or(&unnamed), kind, span)?;
    elements.push(element);
    if id.is_some_and(|id| ids.insert(id, state).is_some()) {
        return Err(source.error(span, "an earlier state has the same id"));
    } else if element.has_attribute("src")
        || element.children().any(|it| it.has_tag_name("include"))
    {
        return Err(source.error(span, "this includes another file; put its contents here"));
    }
    let (is_final, node) = (element.has_tag_name("final"), &mut builder.hierarchy.nodes[state]);
    (node.completes, node.done) = (is_final, id.map(|it| format!("done.state.{it}")));
    builder.machine.states[state].is_final = is_final;
    let is_state =
        |it: &Node| matches!(it.tag_name().name(), "state" | "parallel" | "final" | "history");
    children(element)
        .filter(is_state)
        .try_for_each(|it| declare(builder, Some(state), it, elements, ids))
}

fn define<'d>(code: &mut Code<'d>, state: StateId, element: Node<'d, 'd>) -> Parsed<()> {
    let mut initial = code.states(element, "initial")?;
    for child in children(element) {
        match child.tag_name().name() {
            "transition" if !element.has_tag_name("history") => transition(code, state, child)?,
            "transition" | "initial" => {
                let own = if child.has_tag_name("initial") {
                    children(child).next().unwrap_or(child)
                } else {
                    child
                };
                initial.extend(code.states(own, "target")?);
                code.block(own, Slot::Initial(state))?;
            }
            word @ ("onentry" | "onexit") => {
                let words = code.block(
                    child,
                    if word == "onentry" { Slot::Entry(state) } else { Slot::Exit(state) },
                )?;
                code.builder.hierarchy.nodes[state]
                    .captions
                    .extend((!words.is_empty()).then(|| format!("{} / {words}", &word[2..])));
            }
            "invoke"
                if children(child)
                    .any(|it| it.has_tag_name("finalize") && children(it).next().is_some()) =>
            {
                return Err(code.source.error(
                    tag(child),
                    "`<finalize>` reads the data of an event, which a test does not have",
                ));
            }
            "invoke" => {
                let name = child.attribute("id").or(child.attribute("src")).unwrap_or_default();
                code.builder.hierarchy.nodes[state].captions.push(format!("invoke {name}"));
            }
            "state" | "parallel" | "final" | "history" | "datamodel" | "donedata" => {}
            "script" if element.has_tag_name("scxml") => {}
            other => {
                return Err(code
                    .source
                    .error(tag(child), format!("`<{other}>` cannot stand here")));
            }
        }
    }
    let nodes = &mut code.builder.hierarchy.nodes;
    let scope = nodes[state].parent.filter(|_| element.has_tag_name("history")).unwrap_or(state);
    if initial.is_empty() && nodes[scope].kind == Kind::State {
        initial
            .extend(nodes[scope].initial.iter().filter(|it| !nodes[scope].histories.contains(it)));
        initial.extend(nodes[scope].children.first().filter(|_| initial.is_empty()));
    }
    nodes[state].initial = initial;
    Ok(())
}

fn transition<'d>(code: &mut Code<'d>, state: StateId, element: Node<'d, 'd>) -> Parsed<()> {
    let (events, span) = (element.attribute("event").unwrap_or_default(), tag(element));
    let prefixes = Vec::from_iter(
        events.split_whitespace().map(|it| it.trim_end_matches('*').trim_end_matches('.')),
    );
    for prefix in prefixes.iter().filter(|it| !it.starts_with("done.state")) {
        code.builder.input(if prefix.is_empty() { "*" } else { prefix }, span);
    }
    if prefixes.iter().any(|it| matches!(*it, "error" | "error.execution" | "error.communication"))
    {
        code.builder.assume(
            span,
            "the chart's own code is taken to raise no error, so this is an input like any other"
                .into(),
        );
    }
    let cue = if prefixes.is_empty() {
        Cue::Always
    } else {
        Cue::Events(prefixes.into_iter().map(|it| Pattern::Prefix(it.into())).collect())
    };
    let (guard, is_internal) = (
        super::label::tidied(element.attribute("cond").unwrap_or_default()),
        element.attribute("type") == Some("internal"),
    );
    let arrow = Arrow {
        cue,
        targets: code.states(element, "target")?,
        is_internal,
        caption: Caption { event: events.into(), guard, ..Caption::default() },
    };
    let id = code.builder.arrow(state, arrow, None, span);
    code.guard(element, id)?;
    code.builder.hierarchy.arrows[id].caption.action = code.block(element, Slot::Body(id))?;
    Ok(())
}
