//! One run of a log.

use distinguo_solvers::Number;

use super::log::Entry;
use crate::run::TimedOutput;
use crate::step::{Message, Stimulus, listed};
use crate::track::{Exchange, Rejection, Rules, Stop, Tracker, Window};

pub(super) enum Objection {
    BadLine(String),
    NotAllowed {
        allowed: Vec<String>,
        states: Vec<String>,
        hint: Option<&'static str>,
    },
    Stopped(Stop),
    /// Why the step is unspecified.
    Unspecified(String),
}

impl From<Stop> for Objection {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

enum Stage<'f> {
    /// It has had no event yet. If no time is given for its start, that is its first event's.
    Fresh(Vec<Start>),
    Running(Tracker<'f>),
    /// The rest cannot be judged.
    Lost,
}

#[derive(Clone)]
enum Start {
    At(Number),
    /// At any instant from this one up to the first event.
    Since(Number),
}

pub(super) struct Follower<'f> {
    rules: &'f Rules<'f>,
    tolerance: &'f Number,
    /// Whether the log's time 0 is the start of a run.
    starts_at_0: bool,
    stage: Stage<'f>,
    /// The time of the latest line.
    now: Option<Number>,
}

impl<'f> Follower<'f> {
    pub fn new(rules: &'f Rules<'f>, tolerance: &'f Number, starts_at_0: bool) -> Self {
        let stage = Stage::Fresh(Vec::from_iter(starts_at_0.then_some(Start::At(Number::ZERO))));
        Self { rules, tolerance, starts_at_0, stage, now: None }
    }

    pub fn is_started(&self) -> bool {
        !matches!(self.stage, Stage::Fresh(_))
    }

    /// Whether an output is missing, if nothing more comes until then.
    pub fn is_overdue(&self, until: &Number) -> bool {
        let Stage::Running(tracker) = &self.stage else { return false };
        let until = self.now.iter().fold(until, Ord::max).clone();
        tracker
            .silence(&Window::at(until).widened(self.tolerance), false)
            .is_ok_and(|it| it.is_empty())
    }

    /// The run ends at this time, or else with its latest line. Nothing may be due by then.
    fn end(&self, time: Option<&Number>, offset: &Number) -> Result<(), Objection> {
        let until = time.into_iter().chain(&self.now).max().cloned().unwrap_or_default();
        match &self.stage {
            Stage::Running(tracker) if self.is_overdue(&until) => {
                Err(objection(tracker, &Entry::Silence, &Window::at(until), offset))
            }
            _ => Ok(()),
        }
    }

    /// Says whether the line was judged. `offset` is the time in the log of the instant 0.
    pub fn take(
        &mut self,
        entry: Entry,
        time: Option<Number>,
        offset: &Number,
    ) -> Result<bool, Objection> {
        if let Entry::Reset(outputs) = &entry {
            self.end(time.as_ref(), offset)?;
            // Without a time, it came between its neighbours, or the log's clock starts again.
            let again = self.starts_at_0.then_some(Start::At(Number::ZERO));
            let unsaid = self.now.take().map(Start::Since).into_iter().chain(again);
            self.stage = Stage::Fresh(
                time.clone().map_or_else(|| unsaid.collect(), |time| vec![Start::At(time)]),
            );
            self.now.clone_from(&time);
            if outputs.is_none() {
                return Ok(false);
            }
        }
        let is_step = matches!(entry, Entry::Step(..) | Entry::Reset(_) | Entry::Failed);
        let time = match time {
            Some(time) => time,
            None if is_step || !self.rules.is_timed => self.now.clone().unwrap_or_default(),
            None => {
                return Err(Objection::BadLine(
                    "the model has time, so this event needs its `time`".into(),
                ));
            }
        };
        if self.now.as_ref().is_some_and(|now| &time + &(self.tolerance + self.tolerance) < *now) {
            return Err(Objection::BadLine("its time is before that of an earlier line; sort the log, or allow for that with --tolerance".into()));
        }
        let outcome = self.judge(&entry, &time, offset);
        let wait =
            if let Entry::Step(Stimulus::Wait(wait), _) = &entry { wait } else { &Number::ZERO };
        self.now = self.now.take().max(Some(&time + wait));
        if outcome.is_err() {
            self.stage = Stage::Lost;
        }
        outcome
    }

