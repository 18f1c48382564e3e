//! One machine: its variables, and how it reacts to a trigger.

use super::code::{Code, comment, declaration};
use super::messages::Alphabet;
use super::value::{LIMIT, Value, extent};
use crate::error::Result;
use crate::ids::{Id, IdVec};
use crate::model::names::{Namespace, underscored};
use crate::model::{
    Block, Interval, Invariant, Machine, ParamId, StateId, TimerId, Transition, Trigger, VarId,
};

/// What each machine declares beside the model's own variables.
const OWN_NAMES: [&str; 9] =
    ["state", "clock", "running", "deadline", "CAP", "out", "sent", "taken", "let"];

pub(super) struct Component<'m> {
    pub machine: &'m Machine,
    pub alphabet: &'m Alphabet,
    pub ticks: i64,
    pub params: IdVec<ParamId, Value>,
    pub variables: IdVec<VarId, String>,
    /// Each holds 0 when stopped, and else one more than the ticks left.
    pub timers: IdVec<TimerId, String>,
    /// The locals of the block that is being translated.
    pub locals: Vec<Value>,
    /// The length of the buffer for outputs; 0 if nothing reads them.
    pub capacity: usize,
    prefix: String,
    /// The flag that is set when no transition is enabled.
    unspecified: String,
    has_clock: bool,
    /// The largest value that the clock is compared with, among the code translated so far.
    horizon: i64,
    /// The most `let`s in one block, likewise.
    lets: usize,
}

impl<'m> Component<'m> {
    pub fn new(
        machine: &'m Machine,
        alphabet: &'m Alphabet,
        ticks: i64,
        number: usize,
        unspecified: &str,
    ) -> Self {
        let (prefix, mut names) = (format!("m{number}_"), Namespace::reserving(&OWN_NAMES));
        let mut claim = |name: &String| {
            let short: String = name.chars().take(40).collect();
            format!("{prefix}{}", names.claim(&underscored(&short, |c| c.is_ascii_alphanumeric())))
        };
        Self {
            machine,
            alphabet,
            ticks,
            params: IdVec::default(),
            variables: machine.variables.iter().map(|var| claim(&var.field.name)).collect(),
            timers: machine.timers.iter().map(claim).collect(),
            locals: Vec::new(),
            capacity: 0,
            prefix,
            unspecified: unspecified.into(),
            has_clock: machine.states.ids().any(|state| machine.reads_clock(state)),
            horizon: 0,
            lets: 0,
        }
    }

    /// The full form of one of [`OWN_NAMES`].
    pub fn name(&self, own: &str) -> String {
        format!("{}{own}", self.prefix)
    }

    /// To be called once all code is translated.
    pub fn declarations(&self) -> Vec<String> {
        let machine = self.machine;
        let states = (0, machine.states.len() as i64 - 1);
        let mut lines =
            vec![comment(&machine.name), declaration(&self.name("state"), None, states)];
        for (name, variable) in self.variables.iter().zip(machine.variables.iter()) {
            let length = (!variable.field.shape.is_empty()).then(|| variable.field.cells());
            lines.push(declaration(name, length, extent(&variable.field.ty).0));
        }
        lines.extend(self.timers.iter().map(|timer| declaration(timer, None, (0, LIMIT))));
        if self.has_clock {
            // Every bound and deadline is below the cap, so the clock values from there on are
            // alike.
            let cap = self.horizon.min(LIMIT) + 1;
            lines.push(format!("#define {} {cap}", self.name("CAP")));
            for (name, high) in [("clock", cap), ("deadline", cap), ("running", 1)] {
                lines.push(declaration(&self.name(name), None, (0, high)));
            }
        }
        if self.capacity > 0 {
            let [out, sent, taken] = ["out", "sent", "taken"].map(|name| self.name(name));
            lines.push(format!("SCRATCH int {out}[{}], {sent}, {taken};", self.capacity));
        }
        if self.lets > 0 {
            lines.push(format!("SCRATCH int {}[{}];", self.name("let"), self.lets));
        }
        lines
    }

