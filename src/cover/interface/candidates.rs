//! Tests to choose from. Each abnormal goal needs a test, so the other goals ride along on those.

use std::cmp::Reverse;

use distinguo_solvers::Budget;
use rustc_hash::FxHashSet;

use super::goals::{Goals, WordGoal};
use super::search::{Explorer, control};
use super::tester::{Move, Situation, Tester};
use super::words::Sampler;
use crate::cover::options::CoverOptions;
use crate::explore::GoalId;
use crate::ids::IdVec;

/// Further passes are made while the candidates cover fewer goals than this, counted with repeats.
const MOST_ENTRIES: usize = 12_000;
const MOST_PASSES: usize = 12;
/// How often a pass tries to fit a goal into the witness of another.
const MOST_ATTEMPTS: u8 = 6;
/// How many abnormal inputs are offered as the end of a test that has room for one.
const MOST_ENDINGS: usize = 4;
const MOST_ROUND_TRIPS: usize = 40;
const LEAST_EFFORT: usize = 1_500;

/// The best plan that is known for a goal.
#[derive(Clone, Debug)]
pub(super) struct Witness {
    pub plan: Vec<Move>,
    pub abnormal: usize,
    pub length: usize,
}

/// A plan that a test may follow.
#[derive(Clone)]
pub(super) struct Draft {
    pub plan: Vec<Move>,
    pub end: Situation,
    /// In order, each once.
    pub goals: Vec<GoalId>,
}

impl Draft {
    /// `None` if a test may not follow the plan.
    pub fn of(tester: &Tester, plan: &[Move]) -> Option<Self> {
        let mut draft = Self::empty(tester);
        draft.append(tester, plan).then_some(draft)
    }

    fn empty(tester: &Tester) -> Self {
        Self { plan: Vec::new(), end: tester.start.clone(), goals: tester.at_start.clone() }
    }

    /// Moves that a test may not make change nothing.
    fn append(&mut self, tester: &Tester, moves: &[Move]) -> bool {
        let Some((end, goals)) = tester.after(&self.end, moves) else { return false };
        self.end = end;
        self.plan.extend_from_slice(moves);
        self.goals.extend(goals);
        self.goals.sort();
        self.goals.dedup();
        true
    }

    fn meets(&self, goal: &GoalId) -> bool {
        self.goals.binary_search(goal).is_ok()
    }
}

/// A witness as a test of its own.
pub(super) fn plain(explorer: &Explorer, witness: &Witness) -> Draft {
    let mut draft = Draft::empty(explorer.tester);
    draft.append(explorer.tester, &witness.plan);
    reveal(explorer, &mut draft);
    draft
}

/// Tests that together cover every goal that has a witness.
pub(super) fn chained(
    explorer: &Explorer,
    witnesses: &IdVec<GoalId, Option<Witness>>,
    options: &CoverOptions,
    budget: &Budget,
) -> Vec<Draft> {
    let automata = explorer.tester.automata;
    let (mut drafts, mut plans) = (Vec::<Draft>::new(), FxHashSet::default());
    let mut random = fastrand::Rng::with_seed(options.search.seed);
    let mut order: Vec<GoalId> = witnesses.ids().collect();
    // Far goals go first, since their witnesses pass near ones; boundaries, since they bring their class.
    let is_boundary = |id| automata.goals.word(id).map(|goal| goal.pin.is_some());
    order.sort_by_key(|id| {
        Reverse(witnesses[*id].as_ref().map_or((0, None), |it| (it.length, is_boundary(*id))))
    });
    for number in 0..MOST_PASSES {
        let mut pass = Pass {
            explorer,
            goals: &automata.goals,
            witnesses,
            reset_cost: options.reset_cost as usize,
            wanted: witnesses.iter().map(Option::is_some).collect(),
            attempts: witnesses.iter().map(|_| 0).collect(),
            barren: FxHashSet::default(),
            order: &order,
        };
        let found = pass.run((number % 2 == 0) == (automata.most_abnormal > 1));
        drafts.extend(found.into_iter().filter(|draft| plans.insert(draft.plan.clone())));
        let entries: usize = drafts.iter().map(|draft| draft.goals.len()).sum();
        if entries > MOST_ENTRIES || budget.is_spent() {
            break;
        }
        if number > 0 {
            random.shuffle(&mut order);
        }
    }
    drafts
}

