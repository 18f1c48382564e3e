//! What the tests of an adaptive run have found out about each goal.

use schemars::JsonSchema;
use serde::Serialize;

use crate::cover::{Goals, Prospect};
use crate::explore::GoalId;
use crate::ids::IdVec;
use crate::step::Step;
use crate::track::Plan;

/// How often a goal is headed for before it is given up.
const TRIES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Missed {
    /// No test got there: the steps ran out, a failure was in the way, or no way was found.
    NotReached,
    /// Tests headed for it, and each time the implementation did something else that is allowed.
    NeverChosen,
    /// It may have been reached, but the answers did not tell.
    NotSeen,
    /// It is proved that no run reaches it.
    Infeasible,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct MissedGoal {
    pub fate: Missed,
    pub file: String,
    pub line: usize,
    /// What it is, in words that may change between releases.
    pub description: String,
}

/// The goals of an adaptive run.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Coverage {
    /// All goals, or those that the suite heads for or has reached.
    pub goals: usize,
    /// Those that were seen to be reached.
    pub covered: usize,
    pub missed: Vec<MissedGoal>,
}

#[derive(Clone, Default)]
struct Entry {
    is_covered: bool,
    is_infeasible: bool,
    tries: usize,
    fate: Option<Missed>,
    /// No test of the suite heads for it.
    is_foreign: bool,
}

pub(super) struct Ledger {
    entries: IdVec<GoalId, Entry>,
    /// Steps that the proof engine found, each for a goal that the planner missed.
    pub witnesses: Vec<(GoalId, Vec<Step>)>,
    /// Plans from the start that no test has followed yet.
    pub plans: Vec<Plan>,
}

impl Ledger {
    /// In the run of a suite, a goal counts once a test [aims](Self::aim) at it.
    pub fn new(goals: &Goals, is_suite: bool) -> Self {
        Self {
            entries: goals
                .all()
                .map(|_| Entry { is_foreign: is_suite, ..Entry::default() })
                .collect(),
            witnesses: Vec::new(),
            plans: Vec::new(),
        }
    }

    /// The goals that a step may still be seen to reach.
    pub fn open(&self) -> Vec<GoalId> {
        self.entries
            .entries()
            .filter(|(_, it)| !it.is_covered && !it.is_infeasible)
            .map(|it| it.0)
            .collect()
    }

    /// Whether it is still worth heading for.
    pub fn wants(&self, goal: GoalId) -> bool {
        let entry = &self.entries[goal];
        !entry.is_covered && entry.tries < TRIES
    }

    pub fn cover(&mut self, goals: impl IntoIterator<Item = GoalId>) {
        goals.into_iter().for_each(|goal| self.entries[goal].is_covered = true);
    }

    pub fn aim(&mut self, goals: &[GoalId]) {
        goals.iter().for_each(|goal| self.entries[*goal].is_foreign = false);
    }

    /// A plan for the goal has ended without it.
    pub fn miss(&mut self, goal: GoalId, fate: Missed) {
        self.entries[goal].tries += 1;
        self.entries[goal].fate = self.entries[goal].fate.max(Some(fate));
    }

    pub fn give_up(&mut self, goal: GoalId) {
        self.entries[goal].tries = TRIES;
    }

    pub fn note(&mut self, goal: GoalId, prospect: Prospect) {
        match prospect {
            Prospect::Infeasible => self.entries[goal].is_infeasible = true,
            Prospect::Reachable(steps) => self.witnesses.push((goal, steps)),
            Prospect::Open => {}
        }
    }

    pub fn coverage(&self, goals: &Goals) -> Coverage {
        let missed = |(goal, entry): (GoalId, &Entry)| {
            let fate = match entry {
                Entry { is_covered: true, .. } | Entry { is_foreign: true, .. } => return None,
                Entry { is_infeasible: true, .. } => Missed::Infeasible,
                Entry { fate: Some(fate), .. } if goals.marked.has_choices() => *fate,
                _ => Missed::NotReached,
            };
            let (file, line, description) = goals.describe(goal);
            Some(MissedGoal { fate, file, line, description })
        };
        let mut missed: Vec<MissedGoal> = self.entries.entries().filter_map(missed).collect();
        missed.sort_by_key(|it| (it.fate, it.line));
        let covered = self.entries.iter().filter(|it| it.is_covered).count();
        Coverage { goals: covered + missed.len(), covered, missed }
    }
}
