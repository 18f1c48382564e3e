//! The checker's state: what each name means, and the mistakes found so far.

use super::nodes::{Assembly, Members};
use crate::model::hierarchy::Hierarchy;

use crate::model::ComponentId;
use std::collections::BTreeMap;

use distinguo_solvers::Number;
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::Layout;
use super::operand::Operand;
use crate::error::{Diagnostic, Error, Result};
use crate::ids::IdVec;
use crate::model::{
    DataType, Expr, Field, InputId, LocalId, Machine, OutputId, Settings, StateId, Stmt, Type,
    VarId,
};
use crate::source::{Source, Span};
use crate::syntax::ast;
use crate::syntax::cursor::Name;

/// How many expressions and statements a file may have once `for`, `def` and arrays are expanded.
const MOST_NODES: usize = 8_000_000;
const MOST_ERRORS: usize = 200;

#[derive(Clone)]
pub(super) enum TypeName<'f> {
    Scalar(Type),
    /// It is resolved at its first use. With `true`, the machine declares it.
    Declared(&'f ast::TypeDef, bool),
}

/// The mistake is on record, so callers just give up on the construct.
pub(super) struct Reported;

pub(super) type Checked<T> = std::result::Result<T, Reported>;

type Table<'f, T> = for<'c> fn(&'c Checker<'f>) -> &'c FxHashMap<&'f str, T>;

#[derive(Clone)]
pub(super) enum Binding<'f> {
    Value(Operand),
    /// A constant that is evaluated at its first use.
    Pending(&'f Name, &'f ast::Expr),
    Def(&'f ast::Def),
    /// A part or a channel of the system.
    Member,
    /// Its declaration was faulty, which needs no second error.
    Faulty,
}

pub(super) struct Declared<'f> {
    pub binding: Binding<'f>,
    pub span: Span,
    pub in_machine: bool,
}

/// The machine that is being built, with its namespaces.
#[derive(Default)]
pub(super) struct Draft<'f> {
    pub machine: Machine,
    /// Set if it is a statechart.
    pub hierarchy: Option<Hierarchy>,
    pub states: FxHashMap<&'f str, StateId>,
    pub inputs: FxHashMap<&'f str, InputId>,
    pub outputs: FxHashMap<&'f str, OutputId>,
    /// Of the block that is being built.
    pub locals: IdVec<LocalId, Field>,
    /// The local variables, by the place of their declaration.
    pub local_variables: FxHashMap<(Span, DataType), VarId>,
    /// Whether each integer among the locals is sure to be 0 or more, and a number that it does not exceed.
    pub limits: FxHashMap<LocalId, (bool, Option<Number>)>,
    pub procs: FxHashMap<&'f str, &'f ast::Proc>,
    /// The type that indexes each array of timers.
    pub timer_indices: FxHashMap<&'f str, Type>,
    /// Whether the machine needs a [wording](Machine::wording).
    pub uses_data: bool,
    /// The ends of each variable's range, where they depend on a size.
    pub ranges: FxHashMap<VarId, [Expr; 2]>,
    /// The same for each column of each output.
    pub output_ranges: FxHashMap<OutputId, Vec<Option<[Expr; 2]>>>,
    /// That the initial values are within such ranges.
    pub initial_checks: Vec<Stmt>,
    /// How many indices run up to a size, in this machine.
    pub indices: usize,
    /// Messages whose signature was faulty.
    pub faulty: FxHashSet<&'f str>,
    /// The values that `part` gives to constants and params, over the machine's first params.
    pub given: FxHashMap<&'f str, Operand>,
    /// The parts and the channels of a system.
    pub members: Members<'f>,
    /// While a system is checked, it has a variable for each of another component that it reads.
    pub mirrors: IndexSet<(ComponentId, VarId)>,
}

pub(super) struct Checker<'f> {
    pub source: &'f Source,
    pub settings: &'f Settings,
    pub types: FxHashMap<&'f str, TypeName<'f>>,
    /// Each declared type that has been resolved, by the place of its name; `None` if it was faulty.
    pub layouts: FxHashMap<Span, Option<Layout>>,
    /// See [`Wording::settings`](crate::model::Wording::settings).
    pub settled_constants: BTreeMap<Span, String>,
    /// A `def` or a `proc` is being checked apart from any use.
    pub is_trial: bool,
    /// The names of the file and of the machine.
    pub names: FxHashMap<&'f str, Declared<'f>>,
    /// Binders, `let`s, loop indices and arguments of a `def`, innermost last.
    pub inner: Vec<(&'f str, Span, Binding<'f>)>,
    /// Whether the code being checked stands inside the machine, and so sees its names.
    pub in_machine: bool,
    /// The declarations that are being expanded.
    pub expanding: Vec<Span>,
    pub draft: Draft<'f>,
    pub assembly: Assembly,
    nodes: usize,
    errors: Vec<Diagnostic>,
}

