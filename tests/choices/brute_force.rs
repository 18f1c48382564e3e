//! `conforms`, `monitor` and `simulate` against sets of configurations, on random models.
//!
//! Time passes in halves here. Every timeout emits, and no action restarts one, so a specification
//! gains nothing from deadlines between those instants.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::time::Duration;

use distinguo::{Engine, Model, MonitorOptions, Options, Settings, Simulator, Verdict};
use fastrand::Rng;
use serde_json::json;

const STATES: usize = 3;
const INPUTS: [&str; 2] = ["a", "b"];

#[derive(Clone, Debug)]
enum Statement {
    Emit(u8),
    EmitX,
    Set(u8),
    ChooseOtherThan(u8),
    Either(Box<[Statement; 2]>),
    Unordered(u8),
    Start(u8, u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trigger {
    Input(usize),
    Action,
    Expiry,
}

#[derive(Clone, Debug)]
struct Transition {
    source: usize,
    trigger: Trigger,
    unless: Option<u8>,
    target: usize,
    body: Vec<Statement>,
}

#[derive(Clone, Debug)]
struct Machine(Vec<Transition>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Configuration {
    state: usize,
    x: u8,
    halves_left: Option<u8>,
    owed: Vec<u8>,
}

type Set = BTreeSet<Configuration>;

impl Statement {
    fn random(random: &mut Rng, may_start: bool) -> Self {
        match random.u8(0..12) {
            0..=2 => Self::Emit(random.u8(0..3)),
            3 | 4 => Self::EmitX,
            5 => Self::ChooseOtherThan(random.u8(0..3)),
            6 => Self::Either([(); 2].map(|()| Self::random(random, may_start)).into()),
            7 => Self::Unordered(random.u8(0..3)),
            8..=10 if may_start => {
                let low = random.u8(1..=2);
                Self::Start(low, low + random.u8(0..=1))
            }
            _ => Self::Set(random.u8(0..3)),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Emit(value) => format!("emit o({value})"),
            Self::EmitX => "emit o(x)".into(),
            Self::Set(value) => format!("x = {value}"),
            Self::ChooseOtherThan(value) => {
                format!("if true {{ choose v: 0..=2 where v != {value}; x = v }}")
            }
            Self::Either(arms) => {
                format!("either {{ {} }} or {{ {} }}", arms[0].text(), arms[1].text())
            }
            Self::Unordered(value) => {
                format!("unordered {{ emit o({value}); if x > 0 {{ emit o(x) }} }}")
            }
            Self::Start(low, high) => format!("start t = {low}..={high}"),
        }
    }

    fn run(&self, now: &Configuration) -> Vec<Configuration> {
        let emit =
            |values: &[u8]| Configuration { owed: [&now.owed, values].concat(), ..now.clone() };
        let set = |x| Configuration { x, ..now.clone() };
        match self {
            Self::Emit(value) => vec![emit(&[*value])],
            Self::EmitX => vec![emit(&[now.x])],
            Self::Set(value) => vec![set(*value)],
            Self::ChooseOtherThan(value) => (0..3).filter(|x| x != value).map(set).collect(),
            Self::Either(arms) => arms.iter().flat_map(|arm| arm.run(now)).collect(),
            Self::Unordered(value) if now.x == 0 => vec![emit(&[*value])],
            Self::Unordered(value) => vec![emit(&[*value, now.x]), emit(&[now.x, *value])],
            Self::Start(low, high) => (2 * low..=2 * high)
                .map(|left| Configuration { halves_left: Some(left), ..now.clone() })
                .collect(),
        }
    }

    /// One that does a part of what this does.
    fn narrowed(&self, random: &mut Rng) -> Self {
        match self {
            Self::ChooseOtherThan(value) => Self::Set((value + random.u8(1..=2)) % 3),
            Self::Either(arms) => arms[random.usize(0..2)].clone(),
            Self::Start(low, high) => {
                random.choice([Self::Start(*low, *low), Self::Start(*high, *high)]).unwrap()
            }
            other => other.clone(),
        }
    }
}

impl Machine {
    fn random(random: &mut Rng) -> Self {
        let (is_timed, has_actions, mut all) = (random.bool(), random.u8(0..3) == 0, Vec::new());
        for source in 0..STATES {
            let mut triggers =
                vec![Trigger::Input(0), Trigger::Input(1), Trigger::Input(random.usize(0..2))];
            triggers.extend(is_timed.then_some(Trigger::Expiry));
            triggers.extend((has_actions && random.bool()).then_some(Trigger::Action));
            for trigger in triggers {
                let may_start = is_timed && trigger != Trigger::Action;
                let mut body =
                    Vec::from_iter((trigger == Trigger::Expiry).then_some(Statement::EmitX));
                body.extend((0..random.u8(0..3)).map(|_| Statement::random(random, may_start)));
                let unless =
                    (trigger != Trigger::Expiry && random.u8(0..5) == 0).then(|| random.u8(0..3));
                all.push(Transition {
                    source,
                    trigger,
                    unless,
                    target: random.usize(0..STATES),
                    body,
                });
            }
        }
        Self(all)
    }

    /// Mostly a machine that conforms, and now and then one with a slip.
    fn variant(&self, random: &mut Rng) -> Self {
        let mut all = self.0.clone();
        for statement in all.iter_mut().flat_map(|it| &mut it.body) {
            if random.bool() {
                *statement = statement.narrowed(random);
            }
        }
        let slip = random.usize(0..all.len());
        match random.u8(0..5) {
            0 => all[slip].target = random.usize(0..STATES),
            1 => all[slip].body.push(Statement::random(random, false)),
            2 if all[slip].trigger != Trigger::Expiry => drop(all.remove(slip)),
            _ => {}
        }
        Self(all)
    }

    fn text(&self) -> String {
        let timer = if self.is_timed() { "timer t" } else { "" };
        let mut text =
            format!("machine M {{ input a, b  output o(v: 0..=2)  var x: 0..=2 = 0  {timer}\n");
        for state in 0..STATES {
            text += &format!("{} state S{state} {{\n", if state == 0 { "initial" } else { "" });
            for Transition { trigger, unless, target, body, .. } in
                self.0.iter().filter(|it| it.source == state)
            {
                let trigger = match trigger {
                    Trigger::Input(input) => format!("on {}", INPUTS[*input]),
                    Trigger::Action => "action own".into(),
                    Trigger::Expiry => "expiry t".into(),
                };
                let guard = unless.map_or(String::new(), |value| format!("if x != {value}"));
                let body = Vec::from_iter(body.iter().map(Statement::text)).join("; ");
                text += &format!("  may {trigger} {guard} -> S{target} {{ {body} }}\n");
            }
            text += "}\n";
        }
        text + "}"
    }

    fn is_timed(&self) -> bool {
        self.0.iter().any(|it| it.trigger == Trigger::Expiry)
    }

    fn model(&self) -> Model {
        Model::parse(&self.text(), None, &Settings::new()).unwrap()
    }

    fn fire(&self, now: &Configuration, trigger: Trigger) -> Vec<Configuration> {
        let enabled = self.0.iter().filter(|it| {
            it.source == now.state && it.trigger == trigger && it.unless != Some(now.x)
        });
        let take = |transition: &Transition| {
            let start = vec![Configuration { state: transition.target, ..now.clone() }];
            transition
                .body
                .iter()
                .fold(start, |all, statement| all.iter().flat_map(|it| statement.run(it)).collect())
        };
        enabled.flat_map(take).collect()
    }

    /// What it may do of its own accord at this instant.
    fn own(&self, now: &Configuration) -> Vec<Configuration> {
        match now.halves_left {
            _ if !now.owed.is_empty() => Vec::new(),
            Some(0) => {
                self.fire(&Configuration { halves_left: None, ..now.clone() }, Trigger::Expiry)
            }
            _ => self.fire(now, Trigger::Action),
        }
    }

    fn closure(&self, from: impl IntoIterator<Item = Configuration>) -> Set {
        let (mut all, mut pending) = (Set::new(), Vec::from_iter(from));
        while let Some(next) = pending.pop() {
            if all.insert(next.clone()) {
                pending.extend(self.own(&next));
            }
        }
        all
    }

    fn output(&self, set: &Set, value: u8) -> Set {
        let matching = set.iter().filter(|it| it.owed.first() == Some(&value));
        self.closure(matching.map(|it| Configuration { owed: it.owed[1..].to_vec(), ..it.clone() }))
    }

    /// `None` if the input is unspecified.
    fn input(&self, set: &Set, input: usize) -> Option<Set> {
        let each = settled(set)
            .map(|it| Some(self.fire(it, Trigger::Input(input))).filter(|all| !all.is_empty()));
        Some(self.closure(each.collect::<Option<Vec<_>>>()?.concat()))
    }

    fn tick(&self, set: &Set) -> Set {
        self.closure(settled(set).map(ticked))
    }

    fn allows(&self, implementation: &Self) -> bool {
        let start = (Configuration::default(), self.closure([Configuration::default()]));
        let (mut seen, mut pending) = (HashSet::from([start.clone()]), VecDeque::from([start]));
        while let Some((now, set)) = pending.pop_front() {
            let mut next: Vec<_> =
                implementation.own(&now).into_iter().map(|it| (it, set.clone())).collect();
            if let Some((value, rest)) = now.owed.split_first() {
                next.push((
                    Configuration { owed: rest.to_vec(), ..now.clone() },
                    self.output(&set, *value),
                ));
            } else if now.halves_left != Some(0) {
                next.push((ticked(&now), self.tick(&set)));
                for (input, set) in
                    (0..INPUTS.len()).filter_map(|input| Some((input, self.input(&set, input)?)))
                {
                    let own = implementation.fire(&now, Trigger::Input(input));
                    if own.is_empty() {
                        return false;
                    }
                    next.extend(own.into_iter().map(|it| (it, set.clone())));
                }
            }
            if next.iter().any(|it| it.1.is_empty()) {
                return false;
            }
            pending.extend(next.into_iter().filter(|it| seen.insert(it.clone())));
        }
        true
    }
}

fn settled(set: &Set) -> impl Iterator<Item = &Configuration> {
    set.iter().filter(|it| it.owed.is_empty() && it.halves_left != Some(0))
}

fn ticked(now: &Configuration) -> Configuration {
    Configuration { halves_left: now.halves_left.map(|left| left - 1), ..now.clone() }
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("DISTINGUO_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

#[test]
fn conforms_agrees_with_sets_of_configurations() {
    let (mut counts, mut decided) = ([0; 3], 0);
    for seed in seeds(200) {
        let random = &mut Rng::with_seed(seed);
        let specification = Machine::random(random);
        let implementation = specification.variant(random);
        let is_symbolic = seed % 20 == 0;
        if specification.is_timed() && !is_symbolic {
            continue;
        }
        let expected =
            if specification.allows(&implementation) { Verdict::Holds } else { Verdict::Violated };
        let text = format!("seed {seed}\n{}\n{}", specification.text(), implementation.text());
        // Without time, unfolding decides every pair, whatever the names. The symbolic engine may give up.
        let mut options = Options::default();
        if !specification.is_timed() {
            let renamed = implementation.text().replace('S', "T").replace('x', "y");
            let renamed = Model::parse(&renamed, None, &Settings::new()).unwrap();
            let found = distinguo::conforms(&specification.model(), &renamed, &options).unwrap();
            assert_eq!(found.verdict, expected, "{text}\n{found:?}");
        }
        if is_symbolic {
            (options.engine, options.timeout) = (Engine::Symbolic, Duration::from_secs(10));
            let found =
                distinguo::conforms(&specification.model(), &implementation.model(), &options)
                    .unwrap();
            assert!([expected, Verdict::Unknown].contains(&found.verdict), "{text}\n{found:?}");
            decided += usize::from(found.verdict == expected);
        }
        counts[expected as usize] += 1;
    }
    assert!(
        counts[Verdict::Holds as usize] >= 20 && counts[Verdict::Violated as usize] >= 20,
        "{counts:?}"
    );
    assert!(decided >= 7, "{decided}");
}

#[test]
fn monitor_stops_at_the_line_at_which_no_configuration_is_left() {
    let mut counts = [0; 3];
    for seed in seeds(1000) {
        let random = &mut Rng::with_seed(seed);
        let specification = Machine::random(random);
        let source = specification.variant(random);
        let (mut now, mut set) =
            (Configuration::default(), specification.closure([Configuration::default()]));
        let (mut log, mut halves, mut expected) = (Vec::new(), 0, (Verdict::Holds, None));
        while log.len() < 30 && halves < 200 && expected.0 == Verdict::Holds {
            let (time, input) = (f64::from(halves) / 2.0, random.usize(0..INPUTS.len()));
            let own = random.choice(source.own(&now));
            let next = if !now.owed.is_empty() {
                log.push(json!({ "time": time, "output": "o", "args": [now.owed[0]] }));
                Some(specification.output(&set, now.owed.remove(0)))
            } else if let Some(own) =
                own.filter(|_| now.halves_left == Some(0) || random.u8(0..4) == 0)
            {
                now = own;
                continue;
            } else if let Some(next) =
                random.choice(source.fire(&now, Trigger::Input(input))).filter(|_| random.bool())
            {
                now = next;
                log.push(json!({ "time": time, "input": INPUTS[input] }));
                specification.input(&set, input)
            } else {
                (now, set, halves) = (ticked(&now), specification.tick(&set), halves + 1);
                continue;
            };
            match next {
                None => expected = (Verdict::Unknown, None),
                Some(next) if next.is_empty() => {
                    expected = (Verdict::Violated, Some(log.len() as u64))
                }
                Some(next) => set = next,
            }
        }
        if log.is_empty() {
            continue;
        }
        let log = Vec::from_iter(log.iter().map(ToString::to_string)).join("\n");
        let found = distinguo::monitor(
            &specification.model(),
            log.as_bytes(),
            "log",
            &MonitorOptions::default(),
        )
        .unwrap();
        assert_eq!(
            (found.verdict, found.line),
            expected,
            "seed {seed}\n{}\n{log}\n{found:?}",
            specification.text()
        );
        counts[expected.0 as usize] += 1;
    }
    assert!(counts.iter().all(|count| *count >= 20), "{counts:?}");
}

#[test]
fn what_a_simulation_does_is_allowed() {
    let mut judged = 0;
    for seed in seeds(200) {
        let random = &mut Rng::with_seed(seed);
        let (model, mut options, mut answers) =
            (Machine::random(random).model(), Options::default(), Vec::new());
        let request = |_| {
            if random.bool() {
                json!({ "wait": random.u8(0..5) })
            } else {
                json!({ "input": random.choice(INPUTS) })
            }
        };
        let requests = Vec::from_iter((0..20).map(request));
        let text = Vec::from_iter(requests.iter().map(|it| format!("{it}\n"))).concat();
        options.seed = seed;
        Simulator::new(&model, &options).unwrap().serve(text.as_bytes(), &mut answers).unwrap();
        let step = |(mut request, answer): (serde_json::Value, &str)| {
            request["outputs"] =
                serde_json::from_str::<serde_json::Value>(answer).unwrap()["outputs"].clone();
            format!("{request}\n")
        };
        let log: String =
            requests.into_iter().zip(str::from_utf8(&answers).unwrap().lines()).map(step).collect();
        let found =
            distinguo::monitor(&model, log.as_bytes(), "log", &MonitorOptions::default()).unwrap();
        assert_ne!(found.verdict, Verdict::Violated, "seed {seed}\n{log}\n{found:?}");
        judged += found.events;
    }
    assert!(judged > 2000, "{judged}");
}
