//! A region and its protocol as one Petri net.
//!
//! A token is a thread at an atom, a caller that waits, or the phase. The net forgets which callee
//! belongs to which caller, so it has every run of the region and perhaps more; without calls it
//! has exactly those. A call guesses whether it will return before the run ends. The places of
//! those that do must be empty then, which lets the state equation count prefixes of runs as
//! sharply as whole ones.

use distinguo_solvers::coverability::{Marking, Net, Place, Transition};
use rustc_hash::FxHashMap;

use super::leaps::Leaps;
use super::terms::Action;
use super::walk::Move;
use crate::model::program::{AtomId, PhaseId, RuleId, Shape};
use crate::programs::saturation::Point;
use crate::programs::view::View;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Frame {
    /// `None` for the region itself.
    entry: Option<AtomId>,
    returns: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Meaning {
    Thread(Frame, AtomId),
    Waiting { caller: Frame, below: AtomId, callee: AtomId },
    Phase(PhaseId),
    End(Point),
}

pub(super) struct Flat {
    pub net: Net,
    /// What each transition does in the region; nothing if it only marks an end.
    pub moves: Vec<Option<Move>>,
    /// The places that are empty when a run reaches its end.
    pub empty: Vec<Place>,
    /// A place for each end that was asked for.
    pub ends: Vec<(Point, Place)>,
}

struct Builder<'b, 's> {
    view: &'s View<'s>,
    leaps: &'b mut Leaps<'s>,
    flat: Flat,
    phases: Vec<PhaseId>,
    places: FxHashMap<Meaning, Place>,
    pending: Vec<Meaning>,
    /// The awaited atoms of each frame, and the callers of each entry, that are handled already.
    awaited: FxHashMap<Frame, Vec<AtomId>>,
    callers: FxHashMap<AtomId, Vec<(Frame, AtomId)>>,
}

impl Flat {
    /// The ends must be `Forbidden` alone, or all others. `None` if the net would be too large.
    pub fn new<'s>(
        view: &'s View<'s>,
        leaps: &mut Leaps<'s>,
        (fork, phase): (RuleId, PhaseId),
        ends: &[Point],
        most_transitions: usize,
    ) -> Option<Self> {
        let Shape::Fork { from, left, right } = view.rules.shape(fork) else { return None };
        let flat = Self { net: Net::default(), moves: vec![], empty: vec![], ends: vec![] };
        let (places, pending, awaited, callers) = Default::default();
        let phases = view.phases(from, phase);
        let mut builder = Builder { view, leaps, flat, phases, places, pending, awaited, callers };
        let root = Frame { entry: None, returns: ends != [Point::Forbidden] };
        let threads = [left, right].map(|atom| Meaning::Thread(root, atom));
        builder.flat.net.initial =
            builder.marking(&[threads[0], threads[1], Meaning::Phase(phase)]);
        for &end in ends {
            if let Point::At(atom, phase) = end {
                let last = [Meaning::Thread(root, atom), Meaning::Phase(phase)];
                builder.transition(&last, &[Meaning::End(end)], None);
            }
            let place = builder.place(Meaning::End(end));
            builder.flat.ends.push((end, place));
        }
        while let Some(meaning) = builder.pending.pop() {
            builder.handle(meaning)?;
            if builder.flat.moves.len() > most_transitions {
                return None;
            }
        }
        Some(builder.flat)
    }
}

impl Builder<'_, '_> {
    fn place(&mut self, meaning: Meaning) -> Place {
        *self.places.entry(meaning).or_insert_with(|| {
            let place = self.flat.net.places as Place;
            self.flat.net.places += 1;
            self.pending.push(meaning);
            if let Meaning::Thread(Frame { returns: true, .. }, _) | Meaning::Waiting { .. } =
                meaning
            {
                self.flat.empty.push(place);
            }
            place
        })
    }

    fn marking(&mut self, tokens: &[Meaning]) -> Marking {
        tokens.iter().map(|&meaning| (self.place(meaning), 1)).collect()
    }

