//! The model and its input automata as one transition system, whose runs are the allowed tests.
//!
//! It mirrors [`Tester`], which replays every witness.

use std::collections::{BTreeMap, BTreeSet};

use distinguo_solvers::reach::{Action, System, TargetId, Witness};
use distinguo_solvers::{Number, Sort, Term};

use super::goals::GoalId;
use super::survival::add_variable;
use super::tester::{Move, Tester};
use crate::cover::margins;
use crate::encode::{Event, Question, Side, Whereabouts};
use crate::ids::Id;
use crate::model::interface::{Class, Domain, End, Range, Sight};
use crate::model::{
    BinaryOp, ComponentId, Expr, ExprKind, InputId, LocalId, Machine, Model, Probe, State, StateId,
    Transition, Trigger,
};
use crate::source::Span;

/// What the encoder is asked to report of a step.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Happening {
    Fired(GoalId),
    Seen(usize),
    Unspecified,
    /// A clock is compared with something that is within the tolerance.
    TooClose,
}

struct Monitor<'m> {
    tester: &'m Tester<'m>,
    /// The goals that are asked about, each with its target.
    targets: BTreeMap<GoalId, TargetId>,
    state: Term,
    state_clock: Term,
    /// The variables that the monitor adds, with their positions. A flag is 1 once its sight was seen.
    abnormal: (usize, Term),
    flags: BTreeMap<usize, (usize, Term)>,
    clocks: BTreeMap<&'m [usize], (usize, Term)>,
}

/// Target `n` is `goals[n]`. `None` if the budget ran out.
pub(super) fn encode(tester: &Tester, goals: &[GoalId], budget: &crate::Budget) -> Option<System> {
    let (model, probes) = observed(tester);
    let (sights, probes): (Vec<Option<usize>>, Vec<_>) = probes.into_iter().unzip();
    let targets: BTreeMap<GoalId, TargetId> =
        goals.iter().copied().zip((0..).map(TargetId)).collect();
    let mut happenings = BTreeMap::new();
    let mut encoding =
        Question { probes: &probes, ..Question::about(&model) }.encode(budget, |event| {
            let happening = match event {
                Event::Fired { component, transition, .. } => {
                    Happening::Fired(tester.goals.transition(component, transition)?)
                }
                Event::Probe(index) => sights[index].map_or(Happening::TooClose, Happening::Seen),
                Event::Unspecified { .. } => Happening::Unspecified,
                Event::Fault { .. } | Event::Difference => return None,
            };
            let next = TargetId(happenings.len());
            Some(*happenings.entry(happening).or_insert(next))
        })?;
    let happenings: BTreeMap<TargetId, Happening> =
        happenings.into_iter().map(|(a, b)| (b, a)).collect();
    if !tester.tolerance.is_zero() {
        margins::constrain(&mut encoding, &tester.tolerance);
    }
    let Whereabouts { state, clock: state_clock } = encoding.places[0].clone();
    let mut system = encoding.system;
    let mut add = |name: String, last| add_variable(&mut system, &name, last);
    let needed: BTreeSet<usize> =
        tester.links.iter().flat_map(|links| links.needs.concat()).collect();
    let since: BTreeSet<&[usize]> = tester.links.iter().map(|links| &links.since[..]).collect();
    let monitor = Monitor {
        tester,
        targets,
        state,
        state_clock,
        abnormal: add("abnormal".into(), Some(tester.most_abnormal)),
        flags: needed.into_iter().map(|at| (at, add(format!("seen{at}"), Some(1)))).collect(),
        clocks: (since.into_iter().filter(|sights| !sights.is_empty()).enumerate())
            .map(|(number, sights)| (sights, add(format!("since{number}"), None)))
            .collect(),
    };
    for (position, action) in system.actions.iter_mut().enumerate() {
        let hits = std::mem::take(&mut action.hits).into_iter();
        let mut happens = hits.map(|(target, hit)| (happenings[&target], hit)).collect();
        let delay = match position < tester.signals.len() {
            true => {
                monitor.send(InputId::new(position), action, &mut happens);
                None
            }
            false => Some(action.inputs[0].term.clone()),
        };
        monitor.observe(action, &happens, delay);
    }
    system.start.hits.clear();
    system.targets = goals.len();
    Some(system)
}

pub(super) fn decode(tester: &Tester, witness: &Witness) -> Vec<Move> {
    let decoded = witness.moves()[1..].iter().map(|step| match step.action - 1 {
        input if input < tester.signals.len() => {
            Move::Send(InputId::new(input), [&step.inputs[..], &[Number::ZERO]].concat())
        }
        _ => Move::Wait(step.inputs[0].clone()),
    });
    let mut plan: Vec<Move> = decoded.collect();
    if matches!(plan.last(), Some(Move::Wait(_))) && !tester.tolerance.is_zero() {
        plan.push(Move::Wait(tester.tolerance.clone()));
    }
    plan
}

type Sighting = (Option<usize>, (Side, ComponentId, Probe));

