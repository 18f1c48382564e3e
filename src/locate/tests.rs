//! Diagnoses against brute force: every pair of configurations that two mutants can reach.

use std::collections::{BTreeSet, HashSet};

use distinguo_solvers::with_deep_stack;
use fastrand::Rng;

use super::live::diagnose;
use super::{
    Ambiguity, Diagnosis, Explanation, LocateOptions, OffModel, Plan, PlanKind, Precision,
};
use crate::interpreter::{Configuration, Interpreter};
use crate::model::{Model, Settings};
use crate::mutation::{Kind, Mutant, as_implemented, mutants};
use crate::query::{Engine, Verdict};
use crate::run::{Answer, Implementation, Trouble};
use crate::step::{Message, Params, Stimulus, Value};

/// A model as an implementation that crashes where the model halts.
struct Simulated<'m>(Interpreter<'m>, Option<Configuration>);

impl<'m> Simulated<'m> {
    fn new(model: &'m Model) -> Self {
        Self(Interpreter::new(model, &Params::new()).unwrap(), None)
    }
}

impl Implementation for Simulated<'_> {
    fn reset(&mut self) -> Result<Answer, Trouble> {
        self.1 = self.0.start().ok();
        Ok(Answer::Outputs(Some(Vec::new())))
    }

    fn step(&mut self, stimulus: &Stimulus) -> Result<Answer, Trouble> {
        let next = self.1.take().and_then(|now| step(&self.0, now, stimulus));
        let (outputs, now) = next.unzip();
        self.1 = now;
        Ok(outputs.map_or(Answer::Failed("halted".into()), |all| Answer::Outputs(Some(all))))
    }
}

fn step(
    interpreter: &Interpreter,
    mut now: Configuration,
    stimulus: &Stimulus,
) -> Option<(Vec<Message>, Configuration)> {
    let reaction = interpreter.step(&mut now, stimulus);
    Some((interpreter.outputs(&reaction).filter(|_| reaction.halt.is_none())?, now))
}

/// The fewest stimuli on which the second model answers otherwise than the first, or halts alone.
fn distance(first: &Model, second: &Model, stimuli: &[Stimulus]) -> Option<usize> {
    let [first, second] = [first, second].map(|model| Simulated::new(model).0);
    let mut level = vec![(first.start().unwrap(), second.start().unwrap())];
    let (mut seen, mut length) = (HashSet::<_>::from_iter(level.clone()), 1);
    while !level.is_empty() {
        for (one, other) in std::mem::take(&mut level) {
            for stimulus in stimuli {
                let Some((expected, one)) = step(&first, one.clone(), stimulus) else { continue };
                match step(&second, other.clone(), stimulus) {
                    Some((outputs, other)) if outputs == expected => {
                        level.extend(Some((one, other)).filter(|pair| seen.insert(pair.clone())));
                    }
                    _ => return Some(length),
                }
            }
        }
        length += 1;
    }
    None
}

struct Case {
    system: Model,
    stimuli: Vec<Stimulus>,
    options: LocateOptions,
    faults: Vec<Mutant>,
}

impl Case {
    /// A timed system is compared at multiples of the `tick`.
    fn new(text: &str, tick: i64, options: LocateOptions) -> Self {
        let system = Model::parse(text, None, &Settings::new()).unwrap();
        let mut stimuli = Vec::from_iter(system.is_timed().then(|| Stimulus::Wait(tick.into())));
        for input in system.first().inputs.iter() {
            let args = match input.cells().next().and_then(|ty| ty.bounds()) {
                None => vec![Vec::new()],
                Some((low, high)) => (low.to_i64().unwrap()..=high.to_i64().unwrap())
                    .map(|value| vec![Value::Number(value.into())])
                    .collect(),
            };
            stimuli.extend(
                args.into_iter().map(|args| Stimulus::Input(Message::new(&input.name, args))),
            );
        }
        let faults = mutants(&system, &options.kinds).collect();
        Self { system, stimuli, options, faults }
    }

    fn plan(&self) -> Plan {
        Plan::new(&self.system, &self.options).unwrap()
    }

    fn live(&self, truth: &Model) -> Diagnosis {
        let run = || {
            diagnose(
                &self.system,
                &Params::new(),
                &self.options,
                [].into_iter(),
                (Simulated::new(truth), None),
            )
        };
        with_deep_stack(run).unwrap()
    }

