//! Weighted token counts that no transition raises.
//!
//! By Farkas' lemma, the state equation has no rational solution that covers a marking exactly
//! when some such count is higher in that marking than at the start.

use super::net::{Marking, Net, Place, Transition};
use crate::{Answer, Budget, Number, Smt, Sort, Term};

/// Z3's resource units for one query.
const EFFORT: u32 = 2_000_000;
/// The violated transitions that are added before Z3 is asked again.
const BATCH: usize = 200;

/// No reachable marking weighs more than `most`.
#[derive(Clone, Debug)]
pub(super) struct Bound {
    /// One for each place.
    pub weights: Vec<u32>,
    pub most: u128,
}

impl Bound {
    pub fn weigh(&self, marking: &Marking) -> u128 {
        let weight = |place: Place| u128::from(self.weights[place as usize]);
        marking.tokens().iter().map(|&(place, tokens)| weight(place) * u128::from(tokens)).sum()
    }

    pub fn excludes(&self, marking: &Marking) -> bool {
        self.weigh(marking) > self.most
    }

    pub fn is_raised_by(&self, transition: &Transition) -> bool {
        self.weigh(&transition.post) > self.weigh(&transition.pre)
    }
}

/// Looks for bounds. Nets with many transitions need few of them as constraints, so each is added
/// only once a candidate has broken it.
pub(super) struct BoundFinder<'n> {
    net: &'n Net,
    smt: Smt,
    /// The places that occur in a constraint, with their weights.
    weights: Vec<Option<Term>>,
    constraints: usize,
}

impl<'n> BoundFinder<'n> {
    pub fn new(net: &'n Net, budget: &Budget) -> Self {
        let mut smt = Smt::new(budget);
        smt.limit_effort(EFFORT);
        Self { net, smt, weights: vec![None; net.places], constraints: 0 }
    }

    /// A bound that rules out every marking that covers this one.
    pub fn excluding(&mut self, marking: &Marking, work: &mut u64) -> Option<Bound> {
        let way = Transition { pre: self.net.initial.clone(), post: marking.clone() };
        let heavier = self.change(&way).ge(&Term::int(1));
        loop {
            *work += 20_000 + 200 * self.constraints as u64;
            let Answer::Sat(model) = self.smt.check_with(&heavier) else { return None };
            let value = |weight: &Option<Term>| match weight {
                Some(weight) => self.smt.value(&model, weight),
                None => Some(Number::default()),
            };
            let values: Vec<Number> = self.weights.iter().map(value).collect::<Option<_>>()?;
            let mut bound = Bound { weights: whole(&values)?, most: 0 };
            bound.most = bound.weigh(&self.net.initial);
            let raising = self.net.transitions.iter().filter(|t| bound.is_raised_by(t));
            let raising: Vec<&Transition> = raising.take(BATCH).collect();
            if raising.is_empty() {
                return Some(bound);
            }
            for transition in raising {
                let kept = self.change(transition).le(&Term::int(0));
                self.smt.assert(&kept);
                self.constraints += 1;
            }
        }
    }

    fn change(&mut self, transition: &Transition) -> Term {
        let weighted = |(place, change): (Place, i64)| {
            let weight = self.weights[place as usize].get_or_insert_with(|| {
                let weight = Term::var(&format!("weight{place}"), Sort::Real);
                self.smt.assert(&weight.ge(&Term::int(0)));
                weight
            });
            (Number::from(change), weight.clone())
        };
        Term::sum(transition.effect().map(weighted))
    }
}

/// The values scaled to integers, if those are small enough.
fn whole(values: &[Number]) -> Option<Vec<u32>> {
    let scale =
        values.iter().fold(Number::from(1), |scale, v| &scale * &(v * &scale).denominator());
    values.iter().map(|value| u32::try_from((value * &scale).to_i64()?).ok()).collect()
}
