//! For each goal, a way through the controller to it, or a proof that there is none.

use distinguo_solvers::Budget;
use distinguo_solvers::reach::{Outcome, TargetId, solve, tidy};

use super::explore::Explorer;
use super::goals::GoalId;
use super::symbolic;
use super::tester::{Move, Record, Situation, Tester};
use crate::error::{Error, Result};
use crate::ids::IdVec;
use crate::verify::Options;

/// Moves that the search makes for better ways, even if it has one to each goal.
const LEAST_EFFORT: usize = 20_000;
const EFFORT_PER_WORD: usize = 400;
/// The solver's first attempt is short, since the fields may lead on from what it finds.
const QUICK_ROUNDS: u32 = 8;

#[derive(Clone, Debug)]
pub(super) enum Way {
    Found { plan: Vec<Move>, abnormal: usize, length: usize },
    Impossible,
    Open,
}

pub(super) struct Ways {
    pub to: IdVec<GoalId, Way>,
    open: usize,
}

impl Ways {
    pub fn find(explorer: &Explorer, options: &Options) -> Result<Self> {
        let (tester, budget) = (explorer.tester, explorer.budget);
        let way = |id| match tester.goals.word(id) {
            Some(goal) if goal.word.is_none() => Way::Impossible,
            _ => Way::Open,
        };
        let to: IdVec<GoalId, Way> = tester.goals.ids().map(way).collect();
        let mut ways = Self { open: to.iter().filter(|way| matches!(way, Way::Open)).count(), to };
        let effort = LEAST_EFFORT + EFFORT_PER_WORD * explorer.words();
        ways.explore(explorer, &tester.start, &[], effort)?;
        if ways.open > 0 && tester.sights.len() > 1 {
            ways.gather(explorer, effort)?;
        }
        tracing::info!("the input fields leave {} of {} goals open", ways.open, ways.to.len());
        let solving = budget.within(budget.remaining() / 5 * 4);
        for (end, plan) in ways.solve(explorer, options, &solving, QUICK_ROUNDS)? {
            if ways.open > 0 {
                ways.explore(explorer, &end, &plan, LEAST_EFFORT)?;
            }
        }
        ways.solve(explorer, options, &solving, u32::MAX)?;
        Ok(ways)
    }

    /// Keeps the plan for each of the goals to which no better way is known.
    fn offer(&mut self, goals: &[GoalId], end: &Situation, plan: impl Fn() -> Vec<Move>) {
        for goal in goals {
            match self.to[*goal] {
                Way::Found { abnormal, length, .. }
                    if (abnormal, length) > (end.abnormal, end.length) => {}
                Way::Open => self.open -= 1,
                _ => continue,
            }
            self.to[*goal] =
                Way::Found { plan: plan(), abnormal: end.abnormal, length: end.length };
        }
    }

    fn explore(
        &mut self,
        explorer: &Explorer,
        from: &Situation,
        before: &[Move],
        effort: usize,
    ) -> Result<()> {
        let mut made = 0;
        explorer.search(from, effort, |arrival| {
            self.offer(&arrival.record.goals, arrival.situation, || {
                [before, &arrival.plan()].concat()
            });
            made += 1;
            self.open == 0 && made >= LEAST_EFFORT
        })
    }

    /// Looks for ways that need many constraint inputs, and takes the detours out of them.
    fn gather(&mut self, explorer: &Explorer, effort: usize) -> Result<()> {
        let (tester, mut found) = (explorer.tester, Vec::new());
        explorer.search_thoroughly(effort, |arrival| {
            let goals = &arrival.record.goals;
            if goals.iter().any(|goal| matches!(self.to[*goal], Way::Open)) {
                let plan = arrival.plan();
                self.offer(goals, arrival.situation, || plan.clone());
                found.push((goals.clone(), plan));
            }
            self.open == 0
        })?;
        for (mut goals, plan) in found.into_iter().take_while(|_| !explorer.budget.is_spent()) {
            let plan = without_detours(tester, plan)?;
            let (mut end, mut record) = (tester.start.clone(), Record::default());
            if tester.follow(&mut end, &plan, &mut record)? {
                goals.retain(|goal| record.goals.contains(goal));
                self.offer(&goals, &end, || plan.clone());
            }
        }
        Ok(())
    }

    /// Asks the solver about the open goals. Returns its ways, each with where it ends.
    fn solve(
        &mut self,
        explorer: &Explorer,
        options: &Options,
        budget: &Budget,
        rounds: u32,
    ) -> Result<Vec<(Situation, Vec<Move>)>> {
        let tester = explorer.tester;
        let open: Vec<GoalId> =
            self.to.ids().filter(|id| matches!(self.to[*id], Way::Open)).collect();
        if open.is_empty() || budget.is_spent() {
            return Ok(Vec::new());
        }
        let Some(system) = symbolic::encode(tester, &open, budget) else { return Ok(Vec::new()) };
        let mut search = options.search(budget);
        search.rounds = rounds;
        let (mut witnesses, mut found) = (Vec::new(), Vec::new());
        for (target, outcome) in solve(&system, &search).outcomes.into_iter().enumerate() {
            match outcome {
                Outcome::Reached(witness) => witnesses.push((TargetId(target), witness)),
                Outcome::Unreachable(_) => {
                    self.to[open[target]] = Way::Impossible;
                    self.open -= 1;
                }
                Outcome::Unknown => {}
            }
        }
        tidy(&system, &mut witnesses);
        for (target, witness) in &witnesses {
            let plan = symbolic::decode(tester, witness);
            let (mut end, mut record) = (tester.start.clone(), Record::default());
            if !tester.follow(&mut end, &plan, &mut record)?
                || !record.goals.contains(&open[target.0])
            {
                // The solver does not see to it that a last wait ends clear of timeouts.
                if !tester.tolerance.is_zero() {
                    continue;
                }
                return Err(Error::Internal(
                    "the interpreter does not confirm a way to a goal".into(),
                ));
            }
            self.offer(&record.goals, &end, || plan.clone());
            found.push((end, plan));
        }
        tracing::info!("the solver leaves {} goals open", self.open);
        Ok(found)
    }
}

/// The last move of a plan, the moves that change a state or a variable, and those that first show
/// a constraint input that a later one of these needs. The result may not be allowed.
fn without_detours(tester: &Tester, plan: Vec<Move>) -> Result<Vec<Move>> {
    let (mut now, mut effects) = (tester.start.clone(), Vec::new());
    for next in &plan {
        let before = now.clone();
        tester.follow(&mut now, std::slice::from_ref(next), &mut Record::default())?;
        let mut machines = before.configuration.iter().zip(now.configuration.iter());
        let changes = machines.any(|(old, new)| (old.state, &old.cells) != (new.state, &new.cells));
        let is_new = |sight: &usize| before.seen[*sight].is_none() && now.seen[*sight].is_some();
        effects.push((changes, (0..now.seen.len()).filter(is_new).collect::<Vec<_>>()));
    }
    let (mut kept, mut needed) = (Vec::new(), vec![false; now.seen.len()]);
    for (next, (changes, shown)) in plan.into_iter().zip(effects).rev() {
        if kept.is_empty() || changes || shown.iter().any(|sight| needed[*sight]) {
            if let Move::Send(input, _) = &next {
                let links = &tester.links[*input];
                links
                    .needs
                    .iter()
                    .flatten()
                    .chain(&links.since)
                    .for_each(|sight| needed[*sight] = true);
            }
            kept.push(next);
        }
    }
    kept.reverse();
    Ok(kept)
}
