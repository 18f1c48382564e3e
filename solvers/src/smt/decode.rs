//! Z3's syntax trees to terms.

use rustc_hash::FxHashMap;
use z3::ast::{Ast, Dynamic};
use z3::{AstKind, DeclKind};

use super::translate;
use crate::{Number, Sort, Term};

/// `None` for anything that terms cannot say.
pub(super) fn decode(tree: &Dynamic, known: &mut FxHashMap<Dynamic, Term>) -> Option<Term> {
    if let Some(term) = known.get(tree) {
        return Some(term.clone());
    }
    if tree.kind() != AstKind::App {
        let sort = if tree.as_real().is_some() { Sort::Real } else { Sort::Int };
        return translate::number(tree).map(|number| Term::number(number, sort));
    }
    let args: Vec<Term> =
        tree.children().iter().map(|arg| decode(arg, known)).collect::<Option<_>>()?;
    let term = match (tree.decl().kind(), args.as_slice()) {
        (DeclKind::True, _) => Term::bool(true),
        (DeclKind::False, _) => Term::bool(false),
        (DeclKind::And, _) => Term::all(args),
        (DeclKind::Or, _) => Term::any(args),
        (DeclKind::Not, [a]) => a.not(),
        (DeclKind::Implies, [a, b]) => a.implies(b),
        (DeclKind::Ite, [a, b, c]) => a.ite(b, c),
        (DeclKind::Eq | DeclKind::Iff, [a, b]) => a.equals(b),
        (DeclKind::Le, [a, b]) => a.le(b),
        (DeclKind::Lt, [a, b]) => a.lt(b),
        (DeclKind::Ge, [a, b]) => a.ge(b),
        (DeclKind::Gt, [a, b]) => a.gt(b),
        (DeclKind::Add, _) => Term::sum(args.into_iter().map(|arg| (Number::ONE, arg))),
        (DeclKind::Sub, [a, b]) => a - b,
        (DeclKind::Uminus, [a]) => -a,
        (DeclKind::Mul, _) => args.into_iter().reduce(|a, b| &a * &b)?,
        (DeclKind::Div | DeclKind::Idiv, [a, b]) => a.div(b),
        (DeclKind::Mod, [a, b]) => a.modulo(b),
        (DeclKind::ToReal, [a]) => a.widen(Sort::Real),
        (DeclKind::ToInt, [a]) => a.floor(),
        (DeclKind::Select, [array, index]) => array.select(index),
        (DeclKind::Store, [array, index, value]) => array.store(index, value),
        (DeclKind::ConstArray, [value]) => value.fill(),
        _ => return None,
    };
    known.insert(tree.clone(), term.clone());
    Some(term)
}
