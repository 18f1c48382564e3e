//! Suites for transitions, boundaries, pairs and mutants.

use distinguo_solvers::{Number, with_deep_stack};

use super::adaptive;
use super::boundaries;
use super::chain::Chainer;
use super::goals::{self, Label, MOST_GOALS};
use super::killing::{Killing, Mutants};
use super::objective::Marks;
use super::options::{CoverOptions, Criterion, Selection};
use super::planner::{Fate, Plan, plan};
use super::suite::{CoverSuite, Goal, Request};
use crate::error::Result;
use crate::explore::tolerance;
use crate::formats::graphwalker::Origin;
use crate::ids::Id;
use crate::model::Model;
use crate::mutation::{self, Kind, Mutant};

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
    let request = Request::new(model, options)?;
    let Request { model, options, .. } = &request;
    let paths = super::paths::tests(model)?;
    let (labels, mut plan) = with_deep_stack(|| {
        if model.has_choices() {
            return adaptive::rehearse(model, criterion, options);
        }
        match criterion {
            Criterion::Mutants => return kill_mutants(model, options),
            Criterion::Paths if !paths.is_empty() => return Ok(only_paths(model)),
            _ => {}
        }
        let mut marked = model.clone();
        let labels = adaptive::labels(model, &mut marked, criterion, &options.tolerance)?;
        let running = tolerance::marked(&marked, &options.tolerance);
        let chainer = Chainer::new([&marked, &running], options, |_| Ok(Marks(labels.len())))?;
        let mut plan = plan(chainer, Selection::Optimal, options)?;
        if criterion == Criterion::Boundaries {
            boundaries::pin_timeouts(model, &mut plan.tests, &options.tolerance)?;
        }
        Ok((labels, plan))
    })?;

    // Whatever the criterion, the suite begins with the predefined paths.
    plan.bound +=
        paths.iter().map(|it| it.len() as u64 + u64::from(options.reset_cost)).sum::<u64>();
    plan.tests.splice(..0, paths);
    let origin = Origin::of(model);
    let unstarted: Vec<_> = origin.iter().flat_map(|it| it.beyond_missing_starts()).collect();
    let goal = |(label, &(mut fate)): (Label, &Fate)| {
        let Label { component, transitions, span, mut description } = label;
        if fate == Fate::Infeasible && transitions.iter().any(|id| unstarted.contains(id)) {
            fate = Fate::Undecided;
            description += "; a start may be missing, which --start can name";
        }
        let source = &model.components[component].source;
        let (file, line) = (source.file(span).into(), source.line(span));
        Goal { fate, file, line, description, component, transitions }
    };
    let goals = labels.into_iter().zip(plan.fates.iter()).map(goal).collect();
    let (verb, what) = match criterion {
        Criterion::Transitions => ("takes", "transitions"),
        Criterion::Boundaries => ("reaches", "transitions and sides of boundaries"),
        Criterion::Pairs => ("takes", "transitions and pairs of transitions"),
        Criterion::Mutants => ("kills", "mutants"),
        Criterion::States => ("enters", "states"),
        Criterion::Requirements => ("visits", "requirements"),
        Criterion::Paths => ("walks", "predefined paths"),
    };
    let verb = if model.has_choices() { "heads for" } else { verb };
    let (covered, all) =
        (plan.fates.iter().filter(|it| **it == Fate::Covered).count(), plan.fates.len());
    let claim = format!("the suite {verb} {covered} of the {all} {what} of {}", model.name());
    request.suite(Some(criterion), claim, goals, |goal: &Goal| goal.fate, plan)
}

fn only_paths(model: &Model) -> (Vec<Label>, Plan) {
    let paths = model.first().origin.iter().flat_map(|it| &it.paths);
    let label = |span| Label {
        component: Default::default(),
        transitions: Vec::new(),
        span,
        description: "a predefined path".into(),
    };
    let labels = Vec::from_iter(paths.map(|it| label(it.1)));
    let fates = labels.iter().map(|_| Fate::Covered).collect();
    (labels, Plan { tests: Vec::new(), fates, bound: 0, optimal: true, fault: None })
}

fn kill_mutants(model: &Model, options: &CoverOptions) -> Result<(Vec<Label>, Plan)> {
    let implemented = mutation::as_implemented(model);
    let is_wide = &options.tolerance + &options.tolerance >= Number::ONE;
    let wider = is_wide.then(|| mutation::shifted_times(&implemented, &options.tolerance));
    let is_written = |mutant: &Mutant| {
        mutant.transition.index() < model.components[mutant.component].transitions.len()
    };
    let wider: Vec<Mutant> = wider.into_iter().flatten().collect();
    let listed = |kinds: &[Kind]| -> Vec<Mutant> {
        let all = mutation::mutants(&implemented, kinds).chain(wider.iter().cloned());
        all.filter(is_written).take(MOST_GOALS + 1).collect()
    };
    let mut list = listed(&Kind::ALL);
    // Added statements grow with the square of the model, and give way to the other kinds.
    if list.len() > MOST_GOALS {
        list = listed(&Vec::from_iter(Kind::ALL.into_iter().filter(|it| *it != Kind::Addition)));
    }
    if list.len() > MOST_GOALS {
        return Err(goals::too_many("mutants"));
    }
    let (mutants, running) =
        (Mutants { implemented, list }, tolerance::marked(model, &options.tolerance));
    let chainer = Chainer::new([model, &running], options, |graph| Killing::new(&mutants, graph))?;
    let label = |Mutant { component, transition, span, description, .. }: &Mutant| Label {
        component: *component,
        transitions: goals::written(model, *component, *transition),
        span: *span,
        description: format!("{} {description}", goals::name(model, *component, *transition)),
    };
    Ok((mutants.list.iter().map(label).collect(), plan(chainer, Selection::Optimal, options)?))
}
