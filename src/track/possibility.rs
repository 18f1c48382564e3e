//! Configurations in which some values and instants are hidden.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use distinguo_solvers::Number;
use rustc_hash::{FxHashMap, FxHasher};

use super::constraints::{Constraints, Kind};
use super::linear::{Hidden, Linear};
use super::solver::Values;
use crate::explore::GoalId;
use crate::ids::IdVec;
use crate::model::{ComponentId, OutputId, StateId};

/// One machine. Its times are instants, so that waiting changes none of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Part {
    pub state: StateId,
    pub cells: Rc<Vec<Linear>>,
    /// When the state clock was 0; itself 0 in a state that does not read the clock.
    pub entered: Linear,
    /// When each timer fires, and last `after`.
    pub timeouts: Vec<Option<Linear>>,
}

/// An output that was emitted, and not yet seen.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Owed {
    pub output: OutputId,
    pub cells: Vec<Linear>,
    /// It is in one `unordered` block with the output before it.
    pub may_overtake: bool,
}

/// The configurations that some constraints allow.
#[derive(Clone, Debug)]
pub(super) struct Possibility {
    pub parts: IdVec<ComponentId, Part>,
    /// The instant of the latest step or event.
    pub now: Linear,
    pub owed: Vec<Owed>,
    pub constraints: Rc<Constraints>,
    /// Values that a caller wants numbers for later.
    pub pinned: Vec<Linear>,
    /// Goals that every run to here has passed, and that are not yet known to be covered.
    pub passed: Vec<GoalId>,
    /// Goals that only some of those runs have passed.
    pub doubtful: Vec<GoalId>,
}

impl Possibility {
    fn values(&self) -> impl Iterator<Item = &Linear> {
        let own = self.parts.iter().flat_map(|it| {
            it.cells.iter().chain([&it.entered]).chain(it.timeouts.iter().flatten())
        });
        own.chain([&self.now]).chain(self.owed.iter().flat_map(|it| &it.cells)).chain(&self.pinned)
    }

    fn replace(&mut self, new: impl Fn(Hidden) -> Result<Hidden, Number>) {
        for Part { cells, entered, timeouts, .. } in self.parts.iter_mut() {
            if cells.iter().any(|cell| cell.known().is_none()) {
                Rc::make_mut(cells).iter_mut().for_each(|cell| cell.replace(&new));
            }
            timeouts.iter_mut().flatten().chain([entered]).for_each(|time| time.replace(&new));
        }
        let owed = self.owed.iter_mut().flat_map(|it| &mut it.cells);
        owed.chain([&mut self.now]).chain(&mut self.pinned).for_each(|value| value.replace(&new));
    }

    /// Puts in what is fixed, forgets what nothing depends on, and numbers the rest in the order of
    /// use. With `keeps_reals`, an instant stays hidden even if it is fixed, so that it can still
    /// join a stretch of time.
    pub fn tidy(&mut self, keeps_reals: bool) {
        if self.constraints.kinds.len() == 1 {
            return;
        }
        self.join_summands();
        let all = self.constraints.simplified().map_or_else(|| self.constraints.clone(), Rc::new);
        let fixed = |hidden| {
            all.zone.value(hidden).filter(|_| !keeps_reals || all.kinds[hidden] != Kind::Real)
        };
        let mut kept = vec![0];
        for (hidden, _) in self.values().flat_map(Linear::parts) {
            kept.extend((!kept.contains(hidden) && fixed(*hidden).is_none()).then_some(*hidden));
        }
        if kept.iter().copied().eq(0..all.kinds.len()) {
            self.constraints = all;
            return;
        }
        self.constraints = all.keeping(&mut kept).into();
        self.replace(|hidden| match fixed(hidden) {
            Some(value) => Err(value.clone()),
            None => Ok(kept.iter().position(|it| *it == hidden).unwrap_or_default()),
        });
    }

