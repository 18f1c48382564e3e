//! What every analysis is given, and the three answers that it can give.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use distinguo_solvers::reach::{Method, Outcome, Search, Side, Solution};
use distinguo_solvers::{Budget, StopReason};

/// The time that an analysis gets unless it is given another.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// The answer to a question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Proved for every input and every allowed parameter value.
    Holds,
    /// A budget ran out first.
    Unknown,
    /// Refuted by a witness that the interpreter has replayed.
    Violated,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["holds", "unknown", "violated"][*self as usize])
    }
}

/// Which methods an analysis may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Engine {
    /// Both sides together.
    #[default]
    Auto,
    /// Z3, helped by simulation.
    Symbolic,
    /// Unfolding of configurations.
    Explicit,
}

/// How an analysis runs. Start from [`Options::default`] and set the fields that differ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The methods to use.
    pub engine: Engine,
    /// The time after which the verdict is `unknown`; 60 seconds by default.
    pub timeout: Duration,
    /// Seeds every random choice.
    pub seed: u64,
    /// Whether `holds` should come with proof obligations in SMT-LIB.
    pub certificate: bool,
    /// Whether `check` also looks for what deserves a warning; it does by default.
    pub warnings: bool,
    /// Cancelling a clone of this from another thread ends the analysis as a time-out would.
    pub interrupt: Budget,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            engine: Engine::Auto,
            timeout: DEFAULT_TIMEOUT,
            seed: 0,
            certificate: false,
            warnings: true,
            interrupt: Budget::unlimited(),
        }
    }
}

impl Options {
    /// These options, with a time-out that starts now for all stages together.
    pub(crate) fn with_one_budget(&self) -> Self {
        Self { interrupt: self.budget(), ..self.clone() }
    }

    /// A budget whose time starts now.
    pub(crate) fn budget(&self) -> Budget {
        self.interrupt.within(self.timeout)
    }

    /// A search with these engines and this seed.
    pub(crate) fn search(&self, budget: &Budget) -> Search {
        let mut search = Search::new(budget);
        search.seed = self.seed;
        search.side = match self.engine {
            Engine::Auto => Side::Both,
            Engine::Symbolic => Side::Symbolic,
            Engine::Explicit => Side::Explicit,
        };
        search
    }
}

/// What stands behind `holds` or `unknown`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Evidence {
    /// For `holds`: the names of the methods that gave the proof.
    pub methods: Vec<String>,
    /// For `unknown`: no run of at most this many inputs and waits shows a violation. A wait
    /// counts once for each instant at which timeouts fire.
    pub depth: usize,
    /// For `holds`, if [`Options::certificate`] is set: SMT-LIB whose every query is `unsat`.
    /// An explicit proof with more than 100,000 states has none.
    pub certificate: Option<String>,
    /// For `unknown`: the budget that ran out, if one did.
    pub stopped: Option<StopReason>,
}

impl Evidence {
    /// The evidence for the outcomes of some of a solution's targets.
    pub(super) fn of<'o>(solution: &Solution, outcomes: impl Iterator<Item = &'o Outcome>) -> Self {
        let method = |outcome: &Outcome| {
            if let Outcome::Unreachable(method) = outcome { Some(*method) } else { None }
        };
        let methods: Option<BTreeSet<Method>> = outcomes.map(method).collect();
        Self {
            certificate: methods
                .as_ref()
                .and(solution.certificate.as_ref())
                .map(ToString::to_string),
            methods: methods.iter().flatten().map(Method::to_string).collect(),
            depth: solution.depth,
            stopped: None,
        }
    }
}
