//! Mealy machines, Moore machines and DFAs.

use serde::de::DeserializeOwned;

use super::attributes::{Attributes, Key};
use super::graph::{Edge, NodeId};
use super::label::{Labels, Shown};
use super::states::States;
use crate::error::Parsed;
use crate::formats::alphabet::{Alphabet, unite_enums};
use crate::ids::Id;
use crate::model::{
    BinaryOp, Block, Expr, ExprKind, Field, InputId, Machine, OutputId, StateId, Stmt, StmtKind,
    Transition, Trigger, Type,
};
use crate::source::{Source, Span};
use crate::step::{Message, Step, Stimulus, listed};

/// What a label says of one transition. A state's own outputs have no input.
struct Reading {
    input: Option<Message>,
    outputs: Vec<Message>,
    span: Span,
}

pub(super) fn add_transitions(machine: &mut Machine, states: &States) -> Parsed<()> {
    let States { source, graph, ids } = states;
    let edges = states.transitions()?;
    let (exact, labelled): (Vec<&Edge>, Vec<&Edge>) =
        edges.iter().partition(|edge| edge.attributes.get(Key::Json).is_some());
    let labels = Labels::of(source, &labelled)?.without_probabilities(&labelled);
    let mut own_outputs = states.outputs(labels.all_have_slashes())?;
    if own_outputs.is_none() && exact.is_empty() && labels.are_bare() {
        states.refuse_captions()?;
        (own_outputs, machine.is_diagram) = (Some(states.names()?), true);
    }
    machine.is_moore = own_outputs.is_some();
    if let Some(edge) = labelled.first().filter(|_| machine.is_moore && labels.are_divided()) {
        let message = "the edges have outputs, but so have the states, or some are accepting";
        return Err(source.error(edge.span, message).help("keep one of the two"));
    }
    if !machine.is_moore && !labelled.is_empty() && !labels.are_divided() {
        states.refuse_captions()?;
    }

    // By distinct label, then by edge with JSON, then by node.
    let mut readings: Vec<Vec<Reading>> = Vec::new();
    for (span, arrows) in labels.arrows(source, !machine.is_moore)? {
        let reading = arrows.into_iter().map(|arrow| Reading {
            input: symbol(arrow.input),
            outputs: symbol(arrow.output).into_iter().collect(),
            span,
        });
        readings.push(reading.collect());
    }
    let first_exact = readings.len();
    for edge in &exact {
        readings.push(vec![exact_step(source, edge, machine.is_moore)?]);
    }
    let first_node = readings.len();
    for (node, output) in graph.nodes.iter().zip(own_outputs.iter().flat_map(|all| all.iter())) {
        let output = output.clone().unwrap_or_default();
        let outputs = match json::<Vec<Message>>(source, &node.attributes)? {
            Some(exact) => agree(source, &output, &listed(&exact), node.span).map(|()| exact)?,
            None => symbol(output).into_iter().collect(),
        };
        readings.push(vec![Reading { input: None, outputs, span: node.span }]);
    }

    let all = || readings.iter().flatten();
    let mut inputs =
        Alphabet::of(all().filter_map(|reading| Some((reading.input.as_ref()?, reading.span))));
    let mut outputs =
        Alphabet::of(all().flat_map(|reading| reading.outputs.iter().map(|it| (it, reading.span))));
    unite_enums(inputs.signatures.iter_mut().chain(outputs.signatures.iter_mut()));
    let lower = |reading: &Vec<Reading>| {
        reading.iter().map(|it| it.lower(&inputs, &outputs, source)).collect()
    };
    let lowered: Vec<Vec<Transition>> = readings.iter().map(lower).collect::<Parsed<_>>()?;
    let on_entry = |node: NodeId| {
        let own = lowered.get(first_node + node.index()).into_iter().flatten();
        own.flat_map(|own| own.body.statements.clone())
    };
    machine.transitions.reserve(edges.len());
    let positions = labels.of_edges.iter().copied().chain(first_exact..);
    for (edge, at) in labelled.iter().chain(&exact).zip(positions) {
        let Some((from, to)) = ids[edge.source].zip(ids[edge.target]) else { continue };
        for pattern in &lowered[at] {
            let (source, target, span) = (from, Some(to), edge.span);
            let mut transition = Transition { source, target, span, ..pattern.clone() };
            transition.body.statements.extend(on_entry(edge.target));
            machine.add_transition(transition);
        }
    }
    mark_choices(machine);
    let initial = ids.find(|id| *id == Some(machine.initial));
    machine.init.statements = initial.into_iter().flat_map(on_entry).collect();
    (machine.inputs, machine.outputs) = (inputs.signatures, outputs.signatures);
    Ok(())
}

