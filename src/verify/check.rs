//! Is a model free of faults?

use std::time::{Duration, Instant};

use distinguo_solvers::{Budget, with_deep_stack};
use schemars::JsonSchema;
use serde::Serialize;

use super::plain::{self, Plain};
use super::progress::{Finding, Inquiry};
use super::properties::{
    Claim, Properties, Property, blame, claim_of, described, invariants, property, without,
};
use super::safety::{self, Target, concerns_that_apply, faulty, judge, reconsider, search};
use super::warnings::{self, Concern, MOST_LISTED, Warning, WarningKind};
use super::{deadlock, settings, sizes};
use crate::error::Result;
use crate::interpreter::FaultKind;
use crate::model::{Demand, Model};
use crate::query::{
    Answers, Counterexample, Ending, Engine, Evidence, Options, Question, Reductions, Run, Trace,
    Verdict, are_allowed, smallest_sizes,
};

/// After a violation, the other properties get this long, plus the time spent so far.
const TIME_FOR_THE_REST: Duration = Duration::from_secs(2);

/// One part in this many of the time is kept for proofs that do without an undecided invariant.
const KEPT_BACK: u32 = 20;

/// The answer of [`check`].
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Check {
    /// The worst verdict of any property.
    pub verdict: Verdict,
    /// Each property that is written down, and each other kind of fault that the model has room for.
    pub properties: Vec<Property>,
    /// For `violated`: steps that lead to a fault, unless the only one is that a `reachable` is not.
    #[serde(flatten)]
    pub counterexample: Option<Counterexample>,
    /// What stands behind any other verdict.
    #[serde(flatten)]
    pub evidence: Evidence,
    /// At most 100 of each kind.
    pub warnings: Vec<Warning>,
    /// How many more warnings there are.
    pub unlisted_warnings: usize,
    /// For how many transitions, and inputs in a state, it stayed open whether a warning is due.
    pub undecided_warnings: usize,
}

/// Is the model free of faults, for every timed input sequence and all allowed values of its params?
///
/// ```
/// use distinguo::{Model, Options, Settings, Verdict};
///
/// let text = "
///     machine Tank {
///         param capacity: int where capacity >= 1
///         input fill(litres: 1..=50)
///         var level: int = 0
///         initial state Open { on fill(l) if level + l <= capacity { level += l }  otherwise { } }
///         invariant no_spill: level <= capacity
///     }";
/// let answer = distinguo::check(&Model::parse(text, None, &Settings::new())?, &Options::default())?;
/// assert_eq!(answer.verdict, Verdict::Holds);
/// # Ok::<(), distinguo::Error>(())
/// ```
pub fn check(model: &Model, options: &Options) -> Result<Check> {
    match &model.general {
        Some(general) => with_deep_stack(|| check_every_size(general, options)),
        None => check_one_size(model, options),
    }
}

impl sizes::Instance for Check {
    fn verdict(&self) -> Verdict {
        self.verdict
    }

    fn in_general(mut self, verdict: Verdict, evidence: Evidence) -> Self {
        self.properties.iter_mut().for_each(|property| property.verdict = verdict);
        // A transition that is dead at one size may fire at another.
        self.warnings.retain(|it| {
            !matches!(
                it.kind,
                WarningKind::Dead
                    | WarningKind::Trap
                    | WarningKind::Unreachable
                    | WarningKind::Vacuous
            )
        });
        Self { verdict, evidence, unlisted_warnings: 0, undecided_warnings: 0, ..self }
    }

    fn at_fault(mut self) -> Self {
        self.properties.iter_mut().for_each(|it| it.verdict = it.verdict.max(Verdict::Unknown));
        self
    }
}

