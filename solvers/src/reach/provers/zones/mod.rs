//! Forward search over zones, for a system whose reals are clocks and timers with constant bounds.
//!
//! A timer runs down, so its negation is taken as a clock. The delay of a wait is one more number
//! in the zone, which makes each comparison in a step a bound on a difference. The zones that are
//! found become an invariant, and so extrapolation needs no trust.

mod matrix;

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::prover::{Prover, Task};
use crate::reach::symbolic::{Conjunction, Invariant, alternatives};
use crate::reach::{Action, System};
use crate::term::{Linear, Op};
use crate::{Budget, Number, Sort, Substitution, Term};
use matrix::{Bound, UNBOUNDED, Zone, bound, negated, sum};

/// The units in one unit of time.
const SCALE: i64 = 3_000;
const LARGEST_CONSTANT: i64 = 1 << 56;
const MOST_INPUT_VALUES: usize = 1_024;
const MOST_ZONES: usize = 30_000;

pub(crate) struct Zones;

impl Prover for Zones {
    fn name(&self) -> &'static str {
        "zones"
    }

    fn prove(&self, task: &Task) {
        let Task { system, budget, .. } = task;
        if let Some(invariant) = Graph::new(system, budget).and_then(Graph::explore) {
            task.share(invariant, &mut system.solver(budget));
        }
    }

    fn builds_on_others(&self) -> bool {
        false
    }
}

/// The values of the variables that time leaves alone.
type Discrete = Vec<Number>;

struct Graph<'s> {
    system: &'s System,
    budget: &'s Budget,
    discrete: Vec<Term>,
    /// The numbers of a zone: 0, and then each clock or negated timer. The negated delay follows.
    clocks: Vec<Term>,
    /// For each clock, timer and delay, its place in a zone, and whether it is negated there.
    places: FxHashMap<Term, (usize, bool)>,
    /// The largest constant that each number of a zone has been compared with.
    constants: Vec<i64>,
    zones: FxHashMap<Discrete, Vec<Zone>>,
    pending: VecDeque<(Discrete, Zone)>,
}

impl<'s> Graph<'s> {
    fn new(system: &'s System, budget: &'s Budget) -> Option<Self> {
        let delays =
            system.actions.iter().flat_map(|action| &action.inputs).map(|input| &input.term);
        let delays: Vec<&Term> = delays.filter(|input| input.sort() == Sort::Real).collect();
        let (mut clocks, mut places) = (vec![Term::int(0)], FxHashMap::default());
        for (variable, value) in system.updates() {
            alternatives(value, &mut FxHashSet::default(), &mut |value| {
                let runs = |change: Term| delays.contains(&&change);
                let is_timer = runs(variable - value);
                if (is_timer || runs(value - variable)) && !places.contains_key(variable) {
                    places.insert(variable.clone(), (clocks.len(), is_timer));
                    clocks.push(if is_timer { -variable } else { variable.clone() });
                }
            });
        }
        let discrete = system.state().into_iter().filter(|it| !places.contains_key(it)).collect();
        places.extend(delays.into_iter().map(|delay| (delay.clone(), (clocks.len(), true))));
        let (constants, zones, pending) =
            (vec![0; clocks.len() + 1], Default::default(), VecDeque::new());
        let mut graph =
            Self { system, budget, discrete, clocks, places, constants, zones, pending };
        system
            .terms()
            .into_iter()
            .filter(|it| it.is_comparison())
            .for_each(|it| _ = graph.test(it));
        (graph.clocks.len() > 1 && system.views.others.is_empty()).then_some(graph)
    }

