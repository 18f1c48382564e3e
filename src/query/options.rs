//! What every analysis is given, and the three answers that it can give.

use std::fmt;
use std::time::Duration;

use distinguo_solvers::reach::{Search, Side};
use distinguo_solvers::{Budget, StopReason};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::obstacle::Obstacle;

/// The time that an analysis gets unless it is given another.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// The answer to a question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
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

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["auto", "symbolic", "explicit"][*self as usize])
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["holds", "unknown", "violated"][*self as usize])
    }
}

/// Which methods an analysis may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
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
    /// Whether `unknown` from `check`, `equiv` and `conforms` comes with an [`Obstacle`], which may
    /// take a tenth of the time; it does by default.
    pub explain: bool,
    /// Whether `check` may leave out interleavings and symmetric states of a network; it does by default.
    pub reductions: bool,
    /// It does so even where the network is too small to gain by it.
    pub(crate) is_eager: bool,
    /// Conditions about both models that `equiv` and `conforms` try to prove, and then use.
    pub lemmas: Vec<String>,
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
            explain: true,
            reductions: true,
            is_eager: false,
            lemmas: Vec::new(),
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

    /// A search with these engines and this seed, which ends only with the budget.
    pub(crate) fn effort(&self, budget: &Budget) -> Effort {
        let (engine, seed, budget) = (self.engine, self.seed, budget.clone());
        Effort { engine, seed, budget, rounds: u32::MAX, grace: None, certificate: false }
    }
}

/// How hard one query is tried.
#[derive(Clone)]
pub(crate) struct Effort {
    pub engine: Engine,
    pub seed: u64,
    pub budget: Budget,
    /// The search for witnesses ends after this many rounds, whatever the time. Each is twice the
    /// work of the one before, and round 10 takes about a second.
    pub rounds: u32,
    /// How long the provers get after that, if not the usual time.
    pub grace: Option<Duration>,
    /// Whether to collect the obligations of the proofs.
    pub certificate: bool,
}

impl Effort {
    pub fn search(&self) -> Search {
        let mut search = Search::new(&self.budget);
        (search.seed, search.rounds, search.certificate) =
            (self.seed, self.rounds, self.certificate);
        search.grace = self.grace.unwrap_or(search.grace);
        search.side = match self.engine {
            Engine::Auto => Side::Both,
            Engine::Symbolic => Side::Symbolic,
            Engine::Explicit => Side::Explicit,
        };
        search
    }
}

/// What stands behind `holds` or `unknown`.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(into = "WireEvidence")]
#[schemars(with = "WireEvidence")]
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
    /// For `unknown`: what stood in the way.
    pub obstacle: Option<Obstacle>,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) engine: Engine,
}

impl Evidence {
    /// Of two proofs together.
    pub(crate) fn and(mut self, other: Self) -> Self {
        let new = Vec::from_iter(other.methods.into_iter().filter(|it| !self.methods.contains(it)));
        self.methods.extend(new);
        let join = |parts: [String; 2]| {
            Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("(reset)\n")
        };
        Self {
            certificate: self.certificate.take().zip(other.certificate).map(|it| join(it.into())),
            ..self
        }
    }

    /// Gives the verdict that this evidence stands behind, and why the work stopped if it did.
    pub(crate) fn behind(self, verdict: Verdict, options: &Options, budget: &Budget) -> Self {
        let stopped = budget.stop_reason().filter(|_| verdict == Verdict::Unknown);
        Self { stopped, verdict: Some(verdict), engine: options.engine, ..self }
    }
}

/// The part of [`Evidence`] that fits its verdict.
#[derive(Serialize, JsonSchema)]
struct WireEvidence {
    /// With `holds`: the methods that gave the proof.
    #[serde(skip_serializing_if = "Option::is_none")]
    methods: Option<Vec<String>>,
    /// With `unknown`: no run of up to this many steps shows a violation.
    #[serde(skip_serializing_if = "Option::is_none")]
    depth: Option<usize>,
    /// With `unknown`: what stood in the way of a proof.
    #[serde(skip_serializing_if = "Option::is_none")]
    obstacle: Option<Obstacle>,
}

impl From<Evidence> for WireEvidence {
    fn from(Evidence { methods, depth, obstacle, verdict, .. }: Evidence) -> Self {
        let is = |wanted| verdict == Some(wanted);
        Self {
            methods: is(Verdict::Holds).then_some(methods),
            depth: is(Verdict::Unknown).then_some(depth),
            obstacle,
        }
    }
}

/// Why a search of a program or a net has no verdict.
pub(crate) fn why_undecided(budget: &Budget) -> String {
    budget
        .stop_reason()
        .map_or("the searches reached their limits on size".into(), |it| it.to_string())
}