    fn transition(&mut self, pre: &[Meaning], post: &[Meaning], action: Option<Action>) {
        let transition = Transition { pre: self.marking(pre), post: self.marking(post) };
        self.flat.net.transitions.push(transition);
        let phase = pre.iter().find_map(|token| match token {
            Meaning::Phase(phase) => Some(*phase),
            _ => None,
        });
        self.flat.moves.push(action.map(|action| (action, phase)));
    }

    fn handle(&mut self, meaning: Meaning) -> Option<()> {
        let (view, rules) = (self.view, self.view.rules);
        match meaning {
            Meaning::Thread(frame, atom) => {
                if view.is_silent(atom) {
                    for (leap, to) in self.leaps.of(atom)?.into_iter().filter(|l| l.1 != atom) {
                        let action = Some(Action::Leap(leap, to));
                        self.transition(&[meaning], &[Meaning::Thread(frame, to)], action);
                    }
                } else {
                    rules.of(atom).iter().for_each(|&rule| self.fire(frame, atom, rule));
                }
                if rules.awaited[atom] {
                    self.meet(frame, atom)?;
                }
            }
            Meaning::Waiting { caller, below, callee } => {
                self.callers.entry(callee).or_default().push((caller, below));
                let frame = Frame { entry: Some(callee), returns: true };
                for top in self.awaited.get(&frame).cloned().unwrap_or_default() {
                    self.unwind(callee, top, caller, below)?;
                }
            }
            Meaning::Phase(_) | Meaning::End(_) => {}
        }
        Some(())
    }

    fn fire(&mut self, frame: Frame, atom: AtomId, rule: RuleId) {
        let (at, action) = (|atom| Meaning::Thread(frame, atom), Some(Action::Fire(rule)));
        match self.view.rules.shape(rule) {
            Shape::Step { to, .. } if self.view.operation(rule).is_none() => {
                self.transition(&[at(atom)], &[at(to)], action);
            }
            Shape::Step { to, .. } => {
                for phase in self.phases.clone() {
                    let pre = [at(atom), Meaning::Phase(phase)];
                    match self.view.after(phase, rule) {
                        Some(next) => {
                            self.transition(&pre, &[at(to), Meaning::Phase(next)], action)
                        }
                        None if frame.returns => {}
                        None => self.transition(&pre, &[Meaning::End(Point::Forbidden)], action),
                    }
                }
            }
            Shape::Call { top, below, .. } => {
                let inside = |returns| Meaning::Thread(Frame { entry: Some(top), returns }, top);
                let waiting = Meaning::Waiting { caller: frame, below, callee: top };
                self.transition(&[at(atom)], &[inside(true), waiting], action);
                if !frame.returns && !self.view.is_silent(top) {
                    self.transition(&[at(atom)], &[inside(false)], action);
                }
            }
            fork => self.transition(&[at(atom)], &fork.sides().map(at), action),
        }
    }

    /// Adds the joins and returns of an awaited atom.
    fn meet(&mut self, frame: Frame, atom: AtomId) -> Option<()> {
        let present = self.awaited.entry(frame).or_default();
        present.push(atom);
        let at = |atom| Meaning::Thread(frame, atom);
        for other in present.clone() {
            for &(rule, to) in self.view.rules.joins(atom, other) {
                self.transition(&[at(atom), at(other)], &[at(to)], Some(Action::Fire(rule)));
            }
        }
        let Some(callee) = frame.entry.filter(|_| frame.returns) else { return Some(()) };
        let callers = self.callers.get(&callee).cloned().unwrap_or_default();
        callers.into_iter().try_for_each(|(caller, below)| self.unwind(callee, atom, caller, below))
    }

    fn unwind(&mut self, callee: AtomId, top: AtomId, caller: Frame, below: AtomId) -> Option<()> {
        let rules = self.view.rules;
        if !rules.nested || self.leaps.of(callee)?.iter().any(|leap| leap.1 == top) {
            let finished = Meaning::Thread(Frame { entry: Some(callee), returns: true }, top);
            let pre = [finished, Meaning::Waiting { caller, below, callee }];
            for (rule, to) in rules.returns(top, below) {
                self.transition(&pre, &[Meaning::Thread(caller, to)], Some(Action::Fire(rule)));
            }
        }
        Some(())
    }
}
