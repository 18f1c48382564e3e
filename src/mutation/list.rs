//! The mutants of a model.

use distinguo_solvers::Number;

use super::additions::{Donor, additions, donors};
use super::conditions::{Edit, Variant, wrong_conditions, wrong_values};
use super::{Change, Kind, Mutant, Place, grouped, updated_name};
use crate::ids::IdVec;
use crate::model::{
    BinaryOp, Bound, ComponentId, Expr, ExprKind, Interval, Machine, Model, OutputId, Stmt,
    StmtKind, Transition, TransitionId, Trigger,
};
use crate::model::{Chart, StateId};
use crate::source::Span;

/// The mutants of these kinds, by component and transition. Times are shifted by 1.
pub(crate) fn mutants<'m>(model: &'m Model, kinds: &'m [Kind]) -> impl Iterator<Item = Mutant> {
    let lending = model.components.iter().filter(|_| kinds.contains(&Kind::Addition));
    let donors: IdVec<ComponentId, _> = lending.map(donors).collect();
    sites(model).flat_map(move |mut site| {
        for kind in kinds {
            match kind {
                Kind::Output => site.outputs(),
                Kind::Argument => site.arguments(),
                Kind::Transfer => site.transfers(),
                Kind::Guard => site.guards(),
                Kind::Update => site.updates(),
                Kind::Timeout => {
                    site.shifts(&Number::ONE);
                    site.inclusions();
                }
                Kind::Restart => site.restarts(),
                Kind::Addition => site.additions(&donors[site.component]),
            }
        }
        site.found
    })
}

/// The mutants in which one deadline, timer or end of an interval is off by the first whole number
/// above twice the tolerance. A smaller shift may hide within it.
pub(crate) fn shifted_times(model: &Model, tolerance: &Number) -> impl Iterator<Item = Mutant> {
    let by = &(tolerance + tolerance).floor() + &Number::ONE;
    sites(model).flat_map(move |mut site| {
        site.shifts(&by);
        site.found
    })
}

fn sites(model: &Model) -> impl Iterator<Item = Site<'_>> {
    model.components.entries().flat_map(|(component, machine)| {
        machine.transitions.entries().map(move |(id, transition)| {
            let statements = Stmt::flattened(&transition.body.statements);
            Site { component, machine, id, transition, statements, found: Vec::new() }
        })
    })
}

struct Site<'m> {
    component: ComponentId,
    machine: &'m Machine,
    id: TransitionId,
    transition: &'m Transition,
    statements: Vec<&'m Stmt>,
    found: Vec<Mutant>,
}

impl<'m> Site<'m> {
    fn add(&mut self, kind: Kind, span: Span, description: String, change: Change) {
        let (component, transition) = (self.component, self.id);
        self.found.push(Mutant { component, kind, transition, span, description, change });
    }

    fn statements(&self) -> impl Iterator<Item = (usize, &'m Stmt)> + use<'m> {
        self.statements.clone().into_iter().enumerate()
    }

    /// A state's deadline counts as part of its first `after` transition.
    fn deadline(&self) -> Option<&'m Expr> {
        let source = self.transition.source;
        let is_first =
            self.machine.transitions_on(source, Trigger::After).first() == Some(&self.id);
        self.machine.states[source].deadline.as_ref().filter(|_| is_first)
    }

    fn emissions(&self) -> Vec<(usize, Span, OutputId)> {
        let emission = |(at, statement): (usize, &'m Stmt)| match &statement.kind {
            StmtKind::Emit(output, _) => Some((at, statement.span, *output)),
            _ => None,
        };
        self.statements().filter_map(emission).filter(|_| !self.is_answered()).collect()
    }

    /// Whether its outputs are only the names of a nested chart's states.
    fn is_answered(&self) -> bool {
        self.machine.nested().is_some_and(|it| it.hierarchy.answers)
    }

    /// The chart and the state, if the statement makes a state active.
    fn entry(&self, statement: &Stmt) -> Option<(&'m Chart, StateId)> {
        let (StmtKind::Assign(variable, _, position), chart) =
            (&statement.kind, self.machine.nested()?)
        else {
            return None;
        };
        let siblings =
            &chart.hierarchy.nodes[chart.regions.find(|it| *it == Some(*variable))?].children;
        Some((chart, *siblings.get((position.as_const()?.to_i64()? as usize).checked_sub(1)?)?))
    }

