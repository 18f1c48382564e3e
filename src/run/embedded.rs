//! Suites against Rust code in the same process.

use std::path::Path;

use super::{Answer, Implementation, RunOptions, RunReport, Runner, SuiteFile, Trouble};
use crate::error::Result;
use crate::step::{Message, Params, Stimulus};

/// Runs a suite file, or a saved counterexample, against Rust code on a virtual clock.
///
/// `start` is called with the suite's params before each test. It returns a fresh implementation:
/// a function from an input or a wait to the outputs that it causes. Failed tests are retried and
/// shrunk as by `distinguo run`, and a panic is passed on.
///
/// ```
/// use distinguo::{Message, Stimulus, Value, Verdict, run_suite};
///
/// let suite = tempfile::NamedTempFile::new()?;
/// std::fs::write(&suite, concat!(
///     r#"{"version": 1, "model": "Counter", "guarantee": "it counts to one"}"#, "\n",
///     r#"{"steps": [{"input": "up", "outputs": [{"output": "count", "args": [1]}]}]}"#,
/// ))?;
///
/// let report = run_suite(suite.path(), |_params| {
///     let mut count = 0;
///     move |_: &Stimulus| {
///         count += 1;
///         vec![Message::new("count", vec![Value::Number(count.into())])]
///     }
/// })?;
/// assert_eq!(report.verdict(), Verdict::Holds, "{report}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn run_suite<I>(
    suite: impl AsRef<Path>,
    start: impl Fn(&Params) -> I + Sync,
) -> Result<RunReport>
where
    I: FnMut(&Stimulus) -> Vec<Message>,
{
    run_suite_with_start(suite, |params| (Vec::new(), start(params)))
}

/// [`run_suite`] for an implementation that emits at the start: `start` returns those outputs too.
pub fn run_suite_with_start<I>(
    suite: impl AsRef<Path>,
    start: impl Fn(&Params) -> (Vec<Message>, I) + Sync,
) -> Result<RunReport>
where
    I: FnMut(&Stimulus) -> Vec<Message>,
{
    let suite = SuiteFile::open(suite.as_ref())?;
    let runner = Runner {
        suite: &suite,
        options: &RunOptions::default(),
        time_unit: None,

        identity: String::new(),

        progress: &|_, _| {},
    };
    runner.run(|_| Embedded::new(|| start(&suite.header.params)))
}

pub(crate) struct Embedded<S, I> {
    start: S,
    running: Option<I>,
}

impl<S: Fn() -> (Vec<Message>, I), I> Embedded<S, I> {
    pub fn new(start: S) -> Self {
        Self { start, running: None }
    }
}

impl<S: Fn() -> (Vec<Message>, I), I: FnMut(&Stimulus) -> Vec<Message>> Implementation
    for Embedded<S, I>
{
    fn reset(&mut self) -> Result<Answer, Trouble> {
        // The old one goes first, since it may hold a port or a file that the new one needs.
        self.running = None;
        let (outputs, running) = (self.start)();
        self.running = Some(running);
        Ok(Answer::Outputs(Some(outputs)))
    }

    fn step(&mut self, stimulus: &Stimulus) -> Result<Answer, Trouble> {
        Ok(Answer::Outputs(Some(self.running.get_or_insert_with(|| (self.start)().1)(stimulus))))
    }
}
