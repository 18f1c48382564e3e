//! Running thousands of mutants beside the model.
//!
//! A mutant takes most steps as the model would from the same configuration, so those steps are
//! computed once for all. Only the steps in which its fault is felt are run again, with its patch.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use bitvec::slice::BitSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::space::{EdgeId, NodeId, Space, StimulusId};
use super::watch::GoalId;
use crate::error::Result;
use crate::ids::Id;
use crate::interpreter::{Emission, Halt, Interpreter, Reaction};
use crate::model::{ComponentId, Model, Patch, TransitionId, Trigger};
use crate::mutation::{Mutant, Scope};
use crate::step::{Params, Stimulus};

/// A cache is emptied when it has this many entries.
const MOST_CACHED: usize = 2_000_000;
const MOST_PATCHES: usize = 20_000;

type Site = (ComponentId, TransitionId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reply {
    /// Other outputs than the model's, or a crash.
    Wrong,
    /// The model's outputs, with this configuration afterwards.
    Right(NodeId),
    /// The step is past a limit of the interpreter.
    Unknown,
}

impl Reply {
    fn to(reaction: &Reaction, expected: &[Emission], next: impl FnOnce() -> NodeId) -> Self {
        match reaction.halt {
            Some(Halt::Limit(_)) => Self::Unknown,
            None if reaction.outputs == expected => Self::Right(next()),
            _ => Self::Wrong,
        }
    }
}

/// A step without any fault.
struct Plain {
    /// `None` if the step halts.
    to: Option<NodeId>,
    outputs: Vec<Emission>,
    fired: Vec<Site>,
    scopes: Vec<(ComponentId, Scope)>,
}

pub(super) struct Herd<'m> {
    /// What the mutants are mutants of.
    pub model: &'m Model,
    pub mutants: &'m [Mutant],
    /// The transitions that are known to fire in a test.
    pub fired: FxHashSet<Site>,
    plain: Interpreter<'m>,
    patched: Interpreter<'m>,
    patches: FxHashMap<GoalId, Arc<Patch>>,
    /// The mutants of each scope, in order.
    felt: FxHashMap<(ComponentId, Scope), Vec<GoalId>>,
    plain_steps: FxHashMap<(NodeId, StimulusId), Rc<Plain>>,
    replies: FxHashMap<(GoalId, NodeId, EdgeId), Reply>,
    starts: Option<Vec<(GoalId, Reply)>>,
}

impl<'m> Herd<'m> {
    pub fn new(model: &'m Model, mutants: &'m [Mutant]) -> Result<Self> {
        let mut felt = FxHashMap::<_, Vec<GoalId>>::default();
        for (at, mutant) in mutants.iter().enumerate() {
            let scope = mutant.scope(&model.components[mutant.component]);
            felt.entry((mutant.component, scope)).or_default().push(GoalId::new(at));
        }
        let plain = Interpreter::new(model, &Params::new())?;
        Ok(Self {
            model,
            mutants,
            fired: plain.initialise().1.fired.into_iter().collect(),
            patched: plain.clone(),
            plain,
            patches: FxHashMap::default(),
            felt,
            plain_steps: FxHashMap::default(),
            replies: FxHashMap::default(),
            starts: None,
        })
    }

