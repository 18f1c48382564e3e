//! What the recheck of a proof relies on, against plain arithmetic.

use fastrand::Rng;

use super::{Smt, remainders};
use crate::term::Valuation;
use crate::{Answer, Budget, Sort, Term};

const VALUES: std::ops::RangeInclusive<i64> = -1..=2;

/// A random integer, with its value at each of the points.
fn number(rng: &mut Rng, variables: &[Term], points: &[[i64; 3]], depth: u8) -> (Term, Vec<i64>) {
    let (kind, constant) = (rng.u8(..if depth == 0 { 2 } else { 9 }), rng.i64(-2..5));
    let mut operand = || number(rng, variables, points, depth - 1);
    let zip = |a: &[i64], b: &[i64], op: fn(i64, i64) -> i64| {
        a.iter().zip(b).map(|(a, b)| op(*a, *b)).collect()
    };
    if kind == 0 {
        return (Term::int(constant), vec![constant; points.len()]);
    } else if kind == 1 {
        let at = constant.rem_euclid(3) as usize;
        return (variables[at].clone(), points.iter().map(|point| point[at]).collect());
    }
    let ((a, left), (b, right), by) = (operand(), operand(), 2 + 2 * constant.rem_euclid(2));
    match kind {
        2 => (&a + &b, zip(&left, &right, |a, b| a + b)),
        3 => (&a - &b, zip(&left, &right, |a, b| a - b)),
        4 => (&a * &b, zip(&left, &right, |a, b| a * b)),
        5 => (a.modulo(&Term::int(by)), left.iter().map(|it| it.rem_euclid(by)).collect()),
        6 => (a.div(&Term::int(by)), left.iter().map(|it| it.div_euclid(by)).collect()),
        7 => (a.lt(&b).ite(&a, &b), zip(&left, &right, i64::min)),
        _ => {
            (a.case([(1, b)], &Term::int(0)), zip(&left, &right, |a, b| if a == 1 { b } else { 0 }))
        }
    }
}

#[test]
fn booleans_for_small_ranges_keep_the_meaning_of_terms() {
    let variables = ["x", "y", "z"].map(|name| Term::var(name, Sort::Int));
    let points = VALUES.flat_map(|x| VALUES.flat_map(move |y| VALUES.map(move |z| [x, y, z])));
    let (points, mut smt): (Vec<_>, _) = (points.collect(), Smt::new(&Budget::unlimited()));
    // The last variable stays a number.
    variables[..2].iter().for_each(|variable| smt.restrict(variable, VALUES));
    let model = |point: &[i64; 3]| {
        let there = variables.iter().zip(point).map(|(it, value)| it.equals(&Term::int(*value)));
        let Answer::Sat(model) = smt.check_with(&Term::all(there)) else { panic!("{point:?}") };
        model
    };
    let models: Vec<_> = points.iter().map(model).collect();
    for seed in 0..150 {
        let (term, values) = number(&mut Rng::with_seed(seed), &variables, &points, 3);
        let bound = Term::int(values[0]);
        for (model, value) in models.iter().zip(&values).step_by(3) {
            let found = [term.equals(&bound), term.le(&bound)].map(|it| smt.holds(model, &it));
            assert_eq!(found, [*value == values[0], *value <= values[0]], "{term:?}");
            assert_eq!(smt.value(model, &term), Some((*value).into()), "{term:?}");
        }
    }
}

#[test]
fn the_lemmas_about_remainders_are_true() {
    let [x, y] = ["x", "y"].map(|name| Term::var(name, Sort::Int));
    let lemmas = remainders::lemmas(&x.modulo(&Term::int(5)), &[y.modulo(&Term::int(5))]);
    for (a, b) in (-12..=12).flat_map(|a| (-12..=12).map(move |b| (a, b))) {
        assert!(
            Valuation::from_iter([(x.clone(), a.into()), (y.clone(), b.into())]).holds(&lemmas),
            "{a} {b}"
        );
    }
}
