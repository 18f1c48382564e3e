//! Tests to choose from. Each abnormal goal needs a test, so the other goals ride along on those.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::explore::{Explorer, control};
use super::goals::{GoalId, WordGoal};
use super::tester::{Move, Record, Situation, Tester};
use super::ways::{Way, Ways};
use super::words::Sampler;
use crate::error::{Error, Result};
use crate::ids::IdVec;

/// Further passes are made while the candidates cover fewer goals than this, counted with repeats.
const MOST_ENTRIES: usize = 12_000;
const MOST_PASSES: usize = 12;
/// How often a pass tries to fit a goal into the way to another.
const MOST_ATTEMPTS: u8 = 6;
/// How many abnormal inputs are offered as the end of a test that has room for one.
const MOST_ENDINGS: usize = 4;
const MOST_ROUND_TRIPS: usize = 40;
const LEAST_EFFORT: usize = 1_500;

/// A plan that a test may follow.
#[derive(Clone)]
pub(super) struct Candidate {
    pub plan: Vec<Move>,
    pub end: Situation,
    /// In order, each once.
    pub goals: Vec<GoalId>,
}

impl Candidate {
    fn empty(tester: &Tester) -> Self {
        Self { plan: Vec::new(), end: tester.start.clone(), goals: Vec::new() }
    }

    /// The candidate of a plan that was followed before.
    fn of(tester: &Tester, plan: &[Move]) -> Result<Self> {
        let mut candidate = Self::empty(tester);
        candidate.append(tester, plan)?;
        Ok(candidate)
    }

    fn append(&mut self, tester: &Tester, moves: &[Move]) -> Result<()> {
        let mut record = Record::default();
        if !tester.follow(&mut self.end, moves, &mut record)? {
            return Err(Error::Internal("a plan cannot be followed twice".into()));
        }
        self.plan.extend_from_slice(moves);
        self.goals.extend(record.goals);
        self.goals.sort();
        self.goals.dedup();
        Ok(())
    }
}

/// The way to each goal as it is, in the order of the goals.
pub(super) fn plain(explorer: &Explorer, ways: &Ways) -> Result<Vec<Candidate>> {
    let plans = ways.to.iter().filter_map(|way| match way {
        Way::Found { plan, .. } => Some(plan),
        _ => None,
    });
    let revealed = |plan: &Vec<Move>| {
        let mut candidate = Candidate::of(explorer.tester, plan)?;
        reveal(explorer, &mut candidate).map(|()| candidate)
    };
    plans.map(revealed).collect()
}

/// Candidates that together cover every goal that has a way.
pub(super) fn chained(
    explorer: &Explorer,
    ways: &Ways,
    reset_cost: usize,
    seed: u64,
) -> Result<Vec<Candidate>> {
    let tester = explorer.tester;
    let (mut candidates, mut plans) = (Vec::<Candidate>::new(), FxHashSet::default());
    let mut random = fastrand::Rng::with_seed(seed);
    let mut order: Vec<GoalId> = ways.to.ids().collect();
    // Far goals go first, since their ways pass near ones; boundaries, since they bring their class.
    order.sort_by_key(|id| match ways.to[*id] {
        Way::Found { length, .. } => {
            Reverse((length, tester.goals.word(*id).map(|goal| goal.pin.is_some())))
        }
        _ => Reverse((0, None)),
    });
    for number in 0..MOST_PASSES {
        let mut pass = Pass {
            explorer,
            ways,
            reset_cost,
            wanted: ways.to.iter().map(|way| matches!(way, Way::Found { .. })).collect(),
            attempts: ways.to.iter().map(|_| 0).collect(),
            barren: FxHashSet::default(),
            order: &order,
        };
        for candidate in pass.run((number % 2 == 0) == (tester.most_abnormal > 1))? {
            candidates.extend(plans.insert(candidate.plan.clone()).then_some(candidate));
        }
        let entries: usize = candidates.iter().map(|candidate| candidate.goals.len()).sum();
        if entries > MOST_ENTRIES || explorer.budget.is_spent() {
            break;
        }
        if number > 0 {
            random.shuffle(&mut order);
        }
    }
    Ok(candidates)
}

/// One attempt at a small suite.
struct Pass<'p> {
    explorer: &'p Explorer<'p>,
    ways: &'p Ways,
    reset_cost: usize,
    order: &'p [GoalId],
    wanted: IdVec<GoalId, bool>,
    attempts: IdVec<GoalId, u8>,
    /// Where nothing that is wanted was found nearby.
    barren: FxHashSet<u64>,
}

