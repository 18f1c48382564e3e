//! Tests that pick each step after the last answer: towards the goals, and then at random.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use distinguo_solvers::Number;

use super::conversation::{Conversation, End};
use super::ledger::{Coverage, Ledger, Missed};
use super::recording::Recording;
use super::{Clock, Failure, Implementation, Record, Status, Trouble};
use crate::cover::Goals;
use crate::error::{Error, Result};
use crate::explore::GoalId;
use crate::query::{Effort, Options};
use crate::step::{Params, Step};
use crate::track::{Detour, Exchange, Plan, Rules, Stop, Tracker, Window};

/// The branches that a search for a goal may try: within a test, and at its start.
const EFFORT: [usize; 2] = [4_000, 100_000];
/// The proof engine looks for goals that the planner misses for this many rounds, and no longer.
const ENGINE_ROUNDS: u32 = 9;
const ENGINE_TIME: Duration = Duration::from_secs(10);
/// A walk at random ends after this many steps, which keeps its failures quick to shrink.
const LONGEST_WALK: usize = 100;
/// One step in so many of a walk prefers to wait.
const WAITING: usize = 6;
const LONG_SEARCH: Duration = Duration::from_millis(50);

/// What all jobs of a run share.
pub(super) struct Tester<'t> {
    pub goals: &'t Goals,
    pub params: &'t Params,
    pub clock: Clock,
    pub options: &'t Options,
    /// The steps to send in all, if the tests go on after the goals.
    pub steps: Option<usize>,
    pub sent: AtomicUsize,
    ledger: Mutex<Ledger>,
    /// The first reason for which the model could not judge a step that it specifies.
    doubt: Mutex<Option<Error>>,
    /// A fault of the model that the tests have steered clear of.
    pub avoided: OnceLock<String>,
    /// The microseconds that walks have spent on inputs, and on waits.
    walked: [AtomicU64; 2],
}

/// What one test is for.
#[derive(Clone, Copy)]
pub(super) enum Errand<'e> {
    /// Whatever is left to do.
    Any,
    /// The steps of a test in a suite, and then those of its goals that they did not reach.
    Script(&'e [Step]),
}

