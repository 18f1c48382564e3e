//! The runs of some models, and the targets that their steps reach.

use std::hash::Hash;
use std::rc::Rc;

use distinguo_solvers::reach::{self, Action, Family, Outcome, Role, TargetId, Variable};
use distinguo_solvers::{Budget, Number, Sort, Substitution, Term};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::options::{Effort, Evidence};
use crate::encode::{ActionKind, Encoding, Event, Question, Relation};
use crate::error::Result;
use crate::explore::{Mark, tolerance};
use crate::export::promela::Cuts;
use crate::ids::Id;
use crate::interpreter::Configuration;
use crate::model::{ComponentId, Model, StateId};

type Targets<T> = IndexSet<T, FxBuildHasher>;

#[derive(Clone)]
pub(crate) struct Query<T> {
    subjects: Rc<Subjects>,
    pub(super) encoding: Encoding,
    /// In the order of their [`TargetId`]s.
    pub(super) targets: Targets<T>,
    /// That a wait could go on for the tolerance, and still end that far from the next timeout.
    ends_clear: Term,
}

/// What a witness is replayed on.
struct Subjects {
    first: Model,
    second: Option<(Model, Relation)>,
    from: Vec<Configuration>,
    /// The engine knows the choices of the second model only, so that one runs alone.
    has_subsets: bool,
}

/// A variable that only watches the models. It starts at 0.
#[derive(Clone)]
pub(crate) struct Ghost {
    at: usize,
    term: Term,
}

impl<T: Clone + Eq + Hash> Query<T> {
    /// `watch` says which target an event reaches, if any; `targets` are there even if none does. A
    /// run ends with a fault, an unspecified step or a difference. `None` if the budget ran out.
    pub fn new(
        question: &Question,
        targets: impl IntoIterator<Item = T>,
        budget: &Budget,
        mut watch: impl FnMut(Event) -> Option<T>,
    ) -> Option<Self> {
        let mut targets: Targets<T> = targets.into_iter().collect();
        let mut number = |event| Some(TargetId(targets.insert_full(watch(event)?).0));
        let mut encoding = question.encode(budget, &mut number)?;
        encoding.system.targets = targets.len();
        let second = question.second.map(|(model, relation)| (model.clone(), relation));
        let subjects = Subjects {
            first: question.first.clone(),
            second,
            from: question.from.into(),
            has_subsets: question.subsets.is_some(),
        };
        Some(Self { subjects: subjects.into(), encoding, targets, ends_clear: Term::bool(true) })
    }

    /// [`Query::new`] for the runs whose steps keep the tolerance in the first model, and for
    /// equivalence in both. Only a last wait may end anywhere; see [`tolerance::joined`].
    pub fn keeping(
        tolerance: &Number,
        question: &Question,
        budget: &Budget,
        mut watch: impl FnMut(Event) -> Option<T>,
    ) -> Option<Self> {
        if tolerance.is_zero() {
            return Self::new(question, [], budget, watch);
        }
        let kept = if matches!(question.second, Some((_, Relation::Equivalent))) { 2 } else { 1 };
        let marked: Vec<_> =
            question.models().take(kept).map(|it| tolerance::marked(it, tolerance)).collect();
        let second = question
            .second
            .map(|(plain, relation)| (marked.get(1).map_or(plain, |it| it), relation));
        let question = Question { first: &marked[0], second, ..*question };
        let mut query = Query::new(&question, [], budget, |event| match event {
            Event::Marked(number) if Mark::of(number) == Mark::TooClose => Some(None),
            _ => watch(event).map(Some),
        })?;

        let (timeouts, zero) = (query.encoding.timeouts[..kept].concat(), Term::int(0));
        let none_within = |margin: Number| {
            let margin = Term::number(margin, Sort::Real);
            Term::all(timeouts.iter().map(|left| left.le(&zero).or(&left.ge(&margin))))
        };
        let clear = none_within(tolerance.clone());
        query.ends_clear = none_within(tolerance + tolerance);
        // How long the last timeout still keeps inputs away.
        let calm = query.ghost_clock("calm");
        Some(query.retarget([], |step| {
            step.reached()
                .filter_map(|(it, hit)| Some((it?, hit)))
                .for_each(|(it, hit)| step.reach(it, hit));
            if step.kind == ActionKind::Start {
                return;
            }
            let left = step.get(&calm);
            step.require(&step.reaches(&None).not());
            let Some(delay) = step.delay() else {
                return step.require(&Term::all([
                    clear.clone(),
                    step.after(&clear),
                    left.le(&zero),
                ]));
            };
            let fires = Term::any(timeouts.iter().map(|left| left.equals(&delay)));
            let rest = left.le(&delay).ite(&zero.widen(Sort::Real), &(&left - &delay));
            step.set(&calm, fires.ite(&Term::number(tolerance.clone(), Sort::Real), &rest));
        }))
    }

