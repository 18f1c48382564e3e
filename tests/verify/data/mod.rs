//! Structs, strings, lists, maps, optional values, bit operators, procs and arrays of timers.

mod commands;
mod messages;
mod mistakes;
mod random;

use distinguo::{Cause, Engine, FaultKind, Options, Verdict, check};

use crate::model;

const TYPES: &str = "enum Colour { Red, Green, Blue }  type Id = 1..=9
    struct Job { owner: string, cost: 0..=3 }
    struct Node { id: Id?, jobs: list<Job, 2>, seen: [bool; Colour] }";

fn options() -> Options {
    let mut options = Options::default();
    options.engine = Engine::Symbolic;
    options
}

/// The kind and the message of the machine's fault, which the interpreter has replayed.
fn fault(members: &str) -> Option<(FaultKind, String)> {
    let text = format!("{TYPES} machine M {{ {members} }}");
    let answer = check(&model(&text, "M"), &options()).unwrap();
    assert_ne!(answer.verdict, Verdict::Unknown, "{members}");
    answer.counterexample.map(|found| match found.cause {
        Cause::Fault { kind, message, .. } => (kind, message),
        _ => panic!("{found:?}"),
    })
}

/// One step, in which `n` is 1, though the checker cannot know.
fn step(members: &str, body: &str) -> String {
    format!(
        "{members} input go(n: int) initial state S {{ on go(n) if n == 1 -> T {{ {body} }} }} state T {{ }}"
    )
}

/// The encoder finds no fault in the statements, and the interpreter gets to their end.
fn assert_passes(members: &str, body: &str) {
    assert_eq!(fault(&step(members, body)), None, "{body}");
    let end = fault(&step(members, &format!("{body}; assert 1 / (n - 1) == 0")));
    assert_eq!(end.map(|it| it.0), Some(FaultKind::Division), "{body}");
}

#[test]
fn structs_are_built_read_assigned_and_compared() {
    assert_passes(
        r#"var a: Job = Job { cost: 2, owner: "x" }  var all: [Job; 2] = Job { owner: "", cost: 0 }
           const FIXED = [Job { owner: "p", cost: 1 }, Job { owner: "q", cost: 3 }]
           def dear(j: Job) = j.cost > 1"#,
        r#"all[n] = a; all[n].cost += 1; assert all[1] != a && all[1].owner == a.owner && dear(a)
           all = [all[1], all[0]]; assert all[0].cost == 3 && all[1] == (Job { owner: "", cost: 0 })
           let old = a; a = if n > 0 { FIXED[n] } else { old }; assert a.owner == "q" && old.cost == 2
           var copy = a; copy.cost = 0; assert a.cost == 3 && copy.owner == "q""#,
    );
}

#[test]
fn optional_values_are_used_as_what_they_hold() {
    assert_passes(
        r#"var id: Id? = none  var job: Job? = none  var ids: [(0..=3)?; 2] = none"#,
        r#"assert id == none && id != 1 && job == none && ids == [none, none]
           id = n + 1; id += 1; assert id == 3 && id * 2 == 6; ids[n] = id; assert ids == [none, 3]
           job = Job { owner: "a", cost: 0 }; job.cost = id; assert job.cost == 3
           let some = if n == 0 { none } else { job }; job = none; assert some.owner == "a" && some != job"#,
    );
}

#[test]
fn lists_and_maps_nest() {
    assert_passes(
        r#"var rows: list<list<int, 3>, 2> = [[1], [2, 3]]
           var nodes: map<string, Node, 2> = []  var costs: map<Job, int, 2> = []"#,
        r#"rows[n - 1].push(7); rows.remove(n); assert rows == [[1, 7]] && contains(rows, [1, 7])
           nodes["a"] = Node { id: none, jobs: [], seen: false }
           nodes["a"].jobs.push(Job { owner: "b", cost: n }); nodes["a"].seen[Green] = true
           nodes["b"] = nodes["a"]; nodes.remove("a")
           assert len(nodes) == 1 && nodes["b"].jobs[0].cost == 1 && nodes["b"].seen == [false, true, false]
           costs[nodes["b"].jobs[0]] = 4; costs[Job { owner: "b", cost: 1 }] += 1
           assert (sum k in costs { costs[k] }) == 5 && all k in costs { k.owner == "b" }"#,
    );
}

