//! Resolving the types that a file writes, with aliases and structs expanded.

use std::sync::Arc;

use distinguo_solvers::Number;

use super::layout::Layout;
use super::scope::{Checked, Checker, Reported, TypeName};
use crate::model::{DataType, Enum, Expr, ExprKind, Struct, Type};
use crate::source::Span;
use crate::syntax::ast;
use crate::syntax::cursor::Name;

const MOST_CELLS: usize = 65_536;
/// Searching a list or a map takes an expression that is as deep as its capacity.
const LARGEST_CAPACITY: usize = 1_024;
const DEEPEST_DATA: usize = 32;

impl<'f> Checker<'f> {
    pub fn declare_type(&mut self, name: &'f Name, meaning: TypeName<'f>) {
        if self.types.contains_key(&*name.text) {
            self.report(self.source.error(name.span, format!("`{}` is a type already", name.text)));
        } else {
            self.types.insert(&name.text, meaning);
        }
    }

    pub fn layout(&mut self, ty: &'f ast::Type) -> Checked<Layout> {
        match ty {
            ast::Type::Named(name) => self.named_layout(name),
            ast::Type::Range(low, high) => {
                let (span, ends) = (low.span.to(high.span), (self.size(low), self.size(high)));
                let ends = [ends.0?, ends.1?];
                let (Some(low), Some(high)) = (ends[0].as_const(), ends[1].as_const()) else {
                    return Ok(Layout { ranges: vec![Some(ends)], ..scalar(Type::Int) });
                };
                if low > high {
                    return self.fail_at_size(span, format!("the range {low}..={high} is empty"));
                }
                Ok(scalar(Type::Range(low.clone(), high.clone())))
            }
            ast::Type::Array(item, written) => {
                let (item, (length, index)) = (self.layout(item)?, self.dimension(written)?);
                let count = length.as_const().unwrap_or(&Number::ONE);
                let Some(count) = within(count, MOST_CELLS / item.ty.cells()) else {
                    let message =
                        format!("the length is {count}, but an array has 1 to {MOST_CELLS} cells");
                    return self.fail_at_size(written.span, message);
                };
                let ty = DataType::Array(item.ty.clone().into(), count, index);
                self.limited(Layout::of(ty, vec![item], Some(&length)), written.span)
            }
            ast::Type::Optional(item, span) => {
                let item = self.part(item)?;
                if matches!(item.ty, DataType::Optional(_)) {
                    return self.fail(*span, "this type is optional already");
                }
                let ty = DataType::Optional(item.ty.clone().into());
                self.limited(Layout::of(ty, vec![item], None), *span)
            }
            ast::Type::List(item, written) => {
                let (item, (length, capacity)) = (self.part(item)?, self.capacity(written)?);
                let ty = DataType::List(item.ty.clone().into(), capacity);
                self.limited(Layout::of(ty, vec![item], Some(&length)), written.span)
            }
            ast::Type::Map(key, value, written) => {
                let (key, value) = (self.part(key)?, self.part(value)?);
                let (length, capacity) = self.capacity(written)?;
                let ty = DataType::Map(key.ty.clone().into(), value.ty.clone().into(), capacity);
                self.limited(Layout::of(ty, vec![key, value], Some(&length)), written.span)
            }
        }
    }

    pub fn named_layout(&mut self, name: &Name) -> Checked<Layout> {
        let (definition, in_machine) = match self.types.get(&*name.text).cloned() {
            Some(TypeName::Scalar(ty)) => return Ok(scalar(ty)),
            Some(TypeName::Declared(it, inner)) if self.in_machine || !inner => (it, inner),
            _ if name.text == "string" => return self.limited(scalar(Type::Text), name.span),
            _ => {
                let known: Vec<&str> = self.types.keys().copied().chain(["string"]).collect();
                return self.unknown("type", name, known.into_iter().filter(|it| *it != name.text));
            }
        };
        if !self.layouts.contains_key(&definition.name.span) {
            let layout = self.expand_in(&definition.name, in_machine, |checker| match &definition
                .body
            {
                ast::TypeBody::Alias(ty) => checker.layout(ty),
                ast::TypeBody::Struct(fields) => checker.struct_layout(&definition.name, fields),
            });
            self.layouts.insert(definition.name.span, layout.ok());
        }
        let layout = self.layouts[&definition.name.span].clone().ok_or(Reported)?;
        self.limited(layout, name.span)
    }

