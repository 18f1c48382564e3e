//! Which numbers meet: those that are copied into each other, compared or computed together.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::term::Op;
use crate::{Number, Term};

/// A union-find structure over terms.
#[derive(Default)]
pub(super) struct Flows<'t> {
    nodes: FxHashMap<&'t Term, usize>,
    parents: Vec<usize>,
    constants: Vec<(usize, &'t Number)>,
    ordered: Vec<usize>,
    /// Values that arithmetic reads or makes.
    computed: Vec<usize>,
}

impl<'t> Flows<'t> {
    /// `updates` are variables with values that they are given.
    pub fn new(terms: Vec<&'t Term>, updates: impl Iterator<Item = (&'t Term, &'t Term)>) -> Self {
        let mut flows = Self::default();
        terms.into_iter().for_each(|term| flows.observe(term));
        for (variable, value) in updates {
            let node = flows.value(variable);
            flows.join(node, value);
        }
        flows
    }

    /// The classes that arithmetic reads or makes, and those that meet in `<` or `<=`.
    pub fn computed_and_ordered(&mut self) -> [FxHashSet<usize>; 2] {
        [self.computed.clone(), self.ordered.clone()]
            .map(|nodes| nodes.into_iter().map(|node| self.root(node)).collect())
    }

    /// The numbers that a class meets.
    pub fn constants(&mut self, class: usize) -> Vec<&'t Number> {
        let own = self.constants.clone().into_iter().filter(|(node, _)| self.root(*node) == class);
        own.map(|(_, value)| value).collect()
    }

    fn root(&mut self, mut node: usize) -> usize {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }

    /// The node for the value of a term. Each mention of a number is a node of its own.
    fn value(&mut self, term: &'t Term) -> usize {
        if let Some(node) = self.nodes.get(term) {
            return *node;
        }
        let node = self.parents.len();
        self.parents.push(node);
        match term.op() {
            Op::Number(value) => {
                self.constants.push((node, value));
                return node;
            }
            Op::Var(_) => {}
            Op::Ite | Op::Case(_) => term.args()[1..].iter().for_each(|arm| self.join(node, arm)),
            _ => {
                self.computed.push(node);
                term.args().iter().for_each(|arg| self.join(node, arg));
            }
        }
        self.nodes.insert(term, node);
        node
    }

    fn join(&mut self, node: usize, term: &'t Term) {
        let other = self.value(term);
        let (node, other) = (self.root(node), self.root(other));
        self.parents[other] = node;
    }

    fn observe(&mut self, term: &'t Term) {
        if let Some(selector) = term.selector() {
            let node = self.value(selector);
            self.computed.push(node);
        }
        let (Op::Eq | Op::Le | Op::Lt, [left, right]) = (term.op(), term.args()) else { return };
        let (a, b) = match (left.op(), left.args()) {
            (Op::Sum(_, signs), [a, b])
                if (&signs[0] + &signs[1]).is_zero()
                    && right.as_number().is_some_and(Number::is_zero) =>
            {
                (a, b)
            }
            _ => (left, right),
        };
        let node = self.value(a);
        self.join(node, b);
        if *term.op() != Op::Eq {
            self.ordered.push(node);
        }
    }

    pub fn class_of(&mut self, term: &'t Term) -> usize {
        let node = self.value(term);
        self.root(node)
    }
}
