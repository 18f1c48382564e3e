//! A witness for each goal of an interface, and the planner's view of them.

use distinguo_solvers::{Budget, Number};
use rustc_hash::FxHashSet;

use super::automata::Automata;
use super::candidates::{self, Draft, Witness};
use super::search::Explorer;
use super::symbolic;
use super::tester::{Move, Record, Situation, Tester};
use crate::cover::generator::{Candidate, Generator};
use crate::cover::options::{CoverOptions, Selection};
use crate::explore::{GoalId, tolerance};
use crate::ids::IdVec;
use crate::interpreter::Fault;
use crate::model::Model;
use crate::query::Query;
use crate::step::{Step, Stimulus};

/// Moves that the search makes for better witnesses, even if it has one for each goal.
const LEAST_EFFORT: usize = 20_000;
const EFFORT_PER_WORD: usize = 400;

pub(super) struct Witnesses<'w> {
    explorer: Explorer<'w>,
    /// As it was written, and with a running clock.
    models: [&'w Model; 2],
    options: &'w CoverOptions,
    selection: Selection,
    known: Known,
}

struct Known {
    of: IdVec<GoalId, Option<Witness>>,
    /// How many goals have a word to try, and no witness.
    open: usize,
}

impl Known {
    /// Keeps the plan for each of the goals for which no better one is known.
    fn offer(&mut self, goals: &[GoalId], end: &Situation, plan: impl Fn() -> Vec<Move>) {
        let (abnormal, length) = (end.abnormal, end.length);
        for goal in goals {
            let known = &mut self.of[*goal];
            if known.as_ref().is_none_or(|it| (it.abnormal, it.length) > (abnormal, length)) {
                self.open = self.open.saturating_sub(known.is_none().into());
                *known = Some(Witness { plan: plan(), abnormal, length });
            }
        }
    }
}

impl<'w> Witnesses<'w> {
    pub fn new(
        explorer: Explorer<'w>,
        models: [&'w Model; 2],
        options: &'w CoverOptions,
        selection: Selection,
    ) -> Self {
        let (tester, goals) = (explorer.tester, &explorer.tester.automata.goals);
        let open = goals.len() - goals.words.iter().filter(|goal| goal.word.is_none()).count();
        let mut known = Known { of: goals.ids().map(|_| None).collect(), open };
        known.offer(&tester.at_start, &tester.start, Vec::new);
        Self { explorer, models, options, selection, known }
    }

    fn explore(&mut self, from: &Situation, before: &[Move], effort: usize) {
        let mut made = 0;
        self.explorer.search(from, (effort, false), |arrival| {
            self.known.offer(&arrival.record.goals, arrival.situation, || {
                [before, &arrival.plan()].concat()
            });
            made += 1;
            self.known.open == 0 && made >= LEAST_EFFORT
        });
    }

    /// Looks for witnesses that need many constraint inputs, and takes the detours out of them.
    fn gather(&mut self, effort: usize) {
        let Self { explorer, known, .. } = self;
        let (tester, mut found) = (explorer.tester, Vec::new());
        explorer.search(&tester.start, (effort, true), |arrival| {
            let goals = &arrival.record.goals;
            if goals.iter().any(|goal| known.of[*goal].is_none()) {
                let plan = arrival.plan();
                known.offer(goals, arrival.situation, || plan.clone());
                found.push((goals.clone(), plan));
            }
            known.open == 0
        });
        for (mut goals, plan) in found.into_iter().take_while(|_| !explorer.budget.is_spent()) {
            let plan = without_detours(tester, plan);
            if let Some((end, reached)) = tester.after(&tester.start, &plan) {
                goals.retain(|goal| reached.contains(goal));
                known.offer(&goals, &end, || plan.clone());
            }
        }
    }
}

impl Generator for Witnesses<'_> {
    type Test = Vec<Move>;

    const GOALS_IN_A_QUERY: usize = usize::MAX;
    /// The first is short, since the words of the fields may lead on from what it finds.
    const ATTEMPTS: &'static [u32] = &[8, u32::MAX];
    const TOLERANT_ATTEMPTS: &'static [u32] = Self::ATTEMPTS;

    fn goals(&self) -> usize {
        self.known.of.len()
    }

    fn search(&mut self, _: &Budget) {
        let (tester, effort) =
            (self.explorer.tester, LEAST_EFFORT + EFFORT_PER_WORD * self.explorer.words());
        self.explore(&tester.start, &[], effort);
        if self.known.open > 0 && tester.automata.sights.len() > 1 {
            self.gather(effort);
        }
        tracing::info!("the input fields leave {} of {} goals open", self.known.open, self.goals());
    }