    fn outputs(&mut self) {
        let (outputs, emissions) = (&self.machine.outputs, self.emissions());
        let is_silent = emissions.is_empty() && !self.is_answered();
        for (other, signature) in outputs.entries().filter(|_| is_silent) {
            let description = format!("emits `{}`", signature.name);
            self.add(Kind::Output, self.transition.span, description, Change::Append(other));
        }
        for (at, span, output) in emissions {
            let name = &outputs[output].name;
            for (other, signature) in outputs.entries().filter(|(other, _)| *other != output) {
                let description = format!("emits `{}` for `{name}`", signature.name);
                self.add(Kind::Output, span, description, Change::Output(at, other));
            }
            self.add(Kind::Output, span, format!("does not emit `{name}`"), Change::Drop(at));
        }
    }

    fn arguments(&mut self) {
        for (at, span, output) in self.emissions() {
            let signature = &self.machine.outputs[output];
            let fields = signature.fields.iter();
            let names =
                fields.flat_map(|field| (0..field.cells()).map(|cell| field.cell_name(cell)));
            for (cell, (ty, name)) in
                signature.cells().zip(names.chain(["period".into()])).enumerate()
            {
                for (edit, how) in wrong_values(ty) {
                    let description = format!("emits {how} as `{name}` of `{}`", signature.name);
                    let change = Change::Expr(Place::Statement(at, cell), 0, edit);
                    self.add(Kind::Argument, span, description, change);
                }
            }
        }
    }

    fn transfers(&mut self) {
        // In a nested chart, an arrow to a leaf may end at one beside it.
        for (at, statement) in self.statements().filter(|it| it.1.span != Span::default()) {
            let Some((chart, state)) =
                self.entry(statement).filter(|it| it.0.hierarchy.is_leaf(it.1))
            else {
                continue;
            };
            let siblings = chart.hierarchy.nodes[state]
                .parent
                .iter()
                .flat_map(|it| &chart.hierarchy.nodes[*it].children);
            for other in siblings.filter(|it| **it != state && chart.hierarchy.is_leaf(**it)) {
                let change = Change::Expr(
                    Place::Statement(at, 0),
                    0,
                    Edit::Number(chart.position(*other).into()),
                );
                self.add(
                    Kind::Transfer,
                    statement.span,
                    format!("goes to `{}`", chart.written.states[*other].name),
                    change,
                );
            }
        }
        let Transition { span, source, target, .. } = *self.transition;
        for (other, state) in self.machine.states.entries() {
            if other != target.unwrap_or(source) {
                let description = format!("goes to `{}`", state.name);
                self.add(Kind::Transfer, span, description, Change::Target(Some(other)));
            }
        }
    }

    fn guards(&mut self) {
        let (source, guard) = (&self.machine.source, self.transition.guard.as_deref());
        let mut places = Vec::from_iter(guard.map(|guard| (Place::Guard, guard, true)));
        places.extend(self.deadline().map(|time| (Place::Deadline, time, false)));
        for (at, Stmt { kind, .. }) in self.statements() {
            let own = kind.exprs().into_iter().filter(|_| !matches!(kind, StmtKind::Assert(_)));
            let tested = matches!(kind, StmtKind::If(..));
            places.extend(own.enumerate().map(|(nth, it)| (Place::Statement(at, nth), it, tested)));
        }
        for (place, expr, tested) in places {
            for Variant { position, edit, span, description } in
                wrong_conditions(expr, tested, source)
            {
                self.add(Kind::Guard, span, description, Change::Expr(place, position, edit));
            }
        }
        // No single condition can drop a guard that needs several.
        let needs_several = |guard: &&Expr| match &guard.kind {
            ExprKind::Not(inner) => inner.is_connective(),
            kind => matches!(kind, ExprKind::Binary(BinaryOp::And, ..) | ExprKind::If(..)),
        };
        if let Some(guard) = guard.filter(needs_several) {
            let change = Change::Expr(Place::Guard, 0, Edit::Constant(true));
            self.add(Kind::Guard, guard.span, "does not test its guard".into(), change);
        }
    }

