//! The part of a model's configuration graph that has been explored, with the steps that a test
//! may take as its edges. The interpreter computes each edge once.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use distinguo_solvers::{Budget, Number};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::margins;
use super::samples::Sampler;
use super::watch::{GoalId, Mark};
use crate::error::Result;
use crate::ids::{Id, IdVec, ids};
use crate::interpreter::{Configuration, Emission, Fault, Halt, Interpreter};
use crate::model::Model;
use crate::step::{Params, Stimulus};

/// Once about this many numbers are stored, no further configuration is explored.
const MOST_STORED: usize = 16_000_000;
/// What a node or an edge takes besides its numbers, in the same unit.
const OVERHEAD: usize = 12;

ids! { NodeId, EdgeId, StimulusId }

pub(super) struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    pub stimulus: StimulusId,
    pub outputs: Vec<Emission>,
    pub goals: Box<[GoalId]>,
    /// The step ends its test.
    pub last: bool,
}

struct Node {
    /// Hashes of each value together with the states of all components.
    features: Box<[u64]>,
    samples: Option<Rc<[StimulusId]>>,
    moves: Option<Rc<[EdgeId]>>,
    /// The edges of witnesses, which sampling may not find.
    shown: Vec<EdgeId>,
}

pub(super) struct Interner<I, T> {
    items: IdVec<I, Rc<T>>,
    ids: FxHashMap<Rc<T>, I>,
}

impl<I: Id, T: Hash + Eq> Interner<I, T> {
    fn new() -> Self {
        Self { items: IdVec::default(), ids: FxHashMap::default() }
    }

    fn id(&mut self, item: T) -> I {
        self.ids.get(&item).copied().unwrap_or_else(|| {
            let item = Rc::new(item);
            *self.ids.entry(item.clone()).or_insert(self.items.push(item))
        })
    }
}

pub(super) struct Space<'m> {
    pub interpreter: Interpreter<'m>,
    pub tolerance: Number,
    pub start: NodeId,
    /// That of the search under way. Once it is spent, no further configuration is explored.
    pub budget: Budget,
    pub edges: IdVec<EdgeId, Edge>,
    /// Grows with the time spent, by about one for each look at an edge, but is repeatable.
    pub work: u64,
    /// The first fault of the model that a step ran into.
    pub fault: Option<Box<Fault>>,
    configurations: Interner<NodeId, Configuration>,
    stimuli: Interner<StimulusId, Stimulus>,
    nodes: IdVec<NodeId, Node>,
    known: FxHashMap<(NodeId, StimulusId), Option<EdgeId>>,
    sampler: Sampler<'m>,
    stored: usize,
}

impl<'m> Space<'m> {
    pub fn new(model: &'m Model, tolerance: &Number) -> Result<Self> {
        let interpreter = Interpreter::new(model, &Params::new())?;
        let start = interpreter.start()?;
        let mut space = Self {
            interpreter,
            tolerance: tolerance.clone(),
            start: NodeId::default(),
            budget: Budget::unlimited(),
            edges: IdVec::default(),
            work: 0,
            fault: None,
            configurations: Interner::new(),
            stimuli: Interner::new(),
            nodes: IdVec::default(),
            known: FxHashMap::default(),
            sampler: Sampler::new(model, tolerance),
            stored: 0,
        };
        space.start = space.node(start);
        Ok(space)
    }

    pub fn node(&mut self, configuration: Configuration) -> NodeId {
        let id = self.configurations.id(configuration);
        if id.index() == self.nodes.len() {
            let features = features(self.configuration(id));
            self.stored += OVERHEAD * self.configuration(id).len() + 2 * features.len();
            self.nodes.push(Node { features, samples: None, moves: None, shown: Vec::new() });
        }
        id
    }

    pub fn configuration(&self, node: NodeId) -> &Configuration {
        &self.configurations.items[node]
    }

    pub fn features(&self, node: NodeId) -> &[u64] {
        &self.nodes[node].features
    }

    pub fn stimulus(&self, id: StimulusId) -> &Stimulus {
        &self.stimuli.items[id]
    }

    pub fn stimuli(&self, path: &[EdgeId]) -> Vec<Stimulus> {
        path.iter().map(|edge| self.stimulus(self.edges[*edge].stimulus).clone()).collect()
    }

    /// Counts a step of the interpreter from this node.
    pub fn charge(&mut self, node: NodeId) {
        self.work += 20 + self.features(node).len() as u64;
    }

    /// `None` if no test may take this step.
    pub fn edge(&mut self, from: NodeId, stimulus: StimulusId) -> Option<EdgeId> {
        self.work += 1;
        self.known.get(&(from, stimulus)).copied().unwrap_or_else(|| {
            let edge = self.run(from, stimulus).map(|edge| self.edges.push(edge));
            *self.known.entry((from, stimulus)).or_insert(edge)
        })
    }

    /// [`Space::edge`], for any stimulus.
    pub fn step(&mut self, from: NodeId, stimulus: Stimulus) -> Option<EdgeId> {
        let stimulus = self.stimuli.id(stimulus);
        self.edge(from, stimulus)
    }

