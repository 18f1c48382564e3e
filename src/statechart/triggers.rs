//! A nested chart as a machine with one state, and a transition for each trigger.

use indexmap::IndexSet;

use super::clocks;
use super::code::{all, any, is, not, switch, truth, unwritten, when};
use super::flat::{answers, arguments, rewrite_machine};
use super::layout::Layout;
use super::macrostep::Consequences;
use super::moves::{MOST_OPERATIONS, Writer};
use super::routes::{RouteId, Routes};
use crate::error::Parsed;
use crate::ids::IdVec;
use crate::model::hierarchy::Hierarchy;
use crate::model::{
    Block, Chart, Field, Invariant, Machine, OutputId, State, StateId, Stmt, StmtKind, Transition,
    Trigger, Type, VarId,
};
use crate::source::Span;

struct Lowering<'w> {
    writer: Writer<'w>,
    consequences: Consequences,
    answers: IdVec<StateId, Option<OutputId>>,
    machine: Machine,
}

/// The machine, and the variable of each region.
pub(super) fn lower(mut chart: Chart) -> Parsed<(Machine, IdVec<StateId, Option<VarId>>)> {
    let silent = clocks::replace(&mut chart)?;
    let routes = Routes::of(&chart)?;
    let events = [false, true].map(|is_sent| {
        let raised =
            chart.hierarchy.events.iter().filter(|it| it.is_sent == is_sent).map(|it| &it.name);
        let done = chart.hierarchy.nodes.iter().filter(|_| !is_sent).flat_map(|it| &it.done);
        IndexSet::from_iter(
            raised.chain(done).filter(|it| !routes.on_event(it).is_empty()).cloned(),
        )
    });
    let (written, root) = (&chart.written, Hierarchy::root());
    let span = written.states[root].span;
    let states = [State::new(&*written.name, span)].into_iter().collect();
    let mut machine =
        Machine { states, initial: root, transitions: IdVec::default(), ..written.clone() };
    let goes_on = !routes.eventless.is_empty() || events.iter().any(|it| !it.is_empty());
    let layout =
        Layout::new(&mut chart, &mut machine, events.each_ref().map(IndexSet::len), goes_on);
    for (id, state) in chart.written.states.entries() {
        if !state.deferred.is_empty() {
            let message = "a machine with nested states cannot `defer`";
            return Err(machine.source.error(state.span, message));
        }
        machine.invariants.extend(state.invariants.iter().map(|it| Invariant {
            condition: any([not(&chart.is_active(id)), it.condition.clone()]),
            ..it.clone()
        }));
    }
    let (block, conditions, effects) = Default::default();
    let mut writer = Writer {
        chart: &chart,
        routes: &routes,
        layout: &layout,
        events: &events,
        block,
        conditions,
        effects,
        operations: 0,
    };
    let (consequences, answers) = (Consequences::new(&mut writer), answers(&chart, &mut machine));
    let mut lowering = Lowering { writer, consequences, answers, machine };
    lowering.start();
    for (id, input) in chart.written.inputs.entries() {
        let own = [Trigger::Input(id), Trigger::Otherwise].map(|it| routes.on_trigger(it));
        lowering.add(Trigger::Input(id), &[own[0], own[1], &routes.on_event(&input.name)].concat());
    }
    for id in chart.written.timers.ids() {
        let trigger = Trigger::Expiry(id);
        match chart.hierarchy.alarms.iter().find(|it| it.0 == id) {
            _ if silent.contains(&id) => {
                _ = lowering.machine.add_transition(Transition::new(root, trigger, span))
            }
            Some((_, event)) => lowering.add(trigger, &routes.on_event(event)),
            None => lowering.add(trigger, routes.on_trigger(trigger)),
        }
    }
    // Actions may overlap, and each is a step of its own.
    for trigger in chart.written.actions.ids().map(Trigger::Action) {
        routes.on_trigger(trigger).chunks(1).for_each(|one| lowering.add(trigger, one));
    }
    let Lowering { mut machine, writer, .. } = lowering;
    if writer.operations > MOST_OPERATIONS {
        let message = format!("the chart expands past the limit of {MOST_OPERATIONS} operations");
        return Err(machine.source.error(span, message));
    }
    rewrite_machine(&mut machine, &mut |expr| {
        if let Some(state) = expr.as_state_test() {
            *expr = chart.is_active(state);
        }
    });
    Ok((machine, chart.regions))
}

