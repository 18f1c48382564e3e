//! Checking a `system { }`: its parts, its channels and its properties.

use super::peers::resolve;
use std::rc::Rc;

use super::assembly::{Given, Library, Site};
use super::nodes::{Member, Members, Node};

use super::operand::Operand;
use super::rounds::Each;
use super::scope::{Binding, Checked, Checker, Declared};
use super::types::within;
use super::wires::Wires;
use crate::ids::Id;
use crate::model::channel::Channel;
use crate::model::wiring::{Array, Role};
use crate::model::{ComponentId, Expr, ExprKind, Machine, Param, State};
use crate::source::Span;
use crate::syntax::ast::{self, Member as Written};
use crate::syntax::cursor::Name;
use crate::syntax::item::Item;

const LARGEST_CHANNEL: usize = 256;
const MOST_CHANNELS: usize = 4_096;

impl<'f> Checker<'f> {
    pub fn network(
        &mut self,
        library: &Library<'f>,
        name: &Name,
        members: &'f [(Written, Span)],
        site: Site,
    ) -> Checked<Node<'f>> {
        let system = self.add_component(Machine::default(), name)?;
        self.begin(name, members);
        self.draft.uses_data = true;
        self.draft.machine.placement.role = Role::System(Default::default());
        self.draft.machine.states.push(State { is_final: true, ..State::new("", name.span) });
        self.pass(members, Self::constrain_params);
        // Wires read the system's messages from here until it is complete.
        self.assembly.components[system] = self.draft.machine.clone();
        for (member, _) in members {
            if let Written::Part(part) = member {
                let copies = self.part_copies(library, part, site);
                self.add_member(&part.name, copies);
            }
        }
        if !members.iter().any(|member| matches!(member.0, Written::Part(_))) {
            let error = self.source.error(name.span, "this system has no parts");
            self.report(error.help("write `part name: Machine`"));
        }
        self.adopt_params(system);
        let mut channels = Vec::new();
        for (member, _) in members {
            if let Written::Channel(channel) = member {
                let copies = self.channel_copies(channel, site, &mut channels);
                self.add_member(&channel.name, copies);
            }
        }
        let queue = self.assembly.queues.push(ComponentId::new(self.assembly.components.len() - 1));
        let mut wires = Wires::new(system, queue, channels);
        for (member, _) in members {
            if let Written::Wiring(wiring) = member {
                let _ = self.wiring(wiring, &mut wires);
            }
        }
        self.pass(members, Self::define_behaviour);
        let inward = self.connect(wires);
        let (parts, mirrors) =
            (std::mem::take(&mut self.draft.members), std::mem::take(&mut self.draft.mirrors));
        let mut machine = Machine { variables: Default::default(), ..self.end(members) };
        let invariants = machine.invariants.iter_mut().map(|it| &mut it.condition);
        let progress = machine.progress.iter_mut().flat_map(|it| it.demand.exprs_mut());
        invariants.chain(progress).for_each(|expr| resolve(&mirrors, expr));
        machine.placement.role = Role::System(inward.into());
        self.assembly.components[system] = machine;
        Ok(Node { entry: system, exit: system, members: parts })
    }

    fn add_member(&mut self, name: &'f Name, member: Checked<Member<'f>>) {
        let Ok(member) = member else {
            self.names.entry(&name.text).and_modify(|it| it.binding = Binding::Faulty);
            return;
        };
        let starts = member.copies.iter().map(|copy| copy.entry.index());
        let ends = starts.clone().skip(1).chain([self.assembly.components.len()]);
        let copies = Vec::from_iter(starts.zip(ends).map(|(start, end)| start..end));
        self.assembly.arrays.extend(member.first.map(|first| Array { first, copies }));
        self.draft.members.insert(&name.text, member);
    }

    fn part_copies(
        &mut self,
        library: &Library<'f>,
        part: &'f ast::Part,
        site: Site,
    ) -> Checked<Member<'f>> {
        let copy = |checker: &mut Self, name: String| {
            let (path, given) = (site.name_of(&name), checker.given(library, part)?);
            checker
                .place_copy(library, &part.definition, Site { path: Some(&path), ..site }, given)
                .map(Rc::new)
        };
        let name = &part.name.text;
        let Some(range) = &part.copies else {
            return Ok(Member {
                copies: vec![copy(self, name.clone())?],
                first: None,
                is_channel: false,
            });
        };
        let ends = self.constant_ends(range)?;
        let Some(first) =
            ends[0].as_const().and_then(|it| it.to_i64()).filter(|it| it.abs() < 1 << 32)
        else {
            return self.fail(range.low.span, "this index is too large");
        };
        let mut indices = first..;
        let each =
            |checker: &mut Self| copy(checker, format!("{name}[{}]", indices.next().unwrap_or(0)));
        match self.over(range, ends, each)? {
            Each::Unrolled(copies) if !copies.is_empty() => {
                let copies = copies.into_iter().map(|it| it.1).collect();
                Ok(Member { copies, first: Some(first), is_channel: false })
            }
            _ => {
                self.fail(range.low.span, "this range is empty, but an array has at least one part")
            }
        }
    }

    /// The ends of a range of parts or wires.
    pub fn constant_ends(&mut self, range: &'f ast::Range) -> Checked<[Expr; 2]> {
        let Some(high) = &range.high else {
            return self.fail(range.low.span, "expected a range such as `0..N`");
        };
        let (low, end) = (self.count_of(&range.low), self.count_of(high));
        let end = &end? + &i64::from(range.high_included).into();
        Ok([Expr::number(low?, range.low.span), Expr::number(end, high.span)])
    }

    fn count_of(&mut self, written: &'f ast::Expr) -> Checked<distinguo_solvers::Number> {
        let count = self.typed(written, &crate::model::Type::Int)?;
        let count = self.settled(count)?;
        if count.subexpressions().iter().any(|it| matches!(it.kind, ExprKind::Param(_))) {
            let error = self.source.error(written.span, "a param cannot count parts or channels");
            return Err(self.report(error.help("make it a `const`, which `--set` can change")));
        }
        self.constant(&count)
    }

    fn given(&mut self, library: &Library<'f>, part: &'f ast::Part) -> Checked<Given<'f>> {
        let members = match library.items.get(&*part.definition.text) {
            Some(Item::Machine(_, members) | Item::Network(_, members)) => &members[..],
            Some(_) => &[],
            None => return Ok(Given::default()),
        };
        let settable = members.iter().filter_map(|member| match &member.0 {
            Written::Const(name, _) | Written::Param(name, ..) => Some(&*name.text),
            _ => None,
        });
        let mut given = Given::default();
        for (name, written) in &part.settings {
            if !settable.clone().any(|it| it == name.text) {
                return self.unknown(
                    &format!("const or param of `{}` called", part.definition.text),
                    name,
                    settable,
                );
            }
            let value = self.operand(written)?;
            let value = self.map_cells(value, written.span, &mut |checker, mut cell| {
                let mut reads_state = false;
                cell.rewrite(&mut |it| match &mut it.kind {
                    ExprKind::Param(id) => {
                        let own = &checker.draft.machine.params[*id];
                        let known = given.params.find(|it| it.name == own.name);
                        *id = known.unwrap_or_else(|| {
                            given.params.push(Param { condition: None, ..own.clone() })
                        });
                    }
                    kind => reads_state |= matches!(kind, ExprKind::Var(..) | ExprKind::State(_)),
                });
                match reads_state {
                    true => {
                        checker.fail(written.span, "this may depend only on constants and params")
                    }
                    false => Ok(Expr { span: written.span, ..cell }),
                }
            })?;
            if given.values.insert(&name.text, value).is_some() {
                return self.fail(name.span, format!("`{}` is set twice", name.text));
            }
        }
        Ok(given)
    }

    /// A param that a part leaves open is the system's.
    fn adopt_params(&mut self, system: ComponentId) {
        let parts = self.assembly.components.iter().skip(system.index() + 1);
        for param in Vec::from_iter(parts.flat_map(|it| it.params.iter().cloned())) {
            let name = self.source.excerpt(param.span);
            if self.lookup(name).is_none() {
                let (ty, span) = (param.ty.clone(), param.span);
                let id = self.draft.machine.params.push(Param { condition: None, ..param });
                let binding =
                    Binding::Value(Operand::Scalar(Expr::new(ExprKind::Param(id), ty, span)));
                self.names.insert(name, Declared { binding, span, in_machine: true });
            }
        }
    }

    fn channel_copies(
        &mut self,
        written: &'f ast::Channel,
        site: Site,
        channels: &mut Vec<(ComponentId, Channel)>,
    ) -> Checked<Member<'f>> {
        let ast::Channel { name, is_lossy, is_duplicating, is_reordering, .. } = written;
        let mut limited = |written: &'f ast::Expr, what: &str, most: usize| {
            let count = self.count_of(written)?;
            let message = format!("the {what} is {count}, but it must be 1 to {most}");
            within(&count, most).ok_or(()).or_else(|()| self.fail(written.span, message))
        };
        let count =
            written.copies.as_ref().map(|it| limited(it, "length", MOST_CHANNELS)).transpose();
        let (capacity, count) = (limited(&written.capacity, "capacity", LARGEST_CHANNEL)?, count?);
        let delay = written.delay.as_ref().map(|(least, most)| {
            let ends = [self.duration(least)?, self.duration(most)?];
            match ends[0].as_const().zip(ends[1].as_const()) {
                Some((a, b)) if a > b => {
                    self.fail(least.span.to(most.span), format!("the range {a}..={b} is empty"))
                }
                _ => Ok(ends),
            }
        });
        let channel = Channel {
            capacity,
            is_lossy: *is_lossy,
            is_duplicating: *is_duplicating,
            is_reordering: *is_reordering,
            delay: delay.transpose()?,
            span: name.span,
            ..Channel::default()
        };
        let mut copies = Vec::new();
        for at in 0..count.unwrap_or(1) {
            let own = count.map_or(name.text.clone(), |_| format!("{}[{at}]", name.text));
            let mut machine = Machine::new(site.name_of(&own), self.source.clone());
            machine.placement.role = Role::Channel(channel.clone().into());
            let entry = self.add_component(machine, name)?;
            channels.push((entry, channel.clone()));
            copies.push(Rc::new(Node { entry, exit: entry, members: Members::new() }));
        }
        Ok(Member { copies, first: count.map(|_| 0), is_channel: true })
    }
}
