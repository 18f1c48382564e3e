//! A program as relations over numbers, in which certificates speak of it.
//!
//! The relations are read off the rules and the protocol. Whatever a search contributes, such as
//! facts and futures, is a candidate whose closure under those rules has obligations of its own.

use distinguo_solvers::Term;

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

/// Declares an integer variable of the solver under each name.
macro_rules! variables {
    ($($name:ident),*) => {
        $(let $name = &Term::var(stringify!($name), distinguo_solvers::Sort::Int);)*
    };
}
pub(super) use variables;

#[derive(Default)]
pub(super) struct Relation<const N: usize>(pub Vec<[i64; N]>);

impl<const N: usize> FromIterator<[i64; N]> for Relation<N> {
    fn from_iter<Rows: IntoIterator<Item = [i64; N]>>(rows: Rows) -> Self {
        let mut rows = Vec::from_iter(rows);
        rows.sort_unstable();
        Self(rows)
    }
}

impl<const N: usize> Relation<N> {
    pub fn add(&mut self, row: [i64; N]) {
        self.0.push(row);
    }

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
                    if let Some(operation) = view.operation(id) {
                        all.operations.add([number(from), number(operation)]);
                    }
                    for phase in view.protocol.states.ids() {
                        let [to, after] = pair(Point::after(to, view.after(phase, id)));
                        all.steps.add([number(from), number(phase), to, after]);
                    }
                }
                Shape::Call { from, top, below } => all.calls.add([from, top, below].map(number)),
                Shape::Return { top, below, to } => all.returns.add([top, below, to].map(number)),
                Shape::Fork { from, left, right } => {
                    all.forks.add([number(id), number(from), number(left), number(right)]);
                }
                Shape::Join { left, right, to } => {
                    all.joins.add([left, right, to].map(number));
                    all.joins.add([right, left, to].map(number));
                }
            }
        }
        for (phase, state) in view.protocol.states.entries() {
            state
                .moves
                .iter()
                .for_each(|it| all.moves.add([number(phase), number(it.0), number(it.1)]));
        }
        for atom in system.atoms.ids().filter(|_| view.rules.forks) {
            all.futures.0.extend(view.future(atom).iter_ones().map(|it| [number(atom), it as i64]));
        }
        all
    }

    /// That the futures miss no operation. Forks rest on that.
    pub fn future_obligations(&self) -> Vec<Obligation> {
        variables!(atom, operation, later, x, y, z);
        let leads = Term::any([
            self.steps.has([atom, x, later, y]),
            self.calls.has([atom, later, x]),
            self.calls.has([atom, x, y]).and(&self.returns.has([z, y, later])),
            self.forks.has([x, atom, later, y]),
            self.forks.has([x, atom, y, later]),
            self.joins.has([atom, x, later]),
        ]);
        let missed = self.futures.lacks([atom, operation]);
        let own = vec![self.operations.has([atom, operation]), missed.clone()];
        let inherited = vec![leads, self.futures.has([later, operation]), missed];
        vec![
            ("an atom's future has its own operations", own),
            ("an atom's future has those of all that it leads to", inherited),
        ]
    }
}
