//! Setting a path apart from the access sequences of all other states, at the least added cost.
//!
//! A word separates a path from a rival state only if the rival runs it too. Where the suite lacks
//! that run, the word has a debt. Verified transitions pay most debts for nothing.

use super::plan::Plan;
use super::tables::Tables;
use crate::complete::draft::{Draft, Need, Node, Path};
use crate::complete::identifiers::Identifier;
use crate::explore::mealy::{Input, State, Word};
use crate::ids::{Id, IdVec};

/// How many tests that end below a path are tried for extension, each with how many identifiers.
const ENDS: usize = 4;
const SEQUELS: usize = 4;
/// Bounds the search for what is already apart, in paths times rivals times identifiers' inputs.
const MOST_SEARCHED: f32 = 2e8;
/// So few rivals of an access sequence are searched all the same.
const FEW_RIVALS: usize = 32;

pub(super) struct Identifying<'a> {
    tables: &'a Tables<'a>,
    plan: &'a Plan,
    /// For each identifier that was ever considered, the rivals that it may still owe a run.
    owed: IdVec<State, Vec<Option<Vec<State>>>>,
    last_chosen: IdVec<State, usize>,
    /// How many more paths will end in each state, and so share the debts of its identifiers.
    uses: IdVec<State, f32>,
    searches: bool,
}

/// A path that is to be identified, and the state where it ends.
#[derive(Clone, Copy)]
struct Goal<'p> {
    path: Path<'p>,
    state: State,
}

/// The word that separates a rival, the length that it takes, and what the rival lacks of it.
#[derive(Clone, Copy)]
struct Verdict {
    word: usize,
    length: usize,
    debt: Option<f32>,
}

impl<'a> Identifying<'a> {
    pub fn new(tables: &'a Tables<'a>, plan: &'a Plan) -> Self {
        let owed = tables.identifiers.iter().map(|pool| vec![None; pool.len()]).collect();
        let last_chosen = tables.separation.mealy.per_state(plan.family.unwrap_or(0));
        let inputs = |(state, pool): (State, &Vec<Identifier>)| {
            tables.uses[state] * pool[tables.families].iter().map(Vec::len).sum::<usize>() as f32
        };
        let searched =
            tables.identifiers.entries().map(inputs).sum::<f32>() * tables.uses.len() as f32;
        let searches = searched <= MOST_SEARCHED;
        Self { tables, plan, owed, last_chosen, uses: tables.uses.clone(), searches }
    }

    /// Sets a state's access sequence apart from those of all later states.
    pub fn access_sequence(&mut self, draft: &mut Draft, state: State) {
        let goal = Goal { path: (state, &[]), state };
        let mut rivals: Vec<State> = draft.mealy.states().skip(state.index() + 1).collect();
        // Two states are apart once two of their children in the state cover are, by one input.
        let (mealy, cover) = (draft.mealy, draft.cover);
        let is_branch = |from, input| {
            mealy
                .step(from, input)
                .is_some_and(|step| cover.parents[step.target] == Some((from, input)))
        };
        let branches: Word = mealy.inputs().filter(|input| is_branch(state, *input)).collect();
        rivals.retain(|rival| !branches.iter().any(|input| is_branch(*rival, *input)));
        draft.spend(rivals.len());
        if let Some(family) = self.plan.family {
            let words = &self.tables.identifiers[state][family];
            self.apply(draft, goal, words, &rivals);
        } else if !self.searches && rivals.len() > FEW_RIVALS {
            self.afresh(draft, goal);
        } else {
            let own = (Draft::node(state), state);
            rivals.retain(|rival| !draft.apart(own, (Draft::node(*rival), *rival)));
            self.remainder(draft, goal, &rivals, Vec::new());
        }
    }

