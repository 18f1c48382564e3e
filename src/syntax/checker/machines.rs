//! Checking the declarations of a machine.

use super::expressions::widened;
use super::layout::Layout;
use super::operand::Operand;
use super::parts::later;
use super::scope::{Binding, Checked, Checker, Draft, TypeName};
use super::sizes::{is_within, kept_within};
use crate::ids::Id;
use crate::model::hierarchy::Hierarchy;
use crate::model::{
    BinaryOp, Block, DataType, Expr, ExprKind, Field, Invariant, LocalId, Machine, Param,
    Signature, StateId, Type,
};
use crate::source::Span;
use crate::syntax::ast::{self, Member};
use crate::syntax::cursor::Name;
use crate::syntax::wording::wording;

impl<'f> Checker<'f> {
    /// The machine is meaningful only if no mistake was reported.
    pub fn machine(&mut self, name: &Name, members: &'f [(Member, Span)]) -> Machine {
        self.begin(name, members);
        // Each pass needs what the earlier ones declare, whatever the order in the file.
        self.pass(members, Self::constrain_params);
        self.pass(members, Self::declare_variables);
        self.pass(members, Self::define_behaviour);
        self.choose_initial_state(name, members);
        self.check_deferrals();
        let (hierarchy, machine) = (self.draft.hierarchy.take(), self.end(members));
        self.lowered(machine, hierarchy)
    }

    /// Declares the names, the params and the messages of a machine or a system.
    pub fn begin(&mut self, name: &Name, members: &'f [(Member, Span)]) {
        let params = std::mem::take(&mut self.draft.machine.params);
        self.draft.machine = Machine { params, ..Machine::new(&name.text, self.source.clone()) };
        self.in_machine = true;
        self.draft.uses_data = false;
        self.begin_hierarchy(name, members);
        self.pass(members, Self::declare_names);
        self.pass(members, Self::declare_params_and_messages);
    }

