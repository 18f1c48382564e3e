//! Transition systems over terms, and runs of them.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::concurrency::Concurrency;
use super::flows::Flows;
use crate::smt::MOST_VALUES;
use crate::term::Op;
use crate::{Budget, Number, Smt, Sort, Substitution, Term};

/// The most moves that a witness can have.
pub const MOST_MOVES: usize = 2_000_000;

/// Something to reach, numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TargetId(pub usize);

/// What a state variable is for. Roles steer the search for invariants, and never change a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A location: each of its values may get an invariant of its own.
    Control,
    /// A single number.
    Scalar,
    /// A real number that only waits advance or run down: a clock, a deadline or a timer.
    Clock,
    /// One cell of an array, with a number that its other cells share.
    Cell(usize),
    /// The number of steps taken, which bounds how far other numbers can have moved.
    Steps,
}

/// A variable that holds an integer, a real or an array.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The variable as a term. Its name is unique in the system.
    pub term: Term,
    /// Both ends are included. An input is chosen within them. A state variable must stay within
    /// them by the system's own doing. Only [`Solution::depth`](super::Solution::depth) and the
    /// claim that a witness is shortest rely on that.
    pub range: Option<(Number, Number)>,
    /// Ignored for inputs.
    pub role: Role,
}

impl Variable {
    /// That `value` lies in this variable's range.
    pub fn admits(&self, value: &Term) -> Term {
        let Some((low, high)) = &self.range else { return Term::bool(true) };
        value.ge(&Term::constant(low)).and(&value.le(&Term::constant(high)))
    }

    /// How many values the range has, if it is finite and that fits.
    pub(super) fn values(&self) -> Option<u64> {
        let (low, high) = self.range.as_ref().filter(|_| self.term.sort() == Sort::Int)?;
        u64::try_from((high - low).to_i64()?).ok().map(|span| span + 1)
    }

    /// The values, if they are few enough to be told apart by Booleans.
    pub(super) fn few_values(&self) -> Option<RangeInclusive<i64>> {
        self.values().filter(|values| *values <= MOST_VALUES as u64)?;
        let (low, high) = self.range.as_ref()?;
        Some(low.to_i64()?..=high.to_i64()?)
    }

    pub(super) fn is_cell(&self) -> bool {
        matches!(self.role, Role::Cell(_))
    }
}

/// One kind of step. It is deterministic once its inputs are chosen, and all its terms read the
/// state before the step.
#[derive(Clone, Debug)]
pub struct Action {
    /// The values that the environment chooses.
    pub inputs: Vec<Variable>,
    /// Which choices exist at all.
    pub allowed: Term,
    /// Whether the run can go on after the step.
    pub proceeds: Term,
    /// New values, by position in [`System::variables`]. Other variables keep theirs.
    pub updates: Vec<(usize, Term)>,
    /// When the step reaches each target, whether or not it proceeds. A target is listed once.
    pub hits: Vec<(TargetId, Term)>,
    /// Whether the step counts towards the length of a witness.
    pub counts: bool,
}

impl Action {
    /// An action that changes nothing and ends the run. It reaches each target where its condition holds.
    pub fn observer(hits: Vec<(TargetId, Term)>) -> Self {
        let allowed = Term::any(hits.iter().map(|hit| hit.1.clone()));
        Self { proceeds: Term::bool(false), hits, ..Self::ghost(allowed, Vec::new()) }
    }

    /// An action without inputs or targets, which does not count.
    pub fn ghost(allowed: Term, updates: Vec<(usize, Term)>) -> Self {
        let (inputs, hits) = Default::default();
        Self { inputs, allowed, proceeds: Term::bool(true), updates, hits, counts: false }
    }

    pub(super) fn is_observer(&self) -> bool {
        self.proceeds.is_false() && self.inputs.is_empty() && self.updates.is_empty()
    }

    /// That the step reaches the target.
    pub(super) fn hit(&self, target: TargetId) -> Term {
        Term::any(self.hits.iter().filter(|hit| hit.0 == target).map(|hit| hit.1.clone()))
    }

    /// `allowed`, with the ranges of the inputs.
    pub fn enabled(&self) -> Term {
        let ranges = self.inputs.iter().map(|input| input.admits(&input.term));
        Term::all(ranges.chain([self.allowed.clone()]))
    }

    /// That the step reaches one of the targets.
    pub(super) fn hits_any(&self, targets: &FxHashSet<TargetId>) -> Term {
        Term::any(self.hits.iter().filter(|hit| targets.contains(&hit.0)).map(|hit| hit.1.clone()))
    }

