//! The configurations in which a model is deadlocked.
//!
//! That a step is possible for some arguments is shown by trying values, which may miss one. The
//! formula therefore holds in every deadlock, and perhaps elsewhere, so a witness must be confirmed.

use distinguo_solvers::reach::Family;
use distinguo_solvers::{Sort, Term};

use super::choices::{MOST_TEST_POINTS, is_of_type, some_solution};
use super::data::has_distinct_keys;
use super::executor::Executor;
use super::frame::Frame;
use super::layout::sort;
use super::store::Place;
use crate::ids::Id;
use crate::model::{Machine, Signature, StateId, Transition, Trigger, Type};

type Unknowns = Vec<(Type, Term)>;

fn unknowns(signature: &Signature) -> (Unknowns, Vec<Term>) {
    let cell = |(at, ty): (usize, &Type)| Term::var(&format!("#any{at}"), sort(ty));
    let cells = Vec::from_iter(signature.cells().enumerate().map(cell));
    (signature.cells().cloned().zip(cells.clone()).collect(), cells)
}

/// Whether the machine can always take a step in this state, as its transitions show at a glance.
fn is_lively(machine: &Machine, state: StateId) -> bool {
    let is_open = |it: &Transition| match it.trigger {
        _ if it.at.is_some() || it.guard.is_some() => false,
        Trigger::Input(_) => true,
        Trigger::Otherwise => !machine.inputs.is_empty(),
        Trigger::Action(_) => !it.may,
        Trigger::After | Trigger::Expiry(_) => false,
    };
    machine.states[state].transitions.iter().any(|id| is_open(&machine.transitions[*id]))
}

impl Executor<'_> {
    pub fn deadlock(&mut self) -> Term {
        let Some(only) = self
            .instances
            .first()
            .filter(|it| self.instances.len() == 1 && it.machine.nested().is_none())
        else {
            let machines = self.instances.iter().filter(|it| it.machine.is_written());
            let is_final = machines.map(|it| match it.machine.nested() {
                Some(chart) => {
                    Frame::new(self, it, Id::new(0), &[]).formula(&chart.may_stop(Id::new(0)))
                }
                None => {
                    self.by_state(it, &|frame| Term::bool(it.machine.states[frame.state].is_final))
                }
            });
            return Term::all(Vec::from_iter(is_final)).not().and(&self.can_move().not());
        };
        let (machine, place) = (only.machine, Place::State(only.layout.state));
        let doubtful = machine
            .states
            .ids()
            .filter(|it| !machine.states[*it].is_final && !is_lively(machine, *it));
        let arms = Vec::from_iter(doubtful.map(|state| {
            let (key, mark) = (state.index() as i64, self.store.mark());
            self.store.set(place, Term::int(key));
            let is_stuck = self.can_move().not();
            self.store.undo(mark);
            (key, is_stuck)
        }));
        self.store.get(place).case(arms, &Term::bool(false))
    }

    /// That an input is specified, or an action, a delivery or a timeout possible, now or later.
    fn can_move(&mut self) -> Term {
        let timeouts = self.timeouts(|it| it.machine.is_written());
        let is_running = |left: &Term| left.gt(&Term::int(0));
        let (delay, mark) = (Term::var("#later", Sort::Real), self.store.mark());
        let is_short = timeouts.iter().map(|left| is_running(left).implies(&delay.lt(left)));
        let is_wait = Term::all(is_short.chain([delay.ge(&Term::int(0))]));
        let mut ways = Vec::new();
        if let Some(first) = timeouts
            .iter()
            .cloned()
            .reduce(|a, b| is_running(&b).and(&is_running(&a).implies(&b.lt(&a))).ite(&b, &a))
        {
            let (specified, choices) = self.specified(&|executor| executor.wait(&first));
            ways.push(is_running(&first).and(&self.exists(specified, &choices)));
        }
        self.pass(&delay);
        self.store.set(Place::Alive, Term::bool(true));
        self.store.set(Place::Blocked, Term::bool(false));
        let mut add = |executor: &mut Self, mut holds: Term, mut unknowns: Unknowns| {
            if Term::variables([&holds]).contains(&&delay) {
                holds = holds.and(&is_wait);
                unknowns.push((Type::Real, delay.clone()));
            }
            ways.push(executor.exists(holds, &unknowns));
        };
        for instance in self.instances {
            if let Some(channel) = instance.machine.channel().filter(|it| it.delay.is_some()) {
                let is_used =
                    Frame::new(self, instance, Id::new(0), &[]).formula(&channel.is_used(0));
                add(self, is_used, Vec::new());
                continue;
            }
            for (action, signature) in instance.machine.actions.entries() {
                let (unknowns, cells) = unknowns(signature);
                let Some(enabled) = instance.machine.forced(action) else { continue };
                let enabled = Frame::new(self, instance, Id::new(0), &cells).quietly(&enabled);
                let is_value = has_distinct_keys(&mut self.vocabulary.texts, &cells, signature);
                add(self, enabled.and(&is_value), unknowns);
            }
        }
        for signature in self.instances[0].machine.inputs.iter() {
            let (mut unknowns, cells) = unknowns(signature);
            self.post.ranges = unknowns.iter().map(|(ty, cell)| is_of_type(cell, ty)).collect();
            let (specified, choices) =
                self.specified(&|executor| executor.input(signature, &cells));
            let periods =
                unknowns.iter().filter(|it| it.0 == Type::Period).map(|it| it.1.gt(&Term::int(0)));
            let is_value = Term::all(periods.chain([has_distinct_keys(
                &mut self.vocabulary.texts,
                &cells,
                signature,
            )]));
            unknowns.extend(choices);
            add(self, specified.and(&is_value), unknowns);
        }
        self.store.undo(mark);
        Term::any(ways)
    }

    /// That the step is specified, and the choices that this depends on. It leaves no trace.
    fn specified(&mut self, step: &dyn Fn(&mut Self)) -> (Term, Unknowns) {
        let mark = self.store.mark();
        step(self);
        let [unspecified, blocked] =
            [Place::Unspecified, Place::Blocked].map(|it| self.store.get(it));
        self.store.undo(mark);
        self.emitted.iter_mut().for_each(Vec::clear);
        let choices =
            Vec::from_iter(self.pool.iter().map(|(ty, it)| (ty.clone(), it.term.clone())));
        let read = Term::variables([&unspecified]);
        match choices.iter().any(|choice| read.contains(&&choice.1)) {
            true => (unspecified.or(&blocked).not(), choices),
            false => (unspecified.not(), Vec::new()),
        }
    }

    /// A formula without the unknowns that holds only if the condition does for some of their values.
    fn exists(&mut self, mut condition: Term, unknowns: &[(Type, Term)]) -> Term {
        let is_general = !self.model.open_sizes().is_empty();
        let (ranging, others): (Vec<_>, Vec<_>) =
            unknowns.iter().partition(|it| is_general && it.0 == Type::Int);
        let (types, terms): (Vec<&Type>, Vec<Term>) =
            others.iter().map(|it| (&it.0, it.1.clone())).unzip();
        if self.budget.is_spent() {
            return Term::bool(false);
        }
        condition = some_solution(condition, &terms, &types, &mut { MOST_TEST_POINTS });
        for (_, unknown) in ranging {
            self.vocabulary.binders += 1;
            let index = Family::bound(self.vocabulary.binders);
            condition = index.for_all(&condition.with(unknown, &index).not()).not();
        }
        condition
    }
}
