//! From a constraint to guarded commands.
//!
//! A constraint relates old and new values, while simulation needs the new ones as functions of the
//! old. So each variable that an equality defines is replaced by its definition. Where equalities
//! stand in alternatives, the constraint is split into cases, unless there would be too many.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::term::{Linear, Op};
use crate::{Budget, Number, Sort, Substitution, Term};

/// The cases together may be this many times as large as the whole, and some terms more.
const GROWTH: usize = 4;
const SOME_TERMS: usize = 200;
/// Splitting is given up once it has looked at this many terms.
const MOST_WORK: usize = 60_000;

/// One case of a constraint.
#[derive(Clone)]
pub(super) struct Command {
    pub guards: Vec<Term>,
    /// The value of each of the clause's variables, in terms of the state and of those that are left.
    pub values: Vec<Term>,
}

impl Command {
    fn size(&self) -> usize {
        Term::subterms(self.guards.iter().chain(&self.values)).len()
    }
}

pub(super) struct Splitter<'s> {
    /// The variables that may be replaced.
    pub locals: FxHashSet<Term>,
    pub budget: &'s Budget,
    /// How many terms have been looked at.
    pub work: usize,
}

impl Splitter<'_> {
    /// Commands that can do together just what this one can.
    pub fn commands(&mut self, command: Command, split: bool) -> Vec<Command> {
        let Some(whole) = self.solved(command) else { return Vec::new() };
        let (mut pending, mut done) = (vec![whole.clone()], Vec::new());
        let (until, mut room) = (self.work + MOST_WORK, GROWTH * whole.size() + SOME_TERMS);
        while let Some(command) = pending.pop() {
            if !split || self.work > until || room == 0 || self.budget.is_spent() {
                return vec![whole];
            }
            match self.cases(&command) {
                Some(cases) => {
                    pending.extend(cases.into_iter().filter_map(|case| self.solved(case)))
                }
                None => {
                    room = room.saturating_sub(command.size());
                    done.push(command);
                }
            }
        }
        done
    }

    /// Without the variables that its guards define. `None` if they are plainly false.
    fn solved(&mut self, mut command: Command) -> Option<Command> {
        loop {
            let guards = flattened(command.guards)?;
            self.work += Term::subterms(&guards).len() + command.values.len();
            // The definitions of one round must not mention each other's variables.
            let (mut pairs, mut read, mut defined) =
                (Vec::new(), FxHashSet::default(), FxHashSet::default());
            for guard in &guards {
                let fits = |(variable, value): &(Term, Term)| {
                    !read.contains(variable) && !defined.contains(variable) && {
                        let own = Term::variables([value]);
                        !own.iter().any(|it| *it == variable || defined.contains(*it))
                    }
                };
                if let Some((variable, value)) = self.definitions(guard).into_iter().find(fits) {
                    read.extend(Term::variables([&value]).into_iter().cloned());
                    defined.insert(variable.clone());
                    pairs.push((variable, value));
                }
            }
            // Each literal that is a guard stays one, and simplifies the others.
            let (literals, rest): (Vec<_>, Vec<_>) =
                guards.iter().partition(|it| is_atom(it.signed().0));
            let truths =
                literals.iter().map(|it| (it.signed().0.clone(), Term::bool(it.signed().1)));
            let (mut known, is_done) = (Substitution::from_iter(truths), pairs.is_empty());
            let mut solved = Substitution::from_iter(pairs);
            let simple = literals.into_iter().cloned().chain(rest.iter().map(|it| known.apply(it)));
            let simple: Vec<Term> = simple.map(|guard| solved.apply(&guard)).collect();
            let is_done = is_done && rest.iter().all(|it| known.apply(it) == **it);
            let values = command.values.iter().map(|value| solved.apply(value)).collect();
            command = Command { guards: simple, values };
            if is_done || self.budget.is_spent() {
                return Some(command);
            }
        }
    }

    /// The ways to read a guard as `variable == value`.
    fn definitions(&self, guard: &Term) -> Vec<(Term, Term)> {
        let (atom, positive) = guard.signed();
        let signed = |term: &Term, positive: bool| if positive { term.clone() } else { term.not() };
        let mut ways = match (atom.op(), atom.args()) {
            (Op::Var(_), _) => vec![(atom.clone(), Term::bool(positive))],
            (Op::Ite, [left, right, opposite]) if right.not() == *opposite => {
                let (variable, same) = right.signed();
                vec![
                    (left.clone(), signed(right, positive)),
                    (variable.clone(), signed(left, same == positive)),
                ]
            }
            (Op::Same, [a, b]) if positive => vec![(a.clone(), b.clone()), (b.clone(), a.clone())],
            (Op::Eq, [form, bound]) if positive => {
                let solved = |(by, variable): (Number, Term)| {
                    let scaled = Term::sum([(Number::ONE.checked_div(&by)?, form - bound)]);
                    Some((variable.clone(), &variable - &scaled))
                        .filter(|it| it.1.sort() <= variable.sort())
                };
                let parts = Linear::of(form).parts.into_iter();
                parts.filter(|part| self.locals.contains(&part.1)).filter_map(solved).collect()
            }
            _ => Vec::new(),
        };
        ways.retain(|way| self.locals.contains(&way.0));
        ways
    }

    /// `None` if no alternative hides a definition.
    fn cases(&self, command: &Command) -> Option<Vec<Command>> {
        let hides = |guard: &&Term| {
            let defines =
                |part: &&Term| part.sort() == Sort::Bool && !self.definitions(part).is_empty();
            !is_atom(guard.signed().0) && Term::subterms([*guard]).iter().any(defines)
        };
        let hiding: Vec<&Term> = command.guards.iter().filter(hides).collect();
        let with = |old: Option<&Term>, new: Term| {
            let guards = command.guards.iter().filter(|guard| Some(*guard) != old).cloned();
            Command { guards: guards.chain([new]).collect(), values: command.values.clone() }
        };
        // A test of the state decides most, and after it a flag of the clause's own.
        let mut counts = IndexMap::<&Term, usize>::new();
        for test in
            hiding.iter().flat_map(|guard| guard.signed().0.args()).map(|arg| arg.signed().0)
        {
            let is_about_state =
                || !Term::variables([test]).iter().any(|it| self.locals.contains(*it));
            if is_atom(test) && (test.name().is_some() || is_about_state()) {
                *counts.entry(test).or_default() += if test.name().is_some() { 1 } else { 2 };
            }
        }
        if let Some((test, _)) = counts.into_iter().rev().max_by_key(|it| it.1) {
            return Some(vec![with(None, test.clone()), with(None, test.not())]);
        }
        let (guard, (inner, positive)) = (*hiding.first()?, hiding.first()?.signed());
        let signed = |arm: &Term| if positive { arm.clone() } else { arm.not() };
        let alternatives = match inner.args() {
            [test, then, otherwise] if *inner.op() == Op::Ite => {
                vec![test.and(&signed(then)), test.not().and(&signed(otherwise))]
            }
            arms => arms.iter().map(signed).collect(),
        };
        Some(alternatives.into_iter().map(|arm| with(Some(guard), arm)).collect())
    }
}

fn is_atom(formula: &Term) -> bool {
    !matches!(formula.op(), Op::And | Op::Or | Op::Ite)
}

/// The distinct conjuncts; `None` if they are plainly false.
fn flattened(mut pending: Vec<Term>) -> Option<Vec<Term>> {
    let (mut guards, mut seen) = (Vec::new(), FxHashSet::default());
    pending.reverse();
    while let Some(guard) = pending.pop() {
        match (guard.signed().0.op(), guard.signed().1) {
            (Op::Bool(truth), _) => truth.then_some(())?,
            _ if !seen.insert(guard.clone()) => {}
            (Op::And, true) => pending.extend(guard.args().iter().rev().cloned()),
            (Op::Or, false) => pending.extend(guard.signed().0.args().iter().rev().map(Term::not)),
            _ if seen.contains(&guard.not()) => return None,
            _ => guards.push(guard),
        }
    }
    Some(guards)
}
