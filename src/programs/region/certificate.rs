//! What justifies the summaries of regions, as formulas for another solver to recheck.

use std::collections::BTreeSet;

use distinguo_solvers::{Budget, Number, Sort, Term};
use indexmap::IndexSet;

use super::terms::{self, Terms, Thread};
use super::{Regions, Status};
use crate::ids::Id;
use crate::model::program::{OperationId, PhaseId, RuleId};
use crate::programs::relations::{
    FORBIDDEN, Obligation, Relation, Relations, number, pair, variables,
};
use crate::programs::run::ThreadId;
use crate::programs::saturation::{Invariant, Point, Summaries};

/// A larger unfolding has no certificate.
const MOST_MARKINGS: usize = 20_000;

impl Regions<'_> {
    pub fn summaries(&self) -> Summaries {
        let mut all = Summaries::default();
        for region in self.regions.iter() {
            let (fork, phase) = (number(region.start.0), number(region.start.1));
            all.starts.add([fork, phase]);
            for claim in region.claims.iter().map(|&id| &self.claims[id]) {
                let [to, after] = pair(claim.end);
                all.ends.add([fork, phase, to, after]);
                if matches!(claim.status, Status::Refuted) {
                    all.refuted.add([fork, phase, to, after]);
                }
            }
        }
        all
    }

    /// That each region can end only as its summary says.
    pub fn justify(&self, rules: &Relations, summaries: &Summaries) -> Vec<Obligation> {
        if self.view.rules.nested {
            return Invariant::new(&self.abstraction, rules).of_regions(summaries);
        }
        let (mut alive, mut phases) = (Relation::<2>::default(), Relation::<3>::default());
        let forks: BTreeSet<RuleId> = self.regions.iter().map(|region| region.start.0).collect();
        for fork in forks {
            self.threads_of(fork)
                .0
                .into_iter()
                .for_each(|it| alive.add([number(fork), number(it)]));
        }
        for (fork, phase) in self.regions.iter().map(|region| region.start) {
            let row = |later| [number(fork), number(phase), number(later)];
            phases.0.extend(self.phases_of(fork, phase).into_iter().map(row));
        }
        variables!(rule, phase, from, left, right, atom, other, to, now, operation, after, x, y, z);
        let started =
            summaries.starts.has([rule, phase]).and(&rules.forks.has([rule, from, left, right]));
        let given = |what, rest: &[Term]| (what, [std::slice::from_ref(&started), rest].concat());
        let joins = alive.has([rule, other]).and(&rules.joins.has([atom, other, to]));
        let leads = Term::any([
            rules.steps.has([atom, x, to, y]).and(&to.ge(&Term::int(0))),
            rules.calls.has([atom, x, y]).and(&rules.returns.has([z, y, to])),
            rules.forks.has([x, atom, to, y]),
            rules.forks.has([x, atom, y, to]),
            joins.clone(),
        ]);
        let begins =
            [alive.has([rule, left]), alive.has([rule, right]), phases.has([rule, phase, phase])];
        let acts = phases.has([rule, phase, now]).and(&rules.futures.has([from, operation]));
        let allowed: Relation<2> = rules.moves.0.iter().map(|row| [row[0], row[1]]).collect();
        let no_failure = summaries.ends.lacks([rule, phase, &Term::int(FORBIDDEN), &Term::int(0)]);
        let new_thread = [alive.has([rule, atom]), leads, alive.lacks([rule, to])];
        let moves = rules.moves.has([now, operation, after]);
        let new_phase = [acts.clone(), moves, phases.lacks([rule, phase, after])];
        let failure = [acts, allowed.lacks([now, operation]), no_failure];
        let no_end = summaries.ends.lacks([rule, phase, to, now]);
        let new_end = [alive.has([rule, atom]), joins, phases.has([rule, phase, now]), no_end];
        vec![
            given("its start is among its threads and phases", &[Term::all(begins).not()]),
            given("its threads lead to no others", &new_thread),
            given("its operations lead to no other phases", &new_phase),
            given("a forbidden operation is among its ends", &failure),
            given("each join in each phase is among its ends", &new_end),
        ]
    }
}

/// A region with finitely many terms as a net. Its places are whole threads, each with its stack
/// and all that it has forked above that, and a transition is what one or two of them can do.
#[derive(Default)]
pub(super) struct Unfolded {
    places: IndexSet<Thread>,
    /// The places that it takes from and adds to, and its operation.
    transitions: BTreeSet<(Vec<usize>, Vec<usize>, Option<OperationId>)>,
    /// All that can be reached, the initial one first.
    markings: Vec<(Vec<usize>, PhaseId)>,
}

