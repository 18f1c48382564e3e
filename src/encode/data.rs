//! Messages whose arguments have a structure: passing them on, and comparing them. This mirrors
//! [`Signature::message`] and [`Signature::accept`].

use std::collections::BTreeMap;

use distinguo_solvers::Term;

use super::texts::Texts;
use super::values::{constant, convert};
use crate::model::{Signature, Tree, Type, Whole};

/// An argument, with the position and the type of each cell.
type Shape<'s> = Tree<(usize, &'s Type)>;

/// Each argument, with the position of its first cell among those of the message.
fn arguments(signature: &Signature) -> Vec<(usize, Shape<'_>)> {
    let start = |next: &mut usize, cells: usize| std::mem::replace(next, *next + cells);
    signature.arguments().scan(0, |next, it| Some((start(next, it.cells()), it.tree()))).collect()
}

fn is_set(cell: &Term) -> Term {
    cell.equals(&Term::int(0)).not()
}

fn reaches(length: &Term, at: usize) -> Term {
    length.gt(&Term::int(at as i64))
}

/// [`convert`], where an enum value and the string of its name are one.
pub(super) fn convert_cell(
    texts: &mut Texts,
    value: &Term,
    from: &Type,
    to: &Type,
) -> (Term, Term) {
    match (from, to) {
        (Type::Enum(own), Type::Text) => {
            let names: Vec<_> = (0..).zip(own.values.iter().map(|name| texts.of(name))).collect();
            (value.case(names, &Term::int(0)), Term::bool(true))
        }
        (Type::Text, Type::Enum(other)) => {
            let tests: Vec<Term> =
                other.values.iter().map(|name| value.equals(&texts.of(name))).collect();
            let position = (0..)
                .zip(&tests)
                .fold(Term::int(0), |rest, (at, it)| it.ite(&Term::int(at), &rest));
            (position, Term::any(tests))
        }
        _ => convert(value, from, to),
    }
}

/// The cells of a message as its receiver declares them, with those that are not in use blank, and
/// the condition that they fit.
pub(super) fn accept(
    texts: &mut Texts,
    cells: &[Term],
    from: &Signature,
    to: &Signature,
) -> (Vec<Term>, Term) {
    let (own, others) = (arguments(from), arguments(to));
    let mut accepted: Vec<Term> = to.cells().map(|ty| constant(&ty.blank())).collect();
    if own.len() != others.len() || from.periodic != to.periodic {
        return (accepted, Term::bool(false));
    }
    if let Some((period, given)) = accepted.last_mut().zip(cells.last()).filter(|_| to.periodic) {
        *period = given.clone();
    }
    let fits = own.iter().zip(&others).map(|((start, from), (first, to))| {
        Passing { texts, from: &cells[*start..], to: &mut accepted[*first..] }.pass(
            from,
            to,
            &Term::bool(true),
        )
    });
    let fits = Term::all(fits.collect::<Vec<_>>());
    (accepted, fits)
}

/// That no map among the arguments has a key twice.
pub(super) fn has_distinct_keys(texts: &mut Texts, cells: &[Term], signature: &Signature) -> Term {
    let each = arguments(signature)
        .into_iter()
        .map(|(start, shape)| distinct(texts, &cells[start..], &shape));
    Term::all(each.collect::<Vec<_>>())
}

/// The same for a variable, whose cells are at the start of `cells`.
pub(super) fn holds_distinct_keys(texts: &mut Texts, cells: &[Term], variable: &Whole) -> Term {
    distinct(texts, cells, &variable.tree())
}

/// A map that is not in use counts too, which only rules out cells that nobody reads.
fn distinct(texts: &mut Texts, cells: &[Term], shape: &Shape) -> Term {
    let parts: Vec<&Shape> = match shape {
        Tree::Scalar(_) => Vec::new(),
        Tree::Array(parts, _) | Tree::Struct(_, parts) | Tree::List(_, parts) => {
            parts.iter().collect()
        }
        Tree::Optional(_, item) => vec![item],
        Tree::Map(_, entries) => entries.iter().flat_map(|entry| [&entry.0, &entry.1]).collect(),
    };
    let mut tests: Vec<Term> = parts.into_iter().map(|part| distinct(texts, cells, part)).collect();
    if let Tree::Map((length, _), entries) = shape {
        let keys: Vec<Spelling> =
            entries.iter().map(|entry| spell(texts, cells, &entry.0)).collect();
        for (at, key) in keys.iter().enumerate() {
            let same = |other: &Spelling| {
                Term::all(key.values().zip(other.values()).map(|(a, b)| a.equals(b)))
            };
            tests.push(
                reaches(&cells[*length], at).and(&Term::any(keys[..at].iter().map(same))).not(),
            );
        }
    }
    Term::all(tests)
}

