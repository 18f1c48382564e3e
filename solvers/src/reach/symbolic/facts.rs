//! The strongest facts, among the templates, that hold of all states seen so far.
//!
//! Taking in a state only ever weakens them, and can do so only finitely often.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::congruences::Congruences;
use super::hull::Hull;
use super::invariant::Conjunction;
use super::templates::{Templates, Thresholds};
use crate::term::Op;
use crate::{Number, Sort, Substitution, Term};

/// Variables that are equal, and their value if it has never varied.
struct Class {
    members: Vec<usize>,
    value: Option<Number>,
}

/// The greatest value seen is given up as a bound once it has risen in this many rounds.
const MOST_RISES: u32 = 2;

/// An upper bound on a form.
struct Bound {
    form: usize,
    /// The lowest of the form's thresholds that holds.
    lowest: usize,
    /// The greatest value so far, while that is worth trying.
    greatest: Option<Number>,
    /// In how many rounds it rose, and the last of them.
    rises: (u32, u32),
}

pub(super) struct Facts {
    classes: Vec<Class>,
    hull: Hull,
    congruences: Vec<Congruences>,
    bounds: Vec<Bound>,
    /// A strided variable, its first value, and what divides all its distances from that.
    strides: Vec<(usize, Number, Number)>,
    predicates: Vec<usize>,
}

impl Facts {
    pub fn of(state: &[Number], templates: &Templates, round: u32) -> Self {
        let sorts: BTreeSet<Sort> = templates.variables.iter().map(Term::sort).collect();
        let classes = sorts.into_iter().flat_map(|sort| {
            let members =
                (0..templates.variables.len()).filter(|at| templates.variables[*at].sort() == sort);
            split(&members.collect::<Vec<_>>(), state, templates)
        });
        let (strides, integers) = (templates.strided.iter().enumerate(), templates.integers(state));
        let bound = |(form, own): (usize, &Thresholds)| {
            let greatest = templates.extremes.then(|| templates.value(&own.form, state));
            Bound { form, lowest: 0, greatest, rises: (0, round) }
        };
        let mut facts = Self {
            classes: classes.collect(),
            hull: Hull::of(&templates.point(state)),
            congruences: templates
                .moduli
                .iter()
                .map(|by| Congruences::of(*by, &integers))
                .collect(),
            bounds: templates.thresholds.iter().enumerate().map(bound).collect(),
            strides: strides
                .map(|(at, term)| (at, templates.value(term, state), Number::ZERO))
                .collect(),
            predicates: (0..templates.predicates.len()).collect(),
        };
        facts.join(state, templates, round);
        facts
    }

    /// Takes a state in, and says whether that weakened the facts.
    pub fn join(&mut self, state: &[Number], templates: &Templates, round: u32) -> bool {
        let value = |term: &Term| templates.value(term, state);
        let mut weakened = false;
        for class in std::mem::take(&mut self.classes) {
            let mut values =
                class.members.iter().map(|member| value(&templates.variables[*member]));
            let first = class.value.clone().or_else(|| values.next());
            if values.all(|other| Some(other) == first) {
                self.classes.push(class);
                continue;
            }
            weakened = true;
            let parts = split(&class.members, state, templates).into_iter();
            let parts = parts.map(|part| Class {
                value: part.value.filter(|own| Some(own) == class.value.as_ref()),
                ..part
            });
            self.classes
                .extend(parts.filter(|part| part.value.is_some() || part.members.len() > 1));
        }
        weakened |= self.hull.join(&templates.point(state), &templates.dimensions);
        for congruences in &mut self.congruences {
            weakened |= congruences.join(&templates.integers(state));
        }
        self.bounds.retain_mut(|Bound { form, lowest, greatest, rises }| {
            let (own, old) = (&templates.thresholds[*form], *lowest);
            let needed = (value(&own.form), true);
            *lowest += own.bounds[old..].iter().take_while(|bound| **bound < needed).count();
            weakened |= *lowest != old;
            if greatest.as_ref().is_some_and(|greatest| *greatest < needed.0) {
                *rises = (rises.0 + u32::from(rises.1 != round), round);
                (*greatest, weakened) = (Some(needed.0).filter(|_| rises.0 < MOST_RISES), true);
            }
            *lowest < own.bounds.len() || greatest.is_some()
        });
        self.strides.retain_mut(|(at, first, stride)| {
            let divisor = stride.gcd(&(&value(&templates.strided[*at]) - first));
            weakened |= divisor != std::mem::replace(stride, divisor.clone());
            divisor != Number::ONE
        });
        let before = self.predicates.len();
        self.predicates.retain(|at| !value(&templates.predicates[*at]).is_zero());
        weakened || self.predicates.len() < before
    }