    pub fn initialise(&mut self) -> Result<Vec<Code>> {
        let (machine, mut code) = (self.machine, Vec::new());
        for (name, variable) in self.variables.iter().zip(machine.variables.iter()) {
            let (ty, cells) = (&variable.field.ty, variable.field.cells());
            match variable.initial.as_slice() {
                [only] if variable.field.shape.is_empty() => {
                    self.store(name, ty, only, &mut code)?
                }
                [each] => {
                    let mut body = Vec::new();
                    self.store(&format!("{name}[step_i]"), ty, each, &mut body)?;
                    code.extend(counting(&cells.to_string(), body));
                }
                values => values.iter().enumerate().try_for_each(|(cell, value)| {
                    self.store(&format!("{name}[{cell}]"), ty, value, &mut code)
                })?,
            }
        }
        self.enter_block(&machine.init, &[]);
        code.extend(self.run(&machine.init, 0)?);
        code.push(Code::set(self.name("state"), machine.initial.index()));
        self.restart_clock(machine.initial, &mut code)?;
        self.check(&machine.states[machine.initial].invariants, &mut code)?;
        self.check(&machine.invariants, &mut code)?;
        Ok(code)
    }

    pub fn give_up(&self) -> Vec<Code> {
        vec![Code::set(&self.unspecified, 1)]
    }

    pub fn react(&mut self, trigger: Trigger, args: &[Value]) -> Result<Vec<Code>> {
        let (machine, mut cases) = (self.machine, Vec::new());
        for (id, state) in machine.states.entries() {
            let levels = machine.levels(id, trigger).map(|level| {
                level.map(|transition| &machine.transitions[transition]).collect::<Vec<_>>()
            });
            if levels.iter().any(|level| !level.is_empty()) {
                cases.push((id.index(), state.name.as_str(), self.choose(&levels, args)?));
            }
        }
        if cases.is_empty() {
            return Ok(self.give_up());
        }
        let mut code = vec![Code::switch(&self.name("state"), cases, &self.give_up())];
        self.check(&machine.invariants, &mut code)?;
        Ok(code)
    }

    fn choose(&mut self, levels: &[Vec<&Transition>], args: &[Value]) -> Result<Vec<Code>> {
        let Some((level, later)) = levels.split_first() else { return Ok(self.give_up()) };
        let (mut code, mut branches) = (Vec::new(), Vec::new());
        for transition in level {
            let args = if transition.trigger == Trigger::Otherwise { &[] } else { args };
            self.enter_block(&transition.body, args);
            let enabled = self.enabled(transition, &mut code)?;
            let body = self.take(transition, args.len())?;
            match enabled {
                None if level.len() == 1 => return Ok(body),
                _ => branches.push((enabled.unwrap_or("true".into()), body)),
            }
        }
        if branches.is_empty() {
            return self.choose(later, args);
        }
        if branches.len() > 1 {
            let guards: Vec<&str> = branches.iter().map(|(guard, _)| guard.as_str()).collect();
            code.push(Code::assert(&format!("{} <= 1", guards.join(" + ")), "overlap"));
        }
        branches.push(("else".into(), self.choose(later, args)?));
        code.push(Code::Branch(branches));
        Ok(code)
    }

    fn enter_block(&mut self, block: &Block, args: &[Value]) {
        let lets = block.locals.iter().skip(args.len()).enumerate().map(|(slot, local)| Value {
            scaled: local.ty.is_real(),
            ..Value::new(format!("{}[{slot}]", self.name("let")), (0, 0))
        });
        self.locals = args.iter().cloned().chain(lets).collect();
        self.lets = self.lets.max(self.locals.len() - args.len());
    }

    /// The block's statements, after which its `let`s are cleared.
    fn run(&mut self, block: &Block, args: usize) -> Result<Vec<Code>> {
        let mut code = self.statements(&block.statements)?;
        code.extend(self.locals[args..].iter().map(|local| Code::set(&local.text, 0)));
        Ok(code)
    }

