//! Small codes for the strings of one encoding.

use distinguo_solvers::{Number, Term};
use indexmap::IndexSet;

use crate::model::{Type, text};

/// `s0`, `s1` and so on are their own numbers, and the strings that the models mention get -1, -2 and
/// so on. Any other code is a string that they do not mention, so each code is another string.
#[derive(Clone, Debug, Default)]
pub(super) struct Texts(IndexSet<Number>);

impl Texts {
    /// The term for a cell of the interpreter.
    pub fn encode(&mut self, cell: &Number, ty: &Type) -> Term {
        match ty {
            Type::Text if cell.is_negative() => {
                Term::int(-1 - self.0.insert_full(cell.clone()).0 as i64)
            }
            _ => Term::number(cell.clone(), distinguo_solvers::Sort::Int),
        }
    }

    pub fn of(&mut self, string: &str) -> Term {
        self.encode(&text::number(string), &Type::Text)
    }

    /// The cell of the interpreter for a value of a term.
    pub fn decode(&self, code: &Number, ty: &Type) -> Number {
        let is_invented = code.to_i64().is_some_and(|code| code >= 0);
        if *ty != Type::Text || is_invented {
            return code.clone();
        }
        let position = (-code).to_i64().and_then(|it| usize::try_from(it - 1).ok());
        position.and_then(|at| self.0.get_index(at)).cloned().unwrap_or_else(|| {
            let mut name = format!("{}{}", if code.is_negative() { 't' } else { 'u' }, code.abs());
            while self.0.contains(&text::number(&name)) {
                name.push('x');
            }
            text::number(&name)
        })
    }
}
