//! One greedy pass over the transitions, which gives a complete suite.

use distinguo_solvers::Budget;

use super::agenda::Agenda;
use super::identify::Identifying;
use super::plan::Plan;
use super::tables::Tables;
use crate::complete::draft::{Draft, Path};
use crate::complete::state_cover::Transition;
use crate::complete::{Progress, go_on, size};
use crate::explore::mealy::{Input, State, Word};
use crate::ids::IdVec;

pub(super) struct Attempt {
    pub tests: Vec<Word>,
    pub size: usize,
    /// What it cost on average to bring a test to each state.
    pub access_costs: IdVec<State, f32>,
    pub work: u64,
}

pub(super) fn attempt(tables: &Tables, plan: &Plan, budget: &Budget) -> Progress<Attempt> {
    let mealy = tables.separation.mealy;
    let mut untested = mealy.per_state(0);
    plan.cover.chords(mealy).for_each(|transition| untested[transition.source] += 1);
    let mut pass = Pass {
        tables,
        draft: Draft::new(mealy, &plan.cover),
        identifying: Identifying::new(tables, plan),
        prepared: mealy.per_state(false),
    };
    pass.draft.reserves =
        plan.access_costs.iter().map(|cost| cost * plan.weights.reserve).collect();
    for state in mealy.states() {
        go_on(budget)?;
        pass.identifying.access_sequence(&mut pass.draft, state);
    }
    let mut agenda = Agenda::new(tables, plan);
    while let Some(transition) = agenda.next(&mut pass.draft) {
        go_on(budget)?;
        pass.draft.spend(100);
        pass.explore(transition.source, vec![transition.input]);
        if tables.extra_states == 0 || plan.converge || tables.sinks[transition.target] {
            pass.converge(transition);
        }
        untested[transition.source] -= 1;
        if untested[transition.source] == 0 {
            pass.draft.reserves[transition.source] = 0.0;
        }
    }
    let Pass { draft, .. } = pass;
    let access_costs =
        draft.access_costs.iter().map(|(sum, count)| *sum as f32 / (*count).max(1) as f32);
    let (access_costs, work, tests) =
        (access_costs.collect(), draft.work.get(), draft.into_tests());
    Ok(Attempt { size: size(&tests), tests, access_costs, work })
}

struct Pass<'a> {
    tables: &'a Tables<'a>,
    draft: Draft<'a>,
    identifying: Identifying<'a>,
    /// The states whose own extensions are explored, as convergence with them needs.
    prepared: IdVec<State, bool>,
}

impl Pass<'_> {
    /// Identifies each extension of a stem by up to as many inputs as there are extra states, and
    /// separates it from those of its prefixes that are extensions too.
    fn explore(&mut self, source: State, mut stem: Word) {
        let (mealy, depth) = (self.draft.mealy, self.tables.extra_states);
        let state = mealy.after(source, &stem);
        mealy.extensions(state, &mut stem, depth, &mut |word, _| {
            self.identifying.path(&mut self.draft, (source, word));
        });
        mealy.extensions(state, &mut stem, depth, &mut |word, _| {
            (1..word.len()).for_each(|cut| self.separate((source, word), (source, &word[..cut])));
        });
    }

    /// Simão, Petrenko and Yevtushenko's condition: along each word, the extensions of the
    /// transition and of its target's access sequence are apart wherever their states differ.
    fn converge(&mut self, transition: Transition) {
        let Transition { source, input, target } = transition;
        if !std::mem::replace(&mut self.prepared[target], true) {
            self.explore(target, Word::new());
        }
        let (mealy, depth) = (self.draft.mealy, self.tables.extra_states);
        mealy.extensions(target, &mut vec![input], depth, &mut |word: &[Input], _| {
            for cut in 1..word.len() {
                self.separate((source, word), (target, &word[1..cut]));
                self.separate((target, &word[1..]), (source, &word[..cut]));
            }
        });
        self.draft.merge(transition);
    }

    fn separate(&mut self, one: Path, other: Path) {
        self.draft.separate(self.tables.separation, [one, other], true);
    }
}