    /// Turns a term about the state after the step into one about the state before it.
    pub(super) fn after(&self, variables: &[Variable]) -> Substitution {
        self.updates
            .iter()
            .map(|(at, value)| (variables[*at].term.clone(), value.clone()))
            .collect()
    }

    pub(super) fn conditions(&self) -> impl Iterator<Item = &Term> {
        [&self.allowed, &self.proceeds].into_iter().chain(self.hits.iter().map(|hit| &hit.1))
    }

    pub(crate) fn terms(&self) -> impl Iterator<Item = &Term> {
        self.conditions().chain(self.updates.iter().map(|update| &update.1))
    }

    pub(super) fn substituted(&self, substitution: &mut Substitution) -> Self {
        let hits = self.hits.iter().map(|(target, hit)| (*target, substitution.apply(hit)));
        let hits = hits.filter(|hit| !hit.1.is_false()).collect();
        let updates = self.updates.iter().map(|(at, value)| (*at, substitution.apply(value)));
        Self {
            updates: updates.collect(),
            inputs: self.inputs.clone(),
            allowed: substitution.apply(&self.allowed),
            proceeds: substitution.apply(&self.proceeds),
            hits,
            counts: self.counts,
        }
    }
}

/// A run is the start, then any number of actions, each after one that proceeds.
#[derive(Clone, Debug)]
pub struct System {
    /// The state.
    pub variables: Vec<Variable>,
    /// Reads no state and updates every variable. Its inputs are the system's parameters.
    pub start: Action,
    /// The steps.
    pub actions: Vec<Action>,
    /// How many targets there are.
    pub targets: usize,
    /// Formulas over the state that are worth trying as invariants.
    pub hints: Vec<Term>,
    /// Set if the actions are those of processes that run side by side.
    pub concurrency: Option<Arc<Concurrency>>,
    /// Set if the system stands for a [`Family`](super::Family).
    pub(super) views: Views,
    /// The variables that meet numbers with many values, and so are better left numbers for Z3.
    mixed: OnceLock<FxHashSet<Term>>,
}

/// What an abstraction knows beyond its steps.
#[derive(Clone, Debug, Default)]
pub(super) struct Views {
    /// Lists of state variables and inputs, one for each variable. A step is taken only where each
    /// list, too, holds a state that can be reached in no more steps.
    pub others: Vec<Vec<Term>>,
    /// Reachable states. A simulation would not find them, as it cannot keep that condition.
    pub samples: Vec<Vec<Number>>,
}

impl System {
    /// A system without hints.
    pub fn new(
        variables: Vec<Variable>,
        start: Action,
        actions: Vec<Action>,
        targets: usize,
    ) -> Self {
        Self {
            variables,
            start,
            actions,
            targets,
            hints: Vec::new(),
            concurrency: None,
            views: Views::default(),
            mixed: OnceLock::new(),
        }
    }

    /// The start, then the actions. A [`Move`] names its action by its position here.
    pub(super) fn all_actions(&self) -> impl Iterator<Item = &Action> {
        [&self.start].into_iter().chain(&self.actions)
    }

    pub(super) fn action(&self, position: usize) -> &Action {
        position.checked_sub(1).map_or(&self.start, |index| &self.actions[index])
    }

    pub(crate) fn state(&self) -> Vec<Term> {
        self.variables.iter().map(|variable| variable.term.clone()).collect()
    }

    pub(super) fn positions(&self) -> FxHashMap<Term, usize> {
        self.state().into_iter().zip(0..).collect()
    }

    pub(super) fn inputs(&self) -> impl Iterator<Item = &Variable> {
        self.all_actions().flat_map(|action| &action.inputs)
    }

    /// Each variable with each value that an action gives it.
    pub(super) fn updates(&self) -> impl Iterator<Item = (&Term, &Term)> {
        let updates = self.all_actions().flat_map(|action| &action.updates);
        updates.map(|(at, value)| (&self.variables[*at].term, value))
    }