    /// Two integers that occur only in one sum become one, so a hidden total does not grow.
    fn join_summands(&mut self) {
        let constraints = &self.constraints;
        let is_private = |(hidden, _): &&(Hidden, Number)| {
            let uses = self
                .values()
                .chain(constraints.rest.iter().map(|it| &it.0))
                .filter(|it| it.mentions(*hidden));
            constraints.kinds[*hidden] == Kind::Integer
                && constraints.zone.is_independent(*hidden)
                && uses.count() == 1
        };
        let pair = |sum: &Linear| {
            let mut private = sum.parts().iter().filter(is_private);
            let (first, by) = private.next()?.clone();
            let (second, other) = private.find(|part| part.1.abs() == by.abs())?;
            Some((first, *second, other.checked_div(&by)?))
        };
        let Some((first, second, sign)) =
            self.values().filter(|it| it.parts().len() > 1).find_map(pair)
        else {
            return;
        };
        let (low, high) =
            constraints.ends(&(&Linear::hidden(first) + &Linear::hidden(second).times(&sign)));
        let joint = constraints.kinds.len();
        self.constraints = constraints.extended(Kind::Integer, low.as_ref(), high.as_ref()).into();
        self.replace(|hidden| match hidden {
            _ if hidden == second => Err(Number::ZERO),
            _ => Ok(if hidden == first { joint } else { hidden }),
        });
        self.join_summands();
    }

    /// The one configuration with these values.
    pub fn fix(&mut self, values: &Values) {
        self.replace(|hidden| Err(values[hidden].clone().unwrap_or_default()));
        self.constraints = Rc::default();
    }

    /// The positions of the outputs that may be seen next.
    pub fn next_owed(&self) -> std::ops::Range<usize> {
        0..self
            .owed
            .len()
            .min(1 + self.owed.iter().skip(1).take_while(|it| it.may_overtake).count())
    }

    pub fn take_owed(&mut self, at: usize) -> Owed {
        let taken = self.owed.remove(at);
        self.owed.iter_mut().take(1).for_each(|first| first.may_overtake = false);
        taken
    }

    fn shape(&self) -> impl Eq + Hash {
        (&self.parts, &self.now, &self.owed, &self.pinned)
    }
}

/// Possibilities, of which none includes another.
#[derive(Clone, Default)]
pub(super) struct Possibilities {
    pub all: Vec<Possibility>,
    /// Positions by the hash of the shape. It is empty while there are few.
    index: FxHashMap<u64, Vec<usize>>,
}

impl Possibilities {
    /// Adds one that is tidy, and says whether it allows anything new.
    pub fn add(&mut self, new: Possibility) -> bool {
        const FEW: usize = 8;
        let key = |it: &Possibility| {
            let mut hasher = FxHasher::default();
            it.shape().hash(&mut hasher);
            hasher.finish()
        };
        if self.all.len() == FEW && self.index.is_empty() {
            self.all
                .iter()
                .enumerate()
                .for_each(|(at, it)| self.index.entry(key(it)).or_default().push(at));
        }
        let listed = (self.all.len() >= FEW).then(|| self.index.entry(key(&new)).or_default());
        let unlisted = if listed.is_some() { 0..0 } else { 0..self.all.len() };
        for at in listed.iter().flat_map(|it| it.iter().copied()).chain(unlisted) {
            let known = &mut self.all[at];
            if known.shape() != new.shape() {
                continue;
            }
            let is_included = known.constraints.includes(&new.constraints);
            let union = if is_included {
                Some(known.constraints.clone())
            } else {
                known.constraints.union(&new.constraints).map(Rc::new)
            };
            if let Some(union) = union {
                let before = known.passed.len();
                let differing = |a: &[GoalId], b: &[GoalId]| {
                    Vec::from_iter(a.iter().copied().filter(|it| !b.contains(it)))
                };
                let more = [
                    differing(&known.passed, &new.passed),
                    differing(&new.passed, &known.passed),
                    new.doubtful,
                ]
                .concat();
                known.doubtful.extend(more);
                known.doubtful.sort_unstable();
                known.doubtful.dedup();
                known.passed.retain(|goal| new.passed.contains(goal));
                known.constraints = union;
                return !is_included || known.passed.len() < before;
            }
        }
        listed.into_iter().for_each(|it| it.push(self.all.len()));
        self.all.push(new);
        true
    }
}
