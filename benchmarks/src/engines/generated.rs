//! Models that grow in their text, and not by a constant. The same size gives the same model.

use fastrand::Rng;

const TRANSITIONS_PER_STATE: usize = 10;

/// Machines in a row that each batch an amount, pass on whole batches and keep their books.
pub fn pipeline(stages: usize) -> String {
    let stage = |index: usize| {
        let (next, batch) = (index + 1, 40 + 3 * index);
        format!(
            "machine Stage{index} {{
    input amount{index}(n: 0..=200)
    output amount{next}(n: 0..=200)
    var held: 0..={batch} = 0
    var room: 0..={batch} = {batch}
    initial state Filling {{
        on amount{index}(n) if n < room {{ held += n; room -= n; emit amount{next}(n / 2 + 1) }}
        on amount{index}(n) else {{ emit amount{next}(held + n % 7); held = 0; room = {batch} }}
    }}
    invariant books: held + room == {batch}
}}\n"
        )
    };
    let names: Vec<String> = (0..stages).map(|index| format!("Stage{index}")).collect();
    (0..stages).map(stage).collect::<String>() + &format!("system Line = {}\n", names.join(" -> "))
}

/// A machine with random control that moves units between the two counters of each pool. The
/// counters' ranges hold only because each pool's sum is constant, which the model does not state.
pub fn controller(transitions: usize, variables: usize) -> String {
    let mut random = Rng::with_seed(transitions as u64);
    let (states, pools) = (transitions / TRANSITIONS_PER_STATE, variables / 2);
    let inputs: Vec<String> =
        (0..TRANSITIONS_PER_STATE / 2).map(|input| format!("request{input}(n: 1..=20)")).collect();
    let mut text = format!("machine Controller {{\n    input {}\n", inputs.join(", "));
    text += "    output granted(left: int), refused\n";
    for pool in 0..pools {
        let size = random.u32(100..1000);
        text += &format!(
            "    var free{pool}: 0..={size} = {size}\n    var used{pool}: 0..={size} = 0\n"
        );
    }
    for state in 0..states {
        text += &format!("    {}state S{state} {{\n", if state == 0 { "initial " } else { "" });
        for input in 0..inputs.len() {
            let pool = random.usize(..pools);
            let (from, to) = if random.bool() { ("free", "used") } else { ("used", "free") };
            let (from, to) = (format!("{from}{pool}"), format!("{to}{pool}"));
            let onward = if input == 0 { (state + 1) % states } else { random.usize(..states) };
            let back = if input == 0 { onward } else { random.usize(..states) };
            text += &format!(
                "        on request{input}(n) if n <= {from} -> S{onward} \
                 {{ {from} -= n; {to} += n; emit granted({from}) }}
        on request{input}(_) else -> S{back} {{ emit refused }}\n"
            );
        }
        text += "    }\n";
    }
    text + "}\n"
}

/// A random Mealy machine in which every state is reachable. Another `numbering` gives the same
/// machine with its states renamed and reordered.
pub fn mealy(states: usize, inputs: usize, numbering: u64) -> String {
    let (mut random, mut names) = (Rng::with_seed(states as u64), Vec::from_iter(0..states));
    Rng::with_seed(numbering).shuffle(&mut names);
    let mut edges = vec![String::new(); states];
    for (state, name) in names.iter().enumerate() {
        for input in 0..inputs {
            let target = if input == 0 { (state + 1) % states } else { random.usize(..states) };
            let (target, output) = (names[target], random.usize(..4));
            edges[*name] += &format!("s{name} -> s{target} [label=\"i{input}/o{output}\"];\n");
        }
    }
    let nodes: String = (0..states).map(|name| format!("s{name} [label=\"s{name}\"];\n")).collect();
    format!("digraph g {{\n{nodes}{}__start0 -> s{};\n}}\n", edges.concat(), names[0])
}
