//! Register automata in XML.

mod support;

use distinguo::{Model, Settings};

#[test]
#[ignore]
fn corpus_register_automata_load_unless_they_need_fresh_values() {
    let files: Vec<_> = std::fs::read_dir(support::corpus("register")).unwrap().collect();
    assert!(files.len() > 20);
    for path in files.into_iter().map(|entry| entry.unwrap().path()) {
        let fresh = std::fs::read_to_string(&path).unwrap().contains("__fresh__");
        match Model::load(path.to_str().unwrap(), &Settings::new()) {
            Ok(_) => assert!(!fresh, "{path:?}"),
            Err(error) => assert!(fresh && error.to_string().contains("`__fresh__`"), "{error}"),
        }
    }
}
