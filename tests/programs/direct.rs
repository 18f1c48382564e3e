//! Verdicts against a direct interpreter, which knows no rewrite rules.
//!
//! It gives each procedure the set of its runs with at most [`LONGEST`] operations, as a least
//! fixed point. So it is exact for those runs, at any depth and with any number of threads.

use std::collections::BTreeSet;
use std::time::Duration;

use distinguo::{Engine, Verdict};
use fastrand::Rng;

use crate::protocols::{OPERATIONS, Protocols};

const LONGEST: usize = 4;
const PROCEDURES: [&str; 3] = ["main", "f", "g"];

enum Stmt {
    Operation(u8),
    Call(usize),
    Return,
    Throw(usize),
    Either(Vec<Stmt>, Vec<Stmt>),
    Loop(Vec<Stmt>),
    Try(Vec<Stmt>, Vec<(Option<usize>, Vec<Stmt>)>, Option<Vec<Stmt>>),
    Spawn(Vec<Stmt>),
    Scope(Vec<Stmt>),
}

/// How a run ends: one of the exceptions 0 and 1, or one of these.
type End = usize;
const RETURN: End = 2;
const DONE: End = 3;
const RUNNING: End = 4;

type Runs = BTreeSet<(Vec<u8>, End)>;
/// The runs that follow each way to end a statement, up to the end of its scope.
type Next<'r> = [&'r Runs; 4];

fn just(end: End) -> Runs {
    [(vec![], end), (vec![], RUNNING)].into()
}

fn shuffle(left: &[u8], right: &[u8], prefix: Vec<u8>, found: &mut impl FnMut(Vec<u8>)) {
    if left.is_empty() || right.is_empty() {
        return found([&prefix, left, right].concat());
    }
    shuffle(&left[1..], right, [&prefix, &left[..1]].concat(), found);
    shuffle(left, &right[1..], [&prefix, &right[..1]].concat(), found);
}

/// The runs that are short enough to go with a word.
fn fitting<'r>(runs: &'r Runs, word: &[u8]) -> impl Iterator<Item = &'r (Vec<u8>, End)> + use<'r> {
    let room = LONGEST - word.len();
    runs.iter().filter(move |run| run.0.len() <= room)
}

fn then(first: &Runs, next: Next) -> Runs {
    let mut runs = Runs::new();
    for (word, end) in first {
        runs.insert((word.clone(), RUNNING));
        let rests = next.get(*end).into_iter().flat_map(|rests| fitting(rests, word));
        runs.extend(rests.map(|(rest, end)| ([&word[..], rest].concat(), *end)));
    }
    runs
}

fn beside(thread: &Runs, rest: &Runs) -> Runs {
    let mut runs = Runs::new();
    for (left, one) in thread {
        for (right, other) in fitting(rest, left) {
            let thrown: Vec<End> = [*one, *other].into_iter().filter(|&end| end < RETURN).collect();
            let ends = match [*one, *other].contains(&RUNNING) {
                true => vec![RUNNING],
                false if thrown.is_empty() => vec![*other],
                false => thrown,
            };
            let mut add = |word: Vec<u8>| runs.extend(ends.iter().map(|&end| (word.clone(), end)));
            shuffle(left, right, vec![], &mut add);
        }
    }
    runs
}

struct Interpreter(Vec<Runs>);

impl Interpreter {
    fn main(procedures: &[Vec<Stmt>]) -> Runs {
        let mut known = Self(vec![just(RUNNING); procedures.len()]);
        loop {
            let next: Vec<Runs> = procedures.iter().map(|body| known.scope(body, DONE)).collect();
            if next == known.0 {
                return known.0.swap_remove(0);
            }
            known.0 = next;
        }
    }

    fn scope(&self, body: &[Stmt], returned: End) -> Runs {
        self.block(body, [0, 1, returned, DONE].map(just).each_ref())
    }

    fn block(&self, block: &[Stmt], next: Next) -> Runs {
        block.iter().rfold(next[DONE].clone(), |rest, statement| {
            self.statement(statement, [next[0], next[1], next[RETURN], &rest])
        })
    }

    fn statement(&self, statement: &Stmt, next: Next) -> Runs {
        let ending =
            |next: Next, done: &Runs, block| self.block(block, [next[0], next[1], next[2], done]);
        match statement {
            Stmt::Operation(op) => then(&[(vec![], RUNNING), (vec![*op], DONE)].into(), next),
            Stmt::Call(callee) => then(&self.0[*callee], next),
            Stmt::Return => next[RETURN].clone(),
            Stmt::Throw(exception) => next[*exception].clone(),
            Stmt::Either(one, other) => &self.block(one, next) | &self.block(other, next),
            Stmt::Scope(body) => then(&self.scope(body, RETURN), next),
            Stmt::Spawn(body) => beside(&self.scope(body, DONE), next[DONE]),
            Stmt::Loop(body) => {
                let mut runs = next[DONE].clone();
                loop {
                    let more = &runs | &ending(next, &runs, body);
                    if more == runs {
                        return runs;
                    }
                    runs = more;
                }
            }
            Stmt::Try(body, catches, finally) => {
                let finally = finally.as_deref().unwrap_or_default();
                let after = next.map(|resumed| ending(next, resumed, finally));
                let thrown = [0, 1].map(|exception| {
                    let handler = catches.iter().find(|c| c.0.is_none_or(|e| e == exception));
                    handler.map_or(after[exception].clone(), |c| self.block(&c.1, after.each_ref()))
                });
                self.block(body, [&thrown[0], &thrown[1], &after[RETURN], &after[DONE]])
            }
        }
    }
}

struct Generator {
    rng: Rng,
    threads: bool,
    /// The lowest procedure that may be called.
    callable: usize,
}

