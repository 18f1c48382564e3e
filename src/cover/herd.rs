//! Running thousands of mutants beside the model.
//!
//! A mutant takes most steps as the model would from the same configuration, so those steps are
//! computed once for all. Its own interpreter runs only the steps in which its fault is felt.

use std::rc::Rc;

use bitvec::slice::BitSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::space::{EdgeId, NodeId, Space, StimulusId};
use super::watch::GoalId;
use crate::error::Result;
use crate::ids::Id;
use crate::interpreter::{Emission, Halt, Interpreter};
use crate::model::{ComponentId, Model, TransitionId};
use crate::mutation::{Kind, Mutant, family, selecting};

/// A family has this many mutants of each transition, so that few guards are tried in a step.
const PER_FAMILY: usize = 4;
/// A cache is emptied when it has this many entries.
const MOST_CACHED: usize = 2_000_000;

type Site = (ComponentId, TransitionId);

#[derive(Clone, Copy)]
pub(super) enum Reply {
    /// Other outputs than the model's, or a crash.
    Wrong,
    /// The model's outputs, with this configuration afterwards.
    Right(NodeId),
    /// The step is past a limit of the interpreter.
    Unknown,
}

/// The mutants, shared out among families.
pub(super) struct Families {
    models: Vec<Model>,
    /// For each mutant, its family and its position there.
    places: Vec<(usize, usize)>,
}

impl Families {
    pub fn new(model: &Model, mutants: &[Mutant]) -> Self {
        let (mut members, mut places) = (Vec::<Vec<&Mutant>>::new(), Vec::new());
        let mut counts = FxHashMap::<Site, usize>::default();
        for mutant in mutants {
            let count = counts.entry((mutant.component, mutant.transition)).or_default();
            let at = std::mem::replace(count, *count + 1) / PER_FAMILY;
            members.resize_with(members.len().max(at + 1), Vec::new);
            places.push((at, members[at].len()));
            members[at].push(mutant);
        }
        Self { models: members.into_iter().map(|members| family(model, members)).collect(), places }
    }
}

/// A step without any fault.
struct Plain {
    /// `None` if the step halts.
    to: Option<NodeId>,
    outputs: Vec<Emission>,
    fired: Vec<Site>,
}

pub(super) struct Herd<'m> {
    /// What the mutants are mutants of.
    pub model: &'m Model,
    pub mutants: &'m [Mutant],
    /// The transitions that are known to fire in a test.
    pub fired: FxHashSet<Site>,
    places: &'m [(usize, usize)],
    plain: Interpreter<'m>,
    families: Vec<Interpreter<'m>>,
    /// The mutants that are felt in each transition, in order.
    felt: FxHashMap<Site, Vec<GoalId>>,
    plain_steps: FxHashMap<(NodeId, StimulusId), Rc<Plain>>,
    replies: FxHashMap<(GoalId, NodeId, EdgeId), Reply>,
    starts: Option<Vec<(GoalId, Option<NodeId>)>>,
}

impl<'m> Herd<'m> {
    pub fn new(model: &'m Model, mutants: &'m [Mutant], families: &'m Families) -> Result<Self> {
        let mut felt = FxHashMap::<Site, Vec<GoalId>>::default();
        for (at, mutant) in mutants.iter().enumerate() {
            for id in mutant.felt_in(&model.components[mutant.component]) {
                felt.entry((mutant.component, id)).or_default().push(GoalId::new(at));
            }
        }
        let interpreter = |model| Interpreter::new(model, &selecting(None));
        Ok(Self {
            model,
            mutants,
            fired: FxHashSet::default(),
            places: &families.places,
            plain: interpreter(model)?,
            families: families.models.iter().map(interpreter).collect::<Result<_>>()?,
            felt,
            plain_steps: FxHashMap::default(),
            replies: FxHashMap::default(),
            starts: None,
        })
    }

    fn interpreter(&mut self, mutant: GoalId) -> &Interpreter<'m> {
        let (family, position) = self.places[mutant.index()];
        self.families[family].set_params(&selecting(Some(position)));
        &self.families[family]
    }

    /// The mutants that do not start as the model does, with their configurations.
    pub fn other_starts(&mut self, space: &mut Space) -> Vec<(GoalId, Option<NodeId>)> {
        let starts = self.starts.take().unwrap_or_else(|| {
            let mutants = self.mutants;
            let timed = (0..mutants.len()).filter(|at| mutants[*at].kind == Kind::Timeout);
            let start = |mutant| {
                let node = self.interpreter(mutant).start().ok().map(|start| space.node(start));
                (node != Some(space.start)).then_some((mutant, node))
            };
            timed.map(GoalId::new).filter_map(start).collect()
        });
        self.starts.insert(starts).clone()
    }

    fn plain(&mut self, space: &mut Space, from: NodeId, stimulus: StimulusId) -> Rc<Plain> {
        if self.plain_steps.len() >= MOST_CACHED {
            self.plain_steps.clear();
        }
        let run = || {
            space.charge(from);
            let mut now = space.configuration(from).clone();
            let mut reaction = self.plain.step(&mut now, space.stimulus(stimulus));
            reaction.fired.sort_unstable();
            reaction.fired.dedup();
            let to = reaction.halt.is_none().then(|| space.node(now));
            Rc::new(Plain { to, outputs: reaction.outputs, fired: reaction.fired })
        };
        self.plain_steps.entry((from, stimulus)).or_insert_with(run).clone()
    }

    /// The open mutants whose fault is felt in a step of the model.
    pub fn exposed(&mut self, space: &mut Space, edge: EdgeId, open: &BitSlice) -> Vec<GoalId> {
        let plain = self.plain(space, space.edges[edge].from, space.edges[edge].stimulus);
        self.fired.extend(&plain.fired);
        let felt = || plain.fired.iter().filter_map(|site| self.felt.get(site));
        space.work += 2 + felt().map(Vec::len).sum::<usize>() as u64 / 16;
        let mut exposed: Vec<GoalId> =
            felt().flatten().copied().filter(|m| open[m.index()]).collect();
        exposed.sort_unstable();
        exposed.dedup();
        exposed
    }

    /// What a mutant does, from its own configuration, while the model takes the edge.
    pub fn step(&mut self, space: &mut Space, mutant: GoalId, from: NodeId, edge: EdgeId) -> Reply {
        let stimulus = space.edges[edge].stimulus;
        let plain = self.plain(space, from, stimulus);
        space.work += 2;
        let feels =
            |site| self.felt.get(site).is_some_and(|felt| felt.binary_search(&mutant).is_ok());
        if let Some(to) = plain.to.filter(|_| !plain.fired.iter().any(feels)) {
            return if plain.outputs == space.edges[edge].outputs {
                Reply::Right(to)
            } else {
                Reply::Wrong
            };
        }
        if let Some(reply) = self.replies.get(&(mutant, from, edge)) {
            return *reply;
        }
        space.charge(from);
        let mut now = space.configuration(from).clone();
        let reaction = self.interpreter(mutant).step(&mut now, space.stimulus(stimulus));
        let reply = match reaction.halt {
            Some(Halt::Limit(_)) => Reply::Unknown,
            None if reaction.outputs == space.edges[edge].outputs => Reply::Right(space.node(now)),
            _ => Reply::Wrong,
        };
        if self.replies.len() >= MOST_CACHED {
            self.replies.clear();
        }
        *self.replies.entry((mutant, from, edge)).or_insert(reply)
    }
}
