//! The invariant of a finished saturation as formulas, for another solver to recheck.

use distinguo_solvers::Term;

use super::{Mode, Point, Saturation};
use crate::model::program::Shape;
use crate::programs::relations::{
    FORBIDDEN, Obligation, Relation, Relations, number, pair, variables,
};

/// How the regions of a program may end. Each starts at a fork in a phase.
#[derive(Default)]
pub(in crate::programs) struct Summaries {
    pub starts: Relation<2>,
    /// A start and a point. The region's abstraction has to show that there is no other.
    pub ends: Relation<4>,
    /// Those of the ends that obligations of their own exclude.
    pub refuted: Relation<4>,
}

/// The facts of a saturation beside the rules.
pub(in crate::programs) struct Invariant<'i> {
    of: &'i Saturation<'i>,
    rules: &'i Relations,
    /// A context, as its entry, phase and set of foreign operations; and a point that it leads to.
    facts: Relation<5>,
    /// A set, and an operation in it.
    foreign: Relation<2>,
}

/// A fork that some thread has come to.
struct ForkPoint<'t> {
    /// That the fork `rule` happens in `phase`, beside the operations of `set`.
    happens: Term,
    set: &'t Term,
    /// That a point is not among its outcomes.
    missed: &'t dyn Fn(&Term, &Term) -> Term,
}

impl<'i> Invariant<'i> {
    pub fn new(of: &'i Saturation<'i>, rules: &'i Relations) -> Self {
        let facts = of.context_ids.iter().flat_map(|(&(entry, phase, set), &id)| {
            let points = of.contexts[id].facts.keys().filter(|it| !matches!(it, Point::Paused(_)));
            points.map(move |&point| {
                let [atom, after] = pair(point);
                [number(entry), number(phase), number(set), atom, after]
            })
        });
        let sets = of.interference.sets.entries();
        let foreign =
            sets.flat_map(|(id, set)| set.iter_ones().map(move |it| [number(id), it as i64]));
        Self { of, rules, facts: facts.collect(), foreign: foreign.collect() }
    }

    /// That the facts take in the whole program, given its regions, and hold no violation.
    pub fn of_program(&self, regions: &Summaries) -> Vec<Obligation> {
        let (view, system) = (self.of.view, self.of.view.rules.system);
        variables!(entry, entered, set, atom, phase, rule, to, after, left, right);
        let [main, initial] = &pair(Point::At(system.start, view.protocol.initial)).map(Term::int);
        let none = &Term::int(0);
        let endings = system.endings.keys().flat_map(|&atom| {
            let bad = view.protocol.states.ids().filter(move |&it| view.is_bad_ending(atom, it));
            bad.map(move |phase| Point::At(atom, phase))
        });
        let bad: Relation<2> = endings.chain([Point::Forbidden]).map(pair).collect();
        let forked = Term::all([
            self.facts.has([entry, entered, set, atom, phase]),
            self.rules.forks.has([rule, atom, left, right]),
            self.region_forks().has([rule]),
        ]);
        let end = [rule, phase, to, after];
        let unsummarised = vec![forked.clone(), regions.starts.lacks([rule, phase])];
        let missed = self.facts.lacks([entry, entered, set, to, after]);
        let lost = vec![forked, regions.ends.has(end), regions.refuted.lacks(end), missed];
        let violated =
            vec![self.facts.has([main, initial, none, atom, phase]), bad.has([atom, phase])];
        let own = vec![
            ("the start is a fact", vec![self.facts.lacks([main, initial, none, main, initial])]),
            ("each region has a summary", unsummarised),
            ("each end of a region that is not refuted is a fact", lost),
            ("no fact about the start is a violation", violated),
        ];
        [own, self.closure()].concat()
    }

    /// That the summaries miss no end that this abstraction has.
    pub fn of_regions(&self, regions: &Summaries) -> Vec<Obligation> {
        variables!(rule, phase);
        let missed = &|to: &Term, after: &Term| regions.ends.lacks([rule, phase, to, after]);
        let reached =
            ForkPoint { happens: regions.starts.has([rule, phase]), set: &Term::int(0), missed };
        [self.closure(), self.fork(&reached)].concat()
    }

    fn region_forks(&self) -> Relation<1> {
        let rules = self.of.view.rules.system.rules.entries();
        let forks = rules.filter(|(_, rule)| matches!(rule.shape, Shape::Fork { .. }));
        forks.filter(|(id, _)| self.of.starts_region(*id)).map(|(id, _)| [number(id)]).collect()
    }

