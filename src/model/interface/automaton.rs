//! Input automata, and the depth-first covering of their segments.
//!
//! A chain of segments from the entry to the end makes one class of time words: each segment may
//! wait for a constraint input, and may replace the domain of some axes.

use distinguo_solvers::Number;

use super::{Axis, AxisRole, Domain, Range};
use crate::graph::{Graph, GraphEdge};
use crate::model::{InputId, OutputId};
use crate::source::Span;
use crate::step::listed;

/// Something that a tester can see happen: a constraint input, or what restarts a signal's clock.
#[derive(Clone, Debug)]
pub(crate) struct Cue {
    pub sight: Sight,
    /// As it was written.
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sight {
    /// The model emits this, with these values in the cells that have one.
    Output(OutputId, Vec<Option<Number>>),
    /// The input is sent in a class whose name starts with these labels; with none, in any class.
    Input(InputId, Vec<String>),
}

/// A controllable operation segment: one choice of the tester.
#[derive(Clone, Debug, Default)]
pub(crate) struct Segment {
    /// Its part of the class's name; may be empty.
    pub label: String,
    pub abnormal: bool,
    pub needs: Vec<Cue>,
    /// By position among the signal's axes.
    pub domains: Vec<(usize, Domain)>,
    /// `None` ends the chain, and the signal is sent.
    pub target: Option<usize>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct AutomatonState {
    pub name: String,
    /// Never empty.
    pub segments: Vec<Segment>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Automaton {
    pub states: Vec<AutomatonState>,
    pub entry: usize,
}

/// The named classes of normal values on each axis that has some.
pub(crate) type Partition = Vec<(usize, Vec<(String, Domain)>)>;

impl Automaton {
    /// The common input automaton: each normal class, and each way to leave `normal` on one axis.
    pub fn derived(axes: &[Axis], normal: &[Domain], classes: &Partition, span: Span) -> Self {
        let mut automaton = Self::default();
        automaton.add_state("Start".into(), Vec::new());
        let mut branch = |abnormal, position: usize, leaves: Vec<(String, Domain)>| {
            let leaf = |(label, domain)| Segment {
                label,
                abnormal,
                domains: vec![(position, domain)],
                span,
                ..Segment::default()
            };
            let leaves: Vec<Segment> =
                leaves.into_iter().filter(|leaf| !leaf.1.is_empty()).map(leaf).collect();
            if !leaves.is_empty() {
                let label = axes[position].name.clone();
                let name = format!("{} {label}", if abnormal { "Abnormal" } else { "Normal" });
                let target = Some(automaton.add_state(name, leaves));
                let segment = Segment { label, abnormal, target, span, ..Segment::default() };
                automaton.states[0].segments.push(segment);
            }
        };
        classes.iter().for_each(|(position, named)| branch(false, *position, named.clone()));
        for (position, axis) in axes.iter().enumerate() {
            let names = match axis.role {
                AxisRole::Cell => continue,
                AxisRole::Argument => ["too_small", "between", "too_large"],
                AxisRole::Period => ["too_short", "between", "too_long"],
                AxisRole::Time => ["too_early", "between", "too_late"],
            };
            let outside = axis.outside(&normal[position]);
            let leaves = if axis.ty.is_numeric() {
                names.map(String::from).into_iter().zip(outside).collect()
            } else {
                let ranges = outside.iter().flat_map(Domain::ranges).cloned();
                let extent = axis.extent();
                let closed = |Range { low, high }| Range {
                    low: low.or(extent.low.clone()),
                    high: high.or(extent.high.clone()),
                };
                vec![("other".into(), axis.domain(ranges.map(closed)))]
            };
            branch(true, position, leaves);
        }
        if classes.is_empty() {
            let normal = Segment { label: "normal".into(), span, ..Segment::default() };
            automaton.states[0].segments.insert(0, normal);
        }
        automaton
    }

    pub fn add_state(&mut self, name: String, segments: Vec<Segment>) -> usize {
        self.states.push(AutomatonState { name, segments });
        self.states.len() - 1
    }

    /// Puts a constraint input in front of all that the automaton does.
    pub fn hold_back(&mut self, needs: Vec<Cue>, span: Span) {
        if !needs.is_empty() {
            let segment = Segment { needs, target: Some(self.entry), span, ..Segment::default() };
            self.entry = self.add_state("Entry".into(), vec![segment]);
        }
    }

    /// Chains from the entry to the end that together use every segment that can be reached. Each
    /// goes on from the deepest state that has an unused segment. The error is a segment that
    /// closes a cycle.
    pub fn cover(&self) -> Result<Vec<Vec<&Segment>>, &Segment> {
        // Normal segments go first, so that an abnormal chain has no more faults than it must.
        let ordered = |state: usize| {
            let mut segments: Vec<&Segment> = self.states[state].segments.iter().collect();
            segments.sort_by_key(|segment| segment.abnormal);
            segments
        };
        let ordered: Vec<Vec<&Segment>> = (0..self.states.len()).map(ordered).collect();
        let mut used = vec![0; self.states.len()];
        let (mut chains, mut chain, mut path) = (Vec::new(), Vec::new(), vec![self.entry]);
        while let Some(&state) = path.last() {
            let Some(&segment) = ordered[state].get(used[state]) else {
                path.pop();
                chain.pop();
                continue;
            };
            used[state] += 1;
            match segment.target {
                Some(next) if path.contains(&next) => return Err(segment),
                Some(next) if used[next] == 0 => {
                    path.push(next);
                    chain.push(segment);
                }
                _ => {
                    let rest = std::iter::successors(Some(segment), |last| {
                        ordered[last.target?].first().copied()
                    });
                    chains.push(chain.iter().copied().chain(rest).collect());
                }
            }
        }
        Ok(chains)
    }

    pub fn graph(&self, title: String, axes: &[Axis]) -> Graph {
        let mut graph = Graph { title, ..Graph::default() };
        for (position, state) in self.states.iter().enumerate() {
            graph.add_node(&state.name, position == self.entry, false);
        }
        for (from, state) in self.states.iter().enumerate() {
            for segment in &state.segments {
                let mut words = Vec::new();
                if !segment.needs.is_empty() {
                    let cues = listed(segment.needs.iter().map(|cue| &cue.text));
                    words.push(format!("needs {cues}"));
                }
                words.extend(segment.domains.iter().map(|(at, domain)| axes[*at].describe(domain)));
                let is_cue = segment.needs.first().is_some_and(|cue| cue.text == segment.label);
                let label = if is_cue { "" } else { &segment.label };
                // Each chain gets an end of its own, which keeps the picture a tree where it can be.
                let to = segment.target.unwrap_or_else(|| {
                    graph.add_node(
                        if label.is_empty() { "send" } else { label },
                        false,
                        !segment.abnormal,
                    )
                });
                if segment.target.is_some() && !label.is_empty() {
                    words.insert(0, label.into());
                }
                graph.edges.push(GraphEdge { from, to, label: words.join("; ") });
            }
        }
        graph
    }
}
