//! A register automaton as its file has it.

use distinguo_solvers::Number;

use super::guard::{Guard, Operand};
use crate::source::Span;

/// A file with its names resolved. Everything refers to everything else by position.
pub(super) struct Automaton {
    pub inputs: Vec<Symbol>,
    pub outputs: Vec<Symbol>,
    pub registers: Vec<Register>,
    pub constants: Vec<Number>,
    pub locations: Vec<Location>,
    pub initial: usize,
}

/// What a type's label says of its values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Domain {
    Integers,
    Reals,
    /// A label of the file's own, such as `uid`.
    Unsaid,
}

impl Domain {
    pub fn of(label: Option<&str>) -> Self {
        let name = label.unwrap_or_default().trim().trim_start_matches("java.lang.");
        match &*name.to_lowercase() {
            "int" | "integer" | "long" | "short" | "byte" => Self::Integers,
            "double" | "float" | "real" | "rational" | "decimal" | "bigdecimal" => Self::Reals,
            _ => Self::Unsaid,
        }
    }
}

pub(super) struct Symbol {
    pub name: String,
    pub params: Vec<String>,
    /// One for each parameter.
    pub domains: Vec<Domain>,
    pub span: Span,
}

pub(super) struct Register {
    pub name: String,
    pub initial: Number,
    pub domain: Domain,
    pub span: Span,
}

pub(super) struct Location {
    pub name: String,
    pub takes_input: bool,
    /// In the order in which they are tried.
    pub edges: Vec<Edge>,
    pub span: Span,
}

/// An input or an output transition of the file: half a step.
pub(super) struct Edge {
    pub symbol: usize,
    /// The names that an input transition gives to its parameters.
    pub binders: Vec<String>,
    pub guard: Guard,
    /// Simultaneous.
    pub assignments: Vec<(usize, Operand)>,
    /// What an output transition sends, in terms of the registers before its assignments.
    pub sent: Vec<Operand>,
    pub target: usize,
    pub span: Span,
}
