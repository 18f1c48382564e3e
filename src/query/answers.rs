//! Solving a query. No witness leaves here before the interpreter has replayed it.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::time::{Duration, Instant};

use distinguo_solvers::reach::{self, Method, Outcome, Search, Solution, TargetId, Witness};
use distinguo_solvers::{Budget, StopReason};

use super::obstacle::Obstacle;
use super::options::{Effort, Evidence};
use super::runs::Query;
use super::trace::Trace;
use crate::encode::ActionKind;
use crate::encode::Run;
use crate::error::Result;

/// The search for a shorter run goes on for this many rounds more than the first run took, and its
/// provers then get this many times as long as that did.
const SHORTENING_ROUNDS: u32 = 2;
const SHORTENING_GRACE: u32 = 2;
const FEWEST_SHORTENING_ROUNDS: u32 = 9;
const LEAST_SHORTENING_GRACE: Duration = Duration::from_millis(400);

/// What is known of one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    /// [`Answers::trace`] gives the run.
    Reached,
    /// A fresh solver has rechecked the proof, unless the encoder never met the target at all.
    Unreachable,
    /// The search ended first: with its budget, or else with its rounds.
    Open(Option<StopReason>),
}

impl Answer {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Open(_))
    }
}

pub(crate) struct Answers<T> {
    pub(super) query: Query<T>,
    solution: Solution,
    stopped: Option<StopReason>,
    took: Duration,
}

impl<T: Clone + Eq + Hash> Query<T> {
    /// Decides every target, as far as the effort allows.
    pub fn solve(self, effort: &Effort) -> Answers<T> {
        self.answer(effort.search())
    }

    /// Ends soon after one `required` target is reached, and decides the others if that is cheap.
    pub fn solve_any(self, effort: &Effort, required: impl Fn(&T) -> bool) -> Answers<T> {
        let mut search = effort.search();
        search.any = true;
        self.require(search, required)
    }

    /// Decides each `required` target, and the others if that is cheap.
    pub fn solve_all(self, effort: &Effort, required: impl Fn(&T) -> bool) -> Answers<T> {
        self.require(effort.search(), required)
    }

    fn require(self, mut search: Search, required: impl Fn(&T) -> bool) -> Answers<T> {
        let optional = (0..self.targets.len()).filter(|at| !required(&self.targets[*at]));
        search.optional = optional.map(TargetId).collect();
        self.answer(search)
    }

    fn answer(self, search: Search) -> Answers<T> {
        let began = Instant::now();
        let solution = reach::solve(&self.encoding.system, &search);
        Answers {
            query: self,
            stopped: search.budget.stop_reason(),
            solution,
            took: began.elapsed(),
        }
    }
}

impl<T: Clone + Eq + Hash> Answers<T> {
    pub fn all(&self) -> impl Iterator<Item = (&T, Answer)> {
        self.query.targets.iter().map(|target| (target, self.of(target)))
    }

    pub fn of(&self, target: &T) -> Answer {
        match self.id(target).map(|id| &self.solution.outcomes[id.0]) {
            Some(Outcome::Reached(_)) => Answer::Reached,
            Some(Outcome::Unknown) => Answer::Open(self.stopped),
            // Encoding ran to its end, and reported each event unless its condition is `false`.
            Some(Outcome::Unreachable(_)) | None => Answer::Unreachable,
        }
    }

    /// The required target that was reached first, which is the same on every run.
    pub fn first_reached(&self) -> Option<&T> {
        self.query.targets.get_index(self.solution.first_reached?.0)
    }

    /// Drops steps from the runs to these targets, and makes their values small, as is cheap.
    pub fn tidy(&mut self, targets: impl IntoIterator<Item = T>) {
        let witness = |target: T| Some((self.id(&target)?, self.witness(&target)?.clone()));
        let mut witnesses: Vec<_> = targets.into_iter().filter_map(witness).collect();
        reach::tidy(&self.query.encoding.system, &mut witnesses);
        for (id, witness) in witnesses {
            self.solution.outcomes[id.0] = Outcome::Reached(witness);
        }
    }

