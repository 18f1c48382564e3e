//! True statements about remainders by a large number, such as those of sequence numbers that wrap.
//! Z3 would have to find them by cuts, which seldom ends.

use crate::term::Op;
use crate::{Number, Term};

const LARGE: i64 = 256;
/// Each remainder is related to at most this many earlier ones.
const MOST_RELATED: usize = 24;

pub(super) fn is_wide_remainder(term: &Term) -> bool {
    *term.op() == Op::Mod && term.args()[1].as_number().is_some_and(|by| *by >= Number::from(LARGE))
}

/// How a remainder relates to its argument, and to earlier remainders, where those are close.
pub(super) fn lemmas(remainder: &Term, earlier: &[Term]) -> Term {
    let (value, modulus) = (&remainder.args()[0], &remainder.args()[1]);
    // `exact - reduced` is a multiple of the modulus, and `reduced` is above `-modulus` and below
    // twice it. So if `exact` is within the modulus of 0, few multiples are left.
    let close = |exact: Term, reduced: Term| {
        let is_small = exact.lt(modulus).and(&exact.gt(&-modulus));
        let multiples =
            (-1..=2).map(|times| reduced.equals(&(&exact + &(modulus * &Term::int(times)))));
        is_small.implies(&Term::any(multiples))
    };
    let others =
        earlier.iter().rev().filter(|other| other.args()[1] == *modulus).take(MOST_RELATED);
    let pairs = others.flat_map(|other| {
        [
            close(value - &other.args()[0], remainder - other),
            close(value + &other.args()[0], remainder + other),
        ]
    });
    Term::all(pairs.chain([close(value.clone(), remainder.clone())]))
}