    /// Whether an action may give a variable without a range a value that no variable had before.
    pub fn invents_values(&self, action: &Action) -> bool {
        let state = self.positions();
        let is_data = |at: &usize| {
            self.variables[*at].range.is_none() && self.variables[*at].role != Role::Clock
        };
        let mut pending =
            Vec::from_iter(action.updates.iter().filter(|it| is_data(&it.0)).map(|it| &it.1));
        let mut seen = FxHashSet::default();
        while let Some(term) = pending.pop() {
            match term.op() {
                _ if !seen.insert(term) => {}
                Op::Ite | Op::Case(_) => pending.extend(&term.args()[1..]),
                Op::Number(_) => {}
                _ if state.get(term).is_some_and(|at| self.variables[*at].role != Role::Clock) => {}
                _ => return true,
            }
        }
        false
    }

    /// The distinct terms in the actions.
    pub(crate) fn terms(&self) -> Vec<&Term> {
        Term::subterms(self.all_actions().flat_map(Action::terms))
    }

    /// The solver that suits the system's arithmetic. It assumes the ranges that have few values.
    pub(super) fn solver(&self, budget: &Budget) -> Smt {
        let is_linear = |term: &&Term| match term.op() {
            Op::Mul | Op::Select | Op::Store | Op::Same => false,
            Op::Div | Op::Mod => term.args()[1].as_number().is_some(),
            _ => true,
        };
        self.restricted(match self.terms().iter().all(is_linear) {
            true => Smt::for_linear_search(budget),
            false => Smt::new(budget),
        })
    }

    pub(super) fn restricted(&self, mut smt: Smt) -> Smt {
        self.restrict(&mut smt, Term::clone);
        smt
    }

    /// Lets the solver assume the ranges that have few values, of variables under other names.
    pub(super) fn restrict(&self, smt: &mut Smt, renamed: impl Fn(&Term) -> Term) {
        let all = || self.variables.iter().chain(self.inputs());
        let mixed = self.mixed.get_or_init(|| {
            let mut flows = self.flows();
            let wide = all().filter(|it| it.few_values().is_none());
            let wide: FxHashSet<usize> = wide.map(|it| flows.class_of(&it.term)).collect();
            let mixed = all()
                .filter(|it| it.values() != Some(2) && wide.contains(&flows.class_of(&it.term)));
            mixed.map(|it| it.term.clone()).collect()
        });
        for variable in all().filter(|it| !mixed.contains(&it.term)) {
            if let Some(values) = variable.few_values() {
                smt.restrict(&renamed(&variable.term), values);
            }
        }
    }