impl Lowering<'_> {
    fn start(&mut self) {
        let (chart, root) = (self.writer.chart, Hierarchy::root());
        let enter = |writer: &mut Writer| {
            let own = [&chart.written.init, &chart.hierarchy.nodes[root].entry]
                .map(|it| writer.written(it, 0));
            [own.concat(), writer.enter_within(root, &[], Span::default())].concat()
        };
        enter(&mut self.writer);
        let effects = std::mem::take(&mut self.writer.effects);
        let sequel = self.consequences.sequel(&self.writer, &[], Some(&effects));
        let span = chart.written.states[root].span;
        let mut code = self.begin(Vec::new(), &sequel.conditions, Some(span));
        let first = enter(&mut self.writer);
        code.extend(self.consequences.run(&mut self.writer, first, &sequel, span));
        self.machine.init = self.end(code);
    }

    /// Starts a block whose first locals are the arguments. Without an input, no test can set the
    /// conditions up, so they are `chosen` at that place.
    fn begin(
        &mut self,
        arguments: Vec<Field>,
        conditions: &[usize],
        chosen: Option<Span>,
    ) -> Vec<Stmt> {
        self.writer.block =
            Block { locals: arguments.into_iter().collect(), statements: Vec::new() };
        self.writer.conditions = conditions.into();
        let names = &self.writer.chart.hierarchy.conditions;
        let open = conditions.iter().filter_map(|at| Some((&*names[*at], Type::Bool, chosen?)));
        open.map(|choice| self.writer.choose(choice, |_| truth(true)).0).collect()
    }

    fn end(&mut self, mut statements: Vec<Stmt>) -> Block {
        let chart = self.writer.chart;
        if chart.hierarchy.dialect.is_executable() {
            let stop = chart.written.timers.ids().map(|it| unwritten(StmtKind::Stop(it)));
            statements.extend(when(self.writer.is_complete(Hierarchy::root()), stop.collect()));
        }
        if self.writer.spend(4 * chart.hierarchy.nodes.len()) {
            statements.extend(self.answer(Hierarchy::root()));
        }
        Block { statements, ..std::mem::take(&mut self.writer.block) }
    }

    /// Emits the active leaves within a state.
    fn answer(&self, state: StateId) -> Vec<Stmt> {
        let chart = self.writer.chart;
        let inner =
            Vec::from_iter(chart.hierarchy.nodes[state].children.iter().map(|it| self.answer(*it)));
        match (self.answers[state], chart.regions[state]) {
            (Some(output), _) => vec![unwritten(StmtKind::Emit(output, Vec::new()))],
            (_, Some(region)) => switch(&chart.read(region, state), inner),
            _ => inner.concat(),
        }
    }

    fn add(&mut self, trigger: Trigger, candidates: &[RouteId]) {
        let Writer { chart, routes, .. } = self.writer;
        let is_ignored = chart.hierarchy.dialect.is_executable();
        if candidates.is_empty() && !is_ignored || !self.writer.spend(routes.eventless.len()) {
            return;
        }
        let first =
            candidates.first().map(|it| &chart.written.transitions[routes.all[*it].arrows[0]]);
        let span = first.map_or(self.machine.states[Hierarchy::root()].span, |it| it.span);
        let sequel = self.consequences.sequel(&self.writer, candidates, None);
        let signature = match trigger {
            Trigger::Input(input) => {
                self.machine.inputs[input]
                    .fields
                    .extend(arguments(&chart.hierarchy, &sequel.conditions));
                Some(&self.machine.inputs[input])
            }
            Trigger::Action(action) => Some(&self.machine.actions[action]),
            _ => None,
        };
        let cells = signature
            .iter()
            .flat_map(|it| it.cells())
            .map(|ty| Field::scalar("_", ty.clone()))
            .collect();
        let mut code = self.begin(cells, &sequel.conditions, signature.is_none().then_some(span));
        // An inner guard comes first, since the guards around it are not evaluated if it holds.
        let mut inside_out = Vec::from_iter(candidates.iter().map(|it| &routes.all[*it]));
        inside_out.sort_by_key(|it| std::cmp::Reverse(it.source));
        let is_handled = any(inside_out
            .iter()
            .map(|it| all([chart.is_active(it.source), self.writer.guard(it)])));
        let own = self.writer.microstep(candidates).0;
        code.extend(self.consequences.run(&mut self.writer, own, &sequel, span));
        let transition = Transition {
            guard: (!is_ignored && !is(&is_handled, true)).then(|| is_handled.into()),
            may: matches!(trigger, Trigger::Action(_)) && first.is_some_and(|it| it.may),
            body: self.end(code),
            ..Transition::new(Hierarchy::root(), trigger, span)
        };
        self.machine.add_transition(transition);
    }
}
