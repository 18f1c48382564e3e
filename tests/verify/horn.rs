//! Linear Horn clauses.

use std::collections::BTreeSet;
use std::process::Command;

use distinguo::{Options, Satisfiability, Settings, Subject, Verdict};
use fastrand::Rng;

use crate::support::{Scratch, corpus, distinguo, rows};

fn solve(text: &str) -> distinguo::Result<Satisfiability> {
    let scratch = Scratch::new();
    match Subject::load(&[scratch.file("clauses.smt2", text)], &Settings::new())? {
        Subject::Horn(clauses) => clauses.check(&Options::default()),
        other => panic!("{other:?}"),
    }
}

/// Clauses over a flag and a number below 5, and whether they derive `false`.
fn random(rng: &mut Rng) -> (String, bool) {
    let mut text = String::from(
        "(declare-fun P0 (Bool Int) Bool) (declare-fun P1 (Bool Int) Bool)\n(assert (P0 false 0))\n",
    );
    let mut rules = Vec::new();
    for _ in 0..4 {
        let rule @ (from, to, flag, limit, step) =
            (rng.u8(..2), rng.u8(..2), rng.bool(), rng.i64(1..5), rng.i64(1..5));
        text += &format!(
            "(assert (forall ((f Bool) (x Int) (g Bool) (y Int)) (=> (and (P{from} f x) (or
               (and (< x {limit}) (= y (mod (+ x {step}) 5)) (= g f))
               (and (= x {limit}) (= f {flag}) (= y x) (xor g f)))) (P{to} g y))))\n"
        );
        rules.push(rule);
    }
    let goal = (rng.u8(..2), rng.bool(), rng.i64(0..5));
    text += &format!("(assert (not (P{} {} {})))\n(check-sat)", goal.0, goal.1, goal.2);
    let (mut facts, mut pending) = (BTreeSet::new(), vec![(0, false, 0)]);
    while let Some(fact @ (at, f, x)) = pending.pop() {
        for (_, to, flag, limit, step) in
            rules.iter().filter(|rule| rule.0 == at && !facts.contains(&fact))
        {
            pending.extend((x < *limit).then_some((*to, f, (x + step) % 5)));
            pending.extend((x == *limit && f == *flag).then_some((*to, !f, x)));
        }
        facts.insert(fact);
    }
    (text, facts.contains(&goal))
}

#[test]
fn random_clauses_agree_with_their_least_model() {
    let verdicts = (0..24).map(|seed| {
        let (text, is_refuted) = random(&mut Rng::with_seed(seed));
        assert_eq!(
            solve(&text).unwrap().verdict,
            if is_refuted { Verdict::Violated } else { Verdict::Holds },
            "{text}"
        );
        is_refuted
    });
    assert!((6..=18).contains(&verdicts.filter(|is_refuted| *is_refuted).count()));
}

fn copying(goal: &str) -> String {
    format!(
        "(define-fun put ((a (Array Int Int)) (i Int)) (Array Int Int) (store a i (* 2 i)))
         (declare-fun |a b| ((Array Int Int) (Array Int Int) Int Real) Bool)
         (assert (forall ((a (Array Int Int))) (|a b| a a 0 0)))
         (assert (forall ((a (Array Int Int)) (b (Array Int Int)) (i Int) (t Real))
           (let ((j (+ i 1))) (=> (|a b| a b i t) (|a b| (put a i) (put b i) j (+ t 0.5))))))
         (assert (not (exists ((a (Array Int Int)) (b (Array Int Int)) (i Int) (t Real)) (and (|a b| a b i t) {goal}))))
         (check-sat)"
    )
}

#[test]
fn arrays_and_reals_have_models_and_derivations() {
    let model = solve(&copying("(or (distinct a b) (distinct (* 2 t) i))")).unwrap().model.unwrap();
    assert!(model[0].starts_with("(define-fun |a b| ((x0 (Array Int Int)) "), "{model:?}");
    let derivation = solve(&copying("(> t 1) (= (select a 2) 4)")).unwrap().derivation.unwrap();
    assert_eq!(derivation.iter().map(|step| step.line).collect::<Vec<_>>(), [3, 4, 4, 4, 6]);
    assert!(derivation[3].fact.ends_with(" 3 (/ 3.0 2.0))"), "{derivation:?}");
}

#[test]
fn a_predicate_that_nothing_derives_is_false() {
    let answer =
        solve("(declare-fun P (Int) Bool) (assert (forall ((x Int)) (not (P x)))) (check-sat)")
            .unwrap();
    assert_eq!(answer.model.unwrap(), ["(define-fun P ((x0 Int)) Bool false)"]);
}

#[test]
fn what_is_no_linear_clause_is_refused_with_its_line() {
    for (clause, message) in [
        ("(=> (and (P x) (P (- x 1))) (P (+ x 1)))", "is not linear"),
        ("(or (P x) (P (+ x 1)))", "no Horn clause"),
        ("(=> (or (P x) (> x 0)) false)", "stands within a formula"),
        ("(=> (P x x) false)", "takes 1 argument, not 2"),
        ("(=> (P true) false)", "expected Int, found Bool"),
        ("(=> (P y) false)", "`y` is not declared"),
        ("(=> (P (div 1 x)) false)", "a divisor must be a number"),
        ("(=> (forall ((y Int)) (> y x)) false)", "cannot have quantifiers"),
        ("(=> (P x) false", "never closed"),
    ] {
        let text = format!(
            "(declare-fun P (Int) Bool)\n(assert (forall ((x Int)) {clause}))\n(check-sat)"
        );
        let Err(distinguo::Error::Invalid(errors)) = solve(&text) else { panic!("{clause}") };
        assert!(errors[0].line() == 2 && errors[0].message().contains(message), "{errors:?}");
    }
    assert!(
        solve("(declare-fun P () Bool) (assert P)").unwrap_err().to_string().contains("check-sat")
    );
}

/// The model takes the place of the declarations, so that cvc5 reads the file's own clauses.
#[test]
#[ignore = "needs cvc5"]
fn tool_cvc5_confirms_models() {
    let scratch = Scratch::new();
    let texts =
        (0..12).map(|seed| random(&mut Rng::with_seed(seed))).filter(|it| !it.1).map(|it| it.0);
    for text in texts {
        let clauses = text.split("(assert").skip(1).map(|it| it.replace("(check-sat)", ""));
        let denials =
            clauses.map(|it| format!("(push 1) (assert (not {it}) (check-sat) (pop 1)\n"));
        let script = format!(
            "(set-logic ALL)\n{}\n{}",
            solve(&text).unwrap().model.unwrap().join("\n"),
            denials.collect::<String>()
        );
        let answers = Command::new("cvc5")
            .args(["--incremental", &scratch.file("model.smt2", &script)])
            .output();
        assert_eq!(
            String::from_utf8(answers.unwrap().stdout).unwrap(),
            "unsat\n".repeat(6),
            "{script}"
        );
    }
}

#[test]
#[ignore = "reads the corpus"]
fn corpus_horn_tasks_get_no_wrong_verdict() {
    let mut decided = 0;
    for row in rows(corpus("horn/expected.tsv")).into_iter().step_by(2) {
        let ran =
            distinguo(["check", &corpus(&format!("horn/{}", row[0])), "--json", "--timeout=0.4"]);
        let verdict = &ran.json()["verdict"];
        assert!(*verdict == row[2] || verdict == "unknown", "{}: {ran:#?}", row[0]);
        decided += usize::from(*verdict == row[2]);
    }
    assert!(decided > 0);
}
