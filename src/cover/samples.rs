//! Stimuli worth trying in a configuration: arguments on and beside the boundaries of comparisons,
//! and waits that end on and beside time bounds. What these miss is left to the proof engine.

use distinguo_solvers::Number;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::explore::{every_argument, tolerance};
use crate::ids::Id;
use crate::interpreter::{Configuration, Interpreter};
use crate::model::{
    BinaryOp, ComponentId, Expr, ExprKind, InputId, Machine, Model, StateId, Stmt, Transition,
    Trigger, Type,
};
use crate::step::{Message, Stimulus};

/// An input with no more argument lists than this is tried with all of them.
const MOST_ENUMERATED: usize = 8;
/// Beyond one list of arguments for each transition, an input gets this many.
const MOST_VARIATIONS: usize = 24;
const MOST_REMEMBERED: usize = 4;

/// A comparison that reads an argument.
struct Comparison<'m> {
    whole: &'m Expr,
    difference: Expr,
    cell: usize,
    /// The guard wants it to be this; `None` in a body.
    wanted: Option<bool>,
}

/// For one input in one state: the comparisons of each transition.
type Choices<'m> = (InputId, Vec<Vec<Comparison<'m>>>);

pub(super) struct Sampler<'m> {
    model: &'m Model,
    tolerance: Number,
    choices: FxHashMap<StateId, Vec<Choices<'m>>>,
    /// Arguments that the proof engine came up with, by input.
    remembered: FxHashMap<String, Vec<Message>>,
}

impl<'m> Sampler<'m> {
    pub fn new(model: &'m Model, tolerance: &Number) -> Self {
        let (choices, remembered) = Default::default();
        Self { model, tolerance: tolerance.clone(), choices, remembered }
    }

    pub fn remember(&mut self, stimulus: &Stimulus) {
        if let Stimulus::Input(message) = stimulus {
            let known = self.remembered.entry(message.name.clone()).or_default();
            if known.len() < MOST_REMEMBERED && !known.contains(message) {
                known.push(message.clone());
            }
        }
    }

    pub fn stimuli(&mut self, interpreter: &Interpreter, now: &Configuration) -> Vec<Stimulus> {
        let (machine, state) = (self.model.first(), now[ComponentId::default()].state);
        let mut messages = Vec::new();
        let held = now.iter().flat_map(|part| &part.cells).collect();
        let point = Point { interpreter, now, held };
        for (input, transitions) in
            self.choices.entry(state).or_insert_with(|| choices(machine, state))
        {
            let signature = &machine.inputs[*input];
            let sampled = || point.arguments(&signature.cells().collect::<Vec<_>>(), transitions);
            let lists = every_argument(signature, MOST_ENUMERATED).unwrap_or_else(sampled);
            messages.extend(lists.iter().map(|cells| signature.message(cells)));
            messages.extend(self.remembered.get(&signature.name).into_iter().flatten().cloned());
        }
        let waits = point.waits(&self.tolerance).into_iter().map(Stimulus::Wait);
        messages.into_iter().map(Stimulus::Input).chain(waits).collect()
    }
}

fn choices(machine: &Machine, state: StateId) -> Vec<Choices<'_>> {
    let triggers =
        machine.states[state].transitions.iter().map(|id| machine.transitions[*id].trigger);
    let mut inputs = if machine.is_system() { machine.inputs.ids().collect() } else { Vec::new() };
    for trigger in triggers {
        match trigger {
            Trigger::Input(input) => inputs.push(input),
            Trigger::Otherwise => inputs = machine.inputs.ids().collect(),
            _ => {}
        }
    }
    inputs.dedup();
    let of_input = |input: InputId| {
        let given = machine.inputs[input].cells().count();
        let own = machine.transitions_on(state, Trigger::Input(input)).iter();
        (input, own.map(|id| comparisons(&machine.transitions[*id], given)).collect())
    };
    inputs.into_iter().map(of_input).collect()
}

fn comparisons(transition: &Transition, given: usize) -> Vec<Comparison<'_>> {
    let body = Stmt::flattened(&transition.body.statements);
    let body =
        body.into_iter().flat_map(|statement| statement.kind.exprs()).map(|expr| (expr, None));
    let mut pending: Vec<_> =
        body.chain(transition.guard.as_deref().map(|g| (g, Some(true)))).collect();
    let mut found = Vec::new();
    while let Some((whole, wanted)) = pending.pop() {
        let negated = matches!(whole.kind, ExprKind::Not(_));
        let inner = wanted.filter(|_| negated || whole.is_connective()).map(|w| w != negated);
        pending.extend(whole.operands().into_iter().rev().map(|operand| (operand, inner)));
        let difference = match &whole.kind {
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                Expr::binary(BinaryOp::Sub, (**left).clone(), (**right).clone())
            }
            ExprKind::Local(_) if whole.ty == Type::Bool => whole.clone(),
            _ => continue,
        };
        let local =
            |expr: &Expr| if let ExprKind::Local(id) = expr.kind { Some(id.index()) } else { None };
        let read = whole.subexpressions().into_iter().filter_map(local);
        if let Some(cell) = read.max().filter(|cell| *cell < given) {
            found.push(Comparison { whole, difference, cell, wanted });
        }
    }
    found
}

