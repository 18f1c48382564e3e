//! The answer of `check` for Horn clauses, for people.

use super::{Table, counted, headline};
use crate::horn::Satisfiability;

/// A longer model is left to `--json`.
const LONGEST_MODEL: usize = 4_000;

pub(super) fn text(answer: &Satisfiability) -> String {
    let (verdict, evidence) = (answer.verdict, &answer.evidence);
    if let Some(model) = &answer.model {
        let methods = evidence.methods.join(" and ");
        let model = Some(model.iter().map(|it| format!("{it}\n")).collect::<String>());
        let model = model.filter(|text| text.len() <= LONGEST_MODEL);
        let model = model.as_deref().unwrap_or("The model is long; --json prints it.\n");
        return headline(verdict, format!("the clauses have a model (sat)\n  found by {methods}"))
            + "\n"
            + model;
    }
    let Some(table) = derivation(answer) else {
        let depth = counted(evidence.depth, "step");
        let claim = format!(
            "it could not be decided whether the clauses have a model\n  no derivation of up to {depth} gives false"
        );
        return headline(verdict, claim);
    };
    let steps = counted(answer.derivation.iter().flatten().count(), "step");
    format!(
        "{}\n{table}",
        headline(verdict, format!("the clauses derive false in {steps} (unsat)"))
    )
}

pub(super) fn derivation(answer: &Satisfiability) -> Option<Table> {
    let steps = answer.derivation.as_ref()?;
    let row =
        |at: usize| vec![(at + 1).to_string(), steps[at].line.to_string(), steps[at].fact.clone()];
    Some(Table::new(["step", "line", "fact"]).shortened(steps.len(), row))
}
