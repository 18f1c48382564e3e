//! Linear Horn clauses in SMT-LIB, as the competition CHC-COMP writes them.

mod terms;
mod tree;

use distinguo_solvers::horn::{Application, Clause, Clauses};
use distinguo_solvers::{Sort, Term};

use crate::error::{Parsed, Result};
use crate::source::{Source, Span};
use terms::Scope;
use tree::{Kind, Tree};

/// Linear Horn clauses from an `.smt2` file.
#[derive(Clone, Debug)]
pub struct HornClauses {
    pub(crate) source: Source,
    pub(crate) clauses: Clauses,
    /// The name of each predicate.
    pub(crate) names: Vec<String>,
    /// The place of each clause.
    pub(crate) spans: Vec<Span>,
}

pub(super) fn read(source: &Source) -> Result<HornClauses> {
    let (clauses, names, spans) = Default::default();
    let mut file = HornClauses { source: source.clone(), clauses, names, spans };
    let (mut scope, commands, mut has_asked) = (Scope::new(source), tree::parse(source)?, false);
    for command in &commands {
        match command.call().filter(|_| !command.items().is_empty()) {
            Some(("exit", _)) => break,
            Some(("check-sat", [])) => has_asked = true,
            Some(("set-logic" | "set-info" | "set-option" | "echo", _)) => {}
            Some((name, _)) if name.starts_with("get-") => {}
            Some(_) if has_asked => {
                return Err(scope
                    .error(command, "this comes after `check-sat`, but a file asks one question")
                    .into());
            }
            _ => file.command(&mut scope, command)?,
        }
    }
    // Without its last line, a file may have lost the clause that breaks it.
    if !has_asked {
        let end = source.text().trim_end().len();
        let error = source.error((end..end).into(), "the file ends without `(check-sat)`");
        return Err(error.help("it may have been cut short").into());
    }
    Ok(file)
}

impl HornClauses {
    fn command<'s>(&mut self, scope: &mut Scope<'s>, command: &Tree<'s>) -> Parsed<()> {
        let new_name = |scope: &Scope, name: &Tree<'s>| match name.word() {
            Some(word)
                if !scope.predicates.contains_key(word) && !scope.defined.contains_key(word) =>
            {
                Ok(word)
            }
            Some(word) => Err(scope.error(name, format!("`{word}` is declared already"))),
            None => Err(scope.error(name, "expected a name")),
        };
        match command.call() {
            Some(("declare-fun", [name, sorts @ Tree { kind: Kind::List(_), .. }, result]))
            | Some(("declare-const", [name @ sorts, result])) => {
                if result.word() != Some("Bool") {
                    let error = scope
                        .error(result, "only predicates, whose result is `Bool`, can be declared");
                    return Err(error.help("bind a variable in each clause, with `forall`"));
                }
                let sorts =
                    sorts.items().iter().map(|sort| scope.sort(sort)).collect::<Parsed<_>>()?;
                let name = new_name(scope, name)?;
                scope.predicates.insert(name, self.names.len());
                self.names.push(name.into());
                self.clauses.predicates.push(sorts);
            }
            Some(("define-fun", [name, parameters, result, body])) => {
                let (name, sort) = (new_name(scope, name)?, scope.sort(result)?);
                let parameters = scope.variables(parameters)?;
                let body = scope.with(&parameters, |scope| scope.typed(body, sort))?;
                scope.defined.insert(name, (parameters.into_iter().map(|it| it.1).collect(), body));
            }
            Some(("assert", [formula])) => {
                let mut parts = Parts {
                    predicates: &self.clauses.predicates,
                    premise: None,
                    head: None,
                    guards: Vec::new(),
                };
                parts.add(scope, formula, false)?;
                let Parts { premise, head, guards, .. } = parts;
                self.clauses.clauses.push(Clause { premise, constraint: Term::all(guards), head });
                self.spans.push(command.span);
            }
            _ => {
                let error = scope.error(command, "this command cannot be read");
                return Err(error.help("Horn clauses need `declare-fun`, `assert` and `check-sat`"));
            }
        }
        Ok(())
    }
}

/// A clause, as the conjunction that would break it.
struct Parts<'p> {
    predicates: &'p [Vec<Sort>],
    premise: Option<Application>,
    head: Option<Application>,
    guards: Vec<Term>,
}

impl Parts<'_> {
    /// Adds that the formula has this truth value.
    fn add<'s>(&mut self, scope: &mut Scope<'s>, tree: &Tree<'s>, truth: bool) -> Parsed<()> {
        match (tree.call().filter(|call| !scope.is_bound(call.0) || !call.1.is_empty()), truth) {
            (Some((name, args)), _)
                if let Some(predicate) = scope.predicates.get(name).copied() =>
            {
                let args = scope.arguments(tree, args, &self.predicates[predicate])?;
                let place = if truth { &mut self.premise } else { &mut self.head };
                if place.replace(Application { predicate, args }).is_some() {
                    return Err(scope.error(
                        tree,
                        match truth {
                            true => "this clause is not linear: its body has a second predicate",
                            false => "this is no Horn clause: its head has a second predicate",
                        },
                    ));
                }
            }
            (Some(("forall", [list, body])), false) | (Some(("exists", [list, body])), true) => {
                let variables = scope.variables(list)?;
                scope.with(&variables, |scope| self.add(scope, body, truth))?;
            }
            (Some(("let", [list, body])), _) => {
                let values = scope.values(list)?;
                scope.with(&values, |scope| self.add(scope, body, truth))?;
            }
            (Some(("!", [inner, ..])), _) => self.add(scope, inner, truth)?,
            (Some(("not", [inner])), _) => self.add(scope, inner, !truth)?,
            (Some(("and", parts)), true)
            | (Some(("or", parts)), false)
            | (Some(("and" | "or", parts @ [_])), _) => {
                parts.iter().try_for_each(|part| self.add(scope, part, truth))?;
            }
            (Some(("=>", [premises @ .., head])), false) if !premises.is_empty() => {
                premises.iter().try_for_each(|premise| self.add(scope, premise, true))?;
                self.add(scope, head, false)?;
            }
            _ => {
                let formula = scope.typed(tree, Sort::Bool)?;
                self.guards.push(if truth { formula } else { formula.not() });
            }
        }
        Ok(())
    }
}
