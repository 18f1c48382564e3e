//! Working out an action on a packed state, and noting which variables that reads.
//!
//! Evaluation is lazy and has a fixed order, so the result is the same in every state that agrees on
//! the variables that were read.

use bitvec::vec::BitVec;
use rustc_hash::FxHashMap;

use super::store::Field;
use crate::reach::{Action, System, TargetId};
use crate::term::Op;
use crate::{Sort, Term};

type NodeId = u32;

enum Node {
    Constant(i64),
    State(usize),
    /// By its position in [`Code::inputs`].
    Input(usize),
    Not(NodeId),
    /// `&&` if the value that decides it is 0, and `||` if that is 1.
    Junction(i64, Box<[NodeId]>),
    Ite([NodeId; 3]),
    /// The selector, the default and the arms.
    Case(Box<[i64]>, Box<[NodeId]>),
    Sum(i64, Box<[(i64, NodeId)]>),
    Binary(fn(i64, i64) -> Option<i64>, NodeId, NodeId),
}

/// An action, perhaps with a value for its first input, or one way in which an observer reaches a target.
pub(super) struct Unit {
    pub action: usize,
    allowed: NodeId,
    proceeds: NodeId,
    updates: Vec<(usize, NodeId)>,
    hits: Vec<(TargetId, NodeId)>,
    /// The one target of an observer.
    pub observes: Option<TargetId>,
    /// All variables that it may read, and all that it may write.
    pub footprint: [Vec<usize>; 2],
}

pub(super) struct Code {
    nodes: Vec<Node>,
    inputs: Vec<(i64, i64)>,
    pub units: Vec<Unit>,
    pub fields: Vec<Field>,
}

/// One way in which a step goes.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Outcome {
    pub proceeds: bool,
    pub hits: Vec<TargetId>,
    /// A word, the bits of it that stay, and those that are set.
    masks: Vec<(usize, u64, u64)>,
    /// What is copied, and where to.
    moves: Vec<(Field, Field)>,
}

impl Outcome {
    /// `next` starts as a copy of `packed`.
    #[inline]
    pub fn apply(&self, packed: &[u64], next: &mut [u64]) {
        self.masks.iter().for_each(|(word, kept, set)| next[*word] = next[*word] & kept | set);
        self.moves.iter().for_each(|(from, to)| to.set_offset(next, from.offset(packed)));
    }
}

/// All that a unit does in a state.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Leaf {
    pub unit: usize,
    pub outcomes: Vec<Outcome>,
    pub reads: BitVec,
    pub writes: BitVec,
    /// Some outcome does.
    pub proceeds: bool,
    /// A number did not fit, so an outcome is missing.
    pub is_inexact: bool,
}

impl Code {
    /// `None` unless the actions have only integers that fit, and inputs with ranges.
    pub fn new(system: &System, fields: &[Field]) -> Option<Self> {
        let (nodes, inputs, units) = Default::default();
        let mut code = Self { nodes, inputs, units, fields: fields.into() };
        let (positions, mut ids) = (system.positions(), FxHashMap::<&Term, NodeId>::default());
        let ranges: FxHashMap<_, _> = system.inputs().map(|it| (&it.term, &it.range)).collect();
        let parts = Vec::from_iter(
            system
                .actions
                .iter()
                .map(|it| if it.inputs.is_empty() { split(it) } else { instances(it.clone()) }),
        );
        for term in Term::subterms(parts.iter().flatten().flat_map(Action::terms)) {
            (term.sort() != Sort::Real).then_some(())?;
            let args: Box<[NodeId]> = term.args().iter().map(|arg| ids[arg]).collect();
            let binary = |apply| Node::Binary(apply, args[0], args[1]);
            code.nodes.push(match term.op() {
                Op::Bool(value) => Node::Constant((*value).into()),
                Op::Number(value) => Node::Constant(value.to_i64()?),
                Op::Var(_) if let Some(at) = positions.get(term) => Node::State(*at),
                Op::Var(_) => {
                    let (low, high) = ranges.get(term)?.as_ref()?;
                    code.inputs.push((low.to_i64()?, high.to_i64()?));
                    Node::Input(code.inputs.len() - 1)
                }
                Op::Not => Node::Not(args[0]),
                Op::And => Node::Junction(0, args),
                Op::Or => Node::Junction(1, args),
                Op::Ite => Node::Ite([args[0], args[1], args[2]]),
                Op::Case(keys) => Node::Case(keys.clone(), args),
                Op::Sum(constant, coefficients) => {
                    let parts =
                        coefficients.iter().zip(args).map(|(by, arg)| Some((by.to_i64()?, arg)));
                    Node::Sum(constant.to_i64()?, parts.collect::<Option<_>>()?)
                }
                Op::Mul => binary(i64::checked_mul),
                // Terms leave a division by zero unspecified.
                Op::Div => binary(|a, b| if b == 0 { Some(0) } else { a.checked_div_euclid(b) }),
                Op::Mod => binary(|a, b| if b == 0 { Some(0) } else { a.checked_rem_euclid(b) }),
                Op::Eq => binary(|a, b| Some((a == b).into())),
                Op::Le => binary(|a, b| Some((a <= b).into())),
                Op::Lt => binary(|a, b| Some((a < b).into())),
                _ => return None,
            });
            ids.insert(term, code.nodes.len() as NodeId - 1);
        }
        for (action, part) in
            parts.iter().enumerate().flat_map(|(at, own)| own.iter().map(move |it| (at, it)))
        {
            let updates = Vec::from_iter(
                part.updates.iter().filter(|it| it.1 != system.variables[it.0].term),
            );
            let reads = Term::variables(part.conditions().chain(updates.iter().map(|it| &it.1)))
                .into_iter()
                .filter_map(|it| positions.get(it).copied());
            code.units.push(Unit {
                action,
                allowed: ids[&part.allowed],
                proceeds: ids[&part.proceeds],
                updates: updates.iter().map(|(at, value)| (*at, ids[value])).collect(),
                hits: part.hits.iter().map(|(target, hit)| (*target, ids[hit])).collect(),
                observes: part
                    .hits
                    .first()
                    .filter(|_| system.actions[action].is_observer() && part.hits.len() == 1)
                    .map(|hit| hit.0),
                footprint: [reads.collect(), updates.iter().map(|it| it.0).collect()],
            });
        }
        Some(code)
    }
}

