//! Coverage suites: tests for every transition, boundary, pair of transitions or mutant of a model
//! with unbounded data and time, with a proof for each goal that no test can reach.

mod boundaries;
mod chain;
mod comparisons;
mod decide;
mod faults;
mod goals;
mod herd;
mod killing;
pub(crate) mod margins;
mod plan;
mod postman;
mod pursuit;
mod samples;
mod search;
mod select;
mod space;
mod suite;
mod watch;

use distinguo_solvers::{Number, with_deep_stack};
pub(crate) use faults::Faults;
pub(crate) use goals::name as transition_name;
use goals::{Label, MOST_GOALS};
use herd::Herd;
use killing::Killing;
pub(crate) use plan::{Plan, plan};
pub(crate) use suite::caveats;
pub use suite::{CoverSuite, Fate, Goal};
pub(crate) use watch::Watch;

use crate::error::{Error, Result};
use crate::ids::Id;
use crate::model::Model;
use crate::mutation::{self, Kind, Mutant};
use crate::verify::{Options, pick_params};

/// What a suite has to cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Criterion {
    /// Every transition fires.
    Transitions,
    /// Transitions, and both sides of each comparison, time bound and deadline.
    Boundaries,
    /// Transitions, and every two that can follow each other.
    Pairs,
    /// Every small change to the model leads to a wrong output.
    Mutants,
}

/// How a coverage suite is derived. Start from [`CoverOptions::default`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CoverOptions {
    /// What a reset costs, counted in steps; 1 by default.
    pub reset_cost: u32,
    /// How far every step keeps from each time bound and timeout, in the model's unit; 0 by default.
    pub tolerance: Number,
    /// The engines, the seed, and the time after which open goals are undecided.
    pub search: Options,
}

impl Default for CoverOptions {
    fn default() -> Self {
        Self { reset_cost: 1, tolerance: Number::ZERO, search: Options::default() }
    }
}

/// Derives a small suite that reaches every goal of the criterion that any test can reach.
///
/// A param without a value gets a small allowed one; see [`CoverSuite::params`].
///
/// ```
/// use distinguo::{CoverOptions, Criterion, Fate, Model, Settings, cover_suite};
///
/// let model = Model::load("examples/retransmit.dgo:Client", &Settings::new())?;
/// let suite = cover_suite(&model, Criterion::Transitions, &CoverOptions::default())?;
/// assert!(suite.goals().iter().all(|goal| goal.fate == Fate::Covered));
/// assert_eq!(suite.tests().len(), 1);
/// # Ok::<(), distinguo::Error>(())
/// ```
pub fn cover_suite(
    model: &Model,
    criterion: Criterion,
    options: &CoverOptions,
) -> Result<CoverSuite> {
    if options.tolerance.is_negative() {
        return Err(Error::Usage("the tolerance is negative".into()));
    }
    let options = &CoverOptions { search: options.search.with_one_budget(), ..options.clone() };
    let params = pick_params(model, &options.search)?;
    let model = &model.with_params(&params);
    let faults = Faults::of(model, &options.search)?;
    with_deep_stack(|| {
        let mut watch = Watch::new(model.clone());
        let labels = match criterion {
            Criterion::Transitions => goals::transitions(model, &mut watch),
            Criterion::Boundaries => boundaries::goals(model, &mut watch, &options.tolerance),
            Criterion::Pairs => goals::pairs(model, &mut watch)?,
            Criterion::Mutants => {
                let (labels, plan) = kill_mutants(model, options)?;
                return CoverSuite::new(model, params, criterion, options, labels, plan, faults);
            }
        };
        let mut plan = plan(&watch.finish(), options)?;
        if criterion == Criterion::Boundaries {
            boundaries::pin_timeouts(model, &mut plan.tests, &options.tolerance)?;
        }
        CoverSuite::new(model, params, criterion, options, labels, plan, faults)
    })
}

fn kill_mutants(model: &Model, options: &CoverOptions) -> Result<(Vec<Label>, Plan)> {
    let implemented = mutation::as_implemented(model);
    let is_wide = &options.tolerance + &options.tolerance >= Number::ONE;
    let wider = is_wide.then(|| mutation::shifted_times(&implemented, &options.tolerance));
    let is_written = |mutant: &Mutant| {
        mutant.transition.index() < model.components[mutant.component].transitions.len()
    };
    let all = mutation::mutants(&implemented, &Kind::ALL).chain(wider.into_iter().flatten());
    let mutants: Vec<Mutant> = all.filter(is_written).take(MOST_GOALS + 1).collect();
    if mutants.len() > MOST_GOALS {
        return Err(goals::too_many("mutants"));
    }
    let killing = Killing::new(Herd::new(&implemented, &mutants)?);
    let plan = plan::pursue(&Watch::new(model.clone()).finish(), killing, options)?;
    let label = |Mutant { component, transition, span, description, .. }: &Mutant| Label {
        component: *component,
        transitions: vec![*transition],
        span: *span,
        description: format!("{} {description}", goals::name(model, *component, *transition)),
    };
    Ok((mutants.iter().map(label).collect(), plan))
}
