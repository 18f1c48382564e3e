//! Checks programs and process rewrite systems against call protocols.

mod account;
mod analysis;
mod combined;
mod region;
mod relations;
mod replay;
mod rules;
mod run;
mod saturation;
mod text;
mod view;

pub(crate) use account::{Account, Narrator, Violation};
use analysis::{Analysis, Finding};
use distinguo_solvers::{Script, with_deep_stack};
use region::{Regions, SilentCode};
pub(crate) use replay::Counterexample;
use rules::Rules;
use saturation::Point;
pub(crate) use text::to_prs;
use view::View;

use crate::error::{Error, Result};
use crate::formats::{self, Subject};
use crate::model::Settings;
use crate::model::program::{Program, Protocol, System};
use crate::query::{Options, Verdict, why_undecided};
use crate::source::Source;
use crate::syntax::{self, Chosen};

/// What [`Program::check`] found.
#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Conformance {
    /// Whether every run obeys the protocols.
    pub verdict: Verdict,
    /// The operations of the violating run, such as `File.open`, ending with the forbidden one if
    /// there is one.
    pub calls: Vec<String>,
    /// A sentence for each part of the question that was proved.
    pub proofs: Vec<String>,
    /// A sentence for each part that is left open.
    #[serde(rename = "open", skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<String>,
    /// What went wrong, or why there is no verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// For `holds`, if [`Options::certificate`] is set: SMT-LIB whose every query is `unsat`.
    #[serde(skip)]
    pub certificate: Option<String>,
    #[serde(flatten)]
    pub(crate) account: Option<Account>,
    #[serde(skip)]
    pub(crate) counterexample: Option<Counterexample>,
}

impl Program {
    /// Reads `FILE` or `FILE:Name`, which must name a `program` or a `prs` item.
    pub fn load(reference: &str) -> Result<Self> {
        match with_deep_stack(|| formats::load_all([reference], &Settings::new()))? {
            [Subject::Program(program)] => Ok(program),
            _ => Err(Error::Usage(format!("{reference} is not a program"))),
        }
    }

    /// Reads text in the modelling language. Without a name, the program is the text's last one.
    pub fn parse(text: &str, name: Option<&str>) -> Result<Self> {
        with_deep_stack(|| {
            let file = syntax::parse(&Source::new("<text>", text))?;
            match file.choose(name)? {
                Chosen::Program(item) => file.check_program(item),
                Chosen::Model(name) => Err(Error::Usage(format!("`{name}` is not a program"))),
            }
        })
    }

    /// Can any run, at any depth of recursion and with any number of threads, break a protocol or
    /// end in an exception?
    ///
    /// ```
    /// use distinguo::{Options, Program, Verdict};
    ///
    /// let text = "
    ///     protocol Lock {
    ///         initial final state Free { acquire -> Held }
    ///         state Held { release -> Free }
    ///     }
    ///     program Race { proc main { loop { spawn { Lock.acquire; Lock.release } } } }";
    /// let found = Program::parse(text, None)?.check(&Options::default())?;
    /// assert_eq!(found.verdict, Verdict::Violated);
    /// assert_eq!(found.calls, ["Lock.acquire", "Lock.acquire"]);
    /// # Ok::<(), distinguo::Error>(())
    /// ```
    pub fn check(&self, options: &Options) -> Result<Conformance> {
        let system = self.system()?;
        with_deep_stack(|| self.decide(system, options))
    }

    pub(crate) fn system(&self) -> Result<&System> {
        let name = &self.name;
        let alone = || Error::Usage(format!("`{name}` is a protocol; name a program that uses it"));
        self.system.as_ref().ok_or_else(alone)
    }

    /// The protocols take turns, so that a hard one cannot hide an easy violation of another.
    fn decide(&self, system: &System, options: &Options) -> Result<Conformance> {
        let (budget, rules, trivial) = (options.budget(), Rules::new(system), Protocol::trivial());
        let unobserved = View::new(&rules, &trivial, None);
        let views = self.protocols.entries().take_while(|_| !budget.is_spent());
        let views: Vec<_> = views.map(|(id, each)| View::new(&rules, each, Some(id))).collect();
        let silent = SilentCode::new(&unobserved, &budget);
        let views = views.iter().chain(system.may_fail().then_some(&unobserved));
        let regions = |view| Regions::new(view, &silent, options, &budget);
        let mut open: Vec<_> =
            views.map(|view| Analysis::new(view, regions(view), &budget)).collect();

        let (calls, proofs, doubts, reason, certificate, account, counterexample) =
            Default::default();
        let mut obligations = options.certificate.then(Vec::new);
        let verdict = Verdict::Holds;
        let mut found = Conformance {
            verdict,
            calls,
            proofs,
            doubts,
            reason,
            certificate,
            account,
            counterexample,
        };
        let unseen =
            self.protocols.iter().skip(open.iter().filter(|a| a.view.id.is_some()).count());
        found.doubts.extend(unseen.map(|protocol| format!("{}: not checked", protocol.name)));
        while !open.is_empty() {
            for mut analysis in std::mem::take(&mut open) {
                let subject = analysis.view.subject();
                match analysis.round()? {
                    Finding::Again => open.push(analysis),
                    Finding::Holds(proof) => {
                        found.proofs.push(format!("{subject}: {}", proof.argument));
                        let both = obligations.take().zip(proof.obligations);
                        obligations = both.map(|(earlier, own)| [earlier, own].concat());
                    }
                    Finding::Stuck => {
                        found.doubts.push(format!("{subject}: {}", self.doubt(&analysis)))
                    }
                    Finding::TooLong => found.doubts.push(format!(
                        "{subject}: a violating run was derived, but it is longer than the {} \
                         steps that can be replayed",
                        indicatif::HumanCount(run::MOST_FIRINGS as u64)
                    )),
                    Finding::Violated(run) => {
                        let refused =
                            || Error::Internal("a program's run failed its replay".into());
                        let replayed = replay::replay(self, system, &run).ok_or_else(refused)?;
                        let rules = replayed.events.iter().map(|event| system.rules[event.rule]);
                        let operations = rules.filter_map(|rule| rule.shape.operation());
                        found.calls = operations.map(|each| self.operation_name(each)).collect();
                        (found.reason, found.account) =
                            Some(Narrator { program: self, system }.account(&replayed)).unzip();
                        (found.verdict, found.counterexample) = (Verdict::Violated, Some(replayed));
                        return Ok(found);
                    }
                }
            }
        }
        if found.doubts.is_empty() {
            found.certificate = obligations.map(|all| Script::from_iter(all).to_string());
        } else {
            (found.verdict, found.reason) = (Verdict::Unknown, Some(why_undecided(&budget)));
        }
        Ok(found)
    }

    fn doubt(&self, analysis: &Analysis) -> String {
        let Some((fork, end)) = analysis.doubt else { return "saturation did not finish".into() };
        let what = match end {
            Point::At(_, phase) if analysis.view.id.is_some() => {
                format!("end in state {}", analysis.view.protocol.states[phase].name)
            }
            Point::Forbidden => "perform a forbidden operation".into(),
            _ => "lead to an error term".into(),
        };
        let rule = analysis.view.rules.system.rules[fork];
        let at = self.line(&rule).map(|line| format!(" from line {line}")).unwrap_or_default();
        format!("neither shown nor ruled out that the threads{at} {what}")
    }
}