impl<'f> Checker<'f> {
    pub fn new(source: &'f Source, settings: &'f Settings) -> Self {
        let types = [("bool", Type::Bool), ("int", Type::Int), ("real", Type::Real)];
        Self {
            source,
            settings,
            types: types.into_iter().map(|(name, ty)| (name, TypeName::Scalar(ty))).collect(),
            layouts: FxHashMap::default(),
            settled_constants: BTreeMap::new(),
            is_trial: false,
            names: FxHashMap::default(),
            inner: Vec::new(),
            in_machine: false,
            expanding: Vec::new(),
            draft: Draft::default(),
            assembly: Assembly::default(),
            nodes: 0,
            errors: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Result<()> {
        self.errors.sort_by_key(Diagnostic::span);
        if self.errors.is_empty() { Ok(()) } else { Err(Error::Invalid(self.errors)) }
    }

    pub fn is_faultless(&self) -> bool {
        self.errors.is_empty()
    }

    /// Keeps one mistake for each place, however often a loop or a `def` repeats it.
    pub fn report(&mut self, error: Diagnostic) -> Reported {
        let known = self.errors.iter().any(|earlier| earlier.span() == error.span());
        if !known && self.errors.len() < MOST_ERRORS {
            self.errors.push(error);
        }
        Reported
    }

    pub fn fail<T>(&mut self, span: Span, message: impl Into<String>) -> Checked<T> {
        Err(self.report(self.source.error(span, message)))
    }

    pub fn unknown<'n, T>(
        &mut self,
        what: &str,
        name: &Name,
        known: impl IntoIterator<Item = &'n str>,
    ) -> Checked<T> {
        if self.errors.len() == MOST_ERRORS {
            return Err(Reported);
        }
        let error = self.source.error(name.span, format!("there is no {what} `{}`", name.text));
        Err(self.report(error.suggest(&name.text, known)))
    }

    /// What the name stands for in one of the checker's tables.
    pub fn find<T: Clone>(&mut self, what: &str, name: &Name, table: Table<'f, T>) -> Checked<T> {
        match table(self).get(name.text.as_str()) {
            Some(found) => Ok(found.clone()),
            None => self.unknown(what, name, Vec::from_iter(table(self).keys().copied())),
        }
    }

    /// The same for a message, which needs no second error if its signature was faulty.
    pub fn message<T: Clone>(&mut self, what: &str, name: &Name, of: Table<'f, T>) -> Checked<T> {
        if self.draft.faulty.contains(&*name.text) && !of(self).contains_key(&*name.text) {
            return Err(Reported);
        }
        self.find(what, name, of)
    }

    pub fn report_twice(&mut self, name: &Name, earlier: Span) {
        let message =
            format!("`{}` is declared on line {} already", name.text, self.source.line(earlier));
        self.report(self.source.error(name.span, message));
    }

    /// Counts expanded code against the limit.
    pub fn spend(&mut self, nodes: usize, span: Span) -> Checked<()> {
        let before = self.nodes;
        self.nodes = before.saturating_add(nodes);
        match (before > MOST_NODES, self.nodes > MOST_NODES) {
            (true, _) => Err(Reported),
            (_, true) => self
                .fail(span, format!("the model expands past the limit of {MOST_NODES} operations")),
            _ => Ok(()),
        }
    }

    /// Where a name was declared, and what it means here.
    pub fn lookup(&self, name: &str) -> Option<(Span, &Binding<'f>)> {
        let inner = self.inner.iter().rev().find(|entry| entry.0 == name);
        let outer = || self.names.get(name).filter(|outer| self.in_machine || !outer.in_machine);
        inner.map(|entry| (entry.1, &entry.2)).or_else(|| outer().map(|o| (o.span, &o.binding)))
    }

    pub fn visible_names(&self) -> Vec<&'f str> {
        let names = self.names.keys().copied().chain(self.inner.iter().map(|entry| entry.0));
        names.filter(|name| self.lookup(name).is_some()).chain(["true", "false"]).collect()
    }

    fn is_free(&mut self, name: &Name) -> bool {
        if matches!(name.text.as_str(), "true" | "false" | "inf" | "if") {
            self.report(self.source.error(name.span, format!("`{}` is reserved", name.text)));
            return false;
        }
        let earlier = self.lookup(&name.text).map(|(span, _)| span);
        earlier.inspect(|earlier| self.report_twice(name, *earlier)).is_none()
    }

    /// Declares a name of the file or of the machine.
    pub fn declare(&mut self, name: &'f Name, binding: Binding<'f>) {
        if self.is_free(name) {
            let declared = Declared { binding, span: name.span, in_machine: self.in_machine };
            self.names.insert(&name.text, declared);
        }
    }

    /// Declares a name until the end of the innermost [`Self::scoped`]. `_` declares nothing.
    pub fn bind(&mut self, name: &'f Name, value: Checked<Operand>) {
        if name.text != "_" {
            self.is_free(name);
            self.inner.push((&name.text, name.span, value.map_or(Binding::Faulty, Binding::Value)));
        }
    }

    /// Ends a block, and gives its locals.
    pub fn take_locals(&mut self) -> IdVec<LocalId, Field> {
        self.draft.limits.clear();
        std::mem::take(&mut self.draft.locals)
    }

    pub fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.inner.len();
        let checked = check(self);
        self.inner.truncate(depth);
        checked
    }

    /// Checks the body of a constant or a `def` with the names that its declaration sees.
    pub fn expand<T>(
        &mut self,
        name: &'f Name,
        check: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        let in_machine = self.names.get(name.text.as_str()).is_some_and(|found| found.in_machine);
        self.expand_in(name, in_machine, check)
    }

    /// The same for any declaration, of the machine or of the file.
    pub fn expand_in<T>(
        &mut self,
        name: &Name,
        in_machine: bool,
        check: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        const DEEPEST: usize = 100;
        if self.expanding.contains(&name.span) {
            return self.fail(name.span, format!("`{}` is defined in terms of itself", name.text));
        }
        if self.expanding.len() == DEEPEST {
            return self
                .fail(name.span, format!("definitions nest past the limit of {DEEPEST} levels"));
        }
        let outer =
            (std::mem::take(&mut self.inner), std::mem::replace(&mut self.in_machine, in_machine));
        self.expanding.push(name.span);
        let checked = check(self);
        self.expanding.pop();
        (self.inner, self.in_machine) = outer;
        checked
    }
}
