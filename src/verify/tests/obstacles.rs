//! What `unknown` says, with efforts that do not depend on the time.

use distinguo_solvers::{Budget, with_deep_stack};

use crate::query::{Effort, Options, Question, Verdict};
use crate::verify::settings::helpful;
use crate::verify::violations;
use crate::{Model, Settings, Value};

fn cubes() -> Model {
    let text = "const SIDE = 7
    machine Cubes {
        param k: int where k >= 1
        input next, halt
        var n: int = 0
        var cube: int = 0
        var odd: bool = false
        initial state Run {
            on next { cube += 3 * n * n + 3 * n + 1; n += 1; odd = !odd }
            on halt if odd -> Done { assert cube == n * n * n || k == 1 || SIDE == 2 }
        }
        state Done { }
    }";
    Model::parse(text, None, &Settings::new()).unwrap()
}

#[test]
fn the_step_where_induction_fails_has_the_names_of_the_model() {
    let (model, budget) = (cubes(), Budget::unlimited());
    let obstacle = with_deep_stack(|| {
        let effort = Effort {
            rounds: 3,
            grace: Some(Default::default()),
            ..Options::default().effort(&budget)
        };
        let answers = violations(&Question::about(&model), &budget).unwrap().solve(&effort);
        answers.obstacle(&budget, |()| true, |()| "fails".into())
    });
    let step = obstacle.step.unwrap();
    assert_eq!(step.stimulus.to_string(), "halt");
    assert_eq!(
        [&step.from["state"], &step.from["odd"]],
        [&Value::Enum("Run".into()), &Value::Bool(true)]
    );
    assert!(obstacle.facts.iter().all(|fact| !fact.contains("Cubes.")), "{:?}", obstacle.facts);
}

#[test]
fn params_are_fixed_before_constants_are_lowered() {
    let model = cubes();
    let found = |wanted: &str| {
        let verdict = |models: &[Model], _: &Options| {
            let is_set = models[0].reading.as_ref().unwrap().1.get(wanted).is_some();
            Ok(if is_set { Verdict::Holds } else { Verdict::Unknown })
        };
        let found = with_deep_stack(|| {
            helpful(&Question::about(&model), &Options::default(), &Budget::unlimited(), verdict)
        });
        found.map(|settings| crate::step::describe_params(&settings))
    };
    assert_eq!(
        ["k", "SIDE", "n"].map(found),
        [Some("k = 1".into()), Some("SIDE = 2".into()), None]
    );
}
