//! The bit operators, on integers of any size.

use distinguo_solvers::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BitOp {
    Or,
    Xor,
    And,
    Left,
    Right,
}

pub(crate) fn power_of_two(exponent: u32) -> Number {
    let word = Number::from(1i64 << 62);
    (0..exponent / 62).fold((1i64 << (exponent % 62)).into(), |power, _| &power * &word)
}

impl BitOp {
    pub fn symbol(self) -> &'static str {
        ["|", "^", "&", "<<", ">>"][self as usize]
    }

    /// The result, given that `a & b` has at most `width` bits, or that a shift by more than `width`
    /// is one by `width`. It is defined for all integers, so that every executor agrees on it even
    /// in a mutant.
    pub fn apply(self, width: u32, a: &Number, b: &Number) -> Number {
        let power = || {
            let by = b.clone().clamp(Number::ZERO, i64::from(width).into());
            power_of_two(by.to_i64().unwrap_or(0) as u32)
        };
        match self {
            Self::And => common_bits(width, a, b),
            Self::Or => &(a + b) - &common_bits(width, a, b),
            Self::Xor => &(a + b) - &(&common_bits(width, a, b) * &2.into()),
            Self::Left => a * &power(),
            Self::Right => a.div_euclid(&power()).unwrap_or_default(),
        }
    }
}

/// Those of the lowest `width` bits that both have.
fn common_bits(width: u32, a: &Number, b: &Number) -> Number {
    let unit = power_of_two(width.min(62));
    let low = |it: &Number| it.rem_euclid(&unit).and_then(|it| it.to_i64()).unwrap_or(0);
    let high = |it: &Number| it.div_euclid(&unit).unwrap_or_default();
    let common = Number::from(low(a) & low(b));
    match width {
        ..=62 => common,
        _ => &common + &(&unit * &common_bits(width - 62, &high(a), &high(b))),
    }
}