fn check_one_size(model: &Model, options: &Options) -> Result<Check> {
    let mut answer = Check {
        verdict: Verdict::Holds,
        properties: Vec::new(),
        counterexample: None,
        evidence: Evidence::default(),
        warnings: Vec::new(),
        unlisted_warnings: 0,
        undecided_warnings: 0,
    };
    with_deep_stack(|| match Plain::of(model, options) {
        Some(plain) => {
            answer.evidence = plain::evidence().behind(Verdict::Holds, options, &options.interrupt);
            let found =
                options.warnings.then(|| warnings::of_plain(model, &plain, &options.interrupt));
            answer.warn(model, found.transpose()?.unwrap_or_default(), options)
        }
        None => {
            let ((properties, concerns), began) = (Default::default(), Instant::now());
            Checking {
                model,
                options,
                answer: &mut answer,
                properties,
                concerns,
                began,
                budget: options.budget(),
            }
            .decide()
        }
    })?;
    Ok(answer)
}

/// A `reachable` holds if it does at some size, so it is looked for apart from the rest.
fn check_every_size(general: &Model, options: &Options) -> Result<Check> {
    const SIZES: usize = 10;
    let (options, question) = (&options.with_one_budget(), Question::about(general));
    let is_reachable = |it: &Demand| matches!(it, Demand::Reachable(_));
    let is_whole = general.progress().all(|it| is_reachable(&it.1.demand));
    let mut answer = sizes::decide(&question, is_whole, options, |models, options| {
        let mut model = models[0].clone();
        model
            .components
            .iter_mut()
            .for_each(|it| it.progress.retain(|it| !is_reachable(&it.demand)));
        check_one_size(&model, options)
    })?;
    let claims =
        general.progress().filter(|it| is_reachable(&it.1.demand)).map(|it| claim_of(it.0, it.1));
    let mut open = Properties::from_iter(
        claims.map(|it| (it, Property { verdict: Verdict::Unknown, ..property(general, it) })),
    );
    let sizes = if open.is_empty() {
        Vec::new()
    } else {
        smallest_sizes(&question, SIZES, &options.interrupt).map_or(Vec::new(), |it| it.0)
    };
    let options = &Options { warnings: false, ..options.clone() };
    for size in sizes.iter().take_while(|_| !options.interrupt.is_spent()) {
        let inquiry =
            Inquiry { model: &general.at_size(size)?, options, known: Reductions::Unproved };
        for (claim, finding) in
            inquiry.reach(&options.interrupt.within(options.interrupt.remaining() / 4))?.0
        {
            if let (Finding::Reached(example), Some(own)) = (finding, open.get_mut(&claim)) {
                (own.verdict, own.example) = (Verdict::Holds, own.example.take().or(Some(example)));
            }
        }
        if open.values().all(|it| it.verdict == Verdict::Holds) {
            break;
        }
    }
    answer.verdict = open.values().map(|it| it.verdict).fold(answer.verdict, Ord::max);
    answer.evidence = answer.evidence.behind(answer.verdict, options, &options.interrupt);
    answer.properties.extend(open.into_values());
    Ok(answer)
}

/// The work of one `check`.
struct Checking<'c> {
    model: &'c Model,
    options: &'c Options,
    answer: &'c mut Check,
    properties: Properties,
    concerns: Vec<(Concern, Option<Trace>)>,
    began: Instant,
    budget: Budget,
}

