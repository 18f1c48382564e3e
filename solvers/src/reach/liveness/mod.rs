//! Does one condition lead to another on every fair run?
//!
//! Where the states run out, their graph decides it. Elsewhere it becomes a question of safety.

mod components;
mod monitors;
mod response;
mod unfolded;

use std::time::Duration;

use monitors::{Bound, counting, saving};
pub use response::{Fairness, Liveness, Response};

use super::{Outcome, Search, Side, System, TargetId, solve, tidy};

const FIRST_TURN: Duration = Duration::from_secs(1);
const FIRST_ROUNDS: u32 = 7;
const MOST_LAPS: i64 = 64;

/// Decides a response, as far as the budget allows. The system's targets are those that it names.
pub fn respond(system: &System, response: &Response, search: &Search) -> Liveness {
    let share = |parts: u32| Search {
        budget: search.budget.within(search.budget.remaining() / 4 * parts),
        ..search.clone()
    };
    let unfolded = match search.side {
        Side::Symbolic => Liveness::Unknown,
        side => {
            unfolded::decide(system, response, &share(if side == Side::Explicit { 4 } else { 3 }))
        }
    };
    match unfolded {
        _ if search.side == Side::Explicit => unfolded,
        Liveness::Unknown => by_safety(system, response, search),
        // A graph has no obligations to write down.
        Liveness::Holds(..) if search.certificate => match by_safety(system, response, &share(1)) {
            proved @ Liveness::Holds(..) => proved,
            _ => unfolded,
        },
        decided => decided,
    }
}

/// Lassos and proofs are sought in turns that grow.
fn by_safety(system: &System, response: &Response, search: &Search) -> Liveness {
    let system = &mut system.clone();
    system.concurrency = None;
    let (lassos, mut bounds) = (saving(system, response), vec![Bound::Constant(1)]);
    bounds.extend(monitors::has_counters(system, response).then_some(Bound::Counters(2)));
    let (mut turn, mut rounds) = (FIRST_TURN, FIRST_ROUNDS);
    while !search.budget.is_spent() {
        let quick = Search { rounds, grace: Duration::ZERO, certificate: false, ..search.clone() };
        let may_have_lasso = match solve(&lassos, &quick).outcomes.remove(0) {
            Outcome::Reached(witness) => {
                let mut found = [(TargetId(0), witness)];
                tidy(&lassos, &mut found);
                return monitors::lasso(system, found[0].1.moves());
            }
            outcome => matches!(outcome, Outcome::Unknown),
        };
        for bound in &mut bounds {
            let search = Search { budget: search.budget.within(turn), ..search.clone() };
            while bound.laps() <= MOST_LAPS && !search.budget.is_spent() {
                let mut solution = solve(&counting(system, response, *bound), &search);
                match solution.outcomes.remove(0) {
                    Outcome::Unreachable(method) => {
                        let certificate = solution.certificate.map(|it| it.to_string());
                        return Liveness::Holds(format!("k-liveness with {method}"), certificate);
                    }
                    Outcome::Reached(_) => *bound = bound.doubled(),
                    Outcome::Unknown => break,
                }
            }
        }
        if !may_have_lasso && bounds.iter().all(|bound| bound.laps() > MOST_LAPS) {
            break;
        }
        (turn, rounds) = (turn.saturating_mul(3), rounds + 2);
    }
    Liveness::Unknown
}
