//! Public charts.

use serde_json::{Value, json};

use crate::names;
use crate::support::{Scratch, converse, corpus, distinguo, rows};

#[test]
#[ignore = "needs the corpus"]
fn corpus_charts_have_their_states_and_follow_their_scripts() {
    for row in rows(corpus("charts/expected.tsv")) {
        let (file, scratch) = (corpus(&format!("charts/{}", row[0])), Scratch::new());
        let Some(stem) = file.strip_suffix(".scxml") else {
            let ran = distinguo(["convert", &file, "-o", &scratch.path("copy.dgo"), "--json"]);
            assert_eq!(ran.json()["states"].to_string(), row[1], "{file}");
            continue;
        };
        let script: Value =
            serde_json::from_slice(&std::fs::read(format!("{stem}.json")).unwrap()).unwrap();
        let events = script["events"].as_array().unwrap();
        let inputs = events.iter().map(|it| json!({"input": it["event"]["name"]}));
        let answers =
            converse(&[&file], &Vec::from_iter([json!({"reset": true})].into_iter().chain(inputs)));
        let expected = [&script["initialConfiguration"]]
            .into_iter()
            .chain(events.iter().map(|it| &it["nextConfiguration"]));
        for (at, states) in expected.enumerate() {
            let mut states: Vec<String> = serde_json::from_value(states.clone()).unwrap();
            let mut active = Vec::from_iter(names(&answers[at]).split(' ').map(String::from));
            states.sort();
            active.sort();
            assert_eq!(active, states, "{file}, step {at}");
        }
    }
}
