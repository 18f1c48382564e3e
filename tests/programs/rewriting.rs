//! `prs` items against plain term rewriting, and Theorem 1 for the Combined Abstraction.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use distinguo::{Engine, Verdict};
use fastrand::Rng;

use crate::protocols::{OPERATIONS, Protocols};
use crate::support::{Scratch, distinguo};

/// The empty process is the empty sequence.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Term {
    Atom(String),
    Sequence(Vec<Term>),
    Parallel(Vec<Term>),
}
use Term::{Atom, Parallel, Sequence};

fn compose(parallel: bool, parts: impl IntoIterator<Item = Term>) -> Term {
    let mut flat = Vec::new();
    for part in parts {
        match part {
            Sequence(inner) if !parallel || inner.is_empty() => flat.extend(inner),
            Parallel(inner) if parallel => flat.extend(inner),
            other => flat.push(other),
        }
    }
    match flat.len() {
        1 => flat.remove(0),
        2.. if parallel => {
            flat.sort();
            Parallel(flat)
        }
        _ => Sequence(flat),
    }
}

impl Term {
    fn atoms(&self) -> usize {
        match self {
            Atom(_) => 1,
            Sequence(parts) | Parallel(parts) => parts.iter().map(Term::atoms).sum(),
        }
    }

    fn text(&self) -> String {
        let joined = |parts: &[Term], by| parts.iter().map(Term::text).collect::<Vec<_>>().join(by);
        match self {
            Atom(name) => name.clone(),
            Sequence(parts) => format!("({})", joined(parts, " . ")),
            Parallel(parts) => format!("({})", joined(parts, " || ")),
        }
    }

    /// The term of the Combined Abstraction without its protocol states.
    fn stripped(&self) -> Term {
        match self {
            Atom(name) => Atom(name.trim_matches('"').split_once(':').unwrap().1.into()),
            Sequence(parts) => compose(false, parts.iter().map(Term::stripped)),
            Parallel(parts) => compose(true, parts.iter().map(Term::stripped)),
        }
    }

    fn rewrite(&self, rule: &Rule) -> Vec<Term> {
        let (mut results, right) = (Vec::new(), || [rule.right.clone()].into_iter());
        match (self, &rule.left) {
            _ if *self == rule.left => results.extend(right()),
            (Sequence(parts), Sequence(left)) if parts.starts_with(left) => {
                results.push(compose(false, right().chain(parts[left.len()..].to_vec())));
            }
            (Parallel(parts), Parallel(left)) => {
                let mut rest = parts.clone();
                let mut take = |part| rest.iter().position(|p| p == part).map(|at| rest.remove(at));
                if left.iter().all(|part| take(part).is_some()) {
                    results.push(compose(true, right().chain(rest)));
                }
            }
            _ => {}
        }
        if let Sequence(parts) | Parallel(parts) = self {
            let parallel = matches!(self, Parallel(_));
            for (at, top) in parts.iter().enumerate().filter(|(at, _)| parallel || *at == 0) {
                results.extend(top.rewrite(rule).into_iter().map(|new| {
                    compose(parallel, [&parts[..at], &[new], &parts[at + 1..]].concat())
                }));
            }
        }
        results
    }
}

struct Rule {
    left: Term,
    operation: Option<u8>,
    right: Term,
}

#[derive(Default)]
struct System {
    initial: Vec<Term>,
    finals: Vec<Term>,
    errors: Vec<Term>,
    rules: Vec<Rule>,
}

/// Each step's operation, and the term after it.
type Run = Vec<(Option<u8>, Term)>;

