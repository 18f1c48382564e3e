//! What variants share, against a search of all states of each.

use distinguo_solvers::Budget;
use distinguo_solvers::reach::{Outcome, Variants};
use fastrand::Rng;

use crate::random::Pair;

#[test]
fn variants_are_decided_as_brute_force_decides_them() {
    let (mut reached, mut alike, mut apart, mut unknown) = (0, 0, 0, 0);
    let budget = Budget::unlimited();
    for seed in 0..30 {
        let mut variants =
            Variants::new(Pair::random(seed).system(), seed, &budget, &budget).unwrap();
        let rng = &mut Rng::with_seed(seed);
        for number in 0..12 {
            let mut pair = Pair::random(seed);
            pair.mutate(rng);
            match (variants.decide(&pair.system(), 1), pair.explore()) {
                (Outcome::Reached(witness), (true, _)) if pair.is_witness(&witness) => reached += 1,
                (Outcome::Unreachable(_), (false, false)) => alike += 1,
                (Outcome::Unreachable(_), (false, true)) => apart += 1,
                (Outcome::Unknown, _) => unknown += 1,
                wrong => panic!("seed {seed}, variant {number}: {wrong:?}"),
            }
        }
    }
    // Sides that can be apart need a relation with dead variables.
    assert!(
        reached.min(alike) > 50 && apart > 10 && unknown < 60,
        "{reached} {alike} {apart} {unknown}"
    );
}