    fn is_reached(&self, goal: GoalId) -> bool {
        self.known.of[goal].is_some()
    }

    fn query(
        &self,
        goals: &[GoalId],
        tolerance: &Number,
        budget: &Budget,
    ) -> Option<Query<GoalId>> {
        let (own, [written, timed]) = (self.explorer.tester.automata, self.models);
        let other = (own.tolerance != *tolerance)
            .then(|| Automata::new(written, own.most_abnormal, tolerance));
        let counterpart =
            |goal| other.as_ref().map_or(goal, |it| it.goals.counterpart(&own.goals, goal));
        let asked: Vec<_> = goals.iter().map(|goal| (*goal, counterpart(*goal))).collect();
        symbolic::query(timed, other.as_ref().unwrap_or(own), &asked, budget)
    }

    fn adopt(&mut self, run: &[Stimulus]) {
        let tester = self.explorer.tester;
        let run = tolerance::joined(run.iter().cloned(), &tester.automata.tolerance);
        let plan: Option<Vec<Move>> =
            run.iter().map(|it| Move::of(it, self.models[0].first())).collect();
        if let Some(plan) = plan
            && let Some((end, goals)) = tester.after(&tester.start, &plan)
        {
            self.known.offer(&goals, &end, || plan.clone());
            if self.known.open > 0 {
                self.explore(&end, &plan, LEAST_EFFORT);
            }
        }
    }

    /// In the order of the goals, without those that add nothing.
    fn witnesses(&mut self) -> Vec<Vec<Move>> {
        let (mut covered, mut tests) = (FxHashSet::default(), Vec::new());
        for (goal, witness) in self.known.of.entries() {
            if let Some(witness) = witness.as_ref().filter(|_| !covered.contains(&goal)) {
                let Draft { plan, goals, .. } = candidates::plain(&self.explorer, witness);
                covered.extend(goals);
                tests.push(plan);
            }
        }
        tests
    }

    fn candidates(&mut self, budget: &Budget) -> (Vec<Candidate<Vec<Move>>>, Vec<usize>) {
        let Self { explorer, known, options, .. } = self;
        let drafts = match self.selection {
            Selection::Optimal => candidates::chained(explorer, &known.of, options, budget),
            _ => known.of.iter().flatten().map(|it| candidates::plain(explorer, it)).collect(),
        };
        let candidate =
            |Draft { plan, end, goals }| Candidate { test: plan, steps: end.length, goals };
        (drafts.into_iter().map(candidate).collect(), Vec::new())
    }

    fn replay(&mut self, test: &Vec<Move>) -> Vec<GoalId> {
        Draft::of(self.explorer.tester, test).map_or(Vec::new(), |draft| draft.goals)
    }

    fn steps(&self, test: &Vec<Move>) -> Vec<Step> {
        let (tester, mut record) =
            (self.explorer.tester, Record { goals: Vec::new(), steps: Some(Vec::new()) });
        tester.follow(&mut tester.start.clone(), test, &mut record);
        record.steps.unwrap_or_default()
    }

    fn fault(&self) -> Option<Fault> {
        self.explorer.tester.fault.get().cloned()
    }
}

/// The last move of a plan, the moves that change a state or a variable, and those that first show
/// a constraint input that a later one of these needs. The result may not be allowed.
fn without_detours(tester: &Tester, plan: Vec<Move>) -> Vec<Move> {
    let (mut now, mut effects) = (tester.start.clone(), Vec::new());
    for next in &plan {
        let before = now.clone();
        tester.follow(&mut now, std::slice::from_ref(next), &mut Record::default());
        let mut machines = before.configuration.iter().zip(now.configuration.iter());
        let changes = machines.any(|(old, new)| (old.state, &old.cells) != (new.state, &new.cells));
        let is_new = |sight: &usize| before.seen[*sight].is_none() && now.seen[*sight].is_some();
        effects.push((changes, (0..now.seen.len()).filter(is_new).collect::<Vec<_>>()));
    }
    let (mut kept, mut needed) = (Vec::new(), vec![false; now.seen.len()]);
    for (next, (changes, shown)) in plan.into_iter().zip(effects).rev() {
        if kept.is_empty() || changes || shown.iter().any(|sight| needed[*sight]) {
            if let Move::Send(input, _) = &next {
                let links = &tester.automata.links[*input];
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
    kept
}
