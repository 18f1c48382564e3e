//! The JavaScript of guards and actions, for GraphWalker and SCXML.
//!
//! `parse` reads a script, `simplify` leaves only single values in all scripts of a file, `variables`
//! finds their types, and `translate` gives the machine's code.

mod bounds;
mod numbers;
mod parse;
mod quotients;
mod simplify;
mod term;
mod translate;
mod variables;

pub(super) use parse::Script;
pub(super) use simplify::simplify;
pub(super) use term::{Action, Assignment, ModelId, Name, Term, TermKind};
pub(super) use translate::Translator;
pub(super) use variables::{Variables, undefined};
