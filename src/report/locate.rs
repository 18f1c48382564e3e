//! Diagnoses and plans, for people.

use std::fmt;

use super::style::for_params;
use super::{Exhibit, Table, counted, painted};
use crate::locate::{Ambiguity, Cost, Diagnosis, Explanation, Group, Outlook, PlanKind};
use crate::query::Verdict;

/// Further explanations, and further groups of them, are left to `--json`.
const MOST_SHOWN: usize = 12;

const OFF_MODEL: &str = "--off-model says what the implementation does there";

impl Diagnosis {
    /// With colour.
    pub(crate) fn text(&self) -> String {
        let mut text = format!("{}\n", self.headline());
        text += &for_params("for", &self.params);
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

    pub(crate) fn exhibits(&self) -> Vec<Exhibit> {
        let comparison =
            |failure: &crate::run::Failure| failure.exhibit("The first failure".into());
        let head = ["place", "transition", "fault"].map(String::from).into();
        let table = Table { head, ..table(&self.explanations) };
        let left = (!table.rows.is_empty()).then(|| table.titled("The faults that remain"));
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

impl Outlook {
    pub(super) fn text(&self, system: &str) -> String {
        let mut text = format!(
            "{} plan for {system}: it names the component for {} of {}\n\
             a diagnosis takes {:.1} inputs on average, and no run more than {}\n",
            if self.plan == PlanKind::Preset { "preset" } else { "adaptive" },
            indicatif::HumanCount(self.attributed as u64),
            hypotheses(self.hypotheses),
            self.mean_inputs,
            self.most_inputs,
        );
        text += &for_params("for", &self.params);
        for Group { components, explanations, ambiguity, probes } in
            self.ambiguous.iter().take(MOST_SHOWN)
        {
            text += &format!(
                "\n{}{}:\n{}",
                components.join(" or "),
                why(*ambiguity, "apart"),
                table(explanations)
            );
            let probes = Vec::from_iter(probes.iter().map(|name| format!("what {name} emits")));
            text += &format!("  to tell the components apart, observe {}\n", probes.join(" and "));
        }
        if let Some(rest) = self.ambiguous.len().checked_sub(MOST_SHOWN).filter(|rest| *rest > 0) {
            text +=
                &format!("\nand {} like these, listed by --json\n", counted(rest, "more group"));
        }
        if let Some(group) = self.undetected.as_ref().filter(|it| !it.explanations.is_empty()) {
            let why = why(group.ambiguity, "apart from the model");
            text += &format!("\nnot detected{why}:\n{}", table(&group.explanations));
        }
        text + "\n"
    }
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
