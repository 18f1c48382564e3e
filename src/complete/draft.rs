//! A suite under construction, folded along the transitions that it has verified.
//!
//! Each state has one node, which stands for all sequences that are known to converge with its
//! access sequence. Below each unverified transition hangs the tree of what tests do after it.

use std::cell::Cell;

use super::separation::Separation;
use super::state_cover::{StateCover, Transition};
use crate::explore::mealy::{Input, Mealy, State, Word};
use crate::ids::{Id, IdVec, ids};

ids! { Node, Test }

/// Bounds the search for a test that ends near a state.
const MOST_SCANNED: usize = 400;
/// Bounds the search for a separating sequence that extends what is there.
const MOST_BRANCHES: usize = 300;

#[derive(Clone, Copy, Default)]
struct Links {
    input: Input,
    child: Option<Node>,
    sibling: Option<Node>,
    /// The first of the tests that end here.
    end: Option<Test>,
}

/// A word, to be run from any sequence that converges with a state's access sequence.
pub(super) type Path<'a> = (State, &'a [Input]);

/// What it takes to add a path.
#[derive(Clone, Copy)]
pub(super) enum Need {
    Nothing,
    /// A test ends at this node, after so many inputs of the path.
    Extension(Node, usize),
    /// So many inputs are verified, and the rest needs a test that has come to this state.
    Approach(State, usize),
}

pub(super) struct Draft<'a> {
    pub mealy: &'a Mealy,
    pub cover: &'a StateCover,
    /// The children of the states' nodes.
    cells: Vec<Option<Node>>,
    links: IdVec<Node, Links>,
    tests: IdVec<Test, Word>,
    next_end: IdVec<Test, Option<Test>>,
    /// One verified transition from each state that has one to this state.
    entrances: IdVec<State, Vec<(State, Input)>>,
    /// What a test that ends in a state is worth to that state's own transitions.
    pub reserves: IdVec<State, f32>,
    /// The inputs and resets spent on getting to each state, and how often that was needed.
    pub access_costs: IdVec<State, (usize, usize)>,
    /// The states, and the unverified transitions, where tests have come to end. The reader clears it.
    pub arrivals: Vec<(State, Option<Input>)>,
    visits: IdVec<State, usize>,
    searches: usize,
    /// A count of basic steps, which bounds effort without a clock.
    pub work: Cell<u64>,
}

impl<'a> Draft<'a> {
    /// Starts with the access sequences.
    pub fn new(mealy: &'a Mealy, cover: &'a StateCover) -> Self {
        let mut draft = Self {
            mealy,
            cover,
            cells: vec![None; mealy.cells()],
            links: mealy.states().map(|_| Links::default()).collect(),
            tests: IdVec::default(),
            next_end: IdVec::default(),
            entrances: mealy.per_state(Vec::new()),
            reserves: mealy.per_state(0.0),
            access_costs: mealy.per_state((0, 0)),
            arrivals: Vec::new(),
            visits: mealy.per_state(0),
            searches: 0,
            work: Cell::new(mealy.cells() as u64),
        };
        for state in mealy.states().rev() {
            let Some((parent, input)) = cover.parents[state] else { continue };
            draft.cells[mealy.cell(parent, input)] = Some(Self::node(state));
            draft.entrances[state].push((parent, input));
            if draft.children(Self::node(state)).next().is_none() {
                let test = draft.start_test(state);
                draft.put_end(Self::node(state), test);
            }
        }
        draft
    }

    pub fn into_tests(mut self) -> Vec<Word> {
        self.tests.iter_mut().map(std::mem::take).collect()
    }

    #[inline]
    pub fn node(state: State) -> Node {
        Node::new(state.index())
    }

    /// The state whose node this is.
    #[inline]
    pub fn state(&self, node: Node) -> Option<State> {
        (node.index() < self.visits.len()).then(|| State::new(node.index()))
    }

    #[inline]
    pub fn spend(&self, work: usize) {
        self.work.set(self.work.get() + work as u64);
    }

    #[inline]
    pub fn child(&self, node: Node, input: Input) -> Option<Node> {
        self.spend(1);
        if let Some(state) = self.state(node) {
            return self.cells[self.mealy.cell(state, input)];
        }
        let mut next = self.links[node].child;
        while let Some(child) = next.filter(|child| self.links[*child].input != input) {
            next = self.links[child].sibling;
        }
        next
    }

