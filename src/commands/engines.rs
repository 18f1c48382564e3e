//! One question, put to each engine in turn.

use std::time::{Duration, Instant};

use distinguo_solvers::Budget;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::query::{Engine, Verdict};

const ENGINES: [Engine; 3] = [Engine::Auto, Engine::Symbolic, Engine::Explicit];

/// The work done.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    /// Queries put to Z3.
    pub queries: u64,
    /// States stored by explicit unfolding.
    pub states: u64,
    /// The peak memory of the process, where that is known.
    pub megabytes: Option<u64>,
}

impl Usage {
    /// What the searches under a budget and its parts have done so far.
    pub fn of(budget: &Budget, megabytes: Option<u64>) -> Self {
        let counted = budget.statistics();
        Self { queries: counted.queries, states: counted.states, megabytes }
    }
}

/// The answer of [`compare_engines`].
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct EngineComparison {
    /// The verdict on which all agree that have one.
    pub verdict: Verdict,
    pub(crate) engines: Vec<Attempt>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Attempt {
    pub engine: Engine,
    pub verdict: Verdict,
    pub seconds: f64,
    #[serde(flatten)]
    pub usage: Option<Usage>,
}

/// Times `ask` for each engine, with an equal share of the budget's time.
pub fn compare_engines(
    budget: &Budget,
    mut ask: impl FnMut(Engine, Duration) -> Result<(Verdict, Option<Usage>)>,
) -> Result<EngineComparison> {
    let (share, mut engines) = (budget.remaining() / ENGINES.len() as u32, Vec::new());
    for engine in ENGINES {
        let (began, (verdict, usage)) = (Instant::now(), ask(engine, share)?);
        engines.push(Attempt {
            engine,
            verdict,
            seconds: began.elapsed().as_millis() as f64 / 1000.0,
            usage,
        });
    }
    let mut verdicts = engines.iter().map(|it| it.verdict).filter(|it| *it != Verdict::Unknown);
    match verdicts.next().unwrap_or(Verdict::Unknown) {
        verdict if verdicts.all(|other| other == verdict) => {
            Ok(EngineComparison { verdict, engines })
        }
        _ => Err(Error::Internal("the engines disagree".into())),
    }
}
