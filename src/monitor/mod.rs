//! Is a recorded behaviour one that the model allows?

mod follower;
mod log;

use std::collections::VecDeque;
use std::io::{BufRead, Read};

use distinguo_solvers::{Budget, Number, with_deep_stack};
use follower::{Follower, Objection};
use log::{Entry, Origin, Reader};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::model::Model;
use crate::query::Verdict;
use crate::step::{Params, counted};
use crate::track::{Rules, Stop};
use crate::units::TimeUnit;

const LONGEST_LINE: u64 = 64 << 20;
/// So many of the latest lines are kept, and so many of one run are shown.
const KEPT_LINES: usize = 256;
const SHOWN_LINES: usize = 6;
const LONGEST_SHOWN: usize = 200;
const LONGEST_KEPT: usize = 4096;
const MOST_LISTED: usize = 20;

/// How a log is read. Start from the default and set the fields that differ.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MonitorOptions {
    /// The real length of the model's time unit, which times in RFC 3339 need.
    pub time_unit: Option<TimeUnit>,
    /// How far each event may be from its time, in the model's unit; 0 by default.
    pub tolerance: Number,
    /// Each value of this field is a run of its own.
    pub by: Option<String>,
    /// Unlimited by default.
    pub budget: Budget,
}

/// The answer of [`monitor`].
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Monitoring {
    /// `unknown` if nothing is violated, and a part of the log could not be judged.
    pub verdict: Verdict,
    /// The lines that were judged and are allowed.
    pub events: u64,
    /// The runs that they belong to.
    pub runs: u64,
    /// For `violated`: the first line that the model cannot explain, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// For `violated`: what the model allows there, in words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<String>,
    /// For `violated`: the states that the model may be in before that line.
    #[serde(rename = "in_states", skip_serializing_if = "Vec::is_empty")]
    pub states: Vec<String>,
    /// For `violated`: the last lines of that run, each with its number.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<(u64, String)>,
    /// How many runs could not be judged to their end.
    pub unjudged_runs: u64,
    /// What to keep in mind about the result, such as where and why the first 20 of those ended.
    pub notes: Vec<String>,
}

/// Follows a log of JSON Lines through a model, up to the first line that the model does not allow.
/// `name` is what errors call the log. Memory grows with the runs that are open, not with the log.
///
/// ```
/// use distinguo::{Model, MonitorOptions, Settings, Verdict, monitor};
///
/// let text = "machine Echo {
///     input say(n: int)  output heard(n: int), busy
///     initial state Open { on say(n) { either { emit heard(n) } or { emit busy } } }
/// }";
/// let log = r#"{"input": "say", "args": [1]}
///              {"output": "heard", "args": [2]}"#;
/// let model = Model::parse(text, None, &Settings::new())?;
/// let answer = monitor(&model, log.as_bytes(), "log", &MonitorOptions::default())?;
/// assert_eq!((answer.verdict, answer.line), (Verdict::Violated, Some(2)));
/// assert_eq!(answer.allowed, ["busy", "heard(1)"]);
/// # Ok::<(), distinguo::Error>(())
/// ```
pub fn monitor(
    model: &Model,
    log: impl BufRead + Send,
    name: &str,
    options: &MonitorOptions,
) -> Result<Monitoring> {
    if let Some(param) = model.in_general().params().find(|param| param.fixed.is_none()) {
        let name = &param.name;
        return Err(Error::Usage(format!(
            "a log is judged for one value of `{name}`; give it with --set {name}=VALUE"
        )));
    }
    with_deep_stack(|| {
        let rules = Rules::new(model, &Params::new(), 0, &options.budget)?;
        let reader =
            Reader { unit: options.time_unit.as_ref(), is_timed: rules.is_timed, origin: None };
        let (line, allowed, states, context, notes) = Default::default();
        let answer = Monitoring {
            verdict: Verdict::Holds,
            events: 0,
            runs: 0,
            line,
            allowed,
            states,
            context,
            unjudged_runs: 0,
            notes,
        };
        Monitor { rules: &rules, options, reader, runs: FxHashMap::default(), latest: None, answer }
            .read(log, name)
    })
}

struct Monitor<'m> {
    rules: &'m Rules<'m>,
    options: &'m MonitorOptions,
    reader: Reader<'m>,
    runs: FxHashMap<String, Follower<'m>>,
    /// The latest time in the log.
    latest: Option<Number>,
    answer: Monitoring,
}