    pub fn path(&mut self, draft: &mut Draft, path: Path) {
        let goal = Goal { path, state: draft.mealy.after(path.0, path.1) };
        match draft.find(path) {
            Some(node) if draft.state(node).is_some() => return,
            Some(node) if self.searches && draft.children(node).next().is_some() => {
                let is_open = |r: &State| !draft.apart((node, goal.state), (Draft::node(*r), *r));
                let rivals: Vec<State> =
                    self.tables.separation.rivals(goal.state).filter(is_open).collect();
                let ends = if rivals.is_empty() { Vec::new() } else { ends_below(draft, node) };
                self.remainder(draft, goal, &rivals, ends);
            }
            _ => self.afresh(draft, goal),
        }
        draft.add(path);
        self.uses[goal.state] = (self.uses[goal.state] - 1.0).max(1.0);
    }

    /// Uses a whole identifier, whose debts are remembered from one path to the next.
    fn afresh(&mut self, draft: &mut Draft, goal: Goal) {
        let (pool, state) = (&self.tables.identifiers[goal.state], goal.state);
        let mut best = (f32::INFINITY, 0);
        for choice in (0..pool.len()).map(|at| (at + self.last_chosen[state]) % pool.len()) {
            let words = pool[choice].iter().map(Vec::as_slice);
            let mut cost = self.price(draft, goal, words) + self.noise(draft, goal, choice);
            if cost >= best.0 {
                continue;
            }
            let all = || self.tables.separation.rivals(state).collect();
            let mut owed = self.owed[state][choice].take().unwrap_or_else(all);
            let mut unchecked = owed.len();
            while unchecked > 0 && cost < best.0 {
                unchecked -= 1;
                match self
                    .verdict(draft, state, owed[unchecked], &pool[choice])
                    .and_then(|v| v.debt)
                {
                    Some(debt) => cost += debt / self.uses[state],
                    None => drop(owed.swap_remove(unchecked)),
                }
            }
            self.owed[state][choice] = Some(owed);
            if cost < best.0 {
                best = (cost, choice);
            }
        }
        self.last_chosen[state] = best.1;
        for word in &pool[best.1] {
            draft.add((goal.path.0, &[goal.path.1, word].concat()));
        }
        let owed = self.owed[state][best.1].replace(Vec::new()).unwrap_or_default();
        self.apply(draft, goal, &pool[best.1], &owed);
    }

    /// Separates the rivals that are left, with parts of an identifier or by extending tests.
    fn remainder(&mut self, draft: &mut Draft, goal: Goal, rivals: &[State], ends: Vec<Word>) {
        if rivals.is_empty() {
            return;
        }
        let pool = &self.tables.identifiers[goal.state];
        let mut extensions: Vec<Identifier> = Vec::new();
        for end in ends {
            let sequels = &self.tables.identifiers[draft.mealy.after(goal.state, &end)];
            for sequel in sequels.iter().skip(self.tables.families).take(SEQUELS) {
                let extended = sequel.iter().take(1).map(|word| [&end[..], word].concat());
                let rest = pool[self.last_chosen[goal.state]].iter().cloned();
                extensions.push(extended.chain(rest).collect());
            }
        }
        let mut best = (f32::INFINITY, 0, &pool[0]);
        for (choice, words) in pool.iter().chain(&extensions).enumerate() {
            let sharers = if choice < pool.len() { self.uses[goal.state] } else { 1.0 };
            let (mut lengths, mut cost) = (vec![0; words.len()], self.noise(draft, goal, choice));
            for verdict in rivals.iter().filter_map(|r| self.verdict(draft, goal.state, *r, words))
            {
                lengths[verdict.word] = lengths[verdict.word].max(verdict.length);
                cost += verdict.debt.unwrap_or(0.0) / sharers;
            }
            let needed = words.iter().zip(lengths).filter(|(_, length)| *length > 0);
            cost += self.price(draft, goal, needed.map(|(word, length)| &word[..length]));
            if cost < best.0 {
                best = (cost, choice, words);
            }
        }
        self.apply(draft, goal, best.2, rivals);
    }

