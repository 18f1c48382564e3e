//! From a model to the table of its configurations, by running the interpreter.

use distinguo_solvers::{Budget, Number};
use rustc_hash::FxHashMap;

use super::grid::{Constants, Grid};
use super::remaining::Readings;
use super::{Progress, go_on};
use crate::error::{Error, Result};
use crate::explore::mealy::{Input, Mealy, Move, Output, State};
use crate::explore::{Graph, NodeId, OutputsId, every_argument};
use crate::ids::{Id, IdVec};
use crate::interpreter::{Configuration, Emission, Halt, Interpreter, MachineState};
use crate::model::{ComponentId, Expr, ExprKind, InputId, Model, StateId, Trigger};
use crate::step::counted;
use crate::step::{Message, Params, Stimulus};

const MOST_INPUTS: usize = 100_000;
const MOST_CONFIGURATIONS: usize = 250_000;
const MOST_TRANSITIONS: usize = 4_000_000;
/// Bounds time and memory where configurations are large: the words of all that are computed.
const MOST_WORDS: u64 = 100_000_000;

const USE_COVER: &str = "use --cover, which needs no unfolding";

pub(super) struct Unfolding {
    pub mealy: Mealy,
    /// The inputs in the order of their names and arguments, then the tick.
    pub stimuli: IdVec<Input, Stimulus>,
    pub outputs: IdVec<Output, Vec<Message>>,
    pub start_outputs: Vec<Message>,
}

pub(super) struct Unfolder<'m> {
    interpreter: Interpreter<'m>,
    readings: &'m Readings,
    budget: &'m Budget,
    inputs: Vec<(Message, InputId, Vec<Number>)>,
    /// The largest bound met in each state, and whether a clock was stopped beyond it.
    horizons: FxHashMap<(ComponentId, StateId), (Number, bool)>,
    /// Whether a clock was stopped at a horizon that has since moved.
    stale: bool,
    transitions: usize,
    words: u64,
    pub constants: Constants,
}

impl<'m> Unfolder<'m> {
    /// The model's params must be fixed.
    pub fn new(model: &'m Model, readings: &'m Readings, budget: &'m Budget) -> Result<Self> {
        let mut inputs = Vec::new();
        for (id, signature) in model.first().inputs.entries() {
            let Some(all) = every_argument(signature, MOST_INPUTS.saturating_sub(inputs.len()))
            else {
                return Err(Error::Limit(format!(
                    "a complete suite sends every input with all its arguments, and with `{}` \
                     that makes more than {}; narrow its types, or {USE_COVER}",
                    signature.name,
                    counted(MOST_INPUTS, "input"),
                )));
            };
            inputs.extend(all.into_iter().map(|cells| (signature.message(&cells), id, cells)));
        }
        inputs.sort();
        Ok(Self {
            interpreter: Interpreter::new(model, &Params::new())?,
            readings,
            budget,
            inputs,
            horizons: FxHashMap::default(),
            stale: false,
            transitions: 0,
            words: 0,
            constants: Constants { divisor: readings.divisor.clone(), largest: Number::ZERO },
        })
    }

    pub fn unfold(&mut self, grid: Option<&Grid>) -> Progress<Unfolding> {
        loop {
            self.horizons.values_mut().for_each(|(_, stopped)| *stopped = false);
            let unfolding = self.explore(grid)?;
            if !std::mem::take(&mut self.stale) {
                return Ok(unfolding);
            }
        }
    }

    fn explore(&mut self, grid: Option<&Grid>) -> Progress<Unfolding> {
        let inputs = self.inputs.iter().map(|(message, ..)| Stimulus::Input(message.clone()));
        let stimuli: IdVec<Input, _> =
            inputs.chain(grid.map(|grid| Stimulus::Wait(grid.tick.clone()))).collect();
        let (mut initial, start) = self.interpreter.reset()?;
        // Two states of a Moore machine may differ in their own output alone. To keep them apart, a
        // step's output also says which answer came before it, which a test has seen by then.
        let is_moore = self.interpreter.model.first().is_moore && grid.is_none();
        if let Some(grid) = grid {
            self.settle(&mut initial, None, &grid.lead, grid);
        }
        // States get their numbers in breadth-first order, and so are all reachable.
        let (mut graph, start_outputs) =
            (Graph::default(), self.interpreter.messages(&start.outputs));
        graph.configurations.id(initial);
        let mut arrivals: IdVec<NodeId, OutputsId> =
            [graph.outputs.id(start.outputs)].into_iter().collect();
        let mut known: FxHashMap<(Option<OutputsId>, OutputsId), Output> = FxHashMap::default();
        let (mut outputs, mut moves) = (IdVec::default(), Vec::new());
        for node in (0..).map(NodeId::new) {
            let Some(before) = arrivals.get(node.index()).map(|it| is_moore.then_some(*it)) else {
                break;
            };
            go_on(self.budget)?;
            self.charge(&graph.configurations[node], stimuli.len(), arrivals.len(), grid)?;
            for input in stimuli.ids() {
                let Some((target, emitted)) =
                    self.step(&graph.configurations[node], input, grid)?
                else {
                    moves.push(None);
                    continue;
                };
                let (target, emitted) =
                    (graph.configurations.id(target).index(), graph.outputs.id(emitted));
                if target == arrivals.len() {
                    arrivals.push(emitted);
                }
                let messages = || outputs.push(self.interpreter.messages(&graph.outputs[emitted]));
                let output = *known.entry((before, emitted)).or_insert_with(messages);
                moves.push(Some(Move { target: State::new(target), output }));
            }
        }
        Ok(Unfolding {
            mealy: Mealy::new(arrivals.len(), stimuli.len(), moves),
            stimuli,
            outputs,
            start_outputs,
        })
    }

