//! The invariant of a finished saturation as formulas, for another solver to recheck.
//!
//! Atoms and phases become numbers, and rules become relations. What each fork may lead to is one
//! more relation, which the formulas take as given.

use distinguo_solvers::{Sort, Term};

use super::{ContextId, Point, Saturation};
use crate::ids::Id;
use crate::model::program::{AtomId, PhaseId, RuleId, Shape};

/// The atom that stands for a forbidden operation. Its phase is 0.
const FORBIDDEN: i64 = -1;

fn number(id: impl Id) -> i64 {
    id.index() as i64
}

fn pair(point: Point) -> [i64; 2] {
    match point {
        Point::At(atom, phase) => [number(atom), number(phase)],
        _ => [FORBIDDEN, 0],
    }
}

fn among<const N: usize>(rows: &[[i64; N]], terms: [&Term; N]) -> Term {
    let is = |row: &[i64; N]| Term::all((0..N).map(|at| terms[at].equals(&Term::int(row[at]))));
    Term::any(rows.iter().map(is))
}

#[derive(Default)]
struct Relations {
    /// An entry with its phase, and a point that it leads to.
    facts: Vec<[i64; 4]>,
    /// From point to point, by a step or by a fork up to its join.
    moves: Vec<[i64; 4]>,
    calls: Vec<[i64; 3]>,
    returns: Vec<[i64; 3]>,
    bad: Vec<[i64; 2]>,
}

impl Saturation<'_> {
    /// Formulas that must be unsatisfiable, each with what it shows.
    pub fn obligations(
        &self,
        region: impl Fn(RuleId, PhaseId) -> Option<Vec<Point>>,
    ) -> Vec<(&'static str, Vec<Term>)> {
        let Relations { facts, moves, calls, returns, bad } = self.relations(region);
        let names = ["entry", "entered", "atom", "phase", "to", "after", "top", "below", "outcome"];
        let [entry, entered, atom, phase, to, after, top, below, outcome] =
            &names.map(|name| Term::var(name, Sort::Int));
        let start = Point::At(self.view.rules.system.start, self.view.protocol.initial);
        let [main, initial] = &pair(start).map(Term::int);
        let [forbidden, zero] = &pair(Point::Forbidden).map(Term::int);
        let fact = |terms| among(&facts, terms);
        let (here, call) = (fact([entry, entered, atom, phase]), among(&calls, [atom, top, below]));
        let missed = fact([entry, entered, to, after]).not();
        let called = |rest: &[Term]| [&[here.clone(), call.clone()], rest].concat();
        let back = [fact([top, phase, outcome, after]), among(&returns, [outcome, below, to])];
        let failed =
            [fact([top, phase, forbidden, zero]), fact([entry, entered, forbidden, zero]).not()];
        vec![
            ("the start is a fact", vec![fact([main, initial, main, initial]).not()]),
            (
                "steps and summaries of forks lead to facts",
                vec![here.clone(), among(&moves, [atom, phase, to, after]), missed.clone()],
            ),
            ("each callee's start is a fact", called(&[fact([top, phase, top, phase]).not()])),
            ("returns lead to facts", called(&[Term::all(back), missed])),
            ("a callee's forbidden operation is its caller's too", called(&failed)),
            (
                "no fact about the start is a violation",
                vec![fact([main, initial, atom, phase]), among(&bad, [atom, phase])],
            ),
        ]
    }

    fn relations(&self, region: impl Fn(RuleId, PhaseId) -> Option<Vec<Point>>) -> Relations {
        let (view, system) = (self.view, self.view.rules.system);
        let mut all = Relations { bad: vec![pair(Point::Forbidden)], ..Relations::default() };
        let row = |[a, b]: [i64; 2], [c, d]: [i64; 2]| [a, b, c, d];
        let mut entries: Vec<(ContextId, AtomId, PhaseId)> =
            self.context_ids.iter().map(|(key, &id)| (id, key.0, key.1)).collect();
        entries.sort_unstable();
        for fact in self.facts.iter() {
            let (_, entry, phase) = entries[fact.context.index()];
            all.facts.push(row(pair(Point::At(entry, phase)), pair(fact.point)));
        }
        let closure = self.closure();
        for (id, rule) in system.rules.entries() {
            let mut add =
                |from, phase, to| all.moves.push(row(pair(Point::At(from, phase)), pair(to)));
            match rule.shape {
                Shape::Step { from, to, .. } => view.protocol.states.ids().for_each(|phase| {
                    add(from, phase, Point::after(to, view.after(phase, id)));
                }),
                Shape::Fork { from, .. } => view.protocol.states.ids().for_each(|phase| {
                    let ends = closure.fork_ends(id, phase, Default::default(), &region);
                    // A fork without a summary must be out of reach.
                    let ends = ends.unwrap_or(vec![Point::Forbidden]);
                    ends.into_iter().for_each(|end| add(from, phase, end));
                }),
                Shape::Call { from, top, below } => all.calls.push([from, top, below].map(number)),
                Shape::Return { top, below, to } => all.returns.push([top, below, to].map(number)),
                Shape::Join { .. } => {}
            }
        }
        for atom in system.atoms.ids().filter(|atom| system.endings.contains_key(atom)) {
            let phases =
                view.protocol.states.ids().filter(|&phase| view.is_bad_ending(atom, phase));
            all.bad.extend(phases.map(|phase| pair(Point::At(atom, phase))));
        }
        all
    }
}
