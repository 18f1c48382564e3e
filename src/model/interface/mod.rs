//! Interfaces: for each input of a model, the time words that a test may send.
//!
//! A time word is one number for each axis of its signal: the cells of the input, its period if it
//! has one, and last its time of arrival.

mod automaton;
mod domain;

pub(crate) use automaton::{Automaton, Cue, Partition, Segment, Sight};
use distinguo_solvers::Number;
pub(crate) use domain::{Axis, AxisRole, Domain, End, Range};

use super::{InputId, Signature, Type};
use crate::ids::IdVec;
use crate::source::Span;

/// A signal for each input of the model.
pub(crate) type Interface = IdVec<InputId, Signal>;

#[derive(Clone, Debug)]
pub(crate) struct Signal {
    pub axes: Vec<Axis>,
    /// The time of arrival counts from the latest of these, or from the start of the test. With
    /// none, it is the state clock of the machine that takes the input.
    pub since: Vec<Cue>,
    /// How far "just past" a bound of time or period is, if the file says so.
    pub step: Option<Number>,
    pub automaton: Automaton,
    /// The input's field: one class for each chain that covers the automaton.
    pub classes: Vec<Class>,
}

#[derive(Clone, Debug)]
pub(crate) struct Class {
    /// Of the segments of its chain.
    pub labels: Vec<String>,
    pub abnormal: bool,
    pub needs: Vec<Cue>,
    /// By axis.
    pub domains: Vec<Domain>,
    /// Of the last segment of its chain.
    pub span: Span,
}

impl Class {
    /// The class of a chain, where `normal` has the domains that no segment replaces.
    pub fn of(chain: &[&Segment], normal: &[Domain]) -> Self {
        let mut domains = normal.to_vec();
        for (axis, domain) in chain.iter().flat_map(|segment| &segment.domains) {
            domains[*axis] = domain.clone();
        }
        let labels = chain.iter().map(|segment| segment.label.clone());
        Self {
            labels: labels.filter(|label| !label.is_empty()).collect(),
            abnormal: chain.iter().any(|segment| segment.abnormal),
            needs: chain.iter().flat_map(|segment| segment.needs.clone()).collect(),
            domains,
            span: chain.last().map(|segment| segment.span).unwrap_or_default(),
        }
    }

    /// Such as `rpm.too_large`.
    pub fn name(&self) -> String {
        if self.labels.is_empty() { "normal".into() } else { self.labels.join(".") }
    }
}

impl Signal {
    pub fn axes_of(input: &Signature) -> Vec<Axis> {
        let mut axes = Vec::new();
        for field in &input.fields {
            let role = if field.shape.is_empty() && field.column.is_none() && field.ty != Type::Text
            {
                AxisRole::Argument
            } else {
                AxisRole::Cell
            };
            let axis = |cell| Axis { name: field.cell_name(cell), ty: field.ty.clone(), role };
            axes.extend((0..field.cells()).map(axis));
        }
        if input.periodic {
            axes.push(Axis { name: "period".into(), ty: Type::Period, role: AxisRole::Period });
        }
        axes.push(Axis { name: "time".into(), ty: Type::Real, role: AxisRole::Time });
        axes
    }

    /// The classes of an argument that the interface does not mention: its range, or each of its
    /// named values.
    pub fn classes_of_type(axis: &Axis) -> Vec<(String, Domain)> {
        let single = |position: i64| {
            let value = Number::from(position);
            (axis.ty.value(&value).to_string(), axis.domain([Range::between(value.clone(), value)]))
        };
        match &axis.ty {
            _ if axis.role != AxisRole::Argument => Vec::new(),
            Type::Range(..) => vec![("valid".into(), axis.declared())],
            Type::Bool => (0..2).map(single).collect(),
            Type::Enum(names) => (0..names.values.len() as i64).map(single).collect(),
            Type::Int | Type::Real | Type::Period | Type::Text => Vec::new(),
        }
    }

    /// The signal of an input about which nothing is known but its declaration.
    pub fn declared(input: &Signature) -> Self {
        let axes = Self::axes_of(input);
        let normal: Vec<Domain> = axes.iter().map(Axis::declared).collect();
        let classes = axes.iter().map(Self::classes_of_type).enumerate();
        let classes = classes.filter(|(_, named)| !named.is_empty()).collect();
        let automaton = Automaton::derived(&axes, &normal, &classes, input.span);
        let chains = automaton.cover().unwrap_or_default();
        let classes = chains.iter().map(|chain| Class::of(chain, &normal)).collect();
        Self { axes, since: Vec::new(), step: None, automaton, classes }
    }
}
