//! The entry point, and the suite that it gives.

use std::path::Path;
use std::time::Duration;

use distinguo_solvers::{Budget, Number};
use serde::Serialize;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use super::abstraction::{Abstraction, Piece};
use super::derive::{self, Suite};
use super::domain::{FaultDomain, StateBound, WireHints};
use super::grid::Timing;
use super::request::{Method, Request};
use super::separation::MOST_STATES;
use super::{Halted, Progress, unless_spent};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::query::{Options, pick_params};
use crate::step::counted;
use crate::step::{Message, Params, Size, Step, WireTime};
use crate::suite::{Header, Provenance, SuiteWriter};

/// Searches recurse as deep as a test is long. Pages are mapped only as they are touched.
const STACK_BYTES: usize = 64 << 20;

/// The steps of a suite are numbered in 32 bits, and an estimate is rarely below the suite's size.
const LARGEST_SIZE: u64 = 4_000_000_000;

/// What [`complete_suite`] derives. Start from the default and set the fields that differ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompleteOptions {
    /// The implementation's states; by default no more than the minimal specification's.
    pub states: StateBound,
    /// The method of derivation.
    pub method: Method,
    /// The implementation's time constants are multiples of this. By default it is 1, or the
    /// largest fraction of 1 that divides the model's constants.
    pub time_step: Option<Number>,
    /// Admits timed guards to the fault domain, with constants up to this. A model that has timed
    /// guards admits them anyway.
    pub max_bound: Option<Number>,
    /// How far each step stays from every bound and deadline; 0 for a virtual clock.
    pub tolerance: Number,
    /// A suite is refused if it is estimated at more inputs, ticks and resets than this. Each
    /// takes about 25 bytes of memory. It is 4,000,000,000 by default, and at most.
    pub max_size: u64,
    /// Scales the search of the default method; 1 by default, and 0 for no search.
    pub effort: f64,
    /// Seeds the search.
    pub seed: u64,
    /// Unlimited by default. With a deadline, the search ends once half of the time is gone.
    pub budget: Budget,
}

impl Default for CompleteOptions {
    fn default() -> Self {
        Self {
            states: StateBound::Extra(0),
            method: Method::default(),
            time_step: None,
            max_bound: None,
            tolerance: Number::ZERO,
            max_size: LARGEST_SIZE,
            effort: 1.0,
            seed: 0,
            budget: Budget::unlimited(),
        }
    }
}

/// Tests that every faulty implementation in a fault domain fails. A checker has confirmed that.
#[derive(Debug, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct CompleteSuite {
    #[serde(flatten)]
    pub(crate) size: Size,
    /// The method that was used, which is state counting wherever the others promise nothing.
    pub(crate) method: &'static str,
    /// What passing the suite shows, in words.
    guarantee: String,
    fault_domain: FaultDomain,
    params: Params,
    #[serde(skip)]
    header: Header,
    #[serde(skip)]
    abstraction: Abstraction,
    #[serde(skip)]
    suite: Suite,
}

/// Derives a complete suite for a model whose unfolding is finite, or whose timed abstraction is.
/// Gives `None` if the budget runs out, and [`Error::Limit`] for a suite that would be too large.
///
/// ```
/// use distinguo::{CompleteOptions, Model, Settings, StateBound, complete_suite};
///
/// let text = "machine Toggle {
///     input press  output lit, dark
///     initial state Off { on press -> On { emit lit } }
///     state On { on press -> Off { emit dark } }
/// }";
/// let model = Model::parse(text, None, &Settings::new())?;
/// let mut options = CompleteOptions::default();
/// options.states = StateBound::Extra(1);
/// let suite = complete_suite(&model, &options)?.expect("the budget is unlimited");
/// assert_eq!(suite.tests().map(|steps| steps.len()).collect::<Vec<_>>(), [4]);
/// # Ok::<(), distinguo::Error>(())
/// ```
pub fn complete_suite(model: &Model, options: &CompleteOptions) -> Result<Option<CompleteSuite>> {
    model.require_determinism("a complete suite")?;
    let threads = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    let threads =
        threads.map_err(|cause| Error::Limit(format!("cannot start threads: {cause}")))?;
    unless_spent(threads.install(|| build(model, options)))
}

fn build(model: &Model, options: &CompleteOptions) -> Progress<CompleteSuite> {
    let CompleteOptions { method, effort, seed, ref budget, .. } = *options;
    let remaining = Some(budget.remaining()).filter(|time| *time != Duration::MAX);
    let searching = remaining.map_or(budget.clone(), |time| budget.within(time / 2));
    let params = pick_params(model, &Options { interrupt: budget.clone(), ..Options::default() })?;
    let fixed = (!params.is_empty()).then(|| model.with_params(&params));
    let model = fixed.as_ref().unwrap_or(model);
    let timing = Timing {
        time_step: options.time_step.clone(),
        max_bound: options.max_bound.clone(),
        tolerance: options.tolerance.clone(),
    };
    let abstraction = Abstraction::minimal(model, &timing, budget)?;
    let domain = FaultDomain::new(model, &abstraction, &timing, options.states)?;
    let (extra_states, limit) = (domain.extra_states, options.max_size.min(LARGEST_SIZE) as f64);
    // It takes two words to pin a clock's value, one for each side.
    let fewest_words = if abstraction.grid.is_some() { 2 } else { 1 };
    let request = Request {
        method,
        extra_states,
        effort,
        seed,
        limit,
        fewest_words,
        budget,
        searching: &searching,
    };
    let mut suite =
        derive::derive(&abstraction.mealy, &request).map_err(|halted| match halted {
            Halted::TooLarge { estimate } => refusal(estimate, &abstraction, &request).into(),
            other => other,
        })?;
    if suite.tests.is_empty() && !abstraction.start_outputs.is_empty() {
        suite.tests.push(Vec::new());
    }
    let guarantee = domain.describe(model, &abstraction);
    let header = Header::new(model.name(), &guarantee, params.clone())
        .with_maps_of(model)
        .with_tolerance(&timing.tolerance);
    let method =
        if suite.hints.separable_sets.is_empty() { method.name() } else { "state counting" };
    let size = size(&abstraction, &suite);
    Ok(CompleteSuite {
        size,
        method,
        guarantee,
        fault_domain: domain,
        params,
        header,
        abstraction,
        suite,
    })
}

