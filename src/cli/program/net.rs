//! `check` for Petri nets.

use distinguo_solvers::coverability::{self, Coverability, Marking, Method, Strategy, Witness};
use serde_json::{Value, json};

use super::{answer, excuse, script, shortened};
use crate::cli::{Context, Outcome};
use crate::error::{Error, Result};
use crate::formats::spec::Net;
use crate::report::{Exhibit, Table, counted};
use crate::step::listed;
use crate::verify::{Engine, Verdict};

pub(in crate::cli) fn check_net(net: &Net, context: &Context) -> Result<Outcome> {
    let (engine, budget) = (context.options.engine, context.options.budget());
    let strategy = Strategy {
        explicit: engine != Engine::Symbolic,
        symbolic: engine != Engine::Explicit,
        effort: u64::MAX,
    };
    let progress = context.progress("checking the net");
    let found = coverability::cover(&net.net, &net.targets, strategy, &budget)
        .map_err(|refused| Error::Internal(refused.to_string()))?;
    drop(progress);
    Ok(match found {
        Coverability::Covered(witness) => unsafe_net(net, &witness, context),
        Coverability::Safe(proof) => {
            let method = describe(proof.method());
            let mut outcome = answer(Verdict::Holds, "the net is safe: no target can be covered");
            outcome.text += &format!("  by {method}\n");
            outcome.set("proofs", json!([method]));
            outcome.certificate = context.certificate.as_ref().map(|_| {
                let obligations = proof.obligations(&net.net, &net.targets).into_iter();
                script(obligations.map(|(claim, formulas)| (claim.to_owned(), formulas)).collect())
            });
            outcome
        }
        Coverability::Unknown => {
            let reason = excuse(&budget, "the searches reached their limits on size");
            let mut outcome = answer(Verdict::Unknown, format!("{reason}; nothing is ruled out"));
            outcome.set("reason", reason.into());
            outcome
        }
    })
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

fn unsafe_net(net: &Net, witness: &Witness, context: &Context) -> Outcome {
    let name = |place: u32| &net.places[place as usize];
    let show = |marking: &Marking, sign: &str| match marking.tokens() {
        [] => "no tokens".to_owned(),
        tokens => listed(tokens.iter().map(|&(at, count)| format!("{} {sign} {count}", name(at)))),
    };
    let object = |marking: &Marking| -> Value {
        marking.tokens().iter().map(|&(place, count)| (name(place).clone(), count)).collect()
    };
    let line = |rule: usize| net.source.line(net.rules[rule]);
    let target = &net.targets[witness.target];

    let (mut table, mut marking) =
        (Table::new(["step", "line", "tokens"]), witness.initial.clone());
    table.row(["start".into(), String::new(), show(&marking, "=")]);
    for (step, &rule) in witness.firings.iter().enumerate() {
        let transition = &net.net.transitions[rule];
        marking = transition.fire(&marking).unwrap_or(marking);
        shortened(&mut table, step, witness.firings.len(), || {
            let touched = transition.pre.tokens().iter().chain(transition.post.tokens());
            let touched: Marking = touched.copied().collect();
            let changed = touched.tokens().iter().map(|entry| entry.0);
            let changed = changed.filter(|&at| transition.pre.get(at) != transition.post.get(at));
            let tokens = listed(changed.map(|at| format!("{} = {}", name(at), marking.get(at))));
            vec![(step + 1).to_string(), line(rule).to_string(), tokens]
        });
    }
    let firings = counted(witness.firings.len(), "firing");
    let headline = format!("the net is unsafe: {} after {firings}", show(target, ">="));
    let mut outcome = answer(Verdict::Violated, headline);
    outcome.text += &format!("\n{table}");
    if context.json {
        let firings =
            witness.firings.iter().map(|&rule| json!({"rule": rule + 1, "line": line(rule)}));
        outcome.set("initial", object(&witness.initial));
        outcome.set("firings", firings.collect());
        outcome.set("target", object(target));
    }
    outcome.exhibits.push(Exhibit::Table { title: "Firings".into(), table });
    outcome
}