#[test]
fn equality_ignores_capacity_and_the_order_of_a_map() {
    assert_passes(
        "var a: map<int, int, 2> = []  var b: map<0..=5, int, 3> = []  var p: list<1..=4, 2> = [3]  var q: list<int, 4> = []",
        "assert a == b && a == []; a[n] = 5; a[2] = 6; b[2] = 6; assert a != b; b[n] = 5; assert a == b
         b[n] = 4; assert a != b; b = a; assert b[1] == 5
         assert p != q; q = p; assert p == q; q.push(0); assert p != q; q.remove(n); assert p == q",
    );
}

#[test]
fn loops_range_over_enums_lists_and_keys() {
    assert_passes(
        "var q: list<int, 4> = [4, 5]  var t: [int; Colour] = [1, 2, 3]  var total: int = 0  var last: Colour = Red",
        "for x in q { q.push(x + n) }  assert q == [4, 5, 5, 6] && index_of(q, 5) == 1
         for c in Colour { total += t[c]; last = c }  assert total == 6 && t[last] == 3
         q.remove(0); assert (count x in q { x == 5 }) == 2 && !(any x in q { x < 5 })
         for i in 0..len(q) { total += i }  assert total == 9 && all c in Colour { t[c] > 0 }
         assert (sum i in Id { i }) == 45",
    );
}

#[test]
fn bit_operators_bind_as_in_rust_and_never_wrap() {
    assert_passes(
        "var b: 0..=255 = 0xa5  def mix(x: int, y: int) = x ^ y",
        "assert 1 | 2 ^ 3 & 6 << 1 == 3 && 1 << 2 + 1 == 8 && b & 0x0f == 5 && b >> 4 == 10
         assert n << 70 == 1180591620717411303424 && (n << 70) >> 69 == 2 && (n << 70 | b) & 0x81 == 0x81
         let by = n & 3; assert b << by == 330 && b >> by == 82 && mix(b, n) == 0xa4",
    );
}

#[test]
fn procs_take_their_arguments_by_value() {
    assert_passes(
        "var q: list<int, 3> = [1]  var x: int = 5
         proc twice(v: int, old: list<int, 3>) { call add(v); x = 0; call add(v); assert len(old) == 1 }
         proc add(v: int) { var next = v; next += 1; q.push(next) }  proc nothing { }",
        "call twice(x, q); call nothing; assert q == [1, 6, 6]",
    );
}

#[test]
fn timers_of_an_array_fire_by_index() {
    let machine = |invariant| {
        format!(
            "input go(i: 0..=2) timer t[3], lamp[Colour] var order: list<int, 3> = [] var lit: Colour? = none
             initial state S {{ on go(i) -> T {{ for j in 0..3 {{ start t[2 - j] = 4 }} stop t[i]
                 start lamp[Green] = 2; assert remaining(t[i]) == 0 && remaining(t[(i + 1) % 3]) == 4 }} }}
             state T {{ expiry t[j] {{ order.push(j) }} expiry lamp[Green] {{ lit = Green }} }}
             invariant i: {invariant}"
        )
    };
    assert_eq!(
        fault(&machine("len(order) < 2 || order[0] < order[1] && len(order) == 2 && lit == Green")),
        None
    );
    assert_eq!(fault(&machine("order != [0, 2]")).map(|it| it.0), Some(FaultKind::Invariant));
}

#[test]
fn new_words_are_still_free_as_names() {
    let text = "enum string { none, list }  def len(x: int) = x + 1
        machine M { var call: string = none  var map: int = 0  var type: int = 0  var proc: int = 0  input go
            initial state S { on go { call = list; map = len(map) % 2; type = map; proc = type } }
            invariant i: call == list || proc == 0 }";
    assert_eq!(check(&model(text, "M"), &options()).unwrap().verdict, Verdict::Holds);
}

