//! Expressions and statements as `.dgo` text.

use distinguo_solvers::Number;

use super::scope::{Locals, Scope};
use crate::model::form::defined;
use crate::model::{BinaryOp, Bound, Expr, ExprKind, OutputId, Stmt, StmtKind, Type};
use crate::step::listed;
use crate::syntax::lexer::quoted;
use crate::syntax::wording;

/// Binds tighter than every binary operator.
const UNARY: u8 = 5;

/// Prints the code of one block.
pub(super) struct Printer<'a> {
    pub scope: &'a Scope<'a>,
    pub locals: Locals,
}

impl Printer<'_> {
    pub fn expr(&self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::If(condition, then, otherwise) => {
                let rest = match otherwise.kind {
                    ExprKind::If(..) => self.expr(otherwise),
                    _ => format!("{{ {} }}", self.expr(otherwise)),
                };
                format!("if {} {{ {} }} else {rest}", self.operand(condition, 0), self.expr(then))
            }
            _ => self.operand(expr, 0),
        }
    }

    /// The expression, in parentheses unless it binds at least as tightly as `context`.
    pub fn operand(&self, expr: &Expr, context: u8) -> String {
        match &expr.kind {
            ExprKind::Const(value) => self.constant(value, &expr.ty),
            ExprKind::Var(id, indices) => self.indexed(&self.scope.variables[*id], indices),
            ExprKind::Param(id) => self.scope.params[*id].clone(),
            // A model that has these is written from its wording.
            ExprKind::Peer(..) | ExprKind::State(_) => self.scope.machine.source.phrase(expr.span),
            ExprKind::Between(low, high) => format!("{}..={}", self.expr(low), self.expr(high)),
            ExprKind::Local(id) => self.locals.names[*id].clone(),
            ExprKind::Select(index, items) => {
                format!("[{}][{}]", self.list(items), self.expr(index))
            }
            ExprKind::Remaining(timer) => format!("remaining({})", self.scope.timers[*timer]),
            ExprKind::Clock => "clock".into(),
            ExprKind::Deadline => "deadline".into(),
            ExprKind::Infinity => "inf".into(),
            ExprKind::Fold(..) | ExprKind::Index(_) => unreachable!("only instances are written"),
            ExprKind::Expanded(value, _) => self.operand(value, context),
            ExprKind::Bits(op, _, a, b) => {
                format!("({} {} {})", self.operand(a, UNARY), op.symbol(), self.operand(b, UNARY))
            }
            ExprKind::Not(inner) => match &inner.kind {
                ExprKind::Binary(BinaryOp::Eq, a, b) => self.binary(BinaryOp::Ne, a, b, context),
                ExprKind::Binary(BinaryOp::Ne, a, b) => self.binary(BinaryOp::Eq, a, b, context),
                ExprKind::Const(truth) => truth.is_zero().to_string(),
                _ => format!("!{}", self.operand(inner, UNARY)),
            },
            ExprKind::Neg(inner) => format!("-{}", self.operand(inner, UNARY)),
            // The checker widens silently, so an exact division must show that it is one.
            ExprKind::Binary(BinaryOp::Div, a, b)
                if expr.ty.is_real() && !self.reads_as_real(a) && !self.reads_as_real(b) =>
            {
                format!("(1.0 * {} / {})", self.operand(a, UNARY), self.operand(b, UNARY))
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, context),
            ExprKind::If(..) => format!("({})", self.expr(expr)),
        }
    }

    fn binary(&self, op: BinaryOp, left: &Expr, right: &Expr, context: u8) -> String {
        let own = op.precedence();
        let associative = matches!(op, BinaryOp::And | BinaryOp::Or);
        let left = self.operand(left, own + u8::from(op.is_comparison()));
        let right = self.operand(right, own + u8::from(!associative));
        let text = format!("{left} {} {right}", op.symbol());
        if own < context { format!("({text})") } else { text }
    }

    /// Whether the printed expression has the type `real`.
    fn reads_as_real(&self, expr: &Expr) -> bool {
        let machine = self.scope.machine;
        expr.ty.is_real()
            && match &expr.kind {
                ExprKind::Var(id, _) => machine.variables[*id].field.ty.is_real(),
                ExprKind::Param(id) => machine.params[*id].ty.is_real(),
                ExprKind::Local(id) => self.locals.types[*id].is_real(),
                ExprKind::Const(_) | ExprKind::Remaining(_) => true,
                ExprKind::Binary(BinaryOp::Div, ..) => true,
                _ => expr.operands().into_iter().any(|operand| self.reads_as_real(operand)),
            }
    }

    pub fn constant(&self, value: &Number, ty: &Type) -> String {
        match ty {
            Type::Enum(names) => {
                let position = value.to_i64().unwrap_or(0) as usize;
                self.scope.enums.get(names).values[position].clone()
            }
            _ => wording::constant(value, ty),
        }
    }

    fn list(&self, items: &[Expr]) -> String {
        listed(items.iter().map(|item| self.expr(item)))
    }

    fn indexed(&self, name: &str, indices: &[Expr]) -> String {
        indices.iter().fold(name.into(), |text, index| format!("{text}[{}]", self.expr(index)))
    }

    /// The cells of an array as nested lists, or the only cell of a single value.
    pub fn nested(&self, cells: &[Expr], shape: &[usize]) -> String {
        let Some((length, rest)) = shape.split_first() else { return self.list(cells) };
        let rows = cells.chunks(cells.len() / length);
        format!("[{}]", listed(rows.map(|row| self.nested(row, rest))))
    }

    /// A time, with whole numbers written as integers.
    pub fn time(&self, time: &Expr) -> String {
        time.as_const()
            .filter(|n| n.is_integer())
            .map_or_else(|| self.expr(time), Number::to_string)
    }

    pub fn interval(&self, low: &Bound, high: Option<&Bound>) -> String {
        let open = if low.included { '[' } else { '(' };
        let close = if high.is_some_and(|high| high.included) { ']' } else { ')' };
        let high = high.map_or("inf".into(), |high| self.time(&high.value));
        format!("{open}{}, {high}{close}", self.time(&low.value))
    }

    pub fn statements(&self, statements: &[Stmt]) -> Vec<String> {
        let mut lines = Vec::new();
        for statement in statements {
            // The language has no other way to write the checks of a statechart.
            let has_check = |expr: &&Expr| {
                expr.subexpressions()
                    .iter()
                    .any(|it| matches!(it.kind, ExprKind::Expanded(_, Some(_))))
            };
            let checked =
                statement.kind.exprs().into_iter().filter(|_| self.scope.machine.chart.is_some());
            let conditions =
                checked.filter(has_check).filter_map(|it| defined(it, self.scope.machine));
            lines.extend(conditions.map(|it| format!("assert {}", self.expr(&it))));
            lines.push(self.statement(statement));
        }
        lines.retain(|it| !it.is_empty());
        lines
    }

    fn statement(&self, statement: &Stmt) -> String {
        let timers = &self.scope.timers;
        match &statement.kind {
            StmtKind::Assign(id, indices, value) => {
                self.assignment(&self.indexed(&self.scope.variables[*id], indices), value)
            }
            StmtKind::Let(id, value) => {
                let widened = self.locals.types[*id].is_real() && !self.reads_as_real(value);
                let ty = if widened { ": real" } else { "" };
                format!("let {}{ty} = {}", self.locals.names[*id], self.expr(value))
            }
            StmtKind::Emit(output, cells) => format!("emit {}", self.message(*output, cells)),
            StmtKind::If(condition, then, otherwise) => {
                chained(&self.arms(condition, then, otherwise))
            }
            StmtKind::Assert(condition) => format!("assert {}", self.expr(condition)),
            StmtKind::Start(id, time) => format!("start {} = {}", timers[*id], self.time(time)),
            StmtKind::Probe(..) | StmtKind::Note(_) => String::new(),
            StmtKind::Choose(choose) => {
                let ty = self.scope.ty(&choose.value.fields[0].ty, &[]);
                let text = format!("choose {}: {ty}", self.locals.names[choose.first]);
                match choose.condition.as_const() {
                    Some(holds) if !holds.is_zero() => text,
                    _ => format!("{text} where {}", self.expr(&choose.condition)),
                }
            }
            StmtKind::Unordered(body) => braced("unordered", &self.statements(body)),
            StmtKind::For(..) => unreachable!("only instances are written"),
            StmtKind::Stop(id) => format!("stop {}", timers[*id]),
        }
    }

    /// The head and the statements of each arm of an `if`, with `else if` flattened.
    fn arms(&self, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) -> Vec<Arm> {
        let mut rest = match otherwise {
            [] => Vec::new(),
            [only] if let StmtKind::If(next, then, otherwise) = &only.kind => {
                self.arms(next, then, otherwise)
            }
            _ => vec![("else".into(), self.statements(otherwise))],
        };
        if let Some((head, _)) = rest.first_mut().filter(|(head, _)| head != "else") {
            head.insert_str(0, "else ");
        }
        rest.insert(0, (format!("if {}", self.operand(condition, 0)), self.statements(then)));
        rest
    }

    fn assignment(&self, place: &str, value: &Expr) -> String {
        match &value.kind {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right)
                if self.expr(left) == place =>
            {
                format!("{place} {}= {}", op.symbol(), self.expr(right))
            }
            _ => format!("{place} = {}", self.expr(value)),
        }
    }

    pub fn message(&self, output: OutputId, mut cells: &[Expr]) -> String {
        let signature = &self.scope.machine.outputs[output];
        let mut text = quoted(&signature.name);
        if !signature.fields.is_empty() {
            let args = signature.fields.iter().map(|field| {
                self.nested(cells.split_off(..field.cells()).unwrap_or_default(), &field.shape)
            });
            text += &format!("({})", listed(args));
        }
        cells.iter().fold(text, |text, period| format!("{text} every {}", self.time(period)))
    }
}

/// The room for a member of a state, once it is indented.
pub(super) const WIDTH: usize = 92;

pub(super) fn indented(items: &[String]) -> String {
    let lines = items.iter().flat_map(|item| item.split('\n'));
    lines.flat_map(|line| [if line.is_empty() { "" } else { "    " }, line, "\n"]).collect()
}

/// A head and the statements in its braces.
type Arm = (String, Vec<String>);

pub(super) fn braced(head: &str, statements: &[String]) -> String {
    chained(&[(head.into(), statements.into())])
}

/// `head { statements } head { statements }`, on one line if that fits.
fn chained(arms: &[Arm]) -> String {
    let printed = |body: fn(&[String]) -> String| {
        let arm = |(head, statements): &Arm| match statements.is_empty() {
            true => format!("{head} {{ }}"),
            false => format!("{head} {{{}}}", body(statements)),
        };
        arms.iter().map(arm).collect::<Vec<_>>().join(" ")
    };
    let line = printed(|statements| format!(" {} ", statements.join("; ")));
    if line.len() <= WIDTH && !line.contains('\n') {
        return line;
    }
    printed(|statements| format!("\n{}", indented(statements)))
}
