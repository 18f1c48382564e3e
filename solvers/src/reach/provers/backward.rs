//! Backward reachability with guesses, after Cubicle's BRAB (Conchon and others, 2013).
//!
//! A state that leads to a target, or out of a lemma, is excluded by a new lemma: the shortest
//! clause that all known states satisfy. A wrong guess is found out when the search arrives at a
//! known state, and then gives new ones. Only the lemmas that the proof rests on are checked.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::prover::{Prover, Task};
use crate::Term;
use crate::reach::TargetId;
use crate::reach::lemmas::{Cube, Goal, Learner, Reply, Step, Steps};
use crate::reach::symbolic::Invariant;

pub(crate) struct Backward;

impl Prover for Backward {
    fn name(&self) -> &'static str {
        "backward reachability"
    }

    fn prove(&self, task: &Task) {
        let mut symmetric = true;
        while !task.system.has_arrays() && !task.pressing_targets().is_empty() {
            let mut search = Search::new(task, symmetric);
            let found = search.run();
            tracing::debug!(
                "{} lemmas, {} refuted, {} samples; {:?} in the proof",
                search.lemmas.len(),
                search.refuted,
                search.learner.samples(),
                found.as_ref().map(Vec::len)
            );
            let is_proved =
                found.is_some_and(|lemmas| task.submit_with(search.known, &lemmas, search.targets));
            if is_proved || task.budget.is_spent() || !search.learner.is_symmetric() {
                return;
            }
            symmetric = false;
        }
    }
}

struct Lemma {
    cube: Cube,
    /// Excludes the cube and its images.
    clauses: Term,
    /// The same in every view.
    assumed: Term,
    /// The lemmas under which no step leads into the cube, if that has been shown.
    support: Option<Vec<usize>>,
    stands: bool,
}

struct Search<'t> {
    task: &'t Task<'t>,
    known: Invariant,

    learner: Learner<'t>,
    start: Steps<'t>,
    steps: Steps<'t>,
    targets: FxHashSet<TargetId>,
    /// The lemmas under which no step reaches a target.
    support: Option<Vec<usize>>,
    lemmas: Vec<Lemma>,
    guessed: FxHashSet<Cube>,
    refuted: usize,
}

impl<'t> Search<'t> {
    fn new(task: &'t Task<'t>, symmetric: bool) -> Self {
        let [start, steps] = Steps::both(task.system, &task.budget);
        let (learner, targets) = (
            Learner::new(task.system, task.walk(), symmetric, &task.budget),
            task.pressing_targets(),
        );
        let (known, lemmas, guessed) = (task.invariant(), Vec::new(), FxHashSet::default());
        Self {
            task,
            known,
            learner,
            start,
            steps,
            targets,
            support: None,
            lemmas,
            guessed,
            refuted: 0,
        }
    }

    /// The clauses of a proof for the targets that are left.
    fn run(&mut self) -> Option<Vec<Term>> {
        let (system, mut shared, mut known) = (self.task.system, usize::MAX, Term::bool(true));
        while let Reply::Step(mut step) = self.start.find(Goal::Targets(&self.targets), &[])? {
            self.give_up(&mut step)?;
        }
        for hint in &system.hints {
            self.add(vec![hint.not()])?;
        }
        loop {
            if std::mem::replace(&mut shared, self.task.shared()) != shared {
                let mut later = self.task.invariant();
                later.common = later
                    .common
                    .and(&Vec::from_iter((!known.is_true()).then(|| self.known.formula())));
                (self.known, known) = (later.clone(), later.formula());
                known = known.and(&system.in_other_views(&known));
            }
            self.targets = &self.targets & &self.task.open_targets();
            (!self.targets.is_empty()).then_some(())?;
            let doubtful = match self.cone() {
                Ok(cone) => {
                    return Some(cone.iter().map(|at| self.lemmas[*at].clauses.clone()).collect());
                }
                Err(doubtful) => doubtful,
            };
            let standing: Vec<usize> =
                (0..self.lemmas.len()).filter(|at| self.lemmas[*at].stands).collect();
            let assumed = standing.iter().map(|at| self.lemmas[*at].assumed.clone());
            let assumed: Vec<Term> = std::iter::once(known.clone()).chain(assumed).collect();
            let (cube, targets) =
                (doubtful.map(|at| self.lemmas[at].cube.clone()), self.targets.clone());
            let goal = cube.as_deref().map_or(Goal::Targets(&targets), Goal::Cube);
            match self.steps.find(goal, &assumed)? {
                Reply::Step(step) => self.exclude(step, goal, doubtful)?,
                Reply::Never(_, needed) => {
                    let support =
                        standing.iter().zip(&needed[1..]).filter(|it| *it.1).map(|it| *it.0);
                    *doubtful.map_or(&mut self.support, |at| &mut self.lemmas[at].support) =
                        Some(support.collect());
                }
            }
        }
    }