    pub fn pass(
        &mut self,
        members: &'f [(Member, Span)],
        pass: fn(&mut Self, &'f Member) -> Checked<()>,
    ) {
        members.iter().for_each(|(member, _)| _ = pass(self, member));
    }

    pub fn end(&mut self, members: &'f [(Member, Span)]) -> Machine {
        let checks = std::mem::take(&mut self.draft.initial_checks);
        self.draft.machine.init.statements.splice(..0, checks);
        self.names.retain(|_, declared| !declared.in_machine);
        self.types.retain(|_, declared| !matches!(declared, TypeName::Declared(_, true)));
        for (member, _) in members {
            // Another copy may have other constants.
            if let Member::Type(it) = member {
                self.layouts.remove(&it.name.span);
            }
        }
        let mut columns = self.draft.machine.variables.iter();
        self.draft.uses_data |= columns.any(|it| it.field.column.is_some());
        self.draft.machine.wording = self.draft.uses_data.then(|| wording(self.source, members));
        self.in_machine = false;
        std::mem::take(&mut self.draft).machine
    }

    fn declare_names(&mut self, member: &'f Member) -> Checked<()> {
        match member {
            Member::Const(name, value) => self.declare(name, Binding::Pending(name, value)),
            Member::Part(part) => self.declare(&part.name, Binding::Member),
            Member::Channel(channel) => self.declare(&channel.name, Binding::Member),
            Member::Def(def) => self.declare(&def.name, Binding::Def(def)),
            Member::Type(it) => self.declare_type(&it.name, TypeName::Declared(it, true)),
            Member::Proc(proc) => {
                if let Some(earlier) = self.draft.procs.insert(&proc.name.text, proc) {
                    self.report_twice(&proc.name, earlier.name.span);
                }
            }
            Member::State(state) => self.declare_state(state, Hierarchy::root()),
            _ => {}
        }
        Ok(())
    }

    fn declare_params_and_messages(&mut self, member: &'f Member) -> Checked<()> {
        match member {
            Member::Param(name, ty, _) => {
                let param = self.param(name, ty);
                self.declare(name, param.map_or(Binding::Faulty, Binding::Value));
            }
            Member::Inputs(written) | Member::Outputs(written) => {
                for signature in written {
                    if self.signature(signature, matches!(member, Member::Inputs(_))).is_err() {
                        self.draft.faulty.insert(&signature.name.text);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn param(&mut self, name: &Name, ty: &'f ast::Type) -> Checked<Operand> {
        let (mut layout, span) = (self.layout(ty)?, name.span);
        let ty = match layout.ty {
            DataType::Scalar(Type::Text) => {
                return self.fail(span, "a param cannot be a string; `--set` can change a `const`");
            }
            DataType::Scalar(ty) => ty,
            DataType::Array(..) => {
                return self.fail(span, "a param is a single value, not an array");
            }
            ty => return self.fail(span, format!("a param is a single value, not `{ty}`")),
        };
        let range = layout.ranges.remove(0);
        if let Some(given) = self.draft.given.get(&*name.text).cloned() {
            let Operand::Scalar(given) = given else {
                return self.fail(span, format!("`part` gives this param {}", given.describe()));
            };
            let value = widened(self.fitted(given, &ty)?, &ty);
            let bounds = ty.bounds().filter(|_| ty.is_integer());
            let fixed = bounds.map(|(low, high)| [low, high].map(|it| Expr::number(it, span)));
            if let Some([low, high]) = range.or(fixed) {
                let from = self.binary(BinaryOp::Ge, value.clone(), low)?;
                let to = self.binary(BinaryOp::Le, value.clone(), high)?;
                let within = self.binary(BinaryOp::And, from, to)?;
                self.constrain(name, Expr { span, ..within })?;
            }
            return Ok(Operand::Scalar(value));
        }
        let param =
            Param { name: name.text.clone(), ty: ty.clone(), condition: None, fixed: None, span };
        let id = self.draft.machine.params.push(param);
        let value = Expr::new(ExprKind::Param(id), ty, span);
        self.draft.machine.params[id].condition = range.map(|range| is_within(&value, &range));
        Ok(Operand::Scalar(value))
    }

    fn signature(&mut self, written: &'f ast::Signature, is_input: bool) -> Checked<()> {
        let name = &written.name;
        let (mut fields, mut ranges, mut within, mut cells) =
            (Vec::new(), Vec::new(), Vec::new(), 0..);
        for (label, ty) in &written.fields {
            let layout = self.layout(ty)?;
            if layout.open_length().is_some() {
                return self.needs_size(label.span, "a message cannot carry an array of any size");
            }
            let own = Field::columns(&label.text, &layout.ty);
            let local = |at, it: &Field| {
                Expr::new(ExprKind::Local(LocalId::new(at)), it.ty.clone(), name.span)
            };
            let columns = own
                .iter()
                .map(|it| cells.by_ref().take(it.cells()).map(|at| local(at, it)).collect())
                .collect();
            within.extend(self.within_ranges(
                Operand::assembled(&layout.ty, columns),
                &layout,
                name.span,
            )?);
            fields.extend(own);
            ranges.extend(layout.ranges);
        }
        let within = Expr::joined(BinaryOp::And, within);
        let (periodic, span) = (written.periodic, name.span);
        let signature = Signature { name: name.text.clone(), fields, periodic, span };
        let Draft { machine, inputs, outputs, output_ranges, .. } = &mut self.draft;
        let earlier = if is_input {
            let id = machine.inputs.push(signature);
            machine.sizes.inputs.extend(within.map(|within| (id, within)));
            inputs.insert(&name.text, id).map(|id| machine.inputs[id].span)
        } else {
            let id = machine.outputs.push(signature);
            output_ranges.insert(id, ranges);
            outputs.insert(&name.text, id).map(|id| machine.outputs[id].span)
        };
        earlier.into_iter().for_each(|earlier| self.report_twice(name, earlier));
        Ok(())
    }

    pub fn constrain_params(&mut self, member: &'f Member) -> Checked<()> {
        if let Member::Param(name, _, Some(condition)) = member {
            let condition = self.typed(condition, &Type::Bool)?;
            if condition.subexpressions().iter().any(|it| matches!(it.kind, ExprKind::Fold(..))) {
                return self.needs_size(condition.span, "a `where` cannot range up to a size");
            }
            self.constrain(name, condition)?;
        }
        Ok(())
    }

    /// Adds a condition to a param. If `part` has set that, it falls on the params that are left.
    fn constrain(&mut self, name: &Name, condition: Expr) -> Checked<()> {
        let (params, given) = (&mut self.draft.machine.params, self.draft.given.get(&*name.text));
        if let (Some(Operand::Scalar(given)), Some(holds)) = (given, condition.as_const()) {
            let (span, line) = (given.span, self.source.line(name.span));
            let message = format!("line {line} does not allow this value for `{}`", name.text);
            return if holds.is_zero() { self.fail(span, message) } else { Ok(()) };
        }
        let own = params.find(|param| param.span == name.span);
        if let Some(param) = own.or(params.ids().next().filter(|_| given.is_some())) {
            let own = &mut params[param].condition;
            *own = Some(own.take().into_iter().fold(condition, Expr::and));
        }
        Ok(())
    }

    fn declare_variables(&mut self, member: &'f Member) -> Checked<()> {
        match member {
            Member::Var(name, ty, value) => {
                let variable = self.variable(name, ty, value);
                self.declare(name, variable.map_or(Binding::Faulty, Binding::Value));
            }
            Member::Timers(timers) => timers.iter().try_for_each(|it| self.declare_timer(it))?,
            _ => {}
        }
        Ok(())
    }

    fn variable(
        &mut self,
        name: &Name,
        ty: &'f ast::Type,
        value: &'f ast::Expr,
    ) -> Checked<Operand> {
        let (layout, span) = (self.layout(ty)?, name.span.to(value.span));
        let initial = self
            .initial_values(value, &layout)
            .unwrap_or_else(|_| vec![Vec::new(); layout.ranges.len()]);
        for (values, range) in initial.iter().zip(&layout.ranges) {
            self.draft
                .initial_checks
                .extend(values.iter().filter_map(|value| kept_within(value, range.as_ref(), span)));
        }
        let first = self.add_variable(&name.text, &layout, initial, span);
        for (at, range) in layout.ranges.iter().enumerate() {
            let Some(range) = range else { continue };
            let column = self.place(later(first, at), Vec::new(), name.span);
            let condition = self.all_cells(column, span, &|cell| is_within(&cell, range))?;
            self.draft.machine.invariants.push(Invariant {
                name: name.text.clone(),
                condition,
                span,
            });
        }
        Ok(self.stored(&layout.ty, first, Vec::new(), name.span))
    }

    /// For each column, one value for all its cells or one for each.
    fn initial_values(
        &mut self,
        written: &'f ast::Expr,
        layout: &Layout,
    ) -> Checked<Vec<Vec<Expr>>> {
        let is_open = layout.open_length().is_some();
        if layout.ty.is_plain() {
            let mut field = layout.shapes("").remove(0).field;
            field.shape.retain(|_| !is_open);
            return Ok(vec![self.cells_for(written, &field)?]);
        }
        let value = self.operand(written)?;
        let mut columns = self.columns(value, &layout.ty, &layout.ranges, written.span)?;
        for cells in &mut columns {
            if cells.iter().all(|cell| cell.same_as(&cells[0])) {
                cells.truncate(1);
            } else if is_open {
                return self.needs_size(
                    written.span,
                    "in an array of any size, lists start empty and arrays with one value",
                );
            }
        }
        Ok(columns)
    }

    pub fn define_behaviour(&mut self, member: &'f Member) -> Checked<()> {
        match member {
            Member::Const(name, _) => drop(self.named(name)),
            Member::Def(def) => drop(self.check_def(def)),
            Member::Type(it) => drop(self.named_layout(&it.name)),
            Member::Proc(proc) => self.check_proc(proc)?,
            Member::Init(span, body) => self.init(*span, body)?,
            Member::Progress(written) => self.progress(written)?,
            Member::Invariant(written) => {
                let invariant = self.invariant(written)?;
                self.draft.machine.invariants.push(invariant);
            }
            Member::State(state) => self.define_state(state)?,
            Member::Shared { states, except, members } => {
                let named = Vec::from_iter(states.iter().filter_map(|name| self.state(name).ok()));
                for state in self.sharing(&named, *except) {
                    self.state_members(state, members);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn init(&mut self, span: Span, body: &'f [ast::Stmt]) -> Checked<()> {
        let statements = self.statements(body);
        let locals = self.take_locals();
        if !self.draft.machine.init.statements.is_empty() {
            return self.fail(span, "a machine has one `init` block");
        }
        self.draft.machine.init = Block { locals, statements };
        Ok(())
    }

    pub fn invariant(&mut self, written: &'f ast::Invariant) -> Checked<Invariant> {
        let condition = self.typed(&written.condition, &Type::Bool)?;
        Ok(Invariant { name: written.name.text.clone(), condition, span: written.span })
    }

    pub fn state(&mut self, name: &Name) -> Checked<StateId> {
        self.find("state", name, |checker| &checker.draft.states)
    }
}
