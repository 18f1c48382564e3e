//! One symbolic step of a model: the start, an input or an action.

use distinguo_solvers::Term;

use super::data::{accept, has_distinct_keys};
use super::executor::Executor;
use super::frame::Frame;
use super::instance::Instance;
use super::store::{Changes, Place};
use crate::ids::Id;
use crate::model::{ActionId, ComponentId, Expr, Signature, StateId, Trigger, Type};

impl<'e> Executor<'e> {
    pub fn initialise(&mut self) {
        for instance in self.instances {
            Frame::new(self, instance, instance.machine.initial, &[]).initialise();
        }
        for instance in self.instances {
            self.send(instance, None);
            self.model.completed_by(instance.id).inspect(|last| self.drain(Some(*last)));
        }
        self.settle(true);
    }

    pub fn input(&mut self, signature: &Signature, cells: &[Term]) {
        let first = &self.instances[0];
        let letter = self.letter(first, signature, cells, None);
        self.deliver(&letter);
        self.propagate(first);
    }

    pub fn action(&mut self, of: ComponentId, action: ActionId, cells: &[Term]) {
        let (signature, texts) =
            (&self.instances[of.index()].machine.actions[action], &mut self.vocabulary.texts);
        let (cells, is_value) = (
            accept(texts, cells, signature, signature).0,
            has_distinct_keys(texts, cells, signature),
        );
        self.block(&is_value.not());
        self.in_each_state(&self.instances[of.index()], &cells, &|frame| {
            frame.fire(Trigger::Action(action))
        });
        self.propagate(&self.instances[of.index()]);
    }

    /// Takes up to so many actions, as a matter of choice. One that would be unspecified is no choice.
    pub fn any_actions(&mut self, most: usize) {
        let own =
            |it: &'e Instance| it.machine.actions.entries().map(|(id, action)| (it.id, id, action));
        let actions: Vec<_> = self.instances.iter().flat_map(own).collect();
        let unspecified = self.store.get(Place::Unspecified);
        let mut goes_on = Term::bool(true);
        for _ in (0..most).filter(|_| !actions.is_empty()) {
            let chosen = self.choice(&Type::positions(actions.len() + 1), &Term::bool(true));
            let is_taken = chosen.gt(&Term::int(0));
            self.block(&is_taken.and(&goes_on.not()));
            goes_on = is_taken;
            self.switch(&chosen, 1..=actions.len() as i64, &mut |executor, key| {
                let (of, id, action) = actions[key as usize - 1];
                let cells: Vec<Term> =
                    action.cells().map(|ty| executor.choice(ty, &Term::bool(true))).collect();
                executor.action(of, id, &cells);
            });
        }
        self.store.set(Place::Unspecified, unspecified);
    }

    /// The question's conditions, as things stand. One whose evaluation is a fault is false.
    pub fn observe(&mut self) -> Vec<Term> {
        let conditions = self.conditions;
        let holds = |(of, condition): &(ComponentId, Expr)| {
            let instance = &self.instances[of.index()];
            Frame::new(self, instance, instance.machine.initial, &[]).quietly(condition)
        };
        conditions.iter().map(holds).collect()
    }

    /// A formula that depends on the component's state.
    pub fn by_state(
        &mut self,
        instance: &'e Instance<'e>,
        formula: &dyn Fn(&mut Frame) -> Term,
    ) -> Term {
        let selector = self.store.get(Place::State(instance.layout.state));
        let arm = |state: StateId| {
            (state.index() as i64, formula(&mut Frame::new(self, instance, state, &[])))
        };
        selector.case(instance.machine.states.ids().map(arm), &Term::bool(true))
    }

    /// Makes what was done since the mark depend on the condition.
    pub fn keep_where(&mut self, condition: Term, mark: usize) {
        let changes = self.store.undo(mark);
        self.store.join(vec![(condition, changes)]);
    }

    pub fn in_each_state(
        &mut self,
        instance: &'e Instance<'e>,
        args: &[Term],
        work: &dyn Fn(&mut Frame),
    ) {
        let selector = self.store.get(Place::State(instance.layout.state));
        let keys = instance.machine.states.ids().map(|state| state.index() as i64);
        self.switch(&selector, keys, &mut |executor, key| {
            work(&mut Frame::new(executor, instance, StateId::new(key as usize), args))
        });
    }

    pub fn switch(
        &mut self,
        selector: &Term,
        keys: impl Iterator<Item = i64>,
        work: &mut dyn FnMut(&mut Self, i64),
    ) {
        let budget = self.budget;
        let possible = keys
            .filter(|key| selector.as_number().is_none_or(|only| only.to_i64() == Some(*key)))
            .take_while(|_| !budget.is_spent());
        let branch = |key: i64| -> (i64, Changes) {
            let mark = self.store.mark();
            work(self, key);
            (key, self.store.undo(mark))
        };
        let branches = possible.map(branch).collect();
        self.store.join_cases(selector, branches);
    }
}
