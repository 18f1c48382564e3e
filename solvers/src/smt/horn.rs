//! Spacer, Z3's solver for Horn clauses, and its answers as terms.

use rustc_hash::FxHashMap;
use z3::ast::{Ast, Dynamic};
use z3::{AstKind, DeclKind};

use super::decode::decode;
use super::library::load;
use super::{Answer, Smt, translate, watchdog};
use crate::{Budget, Term};

pub(crate) enum Horn {
    /// The clauses hold if the predicates are these formulas.
    Solved(Vec<Term>),
    Refuted,
    Unknown,
}

/// Solves clauses in SMT-LIB, and applies the solution of each named predicate to its arguments.
pub(crate) fn solve_horn(
    clauses: &str,
    predicates: &[(String, Vec<Term>)],
    budget: &Budget,
) -> Horn {
    load();
    let Some(solver) = z3::Solver::new_for_logic("HORN") else { return Horn::Unknown };
    let mut smt = Smt::wrapping(solver, budget);
    smt.configure(configure);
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
    let solution = |(name, arguments): &(String, Vec<Term>)| {
        let sorts: Vec<z3::Sort> =
            arguments.iter().map(|it| translate::z3_sort(it.sort())).collect();
        let declared =
            z3::FuncDecl::new(name.as_str(), &sorts.iter().collect::<Vec<_>>(), &z3::Sort::bool());
        let trees: Vec<Dynamic> = arguments.iter().map(|term| smt.translator.term(term)).collect();
        let applied = declared.apply(&trees.iter().map(|it| it as &dyn Ast).collect::<Vec<_>>());
        let body = model.0.eval(&applied, false)?;
        // The solution leaves out a predicate that nothing derives.
        let never = (applied, Term::bool(false));
        decode(&body, &mut trees.into_iter().zip(arguments.to_vec()).chain([never]).collect())
    };
    predicates.iter().map(solution).collect::<Option<_>>().map_or(Horn::Unknown, Horn::Solved)
}

fn configure(params: &mut z3::Params) {
    params.set_bool("spacer.global", true);
    // These rewritings leave quantifiers in a solution, and take predicates out of a refutation.
    for rewriting in ["slice", "inline_linear", "inline_eager"] {
        params.set_bool(format!("xform.{rewriting}"), false);
    }
}

/// The facts by which linear clauses derive `goal`, a predicate without arguments: for each, the
/// name of its predicate and those arguments that terms can say.
pub(crate) fn derive(
    clauses: &str,
    goal: &str,
    budget: &Budget,
) -> Option<Vec<(String, Vec<Option<Term>>)>> {
    let (smt, engine, mut params) = (Smt::new(budget), z3::Fixedpoint::new(), z3::Params::new());
    configure(&mut params);
    params.set_symbol("engine", "spacer");
    params.set_bool("xform.subsumption_checker", false);
    params.set_bool("ctrl_c", false);
    engine.set_params(&params);
    smt.solver.from_string(clauses);
    let rules = smt.solver.get_assertions();
    let mut pending: Vec<Dynamic> = rules.iter().map(|rule| rule.clone().into()).collect();
    while let Some(tree) = pending.pop() {
        match tree.kind() {
            AstKind::Quantifier => pending.push(body(&tree)),
            AstKind::App if tree.decl().kind() == DeclKind::Implies => {
                pending.extend(tree.children())
            }
            AstKind::App if tree.decl().kind() == DeclKind::And => {
                pending.extend(tree.nth_child(0))
            }
            AstKind::App if tree.decl().kind() == DeclKind::Uninterpreted => {
                engine.register_relation(&tree.decl())
            }
            _ => {}
        }
    }
    rules.iter().for_each(|rule| engine.add_rule(rule, None));
    (watchdog::guard(budget, || engine.query(&z3::ast::Bool::new_const(goal)))?
        == z3::SatResult::Sat)
        .then_some(())?;

    // Each step of the proof lists its premises, and then its conclusion.
    let (mut facts, mut step) = (Vec::new(), Some(Dynamic::from(engine.get_answer()?)));
    while let Some(mut parts) = step.map(|step| step.children()) {
        let fact = parts.pop().filter(|fact| fact.kind() == AstKind::App);
        facts.extend(fact.map(|fact| {
            let values =
                fact.children().into_iter().map(|it| decode(&it, &mut FxHashMap::default()));
            (fact.decl().name(), values.collect())
        }));
        let is_inference = |part: &Dynamic| {
            part.kind() == AstKind::App && part.decl().kind() == DeclKind::PrHyperResolve
        };
        step = parts.into_iter().find(is_inference);
    }
    facts.reverse();
    Some(facts)
}

fn body(quantifier: &Dynamic) -> Dynamic {
    let context = quantifier.get_ctx();
    // SAFETY: the tree is a live quantifier of this context.
    unsafe {
        let body =
            z3_sys::Z3_get_quantifier_body(context.get_z3_context(), quantifier.get_z3_ast());
        Dynamic::wrap(context, body.expect("a quantifier has a body"))
    }
}