    /// The lemmas that the targets rest on, or else the nearest without a support that stands.
    /// `Err(None)` is for the targets themselves.
    fn cone(&self) -> Result<Vec<usize>, Option<usize>> {
        let (mut cone, mut seen) = (Vec::new(), vec![false; self.lemmas.len()]);
        let mut pending = VecDeque::from([(None, &self.support)]);
        while let Some((lemma, support)) = pending.pop_front() {
            let stands = |support: &&Vec<usize>| support.iter().all(|at| self.lemmas[*at].stands);
            for at in support.as_ref().filter(stands).ok_or(lemma)? {
                if !std::mem::replace(&mut seen[*at], true) {
                    cone.push(*at);
                    pending.push_back((Some(*at), &self.lemmas[*at].support));
                }
            }
        }
        Ok(cone)
    }

    /// Adds a lemma against the step, or finds the goal reachable.
    fn exclude(&mut self, mut step: Step, goal: Goal, lemma: Option<usize>) -> Option<()> {
        let system = self.task.system;
        let exact = self.steps.preimage(&mut step, goal, true);
        let guess = if system.views.others.is_empty() {
            let exact = self.learner.cube(exact);
            if let Some(state) = self.learner.sample_in(&exact, 0) {
                let values = system.state().into_iter().zip(&state);
                let there = Term::all(values.map(|(it, value)| it.equals(&Term::constant(value))));
                if let Reply::Step(real) = self.steps.find(goal, &[there])? {
                    step = real;
                }
                None
            } else {
                let reasons = self.steps.preimage(&mut step, goal, false);
                let guess = self.learner.guess(&mut step.values, &reasons, false);
                guess.or_else(|| self.learner.guess(&mut step.values, &exact, false))
            }
        } else {
            self.learner.guess(&mut step.values, &exact, true)
        };
        match (guess.filter(|cube| self.guessed.insert(cube.clone())), lemma) {
            (Some(cube), _) => self.add(cube),
            (None, None) => self.give_up(&mut step),
            (None, Some(lemma)) => {
                self.lemmas[lemma].stands = false;
                self.reach(&mut step);
                Some(())
            }
        }
    }

    fn add(&mut self, cube: Cube) -> Option<()> {
        let Some(clauses) = self.learner.clauses(&cube) else { return Some(()) };
        if let Reply::Step(mut step) = self.start.find(Goal::Cube(&[clauses.not()]), &[])? {
            self.reach(&mut step);
            // The state may be in an image, and this maps it into the cube.
            self.learner.clauses(&cube);
            return Some(());
        }

        let assumed = clauses.and(&self.task.system.in_other_views(&clauses));
        self.lemmas.push(Lemma { cube, clauses, assumed, support: None, stands: true });
        Some(())
    }

    fn reach(&mut self, step: &mut Step) {
        let known = self.learner.samples();
        self.learner.reach(step.successor(self.task.system));
        self.refuted += 1;
        for lemma in self.lemmas.iter_mut().filter(|lemma| lemma.stands) {
            lemma.stands = self.learner.sample_in(&lemma.cube, known).is_none();
        }
    }

    /// Leaves the targets that a step reaches to the search for witnesses.
    fn give_up(&mut self, step: &mut Step) -> Option<()> {
        let reached = &self.targets & &step.reached(self.task.system);
        self.targets = &self.targets - &reached;
        (!reached.is_empty()).then_some(())
    }
}
