//! What a run asks of an implementation, and how that can fail.

use distinguo_solvers::Number;

use super::protocol::Answer;
use crate::error::Error;
use crate::step::Stimulus;

/// What tests run against.
pub(crate) trait Implementation {
    /// Returns to the initial state. The answer is what it emits there.
    fn reset(&mut self) -> Result<Answer, Trouble>;

    fn step(&mut self, stimulus: &Stimulus) -> Result<Answer, Trouble>;

    /// For each output of the last answer, when it came within its wait, if that was said.
    fn times(&self) -> Vec<Option<Number>> {
        Vec::new()
    }

    /// Ends the conversation. It is trouble if the other side did not survive its last answer.
    fn finish(&mut self) -> Result<(), Trouble> {
        Ok(())
    }
}

/// Why there is no answer.
#[derive(Clone, Debug)]
pub(crate) enum Trouble {
    /// The budget ran out, by Ctrl-C or `--timeout`.
    Interrupted,
    /// The adapter did not start, crashed, hung, sent a bad line or reported an error. The message
    /// says which, and ends with the adapter's last words.
    Adapter(String),
}

impl From<Trouble> for Error {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Interrupted => Self::Adapter("the run was interrupted".into()),
            Trouble::Adapter(message) => Self::Adapter(message),
        }
    }
}
