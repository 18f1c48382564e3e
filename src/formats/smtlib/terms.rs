//! Sorts and terms over integers, reals, Booleans and arrays.

use distinguo_solvers::{Number, Sort, Substitution, Term};
use rustc_hash::FxHashMap;

use super::tree::{Kind, Tree};
use crate::error::{Diagnostic, Parsed};
use crate::source::Source;

const MOST_DIMENSIONS: usize = 100;
const MOST_DISTINCT: usize = 1_000;

pub(super) struct Scope<'s> {
    pub source: &'s Source,
    /// What each name is bound to, innermost last.
    bound: FxHashMap<&'s str, Vec<Term>>,
    /// The parameters and the body of each `define-fun`.
    pub defined: FxHashMap<&'s str, (Vec<Term>, Term)>,
    pub predicates: FxHashMap<&'s str, usize>,
    variables: usize,
}

impl<'s> Scope<'s> {
    pub fn new(source: &'s Source) -> Self {
        let (bound, defined, predicates) = Default::default();
        Self { source, bound, defined, predicates, variables: 0 }
    }

    pub fn error(&self, tree: &Tree, message: impl Into<String>) -> Diagnostic {
        self.source.error(tree.span, message)
    }

    pub fn is_bound(&self, name: &str) -> bool {
        self.bound.get(name).is_some_and(|values| !values.is_empty())
    }

    pub fn sort(&self, tree: &Tree) -> Parsed<Sort> {
        let (mut cell, mut dimensions) = (tree, 0);
        while let Some(("Array", [index, inner])) = cell.call() {
            if index.word() != Some("Int") || dimensions == MOST_DIMENSIONS {
                let message = format!(
                    "an array needs `Int` indices, in at most {MOST_DIMENSIONS} dimensions"
                );
                return Err(self.error(index, message));
            }
            (cell, dimensions) = (inner, dimensions + 1);
        }
        let scalar = match cell.word() {
            Some("Bool") => Sort::Bool,
            Some("Int") => Sort::Int,
            Some("Real") => Sort::Real,
            _ => {
                return Err(
                    self.error(cell, "the sorts that can be read are Bool, Int, Real and Array")
                );
            }
        };
        Ok((0..dimensions).fold(scalar, |sort, _| sort.array()))
    }

