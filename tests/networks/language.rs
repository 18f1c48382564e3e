//! Mistakes in a network are refused with their cause.

use distinguo::{Model, Settings};

const PARTS: &str = "
machine A { const ID = 0  input go  output x(n: int)  var v: int = 0  initial state S { on go { emit x(ID) } } }
machine B { input x(n: int)  initial state S { defer x  action a -> T }  state T { on x(_) { } } }
";

#[test]
fn mistakes_name_their_cause() {
    for (body, cause) in [
        ("part a: Missing", "Missing"),
        ("part a: N", "itself"),
        ("part a: A  part a: A", "`a`"),
        ("part a: A(OTHER = 1)", "OTHER"),
        ("part a: A  wire go -> a.stop", "stop"),
        ("part a: A  wire a.x -> a.go", "argument"),
        ("part a: A  wire go -> a.go via c", "`c`"),
        ("part a: A  channel c: lossy", "capacity"),
        ("part a: A  channel c: capacity 0", "capacity"),
        ("part a: A  channel c: capacity 100000", "256"),
        ("part a[i in 0..100000]: A", "4"),
        ("part a: A  part b: B  wire a.x -> b.x", "defer"),
        (
            "part a: A  part b: B  channel c: capacity 1, delay 1..=2  wire a.x -> b.x via c",
            "defer",
        ),
        ("part a: A  invariant i: a is T", "`T`"),
        ("part a: A  invariant i: a.w == 0", "`w`"),
    ] {
        let text = format!("{PARTS}system N {{ input go  {body} }}");
        let error = Model::parse(&text, None, &Settings::new()).expect_err(body).to_string();
        assert!(error.contains(cause), "{body}: {error}");
    }
}
