//! Reachability as Horn clauses, for Spacer.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::unrolling::Unrolling;
use crate::reach::{Action, Role, System, TargetId, Witness};
use crate::smt::horn::{Horn, derive, solve_horn};
use crate::smt::universal;
use crate::term::Op;
use crate::{Answer, Budget, Sort, Substitution, Term};

/// An SMT-LIB script that is `sat` exactly if no target can be reached.
pub fn horn_clauses(system: &System) -> String {
    let (system, targets) = (system.reduced(), (0..system.targets).map(TargetId).collect());
    let clauses = Clauses::new(&system, &targets).text(&system.in_range(), "false");
    format!("(set-logic HORN)\n{clauses}(check-sat)\n")
}

/// A system has one predicate, or one for each location where each action leads from one location
/// to one other.
pub(crate) struct Clauses<'s> {
    system: &'s System,
    targets: &'s FxHashSet<TargetId>,
    counter: Option<usize>,
    /// For the start and each action, the locations before and after it.
    edges: Vec<(Option<i64>, i64)>,
    /// The variables that matter at each location.
    live: BTreeMap<i64, BTreeSet<usize>>,
}

impl<'s> Clauses<'s> {
    pub fn new(system: &'s System, targets: &'s FxHashSet<TargetId>) -> Self {
        let all = 0..system.variables.len();
        let mut control = all.clone().filter(|at| system.variables[*at].role == Role::Control);
        let Some((counter, edges)) = control.find_map(|at| Some((at, edges(system, at)?))) else {
            let edges = (0..=system.actions.len()).map(|at| ((at > 0).then_some(0), 0)).collect();
            return Self {
                system,
                targets,
                counter: None,
                edges,
                live: [(0, all.collect())].into(),
            };
        };
        let ends = edges.iter().flat_map(|(from, to)| from.iter().chain([to]));
        let mut live: BTreeMap<_, _> = ends.map(|end| (*end, BTreeSet::new())).collect();
        let (positions, mut grew) = (system.positions(), true);
        while std::mem::take(&mut grew) {
            for (action, (from, to)) in system.all_actions().zip(&edges).skip(1) {
                let mut after = action.after(&system.variables);
                let next =
                    live[to].iter().map(|at: &usize| after.apply(&system.variables[*at].term));
                let read: Vec<Term> = next.chain(action.conditions().cloned()).collect();
                let read = Term::variables(&read).into_iter().filter_map(|it| positions.get(it));
                let here = live.entry(from.unwrap_or_default()).or_default();
                read.filter(|at| **at != counter).for_each(|at| grew |= here.insert(*at));
            }
        }
        Self { system, targets, counter: Some(counter), edges, live }
    }

    /// A formula that is inductive together with `known`, and excludes the targets.
    pub fn solve(&self, known: &Term, budget: &Budget) -> Horn {
        let predicate = |location: &i64| {
            let arguments = self.arguments(*location, &mut Substitution::default());
            (self.name(*location), arguments)
        };
        let predicates: Vec<_> = self.live.keys().map(predicate).collect();
        match (solve_horn(&self.text(known, "false"), &predicates, budget), self.counter) {
            (Horn::Solved(formulas), Some(at)) => {
                let arms = self.live.keys().copied().zip(formulas);
                Horn::Solved(vec![self.system.variables[at].term.case(arms, &Term::bool(false))])
            }
            (answer, _) => answer,
        }
    }

    /// A run to a target, through the states of Spacer's refutation.
    pub fn witness(&self, known: &Term, budget: &Budget) -> Option<(Vec<TargetId>, Witness)> {
        let clauses = format!("(declare-fun Goal () Bool)\n{}", self.text(known, "Goal"));
        let (mut unrolling, mut smt) =
            (Unrolling::from_start(self.system), self.system.solver(budget));
        let locations: BTreeMap<String, i64> =
            self.live.keys().map(|it| (self.name(*it), *it)).collect();
        unrolling.restrict(&mut smt);
        for (name, values) in derive(&clauses, "Goal", budget)? {
            let Some(location) = locations.get(&name).copied().filter(|_| !budget.is_spent())
            else {
                continue;
            };
            let arguments =
                self.arguments(location, &mut Substitution::default()).into_iter().zip(values);
            let known = arguments
                .filter(|it| !it.0.is_array())
                .filter_map(|(it, value)| Some(it.equals(&value?)));
            let place =
                self.counter.map(|at| self.system.variables[at].term.equals(&Term::int(location)));
            unrolling.deepen(&mut smt);
            smt.assert(&unrolling.now(&Term::all(known.chain(place))));
        }
        let Answer::Sat(model) = smt.check_with(&unrolling.hit(self.targets)) else { return None };
        let witness = Witness::new(unrolling.moves(&mut smt, &model)?, false);
        Some((unrolling.reached(self.targets, &mut smt, &model), witness))
    }

