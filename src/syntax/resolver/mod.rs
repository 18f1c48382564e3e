//! Finding what each name of a file stands for. Unlike the checker, this needs no types and no values,
//! so it also works on a file with mistakes, and on code that is never expanded.

mod code;
mod declarations;

use super::ast::{
    Indexed, Member, Port, Signature, StateMember, Transition, Trigger, TypeBody, TypeDef, Wiring,
};
use super::interface::{self, Axis, Clause};
use super::item::Item;
use super::symbols::{Kind, SymbolId, Symbols};
use code::Resolver;

pub(super) fn resolve(items: &[Item]) -> Symbols {
    let (symbols, models) = declarations::declare(items);
    let mut resolver = Resolver::new(symbols);
    for (item, model) in items.iter().zip(models) {
        resolver.model = model;
        match item {
            Item::Const(_, value) => resolver.exprs([value]),
            Item::Def(def) => resolver.def(def),
            Item::Type(it) => resolver.type_def(it),
            Item::Machine(_, members) | Item::Network(_, members) => {
                members.iter().for_each(|it| resolver.member(&it.0))
            }
            Item::Interface(it) => resolver.interface(it),
            Item::Program(it) => {
                model.into_iter().for_each(|own| it.resolve(own, &mut resolver.symbols))
            }
            Item::Enum(..) | Item::System(..) => {}
        }
    }
    resolver.symbols
}

impl Resolver {
    fn type_def(&mut self, TypeDef { body, .. }: &TypeDef) {
        match body {
            TypeBody::Alias(ty) => self.ty(ty),
            TypeBody::Struct(fields) => fields.iter().for_each(|it| self.ty(&it.1)),
        }
    }

    fn member(&mut self, member: &Member) {
        match member {
            Member::Param(_, ty, value) => {
                self.ty(ty);
                self.exprs(value);
            }
            Member::Var(_, ty, value) => {
                self.ty(ty);
                self.exprs([value]);
            }
            Member::Inputs(all) | Member::Outputs(all) => {
                all.iter().flat_map(|Signature { fields, .. }| fields).for_each(|it| self.ty(&it.1))
            }
            Member::Timers(all) => self.exprs(all.iter().flat_map(|it| &it.index)),
            Member::Type(it) => self.type_def(it),
            Member::Proc(it) => self.scoped(|own| {
                own.params(&it.params);
                own.block(&it.body);
            }),
            Member::Const(_, value) => self.exprs([value]),
            Member::Def(def) => self.def(def),
            Member::Init(_, body) => self.block(body),
            Member::State(state) => self.state_members(&state.members),
            Member::Shared { states, members, .. } => {
                states.iter().for_each(|it| _ = self.refer(it, &[Kind::State]));
                self.state_members(members);
            }
            Member::Invariant(it) => self.exprs([&it.condition]),
            Member::Progress(it) => {
                self.exprs([&it.condition]);
                self.exprs(
                    it.response.iter().flat_map(|(goal, limit)| [goal].into_iter().chain(limit)),
                );
            }
            Member::Part(part) => self.scoped(|own| {
                part.copies.iter().for_each(|it| own.range(it));
                let definition = own.symbols.find(&part.definition.text, &[Kind::Model], None);
                for (name, value) in &part.settings {
                    own.refer_in(name, &[Kind::Const, Kind::Param], definition);
                    own.exprs([value]);
                }
            }),
            Member::Channel(it) => {
                let delay = it.delay.iter().flat_map(|(least, most)| [least, most]);
                self.exprs(it.copies.iter().chain([&it.capacity]).chain(delay));
            }
            Member::Wiring(it) => self.wiring(it),
        }
    }

    fn state_members(&mut self, members: &[StateMember]) {
        for member in members {
            self.scoped(|own| match member {
                StateMember::Transition(it) => own.transition(it),
                StateMember::Invariant(it) => own.exprs([&it.condition]),
                StateMember::For(range, members) => {
                    own.range(range);
                    own.state_members(members);
                }
                StateMember::Defer(inputs) => {
                    inputs.iter().for_each(|it| _ = own.refer(it, &[Kind::Input]))
                }
                StateMember::State(it) => own.state_members(&it.members),
                StateMember::Entry(body, _) | StateMember::Exit(body, _) => own.block(body),
            });
        }
    }