    /// That no rule leads out of the facts, other than a fork that starts a region.
    pub fn closure(&self) -> Vec<Obligation> {
        let (Self { facts, rules, .. }, view) = (self, self.of.view);
        variables!(entry, entered, set, atom, phase, to, after);
        variables!(top, below, outcome, operation, rule, left, right);
        let (forbidden, zero) = (&Term::int(FORBIDDEN), &Term::int(0));
        let here = facts.has([entry, entered, set, atom, phase]);
        let missed = &|to: &Term, after: &Term| facts.lacks([entry, entered, set, to, after]);
        let called = here.and(&rules.calls.has([atom, top, below]));
        let returned = facts
            .has([top, phase, set, outcome, after])
            .and(&rules.returns.has([outcome, below, to]));
        let atoms = view.rules.system.atoms.ids();
        let awaited: Relation<1> =
            atoms.filter(|it| view.rules.awaited[*it]).map(|it| [number(it)]).collect();
        let observes = awaited.has([atom]).or(&rules.operations.has([atom, outcome]));
        let foreign =
            self.foreign.has([set, operation]).and(&rules.moves.has([phase, operation, after]));
        let stepped = rules.steps.has([atom, phase, to, after]);
        let unstarted = facts.lacks([top, phase, set, top, phase]);
        let failed = facts.has([top, phase, set, forbidden, zero]);
        let fails_unseen = vec![called.clone(), failed, missed(forbidden, zero)];
        let interfered = vec![here.clone(), observes, foreign, missed(atom, after)];
        let mut all = vec![
            ("steps lead to facts", vec![here.clone(), stepped, missed(to, after)]),
            ("each callee's start is a fact", vec![called.clone(), unstarted]),
            ("returns lead to facts", vec![called, returned, missed(to, after)]),
            ("a callee's forbidden operation is its caller's too", fails_unseen),
            ("where the phase matters, the operations of other threads lead to facts", interfered),
        ];
        let forks =
            rules.forks.has([rule, atom, left, right]).and(&self.region_forks().lacks([rule]));
        all.extend(self.fork(&ForkPoint { happens: here.and(&forks), set, missed }));
        all
    }

    /// That the outcomes of a fork follow from the facts about its sides. In the abstraction each
    /// side runs beside all that the other may do. Elsewhere one is silent, so they can run in turn.
    fn fork(&self, ForkPoint { happens, set, missed }: &ForkPoint) -> Vec<Obligation> {
        let Self { facts, rules, foreign, .. } = self;
        variables!(
            rule, phase, from, left, right, one, other, between, to, after, operation, second
        );
        let (forbidden, zero) = (&Term::int(FORBIDDEN), &Term::int(0));
        let happens = happens.and(&rules.forks.has([rule, from, left, right]));
        let given = |what, rest: &[Term]| (what, [std::slice::from_ref(&happens), rest].concat());
        let interleaves = self.of.mode == Mode::Abstract;
        let beside = |sibling| if interleaves { self.beside(set, sibling) } else { (*set).clone() };
        let sides = [(left, &beside(right), right), (right, &beside(left), left)];
        let either = |holds: &dyn Fn(&Term, &Term, &Term) -> Term| {
            Term::any(sides.map(|(own, set, sibling)| holds(own, set, sibling)))
        };
        let first_ends = facts
            .has([left, phase, sides[0].1, one, between])
            .and(&rules.joins.has([one, other, to]));
        let unstarted = either(&|own, set, _| facts.lacks([own, phase, set, own, phase]));
        let failed = either(&|own, set, _| facts.has([own, phase, set, forbidden, zero]));
        let mut all = vec![
            given("the start of each side of a fork is a fact", &[unstarted]),
            given(
                "a side's forbidden operation is its fork's too",
                &[failed, missed(forbidden, zero)],
            ),
        ];
        if interleaves {
            let changes =
                rules.moves.has([between, operation, after]).and(&between.equals(after).not());
            let unheard = either(&|_, wide, sibling| {
                let possible = rules.futures.has([sibling, operation]).and(&changes);
                possible.or(&foreign.has([set, operation])).and(&foreign.lacks([wide, operation]))
            });
            let meets = facts.has([right, phase, sides[1].1, other, between]);
            all.push(given("each side runs beside all that can change the phase", &[unheard]));
            let lost = [first_ends, meets, missed(to, between)];
            all.push(given("sides that end in one phase join", &lost));
        } else {
            let both = [rules.futures.has([left, operation]), rules.futures.has([right, second])];
            let unstarted =
                [first_ends.clone(), facts.lacks([right, between, set, right, between])];
            let then = facts.has([right, between, set, other, after]);
            all.push(given("a fork outside the regions has a silent side", &both));
            all.push(given("the second side starts where the first ends", &unstarted));
            all.push(given("sides that run in turn join", &[first_ends, then, missed(to, after)]));
        }
        all
    }

    /// The set that a thread with this sibling runs beside, or -1, about which there are no facts.
    fn beside(&self, set: &Term, sibling: &Term) -> Term {
        let unions = self.of.interference.unions();
        let known: Relation<3> =
            unions.map(|(a, b, c)| [number(a), number(b), number(c)]).collect();
        let none = Term::int(-1);
        let by_sibling = |rows: &[[i64; 3]]| {
            (rows[0][0], sibling.case(rows.iter().map(|row| (row[1], Term::int(row[2]))), &none))
        };
        set.case(known.0.chunk_by(|a, b| a[0] == b[0]).map(by_sibling), &none)
    }
}
