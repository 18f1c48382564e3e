//! Choosing and taking a transition of one machine, symbolically.

use distinguo_solvers::Term;

use super::Event;
use super::frame::Frame;
use super::instance::Instance;
use super::layout::places;
use super::live_variables::{Variables, add_writes};
use super::values::constant;
use crate::ids::Id;
use crate::interpreter::FaultKind;
use crate::model::{Expr, ExprKind, TransitionId, Trigger, Type, VarId};

impl Frame<'_, '_> {
    pub fn initialise(&mut self) {
        let (machine, layout) = (self.instance.machine, &self.instance.layout);
        self.set(layout.state, Term::int(machine.initial.index() as i64));
        for (id, variable) in machine.variables.entries() {
            let values = variable.initial.iter().cycle().take(places(machine, id));
            for (at, value) in (layout.cells[id]..).zip(values) {
                let value =
                    self.checked(value, &variable.field.ty, FaultKind::Range, variable.span);
                self.set(at, value);
            }
        }
        self.run(&machine.init.statements);
        self.restart_clock();
        self.check_invariants(&|_, _| !machine.is_system());
        self.forget(Variables::repeat(true, machine.variables.len()));
    }

    /// Takes the one transition that the trigger enables in the frame's state.
    pub fn fire(&mut self, trigger: Trigger) {
        let (instance, state, side) = (self.instance, self.state, self.executor.side);
        for (index, condition) in instance.probes.get(&(state, trigger)).into_iter().flatten() {
            let holds = self.quietly(condition);
            self.executor.note(Event::Probe(*index), &holds);
        }
        let budget = self.executor.budget;
        let (mut enabled, mut none) = (Vec::new(), Term::bool(true));
        for level in instance.machine.levels(state, trigger) {
            let is_optional = |id: &TransitionId| instance.machine.transitions[*id].is_optional();
            let (mut earlier, mut plain, mut optional) =
                (Term::bool(false), Term::bool(false), Vec::new());
            for id in level.take_while(|_| !none.is_false() && !budget.is_spent()) {
                let rivals = if is_optional(&id) { &plain } else { &earlier };
                let holds = self.given(&none, |frame| frame.is_enabled(id, rivals));
                earlier = earlier.or(&holds);
                if is_optional(&id) {
                    optional.push((none.and(&holds), id));
                } else {
                    plain = plain.or(&holds);
                    enabled.push((none.and(&holds), id));
                }
            }
            enabled.extend(self.one_of(optional));
            none = none.and(&earlier.not());
        }
        match trigger {
            Trigger::Action(_) => self.executor.block(&none),
            _ => self.executor.unspecified(instance.id, state, Some(trigger), &none),
        }
        if let Some(probes) = instance.machine.states[state].probes.get(&trigger) {
            self.run(probes);
        }
        let enabled = enabled.into_iter().take_while(|_| !budget.is_spent());
        let branches = enabled.filter(|(condition, _)| !condition.is_false()).map(
            |(condition, transition)| {
                let mark = self.executor.store.mark();
                self.executor.note(
                    Event::Fired { side, component: instance.id, transition },
                    &Term::bool(true),
                );
                Frame::new(self.executor, instance, state, &self.locals).take(transition);
                (condition, self.executor.store.undo(mark))
            },
        );
        let branches = branches.collect();
        self.executor.store.join(branches);
    }

    /// Narrows the conditions of a level's optional transitions to that each is the one chosen.
    fn one_of(&mut self, mut optional: Vec<(Term, TransitionId)>) -> Vec<(Term, TransitionId)> {
        let any = |all: &[(Term, TransitionId)]| Term::any(all.iter().map(|it| it.0.clone()));
        let possible = any(&optional);
        if optional.len() > 1 && !possible.is_false() {
            let chosen = self.executor.choice(&Type::positions(optional.len()), &possible);
            for (at, (condition, _)) in (0..).zip(&mut optional) {
                *condition = condition.and(&chosen.equals(&Term::int(at)));
            }
            self.executor.block(&possible.and(&any(&optional).not()));
        }
        optional
    }

    fn is_enabled(&mut self, id: TransitionId, rivals: &Term) -> Term {
        let transition = &self.instance.machine.transitions[id];
        let mut holds = transition.at.as_ref().map_or(Term::bool(true), |at| self.is_within(at));
        if let Some(guard) = &transition.guard {
            holds = holds.and(&self.given(&holds, |frame| frame.formula(guard)));
        }
        self.fault(FaultKind::Overlap, transition.span, &holds.and(rivals));
        holds
    }

    fn take(&mut self, id: TransitionId) {
        let machine = self.instance.machine;
        let transition = &machine.transitions[id];
        if let (Trigger::Otherwise, Some(probes)) =
            (transition.trigger, machine.states[self.state].probes.get(&Trigger::Otherwise))
        {
            self.run(probes);
        }
        self.run(&transition.body.statements);
        let moves = transition.destination() != self.state;
        if moves {
            self.state = transition.destination();
            self.set(self.instance.layout.state, Term::int(self.state.index() as i64));
        }
        if transition.restarts_clock() {
            self.restart_clock();
        }
        // An invariant that was checked in the step before still holds if nothing in it changed.
        let mut written = Variables::repeat(false, self.instance.machine.variables.len());
        add_writes(&transition.body.statements, &mut written);
        self.check_invariants(&|condition, local| {
            local && moves || may_change(condition, &written)
        });
        self.forget(written | &self.instance.live[transition.source]);
    }

    /// Resets those of the variables that are not live in the frame's state.
    fn forget(&mut self, variables: Variables) {
        let Instance { machine, layout, live, .. } = self.instance;
        for at in variables.iter_ones() {
            let id = VarId::new(at);
            if !live[self.state][at] {
                self.set(layout.cells[id], constant(&machine.variables[id].field.ty.blank()));
            }
        }
    }

    fn restart_clock(&mut self) {
        let layout = &self.instance.layout;
        self.set(layout.clock, Term::int(0));
        let written = self.instance.machine.states[self.state].deadline.as_ref();
        self.set_deadline(layout.deadline, written);
    }

    /// `in_doubt` gets an invariant's condition, and whether it belongs to the state.
    fn check_invariants(&mut self, in_doubt: &dyn Fn(&Expr, bool) -> bool) {
        let machine = self.instance.machine;
        for (invariants, local) in
            [(&machine.states[self.state].invariants, true), (&machine.invariants, false)]
        {
            for invariant in
                invariants.iter().filter(|invariant| in_doubt(&invariant.condition, local))
            {
                let holds = self.formula(&invariant.condition);
                self.fault(FaultKind::Invariant, invariant.span, &holds.not());
            }
        }
    }
}

fn may_change(expr: &Expr, written: &Variables) -> bool {
    match &expr.kind {
        ExprKind::Var(variable, _) if written[variable.index()] => true,
        ExprKind::Remaining(_) | ExprKind::Clock | ExprKind::Deadline | ExprKind::State(_) => true,
        _ => expr.operands().into_iter().any(|operand| may_change(operand, written)),
    }
}