    /// The same runs with other targets. `rule` is shown the start and each kind of step once.
    pub fn retarget<U: Eq + Hash>(
        &self,
        targets: impl IntoIterator<Item = U>,
        mut rule: impl FnMut(&mut SymbolicStep<T, U>),
    ) -> Query<U> {
        let (mut encoding, mut targets) = (self.encoding.clone(), targets.into_iter().collect());
        let system = &mut encoding.system;
        let actions = [&mut system.start].into_iter().chain(&mut system.actions);
        for (action, kind) in actions.zip(self.encoding.kinds.iter().copied()) {
            let hits = std::mem::take(&mut action.hits).into();
            rule(&mut SymbolicStep { kind, query: self, hits, action, targets: &mut targets });
        }
        system.targets = targets.len();
        Query {
            subjects: self.subjects.clone(),
            encoding,
            targets,
            ends_clear: self.ends_clear.clone(),
        }
    }

    /// Adds a whole number that the rules keep between 0 and `last`. Proofs check that they do.
    pub fn ghost(&mut self, name: &str, last: usize) -> Ghost {
        self.add(name, Sort::Int, Some((Number::ZERO, (last as i64).into())), Role::Scalar)
    }

    /// The same, with an invariant of its own for each value.
    pub fn ghost_state(&mut self, name: &str, last: usize) -> Ghost {
        self.add(name, Sort::Int, Some((Number::ZERO, (last as i64).into())), Role::Control)
    }

    pub fn ghost_clock(&mut self, name: &str) -> Ghost {
        self.add(name, Sort::Real, None, Role::Clock)
    }

    fn add(
        &mut self,
        name: &str,
        sort: Sort,
        range: Option<(Number, Number)>,
        role: Role,
    ) -> Ghost {
        let system = &mut self.encoding.system;
        // No name in a model has this mark.
        let (term, at) = (Term::var(&format!("#{name}"), sort), system.variables.len());
        system.variables.push(Variable { term: term.clone(), range, role });
        system.start.updates.push((at, Term::number(Number::ZERO, sort)));
        Ghost { at, term }
    }

    /// The question's lemmas, which the provers then try as invariants.
    pub fn suggest_lemmas(&mut self) -> Vec<Term> {
        self.encoding.system.hints.extend(self.encoding.lemmas.clone());
        self.encoding.lemmas.clone()
    }

    /// For general models: the evidence that no target can be reached at any size, if it is found.
    pub fn prove_for_all_sizes(self, effort: &Effort) -> Option<Evidence> {
        let Encoding { system, lengths, .. } = self.encoding;
        let solution = Family { system, lengths }.prove(&effort.search())?;
        let Outcome::Unreachable(method) = solution.outcomes[0] else { return None };
        let certificate = solution.certificate.map(|script| script.to_string());
        Some(Evidence { methods: vec![method.to_string()], certificate, ..Evidence::default() })
    }

    /// The question's conditions, as formulas over the configuration.
    pub fn conditions(&self) -> &[Term] {
        &self.encoding.conditions
    }

    /// If the question asks for it, a formula that holds in each deadlock, and perhaps elsewhere.
    pub fn deadlock(&self) -> Term {
        self.encoding.deadlock.clone()
    }

    /// The provers try this as an invariant.
    pub fn suggest(&mut self, invariant: Term) {
        self.encoding.system.hints.push(invariant);
    }

    /// Each configuration in which the condition holds reaches the target, by one more step that
    /// does nothing. It gives that step's position, unless there is no such configuration.
    pub fn observe(&mut self, target: T, condition: Term, counts: bool) -> Option<usize> {
        let (id, system) =
            (TargetId(self.targets.insert_full(target).0), &mut self.encoding.system);
        system.targets = self.targets.len();
        (!condition.is_false()).then(|| {
            system.actions.push(Action { counts, ..Action::observer(vec![(id, condition)]) });
            self.encoding.kinds.push(ActionKind::Ghost);
            system.actions.len() - 1
        })
    }

    /// Lets the provers look for one invariant for each value of a param.
    pub fn split_by(&mut self, param: &str) {
        if let Some(at) = self.encoding.param(param) {
            self.encoding.system.variables[at].role = Role::Control;
        }
    }

    /// That a component of the first model is in the state before a step.
    pub fn is_in(&self, component: ComponentId, state: StateId) -> Term {
        self.encoding.states[component].equals(&Term::int(state.index() as i64))
    }

    /// The state clock of a component of the first model before a step.
    pub fn clock(&self, component: ComponentId) -> Term {
        self.encoding.clocks[component].clone()
    }

    /// Promela that breaks an assertion where a target is reached, and the ways in which it is narrower.
    pub fn promela(&self, cuts: Cuts) -> Result<(String, Vec<String>)> {
        super::promela::print(&Vec::from_iter(self.question().models()), &self.encoding, cuts)
    }

