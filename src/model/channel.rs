//! A channel as a machine: sending is an input, and delivering and losing are actions.
//!
//! Its messages lie in the first places of some arrays, oldest first, and the other places are
//! blank. A message is its kind, which says where it goes, and its cells.

use distinguo_solvers::Number;

use super::ids::Sink;
use super::{
    ActionId, BinaryOp, Expr, ExprKind, InputId, LocalId, Signature, StateId, Type, VarId,
};
use crate::ids::{Id, IdVec};
use crate::source::Span;

/// A channel with no more different messages than this can tell them apart one by one.
const FEW_MESSAGES: usize = 128;

#[derive(Clone, Debug, Default)]
pub(crate) struct Channel {
    pub capacity: usize,
    pub is_lossy: bool,
    pub is_duplicating: bool,
    pub is_reordering: bool,
    /// The least and the most time that a message spends in it.
    ///
    /// Each place then has a timer that never fires. It starts at one more than the most time, and
    /// time cannot pass so far that it falls below 1.
    pub delay: Option<[Expr; 2]>,
    /// Each is an input and an output of the machine.
    pub kinds: IdVec<InputId, Kind>,
    /// Its messages are in the order of their values, since their own order cannot be seen.
    pub is_sorted: bool,
    pub span: Span,
}

/// The messages that go to one input or output.
#[derive(Clone, Debug)]
pub(crate) struct Kind {
    pub sink: Sink,
    pub signature: Signature,
    /// The states in which the receiver defers them.
    pub deferred_in: Vec<StateId>,
    /// The array that holds each cell. Kinds share those of one type.
    pub columns: Vec<VarId>,
    /// The first wire that sends them.
    pub span: Span,
}

/// What can become of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Deliver,
    /// It is delivered, and stays.
    Duplicate,
    Lose,
}

/// The kind and the cells of a message in a channel.
pub(crate) type Held = (InputId, Vec<Number>);

pub(super) fn int(value: usize) -> Expr {
    Expr::number((value as i64).into(), Span::default())
}

pub(crate) fn local(at: usize, ty: &Type) -> Expr {
    Expr::new(ExprKind::Local(LocalId::new(at)), ty.clone(), Span::default())
}

impl Channel {
    /// The variable that holds the number of messages.
    pub fn length_variable() -> VarId {
        VarId::new(0)
    }

    /// The array of kinds.
    pub(super) fn tags() -> VarId {
        VarId::new(1)
    }

    pub fn length(&self) -> Expr {
        let ty = Type::positions(self.capacity + 1);
        Expr::new(ExprKind::Var(Self::length_variable(), Vec::new()), ty, Span::default())
    }

    pub(super) fn cell(&self, column: VarId, ty: &Type, place: usize) -> Expr {
        Expr::new(ExprKind::Var(column, vec![int(place)]), ty.clone(), Span::default())
    }

    pub(super) fn tag(&self, place: usize) -> Expr {
        match self.kinds.len() {
            ..=1 => int(0),
            kinds => self.cell(Self::tags(), &Type::positions(kinds), place),
        }
    }

    /// The cells of the message in a place, if it is of this kind.
    pub fn cells(&self, kind: InputId, place: usize) -> Vec<Expr> {
        let Kind { signature, columns, .. } = &self.kinds[kind];
        signature.cells().zip(columns).map(|(ty, column)| self.cell(*column, ty, place)).collect()
    }

    /// That the place has a message of this kind.
    pub fn holds(&self, kind: InputId, place: usize) -> Expr {
        self.is_used(place).and(self.tag(place).is(BinaryOp::Eq, kind.index() as i64))
    }

    pub fn is_used(&self, place: usize) -> Expr {
        self.length().is(BinaryOp::Gt, place as i64)
    }

    /// That the receiver of this kind defers it now.
    pub fn defers(&self, kind: InputId) -> Expr {
        let Kind { sink, deferred_in, .. } = &self.kinds[kind];
        let state = Expr::state(Some(sink.component()));
        Expr::any(deferred_in.iter().map(|it| state.is(BinaryOp::Eq, it.index() as i64)))
    }

    pub fn is_deferred(&self, place: usize) -> Expr {
        let kinds = self.kinds.ids().filter(|kind| !self.kinds[*kind].deferred_in.is_empty());
        Expr::any(kinds.map(|kind| self.holds(kind, place).and(self.defers(kind))))
    }

    /// Its actions, in their order.
    pub fn fates(&self) -> IdVec<ActionId, Fate> {
        let all = [
            (Fate::Deliver, true),
            (Fate::Duplicate, self.is_duplicating),
            (Fate::Lose, self.is_lossy),
        ];
        all.into_iter().filter(|it| it.1).map(|it| it.0).collect()
    }

    /// The places that the action can work on. If there are several, it takes one as its argument.
    pub fn places(&self, fate: Fate) -> usize {
        let passes = self.kinds.iter().any(|kind| !kind.deferred_in.is_empty());
        if fate == Fate::Lose || self.is_reordering || passes { self.capacity } else { 1 }
    }

    /// In an action, that it works on this place.
    pub fn works_on(&self, fate: Fate, place: usize) -> Expr {
        match self.places(fate) {
            1 => Expr::bool(place == 0, Span::default()),
            places => local(0, &Type::positions(places)).is(BinaryOp::Eq, place as i64),
        }
    }

    /// Its messages, given the cells of its variables.
    pub fn contents(&self, cells: &[Number]) -> Vec<Held> {
        let read = |column: VarId, place| &cells[1 + (column.index() - 1) * self.capacity + place];
        let number = |cell: &Number| cell.to_i64().unwrap_or_default() as usize;
        let held = |place| {
            let tag = if self.kinds.len() > 1 { number(read(Self::tags(), place)) } else { 0 };
            let kind = InputId::new(tag);
            (kind, self.kinds[kind].columns.iter().map(|it| read(*it, place).clone()).collect())
        };
        (0..number(&cells[0])).map(held).collect()
    }

    /// Whether there are few enough different messages to list them.
    pub fn has_few_messages(&self) -> bool {
        let count = |kind: &Kind| {
            kind.signature.cells().try_fold(1usize, |count, ty| count.checked_mul(ty.values()?))
        };
        let total = self.kinds.iter().try_fold(0usize, |sum, kind| sum.checked_add(count(kind)?));
        total.is_some_and(|total| total <= FEW_MESSAGES)
    }
}
