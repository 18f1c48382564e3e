//! Checking the declarations of a machine.

use super::arrays::Shape;
use super::operand::Operand;
use super::scope::{Binding, Checked, Checker, Draft};
use super::sizes::{is_within, kept_within};
use crate::ids::Id;
use crate::model::{
    BinaryOp, Block, Expr, ExprKind, Field, Invariant, LocalId, Machine, Param, Signature, State,
    StateId, Type,
};
use crate::source::Span;
use crate::syntax::ast::{self, Member};
use crate::syntax::cursor::Name;

impl<'f> Checker<'f> {
    /// The machine is meaningful only if no mistake was reported.
    pub fn machine(&mut self, name: &Name, members: &'f [Member]) -> Machine {
        self.draft.machine = Machine::new(&name.text, self.source.clone());
        self.in_machine = true;
        // Each pass needs what the earlier ones declare, whatever the order in the file.
        let passes: [fn(&mut Self, &'f Member) -> Checked<()>; 5] = [
            Self::declare_names,
            Self::declare_params_and_messages,
            Self::constrain_params,
            Self::declare_variables,
            Self::define_behaviour,
        ];
        for pass in passes {
            for member in members {
                let _ = pass(self, member);
            }
        }
        self.choose_initial_state(name, members);
        let checks = std::mem::take(&mut self.draft.initial_checks);
        self.draft.machine.init.statements.splice(..0, checks);
        self.names.retain(|_, declared| !declared.in_machine);
        self.in_machine = false;
        std::mem::take(&mut self.draft).machine
    }

    fn declare_names(&mut self, member: &'f Member) -> Checked<()> {
        match member {
            Member::Const(name, value) => self.declare(name, Binding::Pending(name, value)),
            Member::Def(def) => self.declare(&def.name, Binding::Def(def)),
            Member::State { name, is_final, .. } => {
                let state = State { is_final: *is_final, ..State::new(&name.text, name.span) };
                let state = self.draft.machine.states.push(state);
                if let Some(earlier) = self.draft.states.insert(&name.text, state) {
                    self.report_twice(name, self.draft.machine.states[earlier].span);
                }
            }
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
        let (Shape { field: Field { ty, shape, .. }, range, .. }, span) =
            (self.shape(name, ty)?, name.span);
        if !shape.is_empty() {
            return self.fail(span, "a param is a single value, not an array");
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
        let (mut fields, mut ranges) = (Vec::new(), Vec::new());
        for (label, ty) in &written.fields {
            let shape = self.shape(label, ty)?;
            if shape.is_open() {
                return self.needs_size(label.span, "a message cannot carry an array of any size");
            }
            fields.push(shape.field);
            ranges.push(shape.range);
        }
        let cells =
            fields.iter().zip(&ranges).flat_map(|(field, range)| vec![range; field.cells()]);
        let within = cells.enumerate().filter_map(|(at, range)| {
            Some(is_within(
                &Expr::new(ExprKind::Local(LocalId::new(at)), Type::Int, name.span),
                range.as_ref()?,
            ))
        });
        let within = Expr::joined(BinaryOp::And, within.collect());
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

    fn constrain_params(&mut self, member: &'f Member) -> Checked<()> {
        if let Member::Param(name, _, Some(condition)) = member {
            let condition = self.typed(condition, &Type::Bool)?;
            if condition.subexpressions().iter().any(|it| matches!(it.kind, ExprKind::Fold(..))) {
                return self.needs_size(condition.span, "a `where` cannot range up to a size");
            }
            if let Some(param) = self.draft.machine.params.find(|param| param.span == name.span) {
                let own = &mut self.draft.machine.params[param].condition;
                *own = Some(own.take().into_iter().fold(condition, Expr::and));
            }
        }
        Ok(())
    }

    fn declare_variables(&mut self, member: &'f Member) -> Checked<()> {
        match member {
            Member::Var(name, ty, value) => {
                let variable = self.variable(name, ty, value);
                self.declare(name, variable.map_or(Binding::Faulty, Binding::Value));
            }
            Member::Timers(names) => {
                for name in names {
                    if self.draft.machine.timers.contains(&name.text) {
                        return self.fail(name.span, format!("`{}` is a timer already", name.text));
                    }
                    self.draft.machine.timers.push(name.text.clone());
                }
            }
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
        let (shape, span) = (self.shape(name, ty)?, name.span.to(value.span));
        let initial = match shape.is_open() {
            true => self.cells_for(value, &Field::scalar("", shape.field.ty.clone())),
            false => self.cells_for(value, &shape.field),
        };
        let (initial, range) = (initial.unwrap_or_default(), shape.range.clone());
        let checks = initial.iter().filter_map(|value| kept_within(value, range.as_ref(), span));
        self.draft.initial_checks.extend(checks);
        let variable = self.add_variable(shape, initial, span);
        let place = self.place(variable, Vec::new(), name.span);
        if let Some(range) = range {
            let condition =
                self.all_cells(place.clone(), span, &|cell| is_within(&cell, &range))?;
            self.draft.machine.invariants.push(Invariant {
                name: name.text.clone(),
                condition,
                span,
            });
        }
        Ok(place)
    }

    fn define_behaviour(&mut self, member: &'f Member) -> Checked<()> {
        match member {
            Member::Const(name, _) => drop(self.named(name)),
            Member::Def(def) => drop(self.check_def(def)),
            Member::Init(span, body) => self.init(*span, body)?,
            Member::Invariant(written) => {
                let invariant = self.invariant(written)?;
                self.draft.machine.invariants.push(invariant);
            }
            Member::State { name, members, .. } => {
                let state = self.state(name)?;
                self.state_members(state, members);
            }
            Member::Shared { states, except, members } => {
                let named: Vec<StateId> =
                    states.iter().filter_map(|name| self.state(name).ok()).collect();
                for state in
                    self.draft.machine.states.ids().filter(|s| named.contains(s) != *except)
                {
                    self.state_members(state, members);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn init(&mut self, span: Span, body: &'f [ast::Stmt]) -> Checked<()> {
        let statements = self.statements(body);
        let locals = std::mem::take(&mut self.draft.locals);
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

    fn choose_initial_state(&mut self, machine: &Name, members: &[Member]) {
        let mut marked = members.iter().filter_map(|member| match member {
            Member::State { name, initial: true, .. } => Some(name),
            _ => None,
        });
        let error = match (marked.next(), marked.next()) {
            (Some(name), None) => {
                self.draft.machine.initial = self.state(name).unwrap_or_default();
                return;
            }
            (Some(first), Some(second)) => self
                .source
                .error(second.span, format!("`{}` is the initial state already", first.text)),
            (None, _) => {
                let error = self.source.error(machine.span, "this machine has no initial state");
                error.help("write `initial state Name { }`")
            }
        };
        self.report(error);
    }
}
