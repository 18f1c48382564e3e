//! Goals for tests that see what the implementation chose.

use distinguo_solvers::Number;
use rustc_hash::FxHashMap;

use super::goals::{self, Label};
use super::planner::Plan;
use super::{CoverOptions, Criterion, Fate, boundaries};
use crate::error::{Error, Result};
use crate::explore::{GoalId, Mark};
use crate::ids::{Id, IdVec};
use crate::model::{ComponentId, Expr, Model, Stmt, StmtKind, TransitionId};
use crate::query::{Answer, Effort, Event, Query, Question};
use crate::source::Span;
use crate::step::{Params, Step, Stimulus, is_silent};
use crate::track::Rules;

/// The goals of a criterion, and the copy of the model that reports them.
pub(crate) struct Goals {
    pub marked: Model,
    pub(super) labels: Vec<Label>,
}

/// What the proof engine found out about a goal.
pub(crate) enum Prospect {
    Infeasible,
    /// These steps reach it, if the choices go one way.
    Reachable(Vec<Step>),
    Open,
}

impl Goals {
    /// The model's params must be fixed.
    pub fn new(model: &Model, criterion: Criterion, tolerance: &Number) -> Result<Self> {
        let mut marked = model.clone();
        if criterion == Criterion::Mutants {
            model.require_determinism("killing mutants")?;
            return Err(Error::Usage("mutants need a suite: derive one with `tests --cover mutants -o SUITE`, and run that".into()));
        }
        let mut labels = labels(model, &mut marked, criterion, tolerance)?;
        let mut arms = Arms { labels: &mut labels, known: FxHashMap::default() };
        let has_arms = !matches!(criterion, Criterion::States | Criterion::Requirements);
        for (component, id) in model.transitions().filter(|_| has_arms) {
            let body = &mut marked.components[component].transitions[id].body.statements;
            arms.mark((component, &goals::written(model, component, id)), body);
        }
        Ok(Self { marked, labels })
    }

    pub fn all(&self) -> impl Iterator<Item = GoalId> + use<> {
        (0..self.labels.len()).map(GoalId::new)
    }

    /// Its file, its line, and what it is.
    pub fn describe(&self, goal: GoalId) -> (String, usize, String) {
        let Label { component, span, description, .. } = &self.labels[goal.index()];
        let source = &self.marked.components[*component].source;
        (source.file(*span).into(), source.line(*span), description.clone())
    }

    pub fn prospects(&self, open: &[GoalId], effort: &Effort) -> Result<Vec<Prospect>> {
        let watch = |event| match event {
            Event::Marked(number) => Mark::of(number).goal().filter(|goal| open.contains(goal)),
            _ => None,
        };
        let Some(query) =
            Query::new(&Question::about(&self.marked), open.iter().copied(), &effort.budget, watch)
        else {
            return Ok(open.iter().map(|_| Prospect::Open).collect());
        };
        let mut answers = query.solve(effort);
        answers.tidy(open.iter().copied());
        let prospect = |goal| {
            Ok(match answers.trace(goal)? {
                Some(trace) => Prospect::Reachable(as_test(trace.steps)),
                None if answers.of(goal) == Answer::Unreachable => Prospect::Infeasible,
                None => Prospect::Open,
            })
        };
        open.iter().map(prospect).collect()
    }
}

/// The goals that probes report, which are put into `marked`. Mutants have none.
pub(super) fn labels(
    model: &Model,
    marked: &mut Model,
    criterion: Criterion,
    tolerance: &Number,
) -> Result<Vec<Label>> {
    Ok(match criterion {
        Criterion::Transitions => goals::transitions(model, marked),
        Criterion::Boundaries => boundaries::goals(model, marked, tolerance),
        Criterion::Pairs => goals::pairs(model, marked)?,
        Criterion::States => super::places::states(model, marked),
        Criterion::Requirements => super::places::requirements(model, marked)?,
        Criterion::Paths | Criterion::Mutants => {
            return Err(Error::Usage("`--cover paths` needs `tests`, and a GraphWalker model with `predefinedPathEdgeIds`".into()));
        }
    })
}

/// A test has no actions. What one emits comes in a wait, if no time has to pass for it.
pub(super) fn as_test(trace: Vec<Step>) -> Vec<Step> {
    let step = |Step { stimulus, outputs, .. }| match stimulus {
        Stimulus::Action(_) if is_silent(&outputs) => None,
        Stimulus::Action(_) => Some(Step::new(Stimulus::Wait(Number::ZERO), outputs)),
        stimulus => Some(Step::new(stimulus, outputs)),
    };
    trace.into_iter().filter_map(step).collect()
}

/// Tests for a model with choices. Each reaches its goals if the implementation chooses as it says.
pub(super) fn rehearse(
    model: &Model,
    criterion: Criterion,
    options: &CoverOptions,
) -> Result<(Vec<Label>, Plan)> {
    let (goals, search) = (Goals::new(model, criterion, &options.tolerance)?, &options.search);
    let (mut open, budget) = (Vec::from_iter(goals.all()), search.budget());
    let budget = budget.within(budget.remaining() / 2);
    let mut tests = Rules::new(&goals.marked, &Params::new(), search.seed, &budget)?
        .rehearse(&mut open, &options.tolerance);
    let mut fates: IdVec<GoalId, Fate> = goals.all().map(|_| Fate::Covered).collect();
    for (goal, prospect) in
        open.iter().zip(goals.prospects(&open, &search.effort(&search.budget()))?)
    {
        match prospect {
            Prospect::Infeasible => fates[*goal] = Fate::Infeasible,
            Prospect::Open => fates[*goal] = Fate::Undecided,
            Prospect::Reachable(steps) => tests.extend((!tests.contains(&steps)).then_some(steps)),
        }
    }
    Ok((goals.labels, Plan { tests, fates, bound: 0, optimal: false, fault: None }))
}

/// A goal for each arm of each `either`, which its copies share.
struct Arms<'a> {
    labels: &'a mut Vec<Label>,
    known: FxHashMap<(ComponentId, Span, i64), Mark>,
}

impl Arms<'_> {
    fn mark(&mut self, (component, id): (ComponentId, &[TransitionId]), statements: &mut [Stmt]) {
        let (mut arm, mut arms, mut either) = (0, 0, Span::default());
        for Stmt { kind, span } in statements {
            match kind {
                StmtKind::Choose(choose) => (arm, arms, either) = (0, choose.arms(), *span),
                StmtKind::If(_, then, otherwise) => {
                    [&mut *then, otherwise]
                        .into_iter()
                        .for_each(|body| self.mark((component, id), body));
                    if arm < arms {
                        arm += 1;
                        let label = Label {
                            component,
                            transitions: id.into(),
                            span: *span,
                            description: format!("arm {arm} of `either`"),
                        };
                        let goal = self
                            .known
                            .entry((component, either, arm))
                            .or_insert_with(|| goals::add(self.labels, label));
                        then.insert(0, goal.statement(Expr::bool(true, *span)));
                    }
                }
                StmtKind::Unordered(body) => self.mark((component, id), body),
                _ => {}
            }
        }
    }
}
