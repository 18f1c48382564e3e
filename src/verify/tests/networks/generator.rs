//! Random networks of a hub and some copies of a worker.
//!
//! Each machine has a variable `v`, and the messages `a` and `b(x)` both ways. All values are 0 or 1.

use std::fmt::Write;

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Zero,
    One,
    Own,
    Flipped,
}

#[derive(Clone, Default)]
pub struct Effect {
    pub target: usize,
    /// `v` after the step, which is also the argument of `b`.
    pub value: Option<Value>,
    /// Each is 0 for `a` and 1 for `b`.
    pub emits: Vec<usize>,
}

#[derive(Clone)]
pub enum Handler {
    Missing,
    Defers,
    /// Any one of them.
    Any(Vec<Effect>),
    /// For `x` equal to 0, and to 1.
    ByArgument([Effect; 2]),
}

#[derive(Clone)]
pub struct Action {
    pub may: bool,
    pub needs: Option<usize>,
    pub effect: Effect,
}

#[derive(Clone)]
pub struct State {
    pub is_final: bool,
    pub handlers: [Handler; 2],
    /// An action of the same position in another state has the same name.
    pub actions: Vec<Action>,
    pub timeout: Option<(usize, Effect)>,
}

#[derive(Clone, Copy)]
pub struct Link {
    pub capacity: usize,
    pub is_lossy: bool,
    pub is_duplicating: bool,
    pub is_reordering: bool,
    /// Otherwise each worker has a channel of its own.
    pub is_shared: bool,
    pub delay: Option<[usize; 2]>,
}

/// That a part is in a state. The hub is part 0.
pub type Test = (usize, usize);

pub struct Network {
    pub workers: usize,
    /// Of the hub, and of a worker.
    pub machines: [Vec<State>; 2],
    /// What the hub and what a worker sends through. The hub sends to all workers.
    pub links: [Option<Link>; 2],
    /// A worker sends its `b` to the next worker, and not to the hub.
    pub is_ring: bool,
    /// It never happens that both hold.
    pub invariant: [Test; 2],
    pub response: [Test; 2],
    /// It has inputs and outputs, and the hub answers only the worker that it last heard.
    pub is_open: bool,
}

fn effect(random: &mut Rng, states: usize, emits: u32) -> Effect {
    let values =
        [None, None, Some(Value::Zero), Some(Value::One), Some(Value::Own), Some(Value::Flipped)];
    let count = usize::from(random.u32(..100) < emits) * (1 + usize::from(random.u8(..6) == 0));
    Effect {
        target: random.usize(..states),
        value: values[random.usize(..6)],
        emits: (0..count).map(|_| random.usize(..2)).collect(),
    }
}

impl Network {
    pub fn new(seed: u64, is_timed: bool, is_open: bool) -> Self {
        let random = &mut Rng::with_seed(seed);
        let direct = random.usize(..5);
        let links = [0, 1].map(|side| {
            let is_lossy = random.u8(..5) < 2;
            (side != direct).then(|| Link {
                capacity: random.usize(1..=2) + usize::from(!is_lossy),
                is_lossy,
                is_duplicating: random.u8(..7) == 0,
                is_reordering: random.u8(..5) == 0,
                is_shared: random.u8(..3) == 0,
                delay: (is_timed && random.bool())
                    .then(|| [random.usize(0..=1), random.usize(1..=2)]),
            })
        });
        let is_ring = links[1].is_some() && random.u8(..3) == 0;
        let machines = [0, 1].map(|side| {
            let (count, ends) = (random.usize(2..=4), random.bool());
            let can_defer = |link: Option<Link>| link.is_some_and(|it| it.delay.is_none());
            let defers = can_defer(links[1 - side]) && (!is_ring || can_defer(links[1]));
            let state = |at: usize| {
                // A machine that ends only moves on, and emits only when it does.
                let step = |random: &mut Rng, emits| {
                    let own = effect(random, count, emits);
                    let target = if ends { own.target.max(at) } else { own.target };
                    Effect {
                        target,
                        emits: if ends && target == at { Vec::new() } else { own.emits },
                        ..own
                    }
                };
                let handlers = [0, 1].map(|input| match random.u8(..40) {
                    0 => Handler::Missing,
                    1..7 if defers => Handler::Defers,
                    7..12 => Handler::Any(vec![step(random, 30), step(random, 30)]),
                    12..20 if input == 1 => {
                        Handler::ByArgument([step(random, 40), step(random, 40)])
                    }
                    _ => Handler::Any(vec![step(random, 30)]),
                });
                let actions = (0..random.usize(usize::from(at == 0)..=1 + usize::from(at == 0)))
                    .map(|_| {
                        let mut effect = step(random, if at == 0 { 80 } else { 20 });
                        effect.target = if effect.target == at {
                            (at + 1).min(count - 1)
                        } else {
                            effect.target
                        };
                        Action {
                            may: random.u8(..4) == 0,
                            needs: (random.u8(..4) == 0).then(|| random.usize(..2)),
                            effect,
                        }
                    });
                let actions = actions.collect();
                let timeout =
                    (is_timed && random.bool()).then(|| (random.usize(1..=2), step(random, 40)));
                State {
                    is_final: at + 1 == count || random.u8(..3) > 0,
                    handlers,
                    actions,
                    timeout,
                }
            };
            Vec::from_iter((0..count).map(state))
        });
        let workers = if is_timed || links.iter().flatten().any(|it| it.is_lossy) {
            2
        } else {
            random.usize(2..=3)
        };
        let mut test = |first: usize| {
            let part = random.usize(..2);
            (part, random.usize(first..machines[part].len()))
        };
        let (invariant, response) = ([test(1), test(1)], [test(0), test(1)]);
        Self { workers, machines, links, is_ring, invariant, response, is_open }
    }

