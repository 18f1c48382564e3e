//! The choices of a step, which come from outside the model.

use distinguo_solvers::Number;

use super::Halt;
use crate::model::{Choose, ComponentId, Type};
use crate::step::Choice;

/// Values for the choices of one step. Each choice takes the first that is left of its type,
/// or that has no type.
pub(crate) type Script = Vec<(Option<Type>, Number)>;

/// The script that repeats these [`Choices::picks`].
pub(crate) fn repeating(picks: &[Number]) -> Script {
    picks.iter().map(|pick| (None, pick.clone())).collect()
}

pub(crate) const NOT_A_CHOICE: Halt = Halt::Limit("this is not one of the model's choices");

#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    pub(super) left: Script,
    pub made: Vec<Choice>,
    /// The values that were taken, in order.
    pub picks: Vec<Number>,
    pub refusal: Option<Box<Refusal>>,
    /// The type of a choice for which no value was left.
    pub wanted: Option<Type>,
}

/// A `choose` whose condition the given value breaks. That is a fault only if every value does.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub component: ComponentId,
    pub choose: Choose,
    pub locals: Vec<Number>,
}

impl Choices {
    pub(super) fn take(&mut self, ty: &Type) -> Result<Number, Halt> {
        let at = self.left.iter().position(|entry| entry.0.as_ref().is_none_or(|own| own == ty));
        self.wanted = at.is_none().then(|| ty.clone());
        let at = at.ok_or(Halt::Limit("this needs a model without choices"))?;
        let value = self.left.remove(at).1;
        self.picks.push(value.clone());
        if ty.contains(&value) { Ok(value) } else { Err(NOT_A_CHOICE) }
    }

    /// One of `count` positions.
    pub(super) fn position(&mut self, count: usize) -> Result<usize, Halt> {
        Ok(self.take(&Type::positions(count))?.to_i64().unwrap_or_default() as usize)
    }
}