    fn run(&mut self, from: NodeId, id: StimulusId) -> Option<Edge> {
        self.charge(from);
        self.stored += OVERHEAD / 2;
        let (before, stimulus) = (self.configuration(from), self.stimulus(id));
        let mut after = before.clone();
        let mut reaction = self.interpreter.step(&mut after, stimulus);
        match reaction.halt {
            Some(Halt::Fault(fault)) => {
                self.fault.get_or_insert(fault);
                return None;
            }
            Some(_) => return None,
            None => {}
        }
        reaction.probed.sort_unstable();
        reaction.probed.dedup();
        let marks = || reaction.probed.iter().map(|number| Mark::of(*number));
        if marks().any(|mark| mark == Mark::Avoid)
            || !margins::ends_clear(&self.interpreter, before, stimulus, &after, &self.tolerance)
        {
            return None;
        }
        let goal = |mark| if let Mark::Goal(goal) = mark { Some(goal) } else { None };
        let (goals, last) = (marks().filter_map(goal).collect(), marks().any(|m| m == Mark::Last));
        let to = self.node(after);
        Some(Edge { from, to, stimulus: id, outputs: reaction.outputs, goals, last })
    }

    /// The stimuli worth trying in a configuration.
    pub fn samples(&mut self, node: NodeId) -> Rc<[StimulusId]> {
        if self.nodes[node].samples.is_none()
            && self.stored < MOST_STORED
            && !self.budget.is_spent()
        {
            let found = self.sampler.stimuli(&self.interpreter, &self.configurations.items[node]);
            self.work += 20 * found.len() as u64;
            let ids = found.into_iter().map(|stimulus| self.stimuli.id(stimulus));
            self.nodes[node].samples = Some(ids.collect());
        }
        self.nodes[node].samples.clone().unwrap_or_default()
    }

    /// The edges of the samples, and of witnesses.
    pub fn moves(&mut self, node: NodeId) -> Rc<[EdgeId]> {
        if self.nodes[node].moves.is_none() {
            let mut moves = self.nodes[node].shown.clone();
            let (samples, budget) = (self.samples(node), self.budget.clone());
            let samples = samples.iter().take_while(|_| !budget.is_spent());
            moves.extend(samples.filter_map(|sample| self.edge(node, *sample)));
            if budget.is_spent() {
                return Rc::default();
            }
            moves.sort_unstable();
            moves.dedup();
            self.nodes[node].moves = Some(moves.into());
        }
        self.nodes[node].moves.clone().unwrap_or_default()
    }

    /// The moves that are known without further exploration.
    pub fn explored_moves(&self, node: NodeId) -> &[EdgeId] {
        self.nodes[node].moves.as_deref().unwrap_or(&self.nodes[node].shown)
    }

    /// The longest path from the start that the stimuli give. A wait that cannot end where it
    /// does joins the next one, or is drawn out until it can.
    pub fn follow(&mut self, stimuli: &[Stimulus]) -> Vec<EdgeId> {
        let (mut path, mut at, mut owed) = (Vec::new(), self.start, Number::ZERO);
        for (position, stimulus) in stimuli.iter().enumerate() {
            let edge = match stimulus {
                Stimulus::Input(_) => self.step(at, stimulus.clone()),
                Stimulus::Wait(time) => {
                    let time = &std::mem::take(&mut owed) + time;
                    let edge = self.step(at, Stimulus::Wait(time.clone()));
                    if edge.is_none()
                        && matches!(stimuli.get(position + 1), Some(Stimulus::Wait(_)))
                    {
                        owed = time;
                        continue;
                    }
                    edge.or_else(|| {
                        let (now, tolerance) = (self.configuration(at), &self.tolerance);
                        let longer = margins::clear_wait(&self.interpreter, now, &time, tolerance)?;
                        self.step(at, Stimulus::Wait(longer))
                    })
                }
            };
            let Some(edge) = edge else { break };
            path.push(edge);
            at = self.edges[edge].to;
            if self.edges[edge].last {
                break;
            }
        }
        path
    }

    /// Makes the steps of a witness available to later searches, and its arguments elsewhere too.
    pub fn learn(&mut self, witness: &[EdgeId]) {
        for edge in witness {
            let Edge { from, stimulus, .. } = self.edges[*edge];
            if !self.samples(from).contains(&stimulus) && !self.nodes[from].shown.contains(edge) {
                self.nodes[from].shown.push(*edge);
                self.nodes[from].moves = None;
                self.sampler.remember(&self.stimuli.items[stimulus]);
            }
        }
    }
}

fn features(configuration: &Configuration) -> Box<[u64]> {
    let states: Vec<_> = configuration.iter().map(|part| part.state).collect();
    let states = FxBuildHasher.hash_one(states);
    let values = configuration.iter().flat_map(|part| {
        let times = part.timers.iter().chain([&part.deadline]).map(Option::as_ref);
        part.cells.iter().chain([&part.clock]).map(Some).chain(times)
    });
    values.enumerate().map(|value| FxBuildHasher.hash_one((states, value))).collect()
}
