//! Loop acceleration, for faults behind long counters and chains of timeouts.
//!
//! Any recent stretch of the run may be a loop. It is repeated twice, with each input following
//! the boundary that it was drawn from, so inputs track the variables that their guards name. If
//! that brings some comparison steadily closer to turning, the distance gives the number of rounds,
//! and the loop is taken that often. The stretch may itself hold an accelerated loop, which nests.
//!
//! The count is only a guess. Each round is really run, so what is found is a true run.

use std::ops::Range;

use super::Walk;
use super::walk::Mark;
use crate::reach::MOST_MOVES;

/// Chance finds what is fewer rounds away than this.
const FEWEST_ROUNDS: u64 = 6;
/// A loop of no more rounds costs about as much as finding it.
const CHEAP_ROUNDS: u64 = 200;
const TRIES_IN_A_RUN: usize = 40;

/// A loop may cost this many times the work of the turn, or long ones would have to wait for long.
const OVERDRAFT: u64 = 8;
const LONGEST_APPROACH: usize = 8;

/// What acceleration remembers from one turn to the next.
#[derive(Default)]
pub(crate) struct Acceleration {
    /// How often each distance has been brought to 0, so that others get their turn.
    reached: Vec<u32>,
    /// Work that earlier turns overdrew.
    debt: u64,
    /// What is left for doing that once more. It gets a third of all work, so that one
    /// long and fruitless loop does not crowd out the search for others.
    for_repeats: i64,
}

impl Acceleration {
    /// Looks for loops and takes them, for about this much work.
    pub fn advance(&mut self, walk: &mut Walk, work: u64) {
        let repaid = self.debt.min(work);
        let until = walk.runner.work + work - repaid;
        walk.until = until;
        self.reached.resize(walk.runner.program.distances.writes.len(), 0);
        self.for_repeats += (work / 3) as i64;
        accelerate(walk, self, OVERDRAFT * work);
        self.debt = self.debt - repaid + walk.runner.work.saturating_sub(until);
    }
}

fn accelerate(walk: &mut Walk, memory: &mut Acceleration, dearest: u64) {
    while walk.may_go_on() {
        if !walk.restart() {
            continue;
        }
        let mut starts = vec![walk.len()];
        let mut tries = 0;
        while tries < TRIES_IN_A_RUN && walk.may_go_on() {
            tries += 1;
            let before = walk.mark();
            let length = 1 + walk.rng.u32(..).trailing_zeros() as usize * walk.rng.usize(1..=2);
            for _ in 0..8 * length {
                if walk.len() < before.moves + length {
                    walk.random_step();
                }
            }
            let nested = walk.rng.u8(..3) == 0;
            let first = if nested { starts[walk.rng.usize(..starts.len())] } else { before.moves };
            if pump(walk, first..walk.len(), memory, dearest) {
                starts.push(before.moves);
                tries /= 2;
            } else if walk.rng.u8(..3) > 0 {
                walk.rewind(&before);
            } else if starts.len() < 4 {
                starts.push(walk.len());
            }
        }
    }
}

fn repeat(walk: &mut Walk, body: &Range<usize>, rounds: u64) -> bool {
    (0..rounds).all(|_| body.clone().all(|earlier| walk.may_go_on() && walk.repeat(earlier)))
}

/// How many rounds take a distance from `after` to 0, if one round took it there from `before`.
fn rounds_left(before: i64, after: i64) -> Option<u64> {
    let gain = before.unsigned_abs().checked_sub(after.unsigned_abs())?;
    after.unsigned_abs().checked_div(gain).filter(|_| (before < 0) == (after < 0))
}

/// Repeats the body until a comparison is about to turn. Otherwise it leaves the run as it was.
fn pump(walk: &mut Walk, body: Range<usize>, memory: &mut Acceleration, dearest: u64) -> bool {
    let Acceleration { reached, for_repeats, .. } = memory;
    let entry: Mark = walk.mark();
    let mut readings = vec![walk.runner.distances()];
    let (mut began, mut price) = (walk.runner.work, 1);
    while !body.is_empty() && readings.len() < 3 && repeat(walk, &body, 1) {
        price = walk.runner.work - began;
        readings.push(walk.runner.distances());
        began = walk.runner.work;
    }
    let room = (MOST_MOVES.saturating_sub(walk.len()) / body.len().max(1)) as u64;
    let room = room.min(dearest / price);
    let candidates = (0..reached.len()).filter(|_| readings.len() == 3).filter_map(|which| {
        rounds_left(readings[0][which], readings[1][which])?;
        let rounds = rounds_left(readings[1][which], readings[2][which])?;
        let worthwhile =
            rounds.saturating_mul(body.len() as u64) >= FEWEST_ROUNDS && rounds <= room;
        let affordable = reached[which] == 0 || rounds <= CHEAP_ROUNDS || *for_repeats > 0;
        (worthwhile && affordable).then_some((which, rounds))
    });
    let chosen = candidates.min_by_key(|(which, rounds)| {
        (u64::from(reached[*which]) + 1).saturating_pow(2).saturating_mul(*rounds + 50)
    });
    let Some((which, mut rounds)) = chosen else {
        walk.rewind(&entry);
        return false;
    };
    let (until, is_long) = (walk.until, rounds > CHEAP_ROUNDS);
    walk.until = until.saturating_add(3 * dearest);
    let mut distance = readings[2][which];
    // Halving and measuring again allows for gains that vary from round to round.
    while rounds > 1 && repeat(walk, &body, rounds / 2) {
        let now = walk.runner.distances()[which];
        let gained = distance.unsigned_abs().saturating_sub(now.unsigned_abs());
        let left =
            u128::from(now.unsigned_abs()) * u128::from(rounds / 2) / u128::from(gained.max(1));
        if gained == 0 || (now < 0) != (distance < 0) || left > u128::from(room) {
            break;
        }
        (distance, rounds) = (now, left as u64);
    }
    let last = walk.rng.usize(..=2 * body.len());
    for (taken, earlier) in body.clone().cycle().take(last).enumerate() {
        if taken < LONGEST_APPROACH {
            explore_nearby(walk);
        }
        walk.repeat(earlier);
    }
    explore_nearby(walk);
    if reached[which] > 0 && is_long {
        *for_repeats -= (walk.runner.work - began) as i64;
    }
    reached[which] += u32::from(walk.may_go_on());
    walk.until = walk.until.min(until);
    true
}

/// Takes short random excursions, each from here, since one wrong step may undo the whole loop.
fn explore_nearby(walk: &mut Walk) {
    let here = walk.mark();
    let excursions = (here.moves / 8).clamp(2, 200);
    for _ in 0..excursions {
        for _ in 0..walk.rng.usize(1..12) {
            if walk.may_go_on() {
                walk.random_step();
            }
        }
        walk.rewind(&here);
    }
}
