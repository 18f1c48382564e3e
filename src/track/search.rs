//! The way to the nearest goal, if the model's choices all go as wished.
//!
//! Arguments and delays stay hidden, so one branch stands for all that take it. The search is
//! breadth-first, and past its first nodes it goes on only from those with a value that is new.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Arc;

use distinguo_solvers::Number;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::branch::Branch;
use super::constraints::Sign;
use super::linear::Linear;
use super::possibility::Possibility;
use super::rules::{Purpose, Rules};
use super::steps::Own;
use super::stop::{Outcome, Stop};
use crate::explore::GoalId;
use crate::model::InputId;

/// For so much effort, a search gets one node that need not be novel.
const EXHAUSTIVE_SHARE: usize = 32;
/// How many nodes may differ in nothing but their times.
const MOST_TIMINGS: usize = 3;
/// For so much effort, a search draws one more branch of each step that has many.
const EFFORT_OF_A_DRAW: usize = 8_000;
const EFFORT_OF_A_QUERY: usize = 50;
/// How many branches of a step are taken at once.
const WIDTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Input(InputId),
    Own(Own),
}

#[derive(Clone, Debug)]
pub(super) struct Move {
    pub cause: Cause,
    pub trail: Arc<[usize]>,
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub goal: GoalId,
    pub(super) moves: Vec<Move>,
    /// The waits since the last move was made.
    pub(super) waits: usize,
}

/// How long before a deadline a wait ends, to show that nothing has come yet.
pub(super) fn brink(margin: &Number) -> Number {
    if margin.is_zero() {
        Number::ONE.checked_div(&1000.into()).unwrap_or_default()
    } else {
        margin.clone()
    }
}

/// A first move, and where the moves after it end.
pub(super) struct Outlook {
    /// It has the move's arguments pinned.
    pub first: Possibility,
    /// It has each hidden value of `first` pinned, and last the instant of the move.
    pub last: Possibility,
}

impl Branch<'_> {
    /// Gives the arguments, if it is an input. With `waits`, time may pass before that.
    pub fn make(&mut self, cause: Cause, waits: bool) -> Outcome<Vec<Linear>> {
        self.at.owed.clear();
        self.at.passed.clear();
        self.at.doubtful.clear();
        match cause {
            Cause::Own(step) => self.own(step, None).map(|()| Vec::new()),
            Cause::Input(input) => {
                if waits {
                    self.idle(None, None)?;
                }
                let cells = self.any_arguments(&self.rules.model().first().inputs[input])?;
                self.input(input, cells.clone()).map(|()| cells)
            }
        }
    }
}

