//! A copy of a model whose probe statements report goals, and steps that tests must respect.

use std::collections::BTreeMap;

use crate::ids::{Id, ids};
use crate::model::{
    ComponentId, Expr, Machine, Model, Probe, StateId, Stmt, StmtKind, TransitionId, Trigger,
};

ids! { GoalId }

/// What it means for a step that a probe holds in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    /// No test takes the step.
    Avoid,
    /// The step ends its test.
    Last,
    Goal(GoalId),
}

impl Mark {
    pub(super) fn number(self) -> usize {
        match self {
            Self::Avoid => 0,
            Self::Last => 1,
            Self::Goal(goal) => 2 + goal.index(),
        }
    }

    pub(super) fn of(number: usize) -> Self {
        [Self::Avoid, Self::Last]
            .get(number)
            .copied()
            .unwrap_or_else(|| Self::Goal(GoalId::new(number - 2)))
    }

    /// The statement that reports this mark where the condition holds.
    pub fn statement(self, condition: Expr) -> Stmt {
        let span = condition.span;
        Stmt::new(StmtKind::Probe(self.number(), condition), span)
    }
}

/// Puts probes into a model.
pub(crate) struct Watch {
    /// Its bodies may be given [`Mark::statement`]s directly.
    pub model: Model,
    goals: usize,
    on_triggers: BTreeMap<(ComponentId, StateId, Trigger), Vec<Stmt>>,
    on_transitions: BTreeMap<(ComponentId, TransitionId), Vec<Stmt>>,
}

/// A model with its probes, and with every param fixed.
#[derive(Clone)]
pub(crate) struct Watched {
    pub model: Model,
    pub goals: usize,
}

impl From<Watched> for Watch {
    fn from(Watched { model, goals }: Watched) -> Self {
        Self { model, goals, on_triggers: BTreeMap::new(), on_transitions: BTreeMap::new() }
    }
}

impl Watch {
    pub fn new(model: Model) -> Self {
        Watched { model, goals: 0 }.into()
    }

    pub fn goal(&mut self) -> GoalId {
        self.goals += 1;
        GoalId::new(self.goals - 1)
    }

    /// Marks the steps in which the probe holds, whichever transition then fires.
    pub fn probe(&mut self, component: ComponentId, probe: Probe, mark: Mark) {
        let statements = self.on_triggers.entry((component, probe.state, probe.trigger));
        statements.or_default().push(mark.statement(probe.condition));
    }

    /// Marks the steps in which the transition fires.
    pub fn transition(&mut self, component: ComponentId, id: TransitionId, mark: Mark) {
        let span = self.model.components[component].transitions[id].span;
        self.transition_if(component, id, Expr::bool(true, span), mark);
    }

    /// Marks the steps in which the transition fires while the condition holds.
    pub fn transition_if(
        &mut self,
        of: ComponentId,
        id: TransitionId,
        condition: Expr,
        mark: Mark,
    ) {
        self.on_transitions.entry((of, id)).or_default().push(mark.statement(condition));
    }

    pub fn finish(mut self) -> Watched {
        for ((component, id), statements) in self.on_transitions {
            prepend(&mut self.model.components[component], id, statements);
        }
        for ((component, state, trigger), statements) in self.on_triggers {
            let machine = &mut self.model.components[component];
            if trigger == Trigger::Otherwise {
                for id in machine.transitions_on(state, trigger).to_vec() {
                    prepend(machine, id, statements.clone());
                }
            } else {
                machine.states[state].probes.entry(trigger).or_default().extend(statements);
            }
        }
        Watched { model: self.model, goals: self.goals }
    }
}

fn prepend(machine: &mut Machine, id: TransitionId, statements: Vec<Stmt>) {
    machine.transitions[id].body.statements.splice(..0, statements);
}