    fn name(&self, location: i64) -> String {
        self.counter.map_or("Reached".into(), |_| format!("Reached{location}"))
    }

    /// The live variables under a substitution. One that is 0 or 1 is passed as a Boolean.
    fn arguments(&self, location: i64, values: &mut Substitution) -> Vec<Term> {
        let argument = |at: &usize| {
            let variable = &self.system.variables[*at];
            let value = values.apply(&variable.term);
            if variable.few_values() == Some(0..=1) { value.equals(&Term::int(1)) } else { value }
        };
        self.live[&location].iter().map(argument).collect()
    }

    /// `known` must hold in every reachable state. A step to a target derives `goal`.
    fn text(&self, known: &Term, goal: &str) -> String {
        let (system, mut text) = (self.system, String::new());
        for location in self.live.keys() {
            let arguments = self.arguments(*location, &mut Substitution::default());
            let sorts: Vec<String> = arguments.iter().map(|it| it.sort().to_string()).collect();
            text += &format!("(declare-fun {} ({}) Bool)\n", self.name(*location), sorts.join(" "));
        }
        let flags = system.variables.iter().chain(system.inputs());
        let flags = flags.filter(|it| it.few_values() == Some(0..=1)).map(|it| {
            let flag = Term::var(it.term.name().unwrap_or_default(), Sort::Bool);
            (it.term.clone(), flag.ite(&Term::int(1), &Term::int(0)))
        });
        let (flags, mut views): (Vec<_>, _) = (flags.collect(), BTreeMap::new());
        for (action, (from, to)) in system.all_actions().zip(&self.edges) {
            let here = views.entry(*from).or_insert_with(|| {
                let place = self.counter.zip(*from);
                let place =
                    place.map(|(at, from)| (system.variables[at].term.clone(), Term::int(from)));
                flags.iter().cloned().chain(place).collect::<Substitution>()
            });
            let premise = from.map(|from| (from, self.arguments(from, here)));
            let known = from.map_or(Term::bool(true), |_| here.apply(known));
            let taken = known.and(&here.apply(&action.enabled()));
            let mut body = vec![taken.clone(), here.apply(&action.proceeds)];
            let mut next = self.arguments(*to, &mut action.after(&system.variables));
            for (at, value) in next.iter_mut().enumerate() {
                *value = here.apply(value);
                if value.name().is_none() {
                    let named = Term::var(&format!("#next{at}"), value.sort());
                    body.push(named.equals(&std::mem::replace(value, named.clone())));
                }
            }
            let hit = taken.and(&here.apply(&action.hits_any(self.targets)));
            text += &self.clause(&premise, Term::all(body), &Some((*to, next)), goal);
            text += &self.clause(&premise, hit, &None, goal);
        }
        text
    }

    fn clause(&self, premise: &Application, body: Term, head: &Application, goal: &str) -> String {
        if body.is_false() {
            return String::new();
        }
        let [before, after] = [premise, head].map(|it| it.as_ref().map_or(&[][..], |it| &it.1));
        let formula = universal(&[&[body], before, after].concat(), |names| {
            let applied = |of: &Application, names: &[String], absent: &str| match (of, names) {
                (None, _) => absent.to_owned(),
                (Some((location, _)), []) => self.name(*location),
                (Some((location, _)), _) => {
                    format!("({} {})", self.name(*location), names.join(" "))
                }
            };
            let (before, after) = names[1..].split_at(before.len());
            let (premise, head) = (applied(premise, before, "true"), applied(head, after, goal));
            format!("(=> (and {premise} {}) {head})", names[0])
        });
        format!("(assert {formula})\n")
    }
}

/// A location's predicate with its arguments.
type Application = Option<(i64, Vec<Term>)>;

/// The values of a variable before and after each action, if all of them are constant.
fn edges(system: &System, counter: usize) -> Option<Vec<(Option<i64>, i64)>> {
    let (variable, constant) =
        (&system.variables[counter].term, |it: &Term| it.as_number()?.to_i64());
    let edge = |(position, action): (usize, &Action)| {
        let tests = action.allowed.conjuncts().iter().filter(|it| *it.op() == Op::Eq);
        let mut tests = tests.filter(|test| test.args()[0] == *variable);
        let from = if position == 0 { None } else { Some(constant(&tests.next()?.args()[1])?) };
        let update = action.updates.iter().find(|update| update.0 == counter);
        Some((from, update.map_or(from, |update| constant(&update.1))?))
    };
    system.all_actions().enumerate().map(edge).collect()
}
