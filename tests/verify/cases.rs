//! Small inputs at the edges of the formats and questions, each with its right result.

use crate::support::{distinguo, rows};

#[test]
fn every_case_has_its_expected_result() {
    for row in rows("tests/cases/expected.tsv") {
        let place = |word: &str| {
            if word.contains('.') { format!("tests/cases/{word}") } else { word.into() }
        };
        let ran = distinguo(row[0].split(' ').map(place).chain(["--json".into()]));
        let exit = ["holds done", "violated", "refused"].iter().position(|it| it.contains(&row[1]));
        assert_eq!(Some(ran.exit as usize), exit, "{}: {ran:#?}", row[0]);
        for (field, value) in row[2].split(' ').filter_map(|pair| pair.split_once('=')) {
            assert_eq!(ran.json()[field].to_string(), value, "{}: {ran:#?}", row[0]);
        }
    }
}
