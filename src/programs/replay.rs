//! Replays a run on the rewrite system with all its protocols, and keeps what a reader needs.

use rustc_hash::FxHashSet;

use super::run::{Firing, ThreadId};
use crate::ids::{Id, IdVec, ids};
use crate::model::program::{
    AtomId, Ending, NameId, Note, Operation, PhaseId, Program, ProtocolId, RuleId, Shape, System,
};
use crate::source::Span;

ids! {
    /// The threads that lie side by side above one stack.
    GroupId,
    /// A call or a spawn that led to where a thread is.
    LinkId,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Violation {
    Forbidden(Operation, PhaseId),
    Unfinished(ProtocolId, PhaseId),
    Uncaught(NameId),
    ErrorTerm(Span),
}

/// A firing that a reader should see.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub thread: ThreadId,
    pub rule: RuleId,
    /// The thread that is started, or that hands over its exception.
    pub other: Option<ThreadId>,
    /// How many calls of its thread are open.
    pub depth: u32,
    /// The phase after the rule's operation, if it has one that is allowed.
    pub phase: Option<PhaseId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Counterexample {
    pub violation: Violation,
    pub events: Vec<Event>,
    /// The forbidden operation or the uncaught throw, then the calls and spawns that led to it.
    pub stack: Vec<RuleId>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    group: GroupId,
    link: Option<LinkId>,
    depth: u32,
}

struct Frame {
    entry: AtomId,
    below: AtomId,
    caller: Place,
    /// The operations before the call.
    operations: usize,
}

#[derive(Default)]
struct Thread {
    /// `None` once it has ended in a join.
    atom: Option<AtomId>,
    place: Place,
    stack: Vec<Frame>,
    /// Its throws that were not caught.
    throws: Vec<LinkId>,
}

struct Replay<'p> {
    program: &'p Program,
    system: &'p System,
    phases: IdVec<ProtocolId, PhaseId>,
    threads: IdVec<ThreadId, Thread>,
    sizes: IdVec<GroupId, usize>,
    links: IdVec<LinkId, (RuleId, Option<LinkId>)>,
    events: Vec<Event>,
    operations: usize,
    /// The callees that were seen to reach an outcome without any operation.
    silent: FxHashSet<(AtomId, AtomId)>,
}

/// `None` if the run is none of the system's, or breaks nothing. It ends at its first violation.
pub(super) fn replay(program: &Program, system: &System, run: &[Firing]) -> Option<Counterexample> {
    let main = Thread { atom: Some(system.start), ..Thread::default() };
    let mut replay = Replay {
        program,
        system,
        phases: program.protocols.iter().map(|protocol| protocol.initial).collect(),
        threads: [main].into_iter().collect(),
        sizes: [1].into_iter().collect(),
        links: IdVec::default(),
        events: Vec::new(),
        operations: 0,
        silent: FxHashSet::default(),
    };
    for &firing in run {
        let link = replay.threads.get(firing.thread.index())?.place.link;
        if let Some(violation) = replay.fire(firing)? {
            let last = replay.links.push((firing.rule, link));
            return Some(replay.finish(violation, Some(last)));
        }
    }
    replay.end()
}

impl Replay<'_> {
    fn fire(
        &mut self,
        Firing { thread: id, rule, other, again }: Firing,
    ) -> Option<Option<Violation>> {
        let (shape, note) = (self.system.rules[rule].shape, self.system.rules[rule].note);
        let (atom, place) = (self.threads[id].atom?, self.threads[id].place);
        let mut event = Event { thread: id, rule, other, depth: place.depth, phase: None };
        let (mut shown, mut violation) = (note != Note::Quiet, None);
        let next = match shape {
            Shape::Step { from, to, .. } if from == atom => to,
            Shape::Call { from, top, below } if from == atom => {
                let mut inner = Place { group: self.sizes.push(1), ..place };
                if matches!(note, Note::Call(_)) {
                    inner.link = Some(self.links.push((rule, place.link)));
                    inner.depth += 1;
                }
                let frame = Frame { entry: top, below, caller: place, operations: self.operations };
                self.threads[id].stack.push(frame);
                self.threads[id].place = inner;
                again.map_or(Some(top), |outcome| {
                    self.silent.contains(&(top, outcome)).then_some(outcome)
                })?
            }
            Shape::Return { top, below, to } if top == atom && self.sizes[place.group] == 1 => {
                let frame = self.threads[id].stack.pop().filter(|frame| frame.below == below)?;
                self.silent
                    .extend((frame.operations == self.operations).then_some((frame.entry, top)));
                self.threads[id].place = frame.caller;
                to
            }
            Shape::Fork { from, left, right } if from == atom => {
                let link = Some(self.links.push((rule, place.link)));
                let place = Place { link, depth: 0, ..place };
                let started = Thread { atom: Some(right), place, ..Thread::default() };
                self.sizes[place.group] += 1;
                (Some(self.threads.push(started)) == other).then_some(left)?
            }
            Shape::Join { left, right, to } => {
                let ending = self.threads.get_mut(other.filter(|&other| other != id)?.index())?;
                let Thread { atom: theirs, place: beside, stack, throws } = std::mem::take(ending);
                let fits = [(left, right), (right, left)].contains(&(atom, theirs?));
                if matches!(note, Note::Propagate(_)) {
                    shown = atom != to;
                    self.threads[id].throws.extend(throws.into_iter().filter(|_| shown));
                }
                self.sizes[place.group] -= 1;
                (fits && beside.group == place.group && stack.is_empty()).then_some(to)?
            }
            _ => return None,
        };
        self.threads[id].atom = Some(next);
        match note {
            Note::Throw(_) => self.threads[id].throws.push(self.links.push((rule, place.link))),
            Note::Catch(_) => drop(self.threads[id].throws.pop()),
            _ => {}
        }
        if let Some(operation) = shape.operation() {
            self.operations += 1;
            let phase = &mut self.phases[operation.protocol];
            event.phase = self.program.protocols[operation.protocol].next(*phase, operation.id);
            match event.phase {
                Some(after) => *phase = after,
                None => violation = Some(Violation::Forbidden(operation, *phase)),
            }
        }
        self.events.extend((shown || shape.operation().is_some()).then_some(event));
        Some(violation)
    }

    fn end(self) -> Option<Counterexample> {
        let main = &self.threads[ThreadId::default()];
        let alone = main.stack.is_empty() && self.sizes[GroupId::default()] == 1;
        let (violation, last) = match *self.system.endings.get(&main.atom.filter(|_| alone)?)? {
            Ending::Error(span) => (Violation::ErrorTerm(span), None),
            Ending::Uncaught(name) => {
                let note = |link: LinkId| self.system.rules[self.links[link].0].note;
                let throw = main.throws.iter().rfind(|&&link| note(link) == Note::Throw(name));
                (Violation::Uncaught(name), throw.copied())
            }
            Ending::Final => {
                let is_final = |id, phase| self.program.protocols[id].states[phase].is_final;
                let (id, &phase) = self.phases.entries().find(|&(id, &at)| !is_final(id, at))?;
                (Violation::Unfinished(id, phase), None)
            }
        };
        Some(self.finish(violation, last))
    }

    fn finish(self, violation: Violation, last: Option<LinkId>) -> Counterexample {
        let links = std::iter::successors(last, |&link| self.links[link].1);
        let stack = links.map(|link| self.links[link].0).filter(|_| self.system.compiled).collect();
        Counterexample { violation, events: self.events, stack }
    }
}
