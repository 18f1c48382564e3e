//! IC3 (Bradley, 2011). Frame k is the set of lemmas known to hold for k steps.
//!
//! A cube is blocked by a guess over the system's predicates if that is inductive relative to the
//! frame before, and otherwise by as few of its own literals as are. No generalisation is tried
//! that a known state refutes, and each lemma is added for all symmetric cells at once.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::prover::{Prover, Task};
use crate::Term;
use crate::reach::TargetId;
use crate::reach::lemmas::{Cube, Goal, Learner, Reply, Step, Steps};

pub(crate) struct Ic3;

impl Prover for Ic3 {
    fn name(&self) -> &'static str {
        "IC3"
    }

    fn prove(&self, task: &Task) {
        let (system, mut symmetric) = (task.system, true);
        while !system.has_arrays() && system.views.others.is_empty() {
            let (invariant, [start, steps]) = (task.invariant(), Steps::both(system, &task.budget));
            let (learner, known) =
                (Learner::new(system, task.walk(), symmetric, &task.budget), invariant.formula());
            let mut frames = Frames { task, known, learner, start, steps, lemmas: Vec::new() };
            let is_proved = frames
                .run()
                .is_some_and(|(lemmas, targets)| task.submit_with(invariant, &lemmas, targets));
            if is_proved || task.budget.is_spent() || !frames.learner.is_symmetric() {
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
    /// The last frame that it is in. Frame 0 has the start alone, and gets lemmas like any other.
    frame: usize,
}

/// A cube to block, with a step from one of its states.
type Obligation = (Cube, Step);

struct Frames<'t> {
    task: &'t Task<'t>,
    known: Term,
    learner: Learner<'t>,
    start: Steps<'t>,
    steps: Steps<'t>,
    lemmas: Vec<Lemma>,
}

impl Frames<'_> {
    /// Inductive clauses, and the targets that they exclude.
    fn run(&mut self) -> Option<(Vec<Term>, FxHashSet<TargetId>)> {
        let (system, mut targets) = (self.task.system, self.task.pressing_targets());
        while let Reply::Step(mut step) = self.start.find(Goal::Targets(&targets), &[])? {
            targets = without(targets, &step.reached(system))?;
        }
        for hint in &system.hints {
            if let Reply::Never(..) = self.start.find(Goal::Cube(&[hint.not()]), &[])? {
                self.lemmas.push(Lemma { cube: vec![hint.not()], clauses: hint.clone(), frame: 0 });
            }
        }
        for last in 0.. {
            targets = &targets & &self.task.open_targets();
            while let goal = Goal::Targets(&targets)
                && let Reply::Step(mut step) = self.steps.find(goal, &self.frame(last))?
            {
                let (reached, cube) =
                    (step.reached(system), self.steps.preimage(&mut step, goal, true));
                let cube = self.learner.cube(cube);
                if !self.block((cube, step), last)? {
                    targets = without(targets, &reached)?;
                }
            }
            tracing::debug!("IC3 has {} lemmas at frame {last}", self.lemmas.len());
            if let Some(frame) = self.propagate(last)?.filter(|_| !targets.is_empty()) {
                return Some((self.frame(frame).split_off(1), targets));
            }
            (!targets.is_empty()).then_some(())?;
        }
        None
    }

    fn frame(&self, frame: usize) -> Vec<Term> {
        let lemmas = self.lemmas.iter().filter(|lemma| lemma.frame >= frame);
        std::iter::once(&self.known).chain(lemmas.map(|lemma| &lemma.clauses)).cloned().collect()
    }

    /// Moves lemmas on where they hold a step longer, and gives a frame that equals the next.
    fn propagate(&mut self, last: usize) -> Option<Option<usize>> {
        for frame in 0..=last {
            let assumed = self.frame(frame);
            for lemma in self.lemmas.iter_mut().filter(|lemma| lemma.frame == frame) {
                let reply = self.steps.find(Goal::Cube(&lemma.cube), &assumed)?;
                lemma.frame += usize::from(matches!(reply, Reply::Never(..)));
            }
            if self.lemmas.iter().all(|lemma| lemma.frame != frame) {
                return Some(Some(frame));
            }
        }
        Some(None)
    }

    /// Excludes the state of an obligation from a frame. `false` if its cube can be reached.
    fn block(&mut self, first: Obligation, last: usize) -> Option<bool> {
        let (mut pending, mut serial) = (BTreeMap::from([((last, 0), first)]), 0_i64);
        while let Some(((frame, age), (cube, mut step))) = pending.pop_first() {
            if !self.frame(frame).iter().all(|clauses| step.values.holds(clauses)) {
                continue;
            }
            let Some(clauses) = self.outside_start(&cube)? else { return Some(false) };
            if let Some(Reply::Step(mut earlier)) = self.entry(&cube, &clauses, frame)? {
                let before = self.steps.preimage(&mut earlier, Goal::Cube(&cube), true);
                serial -= 1;
                pending.insert((frame - 1, serial), (self.learner.cube(before), earlier));
                pending.insert((frame, age), (cube, step));
                continue;
            }
            let (cube, clauses) = self.generalise(cube, clauses, &mut step, frame)?;
            let mut lemma = Lemma { cube, clauses, frame };
            while lemma.frame < last
                && let Some(Reply::Never(..)) =
                    self.entry(&lemma.cube, &lemma.clauses, lemma.frame + 1)?
            {
                lemma.frame += 1;
            }
            let implied = |old: &Lemma| lemma.cube.iter().all(|literal| old.cube.contains(literal));
            self.lemmas.retain(|old| old.frame > lemma.frame || !implied(old));
            self.lemmas.push(lemma);
        }
        Some(true)
    }

    /// The clauses against a cube, unless a known state or the start is in it or in an image.
    fn outside_start(&mut self, cube: &Cube) -> Option<Option<Term>> {
        let Some(clauses) = self.learner.clauses(cube) else { return Some(None) };
        let Reply::Step(mut step) = self.start.find(Goal::Cube(&[clauses.not()]), &[])? else {
            return Some(Some(clauses));
        };
        self.learner.reach(step.successor(self.task.system));
        Some(None)
    }

    /// Whether a step from the frame before leads into the cube from outside. Frame 0 has none.
    fn entry(&mut self, cube: &[Term], clauses: &Term, frame: usize) -> Option<Option<Reply>> {
        let Some(before) = frame.checked_sub(1) else { return Some(None) };
        let mut assumed = self.frame(before);
        assumed.push(clauses.clone());
        self.steps.find(Goal::Cube(cube), &assumed).map(Some)
    }

    /// The clauses against a cube, if they hold in the frame.
    fn holds(&mut self, cube: &Cube, frame: usize) -> Option<Option<Term>> {
        let Some(clauses) = self.outside_start(cube)? else { return Some(None) };
        let is_entered = matches!(self.entry(cube, &clauses, frame)?, Some(Reply::Step(_)));
        Some((!is_entered).then_some(clauses))
    }

    fn generalise(
        &mut self,
        cube: Cube,
        clauses: Term,
        step: &mut Step,
        frame: usize,
    ) -> Option<(Cube, Term)> {
        if let Some(guess) = self.learner.guess(&mut step.values, &cube, false)
            && let Some(clauses) = self.holds(&guess, frame)?
        {
            return Some((guess, clauses));
        }
        let mut best = (cube.clone(), clauses);
        if let Some(Reply::Never(needed, _)) = self.entry(&cube, &best.1, frame)? {
            let core = cube.iter().zip(needed).filter(|it| it.1).map(|it| it.0.clone()).collect();
            best = self.holds(&core, frame)?.map_or(best, |clauses| (core, clauses));
        }
        let assumed = frame.checked_sub(1).map(|before| self.frame(before));
        let Self { start, steps, learner, .. } = self;
        let wider = learner.widen(best.0.clone(), |cube| {
            let never = |reply| matches!(reply, Some(Reply::Never(..)));
            let outside = [Term::all(cube.to_vec()).not()];
            assumed
                .iter()
                .all(|it| never(steps.find(Goal::Cube(cube), &[it, &outside[..]].concat())))
                && never(start.find(Goal::Cube(cube), &[]))
        });
        Some(self.outside_start(&wider)?.map_or(best, |clauses| (wider, clauses)))
    }
}

/// The other targets; `None` if that leaves them as they are.
fn without(
    targets: FxHashSet<TargetId>,
    reached: &FxHashSet<TargetId>,
) -> Option<FxHashSet<TargetId>> {
    Some(&targets - reached).filter(|rest| rest.len() < targets.len())
}
