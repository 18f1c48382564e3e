//! The shortest test that goes where a user points.

use distinguo_solvers::{Term, with_deep_stack};

use super::adaptive::as_test;
use super::options::CoverOptions;
use super::planner::{Fate, Plan};
use super::suite::{CoverSuite, Goal, Request};
use crate::error::{Error, Result, closest};
use crate::explore::{Replay, tolerance};
use crate::ids::IdVec;
use crate::interpreter::Interpreter;
use crate::model::origin::Origin;
use crate::model::{ComponentId, Expr, InputId, Model};
use crate::query::{ActionKind, Answer, Ending, Event, Query, Question, Trace};
use crate::step::{Params, Step, Stimulus, listed};
use crate::syntax;

/// What one test is for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aim {
    /// It ends where this condition holds, such as `is Locked && tries == 3`.
    Reach(String),
    /// It sends the inputs of these names in this order, with any others between them.
    Through(Vec<String>),
}

/// Derives a test with the fewest inputs for each aim, or proves that there is none.
///
/// ```
/// use distinguo::{Aim, CoverOptions, Model, Settings, aimed_suite};
///
/// let model = Model::load("examples/charts/order.mmd", &Settings::new())?;
/// let suite = aimed_suite(&model, &[Aim::Reach("is Shipped".into())], &CoverOptions::default())?;
/// assert_eq!(suite.steps(), 2);
/// # Ok::<(), distinguo::Error>(())
/// ```
pub fn aimed_suite(model: &Model, aims: &[Aim], options: &CoverOptions) -> Result<CoverSuite> {
    let request = Request::new(model, options)?;
    let (mut model, options) = (request.model.clone(), &request.options);
    let courses = with_deep_stack(|| {
        aims.iter().map(|aim| Course::of(aim, &mut model)).collect::<Result<Vec<_>>>()
    })?;
    let (mut goals, mut tests, mut are_shortest) = (Vec::new(), Vec::new(), true);
    // Test code may start where no walk of the file does.
    let is_whole = Origin::of(&model).is_none_or(|it| it.beyond_missing_starts().is_empty());
    for (at, (aim, course)) in aims.iter().zip(&courses).enumerate() {
        let (answer, trace) = with_deep_stack(|| course.search(&model, options, aims.len() - at))?;
        are_shortest &= trace.as_ref().is_none_or(|it| it.run.shortest);
        let test = trace.map(|it| course.test(&model, it, options)).transpose()?;
        let fate = match answer {
            _ if test.is_some() => Fate::Covered,
            Answer::Unreachable if !options.tolerance.is_zero() => Fate::Skipped,
            Answer::Unreachable if is_whole => Fate::Infeasible,
            _ => Fate::Undecided,
        };
        tests.extend(test.filter(|it| !tests.contains(it)));
        let description = match aim {
            Aim::Reach(condition) => format!("a test that ends where `{condition}` holds"),
            Aim::Through(inputs) => format!("a test through {}", listed(inputs)),
        };
        let machine = model.first();
        let (file, line) = (
            machine.source.name().into(),
            machine.source.line(machine.states[machine.initial].span),
        );
        goals.push(Goal {
            fate,
            file,
            line,
            description,
            component: ComponentId::default(),
            transitions: Vec::new(),
        });
    }
    let fates: IdVec<_, Fate> = goals.iter().map(|it| it.fate).collect();
    let claim = format!(
        "the suite meets {} of the {} aims for {}",
        fates.iter().filter(|it| **it == Fate::Covered).count(),
        aims.len(),
        model.name()
    );
    let plan = Plan { tests, fates, bound: 0, optimal: are_shortest, fault: None };
    let mut suite = request.suite(None, claim, goals, |goal: &Goal| goal.fate, plan)?;
    suite.figures.cover = "aims".into();
    Ok(suite)
}

/// Inputs to send in order, and a condition to end in.
struct Course {
    inputs: Vec<InputId>,
    end: Expr,
}

impl Course {
    fn of(aim: &Aim, model: &mut Model) -> Result<Self> {
        let all = &model.first().inputs;
        let input = |name: &String| {
            all.find(|it| it.name == *name).ok_or_else(|| {
                let hint = closest(name, all.iter().map(|it| &*it.name))
                    .map(|it| format!("; did you mean `{it}`?"));
                Error::Usage(format!(
                    "--through {name}: the model has no such input{}",
                    hint.unwrap_or_default()
                ))
            })
        };
        Ok(match aim {
            Aim::Through(names) => {
                Self { inputs: names.iter().map(input).collect::<Result<_>>()?, end: Expr::all([]) }
            }
            Aim::Reach(text) => {
                Self { inputs: Vec::new(), end: syntax::condition("--reach", text, model)? }
            }
        })
    }

    /// It takes one part in `parts` of the time that is left.
    fn search(
        &self,
        model: &Model,
        options: &CoverOptions,
        parts: usize,
    ) -> Result<(Answer, Option<Trace>)> {
        let budget = options.search.budget();
        let (budget, conditions) = (
            budget.within(budget.remaining() / parts as u32),
            [(ComponentId::default(), self.end.clone())],
        );
        let question = Question { conditions: &conditions, ..Question::about(model) };
        let Some(mut query) =
            Query::<()>::keeping(&options.tolerance, &question, &budget, |_: Event| None)
        else {
            return Ok((Answer::Open(None), None));
        };
        let (sent, end) =
            (query.ghost_state("sent", self.inputs.len()), query.conditions()[0].clone());
        let query = query.retarget([()], |step| {
            let before = step.get(&sent);
            let is_next =
                self.inputs.iter().enumerate().filter(|it| step.kind == ActionKind::Input(*it.1));
            let now = is_next.fold(before.clone(), |rest, (at, _)| {
                before.equals(&Term::int(at as i64)).ite(&Term::int(at as i64 + 1), &rest)
            });
            let is_done = now.equals(&Term::int(self.inputs.len() as i64));
            step.reach(
                (),
                Term::all([step.completes(), is_done, step.after(&end), step.can_end_test()]),
            );
            step.set(&sent, now);
        });
        let effort = options.search.effort(&budget);
        let answers = query.solve_any(&effort, |()| true);
        Ok((answers.of(&()), answers.shortest(&effort, |()| true)?))
    }

    /// The test, once the interpreter has confirmed that it meets the aim.
    fn test(&self, model: &Model, trace: Trace, options: &CoverOptions) -> Result<Vec<Step>> {
        let interpreter = Interpreter::new(model, &Params::new())?;
        let mut sent = trace.steps.iter().filter_map(|it| {
            if let Stimulus::Input(it) = &it.stimulus { Some(&it.name) } else { None }
        });
        let is_met = self
            .inputs
            .iter()
            .all(|input| sent.any(|name| *name == model.first().inputs[*input].name))
            && matches!(&trace.ending, Ending::Open(ends) if interpreter.evaluate(&ends[0], ComponentId::default(), &self.end, &[]).is_some_and(|it| !it.is_zero()));
        if !is_met {
            return Err(Error::Internal(
                "the interpreter does not confirm that a test meets its aim".into(),
            ));
        } else if model.has_choices() || options.tolerance.is_zero() {
            return Ok(as_test(trace.steps));
        }
        let mut replay = Replay::new(&interpreter).0;
        tolerance::joined(trace.run.stimuli, &options.tolerance)
            .into_iter()
            .map(|it| replay.step(it))
            .collect()
    }
}