    /// Adds as much of the words as these rivals need, on both sides.
    fn apply(&self, draft: &mut Draft, goal: Goal, words: &[Word], rivals: &[State]) {
        let mut lengths = vec![0; words.len()];
        let mut debts = Vec::new();
        for rival in rivals {
            let Some(verdict) = self.verdict(draft, goal.state, *rival, words) else { continue };
            lengths[verdict.word] = lengths[verdict.word].max(verdict.length);
            debts.extend(verdict.debt.map(|_| (*rival, &words[verdict.word][..verdict.length])));
        }
        for (word, length) in words.iter().zip(lengths).filter(|(_, length)| *length > 0) {
            draft.add((goal.path.0, &[goal.path.1, &word[..length]].concat()));
        }
        debts.into_iter().for_each(|debt| draft.add(debt));
    }

    /// The first word that separates a rival without a debt, or else the one with the least.
    fn verdict(
        &self,
        draft: &Draft,
        state: State,
        rival: State,
        words: &[Word],
    ) -> Option<Verdict> {
        let (weights, mut best) = (self.plan.weights, None::<Verdict>);
        for (word, inputs) in words.iter().enumerate() {
            draft.spend(2);
            let Some(length) = draft.mealy.difference(state, rival, inputs) else { continue };
            let debt = Some(match draft.need((rival, &inputs[..length])) {
                Need::Nothing => return Some(Verdict { word, length, debt: None }),
                Need::Extension(_, taken) => weights.debt * (length - taken) as f32,
                Need::Approach(at, taken) if length - taken <= self.tables.extra_states + 1 => {
                    weights.advance * self.plan.access_costs[at]
                }
                Need::Approach(at, taken) => {
                    weights.debt * (self.plan.access_costs[at] + (length - taken) as f32)
                }
            });
            if best.is_none_or(|best| debt < best.debt) {
                best = Some(Verdict { word, length, debt });
            }
        }
        best
    }

    /// What it costs to run words after the goal's path, less the worth of where they end.
    fn price<'w>(
        &self,
        draft: &Draft,
        goal: Goal,
        words: impl Iterator<Item = &'w [Input]>,
    ) -> f32 {
        let (source, access_costs) = (goal.path.0, &self.plan.access_costs);
        let worth =
            |word: &[Input]| self.plan.weights.end * access_costs[draft.mealy.after(source, word)];
        let (mut whole, mut extended, mut price) = (goal.path.1.to_vec(), None, 0.0);
        for word in words {
            whole.truncate(goal.path.1.len());
            whole.extend(word);
            draft.spend(4 + whole.len());
            let (start, taken) = match draft.need((source, &whole)) {
                Need::Nothing => continue,
                Need::Extension(node, taken) if extended.replace(node) != Some(node) => {
                    (worth(&whole[..taken]), taken)
                }
                Need::Extension(..) => (access_costs[source], 0),
                Need::Approach(state, taken) => (access_costs[state], taken),
            };
            price += (start - worth(&whole)).max(-1.0) + (whole.len() - taken) as f32;
        }
        price
    }

    /// Noise that depends only on the plan, the transition and the choice, so that a small change
    /// of plan leaves most choices as they were.
    fn noise(&self, draft: &Draft, goal: Goal, choice: usize) -> f32 {
        let input = goal.path.1.first().copied().unwrap_or_default();
        let noise = self.plan.noise.get(draft.mealy.cell(goal.path.0, input)).copied();
        let seed = u64::from(noise.unwrap_or(0)) << 32 | choice as u64;
        self.plan.weights.noise * fastrand::Rng::with_seed(seed).f32()
    }
}

/// The words from a node to the nearest tests that end below it.
fn ends_below(draft: &Draft, node: Node) -> Vec<Word> {
    let (mut found, mut ends, mut at) = (vec![(node, Word::new())], Vec::new(), 0);
    while at < found.len() && ends.len() < ENDS {
        let (node, word) = found[at].clone();
        found.extend(
            draft.children(node).map(|(input, child)| (child, [&word[..], &[input]].concat())),
        );
        draft.spend(10 + word.len());
        ends.extend((at > 0 && draft.has_end(node)).then_some(word));
        at += 1;
    }
    ends
}
