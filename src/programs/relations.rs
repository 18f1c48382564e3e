//! A program as relations over numbers, in which certificates speak of it.

use distinguo_solvers::{Sort, Term};

use super::saturation::Point;
use super::view::View;
use crate::ids::Id;
use crate::model::program::Shape;

/// What a group of formulas shows by having no common solution.
pub(super) type Obligation = (&'static str, Vec<Term>);

/// The atom that stands for a forbidden operation. Its phase is 0.
pub(super) const FORBIDDEN: i64 = -1;

pub(super) fn number(id: impl Id) -> i64 {
    id.index() as i64
}

pub(super) fn pair(point: Point) -> [i64; 2] {
    match point {
        Point::At(atom, phase) => [number(atom), number(phase)],
        _ => [FORBIDDEN, 0],
    }
}

pub(super) fn variables<const N: usize>(names: [&str; N]) -> [Term; N] {
    names.map(|name| Term::var(name, Sort::Int))
}

pub(super) struct Relation<const N: usize>(pub Vec<[i64; N]>);

impl<const N: usize> Default for Relation<N> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<const N: usize> FromIterator<[i64; N]> for Relation<N> {
    fn from_iter<Rows: IntoIterator<Item = [i64; N]>>(rows: Rows) -> Self {
        let mut rows = Vec::from_iter(rows);
        rows.sort_unstable();
        Self(rows)
    }
}

impl<const N: usize> Relation<N> {
    pub fn has(&self, terms: [&Term; N]) -> Term {
        let is = |row: &[i64; N]| Term::all((0..N).map(|at| terms[at].equals(&Term::int(row[at]))));
        Term::any(self.0.iter().map(is))
    }

    pub fn lacks(&self, terms: [&Term; N]) -> Term {
        self.has(terms).not()
    }
}

/// The rules as one protocol sees them.
#[derive(Default)]
pub(super) struct Relations {
    /// From an atom in a phase to a point.
    pub steps: Relation<4>,
    /// An atom, the callee, and what waits below it.
    pub calls: Relation<3>,
    /// The top, what is below it, and the result.
    pub returns: Relation<3>,
    /// A rule, its atom, and its two sides.
    pub forks: Relation<4>,
    /// Two atoms in either order, and the result.
    pub joins: Relation<3>,
    /// A phase, an operation, and the next phase.
    pub moves: Relation<3>,
    /// An atom, and an operation that it or its descendants may perform.
    pub futures: Relation<2>,
    /// An atom, and an operation that one of its steps performs.
    pub operations: Relation<2>,
}

impl Relations {
    pub fn of(view: &View) -> Self {
        let (system, mut all) = (view.rules.system, Self::default());
        for (id, rule) in system.rules.entries() {
            match rule.shape {
                Shape::Step { from, to, .. } => {
                    all.operations
                        .0
                        .extend(view.operation(id).map(|it| [number(from), number(it)]));
                    for phase in view.protocol.states.ids() {
                        let [to, after] = pair(Point::after(to, view.after(phase, id)));
                        all.steps.0.push([number(from), number(phase), to, after]);
                    }
                }
                Shape::Call { from, top, below } => {
                    all.calls.0.push([from, top, below].map(number))
                }
                Shape::Return { top, below, to } => {
                    all.returns.0.push([top, below, to].map(number))
                }
                Shape::Fork { from, left, right } => {
                    all.forks.0.push([number(id), number(from), number(left), number(right)]);
                }
                Shape::Join { left, right, to } => {
                    all.joins
                        .0
                        .extend([[left, right, to], [right, left, to]].map(|it| it.map(number)));
                }
            }
        }
        for (phase, state) in view.protocol.states.entries() {
            all.moves
                .0
                .extend(state.moves.iter().map(|it| [number(phase), number(it.0), number(it.1)]));
        }
        for atom in system.atoms.ids().filter(|_| view.rules.forks) {
            all.futures.0.extend(view.future(atom).iter_ones().map(|it| [number(atom), it as i64]));
        }
        all
    }

    /// That the futures miss no operation. Forks rest on that.
    pub fn future_obligations(&self) -> Vec<Obligation> {
        let [atom, operation, later, x, y, z] =
            &variables(["atom", "operation", "later", "x", "y", "z"]);
        let leads = Term::any([
            self.steps.has([atom, x, later, y]),
            self.calls.has([atom, later, x]),
            self.calls.has([atom, x, y]).and(&self.returns.has([z, y, later])),
            self.forks.has([x, atom, later, y]),
            self.forks.has([x, atom, y, later]),
            self.joins.has([atom, x, later]),
        ]);
        let missed = self.futures.lacks([atom, operation]);
        vec![
            (
                "an atom's future has its own operations",
                vec![self.operations.has([atom, operation]), missed.clone()],
            ),
            (
                "an atom's future has those of all that it leads to",
                vec![leads, self.futures.has([later, operation]), missed],
            ),
        ]
    }
}