/// Edges that leave one state on one input are choices.
fn mark_choices(machine: &mut Machine) {
    let arguments = |transition: &Transition| {
        let parts = transition.guard.iter().flat_map(|guard| guard.subexpressions());
        (transition.trigger, Vec::from_iter(parts.filter_map(Expr::as_const).cloned()))
    };
    for state in machine.states.iter() {
        let mut keyed = Vec::from_iter(
            state.transitions.iter().map(|id| (arguments(&machine.transitions[*id]), *id)),
        );
        keyed.sort();
        for (_, id) in keyed.chunk_by(|a, b| a.0 == b.0).filter(|rivals| rivals.len() > 1).flatten()
        {
            machine.transitions[*id].may = true;
        }
    }
}

fn symbol(name: String) -> Option<Message> {
    (!name.is_empty()).then(|| Message::new(name, Vec::new()))
}

fn json<T: DeserializeOwned>(source: &Source, attributes: &Attributes) -> Parsed<Option<T>> {
    let Some(span) = attributes.get(Key::Json) else { return Ok(None) };
    serde_json::from_str(&attributes.text(Key::Json, source))
        .map_err(|cause| source.error(span, format!("this is not what `convert` writes: {cause}")))
}

fn exact_step(source: &Source, edge: &Edge, is_moore: bool) -> Parsed<Reading> {
    let Some(Step { stimulus: Stimulus::Input(input), outputs: Some(outputs), .. }) =
        json(source, &edge.attributes)?
    else {
        return Err(source.error(edge.span, "`json` must hold an input with its outputs"));
    };
    if is_moore && !outputs.is_empty() || input.period.is_some() {
        return Err(source.error(edge.span, "`json` holds more than an edge of this machine can"));
    }
    let label =
        edge.attributes.get(Key::Label).map(|label| Shown::of(source, label)).transpose()?;
    let shown = label.as_ref().map(Shown::text).unwrap_or_default();
    agree(source, &shown, &format!("{input}{}", listed(&outputs)), edge.span)?;
    Ok(Reading { input: Some(input), outputs, span: edge.span })
}

/// A label that was edited must not be overruled by the JSON beside it.
fn agree(source: &Source, label: &str, meant: &str, span: Span) -> Parsed<()> {
    let gist = |text: &str| {
        text.replace(|c: char| c.is_whitespace() || c.is_control() || "/\\".contains(c), "")
    };
    match gist(label) == gist(meant) {
        true => Ok(()),
        false => Err(source
            .error(span, "the label and `json` disagree")
            .help("change both, or delete `json`")),
    }
}

impl Reading {
    /// A transition that has yet to get its states.
    fn lower(
        &self,
        inputs: &Alphabet<InputId>,
        outputs: &Alphabet<OutputId>,
        source: &Source,
    ) -> Parsed<Transition> {
        let (span, mut body) = (self.span, Block::default());
        let mut transition = Transition::new(StateId::default(), Trigger::Otherwise, span);
        let constant = |(cell, ty): (_, &Type)| Expr::new(ExprKind::Const(cell), ty.clone(), span);
        if let Some(input) = &self.input {
            let (id, cells) = inputs.find(input, source, span)?;
            let is_given = |value: Expr| {
                let name = format!("arg{}", body.locals.len());
                let local =
                    ExprKind::Local(body.locals.push(Field::scalar(name, value.ty.clone())));
                Expr::binary(BinaryOp::Eq, Expr::new(local, value.ty.clone(), span), value)
            };
            let values = cells.into_iter().zip(inputs.signatures[id].cells()).map(constant);
            let guard = Expr::joined(BinaryOp::And, values.map(is_given).collect());
            (transition.trigger, transition.guard) = (Trigger::Input(id), guard.map(Box::new));
        }
        for output in &self.outputs {
            let (id, cells) = outputs.find(output, source, span)?;
            let args = cells.into_iter().zip(outputs.signatures[id].cells()).map(constant);
            body.statements.push(Stmt::new(StmtKind::Emit(id, args.collect()), span));
        }
        Ok(Transition { body, ..transition })
    }
}