    /// The run to a target that is reached.
    pub fn trace(&self, target: &T) -> Result<Option<Trace>> {
        self.witness(target).map(|witness| self.replay(witness)).transpose()
    }

    /// The same run, which the caller has to replay.
    pub fn run(&self, target: &T) -> Option<Run> {
        self.witness(target).map(|witness| self.query.encoding.decode(witness.moves()))
    }

    /// A run with the fewest inputs to any of the wanted targets, as far as an effort in proportion to the first search allows. It
    /// starts from the run to the target that was reached first.
    pub fn shortest(&self, effort: &Effort, wanted: impl Fn(&T) -> bool) -> Result<Option<Trace>> {
        let Query { encoding, targets, .. } = &self.query;
        let ids: Vec<_> =
            (0..targets.len()).filter(|at| wanted(&targets[*at])).map(TargetId).collect();
        let first = self.first_reached().and_then(|first| self.witness(first));
        let mut search = effort.search();
        search.rounds = (self.solution.rounds + SHORTENING_ROUNDS).max(FEWEST_SHORTENING_ROUNDS);
        search.grace = (SHORTENING_GRACE * self.took).max(LEAST_SHORTENING_GRACE);
        let shortest = first.map(|first| reach::shorten(&encoding.system, &ids, first, &search));
        shortest.map(|witness| self.replay(&witness)).transpose()
    }

    /// What stands behind the answers for the wanted targets.
    pub fn evidence(&self, wanted: impl Fn(&T) -> bool) -> Evidence {
        let outcomes = self.query.targets.iter().zip(&self.solution.outcomes);
        let method = |(_, outcome): (_, &Outcome)| match outcome {
            Outcome::Unreachable(method) => Some(*method),
            _ => None,
        };
        let methods: Option<BTreeSet<Method>> =
            outcomes.filter(|it| wanted(it.0)).map(method).collect();
        Evidence {
            certificate: methods.as_ref().and_then(|_| self.certificate()),
            methods: methods.iter().flatten().map(Method::to_string).collect(),
            // A configuration is observed by one more step.
            depth: self
                .solution
                .depth
                .saturating_sub(self.query.encoding.kinds.contains(&ActionKind::Ghost).into()),
            ..Evidence::default()
        }
    }

    /// Why the wanted targets that are open have no proof. `violation` describes one.
    pub fn obstacle(
        &self,
        budget: &Budget,
        wanted: impl Fn(&T) -> bool,
        violation: impl Fn(&T) -> String,
    ) -> Obstacle {
        let Query { encoding, targets, .. } = &self.query;
        let open =
            self.all().enumerate().filter(|(_, (it, answer))| wanted(it) && answer.is_open());
        let open: Vec<TargetId> = open.map(|it| TargetId(it.0)).collect();
        let found = self.solution.obstacle(&encoding.system, &open, budget);
        let obstacle = Obstacle::new(found, (encoding, &self.query.question()), |id| {
            violation(&targets[id.0])
        });
        Obstacle {
            timed_out: self.solution.unfinished.iter().map(|it| (*it).into()).collect(),
            ..obstacle
        }
    }

    /// The obligations of all proofs, if the effort asked for them.
    pub fn certificate(&self) -> Option<String> {
        self.solution.certificate.as_ref().map(ToString::to_string)
    }

    fn id(&self, target: &T) -> Option<TargetId> {
        self.query.targets.get_index_of(target).map(TargetId)
    }

    pub(super) fn witness(&self, target: &T) -> Option<&Witness> {
        match &self.solution.outcomes[self.id(target)?.0] {
            Outcome::Reached(witness) => Some(witness),
            _ => None,
        }
    }

    fn replay(&self, witness: &Witness) -> Result<Trace> {
        let run = Run { shortest: witness.shortest, ..self.query.encoding.decode(witness.moves()) };
        Trace::new(&self.query.replayed(), run)
    }
}
