//! The names that can be used before their declaration.

use crate::syntax::ast::{Member, State, StateMember, TypeBody, TypeDef};
use crate::syntax::cursor::Name;
use crate::syntax::item::Item;
use crate::syntax::symbols::{Kind, SymbolId, Symbols};

/// It also gives the model that each item is, if any.
pub(super) fn declare(items: &[Item]) -> (Symbols, Vec<Option<SymbolId>>) {
    let mut symbols = Symbols::default();
    let model = |item: &Item| match item {
        Item::Machine(name, _) | Item::System(name, _) | Item::Network(name, _) => {
            Some(name.clone())
        }
        Item::Program(it) => Some(it.name.clone()),
        _ => None,
    };
    let models = Vec::from_iter(
        items.iter().map(|it| Some(symbols.declare(&model(it)?, Kind::Model, None))),
    );
    for (item, model) in items.iter().zip(models.iter().copied()) {
        match (item, model) {
            (Item::Const(name, _), _) => _ = symbols.declare(name, Kind::Const, None),
            (Item::Def(def), _) => _ = symbols.declare(&def.name, Kind::Def, None),
            (Item::Type(it), _) => symbols.declare_type(it, None),
            (Item::Enum(name, values), _) => {
                let own = symbols.declare(name, Kind::Type, None);
                values.iter().for_each(|it| _ = symbols.declare_in(it, Kind::EnumValue, None, own));
            }
            (Item::Machine(_, members) | Item::Network(_, members), Some(own)) => {
                members.iter().for_each(|it| symbols.declare_member(&it.0, own))
            }
            (Item::System(_, machines), Some(own)) => {
                let machines = machines
                    .iter()
                    .filter_map(|it| symbols.refer(it, &[Kind::Model], None))
                    .collect();
                symbols.chains.insert(own, machines);
            }
            (Item::Program(it), Some(own)) => it.declare(own, &mut symbols),
            _ => {}
        }
    }
    (symbols, models)
}

impl Symbols {
    /// For a name that is seen beyond what it is written in.
    fn declare_in(
        &mut self,
        name: &Name,
        kind: Kind,
        owner: Option<SymbolId>,
        parent: SymbolId,
    ) -> SymbolId {
        let id = self.declare(name, kind, owner);
        self.all[id].parent = Some(parent);
        id
    }

    fn declare_type(&mut self, TypeDef { name, body }: &TypeDef, model: Option<SymbolId>) {
        let own = self.declare(name, Kind::Type, model);
        if let TypeBody::Struct(fields) = body {
            fields.iter().for_each(|it| _ = self.declare_in(&it.0, Kind::Field, None, own));
        }
    }

    fn declare_member(&mut self, member: &Member, model: SymbolId) {
        let mut declare = |name, kind| self.declare(name, kind, Some(model));
        match member {
            Member::Param(name, ..) => _ = declare(name, Kind::Param),
            Member::Var(name, ..) => _ = declare(name, Kind::Variable),
            Member::Const(name, _) => _ = declare(name, Kind::Const),
            Member::Def(it) => _ = declare(&it.name, Kind::Def),
            Member::Proc(it) => _ = declare(&it.name, Kind::Proc),
            Member::Invariant(it) => _ = declare(&it.name, Kind::Property),
            Member::Progress(it) => _ = declare(&it.name, Kind::Property),
            Member::Channel(it) => _ = declare(&it.name, Kind::Channel),
            Member::Timers(all) => all.iter().for_each(|it| _ = declare(&it.name, Kind::Timer)),
            Member::Part(part) => {
                let own = declare(&part.name, Kind::Part);
                let definition = self.refer(&part.definition, &[Kind::Model], None);
                self.definitions.extend(definition.map(|it| (own, it)));
            }
            Member::Inputs(all) | Member::Outputs(all) => {
                let kind =
                    if matches!(member, Member::Inputs(_)) { Kind::Input } else { Kind::Output };
                for signature in all {
                    let own = self.declare(&signature.name, kind, Some(model));
                    signature
                        .fields
                        .iter()
                        .for_each(|it| _ = self.declare(&it.0, Kind::Field, Some(own)));
                }
            }
            Member::Type(it) => self.declare_type(it, Some(model)),
            Member::State(state) => self.declare_state(state, model, model),
            Member::Shared { members, .. } => self.declare_within(members, model, model),
            Member::Init(..) | Member::Wiring(_) => {}
        }
    }

    fn declare_state(&mut self, state: &State, model: SymbolId, parent: SymbolId) {
        let own = self.declare_in(&state.name, Kind::State, Some(model), parent);
        self.declare_within(&state.members, model, own);
    }

    fn declare_within(&mut self, members: &[StateMember], model: SymbolId, parent: SymbolId) {
        for member in members {
            match member {
                StateMember::State(it) => self.declare_state(it, model, parent),
                StateMember::Invariant(it) => {
                    _ = self.declare_in(&it.name, Kind::Property, Some(model), parent)
                }
                StateMember::For(_, members) => self.declare_within(members, model, parent),
                _ => {}
            }
        }
    }
}
