//! Terms as SMT-LIB text.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use crate::term::Op;
use crate::{Number, Sort, Term};

/// Proof obligations in plain SMT-LIB, for any solver to recheck. Every `(check-sat)` of the
/// script is expected to answer `unsat`.
#[derive(Debug, Default)]
pub struct Script {
    obligations: Vec<(String, Vec<Term>)>,
}

impl Script {
    /// The first line of its text.
    pub const HEADING: &str = "; Proof obligations: every (check-sat) must answer unsat.";

    /// A script without obligations.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the claim that the assertions have no common solution.
    pub fn obligation(&mut self, comment: impl Into<String>, assertions: &[Term]) {
        self.obligations.push((comment.into(), assertions.to_vec()));
    }

    /// The comment and the assertions of each obligation.
    pub fn obligations(&self) -> &[(String, Vec<Term>)] {
        &self.obligations
    }
}

impl<Comment: Into<String>> FromIterator<(Comment, Vec<Term>)> for Script {
    fn from_iter<All: IntoIterator<Item = (Comment, Vec<Term>)>>(obligations: All) -> Self {
        let mut script = Self::new();
        obligations.into_iter().for_each(|(comment, terms)| script.obligation(comment, &terms));
        script
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", Self::HEADING)?;
        writeln!(f, "; With cvc5, pass --incremental.\n(set-logic ALL)")?;
        if self.obligations.is_empty() {
            return writeln!(
                f,
                "\n; The condition for a violation simplifies to false.\n(assert false)\n(check-sat)"
            );
        }
        let mut names = Names::default();
        for term in Term::subterms(self.obligations.iter().flat_map(|claim| &claim.1)) {
            let sort = term.sort();
            match names.introduce(term) {
                Some((name, None)) => writeln!(f, "(declare-const {name} {sort})")?,
                Some((name, Some(body))) => writeln!(f, "(define-fun {name} () {sort} {body})")?,
                None => {}
            }
        }
        for (comment, assertions) in &self.obligations {
            writeln!(f, "\n; {}\n(push 1)", comment.replace(char::is_control, " "))?;
            assertions.iter().try_for_each(|term| writeln!(f, "(assert {})", names.of(term)))?;
            writeln!(f, "(check-sat)\n(pop 1)")?;
        }
        Ok(())
    }
}

/// A closed formula: `body` for all values of its variables, under `let`s for its subterms.
/// `body` gets the text that stands for each of the `parts`.
pub(crate) fn universal(parts: &[Term], body: impl FnOnce(&[String]) -> String) -> String {
    let (mut names, mut variables, mut lets, mut open) =
        (Names::default(), String::new(), String::new(), 0);
    for term in Term::subterms(parts) {
        // Writing to a string cannot fail.
        let _ = match names.introduce(term) {
            Some((name, None)) => write!(variables, "({name} {})", term.sort()),
            Some((name, Some(body))) => {
                open += 1;
                writeln!(lets, "  (let (({name} {body}))")
            }
            None => Ok(()),
        };
    }
    let body = body(&parts.iter().map(|part| names.of(part).to_owned()).collect::<Vec<_>>());
    let formula = format!("{lets}  {body}{}", ")".repeat(open));
    if variables.is_empty() { formula } else { format!("(forall ({variables})\n{formula})") }
}

/// The sort as SMT-LIB writes it.
impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cell() {
            Some(cell) => write!(f, "(Array Int {cell})"),
            None => write!(f, "{self:?}"),
        }
    }
}

impl Term {
    /// The term in SMT-LIB, with `let`s for large subterms that occur twice. Its variables keep
    /// their names, which must be plain symbols.
    pub fn to_smtlib(&self) -> String {
        const LONGEST_REPEATED: usize = 40;
        let (terms, mut uses) = (Self::subterms([self]), FxHashMap::<&Term, usize>::default());
        terms
            .iter()
            .flat_map(|term| term.args())
            .for_each(|arg| *uses.entry(arg).or_default() += 1);
        let (mut names, mut lets, mut open) = (Names::default(), String::new(), 0);
        for term in terms {
            let mut text = term.name().map_or_else(|| names.definition(term), String::from);
            if text.len() > LONGEST_REPEATED && uses.get(term).is_some_and(|uses| *uses > 1) {
                open += 1;
                lets += &format!("(let ((t{open} {text})) ");
                text = format!("t{open}");
            }
            names.0.insert(term.clone(), text);
        }
        format!("{lets}{}{}", names.of(self), ")".repeat(open))
    }
}

