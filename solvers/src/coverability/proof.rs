//! Why a net is safe: an inductive invariant, checked here without the search that found it.

use super::equation::{covering, tokens_after, variables};
use super::net::{Marking, Net, OMEGA, Place, Transition};
use super::sets::{DownwardSet, UpwardSet};
use super::weights::Bound;
use crate::{Budget, Number, Term};

#[derive(Debug)]
pub(super) enum Reason {
    /// Every reachable marking is covered by one of these.
    Forward(Vec<Marking>),
    /// Every reachable marking obeys the bounds and covers nothing in the basis.
    Backward { basis: Vec<Marking>, bounds: Vec<Bound> },
    /// The unsatisfiable state equation.
    Equation(Vec<Term>),
}

/// The argument that proved a net safe, with its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// A set of ω-markings that covers everything reachable.
    Forward {
        /// How many.
        markings: usize,
    },
    /// A set of least markings that lead to a target, none of them initial.
    Backward {
        /// How many.
        markings: usize,
        /// The linear bounds that cut off the others.
        bounds: usize,
    },
    /// The state equation with siphons and traps.
    Equation,
}

/// A proof that no target can be covered.
#[derive(Debug)]
pub struct Proof {
    /// For each place, whether it never holds a token.
    pub(super) empty: Vec<bool>,
    pub(super) reason: Reason,
}

impl Proof {
    /// How the net was proved safe.
    pub fn method(&self) -> Method {
        match &self.reason {
            Reason::Forward(markings) => Method::Forward { markings: markings.len() },
            Reason::Backward { basis, bounds } => {
                Method::Backward { markings: basis.len(), bounds: bounds.len() }
            }
            Reason::Equation(_) => Method::Equation,
        }
    }

    /// Checks the invariant against the whole net, in exact arithmetic. `None` means that the
    /// budget ran out.
    pub(super) fn check(&self, net: &Net, targets: &[Marking], budget: &Budget) -> Option<bool> {
        let start = net.initial.with_omega(&net.unbounded);
        let possible = |marking: &Marking| marking.avoids(&self.empty);
        let live: Vec<&Transition> = net.transitions.iter().filter(|t| possible(&t.pre)).collect();
        if !possible(&start) || !live.iter().all(|transition| possible(&transition.post)) {
            return Some(false);
        }
        let mut targets = targets.iter().filter(|target| possible(target));
        let valid = match &self.reason {
            Reason::Forward(markings) => {
                let mut set = DownwardSet::new(net.places);
                markings.iter().for_each(|marking| set.insert(marking.clone()));
                let inside = |marking: &Marking| set.contains(marking, 0, &mut 0);
                // Firing is monotone, so the successors of the greatest markings cover all others.
                let closed = |marking: &Marking| {
                    let mut successors = live.iter().filter_map(|t| t.fire(marking));
                    !budget.is_spent() && successors.all(|next| inside(&next))
                };
                inside(&start) && !targets.any(inside) && set.greatest.iter().all(closed)
            }
            Reason::Backward { basis, bounds } => {
                let set = UpwardSet::new(basis);
                let outside = |marking: &Marking| {
                    set.contains(marking, &mut 0) || bounds.iter().any(|b| b.excludes(marking))
                };
                // Nothing inside leads outside: no transition raises a bound, and one that does not
                // help leads to `need` only from markings that cover it already.
                let closed = |need: &Marking| {
                    let mut helpful = live.iter().filter(|transition| transition.helps(need));
                    !budget.is_spent() && helpful.all(|t| outside(&t.before(need)))
                };
                let kept = |bound: &Bound| {
                    net.unbounded.iter().all(|&place| bound.weights[place as usize] == 0)
                        && !live.iter().any(|transition| bound.is_raised_by(transition))
                };
                bounds.iter().all(kept)
                    && !outside(&start)
                    && targets.all(outside)
                    && basis.iter().all(closed)
            }
            // A second solver has refuted the formulas. That they hold of every run is trusted.
            Reason::Equation(_) => true,
        };
        (valid || !budget.is_spent()).then_some(valid)
    }

    /// The proof as formulas that must be unsatisfiable, each with what it shows.
    pub fn obligations(&self, net: &Net, targets: &[Marking]) -> Vec<(&'static str, Vec<Term>)> {
        if let Reason::Equation(formulas) = &self.reason {
            return vec![("no firing counts lead to a target", formulas.clone())];
        }
        let (now, next) = (variables("now", net.places), variables("next", net.places));
        let (zero, one) = (Term::int(0), Term::int(1));
        let natural = Term::all(now.iter().map(|tokens| tokens.ge(&zero)));
        let invariant = natural.and(&self.invariant(&now));

        let unbounded = net.flags(net.unbounded.iter().copied());
        let initial = Term::all(now.iter().enumerate().map(|(place, tokens)| {
            let least = Term::int(net.initial.get(place as Place) as i64);
            if unbounded[place] { tokens.ge(&least) } else { tokens.equals(&least) }
        }));

        let fires = variables("fires", net.transitions.len());
        let mut step = vec![Term::sum(fires.iter().map(|f| (1.into(), f.clone()))).equals(&one)];
        for (transition, fired) in net.transitions.iter().zip(&fires) {
            let enabled = covering(&now, &transition.pre);
            step.extend([fired.ge(&zero), fired.ge(&one).implies(&enabled)]);
        }
        let after = tokens_after(net, now.iter().cloned(), &fires);
        step.extend(next.iter().zip(&after).map(|(next, after)| next.equals(after)));
        step.extend([invariant.clone(), self.invariant(&next).not()]);

        let bad = Term::any(targets.iter().map(|target| covering(&now, target)));
        vec![
            ("every initial marking satisfies the invariant", vec![initial, invariant.not()]),
            ("every transition keeps the invariant", step),
            ("no marking that satisfies the invariant covers a target", vec![invariant, bad]),
        ]
    }

    fn invariant(&self, tokens: &[Term]) -> Term {
        let at_most = |place: usize, most: u64| tokens[place].le(&Term::int(most as i64));
        let empty = (0..tokens.len()).filter(|&place| self.empty[place]).map(|p| at_most(p, 0));
        let rest = match &self.reason {
            Reason::Forward(markings) => Term::any(markings.iter().map(|marking| {
                let counts = (0..tokens.len()).map(|place| (place, marking.get(place as Place)));
                let limited = counts.filter(|&(place, most)| most != OMEGA && !self.empty[place]);
                Term::all(limited.map(|(place, most)| at_most(place, most)))
            })),
            Reason::Backward { basis, bounds } => {
                let obeyed = bounds.iter().map(|bound| {
                    let weights = bound.weights.iter().map(|&w| Number::from(i64::from(w)));
                    let most = bound.most.to_string().parse().unwrap_or_default();
                    Term::sum(weights.zip(tokens.iter().cloned())).le(&Term::constant(&most))
                });
                Term::all(basis.iter().map(|need| covering(tokens, need).not()).chain(obeyed))
            }
            Reason::Equation(_) => Term::bool(true),
        };
        Term::all(empty).and(&rest)
    }
}
