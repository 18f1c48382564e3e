//! Checking the wires of a system.

use std::collections::BTreeMap;

use super::operand::Operand;
use super::parts::{count, truth};
use super::peers::{Picked, resolve};
use super::scope::{Checked, Checker};
use crate::ids::{Id, IdVec};
use crate::model::channel::{Channel, Kind, local};
use crate::model::names::Namespace;
use crate::model::wiring::{End, Onward, Sink, Wire};
use crate::model::{
    BinaryOp, ComponentId, Expr, ExprKind, InputId, Param, QueueId, Signature, Type,
};
use crate::source::Span;
use crate::syntax::ast::{self, Indexed, Port, Wiring};
use crate::syntax::cursor::Name;

/// The wires of one system so far.
pub(super) struct Wires {
    system: ComponentId,
    queue: QueueId,
    channels: BTreeMap<ComponentId, Channel>,
    /// By their sender, and the position of its output. The system sends its inputs.
    found: BTreeMap<(ComponentId, usize), Vec<Wire>>,
}

impl Wires {
    pub fn new(system: ComponentId, queue: QueueId, channels: Vec<(ComponentId, Channel)>) -> Self {
        Self { system, queue, channels: channels.into_iter().collect(), found: BTreeMap::new() }
    }

    fn wire(&self, guard: Expr, selector: Expr, ends: Vec<End>, span: Span) -> Wire {
        Wire { system: self.system, queue: self.queue, guard, selector, ends, span }
    }
}

/// The arguments of a message that enters a wire, and its period.
struct Cargo {
    values: Vec<Operand>,
    period: Option<Expr>,
}

impl<'f> Checker<'f> {
    pub fn wiring(&mut self, written: &'f Wiring, wires: &mut Wires) -> Checked<()> {
        let wire = match written {
            Wiring::Wire(wire) => wire,
            Wiring::For(range, body) => {
                let ends = self.constant_ends(range)?;
                let round =
                    |checker: &mut Self| body.iter().try_for_each(|it| checker.wiring(it, wires));
                return self.over(range, ends, round).map(drop);
            }
        };
        let Some(Indexed { name, index }) = &wire.from.part else {
            return self.scoped(|checker| checker.wire(wire, wires.system, truth(true), wires));
        };
        let member = self.member(name, false)?;
        if let (Some(ast::Expr { kind: ast::ExprKind::Name(binder), .. }), Some(first)) =
            (index, member.first)
            && self.lookup(&binder.text).is_none()
        {
            return (first..).zip(&member.copies).try_for_each(|(index, copy)| {
                self.scoped(|checker| {
                    checker
                        .bind(binder, Ok(Operand::Scalar(Expr::number(index.into(), binder.span))));
                    checker.wire(wire, copy.exit, truth(true), wires)
                })
            });
        }
        let Picked { copies, position } = self.pick_end(member, name, index.as_ref())?;
        copies.iter().enumerate().try_for_each(|(at, copy)| {
            let is_meant = self.derived(BinaryOp::Eq, position.clone(), count(at))?;
            self.scoped(|checker| checker.wire(wire, copy.exit, is_meant, wires))
        })
    }

