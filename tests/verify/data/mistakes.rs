//! What the checker refuses, and in which words.

use distinguo::{Error, Model, Settings};

use super::TYPES;

fn refusal(members: &str) -> String {
    let text = format!("{TYPES} machine M {{ {members} input go(n: int) initial state S {{ }} }}");
    match Model::parse(&text, None, &Settings::new()) {
        Err(Error::Invalid(all)) => all[0].message().to_owned(),
        other => panic!("{members}: {:?}", other.map(drop)),
    }
}

#[test]
fn mistakes_in_declarations_are_explained() {
    for (members, words) in [
        ("struct A { a: A? }", "in terms of itself"),
        ("type A = B type B = A", "in terms of itself"),
        ("struct A { }", "at least one field"),
        ("struct A { x: int, x: int }", "already"),
        ("type Id = int", "a type already"),
        ("type A = int? var x: A? = none", "optional already"),
        ("var x: list<int> = []", "expected `,`"),
        ("var x: list<int, 0> = []", "must be 1 to 1024"),
        ("param k: int var x: list<int, k> = []", "cannot bound a list"),
        ("param k: int var x: [int; k]? = none", "only an array can hold"),
        (
            "param k: int var a: [[int?; k]; k] = 0 var b: [int; k] = 0 init { a = b }",
            "copied from one like it",
        ),
        ("param k: int timer t[k]", "cannot count timers"),
        ("param k: string", "cannot be a string"),
        ("param k: Job", "not `Job`"),
        ("var x: [int; Id] = 0", "the name of an enum"),
        ("var x: int = none", "`none` can only"),
        ("var x: list<int, 1> = [1, 2]", "found an array of 2"),
        (r#"var x: Job = Job { owner: "" }"#, "`cost` needs a value"),
        (r#"var x: Job = Job { owner: 1, cost: 1 }"#, "expected a string"),
        (r#"var x: Job = Job { ownr: "", cost: 1 }"#, "no field `ownr`"),
        ("proc p { call q } proc q { call p }", "in terms of itself"),
        ("proc p { x = 1 }", "no variable"),
        ("proc p(x: int) { x = 1 }", "only a `var`"),
    ] {
        let message = refusal(members);
        assert!(message.contains(words), "{members}: {message}");
    }
}

#[test]
fn mistakes_in_statements_are_explained() {
    let data = r#"var q: list<int, 2> = [] var m: map<int, int, 2> = [] var s: string = "" var x: int = 0
        var t: [int; Colour] = 0 timer one, many[2]"#;
    for (body, words) in [
        (r#"assert s < "a""#, "expected a number, found a string"),
        ("assert s == 1", "expected a string"),
        ("assert x == none", "cannot equal `none`"),
        ("assert q == m", "a list cannot equal a map"),
        ("for k in m { }", "no order"),
        ("for k in x { }", "expected a list or a map"),
        ("for k in q { k = 1 }", "only a `var`"),
        ("let r = q; r.push(1)", "only a `var`"),
        ("m.push(1)", "`m[key] = value`"),
        ("q.pop(1)", "no method `pop`"),
        ("x.push(1)", "expected a list or a map"),
        ("x = q.len", "has no fields"),
        ("x = t[0]", "expected a value of `Colour`"),
        ("x = index_of(m, 1)", "expected a list"),
        ("x = len(q, 1)", "takes 1 argument"),
        ("var y = []", "write one"),
        ("x = x & x", "needs an upper bound"),
        ("x = 1 << x", "needs an upper bound"),
        ("x = 1 << 5000", "limit of 4096 bits"),
        ("x = 1.5 & 1", "expected an integer"),
        ("start many = 1", "write `many[i]`"),
        ("stop one[0]", "a single timer"),
        ("call p", "no proc `p`"),
    ] {
        let message = refusal(&format!("{data} init {{ {body} }}"));
        assert!(message.contains(words), "{body}: {message}");
    }
}

#[test]
fn what_would_expand_without_end_is_refused() {
    let chain = |first: &str, next: &dyn Fn(usize) -> String| {
        (1..60).map(next).fold(first.to_owned(), |all, it| all + &it)
    };
    for (members, words) in [
        ("var x: list<list<int, 1024>, 1024> = []".into(), "limit of 65536 cells"),
        (
            chain("struct A0 { a: int }", &|at| {
                format!(" struct A{at} {{ a: A{0}, b: A{0} }}", at - 1)
            }),
            "limit",
        ),
        (
            chain("type A0 = int", &|at| format!(" type A{at} = list<A{}, 1>", at - 1)),
            "limit of 32 levels",
        ),
        (
            chain("proc p0 { }", &|at| format!(" proc p{at} {{ call p{0}; call p{0} }}", at - 1)),
            "expands past the limit",
        ),
        ("var m: map<int, int, 1024> = [] invariant i: m[m[m[m[0]]]] == 0".into(), "limit"),
    ] {
        let message = refusal(&members);
        assert!(message.contains(words), "{members}: {message}");
    }
}
