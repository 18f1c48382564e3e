//! Seeded random controllers, whose feasible goals are found again by brute force.

use std::collections::BTreeSet;

use distinguo::{Fate, InterfaceGoalKind};

use crate::{classes, suite};

const STATES: usize = 4;
/// Inputs take one argument in `0..=9`. The normal values are `2..=7`.
const INPUTS: usize = 3;

/// `on input(x) if low <= x && x <= high -> target { emit output }`
#[derive(Clone, Copy)]
struct Edge {
    low: i64,
    high: i64,
    target: usize,
    output: usize,
}

struct Case {
    edges: Vec<(usize, usize, Edge)>,
    /// For each input, the output that it needs.
    needs: Vec<Option<usize>>,
}

impl Case {
    fn new(seed: u64) -> Self {
        let (mut random, mut edges) = (fastrand::Rng::with_seed(seed), Vec::new());
        for (state, input) in (0..STATES * INPUTS).map(|at| (at / INPUTS, at % INPUTS)) {
            let mut low = random.i64(0..5);
            while low <= 9 && random.u8(..3) > 0 {
                let (high, target) = (random.i64(low..=9), random.usize(..STATES));
                edges.push((state, input, Edge { low, high, target, output: random.usize(..3) }));
                low = high + 1;
            }
        }
        let needs =
            (0..INPUTS).map(|input| (input > 0 && random.bool()).then(|| random.usize(..3)));
        Self { edges, needs: needs.collect() }
    }

    fn text(&self) -> String {
        let mut text =
            "machine M { input i0(x: 0..=9), i1(x: 0..=9), i2(x: 0..=9) output o0, o1, o2\n"
                .to_owned();
        for state in 0..STATES {
            text += &format!("{}state S{state} {{\n", if state == 0 { "initial " } else { "" });
            for (_, input, Edge { low, high, target, output }) in
                self.edges.iter().filter(|e| e.0 == state)
            {
                text += &format!(
                    "on i{input}(x) if {low} <= x && x <= {high} -> S{target} {{ emit o{output} }}\n"
                );
            }
            text += "}\n";
        }
        text += "} interface M {\n";
        for (input, needs) in self.needs.iter().enumerate() {
            let needs = needs.map(|output| format!("needs o{output}")).unwrap_or_default();
            text += &format!("i{input} {{ x: 2..=7 {needs} }}\n");
        }
        text + "}"
    }

    /// The classes and the edges that a test with one abnormal input can reach.
    fn feasible(&self) -> (BTreeSet<String>, BTreeSet<usize>) {
        let (mut classes, mut fired) = (BTreeSet::new(), BTreeSet::new());
        let (mut known, mut pending) = (BTreeSet::new(), vec![(0, 0u8, false)]);
        while let Some(now @ (state, seen, spent)) = pending.pop() {
            if !known.insert(now) {
                continue;
            }
            for (input, value) in (0..INPUTS).flat_map(|input| (-1..=10).map(move |x| (input, x))) {
                let abnormal = !(2..=7).contains(&value);
                if abnormal && spent
                    || self.needs[input].is_some_and(|output| seen >> output & 1 == 0)
                {
                    continue;
                }
                let takes = |(from, on, edge): &(usize, usize, Edge)| {
                    (*from, *on) == (state, input) && (edge.low..=edge.high).contains(&value)
                };
                let taken = self.edges.iter().position(takes);
                let listeners: Vec<_> =
                    self.edges.iter().filter(|e| e.1 == input).map(|e| e.0).collect();
                if (listeners.is_empty() || listeners.contains(&state))
                    && (abnormal || taken.is_some())
                {
                    let class = if value < 2 {
                        "too_small"
                    } else if value > 7 {
                        "too_large"
                    } else {
                        "valid"
                    };
                    classes.insert(format!("i{input} x.{class}"));
                }
                fired.extend(taken);
                let edge = taken.map(|at| self.edges[at].2);
                pending.extend(
                    edge.map(|edge| (edge.target, seen | 1 << edge.output, spent || abnormal)),
                );
            }
        }
        (classes, fired)
    }
}

#[test]
fn covered_and_infeasible_goals_agree_with_brute_force() {
    let mut infeasible = 0;
    for seed in 0..40 {
        let case = Case::new(seed);
        let (suite, (feasible, fired)) = (suite(&case.text()), case.feasible());
        assert_eq!(BTreeSet::from_iter(classes(&suite, Fate::Covered)), feasible, "seed {seed}");
        let transitions =
            suite.goals().iter().filter(|goal| goal.kind == InterfaceGoalKind::Transition);
        for (position, goal) in transitions.enumerate() {
            let fate = if fired.contains(&position) { Fate::Covered } else { Fate::Infeasible };
            assert_eq!(goal.fate, fate, "seed {seed}: {goal:?}");
            infeasible += usize::from(fate == Fate::Infeasible);
        }
        assert!(suite.is_optimal() && suite.fewest_tests() <= suite.tests().len(), "seed {seed}");
        for test in suite.tests() {
            let abnormal = test.iter().filter(|step| step.class.as_deref() != Some("x.valid"));
            assert!(abnormal.count() <= 1, "seed {seed}");
        }
    }
    assert!(infeasible > 20, "{infeasible}");
}
