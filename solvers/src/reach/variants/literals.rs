//! Comparisons of one variable of the first side with a number, and cubes of two such.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::reach::concrete::Program;
use crate::reach::{Role, System};
use crate::term::{Op, Valuation};
use crate::{Number, Sort, Term};

const MOST_ATOMS: usize = 255;
/// A variable with no more values than this is compared with each.
const FEW_VALUES: usize = 5;

/// The positions of two literals. Position 0 is `true`, so a cube may have fewer.
pub(super) type Cube = [u16; 2];

/// For each literal, whether it holds in some state.
pub(super) struct Truths(Vec<bool>);

impl Truths {
    fn of(atoms: impl Iterator<Item = bool>) -> Self {
        Self([true].into_iter().chain(atoms.flat_map(|holds| [holds, !holds])).collect())
    }

    pub fn satisfy(&self, [first, second]: Cube) -> bool {
        self.0[usize::from(first)] & self.0[usize::from(second)]
    }

    /// The first of the cubes that holds.
    pub fn first(&self, cubes: &[Cube]) -> Option<Cube> {
        cubes.iter().copied().find(|cube| self.satisfy(*cube))
    }
}

#[derive(Clone)]
struct Atom {
    variable: usize,
    op: Op,
    /// As the program holds it.
    bound: i64,
    term: Term,
}

/// After `true`, each atom and then its negation.
#[derive(Clone)]
pub(super) struct Literals(Vec<Atom>);

impl Literals {
    /// The values of small variables, and the numbers that the others are compared with or given.
    pub fn new(system: &System, program: &Program) -> Self {
        let (first, positions) =
            (&system.variables[..system.variables.len() / 2], system.positions());
        let mut found = IndexSet::<(usize, Op, Number), FxBuildHasher>::default();
        let mut small = vec![false; first.len()];
        for (at, variable) in first.iter().enumerate() {
            let count = variable.few_values().map(Iterator::count);
            small[at] = count.is_some_and(|it| it <= FEW_VALUES || variable.role == Role::Control);
            let values = variable.few_values().filter(|_| small[at]).into_iter().flatten();
            // Of one or two values, the first needs no atom of its own.
            let values = values.skip(usize::from(count <= Some(2)));
            found.extend(values.map(|value| (at, Op::Eq, value.into())));
            found.extend(variable.range.is_none().then_some((at, Op::Lt, Number::ZERO)));
        }
        let mut add = |term: &Term, op: &Op, bound: &Number| {
            let at = positions.get(term).filter(|at| small.get(**at) == Some(&false));
            found.extend(at.map(|at| (*at, op.clone(), bound.clone())));
        };
        for term in system.terms() {
            if let Op::Case(keys) = term.op() {
                keys.iter().for_each(|key| add(&term.args()[0], &Op::Eq, &(*key).into()));
            } else if let Some(bound) =
                term.is_comparison().then(|| term.args()[1].as_number()).flatten()
            {
                arms(&term.args()[0]).into_iter().for_each(|arm| add(arm, term.op(), bound));
            }
        }
        for (variable, value) in system.updates() {
            let numbers = arms(value).into_iter().filter_map(Term::as_number);
            numbers.for_each(|number| add(variable, &Op::Eq, number));
        }
        let atom = |(variable, op, bound): (usize, Op, Number)| {
            let term = &first[variable].term;
            let number = Term::number(bound.clone(), Sort::Int);
            let (term, bound) =
                (term.compare(op.clone(), &number), program.state[variable].fixed(&bound)?);
            Some(Atom { variable, op, bound, term })
        };
        Self(found.into_iter().filter_map(atom).take(MOST_ATOMS).collect())
    }

    pub fn at(&self, state: &[i64]) -> Truths {
        Truths::of(self.0.iter().map(|atom| match atom.op {
            Op::Eq => state[atom.variable] == atom.bound,
            Op::Le => state[atom.variable] <= atom.bound,
            _ => state[atom.variable] < atom.bound,
        }))
    }

    pub fn under(&self, values: &mut Valuation) -> Truths {
        Truths::of(self.0.iter().map(|atom| values.holds(&atom.term)))
    }

    /// All cubes, the shorter first, except those of which one literal decides the other.
    pub fn cubes(&self) -> Vec<Cube> {
        let literals = 2 * self.0.len() as u16 + 1;
        let fixes = |literal: u16| self.atom(literal).op == Op::Eq && literal % 2 == 1;
        let is_needless = |&[a, b]: &Cube| {
            self.atom(a).variable == self.atom(b).variable
                && (fixes(a) || fixes(b) || (a - 1) / 2 == (b - 1) / 2)
        };
        let pairs = (1..literals).flat_map(|a| (a + 1..literals).map(move |b| [a, b]));
        (0..literals).map(|only| [0, only]).chain(pairs.filter(|it| !is_needless(it))).collect()
    }

    /// The cubes as formulas. A pair is left out if one of its literals is there
    /// on its own.
    pub fn any(&self, cubes: &[Cube]) -> Vec<Term> {
        let alone: FxHashSet<u16> = cubes.iter().filter(|it| it[0] == 0).map(|it| it[1]).collect();
        let needed =
            cubes.iter().filter(|it| it[0] == 0 || !it.iter().any(|it| alone.contains(it)));
        needed.map(|cube| Term::all(cube.map(|literal| self.term(literal)))).collect()
    }

    fn atom(&self, literal: u16) -> &Atom {
        &self.0[usize::from(literal - 1) / 2]
    }

    fn term(&self, literal: u16) -> Term {
        match literal {
            0 => Term::bool(true),
            _ if literal % 2 == 1 => self.atom(literal).term.clone(),
            _ => self.atom(literal).term.not(),
        }
    }
}

/// The terms among which a tree of choices picks.
fn arms(term: &Term) -> Vec<&Term> {
    let (mut pending, mut seen, mut arms) = (vec![term], FxHashSet::default(), Vec::new());
    while let Some(term) = pending.pop() {
        match term.op() {
            _ if !seen.insert(term) => {}
            Op::Ite | Op::Case(_) => pending.extend(&term.args()[1..]),
            _ => arms.push(term),
        }
    }
    arms
}