    pub fn children(&self, node: Node) -> impl Iterator<Item = (Input, Node)> {
        let row = self.state(node).into_iter().flat_map(move |state| {
            let cell = move |input| Some((input, self.cells[self.mealy.cell(state, input)]?));
            self.mealy.inputs().filter_map(cell)
        });
        let list = std::iter::successors(self.links[node].child, |at| self.links[*at].sibling);
        row.chain(list.map(|child| (self.links[child].input, child)))
    }

    #[inline]
    pub fn find(&self, (state, word): Path) -> Option<Node> {
        word.iter().try_fold(Self::node(state), |node, input| self.child(node, *input))
    }

    pub fn has_end(&self, node: Node) -> bool {
        self.links[node].end.is_some()
    }

    pub fn need(&self, (state, word): Path) -> Need {
        let (mut node, mut need) = (Self::node(state), Need::Nothing);
        for (taken, input) in word.iter().enumerate() {
            match self.state(node) {
                Some(state) => need = Need::Approach(state, taken),
                None if self.has_end(node) => need = Need::Extension(node, taken),
                None => {}
            }
            let Some(child) = self.child(node, *input) else { return need };
            node = child;
        }
        Need::Nothing
    }

    /// The inputs and resets that a path adds at most.
    fn cost(&self, path: Path) -> usize {
        match self.need(path) {
            Need::Nothing => 0,
            Need::Extension(_, taken) => path.1.len() - taken,
            Need::Approach(state, taken) => self.cover.depths[state] + 1 + path.1.len() - taken,
        }
    }

    /// Makes some test run a path, as cheaply as the tests that end nearby allow.
    pub fn add(&mut self, path: Path) {
        let (mut node, taken, test) = match self.need(path) {
            Need::Nothing => return,
            Need::Extension(node, taken) => (node, taken, self.take_end(node)),
            Need::Approach(state, taken) => {
                self.arrivals.push((state, Some(path.1[taken])));
                (Self::node(state), taken, self.approach(state))
            }
        };
        let Some(test) = test else { return };
        self.tests[test].extend(&path.1[taken..]);
        for input in &path.1[taken..] {
            node = self.child(node, *input).unwrap_or_else(|| {
                let child = self.links.push(Links { input: *input, ..Links::default() });
                self.attach(node, child);
                child
            });
        }
        self.put_end(node, test);
    }

    fn attach(&mut self, parent: Node, child: Node) {
        self.links[child].sibling = match self.state(parent) {
            Some(state) => {
                self.cells[self.mealy.cell(state, self.links[child].input)].replace(child)
            }
            None => self.links[parent].child.replace(child),
        };
    }

    fn start_test(&mut self, state: State) -> Test {
        self.spend(20 + self.cover.depths[state]);
        self.next_end.push(None);
        self.tests.push(self.cover.access(state))
    }

    fn put_end(&mut self, node: Node, test: Test) {
        self.next_end[test] = self.links[node].end.replace(test);
        self.arrivals.extend(self.state(node).map(|state| (state, None)));
    }

    fn take_end(&mut self, node: Node) -> Option<Test> {
        let test = self.links[node].end?;
        self.links[node].end = self.next_end[test];
        Some(test)
    }

    /// A test that is in a state: one that came there over verified transitions, or a new one.
    fn approach(&mut self, goal: State) -> Option<Test> {
        let (test, cost) = match self.nearest_end(goal) {
            None => (self.start_test(goal), self.cover.depths[goal] + 1),
            Some((state, transfer)) => {
                let test = self.take_end(Self::node(state))?;
                self.tests[test].extend(&transfer);
                (test, transfer.len())
            }
        };
        self.access_costs[goal] = (self.access_costs[goal].0 + cost, self.access_costs[goal].1 + 1);
        Some(test)
    }

    fn nearest_end(&mut self, goal: State) -> Option<(State, Word)> {
        if self.has_end(Self::node(goal)) {
            return Some((goal, Word::new()));
        }
        self.searches += 1;
        self.visits[goal] = self.searches;
        // Each entry has a state, its distance, and the input and the entry that lead to the goal.
        let mut found = vec![(goal, 0.0, Input::default(), 0)];
        let (mut best, mut least) = (None, self.cover.depths[goal] as f32 + 1.0);
        let (mut at, mut scanned) = (0, 0);
        while at < found.len() && found[at].1 + 1.0 < least && scanned < MOST_SCANNED {
            let (state, distance) = (found[at].0, found[at].1 + 1.0);
            for (source, input) in &self.entrances[state] {
                if std::mem::replace(&mut self.visits[*source], self.searches) == self.searches {
                    continue;
                }
                if self.has_end(Self::node(*source)) && distance + self.reserves[*source] < least {
                    (best, least) = (Some(found.len()), distance + self.reserves[*source]);
                }
                found.push((*source, distance, *input, at));
            }
            (at, scanned) = (at + 1, scanned + self.entrances[state].len());
        }
        self.spend(scanned);
        let way = std::iter::successors(best, |at| Some(found[*at].3).filter(|next| *next > 0));
        Some((found[best?].0, way.map(|at| found[at].2).collect()))
    }

