//! Responses as questions of safety.
//!
//! Both monitors guess the moment at which the premise holds and the goal never follows. From then on
//! they allow only steps that keep the goal away.

use super::response::{Liveness, Response};
use crate::reach::{Action, Move, Role, System, TargetId, Variable};
use crate::{Number, Sort, Term};

/// How many laps a run may complete, where a lap meets every condition of fairness once.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    Constant(i64),
    /// So many, times the size of the unbounded integers at the moment of the guess.
    Counters(i64),
}

impl Bound {
    pub fn laps(self) -> i64 {
        let (Self::Constant(laps) | Self::Counters(laps)) = self;
        laps
    }

    pub fn doubled(self) -> Self {
        match self {
            Self::Constant(laps) => Self::Constant(2 * laps),
            Self::Counters(laps) => Self::Counters(2 * laps),
        }
    }
}

/// A variable of a monitor.
#[derive(Clone)]
struct Ghost(usize, Term);

impl Ghost {
    fn is(&self, value: usize) -> Term {
        self.1.equals(&Term::int(value as i64))
    }

    fn becomes(&self, value: usize) -> (usize, Term) {
        (self.0, Term::int(value as i64))
    }

    fn raised_if(&self, condition: &Term) -> (usize, Term) {
        (self.0, condition.ite(&Term::int(1), &self.1))
    }
}

struct Monitor<'m> {
    model: &'m System,
    system: System,
    /// 0 before the guess.
    phase: Ghost,
}

impl<'m> Monitor<'m> {
    /// The guess is the first action after the model's.
    fn new(model: &'m System, response: &Response) -> Self {
        let mut monitor = Self { model, system: model.clone(), phase: Ghost(0, Term::int(0)) };
        monitor.phase = monitor.add("phase", Some(2), Role::Control);
        let is_raised = model.actions.iter().any(|it| !it.hit(response.raised).is_false());
        let raised = is_raised.then(|| monitor.add("raised", Some(1), Role::Scalar));
        let (is_free, system) = (monitor.phase.is(0), &mut monitor.system);
        system.start.hits.clear();
        for action in &mut system.actions {
            let keeps_away = response.goal.or(&action.hit(response.served)).not();
            action.allowed = action.allowed.and(&is_free.or(&keeps_away));
            let value = action.hit(response.raised).ite(&Term::int(1), &Term::int(0));
            action.updates.extend(raised.iter().map(|it| (it.0, value.clone())));
            action.hits.clear();
        }
        let premise = raised.iter().fold(response.premise.clone(), |all, it| all.or(&it.is(1)));
        let guess = Term::all([is_free, premise, response.goal.not()]);
        system.actions.push(Action::ghost(guess, vec![monitor.phase.becomes(1)]));
        system.targets = 1;
        monitor
    }

    fn add(&mut self, name: &str, last: Option<usize>, role: Role) -> Ghost {
        let range = last.map(|last| (Number::ZERO, (last as i64).into()));
        self.declare(Variable { term: Term::var(&format!("#{name}"), Sort::Int), range, role })
    }

    fn declare(&mut self, variable: Variable) -> Ghost {
        let (at, first) =
            (self.system.variables.len(), variable.range.as_ref().map(|it| it.0.clone()));
        self.system
            .start
            .updates
            .push((at, Term::number(first.unwrap_or_default(), variable.term.sort())));
        self.system.variables.push(variable);
        Ghost(at, self.system.variables[at].term.clone())
    }

    /// Each of the model's actions, with the monitor's copy of it.
    fn actions(&mut self) -> impl Iterator<Item = (&'m Action, &mut Action)> {
        self.model.actions.iter().zip(&mut self.system.actions)
    }
}

/// The variables that some condition depends on.
fn relevant(system: &System, response: &Response) -> Vec<Variable> {
    let mut observed = system.clone();
    let formulas = [&response.premise, &response.goal]
        .into_iter()
        .chain(response.fairness.iter().map(|it| &it.or_where));
    observed.actions.extend(formulas.map(|it| Action::observer(vec![(TargetId(0), it.clone())])));
    observed.reduced().variables
}

fn counters(system: &System, response: &Response) -> Vec<Term> {
    let all = relevant(system, response).into_iter();
    all.filter(|it| it.range.is_none() && it.term.sort() == Sort::Int).map(|it| it.term).collect()
}

pub(super) fn has_counters(system: &System, response: &Response) -> bool {
    !counters(system, response).is_empty()
}

