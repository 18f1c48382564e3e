//! GraphWalker models in JSON, and suites as walks.

use serde_json::{Value, json};

use crate::support::{self, Scratch, distinguo};
use crate::{assert_has, converse, parse_lines, refusal};

/// A model that starts at `v0`, and has one edge to itself with this guard and this action.
fn looping(first: &str, guard: &str, action: &str) -> Value {
    json!({"models": [{
        "name": "M", "startElementId": "v0", "actions": [first],
        "vertices": [{"id": "v0", "name": "v"}],
        "edges": [{"id": "e0", "name": "e", "sourceVertexId": "v0", "targetVertexId": "v0",
                   "guard": guard, "actions": [action]}],
    }]})
}

/// The vertex after each input; `-` where the step is unspecified, and `!` at a fault.
fn walk(files: &[Value], inputs: &str) -> String {
    let scratch = Scratch::new();
    let write = |(at, file): (usize, &Value)| scratch.file(&format!("{at}.json"), file.to_string());
    let paths: Vec<String> = files.iter().enumerate().map(write).collect();
    let request = |input: &str| match input.split_once(':') {
        _ if input == "reset" => json!({"reset": true}),
        Some((name, id)) => json!({"input": name, "args": [id]}),
        None => json!({"input": input}),
    };
    let requests: Vec<Value> = inputs.split(' ').map(request).collect();
    let answers = converse(&paths.iter().map(String::as_str).collect::<Vec<_>>(), &requests);
    let vertex = |answer: &Value| match answer["outputs"].as_array() {
        _ if answer["failed"].is_string() => "!".to_owned(),
        Some(outputs) => outputs.first().map_or(".", |o| o["output"].as_str().unwrap()).into(),
        None => "-".into(),
    };
    answers.iter().map(vertex).collect::<Vec<_>>().join(" ")
}

#[test]
fn scripts_mean_what_they_do_in_javascript() {
    for (first, guard, action, taken) in [
        ("n = 0;", "n < 2;", "n++", 2),
        ("var n = 0, m = 3", "n + 1 <= m", "n += 1; m--", 2),
        ("n = 1\nm = n + 1", "m * 2 > n", "n = n + 1, m = m", 3),
        ("n = 20", "n / 8 == 2.5", "n = 16", 1),
        ("n = -7", "n % 3 == -1", "n -= 1", 1),
        ("n = 0.1 + 0.2", "n === 0.3", "", 0),
        ("n = 2", "!!n", "--n", 2),
        ("n = 0", "n < 1 == true", "n = n > 0 ? 0 : 5", 1),
        ("s = 'a'", "s != \"c\"", "s = s == 'a' ? 'b' : 'c'", 2),
        ("global.n = 0", "global.n < 3", "global.n++ /* all in the global scope */", 3),
        ("n = 1; m = 3", "n / m <= 2 / 3", "n++", 2),
        ("n = 1; m = 0", "n / m > 1000", "n--", 1),
        ("n = 0; m = 0", "n % m != 0", "m++", 1),
        ("n = 3; q = n / 10", "q == 0.3", "q = n / 10; n++", 2),
        ("n = 9007199254740989", "n + 1 > n", "n++", 1),
        ("", "", "", 4),
    ] {
        let seen = walk(&[looping(first, guard, action)], "e e e e");
        assert_eq!(seen.matches('v').count(), taken, "{first} | {guard} | {action}: {seen}");
    }
}

#[test]
fn what_is_no_simple_script_is_refused() {
    for (first, guard, action, complaint) in [
        ("count = 0", "cuont < 1", "", "did you mean `count`?"),
        ("", "", "n++", "the variable `n` is not defined"),
        ("n = 0; ", "global.n < 1", "", "sees only globals"),
        ("n = 0", "n", "", "expected a Boolean, found a number"),
        ("n = 0", "n = 1", "", "write `==` to compare"),
        ("n = 0", "", "n = true", "expected a number, found a Boolean"),
        ("n = 0.1", "", "n += 0.1", "floating point has rounded"),
        ("n = 1", "n / 3 * 3 == 1", "", "floating point has rounded"),
        ("NaN = 1", "", "", "cannot use `NaN`"),
        ("", "", "print('hello')", "cannot use `print"),
        ("n = 0", &"(".repeat(100_000), "", "not JavaScript"),
    ] {
        let error = refusal("bad.json", &format!("{:#}", looping(first, guard, action)));
        assert_has(&error, complaint);
        assert_has(&error, "bad.json:");
    }
    let sound = looping("", "", "").to_string();
    assert_has(&refusal("bad.json", &sound[..40]), "this is no GraphWalker model");
    assert_has(
        &refusal("bad.json", &sound.replace("ElementId\":\"v0", "ElementId\":\"x")),
        "`startElementId`",
    );
    assert_has(
        &refusal("bad.json", &sound.replace("getVertexId\":\"v0", "getVertexId\":\"x")),
        "names no vertex",
    );
}