    fn explore(mut self) -> Option<Invariant> {
        let (system, mut steps) = (self.system, Vec::new());
        for step in self.steps(&system.start)? {
            self.take(step, Zone::new(self.clocks.len() + 1, |_, _| UNBOUNDED))?;
        }
        for action in system.actions.iter().filter(|action| !action.proceeds.is_false()) {
            steps.extend(self.steps(action)?);
        }
        let (mut explored, size) = (0, self.clocks.len());
        while let Some((values, zone)) = self.pending.pop_front() {
            if !self.zones[&values].iter().any(|kept| zone.contains(kept)) {
                continue;
            }
            explored += 1;
            (explored <= MOST_ZONES && !self.budget.is_spent()).then_some(())?;
            let mut here: Substitution =
                self.discrete.iter().cloned().zip(values.iter().map(Term::constant)).collect();
            let zone =
                Zone::new(
                    size + 1,
                    |x, y| if x.max(y) < size { zone.get(x, y) } else { UNBOUNDED },
                );
            for step in &steps {
                if !here.apply(&step[0]).is_false() {
                    self.take(step.iter().map(|term| here.apply(term)).collect(), zone.clone())?;
                }
            }
        }
        tracing::debug!("{explored} zones");
        self.invariant()
    }

    /// For each value of the action's whole inputs: that it proceeds, and then each new value.
    fn steps(&self, action: &Action) -> Option<Vec<Vec<Term>>> {
        let mut after = action.after(&self.system.variables);
        let next = self.discrete.iter().chain(&self.clocks[1..]).map(|it| after.apply(it));
        let mut steps: Vec<Vec<Term>> =
            vec![std::iter::once(action.enabled().and(&action.proceeds)).chain(next).collect()];
        for input in action.inputs.iter().filter(|input| !self.places.contains_key(&input.term)) {
            let values = input.few_values().filter(|_| steps.len() <= MOST_INPUT_VALUES)?;
            let with = |value| {
                let mut fixed = Substitution::from_iter([(input.term.clone(), Term::int(value))]);
                steps
                    .iter()
                    .map(|step| step.iter().map(|it| fixed.apply(it)).collect())
                    .collect::<Vec<_>>()
            };
            steps = values.flat_map(with).collect();
        }
        Some(steps)
    }

    /// A term as `x - y + constant`, for numbers of a zone.
    fn difference(&self, term: &Term) -> Option<(usize, usize, i64)> {
        let (linear, mut sides) = (Linear::of(term), [0, 0]);
        for (by, variable) in &linear.parts {
            let (place, is_negated) =
                self.places.get(variable).filter(|_| by.abs() == Number::ONE)?;
            let side = &mut sides[usize::from(by.is_negative() != *is_negated)];
            (std::mem::replace(side, *place) == 0).then_some(())?;
        }
        let constant = (&linear.constant * &SCALE.into()).to_i64();
        Some((
            sides[0],
            sides[1],
            constant.filter(|it| it.unsigned_abs() < LARGEST_CONSTANT as u64)?,
        ))
    }

    /// The bounds on differences that make a comparison true together.
    fn test(&mut self, atom: &Term) -> Option<Vec<(usize, usize, Bound)>> {
        let (x, y, constant) = self.difference(&(&atom.args()[0] - &atom.args()[1]))?;
        [x, y]
            .into_iter()
            .for_each(|at| self.constants[at] = self.constants[at].max(constant.abs()));
        let upper = (x, y, bound(-constant, *atom.op() != Op::Lt));
        Some(if *atom.op() == Op::Eq {
            vec![upper, (y, x, bound(constant, true))]
        } else {
            vec![upper]
        })
    }

    /// Splits the zone by the comparisons in the step until none is left.
    fn take(&mut self, step: Vec<Term>, mut zone: Zone) -> Option<()> {
        if step[0].is_false() {
            return Some(());
        }
        let Some(atom) = Term::subterms(&step).into_iter().find(|it| it.is_comparison()) else {
            return self.arrive(&step[1..], &zone);
        };
        let given = |truth| {
            let mut decided = Substitution::from_iter([(atom.clone(), Term::bool(truth))]);
            step.iter().map(|term| decided.apply(term)).collect()
        };
        for (x, y, bound) in self.test(atom)? {
            if let Some(outside) = zone.and(y, x, negated(bound)) {
                self.take(given(false), outside)?;
            }
            let Some(inside) = zone.and(x, y, bound) else { return Some(()) };
            zone = inside;
        }
        (!self.budget.is_spent()).then_some(())?;
        self.take(given(true), zone)
    }

