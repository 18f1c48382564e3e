//! The answer of `compatible`, for people.

use super::style::for_params;
use super::{Exhibit, Table, counted, first_few, headline, trace_table};
use crate::compatible::{Compatibility, Hazard, Rule};
use crate::error::Result;
use crate::model::Model;
use crate::query::Verdict;
use crate::step::listed;

/// Further rules are left to `--json`.
const MOST_SHOWN: usize = 100;

pub(super) fn text(model: &Model, answer: &Compatibility) -> Result<String> {
    let (Compatibility { verdict, params, steps, failure, rules, undecided_rules }, name) =
        (answer, &model.name);
    let claim = match verdict {
        Verdict::Holds if rules.is_empty() && *undecided_rules == 0 && steps.is_empty() => {
            format!("{name} is compatible with every environment")
        }
        Verdict::Holds => format!("{name} is compatible with some environment"),
        Verdict::Violated => {
            format!("{name} is incompatible: a step fails, whatever the environment does")
        }
        Verdict::Unknown => format!("it could not be decided whether {name} is compatible"),
    };
    let mut text = headline(*verdict, claim) + &for_params("  with", params);
    if let Some(failure) = failure {
        return Ok(format!(
            "{text}\n{}\n  {failure}\n",
            trace_table(&[model], params, &[], steps, None)?
        ));
    } else if !steps.is_empty() {
        let stimuli = first_few(steps.iter().map(|step| &step.stimulus));
        text += &format!("  waiting alone is not enough; one way to go on is {stimuli}\n");
    }
    if !rules.is_empty() {
        text += &format!("\n{}", table(&rules[..rules.len().min(MOST_SHOWN)]));
    }
    if rules.len() > MOST_SHOWN {
        text += &format!(
            "  ... and {}; --json lists all\n",
            counted(rules.len() - MOST_SHOWN, "more rule")
        );
    }
    if *undecided_rules > 0 {
        text += &format!("note: {} stayed undecided\n", counted(*undecided_rules, "possible rule"));
    }
    Ok(text)
}

pub(super) fn exhibits(model: &Model, answer: &Compatibility) -> Vec<Exhibit> {
    let Compatibility { params, steps, failure, rules, .. } = answer.clone();
    if failure.is_some() {
        let (title, models) = ("An environment that only waits".into(), vec![model.clone()]);
        return vec![Exhibit::Trace {
            title,
            models,
            params,
            picks: Vec::new(),
            steps,
            cycle: None,
        }];
    }
    let rules = (!rules.is_empty()).then(|| table(&rules).titled("Rules"));
    [Exhibit::Model(model.clone())].into_iter().chain(rules).collect()
}

fn table(rules: &[Rule]) -> Table {
    let mut table = Table::new(["in", "the environment must", "or else"]);
    for Rule { states, input, hazard, always, failure, example } in rules {
        let sent =
            example.iter().rfind(|step| step.is_input()).map(|step| step.stimulus.to_string());
        let sent = sent.filter(|sent| sent != input).map(|sent| format!(", such as {sent}"));
        let duty = match (hazard, always) {
            (Hazard::Urgent, _) => format!("act in time after {input}"),
            (_, true) => format!("withhold {input}"),
            (_, false) => format!("withhold some {input}{}", sent.unwrap_or_default()),
        };
        let states = listed(states.iter().map(|(machine, state)| format!("{machine}.{state}")));
        let when = if *hazard == Hazard::Refused { "" } else { "later, " };
        table.row([states, duty, format!("{when}{failure}")]);
    }
    table
}
