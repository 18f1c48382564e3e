//! From a statechart to a machine that runs it.
//!
//! A flat chart is a machine already. Any other keeps its active states in one variable for each
//! state with alternatives inside, so parallel regions add up and are never multiplied. Each trigger
//! has one transition, whose code is the algorithm of SCXML's appendix D, worked out for that trigger.

mod clocks;
mod code;
mod flat;
mod layout;
mod macrostep;
mod microstep;
mod moves;
mod routes;
mod triggers;

use std::sync::Arc;

use crate::error::{Parsed, Result};
use crate::ids::IdVec;
use crate::model::hierarchy::Hierarchy;
use crate::model::{Chart, Machine, Model, Signature};
use crate::source::Span;

/// `written` has a state for each node, and a transition for each arrow.
pub(crate) fn lower(written: Machine, hierarchy: Hierarchy) -> Parsed<Machine> {
    let chart = Chart { written, hierarchy, regions: IdVec::default() };
    routes::check(&chart)?;
    let (machine, regions) = match flat::is_flat(&chart) {
        true => (flat::lower(&chart), IdVec::default()),
        false => triggers::lower(chart.clone())?,
    };
    Ok(Machine { chart: Some(Arc::new(Chart { regions, ..chart })), ..machine })
}

impl Model {
    /// SCXML and XState take any event, so such a model gets an input for each of these too.
    pub(crate) fn hearing(self, events: impl IntoIterator<Item = String>) -> Result<Self> {
        let open = self.first().nested().filter(|it| it.hierarchy.dialect.is_executable());
        let Some(Chart { mut written, hierarchy, .. }) = open.cloned() else { return Ok(self) };
        let mut known =
            std::collections::BTreeSet::from_iter(written.inputs.iter().map(|it| it.name.clone()));
        for event in events.into_iter().filter(|it| known.insert(it.clone())) {
            written.inputs.push(Signature::plain(event, Span::default()));
        }
        written.params.clone_from(&self.first().params);
        Ok(Self { components: [lower(written, hierarchy)?].into_iter().collect(), ..self })
    }
}
