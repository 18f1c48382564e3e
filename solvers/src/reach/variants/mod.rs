//! Many systems that each differ from one base in a few actions, such as a model beside each of
//! its mutants.
//!
//! The base runs two sides that agree: the second half of its variables are the twins of the first.
//! What is learnt of it serves all variants. That is reachable states to search from, an invariant
//! of the first side, and where a twin may differ without harm.

mod clauses;
mod literals;
mod liveness;
mod simulation;

use std::cell::OnceCell;

use bitvec::bitvec;

use super::concrete::{Archive, Divergence, Program, Walk, confirmed, shrink};
use super::{Method, Outcome, System, TargetId, Witness};
use crate::{Budget, Substitution, side_by_side};
use literals::Literals;
use liveness::{Dead, Liveness};
use simulation::{Attempt, Escape, Simulation, differ};

/// In instructions for each register of the base: what the search for states gets in each round, and
/// what a search for a witness gets in the first. That grows fourfold in each round.
const EXPLORING_WORK: u64 = 15_000;
const SEARCHING_WORK: u64 = 400;
const FIRST_LONG_ROUND: u32 = 1;
/// What one attempt at a proof may spend on testing guesses, and how often it may change its relation.
const LEARNING_WORK: u64 = 50_000;
const MOST_LESSONS: usize = 60;

/// What is known of a base.
pub struct Variants {
    base: System,
    program: Program,
    /// The base with each twin read as its variable, which halves the work of a step.
    folded: Program,
    archive: Archive,
    /// The rounds for which the archive has grown.
    explored: u32,
    literals: Literals,
    /// Made when a twin first has to differ.
    liveness: Option<Liveness>,
    /// With the relation that the base itself needs. `None` if none was found.
    simulation: Option<(Simulation, Dead)>,
    /// The cubes of all relations that were proved.
    proved: Dead,
    seed: u64,
    budget: Budget,
}

impl Variants {
    /// `None` if the variables are no twins, or if the base cannot be simulated. The search for its
    /// invariant ends with `learning`, and all other work with `budget`.
    pub fn new(base: System, seed: u64, learning: &Budget, budget: &Budget) -> Option<Self> {
        let state = base.state();
        let (first, second) = state.split_at(state.len() / 2);
        first.iter().map(|it| it.sort()).eq(second.iter().map(|it| it.sort())).then_some(())?;
        let mut alike: Substitution = second.iter().cloned().zip(first.iter().cloned()).collect();
        let actions = base.actions.iter().map(|it| it.substituted(&mut alike)).collect();
        let mut system =
            System::new(base.variables.clone(), base.start.clone(), actions, base.targets);
        system.hints.clone_from(&base.hints);
        let (program, folded) = (Program::compile(&base)?, Program::compile(&system)?);
        let mut variants = Self {
            archive: Archive::new(&system, &folded, first.len()),
            literals: Literals::new(&system, &folded),
            proved: vec![Vec::new(); first.len()],
            explored: 0,
            liveness: None,
            simulation: None,
            budget: budget.clone(),
            base,
            program,
            folded,
            seed,
        };
        variants.explore(0);
        let Self { base, folded, archive, literals, proved, .. } = &variants;
        let mut walk = Walk::aimless(folded, &system, learning);
        let facts = clauses::inductive(&system, literals, &archive.runs, &mut walk, learning);
        let simulation = facts.and_then(|it| Simulation::new(base, &system, it, learning, budget));
        variants.simulation = simulation.map(|it| (it, proved.clone()));
        let needed = variants.relation(&variants.base.clone(), MOST_LESSONS).ok();
        variants.simulation = variants.simulation.take().map(|it| it.0).zip(needed);
        tracing::info!(
            "the base has {} known states, and a relation: {}",
            variants.archive.runs.len(),
            variants.simulation.is_some()
        );
        Some(variants)
    }

    /// What becomes of a variant with one target. Each round from 0 does more work.
    pub fn decide(&mut self, variant: &System, round: u32) -> Outcome {
        let Some(changed) = self.changed(variant).filter(|_| variant.targets == 1) else {
            return Outcome::Unknown;
        };
        let proved = Outcome::Unreachable(Method::Prover { rank: 0, name: "induction" });
        // The cheaper attempts come first: a proof without guesses, and then a search.
        let Err(escape) = self.relation(variant, 0) else { return proved };
        match self.search(variant, &changed, escape, round) {
            Some(witness) => Outcome::Reached(witness),
            None if round > 0 && self.relation(variant, MOST_LESSONS).is_ok() => proved,
            None => Outcome::Unknown,
        }
    }

