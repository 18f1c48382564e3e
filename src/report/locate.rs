//! Diagnoses and plans, for people and for scripts.

use std::fmt;

use serde_json::json;

use super::{Exhibit, Table, counted, painted};
use crate::locate::{Ambiguity, Cost, Diagnosis, Explanation, Leaf, Outlook, Plan};
use crate::step::describe_params;
use crate::verify::Verdict;

/// Further explanations, and further groups of them, are left to `--json`.
const MOST_SHOWN: usize = 12;

const OFF_MODEL: &str = "--off-model says what the implementation does there";

impl Diagnosis {
    /// With colour.
    pub(crate) fn text(&self) -> String {
        let mut text = format!("{}\n", self.headline());
        if !self.params.is_empty() {
            text += &format!("for {}\n", describe_params(&self.params));
        }
        if let Some(failure) = &self.failure {
            text += &format!("\nthe first failure:\n{failure}");
        }
        text += &format!("\n{}\n{}", self.remainder(), table(&self.explanations));
        text += &format!("\nsent {}", self.cost);
        if self.confirmation != Cost::default() {
            text += &format!(", and {} in search of a further fault", self.confirmation);
        }
        if self.fell_behind {
            text += "\nnote: the adapter kept falling behind its schedule by more than the tolerance, \
                     which ended the experiments; see --tolerance";
        }
        text + "\n"
    }

    fn headline(&self) -> String {
        let (system, word) = (&self.system, |word| painted(word, self.verdict));
        match (self.verdict, self.components.as_slice()) {
            (Verdict::Holds, _) => format!("{}: no fault of {system} to locate", word("passed")),
            (Verdict::Unknown, _) => {
                format!("{}: no failure of {system} was seen", word("unknown"))
            }
            (_, []) => {
                format!("{}: {system} fails, and no component is blamed", word("unexplained"))
            }
            (_, [only]) => format!("{}: the fault of {system} is in {only}", word("located")),
            (_, several) => {
                format!(
                    "{}: the fault of {system} is in {}",
                    word("ambiguous"),
                    several.join(" or ")
                )
            }
        }
    }

    /// What is left of the hypotheses, and why.
    fn remainder(&self) -> String {
        let (all, left) = (hypotheses(self.hypotheses), self.explanations.len());
        match (self.failure.is_some(), left) {
            (false, 0) => {
                format!("of {all}, none is left; faults of other kinds (--faults) were not sought")
            }
            (true, 0) => format!(
                "of {all}, none explains all answers. The fault may be of another kind (--faults),\n\
                 one of several (--max-faults), or not the same on every run"
            ),
            (true, 1) => format!("of {all}, 1 explains all answers:"),
            (true, _) => {
                format!("of {all}, {left} explain all answers{}:", why(self.ambiguity, "apart"))
            }
            (false, _) => {
                let verb = if left == 1 { "is" } else { "are" };
                format!(
                    "of {all}, {left} {verb} left{}:",
                    why(self.ambiguity, "apart from the model")
                )
            }
        }
    }

    pub(crate) fn json(&self) -> serde_json::Value {
        let mut result = json!({
            "verdict": self.verdict, "components": self.components,
            "explanations": self.explanations, "ambiguity": self.ambiguity,
            "hypotheses": self.hypotheses, "cost": self.cost, "confirmation": self.confirmation,
            "params": self.params,
        });
        if let Some(failure) = &self.failure {
            failure.add_to(&mut result);
        }
        result
    }

    pub(crate) fn exhibits(&self) -> Vec<Exhibit> {
        let comparison =
            |failure: &crate::run::Failure| failure.exhibit("The first failure".into());
        let head = ["place", "transition", "fault"].map(String::from).into();
        let table = Table { head, ..table(&self.explanations) };
        let left = (!table.rows.is_empty())
            .then(|| Exhibit::Table { title: "The faults that remain".into(), table });
        left.into_iter().chain(self.failure.iter().map(comparison)).collect()
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        anstream::adapter::strip_str(&self.text()).fmt(f)
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&counted(self.inputs, "input"))?;
        if self.waits > 0 {
            write!(f, " and {}", counted(self.waits, "wait"))?;
        }
        write!(f, " in {}", counted(self.resets, "test"))
    }
}

