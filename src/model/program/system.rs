//! Process rewrite systems in normal form.

use rustc_hash::FxHashMap;

use super::{OperationId, ProtocolId};
use crate::ids::{Id, IdVec, ids};
use crate::source::Span;

ids! {
    /// An atomic process.
    AtomId,
    RuleId,
    /// The name of an atom, a procedure or an exception.
    NameId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Operation {
    pub protocol: ProtocolId,
    pub id: OperationId,
}

/// The five shapes of rules. In `a . b`, `a` is the top of the stack.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    /// `from -> to`. Only this shape performs operations.
    Step { from: AtomId, to: AtomId, operation: Option<Operation> },
    /// `from -> top . below`
    Call { from: AtomId, top: AtomId, below: AtomId },
    /// `top . below -> to`
    Return { top: AtomId, below: AtomId, to: AtomId },
    /// `from -> left || right`, where `right` is the new thread.
    Fork { from: AtomId, left: AtomId, right: AtomId },
    /// `left || right -> to`
    Join { left: AtomId, right: AtomId, to: AtomId },
}

impl Shape {
    pub fn operation(self) -> Option<Operation> {
        match self {
            Self::Step { operation, .. } => operation,
            _ => None,
        }
    }

    /// The two atoms of a fork or join, or else the two at the ends of the rule.
    pub fn sides(self) -> [AtomId; 2] {
        match self {
            Self::Fork { left, right, .. } | Self::Join { left, right, .. } => [left, right],
            Self::Step { from, to, .. } => [from, to],
            Self::Call { from, below, .. } => [from, below],
            Self::Return { top, to, .. } => [top, to],
        }
    }
}

/// What a rule means to the reader of a counterexample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Note {
    /// Nothing, apart from its operation.
    Quiet,
    Call(NameId),
    Return,
    Throw(NameId),
    Catch(NameId),
    Finally,
    Spawn,
    /// A join after which this exception is the outcome.
    Propagate(NameId),
    /// The rule of a `prs` item, shown as it was written.
    Written,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rule {
    pub shape: Shape,
    pub note: Note,
    pub span: Span,
}

/// What it means when a single atom is all that is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// Every protocol must be in a final state.
    Final,
    /// An exception that nobody caught.
    Uncaught(NameId),
    /// An `error` term of a `prs` item.
    Error(Span),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct System {
    /// The name of each atom, or of the procedure that it belongs to.
    pub atoms: IdVec<AtomId, NameId>,
    pub names: IdVec<NameId, String>,
    pub rules: IdVec<RuleId, Rule>,
    pub start: AtomId,
    pub endings: FxHashMap<AtomId, Ending>,
    /// Whether it was compiled from a `program`.
    pub compiled: bool,
}

impl System {
    pub fn add(&mut self, shape: Shape, note: Note, span: Span) {
        self.rules.push(Rule { shape, note, span });
    }

    /// Whether some ending is a violation in every state of the protocols.
    pub fn may_fail(&self) -> bool {
        self.endings.values().any(|ending| *ending != Ending::Final)
    }

    pub fn add_quiet(&mut self, shape: Shape) {
        self.add(shape, Note::Quiet, Span::default());
    }

    /// A different name for each atom. The first atom of a name gets it unchanged.
    pub fn atom_names(&self) -> IdVec<AtomId, String> {
        let mut taken: FxHashMap<String, bool> =
            self.names.iter().map(|name| (name.clone(), false)).collect();
        let mut numbers = vec![0usize; self.names.len()];
        let unique = |&name: &NameId| {
            let stem = &self.names[name];
            if taken.insert(stem.clone(), true) == Some(false) {
                return stem.clone();
            }
            loop {
                numbers[name.index()] += 1;
                let numbered = format!("{stem}_{}", numbers[name.index()]);
                if !taken.contains_key(&numbered) {
                    taken.insert(numbered.clone(), true);
                    return numbered;
                }
            }
        };
        self.atoms.iter().map(unique).collect()
    }
}
