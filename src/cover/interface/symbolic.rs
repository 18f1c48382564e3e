//! The model and its input automata as one query, whose runs are the allowed tests.
//!
//! It mirrors the [`Tester`](super::tester::Tester), which follows every witness.

use std::collections::{BTreeMap, BTreeSet};

use distinguo_solvers::{Budget, Number, Sort, Term};

use super::automata::Automata;
use crate::explore::GoalId;
use crate::ids::Id;
use crate::model::interface::{Class, Domain, End, Range, Sight};
use crate::model::{
    BinaryOp, ComponentId, Expr, ExprKind, InputId, LocalId, Machine, Model, Probe, State,
    Transition, Trigger,
};
use crate::query::{ActionKind, Event, Ghost, Query, Question, Side, SymbolicStep};
use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Happening {
    Covered(GoalId),
    Seen(usize),
    Unspecified,
}

type Step<'a, 's> = &'a mut SymbolicStep<'s, Happening, GoalId>;

struct Monitor<'m> {
    automata: &'m Automata,
    query: &'m Query<Happening>,
    abnormal: Ghost,
    /// A flag is 1 once its sight was seen.
    flags: BTreeMap<usize, Ghost>,
    clocks: BTreeMap<&'m [usize], Ghost>,
}

/// `asked` has each target, with the goal of these automata that it stands for.
pub(super) fn query(
    model: &Model,
    automata: &Automata,
    asked: &[(GoalId, GoalId)],
    budget: &Budget,
) -> Option<Query<GoalId>> {
    let (model, probes) = observed(model, automata);
    let (sights, probes): (Vec<usize>, Vec<_>) = probes.into_iter().unzip();
    let question = Question { probes: &probes, ..Question::about(&model) };
    let mut query = Query::keeping(&automata.tolerance, &question, budget, |event| match event {
        Event::Fired { component, transition, .. } => {
            automata.goals.transition(component, transition).map(Happening::Covered)
        }
        Event::Probe(index) => Some(Happening::Seen(sights[index])),
        Event::Unspecified { .. } => Some(Happening::Unspecified),
        Event::Fault { .. } | Event::Marked(_) | Event::Noted(..) | Event::Difference => None,
    })?;
    let needed: BTreeSet<usize> =
        automata.links.iter().flat_map(|links| links.needs.concat()).collect();
    let since: BTreeSet<&[usize]> = automata.links.iter().map(|links| &links.since[..]).collect();
    let monitor = Monitor {
        automata,
        abnormal: query.ghost("abnormal", automata.most_abnormal),
        flags: needed.into_iter().map(|at| (at, query.ghost(&format!("seen{at}"), 1))).collect(),
        clocks: (since.into_iter().filter(|sights| !sights.is_empty()).enumerate())
            .map(|(number, sights)| (sights, query.ghost_clock(&format!("since{number}"))))
            .collect(),
        query: &query,
    };
    Some(query.retarget(asked.iter().map(|it| it.0), |step| {
        let mut happens: BTreeMap<Happening, Term> = step.reached().collect();
        let mut words = BTreeMap::new();
        if let ActionKind::Input(input) = step.kind {
            words = monitor.send(input, step, &mut happens);
        }
        for (target, goal) in asked {
            let fired = || Some(happens.get(&Happening::Covered(*goal))?.and(&step.completes()));
            if let Some(hit) = words.get(goal).cloned().or_else(fired) {
                step.reach(*target, hit);
            }
        }
        monitor.observe(step, &happens);
    }))
}

/// A sight's position, and the probe that reports it.
type Sighting = (usize, (Side, ComponentId, Probe));

/// The model with one more component that takes all its outputs, and a probe there for each sight.
fn observed(model: &Model, automata: &Automata) -> (Model, Vec<Sighting>) {
    let (mut model, mut probes, span) = (model.clone(), Vec::new(), Span::default());
    let mut observer = Machine::new("#observer", model.last().source.clone());
    observer.inputs = model.last().outputs.iter().cloned().collect();
    let state = observer.states.push(State::new("", span));
    observer.add_transition(Transition::new(state, Trigger::Otherwise, span));
    let component = ComponentId::new(model.components.len());

    for (position, sight) in automata.sights.iter().enumerate() {
        let Sight::Output(output, cells) = sight else { continue };
        let input = InputId::new(output.index());
        let cells = cells.iter().zip(observer.inputs[input].cells()).enumerate();
        let equalities = cells.filter_map(|(cell, (value, ty))| {
            let operand = |kind| Expr::new(kind, ty.clone(), span);
            let (local, value) =
                (ExprKind::Local(LocalId::new(cell)), ExprKind::Const(value.clone()?));
            Some(Expr::binary(BinaryOp::Eq, operand(local), operand(value)))
        });
        let condition =
            Expr::joined(BinaryOp::And, equalities.collect()).unwrap_or(Expr::bool(true, span));
        let probe = Probe { state, trigger: Trigger::Input(input), condition, span };
        probes.push((position, (Side::First, component, probe)));
    }
    if !probes.is_empty() {
        model.append(observer);
    }
    (model, probes)
}

