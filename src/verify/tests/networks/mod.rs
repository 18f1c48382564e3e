//! Networks: the reductions, the encoder and the tracker against the interpreter, and all against Spin.

mod generator;
mod spin;

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::time::Duration;

use distinguo_solvers::{Budget, Number};
use fastrand::Rng;
use generator::Network;
use indexmap::IndexSet;

use super::seeds;
use crate::explore::every_argument;
use crate::interpreter::{Configuration, FaultKind, Halt, Interpreter, Reaction, Script};
use crate::query::{Engine, Options, Verdict};
use crate::step::{Message, Params, Stimulus};
use crate::track::{Rules, Tracker, Window};
use crate::verify::{Check, check};
use crate::{Model, Settings};

/// The faults that end a run.
const HALTS: [FaultKind; 2] = [FaultKind::Overflow, FaultKind::Reception];

fn model(network: &Network) -> Model {
    let text = network.text();
    Model::parse(&text, None, &Settings::new()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn options(engine: Engine, seconds: u64) -> Options {
    Options {
        engine,
        timeout: Duration::from_secs(seconds),
        warnings: false,
        explain: false,
        ..Options::default()
    }
}

fn verdicts(answer: &Check) -> BTreeMap<FaultKind, Verdict> {
    answer.properties.iter().map(|it| (it.kind, it.verdict)).collect()
}

fn stimuli(model: &Model) -> Vec<Stimulus> {
    let mut all =
        Vec::from_iter(model.first().inputs.iter().map(|it| Stimulus::Input(it.message(&[]))));
    for machine in model.components.iter() {
        for (id, signature) in machine.actions.entries() {
            let named = |cells: Vec<Number>| Message {
                name: model.action_name(machine, id),
                ..signature.message(&cells)
            };
            all.extend(
                every_argument(signature, 16).unwrap().into_iter().map(named).map(Stimulus::Action),
            );
        }
    }
    let half = Number::ONE.checked_div(&2.into()).unwrap();
    all.into_iter().chain(model.is_timed().then_some(Stimulus::Wait(half))).collect()
}

/// Each way to take a step that completes or is a fault.
fn ways(
    interpreter: &Interpreter,
    from: &Configuration,
    stimulus: &Stimulus,
) -> Vec<(Configuration, Reaction)> {
    let (mut found, mut scripts) = (Vec::new(), vec![Script::new()]);
    while let Some(script) = scripts.pop() {
        let (now, reaction) = interpreter.take_choosing(from, Some(stimulus), script.clone());
        match (&reaction.choices.wanted, &reaction.halt) {
            (Some(ty), _) => scripts.extend(
                (0..ty.values().unwrap() as i64)
                    .map(|it| [&script[..], &[(None, it.into())]].concat()),
            ),
            (_, None | Some(Halt::Fault(_))) => found.push((now, reaction)),
            _ => {}
        }
    }
    found
}

/// The kinds of fault that the interpreter meets, with time in halves, and whether it saw everything.
fn brute_force(model: &Model, most: usize) -> (BTreeSet<FaultKind>, bool) {
    let mut lenient = model.clone();
    let invariant = lenient.components.first_mut().unwrap().invariants.remove(0).condition;
    let (interpreter, stimuli) =
        (Interpreter::new(&lenient, &Params::new()).unwrap(), stimuli(model));
    let rules = Rules::new(&lenient, &Params::new(), 0, &Budget::unlimited()).unwrap();
    let (mut seen, mut kinds, mut at) =
        (IndexSet::from([interpreter.start().unwrap()]), BTreeSet::new(), 0);
    while let Some(now) = seen.get_index(at).cloned().filter(|_| at < most) {
        let steps = Vec::from_iter(stimuli.iter().flat_map(|it| ways(&interpreter, &now, it)));
        let is_forced = |it: &Reaction| {
            it.fired.first().is_some_and(|(of, id)| !model.components[*of].transitions[*id].may)
        };
        if model.machines().any(|(of, it)| !it.states[now[of].state].is_final)
            && !steps.iter().any(|it| is_forced(&it.1))
        {
            let is_stuck = rules.is_stuck(&now).unwrap();
            assert!(is_stuck || model.is_timed());
            kinds.extend(is_stuck.then_some(FaultKind::Deadlock));
        }
        let is_broken =
            interpreter.evaluate(&now, Default::default(), &invariant, &[]).unwrap().is_zero();
        kinds.extend(is_broken.then_some(FaultKind::Invariant));
        for (next, reaction) in steps {
            match reaction.halt {
                Some(Halt::Fault(fault)) => _ = kinds.insert(fault.kind),
                _ => _ = seen.insert(next),
            }
        }
        at += 1;
    }
    (kinds, at == seen.len())
}

#[test]
fn reductions_change_no_verdict_and_the_interpreter_agrees() {
    let (mut seen, mut compared) = (BTreeSet::new(), 0);
    for seed in seeds(40) {
        let network = Network::new(seed, false, seed % 3 == 0);
        let (model, options) = (model(&network), options(Engine::Explicit, 30));
        let plain =
            verdicts(&check(&model, &Options { reductions: false, ..options.clone() }).unwrap());
        let reduced = verdicts(&check(&model, &Options { is_eager: true, ..options }).unwrap());
        let (kinds, is_whole) = brute_force(&model, 400);
        for (kind, verdict) in &plain {
            let is_decided = *verdict != Verdict::Unknown && reduced[kind] != Verdict::Unknown;
            assert!(
                !is_decided || *verdict == reduced[kind],
                "{kind:?}, seed {seed}\n{}",
                network.text()
            );
            compared += usize::from(is_decided);
            seen.insert((*kind, *verdict));
        }
        for kind in HALTS.into_iter().chain([FaultKind::Invariant, FaultKind::Deadlock]) {
            let (verdict, is_met) =
                (reduced.get(&kind).copied().unwrap_or(Verdict::Holds), kinds.contains(&kind));
            let is_wrong = if is_met {
                verdict == Verdict::Holds
            } else {
                is_whole && verdict == Verdict::Violated
            };
            assert!(!is_wrong, "{kind:?}, seed {seed}\n{}", network.text());
        }
    }
    assert!(compared > 170, "{compared}");
    for kind in [FaultKind::Invariant, FaultKind::Deadlock, FaultKind::Response] {
        assert!(
            seen.contains(&(kind, Verdict::Holds)) && seen.contains(&(kind, Verdict::Violated))
        );
    }
}

#[test]
fn no_fault_of_a_timed_network_is_missed() {
    let mut proofs = 0;
    for seed in seeds(8) {
        let network = Network::new(seed, true, seed % 2 == 0);
        let mut model = model(&network);
        model.components.first_mut().unwrap().progress.clear();
        let (found, kinds) = (
            verdicts(&check(&model, &options(Engine::Auto, 1)).unwrap()),
            brute_force(&model, 400).0,
        );
        for kind in kinds {
            assert!(
                found.get(&kind).is_some_and(|it| *it != Verdict::Holds) || found.is_empty(),
                "{kind:?}, seed {seed}\n{}",
                network.text()
            );
        }
        proofs += found.values().filter(|it| **it != Verdict::Unknown).count();
    }
    assert!(proofs > 0);
}

#[test]
fn the_tracker_allows_what_the_interpreter_does() {
    let mut outputs = 0;
    for seed in seeds(40) {
        let network = Network::new(seed, seed % 2 == 0, true);
        let mut model = model(&network);
        model.components.first_mut().unwrap().invariants.clear();
        let (interpreter, stimuli) =
            (Interpreter::new(&model, &Params::new()).unwrap(), stimuli(&model));
        let rules =
            Rules::new(&model, &Params::new(), seed, &Budget::new(Duration::from_millis(100)))
                .unwrap();
        let (mut now, mut time, mut random) =
            (interpreter.start().unwrap(), Number::ZERO, Rng::with_seed(seed));
        let mut tracker = Tracker::start(&rules, &Window::default());
        for _ in 0..12 {
            let steps = stimuli
                .iter()
                .flat_map(|it| ways(&interpreter, &now, it).into_iter().map(move |way| (it, way)));
            let Some((stimulus, (next, reaction))) =
                random.choice(Vec::from_iter(steps.filter(|it| it.1.1.halt.is_none())))
            else {
                break;
            };
            time = stimulus.time().map_or(time.clone(), |it| &time + it);
            let instant = Window::at(time.clone());
            if let Stimulus::Input(input) = stimulus {
                tracker = tracker.and_then(|it| it.input(input, &instant));
            }
            for output in interpreter.messages(&reaction.outputs) {
                tracker = tracker.and_then(|it| it.output(&output, &instant));
                outputs += usize::from(tracker.is_ok());
            }
            // Another run may meet a fault, or leave the input unspecified.
            assert!(
                !tracker.as_ref().is_ok_and(Tracker::is_empty),
                "seed {seed}\n{}",
                network.text()
            );
            now = next;
        }
    }
    assert!(outputs > 5, "{outputs}");
}

#[test]
#[ignore = "needs Spin"]
fn tool_spin_agrees_on_faults_deadlocks_and_responses() {
    let (folder, mut seen) = (tempfile::tempdir().unwrap(), BTreeSet::new());
    let shell = |script: &str| {
        let output = Command::new("sh").args(["-c", script]).current_dir(&folder).output().unwrap();
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
    };
    for batch in seeds(1) {
        let networks = Vec::from_iter(
            (24 * batch..24 * (batch + 1)).map(|seed| Network::new(seed, false, false)),
        );
        std::fs::write(folder.path().join("all.pml"), spin::promela(&networks)).unwrap();
        let made =
            shell("spin -a all.pml && cc -w -DNOREDUCE -DMEMLIM=48 -o pan pan.c && echo made");
        assert!(made.ends_with("made\n"), "{made}");
        for (at, network) in networks.iter().enumerate() {
            let own = verdicts(&check(&model(network), &options(Engine::Explicit, 30)).unwrap());
            let of = |kinds: &[FaultKind]| {
                kinds.iter().filter_map(|it| own.get(it)).copied().max().unwrap_or(Verdict::Holds)
            };
            let modes: [&[FaultKind]; 4] =
                [&HALTS, &[FaultKind::Invariant], &[FaultKind::Deadlock], &[FaultKind::Response]];
            for (mode, verdict) in
                modes.map(of).into_iter().enumerate().filter(|it| it.1 != Verdict::Unknown)
            {
                let found = shell(&format!(
                    "WHICH={at} MODE={mode} ./pan -E -n -w18 -m200000 {}",
                    if mode == 3 { "-a" } else { "" }
                ));
                let is_violated = found.contains("errors: 1");
                if is_violated || !found.contains("too small") && !found.contains("MEMLIM bound") {
                    assert!(is_violated || found.contains("errors: 0"), "{found}");
                    assert_eq!(
                        is_violated,
                        verdict == Verdict::Violated,
                        "mode {mode}\n{found}\n{}",
                        network.text()
                    );
                    seen.insert((mode, verdict));
                }
            }
        }
    }
    assert_eq!(seen.len(), 8, "{seen:?}");
}