#[test]
fn each_fault_is_found_and_names_the_code() {
    use FaultKind::{Capacity, Division, Index, Missing, Range};
    let members = r#"var q: list<0..=3, 2> = [1]  var big: list<int, 3> = [1, 2, 3]  var m: map<int, int, 1> = []
        var id: Id? = none  var job: Job? = none  var all: [Job; 2] = Job { owner: "", cost: 0 }
        timer t[2]  proc p(x: Id) { }"#;
    for (body, kind, words) in [
        ("let x = q[n]", Index, "in `q[n]`, the list has no item at index 1"),
        ("q[-n] = 0", Index, "no item at index -1"),
        ("q.remove(n)", Index, "in `q.remove(n)`"),
        ("q.push(n); q.push(n)", Capacity, "in `q.push(n)`"),
        ("q = big", Capacity, "no room"),
        ("q.push(n + 3)", Range, "4 is stored in `q[1]`"),
        ("let x = index_of(q, 2)", Missing, "no such item"),
        ("let x = m[n]", Missing, "in `m[n]`, the map has no such key"),
        ("m[n] += 1", Missing, "no such key"),
        ("m.remove(n)", Missing, "no such key"),
        ("m[0] = 0; m[0] = 1; m[n] = 0", Capacity, "in `m[n] = 0`"),
        ("let x = id + 1", Missing, "`none` is used as a value in `id`"),
        ("job.cost = 1", Missing, "`job`"),
        ("all[0] = job", Missing, "`none`"),
        ("all[n].cost = 4", Range, "4 is stored in `all[1].cost`, outside 0..=3"),
        ("id = n - 1", Range, "0 is stored in `id`"),
        ("let x = -n & 1", Range, "the operand -1 is negative"),
        ("call p(n - 1)", Range, "in `n - 1`, 0 is outside its range"),
        ("start t[n + 1] = 1", Index, "the index 2"),
        ("let x = contains(m, 1 / (n - 1))", Division, "zero"),
        ("let x = id == 1 / (n - 1)", Division, "zero"),
    ] {
        let found = fault(&step(members, body)).unwrap_or_else(|| panic!("{body} passes"));
        assert!(found.0 == kind && found.1.contains(words), "{body}: {found:?}");
    }
}

#[test]
fn a_fault_at_one_key_counts_whatever_the_order() {
    for fill in ["m[0] = 0; m[n] = 0", "m[n] = 0; m[0] = 0"] {
        let body = format!("{fill}; let x = any k in m {{ 1 / k == 1 }}");
        let found = fault(&step("var m: map<int, int, 2> = []", &body));
        assert_eq!(found.map(|it| it.0), Some(FaultKind::Division));
    }
}

#[test]
fn only_well_formed_values_are_chosen_or_received() {
    let distinct = "len(m) < 2 || (count k in m { k }) == 1";
    assert_eq!(fault(&step("", &format!("choose m: map<bool, Id?, 2>; assert {distinct}"))), None);
    for trigger in ["on put(m)", "action put(m: map<bool, int, 2>)"] {
        let machine = |claim| {
            format!(
                "input put(m: map<bool, int, 2>) initial final state S {{ {trigger} {{ assert {claim} }} }}"
            )
        };
        assert_eq!(fault(&machine(distinct)), None);
        assert!(fault(&machine("len(m) < 2")).is_some());
    }
    let found = fault(&step("", r#"choose j: Job where j.owner == "a/b"; assert j.cost < 3"#));
    assert_eq!(found.map(|it| it.0), Some(FaultKind::Assertion));
}

#[test]
fn arrays_of_any_size_hold_structs() {
    let machine = |release| {
        format!(
            "param n: int where n >= 2  type Peer = 1..=n  struct Slot {{ busy: bool, by: Peer? }}
             input take(p: Peer), give(p: Peer), hint(p: Peer?), clear
             var slots: [Slot; n] = Slot {{ busy: false, by: none }}  var last: Peer? = none
             initial state S {{
                 on take(p) {{ slots[p - 1] = Slot {{ busy: true, by: p }} }}
                 on give(p) {{ slots[p - 1].busy = false; {release} }}
                 on hint(p) {{ last = p }}
                 on clear {{ slots = Slot {{ busy: false, by: none }} }} }}
             invariant owned: all i in 0..n {{ slots[i].busy == (slots[i].by != none) }}"
        )
    };
    assert_eq!(fault(&machine("slots[p - 1].by = none")), None);
    assert_eq!(fault(&machine("")).map(|it| it.0), Some(FaultKind::Invariant));
    let none = "param n: int where n >= 2 input hint(p: (1..=n)?) initial state S { on hint(p) { assert p != none } }";
    assert_eq!(fault(none).map(|it| it.0), Some(FaultKind::Assertion));
}