    /// The names in a list such as `((x Int) (y Int))`, each with what follows it.
    fn pairs<'t>(&self, list: &'t Tree<'s>) -> Parsed<Vec<(&'s str, &'t Tree<'s>)>> {
        let pair = |item: &'t Tree<'s>| match item.call() {
            Some((name, [second])) => Ok((name, second)),
            _ => Err(self.error(item, "expected a name and one more item, in parentheses")),
        };
        match &list.kind {
            Kind::List(items) => items.iter().map(pair).collect(),
            _ => Err(self.error(list, "expected a list in parentheses")),
        }
    }

    /// A new variable for each name in a list of sorts.
    pub fn variables(&mut self, list: &Tree<'s>) -> Parsed<Vec<(&'s str, Term)>> {
        let pairs = self.pairs(list)?;
        let variable = |(name, sort)| {
            self.variables += 1;
            Ok((name, Term::var(&format!("v{}", self.variables), self.sort(sort)?)))
        };
        pairs.into_iter().map(variable).collect()
    }

    /// The value of each name in the list of a `let`.
    pub fn values(&mut self, list: &Tree<'s>) -> Parsed<Vec<(&'s str, Term)>> {
        self.pairs(list)?.into_iter().map(|(name, value)| Ok((name, self.term(value)?))).collect()
    }

    pub fn with<T>(&mut self, names: &[(&'s str, Term)], read: impl FnOnce(&mut Self) -> T) -> T {
        names
            .iter()
            .for_each(|(name, value)| self.bound.entry(name).or_default().push(value.clone()));
        let result = read(self);
        names.iter().for_each(|(name, _)| _ = self.bound.entry(name).or_default().pop());
        result
    }

    /// A term of the sort. An integer is taken for a real, as solvers do.
    pub fn typed(&mut self, tree: &Tree<'s>, sort: Sort) -> Parsed<Term> {
        let term = self.term(tree)?;
        self.fitted(tree, term, sort)
    }

    fn fitted(&self, tree: &Tree, term: Term, sort: Sort) -> Parsed<Term> {
        match term.sort() == sort || (term.sort(), sort) == (Sort::Int, Sort::Real) {
            true => Ok(term.widen(sort)),
            false => Err(self.error(tree, format!("expected {sort}, found {}", term.sort()))),
        }
    }

    pub fn arguments(
        &mut self,
        whole: &Tree,
        args: &[Tree<'s>],
        sorts: &[Sort],
    ) -> Parsed<Vec<Term>> {
        if args.len() != sorts.len() {
            let wanted = crate::step::counted(sorts.len(), "argument");
            return Err(self.error(whole, format!("this takes {wanted}, not {}", args.len())));
        }
        args.iter().zip(sorts).map(|(arg, sort)| self.typed(arg, *sort)).collect()
    }

    /// Terms of one sort, which is a number's if `numeric` is set.
    fn alike(&mut self, args: &[Tree<'s>], numeric: bool) -> Parsed<Vec<Term>> {
        let terms: Vec<Term> = args.iter().map(|arg| self.term(arg)).collect::<Parsed<_>>()?;
        let sort = match terms.first().map(Term::sort) {
            Some(sort @ (Sort::Bool | Sort::Array(_))) if !numeric => sort,
            _ if terms.iter().any(|term| term.sort() == Sort::Real) => Sort::Real,
            _ => Sort::Int,
        };
        args.iter().zip(terms).map(|(arg, term)| self.fitted(arg, term, sort)).collect()
    }

    fn array(&mut self, tree: &Tree<'s>) -> Parsed<(Term, Sort)> {
        let array = self.term(tree)?;
        let cell = array.sort().cell();
        Ok((
            array.clone(),
            cell.ok_or_else(|| {
                self.error(tree, format!("expected an array, found {}", array.sort()))
            })?,
        ))
    }

    pub fn term(&mut self, tree: &Tree<'s>) -> Parsed<Term> {
        if let Kind::Numeral(text) = tree.kind {
            let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
            let value = text.parse::<Number>().ok().filter(|_| is_plain);
            let sort = if text.contains('.') { Sort::Real } else { Sort::Int };
            return Ok(Term::number(
                value.ok_or_else(|| self.error(tree, "this is not a number"))?,
                sort,
            ));
        } else if let [constant, value] = tree.items()
            && let Some(("as", [word, sort])) = constant.call()
            && word.word() == Some("const")
        {
            let cell =
                self.sort(sort)?.cell().ok_or_else(|| self.error(sort, "expected an array"))?;
            return Ok(self.typed(value, cell)?.fill());
        }
        let (name, args) =
            tree.call().ok_or_else(|| self.error(tree, "this operation cannot be read"))?;
        if let Some(value) =
            self.bound.get(name).and_then(|all| all.last()).filter(|_| args.is_empty())
        {
            return Ok(value.clone());
        } else if let Some((parameters, body)) = self.defined.get(name).cloned() {
            let values =
                self.arguments(tree, args, &Vec::from_iter(parameters.iter().map(Term::sort)))?;
            return Ok(Substitution::from_iter(parameters.into_iter().zip(values)).apply(&body));
        } else if self.predicates.contains_key(name) {
            let error = self.error(
                tree,
                format!("`{name}` stands within a formula, so this is no Horn clause"),
            );
            return Err(
                error.help("a predicate is the head of a clause, or a conjunct of its body")
            );
        }
        self.operation(tree, name, args)
    }

    fn operation(&mut self, tree: &Tree, name: &str, args: &[Tree<'s>]) -> Parsed<Term> {
        let mut formulas = || self.arguments(tree, args, &vec![Sort::Bool; args.len()]);
        let chained = |terms: Vec<Term>, relation: fn(&Term, &Term) -> Term| {
            Term::all(terms.windows(2).map(|pair| relation(&pair[0], &pair[1])))
        };
        let folded = |terms: Vec<Term>, join: fn(&Term, &Term) -> Term| {
            terms[1..].iter().fold(terms[0].clone(), |left, right| join(&left, right))
        };
        Ok(match (name, args) {
            ("true" | "false", []) => Term::bool(name == "true"),
            ("not", [_]) => formulas()?[0].not(),
            ("and", _) => Term::all(formulas()?),
            ("or", _) => Term::any(formulas()?),
            ("xor", [_, _, ..]) => folded(formulas()?, |a, b| a.equals(b).not()),
            ("=>", [_, _, ..]) => {
                folded(formulas()?.into_iter().rev().collect(), |then, when| when.implies(then))
            }
            ("!", [inner, ..]) => self.term(inner)?,
            ("let", [list, body]) => {
                let values = self.values(list)?;
                self.with(&values, |scope| scope.term(body))?
            }
            ("ite", [test, arms @ ..]) if arms.len() == 2 => {
                let (test, arms) = (self.typed(test, Sort::Bool)?, self.alike(arms, false)?);
                test.ite(&arms[0], &arms[1])
            }
            ("=", [_, _, ..]) => chained(self.alike(args, false)?, Term::equals),
            ("distinct", [_, _, ..]) if args.len() <= MOST_DISTINCT => {
                let terms = self.alike(args, false)?;
                let earlier = |at: usize| terms[..at].iter().map(move |other| (at, other));
                Term::all(
                    (0..terms.len())
                        .flat_map(earlier)
                        .map(|(at, other)| terms[at].equals(other).not()),
                )
            }
            ("<=", [_, _, ..]) => chained(self.alike(args, true)?, Term::le),
            ("<", [_, _, ..]) => chained(self.alike(args, true)?, Term::lt),
            (">=", [_, _, ..]) => chained(self.alike(args, true)?, Term::ge),
            (">", [_, _, ..]) => chained(self.alike(args, true)?, Term::gt),
            ("+", [_, ..]) => {
                Term::sum(self.alike(args, true)?.into_iter().map(|it| (Number::ONE, it)))
            }
            ("-", [_]) => -&self.alike(args, true)?[0],
            ("-", [_, ..]) => folded(self.alike(args, true)?, |a, b| a - b),
            ("*", [_, ..]) => folded(self.alike(args, true)?, |a, b| a * b),
            ("/" | "div" | "mod", [_, divisors @ ..]) if !divisors.is_empty() => {
                let sort = if name == "/" { Sort::Real } else { Sort::Int };
                let terms = self.arguments(tree, args, &vec![sort; args.len()])?;
                // SMT-LIB leaves a division by zero open, and a model would have to say what it is.
                let is_fixed = |divisor: &Term| divisor.as_number().is_some_and(|it| !it.is_zero());
                if let Some(at) = terms[1..].iter().position(|divisor| !is_fixed(divisor)) {
                    return Err(
                        self.error(&divisors[at], "a divisor must be a number other than 0")
                    );
                }
                folded(terms, if name == "mod" { Term::modulo } else { Term::div })
            }
            ("abs", [_]) => {
                let value = &self.alike(args, true)?[0];
                value.ge(&Term::int(0)).ite(value, &-value)
            }
            ("to_real", [value]) => self.typed(value, Sort::Real)?,
            ("to_int", [value]) => self.typed(value, Sort::Real)?.floor(),
            ("is_int", [value]) => {
                self.typed(value, Sort::Real).map(|it| it.floor().equals(&it))?
            }
            ("select", [array, index]) => {
                self.array(array)?.0.select(&self.typed(index, Sort::Int)?)
            }
            ("store", [array, index, value]) => {
                let (array, cell) = self.array(array)?;
                array.store(&self.typed(index, Sort::Int)?, &self.typed(value, cell)?)
            }
            ("forall" | "exists", _) => {
                let error = self.error(tree, "a constraint cannot have quantifiers");
                return Err(error
                    .help("to ask whether a fact can be derived, assert that it implies `false`"));
            }
            ("!=", _) => return Err(self.error(tree, "there is no `!=`").help("write `distinct`")),
            (_, []) if let Ok(value) = name.parse::<Number>() => {
                Term::number(value, if name.contains('.') { Sort::Real } else { Sort::Int })
            }
            (_, []) => return Err(self.error(tree, format!("`{name}` is not declared"))),
            _ => {
                let count = crate::step::counted(args.len(), "argument");
                return Err(
                    self.error(tree, format!("there is no operation `{name}` with {count}"))
                );
            }
        })
    }
}
