//! Shared terms over Booleans, integers, reals and arrays.
//!
//! Terms are hash-consed, so equal structure means equal pointers, and every constructor
//! simplifies as it builds. Nothing orders terms by address: results do not depend on which thread
//! built a term first.

mod arithmetic;
mod arrays;
mod evaluation;
mod infix;
mod logic;
mod promela;
mod quantifiers;
mod roots;
mod sort;
mod substitution;

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashSet};

pub(crate) use arithmetic::Linear;
pub(crate) use evaluation::Valuation;
pub use infix::Names;
pub use promela::PromelaPrinter;
pub use sort::{ArraySort, Sort};
pub use substitution::Substitution;

use crate::Number;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Bool(bool),
    Number(Number),
    Var(Arc<str>),
    Not,
    And,
    Or,
    /// Condition, then, else.
    Ite,
    /// Selector, default, then one arm for each of the sorted keys.
    Case(Box<[i64]>),
    /// A constant and one coefficient per argument. A real sum may have integer arguments.
    Sum(Number, Box<[Number]>),
    Mul,
    /// Euclidean on integers and exact on reals.
    Div,
    Mod,
    Floor,
    /// The comparisons have a sum without a constant on the left, and a number on the right.
    Eq,
    Le,
    Lt,
    /// Array, index.
    Select,
    /// Array, index, value.
    Store,
    /// The array whose cells all hold the argument.
    Fill,
    /// Equality of arrays.
    Same,
    /// A bound integer variable, and a formula that holds for all its values. Like `Total`, it is
    /// eliminated before a solver or the compiler sees it.
    All,
    /// A bound variable, its first value, the value after its last, and what is added up.
    Total,
}

#[derive(Debug)]
struct Node {
    op: Op,
    args: Box<[Term]>,
    sort: Sort,
    hash: u64,
    /// For a tree of choices among numbers, how many leaves it has; otherwise `u32::MAX`.
    leaves: u32,
}

/// A formula or a numeric expression. Cloning and comparing take constant time.
///
/// Integer operands widen to reals where the two meet. The value of a division by zero is
/// unspecified, so callers must rule it out wherever the result matters.
#[derive(Clone)]
pub struct Term(Arc<Node>);

/// Nodes with their hashes.
type Shard = Mutex<HashTable<(u64, Weak<Node>)>>;

const SHARDS: usize = 32;
static INTERNED: [Shard; SHARDS] = [const { Mutex::new(HashTable::new()) }; SHARDS];

impl Term {
    pub(crate) fn intern(op: Op, args: Vec<Term>, sort: Sort) -> Self {
        let hash = FxBuildHasher.hash_one((&op, &args, sort));
        let shard = &INTERNED[(hash >> 32) as usize % SHARDS];
        let mut table = shard.lock().unwrap_or_else(PoisonError::into_inner);
        let candidates = table.iter_hash(hash).filter(|entry| entry.0 == hash);
        let known = candidates
            .filter_map(|entry| entry.1.upgrade())
            .find(|node| node.op == op && *node.args == *args && node.sort == sort);
        if let Some(node) = known {
            return Self(node);
        }
        if table.len() == table.capacity() {
            table.retain(|entry| entry.1.strong_count() > 0);
            let alive = table.len();
            table.reserve(alive.max(64), |entry| entry.0);
        }
        let leaves = match op {
            Op::Number(_) => 1,
            Op::Ite | Op::Case(_) => {
                args[1..].iter().fold(0, |sum: u32, arm| sum.saturating_add(arm.0.leaves))
            }
            _ => u32::MAX,
        };
        let node = Arc::new(Node { op, args: args.into(), sort, hash, leaves });
        // A term that comes and goes takes its old place, or its dead entries would pile up in one chain.
        match table.find_mut(hash, |entry| entry.0 == hash && entry.1.strong_count() == 0) {
            Some(dead) => dead.1 = Arc::downgrade(&node),
            None => _ = table.insert_unique(hash, (hash, Arc::downgrade(&node)), |entry| entry.0),
        }
        Self(node)
    }

    /// The variable of this name and sort.
    pub fn var(name: &str, sort: Sort) -> Self {
        Self::intern(Op::Var(name.into()), Vec::new(), sort)
    }