fn edge(id: &str, name: &str, from: &str, to: &str) -> Value {
    json!({"id": id, "name": name, "sourceVertexId": from, "targetVertexId": to})
}

#[test]
fn edges_of_one_name_need_an_id_only_if_they_compete() {
    let mut file = looping("n = 0", "n < 1", "n++");
    let mut rival = edge("e1", "e", "v0", "v0");
    rival["guard"] = json!("n >= 1");
    file["models"][0]["edges"].as_array_mut().unwrap().push(rival);
    assert_eq!(walk(&[file.clone()], "e e"), "v v");
    file["models"][0]["edges"][1]["guard"] = json!("n >= 0");
    assert_eq!(walk(&[file.clone()], "e reset e:e1 e:e0 e:e0"), "- . v v -");
    file["models"][0]["edges"][1]["properties"] = json!({"blocked": true});
    assert_eq!(walk(&[file], "e e"), "v -");
}

#[test]
fn no_edge_is_infeasible_for_want_of_a_start() {
    let (scratch, mut file) = (Scratch::new(), looping("", "", ""));
    let apart = json!({"name": "Other", "vertices": [{"id": "v0", "name": "w"}],
        "edges": [edge("e0", "f", "v0", "v0"), {"id": "e1", "name": "enter", "targetVertexId": "v0"}]});
    file["models"].as_array_mut().unwrap().push(apart);
    let file = scratch.file("two.json", format!("// Two models\n/* apart */ {file}"));
    let cover = |flags: &[&str]| {
        let ran =
            distinguo([&["tests", &file, "--cover", "transitions", "--json"], flags].concat());
        (
            ran.exit,
            ["covered", "infeasible", "undecided"].map(|it| ran.json()[it].as_u64().unwrap()),
        )
    };
    assert_eq!(cover(&[]), (3, [1, 0, 2]));
    assert_eq!(cover(&["--start", "enter", "--start", "M.v0"]), (0, [3, 0, 0]));
    assert!(!distinguo(["check", &file]).stdout.contains("never fires"));
    for (start, cause) in [("v0", "`M.v0`"), ("nowhere", "no diagram or GraphWalker model has")] {
        assert_has(&distinguo(["check", &file, "--start", start]).stderr, cause);
    }
}

#[test]
fn reading_a_variable_too_early_is_a_fault_of_that_walk() {
    let mut file = looping("", "", "n++");
    let mut setter = edge("e1", "set", "v0", "v0");
    setter["actions"] = json!(["n = 0"]);
    file["models"][0]["edges"].as_array_mut().unwrap().push(setter);
    assert_eq!(walk(&[file], "set e reset e"), "v v . !");
}

/// Two files that meet in a shared state, where the second one's vertex has these actions.
fn shop(actions: &[&str]) -> [Value; 2] {
    let mut pay = edge("e0", "pay", "v0", "v0");
    pay["guard"] = json!("global.items > 0");
    let mut add = edge("e1", "add", "v0", "v0");
    add["actions"] = json!(["global.items = 1"]);
    [
        json!({"models": [{
            "name": "Shop", "startElementId": "e0", "actions": ["global.items = 0"],
            "vertices": [{"id": "v0", "name": "cart", "sharedState": "CART"}],
            "edges": [{"id": "e0", "name": "open", "targetVertexId": "v0", "guard": "false"}, add],
        }]}),
        json!({"models": [{
            "name": "Till", "edges": [pay],
            "vertices": [{"id": "v0", "name": "till", "sharedState": "CART", "actions": actions}],
        }]}),
    ]
}

#[test]
fn shared_states_and_globals_join_several_files() {
    assert_eq!(walk(&shop(&[]), "open add pay add reset open pay"), "cart cart till cart . cart -");
    let jumps = "open jump:Till.v0 jump:Shop.v0 add jump:Till.v0 jump:Shop.v0";
    assert_eq!(walk(&shop(&["seen = true"]), jumps), "cart till cart cart till -");

    let (scratch, [first, second]) = (Scratch::new(), shop(&["x = "]));
    let files =
        [scratch.file("a.json", format!("{first:#}")), scratch.file("b.json", second.to_string())];
    assert_has(&distinguo(["simulate", &files[0], &files[1]]).stderr, "b.json:1:");
}

