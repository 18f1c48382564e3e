//! Guards: disjunctions of conjunctions of comparisons.

use distinguo_solvers::Number;

use crate::model::BinaryOp;
use crate::source::Span;

/// Larger guards are taken to overlap, which costs only a redundant exclusion.
const MOST_COMPARISONS_DECIDED: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Constant(Number),
    Register(usize),
    Parameter(usize),
    /// A new value, with the register that it is for.
    Fresh(usize),
}

impl Operand {
    /// The value of this operand after the assignments, in terms of the values before them.
    pub fn after(&self, assignments: &[(usize, Operand)]) -> Operand {
        let assigned = assignments.iter().find(|(to, _)| *self == Self::Register(*to));
        assigned.map_or(self, |(_, value)| value).clone()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Comparison {
    pub left: Operand,
    pub op: BinaryOp,
    pub right: Operand,
    pub span: Span,
}

/// An absent guard is one empty conjunction.
#[derive(Clone, Debug)]
pub(super) struct Guard(pub Vec<Vec<Comparison>>);

impl Guard {
    /// The guard that holds before the assignments exactly where this one holds after them.
    pub fn after(&self, assignments: &[(usize, Operand)]) -> Self {
        let moved = |comparison: &Comparison| Comparison {
            left: comparison.left.after(assignments),
            right: comparison.right.after(assignments),
            ..*comparison
        };
        Self(self.0.iter().map(|all| all.iter().map(moved).collect()).collect())
    }

    pub fn comparisons(&self) -> impl Iterator<Item = &Comparison> {
        self.0.iter().flatten()
    }

    /// False only if no values satisfy both guards.
    pub fn may_overlap(&self, other: &Self) -> bool {
        // A solution in integers is one in reals too, so the dense order serves for both.
        let meets = |own: &Vec<Comparison>| {
            other
                .0
                .iter()
                .any(|theirs| is_satisfiable(&own.iter().chain(theirs).collect::<Vec<_>>()))
        };
        self.comparisons().chain(other.comparisons()).count() > MOST_COMPARISONS_DECIDED
            || self.0.iter().any(meets)
    }
}

/// Over a dense order, a conjunction has a solution unless it forces a value to be below itself,
/// or two values that must differ to be equal.
fn is_satisfiable(all: &[&Comparison]) -> bool {
    let mut operands: Vec<&Operand> = Vec::new();
    let mut index = |operand| {
        operands.iter().position(|known| *known == operand).unwrap_or_else(|| {
            operands.push(operand);
            operands.len() - 1
        })
    };
    let mut facts: Vec<_> = all.iter().map(|c| (index(&c.left), c.op, index(&c.right))).collect();
    for (a, first) in operands.iter().enumerate() {
        for (b, second) in operands.iter().enumerate() {
            if matches!((first, second), (Operand::Constant(x), Operand::Constant(y)) if x < y) {
                facts.push((a, BinaryOp::Lt, b));
            }
        }
    }
    let count = operands.len();
    let mut at_most: Vec<Vec<bool>> =
        (0..count).map(|a| (0..count).map(|b| a == b).collect()).collect();
    for &(a, op, b) in &facts {
        at_most[a][b] |= matches!(op, BinaryOp::Eq | BinaryOp::Le | BinaryOp::Lt);
        at_most[b][a] |= matches!(op, BinaryOp::Eq | BinaryOp::Ge | BinaryOp::Gt);
    }
    for via in 0..count {
        let onward = at_most[via].clone();
        for row in at_most.iter_mut().filter(|row| row[via]) {
            row.iter_mut().zip(&onward).for_each(|(known, found)| *known |= found);
        }
    }
    let strict = |op| matches!(op, BinaryOp::Ne | BinaryOp::Lt | BinaryOp::Gt);
    !facts.iter().any(|&(a, op, b)| strict(op) && at_most[a][b] && at_most[b][a])
}
