//! Transitions as `.dgo` text, and as labels of arrows.

use super::code::{Printer, braced};
use super::scope::Scope;
use crate::export::locals_read;
use crate::ids::Id;
use crate::model::{BinaryOp, Bound, Expr, ExprKind, Signature, StmtKind, Transition, Trigger};
use crate::step::listed;
use crate::syntax::lexer::quoted;

impl Scope<'_> {
    pub(super) fn transition(&self, transition: &Transition) -> String {
        let printer = self.printer(transition);
        let mut head = self.head(transition, &printer, |name| format!("on {}", quoted(name)));
        if let Some(target) = transition.target {
            head += &format!(" -> {}", self.states[target]);
        }
        match printer.statements(&transition.body.statements).as_slice() {
            [] => head,
            statements => braced(&head, statements),
        }
    }

    /// `trigger conditions / effects` on one line, with the names of messages as they are.
    pub fn label(&self, transition: &Transition) -> String {
        let printer = self.printer(transition);
        let statements = &transition.body.statements;
        let effects: Vec<String> = match statements.as_slice() {
            [only] if let StmtKind::Emit(output, cells) = &only.kind => match cells.as_slice() {
                [] => vec![self.machine.outputs[*output].name.clone()],
                _ => vec![printer.message(*output, cells)],
            },
            _ => printer.statements(statements),
        };
        let head = self.head(transition, &printer, str::to_owned);
        if effects.is_empty() {
            return head;
        }
        let effects = effects.join("; ");
        format!("{head} / {}", effects.lines().map(str::trim).collect::<Vec<_>>().join(" "))
    }

    fn input(&self, transition: &Transition) -> Option<&Signature> {
        match transition.trigger {
            Trigger::Input(input) => Some(&self.machine.inputs[input]),
            Trigger::Action(action) => Some(&self.machine.actions[action]),
            _ => None,
        }
    }

    fn printer(&self, transition: &Transition) -> Printer<'_> {
        Printer { scope: self, locals: self.locals(&transition.body, self.input(transition)) }
    }

    /// Everything before the arrow. `on` writes the trigger for the name of an input.
    fn head(&self, transition: &Transition, printer: &Printer, on: fn(&str) -> String) -> String {
        let deadline = &self.machine.states[transition.source].deadline;
        let mut text = match (transition.trigger, deadline) {
            (Trigger::Input(input), _) => on(&self.machine.inputs[input].name),
            (Trigger::After, Some(deadline)) => format!("after {}", printer.time(deadline)),
            (Trigger::After, None) => "after inf".into(),
            (Trigger::Expiry(timer), _) => format!("expiry {}", self.timers[timer]),
            (Trigger::Otherwise, _) => "otherwise".into(),
            (Trigger::Action(action), _) => {
                format!("action {}", quoted(&self.machine.actions[action].name))
            }
        };
        text += &self.binders(transition, printer);
        if transition.may {
            text.insert_str(0, "may ");
        }
        if let Some(at) = &transition.at {
            text += &format!(" at {}", printer.interval(&at.low, at.high.as_ref()));
        }
        let mut conjuncts = Vec::new();
        transition.guard.iter().for_each(|guard| split(guard, &mut conjuncts));
        if let Some(input) = self.input(transition).filter(|input| input.periodic) {
            let period = input.cells().count() - 1;
            let low = take_bound(&mut conjuncts, period, [BinaryOp::Gt, BinaryOp::Ge]);
            let high = take_bound(&mut conjuncts, period, [BinaryOp::Lt, BinaryOp::Le]);
            if let Some(low) = low {
                text += &format!(" every {}", printer.interval(&low, high.as_ref()));
            }
        }
        let context = if conjuncts.len() > 1 { BinaryOp::And.precedence() } else { 0 };
        for (position, conjunct) in conjuncts.into_iter().enumerate() {
            text += if position == 0 { " if " } else { " && " };
            text += &printer.operand(conjunct, context);
        }
        if transition.fallback { text + " else" } else { text }
    }

    fn binders(&self, transition: &Transition, printer: &Printer) -> String {
        let Some(input) = self.input(transition).filter(|input| !input.fields.is_empty()) else {
            return String::new();
        };
        let mut read = vec![false; input.cells().count()];
        let cells = read.len();
        locals_read(transition).filter(|at| *at < cells).for_each(|at| read[at] = true);
        let mut rest = read.as_slice();
        let binders = input.fields.iter().enumerate().map(|(position, field)| {
            let used = rest.split_off(..field.cells()).is_some_and(|cells| cells.contains(&true));
            let binder = &printer.locals.binders[position];
            match transition.trigger {
                Trigger::Action(_) => format!("{binder}: {}", self.ty(&field.ty, &field.shape)),
                _ if used => binder.clone(),
                _ => "_".into(),
            }
        });
        format!("({})", listed(binders))
    }
}

fn split<'e>(condition: &'e Expr, conjuncts: &mut Vec<&'e Expr>) {
    match &condition.kind {
        ExprKind::Binary(BinaryOp::And, left, right) => {
            split(left, conjuncts);
            split(right, conjuncts);
        }
        _ => conjuncts.push(condition),
    }
}

/// Undoes the checker's expansion of `every` into comparisons at the start of the guard. The
/// operators are the excluding and the including one, with the period on their left.
fn take_bound(conjuncts: &mut Vec<&Expr>, period: usize, ops: [BinaryOp; 2]) -> Option<Bound> {
    let ExprKind::Binary(op, left, right) = &conjuncts.first()?.kind else { return None };
    let is_period = matches!(left.kind, ExprKind::Local(local) if local.index() == period);
    let bound = Bound { value: (**right).clone(), included: *op == ops[1] };
    (is_period && ops.contains(op)).then(|| conjuncts.remove(0)).map(|_| bound)
}
