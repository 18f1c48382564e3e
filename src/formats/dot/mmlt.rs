//! LearnLib's Mealy machines with local timers, as machines with named timers.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::attributes::{Key, text};
use super::graph::Edge;
use super::label::{Arrow, Labels};
use super::states::States;
use crate::error::Parsed;
use crate::formats::alphabet::Alphabet;
use crate::ids::IdVec;
use crate::model::{
    BinaryOp, Expr, ExprKind, InputId, Machine, OutputId, StateId, Stmt, StmtKind, TimerId,
    Transition, Trigger, Type,
};
use crate::source::{Source, Span};

const SILENCE: &str = "void";
/// Timers that can expire together look at each other, so the code grows with the square of this.
const MOST_TIMERS: usize = 64;

/// A timer of one location.
struct Timer {
    id: TimerId,
    duration: i64,
    span: Span,
    timeout: Option<Timeout>,
}

struct Timeout {
    outputs: Vec<String>,
    /// The location whose timers it starts afresh; `None` if it is periodic.
    enters: Option<StateId>,
    span: Span,
}

struct Reader<'r> {
    source: &'r Source,
    machine: &'r mut Machine,
    inputs: Alphabet<InputId>,
    outputs: Alphabet<OutputId>,
    ids: FxHashMap<String, TimerId>,
    timers: IdVec<StateId, Vec<Timer>>,
}

pub(super) fn add_transitions(machine: &mut Machine, states: &States) -> Parsed<()> {
    let States { source, graph, ids } = states;
    let timers = machine.states.iter().map(|_| vec![]).collect();
    let (inputs, outputs) = Default::default();
    let mut reader = Reader { source, machine, inputs, outputs, ids: FxHashMap::default(), timers };
    for (id, node) in graph.nodes.entries() {
        if let Some((state, span)) = ids[id].zip(node.attributes.get(Key::Timers)) {
            reader.declare(state, span)?;
        }
    }
    if states.outputs(true)?.is_some() {
        return reader
            .refuse(Span::default(), "the states of an MMLT neither have outputs nor accept");
    }
    let edges = states.transitions()?;
    let labels = Labels::of(source, &edges)?;
    let arrows = labels.arrows(source, true)?;
    for (edge, label) in edges.iter().zip(&labels.of_edges) {
        let Some(ends) = ids[edge.source].zip(ids[edge.target]) else { continue };
        arrows[*label].1.iter().try_for_each(|arrow| reader.edge(edge, ends, arrow))?;
    }
    reader.timers.ids().try_for_each(|state| reader.finish(state))?;
    let initial = reader.machine.initial;
    reader.machine.init.statements = reader.enter(initial, initial);
    reader.machine.inputs = reader.inputs.signatures;
    reader.machine.outputs = reader.outputs.signatures;
    Ok(())
}

fn items(list: &str, separator: char) -> impl Iterator<Item = &str> {
    list.split(separator).map(str::trim).filter(|item| !item.is_empty())
}

impl Timer {
    fn start(&self) -> Stmt {
        let duration = Expr::number(self.duration.into(), self.span);
        Stmt::new(StmtKind::Start(self.id, duration), self.span)
    }

    /// The timers of a location all run, so one that has no time left is about to fire.
    fn if_due(&self, statement: Stmt) -> Stmt {
        let left = Expr::new(ExprKind::Remaining(self.id), Type::Real, self.span);
        let due = left.is(BinaryOp::Eq, 0);
        Stmt::new(StmtKind::If(due, vec![statement], Vec::new()), self.span)
    }

    fn periodic_outputs(&self) -> Option<&[String]> {
        self.timeout.as_ref().filter(|timeout| timeout.enters.is_none()).map(|t| &t.outputs[..])
    }
}