    /// The facts as formulas, without those that the equalities or a tighter bound imply.
    pub fn conjunction(&self, templates: &Templates) -> Conjunction {
        let mut equalities: Vec<(Term, Term)> =
            self.hull.equalities(&templates.dimensions).collect();
        let defines =
            |(left, right): &&(Term, Term)| left.name().is_some() && right.sort() <= left.sort();
        let mut solved: Substitution = equalities.iter().filter(defines).cloned().collect();
        for Class { members, value } in &self.classes {
            let first = solved.apply(&templates.variables[members[0]]);
            let shared = value.as_ref().map_or(first, Term::constant);
            let members = members.iter().map(|member| &templates.variables[*member]);
            let others = members
                .filter(|member| **member != shared && !templates.dimensions.contains(member));
            equalities.extend(others.map(|member| (member.clone(), shared.clone())));
        }
        let mut solved: Substitution = equalities.iter().filter(defines).cloned().collect();
        for congruences in &self.congruences {
            let wraps = |variable: &Term| {
                templates.is_below(variable, &congruences.modulus())
                    && equalities.iter().all(|it| it.0 != *variable)
            };
            let own = congruences.equalities(&templates.strided, wraps);
            equalities.extend(
                own.into_iter()
                    .map(|(left, right)| (left, solved.apply(&right)))
                    .filter(|it| !it.0.equals(&it.1).is_true()),
            );
        }
        let definitions: Vec<(Term, Term)> = equalities.iter().filter(defines).cloned().collect();
        let mut solved: Substitution = definitions.iter().cloned().collect();

        let number = Term::constant;
        let bounds = self.bounds.iter().map(|Bound { form, lowest, greatest, .. }| {
            let own = &templates.thresholds[*form];
            let exact = greatest.clone().map(|end| (end, true));
            let (end, included) = exact.unwrap_or_else(|| own.bounds[*lowest].clone());
            let form = solved.apply(&own.form);
            if included { form.le(&number(&end)) } else { form.lt(&number(&end)) }
        });
        let mut facts: Vec<Term> =
            equalities.iter().map(|(left, right)| left.equals(right)).collect();
        facts.extend(tightest(bounds));
        let strides =
            self.strides.iter().filter(|stride| !stride.2.is_zero()).map(|(at, first, stride)| {
                let remainder = |value: &Term| value.modulo(&number(stride));
                remainder(&templates.strided[*at]).equals(&remainder(&number(first)))
            });
        let predicates = self.predicates.iter().map(|at| templates.predicates[*at].clone());

        facts.extend(strides.chain(predicates).map(|fact| solved.apply(&fact)));
        facts.retain(|fact| !fact.is_true());
        Conjunction::new(facts, definitions)
    }
}

/// The variables, grouped by their values in the state.
fn split(members: &[usize], state: &[Number], templates: &Templates) -> Vec<Class> {
    let mut parts = IndexMap::<Number, Vec<usize>, FxBuildHasher>::default();
    for member in members {
        parts
            .entry(templates.value(&templates.variables[*member], state))
            .or_default()
            .push(*member);
    }
    let class = |(value, members): (Number, Vec<usize>)| Class {
        value: (!templates.variables[members[0]].is_array()).then_some(value),
        members,
    };
    parts.into_iter().map(class).collect()
}

/// For each form, its tightest bound on either side.
fn tightest(bounds: impl Iterator<Item = Term>) -> Vec<Term> {
    let mut kept = IndexMap::<_, _, FxBuildHasher>::default();
    for bound in bounds.filter(|bound| !bound.is_true()) {
        let (atom, upper) = bound.signed();
        let (form, end) = match atom.args() {
            [form, end] => (form.clone(), (end.as_number().cloned(), *atom.op() == Op::Le)),
            _ => (atom.clone(), (None, false)),
        };
        let known = kept.entry((form, upper)).or_insert((end.clone(), bound.clone()));
        if (end < known.0) == upper {
            *known = (end, bound);
        }
    }
    kept.into_values().map(|(_, bound)| bound).collect()
}
