//! Whole fault domains, written out machine by machine and run by a simulator of their own.
//!
//! Time is counted in quarters, so that equivalence is also judged off the grid of any suite.

use std::collections::HashMap;

use distinguo::{CompleteOptions, Method, Model, Settings, StateBound, Step, Stimulus};
use fastrand::Rng;

const UNIT: usize = 4;
/// No constant is larger, so a clock may stop just past it.
const HORIZON: usize = 2 * UNIT;

/// A target, and whether `beep` is emitted.
type Arrow = (usize, bool);

#[derive(Clone, Copy, Debug)]
struct Row {
    /// For the one input: before the cut, and from the cut on. `None` is unspecified.
    arrows: [Option<Arrow>; 2],
    /// The first quarter of the second interval: `UNIT` for `[1, ..`, and one more for `(1, ..`.
    cut: usize,
    timeout: Option<(usize, Arrow)>,
}

#[derive(Clone, Copy)]
struct Family {
    states: usize,
    guards: bool,
    emitting: bool,
}

impl Family {
    fn rows(self) -> Vec<Row> {
        let arrows = || (0..self.states).flat_map(|target| [(target, false), (target, true)]);
        let fired = arrows().filter(|(_, beeps)| self.emitting || !beeps);
        let timeouts = fired.flat_map(|arrow| [UNIT, 2 * UNIT].map(|time| Some((time, arrow))));
        let mut rows = Vec::new();
        for timeout in timeouts.chain([None]) {
            for (early, late) in arrows().flat_map(|early| arrows().map(move |late| (early, late)))
            {
                let has_room = self.guards && timeout.is_none_or(|(time, _)| time > UNIT);
                let cuts: &[usize] = if early == late {
                    &[UNIT][..]
                } else if has_room {
                    &[UNIT, UNIT + 1][..]
                } else {
                    &[]
                };
                rows.extend(cuts.iter().map(|cut| Row {
                    arrows: [Some(early), Some(late)],
                    cut: *cut,
                    timeout,
                }));
            }
        }
        rows
    }

    fn machines(self) -> Vec<Timed> {
        let rows = self.rows();
        let machine = |number: usize| {
            Timed(
                (0..self.states)
                    .map(|at| rows[number / rows.len().pow(at as u32) % rows.len()])
                    .collect(),
            )
        };
        (0..rows.len().pow(self.states as u32)).map(machine).collect()
    }
}

#[derive(Clone, Debug)]
struct Timed(Vec<Row>);

/// A state and its clock.
type Now = (usize, usize);

impl Timed {
    fn input(&self, (state, clock): Now) -> Option<(Now, usize)> {
        let row = self.0[state];
        row.arrows[usize::from(clock >= row.cut)].map(|(target, beeps)| ((target, 0), beeps.into()))
    }

    fn wait(&self, (mut state, mut clock): Now, quarters: usize) -> (Now, usize) {
        let mut emitted = 0;
        for _ in 0..quarters {
            clock = (clock + 1).min(HORIZON + 1);
            if let Some((_, (target, beeps))) =
                self.0[state].timeout.filter(|(time, _)| *time == clock)
            {
                (state, clock, emitted) = (target, 0, emitted + usize::from(beeps));
            }
        }
        ((state, clock), emitted)
    }

    fn moves(&self, now: Now, tick: usize) -> [Option<(Now, usize)>; 2] {
        [self.input(now), Some(self.wait(now, tick))]
    }

    /// With `off_instants`, inputs come only at delays that are not whole.
    fn conforms_to(&self, specification: &Self, off_instants: bool) -> bool {
        let (mut pairs, mut done) = (vec![((0, 0), (0, 0), 0)], 0);
        while let Some((own, other, phase)) = pairs.get(done).copied() {
            let moves = self.moves(own, 1).into_iter().zip(specification.moves(other, 1));
            for (waits, (own, other)) in
                moves.enumerate().skip(usize::from(off_instants && phase == 0))
            {
                let Some((own, other)) = own.zip(other) else { continue };
                if own.1 != other.1 {
                    return false;
                }
                let pair = (own.0, other.0, waits * (phase + 1) % UNIT);
                if !pairs.contains(&pair) {
                    pairs.push(pair);
                }
            }
            done += 1;
        }
        true
    }

    /// The states of the minimal abstraction, by Moore's algorithm. The lead follows each input.
    fn abstract_states(&self, tick: usize, lead: usize) -> usize {
        let moves = |now| {
            let [input, tick] = self.moves(now, tick);
            [input.map(|(to, beeps)| (self.wait(to, lead).0, beeps)), tick].map(Option::unwrap)
        };
        let (mut states, mut table) = (vec![(0, lead)], Vec::new());
        while let Some(now) = states.get(table.len()).copied() {
            table.push(moves(now).map(|(to, beeps)| {
                let known = states.iter().position(|state| *state == to);
                states.extend(known.is_none().then_some(to));
                (known.unwrap_or(states.len() - 1), beeps)
            }));
        }
        let (mut classes, mut count) = (vec![0; states.len()], 1);
        loop {
            let mut kinds = HashMap::new();
            let kind = |row: &[(usize, usize); 2]| {
                let fresh = kinds.len();
                *kinds.entry(row.map(|(to, beeps)| (classes[to], beeps))).or_insert(fresh)
            };
            classes = table.iter().map(kind).collect();
            if std::mem::replace(&mut count, kinds.len()) == count {
                return count;
            }
        }
    }

