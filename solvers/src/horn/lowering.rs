//! Horn clauses as a transition system.
//!
//! A state is a fact: a location for its predicate, and its arguments in variables that all
//! predicates share. Variables that the predicate does not use are 0. Location 0 is for `true`.
//! If the values of all Boolean arguments are known, they become part of the location, unless that
//! makes the system much larger. That recovers the control flow of a program that keeps it in such arguments.

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::clauses::{Clause, Clauses};
use super::commands::{Command, Splitter};
use crate::reach::{Action, Role, System, TargetId, Variable};
use crate::{Budget, Number, Sort, Substitution, Term};

pub(super) struct Lowering {
    pub system: System,
    /// For each action, its clause, and the values of that clause's variables.
    pub origins: Vec<(usize, Vec<Term>)>,
    /// For each predicate, the positions of its arguments among the variables.
    places: Vec<Vec<usize>>,
    locations: IndexSet<Location>,
}

/// A predicate or `true`, and for each argument its value, if that is known.
type Location = (Option<usize>, Vec<Option<Term>>);

const MOST_WORK: usize = 1_000_000;
const GROWTH: usize = 3;
const SOME_TERMS: usize = 2_000;

/// A Boolean is held as 0 or 1.
fn variable(name: &str, sort: Sort) -> Variable {
    let range = (sort == Sort::Bool).then_some((Number::ZERO, Number::ONE));
    Variable { term: Term::var(name, sort.max(Sort::Int)), range, role: Role::Scalar }
}

fn read(variable: &Variable) -> Term {
    if variable.range.is_some() {
        variable.term.equals(&Term::int(1))
    } else {
        variable.term.clone()
    }
}

fn held(value: &Term) -> Term {
    if value.sort() == Sort::Bool { value.ite(&Term::int(1), &Term::int(0)) } else { value.clone() }
}

impl Lowering {
    pub fn new(clauses: &Clauses, budget: &Budget) -> Self {
        let mut plain = Self::empty(clauses);
        plain.explore(clauses, None, budget);
        let (mut refined, room) =
            (Self::empty(clauses), GROWTH * plain.system.terms().len() + SOME_TERMS);
        let has_flags = clauses.predicates.iter().flatten().any(|sort| *sort == Sort::Bool);
        if has_flags && refined.explore(clauses, Some(room), budget) { refined } else { plain }
    }

    fn empty(clauses: &Clauses) -> Self {
        let mut variables =
            vec![Variable { term: Term::var("#at", Sort::Int), range: None, role: Role::Control }];
        let (mut shared, mut places) = (FxHashMap::default(), Vec::new());
        for sorts in &clauses.predicates {
            let mut used = FxHashMap::<Sort, usize>::default();
            let place = |sort: &Sort| {
                let number = *used.entry(*sort).and_modify(|used| *used += 1).or_default();
                *shared.entry((*sort, number)).or_insert_with(|| {
                    variables.push(variable(&format!("#argument{}", variables.len()), *sort));
                    variables.len() - 1
                })
            };
            places.push(sorts.iter().map(place).collect());
        }
        let start = Action {
            inputs: Vec::new(),
            allowed: Term::bool(true),
            proceeds: Term::bool(true),
            updates: variables.iter().map(|it| Term::zero(it.term.sort())).enumerate().collect(),
            hits: Vec::new(),
            counts: false,
        };
        let (system, locations) =
            (System::new(variables, start, Vec::new(), 1), [(None, Vec::new())].into());
        Self { system, origins: Vec::new(), places, locations }
    }

    /// Adds the actions from each location that is met. With `room`, locations tell values apart, and
    /// this says whether the actions fit into so many terms.
    fn explore(&mut self, clauses: &Clauses, mut room: Option<usize>, budget: &Budget) -> bool {
        let mut leaving = FxHashMap::<_, Vec<_>>::default();
        for (number, clause) in clauses.clauses.iter().enumerate() {
            leaving
                .entry(clause.premise.as_ref().map(|it| it.predicate))
                .or_default()
                .push((number, clause));
        }
        let (mut from, mut splitter) =
            (0, Splitter { locals: FxHashSet::default(), budget, work: 0 });
        while let Some((predicate, known)) = self.locations.get_index(from).cloned() {
            for (number, clause) in leaving.get(&predicate).into_iter().flatten() {
                let (own, before) = (clause.variables(), self.system.actions.len());
                let places = predicate.iter().flat_map(|it| &self.places[*it]).zip(&known);
                let values = places.map(|(at, known)| {
                    known.clone().unwrap_or_else(|| read(&self.system.variables[*at]))
                });
                let given = clause.premise.iter().flat_map(|it| &it.args).zip(values);
                let guards =
                    given.map(|(arg, value)| arg.equals(&value)).chain([clause.constraint.clone()]);
                let command = Command { guards: guards.collect(), values: own.clone() };
                splitter.locals = own.iter().cloned().collect();
                for command in splitter.commands(command, clause.head.is_some()) {
                    self.add_action(
                        (*number, clause, &own),
                        (from, room.is_some()),
                        command,
                        &splitter.locals,
                    );
                }
                let size = || {
                    Term::subterms(self.system.actions[before..].iter().flat_map(Action::terms))
                        .len()
                };
                room = room.map(|room| room.saturating_sub(size()));
                if room.is_some_and(|room| {
                    room == 0 || splitter.work > MOST_WORK || !self.knows_all_flags(clauses)
                }) {
                    return false;
                }
            }
            from += 1;
        }
        self.system.variables[0].range = Some((Number::ZERO, (from as i64 - 1).into()));
        true
    }

