//! Terms as people write them.

use super::{Linear, Op, Term};
use crate::Number;

/// A term with more parts than this, counted as a tree, would not be read.
const MOST_PARTS: usize = 60;

/// What variables and their values are called.
pub trait Names {
    /// `None` for a variable that has no name.
    fn variable(&self, variable: &Term) -> Option<String>;

    /// That the variable has the value or has not, if there is a better way to say so than `==`.
    fn test(&self, variable: &Term, value: &Number, holds: bool) -> Option<String>;
}

impl Term {
    /// `None` if the term is too large, or has a variable without a name.
    pub fn to_infix(&self, names: &dyn Names) -> Option<String> {
        Writer { names, room: MOST_PARTS }.write(self, 0)
    }
}

struct Writer<'n> {
    names: &'n dyn Names,
    room: usize,
}

impl Writer<'_> {
    /// In parentheses, if it binds less tightly than `level`.
    fn write(&mut self, term: &Term, level: u8) -> Option<String> {
        self.room = self.room.checked_sub(1)?;
        let ((atom, positive), args) = (term.signed(), term.args());
        let (own, text) = match term.op() {
            _ if atom.is_comparison() => (3, self.comparison(atom, positive)?),
            Op::Bool(truth) => (6, truth.to_string()),
            Op::Number(value) => (6, value.to_string()),
            Op::Var(_) => (6, self.names.variable(term)?),
            Op::Not => (6, format!("!{}", self.write(atom, 6)?)),
            Op::Or => (1, self.joined(args, " || ", 2)?),
            Op::And => (2, self.joined(args, " && ", 3)?),
            Op::Sum(..) => (4, self.sum(Linear::of(term))?),
            Op::Mul => (5, self.joined(args, " * ", 6)?),
            Op::Div => (5, self.joined(args, " / ", 6)?),
            Op::Mod => (5, self.joined(args, " % ", 6)?),
            Op::Floor => (6, format!("floor({})", self.write(&args[0], 0)?)),
            Op::Ite => {
                let [test, then, otherwise] = [0, 1, 2].map(|at| self.write(&args[at], 0));
                (0, format!("if {} {{ {} }} else {{ {} }}", test?, then?, otherwise?))
            }
            _ => return None,
        };
        Some(if own < level { format!("({text})") } else { text })
    }

    fn joined(&mut self, args: &[Term], operator: &str, level: u8) -> Option<String> {
        let parts: Option<Vec<String>> = args.iter().map(|arg| self.write(arg, level)).collect();
        Some(parts?.join(operator))
    }

    /// With what is subtracted on the other side.
    fn comparison(&mut self, atom: &Term, positive: bool) -> Option<String> {
        let (form, mut bound) = (&atom.args()[0], atom.args()[1].as_number()?.clone());
        let is_equality = *atom.op() == Op::Eq;
        if let Some(test) = self.names.test(form, &bound, positive).filter(|_| is_equality) {
            return Some(test);
        }
        let mut is_strict = *atom.op() == Op::Lt;
        if *atom.op() == Op::Le && bound == Number::from(-1) && form.sort() == super::Sort::Int {
            (bound, is_strict) = (Number::ZERO, true);
        }
        let (left, right): (Vec<_>, Vec<_>) =
            Linear::of(form).parts.into_iter().partition(|it| !it.0.is_negative());
        let right = right.into_iter().map(|(by, part)| (-&by, part)).collect();
        let operators = if is_equality {
            ["!=", "=="]
        } else if is_strict {
            [">=", "<"]
        } else {
            [">", "<="]
        };
        let left = self.sum(Linear { constant: Number::ZERO, parts: left })?;
        let right = self.sum(Linear { constant: bound, parts: right })?;
        Some(format!("{left} {} {right}", operators[usize::from(positive)]))
    }

    fn sum(&mut self, Linear { constant, parts }: Linear) -> Option<String> {
        let mut signed = Vec::new();
        for (by, part) in &parts {
            signed.push((
                by.is_negative(),
                match by.abs() {
                    Number::ONE => self.write(part, 5)?,
                    by => format!("{by} * {}", self.write(part, 6)?),
                },
            ));
        }
        signed.sort();
        if !constant.is_zero() || signed.is_empty() {
            signed.push((constant.is_negative(), constant.abs().to_string()));
        }
        let sign = |at: usize, negative: bool| {
            [["", "-"], [" + ", " - "]][at.min(1)][usize::from(negative)]
        };
        Some(
            signed
                .iter()
                .enumerate()
                .map(|(at, (negative, text))| format!("{}{text}", sign(at, *negative)))
                .collect(),
        )
    }
}
