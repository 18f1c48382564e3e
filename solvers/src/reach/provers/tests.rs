use super::prover::{Prover, Task};
use super::{induction::Induction, k_induction::KInduction, spacer::Spacer};
use crate::reach::findings::Findings;
use crate::reach::symbolic::{Conjunction, Invariant, Proof};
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
    let system = System {
        variables: vec![x, y],
        start: action(Vec::new(), [0, 0].map(Term::int), &[]),
        actions: vec![action(vec![input], next, hits)],
        targets: hits.len(),
        hints: Vec::new(),
    };
    let search = Search::new(&Budget::unlimited());
    let (findings, method) =
        (Findings::new(&system, &search), Method::Prover { rank: 0, name: "" });
    work(&Task::new(&system, None, usize::MAX, search.budget, method, &findings));
    let outcomes = findings.into_solution().outcomes;
    outcomes.iter().map(|outcome| matches!(outcome, Outcome::Unreachable(_))).collect()
}

#[test]
fn each_prover_alone_proves_what_is_true_and_no_more() {
    let [x, y, input] = terms();
    let hits = [x.lt(&Term::int(0)), x.equals(&Term::int(3))];
    for prover in [&Induction as &dyn Prover, &KInduction, &Spacer] {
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