    fn started(
        &self,
        starts: &[Start],
        entry: &Entry,
        first: &Number,
    ) -> Result<Tracker<'f>, Stop> {
        let window = |start: &Start| match start {
            Start::At(instant) => Window::at(instant.clone()),
            Start::Since(instant) => Window { earliest: instant.clone(), latest: first.clone() },
        };
        let mut windows: Vec<Window> =
            starts.iter().map(window).filter(|it| it.earliest <= it.latest).collect();
        if windows.is_empty() {
            windows.push(Window::at(first.clone()));
        }
        let mut tracker = Tracker::empty(self.rules);
        for window in windows {
            tracker.join(Tracker::start(self.rules, &window.widened(self.tolerance))?)?;
        }
        // Steps are as in a suite, which has no line for what is emitted at the start.
        if let Entry::Step(..) = entry {
            tracker.settle();
        }
        Ok(tracker)
    }

    fn judge(&mut self, entry: &Entry, time: &Number, offset: &Number) -> Result<bool, Objection> {
        if let Stage::Fresh(starts) = &self.stage {
            let starts = if matches!(entry, Entry::Step(..) | Entry::Reset(_)) && self.now.is_none()
            {
                &[][..]
            } else {
                starts
            };
            self.stage = Stage::Running(self.started(starts, entry, time)?);
        }
        let Stage::Running(tracker) = &mut self.stage else { return Ok(false) };
        let window = Window::at(time.clone()).widened(self.tolerance);
        let step = |stimulus: Option<&Stimulus>, outputs: &Option<Vec<TimedOutput>>| {
            let pairs = |all: &Vec<TimedOutput>| {
                all.iter().map(|it| (it.message.clone(), it.at.clone().map(|at| at.0))).unzip()
            };
            let (outputs, times): (Vec<Message>, Vec<_>) =
                outputs.as_ref().map(pairs).unwrap_or_default();
            stimulus
                .and_then(Stimulus::time)
                .map_or(Ok(()), |wait| Exchange::refuse_times(&times, &(wait + self.tolerance)))
                .map_err(Objection::BadLine)?;
            tracker
                .exchange(
                    &Exchange::exact(stimulus, &outputs, &times, time).widened(self.tolerance),
                )
                .map_err(|it| match it {
                    Rejection::NotAllowed(allowed) => {
                        Objection::NotAllowed { allowed, states: tracker.states(), hint: None }
                    }
                    Rejection::Stopped(stop) => stop.into(),
                })
        };
        let declared = |input: &Message| {
            let model = self.rules.model();
            match model.first().inputs.iter().find(|it| it.name == input.name) {
                None => Err(Objection::Unspecified(format!(
                    "{} has no input `{}`",
                    model.name(),
                    input.name.escape_debug()
                ))),
                Some(it) if it.accept(input).is_none() => {
                    let types = listed(it.arguments().map(|it| format!("{}: {}", it.name, it.ty)));
                    Err(Objection::Unspecified(format!(
                        "the arguments do not fit `{}({types})`",
                        it.name
                    )))
                }
                Some(_) => Ok(()),
            }
        };
        // An output that is missing comes first.
        if let Entry::Input(input) | Entry::Step(Stimulus::Input(input), _) = entry
            && let Err(unspecified) = declared(input)
            && tracker.silence(&window, false).is_ok_and(|it| !it.is_empty())
        {
            return Err(unspecified);
        }
        let next = match entry {
            Entry::Failed => Tracker::empty(self.rules),
            Entry::Step(_, None) => {
                return Err(Objection::Unspecified("the log has no answer to this step".into()));
            }
            Entry::Input(input) => tracker.input(input, &window)?,
            Entry::Output(output) => tracker.output(output, &window)?,
            Entry::Silence => tracker.silence(&window, !self.tolerance.is_zero())?,
            Entry::Step(stimulus, outputs) => step(Some(stimulus), outputs)?,
            Entry::Reset(outputs) => step(None, outputs)?,
        };
        if next.is_empty() {
            return Err(objection(tracker, entry, &window, offset));
        }
        *tracker = next;
        Ok(true)
    }
}

fn objection(tracker: &Tracker, entry: &Entry, window: &Window, offset: &Number) -> Objection {
    let ahead = Window {
        latest: tracker.horizon().into_iter().fold(window.latest.clone(), Ord::max),
        ..window.clone()
    };
    let mut allowed = tracker.next_outputs(&ahead, Some(&-offset));
    let is_quiet = tracker.silence(window, false).is_ok_and(|it| !it.is_empty());
    allowed.extend(is_quiet.then(|| "an input".into()));
    let at_once = |output| {
        tracker.output(
            output,
            &Window { earliest: &window.earliest - &1_000_000_000.into(), ..window.clone() },
        )
    };
    let is_only_late = tracker.owes()
        && matches!(entry, Entry::Output(output) if at_once(output).is_ok_and(|it| !it.is_empty()));
    let hint = is_only_late
        .then_some("a model emits at once; --tolerance lets each event be off by some time");
    Objection::NotAllowed { allowed, states: tracker.states(), hint }
}