impl Outlook<'_> {
    pub(crate) fn verdict(&self) -> Verdict {
        if self.is_proved { Verdict::Holds } else { Verdict::Unknown }
    }

    fn kind(&self) -> &'static str {
        if self.is_preset { "preset" } else { "adaptive" }
    }

    pub(crate) fn text(&self, plan: &Plan) -> String {
        let mut text = format!(
            "{} plan for {}: it names the component for {} of {}\n\
             a diagnosis takes {:.1} inputs on average, and no run more than {}\n",
            self.kind(),
            plan.header.model,
            indicatif::HumanCount(self.attributed as u64),
            hypotheses(plan.hypotheses.len()),
            self.mean_inputs,
            self.most_inputs,
        );
        if !plan.header.params.is_empty() {
            text += &format!("for {}\n", describe_params(&plan.header.params));
        }
        for leaf in self.ambiguous.iter().take(MOST_SHOWN) {
            let (blamed, why) = (plan.blamed(leaf), why(leaf.ambiguity, "apart"));
            text += &format!("\n{}{why}:\n{}", blamed.join(" or "), table(plan.explanations(leaf)));
            let probes = probes(plan, leaf).into_iter().map(|name| format!("what {name} emits"));
            text += &format!(
                "  to tell the components apart, observe {}\n",
                Vec::from_iter(probes).join(" and ")
            );
        }
        if let Some(rest) = self.ambiguous.len().checked_sub(MOST_SHOWN).filter(|rest| *rest > 0) {
            text +=
                &format!("\nand {} like these, listed by --json\n", counted(rest, "more group"));
        }
        if let Some(leaf) = self.undetected.filter(|leaf| !leaf.hypotheses.is_empty()) {
            let why = why(leaf.ambiguity, "apart from the model");
            text += &format!("\nnot detected{why}:\n{}", table(plan.explanations(leaf)));
        }
        text
    }

    pub(crate) fn json(&self, plan: &Plan) -> serde_json::Value {
        let group = |leaf: &Leaf| {
            json!({
                "components": plan.blamed(leaf), "explanations": plan.explanations(leaf),
                "ambiguity": leaf.ambiguity, "probes": probes(plan, leaf),
            })
        };
        let undetected = |leaf: &Leaf| json!({ "explanations": plan.explanations(leaf), "ambiguity": leaf.ambiguity });
        json!({
            "verdict": self.verdict(), "components": plan.components, "plan": self.kind(),
            "hypotheses": plan.hypotheses.len(), "attributed": self.attributed,
            "ambiguous": self.ambiguous.iter().copied().map(group).collect::<Vec<_>>(),
            "undetected": self.undetected.map(undetected),
            "mean_inputs": (self.mean_inputs * 100.0).round() / 100.0,
            "most_inputs": self.most_inputs, "params": plan.header.params,
        })
    }
}

/// The components whose outputs, if they could be seen, would set the blamed ones apart: a fault
/// that shows outside first shows in the outputs of its own component.
fn probes(plan: &Plan, leaf: &Leaf) -> Vec<String> {
    let mut blamed = plan.blamed(leaf);
    blamed.pop();
    blamed
}

fn hypotheses(count: usize) -> String {
    if count == 1 {
        "1 hypothesis".into()
    } else {
        format!("{} hypotheses", indicatif::HumanCount(count as u64))
    }
}

/// `how` completes "tells them ...".
fn why(ambiguity: Ambiguity, how: &str) -> String {
    match ambiguity {
        Ambiguity::None | Ambiguity::Unexamined => String::new(),
        Ambiguity::Equivalent => format!("; it is proved that no experiment tells them {how}"),
        Ambiguity::Unspecified => {
            format!(
                "; no experiment is sure to tell them {how},\nsince some leave the model ({OFF_MODEL})"
            )
        }
        Ambiguity::Bounded => format!("; no test within --depth tells them {how}"),
        Ambiguity::Undecided => format!("; it is undecided whether an experiment tells them {how}"),
    }
}

fn table<'e>(explanations: impl IntoIterator<Item = &'e Explanation>) -> Table {
    let (mut table, mut explanations) = (Table::default(), explanations.into_iter());
    for explanation in explanations.by_ref().take(MOST_SHOWN) {
        for (at, fault) in explanation.faults.iter().enumerate() {
            let place =
                format!("{}{}:{}", if at == 0 { "" } else { "  and " }, fault.file, fault.line);
            table.row([&place, &fault.transition, &fault.description]);
        }
    }
    match explanations.count() {
        0 => {}
        rest => table.row([format!("... {rest} more, listed by --json")]),
    }
    table
}
