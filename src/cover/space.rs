//! The steps that a test may take, as far as they have been explored. The interpreter computes each
//! edge once.

use std::hash::BuildHasher;
use std::rc::Rc;

use distinguo_solvers::{Budget, Number};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::samples::Sampler;
use crate::error::Result;
use crate::explore::{GoalId, Graph, Mark, NodeId, OutputsId, StimulusId, tolerance};
use crate::ids::{Id, IdVec, ids};
use crate::interpreter::{Configuration, Fault, Halt, Interpreter};
use crate::model::Model;
use crate::step::{Params, Step, Stimulus};

/// Once about this many numbers are stored, no further configuration is explored.
const MOST_STORED: usize = 16_000_000;
/// What a node or an edge takes besides its numbers, in the same unit.
const OVERHEAD: usize = 12;

ids! { EdgeId }

/// The edges of a test, from the start.
pub(super) type Path = Vec<EdgeId>;

pub(super) struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    pub stimulus: StimulusId,
    pub outputs: OutputsId,
    pub goals: Box<[GoalId]>,
}

#[derive(Default)]
struct Node {
    features: Option<Rc<[u64]>>,
    samples: Option<Rc<[StimulusId]>>,
    moves: Option<Rc<[EdgeId]>>,
    /// The edges of witnesses, which sampling may not find.
    shown: Vec<EdgeId>,
}

pub(super) struct Space<'m> {
    pub graph: Graph,
    pub interpreter: Interpreter<'m>,
    pub start: NodeId,
    /// That of the search under way. Once it is spent, no further configuration is explored.
    pub budget: Budget,
    pub edges: IdVec<EdgeId, Edge>,
    /// The first fault of the model that a step ran into.
    pub fault: Option<Fault>,
    tolerance: Number,
    nodes: IdVec<NodeId, Node>,
    known: FxHashMap<(NodeId, StimulusId), Option<EdgeId>>,
    sampler: Sampler<'m>,
}

impl<'m> Space<'m> {
    /// The model must be [`tolerance::marked`].
    pub fn new(model: &'m Model, tolerance: &Number) -> Result<Self> {
        let (interpreter, mut graph) = (Interpreter::new(model, &Params::new())?, Graph::default());
        Ok(Self {
            start: graph.configurations.id(interpreter.start()?),
            graph,
            interpreter,
            budget: Budget::unlimited(),
            edges: IdVec::default(),
            fault: None,
            tolerance: tolerance.clone(),
            nodes: IdVec::default(),
            known: FxHashMap::default(),
            sampler: Sampler::new(model, tolerance),
        })
    }

    /// Mutants add nodes to the graph too, so what is known of a node is made at its first use.
    fn node(&mut self, id: NodeId) -> &mut Node {
        while self.nodes.len() <= id.index() {
            self.nodes.push(Node::default());
        }
        &mut self.nodes[id]
    }

    /// Hashes of each value together with the states of all components.
    pub fn features(&mut self, id: NodeId) -> Rc<[u64]> {
        self.node(id);
        self.nodes[id]
            .features
            .get_or_insert_with(|| features(&self.graph.configurations[id]))
            .clone()
    }

    pub fn stimulus(&self, edge: EdgeId) -> &Stimulus {
        &self.graph.stimuli[self.edges[edge].stimulus]
    }

    pub fn step_of(&self, edge: EdgeId) -> Step {
        let outputs = self.interpreter.messages(&self.graph.outputs[self.edges[edge].outputs]);
        Step::new(self.stimulus(edge).clone(), Some(outputs))
    }

    /// `None` if no test may take this step.
    pub fn edge(&mut self, from: NodeId, stimulus: StimulusId) -> Option<EdgeId> {
        self.graph.work += 1;
        self.known.get(&(from, stimulus)).copied().unwrap_or_else(|| {
            let edge = self.run(from, stimulus).map(|edge| self.edges.push(edge));
            *self.known.entry((from, stimulus)).or_insert(edge)
        })
    }

    /// [`Space::edge`], for any stimulus.
    pub fn step(&mut self, from: NodeId, stimulus: Stimulus) -> Option<EdgeId> {
        let stimulus = self.graph.stimuli.id(stimulus);
        self.edge(from, stimulus)
    }

    fn run(&mut self, from: NodeId, stimulus: StimulusId) -> Option<Edge> {
        let (step, mut reaction) =
            self.graph.take(&self.interpreter, (from, stimulus), &self.tolerance);
        if let Some(Halt::Fault(fault)) = reaction.halt.take() {
            self.fault.get_or_insert(*fault);
        }
        reaction.probed.sort_unstable();
        reaction.probed.dedup();
        let goals = Mark::all_in(&reaction).filter_map(Mark::goal).collect();
        Some(Edge { from, to: step.target()?, stimulus, outputs: step.outputs, goals })
    }

    fn is_full(&self) -> bool {
        let node =
            OVERHEAD * self.interpreter.model.components.len() + 2 * self.graph.width(self.start);
        node * self.graph.configurations.len() + OVERHEAD / 2 * self.known.len() >= MOST_STORED
    }

    /// The stimuli worth trying in a configuration.
    pub fn samples(&mut self, node: NodeId) -> Rc<[StimulusId]> {
        if self.node(node).samples.is_none() && !self.is_full() && !self.budget.is_spent() {
            let found = self.sampler.stimuli(&self.interpreter, &self.graph.configurations[node]);
            self.graph.work += 20 * found.len() as u64;
            let ids = found.into_iter().map(|stimulus| self.graph.stimuli.id(stimulus));
            self.nodes[node].samples = Some(ids.collect());
        }
        self.nodes[node].samples.clone().unwrap_or_default()
    }

    /// The edges of the samples, and of witnesses.
    pub fn moves(&mut self, node: NodeId) -> Rc<[EdgeId]> {
        if self.node(node).moves.is_none() {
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
        self.nodes.get(node.index()).map_or(&[], |it| it.moves.as_deref().unwrap_or(&it.shown))
    }

    /// The longest path from the start that the stimuli give. A wait that cannot end where it
    /// does joins the next one, or is drawn out until it can.
    pub fn follow(&mut self, stimuli: &[Stimulus]) -> Vec<EdgeId> {
        let (mut path, mut at, mut owed) = (Vec::new(), self.start, Number::ZERO);
        for (position, stimulus) in stimuli.iter().enumerate() {
            let edge = match stimulus {
                Stimulus::Input(_) | Stimulus::Action(_) => self.step(at, stimulus.clone()),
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
                        let (now, tolerance) = (&self.graph.configurations[at], &self.tolerance);
                        let longer =
                            tolerance::clear_wait(&self.interpreter, now, &time, tolerance)?;
                        self.step(at, Stimulus::Wait(longer))
                    })
                }
            };
            let Some(edge) = edge else { break };
            path.push(edge);
            at = self.edges[edge].to;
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
                self.sampler.remember(&self.graph.stimuli[stimulus]);
            }
        }
    }
}

fn features(configuration: &Configuration) -> Rc<[u64]> {
    let states: Vec<_> = configuration.iter().map(|part| part.state).collect();
    let states = FxBuildHasher.hash_one(states);
    let values = configuration.iter().flat_map(|part| {
        let times = part.timers.iter().chain([&part.deadline]).map(Option::as_ref);
        part.cells.iter().chain([&part.clock]).map(Some).chain(times)
    });
    values.enumerate().map(|value| FxBuildHasher.hash_one((states, value))).collect()
}