struct Point<'p> {
    interpreter: &'p Interpreter<'p>,
    now: &'p Configuration,
    held: FxHashSet<&'p Number>,
}

impl Point<'_> {
    fn arguments(&self, types: &[&Type], transitions: &[Vec<Comparison>]) -> Vec<Vec<Number>> {
        let (base, mut lists, mut variations) = (self.fresh(types), Vec::new(), Vec::new());
        for comparisons in transitions {
            let mut args = base.clone();
            for comparison in comparisons {
                let Some(wanted) = comparison.wanted else { continue };
                let suits = |args: &Vec<Number>| {
                    self.value(comparison.whole, args)
                        .is_some_and(|truth| truth.is_zero() != wanted)
                };
                if !suits(&args) {
                    args = self
                        .around(comparison, &args, types)
                        .into_iter()
                        .find(suits)
                        .unwrap_or(args);
                }
            }
            variations.extend(comparisons.iter().flat_map(|c| self.around(c, &args, types)));
            lists.push(args);
        }
        lists.insert(0, base);
        let most = lists.len() + MOST_VARIATIONS;
        let mut seen = FxHashSet::default();
        lists
            .into_iter()
            .chain(variations)
            .filter(|list| seen.insert(list.clone()))
            .take(most)
            .collect()
    }

    /// Small values that differ from each other and from all that the model holds, as far as their
    /// types allow, so that a value that is lost or mixed up shows.
    fn fresh(&self, types: &[&Type]) -> Vec<Number> {
        let mut next = Number::ONE;
        let mut value = |ty: &&Type| {
            let (low, high) = ty.bounds().unzip();
            let mut value = low.clone().map_or(next.clone(), |low| low.max(next.clone()));
            while self.held.contains(&value) {
                value = &value + &Number::ONE;
            }
            match low.zip(high) {
                Some((low, high)) if value > high => {
                    let values = &(&high - &low) + &Number::ONE;
                    &low + &value.rem_euclid(&values).unwrap_or_default()
                }
                _ => {
                    next = &value + &Number::ONE;
                    value
                }
            }
        };
        types.iter().map(&mut value).collect()
    }

    fn value(&self, expr: &Expr, args: &[Number]) -> Option<Number> {
        self.interpreter.evaluate(self.now, ComponentId::default(), expr, args)
    }

    /// The arguments with one of them on and beside the boundary, taking the comparison as linear.
    fn around(
        &self,
        comparison: &Comparison,
        args: &[Number],
        types: &[&Type],
    ) -> Vec<Vec<Number>> {
        let (cell, ty) = (comparison.cell, types[comparison.cell]);
        let with = |value: Number| {
            let mut args = args.to_vec();
            args[cell] = value;
            args
        };
        // Only equality means anything on the numbers of strings. Fresh ones differ from all others.
        if *ty == Type::Text {
            let sides =
                comparison.whole.operands().into_iter().filter(|side| side.ty == Type::Text);
            return sides.filter_map(|side| self.value(side, args)).map(with).collect();
        }
        let root = || {
            let here = self.value(&comparison.difference, args)?;
            let next = self.value(&comparison.difference, &with(&args[cell] + &Number::ONE))?;
            Some(&args[cell] - &here.checked_div(&(&next - &here))?)
        };
        let root = root().unwrap_or_else(|| args[cell].clone());
        let (root, step) =
            if ty.is_real() { (root, tolerance::half()) } else { (root.floor(), Number::ONE) };
        let clamped =
            |value: Number| ty.bounds().map_or(value.clone(), |(low, high)| value.clamp(low, high));
        let values = [root.clone(), &root + &step, &root - &step].map(clamped);
        values.into_iter().filter(|value| ty.contains(value)).map(with).collect()
    }

    fn waits(&self, tolerance: &Number) -> Vec<Number> {
        let timeout = self.interpreter.next_timeout(self.now);
        let mut instants = self.interpreter.bounds_ahead(self.now);
        instants.extend(timeout.clone());
        let gap = tolerance::gap(tolerance);
        let beside = |at: &Number| [at - &gap, at.clone(), at + &gap];
        let early =
            |time: &Number| *time > Number::ZERO && timeout.as_ref().is_none_or(|end| time < end);
        let mut waits: Vec<Number> = instants.iter().flat_map(beside).filter(early).collect();
        waits.extend(
            timeout
                .iter()
                .flat_map(|end| tolerance::clear_wait(self.interpreter, self.now, end, tolerance)),
        );
        waits.sort();
        waits.dedup();
        waits
    }
}
