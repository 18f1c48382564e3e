//! Random mutants with extra states, of the public Mealy machines.

use std::collections::{HashMap, HashSet};

use distinguo::{StateBound, Stimulus};
use fastrand::Rng;
use indexmap::IndexSet;

use crate::support::{Scratch, corpus, distinguo, rows};

/// For each state and input, the target and the output.
type Table = Vec<Vec<Option<(usize, usize)>>>;

fn number(names: &mut HashMap<String, usize>, name: &str) -> usize {
    let fresh = names.len();
    *names.entry(name.into()).or_insert(fresh)
}

/// The minimal machine, and the number of each input.
fn table(path: &str) -> (Table, HashMap<String, usize>) {
    let scratch = Scratch::new();
    let file = scratch.path("minimal.dot");
    assert_eq!(distinguo(["convert", path, "--abstraction", "-o", &file]).exit, 0);
    let (mut inputs, mut outputs, mut edges) = (HashMap::new(), HashMap::new(), Vec::new());
    for line in std::fs::read_to_string(file).unwrap().lines() {
        let Some((source, rest)) = line.strip_prefix("  s").and_then(|l| l.split_once(" -> s"))
        else {
            continue;
        };
        let (target, label) = rest.split_once(" [label=\"").unwrap();
        let (input, output) = label.split_once('/').unwrap();
        let [source, target] = [source, target].map(|state| state.parse::<usize>().unwrap());
        edges.push((source, number(&mut inputs, input), target, number(&mut outputs, output)));
    }
    let states = edges.iter().map(|edge| edge.2 + 1).max().unwrap();
    let mut table = vec![vec![None; inputs.len()]; states];
    edges
        .into_iter()
        .for_each(|(source, input, to, output)| table[source][input] = Some((to, output)));
    (table, inputs)
}

/// Leads some transitions through a chain of copied states, and changes one transition at its end.
fn mutate(table: &Table, extra: usize, random: &mut Rng) -> Table {
    let specified = |row: &[Option<_>], random: &mut Rng| {
        random.choice((0..row.len()).filter(|input| row[*input].is_some()).collect::<Vec<_>>())
    };
    let (mut mutant, mut state) = (table.clone(), random.usize(..table.len()));
    for _ in 0..extra {
        let Some(input) = specified(&mutant[state], random) else { break };
        let (target, output) = mutant[state][input].unwrap();
        mutant.push(mutant[target].clone());
        mutant[state][input] = Some((mutant.len() - 1, output));
        state = mutant.len() - 1;
    }
    let states = mutant.len();
    if let Some(input) = specified(&mutant[state], random) {
        let (target, output) = mutant[state][input].unwrap();
        let transfers = random.usize(..8) > 0;
        mutant[state][input] =
            Some(if transfers { (random.usize(..states), output) } else { (target, output + 1) });
    }
    // An implementation answers every input somehow.
    let holes = mutant.iter_mut().flatten().filter(|cell| cell.is_none());
    holes.for_each(|cell| *cell = Some((random.usize(..states), random.usize(..3))));
    mutant
}

/// The next pair of states; `None` if the outputs differ.
fn step(
    table: &Table,
    mutant: &Table,
    (state, own): (usize, usize),
    input: usize,
) -> Option<(usize, usize)> {
    let (expected, given) = (table[state][input].unwrap(), mutant[own][input].unwrap());
    (expected.1 == given.1).then_some((expected.0, given.0))
}

/// The parent and the input of each node but the root, which is node 0. Parents come first.
fn prefix_tree(tests: impl Iterator<Item = Vec<usize>>) -> IndexSet<(usize, usize)> {
    let mut tree = IndexSet::new();
    for test in tests {
        test.into_iter().fold(0, |parent, input| tree.insert_full((parent, input)).0 + 1);
    }
    tree
}

fn conforms(table: &Table, mutant: &Table) -> bool {
    let (mut seen, mut pending) = (HashSet::from([(0, 0)]), vec![(0, 0)]);
    while let Some(pair) = pending.pop() {
        for input in (0..table[0].len()).filter(|input| table[pair.0][*input].is_some()) {
            let Some(next) = step(table, mutant, pair, input) else { return false };
            pending.extend(seen.insert(next).then_some(next));
        }
    }
    true
}

#[test]
#[ignore]
fn corpus_mutants_with_extra_states_fail() {
    let (mut random, mut failed) = (Rng::with_seed(6), 0);
    for row in rows(corpus("mealy-sizes.tsv")) {
        let (path, [states, inputs]) =
            (corpus(&row[0]), [1, 2].map(|at| row[at].parse::<usize>().unwrap()));
        let affordable = |extra: &u32| {
            states * inputs.pow(extra + 1) < if row[3] == "yes" { 15_000 } else { 1_500 }
        };
        let Some(extra) = (0..=2).rfind(affordable) else { continue };
        let (table, numbers) = table(&path);
        assert_eq!((table.len(), numbers.len()), (states, inputs), "{path}");
        let suite =
            crate::derive(&crate::load(&path), |options| options.states = StateBound::Extra(extra));
        let input = |step: distinguo::Step| match step.stimulus {
            Stimulus::Input(message) => numbers[&message.name],
            other => panic!("{other} in an untimed suite"),
        };
        let tree = prefix_tree(suite.tests().map(|test| test.into_iter().map(input).collect()));
        for _ in 0..1_000 {
            let mutant = mutate(&table, extra as usize, &mut random);
            let mut pairs = vec![(0, 0)];
            let passes = tree.iter().all(|&(parent, input)| {
                step(&table, &mutant, pairs[parent], input).map(|it| pairs.push(it)).is_some()
            });
            assert_eq!(passes, conforms(&table, &mutant), "{path}: {mutant:?}");
            failed += usize::from(!passes && extra > 0);
        }
    }
    assert!(failed > 15_000, "only {failed} mutants with extra states were faulty");
}
