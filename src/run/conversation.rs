//! One test from its reset on, with the model as the judge of each answer.

use std::time::{Duration, Instant};

use distinguo_solvers::Number;

use super::{Answer, Clock, Failure, Implementation, Trouble};
use crate::explore::GoalId;
use crate::step::{Message, Step, Stimulus, Value, listed};
use crate::track::{Exchange, Planner, Rejection, Rules, Stop, Tracker, Window, thousandths};

/// A wait must be this long to show whether the adapter sleeps.
const TELLING: Duration = Duration::from_millis(40);

/// Why a conversation cannot go on.
pub(super) enum End {
    Failed(Box<Failure>),
    /// The last step cannot be judged.
    Stopped(Stop),
    Trouble(Trouble),
}

pub(super) struct Conversation<'c, I> {
    implementation: &'c mut I,
    rules: &'c Rules<'c>,
    tracker: Tracker<'c>,
    clock: &'c Clock,
    /// When the reset was answered.
    began: Instant,
    /// The sum of the waits.
    due: Number,
    /// Whether the adapter's waits take real time, once that is known.
    sleeps: Option<bool>,
    /// The earliest instant at which the last answer can have been complete.
    heard: Number,
    /// With the implementation's outputs.
    pub steps: Vec<Step>,
    start: Answer,
    /// The goals to look out for.
    pub watched: Vec<GoalId>,
    pub covered: Vec<GoalId>,
}

impl<'c, I: Implementation> Conversation<'c, I> {
    pub fn open(
        implementation: &'c mut I,
        rules: &'c Rules<'c>,
        clock: &'c Clock,
        watched: Vec<GoalId>,
    ) -> Result<Self, End> {
        let asked = Instant::now();
        let start = implementation.reset().map_err(End::Trouble)?;
        let (began, sleeps) = (Instant::now(), clock.unit.is_none().then_some(false));
        let before = clock
            .unit
            .as_ref()
            .map_or(Number::ZERO, |unit| thousandths(&-&unit.count(began - asked)));
        let window = Window { earliest: before, latest: Number::ZERO }.widened(&clock.tolerance);
        rules.watch(watched.iter().copied());
        let tracker = Tracker::start(rules, &window).map_err(End::Stopped)?;
        let (due, steps, covered) = Default::default();
        let heard = window.earliest.clone();
        let mut this = Self {
            implementation,
            rules,
            tracker,
            clock,
            began,
            due,
            sleeps,
            heard,
            steps,
            start: start.clone(),
            watched,
            covered,
        };
        this.judge(None, start, Window::default()).map(|()| this)
    }

    /// The time by the real clock, which is never behind the schedule of an adapter that sleeps.
    fn measured(&self) -> Number {
        let unit = self.clock.unit.as_ref().filter(|_| self.is_real());
        unit.map_or(self.due.clone(), |unit| thousandths(&unit.count(self.began.elapsed())))
    }

    /// What time it is for the implementation.
    fn now(&self) -> Window {
        let measured = self.measured();
        match self.sleeps {
            Some(true) => Window::at(measured),
            _ => Window {
                earliest: measured.clone().min(self.due.clone()),
                latest: measured.max(self.due.clone()),
            },
        }
    }

