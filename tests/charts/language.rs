//! Nested and parallel states in the language.

use crate::support::{Scratch, distinguo};
use crate::{assert_refused, walk};

#[test]
fn exits_run_inside_out_and_entries_outside_in() {
    let text = "machine M { input go, stay, again  output a, b, c, d, x
        initial state Outer { exit { emit b }  on go -> Other  on stay { emit x }  on again -> Outer
            initial state Inner { exit { emit a }  on go -> Deep { emit x } } }
        state Other { entry { emit c }  initial state First { }  state Deep { entry { emit d } } } }";
    assert_eq!(walk("m.dgo", text, &["stay", "again", "go"]), ["", "x", "a b", "a b x c d"]);
}

#[test]
fn each_state_has_its_own_clock() {
    let text = "machine M { input poke  output inner, outer
        initial state Outer { after 10 -> End { emit outer }
            initial state Inner { after 4 -> Inner { emit inner }  on poke -> Inner } }
        state End { } }";
    assert_eq!(
        walk("m.dgo", text, &["3", "poke", "3", "1", "2", "1"]),
        ["", "", "", "", "inner", "", "outer"]
    );
}

#[test]
fn history_is_shallow_or_deep() {
    let text = "machine M { input next, leave, shallow, deep  output one, two
        initial state On { on leave -> Off
            initial state A { on next -> B }
            state B { initial state One { entry { emit one }  on next -> Two }  state Two { entry { emit two } } } }
        state Off { on shallow -> history On  on deep -> deep history On } }";
    let answers = walk("m.dgo", text, &["next", "next", "leave", "deep", "leave", "shallow"]);
    assert_eq!(answers, ["", "one", "two", "", "two", "", "one"]);
}

#[test]
fn overlapping_transitions_of_a_nested_state_are_a_fault() {
    let text = "machine M { input go(n: int)  initial state O { initial state I { on go(n) if n > 0  on go(n) if n < 2 } } }";
    let scratch = Scratch::new();
    let found = distinguo(["check", &scratch.file("m.dgo", text), "--json"]).json();
    assert_eq!(found["trace"][0]["args"][0], 1, "{found}");
}

#[test]
fn states_within_a_state_need_an_initial_one() {
    assert_refused(
        "m.dgo",
        "machine M {\ninitial state O { state A { } state B { } } }",
        2,
        "initial",
    );
}

#[test]
fn parallel_regions_are_not_multiplied() {
    let state = |r: usize, s: usize| {
        let initial = if s == 0 { "initial" } else { "" };
        format!("{initial} state S{r}_{s} {{ on e{r} -> S{r}_{} {{ emit at({s}) }} }}", (s + 1) % 5)
    };
    let regions = (0..12)
        .map(|r| format!("state R{r} {{ {} }}", String::from_iter((0..5).map(|s| state(r, s)))));
    let inputs = Vec::from_iter((0..12).map(|r| format!("e{r}"))).join(", ");
    let text = format!(
        "machine M {{ input {inputs}  output at(n: int)  initial parallel state P {{ {} }} }}",
        String::from_iter(regions)
    );
    let scratch = Scratch::new();
    let found =
        distinguo(["tests", &scratch.file("m.dgo", text), "--cover", "transitions", "--json"])
            .json();
    assert_eq!((&found["covered"], &found["steps"]), (&60.into(), &60.into()), "{found}");
}