fn size(of: &Abstraction, suite: &Suite) -> Size {
    let waiting_time = of.grid.as_ref().map(|_| WireTime(Number::ZERO));
    let mut size = Size { tests: suite.tests.len(), waiting_time, ..Size::default() };
    for piece in suite.tests.iter().flat_map(|word| of.pieces(word)) {
        size.add(match &piece {
            Piece::Silence(time) => Some(time),
            Piece::Transition(_, input) => of.stimuli[*input].time(),
        });
    }
    size
}

fn refusal(estimate: f64, of: &Abstraction, request: &Request) -> Error {
    let amount = |size: f64| match size {
        ..1e15 => indicatif::HumanCount(size as u64).to_string(),
        ..1e300 => format!("{size:.1e}"),
        _ => "over 1e300".into(),
    };
    let what = if of.grid.is_some() { "inputs, ticks and resets" } else { "inputs and resets" };
    let states = of.mealy.states().len();
    let (limit, raise) = if states > MOST_STATES {
        (
            format!(
                "{} are past the limit of {}",
                counted(states, "state"),
                amount(MOST_STATES as f64)
            ),
            None,
        )
    } else {
        (
            format!("the limit is {}", amount(request.limit)),
            Some("a larger --max-size or --memory".into()),
        )
    };
    let remedies = [
        (request.extra_states > 0).then(|| format!("--extra-states {}", request.extra_states - 1)),
        of.grid.as_ref().map(|grid| of.constants.coarsening(grid)),
        matches!(request.method, Method::W | Method::Wp).then(|| "the default --method".into()),
        raise,
    ];
    let remedies: String = remedies.into_iter().flatten().map(|flag: String| flag + ", ").collect();
    Error::Limit(format!(
        "the suite is estimated at {} {what}, and {limit}\ntry {remedies}or --cover for a \
         weaker guarantee",
        amount(estimate)
    ))
}

impl CompleteSuite {
    /// The steps of each test, which starts from the initial state.
    pub fn tests(&self) -> impl ExactSizeIterator<Item = Vec<Step>> {
        let of = &self.abstraction;
        self.suite
            .tests
            .iter()
            .map(|word| of.pieces(word).iter().map(|piece| of.step(piece)).collect())
    }

    /// What the model emits at the start, which is the right answer to each reset.
    pub fn start_outputs(&self) -> &[Message] {
        &self.abstraction.start_outputs
    }

    /// The guarantee in words.
    pub fn guarantee(&self) -> &str {
        &self.guarantee
    }

    /// The states of the minimal specification, or of its minimal abstraction.
    pub fn states(&self) -> usize {
        self.fault_domain.states
    }

    /// The values of the params for which the guarantee holds.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// Streams the suite to a file. `go_on` is asked after each test, and if it says no, nothing
    /// is written and the result is `false`.
    pub fn save(
        &self,
        path: &Path,
        provenance: &Provenance,
        go_on: impl Fn() -> bool,
    ) -> Result<bool> {
        #[derive(Serialize)]
        struct Line<'a> {
            steps: Vec<&'a RawValue>,
        }
        let of = &self.abstraction;
        let mut header = self
            .header
            .clone()
            .with_provenance(provenance)
            .with_start_outputs(self.start_outputs());
        header.requires.extend(of.grid.as_ref().map(|_| "wait".into()));
        header.details.insert("tests".into(), self.tests().len().into());
        header.details.insert("method".into(), self.method.into());
        header.details.insert("fault_domain".into(), json!(self.fault_domain));
        header.details.insert("proof".into(), json!(WireHints::new(&self.suite.hints, of)));
        let mut writer = SuiteWriter::create(path, &header)?;
        // Millions of steps repeat a few transitions, so each is turned into JSON once.
        let (mut transitions, mut silences) = (vec![None; of.mealy.cells()], Vec::new());
        let spell = |piece: &Piece| {
            to_raw_value(&of.step(piece)).map_err(|e| Error::Internal(e.to_string()))
        };
        for word in &self.suite.tests {
            let pieces = of.pieces(word);
            silences.clear();
            for piece in &pieces {
                match piece {
                    Piece::Silence(_) => silences.push(spell(piece)?),
                    Piece::Transition(state, input) => {
                        if let slot @ None = &mut transitions[of.mealy.cell(*state, *input)] {
                            *slot = Some(spell(piece)?);
                        }
                    }
                }
            }
            let mut silences = silences.iter();
            let steps = pieces.iter().filter_map(|piece| match piece {
                Piece::Silence(_) => silences.next().map(|json| &**json),
                Piece::Transition(state, input) => {
                    transitions[of.mealy.cell(*state, *input)].as_deref()
                }
            });
            writer.write(&Line { steps: steps.collect() })?;
            if !go_on() {
                return Ok(false);
            }
        }
        writer.finish().map(|()| true)
    }
}