impl Reader<'_> {
    fn refuse<T>(&self, span: Span, message: impl Into<String>) -> Parsed<T> {
        Err(self.source.error(span, message))
    }

    fn declare(&mut self, state: StateId, span: Span) -> Parsed<()> {
        for item in items(&text(self.source, span), ',') {
            let (name, duration) = item.split_once('=').unwrap_or_default();
            let (name, duration) = (name.trim(), duration.trim().parse().unwrap_or(0));
            if name.is_empty() || duration < 1 {
                let message = format!("`{item}` must be a name, `=` and a whole number above 0");
                return self.refuse(span, message);
            }
            let names = &mut self.machine.timers;
            let id = *self.ids.entry(name.into()).or_insert_with(|| names.push(name.into()));
            if self.timers[state].iter().any(|timer| timer.id == id) {
                return self.refuse(span, format!("the timer `{name}` is listed twice"));
            }
            if self.timers[state].len() == MOST_TIMERS {
                return self.refuse(span, format!("a location has at most {MOST_TIMERS} timers"));
            }
            self.timers[state].push(Timer { id, duration, span, timeout: None });
        }
        self.timers[state].sort_by_key(|timer| timer.id);
        Ok(())
    }

    fn edge(&mut self, edge: &Edge, (from, to): (StateId, StateId), arrow: &Arrow) -> Parsed<()> {
        let (Arrow { input, output }, span) = (arrow, edge.span);
        if let Some(name) = input.strip_prefix("to[").and_then(|rest| rest.strip_suffix(']')) {
            return self.timeout(edge, (from, to), name.trim(), output);
        }
        let input = self.inputs.declare(input, span);
        let mut transition = Transition::new(from, Trigger::Input(input), span);
        let statements = &mut transition.body.statements;
        if ![SILENCE, ""].contains(&output.as_str()) {
            statements.push(self.outputs.emit(output, span));
        }
        if from != to || self.restarts_all(edge, from, None)? {
            statements.extend(self.enter(from, to));
            transition.target = Some(to);
        }
        self.machine.add_transition(transition);
        Ok(())
    }

    fn timeout(
        &mut self,
        edge: &Edge,
        (from, to): (StateId, StateId),
        name: &str,
        outputs: &str,
    ) -> Parsed<()> {
        let is_named = |timer: &Timer| Some(&timer.id) == self.ids.get(name);
        let Some(at) = self.timers[from].iter().position(is_named) else {
            let location = &self.machine.states[from].name;
            return self.refuse(edge.span, format!("`{location}` has no timer `{name}`"));
        };
        let mut outputs: Vec<String> = items(outputs, '|').map(String::from).collect();
        if outputs.is_empty() || outputs.iter().any(|output| output == SILENCE) {
            return self.refuse(edge.span, "a timeout of an MMLT is never silent");
        }
        outputs.sort();
        let enters = (from != to || self.restarts_all(edge, from, Some(name))?).then_some(to);
        match self.timers[from][at].timeout.replace(Timeout { outputs, enters, span: edge.span }) {
            Some(_) => self.refuse(edge.span, format!("the timer `{name}` has a second timeout")),
            None => Ok(()),
        }
    }

    /// Whether a loop restarts all timers. That of a timeout may also name just its own.
    fn restarts_all(&self, edge: &Edge, state: StateId, own: Option<&str>) -> Parsed<bool> {
        let Some(span) = edge.attributes.get(Key::Resets) else { return Ok(false) };
        let resets = text(self.source, span);
        let named: BTreeSet<&str> = items(&resets, ',').collect();
        let all = self.timers[state].iter().map(|timer| &*self.machine.timers[timer.id]);
        if named.is_empty() || named.iter().copied().eq(own) {
            Ok(false)
        } else if named == all.collect() {
            Ok(true)
        } else {
            self.refuse(
                span,
                "a loop resets all timers of its location, or only the one that fired",
            )
        }
    }

    fn enter(&self, from: StateId, to: StateId) -> Vec<Stmt> {
        let ends = |old: &&Timer| self.timers[to].iter().all(|new| new.id != old.id);
        let stop = |old: &Timer| Stmt::new(StmtKind::Stop(old.id), old.span);
        let stops = self.timers[from].iter().filter(ends).map(stop);
        stops.chain(self.timers[to].iter().map(Timer::start)).collect()
    }

    /// Adds a location's timeouts, and its silent answer to the inputs that have no edge.
    fn finish(&mut self, state: StateId) -> Parsed<()> {
        for at in 0..self.timers[state].len() {
            let timer = &self.timers[state][at];
            let Some(timeout) = &timer.timeout else {
                let name = &self.machine.timers[timer.id];
                return self.refuse(timer.span, format!("no edge is labelled `to[{name}]` here"));
            };
            let mut transition = Transition::new(state, Trigger::Expiry(timer.id), timeout.span);
            transition.target = timeout.enters;
            transition.body.statements = match timeout.enters {
                None => self.periodic(state, at),
                Some(target) => {
                    self.check_one_shot(state, timer, timeout.span)?;
                    let span = timeout.span;
                    let sent = |name: &String| self.outputs.emit(name, span);
                    let sent: Vec<Stmt> = timeout.outputs.iter().map(sent).collect();
                    [sent, self.enter(state, target)].concat()
                }
            };
            self.machine.add_transition(transition);
        }
        let span = self.machine.states[state].span;
        self.machine.add_transition(Transition::new(state, Trigger::Otherwise, span));
        Ok(())
    }

    fn check_one_shot(&self, state: StateId, timer: &Timer, span: Span) -> Parsed<()> {
        for other in self.timers[state].iter().filter(|other| other.id != timer.id) {
            let name = &self.machine.timers[other.id];
            if other.timeout.as_ref().is_some_and(|timeout| timeout.enters.is_some()) {
                let message = format!("a location has one one-shot timer, and `{name}` is one too");
                return self.refuse(span, message);
            }
            if other.timeout.is_some() && timer.duration % other.duration == 0 {
                let message = format!("this expires together with the periodic timer `{name}`");
                return self.refuse(span, message);
            }
        }
        Ok(())
    }

    /// Timers fire in the order of their ids, but the outputs of one instant are sorted by name.
    /// Where these orders differ, the first timer to fire also serves the later ones that are due.
    fn periodic(&mut self, state: StateId, at: usize) -> Vec<Stmt> {
        let (timers, own) = (&self.timers[state][at..], &self.timers[state][at]);
        let mut served: Vec<_> =
            timers.iter().filter_map(|timer| Some((timer, timer.periodic_outputs()?))).collect();
        if served.iter().flat_map(|(_, outputs)| *outputs).is_sorted() {
            served.truncate(1);
        }
        let mut sent: Vec<(&String, &Timer)> = Vec::new();
        for (timer, outputs) in &served {
            sent.extend(outputs.iter().map(|output| (output, *timer)));
        }
        sent.sort_by_key(|(output, _)| *output);
        let emits = sent.into_iter().map(|(name, by)| (by, self.outputs.emit(name, by.span)));
        let starts = served.iter().map(|(timer, _)| (*timer, timer.start()));
        let guarded = |(timer, statement): (&Timer, Stmt)| {
            if timer.id == own.id { statement } else { timer.if_due(statement) }
        };
        emits.chain(starts).map(guarded).collect()
    }
}