    /// `None` if the step is unspecified.
    fn step(
        &mut self,
        source: &Configuration,
        input: Input,
        grid: Option<&Grid>,
    ) -> Result<Option<(Configuration, Vec<Emission>)>> {
        let (mut now, zero) = (source.clone(), Number::ZERO);
        let (tick, lead) = grid.map_or((&zero, &zero), |grid| (&grid.tick, &grid.lead));
        let (reaction, elapsed, lead) = match self.inputs.get(input.index()) {
            Some((_, id, cells)) => (self.interpreter.input(&mut now, *id, cells), &zero, lead),
            None => (self.interpreter.wait(&mut now, tick), tick, &zero),
        };
        self.words += reaction.fired.len() as u64;
        match &reaction.halt {
            Some(Halt::Unspecified { .. }) => return Ok(None),
            Some(halt) => return Err(self.interpreter.error(halt)),
            None => {}
        }
        if let Some(grid) = grid {
            self.settle(&mut now, Some((source, elapsed)), lead, grid);
        }
        Ok(Some((now, reaction.outputs)))
    }

    /// Notes the constants of a new configuration, lets the lead pass, and stops each clock that
    /// is past all bounds, so that the unfolding ends.
    fn settle(
        &mut self,
        configuration: &mut Configuration,
        before: Option<(&Configuration, &Number)>,
        lead: &Number,
        grid: &Grid,
    ) {
        for (id, now) in configuration.entries() {
            let mut note = |time: &Number| match self.readings.set_timeouts {
                true => self.constants.largest = time.max(&self.constants.largest).clone(),
                false => self.constants.note(time),
            };
            now.deadline.iter().for_each(&mut note);
            for (timer, left) in now.timers.entries() {
                let ran_on =
                    before.and_then(|(old, time)| Some(old[id].timers[timer].as_ref()? - time));
                left.iter().filter(|_| *left != ran_on).for_each(&mut note);
            }
            self.note_bounds(configuration, id);
        }
        if !lead.is_zero() {
            // Nothing fires, or else the constants do not fit the grid and are refused.
            self.interpreter.wait(configuration, lead);
        }
        for id in configuration.ids() {
            let now = &mut configuration[id];
            if let Some((horizon, stopped)) = self.horizons.get_mut(&(id, now.state))
                && now.deadline.is_none()
                && now.clock > &*horizon + &grid.tick
            {
                (now.clock, *stopped) = (&*horizon + &grid.tick, true);
            }
        }
    }

    fn note_bounds(&mut self, configuration: &Configuration, id: ComponentId) {
        let (machine, state) = (&self.interpreter.model.components[id], configuration[id].state);
        if !machine.reads_clock(state) {
            return;
        }
        let (horizon, stopped) = self.horizons.entry((id, state)).or_default();
        for transition in machine.states[state].transitions.iter().map(|t| &machine.transitions[*t])
        {
            let Some(at) = &transition.at else { continue };
            for bound in [&at.low].into_iter().chain(&at.high).map(|bound| &bound.value) {
                let all = match transition.trigger {
                    Trigger::Input(input) if reads_arguments(bound) => {
                        every_argument(&machine.inputs[input], MOST_INPUTS)
                    }
                    _ => Some(vec![Vec::new()]),
                };
                // A bound that may be anything leaves the clock running, up to the limits.
                let endless = all.is_none().then(|| Number::from(i64::MAX));
                self.words += all.as_ref().map_or(0, Vec::len) as u64;
                let value =
                    |args: &Vec<Number>| self.interpreter.evaluate(configuration, id, bound, args);
                let values = all.iter().flatten().filter_map(value);
                for value in values.inspect(|value| self.constants.note(value)).chain(endless) {
                    if value > *horizon {
                        (*horizon, self.stale) = (value, self.stale || *stopped);
                    }
                }
            }
        }
    }

    /// Refuses an unfolding past the limits, before the steps from one more configuration.
    fn charge(
        &mut self,
        source: &Configuration,
        steps: usize,
        configurations: usize,
        grid: Option<&Grid>,
    ) -> Result<()> {
        let words = |now: &MachineState| now.cells.iter().map(|n| 1 + n.bits() / 64).sum::<u64>();
        self.words += steps as u64 * source.iter().map(words).sum::<u64>();
        self.transitions += steps;
        let largest = &self.constants.largest;
        let ticks = grid.map_or(0.0, |grid| largest.to_f64() / grid.tick.to_f64());
        let excess = if ticks > MOST_CONFIGURATIONS as f64 {
            format!("the constant {largest} alone takes {}", counted(ticks as u64, "state"))
        } else if configurations > MOST_CONFIGURATIONS {
            format!("it has more than {}", counted(MOST_CONFIGURATIONS, "configuration"))
        } else if self.transitions > MOST_TRANSITIONS {
            format!("it has more than {}", counted(MOST_TRANSITIONS, "transition"))
        } else if self.words > MOST_WORDS {
            format!("its steps copy more than {}", counted(MOST_WORDS, "word"))
        } else {
            return Ok(());
        };
        let coarser = grid.map(|grid| format!("{}, ", self.constants.coarsening(grid)));
        Err(Error::Limit(format!(
            "the unfolding of {} is infinite or too large: {excess}\ntry {}smaller constants with \
             --set, or {USE_COVER}",
            self.interpreter.model.name(),
            coarser.unwrap_or_default(),
        )))
    }
}

fn reads_arguments(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Local(_)) || expr.operands().into_iter().any(reads_arguments)
}