#[derive(Default)]
struct Names(FxHashMap<Term, String>);

impl Names {
    fn of(&self, term: &Term) -> &str {
        &self.0[term]
    }

    /// Names a term whose arguments have names, and returns the name with its definition. A
    /// variable has no definition, and a constant needs no name.
    fn introduce(&mut self, term: &Term) -> Option<(String, Option<String>)> {
        let serial = self.0.len();
        let (name, body) = match term.op() {
            Op::Bool(_) | Op::Number(_) => (self.definition(term), None),
            // The serial number keeps names apart that differ only in the characters replaced.
            Op::Var(name) => {
                let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_");
                (format!("v{serial}_{plain}"), None)
            }
            _ => (format!("t{serial}"), Some(self.definition(term))),
        };
        self.0.insert(term.clone(), name.clone());
        (!matches!(term.op(), Op::Bool(_) | Op::Number(_))).then_some((name, body))
    }

    fn definition(&self, term: &Term) -> String {
        let (args, sort) = (term.args(), term.sort());
        let applied = |operator: &str| {
            let args: Vec<&str> = args.iter().map(|arg| self.of(arg)).collect();
            format!("({operator} {})", args.join(" "))
        };
        match term.op() {
            Op::Bool(value) => value.to_string(),
            Op::Number(value) => numeral(value, sort),
            Op::Var(_) => self.of(term).to_owned(),
            Op::Not => applied("not"),
            Op::And => applied("and"),
            Op::Or => applied("or"),
            Op::Ite => applied("ite"),
            Op::Case(keys) => {
                let test = |(key, arm): (&i64, &Term)| {
                    let key = numeral(&(*key).into(), Sort::Int);
                    format!("(ite (= {} {key}) {} ", self.of(&args[0]), self.of(arm))
                };
                let tests: String = keys.iter().zip(&args[2..]).map(test).collect();
                format!("{tests}{}{}", self.of(&args[1]), ")".repeat(keys.len()))
            }
            Op::Sum(constant, coefficients) => {
                let scaled = |(coefficient, arg): (&Number, &Term)| {
                    let name = self.of(arg);
                    let name =
                        if arg.sort() == sort { name.into() } else { format!("(to_real {name})") };
                    match *coefficient {
                        Number::ONE => format!("{name} "),
                        _ => format!("(* {} {name}) ", numeral(coefficient, sort)),
                    }
                };
                let parts: String = coefficients.iter().zip(args).map(scaled).collect();
                match (constant.is_zero(), args.len()) {
                    (true, 1) => parts.trim_end().to_owned(),
                    (true, _) => format!("(+ {})", parts.trim_end()),
                    _ => format!("(+ {parts}{})", numeral(constant, sort)),
                }
            }
            Op::Mul => applied("*"),
            Op::Div => applied(if sort == Sort::Int { "div" } else { "/" }),
            Op::Mod => applied("mod"),
            Op::Floor => applied("to_int"),
            Op::Eq | Op::Same => applied("="),
            Op::Le => applied("<="),
            Op::Lt => applied("<"),
            Op::Select => applied("select"),
            Op::Store => applied("store"),
            Op::Fill => applied(&format!("(as const {sort})")),
            Op::All | Op::Total => unreachable!("binders are eliminated first"),
        }
    }
}

fn numeral(value: &Number, sort: Sort) -> String {
    let size = value.abs().rational();
    let text = match sort {
        Sort::Real if size.is_integer() => format!("{size}.0"),
        Sort::Real => format!("(/ {}.0 {}.0)", size.numer(), size.denom()),
        _ => size.to_string(),
    };
    if value.is_negative() { format!("(- {text})") } else { text }
}