/// An action for each value of its first input, if that is an index which spares it many variables.
fn instances(action: Action) -> Vec<Action> {
    const FEW_VALUES: usize = 64;

    let Some((input, values)) =
        action.inputs.first().and_then(|it| Some((&it.term, it.few_values()?)))
    else {
        return vec![action];
    };
    let instance = |value: i64| {
        let mut own =
            action.substituted(&mut [(input.clone(), Term::int(value))].into_iter().collect());
        own.inputs.remove(0);
        own
    };
    let all = Vec::from_iter(values.take(FEW_VALUES + 1).map(instance));
    let changed =
        |it: &Action| it.updates.iter().filter(|update| update.1.name().is_none()).count();
    let is_index =
        all.len() <= FEW_VALUES && all.iter().all(|it| 2 * changed(it) <= changed(&action));
    if is_index { all } else { vec![action] }
}

/// An observer of a disjunction is one of each part, and each of those reads less.
fn split(action: &Action) -> Vec<Action> {
    fn parts(term: &Term) -> Vec<Term> {
        match term.signed() {
            (all, false) if *all.op() == Op::And => {
                all.args().iter().flat_map(|it| parts(&it.not())).collect()
            }
            (any, true) if *any.op() == Op::Or => any.args().iter().flat_map(parts).collect(),
            _ => vec![term.clone()],
        }
    }
    if !action.is_observer() || Action::observer(action.hits.clone()).allowed != action.allowed {
        return vec![action.clone()];
    }
    let each = action
        .hits
        .iter()
        .flat_map(|(target, hit)| parts(hit).into_iter().map(move |it| (*target, it)));
    each.map(|hit| Action::observer(vec![hit])).collect()
}

#[derive(Default)]
pub(super) struct Tracer {
    /// Each node's value, with the round in which it was computed.
    values: Vec<(u64, i64)>,
    round: u64,
    /// The inputs that this round has read, with their values.
    inputs: Vec<(usize, i64)>,
    /// The variables whose values mattered, in the order of their first use.
    pub order: Vec<usize>,
    is_read: BitVec,
    is_inexact: bool,
}

impl Tracer {
    /// Tries each value of each input that is read.
    pub fn trace(&mut self, code: &Code, unit: usize, packed: &[u64]) -> Leaf {
        self.values.resize(code.nodes.len(), (0, 0));
        self.order.clear();
        self.is_read = BitVec::repeat(false, code.fields.len());
        let mut leaf = Leaf {
            unit,
            reads: self.is_read.clone(),
            writes: self.is_read.clone(),
            ..Leaf::default()
        };
        loop {
            (self.round, self.is_inexact) = (self.round + 1, false);
            let outcome = self.outcome(code, packed, &mut leaf);
            leaf.is_inexact |= self.is_inexact;
            if !self.is_inexact
                && (outcome.proceeds || !outcome.hits.is_empty())
                && !leaf.outcomes.contains(&outcome)
            {
                leaf.proceeds |= outcome.proceeds;
                leaf.outcomes.push(outcome);
            }
            while self.inputs.pop_if(|(input, value)| *value == code.inputs[*input].1).is_some() {}
            let Some(last) = self.inputs.last_mut() else { break };
            last.1 += 1;
        }
        leaf.reads |= &self.is_read;
        leaf
    }