impl<'m> Monitor<'m> {
    fn read(mut self, mut log: impl BufRead, name: &str) -> Result<Monitoring> {
        let mut latest: VecDeque<(u64, String)> = VecDeque::new();
        for number in 1.. {
            let mut line = if latest.len() == KEPT_LINES {
                latest.pop_front().unwrap_or_default().1
            } else {
                String::new()
            };
            let refuse = |cause: String| Error::Usage(format!("{name}:{number}: {cause}"));
            line.clear();
            match log
                .by_ref()
                .take(LONGEST_LINE)
                .read_line(&mut line)
                .map_err(|cause| refuse(cause.to_string()))? as u64
            {
                0 => break,
                LONGEST_LINE => {
                    return Err(refuse(format!(
                        "this line is past the limit of {} MiB",
                        LONGEST_LINE >> 20
                    )));
                }
                _ if self.options.budget.is_spent() => {
                    self.answer.notes.push(format!("the log was read up to line {}", number - 1));
                    return Ok(Monitoring { verdict: Verdict::Unknown, ..self.answer });
                }
                _ => {}
            }
            let text = line.trim_start_matches('\u{feff}').trim();
            if !text.is_empty() && !self.take(text, number).map_err(refuse)? {
                let (run, own) = (self.run_of(text), |it: &&(u64, String)| !it.1.trim().is_empty());
                let own = latest
                    .iter()
                    .filter(own)
                    .filter(|it| self.run_of(&it.1) == run)
                    .rev()
                    .take(SHOWN_LINES - 1)
                    .collect::<Vec<_>>();
                self.answer.context = own
                    .into_iter()
                    .rev()
                    .map(|it| (it.0, &*it.1))
                    .chain([(number, text)])
                    .map(shown)
                    .collect();
                return Ok(Monitoring {
                    verdict: Verdict::Violated,
                    line: Some(number),
                    ..self.answer
                });
            }
            line.truncate(line.floor_char_boundary(LONGEST_KEPT));
            line.shrink_to(LONGEST_KEPT);
            latest.push_back((number, line));
        }
        if self.answer.runs == 0 {
            return Err(Error::Usage(format!("{name} holds no event, so nothing would be judged")));
        }
        let end = self.latest.filter(|_| self.options.by.is_some()).unwrap_or_default();
        let owing = self.runs.values().filter(|run| run.is_overdue(&end)).count();
        self.answer.notes.extend(
            (owing > 0).then(|| {
                format!("the log ends while an output is due in {}", counted(owing, "run"))
            }),
        );
        let verdict = if self.answer.unjudged_runs > 0 { Verdict::Unknown } else { Verdict::Holds };
        Ok(Monitoring { verdict, ..self.answer })
    }

    fn run_of<'l>(&self, line: &'l str) -> Option<&'l str> {
        log::field(line, self.options.by.as_ref()?).ok()?
    }

    /// Says whether the log can go on. The error is what is wrong with the line.
    fn take(&mut self, line: &str, number: u64) -> Result<bool, String> {
        let (entry, time) = self.reader.entry(line)?;
        self.latest = self.latest.take().max(time.clone());
        match (&self.options.by, self.run_of(line), &entry) {
            (Some(_), None, Entry::Reset(_) | Entry::Silence) => {
                let mut keys = Vec::from_iter(self.runs.keys().cloned());
                keys.sort();
                for key in keys {
                    let own = if let Entry::Silence = entry {
                        Entry::Silence
                    } else {
                        Entry::Reset(None)
                    };
                    if !self.give(&key, own, time.clone(), number)? {
                        return Ok(false);
                    }
                }
                self.runs.retain(|_, run| run.is_started());
                Ok(true)
            }
            (Some(by), None, _) => Err(format!("this line has no `{by}`")),
            (_, key, _) => self.give(key.unwrap_or_default(), entry, time, number),
        }
    }

    fn give(
        &mut self,
        key: &str,
        entry: Entry,
        time: Option<Number>,
        number: u64,
    ) -> Result<bool, String> {
        if !self.runs.contains_key(key) {
            let starts_at_0 = self.options.by.is_none()
                && matches!(self.reader.origin, None | Some(Origin::Start));
            self.runs.insert(
                key.into(),
                Follower::new(self.rules, &self.options.tolerance, starts_at_0),
            );
        }
        let Some(run) = self.runs.get_mut(key) else { return Ok(true) };
        let offset = if let Some(Origin::Unix(origin)) = &self.reader.origin {
            origin
        } else {
            &Number::ZERO
        };
        let was_started = run.is_started() && !matches!(entry, Entry::Reset(_));
        // A run of `--by` that is reset without a time may never come back, and needs no memory.
        let is_gone =
            self.options.by.is_some() && matches!(entry, Entry::Reset(None)) && time.is_none();
        let outcome = run.take(entry, time, offset);
        self.answer.runs += u64::from(run.is_started() && !was_started && !is_gone);
        if is_gone {
            self.runs.remove(key);
        }
        let why = match outcome {
            Ok(was_judged) => {
                self.answer.events += u64::from(was_judged);
                return Ok(true);
            }
            Err(Objection::BadLine(cause)) => return Err(cause),
            Err(Objection::NotAllowed { allowed, states, hint }) => {
                (self.answer.allowed, self.answer.states) = (allowed, states);
                self.answer.notes.extend(hint.map(String::from));
                self.answer.notes.extend(
                    self.options
                        .by
                        .iter()
                        .map(|by| format!("this is the run with {by} = {}", key.escape_debug())),
                );
                return Ok(false);
            }
            Err(Objection::Unspecified(why)) => why,
            Err(Objection::Stopped(Stop::Fault(fault))) => {
                let line = self.rules.model().components[fault.component].source.line(fault.span);
                format!("the model is faulty on its line {line}: {}", fault.message)
            }
            Err(Objection::Stopped(stop)) => self.rules.error(stop).to_string(),
        };
        self.answer.unjudged_runs += 1;
        let note = format!("line {number}: {why}, so the rest of its run is not judged");
        self.answer.notes.extend((self.answer.notes.len() < MOST_LISTED).then_some(note));
        Ok(true)
    }
}

fn shown((number, line): (u64, &str)) -> (u64, String) {
    let line = line.trim_start_matches('\u{feff}').trim();
    let shown: String =
        line.chars().take(LONGEST_SHOWN).map(|it| if it.is_control() { ' ' } else { it }).collect();
    (number, if line.chars().nth(LONGEST_SHOWN).is_some() { shown + "..." } else { shown })
}