impl Generator {
    fn block(&mut self, depth: u32) -> Vec<Stmt> {
        (0..self.rng.u32(depth.min(1)..=2)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u32) -> Stmt {
        let kinds = if depth == 0 { 10 } else { 16 + 8 * u32::from(self.threads) };
        match self.rng.u32(..kinds) {
            0 => Stmt::Throw(self.rng.usize(..2)),
            1 if self.rng.bool() => Stmt::Return,
            1 if self.rng.bool() => Stmt::Operation(3),
            2..5 if self.callable < 3 => Stmt::Call(self.rng.usize(self.callable..3)),
            1..10 => Stmt::Operation(self.rng.u8(..3)),
            10..13 => Stmt::Either(self.block(0), self.block(depth - 1)),
            13 => Stmt::Loop(self.block(depth - 1)),
            14 | 15 => {
                let caught = |this: &mut Self| this.rng.choice([None, Some(0), Some(1)]).unwrap();
                let catches =
                    (0..self.rng.u8(..3)).map(|_| (caught(self), self.block(0))).collect();
                let finally = self.rng.bool().then(|| self.block(depth - 1));
                Stmt::Try(self.block(depth - 1), catches, finally)
            }
            16 | 17 => Stmt::Scope(self.block(depth - 1)),
            _ => Stmt::Spawn(self.block(depth - 1)),
        }
    }
}

fn text(block: &[Stmt]) -> String {
    let statement = |statement: &Stmt| match statement {
        Stmt::Operation(op) => OPERATIONS[*op as usize].into(),
        Stmt::Call(callee) => format!("call {}", PROCEDURES[*callee]),
        Stmt::Return => "return".into(),
        Stmt::Throw(exception) => format!("throw E{exception}"),
        Stmt::Either(one, other) => format!("either {} or {}", text(one), text(other)),
        Stmt::Loop(body) => format!("loop {}", text(body)),
        Stmt::Spawn(body) => format!("spawn {}", text(body)),
        Stmt::Scope(body) => format!("scope {}", text(body)),
        Stmt::Try(body, catches, finally) => {
            let name = |caught: Option<usize>| caught.map(|e| format!("E{e}")).unwrap_or_default();
            let catches = catches.iter().map(|c| format!(" catch {} {}", name(c.0), text(&c.1)));
            let finally = finally.iter().map(|body| format!(" finally {}", text(body)));
            format!("try {}{}", text(body), catches.chain(finally).collect::<String>())
        }
    };
    format!("{{ {} }}", block.iter().map(statement).collect::<Vec<_>>().join("; "))
}

/// The text of a random program, and the operations of its short violating runs.
pub fn case(seed: u64, threads: bool) -> (String, BTreeSet<Vec<&'static str>>) {
    let mut generator = Generator { rng: Rng::with_seed(seed), threads, callable: 0 };
    let recursive = generator.rng.bool();
    let mut procedures = [0, 1, 2].map(|index| {
        generator.callable = if recursive { 1 } else { index + 1 };
        generator.block(if index == 0 { 3 } else { 2 })
    });
    if generator.rng.u8(..4) > 0 {
        let body = vec![Stmt::Scope(std::mem::take(&mut procedures[0]))];
        procedures[0] = vec![Stmt::Try(body, vec![(None, generator.block(0))], None)];
    }
    let runs = Interpreter::main(&procedures);
    let (protocols, violations) = Protocols::tight(&mut generator.rng, 6, |protocols| {
        let violates = |(word, end): &&(Vec<u8>, End)| {
            let state = word.iter().try_fold((0, 0), |state, &op| protocols.next(state, op));
            state.is_none_or(|state| *end < RETURN || (*end == DONE && !protocols.is_final(state)))
        };
        runs.iter().filter(violates).collect()
    });
    let words =
        violations.iter().map(|run| run.0.iter().map(|&op| OPERATIONS[op as usize]).collect());
    let bodies = PROCEDURES.iter().zip(&procedures);
    let bodies: String =
        bodies.map(|(name, body)| format!("  proc {name} {}\n", text(body))).collect();
    (format!("{}program R {{\n{bodies}}}\n", protocols.text()), words.collect())
}

/// The share of cases that were decided.
fn compare(cases: u64, threads: bool, engine: Engine) -> f64 {
    let (mut holds, mut violated) = (0, 0);
    for seed in crate::seeds(cases) {
        let (text, violations) = case(seed, threads);
        let found = crate::check(&text, engine, Duration::from_secs(if threads { 2 } else { 60 }));
        let calls: Vec<&str> = found.calls.iter().map(String::as_str).collect();
        match found.verdict {
            Verdict::Holds => {
                assert!(violations.is_empty(), "missed {violations:?} in\n{text}");
                holds += 1;
            }
            Verdict::Violated => {
                assert!(
                    calls.len() > LONGEST || violations.contains(&calls),
                    "{calls:?} in\n{text}"
                );
                violated += 1;
            }
            _ => {
                println!("// {seed} {engine:?} {:?} {:?}\n{text}", found.doubts, violations.first())
            }
        }
    }
    let all = crate::seeds(cases).end;
    println!("{engine:?}, threads {threads}: {holds} hold and {violated} are violated of {all}");
    assert!(5 * holds > all && 5 * violated > all, "the cases are one-sided");
    (holds + violated) as f64 / all as f64
}

#[test]
fn sequential_programs_are_decided_exactly() {
    assert_eq!(compare(500, false, Engine::Auto), 1.0);
}

#[test]
fn concurrent_programs_get_no_wrong_verdict() {
    assert!(compare(600, true, Engine::Auto) > 0.95);
}

#[test]
fn counting_alone_gets_no_wrong_verdict() {
    assert!(compare(300, true, Engine::Symbolic) > 0.9);
}