impl System {
    fn random(rng: &mut Rng) -> Self {
        let atom = |rng: &mut Rng| Atom(format!("q{}", rng.u8(..4)));
        let term = |rng: &mut Rng, left: bool| {
            let [a, b, c] = [(); 3].map(|()| atom(rng));
            match rng.u8(..if left { 14 } else { 18 }) {
                0 | 1 => compose(false, [a, b]),
                2..5 => compose(true, [a, b]),
                5 => compose(rng.bool(), [compose(rng.bool(), [a, b]), c]),
                14 => compose(false, [a, compose(true, [b, c])]),
                15.. => Sequence(Vec::new()),
                _ => a,
            }
        };
        let rule = |rng: &mut Rng| Rule {
            left: term(rng, true),
            operation: (rng.u8(..3) > 0).then(|| rng.u8(..3)),
            right: term(rng, false),
        };
        let mut system = Self {
            initial: vec![compose(true, [term(rng, true), atom(rng)])],
            finals: vec![Sequence(Vec::new()), term(rng, true)],
            errors: (rng.u8(..4) == 0).then(|| term(rng, true)).into_iter().collect(),
            rules: (0..rng.u8(4..10)).map(|_| rule(rng)).collect(),
        };
        // A term that can be reached, since a random one seldom can.
        let step = |term: &Term| {
            rng.choice(system.rules.iter().flat_map(|rule| term.rewrite(rule)).collect::<Vec<_>>())
        };
        let walk = std::iter::successors(Some(system.initial[0].clone()), step).take(8).skip(1);
        let reached = walk.filter(|term| term.atoms() <= 3 && !term.text().contains(". (")).last();
        system.finals.extend(reached);
        system
    }

    fn text(&self, protocols: &Protocols) -> String {
        let lists = [("initial", &self.initial), ("final", &self.finals), ("error", &self.errors)];
        let terms = lists.iter().flat_map(|(keyword, terms)| {
            terms.iter().map(move |term| format!("  {keyword} {}\n", term.text()))
        });
        let rules = self.rules.iter().map(|Rule { left, operation, right }| {
            let label = operation.map(|op| format!("-[{}]", OPERATIONS[op as usize]));
            format!("  {} {}-> {}\n", left.text(), label.unwrap_or_default(), right.text())
        });
        // A program that uses `Q` keeps it out of the product of the protocols.
        let other = "program Other { proc main { Q.x } }";
        format!(
            "{}{other}\nprs R {{\n{}}}\n",
            protocols.text(),
            terms.chain(rules).collect::<String>()
        )
    }

    /// Reads what `convert` writes.
    fn read(text: &str) -> Self {
        let term = |words: &[&str]| {
            compose(words.contains(&"||"), words.iter().step_by(2).map(|&name| Atom(name.into())))
        };
        let mut system = Self::default();
        for line in text.split_once("\nprs ").unwrap().1.lines() {
            let words: Vec<&str> = line.split_whitespace().take_while(|&w| w != "//").collect();
            match (words.first(), words.iter().position(|word| word.ends_with("->"))) {
                (_, Some(at)) => system.rules.push(Rule {
                    left: term(&words[..at]),
                    operation: (0..4).find(|&op| words[at].contains(OPERATIONS[op as usize])),
                    right: term(&words[at + 1..]),
                }),
                (Some(&"initial"), _) => system.initial.push(term(&words[1..])),
                (Some(&"final"), _) => system.finals.push(term(&words[1..])),
                (Some(&"error"), _) => system.errors.push(term(&words[1..])),
                _ => {}
            }
        }
        system
    }

    /// A shortest run to each violation among small terms, with whether its last operation is
    /// forbidden; and whether no larger term can be reached.
    fn explore(&self, protocols: &Protocols, most_atoms: usize) -> (Vec<(Run, bool)>, bool) {
        let mut queue = VecDeque::from([(self.initial[0].clone(), (0, 0), Run::new())]);
        let (mut seen, mut violations, mut complete) = (BTreeSet::new(), Vec::new(), true);
        while let Some((term, state, run)) = queue.pop_front() {
            if term.atoms() > most_atoms || seen.len() > 500 {
                complete = false;
            } else if seen.insert((term.clone(), state)) {
                let unfinished = self.finals.contains(&term) && !protocols.is_final(state);
                if unfinished || self.errors.contains(&term) {
                    violations.push((run.clone(), false));
                }
                for rule in &self.rules {
                    for next in term.rewrite(rule) {
                        let run = [&run[..], &[(rule.operation, next.clone())]].concat();
                        match rule.operation.map_or(Some(state), |op| protocols.next(state, op)) {
                            Some(state) => queue.push_back((next, state, run)),
                            None => violations.push((run, true)),
                        }
                    }
                }
            }
        }
        (violations, complete)
    }
}

