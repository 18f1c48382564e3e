//! Statements that one transition of a machine has, and another may have by mistake.

use rustc_hash::FxHashMap;

use super::{grouped, updated_name};
use crate::ids::Id;
use crate::model::{Expr, ExprKind, LocalId, Machine, Stmt, StmtKind, Transition, Trigger, Type};
use crate::source::Span;

/// The name and the type of a cell of an input.
type Argument = (String, Type);

/// An assignment, `emit`, `start` or `stop` as it was written. One that a loop repeats, or that
/// writes a whole array, has several statements.
pub(super) struct Donor {
    statements: Vec<Stmt>,
    /// What each local of the statements stands for: an argument, or else a `let` among them.
    locals: Vec<Option<Argument>>,
    /// Such as ``stops `t` ``.
    deed: String,
}

/// The distinct donors of a machine, in the order of the text.
pub(super) fn donors(machine: &Machine) -> Vec<Donor> {
    let (mut donors, mut by_deed) = (Vec::<Donor>::new(), FxHashMap::<_, Vec<usize>>::default());
    for donor in machine.transitions.iter().flat_map(|it| written(it, machine)) {
        let alike = by_deed.entry(donor.deed.clone()).or_default();
        if !alike.iter().any(|at| donors[*at].same_as(&donor)) {
            alike.push(donors.len());
            donors.push(donor);
        }
    }
    donors
}

/// For each donor that a transition lacks and can take, the statements for its end and what it then
/// does wrong. Its input must have arguments of the same names and types as those that they read.
pub(super) fn additions(
    donors: &[Donor],
    transition: &Transition,
    machine: &Machine,
) -> Vec<(Vec<Stmt>, String)> {
    let (own, given) = (written(transition, machine), arguments(transition, machine));
    let unused = transition.body.locals.len().max(given.len());
    let lent = |donor: &Donor| {
        let mut statements = donor.statements.clone();
        renumber(&mut statements, &mut |local, _| match &donor.locals[local] {
            Some(argument) => given.iter().position(|it| it == argument),
            None => Some(unused + local),
        })?;
        let line = machine.source.line(statements[0].span);
        Some((statements, format!("also {} as on line {line}", donor.deed)))
    };
    donors.iter().filter(|donor| !own.iter().any(|it| it.same_as(donor))).filter_map(lent).collect()
}

/// The donors of one transition.
fn written(transition: &Transition, machine: &Machine) -> Vec<Donor> {
    let (given, all) =
        (arguments(transition, machine), Stmt::flattened(&transition.body.statements));
    let (mut outer, mut next) = (Vec::new(), 0);
    while let Some(statement) = all.get(next).copied() {
        next += 1 + grouped(statement).len();
        outer.push((
            statement,
            deed(statement, machine).filter(|_| statement.span != Span::default()),
        ));
    }
    let donor = |parts: &[(&Stmt, Option<String>)]| {
        let (deed, mut read, mut locals) = (parts[0].1.clone()?, Vec::new(), Vec::new());
        let mut statements: Vec<Stmt> = parts.iter().map(|it| it.0.clone()).collect();
        renumber(&mut statements, &mut |local, is_bound_here| {
            if !read.contains(&local) {
                // A `let` from outside the statements means nothing in another transition.
                locals.push(if is_bound_here { None } else { Some(given.get(local)?.clone()) });
                read.push(local);
            }
            read.iter().position(|it| *it == local)
        })?;
        Some(Donor { statements, locals, deed })
    };
    outer.chunk_by(|a, b| a.0.span == b.0.span && a.1 == b.1).filter_map(donor).collect()
}

impl Donor {
    fn same_as(&self, other: &Self) -> bool {
        self.deed == other.deed
            && self.locals == other.locals
            && are_same(&self.statements, &other.statements)
    }
}

/// What a statement does, if it is of a kind that can be added.
fn deed(statement: &Stmt, machine: &Machine) -> Option<String> {
    let (verb, name) = match statement.kind {
        StmtKind::Emit(output, _) => ("emits", &*machine.outputs[output].name),
        StmtKind::Start(timer, _) => ("starts", &*machine.timers[timer]),
        StmtKind::Stop(timer) => ("stops", &*machine.timers[timer]),
        _ => ("updates", updated_name(statement, machine)?),
    };
    Some(format!("{verb} `{name}`"))
}

fn are_same(own: &[Stmt], others: &[Stmt]) -> bool {
    let is_same = |(a, b): (&Stmt, &Stmt)| {
        let same_head = match (&a.kind, &b.kind) {
            (StmtKind::Assign(a, ..), StmtKind::Assign(b, ..)) => a == b,
            (StmtKind::Let(a, _), StmtKind::Let(b, _)) => a == b,
            (StmtKind::Emit(a, _), StmtKind::Emit(b, _)) => a == b,
            (StmtKind::Start(a, _), StmtKind::Start(b, _))
            | (StmtKind::Stop(a), StmtKind::Stop(b)) => a == b,
            (StmtKind::If(_, a, x), StmtKind::If(_, b, y)) => are_same(a, b) && are_same(x, y),
            _ => false,
        };
        same_head && a.kind.exprs().iter().zip(b.kind.exprs()).all(|(a, b)| a.same_as(b))
    };
    own.len() == others.len() && own.iter().zip(others).all(is_same)
}

fn arguments(transition: &Transition, machine: &Machine) -> Vec<Argument> {
    let Trigger::Input(input) = transition.trigger else { return Vec::new() };
    let fields = machine.inputs[input].fields.iter();
    fields.flat_map(|it| (0..it.cells()).map(|cell| (it.cell_name(cell), it.ty.clone()))).collect()
}

/// Gives each local another number, in the order of execution. `number` is also told whether a
/// `let` binds it in that place. `None` if it has no number for one.
fn renumber(
    statements: &mut [Stmt],
    number: &mut dyn FnMut(usize, bool) -> Option<usize>,
) -> Option<()> {
    for Stmt { kind, .. } in statements {
        let mut pending: Vec<&mut Expr> = kind.exprs_mut();
        while let Some(expr) = pending.pop() {
            if let ExprKind::Local(local) = &mut expr.kind {
                *local = LocalId::new(number(local.index(), false)?);
            }
            pending.extend(expr.operands_mut());
        }
        match kind {
            StmtKind::Let(local, _) => *local = LocalId::new(number(local.index(), true)?),
            StmtKind::If(_, then, otherwise) => {
                renumber(then, number).and(renumber(otherwise, number))?
            }
            _ => {}
        }
    }
    Some(())
}
