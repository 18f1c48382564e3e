//! Long sums, of which a step changes few parts. Written so that the other parts cancel out, they
//! spare a solver the combinations of those.

use crate::reach::Action;
use crate::smt::LONG_SUM;
use crate::term::Op;
use crate::{Substitution, Term};

const MOST_CASES: usize = 1024;

fn is_long_sum(term: &Term) -> bool {
    matches!(term.op(), Op::Sum(..)) && term.args().len() >= LONG_SUM
}

fn has_long_sum(formula: &Term) -> bool {
    Term::subterms([formula]).into_iter().any(is_long_sum)
}

/// The fact after a step, with each part of a long sum as its old value plus its change. That is
/// the same whatever `before` gives.
pub(super) fn by_changes(fact: &Term, before: &mut Substitution, after: &mut Substitution) -> Term {
    if is_long_sum(fact) {
        return fact.map_args(|part| {
            let (old, new) = (before.apply(part), after.apply(part));
            &old + &new.equals(&old).ite(&Term::int(0), &(&new - &old))
        });
    }
    match has_long_sum(fact) {
        true => fact.map_args(|part| by_changes(part, before, after)),
        false => after.apply(fact),
    }
}

/// A formula about a step, with a case for each value of its small inputs. It is the same where
/// those are within their ranges.
pub(super) fn by_cases(action: &Action, mut formula: Term) -> Term {
    let inputs = action.inputs.iter().filter_map(|input| Some((&input.term, input.few_values()?)));
    if inputs.clone().next().is_none() || !has_long_sum(&formula) {
        return formula;
    }
    let mut cases = 1;
    for (input, values) in inputs {
        cases *= values.clone().count();
        if cases > MOST_CASES {
            break;
        }
        let case = |value: Term| input.equals(&value).and(&formula.with(input, &value));
        formula = Term::any(values.map(Term::int).map(case));
    }
    formula
}
