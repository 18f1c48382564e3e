//! A specification with choices, as some of the configurations that it may be in.
//!
//! Each of a fixed number of slots holds a configuration that explains the observation so far. The
//! specification's choices are not inputs: some candidates are tried for each, and the first
//! successors that answer as the implementation does fill the slots. So the slots are a subset of
//! all that the specification may be in. If one explains a step, the step is allowed, and if one
//! leaves it unspecified, it is. A proof therefore stands, while a witness may be spurious.

use distinguo_solvers::reach::{Role, Variable};
use distinguo_solvers::{Budget, Sort, Substitution, Term};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::answer::Answer;
use super::choices::{few_values, is_of_type};
use super::instance::Instance;
use super::layout::variable;
use super::question::Subsets;
use super::store::Place;
use crate::model::{ExprKind, Machine, StmtKind, TimerId, Type};

pub(super) struct Slots {
    /// For each slot, the positions of its variables. The first has the specification's own.
    positions: Vec<Vec<usize>>,
    /// That the two models are in states of one name, and that their variables of one name agree too.
    /// An implementation that was written after its specification is best followed by such a successor.
    likenesses: Vec<Term>,
}

/// One way in which the specification may take a step.
#[derive(Clone)]
struct Successor {
    explains: Term,
    unspecified: Term,
    values: Vec<Term>,
}

/// What all slots do in a step.
pub(super) struct Followed {
    pub explains: Term,
    pub unspecified: Term,
    pub updates: Vec<(usize, Term)>,
}

impl Slots {
    /// `own` has the positions of the specification's variables.
    pub fn new(
        subsets: Subsets,
        [instances, others]: [&mut [Instance]; 2],
        mut own: Vec<usize>,
        variables: &mut Vec<Variable>,
    ) -> Self {
        for Instance { machine, layout, slack, .. } in instances.iter_mut() {
            let timers =
                layout.timers.entries().filter(|(timer, _)| has_hidden_range(machine, *timer));
            let has_range =
                machine.states.iter().flat_map(|it| &it.deadline).any(|it| it.has_range());
            for at in timers.map(|it| *it.1).chain(layout.deadline.filter(|_| has_range)) {
                own.push(variables.len());
                slack.insert(at, variables.len());
                variables.push(variable(&format!("#slack{at}"), &Type::Real, Role::Clock));
            }
        }
        let mut slots = vec![own.clone()];
        for _ in 1..subsets.slots {
            let first = variables.len();
            for at in &own {
                let Variable { term, range, role } = variables[*at].clone();
                let role =
                    if let Role::Cell(array) = role { Role::Cell(first + array) } else { role };
                let term = Term::var(&format!("#slot{}", variables.len()), term.sort());
                variables.push(Variable { term, range, role });
            }
            slots.push((first..variables.len()).collect());
        }
        Self { positions: slots, likenesses: likenesses(instances, others, variables) }
    }

    /// For each slot, what turns a term about the first into one about it.
    pub fn renamings(&self, variables: &[Variable]) -> Vec<Substitution> {
        let terms =
            |slot: &[usize]| slot.iter().map(|at| variables[*at].term.clone()).collect::<Vec<_>>();
        self.positions
            .iter()
            .map(|slot| terms(&self.positions[0]).into_iter().zip(terms(slot)).collect())
            .collect()
    }

