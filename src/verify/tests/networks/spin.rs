//! Closed networks without time in Promela, written from the manual and not from our own code.
//!
//! All stand in one file, so that it is compiled once. The environment picks one, and says whether to
//! look for faults, for a broken invariant, for deadlocks, or for a fair run that breaks the response.
//! A message is three times its receiver, plus 0 for `a` or one more than the argument of `b`.

use std::fmt::Write;

use super::generator::{Effect, Handler, Link, Network, Test};

const HEAD: &str = "
c_decl { char *getenv(const char *); int atoi(const char *); }
byte which, mode, s[4], v[4], n[6], held[24], m, next;
bit owed, dead, waived[128];
chan pending = [16] of { byte };
#define MEET(j) if :: owed && next == j -> next++ :: else fi
#define DEMAND(j) dead = dead || waived[j]
inline fault() { assert(mode != 0); dead = 1 }
inline remove(c, p) { m = p; do :: m < 3 -> held[4 * c + m] = held[4 * c + m + 1]; m++ :: else -> break od; held[4 * c + 3] = 0; m = 0; n[c]-- }
active proctype all() {
  c_code { now.which = atoi(getenv(\"WHICH\")); now.mode = atoi(getenv(\"MODE\")); };
  if
";

/// A condition of fairness: for a channel, about which message if about one, and the states that meet it.
struct Condition {
    key: Key,
    rests: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Action(usize, usize),
    Place(usize, usize),
    Delivers(usize, Option<usize>),
}

struct Writer<'w> {
    network: &'w Network,
    conditions: Vec<Condition>,
}

fn any(parts: impl IntoIterator<Item = String>) -> String {
    format!("(false{})", String::from_iter(parts.into_iter().map(|it| format!(" || {it}"))))
}

pub fn promela(networks: &[Network]) -> String {
    let one = |(at, network)| Writer { network, conditions: Vec::new() }.network(at);
    format!("{HEAD}{}  fi\n}}\n", String::from_iter(networks.iter().enumerate().map(one)))
}

impl Writer<'_> {
    fn states(&self, part: usize) -> impl Iterator<Item = (usize, &super::generator::State)> {
        self.network.machines[part.min(1)].iter().enumerate()
    }

    /// Each channel's number, with its link.
    fn channels(&self) -> Vec<(usize, Link)> {
        let own = |side: usize| {
            let link = self.network.links[side]
                .map(|it| Link { capacity: it.capacity + usize::from(it.is_shared), ..it });
            link.into_iter().flat_map(move |it| {
                (0..if it.is_shared { 1 } else { self.network.workers })
                    .map(move |at| (3 * side + at, it))
            })
        };
        own(0).chain(own(1)).collect()
    }

    /// The receivers of an output, each with its channel.
    fn routes(&self, part: usize, output: usize) -> Vec<(usize, Option<usize>)> {
        let Network { workers, links, is_ring, .. } = self.network;
        let via = |side: usize, worker: usize| {
            links[side].map(|it| 3 * side + if it.is_shared { 0 } else { worker - 1 })
        };
        match part {
            0 => (1..=*workers).map(|worker| (worker, via(0, worker))).collect(),
            _ => vec![(if *is_ring && output == 1 { part % workers + 1 } else { 0 }, via(1, part))],
        }
    }

    fn messages(&self, channel: usize) -> Vec<usize> {
        let routes =
            (0..=self.network.workers).flat_map(|part| (0..3).map(move |kind| (part, kind)));
        let own = routes.flat_map(|(part, kind)| {
            self.routes(part, kind.min(1))
                .into_iter()
                .filter(|it| it.1 == Some(channel))
                .map(move |it| 3 * it.0 + kind)
        });
        std::collections::BTreeSet::from_iter(own).into_iter().collect()
    }

    fn defers(&self, message: usize) -> String {
        let own = self
            .states(message / 3)
            .filter(|it| matches!(it.1.handlers[(message % 3).min(1)], Handler::Defers));
        any(own.map(|it| format!("s[{}] == {}", message / 3, it.0)))
    }

    fn is_deferred(&self, channel: usize, place: usize, only: Option<usize>) -> String {
        let messages = self
            .messages(channel)
            .into_iter()
            .filter(|it| only.is_none_or(|only| only == *it) && self.defers(*it) != any([]));
        any(messages.map(|it| {
            format!(
                "n[{channel}] > {place} && held[{}] == {it} && {}",
                4 * channel + place,
                self.defers(it)
            )
        }))
    }

    fn mark(&self, name: &str, key: Key) -> String {
        self.conditions
            .iter()
            .position(|it| it.key == key)
            .map(|at| format!("{name}({at}); "))
            .unwrap_or_default()
    }

    fn send(&self, message: usize, channel: Option<usize>) -> String {
        let Some((at, link)) = self.channels().into_iter().find(|it| Some(it.0) == channel) else {
            return format!("pending!{message}; ");
        };
        let demands =
            [None, Some(message)].map(|it| self.mark("DEMAND", Key::Delivers(at, it))).concat();
        let full = if link.is_lossy { "skip" } else { "fault()" };
        format!(
            "{demands}if :: n[{at}] < {} -> held[4 * {at} + n[{at}]] = {message}; n[{at}]++ :: else -> {full} fi; ",
            link.capacity
        )
    }

    fn effect(&self, part: usize, Effect { target, value, emits }: &Effect) -> String {
        let own = format!("v[{part}]");
        let mut text = value
            .map(|it| format!("{own} = {}; ", ["0", "1", &own, &format!("1 - {own}")][it as usize]))
            .unwrap_or_default();
        for (output, (to, channel)) in emits
            .iter()
            .flat_map(|it| self.routes(part, *it).into_iter().map(move |route| (*it, route)))
        {
            let [a, zero, one] = [0, 1, 2].map(|kind| self.send(3 * to + kind, channel));
            text += &if output == 0 {
                a
            } else {
                format!("if :: {own} == 0 -> {zero} :: else -> {one} fi; ")
            };
        }
        text + &format!("s[{part}] = {target}")
    }

    fn test(&self, (part, state): Test, is_any: bool) -> String {
        any((part..=if is_any { part * self.network.workers } else { part })
            .map(|it| format!("s[{it}] == {state}")))
    }

    fn network(mut self, number: usize) -> String {
        let (network, mut steps, mut forced) = (self.network, String::new(), Vec::new());
        let guard = |part, state, needs: Option<usize>| {
            format!(
                "s[{part}] == {state}{}",
                needs.map(|it| format!(" && v[{part}] == {it}")).unwrap_or_default()
            )
        };
        for (part, action) in (0..=network.workers).flat_map(|part| [(part, 0), (part, 1)]) {
            let own = self.states(part).filter_map(|(at, it)| {
                Some(guard(part, at, it.actions.get(action).filter(|it| !it.may)?.needs))
            });
            forced.push(any(own));
            self.conditions.push(Condition {
                key: Key::Action(part, action),
                rests: format!("!{}", forced[forced.len() - 1]),
            });
        }
        for (at, link) in self.channels() {
            for place in 0..link.capacity {
                let rests = format!("n[{at}] <= {place} || {}", self.is_deferred(at, place, None));
                self.conditions.push(Condition { key: Key::Place(at, place), rests });
            }
            for only in
                self.messages(at).into_iter().map(Some).chain([None]).filter(|_| link.is_lossy)
            {
                let rests = any((0..link.capacity).map(|place| self.is_deferred(at, place, only)));
                self.conditions.push(Condition { key: Key::Delivers(at, only), rests });
            }
        }
        for part in 0..=network.workers {
            for (at, (number, action)) in self
                .states(part)
                .flat_map(|(at, it)| it.actions.iter().enumerate().map(move |it| (at, it)))
            {
                let (guard, meet) =
                    (guard(part, at, action.needs), self.mark("MEET", Key::Action(part, number)));
                _ = writeln!(steps, ":: {guard} -> {meet}{}", self.effect(part, &action.effect));
            }
        }
        for (at, link, place) in self
            .channels()
            .into_iter()
            .flat_map(|(at, link)| (0..link.capacity).map(move |place| (at, link, place)))
        {
            let earlier = (0..place)
                .filter(|_| !link.is_reordering)
                .map(|it| format!(" && {}", self.is_deferred(at, it, None)));
            let ready = format!(
                "n[{at}] > {place} && !{}{}",
                self.is_deferred(at, place, None),
                String::from_iter(earlier)
            );
            let leaves = String::from_iter(
                (place..link.capacity).map(|it| self.mark("MEET", Key::Place(at, it))),
            ) + &format!("remove({at}, {place})");
            let messages = self.messages(at).into_iter().filter(|_| link.is_lossy);
            let arrives = messages.map(|it| {
                format!(
                    ":: held[{}] == {it} -> {}",
                    4 * at + place,
                    self.mark("MEET", Key::Delivers(at, Some(it)))
                )
            });
            let arrives = format!(
                "if {}:: else fi; {}pending!held[{}]",
                String::from_iter(arrives),
                self.mark("MEET", Key::Delivers(at, None)),
                4 * at + place
            );
            _ = writeln!(
                steps,
                ":: {ready} -> {arrives}; if :: {leaves} {} fi",
                if link.is_duplicating { ":: skip" } else { "" }
            );
            steps.extend(link.is_lossy.then(|| format!(":: n[{at}] > {place} -> {leaves}\n")));
            forced.push(ready);
        }
        for (at, Condition { key, rests }) in self.conditions.iter().enumerate() {
            _ = writeln!(steps, ":: owed && next == {at} && ({rests}) -> next++");
            steps.extend(
                matches!(key, Key::Delivers(..))
                    .then(|| format!(":: owed && next == {at} -> waived[{at}] = 1; next++\n")),
            );
        }
        let mut handlers = String::new();
        for (part, input) in (0..=network.workers).flat_map(|part| [(part, 0), (part, 1)]) {
            for (at, state) in self.states(part) {
                let options = match &state.handlers[input] {
                    Handler::Missing | Handler::Defers => continue,
                    Handler::Any(all) => String::from_iter(
                        all.iter().map(|it| format!(":: {} ", self.effect(part, it))),
                    ),
                    Handler::ByArgument([zero, one]) => format!(
                        ":: m % 3 == 1 -> {} :: else -> {} ",
                        self.effect(part, zero),
                        self.effect(part, one)
                    ),
                };
                _ = writeln!(
                    handlers,
                    ":: m / 3 == {part} && (m % 3 > 0) == {input} && s[{part}] == {at} -> if {options}fi"
                );
            }
        }
        let unfinished = any((0..=network.workers).flat_map(|part| {
            self.states(part)
                .filter(|it| !it.1.is_final)
                .map(move |it| format!("s[{part}] == {}", it.0))
        }));
        let ([one, other], [premise, goal]) = (
            network.invariant.map(|it| self.test(it, true)),
            network.response.map(|it| self.test(it, false)),
        );
        let (laps, forced) = (self.conditions.len(), any(forced));
        format!(
            ":: which == {number} -> do
             :: atomic {{ !dead && !(owed && {goal}) -> if {steps}
                :: mode == 1 && {one} && {other} && v[0] == 1 -> assert(false)
                :: mode == 2 && !{forced} && {unfinished} -> assert(false)
                :: mode == 3 && !owed && {premise} && !{goal} -> owed = 1
                :: else fi;
                do :: pending?m -> if {handlers} :: else -> fault() fi; m = 0 :: empty(pending) -> break od }}
             :: !dead && !{goal} && next == {laps} -> accept{number}: next = 0
             od\n"
        )
    }
}