    pub fn planner(&self) -> Planner<'_> {
        let now = self.now();
        Planner {
            tracker: &self.tracker,
            now: now.earliest.clone(),
            arrival: now.widened(&self.clock.tolerance),
        }
    }

    pub fn is_real(&self) -> bool {
        self.sleeps != Some(false)
    }

    /// An adapter counts a wait from its schedule, so the request adds how far that has fallen behind.
    pub fn send(&mut self, stimulus: Stimulus) -> Result<(), End> {
        let (sent, asked) = (self.now(), Instant::now());
        let lag = (&sent.earliest - &self.due).max(Number::ZERO);
        let request = stimulus.time().map_or(stimulus.clone(), |time| Stimulus::Wait(time + &lag));
        let answer = self.implementation.step(&request).map_err(End::Trouble)?;
        if let Some(time) = request.time() {
            self.due = &self.due + time;
            let left = self
                .clock
                .unit
                .as_ref()
                .map(|unit| unit.duration(&(&self.due - &sent.latest).max(Number::ZERO)));
            self.sleeps = self
                .sleeps
                .or(left.filter(|left| *left >= TELLING).map(|left| asked.elapsed() >= left / 2));
        }
        self.steps.push(Step::new(stimulus, None));
        self.judge(Some(request), answer, sent)
    }

    /// On a real clock all that is known is that the step happened between request and answer.
    fn judge(
        &mut self,
        stimulus: Option<Stimulus>,
        actual: Answer,
        sent: Window,
    ) -> Result<(), End> {
        let (none, times) = ([Exchange::no_answer()], self.implementation.times());
        let outputs =
            if let Answer::Outputs(Some(outputs)) = &actual { outputs } else { &none[..] };
        let origin =
            &self.due - stimulus.as_ref().and_then(Stimulus::time).unwrap_or(&Number::ZERO);
        let mut exchange = Exchange::exact(stimulus.as_ref(), outputs, &times, &origin);
        if self.is_real() {
            let latest = self.now().latest.max(self.due.clone());
            for (at, (_, window)) in exchange.outputs.iter_mut().enumerate() {
                *window = match times.get(at).cloned().flatten().filter(|_| origin < self.due) {
                    Some(time) => Window {
                        earliest: &origin + &time,
                        latest: (&sent.latest.clone().max(origin.clone()) + &time)
                            .min(latest.clone()),
                    },
                    None => Window { earliest: self.heard.clone(), latest: latest.clone() },
                };
                window.earliest = window.earliest.clone().min(window.latest.clone());
            }
            let earliest = sent.earliest.clone().min(latest.clone());
            self.heard = if origin < self.due {
                earliest.clone().max(self.due.clone())
            } else {
                earliest.clone()
            };
            exchange.answered = Window { earliest: self.heard.clone(), latest: latest.clone() };
            exchange.sent = Window { earliest, latest };
        }
        if stimulus.as_ref().is_some_and(|it| it.time().is_some()) {
            let length = &(&exchange.answered.latest - &origin) + &self.clock.tolerance;
            Exchange::refuse_times(&times, &length).map_err(|why| {
                End::Trouble(Trouble::Adapter(format!("the adapter broke the protocol: {why}")))
            })?;
        }
        self.rules.watch(self.watched.iter().copied());
        let judged = self.tracker.exchange(&exchange.widened(&self.clock.tolerance));
        let allowed = match (judged, &actual) {
            (Ok(next), Answer::Outputs(outputs)) => {
                self.tracker = next;
                self.covered.extend(self.tracker.take_covered());
                self.steps.last_mut().into_iter().for_each(|step| step.outputs.clone_from(outputs));
                return Ok(());
            }
            (Err(Rejection::NotAllowed(allowed)), _) => allowed,
            (Err(Rejection::Stopped(stop)), Answer::Outputs(_)) => return Err(End::Stopped(stop)),
            // Nothing excuses a crash.
            (_, Answer::Failed(_)) => Vec::new(),
        };

        let words = self.words(&actual, &times);
        let (start, steps) = (self.start.clone(), self.steps.clone());
        Err(End::Failed(Box::new(Failure {
            start,
            steps,
            actual,
            lag: None,
            allowed: Some(allowed),
            words,
        })))
    }

    fn words(&self, last: &Answer, times: &[Option<Number>]) -> Vec<[String; 2]> {
        let words = |answer: &Answer, times: &[Option<Number>]| match answer {
            Answer::Outputs(Some(outputs)) if !outputs.is_empty() => {
                listed(outputs.iter().enumerate().map(|(at, output)| {
                    let when =
                        times.get(at).into_iter().flatten().map(|time| format!(" at {time}"));
                    self.rules.describe(output) + &when.collect::<String>()
                }))
            }
            _ => answer.to_string(),
        };
        let step = |step: &Step| {
            [
                self.rules.model().describe_stimulus(&step.stimulus),
                words(&Answer::Outputs(step.outputs.clone()), &[]),
            ]
        };
        let mut all = Vec::from_iter(
            [["reset".into(), words(&self.start, &[])]]
                .into_iter()
                .chain(self.steps.iter().map(step)),
        );
        all.last_mut().into_iter().for_each(|[_, answer]| *answer = words(last, times));
        all
    }

    /// Sends the steps of an earlier conversation. Where the implementation now gives another value
    /// than it did, such as an id, later inputs use the new one. Unspecified inputs are left out.
    pub fn repeat(
        &mut self,
        script: &[Step],
        mut may_send: impl FnMut() -> bool,
    ) -> Result<(), End> {
        let mut renamed: Vec<(Value, Value)> = Vec::new();
        for step in script {
            let stimulus = match &step.stimulus {
                Stimulus::Input(input) => {
                    let new = |old: &Value| {
                        renamed.iter().rfind(|it| it.0 == *old).map_or(old, |it| &it.1).clone()
                    };
                    let versions = [
                        Message { args: input.args.iter().map(new).collect(), ..input.clone() },
                        input.clone(),
                    ];
                    let Some(input) =
                        versions.into_iter().find(|it| self.planner().is_specified(it))
                    else {
                        continue;
                    };
                    Stimulus::Input(input)
                }
                other => other.clone(),
            };
            if !may_send() {
                break;
            }
            self.send(stimulus)?;
            let mut actual = Vec::from_iter(
                self.steps.last().into_iter().flat_map(|it| it.outputs.iter().flatten()),
            );
            for old in step.outputs.iter().flatten() {
                let Some(at) = actual.iter().position(|new| new.name == old.name) else { continue };
                let pairs = old.args.iter().cloned().zip(actual.remove(at).args.iter().cloned());
                renamed.extend(pairs.filter(|(old, _)| !matches!(old, Value::Bool(_))));
            }
        }
        Ok(())
    }
}
