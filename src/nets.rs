//! Is a Petri net safe? `distinguo_solvers::coverability` decides, and rechecks what it finds.

use distinguo_solvers::coverability::{self, Coverability, Marking, Method, Strategy, Witness};
use distinguo_solvers::{Script, with_deep_stack};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::formats::spec::Net;
use crate::query::{Engine, Options, Verdict, why_undecided};
use crate::step::counted;

/// The answer of [`Net::check`].
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Safety {
    /// `holds` if no target can be covered.
    pub verdict: Verdict,
    #[serde(flatten)]
    pub(crate) grounds: Grounds,
    /// For `holds`, if [`Options::certificate`] is set: SMT-LIB whose every query is `unsat`.
    #[serde(skip)]
    pub certificate: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Grounds {
    /// How it was proved.
    Safe { proofs: [String; 1] },
    /// From the initial marking, the firings lead to one that covers the target.
    Unsafe {
        #[schemars(with = "std::collections::BTreeMap<String, u64>")]
        initial: IndexMap<String, u64>,
        firings: Vec<Firing>,
        #[schemars(with = "std::collections::BTreeMap<String, u64>")]
        target: IndexMap<String, u64>,
        #[serde(skip)]
        witness: Witness,
    },
    /// Why there is no verdict.
    Open { reason: String },
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Firing {
    /// Counted from 1.
    rule: usize,
    pub line: usize,
}

impl Net {
    /// Can the net reach a marking that covers one of its targets?
    pub fn check(&self, options: &Options) -> Result<Safety> {
        let (engine, budget) = (options.engine, options.budget());
        let strategy = Strategy {
            explicit: engine != Engine::Symbolic,
            symbolic: engine != Engine::Explicit,
            effort: u64::MAX,
        };
        let found =
            with_deep_stack(|| coverability::cover(&self.net, &self.targets, strategy, &budget));
        let mut certificate = None;
        let (verdict, grounds) =
            match found.map_err(|refused| Error::Internal(refused.to_string()))? {
                Coverability::Covered(witness) => (Verdict::Violated, self.tell(witness)),
                Coverability::Safe(proof) => {
                    let obligations = || proof.obligations(&self.net, &self.targets).into_iter();
                    certificate =
                        options.certificate.then(|| Script::from_iter(obligations()).to_string());
                    (Verdict::Holds, Grounds::Safe { proofs: [describe(proof.method())] })
                }
                Coverability::Unknown => {
                    (Verdict::Unknown, Grounds::Open { reason: why_undecided(&budget) })
                }
            };
        Ok(Safety { verdict, grounds, certificate })
    }

    fn tell(&self, witness: Witness) -> Grounds {
        let named = |marking: &Marking| {
            marking
                .tokens()
                .iter()
                .map(|&(at, count)| (self.places[at as usize].clone(), count))
                .collect()
        };
        let firing =
            |&rule: &usize| Firing { rule: rule + 1, line: self.source.line(self.rules[rule]) };
        let (initial, target) = (named(&witness.initial), named(&self.targets[witness.target]));
        Grounds::Unsafe {
            initial,
            firings: witness.firings.iter().map(firing).collect(),
            target,
            witness,
        }
    }
}

fn describe(method: Method) -> String {
    match method {
        Method::Forward { markings } => {
            format!("forward search: {} above all reachable ones", counted(markings, "marking"))
        }
        Method::Backward { markings: 0, bounds: 0 } => "places that never get a token".into(),
        Method::Backward { markings, bounds } => format!(
            "backward search: {} and {}",
            counted(markings, "least marking"),
            counted(bounds, "linear bound")
        ),
        Method::Equation => "the state equation, with siphons and traps".into(),
    }
}
