//! SCXML's events, data and timers.

use crate::{assert_refused, walk, warnings};

fn document(body: &str) -> String {
    format!("<scxml xmlns=\"http://www.w3.org/2005/07/scxml\" version=\"1.0\">\n{body}</scxml>")
}

#[test]
fn data_and_delayed_events_are_followed() {
    let text = std::fs::read_to_string("examples/charts/lock.scxml").unwrap();
    let steps = ["key.wrong", "key.wrong.pin", "key", "key.wrong", "29999", "1", "key.right"];
    let answers = ["Closed", "Closed", "Closed", "Closed", "Blocked", "", "Closed", "Open"];
    assert_eq!(walk("m.scxml", &text, &steps), answers);
}

#[test]
fn raised_events_come_before_sent_ones() {
    let text = document(
        r#"<state id="a"><transition event="go" target="b"><send event="late"/><raise event="soon"/></transition></state>
           <state id="b"><transition event="late" target="wrong"/><transition event="soon" target="c"/></state>
           <state id="c"><transition event="late" target="right"/></state>
           <state id="wrong"/><state id="right"/>"#,
    );
    assert_eq!(walk("m.scxml", &text, &["go"]), ["a", "right"]);
}

#[test]
fn a_chart_that_never_rests_is_at_fault() {
    let text = document(
        r#"<state id="a"><transition event="go" target="b"/></state>
           <state id="b"><transition target="c"/></state><state id="c"><transition target="b"/></state>"#,
    );
    assert_eq!(walk("m.scxml", &text, &["go"]), ["a", "failed"]);
}

#[test]
fn a_transition_that_loses_to_another_is_named() {
    let text = document(
        r#"<state id="a"><transition event="go" cond="ready" target="b"/>
           <transition event="go" cond="late" target="a"/></state><final id="b"/>"#,
    );
    assert_eq!(warnings("m.scxml", &text), ["3 overlap"]);
}

#[test]
fn what_cannot_be_followed_is_refused() {
    for (body, cause) in [
        (r#"<state id="a"><transition event="go" target="b"/></state>"#, "no state `b`"),
        (r#"<state id="a"><onentry><send eventexpr="x"/></onentry></state>"#, "constants"),
        (r#"<state id="a" src="other.scxml"/>"#, "another file"),
        (r#"<state id="a"/><state id="a"/>"#, "same id"),
    ] {
        assert_refused("m.scxml", &document(body), 2, cause);
    }
}

#[test]
fn what_is_assumed_of_conditions_and_errors_is_said() {
    let text = document(
        r#"<state id="a"><transition event="go" cond="ok" target="b"/></state>
           <state id="b"><transition cond="ok" target="a"/>
           <transition event="error.execution" target="a"/></state>"#,
    );
    let found = warnings("m.scxml", &text);
    assert!(
        found.contains(&"3 assumed".into()) && found.contains(&"4 assumed".into()),
        "{found:?}"
    );
}
