//! The bit operators in linear arithmetic. This mirrors [`BitOp::apply`].

use distinguo_solvers::{Number, Term};

use super::values::constant;
use crate::model::BitOp;
use crate::model::bits::power_of_two;

pub(crate) fn apply(op: BitOp, width: u32, a: &Term, b: &Term) -> Term {
    let shifted = |by: &dyn Fn(&Term) -> Term| {
        let nearer = |rest: Term, at: u32| b.le(&Term::int(at.into())).ite(&by(&power(at)), &rest);
        (0..width).rev().fold(by(&power(width)), nearer)
    };
    match op {
        BitOp::And => common_bits(width, a, b),
        BitOp::Or => &(a + b) - &common_bits(width, a, b),
        BitOp::Xor => &(a + b) - &(&common_bits(width, a, b) * &Term::int(2)),
        BitOp::Left => shifted(&|power| a * power),
        BitOp::Right => shifted(&|power| a.div(power)),
    }
}

fn power(exponent: u32) -> Term {
    constant(&power_of_two(exponent))
}

/// The number that `count` bits make, from bit `low` up.
fn slice(value: &Term, low: u32, count: u32) -> Term {
    value.div(&power(low)).modulo(&power(count))
}

fn common_bits(width: u32, a: &Term, b: &Term) -> Term {
    let (mask, value) = match (a.as_number(), b.as_number()) {
        (Some(mask), _) => (mask, b),
        (_, Some(mask)) => (mask, a),
        (None, None) => {
            let both = |at| Term::all([a, b].map(|it| slice(it, at, 1).equals(&Term::int(1))));
            let bits = (0..width).map(|at| both(at).ite(&power(at), &Term::int(0)));
            return bits.fold(Term::int(0), |sum, bit| &sum + &bit);
        }
    };
    // Each run of ones in a mask takes one division.
    let is_set = |at: &u32| {
        BitOp::Right.apply(*at, mask, &i64::from(*at).into()).rem_euclid(&2.into())
            == Some(Number::ONE)
    };
    let ones: Vec<u32> = (0..width).filter(is_set).collect();
    let runs = ones.chunk_by(|bit, next| bit + 1 == *next);
    runs.fold(Term::int(0), |sum, run| {
        &sum + &(&slice(value, run[0], run.len() as u32) * &power(run[0]))
    })
}