    fn outcome(&mut self, code: &Code, packed: &[u64], leaf: &mut Leaf) -> Outcome {
        let (unit, mut outcome) = (&code.units[leaf.unit], Outcome::default());
        if self.value(code, packed, unit.allowed) == 0 {
            return outcome;
        }
        outcome.hits = unit
            .hits
            .iter()
            .filter(|hit| self.value(code, packed, hit.1) != 0)
            .map(|hit| hit.0)
            .collect();
        outcome.proceeds = self.value(code, packed, unit.proceeds) != 0;
        for (at, value) in unit.updates.iter().filter(|_| outcome.proceeds) {
            let (to, node) = (code.fields[*at], self.arm(code, packed, *value));
            match code.nodes[node as usize] {
                Node::State(from) if from == *at => continue,
                // A copy is made whatever the value, so one leaf serves them all.
                Node::State(from)
                    if (code.fields[from].low, code.fields[from].mask) == (to.low, to.mask) =>
                {
                    leaf.reads.set(from, true);
                    let from = code.fields[from];
                    match outcome
                        .moves
                        .last()
                        .and_then(|last| last.0.joined(from).zip(last.1.joined(to)))
                    {
                        Some(longer) => _ = outcome.moves.last_mut().map(|last| *last = longer),
                        None => outcome.moves.push((from, to)),
                    }
                }
                _ => {
                    let offset = self.value(code, packed, node).wrapping_sub(to.low) as u64;
                    self.is_inexact |= offset > to.mask;
                    let (_, kept, set) =
                        outcome.masks.pop_if(|it| it.0 == to.word).unwrap_or((0, u64::MAX, 0));
                    outcome.masks.push((
                        to.word,
                        kept & !(to.mask << to.shift),
                        set | offset << to.shift,
                    ));
                }
            }
            leaf.writes.set(*at, true);
        }
        outcome
    }

    /// What a node comes to, once its branches are decided.
    fn arm(&mut self, code: &Code, packed: &[u64], mut node: NodeId) -> NodeId {
        loop {
            node = match &code.nodes[node as usize] {
                Node::Ite([test, then, otherwise]) => {
                    *if self.value(code, packed, *test) != 0 { then } else { otherwise }
                }
                Node::Case(keys, args) => {
                    args[keys
                        .binary_search(&self.value(code, packed, args[0]))
                        .map_or(1, |at| at + 2)]
                }
                _ => return node,
            }
        }
    }

    fn value(&mut self, code: &Code, packed: &[u64], node: NodeId) -> i64 {
        if let (round, value) = self.values[node as usize]
            && round == self.round
        {
            return value;
        }
        let value = match &code.nodes[node as usize] {
            Node::Constant(value) => Some(*value),
            Node::State(at) => {
                self.order.extend((!self.is_read.replace(*at, true)).then_some(*at));
                Some(code.fields[*at].get(packed))
            }
            Node::Input(input) => {
                let known = self.inputs.iter().find(|it| it.0 == *input).map(|it| it.1);
                self.inputs.extend(known.is_none().then_some((*input, code.inputs[*input].0)));
                known.or(Some(code.inputs[*input].0))
            }
            Node::Not(operand) => Some(self.value(code, packed, *operand) ^ 1),
            Node::Junction(decisive, args) => {
                let is_decided = args.iter().any(|arg| self.value(code, packed, *arg) == *decisive);
                Some(if is_decided { *decisive } else { decisive ^ 1 })
            }
            Node::Ite(_) | Node::Case(..) => {
                let arm = self.arm(code, packed, node);
                Some(self.value(code, packed, arm))
            }
            Node::Sum(constant, parts) => parts.iter().try_fold(*constant, |sum, (by, arg)| {
                sum.checked_add(by.checked_mul(self.value(code, packed, *arg))?)
            }),
            Node::Binary(apply, a, b) => {
                apply(self.value(code, packed, *a), self.value(code, packed, *b))
            }
        };
        self.is_inexact |= value.is_none();
        self.values[node as usize] = (self.round, value.unwrap_or(0));
        value.unwrap_or(0)
    }
}