    /// Records that a transition is verified, so that all that follows it counts for its target.
    pub fn merge(&mut self, Transition { source, input, target }: Transition) {
        if source != target && self.entrances[target].iter().all(|(known, _)| *known != source) {
            self.entrances[target].push((source, input));
        }
        let below = self.cells[self.mealy.cell(source, input)].replace(Self::node(target));
        let mut pairs: Vec<_> = below.map(|node| (node, Self::node(target))).into_iter().collect();
        while let Some((node, into)) = pairs.pop() {
            while let Some(test) = self.take_end(node) {
                self.put_end(into, test);
            }
            let mut next = self.links[node].child;
            while let Some(child) = next {
                let Links { input, sibling, .. } = self.links[child];
                self.arrivals.extend(self.state(into).map(|state| (state, Some(input))));
                match self.child(into, input) {
                    Some(twin) => pairs.push((child, twin)),
                    None => self.attach(into, child),
                }
                next = sibling;
            }
        }
    }

    /// Whether some word is run from both nodes, and their states answer it differently. The
    /// search follows the first node, which must have no cycle below it.
    pub fn apart(&self, one: (Node, State), other: (Node, State)) -> bool {
        self.children(one.0).any(|(input, own)| {
            let Some(others) = self.child(other.0, input) else { return false };
            let steps = self.mealy.step(one.1, input).zip(self.mealy.step(other.1, input));
            steps.is_some_and(|(a, b)| {
                a.output != b.output
                    || a.target != b.target && self.apart((own, a.target), (others, b.target))
            })
        })
    }

    /// Sets two paths apart by the cheapest common extension, as in the H method. Paths that end
    /// in the nodes of two states are taken to be apart once `states_are_apart`.
    pub fn separate(&mut self, separation: &Separation, paths: [Path; 2], states_are_apart: bool) {
        let states = paths.map(|(state, word)| self.mealy.after(state, word));
        if !separation.separable(states[0], states[1]) {
            return;
        }
        let nodes = paths.map(|path| self.find(path));
        if let [Some(one), Some(other)] = nodes {
            let mut ends = [(one, states[0]), (other, states[1])];
            ends.sort_by_key(|(node, _)| self.state(*node).is_some());
            if states_are_apart && self.state(ends[0].0).is_some() || self.apart(ends[0], ends[1]) {
                return;
            }
        }
        let word = self.cheapest_separator(separation, paths, (nodes, states));
        for (state, path) in paths {
            self.add((state, &[path, &word].concat()));
        }
    }

    fn cheapest_separator(&self, separation: &Separation, paths: [Path; 2], start: Pair) -> Word {
        let mut prefixes = vec![(Word::new(), start)];
        let (mut best, mut at) = ((usize::MAX, Word::new()), 0);
        while let Some((mut word, (nodes, [one, other]))) = prefixes.get(at).cloned() {
            let (prefix, mut last) = (word.len(), Vec::new());
            for input in self.mealy.inputs() {
                let below = nodes.map(|node| self.child(node?, input));
                let steps = self.mealy.step(one, input).zip(self.mealy.step(other, input));
                let Some((a, b)) = steps.filter(|_| below != [None, None]) else { continue };
                if a.output != b.output {
                    last.push([&word[..], &[input]].concat());
                } else if separation.separable(a.target, b.target) && prefixes.len() < MOST_BRANCHES
                {
                    prefixes.push(([&word[..], &[input]].concat(), (below, [a.target, b.target])));
                }
            }
            separation.append(one, other, 0, &mut word);
            self.spend(20 * (word.len() - prefix + last.len()));
            for word in last.into_iter().chain([word]) {
                let cost = paths.map(|(state, path)| self.cost((state, &[path, &word].concat())));
                best = best.min((cost[0] + cost[1], word));
            }
            at += 1;
        }
        best.1
    }
}

/// Two states, and their nodes as far as tests go there.
type Pair = ([Option<Node>; 2], [State; 2]);
