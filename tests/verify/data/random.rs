//! Random statements, which the encoder and the interpreter must run as plain Rust does.

use std::collections::BTreeMap;

use distinguo::FaultKind::{self, Capacity, Index, Missing};
use fastrand::Rng;

use super::{assert_passes, fault, step};

const MEMBERS: &str = "var q: list<int, 3> = []  var m: map<int, int, 3> = []  var a: 0..=1023 = 0  var b: 0..=63 = 0";

#[derive(Default)]
struct Plain {
    list: Vec<usize>,
    map: BTreeMap<usize, usize>,
}

impl Plain {
    /// A statement, and its fault. A faulty one changes nothing.
    fn act(&mut self, rng: &mut Rng) -> (String, Option<FaultKind>) {
        let (Self { list, map }, x, y) = (self, rng.usize(..4), rng.usize(..4));
        let (item, key) = (list.get(x).copied(), map.get(&x).copied());
        let (code, passes, kind) = match rng.usize(..11) {
            0 | 1 => (format!("q.push({x} * n)"), (list.len() < 3).then(|| list.push(x)), Capacity),
            2 => (format!("q.remove({x} * n)"), item.map(|_| _ = list.remove(x)), Index),
            3 => (format!("q[{x} * n] = {y}"), item.map(|_| list[x] = y), Index),
            4 => {
                let at = list.iter().position(|it| *it == x);
                (
                    format!("assert index_of(q, {x} * n) == {}", at.unwrap_or(0)),
                    at.map(drop),
                    Missing,
                )
            }
            5..=7 => (
                format!("m[{x} * n] = {y}"),
                (key.is_some() || map.len() < 3).then(|| _ = map.insert(x, y)),
                Capacity,
            ),
            8 => (format!("m.remove({x} * n)"), map.remove(&x).map(drop), Missing),
            9 => (format!("m[{x} * n] += 1"), key.map(|old| _ = map.insert(x, old + 1)), Missing),
            _ => {
                let (a, b) = (rng.u128(..1024), rng.u128(..64));
                let results =
                    [("&", a & b), ("|", a | b), ("^", a ^ b), ("<<", a << b), (">>", a >> b)];
                let (op, result) = results[rng.usize(..5)];
                let claim = format!(
                    "a {op} b == {result} && a {op} {b} == {result} && {a} {op} b == {result}"
                );
                (format!("a = {a} * n; b = {b} * n; assert {claim}"), Some(()), Missing)
            }
        };
        (code, passes.is_none().then_some(kind))
    }

    fn claim(&self) -> String {
        let key = |key| match self.map.get(&key) {
            Some(value) => format!(" && m[{key}] == {value}"),
            None => format!(" && !contains(m, {key})"),
        };
        format!(
            "assert q == {:?} && len(m) == {}{}",
            self.list,
            self.map.len(),
            String::from_iter((0..4).map(key))
        )
    }
}

#[test]
fn lists_maps_and_bits_agree_with_rust() {
    for seed in 0..12 {
        let (mut rng, mut plain, mut body) =
            (Rng::with_seed(seed), Plain::default(), String::new());
        let mut faulty = Vec::new();
        for _ in 0..16 {
            match plain.act(&mut rng) {
                (code, None) => body += &format!("{code}; {};\n", plain.claim()),
                (code, Some(kind)) => faulty.push((format!("{body}{code}"), kind)),
            }
        }
        assert_passes(MEMBERS, &body);
        if let Some((body, kind)) = faulty.pop() {
            assert_eq!(fault(&step(MEMBERS, &body)).map(|it| it.0), Some(kind), "{body}");
        }
    }
}
