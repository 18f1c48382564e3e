//! The state equation over the integers, refined by siphons and traps.
//!
//! Its variables count the firings of each transition in a run, so it is also the Parikh image of
//! the net. Every constraint holds of every run, and an unsatisfiable formula rules out the target.

use super::net::{Marking, Net, Place, listed};
use super::relaxed::Relaxation;
use crate::{Answer, Budget, Number, Smt, Sort, Term};

/// What the state equation says of a set of targets.
#[derive(Debug)]
pub enum Counting {
    /// No run covers a target, because these formulas have no common solution. A second solver
    /// has confirmed that.
    Refuted(Vec<Term>),
    /// These firing counts, one for each transition, pass every refinement. A run need not exist.
    Solvable(Vec<u64>),
    /// The effort or the budget ran out.
    Undecided,
}

/// The refinements that one call of [`StateEquation::solve`] may add.
const MOST_ROUNDS: usize = 64;

/// The state equation of one net. Refinements are kept from one question to the next.
pub struct StateEquation<'n> {
    net: &'n Net,
    relaxation: Relaxation<'n>,
    producers: Vec<Vec<usize>>,
    firings: Vec<Term>,
    /// For each place, its tokens at the end of the run.
    tokens: Vec<Term>,
    constraints: Vec<Term>,
    smt: Smt,
    budget: Budget,
}

impl<'n> StateEquation<'n> {
    /// Describes the runs that leave no token in the `empty` places. The net must have no
    /// unbounded places.
    pub fn new(net: &'n Net, empty: &[Place], budget: &Budget) -> Self {
        assert!(net.unbounded.is_empty(), "the state equation needs one initial marking");
        let firings = variables("fired", net.transitions.len());
        let start = (0..net.places as Place).map(|place| Term::int(net.initial.get(place) as i64));
        let tokens = tokens_after(net, start, &firings);
        let zero = Term::int(0);
        let natural = firings.iter().chain(&tokens).map(|count| count.ge(&zero));
        let emptied = empty.iter().map(|&place| tokens[place as usize].le(&zero));
        let constraints: Vec<Term> = natural.chain(emptied).filter(|c| !c.is_true()).collect();
        let mut smt = Smt::new(budget);
        constraints.iter().for_each(|constraint| smt.assert(constraint));
        Self {
            net,
            relaxation: Relaxation::new(net),
            producers: net.index_by(|transition| transition.post.places()),
            firings,
            tokens,
            constraints,
            smt,
            budget: budget.clone(),
        }
    }

    /// Asks whether a run can end by covering a target. Each query gets `effort` of Z3's units.
    pub fn solve(&mut self, targets: &[Marking], effort: u32) -> Counting {
        let goal = Term::any(targets.iter().map(|target| covering(&self.tokens, target)));
        self.smt.limit_effort(effort);
        for _ in 0..MOST_ROUNDS {
            let model = match self.smt.check_with(&goal) {
                Answer::Sat(model) => model,
                Answer::Unsat => return self.confirm(goal),
                Answer::Unknown => break,
            };
            let mut count = |term| u64::try_from(self.smt.value(&model, term)?.to_i64()?).ok();
            let counts: Option<Vec<u64>> = self.firings.iter().map(&mut count).collect();
            let end: Option<Vec<u64>> = self.tokens.iter().map(&mut count).collect();
            let Some((counts, end)) = counts.zip(end) else { break };
            let mut cuts = self.siphon_cuts(&counts);
            if cuts.is_empty() {
                cuts.extend(self.trap_cut(&counts, &end));
            }
            if cuts.is_empty() {
                return Counting::Solvable(counts);
            }
            cuts.iter().for_each(|cut| self.smt.assert(cut));
            self.constraints.extend(cuts);
        }
        Counting::Undecided
    }

    fn confirm(&self, goal: Term) -> Counting {
        let formulas: Vec<Term> = self.constraints.iter().cloned().chain([goal]).collect();
        let mut fresh = Smt::new(&self.budget);
        formulas.iter().for_each(|formula| fresh.assert(formula));
        if fresh.check().is_unsat() { Counting::Refuted(formulas) } else { Counting::Undecided }
    }

    fn some_fire(&self, transitions: impl IntoIterator<Item = usize>) -> Term {
        let counts = transitions.into_iter().map(|t| (Number::from(1), self.firings[t].clone()));
        Term::sum(counts).ge(&Term::int(1))
    }

