//! Invariants of the kinds that protocols need, and lemmas.

use distinguo::{Engine, Options, Verdict, check, equiv};

use crate::model;
use crate::support::{corpus, distinguo, rows};

fn symbolic() -> Options {
    let mut options = Options::default();
    (options.engine, options.warnings) = (Engine::Symbolic, false);
    options
}

#[test]
fn a_counter_equals_a_sum_and_a_product_follows_a_counter() {
    let text = "machine Pool {
        input take(i: 0..=11), give(i: 0..=11)
        var used: [bool; 12] = false
        var free: 0..=12 = 12
        initial state S {
            on take(i) if !used[i] { used[i] = true; free -= 1 }
            on give(i) if used[i] { used[i] = false; free += 1 }
        }
    }
    machine Meter {
        param price: int where price >= 1
        input use, bill
        var units: int = 0
        var owed: int = 0
        initial state S { on use { units += 1; owed += price }  on bill { assert owed == units * price } }
    }";
    for name in ["Pool", "Meter"] {
        assert_eq!(
            check(&model(text, name), &symbolic()).unwrap().verdict,
            Verdict::Holds,
            "{name}"
        );
    }
}

const CUBES: &str = "
    const STEP = 6
    machine Product {
        input next  output cube(value: int)
        var n: int = 0
        initial state Run { on next { n += 1; emit cube(n * n * n) } }
    }
    machine Sums {
        input next  output cube(value: int)
        var value: int = 0
        var rise: int = 1
        var bend: int = STEP
        initial state Run { on next { value += rise; rise += bend; bend += STEP; emit cube(value) } }
    }";

#[test]
fn lemmas_are_proved_and_never_assumed() {
    let (product, sums, mut options) = (model(CUBES, "Product"), model(CUBES, "Sums"), symbolic());
    let right = "Sums.Run => value == n * n * n && Sums.rise == 3 * n * n + 3 * n + 1 && bend == STEP * (n + 1)";
    options.lemmas = vec![right.into(), "Product.n < 2".into()];
    let answer = equiv(&product, &sums, &options).unwrap();
    let verdicts: Vec<_> = answer.lemmas.iter().map(|lemma| lemma.verdict).collect();
    assert_eq!(
        (answer.verdict, &verdicts[..]),
        (Verdict::Holds, &[Verdict::Holds, Verdict::Violated][..])
    );

    options.lemmas = vec!["false".into()];
    let wrong = model(&CUBES.replace("bend += STEP", "bend += 5"), "Sums");
    assert_eq!(equiv(&product, &wrong, &options).unwrap().verdict, Verdict::Violated);
    options.lemmas = vec!["Sums.vlaue == 0".into()];
    assert!(equiv(&product, &sums, &options).unwrap_err().to_string().contains("Sums.value"));
}

#[test]
#[ignore = "reads the corpus"]
fn corpus_protocols_are_decided_for_every_size() {
    for row in rows(corpus("../models/sizes/expected.tsv")) {
        let place = |word: &str| {
            if word.ends_with(".dgo") {
                corpus(&format!("../models/sizes/{word}"))
            } else {
                word.into()
            }
        };
        let ran = distinguo(row[0].split(' ').map(place).chain(["--json".into()]));
        assert_eq!(ran.json()["verdict"], row[1], "{}: {ran:#?}", row[0]);
    }
}
