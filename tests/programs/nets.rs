//! Petri nets: random ones against a plain backward search, and the public ones.

use fastrand::Rng;

use crate::support::{Scratch, corpus, distinguo, rows};

const PLACES: usize = 5;
type Marking = [u32; PLACES];

struct Net {
    transitions: Vec<(Marking, Marking)>,
    initial: Marking,
    /// Whether place 0 may start with more tokens.
    open: bool,
    target: Marking,
}

impl Net {
    fn random(rng: &mut Rng) -> Self {
        let mut marking = |tokens: std::ops::Range<u8>| {
            let mut marking = [0; PLACES];
            (0..rng.u8(tokens)).for_each(|_| marking[rng.usize(..PLACES)] += 1);
            marking
        };
        let transitions = (0..6).map(|_| (marking(1..3), marking(1..4))).collect();
        Self { transitions, initial: marking(1..4), target: marking(2..6), open: rng.u8(..4) == 0 }
    }

    fn is_unsafe(&self) -> bool {
        let (mut known, mut pending) = (Vec::<Marking>::new(), vec![self.target]);
        while let Some(need) = pending.pop() {
            if !known.iter().any(|least| (0..PLACES).all(|p| least[p] <= need[p])) {
                known.push(need);
                let before = |(pre, post): &(Marking, Marking)| {
                    std::array::from_fn(|p| pre[p] + need[p].saturating_sub(post[p]))
                };
                pending.splice(..0, self.transitions.iter().map(before));
            }
        }
        known
            .iter()
            .any(|need| (usize::from(self.open)..PLACES).all(|p| need[p] <= self.initial[p]))
    }

    fn text(&self) -> String {
        let each =
            |entry: &dyn Fn(usize) -> String| (0..PLACES).map(entry).collect::<Vec<_>>().join(", ");
        let at_least = |marking: &Marking| each(&|p| format!("p{p} >= {}", marking[p]));
        let rule = |(pre, post): &(Marking, Marking)| {
            let update = |p: usize| format!("p{p}' = p{p}{:+}", post[p] as i32 - pre[p] as i32);
            format!("{} -> {};\n", at_least(pre), each(&update))
        };
        let relation = |p| if p == 0 && self.open { ">=" } else { "=" };
        let initial = each(&|p| format!("p{p} {} {}", relation(p), self.initial[p]));
        let (rules, target): (String, _) =
            (self.transitions.iter().map(rule).collect(), at_least(&self.target));
        format!("vars p0 p1 p2 p3 p4\nrules\n{rules}init {initial}\ntarget {target}\n")
    }
}

#[test]
fn each_engine_agrees_with_a_plain_backward_search() {
    let (scratch, mut seen) = (Scratch::new(), [0, 0]);
    for seed in crate::seeds(60) {
        let net = Net::random(&mut Rng::with_seed(seed));
        let (file, is_unsafe) = (scratch.file("net.spec", net.text()), net.is_unsafe());
        for engine in ["explicit", "symbolic"] {
            let ran = distinguo(["check", &file, "--engine", engine]);
            assert_eq!(ran.exit, i32::from(is_unsafe), "{ran:?}\n{}", net.text());
        }
        seen[usize::from(is_unsafe)] += 1;
    }
    assert!(seen.iter().all(|&count| count >= 10), "{seen:?}");
}

#[test]
fn arcs_beyond_petri_nets_are_refused_by_name() {
    let scratch = Scratch::new();
    for (rule, name) in [("a >= 1 -> b' = b + a", "transfer"), ("a >= 1 -> b' = 0", "reset")] {
        let text = format!("vars a b\nrules\n{rule};\ninit a = 1, b = 0\ntarget b >= 1");
        let ran = distinguo(["check", &scratch.file("net.spec", text)]);
        assert!(
            ran.exit == 2 && ran.stderr.contains(name) && ran.stderr.contains(":3:"),
            "{ran:?}"
        );
    }
}

#[test]
#[ignore = "reads the corpus"]
fn corpus_nets_are_decided_rightly() {
    let decided = rows(corpus("nets.tsv")).into_iter().filter(|row| {
        let ran = distinguo(["check", &corpus(&row[0]), "--timeout", "10"]);
        assert!([3, i32::from(row[1] == "unsafe")].contains(&ran.exit), "{}: {ran:?}", row[0]);
        ran.exit != 3
    });
    assert!(decided.count() >= 35);
}
