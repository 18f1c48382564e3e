//! Taking out the steps that the chosen tests do not need.

use bitvec::vec::BitVec;
use distinguo_solvers::Budget;

use super::chain::Chainer;
use super::objective::Objective;
use super::space::{EdgeId, Path};
use crate::ids::Id;
use crate::step::Stimulus;

/// The longest run of steps whose removal is tried.
const LONGEST_CUT: usize = 4;

impl<P: Objective> Chainer<'_, P> {
    /// Shortens each test as far as the goals allow that no other test reaches. Beyond cutting off
    /// their ends, it does about this much work.
    pub fn shorten_all(&mut self, mut tests: Vec<Path>, work: u64, budget: &Budget) -> Vec<Path> {
        let (feasible, mut reaching) = (self.feasible(), vec![0usize; self.objective.goals()]);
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
            let until = self.space.graph.work + work / steps * test.len() as u64;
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
            while at > 0 && self.space.graph.work < until && !budget.is_spent() {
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
            let both = space.stimulus(test[at]).time()? + space.stimulus(test[at + 1]).time()?;
            space.graph.outputs[space.edges[test[at]].outputs].is_empty().then_some(())?;
            path.push(space.step(from, Stimulus::Wait(both))?);
        }
        for edge in rest {
            let before = path.last().map(|edge| &space.edges[*edge]);

            path.push(
                space.edge(before.map_or(from, |edge| edge.to), space.edges[*edge].stimulus)?,
            );
        }
        Some(path)
    }
}
