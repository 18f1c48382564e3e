//! Terms to Z3's syntax trees.

use rustc_hash::FxHashMap;
use z3::ast::{Ast, Bool, Dynamic};
use z3_sys::{Z3_ast, Z3_context};

use super::remainders::is_wide_remainder;
use crate::term::Op;
use crate::{Number, Sort, Term};

type Binary = unsafe extern "C" fn(Z3_context, Z3_ast, Z3_ast) -> Option<Z3_ast>;
type Variadic = unsafe extern "C" fn(Z3_context, u32, *const Z3_ast) -> Option<Z3_ast>;

/// Translates each distinct term once.
#[derive(Default)]
pub(crate) struct Translator {
    known: FxHashMap<Term, Dynamic>,
    pub has_wide_remainder: bool,
}

impl Translator {
    pub fn formula(&mut self, term: &Term) -> Bool {
        self.term(term).as_bool().expect("a formula has sort Bool")
    }

    pub fn has_met(&self, term: &Term) -> bool {
        self.known.contains_key(term)
    }

    pub fn term(&mut self, term: &Term) -> Dynamic {
        if let Some(known) = self.known.get(term) {
            return known.clone();
        }
        let built = self.build(term);
        self.has_wide_remainder |= is_wide_remainder(term);
        self.known.insert(term.clone(), built.clone());
        built
    }

    fn build(&mut self, term: &Term) -> Dynamic {
        let args: Vec<Dynamic> = term.args().iter().map(|arg| self.term(arg)).collect();
        let sort = term.sort();
        match term.op() {
            Op::Bool(value) => Bool::from_bool(*value).into(),
            Op::Number(value) => numeral(value, sort),
            Op::Var(name) => Dynamic::new_const(name.replace('\0', " "), &z3_sort(sort)),
            Op::Not => self.formula(&term.args()[0]).not().into(),
            Op::And => variadic(z3_sys::Z3_mk_and, &args),
            Op::Or => variadic(z3_sys::Z3_mk_or, &args),
            Op::Ite => self.formula(&term.args()[0]).ite(&args[1], &args[2]),
            Op::Case(keys) => case(&args[0], keys, &args[2..], &args[1]),
            Op::Sum(constant, coefficients) => {
                let scaled = coefficients.iter().zip(args).map(|(coefficient, arg)| {
                    let widened = arg.as_int().filter(|_| sort == Sort::Real);
                    let arg = widened.map_or(arg, |int| int.to_real().into());
                    match *coefficient {
                        Number::ONE => arg,
                        _ => variadic(z3_sys::Z3_mk_mul, &[numeral(coefficient, sort), arg]),
                    }
                });
                let constant = (!constant.is_zero()).then(|| numeral(constant, sort));
                match scaled.chain(constant).collect::<Vec<_>>().as_slice() {
                    [only] => only.clone(),
                    parts => variadic(z3_sys::Z3_mk_add, parts),
                }
            }
            Op::Mul => variadic(z3_sys::Z3_mk_mul, &args),
            Op::Div => binary(z3_sys::Z3_mk_div, &args[0], &args[1]),
            Op::Mod => binary(z3_sys::Z3_mk_mod, &args[0], &args[1]),
            Op::Floor => args[0].as_real().map_or(args[0].clone(), |real| real.to_int().into()),
            Op::Eq | Op::Same => binary(z3_sys::Z3_mk_eq, &args[0], &args[1]),
            Op::Le => binary(z3_sys::Z3_mk_le, &args[0], &args[1]),
            Op::Lt => binary(z3_sys::Z3_mk_lt, &args[0], &args[1]),
            Op::Select => binary(z3_sys::Z3_mk_select, &args[0], &args[1]),
            Op::Store => {
                args[0].as_array().expect("terms are well sorted").store(&args[1], &args[2]).into()
            }
            Op::Fill => z3::ast::Array::const_array(&z3::Sort::int(), &args[0]).into(),
            Op::All | Op::Total => unreachable!("binders are eliminated first"),
        }
    }
}

/// A chain of equality tests for a few keys, and a binary search above that.
fn case(selector: &Dynamic, keys: &[i64], arms: &[Dynamic], default: &Dynamic) -> Dynamic {
    const LONGEST_CHAIN: usize = 16;
    let test = |relation: Binary, key: i64| {
        let test = binary(relation, selector, &numeral(&key.into(), Sort::Int));
        test.as_bool().expect("a comparison has sort Bool")
    };
    if keys.len() <= LONGEST_CHAIN {
        let tests = keys.iter().map(|key| test(z3_sys::Z3_mk_eq, *key));
        return tests.zip(arms).rfold(default.clone(), |rest, (test, arm)| test.ite(arm, &rest));
    }
    let half = keys.len() / 2;
    test(z3_sys::Z3_mk_le, keys[half - 1]).ite(
        &case(selector, &keys[..half], &arms[..half], default),
        &case(selector, &keys[half..], &arms[half..], default),
    )
}

pub(super) fn z3_sort(sort: Sort) -> z3::Sort {
    match (sort, sort.cell()) {
        (_, Some(cell)) => z3::Sort::array(&z3::Sort::int(), &z3_sort(cell)),
        (Sort::Bool, _) => z3::Sort::bool(),
        (Sort::Int, _) => z3::Sort::int(),
        _ => z3::Sort::real(),
    }
}

fn numeral(value: &Number, sort: Sort) -> Dynamic {
    if let (Some(small), Sort::Int) = (value.to_i64(), sort) {
        return z3::ast::Int::from_i64(small).into();
    }
    let exact = value.rational();
    let (above, below) = (exact.numer().to_string(), exact.denom().to_string());
    match sort {
        Sort::Real => z3::ast::Real::from_rational_str(&above, &below).map(Dynamic::from),
        _ => above.parse::<z3::ast::Int>().ok().map(Dynamic::from),
    }
    .expect("Z3 reads decimal numerals")
}

/// The value of a rational numeral.
pub(super) fn number(ast: &Dynamic) -> Option<Number> {
    if ast.kind() != z3::AstKind::Numeral {
        return None;
    }
    // SAFETY: the tree is a live numeral, and the text is copied before the next call into Z3.
    let text = unsafe {
        let text = z3_sys::Z3_get_numeral_string(ast.get_ctx().get_z3_context(), ast.get_z3_ast());
        std::ffi::CStr::from_ptr(text)
    };
    text.to_str().ok()?.parse().ok()
}

// The bindings type their operators by sort. Terms are well sorted by construction, so these two
// call the untyped C functions instead of repeating each operator for integers and reals.

fn binary(make: Binary, left: &Dynamic, right: &Dynamic) -> Dynamic {
    let context = left.get_ctx();
    // SAFETY: both operands are live trees of this context.
    unsafe {
        let made = make(context.get_z3_context(), left.get_z3_ast(), right.get_z3_ast());
        Dynamic::wrap(context, made.expect("terms are well sorted"))
    }
}

fn variadic(make: Variadic, args: &[Dynamic]) -> Dynamic {
    let context = args[0].get_ctx();
    let raw: Vec<Z3_ast> = args.iter().map(Ast::get_z3_ast).collect();
    // SAFETY: `raw` holds that many live trees of this context.
    unsafe {
        let made = make(context.get_z3_context(), raw.len() as u32, raw.as_ptr());
        Dynamic::wrap(context, made.expect("terms are well sorted"))
    }
}