    /// Horn clauses that are `sat` exactly if no target can be reached.
    pub fn horn_clauses(&self) -> String {
        reach::horn_clauses(&self.encoding.system)
    }

    /// What a witness is replayed on.
    pub(super) fn replayed(&self) -> Question<'_> {
        match &self.subjects.second {
            Some((second, _)) if self.subjects.has_subsets => Question::about(second),
            _ => self.question(),
        }
    }

    pub(super) fn question(&self) -> Question<'_> {
        let Subjects { first, second, from, .. } = &*self.subjects;
        let second = second.as_ref().map(|(model, relation)| (model, *relation));
        Question { second, from, ..Question::about(first) }
    }
}

/// All steps of one kind, as terms over the configuration before the step and its arguments. The
/// start has no configuration before it, so its terms may come only from these methods.
pub(crate) struct SymbolicStep<'s, T, U> {
    pub kind: ActionKind,
    query: &'s Query<T>,
    hits: Rc<[(TargetId, Term)]>,
    action: &'s mut Action,
    targets: &'s mut Targets<U>,
}

impl<'s, T: Clone + Eq + Hash, U: Eq + Hash> SymbolicStep<'s, T, U> {
    /// That the step reaches an old target, whether or not it completes.
    pub fn reaches(&self, target: &T) -> Term {
        let id = self.query.targets.get_index_of(target).map(TargetId);
        Term::any(self.hits.iter().filter(|hit| Some(hit.0) == id).map(|hit| hit.1.clone()))
    }

    /// The old targets that it may reach, each with the condition.
    pub fn reached(&self) -> impl Iterator<Item = (T, Term)> + use<'s, T, U> {
        let (hits, targets) = (self.hits.clone(), &self.query.targets);
        (0..hits.len()).map(move |at| (targets[hits[at].0.0].clone(), hits[at].1.clone()))
    }

    /// That the run can go on after the step.
    pub fn completes(&self) -> Term {
        self.action.proceeds.clone()
    }

    /// Each moment of the step at which the question's conditions are looked at: that the step gets so
    /// far, and their values then. The last is its end.
    pub fn moments(&self) -> Vec<(Term, Vec<Term>)> {
        let Encoding { interim, conditions, .. } = &self.query.encoding;
        let end = (self.completes(), conditions.iter().map(|it| self.after(it)).collect());
        interim.iter().filter(|_| self.kind == ActionKind::Wait).cloned().chain([end]).collect()
    }

    /// The cells of an input's message.
    pub fn args(&self) -> impl Iterator<Item = Term> {
        self.action.inputs.iter().map(|input| input.term.clone())
    }

    pub fn delay(&self) -> Option<Term> {
        self.args().next().filter(|_| self.kind == ActionKind::Wait)
    }

    /// That a test can end with this step and keep the tolerance.
    pub fn can_end_test(&self) -> Term {
        self.delay().map_or(Term::bool(true), |_| self.after(&self.query.ends_clear))
    }

    /// A param that is not fixed.
    pub fn param(&self, name: &str) -> Option<Term> {
        let system = &self.query.encoding.system;
        let all =
            if self.kind == ActionKind::Start { &system.start.inputs } else { &system.variables };
        Some(all[self.query.encoding.param(name)?].term.clone())
    }

    pub fn get(&self, ghost: &Ghost) -> Term {
        match self.kind {
            ActionKind::Start => Term::number(Number::ZERO, ghost.term.sort()),
            _ => ghost.term.clone(),
        }
    }

    pub fn set(&mut self, ghost: &Ghost, value: Term) {
        self.action.updates.retain(|update| update.0 != ghost.at);
        self.action.updates.extend((value != ghost.term).then_some((ghost.at, value)));
    }

    /// The step reaches a new target where the condition holds. Name each target once.
    pub fn reach(&mut self, target: U, condition: Term) {
        if !condition.is_false() {
            self.action.hits.push((TargetId(self.targets.insert_full(target).0), condition));
        }
    }

    /// The step exists only where the condition holds.
    pub fn require(&mut self, condition: &Term) {
        self.action.allowed = self.action.allowed.and(condition);
    }

    /// The run ends with the step unless the condition holds.
    pub fn continue_if(&mut self, condition: &Term) {
        self.action.proceeds = self.action.proceeds.and(condition);
    }

    /// The least and the greatest value that is tried for each cell of an input, where there are
    /// such. The model's terms assume its own types, so a run must end where a cell is outside.
    pub fn ranges(&mut self) -> impl Iterator<Item = Option<&mut (Number, Number)>> {
        self.action.inputs.iter_mut().map(|input| input.range.as_mut())
    }

    /// That a condition on the models' configuration holds after the step.
    pub fn after(&self, condition: &Term) -> Term {
        let variables = &self.query.encoding.system.variables;
        let updated = |(at, value): &(usize, Term)| (variables[*at].term.clone(), value.clone());
        self.action.updates.iter().map(updated).collect::<Substitution>().apply(condition)
    }
}
