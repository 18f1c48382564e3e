//! Goals for tests that see what the implementation chose.

use std::time::Duration;

use distinguo_solvers::Number;

use super::goals::{self, Label};
use super::{Criterion, boundaries};
use crate::error::{Error, Result};
use crate::explore::{GoalId, Mark};
use crate::ids::Id;
use crate::model::{ComponentId, Expr, Model, Stmt, StmtKind, TransitionId};
use crate::query::{Answer, Effort, Event, Options, Query, Question};
use crate::step::Stimulus;

/// The proof engine looks for goals that the planner misses for this many rounds, and no longer.
const ROUNDS: u32 = 9;
const LONGEST: Duration = Duration::from_secs(10);

/// The goals of a criterion, and the copy of the model that reports them.
pub(crate) struct Goals {
    pub marked: Model,
    pub(super) labels: Vec<Label>,
}

/// What the proof engine found out about a goal.
pub(crate) enum Prospect {
    Infeasible,
    /// These steps reach it, if the choices go one way.
    Reachable(Vec<Stimulus>),
    Open,
}

impl Goals {
    /// The model's params must be fixed.
    pub fn new(model: &Model, criterion: Criterion, tolerance: &Number) -> Result<Self> {
        let mut marked = model.clone();
        let mut labels = match criterion {
            Criterion::Transitions => goals::transitions(model, &mut marked),
            Criterion::Boundaries => boundaries::goals(model, &mut marked, tolerance),
            Criterion::Pairs => goals::pairs(model, &mut marked)?,
            Criterion::Mutants => {
                model.require_determinism("killing mutants")?;
                return Err(Error::Usage("mutants need a suite: derive one with `tests --cover mutants -o SUITE`, and run that".into()));
            }
        };
        for (component, id) in model.transitions() {
            let body = &mut marked.components[component].transitions[id].body.statements;
            mark_arms(model, (component, id), body, &mut labels);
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

    pub fn prospects(&self, open: &[GoalId], options: &Options) -> Result<Vec<Prospect>> {
        let budget = options.interrupt.within(LONGEST);
        let watch = |event| match event {
            Event::Marked(number) => Mark::of(number).goal().filter(|goal| open.contains(goal)),
            _ => None,
        };
        let Some(query) =
            Query::new(&Question::about(&self.marked), open.iter().copied(), &budget, watch)
        else {
            return Ok(open.iter().map(|_| Prospect::Open).collect());
        };
        let mut answers = query.solve(&Effort { rounds: ROUNDS, ..options.effort(&budget) });
        answers.tidy(open.iter().copied());
        let prospect = |goal| {
            Ok(match answers.trace(goal)? {
                Some(trace) => {
                    let stimuli = trace.steps.into_iter().map(|step| step.stimulus);
                    Prospect::Reachable(
                        stimuli.filter(|it| !matches!(it, Stimulus::Action(_))).collect(),
                    )
                }
                None if answers.of(goal) == Answer::Unreachable => Prospect::Infeasible,
                None => Prospect::Open,
            })
        };
        open.iter().map(prospect).collect()
    }
}

/// A goal for each arm of each `either`.
fn mark_arms(
    model: &Model,
    (component, id): (ComponentId, TransitionId),
    statements: &mut [Stmt],
    labels: &mut Vec<Label>,
) {
    let (mut arm, mut arms) = (0, 0);
    for Stmt { kind, span } in statements {
        match kind {
            StmtKind::Choose(choose) => (arm, arms) = (0, choose.arms()),
            StmtKind::If(_, then, otherwise) => {
                [&mut *then, otherwise]
                    .into_iter()
                    .for_each(|body| mark_arms(model, (component, id), body, labels));
                if arm < arms {
                    arm += 1;
                    let description =
                        format!("{}, arm {arm} of `either`", goals::name(model, component, id));
                    let goal = goals::add(
                        labels,
                        Label { component, transitions: vec![id], span: *span, description },
                    );
                    then.insert(0, goal.statement(Expr::bool(true, *span)));
                }
            }
            StmtKind::Unordered(body) => mark_arms(model, (component, id), body, labels),
            _ => {}
        }
    }
}
