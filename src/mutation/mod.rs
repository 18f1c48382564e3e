//! Mutants: models with one small fault.
//!
//! [`mutants`] lists them. [`Mutant::add_to`] gives one to the interpreter as a patch,
//! [`Mutant::apply`] builds it for the encoder, and [`family`] builds one model that behaves like
//! any of them, as a param says.

mod additions;
mod conditions;
mod family;
mod implemented;
mod influence;
mod list;

use conditions::Edit;
use distinguo_solvers::Number;
pub(crate) use family::{SELECTOR, family};
pub(crate) use implemented::as_implemented;
pub(crate) use influence::influential;
pub(crate) use list::{mutants, shifted_times};

use crate::model::{
    ComponentId, Expr, ExprKind, Interval, Machine, Model, OutputId, Patch, Signature, StateId,
    Stmt, StmtKind, Transition, TransitionId, Trigger, Type,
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
    schemars::JsonSchema,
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
    /// A comparison is shifted or widened, a condition is always true or always false, or a
    /// guard is dropped.
    Guard,
    /// An assignment is lost, or stores a wrong value.
    Update,
    /// A deadline, a timer's length or an end of an `at` interval is shifted.
    Timeout,
    /// The clock restarts where it should run on, or the reverse; a `start` or `stop` is lost.
    Restart,
    /// A transition also does an assignment, `emit`, `start` or `stop` that another one does.
    Addition,
}

impl Kind {
    pub(crate) const ALL: [Self; 8] = [
        Self::Output,
        Self::Argument,
        Self::Transfer,
        Self::Guard,
        Self::Update,
        Self::Timeout,
        Self::Restart,
        Self::Addition,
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

/// Statements go by their position in [`Stmt::flattened`].
#[derive(Clone, Debug)]
enum Change {
    Target(Option<StateId>),
    Drop(usize),
    /// Emits this in place of what the statement does.
    Output(usize, OutputId),
    Append(OutputId),
    /// Ends the body with these statements.
    Add(Vec<Stmt>),
    /// Edits the subexpression at this position in preorder.
    Expr(Place, usize, Edit),
    At(Box<Interval>),
}

#[derive(Clone, Copy, Debug)]
enum Place {
    Guard,
    /// That of the transition's state.
    Deadline,
    /// A statement, and one of its own expressions.
    Statement(usize, usize),
}

/// The steps in which a mutant can first depart from the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Scope {
    Taking(TransitionId),
    /// Whichever transition the trigger picks in the state.
    Choosing(StateId, Trigger),
    /// Whenever the state's clock restarts, and at the start if it is the initial one.
    Entering(StateId),
}

impl Scope {
    /// The scopes that take in a step in which these transitions fire, in order.
    pub fn of_step(
        fired: impl IntoIterator<Item = (ComponentId, TransitionId)>,
        model: &Model,
    ) -> Vec<(ComponentId, Self)> {
        let around = |(component, id)| {
            let scopes = Self::around(id, &model.components[component]);
            scopes.into_iter().map(move |scope| (component, scope))
        };
        let mut scopes: Vec<_> = fired.into_iter().flat_map(around).collect();
        scopes.sort_unstable();
        scopes.dedup();
        scopes
    }

    /// The same for the start.
    pub fn of_start(
        fired: Vec<(ComponentId, TransitionId)>,
        model: &Model,
    ) -> Vec<(ComponentId, Self)> {
        let mut scopes = Self::of_step(fired, model);
        let machines = model.components.entries();
        scopes.extend(machines.map(|(id, machine)| (id, Self::Entering(machine.initial))));
        scopes.sort_unstable();
        scopes
    }

    fn around(id: TransitionId, machine: &Machine) -> Vec<Self> {
        let transition = &machine.transitions[id];
        let &Transition { source, trigger, .. } = transition;
        let mut scopes = vec![Self::Taking(id), Self::Choosing(source, trigger)];
        if trigger == Trigger::Otherwise {
            let rivals = machine.states[source].transitions.iter();
            let triggers = rivals.map(|id| machine.transitions[*id].trigger);
            let inputs = triggers.filter(|trigger| matches!(trigger, Trigger::Input(_)));
            scopes.extend(inputs.map(|input| Self::Choosing(source, input)));
            scopes.dedup();
        }
        scopes
            .extend(transition.restarts_clock().then(|| Self::Entering(transition.destination())));
        scopes
    }
}

impl Mutant {
    /// The model with this fault. All ids stay as they are.
    pub fn apply(&self, model: &Model) -> Model {
        let mut model = model.clone();
        self.inject(&mut model);
        model
    }

    pub fn inject(&self, model: &mut Model) {
        let machine = &mut model.components[self.component];
        let mutated = self.mutated(&machine.transitions[self.transition], machine);
        self.affect_others(machine, &Expr::bool(true, self.span), &mutated);
        machine.transitions[self.transition] = mutated;
    }

    /// Adds this fault to others of its component. The interpreter then does what it would on
    /// [`Mutant::apply`].
    pub fn add_to(&self, patch: &mut Patch, model: &Model) {
        let (machine, id) = (&model.components[self.component], self.transition);
        patch.component = self.component;
        match self.scope(machine) {
            Scope::Entering(state) => {
                let time = patch.deadline(state).or(machine.states[state].deadline.as_ref());
                let wrong = time.map(|time| self.deadline(time, &Expr::bool(true, self.span)));
                patch.deadlines.extend(wrong.map(|wrong| (state, wrong)));
            }
            scope => {
                let plain = patch.transition(id).unwrap_or(&machine.transitions[id]);
                patch.transitions.push((id, self.mutated(plain, machine)));
                patch.winners.extend(matches!(scope, Scope::Choosing(..)).then_some(id));
            }
        }
    }

