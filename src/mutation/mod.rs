//! Mutants: models with one small fault.
//!
//! [`mutants`] lists them, [`Mutant::apply`] builds one, and [`family`] builds one model that
//! behaves like any of them, as a param says.

mod conditions;
mod family;
mod implemented;
mod influence;
mod list;

pub(crate) use family::{SELECTOR, family, selecting};
pub(crate) use implemented::as_implemented;
pub(crate) use list::{mutants, shifted_times};

use crate::model::{
    ComponentId, Expr, ExprKind, Interval, Machine, Model, StateId, Stmt, StmtKind, Transition,
    TransitionId,
};
use crate::source::Span;

/// The kinds of fault that a transition of an implementation can have.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    clap::ValueEnum,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// Another declared output is emitted, or none; a silent transition emits one.
    Output,
    /// An output carries a wrong value.
    Argument,
    /// Another state is the target.
    Transfer,
    /// A comparison is shifted or widened, or a condition is always true or always false.
    Guard,
    /// An assignment is lost, or stores a wrong value.
    Update,
    /// A deadline, a timer's length or an end of an `at` interval is shifted.
    Timeout,
    /// The clock restarts where it should run on, or the reverse; a `start` or `stop` is lost.
    Restart,
}

impl Kind {
    pub(crate) const ALL: [Self; 7] = [
        Self::Output,
        Self::Argument,
        Self::Transfer,
        Self::Guard,
        Self::Update,
        Self::Timeout,
        Self::Restart,
    ];
}

#[derive(Clone, Debug)]
pub(crate) struct Mutant {
    pub component: ComponentId,
    pub kind: Kind,
    /// The transition at fault. For a deadline it is the state's first `after` transition.
    pub transition: TransitionId,
    /// The transition, statement or expression at fault.
    pub span: Span,
    /// What the mutant does wrong, such as ``goes to `Idle` ``. It does not say where.
    pub description: String,
    change: Change,
}

#[derive(Clone, Debug)]
enum Change {
    Target(Option<StateId>),
    /// Replaces or drops the statement at this position of [`Stmt::flattened`].
    Statement(usize, Option<StmtKind>),
    Append(StmtKind),
    Guard(Expr),
    At(Box<Interval>),
    /// Changes the deadline of the transition's state.
    Deadline(DeadlineChange),
}

#[derive(Clone, Debug)]
enum DeadlineChange {
    Shift(distinguo_solvers::Number),
    Replace(Expr),
}

impl Mutant {
    /// The model with this fault. All ids stay as they are.
    pub fn apply(&self, model: &Model) -> Model {
        let mut model = model.clone();
        self.inject(&mut model);
        model
    }

    /// Changes only the deadline of the transition's state, and transitions of its state and trigger.
    pub fn inject(&self, model: &mut Model) {
        let machine = &mut model.components[self.component];
        let mutated = self.mutated(&machine.transitions[self.transition]);
        self.affect_others(machine, &Expr::bool(true, self.span), &mutated);
        machine.transitions[self.transition] = mutated;
    }

    /// The transitions in whose steps the mutant can first depart from the model. Besides, it may
    /// start with another deadline.
    pub fn felt_in(&self, machine: &Machine) -> Vec<TransitionId> {
        use crate::model::Trigger::{Input, Otherwise};
        let Transition { source, trigger, .. } = machine.transitions[self.transition];
        match self.change {
            Change::Deadline(_) => {
                let enters = |t: &Transition| t.restarts_clock() && t.destination() == source;
                machine.transitions.ids().filter(|id| enters(&machine.transitions[*id])).collect()
            }
            Change::Guard(_) | Change::At(_) => {
                let rest = matches!(trigger, Input(_)).then_some(Otherwise);
                let triggers = [trigger].into_iter().chain(rest);
                triggers.flat_map(|on| machine.transitions_on(source, on)).copied().collect()
            }
            _ => vec![self.transition],
        }
    }

    fn mutated(&self, transition: &Transition) -> Transition {
        let mut mutated = transition.clone();
        let body = &mut mutated.body.statements;
        match &self.change {
            Change::Target(target) => mutated.target = *target,
            Change::Statement(at, with) => replace(body, &mut { *at }, with.as_ref()),
            Change::Append(kind) => body.push(Stmt::new(kind.clone(), self.span)),
            Change::Guard(guard) => mutated.guard = Some(guard.clone().into()),
            Change::At(at) => mutated.at = Some(at.clone()),
            Change::Deadline(_) => {}
        }
        mutated
    }

    /// Changes what lies outside the transition, where `active` holds. A changed guard wins over
    /// its neighbours, as the first branch of an `if` would, so that it overlaps with none.
    fn affect_others(&self, machine: &mut Machine, active: &Expr, mutated: &Transition) {
        match &self.change {
            Change::Deadline(change) => {
                let deadline = &mut machine.states[mutated.source].deadline;
                *deadline = deadline.take().map(|time| match change {
                    DeadlineChange::Shift(by) => conditions::delayed(time, by, active),
                    DeadlineChange::Replace(wrong) => {
                        let kind =
                            ExprKind::If(active.clone().into(), wrong.clone().into(), time.into());
                        Expr::new(kind, wrong.ty.clone(), wrong.span)
                    }
                });
            }
            Change::Guard(_) | Change::At(_) => {
                let yields = active.clone().and(mutated.enabled()).not();
                for id in machine.transitions_on(mutated.source, mutated.trigger).to_vec() {
                    let rival = &mut machine.transitions[id];
                    if id != self.transition && rival.fallback == mutated.fallback {
                        family::require(rival, yields.clone());
                    }
                }
            }
            _ => {}
        }
    }
}

/// Counts `ahead` down over the statements, and replaces the one at which it is 0.
fn replace(body: &mut [Stmt], ahead: &mut usize, with: Option<&StmtKind>) {
    for statement in body {
        let here = *ahead == 0;
        *ahead = ahead.wrapping_sub(1);
        if here {
            let nothing = || StmtKind::If(Expr::bool(true, statement.span), vec![], vec![]);
            statement.kind = with.cloned().unwrap_or_else(nothing);
        } else if let StmtKind::If(_, then, otherwise) = &mut statement.kind {
            replace(then, ahead, with);
            replace(otherwise, ahead, with);
        }
    }
}
