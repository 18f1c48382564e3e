//! Checks a `prs` item and brings it into normal form.

use super::ast::{Clause, Term, TermKind};
use super::names::Names;
use crate::model::program::{Ending, Normaliser, Process, System};
use crate::syntax::cursor::Name;

pub(super) fn system(name: &Name, clauses: &[Clause], names: &mut Names) -> System {
    let (mut normaliser, mut initial) = (Normaliser::new(), None);
    for clause in clauses {
        match clause {
            Clause::Initial(term) => {
                if initial.replace(process(term, &mut normaliser)).is_some() {
                    names.mistakes.add(term.span, "there is already an initial term", None);
                }
            }
            Clause::Final(term) | Clause::Error(term) => {
                let is_final = matches!(clause, Clause::Final(_));
                let ending = if is_final { Ending::Final } else { Ending::Error(term.span) };
                let pattern = pattern(term, &mut normaliser, names);
                normaliser.ending(&pattern, ending);
            }
            Clause::Rule { left, operation, right } => {
                let from = pattern(left, &mut normaliser, names);
                if from == Process::Empty {
                    names.mistakes.add(left.span, "a rule cannot rewrite the empty process", None);
                }
                let operation = operation.as_ref().and_then(|name| names.operation(name));
                let to = process(right, &mut normaliser);
                normaliser.rule(&from, operation, &to, left.span.to(right.span));
            }
        }
    }
    if initial.is_none() {
        let help = Some("add a line such as `initial main`");
        names.mistakes.add(name.span, format!("`{}` has no initial term", name.text), help);
    }
    normaliser.finish(&initial.unwrap_or(Process::Empty))
}

fn process(term: &Term, normaliser: &mut Normaliser) -> Process {
    let mut each = |parts: &[Term]| parts.iter().map(|part| process(part, normaliser)).collect();
    match &term.kind {
        TermKind::Sequence(parts) => Process::sequence(each(parts)),
        TermKind::Parallel(parts) => Process::parallel(each(parts)),
        TermKind::Atom(name) => Process::Atom(normaliser.atom(name)),
    }
}

fn pattern(term: &Term, normaliser: &mut Normaliser, names: &mut Names) -> Process {
    let pattern = process(term, normaliser);
    if !pattern.is_pattern() {
        let help = Some("push an atom, and rewrite that to the parallel term");
        names.mistakes.add(term.span, "a parallel term cannot be matched below a `.`", help);
    }
    pattern
}
