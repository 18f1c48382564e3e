//! What a system reads of its parts and channels: `part.variable`, `part is State` and
//! `len(channel)`.

use std::rc::Rc;

use indexmap::IndexSet;

use super::nodes::{Member, Node};

use super::operand::Operand;
use super::parts::later;
use super::scope::{Binding, Checked, Checker, Reported};
use crate::ids::Id;
use crate::model::channel::Channel;
use crate::model::{BinaryOp, ComponentId, Expr, ExprKind, Type, VarId};
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Written};
use crate::syntax::cursor::Name;

/// Puts the variables of other components in place of those that stood for them.
pub(super) fn resolve(mirrors: &IndexSet<(ComponentId, VarId)>, expr: &mut Expr) {
    expr.rewrite(&mut |it| {
        if let ExprKind::Var(mirror, indices) = &mut it.kind {
            let (of, variable) = mirrors[mirror.index()];
            it.kind = ExprKind::Peer(of, variable, std::mem::take(indices));
        }
    });
}

/// The copies that a name with an index may stand for.
pub(super) struct Picked<'f> {
    pub copies: Vec<Rc<Node<'f>>>,
    /// The position of the one that is meant.
    pub position: Expr,
}

type Read<'r, 'f> = &'r dyn Fn(&mut Checker<'f>, &Node<'f>) -> Checked<Operand>;

impl<'f> Checker<'f> {
    /// Whether this begins with the name of a part or a channel, and has no variable in it yet.
    pub fn is_member(&self, written: &ast::Expr) -> bool {
        self.member_called(written).is_some()
    }

