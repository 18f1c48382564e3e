//! Values that may depend on what the model has not shown.

use std::ops::{Add, Neg, Sub};
use std::rc::Rc;

use distinguo_solvers::Number;

/// A value or an instant that no observation has fixed, by its place in the constraints. Place 0
/// stands for the number 0.
pub(super) type Hidden = usize;

/// A constant plus multiples of hidden values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Linear {
    pub constant: Number,
    /// Sorted, and never empty.
    parts: Option<Rc<[(Hidden, Number)]>>,
}

impl From<Number> for Linear {
    fn from(constant: Number) -> Self {
        Self { constant, parts: None }
    }
}

impl From<bool> for Linear {
    fn from(truth: bool) -> Self {
        Number::from(i64::from(truth)).into()
    }
}

impl Linear {
    pub fn hidden(hidden: Hidden) -> Self {
        Self { constant: Number::ZERO, parts: Some([(hidden, Number::ONE)].into()) }
    }

    fn new(constant: Number, mut parts: Vec<(Hidden, Number)>) -> Self {
        parts.sort_unstable_by_key(|part| part.0);
        parts.dedup_by(|later, earlier| {
            if later.0 == earlier.0 {
                earlier.1 = &earlier.1 + &later.1;
            }
            later.0 == earlier.0
        });
        parts.retain(|part| !part.1.is_zero());
        Self { constant, parts: (!parts.is_empty()).then(|| parts.into()) }
    }

    pub fn known(&self) -> Option<&Number> {
        self.parts.is_none().then_some(&self.constant)
    }

    pub fn parts(&self) -> &[(Hidden, Number)] {
        self.parts.as_deref().unwrap_or_default()
    }

    pub fn mentions(&self, hidden: Hidden) -> bool {
        self.parts().iter().any(|part| part.0 == hidden)
    }

    pub fn plus(&self, number: &Number) -> Self {
        Self { constant: &self.constant + number, parts: self.parts.clone() }
    }

    pub fn times(&self, factor: &Number) -> Self {
        let scaled = |parts: &Rc<[(Hidden, Number)]>| {
            parts.iter().map(|(hidden, by)| (*hidden, by * factor)).collect()
        };
        Self {
            constant: &self.constant * factor,
            parts: self.parts.as_ref().filter(|_| !factor.is_zero()).map(scaled),
        }
    }

    /// Replaces each hidden value by another one, or by a number.
    pub fn replace(&mut self, new: impl Fn(Hidden) -> Result<Hidden, Number>) {
        if self.parts().iter().all(|part| new(part.0) == Ok(part.0)) {
            return;
        }
        let (mut constant, mut parts) = (self.constant.clone(), Vec::new());
        for (hidden, by) in self.parts() {
            match new(*hidden) {
                Ok(other) => parts.push((other, by.clone())),
                Err(value) => constant = &constant + &(by * &value),
            }
        }
        *self = Self::new(constant, parts);
    }

    /// `None` if a hidden value that it needs has no number.
    pub fn at(&self, values: &[Option<Number>]) -> Option<Number> {
        let add = |sum: Number, (hidden, by): &(Hidden, Number)| {
            Some(&sum + &(by * values[*hidden].as_ref()?))
        };
        self.parts().iter().try_fold(self.constant.clone(), add)
    }
}

impl Add for &Linear {
    type Output = Linear;

    fn add(self, other: Self) -> Linear {
        match (self.known(), other.known()) {
            (_, Some(number)) => self.plus(number),
            (Some(number), _) => other.plus(number),
            _ => Linear::new(
                &self.constant + &other.constant,
                [self.parts(), other.parts()].concat(),
            ),
        }
    }
}

impl Neg for &Linear {
    type Output = Linear;

    fn neg(self) -> Linear {
        self.times(&Number::from(-1))
    }
}

impl Sub for &Linear {
    type Output = Linear;

    fn sub(self, other: Self) -> Linear {
        self + &-other
    }
}
