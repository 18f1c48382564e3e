//! Random machines, against a search of all their configurations that shares no code with the
//! product.

use std::collections::BTreeSet;

use distinguo::{CoverSuite, Criterion, Fate, Step, Stimulus, Value};

const STATES: usize = 3;
const OUTPUTS: usize = 3;
/// The variable `x` and the argument `v` are below this.
const VALUES: i64 = 4;
/// The line of the first transition. Each has a line of its own.
const FIRST_LINE: usize = 2;

#[derive(Clone, Copy)]
struct Branch {
    target: usize,
    output: usize,
    /// `x` becomes `(x + v * .0 + .1) % VALUES`.
    update: (i64, i64),
}

/// For one state and input: `x + v * weight < limit` chooses the first branch.
#[derive(Clone, Copy)]
struct Rule {
    weight: i64,
    limit: i64,
    branches: [Branch; 2],
}

/// Two rules for each state.
#[derive(Clone)]
struct Machine(Vec<Rule>);

type Configuration = (usize, i64);
type Input = (usize, i64);

struct Move {
    transition: usize,
    /// The guard's left side less its right.
    difference: i64,
    output: usize,
    to: Configuration,
}

fn inputs() -> impl Iterator<Item = Input> {
    (0..2).flat_map(|input| (0..VALUES).map(move |v| (input, v)))
}

fn closure<T: Ord + Copy>(start: T, next: impl Fn(T) -> Vec<T>) -> BTreeSet<T> {
    let (mut seen, mut pending) = (BTreeSet::from([start]), vec![start]);
    while let Some(item) = pending.pop() {
        pending.extend(next(item).into_iter().filter(|item| seen.insert(*item)));
    }
    seen
}

impl Machine {
    fn random(seed: u64) -> Self {
        let random = &mut fastrand::Rng::with_seed(seed);
        let rule = |_| Rule {
            weight: random.i64(0..2),
            limit: random.i64(0..5),
            branches: [(); 2].map(|()| Branch {
                target: random.usize(..STATES),
                output: random.usize(..OUTPUTS),
                update: (i64::from(random.u8(..6) == 0), [0, 0, 1, 2][random.usize(..4)]),
            }),
        };
        Self((0..2 * STATES).map(rule).collect())
    }

    fn text(&self) -> String {
        let mut text = "machine M { input i0(v: 0..=3), i1(v: 0..=3) output o0, o1, o2".to_owned();
        text += " var x: 0..=3 = 0 initial";
        for (at, Rule { weight, limit, branches }) in self.0.iter().enumerate() {
            text += &if at % 2 == 0 { format!(" state S{} {{", at / 2) } else { String::new() };
            let conditions = [format!("if x + v * {weight} < {limit}"), "else".into()];
            for (Branch { target, output, update: (times, plus) }, condition) in
                branches.iter().zip(conditions)
            {
                text += &format!("\non i{}(v) {condition} -> S{target} ", at % 2);
                text += &format!("{{ x = (x + v * {times} + {plus}) % {VALUES}; emit o{output} }}");
            }
            text += if at % 2 == 1 { " }" } else { "" };
        }
        text + " }"
    }

    fn step(&self, (state, x): Configuration, (input, v): Input) -> Move {
        let rule = self.0[2 * state + input];
        let difference = x + v * rule.weight - rule.limit;
        let branch = usize::from(difference >= 0);
        let Branch { target, output, update } = rule.branches[branch];
        let to = (target, (x + v * update.0 + update.1) % VALUES);
        Move { transition: 4 * state + 2 * input + branch, difference, output, to }
    }

    fn moves(&self, from: Configuration) -> Vec<Move> {
        inputs().map(|input| self.step(from, input)).collect()
    }

    fn reachable_moves(&self) -> Vec<Move> {
        let reachable = closure((0, 0), |from| self.moves(from).iter().map(|m| m.to).collect());
        reachable.into_iter().flat_map(|from| self.moves(from)).collect()
    }

    /// The moves of each test; `None` if one expects another output.
    fn run(&self, suite: &CoverSuite) -> Option<Vec<Vec<Move>>> {
        let run = |steps: &Vec<Step>| {
            let mut now = (0, 0);
            let take = |step: &Step| {
                let Stimulus::Input(input) = &step.stimulus else { panic!("a wait") };
                let [Value::Number(v)] = &input.args[..] else { panic!("no argument") };
                let taken = self.step(now, (usize::from(input.name == "i1"), v.to_i64().unwrap()));
                now = taken.to;
                (step.outputs.as_ref()?[0].name == format!("o{}", taken.output)).then_some(taken)
            };
            steps.iter().map(take).collect()
        };
        suite.tests().iter().map(run).collect()
    }