    fn member_called(&self, written: &ast::Expr) -> Option<Option<&Member<'f>>> {
        match &written.kind {
            Written::Name(name) => match self.lookup(&name.text)?.1 {
                Binding::Member => Some(self.draft.members.get(&*name.text)),
                Binding::Faulty if self.draft.machine.is_system() => Some(None),
                _ => None,
            },
            Written::Index(array, _) => self.member_called(array),
            Written::Field(outer, name) => {
                self.member_called(outer)??.copies[0].members.get(&*name.text).map(Some)
            }
            _ => None,
        }
    }

    /// The system's own part or channel of this name.
    pub fn member(&mut self, name: &Name, is_channel: bool) -> Checked<Member<'f>> {
        let what = if is_channel { "channel" } else { "part" };
        match self.draft.members.get(&*name.text) {
            Some(member) if member.is_channel == is_channel => Ok(member.clone()),
            Some(_) => self.fail(name.span, format!("`{}` is not a {what}", name.text)),
            None if matches!(self.lookup(&name.text), Some((_, Binding::Faulty))) => Err(Reported),
            None => {
                let alike = self.draft.members.iter().filter(|it| it.1.is_channel == is_channel);
                self.unknown(what, name, Vec::from_iter(alike.map(|it| *it.0)))
            }
        }
    }

    pub fn pick(
        &mut self,
        member: Member<'f>,
        name: &Name,
        index: Option<&'f ast::Expr>,
    ) -> Checked<Picked<'f>> {
        let (Member { mut copies, first, .. }, text) = (member, &name.text);
        let (first, written) = match (first, index) {
            (Some(first), Some(index)) => (first, index),
            (None, None) => return Ok(Picked { copies, position: super::parts::count(0) }),
            (None, Some(index)) => {
                return self.fail(index.span, format!("`{text}` is not an array"));
            }
            (Some(_), None) => {
                return self.fail(name.span, format!("`{text}` is an array, so write `{text}[i]`"));
            }
        };
        let mut position = self.typed(written, &Type::Int)?;
        if first != 0 {
            position =
                self.binary(BinaryOp::Sub, position, Expr::number(first.into(), written.span))?;
        }
        let known = position.as_const().and_then(|at| usize::try_from(at.to_i64()?).ok());
        if let Some(at) = known.filter(|at| *at < copies.len()) {
            (copies, position) = (vec![copies.swap_remove(at)], super::parts::count(0));
        }
        Ok(Picked { copies, position })
    }

    /// Reads something of the part or the channel that an expression names.
    fn read_member(&mut self, written: &'f ast::Expr, read: Read<'_, 'f>) -> Checked<Operand> {
        let (named, index) = match &written.kind {
            Written::Index(array, index) => (&**array, Some(&**index)),
            _ => (written, None),
        };
        let each = |checker: &mut Self, member: Option<Member<'f>>, name: &Name| {
            let Some(member) = member else {
                return match checker.lookup(&name.text) {
                    Some((_, Binding::Member)) => {
                        checker.fail(name.span, "a part cannot be read here")
                    }
                    _ => Err(Reported),
                };
            };
            let Picked { copies, position } = checker.pick(member, name, index)?;
            let values = copies.iter().map(|copy| read(checker, copy)).collect::<Checked<_>>()?;
            checker.item_at(Operand::Array(values), position, written.span)
        };
        match &named.kind {
            Written::Name(name) if self.is_member(named) => {
                each(self, self.draft.members.get(&*name.text).cloned(), name)
            }
            Written::Field(outer, name) if self.is_member(named) => self
                .read_member(outer, &|checker, node| {
                    each(checker, node.members.get(&*name.text).cloned(), name)
                }),
            Written::Name(name) if self.lookup(&name.text).is_none() => {
                self.unknown("part", name, Vec::from_iter(self.draft.members.keys().copied()))
            }
            _ => self.fail(written.span, "expected a part"),
        }
    }

    /// The component of a part that is a machine.
    fn machine_of(&mut self, node: &Node, span: Span) -> Checked<ComponentId> {
        if self.assembly.components[node.entry].channel().is_some() {
            self.fail(span, "of a channel, only `len(channel)` can be read")
        } else if let Some(inner) = node.members.keys().next() {
            let example = format!("{}.{inner}", self.source.excerpt(span));
            self.fail(
                span,
                format!("this is a system, so name one of its parts, as in `{example}`"),
            )
        } else {
            Ok(node.entry)
        }
    }

    pub fn state_test(&mut self, part: Option<&'f ast::Expr>, state: &Name) -> Checked<Expr> {
        self.draft.uses_data = true;
        // A condition from outside the file has a name for each state.
        let owner =
            part.and_then(|it| it.path()).map_or("is ".into(), |it| format!("{}.", it.text));
        if let Some((_, Binding::Value(Operand::Scalar(test)))) =
            self.lookup(&format!("{owner}{}", state.text))
        {
            return Ok(test.clone());
        }
        let Some(part) = part else {
            if self.draft.machine.name == super::lemmas::NAME {
                let names =
                    self.visible_names().into_iter().filter_map(|it| it.strip_prefix("is "));
                return self.unknown("state", state, names);
            } else if !self.in_machine || self.draft.states.is_empty() {
                return self.fail(state.span, "outside a machine, write `part is State`");
            }
            let state = self.state(state)?;
            return Ok(self.expanded(Expr::is_in(state), Span::default()));
        };
        let is_own = matches!(&part.kind, Written::Name(it) if it.text == self.draft.machine.name);
        if is_own && !self.draft.states.is_empty() {
            return self.state_test(None, state);
        }
        let read = self.read_member(part, &|checker, node| {
            let of = checker.machine_of(node, part.span)?;
            let machine = &mut checker.assembly.components[of];
            let states = &machine.written().states;
            match states.find(|it| it.name == state.text) {
                Some(found) => Ok(Operand::Scalar(machine.watch(of, machine.is_active(found)))),
                None => {
                    let names = Vec::from_iter(states.iter().map(|it| it.name.clone()));
                    checker.unknown("state", state, names.iter().map(String::as_str))
                }
            }
        })?;
        Ok(self.cells(read, part.span)?.1.swap_remove(0))
    }

    pub fn channel_length(&mut self, channel: &'f ast::Expr) -> Checked<Expr> {
        let read = self.read_member(channel, &|checker, node| {
            let machine = &mut checker.assembly.components[node.entry];
            let Some(Expr { ty, .. }) = machine.channel().map(Channel::length) else {
                return checker.fail(channel.span, "this is a part, which has no length");
            };
            machine.placement.watched = vec![Channel::length_variable()];
            let kind = ExprKind::Peer(node.entry, Channel::length_variable(), Vec::new());
            Ok(Operand::Scalar(Expr::new(kind, ty, channel.span)))
        })?;
        Ok(self.cells(read, channel.span)?.1.swap_remove(0))
    }

    pub fn peer_variable(
        &mut self,
        part: &'f ast::Expr,
        name: &Name,
        span: Span,
    ) -> Checked<Operand> {
        self.read_member(part, &|checker, node| {
            let of = checker.machine_of(node, part.span)?;
            let machine = &checker.assembly.components[of];
            let found = machine.variables.find(|it| it.field.whole_name() == name.text);
            let Some((first, whole)) = found.zip(machine.wholes().find(|it| it.name == name.text))
            else {
                let names = Vec::from_iter(machine.wholes().map(|it| it.name.to_owned()));
                return checker.unknown("variable", name, names.iter().map(String::as_str));
            };
            if machine.sizes.lengths.contains_key(&first) {
                return checker.fail(
                    span,
                    "a system cannot read an array of any size; `--set` fixes its size",
                );
            }
            let ty = whole.ty.into_owned();
            for column in (0..ty.width()).map(|at| later(first, at)) {
                if checker.draft.mirrors.insert((of, column)) {
                    let machine = &mut checker.assembly.components[of];
                    machine.placement.watched.push(column);
                    checker.draft.machine.variables.push(machine.variables[column].clone());
                }
            }
            let mirror = checker.draft.mirrors.get_index_of(&(of, first)).ok_or(Reported)?;
            Ok(checker.stored(&ty, VarId::new(mirror), Vec::new(), span))
        })
    }
}
