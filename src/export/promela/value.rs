//! Promela expressions with the interval of their values. Intervals pick narrow types, and spare
//! the checks that cannot fail.

use distinguo_solvers::Number;

use super::code::Code;
use crate::model::{BinaryOp, Type};

/// The largest magnitude that is stored, so that a sum of two stored values cannot overflow.
pub(super) const LIMIT: i64 = (1 << 30) - 1;
const WORD: i64 = i32::MAX as i64;

#[derive(Clone, Debug)]
pub(super) struct Value {
    /// A name, a literal or something in parentheses.
    pub text: String,
    pub low: i64,
    pub high: i64,
    /// A real, which is held as a number of ticks.
    pub scaled: bool,
}

/// The stored values of a type, and whether that is all of them.
pub(super) fn extent(ty: &Type) -> ((i64, i64), bool) {
    let clamp = |bound: &Number| bound.to_f64().clamp(-LIMIT as f64, LIMIT as f64) as i64;
    match ty.bounds() {
        Some((low, high)) => {
            ((clamp(&low), clamp(&high)), low.abs().max(high.abs()) <= LIMIT.into())
        }
        None if *ty == Type::Period => ((1, LIMIT), false),
        None => ((-LIMIT, LIMIT), false),
    }
}

/// Stops the search unless the condition holds, under a name that tells this from a fault.
fn representable(condition: &str) -> Code {
    Code::either(condition, Vec::new(), vec![Code::Statement("assert(within_32_bits)".into())])
}

impl Value {
    pub fn new(text: impl Into<String>, (low, high): (i64, i64)) -> Self {
        Self { text: text.into(), low, high, scaled: false }
    }

    pub fn of_type(text: impl Into<String>, ty: &Type) -> Self {
        Self { scaled: ty.is_real(), ..Self::new(text, extent(ty).0) }
    }

    pub fn truth(text: String) -> Self {
        Self::new(text, (0, 1))
    }

    pub fn integer(value: i64) -> Self {
        Self::new(if value < 0 { format!("({value})") } else { value.to_string() }, (value, value))
    }

    /// `None` if the number is too large, or falls between two ticks.
    pub fn constant(number: &Number, ticks: i64) -> Option<Self> {
        let scaled = !number.is_integer();
        let value = if scaled { number * &ticks.into() } else { number.clone() }.to_i64()?;
        (-WORD..=WORD).contains(&value).then(|| Self { scaled, ..Self::integer(value) })
    }

    /// The value in ticks, if that is wanted and it is not so already.
    pub fn scale(self, wanted: bool, ticks: i64, checks: &mut Vec<Code>) -> Self {
        if !wanted || self.scaled {
            return self;
        }
        Self { scaled: true, ..self.arithmetic(BinaryOp::Mul, &Self::integer(ticks), checks) }
    }

    /// The condition that the value is in the range; `None` if it always is.
    pub fn within(&self, (low, high): (i64, i64)) -> Option<String> {
        let above = (self.low < low).then(|| format!("{} >= {low}", self.text));
        let below = (self.high > high).then(|| format!("{} <= {high}", self.text));
        above.into_iter().chain(below).reduce(|above, below| format!("{above} && {below}"))
    }

    /// The condition that the value belongs to the type; `None` if it always does.
    pub fn belongs(&self, ty: &Type) -> Option<String> {
        let clamp = |bound: Number| bound.to_f64().clamp(-WORD as f64, WORD as f64) as i64;
        match ty.bounds() {
            Some((low, high)) => self.within((clamp(low), clamp(high))),
            None if *ty == Type::Period => self.within((1, WORD)),
            None => None,
        }
    }

    /// The value, once it is checked to be small enough to store.
    pub fn storable(self, checks: &mut Vec<Code>) -> Self {
        checks.extend(self.within((-LIMIT, LIMIT)).map(|condition| representable(&condition)));
        Self { low: self.low.clamp(-LIMIT, LIMIT), high: self.high.clamp(-LIMIT, LIMIT), ..self }
    }

    pub fn choice(condition: &str, then: &Self, otherwise: &Self) -> Self {
        Self {
            text: format!("({condition} -> {} : {})", then.text, otherwise.text),
            low: then.low.min(otherwise.low),
            high: then.high.max(otherwise.high),
            scaled: then.scaled,
        }
    }

    /// `items[self]`, by bisection. The items are not empty, and start at position `first`.
    pub fn select(&self, items: &[Self], first: usize) -> Self {
        let (lower, upper) = items.split_at(items.len() / 2);
        if lower.is_empty() {
            return upper[0].clone();
        }
        let middle = first + lower.len();
        let condition = format!("{} < {middle}", self.text);
        Self::choice(&condition, &self.select(lower, first), &self.select(upper, middle))
    }

    /// A sum, difference or product.
    pub fn arithmetic(&self, op: BinaryOp, other: &Self, checks: &mut Vec<Code>) -> Self {
        let apply = |a: i64, b: i64| match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            _ => a * b,
        };
        let corners = [self.low, self.high].map(|a| [apply(a, other.low), apply(a, other.high)]);
        let corners = corners.as_flattened().iter();
        let (low, high) = corners.fold((i64::MAX, i64::MIN), |(l, h), c| (l.min(*c), h.max(*c)));
        let (a, b, scaled) = (&self.text, &other.text, self.scaled || other.scaled);
        if low < -WORD || high > WORD {
            let check = if op == BinaryOp::Mul { "PRODUCT_FITS" } else { "SUM_FITS" };
            checks.push(representable(&format!("{check}({a}, {b})")));
        } else if low == high {
            return Self { scaled, ..Self::integer(low) };
        }
        let (low, high) = (low.clamp(-WORD, WORD), high.clamp(-WORD, WORD));
        Self { text: format!("({a} {} {b})", op.symbol()), low, high, scaled }
    }

    /// The Euclidean quotient or remainder.
    pub fn divide(&self, op: BinaryOp, divisor: &Self, checks: &mut Vec<Code>) -> Self {
        let (a, b) = (&self.text, &divisor.text);
        if divisor.low <= 0 && 0 <= divisor.high {
            checks.push(Code::assert(&format!("{b} != 0"), "division by zero"));
        }
        let magnitude = |value: &Self| value.low.abs().max(value.high.abs());
        let natural = self.low >= 0 && divisor.low >= 0;
        let (name, range) = match op {
            BinaryOp::Rem => ("MOD", (0, (magnitude(divisor) - 1).max(0))),
            _ => ("DIV", (if natural { 0 } else { -magnitude(self) }, magnitude(self))),
        };
        let plain = format!("({a} {} {b})", op.symbol());
        Self::new(if natural { plain } else { format!("{name}({a}, {b})") }, range)
    }
}

/// The macros that the expressions use.
pub(crate) const MACROS: &str = "\
#define ABS(a) (a < 0 -> -a : a)
#define MOD(a, b) (a % b < 0 -> a % b + ABS(b) : a % b)
#define DIV(a, b) (a % b < 0 -> a / b - b / ABS(b) : a / b)
#define SUM_FITS(a, b) (ABS(a) <= 2147483647 - ABS(b))
#define PRODUCT_FITS(a, b) (b == 0 || ABS(a) <= 2147483647 / ABS(b))";
