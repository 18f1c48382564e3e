//! A chart as an SCXML document. What that cannot hold is refused.

use html_escape::encode_double_quoted_attribute as escaped;

use super::outline::Outline;
use crate::error::{Error, Result};
use crate::ids::Id;
use crate::model::hierarchy::{Cue, Dialect, Hierarchy, Kind, Pattern};
use crate::model::names::underscored;
use crate::model::{
    BinaryOp, Expr, ExprKind, Milestone, Model, StateId, Stmt, StmtKind, TransitionId, Trigger,
    Type, VarId,
};
use crate::source::Span;

type Lines = Vec<String>;

fn is_allowed(it: char) -> bool {
    it.is_alphanumeric() || ".-".contains(it)
}

fn element(name: &str, attributes: &[(&str, &str)], inner: Lines) -> Lines {
    let given = attributes.iter().filter(|it| !it.1.is_empty());
    let head: String = given
        .map(|(key, value)| {
            format!(" {key}=\"{}\"", escaped(&value.replace(char::is_control, " ")))
        })
        .collect();
    match inner.is_empty() {
        true => vec![format!("<{name}{head}/>")],
        false => [format!("<{name}{head}>")]
            .into_iter()
            .chain(inner.iter().map(|it| format!("  {it}")))
            .chain([format!("</{name}>")])
            .collect(),
    }
}

fn wrapped(name: &str, inner: Lines) -> Lines {
    if inner.is_empty() { inner } else { element(name, &[], inner) }
}

