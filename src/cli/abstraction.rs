//! Finite machines and abstractions of timed ones as Mealy DOT, for `convert`.

use distinguo_solvers::Number;

use super::Context;
use crate::complete::{Abstraction, Timing};
use crate::error::{Error, Result};
use crate::model::{Model, Param};

/// The grid of a timed machine's abstraction.
#[derive(clap::Args)]
#[group(id = "grid")]
pub(super) struct Args {
    /// Take every time constant of the implementation to be a multiple of D [default: 1]
    #[arg(long, value_name = "D", value_parser = time)]
    time_step: Option<Number>,
    /// Admit timed guards with constants up to B, which halves the tick: the fault domain FD_m(B)
    #[arg(long, value_name = "B", value_parser = time)]
    max_bound: Option<Number>,
}

fn time(text: &str) -> Result<Number, &'static str> {
    let time = text.parse().ok().filter(|time| *time > Number::ZERO);
    time.ok_or("expected a number of time units above 0, such as 100 or 0.5")
}

impl Args {
    pub fn timing(&self) -> Timing {
        let (time_step, max_bound) = (self.time_step.clone(), self.max_bound.clone());
        Timing { time_step, max_bound, tolerance: Number::ZERO }
    }
}

/// The unfolding of a finite model, or with `minimal` the minimal abstraction of any.
pub(super) fn to_dot(
    model: &Model,
    minimal: bool,
    args: &Args,
    context: &Context,
) -> Result<String> {
    if let Some(Param { name, .. }) = model.params().find(|param| param.fixed.is_none()) {
        let model = model.name();
        return Err(Error::Usage(format!(
            "DOT holds {model} for one value of `{name}` only; give it with --set {name}=VALUE"
        )));
    }
    let dot = Abstraction::dot(model, &args.timing(), minimal, context.budget())?;
    dot.ok_or_else(|| Error::Undecided("the unfolding did not end, so nothing is written".into()))
}
