//! The shapes of fact that are worth trying for a system, read off its comparisons.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::discovery::Shape;
use crate::reach::{Action, Role, System};
use crate::term::{Linear, Op};
use crate::{Number, Sort, Term};

/// With more dimensions than this, only equalities between two variables are looked for.
const MOST_DIMENSIONS: usize = 48;
const MOST_SHARED_DIMENSIONS: usize = 4_000;
/// Array cells count as single numbers in a system with at most this many variables.
const FEW_VARIABLES: usize = 12;
const MOST_FORMS: usize = 400;

/// A form's possible upper bounds, ascending. `false` marks a strict one.
pub(super) struct Ladder {
    pub form: Term,
    pub rungs: Vec<(Number, bool)>,
}

pub(super) struct Templates {
    pub positions: FxHashMap<Term, usize>,
    /// The variables that are no keys, single numbers before array cells.
    pub variables: Vec<Term>,
    /// The terms among which linear equalities are looked for.
    pub dimensions: Vec<Term>,
    pub ladders: Vec<Ladder>,
    /// Integer variables that may move in fixed strides.
    pub strided: Vec<Term>,
    pub predicates: Vec<Term>,
}

/// Linear forms in the order of their discovery, each with the numbers that it is compared with.
#[derive(Default)]
struct Forms {
    places: FxHashMap<Term, usize>,
    list: Vec<(Term, BTreeSet<Number>)>,
}

impl Forms {
    /// Notes that it matters where `term` crosses 0.
    fn add(&mut self, term: &Term) {
        let atom = term.widen(Sort::Real).le(&Term::int(0));
        let atom = if *atom.op() == Op::Not { &atom.args()[0] } else { &atom };
        if let ([form, bound], Op::Le | Op::Lt) = (atom.args(), atom.op()) {
            let place = *self.places.entry(form.clone()).or_insert(self.list.len());
            if place == self.list.len() {
                self.list.push((form.clone(), BTreeSet::new()));
            }
            self.list[place].1.extend(bound.as_number().cloned());
        }
    }
}