/// k-liveness (Claessen and Sörensson): the target is more laps than the bound. A fair run that
/// breaks the response completes any number of them, so a proof here is one of the response.
pub(super) fn counting(system: &System, response: &Response, bound: Bound) -> System {
    let (mut monitor, fairness) = (Monitor::new(system, response), &response.fairness);
    let next = monitor.add("next", Some(fairness.len()), Role::Control);
    let left = monitor.add(
        "laps",
        matches!(bound, Bound::Constant(_)).then_some(bound.laps() as usize),
        Role::Scalar,
    );
    let size = |it: Term| (Number::from(bound.laps()), it.ge(&Term::int(0)).ite(&it, &-&it));
    let more = if let Bound::Counters(_) = bound { counters(system, response) } else { Vec::new() };
    let laps = &Term::int(bound.laps()) + &Term::sum(more.into_iter().map(size));
    monitor.system.actions[system.actions.len()].updates.push((left.0, laps));
    let is_on = monitor.phase.is(1).and(&response.goal.not());
    let advanced = |meets: &dyn Fn(usize) -> Term| {
        let arm =
            |at: usize| (at as i64, is_on.and(&meets(at)).ite(&Term::int(at as i64 + 1), &next.1));
        (next.0, next.1.case((0..fairness.len()).map(arm), &next.1))
    };
    for (own, action) in monitor.actions() {
        action.updates.push(advanced(&|at| own.hit(fairness[at].meets)));
    }
    let rests = advanced(&|at| fairness[at].or_where.clone());
    monitor.system.actions.push(Action::ghost(is_on.clone(), vec![rests]));
    for (at, demands) in fairness.iter().enumerate().filter_map(|(at, it)| Some((at, it.demands?)))
    {
        // A run that does not meet it without end has a last demand, after which it may be waived.
        let waived = monitor.add(&format!("waived{at}"), Some(1), Role::Scalar);
        for (own, action) in monitor.actions() {
            action.allowed = action.allowed.and(&waived.is(1).and(&own.hit(demands)).not());
        }
        let updates = vec![waived.becomes(1), next.becomes(at + 1)];
        monitor.system.actions.push(Action::ghost(is_on.and(&next.is(at)), updates));
    }
    let (is_lap, one) = (is_on.and(&next.is(fairness.len())), Term::int(1));
    let lap = Action::ghost(
        is_lap.and(&left.1.gt(&one)),
        vec![next.becomes(0), (left.0, &left.1 - &one)],
    );
    monitor
        .system
        .actions
        .extend([lap, Action::observer(vec![(TargetId(0), is_lap.and(&left.1.le(&one)))])]);
    monitor.system
}

/// Biere, Artho and Schuppan: the target is a fair way back to a state that was saved.
pub(super) fn saving(system: &System, response: &Response) -> System {
    let mut monitor = Monitor::new(system, response);
    let (phase, mut closes) = (monitor.phase.clone(), vec![response.goal.not()]);
    let mut save = Action::ghost(phase.is(1), vec![phase.becomes(2)]);
    for (at, Variable { term, range, role }) in relevant(system, response).into_iter().enumerate() {
        let role = if role == Role::Clock { role } else { Role::Scalar };
        let copy = monitor.declare(Variable {
            term: Term::var(&format!("#saved{at}"), term.sort()),
            range,
            role,
        });
        let stale = response
            .stale
            .iter()
            .filter(|it| it.0 == term)
            .map(|it| it.1.and(&it.1.with(&term, &copy.1)));
        closes.push(Term::any(stale.chain([copy.1.equals(&term)])));
        save.updates.push((copy.0, term));
    }
    for (at, fairness) in response.fairness.iter().enumerate() {
        let met = monitor.add(&format!("met{at}"), Some(1), Role::Scalar);
        let demanded = fairness
            .demands
            .map(|it| (it, monitor.add(&format!("demanded{at}"), Some(1), Role::Scalar)));
        for (own, action) in monitor.actions() {
            action.updates.push(
                met.raised_if(&phase.is(2).and(&own.hit(fairness.meets).or(&fairness.or_where))),
            );
            action.updates.extend(
                demanded.iter().map(|(it, flag)| flag.raised_if(&phase.is(2).and(&own.hit(*it)))),
            );
        }
        closes.push(Term::any(
            demanded.map(|it| it.1.is(0)).into_iter().chain([met.is(1), fairness.or_where.clone()]),
        ));
    }
    let close = Action::observer(vec![(TargetId(0), phase.is(2).and(&Term::all(closes)))]);
    monitor.system.actions.extend([save, close]);
    monitor.system
}

/// The model's own moves in a witness of [`saving`].
pub(super) fn lasso(system: &System, moves: &[Move]) -> Liveness {
    let own = |moves: &[Move]| {
        Vec::from_iter(moves.iter().filter(|it| it.action <= system.actions.len()).cloned())
    };
    let saved =
        moves.iter().position(|it| it.action == system.actions.len() + 2).unwrap_or(moves.len());
    Liveness::Lasso(own(moves), own(&moves[..saved]).len())
}
