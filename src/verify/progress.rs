//! `reachable` and `response`.

use distinguo_solvers::{Budget, Number, Sort, Term};

use super::fairness::{Debt, is_fair_lasso};
use super::properties::{Claim, claim_of};
use super::warnings::Concern;
use crate::error::{Error, Result};
use crate::interpreter::{Fault, FaultKind, Halt, Interpreter};
use crate::model::{BinaryOp, ComponentId, Demand, Expr, ExprKind, Model, Progress, Type};
use crate::query::{
    ActionKind, Answer, Effort, Event, Evidence, Liveness, Options, Query, Question, Reductions,
    Run, Strength, Trace, doubt_of_fairness, respond,
};
use crate::step::{Step, Stimulus};

/// What became of one property.
pub(super) enum Finding {
    Reached(Vec<Step>),
    Holds(Box<Evidence>),
    /// Its condition is proved to be out of reach.
    Unreachable,
    Broken(Box<Trace>),
    /// It could not be decided, for this reason.
    Unfounded(String),
    Unknown,
}

pub(super) struct Inquiry<'i> {
    pub model: &'i Model,
    pub options: &'i Options,
    pub known: Reductions,
}

type Findings = Vec<(Claim, Finding)>;

enum Timeliness {
    Proved(Evidence),
    /// A run that passes this limit, or without one ends in an unspecified wait.
    Late(Run, Option<Number>),
    Unknown,
}

/// A component, with a premise and a goal in its names.
type Pair<'p> = (ComponentId, [&'p Expr; 2]);

