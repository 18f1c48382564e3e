//! Process terms, and how rules over any terms become rules of the five shapes.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{AtomId, Ending, NameId, Note, Operation, Shape, System};
use crate::source::Span;

/// A process term. The constructors flatten, sort and drop the empty process, so two terms are
/// equal exactly if associativity, the commutativity of `||` and the unit laws make them so.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Process {
    Empty,
    Atom(AtomId),
    /// At least two parts, the top of the stack first.
    Sequence(Vec<Process>),
    /// At least two parts.
    Parallel(Vec<Process>),
}

impl Process {
    pub fn sequence(parts: Vec<Self>) -> Self {
        let flat = parts.into_iter().flat_map(|part| match part {
            Self::Sequence(inner) => inner,
            other => vec![other],
        });
        Self::of(flat.collect(), Self::Sequence)
    }

    pub fn parallel(parts: Vec<Self>) -> Self {
        let flat = parts.into_iter().flat_map(|part| match part {
            Self::Parallel(inner) => inner,
            other => vec![other],
        });
        let mut flat: Vec<Self> = flat.collect();
        flat.sort();
        Self::of(flat, Self::Parallel)
    }

    fn of(mut parts: Vec<Self>, compose: fn(Vec<Self>) -> Self) -> Self {
        parts.retain(|part| *part != Self::Empty);
        if parts.len() > 1 { compose(parts) } else { parts.pop().unwrap_or(Self::Empty) }
    }

    /// Whether only atoms lie below the tops of its stacks. Only such a term can be matched.
    pub fn is_pattern(&self) -> bool {
        match self {
            Self::Empty | Self::Atom(_) => true,
            Self::Sequence(parts) => {
                parts[0].is_pattern() && parts[1..].iter().all(|part| matches!(part, Self::Atom(_)))
            }
            Self::Parallel(parts) => parts.iter().all(Self::is_pattern),
        }
    }
}

/// Brings rules into Mayr's normal form: a left side is folded into one atom, two atoms at a time,
/// and a right side is unfolded from one. A fold that is never completed only blocks its own
/// thread, so the operations that can be performed and the terms that can be reached stay the same.
pub(crate) struct Normaliser {
    system: System,
    atoms: FxHashMap<String, AtomId>,
    /// The name of the atoms that stand for parts of terms.
    part: NameId,
    /// The atom that stands for the empty process, once a term needs it.
    empty: Option<AtomId>,
}

impl Normaliser {
    pub fn new() -> Self {
        let mut system = System::default();
        let part = system.names.push("part".into());
        Self { system, atoms: FxHashMap::default(), part, empty: None }
    }

    pub fn atom(&mut self, name: &str) -> AtomId {
        let System { atoms, names, .. } = &mut self.system;
        *self.atoms.entry(name.into()).or_insert_with(|| atoms.push(names.push(name.into())))
    }

    /// `left` must be a pattern, and not empty.
    pub fn rule(
        &mut self,
        left: &Process,
        operation: Option<Operation>,
        right: &Process,
        at: Span,
    ) {
        let simple = |side: &Process| matches!(side, Process::Atom(_) | Process::Empty);
        let first = self.system.rules.len();
        if operation.is_none() && simple(left) && !simple(right) {
            let from = self.fold(left, None);
            self.unfold(right, Some(from));
            self.annotate(first, at);
        } else if operation.is_none() && simple(right) && !simple(left) {
            let to = self.unfold(right, None);
            self.fold(left, Some(to));
            self.annotate(self.system.rules.len() - 1, at);
        } else {
            let (from, to) = (self.fold(left, None), self.unfold(right, None));
            self.system.add(Shape::Step { from, to, operation }, Note::Written, at);
        }
    }

    fn annotate(&mut self, rule: usize, span: Span) {
        let rule = &mut (*self.system.rules)[rule];
        (rule.note, rule.span) = (Note::Written, span);
    }

    /// `term` must be a pattern. An error outranks a final term.
    pub fn ending(&mut self, term: &Process, ending: Ending) {
        let atom = self.fold(term, None);
        let known = self.system.endings.entry(atom).or_insert(ending);
        if *known == Ending::Final {
            *known = ending;
        }
    }

    fn fresh(&mut self) -> AtomId {
        self.system.atoms.push(self.part)
    }

    /// The atom of a term that is not composed.
    fn single(&mut self, term: &Process) -> AtomId {
        if let Process::Atom(atom) = term {
            return *atom;
        }
        let System { atoms, names, .. } = &mut self.system;
        *self.empty.get_or_insert_with(|| atoms.push(names.push("empty".into())))
    }

    /// An atom that the term can be rewritten to: `into`, if the term is composed.
    fn fold(&mut self, term: &Process, into: Option<AtomId>) -> AtomId {
        let (Process::Sequence(parts) | Process::Parallel(parts)) = term else {
            return self.single(term);
        };
        let mut folded = self.fold(&parts[0], None);
        for (index, part) in parts.iter().enumerate().skip(1) {
            let next = self.fold(part, None);
            let to = into.filter(|_| index + 1 == parts.len()).unwrap_or_else(|| self.fresh());
            self.system.add_quiet(match term {
                Process::Sequence(_) => Shape::Return { top: folded, below: next, to },
                _ => Shape::Join { left: folded, right: next, to },
            });
            folded = to;
        }
        folded
    }

    /// An atom that is rewritten to the term: `out_of`, if the term is composed. The rule for that
    /// atom is the first one added.
    fn unfold(&mut self, term: &Process, out_of: Option<AtomId>) -> AtomId {
        let (Process::Sequence(parts) | Process::Parallel(parts)) = term else {
            return self.single(term);
        };
        let whole = out_of.unwrap_or_else(|| self.fresh());
        let (mut from, mut composed) = (whole, Vec::new());
        let mut stand_in = |this: &mut Self, index: usize| match parts[index] {
            Process::Atom(atom) => atom,
            _ => {
                composed.push((index, this.fresh()));
                composed[composed.len() - 1].1
            }
        };
        for index in (1..parts.len()).rev() {
            let last = stand_in(self, index);
            let rest = if index == 1 { stand_in(self, 0) } else { self.fresh() };
            self.system.add_quiet(match term {
                Process::Sequence(_) => Shape::Call { from, top: rest, below: last },
                _ => Shape::Fork { from, left: rest, right: last },
            });
            from = rest;
        }
        for (index, atom) in composed {
            self.unfold(&parts[index], Some(atom));
        }
        whole
    }

    /// Adds the unit laws, for the atoms that some rule or ending needs to find alone.
    pub fn finish(mut self, initial: &Process) -> System {
        self.system.start = self.unfold(initial, None);
        let Some(empty) = self.empty else { return self.system };
        let mut awaited: BTreeSet<AtomId> = self.system.endings.keys().copied().collect();
        let (mut pushed, mut forks) = (BTreeSet::new(), false);
        awaited.insert(empty);
        for rule in self.system.rules.iter() {
            match rule.shape {
                Shape::Call { below, .. } => pushed.extend([below]),
                Shape::Return { top, .. } => awaited.extend([top]),
                Shape::Fork { .. } => forks = true,
                _ => {}
            }
        }
        for below in pushed {
            self.system.add_quiet(Shape::Return { top: empty, below, to: below });
        }
        for left in awaited.into_iter().filter(|_| forks) {
            self.system.add_quiet(Shape::Join { left, right: empty, to: left });
        }
        self.system
    }
}
