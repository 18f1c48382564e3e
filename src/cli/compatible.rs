//! The `compatible` command.

use serde_json::json;

use super::{Context, Outcome};
use crate::error::Result;
use crate::interface::{Compatibility, Hazard, Rule, compatible};
use crate::report::{Exhibit, Table, counted, first_few, painted, trace_table};
use crate::step::{describe_params, listed};
use crate::verify::Verdict;

/// Further rules are left to `--json`.
const MOST_SHOWN: usize = 100;

/// Can some environment keep a system's components from refusing a message, and how?
#[derive(clap::Args)]
#[command(after_help = "Example:\n  distinguo compatible examples/gear.dgo")]
pub(super) struct Args {
    /// FILE or FILE:Name
    system: String,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let model = context.model(&args.system)?;
    let _progress = context.progress(format!("checking {}", model.name));
    let Compatibility { verdict, params, steps, failure, rules, undecided_rules } =
        compatible(&model, &context.options)?;
    let (name, mut exhibits) = (&model.name, vec![Exhibit::Model(model.clone())]);
    let mut json = json!({ "verdict": verdict, "params": params });
    let mut text = format!("{}: ", painted(verdict, verdict));
    text += &match verdict {
        Verdict::Holds if rules.is_empty() && undecided_rules == 0 && steps.is_empty() => {
            format!("{name} is compatible with every environment\n")
        }
        Verdict::Holds => format!("{name} is compatible with some environment\n"),
        Verdict::Violated => {
            format!("{name} is incompatible: a step fails, whatever the environment does\n")
        }
        Verdict::Unknown => format!("it could not be decided whether {name} is compatible\n"),
    };
    if !params.is_empty() {
        text += &format!("  with {}\n", describe_params(&params));
    }
    if let Some(failure) = failure {
        text += &format!("\n{}\n  {failure}\n", trace_table(&[&model], &params, &steps)?);
        (json["trace"], json["failure"]) = (json!(steps), json!(failure));
        json["shortest"] = true.into();
        let (title, models) = ("An environment that only waits".into(), vec![model.clone()]);
        exhibits = vec![Exhibit::Trace { title, models, params, steps }];
    } else if verdict == Verdict::Holds {
        if !steps.is_empty() {
            let stimuli = first_few(steps.iter().map(|step| &step.stimulus));
            text += &format!("  waiting alone is not enough; one way to go on is {stimuli}\n");
        }
        if !rules.is_empty() {
            text += &format!("\n{}", table(&rules[..rules.len().min(MOST_SHOWN)]));
            exhibits.push(Exhibit::Table { title: "Rules".into(), table: table(&rules) });
        }
        if rules.len() > MOST_SHOWN {
            text += &format!(
                "  ... and {}; --json lists all\n",
                counted(rules.len() - MOST_SHOWN, "more rule")
            );
        }
        if undecided_rules > 0 {
            text +=
                &format!("note: {} stayed undecided\n", counted(undecided_rules, "possible rule"));
        }
        (json["rules"], json["undecided_rules"]) = (json!(rules), undecided_rules.into());
        json["environment"] = json!(steps);
    }
    Ok(Outcome { exhibits, ..Outcome::new(verdict, text, json) })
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
