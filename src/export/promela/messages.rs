//! Messages and params as integers that mean the same to every machine. Machines agree on values
//! by name, while each numbers the values of its enums in its own order.

use std::mem::{Discriminant, discriminant};

use rustc_hash::FxHashMap;

use super::code::Code;
use super::value::{LIMIT, Value, extent};
use crate::model::{Signature, Type};

/// How the infinite parts of a model are made finite. Both cuts only leave out arguments and
/// moments, and nothing is rounded, so what Spin finds is a run of the model.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cuts {
    /// The values tried where a type has no bounds.
    pub range: (i64, i64),
    /// The ticks in a unit of time, and the steps in 1 for every other real.
    pub ticks: i64,
}

/// How one value is passed between machines that may each give it another type.
#[derive(Clone, Debug, Default)]
pub(super) struct Cell {
    scaled: bool,
    /// The enum values of all those types.
    names: Vec<String>,
}

impl Cell {
    pub fn admit(&mut self, ty: &Type) {
        self.scaled |= ty.is_real();
        if let Type::Enum(own) = ty {
            let new: Vec<&String> = own.values.iter().filter(|v| !self.names.contains(v)).collect();
            self.names.extend(new.into_iter().cloned());
        }
    }

    /// The numbers that are tried to cover the type, and whether they do cover it.
    pub fn domain(&self, ty: &Type, cuts: Cuts) -> ((i64, i64), bool) {
        let ((low, high), complete) = match extent(ty) {
            _ if matches!(ty, Type::Enum(_)) => ((0, self.names.len() as i64 - 1), true),
            whole @ (_, true) => whole,
            ((low, high), false) => {
                ((cuts.range.0.clamp(low, high), cuts.range.1.clamp(low, high)), false)
            }
        };
        let scale = |bound: i64| if self.scaled { bound * cuts.ticks } else { bound };
        let [low, high] = [low, high].map(|bound| scale(bound).clamp(-LIMIT, LIMIT));
        ((low, high), complete && !self.scaled)
    }

    /// Some value of the type.
    pub fn example(&self, ty: &Type, cuts: Cuts) -> Value {
        match self.renumbered(ty) {
            Some(own) => positions(own, &self.names).swap_remove(0),
            None => Value::integer(self.domain(ty, cuts).0.0),
        }
    }

    /// `None` if the type's own numbering serves.
    fn renumbered<'t>(&self, ty: &'t Type) -> Option<&'t [String]> {
        match ty {
            Type::Enum(own) if !self.names.starts_with(&own.values) => Some(&own.values),
            _ => None,
        }
    }

    pub fn send(&self, value: Value, ty: &Type, ticks: i64, checks: &mut Vec<Code>) -> Value {
        match self.renumbered(ty) {
            Some(own) => value.select(&positions(own, &self.names), 0),
            None => value.scale(self.scaled, ticks, checks).storable(checks),
        }
    }

    /// What was sent as a value of the type, and the conditions under which it is one.
    pub fn receive(&self, sent: &Value, ty: &Type, ticks: i64, fits: &mut Vec<String>) -> Value {
        let mut value = Value { scaled: self.scaled, ..sent.clone() };
        if let Some(own) = self.renumbered(ty) {
            value = value.select(&positions(&self.names, own), 0);
        } else if self.scaled && !ty.is_real() {
            fits.push(format!("{} % {ticks} == 0", sent.text));
            let range = (sent.low / ticks, sent.high / ticks);
            value = Value::new(format!("({} / {ticks})", sent.text), range);
        }
        fits.extend(value.belongs(ty));
        let (low, high) = extent(ty).0;
        Value { low: value.low.clamp(low, high), high: value.high.clamp(low, high), ..value }
    }
}

/// Where each name stands among the others, or -1.
fn positions(names: &[String], among: &[String]) -> Vec<Value> {
    let position = |name| among.iter().position(|other| other == name).map_or(-1, |at| at as i64);
    names.iter().map(position).map(Value::integer).collect()
}

/// Types that can have values in common are of one kind.
pub(super) type Kind = Discriminant<Type>;

pub(super) fn kind(ty: &Type) -> Kind {
    discriminant(if ty.is_numeric() { &Type::Int } else { ty })
}

/// What two signatures share if a message can fit both.
type Form = (String, Vec<(Vec<usize>, Kind)>, bool);

fn form(signature: &Signature) -> Form {
    let fields = signature.fields.iter().map(|field| (field.shape.clone(), kind(&field.ty)));
    (signature.name.clone(), fields.collect(), signature.periodic)
}

/// Numbers the messages of all machines.
#[derive(Debug, Default)]
pub(super) struct Alphabet {
    numbers: FxHashMap<Form, usize>,
    cells: Vec<Vec<Cell>>,
}

impl Alphabet {
    pub fn admit(&mut self, signature: &Signature) {
        let number = *self.numbers.entry(form(signature)).or_insert_with(|| {
            self.cells.push(vec![Cell::default(); signature.cells().count()]);
            self.cells.len() - 1
        });
        self.cells[number].iter_mut().zip(signature.cells()).for_each(|(cell, ty)| cell.admit(ty));
    }

    /// The number and the cells of an admitted signature.
    pub fn message(&self, signature: &Signature) -> (usize, &[Cell]) {
        let number = self.numbers[&form(signature)];
        (number, &self.cells[number])
    }
}
