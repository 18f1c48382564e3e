//! Model-based projection (Komuravelli, Gurfinkel and Chaki, 2014): the part of a formula that one
//! solution lies in, as literals without some of its variables.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::term::{Linear, Op, Valuation};
use crate::{Number, Sort, Term};

/// Comparisons and their negations that hold of the values, and imply the formulas.
pub(super) fn implicant(formulas: &[Term], values: &mut Valuation) -> Vec<Term> {
    let (literals, explained, resolved) = Default::default();
    let mut reasons = Reasons { values, literals, explained, resolved };
    formulas.iter().for_each(|formula| reasons.explain(formula));
    reasons.literals
}

struct Reasons<'v> {
    values: &'v mut Valuation,
    literals: Vec<Term>,
    /// The formulas whose truth or falsehood the literals imply.
    explained: FxHashSet<Term>,
    resolved: FxHashMap<Term, Term>,
}

impl Reasons<'_> {
    fn explain(&mut self, formula: &Term) {
        let formula = formula.signed().0;
        if !self.explained.insert(formula.clone()) {
            return;
        }
        let (args, holds) = (formula.args(), self.values.holds(formula));
        match formula.op() {
            Op::And | Op::Or if holds == (*formula.op() == Op::And) => {
                args.iter().for_each(|arg| self.explain(arg));
            }
            Op::And | Op::Or => {
                let deciding = args.iter().filter(|arg| self.values.holds(arg) == holds);
                let is_new = |arg: &&Term| !self.explained.contains(arg.signed().0);
                if let Some(reason) = deciding.min_by_key(is_new) {
                    self.explain(reason);
                }
            }
            Op::Ite | Op::Case(_) => {
                let arm = self.arm(formula);
                self.explain(arm);
            }
            _ if formula.is_comparison() => match formula.map_args(|side| self.resolve(side)) {
                plain if plain != *formula => self.explain(&plain),
                plain => self.literals.push(if holds { plain } else { plain.not() }),
            },
            _ => {}
        }
    }

    /// The arm that a choice takes, once that is explained.
    fn arm<'t>(&mut self, choice: &'t Term) -> &'t Term {
        let args = choice.args();
        let Op::Case(keys) = choice.op() else {
            self.explain(&args[0]);
            return &args[if self.values.holds(&args[0]) { 1 } else { 2 }];
        };
        let value = self.values.value(&args[0]).to_i64().filter(|value| keys.contains(value));
        for key in value.map_or(keys.to_vec(), |value| vec![value]) {
            self.explain(&args[0].equals(&Term::int(key)));
        }
        value.map_or(&args[1], |value| choice.arm(value))
    }

    /// A number without its choices.
    fn resolve(&mut self, term: &Term) -> Term {
        if let Some(known) = self.resolved.get(term) {
            return known.clone();
        }
        let plain = match term.op() {
            Op::Ite | Op::Case(_) => {
                let arm = self.arm(term);
                self.resolve(arm)
            }
            _ => term.map_args(|arg| self.resolve(arg)),
        };
        self.resolved.insert(term.clone(), plain.clone());
        plain
    }
}

/// What a literal says of a variable: how it compares with `value`.
struct Bound {
    value: Term,
    is_lower: bool,
    is_strict: bool,
    is_equality: bool,
}

/// Literals without the variable that hold of the values, and imply that it has a value at which
/// the given literals hold.
pub(super) fn project(literals: Vec<Term>, variable: &Term, values: &mut Valuation) -> Vec<Term> {
    let (own, mut rest): (Vec<Term>, Vec<Term>) =
        literals.into_iter().partition(|literal| Term::variables([literal]).contains(&variable));
    let bounds: Vec<Option<Bound>> = own.iter().map(|it| bound(it, variable, values)).collect();
    let equal = bounds.iter().flatten().find(|it| it.is_equality).map(|it| it.value.clone());
    match (equal, bounds.into_iter().collect::<Option<Vec<Bound>>>()) {
        (None, Some(bounds)) => {
            let lower = bounds.iter().filter(|bound| bound.is_lower);
            let greatest = lower.max_by_key(|bound| (values.value(&bound.value), bound.is_strict));
            let greatest = greatest.filter(|_| bounds.iter().any(|bound| !bound.is_lower));
            rest.extend(greatest.iter().flat_map(|low| {
                bounds.iter().map(|other| match (other.is_lower, low.is_strict, other.is_strict) {
                    (true, false, true) => other.value.lt(&low.value),
                    (true, ..) => other.value.le(&low.value),
                    (false, false, false) => low.value.le(&other.value),
                    (false, ..) => low.value.lt(&other.value),
                })
            }));
        }
        (equal, _) => {
            let value = equal.unwrap_or_else(|| Term::constant(&values.value(variable)));
            rest.extend(own.iter().map(|literal| literal.with(variable, &value)));
        }
    }
    rest.retain(|literal| !literal.is_true());
    rest
}

/// `None` unless the literal is linear in the variable, and for an integer has a whole solution. A
/// disequality counts as the side of it on which the values lie.
fn bound(literal: &Term, variable: &Term, values: &mut Valuation) -> Option<Bound> {
    let (atom, positive) = literal.signed();
    let difference = atom.args().first()? - atom.args().get(1)?;
    let by = Linear::of(&difference).parts.into_iter().find(|part| part.1 == *variable)?.0;
    let scaled = Term::sum([(Number::ONE.checked_div(&by)?, difference.clone())]);
    let value = variable - &scaled;
    if value.sort() > variable.sort() || Term::variables([&value]).contains(&variable) {
        return None;
    }
    let (is_below, is_strict) = match atom.op() {
        Op::Eq => (values.value(&difference).is_negative(), !positive),
        op => (positive, (*op == Op::Lt) == positive),
    };
    let (is_lower, is_equality) = (is_below == by.is_negative(), *atom.op() == Op::Eq && positive);
    if is_strict && variable.sort() == Sort::Int {
        let value = &value + &Term::int(if is_lower { 1 } else { -1 });
        return Some(Bound { value, is_lower, is_strict: false, is_equality });
    }
    Some(Bound { value, is_lower, is_strict, is_equality })
}
