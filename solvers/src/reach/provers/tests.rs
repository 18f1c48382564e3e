use super::prover::{Prover, Task};
use super::{Backward, Ic3, Induction, KInduction, Spacer, Zones};
use crate::reach::concrete::Program;
use crate::reach::findings::Findings;
use crate::reach::symbolic::{Conjunction, Invariant, Partition, Proof};
use crate::reach::{Action, Method, Outcome, Role, Search, System, TargetId, Variable};
use crate::{Budget, Sort, Term};

fn terms() -> [Term; 3] {
    ["x", "y", "input"].map(|name| Term::var(name, Sort::Int))
}

/// Which targets `work` closes, in a system where `x` and `y` start at 0.
fn closed(next: [Term; 2], hits: &[Term], work: impl FnOnce(&Task)) -> Vec<bool> {
    let [x, y, input] = terms().map(|term| Variable { term, range: None, role: Role::Scalar });
    let action = |inputs, next: [Term; 2], hits: &[Term]| Action {
        inputs,
        allowed: Term::bool(true),
        proceeds: Term::bool(true),
        updates: (0..).zip(next).collect(),
        hits: (0..).map(TargetId).zip(hits.to_vec()).collect(),
        counts: true,
    };
    let (start, step) =
        (action(Vec::new(), [0, 0].map(Term::int), &[]), action(vec![input], next, hits));
    closed_in(&System::new(vec![x, y], start, vec![step], hits.len()), work)
}

fn closed_in(system: &System, work: impl FnOnce(&Task)) -> Vec<bool> {
    let (search, program) = (Search::new(&Budget::unlimited()), Program::compile(system));
    let (findings, method) = (Findings::new(system, &search), Method::Prover { rank: 0, name: "" });
    work(&Task::new(system, program.as_ref(), &search, search.budget.clone(), method, &findings));
    let outcomes = findings.into_solution().outcomes;
    outcomes.iter().map(|outcome| matches!(outcome, Outcome::Unreachable(_))).collect()
}

/// Fischer's mutual exclusion for three processes, in which a write takes up to 2 units of time.
fn fischer(wait: i64) -> System {
    let int = Term::int;
    let small = |name: &str, last: i64, role| Variable {
        term: Term::var(name, Sort::Int),
        range: Some((0.into(), last.into())),
        role,
    };
    let real = |name: &str, role| Variable { term: Term::var(name, Sort::Real), range: None, role };
    let places = (0..3).map(|at| small(&format!("at{at}"), 3, Role::Cell(0)));
    let clocks = (0..3).map(|at| real(&format!("clock{at}"), Role::Cell(1)));
    let variables: Vec<Variable> =
        places.chain(clocks).chain([small("lock", 3, Role::Scalar)]).collect();
    let state: Vec<Term> = variables.iter().map(|it| it.term.clone()).collect();
    let (places, clocks, lock) = (&state[..3], &state[3..6], &state[6]);
    let inside =
        Term::sum(places.iter().map(|at| (1.into(), at.equals(&int(3)).ite(&int(1), &int(0)))));
    let action = |inputs, allowed, updates| Action {
        inputs,
        allowed,
        proceeds: Term::bool(true),
        updates,
        hits: vec![(TargetId(0), inside.gt(&int(1)))],
        counts: true,
    };
    let (who, delay) = (small("who", 2, Role::Scalar), real("delay", Role::Scalar));
    let (mut allowed, mut updates, mut next_lock) = (Vec::new(), Vec::new(), lock.clone());
    for (at, (place, clock)) in places.iter().zip(clocks).enumerate() {
        let (own, always) = (int(at as i64), Term::bool(true));
        let moves = who.term.equals(&own);
        allowed.push(
            moves.implies(
                &place.case([(0, lock.equals(&int(3))), (2, clock.ge(&int(wait)))], &always),
            ),
        );
        let next = place.case(
            [(0, int(1)), (1, int(2)), (2, lock.equals(&own).ite(&int(3), &int(0)))],
            &int(0),
        );
        updates.extend([(at, moves.ite(&next, place)), (3 + at, moves.ite(&int(0), clock))]);
        next_lock = moves.ite(&place.case([(1, own), (3, int(3))], lock), &next_lock);
    }
    updates.push((6, next_lock));
    let later = || clocks.iter().map(|clock| clock + &delay.term);
    let in_time =
        places.iter().zip(later()).map(|(at, then)| at.equals(&int(1)).implies(&then.le(&int(2))));
    let waiting = action(
        vec![delay.clone()],
        Term::all(in_time).and(&delay.term.gt(&int(0))),
        (3..).zip(later()).collect(),
    );
    let first =
        state.iter().map(|it| if it == lock { int(3) } else { Term::zero(it.sort()) }).enumerate();
    let start =
        Action { hits: Vec::new(), ..action(Vec::new(), Term::bool(true), first.collect()) };
    System::new(variables, start, vec![action(vec![who], Term::all(allowed), updates), waiting], 1)
}

#[test]
fn clauses_and_zones_each_prove_a_timed_protocol_unless_it_is_wrong() {
    for prover in [&Backward as &dyn Prover, &Ic3, &Zones] {
        let closed = [3, 2].map(|wait| closed_in(&fischer(wait), |task| prover.prove(task))[0]);
        assert_eq!(closed, [true, false], "{}", prover.name());
    }
}

#[test]
fn each_prover_alone_proves_what_is_true_and_no_more() {
    let [x, y, input] = terms();
    let hits = [x.lt(&Term::int(0)), x.equals(&Term::int(3))];
    for prover in
        [&Induction(Partition::Coarse) as &dyn Prover, &KInduction, &Spacer, &Backward, &Ic3]
    {
        let closed = closed([&x + &Term::int(1), &y + &input], &hits, |task| prover.prove(task));
        assert_eq!(closed, [true, false], "{}", prover.name());
    }
}

#[test]
fn the_recheck_refuses_wrong_proofs() {
    let ([x, y, input], zero) = (terms(), Term::int(0));
    let accepts = |next: &Term, hit: Term, fact: Term, definitions, depth| {
        let locations = [(Vec::new(), Conjunction::new(vec![fact], definitions))].into();
        let invariant = &Invariant { keys: Vec::new(), common: Conjunction::default(), locations };
        let submit = |task: &Task| {
            _ = task.submit(&Proof { invariant, depth, targets: task.open_targets() })
        };
        closed([next.clone(), y.clone()], &[hit], submit)[0]
    };
    let (up, is_three) = (&x + &Term::int(1), || x.equals(&Term::int(3)));
    assert!(accepts(&up, x.lt(&zero), x.ge(&zero), vec![], 0));
    assert!(!accepts(&up, is_three(), x.le(&zero), vec![], 0), "not inductive");
    assert!(!accepts(&up, is_three(), x.gt(&Term::int(3)), vec![], 0), "false at the start");
    assert!((0..6).all(|k| !accepts(&up, is_three(), x.ge(&zero), vec![], k)), "too weak");
    let definitions = vec![(x.clone(), zero.clone())];
    assert!(!accepts(&up, is_three(), x.ge(&zero), definitions, 0), "an unfounded definition");
    let copied = x.equals(&zero).or(&x.equals(&input));
    assert!(!accepts(&input, copied.not(), copied, vec![], 0), "about an input");
}
