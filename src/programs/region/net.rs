//! A region and its protocol as one Petri net.
//!
//! A token is a thread at an atom, a caller that waits, or the phase. The net forgets which callee
//! belongs to which caller, so it has every run of the region and perhaps more; without calls it
//! has exactly those. A call guesses whether it will return before the run ends. The places of
//! those that do must be empty then, which lets the state equation count prefixes of runs as
//! sharply as whole ones.

use distinguo_solvers::coverability::{Marking, Net, Place, Transition};
use rustc_hash::FxHashMap;

use super::silent::SilentCode;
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
enum Token {
    Thread(Frame, AtomId),
    Waiting { caller: Frame, below: AtomId, callee: AtomId },
    Phase(PhaseId),
    End(Point),
}

pub(super) struct RegionNet {
    pub net: Net,
    /// What each transition does in the region; nothing if it only marks an end.
    pub moves: Vec<Option<Move>>,
    /// The places that are empty when a run reaches its end.
    pub empty: Vec<Place>,
    /// A place for each end that was asked for.
    pub ends: Vec<(Point, Place)>,
}

struct Builder<'s> {
    view: &'s View<'s>,
    silent: &'s SilentCode<'s>,
    built: RegionNet,
    phases: Vec<PhaseId>,
    places: FxHashMap<Token, Place>,
    pending: Vec<Token>,
    /// The awaited atoms of each frame, and the callers of each entry, that are handled already.
    awaited: FxHashMap<Frame, Vec<AtomId>>,
    callers: FxHashMap<AtomId, Vec<(Frame, AtomId)>>,
}

impl RegionNet {
    /// The ends must be `Forbidden` alone, or all others. `None` if the net would be too large.
    pub fn new<'s>(
        view: &'s View<'s>,
        silent: &'s SilentCode<'s>,
        (fork, phase): (RuleId, PhaseId),
        ends: &[Point],
        most_transitions: usize,
    ) -> Option<Self> {
        let Shape::Fork { from, left, right } = view.rules.shape(fork) else { return None };
        let built = Self { net: Net::default(), moves: vec![], empty: vec![], ends: vec![] };
        let (places, pending, awaited, callers) = Default::default();
        let phases = view.phases(from, phase);
        let mut builder =
            Builder { view, silent, built, phases, places, pending, awaited, callers };
        let root = Frame { entry: None, returns: ends != [Point::Forbidden] };
        let threads = [left, right].map(|atom| Token::Thread(root, atom));
        builder.built.net.initial = builder.marking(&[threads[0], threads[1], Token::Phase(phase)]);
        for &end in ends {
            if let Point::At(atom, phase) = end {
                let last = [Token::Thread(root, atom), Token::Phase(phase)];
                builder.transition(&last, &[Token::End(end)], None);
            }
            let place = builder.place(Token::End(end));
            builder.built.ends.push((end, place));
        }
        while let Some(token) = builder.pending.pop() {
            builder.handle(token)?;
            if builder.built.moves.len() > most_transitions {
                return None;
            }
        }
        Some(builder.built)
    }
}

impl Builder<'_> {
    fn place(&mut self, token: Token) -> Place {
        *self.places.entry(token).or_insert_with(|| {
            let place = self.built.net.places as Place;
            self.built.net.places += 1;
            self.pending.push(token);
            if let Token::Thread(Frame { returns: true, .. }, _) | Token::Waiting { .. } = token {
                self.built.empty.push(place);
            }
            place
        })
    }

    fn marking(&mut self, tokens: &[Token]) -> Marking {
        tokens.iter().map(|&token| (self.place(token), 1)).collect()
    }

    fn transition(&mut self, pre: &[Token], post: &[Token], action: Option<Action>) {
        let transition = Transition { pre: self.marking(pre), post: self.marking(post) };
        self.built.net.transitions.push(transition);
        let phase = pre.iter().find_map(|token| match token {
            Token::Phase(phase) => Some(*phase),
            _ => None,
        });
        self.built.moves.push(action.map(|action| (action, phase)));
    }

    fn handle(&mut self, token: Token) -> Option<()> {
        let (view, rules) = (self.view, self.view.rules);
        match token {
            Token::Thread(frame, atom) => {
                if view.is_silent(atom) {
                    for (summary, to) in self.silent.of(atom)?.into_iter().filter(|l| l.1 != atom) {
                        let action = Some(Action::Summary(summary, to));
                        self.transition(&[token], &[Token::Thread(frame, to)], action);
                    }
                } else {
                    rules.of(atom).iter().for_each(|&rule| self.fire(frame, atom, rule));
                }
                if rules.awaited[atom] {
                    self.meet(frame, atom)?;
                }
            }
            Token::Waiting { caller, below, callee } => {
                self.callers.entry(callee).or_default().push((caller, below));
                let frame = Frame { entry: Some(callee), returns: true };
                for top in self.awaited.get(&frame).cloned().unwrap_or_default() {
                    self.unwind(callee, top, caller, below)?;
                }
            }
            Token::Phase(_) | Token::End(_) => {}
        }
        Some(())
    }

    fn fire(&mut self, frame: Frame, atom: AtomId, rule: RuleId) {
        let (at, action) = (|atom| Token::Thread(frame, atom), Some(Action::Fire(rule)));
        match self.view.rules.shape(rule) {
            Shape::Step { to, .. } if self.view.operation(rule).is_none() => {
                self.transition(&[at(atom)], &[at(to)], action);
            }
            Shape::Step { to, .. } => {
                for phase in self.phases.clone() {
                    let pre = [at(atom), Token::Phase(phase)];
                    match self.view.after(phase, rule) {
                        Some(next) => self.transition(&pre, &[at(to), Token::Phase(next)], action),
                        None if frame.returns => {}
                        None => self.transition(&pre, &[Token::End(Point::Forbidden)], action),
                    }
                }
            }
            Shape::Call { top, below, .. } => {
                let inside = |returns| Token::Thread(Frame { entry: Some(top), returns }, top);
                let waiting = Token::Waiting { caller: frame, below, callee: top };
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
        let at = |atom| Token::Thread(frame, atom);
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
        if !rules.nested || self.silent.of(callee)?.iter().any(|summary| summary.1 == top) {
            let finished = Token::Thread(Frame { entry: Some(callee), returns: true }, top);
            let pre = [finished, Token::Waiting { caller, below, callee }];
            for (rule, to) in rules.returns(top, below) {
                self.transition(&pre, &[Token::Thread(caller, to)], Some(Action::Fire(rule)));
            }
        }
        Some(())
    }
}