    fn arrive(&mut self, next: &[Term], zone: &Zone) -> Option<()> {
        let (values, clocks) = next.split_at(self.discrete.len());
        let values: Discrete =
            values.iter().map(|it| it.as_number().cloned()).collect::<Option<_>>()?;
        let clocks = clocks.iter().map(|clock| self.difference(clock));
        let clocks: Vec<_> = [Some((0, 0, 0))].into_iter().chain(clocks).collect::<Option<_>>()?;
        // Each new number is an old one less a common base, plus a constant.
        let base = clocks.iter().map(|clock| clock.1).max()?;
        let source = |(x, y, constant): &(usize, usize, i64)| match *y == base {
            true => Some((*x, *constant)),
            false => Some((base, constant + zone.fixed(*x)? - zone.fixed(*y)?)),
        };
        let sources: Vec<(usize, i64)> = clocks.iter().map(source).collect::<Option<_>>()?;
        let zone = Zone::new(sources.len(), |x, y| {
            sum(zone.get(sources[x].0, sources[y].0), bound(sources[x].1 - sources[y].1, true))
        });
        // Timers are bounded by themselves, and shift a clock's differences by up to their length.
        let is_clock = |at: &usize| self.clocks[*at].name().is_some();
        let timers =
            (1..sources.len()).filter(|at| !is_clock(at)).map(|at| -(zone.get(at, 0) >> 1));
        let shift = timers.max().unwrap_or(0).max(0);
        let ceiling = |at: usize| is_clock(&at).then(|| self.constants[at].saturating_add(shift));
        let zone = zone.extrapolated(&(0..sources.len()).map(ceiling).collect::<Vec<_>>());
        let known = self.zones.entry(values.clone()).or_default();
        if !known.iter().any(|known| known.contains(&zone)) {
            known.retain(|known| !zone.contains(known));
            known.push(zone.clone());
            self.pending.push_back((values, zone));
        }
        Some(())
    }

    fn invariant(&self) -> Option<Invariant> {
        let is_key = |variable: &Term| variable.sort() == Sort::Int;
        let mut locations = BTreeMap::<Vec<i64>, Vec<Term>>::new();
        for (values, zones) in &self.zones {
            let (keys, reals): (Vec<_>, Vec<_>) =
                self.discrete.iter().zip(values).partition(|it| is_key(it.0));
            let location = keys.iter().map(|key| key.1.to_i64()).collect::<Option<_>>()?;
            let reals =
                Term::all(reals.iter().map(|(real, value)| real.equals(&Term::constant(value))));
            let cases = zones.iter().map(|zone| reals.and(&self.formula(zone)));
            locations.entry(location).or_default().extend(cases);
        }
        let own = |(location, cases)| (location, Conjunction::default().and(&[Term::any(cases)]));
        Some(Invariant {
            keys: self.discrete.iter().filter(|it| is_key(it)).cloned().collect(),
            locations: locations.into_iter().map(own).collect(),
            ..Invariant::flat(self.system, Term::bool(true))
        })
    }

    fn formula(&self, zone: &Zone) -> Term {
        let all = (0..self.clocks.len()).flat_map(|x| (0..self.clocks.len()).map(move |y| (x, y)));
        let through_zero =
            |x, y| if x == 0 || y == 0 { UNBOUNDED } else { sum(zone.get(x, 0), zone.get(0, y)) };
        Term::all(all.filter(|(x, y)| x != y && zone.get(*x, *y) < through_zero(*x, *y)).map(
            |(x, y)| {
                let (own, difference) = (zone.get(x, y), &self.clocks[x] - &self.clocks[y]);
                let end = Term::int(own >> 1).widen(Sort::Real).div(&Term::int(SCALE));
                if own & 1 == 1 { difference.le(&end) } else { difference.lt(&end) }
            },
        ))
    }
}
