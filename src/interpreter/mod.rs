//! The concrete interpreter. It defines what a model means, and replays every witness.

mod choices;
mod configuration;
mod frame;
mod halt;
mod propagation;
mod time;

use std::sync::Arc;

pub(crate) use choices::{Choices, NOT_A_CHOICE, Refusal, Script, repeating};
pub(crate) use configuration::{Configuration, Emission, MachineState, Passage, Reaction};
use distinguo_solvers::Number;
use frame::{Frame, Instance};
pub use halt::FaultKind;
pub(crate) use halt::{Fault, Halt};
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::ids::IdVec;
use crate::model::{
    ComponentId, Expr, ExprKind, InputId, Machine, Model, Param, ParamId, Patch, TransitionId,
    Trigger,
};
use crate::step::{Message, Params, Stimulus};

/// A model with a value for each param.
#[derive(Clone, Debug)]
pub(crate) struct Interpreter<'m> {
    pub model: &'m Model,
    instances: IdVec<ComponentId, Instance<'m>>,
    inputs: IdVec<ComponentId, FxHashMap<&'m str, InputId>>,
    /// See [`Model::racers`].
    racers: Vec<ComponentId>,
    is_network: bool,
}

impl<'m> Interpreter<'m> {
    /// Takes the params that are not fixed from `params`, and checks every `where`.
    pub fn new(model: &'m Model, params: &Params) -> Result<Self> {
        let instance = |(id, machine): (ComponentId, &'m Machine)| {
            let value = |param: &Param| {
                let given = || param.ty.number(params.get(&param.name)?);
                param.fixed.clone().or_else(given).ok_or_else(|| {
                    Error::Usage(format!(
                        "the param `{}` needs a value in {}",
                        param.name, param.ty
                    ))
                })
            };
            let params = machine.params.iter().map(value).collect::<Result<_>>()?;
            let reads_clock = machine.states.ids().map(|s| machine.reads_clock(s)).collect();
            Ok(Instance {
                id,
                machine,
                params,
                offsets: machine.offsets(),
                reads_clock,
                patch: None,
            })
        };
        let by_name = |machine: &'m Machine| {
            machine.inputs.entries().map(|(id, input)| (input.name.as_str(), id)).collect()
        };
        let interpreter = Self {
            model,
            instances: model.components.entries().map(instance).collect::<Result<_>>()?,
            inputs: model.components.iter().map(by_name).collect(),
            racers: model.racers(),
            is_network: model.is_network(),
        };
        interpreter.check_params()?;
        Ok(interpreter)
    }

    /// From now on it runs this variant of the model, or with `None` the model itself.
    pub fn set_patch(&mut self, patch: Option<&Arc<Patch>>) {
        for instance in self.instances.iter_mut() {
            instance.patch = patch.filter(|patch| patch.component == instance.id).cloned();
        }
    }

    fn check_params(&self) -> Result<()> {
        let blank = self.blank();
        for Instance { id, machine, params, .. } in self.instances.iter() {
            for (param, value) in machine.params.iter().zip(params.iter()) {
                if let Some(condition) = &param.condition
                    && self.evaluate(&blank, *id, condition, &[]) != Some(Number::ONE)
                {
                    let setting = format!("{} = {}", param.name, param.ty.value(value));
                    let message = format!("this condition does not allow {setting}");
                    return Err(machine.source.error(condition.span, message).into());
                }
            }
        }
        Ok(())
    }

    pub fn param(&self, of: ComponentId, param: ParamId) -> &Number {
        &self.instances[of].params[param]
    }

    pub fn input_named(&self, of: ComponentId, name: &str) -> Option<InputId> {
        self.inputs[of].get(name).copied()
    }

    /// The configuration before the variables have their initial values.
    pub fn blank(&self) -> Configuration {
        let blank = |machine: &Machine| MachineState {
            state: machine.initial,
            cells: vec![Number::ZERO; machine.variables.iter().map(|v| v.field.cells()).sum()],
            clock: Number::ZERO,
            deadline: None,
            timers: machine.timers.iter().map(|_| None).collect(),
        };
        self.model.components.iter().map(blank).collect()
    }

    /// The initial configuration, and what happened on the way there. All components start before
    /// any takes what another has emitted.
    pub fn initialise(&self) -> (Configuration, Reaction) {
        self.initialise_choosing(Script::new())
    }

    /// [`Interpreter::initialise`], for callers to whom a faulty model is bad input.
    pub fn reset(&self) -> Result<(Configuration, Reaction)> {
        let (configuration, reaction) = self.initialise();
        match &reaction.halt {
            None => Ok((configuration, reaction)),
            Some(Halt::Unspecified { component, state, .. }) => {
                let machine = &self.model.components[*component];
                let cause =
                    "this state does not accept what the machine before it emits at the start";
                Err(machine.source.error(machine.states[*state].span, cause).into())
            }
            Some(halt) => Err(self.error(halt)),
        }
    }

    /// The initial configuration of a model that must start without a halt.
    pub fn start(&self) -> Result<Configuration> {
        Ok(self.reset()?.0)
    }

    /// What such a model emits at the start.
    pub fn start_outputs(&self) -> Result<Vec<Message>> {
        Ok(self.outputs(&self.reset()?.1).unwrap_or_default())
    }

    /// A halt as an error, for callers that cannot go on after one.
    pub fn error(&self, halt: &Halt) -> Error {
        match halt {
            Halt::Fault(fault) => {
                let source = &self.model.components[fault.component].source;
                let error =
                    source.error(fault.span, format!("the model is faulty: {}", fault.message));
                error.help("`distinguo check` shows the inputs that lead here").into()
            }
            Halt::Unspecified { .. } => {
                Error::Usage("the model leaves this step unspecified".into())
            }
            Halt::Limit(limit) => Error::Limit((*limit).into()),
        }
    }

    /// Takes an input by name, or a wait.
    pub fn step(&self, configuration: &mut Configuration, stimulus: &Stimulus) -> Reaction {
        self.step_choosing(configuration, stimulus, Script::new())
    }

    /// Where a step leads, or without a stimulus the start.
    pub fn take_choosing(
        &self,
        before: &Configuration,
        stimulus: Option<&Stimulus>,
        script: Script,
    ) -> (Configuration, Reaction) {
        let Some(stimulus) = stimulus else { return self.initialise_choosing(script) };
        let mut now = before.clone();
        let reaction = self.step_choosing(&mut now, stimulus, script);
        (now, reaction)
    }

    /// Takes any step, with values for its choices.
    pub fn step_choosing(
        &self,
        now: &mut Configuration,
        stimulus: &Stimulus,
        script: Script,
    ) -> Reaction {
        let (mut reaction, first) = (Reaction::following(script), ComponentId::default());
        let outcome = match stimulus {
            Stimulus::Wait(time) => self.pass(now, time, &mut reaction),
            Stimulus::Input(message) => {
                self.accept(now, first, message).and_then(|(input, cells)| {
                    self.propagate(now, first, Trigger::Input(input), &cells, &mut reaction)
                })
            }
            Stimulus::Action(message) => self.action(message).and_then(|(of, action, cells)| {
                self.propagate(now, of, action, &cells, &mut reaction)
            }),
        };
        Reaction { halt: outcome.err(), ..reaction }
    }

    fn action(&self, message: &Message) -> Result<(ComponentId, Trigger, Vec<Number>), Halt> {
        let own = |(of, machine): (ComponentId, &Machine)| {
            let id = machine
                .actions
                .ids()
                .find(|id| self.model.action_name(machine, *id) == message.name)?;
            Some((of, Trigger::Action(id), machine.actions[id].accept(message)?))
        };
        self.model.components.entries().find_map(own).ok_or(NOT_A_CHOICE)
    }

    /// Takes an input of the first component, whose cells must be within their types.
    pub fn input(&self, now: &mut Configuration, input: InputId, cells: &[Number]) -> Reaction {
        let mut reaction = Reaction::default();
        let first = ComponentId::default();
        reaction.halt =
            self.propagate(now, first, Trigger::Input(input), cells, &mut reaction).err();
        reaction
    }

    /// The times from now at which a clock meets a bound of a transition, or `remaining` meets what
    /// a guard compares it with. Some may be 0 or less.
    pub fn bounds_ahead(&self, now: &Configuration) -> Vec<Number> {
        let mut instants = Vec::new();
        for (id, machine) in self.model.components.entries() {
            let value = |expr: &Expr| self.evaluate(now, id, expr, &[]);
            let listed = machine.states[now[id].state].transitions.iter();
            for transition in listed.map(|id| &machine.transitions[*id]) {
                if transition.at.is_none() && machine.timers.is_empty() {
                    continue;
                }
                for expr in transition.enabled().subexpressions() {
                    let reads = |wanted: fn(&ExprKind) -> bool| {
                        expr.subexpressions().iter().any(|inner| wanted(&inner.kind))
                    };
                    if let Some((_, left, right)) = expr.as_numeric_comparison()
                        && reads(|kind| matches!(kind, ExprKind::Clock | ExprKind::Remaining(_)))
                        && !reads(|kind| matches!(kind, ExprKind::Local(_)))
                        && let Some((left, right)) = value(left).zip(value(right))
                    {
                        let rising = reads(|kind| matches!(kind, ExprKind::Clock));
                        instants.push(if rising { &right - &left } else { (&left - &right).abs() });
                    }
                }
            }
        }
        instants
    }

    /// The value of an expression with `args` as its first locals; `None` if that is a fault.
    pub fn evaluate(
        &self,
        configuration: &Configuration,
        component: ComponentId,
        expr: &Expr,
        args: &[Number],
    ) -> Option<Number> {
        Frame::new(&self.instances, component, configuration, args).eval(expr).ok()
    }

    /// Whether a transition of the first component would be enabled for the message, which must be
    /// its input. `None` if that is a fault.
    pub fn enables(
        &self,
        now: &Configuration,
        message: &Message,
        id: TransitionId,
    ) -> Option<bool> {
        let first = ComponentId::default();
        let (_, cells) = self.accept(now, first, message).ok()?;
        Frame::new(&self.instances, first, now, &cells).is_enabled(id).ok()
    }

    /// The outputs of a step as they appear in a trace: `None` if the step is unspecified.
    pub fn outputs(&self, reaction: &Reaction) -> Option<Vec<Message>> {
        let specified = !matches!(reaction.halt, Some(Halt::Unspecified { .. }));
        specified.then(|| self.messages(&reaction.outputs))
    }

    /// The model's outputs, by name.
    pub fn messages(&self, emitted: &[Emission]) -> Vec<Message> {
        emitted
            .iter()
            .map(|sent| self.model.last().outputs[sent.output].message(&sent.cells))
            .collect()
    }
}
