//! Spacer, Z3's solver for Horn clauses, and its answers as terms.

use rustc_hash::FxHashMap;
use z3::ast::{Ast, Dynamic};
use z3::{AstKind, DeclKind};

use super::{Answer, Smt, translate};
use crate::{Budget, Number, Sort, Term};

pub(crate) enum Horn {
    /// The clauses hold if the predicate is this formula.
    Solved(Term),
    Refuted,
    Unknown,
}

/// Solves clauses in SMT-LIB over one predicate, and applies the solution to `arguments`.
pub(crate) fn solve_horn(
    clauses: &str,
    predicate: &str,
    arguments: &[Term],
    budget: &Budget,
) -> Horn {
    let Some(solver) = z3::Solver::new_for_logic("HORN") else { return Horn::Unknown };
    let mut smt = Smt::wrapping(solver, budget);
    // These rewritings leave quantifiers in the solution.
    for rewriting in ["slice", "inline_linear", "inline_eager"] {
        smt.configure(|params| params.set_bool(format!("xform.{rewriting}"), false));
    }
    smt.solver.from_string(clauses);
    smt.note_errors();
    tracing::debug!("Spacer starts on {} bytes", clauses.len());
    let model = match smt.check() {
        Answer::Sat(model) => model,
        Answer::Unsat => return Horn::Refuted,
        Answer::Unknown => {
            tracing::debug!("Spacer gives up: {:?}", smt.solver.get_reason_unknown());
            return Horn::Unknown;
        }
    };
    let sorts: Vec<z3::Sort> =
        arguments.iter().map(|term| translate::z3_sort(term.sort())).collect();
    let declared =
        z3::FuncDecl::new(predicate, &sorts.iter().collect::<Vec<_>>(), &z3::Sort::bool());
    let trees: Vec<Dynamic> = arguments.iter().map(|term| smt.translator.term(term)).collect();
    let applied = declared.apply(&trees.iter().map(|tree| tree as &dyn Ast).collect::<Vec<_>>());
    let mut known = trees.into_iter().zip(arguments.iter().cloned()).collect();
    let solution = model.0.eval(&applied, false).and_then(|body| decode(&body, &mut known));
    solution.map_or(Horn::Unknown, Horn::Solved)
}

/// `None` for anything that terms cannot say.
fn decode(tree: &Dynamic, known: &mut FxHashMap<Dynamic, Term>) -> Option<Term> {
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
        _ => return None,
    };
    known.insert(tree.clone(), term.clone());
    Some(term)
}
