//! Goals for the states of any machine, and for the requirements of a GraphWalker model.

use indexmap::IndexMap;

use super::goals::{Label, Marking, add, state_name};
use crate::error::{Error, Result};
use crate::model::origin::{ElementId, Origin};
use crate::model::{ComponentId, Expr, Milestone, Model};
use crate::source::Span;

/// Each leaf state is entered. In a GraphWalker model, each vertex is visited.
pub(super) fn states(model: &Model, marked: &mut Model) -> Vec<Label> {
    if let Some(origin) = Origin::of(model) {
        let vertices = origin.elements.entries().filter(|it| it.1.is_vertex);
        let goals = vertices.map(|(id, it)| {
            (format!("vertex {}", if it.name.is_empty() { &it.id } else { &it.name }), vec![id])
        });
        return visits(&origin, marked, goals.collect());
    }
    let mut labels = Vec::new();
    for (component, machine) in model.machines() {
        let mut marks = Marking::default();
        for (id, state) in machine.written().states.entries().filter(|it| machine.is_leaf(it.0)) {
            let description = format!("state {}", state_name(model, component, id));
            let goal = add(
                &mut labels,
                Label { component, transitions: Vec::new(), span: state.span, description },
            );
            marks.add(Milestone::Enters(id), goal.statement(Expr::bool(true, state.span)));
        }
        marks.put_on(&mut marked.components[component]);
    }
    labels
}

/// For each requirement, some element that names it is visited.
pub(super) fn requirements(model: &Model, marked: &mut Model) -> Result<Vec<Label>> {
    let (origin, mut named) = (Origin::of(model), IndexMap::<&str, Vec<ElementId>>::new());
    for (id, element) in origin.iter().flat_map(|it| it.elements.entries()) {
        element.requirements.iter().for_each(|it| named.entry(it).or_default().push(id));
    }
    let goals =
        Vec::from_iter(named.into_iter().map(|(name, ids)| (format!("requirement {name}"), ids)));
    match &origin {
        Some(origin) if !goals.is_empty() => Ok(visits(origin, marked, goals)),
        _ => Err(Error::Usage(
            "`--cover requirements` needs a GraphWalker model with `requirements` or `REQTAG`"
                .into(),
        )),
    }
}

/// A goal for each list of elements, which a visit to any of them reaches.
fn visits(origin: &Origin, marked: &mut Model, goals: Vec<(String, Vec<ElementId>)>) -> Vec<Label> {
    let (component, mut labels, mut marks) =
        (ComponentId::default(), Vec::new(), Marking::default());
    let mut through = IndexMap::<ElementId, Vec<_>>::new();
    for (id, it) in origin.traversals.entries() {
        // A walk that leaves a shared vertex has jumped to it, if it did not come by an edge.
        let source = it.source.filter(|it| origin.elements[*it].peer.is_some());
        [it.edge, source, Some(it.target)]
            .into_iter()
            .flatten()
            .for_each(|it| through.entry(it).or_default().push(id));
    }
    for (description, elements) in goals {
        let transitions =
            Vec::from_iter(elements.iter().filter_map(|it| through.get(it)).flatten().copied());
        let span = origin.elements[elements[0]].span;
        let goal = add(
            &mut labels,
            Label { component, transitions: transitions.clone(), span, description },
        );
        let probe = goal.statement(Expr::bool(true, Span::default()));
        transitions.iter().for_each(|id| marks.add(Milestone::Takes(*id), probe.clone()));
        if origin.start.is_some_and(|it| elements.contains(&it)) {
            marked.components[component].init.statements.push(probe);
        }
    }
    marks.put_on(&mut marked.components[component]);
    labels
}