impl Checking<'_> {
    fn decide(mut self) -> Result<()> {
        let Self { model, options, .. } = self;
        let is_allowed = are_allowed(&Question::about(model), &self.budget)?;
        let explaining = settings::time_to_explain(options, &self.budget);
        let for_progress =
            model.progress().next().map_or(Duration::ZERO, |_| self.budget.remaining() / 4);
        let kept = invariants(model)
            .next()
            .map_or(Duration::ZERO, |_| self.budget.remaining() / KEPT_BACK);
        let searching = self.leaving(kept + explaining + for_progress);
        let Some(mut answers) = search(model, options, &searching) else {
            self.answer.verdict = Verdict::Unknown;
            self.answer.evidence =
                Evidence::default().behind(Verdict::Unknown, options, &searching);
            return Ok(());
        };
        self.judge_faults(&mut answers, explaining + for_progress)?;
        let (is_safe, proof) =
            (self.verdict() == Verdict::Holds, answers.evidence(Target::is_fault));
        let is_open = self.verdict() == Verdict::Unknown;
        let evidence = self.judge_progress(
            proof,
            &self.leaving(if is_open { explaining } else { Duration::ZERO }),
        )?;
        if !is_allowed {
            self.properties
                .values_mut()
                .for_each(|it| it.verdict = it.verdict.max(Verdict::Unknown));
        }
        let verdict =
            self.verdict().max(if is_allowed { Verdict::Holds } else { Verdict::Unknown });
        self.answer.verdict = verdict;
        self.answer.evidence =
            evidence.behind(verdict, options, if is_safe { &self.budget } else { &searching });
        if verdict == Verdict::Unknown
            && !is_safe
            && options.explain
            && options.engine != Engine::Explicit
        {
            self.explain(&answers, &self.budget.within(explaining));
        }
        self.answer.properties = self.properties.into_values().collect();
        self.answer.warn(model, self.concerns, options)
    }

    fn verdict(&self) -> Verdict {
        self.properties.values().map(|it| it.verdict).fold(Verdict::Holds, Ord::max)
    }

    fn leaving(&self, time: Duration) -> Budget {
        self.budget.within(self.budget.remaining().saturating_sub(time))
    }

    /// What is still worth spending on other properties.
    fn for_the_rest(&self, budget: &Budget) -> Budget {
        budget.within(TIME_FOR_THE_REST + self.began.elapsed())
    }

    fn judge_faults(&mut self, answers: &mut Answers<Target>, kept: Duration) -> Result<()> {
        let Self { model, options, .. } = *self;
        self.properties =
            invariants(model).map(|(claim, _)| (claim, property(model, claim))).collect();
        let mut broken = judge(model, answers, &mut self.properties, &self.budget)?;
        let shortest = answers.shortest(&options.effort(&self.budget), Target::is_fault)?;
        let reached = Vec::from_iter(
            answers.all().filter(|it| it.0.is_fault()).filter_map(|it| answers.run(it.0)),
        );
        for run in shortest.map(|trace| trace.run).into_iter().chain(reached) {
            broken |= self.refute(run)?;
        }
        self.answer.undecided_warnings =
            answers.all().filter(|(it, answer)| !it.is_fault() && answer.is_open()).count();
        self.concerns = concerns_that_apply(answers)?;
        let rest = self.for_the_rest(&self.leaving(if self.answer.counterexample.is_none() {
            kept
        } else {
            Duration::ZERO
        }));
        if let Some(run) = reconsider(model, &mut self.properties, broken, options, &rest)? {
            self.refute(run)?;
        }
        Ok(())
    }

    /// Makes the run the counterexample unless there is one, and says whether it breaks an invariant.
    fn refute(&mut self, run: Run) -> Result<bool> {
        if self.answer.counterexample.is_some() {
            return Ok(false);
        }
        let Some(trace) = faulty(self.model, run.clone(), &self.budget)? else { return Ok(false) };
        let (mut counterexample, fault) = trace.confirm()?;
        if fault.as_ref().is_some_and(|it| it.kind == FaultKind::Deadlock)
            && let Ending::Open(ends) = Trace::new(&Question::about(self.model), run)?.ending
        {
            counterexample.waiting = deadlock::waiting(self.model, &ends[0]);
        }
        self.answer.counterexample = Some(counterexample);
        Ok(fault.is_some_and(|fault| blame(self.model, &fault, &mut self.properties)))
    }

    /// Adds the proofs to those so far.
    fn judge_progress(&mut self, mut evidence: Evidence, budget: &Budget) -> Result<Evidence> {
        let Self { model, options, .. } = *self;
        if model.progress().next().is_none() {
            return Ok(evidence);
        }
        // A run ends at a fault, which may be all that keeps it from a condition or from a bad cycle.
        let mut doubts = self.properties.values().filter(|it| it.verdict != Verdict::Holds);
        let is_whole =
            doubts.all(|it| matches!(it.kind, FaultKind::Invariant | FaultKind::Deadlock));
        let doubtful = invariants(model)
            .map(|it| it.0)
            .filter(|it| self.properties[it].verdict != Verdict::Holds);
        let lenient = &without(
            model,
            &doubtful.chain(safety::observed(model).into_iter().map(|it| it.0)).collect(),
        );
        let inquiry = Inquiry {
            model: lenient,
            options,
            known: if is_whole { Reductions::Proved } else { Reductions::Unproved },
        };
        let limited = |this: &Self| {
            if this.verdict() == Verdict::Violated {
                this.for_the_rest(budget)
            } else {
                budget.clone()
            }
        };
        let responses = Vec::from_iter(
            model.progress().filter(|it| matches!(it.1.demand, Demand::Response { .. })),
        );
        let mut budget = limited(self);
        let share = |budget: &Budget, parts: usize| {
            budget.within(budget.remaining() / parts.clamp(1, 3) as u32)
        };
        let (findings, vacuous) = inquiry.reach(&share(&budget, 1 + responses.len()))?;
        self.concerns.extend(vacuous.into_iter().filter(|_| is_whole).map(|it| (it, None)));
        for claim in model.progress().map(|it| claim_of(it.0, it.1)) {
            self.properties
                .insert(claim, Property { verdict: Verdict::Unknown, ..property(model, claim) });
        }
        for (claim, finding) in findings {
            evidence = self.record(claim, finding, is_whole, evidence)?;
        }
        for (at, (of, progress)) in responses.iter().enumerate() {
            let finding =
                inquiry.respond(*of, progress, &share(&budget, (responses.len() - at).min(2)))?;
            evidence = self.record(claim_of(*of, progress), finding, is_whole, evidence)?;
            budget = budget.within(limited(self).remaining());
        }
        Ok(evidence)
    }

    /// A proof counts only if `is_whole` says that no run ends in a fault.
    fn record(
        &mut self,
        claim: Claim,
        finding: Finding,
        is_whole: bool,
        evidence: Evidence,
    ) -> Result<Evidence> {
        let own = self.properties.entry(claim).or_insert_with(|| property(self.model, claim));
        match finding {
            Finding::Reached(example) => {
                (own.verdict, own.example) = (Verdict::Holds, Some(example))
            }
            Finding::Holds(proof) if is_whole => {
                own.verdict = Verdict::Holds;
                return Ok(evidence.and(*proof));
            }
            Finding::Unfounded(reason) => own.reason = Some(reason),
            Finding::Unreachable if is_whole => own.verdict = Verdict::Violated,
            Finding::Broken(trace) => {
                own.verdict = Verdict::Violated;
                self.answer.counterexample.get_or_insert(trace.confirm()?.0);
            }
            _ => {}
        }
        Ok(evidence)
    }

    fn explain(&mut self, answers: &Answers<Target>, budget: &Budget) {
        let Self { model, options, .. } = *self;
        let violation = |target: &Target| match target {
            Target::Fault(claim) => format!("breaks {}", described(&property(model, *claim))),
            Target::Warning(_) => String::new(),
        };
        let mut obstacle =
            answers.obstacle(&budget.within(budget.remaining() / 2), Target::is_fault, violation);
        let verdict =
            |models: &[Model], options: &Options| Ok(check_one_size(&models[0], options)?.verdict);
        obstacle.proved_with.extend(settings::helpful(
            &Question::about(model),
            options,
            budget,
            verdict,
        ));
        self.answer.evidence.obstacle = Some(obstacle);
    }
}

impl Check {
    /// Adds those warnings that need no search.
    fn warn(
        &mut self,
        model: &Model,
        mut found: Vec<(Concern, Option<Trace>)>,
        options: &Options,
    ) -> Result<()> {
        if options.warnings {
            let plain = Concern::all_apparent(model, &found.iter().map(|it| it.0).collect());
            found.extend(plain.into_iter().map(|it| (it, None)));
        }
        found.sort_by_key(|it| it.0.kind());
        for kind in found.chunk_by(|a, b| a.0.kind() == b.0.kind()) {
            self.unlisted_warnings += kind.len().saturating_sub(MOST_LISTED);
            for (concern, example) in kind.iter().take(MOST_LISTED) {
                self.warnings.extend(concern.warning(model, example.as_ref())?);
            }
        }
        Ok(())
    }
}
