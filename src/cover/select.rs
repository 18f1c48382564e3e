//! Choosing among candidate tests, and taking out the steps that the chosen ones do not need.

use bitvec::vec::BitVec;
use distinguo_solvers::Budget;
use distinguo_solvers::ilp::{Set, cheapest_cover};
use rustc_hash::FxHashMap;

use super::chain::{Chainer, Path};
use super::pursuit::Pursuit;
use super::space::EdgeId;
use crate::ids::Id;
use crate::step::Stimulus;

/// A test is a candidate as a whole, and cut after up to this many of its goals.
const MOST_PREFIXES: usize = 6;
/// The longest run of steps whose removal is tried.
const LONGEST_CUT: usize = 4;

impl<P: Pursuit> Chainer<'_, P> {
    /// The cheapest selection from the suites, and a lower bound on its cost. The first suite must
    /// reach every feasible goal.
    pub fn select(&mut self, suites: &[Vec<Path>], budget: &Budget) -> (Vec<Path>, u64) {
        let (feasible, mut positions) = (self.feasible(), FxHashMap::<&[EdgeId], usize>::default());
        let (mut candidates, mut sets, mut known) = (Vec::new(), Vec::new(), Vec::new());
        for (rank, suite) in suites.iter().enumerate() {
            for test in suite.iter().take_while(|_| rank == 0 || !budget.is_spent()) {
                let reached = self.reached(test, &feasible);
                let mut ends: Vec<usize> = reached.iter().map(|(_, steps)| *steps).collect();
                ends.dedup();
                let stride = ends.len().div_ceil(MOST_PREFIXES).max(1);
                for (at, end) in ends.into_iter().rev().step_by(stride).enumerate() {
                    let position = *positions.entry(&test[..end]).or_insert_with(|| {
                        let goals = reached.iter().take_while(|(_, steps)| *steps <= end);
                        let elements = goals.map(|(goal, _)| goal.index()).collect();
                        sets.push(Set { elements, cost: end as u64 + self.reset_cost });
                        candidates.push(&test[..end]);
                        sets.len() - 1
                    });
                    known.extend((rank == 0 && at == 0).then_some(position));
                }
            }
        }
        known.sort_unstable();
        known.dedup();
        tracing::info!("choosing among {} candidate tests", sets.len());
        let cover = cheapest_cover(&sets, &known, budget);
        (cover.chosen.iter().map(|at| candidates[*at].to_vec()).collect(), cover.bound)
    }

    /// Shortens each test as far as the goals allow that no other test reaches. Beyond cutting off
    /// their ends, it does about this much work.
    pub fn polish(&mut self, mut tests: Vec<Path>, work: u64, budget: &Budget) -> Vec<Path> {
        let (feasible, mut reaching) = (self.feasible(), vec![0usize; self.pursuit.goals()]);
        let reached: Vec<_> = tests.iter().map(|test| self.reached(test, &feasible)).collect();
        reached.iter().flatten().for_each(|(goal, _)| reaching[goal.index()] += 1);
        let steps = tests.iter().map(Vec::len).sum::<usize>().max(1) as u64;
        for (test, reached) in tests.iter_mut().zip(reached).rev() {
            let (mut needed, mut end) = (BitVec::repeat(false, reaching.len()), 0);
            for (goal, steps) in reached {
                reaching[goal.index()] -= 1;
                if reaching[goal.index()] == 0 {
                    needed.set(goal.index(), true);
                    end = steps;
                }
            }
            let until = self.space.work + work / steps * test.len() as u64;
            test.truncate(end);
            self.shorten(test, &needed, until, budget);
            self.reached(test, &feasible).iter().for_each(|(goal, _)| reaching[goal.index()] += 1);
        }
        tests.retain(|test| !test.is_empty());
        tests
    }

    fn shorten(&mut self, test: &mut Path, needed: &BitVec, until: u64, budget: &Budget) {
        // A cut of 0 joins a silent wait with the wait after it.
        for cut in (0..=LONGEST_CUT).chain([0]) {
            let mut at = test.len();
            while at > 0 && self.space.work < until && !budget.is_spent() {
                at = (at - 1).min(test.len().saturating_sub(1));
                let Some(shorter) = self.without(test, at, cut) else { continue };
                let reached = self.reached(&shorter, needed);
                if reached.len() == needed.count_ones() {
                    *test = shorter;
                    test.truncate(reached.last().map_or(0, |(_, steps)| *steps));
                }
            }
        }
    }

    fn without(&mut self, test: &[EdgeId], at: usize, cut: usize) -> Option<Path> {
        let space = &mut self.space;
        let rest = test.get(at + if cut == 0 { 2 } else { cut }..)?;
        let (mut path, from) = (test[..at].to_vec(), space.edges[test[at]].from);
        if cut == 0 {
            let [Stimulus::Wait(first), Stimulus::Wait(second)] =
                &space.stimuli(&test[at..at + 2])[..]
            else {
                return None;
            };
            space.edges[test[at]].outputs.is_empty().then_some(())?;
            path.push(space.step(from, Stimulus::Wait(first + second))?);
        }
        for edge in rest {
            let before = path.last().map(|edge| &space.edges[*edge]);
            if before.is_some_and(|edge| edge.last) {
                break;
            }
            path.push(
                space.edge(before.map_or(from, |edge| edge.to), space.edges[*edge].stimulus)?,
            );
        }
        Some(path)
    }
}
