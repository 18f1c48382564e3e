//! Hill climbing, for a timer or a counter that runs out only if other inputs keep coming between
//! its steps, as a keep-alive does.
//!
//! When a step brings some comparison markedly closer to turning, short random excursions follow.
//! One is kept if it gains on that comparison again, and is otherwise undone.

use super::Walk;

/// A step gains if it takes at least one part in this many off the distance. Longer ways are left
/// to loop acceleration.
const SMALLEST_SHARE: u64 = 100;
const LONGEST_EXCURSION: usize = 5;
/// A climb ends after this many excursions in a row that gain nothing.
const MOST_FAILURES: usize = 40;
const STEPS_IN_A_RUN: usize = 24;

/// Climbs until the walk's work is spent.
pub(crate) fn climb(walk: &mut Walk) {
    while walk.may_go_on() {
        if !walk.restart() {
            continue;
        }
        walk.even_odds();
        let mut before = walk.runner.distances();
        for _ in 0..STEPS_IN_A_RUN {
            if !walk.may_go_on() || !step(walk) {
                break;
            }
            let after = walk.runner.distances();
            let has_far_to_go =
                |at: &usize| after[*at].unsigned_abs() / 3 > after[*at].abs_diff(before[*at]);
            let gaining = (0..after.len()).filter(|at| gains(before[*at], after[*at]));
            let gaining: Vec<usize> = gaining.filter(has_far_to_go).collect();
            before = match walk.rng.choice(gaining) {
                Some(which) => {
                    approach(walk, which, after[which]);
                    walk.runner.distances()
                }
                None => after,
            };
        }
    }
}

/// Takes a random step that changes something, and says whether it found one.
fn step(walk: &mut Walk) -> bool {
    const TRIES: usize = 20;
    (0..TRIES).any(|_| walk.random_step())
}

/// A jump to 0 is no gain, since that is what stopping a timer looks like.
fn gains(before: i64, after: i64) -> bool {
    let gain = before.unsigned_abs().saturating_sub(after.unsigned_abs());
    before.signum() == after.signum() && gain > 0 && gain >= before.unsigned_abs() / SMALLEST_SHARE
}

fn approach(walk: &mut Walk, which: usize, mut distance: i64) {
    let mut failures = 0;
    while failures < MOST_FAILURES && walk.may_go_on() {
        let here = walk.mark();
        let mut readings = (0..LONGEST_EXCURSION)
            .map_while(|_| step(walk).then(|| walk.runner.distances()[which]));
        match readings.find(|now| *now != distance).filter(|now| gains(distance, *now)) {
            Some(now) => (distance, failures) = (now, 0),
            None => {
                failures += 1;
                walk.rewind(&here);
            }
        }
    }
}
