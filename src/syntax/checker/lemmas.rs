//! Conditions from outside a file, written with the names of one model or two.

use rustc_hash::FxHashMap;

use super::operand::Operand;
use super::scope::{Binding, Checker, Declared, TypeName};
use crate::error::Result;
use crate::ids::Id;
use crate::model::VarId;
use crate::model::{
    DataType, Expr, ExprKind, Field, Invariant, Machine, Model, Settings, Type, Variable,
};
use crate::source::{Source, Span};
use crate::syntax::ast;
use crate::syntax::item::Item;

/// No machine in a file has this name.
pub(super) const NAME: &str = "\0";

/// A machine whose one invariant is the condition. Its variables are the state and then the
/// variables of each component of each model, and its timers are theirs. `files` has the items of
/// the models that are written in the language.
pub(in crate::syntax) fn lemma(
    source: &Source,
    condition: &ast::Expr,
    models: &[&Model],
    files: &[(&Source, &[Item], &Settings)],
) -> Result<Machine> {
    let (mut machine, span) = (Machine::new(NAME, source.clone()), Span::default());
    let mut names: Vec<(String, Operand)> = Vec::new();
    for (side, model) in ["first", "second"].into_iter().zip(models) {
        for own in model.components.iter() {
            let is_unique = models
                .iter()
                .flat_map(|it| it.components.iter())
                .filter(|it| it.name == own.name)
                .count()
                == 1;
            let owner = if is_unique || model.components.len() == 1 { vec![] } else { vec![side] };
            let owner =
                [&owner[..], &[if is_unique || !owner.is_empty() { &own.name } else { side }]]
                    .concat()
                    .join(".");
            let mut add = |field: Field| {
                machine.variables.push(Variable { field, initial: Vec::new(), span })
            };
            let state = add(Field::scalar("state", Type::Int));
            for whole in own.wholes() {
                let first = whole
                    .columns
                    .iter()
                    .map(|column| add((*column).clone()))
                    .min()
                    .unwrap_or_default();
                let place = match &*whole.ty {
                    DataType::Scalar(ty) => Operand::Scalar(Expr::new(
                        ExprKind::Var(first, Vec::new()),
                        ty.clone(),
                        span,
                    )),
                    ty if ty.is_plain() => Operand::Slice(first, Vec::new()),
                    ty => Operand::Stored(ty.clone(), first, Vec::new()),
                };
                names.extend(
                    [format!("{owner}.{}", whole.name), whole.name.into()]
                        .map(|it| (it, place.clone())),
                );
            }
            for (id, named) in own.written().states.entries() {
                let mut test = own.is_active(id);
                test.rewrite(&mut |it| match &mut it.kind {
                    ExprKind::Var(variable, _) => {
                        *variable = VarId::new(state.index() + 1 + variable.index())
                    }
                    kind @ ExprKind::State(_) => *kind = ExprKind::Var(state, Vec::new()),
                    _ => {}
                });
                let spellings = [format!("{owner}.{}", named.name), format!("is {}", named.name)];
                names.extend(spellings.map(|it| (it, Operand::Scalar(test.clone()))));
            }
            own.timers.iter().for_each(|timer| _ = machine.timers.push(format!("{owner}.{timer}")));
        }
    }
    for param in models.iter().flat_map(|model| model.params()) {
        if machine.params.iter().all(|known| known.name != param.name) {
            let id = machine.params.push(param.clone());
            names.push((
                param.name.clone(),
                Operand::Scalar(Expr::new(ExprKind::Param(id), param.ty.clone(), span)),
            ));
        }
    }
    let fixed =
        machine.params.iter().filter_map(|it| Some((&it.name, it.ty.value(it.fixed.as_ref()?))));
    let settings = fixed.fold(Settings::new(), |all, (name, value)| all.set(name, value));
    let mut checker = Checker::new(source, &settings);
    let declared = |value| Declared { binding: Binding::Value(value), span, in_machine: false };
    for (source, items, settings) in files.iter().rev() {
        let mut file = Checker::new(source, settings);
        file.declare_items(items);
        let is_enum = |it: &(_, TypeName)| matches!(it.1, TypeName::Scalar(_));
        checker.types.extend(file.types.into_iter().filter(is_enum));
        for (name, found) in file.names {
            if let Binding::Value(value) = found.binding {
                checker.names.insert(name, declared(placeless(value)));
            }
        }
    }
    let mut uses = FxHashMap::<&str, usize>::default();
    names.iter().for_each(|(name, _)| *uses.entry(name).or_default() += 1);
    let unique = names.iter().filter(|(name, _)| uses[name.as_str()] == 1);
    checker.names.extend(unique.map(|(name, value)| (name.as_str(), declared(value.clone()))));
    (checker.draft.machine, checker.in_machine) = (machine, true);
    let checked = checker.typed(condition, &Type::Bool).ok();
    let mut machine = std::mem::take(&mut checker.draft.machine);
    let name = source.text().to_owned();
    machine.invariants.extend(checked.map(|condition| Invariant { name, condition, span }));
    checker.finish().map(|()| machine)
}

/// A constant without its place in another file.
fn placeless(mut value: Operand) -> Operand {
    let (cell, parts) = value.parts_mut();
    cell.into_iter().for_each(|cell| cell.span = Span::default());
    parts.into_iter().for_each(|part| *part = placeless(std::mem::replace(part, Operand::None)));
    value
}
