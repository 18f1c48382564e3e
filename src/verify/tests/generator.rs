//! Random machines with data and time, as text.

use fastrand::Rng;

#[derive(Clone, Copy, Debug)]
pub struct Features {
    pub timed: bool,
    /// Allows what may be a fault: stores out of range, overlaps, assertions and so on.
    pub risky: bool,
}

pub struct Generator {
    rng: Rng,
    features: Features,
    /// The choice at this position comes out otherwise, which makes a near copy.
    twist: Option<usize>,
    choices: usize,
}

impl Generator {
    pub fn new(seed: u64, features: Features, twist: Option<usize>) -> Self {
        Self { rng: Rng::with_seed(seed), features, twist, choices: 0 }
    }

    fn below(&mut self, count: usize) -> usize {
        self.rng.usize(..count)
    }

    /// A choice that has no effect on later ones.
    fn pick<'t>(&mut self, items: &[&'t str]) -> &'t str {
        self.choices += 1;
        items[(self.below(items.len()) + usize::from(self.twist == Some(self.choices)))
            % items.len()]
    }

    fn risk(&mut self, one_in: usize) -> bool {
        self.below(one_in) == 0 && self.features.risky
    }

    fn number(&mut self, argument: &str, depth: usize) -> String {
        let operand = |generator: &mut Self| generator.number(argument, depth - 1);
        match self.below(if depth == 0 { 1 } else { 10 }) {
            0..=3 => self.pick(&["x", "y", argument, "0", "1", "2", "cells[1]"]).into(),
            4 | 5 => format!("({} {} {})", operand(self), self.pick(&["+", "-"]), operand(self)),
            6 if self.risk(4) => format!("({} {} y)", operand(self), self.pick(&["/", "%"])),
            6 => format!(
                "({} {} {})",
                operand(self),
                self.pick(&["/", "%", "*"]),
                self.pick(&["2", "3", "-2"])
            ),
            7 if self.risk(4) => format!("cells[{}]", operand(self)),
            7 | 8 => format!("cells[{} % 2]", operand(self)),
            _ => format!(
                "(if {} {{ {} }} else {{ {} }})",
                self.condition(argument, depth - 1),
                operand(self),
                operand(self)
            ),
        }
    }

    fn condition(&mut self, argument: &str, depth: usize) -> String {
        match self.below(if depth == 0 { 6 } else { 8 }) {
            0 => self.pick(&["flag", "!flag"]).into(),
            1 if self.features.timed => format!(
                "remaining(t) {} {}",
                self.pick(&["<", "==", ">"]),
                self.pick(&["0", "1", "1.5"])
            ),
            1..=5 => {
                let left = self.number(argument, depth);
                format!(
                    "{left} {} {}",
                    self.pick(&["==", "!=", "<", "<=", ">"]),
                    self.number(argument, 0)
                )
            }
            _ => format!(
                "({} {} {})",
                self.condition(argument, depth - 1),
                self.pick(&["&&", "||"]),
                self.condition(argument, depth - 1)
            ),
        }
    }

    fn small(&mut self, argument: &str) -> String {
        let value = self.number(argument, 2);
        if self.risk(12) { value } else { format!("({value}) % 3") }
    }

    fn block(&mut self, argument: &str, depth: usize) -> String {
        let statement = |_| match self.below(12) {
            0..=2 => format!("{} = {}", self.pick(&["x", "y"]), self.small(argument)),
            3 => format!("cells[{} % 2] = {}", self.number(argument, 0), self.small(argument)),
            4 => format!("flag = {}", self.condition(argument, 1)),
            5 if depth > 0 => {
                let condition = self.condition(argument, 0);
                format!(
                    "if {condition} {} else {}",
                    self.block(argument, depth - 1),
                    self.block(argument, depth - 1)
                )
            }
            6 if self.risk(4) => format!("assert {}", self.condition(argument, 1)),
            7 if self.features.timed && self.risk(4) => "start t = y".into(),
            6 | 7 if self.features.timed => {
                self.pick(&["start t = 2", "start t = x + 1", "stop t", "start t = 3"]).into()
            }
            8 | 9 => format!("emit b({})", self.small(argument)),
            _ => format!("emit {}", self.pick(&["a", "b(0)"])),
        };
        format!("{{ {} }}", [(); 2].map(statement).join("; "))
    }

    fn alternatives(&mut self, trigger: &str, argument: &str, windows: bool) -> String {
        let mut guards = vec![String::new()];
        if self.below(3) > 0 {
            let window = self.pick(&["at [0, 1)", "at [1, 2]", "at (1, inf)", "", ""]);
            guards = vec![format!(
                "{} if {}",
                if windows { window } else { "" },
                self.condition(argument, 1)
            )];
            guards.extend(self.risk(10).then(|| format!("if {}", self.condition(argument, 0))));
            guards.extend((self.below(8) > 0).then(|| "else".into()));
        }
        let transition = |guard| {
            format!(
                "    {trigger} {guard} {} {}\n",
                self.pick(&["-> P", "-> Q", "-> R", ""]),
                self.block(argument, 1)
            )
        };
        guards.into_iter().map(transition).collect()
    }

    /// Its inputs are its outputs, so that two can be put in a row.
    pub fn machine(&mut self, name: &str) -> String {
        let timed = self.features.timed;
        let mut text = format!(
            "machine {name} {{\n  input a, b(v: 0..=2)\n  output a, b(v: 0..=2)\n  var x: 0..=2 = 0\n  var y: 0..=2 = 1\n  \
             var flag: bool = false\n  var cells: [0..=2; 2] = 0\n  timer t\n"
        );
        if !timed {
            text = text.replace("  timer t\n", "");
        }
        for state in ["initial state P", "state Q", "state R"] {
            text += &format!("  {state} {{\n{}", self.alternatives("on a", "2", timed));
            text += &if self.below(4) > 0 {
                self.alternatives("on b(v)", "v", timed)
            } else {
                format!("    otherwise {}\n", self.block("1", 0))
            };
            if timed {
                let deadline = self.pick(&[
                    "after 2",
                    "after 3",
                    "after y + 1",
                    "after (if flag { inf } else { 1 })",
                ]);
                text += &self.alternatives(deadline, "1", false);
                text += &self.alternatives("expiry t", "0", false);
            }
            if self.risk(2) {
                text += &format!("    invariant local: x + y < 2 || {}\n", self.condition("1", 0));
            }
            text += "  }\n";
        }
        text + "}\n"
    }
}