    fn updates(&mut self) {
        let mut ungrouped = 0;
        // Nobody wrote the statements without a place, such as those that clear local variables.
        for (at, statement) in self.statements().filter(|it| it.1.span != Span::default()) {
            if self.entry(statement).is_some() {
                continue;
            }
            let Stmt { kind, span } = statement;
            // What one statement of the file expands to is lost as a whole.
            if let Some(name) = updated_name(statement, self.machine).filter(|_| at >= ungrouped) {
                self.add(
                    Kind::Update,
                    *span,
                    format!("does not update `{name}`"),
                    Change::Drop(at),
                );
                ungrouped = at + 1 + grouped(statement).len();
            }
            let StmtKind::Assign(variable, indices, _) = kind else { continue };
            let field = &self.machine.variables[*variable].field;
            if field.column.as_ref().is_some_and(|it| it.is_structure) {
                continue;
            }
            for (edit, how) in wrong_values(&field.ty) {
                let change = Change::Expr(Place::Statement(at, indices.len()), 0, edit);
                self.add(Kind::Update, *span, format!("stores {how} in `{}`", field.name), change);
            }
        }
    }

    fn shifts(&mut self, distance: &Number) {
        let (machine, &Transition { span, .. }) = (self.machine, self.transition);
        for (by, when) in [(distance.clone(), "late"), (-distance, "early")] {
            let can_move = |time: &Expr| match &time.kind {
                ExprKind::Const(time) => time + &by >= Number::ONE,
                kind => !matches!(kind, ExprKind::Infinity),
            };
            if self.deadline().is_some_and(can_move) {
                let description = format!("times out {distance} {when}");
                let change = Change::Expr(Place::Deadline, 0, Edit::Delay(by.clone()));
                self.add(Kind::Timeout, span, description, change);
            }
            for (at, Stmt { kind, span }) in self.statements() {
                if let StmtKind::Start(timer, time) = kind
                    && can_move(time)
                {
                    let name = &machine.timers[*timer];
                    let description = format!("lets `{name}` run out {distance} {when}");
                    let change = Change::Expr(Place::Statement(at, 0), 0, Edit::Delay(by.clone()));
                    self.add(Kind::Timeout, *span, description, change);
                }
            }
            self.ends(|bound, verb| {
                let negative = bound.value.as_const().is_some_and(|at| (at + &by).is_negative());
                bound.value = bound.value.clone().plus(&by);
                (!negative).then(|| format!("{verb} its interval {distance} {when}"))
            });
        }
    }

    fn inclusions(&mut self) {
        self.ends(|bound, verb| {
            bound.included = !bound.included;
            let how = if bound.included { "with" } else { "without" };
            Some(format!("{verb} its interval {how} the bound itself"))
        });
    }

    /// Changes each end of the `at` interval in turn. `change` gives the description.
    fn ends(&mut self, change: impl Fn(&mut Bound, &str) -> Option<String>) {
        for upper in [false, true] {
            let Some(mut at) = self.transition.at.clone() else { return };
            let Interval { low, high } = &mut *at;
            let Some(bound) = (if upper { high.as_mut() } else { Some(low) }) else { continue };
            if let Some(description) = change(bound, if upper { "ends" } else { "begins" }) {
                self.add(Kind::Timeout, self.transition.span, description, Change::At(at));
            }
        }
    }

    fn additions(&mut self, donors: &[Donor]) {
        if self.machine.nested().is_some() {
            return;
        }
        let is_silent = self.emissions().is_empty();
        for (lent, description) in additions(donors, self.transition, self.machine) {
            // That a silent transition emits something is an output fault.
            if !(is_silent && matches!(lent[0].kind, StmtKind::Emit(..))) {
                self.add(Kind::Addition, self.transition.span, description, Change::Add(lent));
            }
        }
    }

    fn restarts(&mut self) {
        let Transition { source, trigger, target, span, .. } = *self.transition;
        let stays = target.is_none_or(|target| target == source);
        if stays && trigger != Trigger::After && self.machine.reads_clock(source) {
            let verb = if target.is_none() { "restarts" } else { "does not restart" };
            let change = Change::Target(target.xor(Some(source)));
            self.add(Kind::Restart, span, format!("{verb} the clock"), change);
        }
        for (at, Stmt { kind, span }) in self.statements() {
            let (verb, timer) = match kind {
                StmtKind::Start(timer, _) => ("start", timer),
                StmtKind::Stop(timer) => ("stop", timer),
                _ => continue,
            };
            let description = format!("does not {verb} `{}`", self.machine.timers[*timer]);
            self.add(Kind::Restart, *span, description, Change::Drop(at));
        }
    }
}