impl Outline {
    pub fn scxml(model: &Model) -> Result<String> {
        let own = &Self::of(model, is_allowed, &[""])?;
        let (Self { machine, hierarchy, .. }, root) = (own, Hierarchy::root());
        if hierarchy.dialect == Dialect::Scxml {
            return Ok(format!("{}\n", machine.source.text().trim_end()));
        }
        let mut inner = Vec::new();
        for (id, variable) in machine.variables.entries() {
            let ([value], true) = (
                &variable.initial[..],
                variable.field.shape.is_empty() && variable.field.column.is_none(),
            ) else {
                return Err(own.refuse(variable.span, "an array or a structure"));
            };
            inner.extend(element(
                "data",
                &[("id", &own.variable(id)), ("expr", &own.expr(value)?)],
                Vec::new(),
            ));
        }
        let (mut inner, start) =
            (wrapped("datamodel", inner), own.statements(&machine.init.statements)?);
        // The root of SCXML can have neither code nor transitions, and cannot be parallel.
        let node = &hierarchy.nodes[root];
        let is_touched =
            machine.transitions.iter().any(|it| it.source == root || it.target == Some(root));
        let is_bare = start.is_empty()
            && node.kind == Kind::State
            && node.entry.statements.is_empty()
            && node.histories.is_empty()
            && !is_touched;
        inner.extend(if is_bare { own.inside(root)? } else { own.state(root, start)? });
        let initial = if is_bare { own.names(&node.initial) } else { String::new() };
        let attributes = [
            ("xmlns", "http://www.w3.org/2005/07/scxml"),
            ("version", "1.0"),
            ("datamodel", "ecmascript"),
            ("initial", &initial),
        ];
        Ok(format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n",
            element("scxml", &attributes, inner).join("\n")
        ))
    }

    fn refuse(&self, span: Span, what: &str) -> Error {
        self.machine.source.error(span, format!("{what} cannot be written as SCXML")).into()
    }

    fn names(&self, states: &[StateId]) -> String {
        Vec::from_iter(states.iter().map(|it| &*self.ids[*it])).join(" ")
    }

    fn variable(&self, id: VarId) -> String {
        underscored(&self.machine.variables[id].field.name, char::is_alphanumeric)
    }

    fn event(&self, name: &str) -> String {
        match self.hierarchy.nodes.find(|it| it.done.as_deref() == Some(name)) {
            Some(state) => format!("done.state.{}", self.ids[state]),
            None => underscored(name, is_allowed),
        }
    }

    fn inside(&self, state: StateId) -> Result<Lines> {
        let inner = self.hierarchy.nodes.entries().filter(|it| it.1.parent == Some(state));
        Ok(inner.map(|it| self.state(it.0, Vec::new())).collect::<Result<Vec<_>>>()?.concat())
    }

    fn state(&self, id: StateId, mut entry: Lines) -> Result<Lines> {
        let (node, state) = (&self.hierarchy.nodes[id], &self.machine.states[id]);
        let (mut exit, initial) =
            (self.statements(&node.exit.statements)?, self.names(&node.initial));
        entry.extend(self.statements(&node.entry.statements)?);
        if let Some(deadline) = &state.deadline {
            entry.extend(self.send(&format!("after.{}", self.ids[id]), deadline)?);
            exit.extend(element(
                "cancel",
                &[("sendid", &format!("after.{}", self.ids[id]))],
                Vec::new(),
            ));
        }
        let mut own = state.transitions.clone();
        // The first that is enabled wins.
        own.sort_by_key(|it| {
            let is_last =
                matches!(&*self.hierarchy.arrows[*it].caption.guard, "" | "else" | "otherwise")
                    && !self.hierarchy.dialect.is_executable();
            (self.machine.transitions[*it].trigger == Trigger::Otherwise, is_last, *it)
        });
        let transitions = match node.kind {
            Kind::Fork => {
                let targets = Vec::from_iter(
                    own.iter().flat_map(|it| &self.hierarchy.arrows[*it].targets).copied(),
                );
                element("transition", &[("target", &self.names(&targets))], Vec::new())
            }
            _ => own.iter().map(|it| self.transition(*it)).collect::<Result<Vec<_>>>()?.concat(),
        };
        let is_final = (node.completes
            || state.is_final && self.hierarchy.dialect != Dialect::Language)
            && transitions.is_empty()
            && node.children.is_empty();
        let inner =
            [wrapped("onentry", entry), wrapped("onexit", exit), transitions, self.inside(id)?]
                .concat();
        let name = ("id", &*self.ids[id]);
        Ok(match node.kind {
            Kind::History { is_deep } => {
                let parent = node.parent.map(|it| &self.hierarchy.nodes[it]);
                let usual = parent.map(|it| {
                    self.names(if it.kind == Kind::Parallel { &it.children } else { &it.initial })
                });
                let target = if initial.is_empty() { usual.unwrap_or_default() } else { initial };
                element(
                    "history",
                    &[name, ("type", if is_deep { "deep" } else { "shallow" })],
                    element("transition", &[("target", &target)], Vec::new()),
                )
            }
            Kind::Parallel => element("parallel", &[name], inner),
            _ => element(
                if is_final { "final" } else { "state" },
                &[name, ("initial", &initial)],
                inner,
            ),
        })
    }

    fn transition(&self, id: TransitionId) -> Result<Lines> {
        let (transition, arrow) = (&self.machine.transitions[id], &self.hierarchy.arrows[id]);
        if transition.is_optional() || transition.at.is_some() {
            return Err(self.refuse(transition.span, "a choice or an `at`"));
        }
        let (mut body, after) = (
            self.statements(&transition.body.statements)?,
            format!("after.{}", self.ids[transition.source]),
        );
        let pattern = |it: &Pattern| match it {
            Pattern::Prefix(name) if name.is_empty() => "*".into(),
            Pattern::Exact(name) | Pattern::Prefix(name) => self.event(name),
        };
        let event = match (&arrow.cue, transition.trigger) {
            (Cue::Always, _) => String::new(),
            (Cue::Events(patterns), _) => Vec::from_iter(patterns.iter().map(pattern)).join(" "),
            (_, Trigger::Input(input)) if self.machine.inputs[input].fields.is_empty() => {
                self.event(&self.machine.inputs[input].name)
            }
            (_, Trigger::Expiry(timer)) => self.event(&self.machine.timers[timer]),
            (_, Trigger::Otherwise) => {
                Vec::from_iter(self.machine.inputs.iter().map(|it| self.event(&it.name))).join(" ")
            }
            (_, Trigger::After) => {
                let deadline = self.machine.states[transition.source]
                    .deadline
                    .iter()
                    .filter(|_| arrow.targets.is_empty());
                body.extend(
                    deadline.map(|it| self.send(&after, it)).collect::<Result<Vec<_>>>()?.concat(),
                );
                after
            }
            _ => return Err(self.refuse(transition.span, "an input with arguments")),
        };
        let is_informal = |guard: &Expr| {
            self.hierarchy.dialect != Dialect::Language
                && guard.subexpressions().iter().any(|it| matches!(it.kind, ExprKind::Local(_)))
        };
        let guard = match transition.guard.as_deref() {
            Some(guard) if is_informal(guard) => Some(arrow.caption.guard.clone())
                .filter(|it| !matches!(&**it, "else" | "otherwise")),
            guard => guard.map(|it| self.expr(it)).transpose()?,
        };
        // Where XState stays in a state that is its own target, SCXML can at most stay with no target.
        let stays = arrow.is_internal && arrow.targets == [transition.source];
        let targets =
            if stays { &self.hierarchy.nodes[transition.source].initial } else { &arrow.targets };
        let is_internal = arrow.is_internal
            && !targets.is_empty()
            && targets.iter().all(|it| self.hierarchy.holds(transition.source, *it));
        let attributes = [
            ("event", &*event),
            ("cond", &guard.unwrap_or_default()),
            ("target", &self.names(targets)),
            ("type", if is_internal { "internal" } else { "" }),
        ];
        Ok(element("transition", &attributes, body))
    }

    /// The time unit is the millisecond.
    fn send(&self, event: &str, time: &Expr) -> Result<Lines> {
        let delay = self
            .machine
            .constant(time)
            .and_then(|it| it.decimal())
            .ok_or_else(|| self.refuse(time.span, "a time that `--set` has not fixed"))?;
        Ok(element(
            "send",
            &[("event", event), ("id", event), ("delay", &format!("{delay}ms"))],
            Vec::new(),
        ))
    }

    fn statements(&self, statements: &[Stmt]) -> Result<Lines> {
        let one = |statement: &Stmt| {
            let empty = |name, attributes: &[(&str, &str)]| element(name, attributes, Vec::new());
            let cancel =
                |timer| empty("cancel", &[("sendid", &self.event(&self.machine.timers[timer]))]);
            Ok(match &statement.kind {
                StmtKind::Assign(id, _, value) => empty(
                    "assign",
                    &[("location", &self.variable(*id)), ("expr", &self.expr(value)?)],
                ),
                StmtKind::Emit(output, args) if args.is_empty() => empty(
                    "send",
                    &[
                        ("event", &self.event(&self.machine.outputs[*output].name)),
                        ("target", "#_parent"),
                    ],
                ),
                StmtKind::If(condition, then, otherwise) => {
                    let rest = if otherwise.is_empty() {
                        Vec::new()
                    } else {
                        [empty("else", &[]), self.statements(otherwise)?].concat()
                    };
                    element(
                        "if",
                        &[("cond", &self.expr(condition)?)],
                        [self.statements(then)?, rest].concat(),
                    )
                }
                StmtKind::Start(timer, time) => {
                    [cancel(*timer), self.send(&self.event(&self.machine.timers[*timer]), time)?]
                        .concat()
                }
                StmtKind::Stop(timer) => cancel(*timer),
                StmtKind::Note(Milestone::Raises(event)) => {
                    let event = &self.hierarchy.events[*event];
                    empty(
                        if event.is_sent { "send" } else { "raise" },
                        &[("event", &self.event(&event.name))],
                    )
                }
                StmtKind::Assert(_) => Vec::new(),
                _ => return Err(self.refuse(statement.span, "this statement")),
            })
        };
        Ok(statements.iter().map(one).collect::<Result<Vec<_>>>()?.concat())
    }

    fn expr(&self, expr: &Expr) -> Result<String> {
        let operand = |it: &Expr| {
            Ok::<_, Error>(if it.operands().is_empty() {
                self.expr(it)?
            } else {
                format!("({})", self.expr(it)?)
            })
        };
        Ok(match (&expr.kind, self.machine.constant(expr)) {
            _ if let Some(state) =
                expr.as_state_test().filter(|it| it.index() < self.ids.len()) =>
            {
                format!("In('{}')", self.ids[state])
            }
            (_, Some(value)) if expr.ty == Type::Bool => (!value.is_zero()).to_string(),
            (_, Some(value)) if expr.ty.is_numeric() && value.is_integer() => value.to_string(),
            (_, Some(value)) if !expr.ty.is_numeric() => {
                serde_json::json!(expr.ty.value(&value)).to_string()
            }
            (ExprKind::Var(id, _), _) => self.variable(*id),
            (ExprKind::Expanded(value, None), _) => self.expr(value)?,
            (ExprKind::Not(inner), _) => format!("!{}", operand(inner)?),
            (ExprKind::Neg(inner), _) => format!("0 - {}", operand(inner)?),
            (ExprKind::If(test, then, otherwise), _) => {
                format!("{} ? {} : {}", operand(test)?, operand(then)?, operand(otherwise)?)
            }
            // JavaScript divides otherwise.
            (ExprKind::Binary(op, left, right), _)
                if !matches!(op, BinaryOp::Div | BinaryOp::Rem) =>
            {
                format!("{} {} {}", operand(left)?, op.symbol(), operand(right)?)
            }
            _ => return Err(self.refuse(expr.span, "this expression")),
        })
    }
}
