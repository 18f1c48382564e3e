//! Choices, as further inputs of a step.

use std::collections::BTreeSet;

use distinguo_solvers::reach::Role;
use distinguo_solvers::{Answer, Number, Smt, Term};

use super::executor::{Executor, cell_place};
use super::frame::Frame;
use super::layout::{sort, variable};
use super::store::Place;
use super::values::constant;
use super::vocabulary::own_cells;
use crate::ids::Id;
use crate::interpreter::FaultKind;
use crate::model::{Choose, Expr, ExprKind, Stmt, StmtKind, Type};
use crate::source::Span;

/// A type with at most this many values has all of them tried.
const FEW_VALUES: i64 = 16;
/// How many values are tried, to show that a `choose` has one.
pub(super) const MOST_TEST_POINTS: usize = 4096;

pub(super) fn few_values(ty: &Type) -> Option<Vec<Term>> {
    all_values(ty, FEW_VALUES)
}

fn all_values(ty: &Type, most: i64) -> Option<Vec<Term>> {
    let (low, high) = ty.bounds()?;
    let last = (&high - &low).to_i64().filter(|last| *last < most)?;
    Some((0..=last).map(|offset| constant(&(&low + &Number::from(offset)))).collect())
}

pub(super) fn is_of_type(value: &Term, ty: &Type) -> Term {
    let within = |(low, high)| value.ge(&constant(&low)).and(&value.le(&constant(&high)));
    ty.bounds().map_or(Term::bool(true), within)
}

impl Executor<'_> {
    /// A free value, which is used up where the condition holds.
    pub fn choice(&mut self, ty: &Type, condition: &Term) -> Term {
        let mut own: Vec<usize> =
            (0..self.pool.len()).filter(|at| self.pool[*at].0 == *ty).collect();
        match own.iter().position(|at| self.store.get(Place::Used(*at)).is_false()) {
            Some(free) => own.truncate(free + 1),
            None => {
                self.vocabulary.choices += 1;
                own.push(self.pool.len());
                let name = format!("#choice{}", self.vocabulary.choices);
                self.pool.push((ty.clone(), variable(&name, ty, Role::Scalar)));
            }
        }
        let mut value = None;
        for (position, at) in own.iter().enumerate().rev() {
            let (used, free) = (self.store.get(Place::Used(*at)), &self.pool[*at].1.term);
            value = Some(value.map_or(free.clone(), |later| used.ite(&later, free)));
            let before =
                position.checked_sub(1).map(|before| self.store.get(Place::Used(own[before])));
            self.store
                .raise(Place::Used(*at), &Term::all(before.into_iter().chain([condition.clone()])));
        }
        value.unwrap_or_else(|| Term::int(0))
    }

    /// No step has these choices where the condition holds.
    pub fn block(&mut self, condition: &Term) {
        let alive = self.store.get(Place::Alive);
        self.store.raise(Place::Blocked, &alive.and(condition));
        self.store.set(Place::Alive, alive.and(&condition.not()));
    }
}

impl Frame<'_, '_> {
    pub fn choose(&mut self, choose: &Choose, span: Span) {
        let types: Vec<&Type> = choose.value.cells().collect();
        let unknown = |(at, ty): (usize, &&Type)| Term::var(&format!("#some{at}"), sort(ty));
        let unknowns: Vec<Term> = types.iter().enumerate().map(unknown).collect();
        self.set_locals(choose.first.index(), unknowns.clone());
        let wanted = self.quietly(&choose.condition);
        let is_closed = Term::variables([&wanted]).iter().all(|it| unknowns.contains(it));
        let exists = if is_closed && unknowns.iter().any(|it| wanted.is_curved_in(it)) {
            let ranges = unknowns.iter().zip(&types).map(|(unknown, ty)| is_of_type(unknown, ty));
            let answer =
                Smt::new(self.executor.budget).check_with(&Term::all(ranges.chain([wanted])));
            Term::bool(matches!(answer, Answer::Sat(_)))
        } else {
            some_solution(wanted, &unknowns, &types, &mut { MOST_TEST_POINTS })
        };

        let cells = types.iter().map(|ty| self.executor.choice(ty, &Term::bool(true))).collect();
        self.set_locals(choose.first.index(), cells);
        let fails = self.formula(&choose.condition).not();
        // `exists` may miss a solution, which only adds faults. Their witnesses are checked exactly.
        self.fault(FaultKind::Choice, span, &fails.and(&exists.not()));
        self.executor.block(&fails);
    }