impl Inquiry<'_> {
    fn effort(&self, budget: &Budget) -> Effort {
        Effort { certificate: self.options.certificate, ..self.options.effort(budget) }
    }

    /// One search for each `reachable`, and for each premise that never holds.
    pub fn reach(&self, budget: &Budget) -> Result<(Findings, Vec<Concern>)> {
        let is_required = |it: &Progress| matches!(it.demand, Demand::Reachable(_));
        let all = Vec::from_iter(
            self.model.progress().filter(|it| is_required(it.1) || self.options.warnings),
        );
        let conditions =
            Vec::from_iter(all.iter().map(|(of, it)| (*of, it.demand.exprs()[0].clone())));
        let question = Question { conditions: &conditions, ..Question::about(self.model) };
        let Some(query) = (!all.is_empty())
            .then(|| Query::<usize>::new(&question, [], budget, |_| None))
            .flatten()
        else {
            return Ok(Default::default());
        };
        let mut query = query.retarget(0..all.len(), |step| {
            let moments = if step.kind == ActionKind::Wait { step.moments() } else { Vec::new() };
            for at in 0..all.len() {
                let interim = moments.iter().rev().skip(2);
                step.reach(
                    at,
                    Term::any(interim.map(|(is_alive, holds)| is_alive.and(&holds[at]))),
                );
            }
        });
        for (at, condition) in query.conditions().to_vec().into_iter().enumerate() {
            query.observe(at, condition, false);
        }
        query.reduce(self.options, self.known, None);
        let mut answers =
            query.solve_all(&self.options.effort(budget), |at| is_required(all[*at].1));
        answers.tidy(0..all.len());
        let (mut findings, mut vacuous) = (Vec::new(), Vec::new());
        for (at, (of, progress)) in all.iter().copied().enumerate() {
            match (answers.of(&at), is_required(progress)) {
                (Answer::Unreachable, false) => vacuous.push(Concern::Vacuous(of, progress.span)),
                (Answer::Unreachable, true) => {
                    findings.push((claim_of(of, progress), Finding::Unreachable))
                }
                (Answer::Reached, true) => {
                    let steps = answers
                        .run(&at)
                        .map(|run| self.example(run, &conditions[at]))
                        .transpose()?;
                    findings.extend(steps.map(|it| (claim_of(of, progress), Finding::Reached(it))));
                }
                _ => {}
            }
        }
        Ok((findings, vacuous))
    }

    fn example(&self, run: Run, (of, condition): &(ComponentId, Expr)) -> Result<Vec<Step>> {
        let (interpreter, never) = (Interpreter::new(self.model, &run.params)?, Expr::any([]));
        let mut debt = Debt::new(&interpreter, &run, (*of, [condition, &never]));
        (0..run.stimuli.len()).for_each(|at| drop(debt.take(&run, at)));
        debt.age
            .ok_or_else(|| Error::Internal("the interpreter does not reach a condition".into()))?;
        Ok(Trace::new(&Question::about(self.model), run)?.steps)
    }

    pub fn respond(
        &self,
        of: ComponentId,
        progress: &Progress,
        budget: &Budget,
    ) -> Result<Finding> {
        let Demand::Response { premise, goal, within } = &progress.demand else {
            return Ok(Finding::Unknown);
        };
        let pair = (of, [premise, goal]);
        let broken = |run: Run, how: String| -> Result<Finding> {
            let message = format!("the response `{}` is broken: {how}", progress.name);
            let fault =
                Fault { component: of, kind: FaultKind::Response, span: progress.span, message };
            Ok(Finding::Broken(
                Trace::new(&Question::about(self.model), run)?.blaming(self.model, fault).into(),
            ))
        };
        let text = self.model.components[of].source.phrase(goal.span);
        let mut timely = Some(Evidence { certificate: Some(String::new()), ..Evidence::default() });
        if within.is_some() || self.model.is_timed() {
            let share = budget.within(budget.remaining() / if within.is_some() { 1 } else { 3 });
            match self.in_time(pair, within.as_ref(), &share)? {
                Timeliness::Proved(evidence) => timely = Some(evidence),
                Timeliness::Unknown => timely = None,
                Timeliness::Late(run, None) => {
                    let run = Run { cycle: Some(run.stimuli.len()), ..run };
                    return broken(run, format!("the wait is unspecified before `{text}` holds"));
                }
                Timeliness::Late(run, Some(time)) => {
                    return broken(run, format!("more than {time} passes before `{text}` holds"));
                }
            }
        }
        if within.is_some() {
            return Ok(timely.map_or(Finding::Unknown, |it| Finding::Holds(it.into())));
        }
        for strength in [Strength::Channels, Strength::Messages, Strength::Guess] {
            match respond(
                self.model,
                pair,
                (strength, self.known),
                (self.options, &self.effort(budget)),
            ) {
                Liveness::Lasso(run) if is_fair_lasso(self.model, &run, pair)? => {
                    let how = if run.cycle == Some(run.stimuli.len()) {
                        "nothing more has to happen"
                    } else {
                        "the loop is fair"
                    };
                    return broken(run, format!("{how}, and `{text}` never holds"));
                }
                Liveness::Lasso(_) => {}
                Liveness::Holds(proof) if strength < Strength::Guess => {
 if strength == Strength::Messages && let Some(doubt) = doubt_of_fairness(self.model, &self.options.effort(budget)) {
 return Ok(Finding::Unfounded(doubt));
 }
                    return Ok(
                        timely.map_or(Finding::Unknown, |it| Finding::Holds(it.and(*proof).into()))
                    );
                }
                Liveness::Holds(_) => return Ok(Finding::Unfounded("it would hold if the unbounded arguments of messages never changed, but fairness promises nothing for a message that differs each time".into())),
 Liveness::Unknown => break, }
        }
        Ok(Finding::Unknown)
    }

    /// Is the goal ever owed for longer than the limit, or when a wait is unspecified?
    fn in_time(
        &self,
        pair @ (of, [premise, goal]): Pair,
        limit: Option<&Expr>,
        budget: &Budget,
    ) -> Result<Timeliness> {
        let clock = Expr::new(ExprKind::Clock, Type::Real, premise.span);
        let is_late =
            limit.map_or(Expr::any([]), |limit| Expr::binary(BinaryOp::Gt, clock, limit.clone()));
        let conditions = [(of, premise.clone()), (of, goal.clone()), (of, is_late)];
        let question = Question { conditions: &conditions, ..Question::about(self.model) };
        let watch = |event| matches!(event, Event::Unspecified { .. }).then_some(());
        let Some(mut query) = Query::new(&question, [], budget, watch) else {
            return Ok(Timeliness::Unknown);
        };
        let (owed, age, one) =
            (query.ghost_state("owed", 1), query.ghost_clock("age"), Term::int(1));
        let (clock, is_late, zero) =
            (query.clock(of), query.conditions()[2].clone(), Term::int(0).widen(Sort::Real));
        let mut query = query.retarget([()], |step| {
            let mut is_owed = step.get(&owed).equals(&one);
            let (mut stays, older) =
                (is_owed.clone(), &step.get(&age) + &step.delay().unwrap_or(zero.clone()));
            for (is_alive, holds) in step.moments() {
                let is_alive = if step.delay().is_some() { is_alive } else { Term::bool(true) };
                is_owed = is_alive.ite(&is_owed.or(&holds[0]).and(&holds[1].not()), &is_owed);
                stays = stays.and(&holds[1].not());
            }
            if step.delay().is_some() {
                let passes = step.get(&owed).equals(&one).and(&is_late.with(&clock, &older));
                step.reach((), passes.or(&step.reaches(&()).and(&is_owed)));
            }
            step.set(&owed, is_owed.ite(&one, &Term::int(0)));
            step.set(&age, if limit.is_some() { stays.ite(&older, &zero) } else { zero.clone() });
        });
        // A model without time can wait for as long as it likes.
        let is_owed = query.conditions()[0].and(&query.conditions()[1].not());
        query.observe((), is_owed.and(&Term::bool(!self.model.is_timed())), false);
        let answers = query.solve_any(&self.effort(budget), |()| true);
        let Some(Trace { mut run, .. }) =
            answers.shortest(&self.options.effort(budget), |()| true)?
        else {
            let is_proved = answers.of(&()) == Answer::Unreachable;
            return Ok(if is_proved {
                Timeliness::Proved(answers.evidence(|()| true))
            } else {
                Timeliness::Unknown
            });
        };
        let interpreter = Interpreter::new(self.model, &run.params)?;
        let limit = limit.and_then(|it| interpreter.evaluate(&interpreter.blank(), of, it, &[]));
        if let Some(limit) = limit.as_ref().filter(|_| !self.model.is_timed()) {
            run.stimuli.push(Stimulus::Wait(&limit.clone().max(Number::ZERO) + &Number::ONE));
        }
        let mut debt = Debt::new(&interpreter, &run, pair);
        (0..run.stimuli.len()).for_each(|at| drop(debt.take(&run, at)));
        match limit.filter(|limit| debt.longest > *limit && !debt.longest.is_zero()) {
            Some(limit) => Ok(Timeliness::Late(run, Some(limit))),
            None if debt.age.is_some() && matches!(debt.halt(), Some(Halt::Unspecified { .. })) => {
                Ok(Timeliness::Late(run, None))
            }
            None => Err(Error::Internal(
                "the interpreter does not confirm that a response is late".into(),
            )),
        }
    }
}
