//! Which faults to consider, and how far to go.

use distinguo_solvers::Number;

use crate::mutation::Kind;
use crate::query::Options;

/// What a faulty implementation does where its faults lead it outside the model: to a step that is
/// unspecified, or to a broken invariant, assertion or range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OffModel {
    /// Anything at all, until the next reset.
    #[default]
    Anything,
    /// It ignores what is unspecified, and checks no invariant, assertion or range of a variable.
    Ignore,
    /// Its adapter answers `failed`, or `null` for the outputs, as `distinguo simulate` does.
    Crash,
}

/// How far a diagnosis goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// Until the component is known.
    Component,
    /// Until no experiment tells the remaining faults apart.
    Fault,
}

/// How faults are located. Start from [`LocateOptions::default`] and set the fields that differ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LocateOptions {
    /// The kinds of fault; output and transfer faults by default.
    pub kinds: Vec<Kind>,
    /// How many faults the one faulty component may have; 1 by default.
    pub max_faults: usize,
    /// The transitions that may be faulty, each as `Machine`, `Machine.State`,
    /// `Machine.State.input` or a line number. If there are none, all may be.
    pub suspects: Vec<String>,
    /// What a faulty implementation does outside the model.
    pub off_model: OffModel,
    /// Where to stop; at the fault by default.
    pub precision: Precision,
    /// Whether the diagnosis is then tested for further faults; it is by default.
    pub confirm: bool,
    /// For [`Engine::Explicit`](crate::Engine::Explicit): the most steps that a test may have.
    pub depth: Option<usize>,
    /// How far every step keeps from each time bound and timeout, in the model's unit; 0 by default.
    pub tolerance: Number,
    /// The method and the seed. The timeout counts the searches, not the implementation's time.
    pub search: Options,
}

impl Default for LocateOptions {
    fn default() -> Self {
        Self {
            kinds: vec![Kind::Output, Kind::Transfer],
            max_faults: 1,
            suspects: Vec::new(),
            off_model: OffModel::Anything,
            precision: Precision::Fault,
            confirm: true,
            depth: None,
            tolerance: Number::ZERO,
            search: Options::default(),
        }
    }
}