    /// `true` or `false`.
    pub fn bool(value: bool) -> Self {
        static BOTH: LazyLock<[Term; 2]> = LazyLock::new(|| {
            [false, true].map(|value| Term::intern(Op::Bool(value), Vec::new(), Sort::Bool))
        });
        BOTH[usize::from(value)].clone()
    }

    /// An integer constant.
    pub fn int(value: i64) -> Self {
        Self::number(value.into(), Sort::Int)
    }

    /// An integer constant, or a real one for a fraction.
    pub(crate) fn constant(value: &Number) -> Self {
        Self::number(value.clone(), Sort::Int)
    }

    /// A numeric constant. A fraction is real whatever `sort` says.
    pub fn number(value: Number, sort: Sort) -> Self {
        let sort = if value.is_integer() { sort } else { Sort::Real };
        Self::intern(Op::Number(value), Vec::new(), sort)
    }

    /// The term's type.
    pub fn sort(&self) -> Sort {
        self.0.sort
    }

    /// The value of a numeric constant.
    pub fn as_number(&self) -> Option<&Number> {
        match self.op() {
            Op::Number(value) => Some(value),
            _ => None,
        }
    }

    /// Whether this is the constant `true`.
    pub fn is_true(&self) -> bool {
        matches!(self.op(), Op::Bool(true))
    }

    /// Whether this is the constant `false`.
    pub fn is_false(&self) -> bool {
        matches!(self.op(), Op::Bool(false))
    }

    /// The name of a variable.
    pub fn name(&self) -> Option<&str> {
        match self.op() {
            Op::Var(name) => Some(name),
            _ => None,
        }
    }

    /// Orders terms in the same way on every run.
    pub(crate) fn fingerprint(&self) -> u64 {
        self.0.hash
    }

    /// Whether this compares numbers.
    pub(crate) fn is_comparison(&self) -> bool {
        matches!(self.op(), Op::Eq | Op::Le | Op::Lt)
    }

    /// The formula without a leading negation, and whether there is none.
    pub(crate) fn signed(&self) -> (&Term, bool) {
        if *self.op() == Op::Not { (&self.args()[0], false) } else { (self, true) }
    }

    pub(crate) fn op(&self) -> &Op {
        &self.0.op
    }

    pub(crate) fn args(&self) -> &[Term] {
        &self.0.args
    }

    /// The parts of a conjunction. Any other formula is its own only part.
    pub(crate) fn conjuncts(&self) -> &[Term] {
        if *self.op() == Op::And { self.args() } else { std::slice::from_ref(self) }
    }

    /// The same, with the parts of those parts that are conjunctions.
    pub(crate) fn all_conjuncts(&self) -> Vec<&Term> {
        if *self.op() == Op::And {
            self.args().iter().flat_map(Self::all_conjuncts).collect()
        } else {
            vec![self]
        }
    }

    /// The distinct variables in the roots.
    pub fn variables<'a>(roots: impl IntoIterator<Item = &'a Term>) -> Vec<&'a Term> {
        Self::subterms(roots).into_iter().filter(|term| term.name().is_some()).collect()
    }

    /// Every distinct subterm of the roots, each after its arguments.
    pub(crate) fn subterms<'a>(roots: impl IntoIterator<Item = &'a Term>) -> Vec<&'a Term> {
        let (mut seen, mut order, mut stack) = (FxHashSet::default(), Vec::new(), Vec::new());
        for root in roots {
            if seen.insert(root) {
                stack.push((root, root.args().iter()));
            }
            while let Some((term, rest)) = stack.last_mut() {
                match rest.find(|arg| seen.insert(*arg)) {
                    Some(arg) => stack.push((arg, arg.args().iter())),
                    None => {
                        order.push(*term);
                        stack.pop();
                    }
                }
            }
        }
        order
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl std::fmt::Debug for Term {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.op() {
            Op::Bool(value) => write!(f, "{value}"),
            Op::Number(value) => write!(f, "{value}"),
            Op::Var(name) => f.write_str(name),
            op => write!(f, "{op:?}{:?}", self.args()),
        }
    }
}