#[test]
fn a_walk_lists_edges_vertices_and_jumps() {
    let (scratch, [first, second]) = (Scratch::new(), shop(&[]));
    let files =
        [scratch.file("a.json", first.to_string()), scratch.file("b.json", second.to_string())];
    let (suite, out) = (scratch.path("suite.jsonl"), scratch.path("walk"));
    let export = |format| {
        let flags =
            ["-o", &suite, "--walk", &out, "--walk-format", format, "--cover", "transitions"];
        let ran = distinguo([&["tests", &files[0], &files[1]][..], &flags].concat());
        assert_eq!(ran.exit, 0, "{ran:?}");
        std::fs::read_to_string(&out).unwrap()
    };
    let offline = parse_lines(&export("graphwalker"));
    let names: Vec<_> =
        offline.iter().map(|line| line["currentElementName"].as_str().unwrap()).collect();
    assert_eq!(names, ["open", "cart", "add", "cart", "till", "pay", "till"]);
    let steps: Value = serde_json::from_str(&export("altwalker")).unwrap();
    assert_eq!(steps[5], json!({"id": "e0", "name": "pay", "modelName": "Till"}));
}

/// An edge between two of four vertices, with `x OP y + bound` as its guard and `x += step`.
struct Edge {
    ends: [usize; 2],
    name: usize,
    guard: (usize, i64),
    step: i64,
}

#[test]
fn random_graphs_allow_the_walks_that_their_scripts_do() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let new = |at: usize| Edge {
            ends: [at % 4, random.usize(..4)],
            name: at / 4,
            guard: (random.usize(..4), random.i64(-3..4)),
            step: random.i64(-2..3),
        };
        let edges: Vec<Edge> = (0..16).map(new).collect();
        let written = edges.iter().enumerate().map(|(at, Edge { ends, name, guard, step })| {
            let [from, to] = ends.map(|end| format!("v{end}"));
            let mut edge = edge(&format!("e{at}"), &format!("go{name}"), &from, &to);
            edge["guard"] =
                json!(format!("x {} y % 3 + {}", ["<", ">=", "!=", "=="][guard.0], guard.1));
            edge["actions"] = json!([format!("x += {step};")]);
            edge
        });
        let vertex =
            |at| json!({"id": format!("v{at}"), "name": format!("v{at}"), "actions": ["y -= x"]});
        let file = json!({"models": [{
            "startElementId": "v0", "actions": ["x = 1; y = 0"],
            "vertices": (0..4).map(vertex).collect::<Vec<_>>(), "edges": written.collect::<Vec<_>>(),
        }]});
        let (mut inputs, mut expected, mut now) = (Vec::new(), Vec::new(), (0, 1, -1));
        for _ in 0..200 {
            let (Edge { ends, name, guard, step }, (_, x, y)) =
                (&edges[now.0 + 4 * random.usize(..4)], now);
            let bound = y % 3 + guard.1;
            inputs.push(format!("go{name}"));
            if [x < bound, x >= bound, x != bound, x == bound][guard.0] {
                now = (ends[1], x + step, y - x - step);
                expected.push(format!("v{}", ends[1]));
            } else {
                now = (0, 1, -1);
                inputs.push("reset".into());
                expected.push("- .".into());
            }
        }
        assert_eq!(walk(&[file], &inputs.join(" ")), expected.join(" "), "seed {seed}");
    }
}

#[test]
#[ignore]
fn corpus_graphwalker_models_load_unless_a_variable_is_undefined() {
    let rows = support::rows(support::corpus("reachable.tsv"));
    let rows: Vec<_> = rows.iter().filter(|row| row[0].starts_with("graphwalker/")).collect();
    assert!(rows.len() > 10);
    for row in rows {
        let partner = row[5].strip_prefix("load together with ");
        let files = [&*row[0]].into_iter().chain(partner).map(support::corpus);
        let ran = distinguo(["simulate".into()].into_iter().chain(files));
        assert_eq!(ran.exit, if row[1] == "ok" { 0 } else { 2 }, "{ran:?}");
        assert!(ran.exit == 0 || ran.stderr.contains("the variable `y` is not defined"), "{ran:?}");
    }
}
