//! The parts, channels and wires of a network. The copies of a part share one box.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::graph::{Graph, GraphEdge};
use crate::ids::IdVec;
use crate::model::channel::Channel;
use crate::model::wiring::{Onward, Role};
use crate::model::{ComponentId, Expr, Machine, Model, Signature};
use crate::step::listed;

/// The graph, the remarks of each node, and the edges that pass through a channel.
pub(super) fn wiring(model: &Model) -> (Graph, Vec<Vec<String>>, BTreeSet<usize>) {
    let mut graph = Graph { title: model.name.clone(), ..Graph::default() };
    let mut families: IndexMap<String, Vec<&Machine>> = IndexMap::new();
    for machine in model.components.iter().filter(|it| !is_outermost(it)) {
        families.entry(machine.family()).or_default().push(machine);
    }
    let mut remarks = Vec::new();
    for (family, copies) in &families {
        let count =
            if copies[0].name == *family { String::new() } else { format!(" × {}", copies.len()) };
        let definition = copies[0].placement.definition.iter().filter(|it| *it != family);
        let name = definition.fold(family.clone(), |name, it| format!("{name}: {it}"));
        graph.add_node(&(name + &count), false, copies[0].channel().is_some());
        remarks.push(Vec::from_iter(copies[0].channel().map(|it| options(copies[0], it))));
    }
    let mut port = |name: &str, messages: &[Signature]| {
        remarks.extend((!messages.is_empty()).then(Vec::new));
        (!messages.is_empty()).then(|| graph.add_node(name, false, false))
    };
    let (inputs, outputs) =
        (port("(inputs)", &model.first().inputs), port("(outputs)", &model.last().outputs));
    let nodes: IdVec<ComponentId, _> = model
        .components
        .iter()
        .map(|it| families.get_index_of(&it.family()).filter(|_| !is_outermost(it)))
        .collect();
    let mut edges = IndexMap::new();
    let mut link = |ends: [Option<usize>; 2], label: String, is_channel: bool| {
        if let [Some(from), Some(to)] = ends {
            edges.insert((from, to, label), is_channel);
        }
    };
    for (of, machine) in model.components.entries() {
        let inward = if let Role::System(all) = &machine.placement.role {
            all.iter().zip(machine.inputs.iter()).collect()
        } else {
            Vec::new()
        };
        let onward = if let Onward::Wires(all) = &machine.placement.onward {
            all.iter().zip(machine.outputs.iter()).collect()
        } else {
            Vec::new()
        };
        for (wires, sent) in inward.into_iter().chain(onward) {
            for sink in wires.iter().flat_map(|wire| &wire.ends).map(|end| end.sink) {
                let (to, receiver) = (sink.component(), &model.components[sink.component()]);
                let taken = receiver
                    .channel()
                    .map_or(&sink.signature(&model.components).name, |_| &sent.name);
                let label = if *taken == sent.name || machine.channel().is_some() {
                    taken.clone()
                } else {
                    format!("{} as {taken}", sent.name)
                };
                link(
                    [nodes[of].or(inputs), nodes[to].or(outputs)],
                    label,
                    machine.channel().or(receiver.channel()).is_some(),
                );
            }
        }
        let sent = machine.outputs.iter().filter(|_| nodes[of].is_some()).map(|it| it.name.clone());
        match &machine.placement.onward {
            Onward::Next { to, .. } => {
                sent.for_each(|name| link([nodes[of], nodes[*to]], name, false))
            }
            Onward::Outside => sent.for_each(|name| link([nodes[of], outputs], name, false)),
            Onward::Wires(_) => {}
        }
    }
    let first = nodes[ComponentId::default()];
    model.first().inputs.iter().for_each(|it| link([inputs, first], it.name.clone(), false));
    let dashed = edges.values().enumerate().filter(|it| *it.1).map(|it| it.0).collect();
    graph.edges =
        edges.into_keys().map(|(from, to, label)| GraphEdge { from, to, label }).collect();
    (graph, remarks, dashed)
}

/// Whether it is the system that the model is, which has no box of its own.
fn is_outermost(machine: &Machine) -> bool {
    machine.is_system() && machine.placement.definition.is_none()
}

fn options(machine: &Machine, channel: &Channel) -> String {
    let flags = [
        ("lossy", channel.is_lossy),
        ("duplicating", channel.is_duplicating),
        ("reordering", channel.is_reordering),
    ];
    let end = |it: &Expr| {
        it.as_const().map_or_else(|| machine.source.phrase(it.span), ToString::to_string)
    };
    let delay =
        channel.delay.iter().map(|[least, most]| format!("delay {}..={}", end(least), end(most)));
    let flags = flags.into_iter().filter(|it| it.1).map(|it| it.0.to_owned());
    listed([format!("capacity {}", channel.capacity)].into_iter().chain(flags).chain(delay))
}