    /// `None` if the transition is always enabled.
    fn enabled(&mut self, transition: &Transition, code: &mut Vec<Code>) -> Result<Option<String>> {
        let at = transition.at.as_ref().map(|at| self.is_within(at, code)).transpose()?;
        Ok(match (at, &transition.guard) {
            (Some(at), Some(guard)) => {
                Some(format!("({at} && {})", self.arm(&at, guard, false, code)?.text))
            }
            (None, Some(guard)) => Some(self.value(guard, code)?.text),
            (at, None) => at,
        })
    }

    fn is_within(&mut self, at: &Interval, code: &mut Vec<Code>) -> Result<String> {
        let mut sides = Vec::new();
        for (bound, op) in [(&at.low, ">")].into_iter().chain(at.high.iter().map(|b| (b, "<"))) {
            let time = self.widened(&bound.value, true, code)?.storable(code);
            self.horizon = self.horizon.max(time.high);
            let or_equal = if bound.included { "=" } else { "" };
            sides.push(format!("{} {op}{or_equal} {}", self.name("clock"), time.text));
        }
        Ok(format!("({})", sides.join(" && ")))
    }

    fn take(&mut self, transition: &Transition, args: usize) -> Result<Vec<Code>> {
        let (mut code, target) = (self.run(&transition.body, args)?, transition.destination());
        if target != transition.source {
            code.push(Code::set(self.name("state"), target.index()));
        }
        if transition.restarts_clock() {
            self.restart_clock(target, &mut code)?;
        }
        self.check(&self.machine.states[target].invariants, &mut code)?;
        Ok(code)
    }

    fn restart_clock(&mut self, state: StateId, code: &mut Vec<Code>) -> Result<()> {
        if !self.has_clock {
            return Ok(());
        }
        code.push(Code::set(self.name("clock"), 0));
        code.push(Code::set(self.name("running"), u8::from(self.machine.reads_clock(state))));
        match &self.machine.states[state].deadline {
            Some(time) => {
                let longest = self.arm_timeout(&self.name("deadline"), 0, time, code)?;
                self.horizon = self.horizon.max(longest);
            }
            None => code.push(Code::set(self.name("deadline"), 0)),
        }
        Ok(())
    }

    fn check(&self, invariants: &[Invariant], code: &mut Vec<Code>) -> Result<()> {
        for invariant in invariants {
            let condition = self.value(&invariant.condition, code)?.text;
            code.push(Code::assert(&condition, &format!("invariant {}", invariant.name)));
        }
        Ok(())
    }

    /// Lets one tick pass. The clock stops just past the last value that matters.
    pub fn advance(&self) -> Vec<Code> {
        let [clock, running, cap] = ["clock", "running", "CAP"].map(|name| self.name(name));
        let ticking = format!("({running} && {clock} < {cap} -> {clock} + 1 : {clock})");
        let timers = self.timers.iter().map(|t| Code::set(t, format!("({t} > 0 -> {t} - 1 : 0)")));
        timers.chain(self.has_clock.then(|| Code::set(&clock, ticking))).collect()
    }

    /// Each timeout in the order of firing, with the condition that it is due and what clears it.
    pub fn timeouts(&self) -> Vec<(Trigger, String, Option<Code>)> {
        let expiry =
            |(id, timer)| (Trigger::Expiry(id), format!("{timer} == 1"), Some(Code::set(timer, 0)));
        let [clock, deadline] = ["clock", "deadline"].map(|name| self.name(name));
        let after = (Trigger::After, format!("{deadline} > 0 && {clock} == {deadline}"), None);
        self.timers.entries().map(expiry).chain(self.has_clock.then_some(after)).collect()
    }

    pub fn clear_outputs(&self) -> Option<Code> {
        let [out, sent] = ["out", "sent"].map(|name| self.name(name));
        let body =
            vec![Code::Statement(format!("{sent}--")), Code::set(format!("{out}[{sent}]"), 0)];
        (self.capacity > 0).then(|| Code::While(format!("{sent} > 0"), body))
    }
}

/// Runs the body with `step_i` from 0 to below `end`.
pub(super) fn counting(end: &str, mut body: Vec<Code>) -> [Code; 2] {
    body.push(Code::Statement("step_i++".into()));
    [Code::While(format!("step_i < {end}"), body), Code::set("step_i", 0)]
}
