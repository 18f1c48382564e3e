//! A program's counterexample, told like a stack trace.

use serde_json::{Value, json};

use super::{answer, shortened};
use crate::cli::Outcome;
use crate::ids::Id;
use crate::model::program::{Note, PhaseId, Program, ProtocolId, RuleId, Shape, System};
use crate::programs::{Counterexample, Event, Violation};
use crate::report::{Exhibit, Table};
use crate::step::listed;
use crate::verify::Verdict;

/// Deeper calls are not indented further.
const DEEPEST_INDENT: u32 = 12;
/// `--json` keeps this many of the last events, and of the innermost frames.
const MOST_IN_JSON: usize = 10_000;

pub(super) struct Trace<'p> {
    pub program: &'p Program,
    pub system: &'p System,
    pub run: &'p Counterexample,
}

impl Trace<'_> {
    pub fn outcome(&self) -> Outcome {
        let (headline, instead, json) = self.violation();
        let mut outcome = answer(Verdict::Violated, &headline);
        outcome.text.extend(instead.map(|instead| format!("  {instead}\n")));
        let Counterexample { events, stack, .. } = self.run;

        let mut frames = Table::default();
        for (index, &rule) in stack.iter().enumerate() {
            shortened(&mut frames, index, stack.len(), || {
                let (procedure, line) = self.frame(rule);
                let how = match self.system.rules[rule].note {
                    Note::Throw(_) => "thrown in",
                    Note::Call(_) => "called from",
                    Note::Spawn => "spawned by",
                    _ => "in",
                };
                vec![format!("{how} {procedure} ({}:{line})", self.program.source.name())]
            });
        }
        outcome.text += &frames.to_string();
        let table = self.table();
        if !events.is_empty() {
            outcome.text += &format!("\n{table}");
        }
        outcome.exhibits.push(Exhibit::Table { title: "The violating run".into(), table });

        let omitted = events.len().saturating_sub(MOST_IN_JSON);
        let frames = stack.iter().take(MOST_IN_JSON).map(|&rule| self.frame(rule));
        let frames = frames.map(|(procedure, line)| json!({"procedure": procedure, "line": line}));
        outcome.set("reason", headline.into());
        outcome.set("violation", json);
        outcome.set("stack", frames.collect());
        outcome.set("events", events[omitted..].iter().map(|e| self.json(e)).collect());
        outcome.set("events_omitted", omitted.into());
        outcome
    }

    /// What went wrong, what was allowed instead, and both as JSON.
    fn violation(&self) -> (String, Option<String>, Value) {
        let in_state = |kind: &str, id: ProtocolId, phase: PhaseId, headline: String| {
            let protocol = &self.program.protocols[id];
            let state = &protocol.states[phase];
            let allowed: Vec<_> = state.moves.iter().map(|m| &protocol.operations[m.0]).collect();
            let words = if allowed.is_empty() { "nothing".into() } else { listed(&allowed) };
            let json = json!({
                "kind": kind, "protocol": protocol.name, "state": state.name, "allowed": allowed,
            });
            (headline, Some(format!("{} allows {words}", state.name)), json)
        };
        let names = |id: ProtocolId, phase: PhaseId| {
            let protocol = &self.program.protocols[id];
            (&protocol.name, &protocol.states[phase].name)
        };
        match self.run.violation {
            Violation::Forbidden(operation, phase) => {
                let (name, id) = (self.program.operation_name(operation), operation.protocol);
                let headline = format!("{name} is forbidden in state {}", names(id, phase).1);
                in_state("forbidden", id, phase, headline)
            }
            Violation::Unfinished(id, phase) => {
                let (protocol, state) = names(id, phase);
                let headline = format!(
                    "the program ends with {protocol} in state {state}, which is not final"
                );
                in_state("unfinished", id, phase, headline)
            }
            Violation::Uncaught(name) => {
                let name = &self.system.names[name];
                let json = json!({"kind": "uncaught", "exception": name});
                (format!("nobody catches the exception {name}"), None, json)
            }
            Violation::ErrorTerm(span) => {
                let (term, line) = (self.written(span), self.program.source.line(span));
                let json = json!({"kind": "error", "term": term, "line": line});
                (format!("the error term `{term}` of line {line} is reached"), None, json)
            }
        }
    }

    fn written(&self, span: crate::source::Span) -> String {
        self.program.source.excerpt(span).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The procedure and the line of a statement's rule.
    fn frame(&self, rule: RuleId) -> (&str, usize) {
        let rule = &self.system.rules[rule];
        let (Shape::Step { from: atom, .. }
        | Shape::Call { from: atom, .. }
        | Shape::Fork { from: atom, .. }
        | Shape::Return { to: atom, .. }
        | Shape::Join { to: atom, .. }) = rule.shape;
        (&self.system.names[self.system.atoms[atom]], self.program.source.line(rule.span))
    }

    fn table(&self) -> Table {
        let events = &self.run.events;
        let threaded = events.iter().any(|event| event.other.is_some());
        let columns =
            || ["thread", "line", "step", "then"].into_iter().skip(usize::from(!threaded));
        let mut table = Table::new(columns());
        for (index, event) in events.iter().enumerate() {
            shortened(&mut table, index, events.len(), || {
                let rule = &self.system.rules[event.rule];
                let line = self.program.line(rule).map(|line| line.to_string()).unwrap_or_default();
                let indent = "  ".repeat(event.depth.min(DEEPEST_INDENT) as usize);
                let then = match (rule.shape.operation(), self.state(event)) {
                    (None, _) => String::new(),
                    (Some(_), None) => "forbidden".into(),
                    (Some(_), Some(state)) => state.into(),
                };
                let thread = threaded.then(|| (event.thread.index() + 1).to_string());
                thread.into_iter().chain([line, indent + &self.step(event), then]).collect()
            });
        }
        table
    }

    fn state(&self, event: &Event) -> Option<&str> {
        let operation = self.system.rules[event.rule].shape.operation()?;
        Some(&self.program.protocols[operation.protocol].states[event.phase?].name)
    }

    fn step(&self, event: &Event) -> String {
        let (rule, names) = (&self.system.rules[event.rule], &self.system.names);
        let other = event.other.map_or(0, |other| other.index() + 1);
        match rule.note {
            Note::Quiet => {
                rule.shape.operation().map(|op| self.program.operation_name(op)).unwrap_or_default()
            }
            Note::Call(name) => format!("call {}", names[name]),
            Note::Return => "return".into(),
            Note::Throw(name) => format!("throw {}", names[name]),
            Note::Catch(name) => format!("catch {}", names[name]),
            Note::Finally => "finally".into(),
            Note::Spawn => format!("spawn thread {other}"),
            Note::Propagate(name) => format!("get {} from thread {other}", names[name]),
            Note::Written => self.written(rule.span),
        }
    }

    fn json(&self, event: &Event) -> Value {
        json!({
            "thread": event.thread.index() + 1,
            "line": self.program.line(&self.system.rules[event.rule]),
            "depth": event.depth,
            "step": self.step(event),
            "state": self.state(event),
        })
    }
}