    fn names(&self, explanation: &Explanation, faults: &[&Mutant]) -> bool {
        let is = |(named, fault): (&super::Fault, &&Mutant)| {
            let machine = &self.system.components[fault.component];
            let [_, _, transition, _] =
                super::suspects::names(machine, &machine.transitions[fault.transition]);
            (&named.transition, named.line, &named.description)
                == (&transition, machine.source.line(fault.span), &fault.description)
        };
        explanation.faults.len() == faults.len() && explanation.faults.iter().zip(faults).all(is)
    }

    fn holds(&self, diagnosis: &Diagnosis, faults: &[&Mutant]) -> bool {
        diagnosis.explanations.iter().any(|explanation| self.names(explanation, faults))
    }

    fn is_equivalent(&self, one: &Model, other: &Model) -> bool {
        distance(one, other, &self.stimuli).is_none()
            && distance(other, one, &self.stimuli).is_none()
    }

    /// The true fault remains, and another component only with a fault that is equivalent.
    fn check_components(
        &self,
        fault: &Mutant,
        diagnosis: &Diagnosis,
        proved: &mut BTreeSet<[String; 2]>,
    ) {
        let truth = fault.apply(&self.system);
        assert!(self.holds(diagnosis, &[fault]), "{fault:?} is lost:\n{diagnosis}");
        if diagnosis.verdict != Verdict::Violated {
            assert_eq!(diagnosis.verdict, Verdict::Holds, "{diagnosis}");
            let is_new = proved.insert([format!("{fault:?}"), String::new()]);
            assert!(
                !is_new || distance(&self.system, &truth, &self.stimuli).is_none(),
                "{fault:?} is missed"
            );
            return;
        }
        assert!(diagnosis.components.contains(&self.system.components[fault.component].name));
        for other in self.faults.iter().filter(|other| other.component != fault.component) {
            let mut pair = [fault, other].map(|one| format!("{one:?}"));
            pair.sort();
            if self.holds(diagnosis, &[other]) && proved.insert(pair) {
                assert_eq!(diagnosis.ambiguity, Ambiguity::Equivalent, "{diagnosis}");
                assert!(
                    distance(&truth, &other.apply(&self.system), &self.stimuli).is_none(),
                    "{diagnosis}"
                );
            }
        }
    }

    /// Exactly the faults that are equivalent to the true one remain.
    fn check_faults(&self, fault: &Mutant, diagnosis: &Diagnosis) {
        let truth = fault.apply(&self.system);
        let hidden = distance(&self.system, &truth, &self.stimuli).is_none();
        assert_eq!(diagnosis.verdict, if hidden { Verdict::Holds } else { Verdict::Violated });
        let remains = |other: &&Mutant| match (hidden, other.apply(&self.system)) {
            (true, other) => distance(&self.system, &other, &self.stimuli).is_none(),
            (false, other) => self.is_equivalent(&truth, &other),
        };
        let expected: Vec<&Mutant> = self.faults.iter().filter(remains).collect();
        assert!(
            expected.iter().all(|other| self.holds(diagnosis, &[other])),
            "{fault:?}\n{diagnosis}"
        );
        assert_eq!(diagnosis.explanations.len(), expected.len(), "{fault:?}\n{diagnosis}");
        assert!(diagnosis.ambiguity <= Ambiguity::Equivalent, "{diagnosis}");
    }
}

fn options(engine: Engine) -> LocateOptions {
    let mut options = LocateOptions { confirm: false, ..LocateOptions::default() };
    (options.search.engine, options.search.timeout) = (engine, std::time::Duration::from_secs(600));
    options
}