    fn passes(&self, test: &[(Option<usize>, usize)]) -> bool {
        let step = |now, (wait, expected): &(Option<usize>, usize)| {
            let outcome = wait.map_or_else(|| self.input(now), |time| Some(self.wait(now, time)));
            outcome.filter(|(_, emitted)| emitted == expected).map(|(now, _)| now)
        };
        test.iter().try_fold((0, 0), step).is_some()
    }

    fn model(&self) -> Model {
        let arrow = |(target, beeps): Arrow| {
            format!("-> S{target} {{ {} }}", if beeps { "emit beep" } else { "" })
        };
        let mut text = String::from("machine M { input poke output beep initial");
        for (state, Row { arrows, cut, timeout }) in self.0.iter().enumerate() {
            let guards = match (arrows[0] == arrows[1], *cut) {
                (true, _) => &[""][..],
                (false, UNIT) => &["at [0, 1)", "at [1, inf)"],
                (false, _) => &["at [0, 1]", "at (1, inf)"],
            };
            text += &format!(" state S{state} {{");
            for (guard, taken) in guards.iter().zip(arrows) {
                text.extend(taken.map(|taken| format!(" on poke {guard} {}", arrow(taken))));
            }
            text.extend(
                timeout.map(|(time, taken)| format!(" after {} {}", time / UNIT, arrow(taken))),
            );
            text += " }";
        }
        Model::parse(&(text + " }"), None, &Settings::new()).unwrap()
    }
}

/// The quarters of a wait, or `None` for the input, and how much is emitted.
fn plain(step: Step) -> (Option<usize>, usize) {
    let wait = match step.stimulus {
        Stimulus::Wait(time) => Some((&time * &(UNIT as i64).into()).to_i64().unwrap() as usize),
        _ => None,
    };
    (wait, step.outputs.unwrap().len())
}

/// Takes random members of a family as specifications, and runs their suites on all its members.
fn exhaust(family: Family, specifications: usize, partial: bool, tolerant: bool) {
    let (tick, lead) = match (tolerant, family.guards) {
        (true, _) => (UNIT, UNIT / 2),
        (false, guards) => (if guards { UNIT / 2 } else { UNIT }, 0),
    };
    let machines = family.machines();
    let sizes: Vec<usize> =
        machines.iter().map(|machine| machine.abstract_states(tick, lead)).collect();
    let (mut random, mut failed) = (Rng::with_seed(5), 0);
    for round in 0..specifications {
        let chosen = random.usize(..machines.len());
        let mut specification = machines[chosen].clone();
        if partial {
            let arrows = &mut specification.0[random.usize(..family.states)].arrows;
            arrows[if family.guards { random.usize(..2) } else { 0 }..].fill(None);
        }
        let configure = |options: &mut CompleteOptions| {
            options.states = StateBound::Extra(round as u32 % 3);
            options.method =
                [Method::Convergent, Method::W, Method::Wp, Method::Hsi, Method::H][round % 5];
            options.time_step = Some(1.into());
            options.max_bound = family.guards.then(|| 2.into());
            options.tolerance = if tolerant { "0.5" } else { "0" }.parse().unwrap();
        };
        let suite = crate::derive(&specification.model(), configure);
        assert!(partial || suite.states() == sizes[chosen], "{specification:?}");
        let tests: Vec<Vec<_>> =
            suite.tests().map(|test| test.into_iter().map(plain).collect()).collect();
        let domain =
            machines.iter().zip(&sizes).filter(|(_, size)| **size <= suite.states() + round % 3);
        for (machine, _) in domain {
            let passes = tests.iter().all(|test| machine.passes(test));
            assert_eq!(
                passes,
                machine.conforms_to(&specification, tolerant),
                "{specification:?} {machine:?}"
            );
            failed += usize::from(!passes);
        }
    }
    assert!(failed > specifications * machines.len() / 4, "only {failed} machines were faulty");
}

#[test]
fn silent_timeouts() {
    exhaust(Family { states: 3, guards: false, emitting: false }, 15, false, false);
}

#[test]
fn timeouts_that_emit() {
    exhaust(Family { states: 2, guards: false, emitting: true }, 150, false, false);
}

#[test]
fn timed_guards() {
    exhaust(Family { states: 2, guards: true, emitting: true }, 30, false, false);
}

#[test]
fn partial_timed_machines() {
    exhaust(Family { states: 2, guards: false, emitting: true }, 60, true, false);
}

#[test]
fn a_tolerance_loses_only_the_whole_instants() {
    exhaust(Family { states: 2, guards: true, emitting: true }, 30, false, true);
}