    fn machine(&self, side: usize) -> String {
        let is_answering = self.is_open && side == 0;
        let (from, to) = if is_answering { ("who: Id, ", "last, ") } else { ("", "") };
        let body = |Effect { target, value, emits }: &Effect| {
            let value = value.map(|it| format!("v = {}; ", ["0", "1", "v", "1 - v"][it as usize]));
            let emits = emits
                .iter()
                .map(|it| format!("emit {}; ", [format!("a({to})"), format!("b({to}v)")][*it]));
            format!("-> S{target} {{ {}{} }}", value.unwrap_or_default(), String::from_iter(emits))
        };
        let mut text = format!(
            "machine {} {{\n  input a({from}), b({from}x: 0..=1), poke\n",
            ["Hub", "Worker"][side]
        );
        _ = writeln!(text, "  output a({from}), b({from}x: 0..=1)\n  var v: 0..=1 = 0");
        text += if is_answering { "  var last: Id = 0\n" } else { "" };
        for (at, State { is_final, handlers, actions, timeout }) in
            self.machines[side].iter().enumerate()
        {
            _ = writeln!(
                text,
                "  {}{}state S{at} {{",
                if at == 0 { "initial " } else { "" },
                if *is_final { "final " } else { "" }
            );
            for (handler, name) in handlers.iter().zip(["a", "b"]) {
                let head = format!(
                    "on {name}({}{})",
                    if is_answering { "who, " } else { "" },
                    if name == "b" { "x" } else { "" }
                );
                let body = |it| {
                    body(it).replacen('{', if is_answering { "{ last = who;" } else { "{" }, 1)
                };
                _ = match handler {
                    Handler::Missing => Ok(()),
                    Handler::Defers => writeln!(text, "    defer {name}"),
                    Handler::Any(all) => all.iter().try_for_each(|it| {
                        writeln!(
                            text,
                            "    {}{head} {}",
                            if all.len() > 1 { "may " } else { "" },
                            body(it)
                        )
                    }),
                    Handler::ByArgument([zero, one]) => writeln!(
                        text,
                        "    {head} if x == 0 {}\n    {head} else {}",
                        body(zero),
                        body(one)
                    ),
                };
            }
            for (number, Action { may, needs, effect }) in actions.iter().enumerate() {
                let guard = needs.map(|it| format!("if v == {it} ")).unwrap_or_default();
                _ = writeln!(
                    text,
                    "    {}action act{number} {guard}{}",
                    if *may { "may " } else { "" },
                    body(effect)
                );
            }
            text.extend(
                timeout.iter().map(|(time, effect)| format!("    after {time} {}\n", body(effect))),
            );
            text += if at == 1 { "    on poke if v == 0 { v = 1 }\n  }\n" } else { "  }\n" };
        }
        text + "}\n"
    }

    pub fn text(&self) -> String {
        let mut text = format!(
            "const N = {}\ntype Id = 0..=N - 1\n{}{}",
            self.workers,
            self.machine(0),
            self.machine(1)
        );
        text += "system Net {\n  part hub: Hub\n  part w[i in 0..N]: Worker\n";
        for (link, name) in self
            .links
            .iter()
            .zip(["down", "up"])
            .filter_map(|(link, name)| Some((link.as_ref()?, name)))
        {
            let flags = [
                (link.is_lossy, ", lossy"),
                (link.is_duplicating, ", duplicating"),
                (link.is_reordering, ", reordering"),
            ];
            let flags = String::from_iter(flags.iter().filter(|it| it.0).map(|it| it.1));
            let delay = link
                .delay
                .map(|[least, most]| format!(", delay {least}..={most}"))
                .unwrap_or_default();
            let (copies, capacity) =
                if link.is_shared { ("", link.capacity + 1) } else { ("[N]", link.capacity) };
            _ = writeln!(text, "  channel {name}{copies}: capacity {capacity}{flags}{delay}");
        }
        let [down, up] = [(0, "down"), (1, "up")].map(|(side, name)| {
            self.links[side]
                .map(|it| format!(" via {name}{}", if it.is_shared { "" } else { "[i]" }))
                .unwrap_or_default()
        });
        let (who, next) = (if self.is_open { "i, " } else { "" }, "w[(i + 1) % N].b(x)".to_owned());
        let second = if self.is_ring { next } else { format!("hub.b({who}x)") };
        _ = writeln!(text, "  wire w[i].a -> hub.a({who}){up}\n  wire w[i].b(x) -> {second}{up}");
        _ = match self.is_open {
            false => writeln!(
                text,
                "  for i in 0..N {{ wire hub.a -> w[i].a{down}; wire hub.b -> w[i].b{down} }}"
            ),
            true => writeln!(
                text,
                "  wire hub.a(i) -> w[i].a(){down}\n  wire hub.b(i, x) -> w[i].b(x){down}\n  input poke\n  output seen(x: 0..=1)\n  \
                 wire poke -> hub.poke\n  wire hub.b(_, x) if hub.v == 1 || hub is S0 -> seen(x)"
            ),
        };
        let [[one, other], [premise, goal]] = [self.invariant, self.response]
            .map(|tests| tests.map(|(part, state)| (["hub", "w[0]"][part], state)));
        let any = |(part, state): (&str, usize)| {
            format!("any i in 0..N {{ {} is S{state} }}", part.replace('0', "i"))
        };
        _ = writeln!(text, "  invariant apart: !({} && {} && hub.v == 1)", any(one), any(other));
        _ = writeln!(
            text,
            "  response follows: {} is S{} ~> {} is S{}",
            premise.0, premise.1, goal.0, goal.1
        );
        text + &format!("  reachable both: {} && {}\n}}\n", any(one), any(goal))
    }
}