    /// A constant index must be within bounds.
    fn pick_end(
        &mut self,
        member: super::nodes::Member<'f>,
        name: &Name,
        index: Option<&'f ast::Expr>,
    ) -> Checked<Picked<'f>> {
        let (first, length) = (member.first.unwrap_or(0), member.copies.len() as i64);
        let picked = self.pick(member, name, index)?;
        match (picked.position.as_const(), index) {
            (Some(at), Some(index)) if !at.is_zero() => {
                let (at, last) = (at + &first.into(), first + length - 1);
                self.fail(index.span, format!("the index {at} is outside {first}..={last}"))
            }
            _ => Ok(picked),
        }
    }

    /// The position and the declaration of an input or an output.
    fn port(
        &mut self,
        of: ComponentId,
        is_input: bool,
        Port { part, message }: &Port,
    ) -> Checked<(usize, Signature)> {
        let machine = &self.assembly.components[of];
        let (inputs, outputs) = ((&*machine.inputs, "input"), (&*machine.outputs, "output"));
        let ((own, what), (other, instead)) =
            if is_input { (inputs, outputs) } else { (outputs, inputs) };
        if let Some(at) = own.iter().position(|it| it.name == message.text) {
            return Ok((at, own[at].clone()));
        }
        let (owner, text) = (
            part.as_ref().map_or("the system".into(), |it| format!("`{}`", it.name.text)),
            &message.text,
        );
        let error = self.source.error(message.span, format!("{owner} has no {what} `{text}`"));
        let error = match other.iter().any(|it| it.name == *text) {
            true => error.help(format!(
                "that is an {instead}; a wire leads from a part's output or the system's input, to a \
                 part's input or the system's output"
            )),
            false => error.suggest(text, own.iter().map(|it| &*it.name)),
        };
        Err(self.report(error))
    }

    fn wire(
        &mut self,
        written: &'f ast::Wire,
        sender: ComponentId,
        is_meant: Expr,
        wires: &mut Wires,
    ) -> Checked<()> {
        let (port, signature) = self.port(sender, sender == wires.system, &written.from)?;
        self.take_locals();
        let cargo = self.cargo(written, &signature)?;
        let guard = written.guard.as_ref().map(|it| self.typed(it, &Type::Bool)).transpose()?;
        let guard = guard.into_iter().fold(is_meant, Expr::and);
        if guard.as_const().is_some_and(|holds| holds.is_zero()) {
            return Ok(());
        }
        let (position, mut ends) = self.ends_of(written, &cargo, wires.system)?;
        let mut selector = checked_position(position.clone(), ends.len());
        if let Some(Indexed { name, index }) = &written.via {
            let member = self.member(name, true)?;
            let Picked { copies, position: own } = self.pick_end(member, name, index.as_ref())?;
            let pairs: Vec<(usize, usize)> = if own.same_as(&position) {
                selector = checked_position(position, ends.len().min(copies.len()));
                (0..ends.len().min(copies.len())).map(|at| (at, at)).collect()
            } else {
                let row = self.derived(BinaryOp::Mul, selector, count(copies.len()))?;
                selector = self.derived(BinaryOp::Add, row, checked_position(own, copies.len()))?;
                self.spend(ends.len() * copies.len(), written.span)?;
                (0..ends.len()).flat_map(|end| (0..copies.len()).map(move |it| (end, it))).collect()
            };
            let through = |(end, channel): (usize, usize)| {
                let sink =
                    self.enter(copies[channel].entry, ends[end].sink, written.span, wires)?;
                Ok(End { sink, args: ends[end].args.clone() })
            };
            ends = pairs.into_iter().map(through).collect::<Checked<_>>()?;
        } else if let Some(state) =
            ends.iter().find_map(|end| self.deferring(end.sink).first().map(|it| it.1))
        {
            let message = format!(
                "the state on line {} defers this message, so it needs a channel",
                self.source.line(state)
            );
            return self.fail(written.span, message);
        }
        let mut wire = wires.wire(guard, selector, ends, written.span);
        wire.exprs_mut().for_each(|it| resolve(&self.draft.mirrors, it));
        wires.found.entry((sender, port)).or_default().push(wire);
        self.take_locals();
        Ok(())
    }

    fn cargo(&mut self, written: &'f ast::Wire, signature: &Signature) -> Checked<Cargo> {
        let (name, binders) = (&written.from.message, written.binders.as_deref());
        let wanted = signature.arguments().count();
        self.count_arguments(name, wanted, binders.map_or(wanted, <[Name]>::len), name.span)?;
        let mut values = Vec::new();
        for (at, whole) in signature.arguments().enumerate() {
            values.push(Operand::assembled(
                &whole.ty,
                self.locals_for(whole.name, &whole.ty, name.span)?,
            ));
            binders.into_iter().for_each(|binders| self.bind(&binders[at], Ok(values[at].clone())));
        }
        Ok(Cargo {
            values,
            period: signature.periodic.then(|| local(self.draft.locals.len(), &Type::Period)),
        })
    }

    /// Where the message may go, and the position of the one end that it does go to.
    fn ends_of(
        &mut self,
        written: &'f ast::Wire,
        cargo: &Cargo,
        system: ComponentId,
    ) -> Checked<(Expr, Vec<End>)> {
        let Some(Indexed { name, index }) = &written.to.part else {
            let (output, signature) = self.port(system, false, &written.to)?;
            let args = self.passed(written, cargo, &signature)?;
            return Ok((count(0), vec![End { sink: Sink::Output(system, Id::new(output)), args }]));
        };
        let member = self.member(name, false)?;
        let (Picked { copies, position }, mut ends) =
            (self.pick_end(member, name, index.as_ref())?, Vec::new());
        for copy in copies {
            let (input, signature) = self.port(copy.entry, true, &written.to)?;
            let args = self.passed(written, cargo, &signature)?;
            ends.push(End { sink: Sink::Input(copy.entry, InputId::new(input)), args });
        }
        Ok((position, ends))
    }

    /// The cells of the message as its receiver declares it.
    fn passed(
        &mut self,
        written: &'f ast::Wire,
        cargo: &Cargo,
        to: &Signature,
    ) -> Checked<Vec<Expr>> {
        let (name, wanted) = (&written.to.message, to.arguments().count());
        let values = match &written.args {
            Some(args) => {
                args.iter().map(|it| Ok((self.operand(it)?, it.span))).collect::<Checked<_>>()?
            }
            None if cargo.values.len() == wanted => {
                Vec::from_iter(cargo.values.iter().map(|it| (it.clone(), name.span)))
            }
            None => {
                let (from, found) = (&written.from.message.text, cargo.values.len());
                let message = format!(
                    "`{}` takes {}, but `{from}` has {found}",
                    name.text,
                    crate::step::counted(wanted, "argument")
                );
                let error = self.source.error(name.span, message);
                return Err(self.report(
                    error.help("name the arguments, as in `wire a.job(x, y) -> b.work(y)`"),
                ));
            }
        };
        self.count_arguments(name, wanted, values.len(), name.span)?;
        self.spend(1, name.span)?;
        let mut cells = Vec::new();
        for ((value, span), whole) in values.into_iter().zip(to.arguments()) {
            cells.extend(self.columns(value, &whole.ty, &[], span)?.into_iter().flatten());
        }
        match (to.periodic, &cargo.period) {
            (true, None) => {
                return self
                    .fail(name.span, "this message is periodic, but the one that is sent is not");
            }
            (is_periodic, period) => cells.extend(period.clone().filter(|_| is_periodic)),
        }
        Ok(cells)
    }

    /// The states in which the receiver defers the message, with their places.
    fn deferring(&self, sink: Sink) -> Vec<(crate::model::StateId, Span)> {
        let Sink::Input(of, input) = sink else { return Vec::new() };
        let states = self.assembly.components[of].states.entries();
        states.filter(|it| it.1.deferred.contains(&input)).map(|it| (it.0, it.1.span)).collect()
    }

    /// The input of a channel that takes the messages for a sink.
    fn enter(
        &mut self,
        of: ComponentId,
        sink: Sink,
        span: Span,
        wires: &mut Wires,
    ) -> Checked<Sink> {
        let (deferring, channel) = (self.deferring(sink), wires.channels.entry(of).or_default());
        if let Some((_, state)) = deferring.first().filter(|_| channel.delay.is_some()) {
            let line = self.source.line(*state);
            return self.fail(span, format!("the state on line {line} defers this message, so its channel cannot have a delay"));
        }
        if let Some(kind) = channel.kinds.find(|kind| kind.sink == sink) {
            return Ok(Sink::Input(of, kind));
        }
        let signature = sink.signature(&self.assembly.components).clone();
        let width =
            channel.kinds.len() + signature.cells().count() + deferring.len() * channel.capacity;
        self.spend(8 * (1 + width) * channel.capacity, span)?;
        let deferred_in = deferring.into_iter().map(|it| it.0).collect();
        Ok(Sink::Input(
            of,
            channel.kinds.push(Kind { sink, signature, deferred_in, columns: Vec::new(), span }),
        ))
    }

    /// Gives each part and channel its wires, and returns those of the system's inputs.
    pub fn connect(&mut self, mut wires: Wires) -> IdVec<InputId, Vec<Wire>> {
        for (of, mut channel) in std::mem::take(&mut wires.channels) {
            let mut names = Namespace::default();
            for (at, Kind { sink, signature, span, .. }) in channel.kinds.iter_mut().enumerate() {
                signature.name = names.claim(&signature.name);
                let args = signature.cells().enumerate().map(|(at, ty)| local(at, ty)).collect();
                let wire =
                    wires.wire(truth(true), count(0), vec![End { sink: *sink, args }], *span);
                wires.found.insert((of, at), vec![wire]);
            }
            let machine = &mut self.assembly.components[of];
            let params = self.draft.machine.params.iter().filter(|_| channel.delay.is_some());
            machine.params = params.map(|it| Param { condition: None, ..it.clone() }).collect();
            channel.build(machine);
        }
        let mut of = |sender, count: usize| {
            Vec::from_iter(
                (0..count).map(|at| wires.found.remove(&(sender, at)).unwrap_or_default()),
            )
        };
        for copy in self.draft.members.values().flat_map(|member| &member.copies) {
            let machine = &mut self.assembly.components[copy.exit];
            let all = of(copy.exit, machine.outputs.len()).into_iter().collect::<IdVec<_, _>>();
            machine.placement.onward = Onward::Wires(all.into());
        }
        of(wires.system, self.draft.machine.inputs.len()).into_iter().collect()
    }
}

/// The position, which is a fault unless it is below the length.
fn checked_position(position: Expr, length: usize) -> Expr {
    let span = position.span;
    match position.as_const() {
        Some(_) => position,
        None => Expr::new(
            ExprKind::Select(position.into(), (0..length).map(count).collect()),
            Type::Int,
            span,
        ),
    }
}