    pub(super) fn flows(&self) -> Flows<'_> {
        Flows::new(self.terms(), self.updates())
    }

    pub(super) fn has_arrays(&self) -> bool {
        self.variables.iter().chain(self.inputs()).any(|variable| variable.term.is_array())
    }

    /// Whether it is an abstraction that only lemmas about each view are likely to prove.
    pub(super) fn has_many_views(&self) -> bool {
        const FEW_VIEWS: usize = 7;
        self.views.others.len() > FEW_VIEWS
    }

    /// That a formula about the state holds of every other view.
    pub(super) fn in_other_views(&self, formula: &Term) -> Term {
        let renaming = |view: &Vec<Term>| self.state().into_iter().zip(view.clone()).collect();
        Term::all(
            self.views.others.iter().map(renaming).map(|mut it: Substitution| it.apply(formula)),
        )
    }

    /// The system whose steps assume an invariant of their other views. An invariant that is
    /// inductive there holds here, by induction on the number of steps.
    pub(super) fn assuming(&self, invariant: impl FnOnce() -> Term) -> Cow<'_, Self> {
        let mut system = Cow::Borrowed(self);
        if !self.views.others.is_empty() {
            let known = self.in_other_views(&invariant());
            system.to_mut().actions.iter_mut().for_each(|it| it.allowed = it.allowed.and(&known));
        }
        system
    }

    pub(super) fn counts_every_step(&self) -> bool {
        self.actions.iter().all(|action| action.counts)
    }

    /// That every variable is within its range.
    pub(super) fn in_range(&self) -> Term {
        Term::all(self.variables.iter().map(|variable| variable.admits(&variable.term)))
    }

    /// The same runs, without variables that never change or that no condition depends on.
    ///
    /// The variables that stay are updated from each other and the inputs alone, and no condition
    /// reads any other. Actions and inputs keep their places, so both systems have the same witnesses.
    pub fn reduced(&self) -> Self {
        if !self.views.others.is_empty() {
            return self.clone();
        }
        let changes = |(at, value): &&(usize, Term)| *value != self.variables[*at].term;
        let updates = self.actions.iter().flat_map(|action| action.updates.iter().filter(changes));
        let changing: FxHashSet<usize> = updates.map(|update| update.0).collect();
        let constant =
            |(at, value): &&(usize, Term)| !changing.contains(at) && value.as_number().is_some();
        let constants = self.start.updates.iter().filter(constant);
        let mut folding: Substitution = constants
            .map(|(at, value)| (self.variables[*at].term.clone(), value.clone()))
            .collect();
        let mut actions: Vec<Action> =
            self.all_actions().map(|a| a.substituted(&mut folding)).collect();

        let cone = self.cone(&actions);
        let kept: Vec<usize> = (0..self.variables.len())
            .filter(|at| cone.contains(&self.variables[*at].term))
            .collect();
        for action in &mut actions {
            action.updates.retain_mut(|(at, value)| {
                let position =
                    kept.binary_search(at).ok().filter(|_| *value != self.variables[*at].term);
                position.inspect(|position| *at = *position).is_some()
            });
        }
        let within = |hint: &Term| Term::variables([hint]).iter().all(|it| cone.contains(*it));
        Self {
            variables: kept.iter().map(|at| self.variables[*at].clone()).collect(),
            start: actions.remove(0),
            actions,
            targets: self.targets,
            hints: self.hints.iter().map(|hint| folding.apply(hint)).filter(within).collect(),
            concurrency: self.concurrency.clone(),
            views: Views::default(),
            mixed: OnceLock::new(),
        }
    }

    /// The terms that some condition depends on, now or in a later step.
    fn cone(&self, actions: &[Action]) -> FxHashSet<Term> {
        let mut sources: FxHashMap<&Term, Vec<&Term>> = FxHashMap::default();
        for (at, value) in actions.iter().flat_map(|action| &action.updates) {
            sources.entry(&self.variables[*at].term).or_default().push(value);
        }
        let mut pending: Vec<&Term> = actions.iter().flat_map(Action::conditions).collect();
        let mut cone = FxHashSet::default();
        while let Some(term) = pending.pop() {
            if cone.insert(term.clone()) {
                pending.extend(term.args().iter().chain(sources.remove(term).unwrap_or_default()));
            }
        }
        cone
    }

    /// The same runs with one target, which stands for any of the given ones.
    pub(super) fn aimed_at(&self, targets: &[TargetId]) -> Self {
        let (mut system, targets) = (self.clone(), targets.iter().copied().collect());
        for action in [&mut system.start].into_iter().chain(&mut system.actions) {
            action.hits = vec![(TargetId(0), action.hits_any(&targets))];
        }
        // A queue's overflow may no longer be a target.
        let concurrency = self
            .concurrency
            .as_deref()
            .map(|it| Concurrency { queues: Vec::new(), ..it.clone() }.into());
        Self { targets: 1, concurrency, ..system }
    }

    /// The runs in which at most `limit` steps count.
    pub(super) fn bounded(&self, limit: usize) -> Self {
        let (mut system, at) = (self.clone(), self.variables.len());
        let (count, last) = (Term::var("#count", Sort::Int), Number::from(limit as i64));
        system.start.updates.push((at, Term::int(0)));
        for action in system.actions.iter_mut().filter(|action| action.counts) {
            action.allowed = action.allowed.and(&count.lt(&Term::int(limit as i64)));
            action.updates.push((at, &count + &Term::int(1)));
        }
        let range = Some((Number::ZERO, last));
        system.variables.push(Variable { term: count, range, role: Role::Steps });
        system
    }
}

/// An action with values for its inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    /// 0 for the start, and `1 + i` for `actions[i]`.
    pub action: usize,
    /// One value for each input of the action.
    pub inputs: Vec<Number>,
}

/// A run whose last move reaches a target. Witnesses found on one run share its moves.
#[derive(Clone, Debug)]
pub struct Witness {
    run: Arc<[Move]>,
    length: usize,
    /// It is known that no witness has fewer moves that count.
    pub shortest: bool,
}

impl Witness {
    pub(super) fn new(moves: Vec<Move>, shortest: bool) -> Self {
        Self { length: moves.len(), run: moves.into(), shortest }
    }

    pub(super) fn prefix(&self, length: usize) -> Self {
        Self { run: self.run.clone(), length, shortest: false }
    }

    /// The start, then the steps.
    pub fn moves(&self) -> &[Move] {
        &self.run[..self.length]
    }

    pub(super) fn cost(&self, system: &System) -> usize {
        self.moves().iter().filter(|step| system.action(step.action).counts).count()
    }
}