/// The model with one more component that takes all its outputs, and a probe there for each sight.
/// The first probe never holds: its number is that of the statements that mark steps to avoid.
fn observed(tester: &Tester) -> (Model, Vec<Sighting>) {
    let (mut model, span) = (tester.interpreter.model.clone(), Span::default());
    let mut observer = Machine::new("#observer", model.last().source.clone());
    observer.inputs = model.last().outputs.iter().cloned().collect();
    let state = observer.states.push(State::new("", span));
    observer.add_transition(Transition::new(state, Trigger::Otherwise, span));
    let component = ComponentId::new(model.components.len());
    let never = Probe { state, trigger: Trigger::After, condition: Expr::bool(false, span), span };
    let mut probes = vec![(None, (Side::First, component, never))];
    for (position, sight) in tester.sights.iter().enumerate() {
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
        probes.push((Some(position), (Side::First, component, probe)));
    }
    if probes.len() > 1 {
        model.components.push(observer);
    }
    (model, probes)
}

impl Monitor<'_> {
    /// Restricts an input to the words of its classes, and adds the goals and sights that they give.
    fn send(&self, input: InputId, action: &mut Action, happens: &mut BTreeMap<Happening, Term>) {
        let (signal, links) = (&self.tester.signals[input], &self.tester.links[input]);
        let clock = self.clocks.get(&links.since[..]).map_or(&self.state_clock, |clock| &clock.1);
        let cells = action.inputs.iter().map(|cell| cell.term.clone());
        let word: Vec<Term> = cells.chain([clock.clone()]).collect();
        let in_type = self.widen(input, action);
        let member = |(position, class): (usize, &Class)| {
            let seen =
                links.needs[position].iter().map(|at| self.flags[at].1.equals(&Term::int(1)));
            Term::all(
                seen.chain(class.domains.iter().zip(&word).map(|(d, value)| within(d, value))),
            )
        };
        let mut members: Vec<Term> = signal.classes.iter().enumerate().map(member).collect();
        let classes = || signal.classes.iter();
        let normal =
            Term::any(classes().zip(&members).filter(|c| !c.0.abnormal).map(|c| c.1.clone()));
        let (at, count) = &self.abnormal;
        let room = normal.not().and(&count.lt(&Term::int(self.tester.most_abnormal as i64)));
        for (_, member) in classes().zip(&mut members).filter(|(class, _)| class.abnormal) {
            *member = member.and(&room);
        }
        action.allowed = action.allowed.and(&Term::any(members.clone()));
        action.proceeds = action.proceeds.and(&in_type);
        action.updates.push((*at, normal.ite(count, &(count + &Term::int(1)))));
        let unspecified = happens.get(&Happening::Unspecified).cloned().into_iter();
        let unspecified = Term::any(unspecified.chain([in_type.not()]));
        let answered = action.proceeds.or(&normal.not().and(&unspecified));
        for (id, goal) in self.tester.goals.of_input(input) {
            let Some(target) = self.targets.get(&id) else { continue };
            let class =
                if goal.pin.is_some() && !goal.abnormal { &normal } else { &members[goal.class] };
            let pin = goal.pin.iter().map(|(axis, value)| word[*axis].equals(&constant(value)));
            let is_in = |state: &StateId| self.state.equals(&Term::int(state.index() as i64));
            let place = Term::any(goal.states.iter().map(is_in));
            action
                .hits
                .push((*target, Term::all(pin.chain([class.clone(), place, answered.clone()]))));
        }
        for (position, sight) in self.tester.sights.iter().enumerate() {
            if let Sight::Input(sent, labels) = sight
                && *sent == input
            {
                let named = classes().zip(&members).filter(|c| c.0.labels.starts_with(labels));
                happens.insert(Happening::Seen(position), Term::any(named.map(|c| c.1.clone())));
            }
        }
    }

    /// Lets each number go past its type, as far as any end of a class. Values further out are
    /// unspecified like these, and in the same classes. Returns that all are within their types.
    fn widen(&self, input: InputId, action: &mut Action) -> Term {
        let (signal, mut in_type) = (&self.tester.signals[input], Vec::new());
        for (axis, cell) in action.inputs.iter_mut().enumerate() {
            let Some((low, high)) = cell.range.as_mut() else { continue };
            let ranges = signal.classes.iter().flat_map(|class| class.domains[axis].ranges());
            let ends = ranges.flat_map(|range| range.low.iter().chain(&range.high));
            in_type.push(within(&signal.axes[axis].declared(), &cell.term));
            for End { value, .. } in ends {
                (*low, *high) = (value.min(low).clone(), value.max(high).clone());
            }
            if signal.axes[axis].ty.is_numeric() {
                (*low, *high) = (&*low - &Number::ONE, &*high + &Number::ONE);
            }
        }
        Term::all(in_type)
    }

    /// Adds the transitions as goals, and what the step does to the flags and clocks.
    fn observe(
        &self,
        action: &mut Action,
        happens: &BTreeMap<Happening, Term>,
        delay: Option<Term>,
    ) {
        for (happening, hit) in happens {
            match happening {
                Happening::Fired(goal) if let Some(target) = self.targets.get(goal) => {
                    action.hits.push((*target, hit.and(&action.proceeds)));
                }
                Happening::Seen(sight) if let Some((at, flag)) = self.flags.get(sight) => {
                    action.updates.push((*at, hit.ite(&Term::int(1), flag)));
                }
                Happening::TooClose => action.allowed = action.allowed.and(&hit.not()),
                _ => {}
            }
        }
        for (sights, (at, clock)) in &self.clocks {
            let seen = sights.iter().filter_map(|sight| happens.get(&Happening::Seen(*sight)));
            let running = delay.as_ref().map_or(clock.clone(), |delay| clock + delay);
            let next =
                Term::any(seen.cloned()).ite(&Term::number(Number::ZERO, Sort::Real), &running);
            action.updates.extend((next != *clock).then_some((*at, next)));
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
