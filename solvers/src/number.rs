//! Exact numbers of any size.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};
use std::str::FromStr;
use std::sync::Arc;

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};

/// Text with a larger decimal exponent is refused, since `1e999999999` would fill the memory.
const LARGEST_EXPONENT: u32 = 10_000;

/// An exact rational number. Integers that fit 64 bits need no allocation, nor do small fractions.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Number(Repr);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Repr {
    Small(i64),
    /// Never a value that another form can hold, so that equality is structural.
    Large(Arc<BigRational>),
    /// In lowest terms, with a denominator above 1.
    Fraction(i64, u32),
}

type Parts = (i128, i128);

/// Text that is not an integer, a decimal or a fraction.
#[derive(Debug, thiserror::Error)]
#[error("expected a number such as 12, -0.5 or 1/3")]
#[non_exhaustive]
pub struct ParseNumberError;

impl Number {
    /// The number 0.
    pub const ZERO: Self = Self(Repr::Small(0));
    /// The number 1.
    pub const ONE: Self = Self(Repr::Small(1));

    /// The value, if it is an integer that fits.
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Small(value) => Some(value),
            _ => None,
        }
    }

    /// The nearest float, for drawing, sleeping and guessing.
    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Repr::Small(value) => *value as f64,
            Repr::Fraction(above, below) => *above as f64 / f64::from(*below),
            Repr::Large(value) => value.to_f64().unwrap_or(f64::NAN),
        }
    }

    /// Whether the number is whole.
    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Repr::Small(_) => true,
            Repr::Fraction(..) => false,
            Repr::Large(value) => value.is_integer(),
        }
    }

    /// Whether the number is 0.
    pub fn is_zero(&self) -> bool {
        *self == Self::ZERO
    }

    /// Whether the number is below 0.
    pub fn is_negative(&self) -> bool {
        *self < Self::ZERO
    }

    /// The distance from 0.
    pub fn abs(&self) -> Self {
        if self.is_negative() { -self } else { self.clone() }
    }

    /// The largest integer that is not above the number.
    pub fn floor(&self) -> Self {
        match self.0 {
            Repr::Fraction(above, below) => above.div_euclid(below.into()).into(),
            _ if self.is_integer() => self.clone(),
            _ => Self::new(self.rational().floor()),
        }
    }

    /// The smallest integer that is not below the number.
    pub fn ceil(&self) -> Self {
        -&(-self).floor()
    }

    /// The denominator in lowest terms.
    pub fn denominator(&self) -> Self {
        match &self.0 {
            Repr::Small(_) => Self::ONE,
            Repr::Fraction(_, below) => i64::from(*below).into(),
            Repr::Large(value) => Self::new(value.denom().clone().into()),
        }
    }

    /// The bits that numerator and denominator take together.
    pub fn bits(&self) -> u64 {
        match &self.0 {
            Repr::Small(value) => u64::from(65 - value.unsigned_abs().leading_zeros()),
            Repr::Fraction(above, below) => {
                u64::from(96 - above.unsigned_abs().leading_zeros() - below.leading_zeros())
            }
            Repr::Large(value) => value.numer().bits() + value.denom().bits(),
        }
    }

    /// The exact quotient; `None` for a zero divisor.
    pub fn checked_div(&self, divisor: &Self) -> Option<Self> {
        if let (Some(a), Some(b)) = (self.to_i64(), divisor.to_i64())
            && a.checked_rem(b) == Some(0)
        {
            return Some((a / b).into());
        }
        let small =
            || self.fractions(divisor, |(a, b), (c, d)| ((a * d * c.signum(), b * c.abs()), false));
        (!divisor.is_zero())
            .then(|| small().unwrap_or_else(|| Self::new(self.rational() / divisor.rational())))
    }

    /// The Euclidean quotient; `None` for a zero divisor.
    pub fn div_euclid(&self, divisor: &Self) -> Option<Self> {
        if let Some(small) = self.small(divisor, i64::checked_div_euclid) {
            return Some(small);
        }
        let quotient = self.checked_div(divisor)?;
        Some(if divisor.is_negative() { quotient.ceil() } else { quotient.floor() })
    }

    /// The Euclidean remainder, which is never negative; `None` for a zero divisor.
    pub fn rem_euclid(&self, divisor: &Self) -> Option<Self> {
        Some(self - &(&self.div_euclid(divisor)? * divisor))
    }

    /// The largest number of which both are whole multiples.
    pub fn gcd(&self, other: &Self) -> Self {
        let small = |a: i64, b: i64| i64::try_from(a.unsigned_abs().gcd(&b.unsigned_abs())).ok();
        self.small(other, small).unwrap_or_else(|| {
            let (a, b) = (self.rational(), other.rational());
            Self::new(BigRational::new(a.numer().gcd(b.numer()), a.denom().lcm(b.denom())))
        })
    }

    /// The finite decimal form, which `1/3` lacks.
    pub fn decimal(&self) -> Option<String> {
        let value = match &self.0 {
            Repr::Small(value) => return Some(value.to_string()),
            Repr::Large(value) if value.is_integer() => return Some(value.numer().to_string()),
            _ => self.rational(),
        };
        let twos = value.denom().trailing_zeros().unwrap_or(0) as usize;
        let (mut rest, mut fives) = (value.denom() >> twos, 0);
        while (&rest % 5u8).is_zero() {
            rest /= 5u8;
            fives += 1;
        }
        rest.is_one().then(|| {
            let places = twos.max(fives);
            let digits = value.numer().abs() * BigInt::from(10).pow(places as u32) / value.denom();
            let digits = digits.to_string();
            let digits = "0".repeat((places + 1).saturating_sub(digits.len())) + &digits;
            let (whole, fraction) = digits.split_at(digits.len() - places);
            format!("{}{whole}.{fraction}", if value.is_negative() { "-" } else { "" })
        })
    }

    /// Reads an unsigned integer in the given base.
    pub fn from_radix(digits: &str, radix: u32) -> Option<Self> {
        BigInt::parse_bytes(digits.as_bytes(), radix).map(|value| Self::new(value.into()))
    }

    fn new(value: BigRational) -> Self {
        match (value.numer().to_i64(), value.denom().to_u32()) {
            (Some(whole), Some(1)) => whole.into(),
            (Some(above), Some(below)) => Self(Repr::Fraction(above, below)),
            _ => Self(Repr::Large(Arc::new(value))),
        }
    }

    /// The quotient, if it needs no allocation. The divisor must be above 0.
    fn fraction(above: i128, below: i128) -> Option<Self> {
        let (above, below) = (i64::try_from(above).ok()?, i64::try_from(below).ok()?);
        let common = (above % below).gcd(&below);
        let (above, below) = (above / common, u32::try_from(below / common).ok()?);
        Some(Self(if below == 1 { Repr::Small(above) } else { Repr::Fraction(above, below) }))
    }

    /// The numerator and the denominator. No product of two of them overflows.
    fn parts(&self) -> Option<Parts> {
        match self.0 {
            Repr::Small(value) => Some((value.into(), 1)),
            Repr::Fraction(above, below) => Some((above.into(), below.into())),
            Repr::Large(_) => None,
        }
    }

    /// `op` also says whether its result is sure to be a fraction in lowest terms.
    fn fractions(&self, other: &Self, op: impl Fn(Parts, Parts) -> (Parts, bool)) -> Option<Self> {
        match op(self.parts()?, other.parts()?) {
            ((above, below @ 2..), true) => {
                Some(Self(Repr::Fraction(above.try_into().ok()?, below.try_into().ok()?)))
            }
            ((above, below), _) => Self::fraction(above, below),
        }
    }

    pub(crate) fn rational(&self) -> BigRational {
        match &self.0 {
            Repr::Small(value) => BigInt::from(*value).into(),
            Repr::Fraction(above, below) => BigRational::new_raw((*above).into(), (*below).into()),
            Repr::Large(value) => (**value).clone(),
        }
    }

    fn small(&self, other: &Self, op: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        op(self.to_i64()?, other.to_i64()?).map(Self::from)
    }
}

