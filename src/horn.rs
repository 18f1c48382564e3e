//! Do Horn clauses have a model? `distinguo_solvers::horn` decides, and checks what it finds.

use distinguo_solvers::horn::{Fact, Solvability};
use distinguo_solvers::{Term, with_deep_stack};
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::formats::smtlib::HornClauses;
use crate::query::{Evidence, Options, Verdict};

/// The answer of [`HornClauses::check`].
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Satisfiability {
    /// `holds` for `sat`, and `violated` for `unsat`.
    pub verdict: Verdict,
    /// The names of the predicates, in the order of their declarations.
    pub predicates: Vec<String>,
    /// For `holds`: a `define-fun` for each predicate, with which every clause is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Vec<String>>,
    /// For `violated`: each fact follows from the one before it, and the last is `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub derivation: Option<Vec<Inference>>,
    /// What stands behind `holds` or `unknown`. Its depth counts clauses.
    #[serde(flatten)]
    pub evidence: Evidence,
}

/// One use of a clause.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Inference {
    /// Where the clause starts.
    pub line: usize,
    /// Its head in SMT-LIB, with values for arguments. An array that has no finite form is `_`.
    pub fact: String,
}

impl HornClauses {
    /// Are there predicates that make all clauses true?
    pub fn check(&self, options: &Options) -> Result<Satisfiability> {
        let (budget, mut evidence) = (options.budget(), Evidence::default());
        let (mut model, mut derivation) = (None, None);
        let verdict = with_deep_stack(|| {
            let found = self.clauses.solve(&options.effort(&budget).search());
            Ok::<_, Error>(
                match found.map_err(|mismatch| Error::Internal(mismatch.to_string()))? {
                    Solvability::Model(formulas, method) => {
                        evidence.methods = vec![method.to_string()];
                        evidence.certificate = options
                            .certificate
                            .then(|| self.clauses.obligations(&formulas).to_string());
                        model = Some(
                            formulas.iter().enumerate().map(|it| self.definition(it)).collect(),
                        );
                        Verdict::Holds
                    }
                    Solvability::Refuted(facts) => {
                        derivation = Some(facts.iter().map(|fact| self.inference(fact)).collect());
                        Verdict::Violated
                    }
                    Solvability::Unknown(depth) => {
                        evidence.depth = depth;
                        Verdict::Unknown
                    }
                },
            )
        })?;
        Ok(Satisfiability {
            verdict,
            predicates: self.names.clone(),
            model,
            derivation,
            evidence: evidence.behind(verdict, options, &budget),
        })
    }

    /// Bars make any name a symbol, and no name holds one.
    fn symbol(&self, predicate: usize) -> String {
        let name = &self.names[predicate];
        if crate::syntax::lexer::is_identifier(name) && name.is_ascii() {
            name.clone()
        } else {
            format!("|{name}|")
        }
    }

    fn definition(&self, (predicate, formula): (usize, &Term)) -> String {
        let parameters = self.clauses.parameters(predicate).into_iter();
        let parameters: Vec<_> =
            parameters.map(|it| format!("({} {})", it.to_smtlib(), it.sort())).collect();
        format!(
            "(define-fun {} ({}) Bool {})",
            self.symbol(predicate),
            parameters.join(" "),
            formula.to_smtlib()
        )
    }

    fn inference(&self, Fact { clause, args }: &Fact) -> Inference {
        let args: Vec<_> =
            args.iter().map(|it| it.as_ref().map_or("_".into(), Term::to_smtlib)).collect();
        let fact = match &self.clauses.clauses[*clause].head {
            None => "false".into(),
            Some(head) if args.is_empty() => self.symbol(head.predicate),
            Some(head) => format!("({} {})", self.symbol(head.predicate), args.join(" ")),
        };
        Inference { line: self.source.line(self.spans[*clause]), fact }
    }
}
