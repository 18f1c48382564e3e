//! Responses on the graph of states.
//!
//! A first search with all reductions asks only whether the goal can be kept away at all, fairly or
//! not. That settles protocols that end. Otherwise the whole graph is searched for a fair cycle.

use bitvec::vec::BitVec;

use super::components::{Pair, Reading};
use super::response::{Fairness, Liveness, Response};
use crate::Term;
use crate::reach::concrete::Program;
use crate::reach::explicit::{Aim, Edge, Unfolding};
use crate::reach::{Action, Method, Search, Side, System, TargetId};

/// The graph is first searched at so many states, and again whenever they have grown by `GROWTH`.
const FIRST_LOOK: usize = 1_000;
const GROWTH: usize = 8;
const WORK: u64 = 2_000_000;
/// Beside other engines, a search that can prove nothing ends here, and so does one that may not end.
const MOST_SAMPLED: usize = 8_000;
const MOST_UNBOUNDED: usize = 500_000;

pub(super) fn decide(system: &System, response: &Response, search: &Search) -> Liveness {
    if system.concurrency.is_some() {
        let (mut unfair, moves) = (system.clone(), TargetId(system.targets));
        for action in &mut unfair.actions {
            action.hits.retain(|hit| hit.0 == response.served);
            action.hits.push((moves, Term::bool(true)));
        }
        unfair.targets += 1;
        let rests = response
            .fairness
            .iter()
            .filter(|it| it.demands.is_none())
            .map(|it| it.or_where.clone());
        let fairness = vec![Fairness { demands: None, meets: moves, or_where: Term::all(rests) }];
        if let Some(proved) =
            unfold(&unfair, &Response { fairness, ..response.clone() }, search, true)
        {
            return proved;
        }
    }
    unfold(system, response, search, false).unwrap_or(Liveness::Unknown)
}

/// With reductions it gives only proofs.
fn unfold(model: &System, response: &Response, search: &Search, reduces: bool) -> Option<Liveness> {
    let (mut system, budget) = (model.clone(), &search.budget);
    let observed = |at: usize| TargetId(model.targets + at);
    let formulas = [&response.goal, &response.premise]
        .into_iter()
        .chain(response.fairness.iter().map(|it| &it.or_where));
    system.actions.extend(
        formulas.enumerate().map(|(at, it)| Action::observer(vec![(observed(at), it.clone())])),
    );
    system.targets += 2 + response.fairness.len();
    let pair = |(at, it): (usize, &Fairness)| Pair {
        demands: it.demands,
        meets: [it.meets, observed(2 + at)],
    };
    let pairs = Vec::from_iter(response.fairness.iter().enumerate().map(pair));
    let system = system.reduced();
    let (program, is_alone) = (Program::compile(&system)?, search.side == Side::Explicit);
    let (visible, mut none) = (
        vec![response.premise.clone(), response.goal.clone()],
        BitVec::repeat(false, system.targets),
    );
    let mut unfolding = Unfolding::new(
        &system,
        &program,
        Aim { is_alone, reduces, faults: none.clone(), visible: Some(visible) },
    );
    let is_whole = model.actions.iter().all(|action| action.hit(response.raised).is_false());
    let is_bounded = system.variables.iter().all(|it| it.range.is_some());
    let mut look = FIRST_LOOK;
    loop {
        let can_prove = unfolding.is_exact() && is_whole;
        (can_prove || !reduces).then_some(())?;
        unfolding.advance(WORK, &mut none, budget);
        let most = match (can_prove, is_bounded || is_alone) {
            (false, _) if !is_alone => MOST_SAMPLED,
            (_, false) => MOST_UNBOUNDED,
            _ => usize::MAX,
        };
        let is_last = unfolding.has_ended() || unfolding.states() > most || budget.is_spent();
        if unfolding.states() < look && !is_last {
            continue;
        }
        look = GROWTH * unfolding.states();
        let graph = &unfolding.graph(observed(0), budget)?;
        let reading = Reading {
            graph,
            goal: observed(0),
            premise: observed(1),
            served: response.served,
            pairs: &pairs,
        };
        if let Some(lasso) = reading.lasso(budget) {
            (!reduces).then_some(())?;
            let steps = |edges: &[Edge]| {
                Vec::from_iter(edges.iter().map(|it| (it.to, &graph.labels[it.label as usize][..])))
            };
            let (moves, first) =
                unfolding.lasso(lasso.from, [&steps(&lasso.stem), &steps(&lasso.cycle)], budget)?;
            return Some(Liveness::Lasso(moves, first));
        } else if is_last {
            let is_proved =
                unfolding.is_exhausted() && unfolding.is_exact() && is_whole && !budget.is_spent();
            return is_proved.then(|| Liveness::Holds(Method::Unfolding.to_string(), None));
        }
    }
}