    fn struct_layout(&mut self, name: &Name, written: &'f [(Name, ast::Type)]) -> Checked<Layout> {
        if written.is_empty() {
            return self.fail(name.span, "a struct needs at least one field");
        }
        let (mut fields, mut parts, mut cells) = (indexmap::IndexMap::new(), Vec::new(), 0);
        for (field, ty) in written {
            let part = self.part(ty)?;
            if let Some((earlier, _)) = fields.insert(&field.text, (field.span, part.ty.clone())) {
                self.report_twice(field, earlier);
                return Err(Reported);
            }
            cells += part.ty.cells();
            parts.push(part);
            if cells > MOST_CELLS {
                break;
            }
        }
        let fields = fields.into_iter().map(|(name, (_, ty))| (name.clone(), ty)).collect();
        let ty = DataType::Struct(Struct { name: name.text.clone(), fields }.into());
        self.limited(Layout::of(ty, parts, None), name.span)
    }

    /// The type of a part of anything but an array.
    fn part(&mut self, ty: &'f ast::Type) -> Checked<Layout> {
        let part = self.layout(ty)?;
        match part.open_length() {
            Some(open) => self.needs_size(open.span, "only an array can hold an array of any size"),
            None => Ok(part),
        }
    }

    /// The length of an array, and the enum that indexes it.
    pub fn dimension(&mut self, written: &'f ast::Expr) -> Checked<(Expr, Option<Arc<Enum>>)> {
        match self.type_named_by(written)? {
            None => Ok((self.size(written)?, None)),
            Some(DataType::Scalar(Type::Enum(names))) => {
                Ok((Expr::number((names.values.len() as i64).into(), written.span), Some(names)))
            }
            Some(_) => self.fail(written.span, "expected a length or the name of an enum"),
        }
    }

    /// The type, if the expression is the name of one and of no value.
    pub fn type_named_by(&mut self, written: &ast::Expr) -> Checked<Option<DataType>> {
        match &written.kind {
            ast::ExprKind::Name(name)
                if self.lookup(&name.text).is_none() && self.types.contains_key(&*name.text) =>
            {
                Ok(Some(self.named_layout(name)?.ty))
            }
            _ => Ok(None),
        }
    }

    fn capacity(&mut self, written: &'f ast::Expr) -> Checked<(Expr, usize)> {
        let length = self.size(written)?;
        let ExprKind::Const(count) = &length.kind else {
            return self.needs_size(written.span, "a param cannot bound a list or a map");
        };
        match within(count, LARGEST_CAPACITY) {
            Some(capacity) => Ok((length, capacity)),
            None => {
                let message =
                    format!("the capacity is {count}, but it must be 1 to {LARGEST_CAPACITY}");
                self.fail_at_size(written.span, message)
            }
        }
    }

    fn limited(&mut self, layout: Layout, span: Span) -> Checked<Layout> {
        if layout.ty.cells() > MOST_CELLS {
            return self.fail(span, format!("this type is past the limit of {MOST_CELLS} cells"));
        }
        let most = if layout.ty.is_plain() { 200 } else { DEEPEST_DATA };
        if layout.ty.depth() > most {
            return self.fail(span, format!("this type nests past the limit of {most} levels"));
        }
        self.draft.uses_data |=
            !layout.ty.is_plain() || layout.shapes("")[0].field.ty == Type::Text;
        self.spend(layout.ty.cells(), span).map(|()| layout)
    }
}

fn scalar(ty: Type) -> Layout {
    Layout::fixed(DataType::Scalar(ty))
}

/// The number, if it is from 1 to `most`.
pub(super) fn within(count: &Number, most: usize) -> Option<usize> {
    usize::try_from(count.to_i64()?).ok().filter(|count| (1..=most).contains(count))
}