    fn interpreter(&mut self, mutant: GoalId) -> &Interpreter<'m> {
        if self.patches.len() >= MOST_PATCHES {
            self.patches.clear();
        }
        let patch = self.patches.entry(mutant).or_insert_with(|| {
            let mut patch = Patch::default();
            self.mutants[mutant.index()].add_to(&mut patch, self.model);
            patch.into()
        });
        self.patched.set_patch(Some(patch));
        &self.patched
    }

    pub fn scope(&self, mutant: GoalId) -> (ComponentId, Scope) {
        let mutant = &self.mutants[mutant.index()];
        (mutant.component, mutant.scope(&self.model.components[mutant.component]))
    }

    /// The scopes that take in a step in which these transitions fire, in order.
    pub fn scopes(&self, fired: impl IntoIterator<Item = Site>) -> Vec<(ComponentId, Scope)> {
        Scope::of_step(fired, self.model)
    }

    /// The scopes that take in the start.
    pub fn scopes_at_start(&self) -> Vec<(ComponentId, Scope)> {
        Scope::of_start(self.plain.initialise().1.fired, self.model)
    }

    /// The mutants that do not start as the model does, in order.
    pub fn other_starts(&mut self, space: &mut Space) -> &[(GoalId, Reply)] {
        let starts = self.starts.take().unwrap_or_else(|| {
            let (scopes, expected) = (self.scopes_at_start(), self.plain.initialise().1.outputs);
            let felt = scopes.iter().filter_map(|scope| self.felt.get(scope));
            let felt: BTreeSet<GoalId> = felt.flatten().copied().collect();
            let start = |mutant| {
                let (now, reaction) = self.interpreter(mutant).initialise();
                let reply = Reply::to(&reaction, &expected, || space.node(now));
                (reply != Reply::Right(space.start)).then_some((mutant, reply))
            };
            felt.into_iter().filter_map(start).collect()
        });
        self.starts.insert(starts)
    }

    fn plain(&mut self, space: &mut Space, from: NodeId, stimulus: StimulusId) -> Rc<Plain> {
        if self.plain_steps.len() >= MOST_CACHED {
            self.plain_steps.clear();
        }
        if let Some(known) = self.plain_steps.get(&(from, stimulus)) {
            return known.clone();
        }
        space.charge(from);
        let mut now = space.configuration(from).clone();
        let Reaction { outputs, fired, halt, .. } =
            self.plain.step(&mut now, space.stimulus(stimulus));
        let (to, scopes) = (halt.is_none().then(|| space.node(now)), self.scopes(fired.clone()));
        let plain = Rc::new(Plain { to, outputs, fired, scopes });
        self.plain_steps.entry((from, stimulus)).or_insert(plain).clone()
    }

    /// The open mutants whose fault is felt in a step of the model.
    pub fn exposed(&mut self, space: &mut Space, edge: EdgeId, open: &BitSlice) -> Vec<GoalId> {
        let plain = self.plain(space, space.edges[edge].from, space.edges[edge].stimulus);
        self.fired.extend(&plain.fired);
        let felt = || plain.scopes.iter().filter_map(|scope| self.felt.get(scope));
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
        let is_felt = plain.scopes.binary_search(&self.scope(mutant)).is_ok()
            && !self.chooses_alike(space, mutant, (from, stimulus), &plain);
        if let Some(to) = plain.to.filter(|_| !is_felt) {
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
        let expected = space.edges[edge].outputs.clone();
        let reply = Reply::to(&reaction, &expected, || space.node(now));
        if self.replies.len() >= MOST_CACHED {
            self.replies.clear();
        }
        *self.replies.entry((mutant, from, edge)).or_insert(reply)
    }

    /// Whether a changed guard of the first component leaves its choice for an input as it is. That
    /// takes one guard to tell, however many rivals it has.
    fn chooses_alike(
        &mut self,
        space: &Space,
        mutant: GoalId,
        (from, stimulus): (NodeId, StimulusId),
        plain: &Plain,
    ) -> bool {
        let (id, first) = (self.mutants[mutant.index()].transition, ComponentId::default());
        match (self.scope(mutant), space.stimulus(stimulus), plain.fired.first()) {
            (
                (of, Scope::Choosing(_, Trigger::Input(input))),
                Stimulus::Input(message),
                Some(taken),
            ) if of == first && self.model.first().inputs[input].name == message.name => {
                let enabled =
                    self.interpreter(mutant).enables(space.configuration(from), message, id);
                enabled == Some(taken.1 == id)
            }
            _ => false,
        }
    }
}