struct Passing<'p> {
    texts: &'p mut Texts,
    from: &'p [Term],
    to: &'p mut [Term],
}

impl Passing<'_> {
    fn set(&mut self, at: usize, used: &Term, value: &Term) {
        self.to[at] = used.ite(value, &self.to[at]);
    }

    /// That the value is an array or a list, its length, and its items.
    fn items<'s>(&self, shape: &'s Shape<'s>) -> (Term, Term, &'s [Shape<'s>]) {
        match shape {
            Tree::Array(items, _) => (Term::bool(true), Term::int(items.len() as i64), items),
            Tree::List((length, _), items) => (Term::bool(true), self.from[*length].clone(), items),
            Tree::Optional((there, _), item) => {
                let (is_list, length, items) = self.items(item);
                (is_set(&self.from[*there]).and(&is_list), length, items)
            }
            _ => (Term::bool(false), Term::int(0), &[]),
        }
    }

    /// Copies a value where it is in use, and gives the condition that it fits there.
    fn pass(&mut self, from: &Shape, to: &Shape, used: &Term) -> Term {
        let mut fits = Vec::new();
        match (from, to) {
            (Tree::Optional((there, _), item), _) => {
                let there = is_set(&self.from[*there]);
                fits.push(self.pass(item, to, &used.and(&there)));
                fits.extend((!matches!(to, Tree::Optional(..))).then_some(there));
            }
            (_, Tree::Optional((there, _), item)) => {
                self.set(*there, used, &Term::int(1));
                fits.push(self.pass(from, item, used));
            }
            (Tree::Scalar((at, own)), Tree::Scalar((place, ty))) => {
                let (value, is_one) = convert_cell(self.texts, &self.from[*at], own, ty);
                self.set(*place, used, &value);
                fits.push(is_one);
            }
            (Tree::Struct(own, fields), Tree::Struct(ty, places))
                if fields.len() == places.len() =>
            {
                for ((name, _), place) in ty.fields.iter().zip(places) {
                    let at = own.fields.iter().position(|field| field.0 == *name);
                    fits.push(
                        at.map_or(Term::bool(false), |at| self.pass(&fields[at], place, used)),
                    );
                }
            }
            (Tree::Array(..) | Tree::List(..), Tree::Array(places, _) | Tree::List(_, places)) => {
                let ((_, length, items), room) = (self.items(from), Term::int(places.len() as i64));
                if let Tree::List((at, _), _) = to {
                    self.set(*at, used, &length);
                    fits.extend((items.len() > places.len()).then(|| length.le(&room)));
                } else {
                    fits.push(length.equals(&room));
                }
                for (at, (item, place)) in items.iter().zip(places).enumerate() {
                    fits.push(self.pass(item, place, &used.and(&reaches(&length, at))));
                }
            }
            (Tree::Map((length, _), entries), Tree::Map((at, _), places)) => {
                let length = self.from[*length].clone();
                self.set(*at, used, &length);
                fits.extend(
                    (entries.len() > places.len())
                        .then(|| length.le(&Term::int(places.len() as i64))),
                );
                for (at, (entry, place)) in entries.iter().zip(places).enumerate() {
                    let used = used.and(&reaches(&length, at));
                    fits.extend([
                        self.pass(&entry.0, &place.0, &used),
                        self.pass(&entry.1, &place.1, &used),
                    ]);
                }
            }
            (Tree::Array(..) | Tree::List(..), Tree::Map((at, _), places)) => {
                let (_, length, items) = self.items(from);
                self.set(*at, used, &length);
                fits.push(length.le(&Term::int(places.len() as i64)));
                for (at, (item, place)) in items.iter().zip(places).enumerate() {
                    let (used, (is_list, two, pair)) =
                        (used.and(&reaches(&length, at)), self.items(item));
                    fits.push(used.implies(&is_list.and(&two.equals(&Term::int(2)))));
                    if let [key, value, ..] = pair {
                        fits.extend([
                            self.pass(key, &place.0, &used),
                            self.pass(value, &place.1, &used),
                        ]);
                    }
                }
                fits.push(distinct(self.texts, self.to, to));
            }
            _ => fits.push(Term::bool(false)),
        }
        used.implies(&Term::all(fits))
    }
}