fn compare(cases: u64, engine: Engine) {
    let (mut holds, mut violated) = (0, 0);
    for seed in crate::seeds(cases) {
        let rng = &mut Rng::with_seed(seed);
        let system = System::random(rng);
        let (protocols, _) = Protocols::tight(rng, 4, |each| system.explore(each, 4).0);
        let ((violations, complete), text) =
            (system.explore(&protocols, 6), system.text(&protocols));
        let found = crate::check(&text, engine, Duration::from_secs(1));
        match found.verdict {
            Verdict::Holds => {
                assert!(violations.is_empty(), "missed {:?} in\n{text}", violations[0]);
                holds += 1;
            }
            Verdict::Violated => {
                assert!(!complete || !violations.is_empty(), "{:?} in\n{text}", found.calls);
                violated += 1;
            }
            _ => println!("// {seed} {engine:?} {:?} {}\n{text}", found.doubts, violations.len()),
        }
    }
    let all = crate::seeds(cases).end;
    println!("{engine:?}: {holds} hold and {violated} are violated of {all}");
    assert!(5 * holds.min(violated) > all && 10 * (holds + violated) > 9 * all);
}

#[test]
fn rewrite_systems_get_no_wrong_verdict() {
    compare(200, Engine::Auto);
}

#[test]
fn counting_alone_gets_no_wrong_verdict() {
    compare(100, Engine::Symbolic);
}

fn convert(scratch: &Scratch, text: &str, flags: &[&str]) -> String {
    let (input, output) = (scratch.file("in.dgo", text), scratch.path("out.dgo"));
    let ran = distinguo([&["convert", &input, "-o", &output], flags].concat());
    assert_eq!(ran.exit, 0, "{ran:?}");
    std::fs::read_to_string(output).unwrap()
}

#[test]
fn every_violating_run_is_a_run_of_the_combined_abstraction() {
    let (scratch, mut followed) = (Scratch::new(), [0, 0]);
    for seed in crate::seeds(80) {
        let rng = &mut Rng::with_seed(seed);
        let random = System::random(rng);
        let ends = |each: &Protocols| {
            random.explore(each, 3).0.into_iter().filter(|run| seed % 2 == 0 || !run.1).collect()
        };
        let (protocols, _) = Protocols::tight(rng, 2, ends);
        let text = random.text(&protocols);
        let system = System::read(&convert(&scratch, &text, &[]));
        let written = convert(&scratch, &text, &["--abstraction"]);
        let (own, t0) = written.split_once("// T0").unwrap();
        let (combined, t0) = (System::read(own), System::read(&format!("\nprs {t0}")).rules);
        let drift = |mut pending: Vec<Term>| {
            let mut terms = BTreeSet::new();
            while let Some(term) = pending.pop() {
                if terms.insert(term.clone()) {
                    pending.extend(t0.iter().flat_map(|rule| term.rewrite(rule)));
                }
            }
            terms
        };
        let (violations, _) = system.explore(&protocols, 3);
        let (forbidden, ended): (Vec<_>, Vec<_>) = violations.iter().partition(|run| run.1);
        for (run, forbidden) in forbidden.iter().rev().take(3).chain(&ended) {
            let mut terms = drift(combined.initial.clone());
            for (operation, next) in run {
                let rules = combined.rules.iter().filter(|rule| rule.operation == *operation);
                let after = rules.flat_map(|rule| terms.iter().flat_map(|term| term.rewrite(rule)));
                terms = drift(after.filter(|term| term.stripped() == *next).collect());
            }
            let accuses = |term: &Term| match forbidden {
                true => term.text().contains("!:"),
                false => combined.errors.contains(term),
            };
            assert!(terms.iter().any(accuses), "{run:?} of\n{text}");
            followed[usize::from(*forbidden)] += 1;
        }
    }
    assert!(followed.iter().all(|&runs| runs >= 10), "only {followed:?} runs");
}

#[test]
fn converted_programs_keep_their_verdicts() {
    let (scratch, mut compared) = (Scratch::new(), 0);
    for seed in crate::seeds(40) {
        let text = crate::direct::case(seed, true).0;
        let verdict = |text: &str| crate::check(text, Engine::Auto, Duration::from_secs(2)).verdict;
        let verdicts = [verdict(&text), verdict(&convert(&scratch, &text, &[]))];
        if !verdicts.contains(&Verdict::Unknown) {
            assert_eq!(verdicts[0], verdicts[1], "{text}");
            compared += 1;
        }
    }
    assert!(compared > 30);
}