/// One attempt at a small suite.
struct Pass<'p> {
    explorer: &'p Explorer<'p>,
    goals: &'p Goals,
    witnesses: &'p IdVec<GoalId, Option<Witness>>,
    reset_cost: usize,
    order: &'p [GoalId],
    wanted: IdVec<GoalId, bool>,
    attempts: IdVec<GoalId, u8>,
    /// Where nothing that is wanted was found nearby.
    barren: FxHashSet<u64>,
}

impl Pass<'_> {
    /// An eager pass lengthens each test at once. Otherwise that waits until the witnesses of all
    /// abnormal goals have taken along what they can for nothing.
    fn run(&mut self, eager: bool) -> Vec<Draft> {
        let (goals, mut tests) = (self.goals, Vec::new());
        for goal in self.order.iter().filter(|id| goals.is_abnormal(**id)) {
            if let Some(mut test) = self.begin(*goal) {
                if eager {
                    self.lengthen(&mut test);
                }
                tests.push(test);
            }
        }
        tests.iter_mut().for_each(|test| self.lengthen(test));
        for goal in self.order {
            if let Some(mut test) = self.begin(*goal) {
                self.lengthen(&mut test);
                tests.extend(self.endings(&test));
                tests.push(test);
            }
        }
        tests.iter_mut().for_each(|test| reveal(self.explorer, test));
        tests
    }

    fn take(&mut self, test: &Draft) {
        test.goals.iter().for_each(|goal| self.wanted[*goal] = false);
    }

    /// The witness of a goal that is still wanted, with its words changed to cover more.
    fn begin(&mut self, goal: GoalId) -> Option<Draft> {
        let (tester, plan) = (
            self.explorer.tester,
            &self.witnesses[goal].as_ref().filter(|_| self.wanted[goal])?.plan,
        );
        let mut test = Draft::of(tester, plan)?;
        for position in 0..plan.len() {
            let Move::Send(input, _) = plan[position] else { continue };
            for (id, other) in self.goals.of_input(input).filter(|(_, other)| !other.abnormal) {
                if !self.wanted[id] || test.meets(&id) || self.attempts[id] == MOST_ATTEMPTS {
                    continue;
                }
                let mut plan = test.plan.clone();
                if let Move::Send(_, word) = &mut plan[position] {
                    let signal = &tester.automata.signals[input];
                    match &other.pin {
                        Some((axis, value)) => word[*axis] = value.clone(),
                        None => Sampler::new(signal).move_into(&signal.classes[other.class], word),
                    }
                }
                let keeps = |new: &Draft| {
                    test.goals.iter().all(|goal| !self.wanted[*goal] || new.meets(goal))
                };
                match Draft::of(tester, &plan).filter(|new| new.meets(&id) && keeps(new)) {
                    Some(changed) => test = changed,
                    None if test.goals.iter().any(|met| self.competes(*met, id)) => {}
                    None => self.attempts[id] += 1,
                }
            }
        }
        self.take(&test);
        Some(test)
    }

    /// Whether a wanted goal is about the same input as another, and so may have taken its place.
    fn competes(&self, goal: GoalId, other: GoalId) -> bool {
        let input = |id| self.goals.word(id).map(|goal| goal.input);
        self.wanted[goal] && input(goal) == input(other)
    }

    /// Goes on to wanted goals, while that costs less than a test of their own.
    fn lengthen(&mut self, test: &mut Draft) {
        while !test.end.ended && self.wanted.contains(&true) {
            let (stays, mut moves) = self.next_word(&test.end).unzip();
            if stays != Some(true) && !self.barren.contains(&control(&test.end)) {
                moves = self.round_trip(&test.end).or(moves).or_else(|| self.nearby(&test.end));
            }
            if !moves.is_some_and(|moves| test.append(self.explorer.tester, &moves)) {
                self.barren.insert(control(&test.end));
                break;
            }
            self.take(test);
        }
    }

    /// The witness of a wanted goal, if it also works from here, and comes back.
    fn round_trip(&self, from: &Situation) -> Option<Vec<Move>> {
        let fits = |goal: &WordGoal| !goal.abnormal && goal.states.contains(&from.state());
        let is_here = |id: &&GoalId| self.wanted[**id] && self.goals.word(**id).is_some_and(fits);
        self.order.iter().filter(is_here).take(MOST_ROUND_TRIPS).find_map(|id| {
            let plan = &self.witnesses[*id].as_ref()?.plan;
            let (end, goals) = self.explorer.tester.after(from, plan)?;
            (goals.contains(id) && control(&end) == control(from)).then(|| plan.clone())
        })
    }

    /// A word that covers a wanted goal at once, and as many others as can be had with it. Words
    /// that keep the model in its states are preferred, since they lose nothing; the flag says so.
    fn next_word(&self, from: &Situation) -> Option<(bool, Vec<Move>)> {
        let (tester, mut best) = (self.explorer.tester, None);
        let gain = |send: Move| {
            let (end, goals) = tester.after(from, &[send])?;
            let gain = goals.iter().filter(|goal| self.wanted[**goal]).count();
            (gain > 0).then(|| (!end.ended, control(&end) == control(from), gain))
        };
        for goal in
            self.order.iter().filter(|id| self.wanted[**id]).filter_map(|id| self.goals.word(*id))
        {
            let is_due = tester.is_released(from, goal.input, goal.class)
                && goal.states.contains(&from.state());
            let Some(mut word) = goal.word.as_ref().filter(|_| is_due).cloned() else { continue };
            let Some(mut score) = gain(Move::Send(goal.input, word.clone())) else { continue };
            let others = self
                .goals
                .of_input(goal.input)
                .filter(|(id, other)| self.wanted[*id] && !other.abnormal);
            for (axis, value) in others.filter_map(|(_, other)| other.pin.as_ref()) {
                let mut changed = word.clone();
                changed[*axis] = value.clone();
                if let Some(better) =
                    gain(Move::Send(goal.input, changed.clone())).filter(|new| *new > score)
                {
                    (word, score) = (changed, better);
                }
            }
            if best.as_ref().is_none_or(|(best, _)| score > *best) {
                best = Some((score, vec![Move::Send(goal.input, word)]));
            }
            if score.0 && score.1 {
                break;
            }
        }
        best.map(|(score, moves)| (score.0 && score.1, moves))
    }

    fn nearby(&self, from: &Situation) -> Option<Vec<Move>> {
        let mut found = None;
        self.explorer.search(from, (LEAST_EFFORT + self.explorer.words(), false), |arrival| {
            let cost = arrival.situation.length - from.length;
            let pays = |goal: &GoalId| {
                self.witnesses[*goal].as_ref().is_some_and(|it| cost <= it.length + self.reset_cost)
            };
            found = arrival
                .record
                .goals
                .iter()
                .any(|goal| self.wanted[*goal] && pays(goal))
                .then(|| arrival.plan());
            found.is_some()
        });
        found
    }

    /// The test with an abnormal input at its end, which can then stand in for another test.
    fn endings(&self, test: &Draft) -> Vec<Draft> {
        let (tester, mut endings) = (self.explorer.tester, Vec::new());
        if !test.end.ended && test.end.abnormal < tester.automata.most_abnormal {
            self.explorer.search(&test.end, (LEAST_EFFORT, false), |arrival| {
                if arrival.record.goals.iter().any(|id| self.goals.is_abnormal(*id)) {
                    let mut ended = test.clone();
                    ended.append(tester, &arrival.plan());
                    endings.push(ended);
                }
                endings.len() == MOST_ENDINGS
            });
        }
        endings
    }
}

/// If the model takes an abnormal input in silence, the test would pass an implementation that
/// acts on it in silence. So the test goes on to an output: if it can, by the same signal.
fn reveal(explorer: &Explorer, test: &mut Draft) {
    if test.end.ended || !test.end.unanswered {
        return;
    }
    let answers = |end: &Situation| !end.unanswered && end.abnormal == test.end.abnormal;
    let same_signal = match test.plan.last() {
        Some(Move::Send(input, _)) => &explorer.fields[*input][..],
        _ => &[],
    };
    let mut sends = same_signal.iter().map(|(_, send)| vec![send.clone()]);
    let mut found = sends
        .find(|moves| explorer.tester.after(&test.end, moves).is_some_and(|it| answers(&it.0)));
    if found.is_none() {
        explorer.search(&test.end, (LEAST_EFFORT / 5, false), |arrival| {
            found = answers(arrival.situation).then(|| arrival.plan());
            found.is_some()
        });
    }
    test.append(explorer.tester, &found.unwrap_or_default());
}