impl Default for Number {
    fn default() -> Self {
        Self::ZERO
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self(Repr::Small(value))
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident $checked:ident $fractions:expr),*) => {$(
        impl $operator for &Number {
            type Output = Number;
            fn $method(self, other: Self) -> Number {
                self.small(other, i64::$checked)
                    .or_else(|| self.fractions(other, $fractions))
                    .unwrap_or_else(|| Number::new(self.rational().$method(other.rational())))
            }
        }
    )*};
}
arithmetic!(
    Add add checked_add |(a, b), (c, d)| ((a * d + c * b, b * d), b == 1 || d == 1),
    Sub sub checked_sub |(a, b), (c, d)| ((a * d - c * b, b * d), b == 1 || d == 1),
    Mul mul checked_mul |(a, b), (c, d)| ((a * c, b * d), (c.abs(), d) == (1, 1))
);

impl Neg for &Number {
    type Output = Number;
    fn neg(self) -> Number {
        &Number::ZERO - self
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Small(a), Repr::Small(b)) => a.cmp(b),
            _ if let Some(((a, b), (c, d))) = self.parts().zip(other.parts()) => {
                (a * d).cmp(&(c * b))
            }
            _ => self.rational().cmp(&other.rational()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl FromStr for Number {
    type Err = ParseNumberError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = match text.split_once('/') {
            Some((above, below)) => {
                decimal(above).zip(decimal(below)).and_then(|(a, b)| a.checked_div(&b))
            }
            None => decimal(text),
        };
        number.ok_or(ParseNumberError)
    }
}

fn decimal(text: &str) -> Option<Number> {
    if let Ok(small) = text.parse::<i64>() {
        return Some(small.into());
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent = exponent.parse::<i32>().ok().filter(|e| e.unsigned_abs() <= LARGEST_EXPONENT)?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let digits = [whole, fraction].concat();
    let below = 10i128.checked_pow(fraction.len() as u32).filter(|_| exponent == 0);
    if let Some(small) = below.and_then(|below| Number::fraction(digits.parse().ok()?, below)) {
        return Some(small);
    }
    let digits: BigInt = digits.parse().ok()?;
    let scale = exponent.checked_sub(i32::try_from(fraction.len()).ok()?)?;
    Some(Number::new(BigRational::from(digits) * BigRational::from(BigInt::from(10)).pow(scale)))
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.decimal().unwrap_or_else(|| self.rational().to_string()))
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Number {
        text.parse().unwrap()
    }

    #[test]
    fn text_round_trips_exactly() {
        for text in ["0", "-12", "0.05", "-499.5", "1/3", "-22/7", "98765432109876543210.25"] {
            assert_eq!(number(text).to_string(), text);
        }
        assert_eq!(number("1.5e3"), 1500.into());
        for text in ["", "1/0", ".", "1.-5", "1e99999999", "x"] {
            assert!(text.parse::<Number>().is_err(), "{text}");
        }
    }

    #[test]
    fn arithmetic_never_wraps_and_divides_euclidean() {
        let beyond = &Number::from(i64::MAX) + &Number::ONE;
        assert_eq!(beyond.to_string(), "9223372036854775808");
        assert_eq!(Number::from(i64::MIN).div_euclid(&number("-1")), Some(beyond));
        assert_eq!(number("-7").rem_euclid(&number("3")), Some(2.into()));
        assert_eq!(number("-70000000000000000000").rem_euclid(&number("-3")), Some(2.into()));
        assert_eq!(number("1.5").gcd(&number("2")), number("0.5"));
    }

    #[test]
    fn small_fractions_agree_with_large_ones() {
        let random = &mut fastrand::Rng::with_seed(1);
        let mut draw = || {
            let above = random.i64(..) >> random.u32(0..64);
            let below =
                if random.bool() { 1 } else { (random.u64(..) >> random.u32(28..64)).max(1) };
            BigRational::new(above.into(), below.into())
        };
        for _ in 0..5_000 {
            let (a, b) = (draw(), draw());
            let (x, y) = (Number::new(a.clone()), Number::new(b.clone()));
            assert_eq!(
                [&x + &y, &x - &y, &x * &y, x.floor()],
                [&a + &b, &a - &b, &a * &b, a.floor()].map(Number::new)
            );
            assert_eq!(x.checked_div(&y), (!b.is_zero()).then(|| Number::new(&a / &b)));
            assert_eq!((x.cmp(&y), x.to_string().parse().ok()), (a.cmp(&b), Some(x)));
        }
    }
}
