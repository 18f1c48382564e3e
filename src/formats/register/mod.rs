//! Register automata in the XML of RALib and the Automata Wiki.

mod guard;
mod lower;
mod reals;
mod xml;

use distinguo_solvers::Number;

use crate::error::Result;
use crate::model::Machine;
use crate::source::{Source, Span};
use guard::Guard;

pub(crate) fn read(source: &Source, name: &str) -> Result<Machine> {
    lower::machine(&xml::read(source)?, source, name)
}

/// A file with its names resolved. Everything refers to everything else by position.
struct Automaton {
    inputs: Vec<Symbol>,
    outputs: Vec<Symbol>,
    registers: Vec<Register>,
    locations: Vec<Location>,
    initial: usize,
}

/// What a type's label says of its values.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Domain {
    Integers,
    Reals,
    /// A label of the file's own, such as `uid`.
    Unsaid,
}

impl Domain {
    fn of(label: Option<&str>) -> Self {
        let name = label.unwrap_or_default().trim().trim_start_matches("java.lang.");
        match &*name.to_lowercase() {
            "int" | "integer" | "long" | "short" | "byte" => Self::Integers,
            "double" | "float" | "real" | "rational" | "decimal" | "bigdecimal" => Self::Reals,
            _ => Self::Unsaid,
        }
    }
}

struct Symbol {
    name: String,
    params: Vec<String>,
    /// One for each parameter.
    domains: Vec<Domain>,
    span: Span,
}

struct Register {
    name: String,
    initial: Number,
    domain: Domain,
    span: Span,
}

struct Location {
    name: String,
    takes_input: bool,
    /// In the order in which they are tried.
    edges: Vec<Edge>,
    span: Span,
}

/// An input or an output transition of the file: half a step.
struct Edge {
    symbol: usize,
    /// The names that an input transition gives to its parameters.
    binders: Vec<String>,
    guard: Guard,
    /// Simultaneous.
    assignments: Vec<(usize, Operand)>,
    /// What an output transition sends, in terms of the registers before its assignments.
    sent: Vec<Operand>,
    target: usize,
    span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Operand {
    Constant(Number),
    Register(usize),
    Parameter(usize),
}

impl Operand {
    /// The value of this operand after the assignments, in terms of the values before them.
    fn after(&self, assignments: &[(usize, Operand)]) -> Operand {
        let assigned = assignments.iter().find(|(to, _)| *self == Self::Register(*to));
        assigned.map_or(self, |(_, value)| value).clone()
    }
}
