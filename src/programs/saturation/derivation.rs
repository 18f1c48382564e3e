//! From a fact back to the run that it stands for.

use rustc_hash::FxHashSet;

use super::{ClaimId, FactId, Point, Saturation, Waiter, Why};
use crate::model::program::{RuleId, Shape};
use crate::programs::run::{Run, ThreadId};

/// A longer call without operations is spelt out only once. Runs can be exponentially long.
const LONGEST_REPEATED: u32 = 100;

/// Derivations are as deep as runs are long, so they are walked with a stack of these.
enum Task {
    Derive(FactId),
    Fire(RuleId),
    /// A call, and the outcome of the callee.
    Call(RuleId, FactId),
    /// The end of a callee, and the operations before its start.
    Called(FactId, usize),
    Fork {
        waiter: Waiter,
        last: FactId,
        join: Option<RuleId>,
    },
    Join(ThreadId, RuleId),
    Region(ClaimId),
}

impl Saturation<'_> {
    /// The claims that a fact rests on.
    pub fn claims(&self, fact: FactId) -> Vec<ClaimId> {
        let (mut claims, mut pending, mut seen) = (Vec::new(), vec![fact], FxHashSet::default());
        while let Some(fact) = pending.pop() {
            match self.facts[fact].why {
                _ if !seen.insert(fact) => {}
                Why::Given => {}
                Why::Step(before, _) => pending.push(before),
                Why::Resumed(waiter, outcome, _) => {
                    let Waiter { fact, earlier, .. } = self.waiters[waiter];
                    pending.extend([fact, outcome].into_iter().chain(earlier));
                }
                Why::Region(before, claim) => {
                    claims.push(claim);
                    pending.push(before);
                }
            }
        }
        claims
    }

    /// Lets `thread` run from the start of the fact's context to the fact. `region` adds the
    /// firings of a claim.
    pub fn derive(
        &self,
        fact: FactId,
        thread: ThreadId,
        run: &mut Run,
        region: impl Fn(ClaimId, ThreadId, &mut Run),
    ) {
        let mut tasks = vec![(Task::Derive(fact), thread)];
        let mut silent = FxHashSet::default();
        while let Some((task, thread)) = tasks.pop().filter(|_| !run.is_too_long()) {
            match task {
                Task::Call(rule, outcome) => match self.facts[outcome].point {
                    Point::At(atom, _) if silent.contains(&outcome) => {
                        run.call_again(thread, rule, atom)
                    }
                    _ => {
                        run.fire(thread, rule);
                        if self.facts[outcome].cost.firings > LONGEST_REPEATED {
                            tasks.push((Task::Called(outcome, run.operations), thread));
                        }
                        tasks.push((Task::Derive(outcome), thread));
                    }
                },
                Task::Called(outcome, before) => {
                    silent.extend((run.operations == before).then_some(outcome))
                }

                Task::Fire(rule) => run.fire(thread, rule),
                Task::Join(other, rule) => run.join(thread, other, rule),
                Task::Region(claim) => region(claim, thread, run),
                Task::Fork { waiter, last, join } => {
                    let sides = [thread, run.fork(thread, waiter.rule)];
                    let on = |fact, right| (Task::Derive(fact), sides[usize::from(right)]);
                    tasks.extend(join.map(|rule| (Task::Join(sides[1], rule), thread)));
                    tasks.push(on(last, waiter.right));
                    tasks.extend(waiter.earlier.map(|first| on(first, !waiter.right)));
                }
                Task::Derive(fact) => self.unpack(fact, |task| tasks.push((task, thread))),
            }
        }
    }

    /// The parts of a fact's derivation, the last one first.
    fn unpack(&self, fact: FactId, mut push: impl FnMut(Task)) {
        let (before, then) = match self.facts[fact].why {
            Why::Given => return,
            Why::Step(before, rule) => (before, Task::Fire(rule)),
            Why::Region(before, claim) => (before, Task::Region(claim)),
            Why::Resumed(waiter, last, closing) => {
                let waiter = self.waiters[waiter];
                if matches!(self.view.rules.shape(waiter.rule), Shape::Call { .. }) {
                    closing.map(Task::Fire).into_iter().for_each(&mut push);
                    (waiter.fact, Task::Call(waiter.rule, last))
                } else {
                    (waiter.fact, Task::Fork { waiter, last, join: closing })
                }
            }
        };
        push(then);
        push(Task::Derive(before));
    }
}
