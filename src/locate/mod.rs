//! Fault location: which component of a system is faulty, judged by outer inputs and outputs alone.
//!
//! The `hypotheses` are sets of faults within one component. The interpreter keeps those that agree
//! with every answer. The `strategy` picks the next experiment: a cheap one from `lookahead`, or one
//! from the `symbolic` or `explicit` method, which also prove that none is left. It drives a `live`
//! implementation, or is followed through all possible answers to make a `plan`.

mod alphabet;
mod bench;
mod block;
mod diagnosis;
mod explicit;
mod hypotheses;
mod live;
mod lookahead;
mod options;
mod plan;
mod relations;
mod strategy;
mod suspects;
mod symbolic;
#[cfg(test)]
mod tests;
mod tree;
mod unfolding;

pub use diagnosis::{Ambiguity, Cost, Diagnosis, Explanation, Fault};
use distinguo_solvers::with_deep_stack;
pub(crate) use live::diagnose;
pub use options::{LocateOptions, OffModel, Precision};
pub(crate) use plan::{Leaf, Outlook, Plan};

use crate::error::Result;
use crate::model::Model;
use crate::run::Embedded;
use crate::step::{Message, Params, Stimulus};
use crate::verify::pick_params;

/// Experiments on Rust code, on a virtual clock, to find which component of the system it gets wrong.
///
/// `start` is called with the params before each test. It returns a fresh implementation: a function
/// from an input or a wait to the outputs that it causes. A param that no setting fixes gets a small
/// allowed value.
///
/// ```
/// use distinguo::{LocateOptions, Message, Model, Settings, Stimulus, locate};
///
/// let text = "
///     machine Switch {
///         input press  output up, down
///         initial state Low { on press -> High { emit up } }
///         state High { on press -> Low { emit down } }
///     }
///     machine Lamp {
///         input up, down  output light, dark, hum
///         initial state Wired { on up { emit light }  on down { emit dark } }
///     }
///     system Room = Switch -> Lamp";
/// let system = Model::parse(text, None, &Settings::new())?;
///
/// let diagnosis = locate(&system, &LocateOptions::default(), |_params| {
///     let mut lit = false;
///     move |_: &Stimulus| {
///         lit = !lit;
///         vec![Message::new(if lit { "light" } else { "hum" }, vec![])]
///     }
/// })?;
/// assert_eq!(diagnosis.components, ["Lamp"]);
/// assert_eq!(diagnosis.explanations[0].faults[0].transition, "Lamp.Wired.down");
/// # Ok::<(), distinguo::Error>(())
/// ```
pub fn locate<I>(
    system: &Model,
    options: &LocateOptions,
    start: impl Fn(&Params) -> I + Sync,
) -> Result<Diagnosis>
where
    I: FnMut(&Stimulus) -> Vec<Message>,
{
    locate_with_start(system, options, |params| (Vec::new(), start(params)))
}

/// [`locate`] for an implementation that emits at the start: `start` returns those outputs too.
pub fn locate_with_start<I>(
    system: &Model,
    options: &LocateOptions,
    start: impl Fn(&Params) -> (Vec<Message>, I) + Sync,
) -> Result<Diagnosis>
where
    I: FnMut(&Stimulus) -> Vec<Message>,
{
    let params = pick_params(system, &options.search)?;
    with_deep_stack(|| {
        let implementation = Embedded::new(|| start(&params));
        diagnose(system, &params, options, std::iter::empty(), (implementation, None))
    })
}