    /// The transitions that take from the places, and those that give to them.
    fn around(&self, places: &[Place]) -> (Vec<usize>, Vec<usize>) {
        let gather = |index| listed(index, places.iter().copied());
        (gather(&self.relaxation.consumers), gather(&self.producers))
    }

    /// Rules out cycles of firings that nothing starts: before a transition takes from places that
    /// are empty at first, another must fill them without taking from them.
    fn siphon_cuts(&self, counts: &[u64]) -> Vec<Term> {
        let unmarked = self.relaxation.stays_empty(&self.net.initial, |number| counts[number] > 0);
        let lacking = |number: usize| {
            let mut inputs = self.net.transitions[number].pre.places();
            inputs.find(|&place| counts[number] > 0 && unmarked[place as usize])
        };
        let (mut cuts, mut handled) = (Vec::new(), vec![false; self.net.places]);
        for seed in (0..counts.len()).filter_map(lacking) {
            if handled[seed as usize] {
                continue;
            }
            let (mut siphon, mut inside, mut next) = (vec![seed], self.net.flags([seed]), 0);
            while let Some(&place) = siphon.get(next) {
                next += 1;
                handled[place as usize] = true;
                for input in self.producers[place as usize].iter().filter_map(|&t| lacking(t)) {
                    if !std::mem::replace(&mut inside[input as usize], true) {
                        siphon.push(input);
                    }
                }
            }
            let (taking, mut filling) = self.around(&siphon);
            filling.retain(|number| taking.binary_search(number).is_err());
            cuts.push(self.some_fire(taking).implies(&self.some_fire(filling)));
        }
        cuts
    }

    /// Places that were marked once keep a token, as long as each transition that takes from them
    /// also gives to them.
    fn trap_cut(&self, counts: &[u64], end: &[u64]) -> Option<Term> {
        let mut inside: Vec<bool> = end.iter().map(|&tokens| tokens == 0).collect();
        let mut pending: Vec<usize> = (0..counts.len()).collect();
        while let Some(number) = pending.pop() {
            let transition = &self.net.transitions[number];
            if counts[number] > 0 && !transition.post.places().any(|place| inside[place as usize]) {
                for place in transition.pre.places() {
                    if std::mem::replace(&mut inside[place as usize], false) {
                        pending.extend(&self.producers[place as usize]);
                    }
                }
            }
        }
        let starts_marked = |place: &Place| self.net.initial.get(*place) > 0;
        let was_marked = |place: &Place| {
            starts_marked(place) || self.producers[*place as usize].iter().any(|&t| counts[t] > 0)
        };
        let places = (0..self.net.places as Place).filter(|&place| inside[place as usize]);
        let trap: Vec<Place> = places.filter(was_marked).collect();
        if trap.is_empty() {
            return None;
        }
        let (mut draining, filling) = self.around(&trap);
        draining.retain(|number| filling.binary_search(number).is_err());
        let marked = Term::bool(trap.iter().any(starts_marked)).or(&self.some_fire(filling));
        let held = trap.iter().map(|&place| (Number::from(1), self.tokens[place as usize].clone()));
        Some(marked.implies(&self.some_fire(draining).or(&Term::sum(held).ge(&Term::int(1)))))
    }
}

pub(super) fn variables(name: &str, count: usize) -> Vec<Term> {
    (0..count).map(|index| Term::var(&format!("{name}{index}"), Sort::Int)).collect()
}

/// The tokens in each place after each transition has fired so often.
pub(super) fn tokens_after(
    net: &Net,
    before: impl Iterator<Item = Term>,
    firings: &[Term],
) -> Vec<Term> {
    let mut sums: Vec<_> = before.map(|tokens| vec![(Number::ONE, tokens)]).collect();
    for (transition, fired) in net.transitions.iter().zip(firings) {
        for (place, change) in transition.effect() {
            sums[place as usize].push((change.into(), fired.clone()));
        }
    }
    sums.into_iter().map(Term::sum).collect()
}

/// The marking whose places hold `tokens` covers `need`.
pub(super) fn covering(tokens: &[Term], need: &Marking) -> Term {
    let enough =
        |&(place, count): &(Place, u64)| tokens[place as usize].ge(&Term::int(count as i64));
    Term::all(need.tokens().iter().map(enough))
}