impl Templates {
    pub fn new(system: &System, shape: &Shape) -> Self {
        let (keys, rich) = (&shape.keys, shape.rich);
        let free = || {
            system.variables.iter().enumerate().filter(|(at, _)| !keys.contains(at)).map(|(_, v)| v)
        };
        let few = free().count() <= if rich { 2 * FEW_VARIABLES } else { FEW_VARIABLES };
        let (scalars, cells): (Vec<_>, Vec<_>) = free().partition(|v| few || v.role != Role::Cell);
        let single: FxHashSet<&Term> = scalars.iter().map(|variable| &variable.term).collect();
        let terms =
            Term::subterms(system.all_actions().flat_map(Action::terms).chain(&system.hints));
        let is_plain =
            |term: &Term| Linear::of(term).parts.iter().all(|part| single.contains(&part.1));

        let (mut forms, mut predicates, mut constants) =
            (Forms::default(), Vec::new(), BTreeSet::new());
        let ranged =
            system.all_actions().flat_map(|action| &action.inputs).chain(&system.variables);
        let ranges: FxHashMap<&Term, [&Number; 2]> = ranged
            .filter_map(|v| v.range.as_ref().map(|(low, high)| (&v.term, [low, high])))
            .collect();
        scalars.iter().for_each(|variable| forms.add(&variable.term));
        for (at, value) in system.all_actions().flat_map(|action| &action.updates) {
            let variable = &system.variables[*at].term;
            if single.contains(variable) {
                assigned(value, &mut FxHashSet::default(), &mut |value| {
                    constants.extend(value.as_number().map(Number::abs));
                    if is_plain(value) {
                        forms.add(&(variable - value));
                    }
                    for end in ranges.get(value).into_iter().flatten() {
                        forms.add(&(variable - &Term::number((*end).clone(), Sort::Int)));
                    }
                });
            }
        }
        for atom in terms.iter().filter(|term| matches!(term.op(), Op::Eq | Op::Le | Op::Lt)) {
            let (mut parts, bound) = (Linear::of(&atom.args()[0]).parts, &atom.args()[1]);
            parts.retain(|part| single.contains(&part.1));
            if !parts.is_empty() {
                constants.extend(bound.as_number().map(Number::abs));
                forms.add(&(&Term::sum(parts) - bound));
            }
            if rich && *atom.op() == Op::Eq && is_plain(&atom.args()[0]) {
                predicates.push(atom.not());
            }
        }
        forms.list.truncate(MOST_FORMS.max(scalars.len()));
        forms.places.retain(|_, place| *place < MOST_FORMS.max(scalars.len()));
        for steps in scalars.iter().filter(|variable| variable.role == Role::Steps) {
            for (form, _) in forms.list.clone().iter().take(MOST_FORMS / 4) {
                forms.add(&(form - &steps.term));
                forms.add(&(form + &steps.term));
            }
        }
        if scalars.len() <= if rich { 2 * FEW_VARIABLES } else { FEW_VARIABLES } {
            for (at, first) in scalars.iter().enumerate() {
                scalars[..at].iter().for_each(|second| forms.add(&(&first.term - &second.term)));
            }
        }
        if constants.len() > if rich { 24 } else { 6 } {
            constants.clear();
        }
        predicates.truncate(MOST_FORMS);

        let mut dimensions: Vec<Term> =
            scalars.iter().map(|variable| variable.term.clone()).collect();
        let whole = || scalars.iter().filter(|variable| variable.term.sort() == Sort::Int);
        if rich {
            let is_opaque = |term: &Term| match (term.op(), term.args()) {
                (Op::Mod | Op::Div, [value, by]) => is_plain(value) && by.as_number().is_some(),
                (Op::Mul, factors) => factors.iter().all(is_plain),
                _ => false,
            };
            let moduli =
                terms.iter().filter(|term| *term.op() == Op::Mod).map(|term| &term.args()[1]);
            let moduli: BTreeSet<&Number> = moduli.filter_map(Term::as_number).collect();
            let remainders = moduli.into_iter().take(2).flat_map(|by| {
                let wide =
                    whole().filter(move |v| v.range.as_ref().is_none_or(|(_, high)| high >= by));
                wide.map(|variable| variable.term.modulo(&Term::number(by.clone(), Sort::Int)))
            });
            for extra in
                terms.iter().copied().filter(|term| is_opaque(term)).cloned().chain(remainders)
            {
                if dimensions.len() < MOST_DIMENSIONS && !dimensions.contains(&extra) {
                    dimensions.push(extra);
                }
            }
        }
        // Shared facts grow one step at a time, which keeps their equalities sparse.
        if dimensions.len() > if shape.shared { MOST_SHARED_DIMENSIONS } else { MOST_DIMENSIONS } {
            dimensions.clear();
        }
        let positions = system.positions();
        let ladders = forms.list.iter().flat_map(|(form, own)| {
            let range = positions.get(form).and_then(|at| system.variables[*at].range.as_ref());
            ladders(form, own, &constants, range)
        });
        Self {
            ladders: ladders.collect(),
            variables: scalars.iter().chain(&cells).map(|variable| variable.term.clone()).collect(),
            strided: whole().filter(|_| rich).map(|variable| variable.term.clone()).collect(),
            positions,
            dimensions,
            predicates,
        }
    }

    pub fn value(&self, term: &Term, state: &[Number]) -> Number {
        term.evaluate(&|variable| state[self.positions[variable]].clone())
    }
}

/// Shows `visit` each value that an update chooses among.
fn assigned<'t>(value: &'t Term, seen: &mut FxHashSet<&'t Term>, visit: &mut dyn FnMut(&Term)) {
    match value.op() {
        _ if !seen.insert(value) => {}
        Op::Ite | Op::Case(_) => {
            value.args()[1..].iter().for_each(|arm| assigned(arm, seen, visit))
        }
        _ => visit(value),
    }
}

/// The upper bounds of a form and of its negation, short of those that its range gives.
fn ladders(
    form: &Term,
    own: &BTreeSet<Number>,
    constants: &BTreeSet<Number>,
    range: Option<&(Number, Number)>,
) -> [Ladder; 2] {
    let general = constants.iter().flat_map(|constant| [constant.clone(), -constant]);
    let marks: Vec<Number> = own.iter().cloned().chain(general).chain([Number::ZERO]).collect();
    [false, true].map(|negated| {
        let end = range.map(|(low, high)| if negated { -low } else { high.clone() });
        let around = |mark: &Number| {
            let mark = if negated { -mark } else { mark.clone() };
            match form.sort() {
                Sort::Real => vec![(mark.clone(), false), (mark, true)],
                _ => [-1, 0, 1].map(|offset| (&mark.floor() + &offset.into(), true)).into(),
            }
        };
        let rungs = marks
            .iter()
            .flat_map(around)
            .filter(|rung| end.as_ref().is_none_or(|end| rung.0 < *end));
        let rungs: BTreeSet<(Number, bool)> = rungs.collect();
        Ladder {
            form: if negated { -form } else { form.clone() },
            rungs: rungs.into_iter().collect(),
        }
    })
}