impl<'t> Tester<'t> {
    pub fn new(
        goals: &'t Goals,
        params: &'t Params,
        clock: Clock,
        options: &'t Options,
        steps: Option<usize>,
        is_suite: bool,
    ) -> Self {
        let (ledger, (sent, doubt, walked, avoided)) =
            (Ledger::new(goals, is_suite).into(), Default::default());
        Self { goals, params, clock, options, steps, sent, ledger, doubt, walked, avoided }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn coverage(&self) -> Coverage {
        self.ledger().coverage(self.goals)
    }

    pub fn take_doubt(&self) -> Option<Error> {
        self.doubt.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// Each test has a seed of its own, so that it does not depend on the job that runs it.
    pub fn rules(&self, test: usize) -> Result<Rules<'t>> {
        let seed = self.options.seed ^ (test as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Rules::new(&self.goals.marked, self.params, seed, &self.options.interrupt)
    }

    /// Whether another test has anything to do.
    pub fn has_work(&self) -> bool {
        let ledger = self.ledger();
        match self.steps {
            Some(steps) => self.sent.load(Ordering::Relaxed) < steps,
            None => !ledger.witnesses.is_empty() || self.goals.all().any(|goal| ledger.wants(goal)),
        }
    }

    fn may_send(&self) -> bool {
        let more = |sent: usize| self.steps.is_none_or(|steps| sent < steps).then_some(sent + 1);
        self.sent.fetch_update(Ordering::Relaxed, Ordering::Relaxed, more).is_ok()
    }

    /// Runs the steps once, from a reset up to the first answer that is not allowed.
    pub fn attempt(
        &self,
        implementation: &mut impl Implementation,
        steps: &[Step],
    ) -> Result<Option<Failure>, Trouble> {
        self.attempt_on(&self.clock, implementation, steps)
    }

    /// What the model makes of these steps of a failure, if each is answered as it was there.
    pub fn rehearse(&self, failure: &Failure, steps: &[Step]) -> Option<Failure> {
        let clock = Clock { unit: None, ..self.clock.clone() };
        self.attempt_on(&clock, &mut Recording::new(failure, steps), steps).ok()?
    }

    fn attempt_on(
        &self,
        clock: &Clock,
        implementation: &mut impl Implementation,
        steps: &[Step],
    ) -> Result<Option<Failure>, Trouble> {
        let Ok(rules) = self.rules(0) else { return Ok(None) };
        match Conversation::open(implementation, &rules, clock, Vec::new())
            .and_then(|mut it| it.repeat(steps, || true))
        {
            Err(End::Failed(failure)) => Ok(Some(*failure)),
            Err(End::Trouble(trouble)) => Err(trouble),
            Ok(()) | Err(End::Stopped(_)) => Ok(None),
        }
    }

    /// `None` if the run was interrupted before the test failed or ended.
    pub fn test(
        &self,
        implementation: &mut impl Implementation,
        test: usize,
        errand: Errand,
        retries: usize,
    ) -> Result<Option<Record>> {
        let (began, rules, mut steps) = (Instant::now(), self.rules(test)?, 0);
        let own = if let Errand::Script(script) = errand {
            Some(self.goals_of(&rules, script))
        } else {
            None
        };
        own.iter().for_each(|own| self.ledger().aim(own));
        let mut script = if let Errand::Script(script) = errand { script } else { &[] };
        let outcome = loop {
            let watched = self.ledger().open();
            let outcome = Conversation::open(implementation, &rules, &self.clock, watched)
                .and_then(|mut conversation| {
                    let outcome = self.converse(
                        &mut conversation,
                        std::mem::take(&mut script),
                        own.as_deref(),
                    );
                    self.ledger().cover(conversation.covered.drain(..));
                    steps += conversation.steps.len();
                    outcome
                });
            let is_open = |own: &Vec<GoalId>| own.iter().any(|goal| self.ledger().wants(*goal));
            if !matches!(outcome, Ok(()) | Err(End::Stopped(Stop::Unspecified)))
                || !own.as_ref().is_some_and(is_open)
            {
                break outcome;
            }
        };
        rules.avoided_fault().into_iter().for_each(|fault| _ = self.avoided.set(fault));
        let status = match outcome {
            Ok(()) | Err(End::Stopped(Stop::Unspecified)) => Status::Passed,
            Err(End::Trouble(Trouble::Interrupted)) => return Ok(None),
            Err(End::Trouble(Trouble::Adapter(message))) => Status::Error(message),
            Err(End::Stopped(Stop::Limit(_))) if self.options.interrupt.is_spent() => {
                return Ok(None);
            }
            Err(End::Stopped(limit @ Stop::Limit(_))) => {
                self.doubt
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .get_or_insert(rules.error(limit));
                Status::Passed
            }
            Err(End::Stopped(stop)) => return Err(rules.error(stop)),
            // On an exact clock the answer is wrong for certain, whatever another attempt would choose.
            Err(End::Failed(failure)) => {
                let retries = if self.clock.unit.is_some() { retries } else { 0 };
                let passes = (0..retries)
                    .any(|_| matches!(self.attempt(implementation, &failure.steps), Ok(None)));
                if passes { Status::Flaky(failure) } else { Status::Failed(failure) }
            }
        };
        Ok(Some(Record { test, steps, status, time: began.elapsed(), excused: 0, build: None }))
    }

    /// The goals that a test of a suite reaches if the implementation answers as that foresees.
    fn goals_of(&self, rules: &Rules, script: &[Step]) -> Vec<GoalId> {
        rules.watch(self.goals.all());
        let Ok(mut tracker) = Tracker::start(rules, &Window::default()) else { return Vec::new() };
        let (mut goals, mut now) = (Vec::new(), Number::ZERO);
        tracker.settle();
        for Step { stimulus, outputs, .. } in script {
            let exchange =
                outputs.as_ref().map(|outputs| Exchange::exact(Some(stimulus), outputs, &[], &now));
            let Some((Ok(next), end)) =
                exchange.map(|it| (tracker.exchange(&it), it.answered.latest))
            else {
                break;
            };
            (tracker, now) = (next, end);
            goals.extend(tracker.take_covered());
        }
        goals
    }

    fn converse(
        &self,
        conversation: &mut Conversation<impl Implementation>,
        script: &[Step],
        own: Option<&[GoalId]>,
    ) -> Result<(), End> {
        conversation.repeat(script, || self.may_send())?;
        let witness = own.map_or_else(|| self.ledger().witnesses.pop(), |_| None);
        if let Some((goal, script)) = witness {
            conversation.repeat(&script, || self.may_send())?;
            self.miss(conversation, goal, self.has_room());
        }
        loop {
            self.catch_up(conversation)?;
            let mut ledger = self.ledger();
            ledger.cover(conversation.covered.drain(..));
            conversation.watched = ledger.open();
            let mut wanted = own.map_or(conversation.watched.clone(), <[GoalId]>::to_vec);
            wanted.retain(|goal| ledger.wants(*goal));
            drop(ledger);
            let is_fresh = conversation.steps.is_empty();
            if wanted.is_empty() || !self.has_room() {
                break;
            }
            let (ready, began) = (
                self.ledger().plans.pop_if(|plan| is_fresh && wanted.contains(&plan.goal)),
                Instant::now(),
            );
            let is_ready = ready.is_some();
            match ready
                .or_else(|| conversation.planner().plan(&wanted, EFFORT[usize::from(is_fresh)]))
            {
                // A real clock has run on during a long search, so the plan gets a new start.
                Some(plan)
                    if is_fresh
                        && !is_ready
                        && conversation.is_real()
                        && began.elapsed() > LONG_SEARCH =>
                {
                    self.ledger().plans.push(plan);
                    return Ok(());
                }
                Some(plan) => self.pursue(conversation, plan)?,
                None if is_fresh => {
                    self.ask_engine(&wanted, own.is_none());
                    return Ok(());
                }
                None => return Ok(()),
            }
        }
        let is_walk = self.steps.is_some() && own.is_none() && self.ledger().witnesses.is_empty();
        if is_walk { self.walk(conversation) } else { Ok(()) }
    }

    /// On a real clock, walks prefer to wait only while that has taken less time than their inputs.
    fn walk(&self, conversation: &mut Conversation<impl Implementation>) -> Result<(), End> {
        for _ in 0..LONGEST_WALK {
            let ([sending, waiting], planner) = (
                self.walked.each_ref().map(|it| it.load(Ordering::Relaxed)),
                conversation.planner(),
            );
            let waits = planner.chance(WAITING) && (!conversation.is_real() || waiting < sending);
            let Some(stimulus) = planner.wander(waits).filter(|_| self.may_send()) else { break };
            let (spent, began) =
                (&self.walked[usize::from(stimulus.time().is_some())], Instant::now());
            conversation.send(stimulus)?;
            spent.fetch_add(began.elapsed().as_micros() as u64, Ordering::Relaxed);
            self.catch_up(conversation)?;
        }
        Ok(())
    }

    /// Waits until an output that is overdue has come, or is surely missing. Timeouts that follow each
    /// other more closely than the tolerance would keep it waiting for ever, so it does that twice.
    fn catch_up(&self, conversation: &mut Conversation<impl Implementation>) -> Result<(), End> {
        for _ in 0..2 {
            match conversation.planner().overdue() {
                Some(wait) if self.may_send() => conversation.send(wait)?,
                _ => break,
            }
        }
        Ok(())
    }

    fn has_room(&self) -> bool {
        !self.options.interrupt.is_spent()
            && self.steps.is_none_or(|steps| self.sent.load(Ordering::Relaxed) < steps)
    }

    fn pursue(
        &self,
        conversation: &mut Conversation<impl Implementation>,
        mut plan: Plan,
    ) -> Result<(), End> {
        let before = conversation.steps.len();
        while !conversation.covered.contains(&plan.goal) {
            let stimulus = match conversation.planner().follow(&mut plan) {
                Ok(stimulus) => stimulus,
                Err(detour) => {
                    self.miss(
                        conversation,
                        plan.goal,
                        detour == Detour::Declined && conversation.steps.len() > before,
                    );
                    break;
                }
            };
            if !self.may_send() {
                break;
            }
            conversation
                .send(stimulus)
                .and_then(|()| self.catch_up(conversation))
                .inspect_err(|_| self.ledger().miss(plan.goal, Missed::NotReached))?;
        }
        Ok(())
    }

    fn miss(
        &self,
        conversation: &Conversation<impl Implementation>,
        goal: GoalId,
        was_declined: bool,
    ) {
        let fate = if was_declined { Missed::NeverChosen } else { Missed::NotReached };
        self.ledger().miss(
            goal,
            if conversation.planner().tracker.may_have_passed(goal) {
                Missed::NotSeen
            } else {
                fate
            },
        );
    }

    /// The planner finds no way to these goals from the start.
    fn ask_engine(&self, goals: &[GoalId], may_ask: bool) {
        goals.iter().for_each(|goal| self.ledger().give_up(*goal));
        let effort = Effort {
            rounds: ENGINE_ROUNDS,
            ..self.options.effort(&self.options.interrupt.within(ENGINE_TIME))
        };
        let prospects = may_ask.then(|| self.goals.prospects(goals, &effort).ok()).flatten();
        for (goal, prospect) in goals.iter().zip(prospects.into_iter().flatten()) {
            self.ledger().note(*goal, prospect);
        }
    }
}
