//! A `response` and the fairness of its model, as a question for the proof engine.
//!
//! Every condition that is stated here holds of each fair run, so a proof stands. Some fair-looking
//! runs may still be unfair, so the caller has to check a lasso.

use distinguo_solvers::reach::{self, Fairness, Response, TargetId};
use distinguo_solvers::{Number, Term};

use super::answers::Answer;
use super::concurrency::Reductions;
use super::options::{Effort, Evidence, Options};
use super::runs::Query;
use crate::encode::{ActionKind, Event, Question, Run, Side};
use crate::explore::every_argument;
use crate::ids::Id;
use crate::model::channel::{Channel, Fate, local};
use crate::model::{
    BinaryOp, ComponentId, Expr, ExprKind, Field, InputId, Machine, Model, Probe, Signature,
    StateId, Trigger, Type,
};
use crate::source::Span;

/// An action with more arguments than this is left without fairness.
const MOST_ARGUMENTS: usize = 1_024;
/// A channel tells at most so many messages of one kind apart.
const MOST_MESSAGES: usize = 128;

/// How much is said of the messages on a lossy channel.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strength {
    /// Only that some are delivered.
    Channels,
    /// That each is, as far as a few finite arguments tell them apart.
    Messages,
    /// The same, as if their other arguments never changed. This is too much for a proof.
    Guess,
}

pub(crate) enum Liveness {
    Holds(Box<Evidence>),
    Lasso(Run),
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Label {
    Served,
    Raised,
    Demands(usize),
    Meets(usize),
}

/// A condition of fairness whose steps are found by probes.
struct Pair {
    is_demanded: bool,
    /// The position of its `or_where` among the question's conditions.
    condition: usize,
    /// It is about messages with unbounded arguments. Those are sure to repeat only if no new values
    /// are made, so each step that makes one meets it.
    is_unbounded: bool,
}

#[derive(Default)]
struct Statement {
    conditions: Vec<(ComponentId, Expr)>,
    probes: Vec<(Side, ComponentId, Probe)>,
    labels: Vec<Label>,
    pairs: Vec<Pair>,
}

/// Some messages of one kind: the value of each cell that tells them apart.
type Class = (InputId, Vec<Option<Number>>);

fn matches(cells: impl IntoIterator<Item = Expr>, values: &[Option<Number>]) -> Expr {
    let pairs = cells.into_iter().zip(values);
    Expr::all(pairs.filter_map(|(cell, value)| Some(cell.is(BinaryOp::Eq, value.clone()?))))
}

fn arguments(signature: &Signature) -> impl Iterator<Item = Expr> {
    signature.cells().enumerate().map(|(at, ty)| local(at, ty))
}

fn classes(channel: &Channel) -> Vec<Class> {
    let mut classes = Vec::new();
    for (id, kind) in channel.kinds.entries() {
        let mut count = 1;
        let is_told = |ty: &Type| {
            ty.values()
                .filter(|it| *it <= MOST_MESSAGES / count)
                .inspect(|it| count *= it)
                .is_some()
        };
        let told = Vec::from_iter(kind.signature.cells().map(is_told));
        let fields = kind
            .signature
            .cells()
            .zip(&told)
            .filter(|it| *it.1)
            .map(|it| Field::scalar("", it.0.clone()));
        let signature =
            Signature { fields: fields.collect(), ..Signature::plain("", Span::default()) };
        for values in every_argument(&signature, MOST_MESSAGES).unwrap_or_default() {
            let mut values = values.into_iter();
            classes.push((id, told.iter().map(|it| it.then(|| values.next()).flatten()).collect()));
        }
    }
    classes
}

impl Statement {
    /// Starts a pair, to which the next probes belong.
    fn pair(&mut self, of: ComponentId, is_demanded: bool, or_where: Expr) {
        self.pairs.push(Pair {
            is_demanded,
            condition: self.conditions.len(),
            is_unbounded: false,
        });
        self.conditions.push((of, or_where));
    }

    fn probe(
        &mut self,
        label: fn(usize) -> Label,
        (of, state): (ComponentId, StateId),
        trigger: Trigger,
        condition: Expr,
    ) {
        self.probes.push((
            Side::First,
            of,
            Probe { state, trigger, condition, span: Span::default() },
        ));
        self.labels.push(label(self.pairs.len() - 1));
    }