    pub fn scope(&self, machine: &Machine) -> Scope {
        let Transition { source, trigger, .. } = machine.transitions[self.transition];
        match self.change {
            Change::Expr(Place::Deadline, ..) => Scope::Entering(source),
            Change::Expr(Place::Guard, ..) | Change::At(_) => Scope::Choosing(source, trigger),
            _ => Scope::Taking(self.transition),
        }
    }

    fn mutated(&self, transition: &Transition, machine: &Machine) -> Transition {
        let (mut mutated, span) = (transition.clone(), self.span);
        let body = &mut mutated.body.statements;
        match &self.change {
            Change::Target(target) => mutated.target = *target,
            // A statement stays in its place, so that the positions of other faults still hold.
            Change::Drop(at) => change(body, &mut { *at }, &|kind| {
                *kind = StmtKind::If(Expr::bool(true, span), Vec::new(), Vec::new());
            }),
            Change::Output(at, other) => change(body, &mut { *at }, &|kind| {
                if let StmtKind::Emit(output, args) = kind {
                    let given = args.iter().zip(machine.outputs[*output].cells());
                    (*output, *args) = (*other, arguments(&machine.outputs[*other], given, span));
                }
            }),
            Change::Append(output) => {
                let args = arguments(&machine.outputs[*output], [].into_iter(), span);
                body.push(Stmt::new(StmtKind::Emit(*output, args), span));
            }
            Change::Add(statements) => body.extend_from_slice(statements),
            Change::Expr(Place::Statement(at, nth), position, edit) => {
                change(body, &mut { *at }, &|kind| {
                    let expr = kind.exprs_mut().into_iter().nth(*nth);
                    expr.into_iter().for_each(|expr| edit.apply(expr, *position));
                });
            }
            Change::Expr(Place::Guard, position, edit) => {
                mutated.guard.iter_mut().for_each(|guard| edit.apply(guard, *position));
            }
            Change::Expr(Place::Deadline, ..) => {}
            Change::At(at) => mutated.at = Some(at.clone()),
        }
        mutated
    }

    /// A state's deadline with this fault where `active` holds.
    fn deadline(&self, time: &Expr, active: &Expr) -> Expr {
        match &self.change {
            Change::Expr(_, _, Edit::Delay(by)) => conditions::delayed(time.clone(), by, active),
            Change::Expr(_, position, edit) => {
                let mut wrong = time.clone();
                edit.apply(&mut wrong, *position);
                active.clone().choice(wrong, time.clone(), time.ty.clone(), time.span)
            }
            _ => time.clone(),
        }
    }

    /// Changes what lies outside the transition, where `active` holds. A changed guard wins over
    /// its neighbours, as the first branch of an `if` would, so that it overlaps with none.
    fn affect_others(&self, machine: &mut Machine, active: &Expr, mutated: &Transition) {
        match self.scope(machine) {
            Scope::Entering(state) => {
                let deadline = &mut machine.states[state].deadline;
                *deadline = deadline.as_ref().map(|time| self.deadline(time, active));
            }
            Scope::Choosing(state, trigger) => {
                let yields = active.clone().and(mutated.enabled()).not();
                for id in machine.transitions_on(state, trigger).to_vec() {
                    let rival = &mut machine.transitions[id];
                    if id != self.transition && rival.fallback == mutated.fallback {
                        rival.require(yields.clone());
                    }
                }
            }
            Scope::Taking(_) => {}
        }
    }
}

/// The statements within a [`Stmt::group`], as [`Stmt::flattened`] lists them. Any other has none.
fn grouped(statement: &Stmt) -> Vec<&Stmt> {
    match &statement.kind {
        StmtKind::If(test, body, otherwise)
            if test.span == Span::default()
                && test.as_const().is_some()
                && otherwise.is_empty() =>
        {
            Stmt::flattened(body)
        }
        _ => Vec::new(),
    }
}

/// The variable that an assignment or a group writes, by the name that it was declared with.
fn updated_name<'m>(statement: &Stmt, machine: &'m Machine) -> Option<&'m str> {
    [statement].into_iter().chain(grouped(statement)).find_map(|it| {
        let StmtKind::Assign(variable, ..) = it.kind else { return None };
        let field = &machine.variables[variable].field;
        let whole = field.column.as_ref().filter(|_| !std::ptr::eq(it, statement));
        Some(whole.map_or(&*field.name, |column| &*column.name))
    })
}

/// Counts `ahead` down over the statements, and changes the one at which it is 0.
fn change(body: &mut [Stmt], ahead: &mut usize, with: &dyn Fn(&mut StmtKind)) {
    for statement in body {
        let here = *ahead == 0;
        *ahead = ahead.wrapping_sub(1);
        if here {
            with(&mut statement.kind);
        } else if let StmtKind::If(_, then, otherwise) = &mut statement.kind {
            change(then, ahead, with);
            change(otherwise, ahead, with);
        }
    }
}

/// Arguments for another output: those given where their types agree, and else the least values.
fn arguments<'e>(
    signature: &Signature,
    mut given: impl Iterator<Item = (&'e Expr, &'e Type)>,
    span: Span,
) -> Vec<Expr> {
    let argument = |ty: &Type| match given.next() {
        Some((arg, own)) if own == ty => arg.clone(),
        _ => {
            let unbounded = if *ty == Type::Period { Number::ONE } else { Number::ZERO };
            Expr::new(ExprKind::Const(ty.bounds().map_or(unbounded, |b| b.0)), ty.clone(), span)
        }
    };
    signature.cells().map(argument).collect()
}