/// A step from a value to one of its parts, or to a number that describes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Part {
    /// Which kind of value it is; 0 for `none`.
    Kind,
    /// A single value, or how many parts there are.
    Own,
    Item(usize),
    Field(String),
}

/// Numbers for a value, whatever its type. Two values are equal exactly if their numbers are, where
/// one that is missing is 0.
pub(super) type Spelling = BTreeMap<Vec<Part>, Term>;

/// The spelling of the arguments and the period.
pub(super) fn spelling(texts: &mut Texts, cells: &[Term], signature: &Signature) -> Spelling {
    let mut all = Spelling::from_iter(
        cells.last().filter(|_| signature.periodic).map(|it| (vec![Part::Own], it.clone())),
    );
    for (at, (start, shape)) in arguments(signature).iter().enumerate() {
        all.extend(within(Part::Item(at), spell(texts, &cells[*start..], shape)));
    }
    all
}

fn within(part: Part, spelling: Spelling) -> impl Iterator<Item = (Vec<Part>, Term)> {
    spelling.into_iter().map(move |(path, number)| ([vec![part.clone()], path].concat(), number))
}

fn only_if(used: &Term, spelling: Spelling) -> Spelling {
    spelling.into_iter().map(|(path, number)| (path, used.ite(&number, &Term::int(0)))).collect()
}

fn spell(texts: &mut Texts, cells: &[Term], shape: &Shape) -> Spelling {
    let mut parts = Spelling::new();
    let (kind, own) = match shape {
        Tree::Optional((there, _), item) => {
            return only_if(&is_set(&cells[*there]), spell(texts, cells, item));
        }
        Tree::Scalar((at, Type::Bool)) => (1, cells[*at].clone()),
        Tree::Scalar((at, ty)) if ty.is_numeric() => (2, cells[*at].clone()),
        Tree::Scalar((at, ty)) => (3, convert_cell(texts, &cells[*at], ty, &Type::Text).0),
        Tree::Array(items, _) | Tree::List(_, items) => {
            let length = match shape {
                Tree::List((length, _), _) => cells[*length].clone(),
                _ => Term::int(items.len() as i64),
            };
            for (at, item) in items.iter().enumerate() {
                parts.extend(within(
                    Part::Item(at),
                    only_if(&reaches(&length, at), spell(texts, cells, item)),
                ));
            }
            (4, length)
        }
        Tree::Struct(ty, fields) => {
            for ((name, _), field) in ty.fields.iter().zip(fields) {
                // A field that is `none` is not a field that is missing.
                parts.insert(vec![Part::Field(name.clone())], Term::int(1));
                parts.extend(within(Part::Field(name.clone()), spell(texts, cells, field)));
            }
            (5, Term::int(0))
        }
        Tree::Map((length, _), entries) => {
            let entries =
                entries.iter().map(|it| [&it.0, &it.1].map(|part| spell(texts, cells, part)));
            parts = sorted(&cells[*length], &entries.collect::<Vec<_>>());
            (6, cells[*length].clone())
        }
    };
    parts.extend([(vec![Part::Kind], Term::int(kind)), (vec![Part::Own], own)]);
    parts
}

/// The entries of a map in the order of their keys' spellings, which does not depend on their type.
fn sorted(length: &Term, entries: &[[Spelling; 2]]) -> Spelling {
    let is_less = |a: &Spelling, b: &Spelling| {
        let numbers = a.values().zip(b.values()).rev();
        numbers.fold(Term::bool(false), |rest, (a, b)| a.lt(b).or(&a.equals(b).and(&rest)))
    };
    let mut all = Spelling::new();
    for (at, entry) in entries.iter().enumerate() {
        let others = entries.iter().enumerate().filter(|other| other.0 != at);
        let before =
            others.map(|(at, other)| reaches(length, at).and(&is_less(&other[0], &entry[0])));
        let rank =
            before.fold(Term::int(0), |sum, it| &sum + &it.ite(&Term::int(1), &Term::int(0)));
        for place in 0..entries.len() {
            let is_here = reaches(length, at).and(&rank.equals(&Term::int(place as i64)));
            for (side, spelling) in entry.iter().enumerate() {
                for (path, number) in within(Part::Item(2 * place + side), spelling.clone()) {
                    let slot = all.entry(path).or_insert_with(|| Term::int(0));
                    *slot = is_here.ite(&number, slot);
                }
            }
        }
    }
    all
}
