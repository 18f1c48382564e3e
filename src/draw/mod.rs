//! Pictures of machines and other graphs, as SVG and as DOT.

mod dot;
mod layout;
mod nesting;
mod part;
mod sequence;
mod svg;
mod text;
mod wiring;

use std::collections::BTreeSet;

pub(crate) use dot::dot;
pub(crate) use part::Focus;
pub(crate) use sequence::{Event, Row, Sequence};
pub(crate) use svg::{Figure, svg};

use crate::export::language::{Enums, Scope};
use crate::graph::{Graph, GraphEdge};
use crate::ids::Id;
use crate::model::ComponentId;
use crate::model::hierarchy::Caption;
use crate::model::{Machine, Model, Trigger};
use nesting::Nesting;

/// A graph with what a machine adds to it. A machine's nodes and edges have the indices of its
/// states and transitions.
pub(crate) struct Diagram {
    pub graph: Graph,
    /// The component that it shows.
    pub component: Option<ComponentId>,
    /// Lines that stand under the title.
    legend: Vec<String>,
    /// Lines for the boxes of nodes, by node.
    remarks: Vec<Vec<String>>,
    /// The edges that time fires, or that a channel carries. They are dashed.
    timeouts: BTreeSet<usize>,
    /// Loops that are listed in their node's box. An arrow back to a state then always means that
    /// its clock restarts.
    internal: BTreeSet<usize>,
    nesting: Nesting,
}

impl From<Graph> for Diagram {
    fn from(graph: Graph) -> Self {
        let remarks = vec![Vec::new(); graph.nodes.len()];
        let (timeouts, internal) = Default::default();
        Self {
            nesting: Nesting::default(),
            graph,
            component: None,
            legend: Vec::new(),
            remarks,
            timeouts,
            internal,
        }
    }
}

impl Diagram {
    /// The wiring of a network, and then each machine that is wanted.
    pub fn of_model(model: &Model, is_wanted: impl Fn(ComponentId) -> bool) -> Vec<Self> {
        let enums = Enums::of(model);
        let wiring = model.is_network().then(|| {
            let (graph, remarks, timeouts) = wiring::wiring(model);
            let declared = model.first().wording.iter().filter(|_| model.first().is_system());
            let legend = declared.flat_map(|it| it.declarations.clone()).collect();
            Self { remarks, timeouts, legend, ..graph.into() }
        });
        let machines = model.machines().filter(|it| is_wanted(it.0));
        wiring
            .into_iter()
            .chain(machines.map(|it| Self::of_machine(it, &Scope::new(it.1.written(), &enums))))
            .collect()
    }

    fn of_machine((of, whole): (ComponentId, &Machine), scope: &Scope) -> Self {
        let machine = whole.written();
        let title = whole
            .placement
            .definition
            .iter()
            .fold(whole.name.clone(), |name, it| format!("{name}: {it}"));
        let mut graph = Graph { title, ..Graph::default() };
        let written = |span| whole.wording.as_ref().and_then(|it| it.code.get(&span).cloned());
        let (mut remarks, mut timeouts, mut internal) = (vec![], BTreeSet::new(), BTreeSet::new());
        for (id, state) in machine.states.entries() {
            graph.add_node(
                &state.name,
                id == machine.initial && whole.nested().is_none(),
                state.is_final,
            );
            remarks.push(
                state
                    .invariants
                    .iter()
                    .map(|it| written(it.span).unwrap_or_else(|| scope.invariant(it)))
                    .chain(
                        state
                            .deferred
                            .iter()
                            .map(|it| format!("defer {}", machine.inputs[*it].name)),
                    )
                    .collect(),
            );
        }

        let is_timed = whole.is_timed();
        let timed: Vec<bool> = machine.states.ids().map(|id| machine.reads_clock(id)).collect();
        for (id, transition) in machine.transitions.entries() {
            let (index, caption) = (id.index(), whole.caption(id));
            let (from, to) = (transition.source.index(), transition.destination().index());
            let label = caption
                .map(Caption::text)
                .or_else(|| written(transition.span))
                .unwrap_or_else(|| scope.label(transition));

            // The copies that an array of timers makes are told apart by their timers.
            let label = match transition.trigger {
                Trigger::Expiry(timer)
                    if machine.timers[timer].contains('[')
                        && !label.contains(&machine.timers[timer]) =>
                {
                    format!("{}: {label}", machine.timers[timer])
                }
                _ => label,
            };
            graph.edges.push(GraphEdge { from, to, label });
            if matches!(transition.trigger, Trigger::After | Trigger::Expiry(_))
                || is_timed && caption.is_some_and(|it| it.event.starts_with("after "))
            {
                timeouts.insert(index);
            }
            if from == to
                && !(transition.restarts_clock() && (timed[from] || whole.chart.is_some()))
            {
                internal.insert(index);
            }
        }
        let declarations = machine
            .wording
            .as_ref()
            .map_or_else(|| scope.declarations(), |it| it.declarations.clone());
        let declarations = Vec::from_iter(declarations.into_iter().filter(|it| {
            !(whole.chart.is_some()
                && whole.is_diagram
                && (it.starts_with("timer ") || it.starts_with("init { emit")))
        }));
        let legend = declarations.iter().flat_map(|text| text.lines()).map(String::from).collect();
        let nesting = Nesting::of(whole, &mut graph, &mut remarks);
        Self { nesting, graph, component: Some(of), legend, remarks, timeouts, internal }
    }
}

/// `Line = A -> B` for a system. A machine's own diagram already carries its name.
pub(crate) fn heading(model: &Model) -> Option<String> {
    let names: Vec<&str> = model.components.iter().map(|machine| machine.name.as_str()).collect();
    (names.len() > 1 && !model.is_network())
        .then(|| format!("{} = {}", model.name, names.join(" -> ")))
}