impl Unfolded {
    /// Takes every interleaving, since a certificate should not rest on a reduction. `None` past a limit.
    pub fn of(
        terms: &mut Terms,
        (fork, phase): (RuleId, PhaseId),
        budget: &Budget,
    ) -> Option<Self> {
        let mut net = Self::default();
        let mut seen = IndexSet::from([(terms.forked(fork, [ThreadId::default(); 2]), phase)]);
        while let Some(&(term, phase)) = seen.get_index(net.markings.len()) {
            (seen.len() <= MOST_MARKINGS && !budget.is_spent()).then_some(())?;
            let marking = net.marking(terms.threads(term));
            if let terms::Term::Group(group) = term {
                for redex in terms.redexes(group)? {
                    let taken = net.marking(terms.actors(group, &redex));
                    let rest = without(marking.clone(), &taken);
                    for &action in &redex.actions {
                        let next = terms.apply(group, &redex, action, ThreadId::default());
                        let added = without(net.marking(terms.threads(next)), &rest);
                        let operation = action.operation(terms.view);
                        net.transitions.insert((taken.clone(), added, operation));
                        seen.extend(action.after(phase, terms.view).map(|after| (next, after)));
                    }
                }
            }
            net.markings.push((marking, phase));
        }
        // The solver is to find for itself that the other joins are never enabled.
        let bare: Vec<_> =
            net.places.iter().enumerate().filter_map(|(at, it)| Some((at, it.bare()?))).collect();
        let joinable: Vec<_> =
            bare.into_iter().filter(|it| terms.view.rules.joinable[it.1]).collect();
        for (one, other) in joinable.iter().flat_map(|a| joinable.iter().map(move |b| (a, b))) {
            for &(_, to) in
                terms.view.rules.joins(one.1, other.1).iter().filter(|_| one.0 <= other.0)
            {
                let added = net.marking(terms.threads(terms::Term::Atom(to)));
                net.transitions.insert((vec![one.0, other.0], added, None));
            }
        }
        Some(net)
    }

    fn marking(&mut self, threads: Vec<Thread>) -> Vec<usize> {
        let mut places: Vec<_> =
            threads.into_iter().map(|it| self.places.insert_full(it).0).collect();
        places.sort_unstable();
        places
    }

    /// That the markings are an inductive invariant without any of these ends.
    pub fn obligations(&self, terms: &Terms, ends: &BTreeSet<Point>) -> Vec<Obligation> {
        variables!(phase, fired);
        let (zero, never) = (&Term::int(0), &Term::int(-1));
        let tokens = (0..self.places.len()).map(|at| Term::var(&format!("threads{at}"), Sort::Int));
        let tokens: Vec<Term> = tokens.collect();
        let count = |places: &[usize], at| places.iter().filter(|it| **it == at).count() as i64;
        let mut arms = vec![[Vec::new(), Vec::new()]; tokens.len()];
        for (key, (taken, added, _)) in (0..).zip(&self.transitions) {
            for &at in BTreeSet::from_iter(taken.iter().chain(added)) {
                arms[at][0].push((key, Term::int(count(taken, at))));
                arms[at][1].push((key, Term::int(count(added, at) - count(taken, at))));
            }
        }
        let (mut enabled, mut next) =
            (vec![fired.ge(zero), fired.lt(&Term::int(self.transitions.len() as i64))], Vec::new());
        for (now, [taken, change]) in tokens.iter().zip(arms) {
            enabled.push(now.ge(&fired.case(taken, zero)));
            next.push(now + &fired.case(change, zero));
        }
        let protocol = terms.view.protocol;
        let onward = |operation| {
            let moves =
                protocol.states.ids().filter_map(|it| Some((it, protocol.next(it, operation)?)));
            phase.case(moves.map(|(from, to)| (number(from), Term::int(number(to)))), never)
        };
        let performing =
            (0..).zip(&self.transitions).filter_map(|(key, it)| Some((key, onward(it.2?))));
        let after = fired.case(performing, phase);
        let within = self.holds(&tokens, phase);
        let steps = Term::all(enabled).and(&total(&tokens).ge(&Term::int(2)));
        let is_end = |end: &Point| match *end {
            Point::At(atom, last) => self
                .places
                .iter()
                .position(|it| it.bare() == Some(atom))
                .map_or(Term::bool(false), |at| is(&[at], last, (&tokens, &total(&tokens), phase))),
            _ => steps.and(&after.equals(never)),
        };
        let (first, start) = &self.markings[0];
        let initial: Vec<Term> = (0..tokens.len()).map(|at| Term::int(count(first, at))).collect();
        let unlisted = self.holds(&initial, &Term::int(number(*start))).not();
        let leaves =
            vec![within.clone(), steps.clone(), after.ge(zero), self.holds(&next, &after).not()];
        let arrives = vec![within, Term::any(ends.iter().map(is_end))];
        vec![
            ("its first marking is listed", vec![unlisted]),
            ("no step leaves its markings", leaves),
            ("none of its markings leads to these ends", arrives),
        ]
    }

    fn holds(&self, tokens: &[Term], phase: &Term) -> Term {
        let state = (tokens, &total(tokens), phase);
        let listed = Term::any(self.markings.iter().map(|(places, own)| is(places, *own, state)));
        Term::all(tokens.iter().map(|count| count.ge(&Term::int(0)))).and(&listed)
    }
}

fn total(tokens: &[Term]) -> Term {
    Term::sum(tokens.iter().map(|count| (Number::ONE, count.clone())))
}

/// No count is negative, so the total says that the other places are empty.
fn is(places: &[usize], own: PhaseId, (tokens, total, phase): (&[Term], &Term, &Term)) -> Term {
    let counts = places.chunk_by(|a, b| a == b).map(|same| (&tokens[same[0]], same.len()));
    let all = counts.chain([(total, places.len()), (phase, own.index())]);
    Term::all(all.map(|(term, value)| term.equals(&Term::int(value as i64))))
}

fn without(mut places: Vec<usize>, others: &[usize]) -> Vec<usize> {
    for other in others {
        if let Ok(at) = places.binary_search(other) {
            places.remove(at);
        }
    }
    places
}
