//! Calls of built-in functions, and of `def`s, which are expanded.

use super::expressions::negated;
use super::operand::{Operand, size};
use super::scope::{Binding, Checked, Checker};
use crate::model::{BinaryOp, Expr, Type};
use crate::source::Span;
use crate::syntax::ast;
use crate::syntax::cursor::Name;

impl<'f> Checker<'f> {
    pub fn call(&mut self, name: &Name, args: &'f [ast::Expr], span: Span) -> Checked<Operand> {
        let scalar = match (self.lookup(&name.text).map(|found| found.1), name.text.as_str(), args)
        {
            (Some(&Binding::Def(def)), ..) => return self.apply(def, args, span),
            (_, "remaining", [timer]) => self.remaining(timer, span)?,
            (_, "len", [channel]) if self.is_member(channel) => self.channel_length(channel)?,
            (_, "len" | "contains" | "index_of", _) => self.search(name, args, span)?,
            (_, "min" | "max", [a, b]) => {
                let (a, b) = (self.typed(a, &Type::Real)?, self.typed(b, &Type::Real)?);
                let op = if name.text == "min" { BinaryOp::Le } else { BinaryOp::Ge };
                self.first_if(op, a, b, span)?
            }
            (_, "abs", [value]) => {
                let value = self.typed(value, &Type::Real)?;
                self.first_if(BinaryOp::Ge, value.clone(), negated(value, span), span)?
            }
            (_, "remaining", _) => return self.fail(span, "`remaining` takes the name of a timer"),
            (_, "min" | "max", _) => return self.fail(span, "this takes two numbers"),
            (_, "abs", _) => return self.fail(span, "`abs` takes one number"),
            _ => {
                let is_def = |name: &&str| matches!(self.lookup(name), Some((_, Binding::Def(_))));
                let defs: Vec<&str> = self.visible_names().into_iter().filter(is_def).collect();
                let known = defs.into_iter().chain([
                    "remaining",
                    "min",
                    "max",
                    "abs",
                    "len",
                    "contains",
                    "index_of",
                ]);
                return self.unknown("function", name, known);
            }
        };
        Ok(Operand::Scalar(scalar))
    }

    /// `if a op b { a } else { b }`.
    fn first_if(&mut self, op: BinaryOp, a: Expr, b: Expr, span: Span) -> Checked<Expr> {
        self.spend(size(&a) + size(&b), span)?;
        let condition = self.binary(op, a.clone(), b.clone())?;
        self.choice(condition, a, b, span)
    }

    pub fn apply(
        &mut self,
        def: &'f ast::Def,
        args: &'f [ast::Expr],
        span: Span,
    ) -> Checked<Operand> {
        self.count_arguments(&def.name, def.params.len(), args.len(), span)?;
        let mut values = Vec::new();
        for ((_, ty), arg) in def.params.iter().zip(args) {
            let layout = self.layout(ty)?;
            values.push(self.value_of(arg, &layout)?);
        }
        self.body(def, values)
    }

    /// Checks a `def` where it is declared, so that an unused one is checked too.
    pub fn check_def(&mut self, def: &'f ast::Def) -> Checked<Operand> {
        let mut values = Vec::new();
        for (name, ty) in &def.params {
            let layout = self.layout(ty)?;
            if ty.is_range() {
                return self.fail(name.span, "a `def` checks no range, so write `int` for it");
            }
            values.push(self.any_value(&layout, name.span)?);
        }
        self.trial(|checker| checker.body(def, values))
    }

    fn body(&mut self, def: &'f ast::Def, values: Vec<Operand>) -> Checked<Operand> {
        let result = self.expand(&def.name, |checker| {
            for ((name, _), value) in def.params.iter().zip(values) {
                checker.bind(name, Ok(value));
            }
            checker.operand(&def.body)
        })?;
        if let Operand::Scalar(expr) = &result {
            self.limit_depth(expr, 0, def.name.span)?;
        }
        Ok(result)
    }

    pub fn count_arguments(
        &mut self,
        name: &Name,
        wanted: usize,
        found: usize,
        span: Span,
    ) -> Checked<()> {
        if wanted == found {
            return Ok(());
        }
        let plural = if wanted == 1 { "" } else { "s" };
        self.fail(span, format!("`{}` takes {wanted} argument{plural}, not {found}", name.text))
    }
}