    pub fn follow(
        &self,
        subsets: Subsets,
        variables: &[Variable],
        [own, other]: [&Answer; 2],
        budget: &Budget,
    ) -> Followed {
        let value = |at: &usize| {
            own.changes.get(&Place::State(*at)).unwrap_or(&variables[*at].term).clone()
        };
        let same = own.has_outputs_of(other);
        let open = Successor {
            explains: own.alive.and(&same),
            unspecified: own.unspecified.clone(),
            values: self.positions[0].iter().map(value).collect(),
        };
        // A choice that shows only later may be one that the implementation makes or stores now.
        let stored = other.changes.iter().filter(|change| matches!(change.0, Place::State(_)));
        let guesses =
            other.pool.iter().map(|it| &it.1.term).chain(stored.map(|it| it.1)).cloned().collect();
        let mut search = Candidates { subsets, same, guesses, found: Vec::new(), budget };
        search.fix(open, &own.pool);

        let mut all = Vec::new();
        for mut renaming in self.renamings(variables) {
            all.extend(search.found.iter().map(|successor| successor.with(&mut renaming)));
        }
        let unspecified = Term::any(all.iter().map(|it| it.unspecified.clone()));
        all.retain(|it| !it.explains.is_false());
        let explains = Term::any(all.iter().map(|it| it.explains.clone()));

        let updated = |(place, value): (&Place, &Term)| {
            if let Place::State(at) = place {
                Some((variables[*at].term.clone(), value.clone()))
            } else {
                None
            }
        };
        let mut other_after: Substitution = other.changes.iter().filter_map(updated).collect();
        // A slot takes the first successor that the slots before it lack, and else repeats the first.
        let (mut updates, mut rest) = (Vec::new(), all.last().map(|last| last.values.clone()));
        for (number, slot) in self.positions.iter().enumerate().take_while(|_| !budget.is_spent()) {
            let Some(mut values) = rest.clone() else { break };
            let likenesses = self.likenesses.iter().filter(|_| number == 0 && all.len() > 1);
            for likeness in [Term::bool(true)].iter().chain(likenesses) {
                let likeness = other_after.apply(likeness);
                for successor in all.iter().rev() {
                    let mut after: Substitution = slot
                        .iter()
                        .map(|at| next(variables, *at))
                        .zip(successor.values.iter().cloned())
                        .collect();
                    let is_taken = successor.explains.and(&after.apply(&likeness));
                    values
                        .iter_mut()
                        .zip(&successor.values)
                        .for_each(|(value, own)| *value = is_taken.ite(own, value));
                }
            }
            for successor in all.iter_mut().filter(|_| number + 1 < self.positions.len()) {
                let is_taken =
                    Term::all(successor.values.iter().zip(&values).map(|(a, b)| a.equals(b)));
                successor.explains = successor.explains.and(&is_taken.not());
            }
            updates.extend(slot.iter().copied().zip(values.iter().cloned()));
            rest = if number == 0 { Some(values) } else { rest };
        }
        updates.retain(|(at, value)| *value != variables[*at].term);
        Followed { explains, unspecified, updates }
    }
}

/// Stands for the value of one of the specification's variables after a step.
fn next(variables: &[Variable], at: usize) -> Term {
    Term::var(&format!("#next{at}"), variables[at].term.sort())
}

/// The weaker one comes first.
fn likenesses(own: &[Instance], others: &[Instance], variables: &[Variable]) -> Vec<Term> {
    let (mut states, mut rest) = (Vec::new(), Vec::new());
    let both = |a: usize, b: usize| (next(variables, a), variables[b].term.clone());
    for (a, b) in own.iter().zip(others) {
        let named: FxHashMap<&str, i64> =
            b.machine.states.iter().map(|it| &*it.name).zip(0..).collect();
        let (state, other) = both(a.layout.state, b.layout.state);
        let arms = (0..)
            .zip(a.machine.states.iter())
            .filter_map(|(at, it)| Some((at, other.equals(&Term::int(*named.get(&*it.name)?)))));
        states.push(state.case(arms, &Term::bool(false)));
        for (id, variable) in a.machine.variables.entries() {
            let twin = b.machine.variables.find(|it| it.field == variable.field);
            let cells = twin.into_iter().flat_map(|twin| {
                (a.layout.cells[id]..).zip(b.layout.cells[twin]..).take(variable.field.cells())
            });
            rest.extend(cells.map(|(a, b)| both(a, b)).map(|(a, b)| a.equals(&b)));
        }
        for (id, name) in a.machine.timers.entries() {
            let Some(twin) = b.machine.timers.find(|it| it == name) else { continue };
            let (latest, left) = both(a.layout.timers[id], b.layout.timers[twin]);
            let slack =
                a.slack.get(&a.layout.timers[id]).map_or(Term::int(0), |at| next(variables, *at));
            let is_running = |left: &Term| left.gt(&Term::int(0));
            rest.extend([
                is_running(&latest).equals(&is_running(&left)),
                left.le(&latest),
                left.ge(&(&latest - &slack)),
            ]);
        }
    }
    let states = Term::all(states);
    let whole = if states.is_false() { Term::all(rest) } else { states.and(&Term::all(rest)) };
    let telling = [states, whole].into_iter().filter(|it| !it.is_true() && !it.is_false());
    IndexSet::<Term>::from_iter(telling).into_iter().collect()
}