    fn differs_from(&self, other: &Self) -> bool {
        let steps = |(a, b)| inputs().map(move |input| (self.step(a, input), other.step(b, input)));
        let pairs =
            closure(((0, 0), (0, 0)), |pair| steps(pair).map(|(a, b)| (a.to, b.to)).collect());
        pairs.into_iter().flat_map(steps).any(|(a, b)| a.output != b.output)
    }

    fn mutants(&self) -> Vec<Self> {
        let mut mutants = Vec::new();
        for at in 0..self.0.len() {
            let mut add = |change: &dyn Fn(&mut Rule)| {
                let mut mutant = self.clone();
                change(&mut mutant.0[at]);
                mutants.push(mutant);
            };
            [-1, 1].into_iter().for_each(|by| add(&|rule| rule.limit += by));
            for side in 0..2 {
                (0..STATES).for_each(|target| add(&|rule| rule.branches[side].target = target));
                (0..OUTPUTS).for_each(|output| add(&|rule| rule.branches[side].output = output));
                add(&|rule| rule.branches[side].update = (0, 0));
            }
        }
        mutants
    }
}

#[test]
fn transitions_are_covered_exactly_where_they_can_fire() {
    let mut infeasible = 0;
    for machine in (0..20).map(Machine::random) {
        let suite = crate::suite(&machine.text(), Criterion::Transitions, |_| {});
        let feasible: BTreeSet<usize> =
            machine.reachable_moves().iter().map(|m| m.transition).collect();
        let covered = suite.goals().iter().filter(|goal| goal.fate == Fate::Covered);
        assert_eq!(feasible, covered.map(|goal| goal.line - FIRST_LINE).collect());
        assert_eq!(
            feasible,
            machine.run(&suite).unwrap().iter().flatten().map(|m| m.transition).collect()
        );
        assert_eq!(suite.count(Fate::Infeasible), 4 * STATES - feasible.len());
        infeasible += suite.count(Fate::Infeasible);
    }
    assert!(infeasible > 20);
}

#[test]
fn every_reachable_side_of_a_boundary_is_taken() {
    fn goals<'m>(moves: impl Iterator<Item = &'m Move>) -> BTreeSet<(usize, Option<i64>)> {
        let side = |m: &Move| Some(m.difference).filter(|difference| (-1..=0).contains(difference));
        moves.flat_map(|m| [(m.transition, None), (m.transition, side(m))]).collect()
    }
    for machine in (20..30).map(Machine::random) {
        let suite = crate::suite(&machine.text(), Criterion::Boundaries, |_| {});
        let feasible = goals(machine.reachable_moves().iter());
        assert_eq!(feasible, goals(machine.run(&suite).unwrap().iter().flatten()));
        let is_result = |text: &str| text.ends_with("` true") || text.ends_with("` false");
        let covered = suite.goals().iter().filter(|goal| goal.fate == Fate::Covered);
        assert_eq!(feasible.len(), covered.filter(|goal| !is_result(&goal.description)).count());
    }
}

#[test]
fn every_reachable_pair_is_taken() {
    for machine in (30..38).map(Machine::random) {
        let suite = crate::suite(&machine.text(), Criterion::Pairs, |_| {});
        let moves = machine.reachable_moves();
        let after = |first: &Move| {
            machine
                .moves(first.to)
                .iter()
                .map(|next| (first.transition, next.transition))
                .collect::<Vec<_>>()
        };
        let feasible: BTreeSet<(usize, usize)> = moves.iter().flat_map(after).collect();
        let tests = machine.run(&suite).unwrap();
        let taken = tests.iter().flat_map(|test| test.windows(2));
        assert_eq!(feasible, taken.map(|two| (two[0].transition, two[1].transition)).collect());
        let single: BTreeSet<usize> = moves.iter().map(|m| m.transition).collect();
        assert_eq!(feasible.len() + single.len(), suite.count(Fate::Covered));
    }
}

#[test]
fn a_mutant_fails_exactly_if_it_differs() {
    let mut differing = 0;
    for machine in (40..46).map(Machine::random) {
        let suite = crate::suite(&machine.text(), Criterion::Mutants, |_| {});
        for mutant in machine.mutants() {
            let differs = machine.differs_from(&mutant);
            assert_eq!(
                differs,
                mutant.run(&suite).is_none(),
                "{}\n{}",
                machine.text(),
                mutant.text()
            );
            differing += usize::from(differs);
        }
    }
    assert!(differing > 100);
}
