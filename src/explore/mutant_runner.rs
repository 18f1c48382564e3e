//! Running thousands of variants of a model beside it.
//!
//! A variant takes most steps as the model would from the same configuration, so those steps are
//! computed once for all. Only the steps in which a fault is felt are run again, with its patch.

use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use distinguo_solvers::Number;
use rustc_hash::FxHashMap;

use super::graph::{Graph, Move, NodeId, StimulusId};
use super::tolerance;
use crate::error::Result;
use crate::interpreter::Interpreter;
use crate::model::{ComponentId, Model, Patch, TransitionId, Trigger};
use crate::mutation::{Mutant, Scope};
use crate::step::{Params, Stimulus};

/// A cache is emptied when it has this many entries.
const MOST_CACHED: usize = 1 << 21;
const MOST_PATCHES: usize = 20_000;

/// Sets of faults, each within one component.
pub(crate) trait Variants {
    type Id: Copy + Eq + Hash;

    /// What the faults are put into. It takes each step that the model completes as the model does.
    fn base(&self) -> &Model;

    fn faults(&self, variant: Self::Id) -> impl Iterator<Item = &Mutant>;
}

/// A step, or the start, without any fault.
pub(crate) struct Plain {
    pub step: Move,
    pub fired: Vec<(ComponentId, TransitionId)>,
    /// In order.
    pub scopes: Vec<(ComponentId, Scope)>,
}

pub(crate) struct MutantRunner<'m, V: Variants> {
    pub variants: &'m V,
    pub plain: Interpreter<'m>,
    pub start: Plain,
    patched: Interpreter<'m>,
    tolerance: Number,
    patches: FxHashMap<V::Id, Arc<Patch>>,
    plain_steps: FxHashMap<(NodeId, StimulusId), Rc<Plain>>,
    patched_steps: FxHashMap<(V::Id, NodeId, StimulusId), Move>,
}

impl<'m, V: Variants> MutantRunner<'m, V> {
    /// The model and the base of the variants, both [`tolerance::marked`], with all params fixed.
    pub fn new(
        [model, base]: [&'m Model; 2],
        variants: &'m V,
        tolerance: &Number,
        graph: &mut Graph,
    ) -> Result<Self> {
        let plain = Interpreter::new(model, &Params::new())?;
        plain.reset()?;
        let (step, start) = graph.start(&plain);
        let scopes = Scope::of_start(start.fired.clone(), variants.base());
        Ok(Self {
            variants,
            plain,
            start: Plain { step, fired: start.fired, scopes },
            patched: Interpreter::new(base, &Params::new())?,
            tolerance: tolerance.clone(),
            patches: FxHashMap::default(),
            plain_steps: FxHashMap::default(),
            patched_steps: FxHashMap::default(),
        })
    }

    pub fn scope(&self, fault: &Mutant) -> (ComponentId, Scope) {
        (fault.component, fault.scope(&self.variants.base().components[fault.component]))
    }

    pub fn initialise(&mut self, graph: &mut Graph, variant: V::Id) -> Move {
        match self.is_felt(variant, &self.start) {
            true => graph.start(self.interpreter(variant)).0,
            false => self.start.step,
        }
    }

    pub fn plain(&mut self, graph: &mut Graph, from: (NodeId, StimulusId)) -> Rc<Plain> {
        if let Some(known) = self.plain_steps.get(&from) {
            return known.clone();
        }
        let (step, reaction) = graph.take(&self.plain, from, &self.tolerance);
        let scopes = Scope::of_step(reaction.fired.clone(), self.variants.base());
        let plain = Rc::new(Plain { step, fired: reaction.fired, scopes });
        remember(&mut self.plain_steps, MOST_CACHED, from, plain).clone()
    }

    /// What a variant does from a configuration of its own.
    pub fn step(&mut self, graph: &mut Graph, variant: V::Id, from: (NodeId, StimulusId)) -> Move {
        let plain = self.plain(graph, from);
        graph.work += 2;
        // A fault changes nothing until the step is in its scope. A halted step may lack the scope
        // that it halted in, so that is run again.
        if plain.step.target().is_some()
            && (!self.is_felt(variant, &plain) || self.chooses_alike(graph, variant, from, &plain))
        {
            return plain.step;
        }
        let key = (variant, from.0, from.1);
        if let Some(known) = self.patched_steps.get(&key) {
            return *known;
        }
        self.interpreter(variant);
        let step = graph.take(&self.patched, from, &self.tolerance).0;
        *remember(&mut self.patched_steps, MOST_CACHED, key, step)
    }

    fn is_felt(&self, variant: V::Id, plain: &Plain) -> bool {
        self.variants.faults(variant).any(|it| plain.scopes.binary_search(&self.scope(it)).is_ok())
    }

    /// Whether the one fault is a guard of the first component that leaves its choice for an input
    /// as it is. That takes one guard to tell, however many rivals it has.
    fn chooses_alike(
        &mut self,
        graph: &Graph,
        variant: V::Id,
        (from, stimulus): (NodeId, StimulusId),
        plain: &Plain,
    ) -> bool {
        let (variants, first) = (self.variants, ComponentId::default());
        let mut faults = variants.faults(variant);
        let only = faults.next().filter(|_| faults.next().is_none() && self.tolerance.is_zero());
        match (
            only.map(|it| (self.scope(it), it.transition)),
            &graph.stimuli[stimulus],
            plain.fired.first(),
        ) {
            (
                Some(((of, Scope::Choosing(_, Trigger::Input(input))), id)),
                Stimulus::Input(message),
                Some(taken),
            ) if of == first && variants.base().first().inputs[input].name == message.name => {
                let now = &graph.configurations[from];
                self.interpreter(variant).enables(now, message, id) == Some(taken.1 == id)
            }
            _ => false,
        }
    }

    fn interpreter(&mut self, variant: V::Id) -> &Interpreter<'m> {
        let patch = match self.patches.get(&variant) {
            Some(known) => known,
            None => {
                let (mut patch, base) = (Patch::default(), self.variants.base());
                self.variants.faults(variant).for_each(|fault| fault.add_to(&mut patch, base));
                tolerance::mark_patch(&mut patch, base, &self.tolerance);
                remember(&mut self.patches, MOST_PATCHES, variant, patch.into())
            }
        };
        self.patched.set_patch(Some(patch));
        &self.patched
    }
}

fn remember<K: Eq + Hash, T>(cache: &mut FxHashMap<K, T>, most: usize, key: K, value: T) -> &T {
    if cache.len() >= most {
        cache.clear();
    }
    cache.entry(key).or_insert(value)
}
