//! Confirming a saved suite, whichever tool made it.

use std::path::Path;

use distinguo_solvers::{Budget, with_deep_stack};
use serde::de::DeserializeOwned;

use super::abstraction::Abstraction;
use super::checker::{self, Gap, Hints};
use super::domain::{FaultDomain, StateBound, WireHints};
use super::grid::Timing;
use super::{Progress, go_on, unless_spent};
use crate::error::{Error, Result};
use crate::explore::Replay;
use crate::explore::mealy::{Input, State, Word};
use crate::interpreter::Interpreter;
use crate::model::Model;
use crate::query::{Options, pick_params};
use crate::step::counted;
use crate::step::{Params, Step, admits, describe_outputs, listed};
use crate::suite::{Header, SuiteReader};

/// The inputs and ticks of a suite that is confirmed. They are all kept in memory.
const MOST_SYMBOLS: usize = 2_000_000_000;
/// Only the end of a longer access sequence is shown.
const MOST_SHOWN: usize = 12;

/// The answer of [`confirm`].
#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
#[serde(tag = "verdict")]
#[non_exhaustive]
pub enum Confirmation {
    /// The suite is complete.
    #[serde(rename = "holds")]
    Confirmed {
        /// What passing it shows, in words.
        guarantee: String,
        /// The same in numbers.
        fault_domain: FaultDomain,
    },
    /// A correct implementation would fail a test.
    #[serde(rename = "violated")]
    Wrong {
        /// Which step is wrong.
        reason: String,
    },
    /// The suite may be complete all the same.
    #[serde(rename = "unknown")]
    Unconfirmed {
        /// What the checker misses.
        reason: String,
    },
}

/// Is a saved suite complete for the model? The bound and the timing take the place of those in the
/// suite's header.
pub fn confirm(
    model: &Model,
    suite: &Path,
    bound: Option<StateBound>,
    timing: Timing,
    budget: &Budget,
) -> Result<Confirmation> {
    model.require_determinism("a complete suite")?;
    let spent =
        Confirmation::Unconfirmed { reason: "the checker was stopped before it ended".into() };
    Ok(unless_spent(with_deep_stack(|| examine(model, suite, bound, timing, budget)))?
        .unwrap_or(spent))
}

fn examine(
    model: &Model,
    suite: &Path,
    bound: Option<StateBound>,
    given: Timing,
    budget: &Budget,
) -> Progress<Confirmation> {
    let (header, mut reader) = SuiteReader::open(suite)?;
    let claimed: Option<FaultDomain> = detail(&header, "fault_domain", &reader)?;
    let hints: Option<WireHints> = detail(&header, "proof", &reader)?;
    let recorded = claimed.as_ref().map(FaultDomain::timing).unwrap_or_default();
    let timing = Timing {
        time_step: given.time_step.or(recorded.time_step),
        max_bound: given.max_bound.or(recorded.max_bound),
        tolerance: recorded.tolerance,
    };
    let model = model.with_params(&header.params);
    let options = Options { interrupt: budget.clone(), ..Options::default() };
    let model = model.with_params(&pick_params(&model, &options)?);
    let of = Abstraction::minimal(&model, &timing, budget)?;

    let interpreter = Interpreter::new(&model, &Params::new())?;
    if !admits(Some(&of.start_outputs), Some(&header.start_outputs)) {
        let [expected, given] =
            [&header.start_outputs, &of.start_outputs].map(|it| describe_outputs(Some(it)));
        let reason = format!(
            "{}:1: a reset expects {expected}, but the model gives {given}",
            suite.display()
        );
        return Ok(Confirmation::Wrong { reason });
    }
    let (mut words, mut room) = (Vec::new(), MOST_SYMBOLS);
    while let Some(test) = reader.next().transpose()? {
        go_on(budget)?;
        if let Some(mistake) = mistake(&interpreter, &test.steps)? {
            let reason = format!("{}:{}: {mistake}", suite.display(), reader.line);
            return Ok(Confirmation::Wrong { reason });
        }
        words.push(of.word(&test.steps, room));
        room -= words.last().map_or(0, Word::len);
    }

    if words.is_empty() && !of.start_outputs.is_empty() {
        return Ok(Confirmation::Unconfirmed {
            reason: "no test sees the answer to a reset".into(),
        });
    }
    let states = of.mealy.states().len();
    let claimed = claimed.map(|domain| domain.max_states);
    if let Some(most) = claimed.filter(|most| bound.is_none() && (*most as usize) < states) {
        let most = counted(most, "state");
        let reason = format!("the suite was made for at most {most}, and the model has {states}");
        return Ok(Confirmation::Unconfirmed { reason });
    }
    let bound = bound.or(claimed.map(StateBound::Total)).unwrap_or(StateBound::Extra(0));
    let domain = FaultDomain::new(&model, &of, &timing, bound)?;
    let hints = hints.and_then(|hints| hints.resolve(&of)).filter(|hints| hints.fit(&of.mealy));
    let hints = hints.unwrap_or_else(|| Hints::guess(&of.mealy, &words));
    Ok(match checker::gap(&of.mealy, &words, &hints, domain.extra_states, budget)? {
        Some(gap) => Confirmation::Unconfirmed { reason: explain(gap, &of, &hints) },
        None => Confirmation::Confirmed {
            guarantee: domain.describe(&model, &of),
            fault_domain: domain,
        },
    })
}

fn detail<T: DeserializeOwned>(
    header: &Header,
    name: &str,
    reader: &SuiteReader,
) -> Result<Option<T>> {
    let parsed = header.details.get(name).map(|json| serde_json::from_str(&json.to_string()));
    parsed
        .transpose()
        .map_err(|cause| reader.error(&format!("the header's `{name}` is broken: {cause}")))
}

/// The first step whose expected outputs are not the model's.
fn mistake(interpreter: &Interpreter, steps: &[Step]) -> Result<Option<String>, Error> {
    let mut replay = Replay::new(interpreter).0;
    for (number, step) in (1..).zip(steps) {
        let Some(expected) = &step.outputs else { break };
        let actual = replay.step(step.stimulus.clone())?.outputs;
        if !admits(actual.as_deref(), Some(expected)) {
            return Ok(Some(format!(
                "step {number}, {}, expects {}, but the model gives {}",
                step.stimulus,
                describe_outputs(Some(expected)),
                describe_outputs(actual.as_deref()),
            )));
        }
    }
    Ok(None)
}

fn explain(gap: Gap, of: &Abstraction, hints: &Hints) -> String {
    let place = |state: State| {
        let word: Vec<Input> = hints.access(&of.mealy, state);
        let steps: Vec<_> = of.pieces(&word).iter().map(|piece| of.step(piece).stimulus).collect();
        match steps.len().checked_sub(MOST_SHOWN + 1) {
            _ if steps.is_empty() => "the initial state".to_owned(),
            None => format!("the state after `{}`", listed(steps)),
            Some(cut) => format!("the state after `..., {}`", listed(&steps[cut + 1..])),
        }
    };
    match gap {
        Gap::Hints => "the tests do not reach every state of the model".into(),
        Gap::Unreached(state) => format!("no test takes the header's way to {}", place(state)),
        Gap::States(one, other) => {
            format!("the tests do not tell {} from {}", place(one), place(other))
        }
        Gap::Transition(state, input) => {
            format!(
                "the tests do not show where `{}` leads from {}",
                of.stimuli[input],
                place(state)
            )
        }
    }
}