    /// An action that stays enabled for the same arguments is taken.
    fn actions(&mut self, of: ComponentId, machine: &Machine) {
        for (action, signature) in machine.actions.entries() {
            let trigger = Trigger::Action(action);
            let Some(enabled) = machine.forced(action) else { continue };
            for values in every_argument(signature, MOST_ARGUMENTS).unwrap_or_default() {
                let mut enabled = enabled.clone();
                enabled.rewrite(&mut |it| {
                    if let ExprKind::Local(at) = it.kind {
                        it.kind = ExprKind::Const(values[at.index()].clone());
                    }
                });
                self.pair(of, false, enabled.not());
                let is_it =
                    matches(arguments(signature), &Vec::from_iter(values.into_iter().map(Some)));
                for state in machine
                    .states
                    .ids()
                    .filter(|it| !machine.transitions_on(*it, trigger).is_empty())
                {
                    self.probe(Label::Meets, (of, state), trigger, is_it.clone());
                }
            }
        }
    }

    fn channel(&mut self, of: ComponentId, channel: &Channel, strength: Strength) {
        let (places, here) = (0..channel.capacity, (of, StateId::default()));
        let is_at = |(kind, values): &Class, place| {
            channel.holds(*kind, place).and(matches(channel.cells(*kind, place), values))
        };
        let is_held = |class: &Class| Expr::any(places.clone().map(|place| is_at(class, place)));
        // Each of these fates meets the last pair, if it befalls a place of which this holds.
        let meet = |statement: &mut Self, fates: [Fate; 2], is_meant: &dyn Fn(usize) -> Expr| {
            for (action, fate) in channel.fates().entries().filter(|it| fates.contains(it.1)) {
                let each = (0..channel.places(*fate))
                    .map(|place| channel.works_on(*fate, place).and(is_meant(place)));
                statement.probe(Label::Meets, here, Trigger::Action(action), Expr::any(each));
            }
        };
        let (leaves, arrives) = ([Fate::Deliver, Fate::Lose], [Fate::Deliver, Fate::Duplicate]);
        if channel.is_sorted {
            for class in &classes(channel) {
                self.pair(of, false, Expr::any([is_held(class).not(), channel.defers(class.0)]));
                meet(self, leaves, &|place| is_at(class, place));
            }
        } else {
            // A message that stays for ever comes to rest in some place, and so do all before it.
            for last in 0..channel.places(Fate::Deliver) {
                self.pair(
                    of,
                    false,
                    Expr::any([channel.is_used(last).not(), channel.is_deferred(last)]),
                );
                meet(self, leaves, &|place| Expr::bool(place <= last, Span::default()));
            }
        }
        // Without losses, the rest follows from that.
        if !channel.is_lossy {
            return;
        }
        self.pair(of, true, Expr::any(places.clone().map(|place| channel.is_deferred(place))));
        meet(self, arrives, &|_| Expr::all([]));
        channel
            .kinds
            .ids()
            .for_each(|kind| self.probe(Label::Demands, here, Trigger::Input(kind), Expr::all([])));
        for class @ (kind, values) in
            &if strength > Strength::Channels { classes(channel) } else { Vec::new() }
        {
            let signature = &channel.kinds[*kind].signature;
            self.pair(of, true, channel.defers(*kind).and(is_held(class)));
            meet(self, arrives, &|place| is_at(class, place));
            self.probe(
                Label::Demands,
                here,
                Trigger::Input(*kind),
                matches(arguments(signature), values),
            );
            let is_unbounded =
                strength < Strength::Guess && signature.cells().any(|ty| ty.bounds().is_none());
            self.pairs.last_mut().into_iter().for_each(|pair| pair.is_unbounded = is_unbounded);
        }
    }
}

/// Why there may be no run in which each message that is sent without end arrives, so that a proof
/// from that would be empty. A lossy channel can make room between steps, but not within one.
pub(crate) fn doubt_of_fairness(model: &Model, effort: &Effort) -> Option<String> {
    let all = model.components.entries().filter_map(|(of, it)| Some((of, it.channel()?)));
    let lossy = Vec::from_iter(all.filter(|it| it.1.is_lossy));
    let conditions =
        Vec::from_iter(lossy.iter().map(|(of, channel)| (*of, channel.is_used(0).not())));
    let (mut probes, mut owners) = (Vec::new(), Vec::new());
    for (at, (of, channel)) in lossy.iter().enumerate() {
        for kind in channel.kinds.ids() {
            let (trigger, condition) =
                (Trigger::Input(kind), channel.is_used(channel.capacity - 1));
            probes.push((
                Side::First,
                *of,
                Probe { state: StateId::default(), trigger, condition, span: Span::default() },
            ));
            owners.push(at);
        }
    }
    let question = Question { conditions: &conditions, probes: &probes, ..Question::about(model) };
    let watch = |event| if let Event::Probe(at) = event { Some(owners[at]) } else { None };
    let undecided =
        || "it stayed open whether one step can send more than a lossy channel holds".to_owned();
    let Some(query) = Query::new(&question, [], &effort.budget, watch) else {
        return Some(undecided());
    };
    let are_empty = query.conditions().to_vec();
    let query = query.retarget(0..lossy.len(), |step| {
        let can_repeat = Term::bool(step.kind != ActionKind::Start);
        for (at, is_empty) in are_empty.iter().enumerate() {
            step.reach(at, step.reaches(&at).and(is_empty).and(&can_repeat));
        }
    });
    let answers = query.solve_any(effort, |_| true);
    match (0..lossy.len()).find(|at| answers.of(at) == Answer::Reached) {
        Some(at) => Some(format!(
            "one step can send more messages than `{}` holds, so the last never arrives, though fairness says that it does; raise the capacity",
            model.components[lossy[at].0].name
        )),
        None => (0..lossy.len()).any(|at| answers.of(&at) != Answer::Unreachable).then(undecided),
    }
}

/// That the state clock is past every bound of its state, so that more time changes nothing.
fn is_beyond_bounds(machine: &Machine) -> Expr {
    let clock = Expr::new(ExprKind::Clock, Type::Real, Span::default());
    Expr::all(machine.transitions.iter().filter(|it| it.at.is_some()).map(|it| {
        let past =
            it.bounds().map(|bound| Expr::binary(BinaryOp::Gt, clock.clone(), bound.clone()));
        Expr::any([Expr::state(None).is(BinaryOp::Ne, it.source.index() as i64), Expr::all(past)])
    }))
}

fn has_steady_bounds(machine: &Machine) -> bool {
    let mut parts =
        machine.transitions.iter().flat_map(|it| it.bounds()).flat_map(Expr::subexpressions);
    parts.all(|it| {
        !matches!(it.kind, ExprKind::Var(..) | ExprKind::Local(_) | ExprKind::Remaining(_))
    })
}

/// Does the premise lead to the goal? Both are in the names of one component.
pub(crate) fn respond(
    model: &Model,
    (of, [premise, goal]): (ComponentId, [&Expr; 2]),
    (strength, known): (Strength, Reductions),
    (options, effort): (&Options, &Effort),
) -> Liveness {
    let mut statement = Statement {
        conditions: vec![(of, premise.clone()), (of, goal.clone())],
        ..Statement::default()
    };
    let bounded = Vec::from_iter(
        model.machines().filter(|it| it.1.transitions.iter().any(|it| it.at.is_some())),
    );
    statement
        .conditions
        .extend(bounded.iter().map(|(of, machine)| (*of, is_beyond_bounds(machine))));
    for (of, machine) in model.components.entries() {
        match machine.channel() {
            Some(channel) => statement.channel(of, channel, strength),
            None => statement.actions(of, machine),
        }
    }
    let Statement { conditions, probes, labels, pairs } = &statement;
    let watch = |event| if let Event::Probe(at) = event { Some(labels[at]) } else { None };
    let question = Question { conditions, probes, ..Question::about(model) };
    let Some(query) = Query::new(&question, [], &effort.budget, watch) else {
        return Liveness::Unknown;
    };

    // If time passes every bound, there are waits without end, each timeout comes or is put off, and
    // each clock restarts or gets past its bounds. Once time changes nothing, it may pass unseen.
    let (formulas, zero) = (query.conditions(), Term::int(0));
    let clocks = Vec::from_iter(
        bounded
            .iter()
            .zip(&formulas[2..])
            .filter(|it| has_steady_bounds(it.0.1))
            .map(|it| (query.clock(it.0.0), it.1.clone())),
    );
    let timeouts = Vec::from_iter(query.encoding.timeouts[0].iter());
    let is_idle = Term::all(timeouts.iter().map(|left| left.le(&zero)));
    let mut rests = Vec::from_iter(pairs.iter().map(|pair| formulas[pair.condition].clone()));
    if model.is_timed() {
        rests.push(is_idle.and(&Term::all(formulas[2..][..bounded.len()].to_vec())));
        rests.extend(
            timeouts.iter().map(|left| left.le(&zero)).chain(clocks.iter().map(|it| it.1.clone())),
        );
    }
    let all = (0..rests.len()).flat_map(|at| [Label::Demands(at), Label::Meets(at)]);
    let (system, mut actions) = (&query.encoding.system, query.encoding.system.actions.iter());
    let mut labelled =
        query.retarget([Label::Served, Label::Raised].into_iter().chain(all), |step| {
            let Some(action) = (step.kind != ActionKind::Start).then(|| actions.next()).flatten()
            else {
                return;
            };
            let invents = pairs.iter().any(|it| it.is_unbounded) && system.invents_values(action);
            for (at, pair) in pairs.iter().enumerate() {
                step.reach(Label::Demands(at), step.reaches(&Label::Demands(at)));
                step.reach(
                    Label::Meets(at),
                    step.reaches(&Label::Meets(at)).or(&Term::bool(invents && pair.is_unbounded)),
                );
            }
            let delay = step.delay().unwrap_or(zero.clone());
            let put_off = timeouts.iter().map(|left| step.after(left).gt(&(*left - &delay)));
            let restarted = clocks.iter().map(|(clock, _)| step.after(clock).lt(&(clock + &delay)));
            let times = Vec::from_iter(
                [Term::bool(step.delay().is_some())].into_iter().chain(put_off).chain(restarted),
            );
            (pairs.len()..rests.len())
                .zip(times)
                .for_each(|(at, met)| step.reach(Label::Meets(at), met));
            // With one timeout at a time, its moment is the end of the step.
            if step.delay().is_some() && step.moments().len() > 2 {
                let moments = step.moments();
                let raised = moments.iter().fold(Term::bool(false), |pending, (_, it)| {
                    pending.or(&it[0]).and(&it[1].not())
                });
                step.reach(Label::Served, Term::any(moments.iter().map(|it| it.1[1].clone())));
                step.reach(Label::Raised, raised.and(&step.after(&formulas[0]).not()));
            }
        });
    labelled.reduce(options, known, None);
    let id = |label| TargetId(labelled.targets.get_index_of(&label).unwrap_or_default());
    let fairness = rests.into_iter().enumerate().map(|(at, or_where)| Fairness {
        demands: pairs.get(at).filter(|pair| pair.is_demanded).map(|_| id(Label::Demands(at))),
        meets: id(Label::Meets(at)),
        or_where,
    });
    let response = Response {
        premise: formulas[0].clone(),
        goal: formulas[1].clone(),
        served: id(Label::Served),
        raised: id(Label::Raised),
        fairness: fairness.collect(),
        // A clock that leads to a deadline always matters.
        stale: bounded
            .iter()
            .zip(&formulas[2..])
            .filter(|it| has_steady_bounds(it.0.1))
            .map(|((of, machine), is_beyond)| {
                let timed =
                    machine.states.ids().filter(|state| machine.states[*state].deadline.is_some());
                (
                    query.clock(*of),
                    is_beyond.and(&Term::any(timed.map(|state| query.is_in(*of, state))).not()),
                )
            })
            .collect(),
    };
    match reach::respond(&labelled.encoding.system, &response, &effort.search()) {
        reach::Liveness::Holds(method, certificate) => Liveness::Holds(
            Evidence { methods: vec![method], certificate, ..Evidence::default() }.into(),
        ),
        reach::Liveness::Lasso(moves, first) => {
            Liveness::Lasso(Run { cycle: Some(first - 1), ..labelled.encoding.decode(&moves) })
        }
        reach::Liveness::Unknown => Liveness::Unknown,
    }
}
