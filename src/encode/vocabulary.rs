//! Numbers for what two models may both send or receive.

use std::collections::BTreeSet;

use distinguo_solvers::{Sort, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::data::{Part, spelling};
use super::layout::sort;
use super::texts::Texts;
use crate::model::{Field, Model, Signature, Type};

/// The position of a number in a message, and whether it is a real.
pub(super) type Cell = (usize, bool);

pub(super) fn own_cells(signature: &Signature) -> impl Iterator<Item = Cell> {
    signature.cells().map(|ty| sort(ty) == Sort::Real).enumerate()
}

/// An argument's shape, whether it holds numbers, and whether it holds Booleans.
type Kind = (Vec<usize>, bool, bool);

/// Numbers for visible outputs, such that two messages are equal exactly if their numbers are.
#[derive(Default)]
pub(super) struct Vocabulary {
    /// By name, whether it is periodic, and each argument's kind.
    symbols: FxHashMap<(String, bool, Vec<Kind>), i64>,
    enum_values: FxHashMap<String, i64>,
    pub texts: Texts,
    /// The outputs that some model sends with a string or a structure. All models spell them in full.
    spelt: FxHashSet<String>,
    /// The cell for each part of such a message.
    parts: FxHashMap<Vec<Part>, usize>,
    /// Those of these cells that are in use.
    pub spelt_cells: BTreeSet<Cell>,
    /// How many variables have been bound by quantifiers, sums and loops.
    pub binders: usize,
    /// How many variables stand for choices.
    pub choices: usize,
}

impl Vocabulary {
    pub fn new<'m>(models: impl Iterator<Item = &'m Model>) -> Self {
        let outputs = models.flat_map(|model| model.last().outputs.iter());
        Self {
            spelt: outputs.filter(|it| it.has_data()).map(|it| it.name.clone()).collect(),
            ..Self::default()
        }
    }

    /// The message's symbol, which is above 0, and its cells.
    pub fn spell(&mut self, signature: &Signature, cells: &[Term]) -> (i64, Vec<(Cell, Term)>) {
        let is_spelt = self.spelt.contains(&signature.name);
        let kind =
            |field: &Field| (field.shape.clone(), field.ty.is_numeric(), field.ty == Type::Bool);
        let key = (
            signature.name.clone(),
            signature.periodic,
            if is_spelt {
                vec![Kind::default(); signature.arguments().count()]
            } else {
                signature.fields.iter().map(kind).collect()
            },
        );
        let next = self.symbols.len() as i64 + 1;
        let symbol = *self.symbols.entry(key).or_insert(next);
        if !is_spelt {
            let cells =
                cells.iter().zip(signature.cells()).map(|(cell, ty)| self.spell_cell(cell, ty));
            return (symbol, own_cells(signature).zip(cells).collect());
        }
        let place = |(path, number): (Vec<Part>, Term)| {
            let next = self.parts.len();
            let cell = (*self.parts.entry(path).or_insert(next), number.sort() == Sort::Real);
            self.spelt_cells.insert(cell);
            (cell, number)
        };
        (symbol, spelling(&mut self.texts, cells, signature).into_iter().map(place).collect())
    }

    fn spell_cell(&mut self, cell: &Term, ty: &Type) -> Term {
        let Type::Enum(names) = ty else { return cell.clone() };
        let code = |name: &String| {
            let next = self.enum_values.len() as i64;
            *self.enum_values.entry(name.clone()).or_insert(next)
        };
        let moved = (0..).zip(names.values.iter().map(code)).filter(|(key, code)| key != code);
        cell.case(moved.map(|(key, code)| (key, Term::int(code))), cell)
    }
}