    fn knows_all_flags(&self, clauses: &Clauses) -> bool {
        self.locations.iter().all(|(predicate, known)| {
            let mut sorts = predicate.iter().flat_map(|it| &clauses.predicates[*it]).zip(known);
            sorts.all(|(sort, known)| *sort != Sort::Bool || known.is_some())
        })
    }

    fn add_action(
        &mut self,
        (number, clause, own): (usize, &Clause, &[Term]),
        (from, refines): (usize, bool),
        command: Command,
        locals: &FxHashSet<Term>,
    ) {
        let (variables, action) = (&self.system.variables, self.system.actions.len());
        let left = Term::variables(command.guards.iter().chain(&command.values));
        let left: Vec<&Term> = left.into_iter().filter(|it| locals.contains(*it)).collect();
        let input =
            |(at, local): (usize, &&Term)| variable(&format!("#input{action}.{at}"), local.sort());
        let inputs: Vec<Variable> = left.iter().enumerate().map(input).collect();
        let mut chosen: Substitution =
            left.into_iter().cloned().zip(inputs.iter().map(read)).collect();
        let values: Vec<Term> = command.values.iter().map(|value| chosen.apply(value)).collect();
        let guard = Term::all(command.guards.iter().map(|guard| chosen.apply(guard)));
        let here = variables[0].term.equals(&Term::int(from as i64));

        let mut updates = FxHashMap::default();
        if let Some(head) = &clause.head {
            // A fact sets every variable, so that none is taken for a constant and left out of the model.
            let all = || (0..variables.len()).collect();
            let old =
                clause.premise.as_ref().map_or_else(all, |it| self.places[it.predicate].clone());
            updates.extend(old.into_iter().map(|at| (at, Term::zero(variables[at].term.sort()))));
            let mut defined: Substitution = own.iter().cloned().zip(values.clone()).collect();
            let mut known = Vec::new();
            for (at, arg) in self.places[head.predicate].iter().zip(&head.args) {
                let value = defined.apply(arg);
                let is_known = refines && (value.is_true() || value.is_false());
                updates.insert(*at, if is_known { Term::int(0) } else { held(&value) });
                known.push(is_known.then_some(value));
            }
            let to = self.locations.insert_full((Some(head.predicate), known)).0;
            updates.insert(0, Term::int(to as i64));
        }
        let kept = |at: usize, value: &Term| *value == held(&read(&variables[at])) && at > 0;
        let mut updates: Vec<(usize, Term)> =
            updates.into_iter().filter(|it| !kept(it.0, &it.1)).collect();
        updates.sort_by_key(|update| update.0);
        let (guard, hits) = match clause.head {
            Some(_) => (guard, Vec::new()),
            None => (Term::bool(true), vec![(TargetId(0), guard)]),
        };
        for (_, hit) in &hits {
            let is_number =
                |it: &&Term| !it.is_array() && variables.iter().any(|own| own.term == **it);
            if Term::variables([hit]).iter().all(is_number) {
                self.system.hints.push(here.and(hit).not());
            }
        }
        let (allowed, proceeds) = (here.and(&guard), Term::bool(clause.head.is_some()));
        self.system.actions.push(Action { inputs, allowed, proceeds, updates, hits, counts: true });
        self.origins.push((number, values));
    }

    /// What an inductive invariant says of each predicate.
    pub fn model(&self, clauses: &Clauses, invariant: &Term) -> Vec<Term> {
        let mut cases = vec![Vec::new(); self.places.len()];
        for (number, (predicate, known)) in self.locations.iter().enumerate() {
            let Some(predicate) = *predicate else { continue };
            let mut values: Vec<Term> =
                self.system.start.updates.iter().map(|it| it.1.clone()).collect();
            let mut facts = Vec::new();
            values[0] = Term::int(number as i64);
            for ((at, parameter), known) in
                self.places[predicate].iter().zip(clauses.parameters(predicate)).zip(known)
            {
                match known {
                    Some(value) => facts.push(parameter.equals(value)),
                    None => values[*at] = held(&parameter),
                }
            }
            facts.push(
                Substitution::from_iter(self.system.state().into_iter().zip(values))
                    .apply(invariant),
            );
            cases[predicate].push(Term::all(facts));
        }
        cases.into_iter().map(Term::any).collect()
    }
}
