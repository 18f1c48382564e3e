//! The messages that are on their way within a symbolic step.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use distinguo_solvers::{Smt, Term};
use rustc_hash::FxHashMap;

use super::instance::Instance;
use crate::model::{ComponentId, InputId, QueueId};
use crate::source::Span;

pub(super) struct Letter<'e> {
    pub to: &'e Instance<'e>,
    pub input: Option<InputId>,
    pub cells: Vec<Term>,
    /// That the receiver declares it so.
    pub fits: Term,
    /// The wire that is at fault if the message is unspecified. Without one, the step is.
    pub blame: Option<Span>,
}

pub(super) struct Parcel<'e> {
    pub letters: Vec<Letter<'e>>,
    /// The receivers and inputs of the letters that may have led to it.
    pub causes: BTreeSet<(ComponentId, Option<InputId>)>,
    /// The system and the wire that it comes from, unless it is on its way through a chain.
    pub wire: Option<(ComponentId, Span)>,
}

#[derive(Default)]
pub(super) struct Post<'e> {
    /// By the number of their [`Place::Posted`](super::store::Place::Posted).
    pub parcels: Vec<Parcel<'e>>,
    pub queues: BTreeMap<QueueId, VecDeque<usize>>,
    /// How often each component's outputs have been handed on.
    pub batches: FxHashMap<ComponentId, usize>,
    /// Those of the parcel that is being delivered.
    pub causes: BTreeSet<(ComponentId, Option<InputId>)>,
    pub blame: Option<Span>,
    /// How many parcels the wires have delivered since the trigger.
    pub wired: usize,
    /// That the step's arguments are within their types.
    pub ranges: Vec<Term>,
    pub solver: Option<Smt>,
}

impl Post<'_> {
    pub fn batch(&self, sender: ComponentId) -> usize {
        self.batches.get(&sender).copied().unwrap_or(0)
    }
}