    /// Where the twins may differ in a relation that is proved to keep a variant from its targets.
    /// Failing that, the step out of the last one that was tried.
    fn relation(&mut self, variant: &System, mut lessons: usize) -> Result<Dead, Option<Escape>> {
        let Self { base, program, archive, literals, liveness, proved, budget, .. } = self;
        let (simulation, needed) = self.simulation.as_mut().ok_or(None)?;
        let (mut dead, own) = (needed.clone(), OnceCell::new());
        let mut walk = Walk::aimless(program, base, budget);
        walk.until = LEARNING_WORK * program.size() as u64;
        // The action that is likeliest to escape is tried first.
        let mut first =
            (1..=base.actions.len()).find(|at| differ(base.action(*at), variant.action(*at)));
        loop {
            let conditions: Vec<_> = dead.iter().map(|cubes| literals.any(cubes)).collect();
            let escape = match simulation.attempt(base, variant, &conditions, first.unwrap_or(0)) {
                Attempt::Proved => break,
                Attempt::Escape(escape) if lessons > 0 => escape,
                Attempt::Escape(escape) => return Err(Some(escape)),
                Attempt::Unknown => return Err(None),
            };
            (first, lessons) = (Some(escape.action), lessons - 1);
            let liveness =
                liveness.get_or_insert_with(|| Liveness::new(literals, &archive.runs, dead.len()));
            let own = own.get_or_init(|| Program::compile(variant)).as_ref().ok_or(None)?;
            let walks = [&mut walk, &mut Walk::aimless(own, variant, budget)];
            liveness.learn(walks, &escape, &mut dead, proved).ok_or(Some(escape))?;
        }
        for (all, cubes) in proved.iter_mut().zip(&dead) {
            all.extend(Vec::from_iter(cubes.iter().filter(|it| !all.contains(it))));
        }
        tracing::debug!("a relation with {} dead cubes holds", dead.iter().flatten().count());
        Ok(dead)
    }

    /// A long search has a second walk, of another kind. The first one wins, so that time plays no part.
    fn search(
        &mut self,
        variant: &System,
        changed: &[usize],
        escape: Option<Escape>,
        round: u32,
    ) -> Option<Witness> {
        self.explore(round);
        let Self { archive, literals, proved, budget, seed, .. } = &*self;
        let (program, target) = (Program::compile(variant)?, TargetId(0));
        let lead = escape.filter(|it| it.action > 0).and_then(|it| it.for_program(&program));
        let are_apart = |state: &[i64]| liveness::apart(literals, proved, state).next().is_some();
        let divergence =
            Divergence { system: variant, archive, actions: changed, lead, are_apart: &are_apart };
        let walks = if round < FIRST_LONG_ROUND { 1 } else { 2 };
        let work = (SEARCHING_WORK << (2 * round)) * self.program.size() as u64;
        let (second, seed) = (budget.child(), seed.wrapping_add(2 * u64::from(round)));
        let found = side_by_side((0..walks).zip([budget, &second]), |(number, budget)| {
            let mut walk = Walk::new(&program, bitvec![1; 1], seed.wrapping_add(number), budget);
            loop {
                walk.open.set(target.0, true);
                walk.until = work;
                if number == 0 {
                    divergence.scatter(&mut walk)
                } else {
                    divergence.approach(&mut walk)
                }
                // The run began as one of the base, which the variant may have left earlier.
                if let Some(witness) = confirmed(&program, target, &walk.take_witnesses().pop()?.1)
                {
                    second.cancel();
                    return Some(witness);
                }
            }
        });
        found.iter().flatten().next().map(|witness| shrink(&program, target, witness))
    }

    fn explore(&mut self, round: u32) {
        while self.explored <= round {
            let seed = self.seed.wrapping_add(self.explored.into());
            let mut walk =
                Walk::new(&self.folded, bitvec![0; self.base.targets], seed, &self.budget);
            walk.until = EXPLORING_WORK * self.program.size() as u64;
            self.archive.grow(&mut walk, 3u8.saturating_pow(self.explored));
            tracing::debug!("{} states of the base are known", self.archive.runs.len());
            self.explored += 1;
        }
    }

    /// The positions of the actions that differ from the base's, with 0 for the start. `None`
    /// unless both systems have the same variables and inputs.
    fn changed(&self, variant: &System) -> Option<Vec<usize>> {
        let declared = |system: &System| {
            let lists =
                [&system.variables].into_iter().chain(system.all_actions().map(|it| &it.inputs));
            lists
                .map(|list| list.iter().map(|it| (it.term.clone(), it.range.clone())).collect())
                .collect::<Vec<Vec<_>>>()
        };
        let positions = 0..=self.base.actions.len();
        (declared(&self.base) == declared(variant)).then(|| {
            positions.filter(|at| differ(self.base.action(*at), variant.action(*at))).collect()
        })
    }
}