    /// A deadline in a range. Where the timer [has slack](super::executor::Instance::slack), it is
    /// the latest one.
    pub fn between(&mut self, low: &Expr, high: &Expr, span: Span, has_slack: bool) -> Term {
        let (low, high) = (self.number(low), self.number(high));
        self.fault(FaultKind::Deadline, span, &low.lt(&Term::int(1)).or(&low.gt(&high)));
        if has_slack {
            return high;
        }
        let time = self.executor.choice(&Type::Real, &self.context);
        self.executor.block(&self.context.and(&time.lt(&low).or(&time.gt(&high))));
        time
    }

    /// How much earlier than its latest time a deadline may be.
    pub fn slack(&mut self, deadline: &Expr) -> Term {
        match &deadline.kind {
            ExprKind::If(condition, then, otherwise) => {
                self.either(condition, then, otherwise, Self::slack)
            }
            ExprKind::Between(low, high) => &self.number(high) - &self.number(low),
            _ => Term::int(0),
        }
    }

    /// Runs the statements, and then swaps each of their messages with any one before it.
    pub fn unordered(&mut self, body: &[Stmt]) {
        let sender = self.instance.id;
        let symbol = |executor: &Executor, slot| executor.store.get(Place::Symbol(sender, slot));
        let is_free = |executor: &Executor, slot| symbol(executor, slot).equals(&Term::int(0));
        let before = self.executor.emitted[sender].len();
        let was_free: Vec<Term> = (0..=before).map(|slot| is_free(self.executor, slot)).collect();
        self.run(body);

        let emits =
            Stmt::flattened(body).into_iter().filter(|it| matches!(it.kind, StmtKind::Emit(..)));
        let (emits, slots) = (emits.count(), self.executor.emitted[sender].len());
        let starts_at = |slot: usize| match slot {
            0 => was_free[0].clone(),
            _ if slot > before => Term::bool(false),
            _ => was_free[slot].and(&was_free[slot - 1].not()),
        };
        for nth in (1..emits).take_while(|_| !self.executor.budget.is_spent()) {
            let here = |last| starts_at(last - nth).and(&is_free(self.executor, last).not());
            let lasts: Vec<(usize, Term)> = (nth..slots).map(|last| (last, here(last))).collect();
            let exists = Term::any(lasts.iter().map(|it| it.1.clone()));
            if exists.is_false() {
                return;
            }
            let back = self.executor.choice(&Type::positions(nth + 1), &exists);
            for (last, here) in lasts.iter().filter(|it| !it.1.is_false()) {
                for distance in 1..=nth {
                    self.swap(
                        *last,
                        last - distance,
                        &here.and(&back.equals(&Term::int(distance as i64))),
                    );
                }
            }
        }
    }

    fn swap(&mut self, a: usize, b: usize, condition: &Term) {
        let (instance, executor) = (self.instance, &*self.executor);
        let sender = instance.id;
        let either = &executor.emitted[sender][a] | &executor.emitted[sender][b];
        let places = |slot| {
            let own = either.iter().flat_map(|it| own_cells(&instance.machine.outputs[*it]));
            let outside = own.chain(executor.vocabulary.spelt_cells.iter().copied());
            let cells: BTreeSet<Place> = match instance.machine.is_last() {
                true => outside.map(|cell| cell_place(sender, slot, cell)).collect(),
                false => {
                    either.iter().flat_map(|it| executor.carried(instance, slot, *it)).collect()
                }
            };
            cells.into_iter().chain([Place::Symbol(sender, slot)])
        };
        let pairs = Vec::from_iter(places(a).zip(places(b)));
        let Executor { store, emitted, .. } = &mut *self.executor;
        for (first, second) in pairs {
            let (x, y) = (store.get(first), store.get(second));
            store.set(first, condition.ite(&y, &x));
            store.set(second, condition.ite(&x, &y));
        }
        (emitted[sender][a], emitted[sender][b]) = (either.clone(), either);
    }
}

/// A formula without the unknowns that holds only if `wanted` has a solution.
pub(super) fn some_solution(
    wanted: Term,
    unknowns: &[Term],
    types: &[&Type],
    room: &mut usize,
) -> Term {
    let ([unknown, later @ ..], [ty, rest @ ..]) = (unknowns, types) else { return wanted };
    if !Term::variables([&wanted]).contains(&unknown) {
        return some_solution(wanted, later, rest, room);
    }
    let wanted = wanted.and(&is_of_type(unknown, ty));
    let mut found = Term::bool(false);
    let most = if wanted.is_curved_in(unknown) { FEW_VALUES * FEW_VALUES } else { FEW_VALUES };
    for point in all_values(ty, most).unwrap_or_else(|| wanted.test_points(unknown)) {
        if *room == 0 || found.is_true() {
            break;
        }
        *room -= 1;
        found = found.or(&some_solution(wanted.with(unknown, &point), later, rest, room));
    }
    found
}
