//! A violating run in the program's own names.

use schemars::JsonSchema;
use serde::Serialize;

use super::replay::{self, Counterexample};
use crate::ids::Id;
use crate::model::program::{Note, PhaseId, Program, ProtocolId, RuleId, Shape, System};
use crate::source::Span;

/// An account keeps this many of the last events, and of the innermost frames.
const MOST_KEPT: usize = 10_000;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Account {
    pub violation: Violation,
    /// The call stack at the violation.
    stack: Vec<Frame>,
    /// The steps of the run.
    events: Vec<Event>,
    /// How many earlier events are not listed.
    events_omitted: usize,
}

/// What a program did wrong.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Violation {
    /// The protocol does not allow the last operation in its state.
    Forbidden(Phase),
    /// The program ends in a state of the protocol that is not final.
    Unfinished(Phase),
    Uncaught {
        exception: String,
    },
    /// An error term is reached.
    Error {
        term: String,
        line: usize,
    },
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Phase {
    protocol: String,
    pub state: String,
    /// The operations that the state allows.
    pub allowed: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Frame {
    pub procedure: String,
    pub line: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Event {
    /// Counted from 1.
    pub thread: usize,
    pub line: Option<usize>,
    /// How many calls deep the thread is.
    pub depth: u32,
    pub step: String,
    /// The protocol's state after an operation that it allows.
    pub state: Option<String>,
}

pub(crate) struct Narrator<'p> {
    pub program: &'p Program,
    pub system: &'p System,
}

impl Narrator<'_> {
    /// What went wrong in words, and the run that leads there.
    pub(super) fn account(&self, run: &Counterexample) -> (String, Account) {
        let (reason, violation) = self.violation(run.violation);
        let events_omitted = run.events.len().saturating_sub(MOST_KEPT);
        let stack = run.stack.iter().take(MOST_KEPT).map(|rule| self.frame(*rule)).collect();
        let events = run.events[events_omitted..].iter().map(|event| self.event(event)).collect();
        (reason, Account { violation, stack, events, events_omitted })
    }

    fn violation(&self, found: replay::Violation) -> (String, Violation) {
        let phase = |id: ProtocolId, phase: PhaseId| {
            let protocol = &self.program.protocols[id];
            let state = &protocol.states[phase];
            let allowed = state.moves.iter().map(|it| protocol.operations[it.0].clone()).collect();
            Phase { protocol: protocol.name.clone(), state: state.name.clone(), allowed }
        };
        match found {
            replay::Violation::Forbidden(operation, at) => {
                let (name, at) =
                    (self.program.operation_name(operation), phase(operation.protocol, at));
                (format!("{name} is forbidden in state {}", at.state), Violation::Forbidden(at))
            }
            replay::Violation::Unfinished(id, at) => {
                let at @ Phase { protocol, state, .. } = &phase(id, at);
                let reason = format!(
                    "the program ends with {protocol} in state {state}, which is not final"
                );
                (reason, Violation::Unfinished(at.clone()))
            }
            replay::Violation::Uncaught(name) => {
                let exception = self.system.names[name].to_string();
                (
                    format!("nobody catches the exception {exception}"),
                    Violation::Uncaught { exception },
                )
            }
            replay::Violation::ErrorTerm(span) => {
                let (term, line) = (self.written(span), self.program.source.line(span));
                (
                    format!("the error term `{term}` of line {line} is reached"),
                    Violation::Error { term, line },
                )
            }
        }
    }

    fn written(&self, span: Span) -> String {
        self.program.source.excerpt(span).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The procedure and the line of a statement's rule.
    pub fn frame(&self, rule: RuleId) -> Frame {
        let rule = &self.system.rules[rule];
        let (Shape::Step { from: atom, .. }
        | Shape::Call { from: atom, .. }
        | Shape::Fork { from: atom, .. }
        | Shape::Return { to: atom, .. }
        | Shape::Join { to: atom, .. }) = rule.shape;
        Frame {
            procedure: self.system.names[self.system.atoms[atom]].to_string(),
            line: self.program.source.line(rule.span),
        }
    }

    pub fn event(&self, event: &replay::Event) -> Event {
        let (rule, names) = (&self.system.rules[event.rule], &self.system.names);
        let (other, operation) =
            (event.other.map_or(0, |other| other.index() + 1), rule.shape.operation());
        let step = match rule.note {
            Note::Quiet => operation.map(|it| self.program.operation_name(it)).unwrap_or_default(),
            Note::Call(name) => format!("call {}", names[name]),
            Note::Return => "return".into(),
            Note::Throw(name) => format!("throw {}", names[name]),
            Note::Catch(name) => format!("catch {}", names[name]),
            Note::Finally => "finally".into(),
            Note::Spawn => format!("spawn thread {other}"),
            Note::Propagate(name) => format!("get {} from thread {other}", names[name]),
            Note::Written => self.written(rule.span),
        };
        let state = operation
            .zip(event.phase)
            .map(|(it, phase)| self.program.protocols[it.protocol].states[phase].name.clone());
        Event {
            thread: event.thread.index() + 1,
            line: self.program.line(rule),
            depth: event.depth,
            step,
            state,
        }
    }
}