impl Pass<'_> {
    /// An eager pass lengthens each test at once. Otherwise that waits until the ways to all
    /// abnormal goals have taken along what they can for nothing.
    fn run(&mut self, eager: bool) -> Result<Vec<Candidate>> {
        let (tester, mut tests) = (self.explorer.tester, Vec::new());
        for goal in
            self.order.iter().filter(|id| tester.goals.word(**id).is_some_and(|goal| goal.abnormal))
        {
            if let Some(mut test) = self.begin(*goal)? {
                if eager {
                    self.lengthen(&mut test)?;
                }
                tests.push(test);
            }
        }
        tests.iter_mut().try_for_each(|test| self.lengthen(test))?;
        for goal in self.order {
            if let Some(mut test) = self.begin(*goal)? {
                self.lengthen(&mut test)?;
                tests.extend(self.endings(&test)?);
                tests.push(test);
            }
        }
        tests.iter_mut().try_for_each(|test| reveal(self.explorer, test))?;
        Ok(tests)
    }

    fn take(&mut self, test: &Candidate) {
        test.goals.iter().for_each(|goal| self.wanted[*goal] = false);
    }

    /// The way to a goal that is still wanted, with its words changed to cover more on the way.
    fn begin(&mut self, goal: GoalId) -> Result<Option<Candidate>> {
        let (tester, Way::Found { plan, .. }, true) =
            (self.explorer.tester, &self.ways.to[goal], self.wanted[goal])
        else {
            return Ok(None);
        };
        let mut test = Candidate::of(tester, plan)?;
        let is_met = |test: &Candidate, goal: &GoalId| test.goals.binary_search(goal).is_ok();
        for position in 0..plan.len() {
            let Move::Send(input, _) = plan[position] else { continue };
            for (id, other) in tester.goals.of_input(input).filter(|(_, other)| !other.abnormal) {
                if !self.wanted[id] || is_met(&test, &id) || self.attempts[id] == MOST_ATTEMPTS {
                    continue;
                }
                let mut plan = test.plan.clone();
                if let Move::Send(_, word) = &mut plan[position] {
                    let signal = &tester.signals[input];
                    match &other.pin {
                        Some((axis, value)) => word[*axis] = value.clone(),
                        None => Sampler::new(signal).move_into(&signal.classes[other.class], word),
                    }
                }
                let (mut end, mut record) = (tester.start.clone(), Record::default());
                let is_allowed = tester.follow(&mut end, &plan, &mut record)?;
                record.goals.sort();
                record.goals.dedup();
                let changed = Candidate { plan, end, goals: record.goals };
                let keeps = |goal: &GoalId| !self.wanted[*goal] || is_met(&changed, goal);
                if is_allowed && is_met(&changed, &id) && test.goals.iter().all(keeps) {
                    test = changed;
                } else if !test.goals.iter().any(|met| self.competes(*met, id)) {
                    self.attempts[id] += 1;
                }
            }
        }
        self.take(&test);
        Ok(Some(test))
    }

    /// Whether a wanted goal is about the same input as another, and so may have taken its place.
    fn competes(&self, goal: GoalId, other: GoalId) -> bool {
        let input = |id| self.explorer.tester.goals.word(id).map(|goal| goal.input);
        self.wanted[goal] && input(goal) == input(other)
    }

    /// Goes on to wanted goals, while that costs less than a test of their own.
    fn lengthen(&mut self, test: &mut Candidate) -> Result<()> {
        while !test.end.ended && self.wanted.contains(&true) {
            let (stays, mut moves) = self.next_word(&test.end)?.unzip();
            if stays != Some(true) && !self.barren.contains(&control(&test.end)) {
                moves = match self.round_trip(&test.end)?.or(moves) {
                    None => self.nearby(&test.end)?,
                    found => found,
                };
            }
            let Some(moves) = moves else {
                self.barren.insert(control(&test.end));
                break;
            };
            test.append(self.explorer.tester, &moves)?;
            self.take(test);
        }
        Ok(())
    }

    /// The way to a wanted goal, if it also works from here, and comes back.
    fn round_trip(&self, from: &Situation) -> Result<Option<Vec<Move>>> {
        let tester = self.explorer.tester;
        let is_here = |id: &&GoalId| {
            let fits = |goal: &WordGoal| !goal.abnormal && goal.states.contains(&from.state());
            self.wanted[**id] && tester.goals.word(**id).is_some_and(fits)
        };
        for id in self.order.iter().filter(is_here).take(MOST_ROUND_TRIPS) {
            let Way::Found { plan, .. } = &self.ways.to[*id] else { continue };
            let (mut end, mut record) = (from.clone(), Record::default());
            if tester.follow(&mut end, plan, &mut record)?
                && record.goals.contains(id)
                && control(&end) == control(from)
            {
                return Ok(Some(plan.clone()));
            }
        }
        Ok(None)
    }

    /// A word that covers a wanted goal at once, and as many others as can be had with it. Words
    /// that keep the model in its states are preferred, since they lose nothing; the flag says so.
    fn next_word(&self, from: &Situation) -> Result<Option<(bool, Vec<Move>)>> {
        let (tester, mut best) = (self.explorer.tester, None);
        let gain = |send: &Move| -> Result<Option<(bool, bool, usize)>> {
            let (mut end, mut record) = (from.clone(), Record::default());
            let is_allowed = tester.follow(&mut end, std::slice::from_ref(send), &mut record)?;
            let gain = record.goals.iter().filter(|goal| self.wanted[**goal]).count();
            Ok((is_allowed && gain > 0).then(|| (!end.ended, control(&end) == control(from), gain)))
        };
        for id in self.order.iter().filter(|id| self.wanted[**id]) {
            let Some(goal) = tester.goals.word(*id) else { continue };
            let is_due = tester.is_released(from, goal.input, goal.class)
                && goal.states.contains(&from.state());
            let Some(mut word) = goal.word.clone().filter(|_| is_due) else { continue };
            let Some(mut score) = gain(&Move::Send(goal.input, word.clone()))? else { continue };
            let others = tester
                .goals
                .of_input(goal.input)
                .filter(|(id, other)| self.wanted[*id] && !other.abnormal);
            for (axis, value) in others.filter_map(|(_, other)| other.pin.as_ref()) {
                let mut changed = word.clone();
                changed[*axis] = value.clone();
                if let Some(better) =
                    gain(&Move::Send(goal.input, changed.clone()))?.filter(|new| *new > score)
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
        Ok(best.map(|(score, moves)| (score.0 && score.1, moves)))
    }

    fn nearby(&self, from: &Situation) -> Result<Option<Vec<Move>>> {
        let mut found = None;
        self.explorer.search(from, LEAST_EFFORT + self.explorer.words(), |arrival| {
            let cost = arrival.situation.length - from.length;
            let pays = |goal: &GoalId| {
                matches!(self.ways.to[*goal], Way::Found { length, .. } if cost <= length + self.reset_cost)
            };
            if arrival.record.goals.iter().any(|goal| self.wanted[*goal] && pays(goal)) {
                found = Some(arrival.plan());
            }
            found.is_some()
        })?;
        Ok(found)
    }

    /// The test with an abnormal input at its end, which can then stand in for another test.
    fn endings(&self, test: &Candidate) -> Result<Vec<Candidate>> {
        let (tester, mut endings) = (self.explorer.tester, Vec::new());
        if !test.end.ended && test.end.abnormal < tester.most_abnormal {
            self.explorer.search(&test.end, LEAST_EFFORT, |arrival| {
                let is_abnormal =
                    |id: &GoalId| tester.goals.word(*id).is_some_and(|goal| goal.abnormal);
                endings
                    .extend(arrival.record.goals.iter().any(is_abnormal).then(|| arrival.plan()));
                endings.len() == MOST_ENDINGS
            })?;
        }
        let ended = |moves: &Vec<Move>| {
            let mut test = test.clone();
            test.append(tester, moves).map(|()| test)
        };
        endings.iter().map(ended).collect()
    }
}

/// If the model takes an abnormal input in silence, the test would pass an implementation that
/// acts on it in silence. So the test goes on to an output: if it can, by the same signal.
fn reveal(explorer: &Explorer, test: &mut Candidate) -> Result<()> {
    if test.end.ended || !test.end.unanswered {
        return Ok(());
    }
    let (tester, mut found) = (explorer.tester, None);
    let answers = |end: &Situation| !end.unanswered && end.abnormal == test.end.abnormal;
    if let Some(Move::Send(input, _)) = test.plan.last() {
        for (_, send) in &explorer.fields[*input] {
            let (mut end, moves) = (test.end.clone(), std::slice::from_ref(send));
            if tester.follow(&mut end, moves, &mut Record::default())? && answers(&end) {
                return test.append(tester, moves);
            }
        }
    }
    explorer.search(&test.end, LEAST_EFFORT / 5, |arrival| {
        found = answers(arrival.situation).then(|| arrival.plan());
        found.is_some()
    })?;
    found.map_or(Ok(()), |moves| test.append(tester, &moves))
}
