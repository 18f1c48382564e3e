//! The answers of `check` for programs and nets, for people.

use distinguo_solvers::coverability::Marking;
use indexmap::IndexMap;

use super::{Exhibit, Table, counted, headline};
use crate::error::Result;
use crate::formats::spec::Net;
use crate::model::program::{Note, Program, System};
use crate::nets::{Grounds, Safety};
use crate::programs::{Conformance, Counterexample, Narrator, Violation};
use crate::step::listed;

/// Deeper calls are not indented further.
const DEEPEST_INDENT: u32 = 12;

/// A violation is told like a stack trace.
pub(super) fn conformance(program: &Program, answer: &Conformance) -> Result<String> {
    let (system, reason) = (program.system()?, answer.reason.clone());
    let mut text = headline(answer.verdict, reason.unwrap_or_else(|| promise(program, system)));
    let Some((run, account)) = answer.counterexample.as_ref().zip(answer.account.as_ref()) else {
        text.extend(answer.doubts.iter().map(|doubt| format!("  open    {doubt}\n")));
        text.extend(answer.proofs.iter().map(|proof| format!("  proved  {proof}\n")));
        return Ok(text);
    };
    if let Violation::Forbidden(phase) | Violation::Unfinished(phase) = &account.violation {
        let allowed =
            if phase.allowed.is_empty() { "nothing".into() } else { listed(&phase.allowed) };
        text += &format!("  {} allows {allowed}\n", phase.state);
    }
    let narrator = Narrator { program, system };
    let frame = |at: usize| {
        let how = match system.rules[run.stack[at]].note {
            Note::Throw(_) => "thrown in",
            Note::Call(_) => "called from",
            Note::Spawn => "spawned by",
            _ => "in",
        };
        let frame = narrator.frame(run.stack[at]);
        vec![format!("{how} {} ({}:{})", frame.procedure, program.source.name(), frame.line)]
    };
    text += &Table::default().shortened(run.stack.len(), frame).to_string();
    Ok(if run.events.is_empty() { text } else { format!("{text}\n{}", events(&narrator, run)) })
}

pub(super) fn exhibits(program: &Program, answer: &Conformance) -> Result<Vec<Exhibit>> {
    let narrator = Narrator { program, system: program.system()? };
    let run =
        answer.counterexample.iter().map(|run| events(&narrator, run).titled("The violating run"));
    Ok(run.chain(program.graphs().into_iter().map(Exhibit::Graph)).collect())
}

fn promise(program: &Program, system: &System) -> String {
    let obeyed = match &*program.protocols {
        [] => "has no protocol to obey".into(),
        all => format!("obeys {}", listed(all.iter().map(|protocol| &protocol.name))),
    };
    let endings = match (system.compiled, system.may_fail()) {
        (true, _) => ", and no exception leaves main",
        (false, true) => ", and reaches no error term",
        (false, false) => "",
    };
    format!("{} {obeyed}{endings}", program.name)
}

fn events(narrator: &Narrator, run: &Counterexample) -> Table {
    let threaded = run.events.iter().any(|event| event.other.is_some());
    let table =
        Table::new(["thread", "line", "step", "then"].into_iter().skip(usize::from(!threaded)));
    table.shortened(run.events.len(), |at| {
        let (event, rule) =
            (narrator.event(&run.events[at]), &narrator.system.rules[run.events[at].rule]);
        let line = event.line.map(|line| line.to_string()).unwrap_or_default();
        let step = "  ".repeat(event.depth.min(DEEPEST_INDENT) as usize) + &event.step;
        let then = rule.shape.operation().map(|_| event.state.unwrap_or("forbidden".into()));
        threaded
            .then(|| event.thread.to_string())
            .into_iter()
            .chain([line, step, then.unwrap_or_default()])
            .collect()
    })
}

pub(super) fn safety(net: &Net, answer: &Safety) -> String {
    let claim = match &answer.grounds {
        Grounds::Safe { proofs: [method] } => {
            format!("the net is safe: no target can be covered\n  by {method}")
        }
        Grounds::Open { reason } => format!("{reason}; nothing is ruled out"),
        Grounds::Unsafe { firings, target, .. } => {
            format!(
                "the net is unsafe: {} after {}",
                tokens(target, ">="),
                counted(firings.len(), "firing")
            )
        }
    };
    let table = firings(net, answer).map(|table| format!("\n{table}"));
    headline(answer.verdict, claim) + &table.unwrap_or_default()
}

pub(super) fn firings(net: &Net, answer: &Safety) -> Option<Table> {
    let Grounds::Unsafe { initial, firings, witness, .. } = &answer.grounds else { return None };
    let mut table = Table::new(["step", "line", "tokens"]);
    table.row(["start".into(), String::new(), tokens(initial, "=")]);
    let (mut marking, mut fired) = (witness.initial.clone(), 0);
    Some(table.shortened(firings.len(), |step| {
        for rule in &witness.firings[std::mem::replace(&mut fired, step + 1)..=step] {
            marking = net.net.transitions[*rule].fire(&marking).unwrap_or_default();
        }
        let rule = &net.net.transitions[witness.firings[step]];
        let touched: Marking =
            rule.pre.tokens().iter().chain(rule.post.tokens()).copied().collect();
        let changed = touched
            .tokens()
            .iter()
            .map(|it| it.0)
            .filter(|&at| rule.pre.get(at) != rule.post.get(at));
        let changes =
            listed(changed.map(|at| format!("{} = {}", net.places[at as usize], marking.get(at))));
        vec![(step + 1).to_string(), firings[step].line.to_string(), changes]
    }))
}

fn tokens(marking: &IndexMap<String, u64>, sign: &str) -> String {
    let each = marking.iter().map(|(place, count)| format!("{place} {sign} {count}"));
    if marking.is_empty() { "no tokens".into() } else { listed(each) }
}