    fn transition(
        &mut self,
        Transition { trigger, at, every, guard, target, body, .. }: &Transition,
    ) {
        match trigger {
            Trigger::On(input, binders) => {
                self.refer(input, &[Kind::Input]);
                binders.iter().flatten().for_each(|it| self.bind(it));
            }
            Trigger::Otherwise => {}
            Trigger::After(time) => self.exprs([time]),
            Trigger::Expiry(timer) => _ = self.pattern(timer, Kind::Timer),
            Trigger::Action(name, params) => {
                self.symbols.mention(name, Kind::Action, self.model);
                self.params(params);
            }
        }
        at.iter().chain(every).for_each(|it| self.interval(it));
        self.exprs(guard);
        target.iter().for_each(|it| _ = self.refer(it, &[Kind::State]));
        self.block(body);
    }

    /// An index that is a new name binds it.
    fn pattern(&mut self, Indexed { name, index }: &Indexed, kind: Kind) -> Option<SymbolId> {
        let found = self.refer(name, &[kind]);
        index.iter().for_each(|it| self.bind_if_new(it));
        found
    }

    fn port(&mut self, Port { part, message }: &Port, [of_part, of_system]: [Kind; 2]) {
        let Some(part) = part else {
            self.refer(message, &[of_system]);
            return;
        };
        let definition = self
            .pattern(part, Kind::Part)
            .and_then(|it| self.symbols.definitions.get(&it).copied());
        self.refer_in(message, &[of_part], definition);
    }

    fn wiring(&mut self, wiring: &Wiring) {
        self.scoped(|own| match wiring {
            Wiring::For(range, all) => {
                own.range(range);
                all.iter().for_each(|it| own.wiring(it));
            }
            Wiring::Wire(wire) => {
                own.port(&wire.from, [Kind::Output, Kind::Input]);
                wire.binders.iter().flatten().for_each(|it| own.bind(it));
                own.port(&wire.to, [Kind::Input, Kind::Output]);
                own.exprs(wire.guard.iter().chain(wire.args.iter().flatten()));
                wire.via.iter().for_each(|it| _ = own.pattern(it, Kind::Channel));
            }
        });
    }

    /// The classes and states of a signal are not followed.
    fn interface(&mut self, item: &interface::Item) {
        self.model = self.symbols.refer(&item.name, &[Kind::Model], None);
        for (name, members) in &item.signals {
            let input = self.refer(name, &[Kind::Input]);
            for member in members {
                let segments = match member {
                    interface::Member::Segment(it) => std::slice::from_ref(it),
                    interface::Member::State { segments, .. } => segments,
                    _ => &[],
                };
                segments.iter().flat_map(|it| &it.clauses).for_each(|it| self.clause(it, input));
                match member {
                    interface::Member::Clause(it) => self.clause(it, input),
                    interface::Member::Since(cues) => self.cues(cues),
                    interface::Member::Step(step) => self.exprs([step]),
                    _ => {}
                }
            }
        }
    }

    fn clause(&mut self, clause: &Clause, input: Option<SymbolId>) {
        let (axis, ranges) = match clause {
            Clause::Needs(cues) => return self.cues(cues),
            Clause::Ranges(axis, _, ranges) => (axis, ranges),
        };
        if let (Axis::Argument(name), Some(_)) = (axis, input) {
            self.symbols.refer(name, &[Kind::Field], input);
        }
        for (_, range) in ranges {
            match range {
                interface::Range::Single(value) => self.exprs([value]),
                interface::Range::Interval(it) => self.interval(it),
            }
        }
    }

    fn cues(&mut self, cues: &[interface::Cue]) {
        for cue in cues {
            self.refer(
                &cue.name,
                if cue.class.is_empty() { &[Kind::Output, Kind::Input] } else { &[Kind::Input] },
            );
            self.exprs(cue.args.iter().flatten().flatten());
        }
    }
}