impl Monitor<'_> {
    /// Restricts an input to the words of its classes, and adds the sights that they give. Returns
    /// when each of its goals is covered.
    fn send(
        &self,
        input: InputId,
        step: Step,
        happens: &mut BTreeMap<Happening, Term>,
    ) -> BTreeMap<GoalId, Term> {
        let (automata, first) = (self.automata, ComponentId::default());
        let (signal, links) = (&automata.signals[input], &automata.links[input]);
        let clock = self
            .clocks
            .get(&links.since[..])
            .map_or(self.query.clock(first), |clock| step.get(clock));
        let word: Vec<Term> = step.args().chain([clock]).collect();
        let in_type = self.widen(input, step, &word);
        let member = |(class, needs): (&Class, &Vec<usize>)| {
            let seen = needs.iter().map(|at| step.get(&self.flags[at]).equals(&Term::int(1)));
            Term::all(
                seen.chain(class.domains.iter().zip(&word).map(|(it, value)| within(it, value))),
            )
        };
        let classes = || signal.classes.iter();
        let mut members: Vec<Term> = classes().zip(&links.needs).map(member).collect();
        let normal =
            Term::any(classes().zip(&members).filter(|c| !c.0.abnormal).map(|c| c.1.clone()));
        let count = step.get(&self.abnormal);
        let room = normal.not().and(&count.lt(&Term::int(automata.most_abnormal as i64)));
        for (_, member) in classes().zip(&mut members).filter(|(class, _)| class.abnormal) {
            *member = member.and(&room);
        }
        step.require(&Term::any(members.clone()));
        step.continue_if(&in_type);
        step.set(&self.abnormal, normal.ite(&count, &(&count + &Term::int(1))));
        for position in automata.sights_of_input.get(&input).into_iter().flatten() {
            if let Sight::Input(_, labels) = &automata.sights[*position] {
                let named = classes().zip(&members).filter(|c| c.0.labels.starts_with(labels));
                happens.insert(Happening::Seen(*position), Term::any(named.map(|c| c.1.clone())));
            }
        }

        let unspecified = step.reaches(&Happening::Unspecified).or(&in_type.not());
        let answered = step.completes().or(&normal.not().and(&unspecified));
        let covered = automata.goals.of_input(input).map(|(id, goal)| {
            let class =
                if goal.pin.is_some() && !goal.abnormal { &normal } else { &members[goal.class] };
            let pin = goal.pin.iter().map(|(axis, value)| word[*axis].equals(&constant(value)));
            let place = Term::any(goal.states.iter().map(|state| self.query.is_in(first, *state)));
            (id, Term::all(pin.chain([class.clone(), place, answered.clone()])))
        });
        covered.collect()
    }

    /// Lets each number go past its type, as far as any end of a class. Values further out are
    /// unspecified like these, and in the same classes. Returns that all are within their types.
    fn widen(&self, input: InputId, step: Step, word: &[Term]) -> Term {
        let (signal, mut in_type) = (&self.automata.signals[input], Vec::new());
        for (axis, range) in step.ranges().enumerate() {
            let Some((low, high)) = range else { continue };
            let ranges = signal.classes.iter().flat_map(|class| class.domains[axis].ranges());
            in_type.push(within(&signal.axes[axis].declared(), &word[axis]));
            for End { value, .. } in ranges.flat_map(|range| range.low.iter().chain(&range.high)) {
                (*low, *high) = (value.min(low).clone(), value.max(high).clone());
            }
            if signal.axes[axis].ty.is_numeric() {
                (*low, *high) = (&*low - &Number::ONE, &*high + &Number::ONE);
            }
        }
        Term::all(in_type)
    }

    /// What the step does to the flags and clocks.
    fn observe(&self, step: Step, happens: &BTreeMap<Happening, Term>) {
        let seen = |sight: &usize| happens.get(&Happening::Seen(*sight)).cloned();
        for (flag, hit) in self.flags.iter().filter_map(|(sight, flag)| Some((flag, seen(sight)?)))
        {
            step.set(flag, hit.ite(&Term::int(1), &step.get(flag)));
        }
        for (sights, clock) in &self.clocks {
            let running =
                step.delay().into_iter().fold(step.get(clock), |now, delay| &now + &delay);
            let restarts = Term::any(sights.iter().filter_map(seen));
            step.set(clock, restarts.ite(&Term::number(Number::ZERO, Sort::Real), &running));
        }
    }
}

fn constant(value: &Number) -> Term {
    Term::number(value.clone(), Sort::Int)
}

fn within(domain: &Domain, value: &Term) -> Term {
    let ordered = |a: &Term, b: &Term, end: &End| if end.included { a.le(b) } else { a.lt(b) };
    let within = |Range { low, high }: &Range| {
        let low = low.iter().map(|end| ordered(&constant(&end.value), value, end));
        Term::all(low.chain(high.iter().map(|end| ordered(value, &constant(&end.value), end))))
    };
    Term::any(domain.ranges().iter().map(within))
}