/// Two or three small machines, some with a counter, an argument or a timeout.
fn random_system(rng: &mut Rng, partial: bool, timed: bool) -> String {
    let (components, mut text) = (rng.usize(2..=3), String::new());
    let messages = |layer: usize| format!("a{layer}, b{layer}(x: 0..=1)");
    for layer in 0..components {
        let (states, next) =
            (rng.usize(1..=2) + usize::from(components == 2 && layer == 0), layer + 1);
        text += &format!(
            "machine M{layer} {{ input {} output {}\nvar n: 0..=2 = 0\n",
            messages(layer),
            messages(next)
        );
        for state in 0..states {
            let effect = |rng: &mut Rng, update: &str, arg: &str| {
                let emit = match rng.u8(..8) {
                    0 => String::new(),
                    1..4 => format!("emit a{next}"),
                    _ => format!("emit b{next}({arg})"),
                };
                format!("-> S{} {{ {update} {emit} }}\n", rng.usize(..states))
            };
            text += &format!("{} state S{state} {{\n", if state == 0 { "initial" } else { "" });
            if rng.u8(..3) == 0 {
                text += &format!("on a{layer} if n < 2 {}", effect(rng, "n += 1;", "0"));
                text += &format!("on a{layer} else {}", effect(rng, "n = 0;", "1"));
            } else {
                text += &format!("on a{layer} {}", effect(rng, "", "n % 2"));
            }
            if !partial || rng.u8(..3) > 0 {
                text += &format!("on b{layer}(x) {}", effect(rng, "", "x"));
            }
            if timed && layer == 0 && rng.bool() {
                text += &format!("after {} {}", rng.u8(2..=3), effect(rng, "", "1"));
            }
            text += "}\n";
        }
        text += "}\n";
    }
    text + "system S = "
        + &Vec::from_iter((0..components).map(|layer| format!("M{layer}"))).join(" -> ")
}

fn check_example(text: &str, tick: i64) {
    let options = LocateOptions { precision: Precision::Component, ..options(Engine::Auto) };
    let (case, mut proved) = (Case::new(text, tick, options), BTreeSet::new());
    let plan = case.plan();
    for fault in &case.faults {
        let truth = fault.apply(&case.system);
        let planned = plan.execute(Simulated::new(&truth), None).unwrap();
        case.check_components(fault, &planned, &mut proved);
        // Every session that passes is the same as the one on the model itself.
        if planned.verdict == Verdict::Violated {
            case.check_components(fault, &case.live(&truth), &mut proved);
        }
    }
    let sound = case.live(&case.system);
    assert_eq!((sound.verdict, sound.ambiguity), (Verdict::Holds, Ambiguity::Equivalent));
    assert_eq!(
        sound.explanations,
        plan.execute(Simulated::new(&case.system), None).unwrap().explanations
    );
}

#[test]
fn every_fault_of_the_turnstile_is_located() {
    check_example(include_str!("../../examples/turnstile.dgo"), 1);
}

#[test]
fn every_fault_of_the_uplink_is_located() {
    check_example(include_str!("../../examples/uplink.dgo"), 500);
}

