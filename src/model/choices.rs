//! Where a model allows more than one behaviour.

use super::{Expr, ExprKind, Machine, Model, Stmt, StmtKind};
use crate::error::Result;
use crate::source::Span;

impl Expr {
    /// Whether this is a deadline that may be a range.
    pub fn has_range(&self) -> bool {
        match &self.kind {
            ExprKind::If(_, then, otherwise) => then.has_range() || otherwise.has_range(),
            kind => matches!(kind, ExprKind::Between(..)),
        }
    }
}

impl Machine {
    /// The statements of `init` and of all transitions, with those within them.
    pub fn statements(&self) -> impl Iterator<Item = &Stmt> {
        let bodies = self.transitions.iter().map(|it| &it.body).chain([&self.init]);
        bodies.flat_map(|body| Stmt::flattened(&body.statements))
    }

    /// All its expressions, with those within them.
    pub fn subexpressions(&self) -> impl Iterator<Item = &Expr> {
        let invariants = self.states.iter().flat_map(|it| &it.invariants).chain(&self.invariants);
        let outermost = self
            .transitions
            .iter()
            .flat_map(|it| it.exprs())
            .chain(self.init.exprs())
            .chain(invariants.map(|it| &it.condition))
            .chain(self.states.iter().flat_map(|it| &it.deadline));
        outermost.flat_map(Expr::subexpressions)
    }

    /// The first place in the file at which it has a choice.
    pub fn first_choice(&self) -> Option<Span> {
        let statements = self.statements().filter(|statement| match &statement.kind {
            StmtKind::Start(_, time) => time.has_range(),
            kind => matches!(kind, StmtKind::Choose(_) | StmtKind::Unordered(_)),
        });
        let transitions = self.transitions.iter().filter(|it| it.is_optional());
        let deadlines = self.states.iter().flat_map(|it| &it.deadline).filter(|it| it.has_range());
        let spans = statements.map(|it| it.span).chain(transitions.map(|it| it.span));
        spans.chain(deadlines.map(|it| it.span)).min()
    }
}

impl Model {
    /// Whether the model may answer the same steps in more than one way.
    pub fn has_choices(&self) -> bool {
        self.components.iter().any(|machine| machine.first_choice().is_some())
            || self.race().is_some()
    }

    /// An error at the first choice, if there is one. `what` is the work that cannot do with it.
    pub(crate) fn require_determinism(&self, what: &str) -> Result<()> {
        let found = self.components.iter().find_map(|it| Some((it, it.first_choice()?)));
        let race = self.race().map(|of| &self.components[of]);
        let (machine, span, cause) = match (found, race) {
            (Some((it, span)), _) if it.channel().is_some() => {
                (it, span, "a channel delivers when it chooses")
            }
            (Some((it, span)), _) => (it, span, "this is a choice"),
            (None, Some(it)) => (
                it,
                it.states[it.initial].span,
                "this machine's timeouts may fire before or after another's",
            ),
            (None, None) => return Ok(()),
        };
        let message = format!("{what} needs a model without choices, but {cause}");
        let help = "`run MODEL -- ADAPTER`, `tests --cover transitions` and `monitor` test against \
                    choices, and `check`, `conforms` and `equiv` cover them";
        Err(machine.source.error(span, message).help(help).into())
    }

    /// The name of an action in traces. In a system it begins with the name of its machine.
    pub(crate) fn action_name(&self, machine: &Machine, action: super::ActionId) -> String {
        let name = &machine.actions[action].name;
        if self.components.len() == 1 { name.clone() } else { format!("{}.{name}", machine.name) }
    }
}

impl super::Type {
    /// The type of a choice among so many things.
    pub fn positions(count: usize) -> Self {
        Self::Range(0.into(), (count as i64 - 1).into())
    }
}

impl super::Choose {
    /// For `either`, the number of its arms, which are the next statements. Otherwise 0.
    pub fn arms(&self) -> i64 {
        let is_either = self.value.name == "either" && self.condition.span == Span::default();
        let last = self.value.cells().next().and_then(|ty| ty.bounds()?.1.to_i64());
        last.filter(|_| is_either).unwrap_or(0)
    }
}