/// Whether a timer is started with a range, and nothing reads which time it got. Its deadline can
/// then stay open until it fires.
fn has_hidden_range(machine: &Machine, timer: TimerId) -> bool {
    let starts = |kind: &StmtKind| matches!(kind, StmtKind::Start(own, time) if *own == timer && time.has_range());
    machine.statements().any(|it| starts(&it.kind))
        && !machine
            .subexpressions()
            .any(|it| matches!(it.kind, ExprKind::Remaining(own) if own == timer))
}

impl Successor {
    fn with(&self, substitution: &mut Substitution) -> Self {
        Self {
            explains: substitution.apply(&self.explains),
            unspecified: substitution.apply(&self.unspecified),
            values: self.values.iter().map(|value| substitution.apply(value)).collect(),
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        (&self.explains, &self.unspecified, &self.values)
            == (&other.explains, &other.unspecified, &other.values)
    }
}

struct Candidates<'b> {
    subsets: Subsets,
    /// That both sides emit the same.
    same: Term,
    guesses: Vec<Term>,
    found: Vec<Successor>,
    budget: &'b Budget,
}

impl Candidates<'_> {
    /// Gives the choices values, one after the other.
    fn fix(&mut self, open: Successor, choices: &[(Type, Variable)]) {
        let is_full = self.found.len() >= self.subsets.candidates || self.budget.is_spent();
        if is_full || open.explains.is_false() && open.unspecified.is_false() {
            return;
        }
        // Small types go first, since they decide where the others show.
        let roots = [&open.explains, &open.unspecified].into_iter().chain(&open.values);
        let read = Term::variables(roots);
        let left = choices.iter().filter(|choice| read.contains(&&choice.1.term));
        let Some((ty, Variable { term, .. })) =
            left.min_by_key(|choice| few_values(&choice.0).is_none())
        else {
            if !self.found.iter().any(|known| known.is_like(&open)) {
                self.found.push(open);
            }
            return;
        };
        for value in few_values(ty).unwrap_or_else(|| self.values_for(term, ty, &open)) {
            let mut substitution = Substitution::from_iter([(term.clone(), value.clone())]);
            let (mut next, fits) = (open.with(&mut substitution), is_of_type(&value, ty));
            (next.explains, next.unspecified) =
                (next.explains.and(&fits), next.unspecified.and(&fits));
            let same = substitution.apply(&self.same);
            let outer = std::mem::replace(&mut self.same, same);
            self.fix(next, choices);
            self.same = outer;
        }
    }

    fn values_for(&self, choice: &Term, ty: &Type, open: &Successor) -> Vec<Term> {
        let mut values: IndexSet<Term> = self.same.roots(choice).into_iter().collect();
        if values.is_empty() || self.subsets.slots > 1 {
            let fitting = self
                .guesses
                .iter()
                .filter(|it| choice.sort() == Sort::Real || it.sort() == Sort::Int);
            values.extend(fitting.cloned());
            values.extend(open.explains.and(&is_of_type(choice, ty)).test_points(choice));
        }
        values.into_iter().collect()
    }
}
