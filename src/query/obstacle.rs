//! What stood in the way of a proof, in the names of the models.

use distinguo_solvers::{Names, Number, Term, reach};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::encode::{Encoding, Label, Question};
use crate::model::Type;
use crate::step::{Params, Stimulus, Value};

const MOST_FACTS: usize = 200;

/// What may help to turn `unknown` into a verdict.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Obstacle {
    /// What is proved of every configuration that a run reaches before its first violation, up to 200 facts.
    pub facts: Vec<String>,
    /// A step that those facts do not rule out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<UnprovedStep>,
    /// The provers whose last query ran out of time. The others gave up.
    pub timed_out: Vec<String>,
    /// Values for `--set`, each list of which gives a proof.
    pub proved_with: Vec<Params>,
}

/// A step to a violation, from a configuration that is not known to be reachable.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct UnprovedStep {
    /// The states, variables and params that matter.
    #[schemars(with = "std::collections::BTreeMap<String, Value>")]
    pub from: IndexMap<String, Value>,
    /// The input or the wait, as it is written in a trace.
    #[serde(serialize_with = "as_text")]
    #[schemars(with = "String")]
    pub stimulus: Stimulus,
    /// What it leads to.
    pub violation: String,
}

fn as_text<S: serde::Serializer>(stimulus: &Stimulus, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(stimulus)
}

struct Labels<'e>(FxHashMap<Term, Label>, &'e Encoding);

impl Labels<'_> {
    fn value(&self, ty: &Type, value: &Number) -> Value {
        ty.value(&self.1.cells(std::slice::from_ref(value), [ty].into_iter())[0])
    }

    /// Whether the variable has its real value wherever these facts hold.
    fn is_real(&self, variable: &Term, facts: &[Term]) -> bool {
        self.0.get(variable).and_then(|label| label.only_in.as_ref()).is_none_or(|(state, kept)| {
            (0..).zip(kept).any(|(at, kept)| *kept && facts.contains(&state.equals(&Term::int(at))))
        })
    }
}

impl Names for Labels<'_> {
    fn variable(&self, variable: &Term) -> Option<String> {
        self.0.get(variable).map(|label| label.name.clone())
    }

    fn test(&self, variable: &Term, value: &Number, holds: bool) -> Option<String> {
        match self.0.get(variable).filter(|label| label.ty.contains(value))? {
            Label { name, ty: Type::Bool, .. } => {
                Some(format!("{}{name}", if value.is_zero() == holds { "!" } else { "" }))
            }
            Label { name, ty, .. } => Some(format!(
                "{name} {} {}",
                if holds { "==" } else { "!=" },
                self.value(ty, value)
            )),
        }
    }
}

impl Obstacle {
    /// `violation` describes a target.
    pub(super) fn new(
        found: reach::Obstacle,
        (encoding, question): (&Encoding, &Question),
        violation: impl Fn(reach::TargetId) -> String,
    ) -> Self {
        let labels = Labels(encoding.labels(question), encoding);
        let fact = |(premises, fact): &(Vec<Term>, Term)| {
            Term::variables(premises.iter().chain([fact]))
                .iter()
                .all(|it| labels.is_real(it, premises))
                .then_some(())?;
            let (premise, fact) = (Term::all(premises.clone()), fact.to_infix(&labels)?);
            Some(if premise.is_true() {
                fact
            } else {
                format!("{} => {fact}", premise.to_infix(&labels)?)
            })
        };
        let step = found.step.and_then(|(state, step, target)| {
            let there: Vec<Term> = state
                .iter()
                .map(|(it, value)| it.equals(&Term::number(value.clone(), it.sort())))
                .collect();
            let named = |(variable, value): &(Term, Number)| {
                let label = labels.0.get(variable).filter(|_| labels.is_real(variable, &there))?;
                Some((label.name.clone(), labels.value(&label.ty, value)))
            };
            let (from, stimulus) =
                (state.iter().filter_map(named).collect(), encoding.stimulus(&step)?);
            Some(UnprovedStep { from, stimulus, violation: violation(target) })
        });
        Self {
            facts: found.facts.iter().filter_map(fact).take(MOST_FACTS).collect(),
            step,
            ..Self::default()
        }
    }
}