fn check_random(seed: u64, (partial, timed): (bool, bool), options: LocateOptions) {
    let mut rng = Rng::with_seed(seed);
    let text = random_system(&mut rng, partial, timed);
    println!("seed {seed}, {:?}:\n{text}", options.search.engine);
    let mut case = Case::new(&text, 1, options);
    let plan = case.plan();
    for fault in &case.faults {
        case.check_faults(
            fault,
            &plan.execute(Simulated::new(&fault.apply(&case.system)), None).unwrap(),
        );
    }
    case.options.confirm = true;
    let fault = &case.faults[rng.usize(..case.faults.len())];
    case.check_faults(fault, &case.live(&fault.apply(&case.system)));
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("DISTINGUO_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

#[test]
fn exactly_the_equivalent_faults_remain_in_random_systems() {
    for seed in seeds(4) {
        check_random(seed, (false, seed % 4 == 3), options(Engine::Auto));
        check_random(seed, (false, false), options(Engine::Explicit));
    }
}

#[test]
fn faults_of_every_kind_that_crash_are_located_in_partial_systems() {
    for seed in seeds(4) {
        let engine = if seed % 2 == 0 { Engine::Auto } else { Engine::Explicit };
        let options = LocateOptions {
            kinds: Kind::ALL.into(),
            off_model: OffModel::Crash,
            ..options(engine)
        };
        check_random(100 + seed, (true, false), options);
    }
}

#[test]
fn the_true_fault_remains_whatever_happens_outside_the_model() {
    for seed in seeds(4) {
        let text = random_system(&mut Rng::with_seed(200 + seed), true, false);
        let engine = if seed % 2 == 0 { Engine::Explicit } else { Engine::Auto };
        let mut case = Case::new(&text, 1, options(engine));
        let any = case.plan();
        case.options.off_model = OffModel::Ignore;
        let ignoring = case.plan();
        for fault in &case.faults {
            let (crashes, ignores) =
                (fault.apply(&case.system), fault.apply(&as_implemented(&case.system)));
            for (plan, truth) in [(&any, &crashes), (&any, &ignores), (&ignoring, &ignores)] {
                let diagnosis = plan.execute(Simulated::new(truth), None).unwrap();
                assert!(case.holds(&diagnosis, &[fault]), "{text}\n{fault:?}\n{diagnosis}");
            }
            let detected = |plan: &Plan, truth| {
                plan.execute(Simulated::new(truth), None).unwrap().verdict == Verdict::Violated
            };
            let differs = |truth| distance(&case.system, truth, &case.stimuli).is_some();
            assert_eq!(detected(&any, &crashes), differs(&crashes), "{text}\n{fault:?}");
            assert_eq!(detected(&ignoring, &ignores), differs(&ignores), "{text}\n{fault:?}");
        }
    }
}

#[test]
fn two_faults_in_one_component_are_located() {
    for seed in seeds(4) {
        let mut rng = Rng::with_seed(300 + seed);
        let text = random_system(&mut rng, false, false);
        let case = Case::new(&text, 1, LocateOptions { max_faults: 2, ..options(Engine::Auto) });
        let first = &case.faults[0];
        let fits = |other: &&Mutant| other.component == first.component && other.span != first.span;
        let second = rng.choice(Vec::from_iter(case.faults.iter().filter(fits))).unwrap();
        let truth = second.apply(&first.apply(&case.system));
        let diagnosis = case.live(&truth);
        assert!(case.holds(&diagnosis, &[first, second]), "{text}\n{diagnosis}");
        for explanation in &diagnosis.explanations {
            let named = |fault| Explanation { faults: vec![fault], ..explanation.clone() };
            let model = explanation.faults.iter().cloned().map(named).fold(
                case.system.clone(),
                |model, one| {
                    case.faults
                        .iter()
                        .find(|fault| case.names(&one, &[fault]))
                        .unwrap()
                        .apply(&model)
                },
            );
            assert!(case.is_equivalent(&truth, &model), "{text}\n{diagnosis}");
        }
    }
}

#[test]
fn l_equivalents_detect_exactly_the_faults_within_their_depth() {
    for seed in seeds(6) {
        let (text, depth) =
            (random_system(&mut Rng::with_seed(400 + seed), false, false), 1 + seed as usize % 4);
        let case =
            Case::new(&text, 1, LocateOptions { depth: Some(depth), ..options(Engine::Explicit) });
        let plan = case.plan();
        for fault in &case.faults {
            let truth = fault.apply(&case.system);
            let diagnosis = plan.execute(Simulated::new(&truth), None).unwrap();
            let shortest = distance(&case.system, &truth, &case.stimuli);
            assert_eq!(
                diagnosis.verdict == Verdict::Violated,
                shortest.is_some_and(|length| length <= depth)
            );
            assert!(diagnosis.verdict != Verdict::Holds || shortest.is_none());
            assert!(diagnosis.cost.inputs <= depth * diagnosis.cost.resets);
        }
    }
}

#[test]
fn the_explicit_method_prefers_a_preset_sequence_to_an_adaptive_test() {
    // After `start`, one wrong answer calls for `left` and the other for `right`.
    let text = "
        machine Head {
            input start, left, right  output p, q, l, r
            initial state New { on start -> Used { emit p }  otherwise -> Done }
            state Used { on left -> Done { emit l }  on right -> Done { emit r }  on start -> Done }
            state Done { otherwise { } }
        }
        machine Tail {
            input p, q, l, r  output x, y
            initial state New { on p -> P { emit x }  on q -> Q { emit y }  on l -> L  on r -> L }
            state P { on l { emit x }  on r { emit x } }
            state Q { on l { emit y }  on r { emit x } }
            state L { on l { emit x }  on r { emit y } }
        }
        system S = Head -> Tail";
    for (suspects, is_preset) in
        [(["Head.Used.left", "Tail.New.p"], true), (["Head.New.start", "Tail.New.p"], false)]
    {
        let mut options =
            LocateOptions { precision: Precision::Component, ..options(Engine::Explicit) };
        (options.kinds, options.suspects) = (vec![Kind::Output], suspects.map(String::from).into());
        let case = Case::new(text, 1, options);
        let plan = case.plan();
        let outlook = plan.outlook();
        assert_eq!((outlook.plan == PlanKind::Preset, outlook.most_inputs), (is_preset, 2));
        assert!(outlook.verdict == Verdict::Holds && outlook.ambiguous.is_empty());
    }
}