impl Rules<'_> {
    pub(super) fn causes(&self, from: &Possibility) -> Vec<Cause> {
        let inputs = self.model().first().inputs.ids().map(Cause::Input);
        let mut causes: Vec<Cause> =
            inputs.chain(self.own_steps(from, None).into_iter().map(Cause::Own)).collect();
        self.random.borrow_mut().shuffle(&mut causes);
        // Where an input leads as far as a wait, it is the quicker way.
        causes.sort_by_key(|cause| matches!(cause, Cause::Own(_)));
        causes
    }

    /// Some of the branches of the work that complete, each with its trail.
    pub(super) fn ends(
        &self,
        from: &Possibility,
        most: usize,
        work: impl Fn(&mut Branch) -> Outcome<()>,
    ) -> Vec<(Possibility, Vec<usize>)> {
        let mut ends = Vec::new();
        let _ = self.for_purpose(Purpose::Planning, || {
            self.branches(from, work, |end| {
                match end {
                    Ok(branch) => ends.push((branch.at, branch.trail)),
                    Err(Stop::Fault(fault)) => _ = self.avoided.borrow_mut().get_or_insert(fault),
                    Err(_) => {}
                }
                if ends.len() < most { Ok(()) } else { Err(Stop::Impossible) }
            })
        });
        ends
    }

    /// A plan for one of the goals, and the root that it starts from. `effort` counts branches.
    pub(super) fn search(
        &self,
        roots: Vec<Possibility>,
        goals: &[GoalId],
        effort: usize,
    ) -> Option<(usize, Plan)> {
        self.watch(goals.iter().copied());
        let before = self.solver.queries.get();
        let queries = || self.solver.queries.get() - before;
        let mut parents: Vec<Option<(usize, Move)>> = vec![None; roots.len()];
        let (mut queue, mut spent) = (VecDeque::from_iter(roots.into_iter().enumerate()), 0);
        let (mut visits, mut features) = (FxHashMap::<u64, usize>::default(), FxHashSet::default());
        while let Some((at, from)) = queue
            .pop_front()
            .filter(|_| spent + queries() * EFFORT_OF_A_QUERY < effort && !self.budget.is_spent())
        {
            for cause in self.causes(&from) {
                spent += 1;
                let work =
                    |branch: &mut Branch| branch.make(cause, true).map(|_| branch.at.owed.clear());
                let mut ends = self.ends(&from, WIDTH, work);
                // The first branches of a step differ only near its end.
                for _ in 0..if ends.len() == WIDTH { WIDTH + effort / EFFORT_OF_A_DRAW } else { 0 }
                {
                    ends.extend(self.ends(&from, 1, work));
                }
                for (end, trail) in ends {
                    let last = Move { cause, trail: trail.into() };
                    if let Some(goal) = end.passed.first().copied() {
                        let (mut moves, mut at) = (vec![last], at);
                        while let Some((parent, step)) = parents[at].take() {
                            moves.push(step);
                            at = parent;
                        }
                        moves.reverse();
                        return Some((at, Plan { goal, moves, waits: 0 }));
                    }
                    spent += 1;
                    let (own, known) = (self.features(&end), features.len());
                    let visits = visits.entry(FxBuildHasher.hash_one(&own)).or_default();
                    features.extend(own);
                    *visits += 1;
                    let most = if end.constraints.kinds.len() == 1 && !self.is_timed {
                        1
                    } else {
                        MOST_TIMINGS
                    };
                    if features.len() > known
                        || *visits <= most && parents.len() < effort / EXHAUSTIVE_SHARE
                    {
                        queue.push_back((parents.len(), end));
                        parents.push(Some((at, last)));
                    }
                }
            }
        }
        None
    }

    /// For each cell and timer, its value in the machine's state. Instants are left out.
    fn features(&self, of: &Possibility) -> Vec<u64> {
        let mut features = Vec::new();
        for (id, part) in of.parts.entries() {
            let hash = |at: usize, value: (Option<Number>, Option<Number>)| {
                FxBuildHasher.hash_one((id, part.state, at, value))
            };
            let running = part.timeouts.iter().map(|end| (end.as_ref().map(|_| Number::ONE), None));
            features.extend(
                part.cells
                    .iter()
                    .map(|cell| of.constraints.ends(cell))
                    .chain(running)
                    .enumerate()
                    .map(|(at, it)| hash(at, it)),
            );
        }
        features
    }

    /// A way to make the moves from here that passes the goal in the last one.
    pub(super) fn outlook(
        &self,
        from: &Possibility,
        moves: &[Move],
        goal: GoalId,
    ) -> Option<Outlook> {
        let make = |from: &Possibility, at: usize| {
            self.watch((at + 1 == moves.len()).then_some(goal));
            let work = |branch: &mut Branch| {
                branch.guide = Some(moves[at].trail.clone());
                let cells = branch.make(moves[at].cause, true)?;
                if at == 0 {
                    branch.at.pinned = cells
                } else {
                    branch.at.owed.clear()
                }
                if at + 1 < moves.len() || !branch.at.passed.is_empty() {
                    Ok(())
                } else {
                    Err(Stop::Impossible)
                }
            };
            self.ends(from, WIDTH, work).into_iter().map(|end| end.0)
        };
        moves.first()?;
        make(from, 0).find_map(|first| {
            let hidden = (1..first.constraints.kinds.len()).map(Linear::hidden);
            let mut ends = vec![Possibility {
                pinned: hidden.chain([first.now.clone()]).collect(),
                ..first.clone()
            }];
            for at in 1..moves.len() {
                ends = ends.iter().flat_map(|end| make(end, at)).take(WIDTH).collect();
            }
            Some(Outlook { last: self.pick(ends)?, first })
        })
    }
}

impl Outlook {
    /// The first move with numbers for all that is hidden in it. It comes at the first of the wished
    /// instants that the later moves allow.
    pub fn concrete(self, rules: &Rules, wishes: &[Number]) -> Option<Possibility> {
        let Self { mut first, last } = self;
        let instant = last.pinned.last()?;
        let at = |wish: &Number| {
            rules.ends(&last, 1, |branch| branch.assume(instant.plus(&-wish), Sign::Zero)).pop()
        };
        let mut last = wishes.iter().find_map(at).map_or(last.clone(), |end| end.0);
        // By its latest deadline, a timer has fired in every implementation.
        for (hidden, _) in first.timeouts().flat_map(|(_, end)| end.parts()) {
            let end = &last.pinned[hidden - 1];
            let latest = last.constraints.ends(end).1.map(|latest| end.plus(&-&latest));
            let ends = latest.and_then(|it| {
                rules.ends(&last, 1, |branch| branch.assume(it.clone(), Sign::Zero)).pop()
            });
            last = ends.map_or(last, |end| end.0);
        }
        let values = rules.sample(&last)?;
        first.fix(&[None].into_iter().chain(last.pinned.iter().map(|it| it.at(&values))).collect());
        Some(first)
    }

    /// The earliest and the latest instant of the first move that the later ones allow.
    pub fn instants(&self) -> (Option<Number>, Option<Number>) {
        self.last
            .pinned
            .last()
            .map(|instant| self.last.constraints.ends(instant))
            .unwrap_or_default()
    }
}
