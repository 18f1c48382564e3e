//! A model that answers the adapter protocol, on a virtual clock.

use std::io::{self, BufRead, Write};

use distinguo_solvers::{Budget, Number, with_deep_stack};
use serde_json::json;

use super::protocol::{Answer, Request, TimedOutput, read_line};
use crate::error::{Error, Result};
use crate::interpreter::{Configuration, Halt, Interpreter, Reaction};
use crate::model::Model;
use crate::query::{Options, pick_params};
use crate::step::{Message, Params, Stimulus, WireTime, describe_params};
use crate::track::{RandomRun, Rules, Stop, Timed};

/// A model as an implementation, which answers the adapter protocol on a virtual clock.
#[derive(Clone)]
pub struct Simulator<'m> {
    /// The values for params that neither a setting nor a reset gives.
    defaults: Params,
    /// The values that the latest reset gave.
    requested: Params,
    interpreter: Interpreter<'m>,
    /// After a halt, the answer that every step gets until the next reset.
    now: Result<Configuration, Answer>,
    /// Seeds the choices of a model that has some.
    seed: u64,
}

impl<'m> Simulator<'m> {
    /// A param without a value gets a small allowed one, unless a reset gives another. Choices are
    /// made at random, by the seed of the options.
    pub fn new(model: &'m Model, options: &Options) -> Result<Self> {
        let defaults = pick_params(model, options)?;
        let interpreter = Interpreter::new(model, &defaults)?;
        let now = if model.has_choices() { interpreter.blank() } else { interpreter.start()? };
        Ok(Self {
            defaults,
            requested: Params::new(),
            now: Ok(now),
            interpreter,
            seed: options.seed,
        })
    }

    /// The values of the params in words, if some had to be picked.
    pub fn picked(&self) -> Option<String> {
        let is_free =
            self.interpreter.model.in_general().params().any(|param| param.fixed.is_none());
        is_free.then(|| describe_params(&self.defaults))
    }

    /// Answers each request until the input ends.
    pub fn serve(self, requests: impl BufRead, answers: impl Write) -> io::Result<()> {
        let model = self.interpreter.model;
        let Some(chart) = model.first().nested().filter(|it| it.hierarchy.dialect.is_executable())
        else {
            return self.serve_all_sizes(requests, answers);
        };
        // Such a chart takes events that it does not name.
        let open = with_deep_stack(|| model.clone().hearing(chart.catch_alls()))
            .map_err(io::Error::other)?;
        let interpreter = Interpreter::new(&open, &self.defaults).map_err(io::Error::other)?;
        Simulator { interpreter, ..self }.serve_all_sizes(requests, answers)
    }

    fn parse(&self, line: &str) -> serde_json::Result<Request> {
        let mut request = Request::parse(line)?;
        if let Request::Step(Stimulus::Input(message)) = &mut request
            && let Some(name) = self.interpreter.model.first().stand_in(&message.name)
        {
            message.name = name;
        }
        Ok(request)
    }

    fn serve_all_sizes(
        mut self,
        mut requests: impl BufRead,
        mut answers: impl Write,
    ) -> io::Result<()> {
        let seed = self.seed;
        let (model, mut resized) =
            (self.interpreter.model, self.serve_one_size(None, &mut requests, &mut answers)?);
        while let Some(params) = resized {
            let instance = with_deep_stack(|| model.at_size(&params));
            let simulator = |it| Simulator::new(it, &Options { seed, ..Options::default() });
            resized = match instance.as_ref().map(simulator) {
                Ok(Ok(mut simulator)) => {
                    simulator.serve_one_size(Some(params), &mut requests, &mut answers)?
                }
                Ok(Err(ref error)) | Err(&ref error) => {
                    reply(&mut answers, Err(error))?;
                    self.serve_one_size(None, &mut requests, &mut answers)?
                }
            };
        }
        Ok(())
    }

    /// Answers a reset with these params, and then requests. It gives those of a reset that asks for
    /// another size.
    fn serve_one_size(
        &mut self,
        first: Option<Params>,
        requests: &mut impl BufRead,
        answers: &mut impl Write,
    ) -> io::Result<Option<Params>> {
        if self.interpreter.model.has_choices() {
            return self.serve_choices(first, requests, answers);
        }
        first.map(|params| reply(answers, self.reset(params).as_ref())).transpose()?;
        while let Some(line) = read_line(requests)? {
            let answer = match self.parse(&line) {
                Ok(Request::Reset { params, .. })
                    if self.interpreter.model.is_resized_by(&params) =>
                {
                    return Ok(Some(params));
                }
                Ok(Request::Reset { params, .. }) => self.reset(params),
                Ok(Request::Step(stimulus)) => self.step(&stimulus),
                Err(cause) => Err(not_a_request(&cause)),
            };
            reply(answers, answer.as_ref())?;
        }
        Ok(None)
    }

    /// The same for a model with choices. Its random numbers go on from one test to the next.
    fn serve_choices(
        &mut self,
        mut reset: Option<Params>,
        requests: &mut impl BufRead,
        answers: &mut impl Write,
    ) -> io::Result<Option<Params>> {
        let (model, mut seeds) = (self.interpreter.model, fastrand::Rng::with_seed(self.seed));
        loop {
            let params = self
                .defaults
                .clone()
                .into_iter()
                .chain(reset.iter().flat_map(Params::clone))
                .collect();
            let rules = match Rules::new(model, &params, seeds.u64(..), &Budget::unlimited()) {
                Ok(rules) => rules,
                Err(error) if reset.take().is_some() => {
                    reply(answers, Err(&error))?;
                    continue;
                }
                Err(error) => return Err(io::Error::other(error)),
            };
            let start = RandomRun::start(&rules);
            let outputs = start.as_ref().map(|it| it.1.clone()).map_err(Stop::clone);
            reset.take().map(|_| self.reply_timed(&rules, outputs, None, answers)).transpose()?;
            let mut run = start.map(|it| it.0);
            while reset.is_none() {
                let Some(line) = read_line(requests)? else { return Ok(None) };
                match self.parse(&line) {
                    Ok(Request::Reset { params, .. }) if model.is_resized_by(&params) => {
                        return Ok(Some(params));
                    }
                    Ok(Request::Reset { params, .. }) => reset = Some(params),
                    Ok(Request::Step(stimulus)) => {
                        let began =
                            stimulus.time().and(run.as_ref().ok()).map(|run| run.now.clone());
                        let outputs = run
                            .as_mut()
                            .map_err(|stop| stop.clone())
                            .and_then(|run| run.step(&stimulus));
                        run = outputs.as_ref().map_err(Stop::clone).and(run);
                        self.reply_timed(&rules, outputs, began, answers)?;
                    }
                    Err(cause) => reply(answers, Err(&not_a_request(&cause)))?,
                }
            }
        }
    }

    /// The outputs of a wait that `began` at some instant say when they came.
    fn reply_timed(
        &mut self,
        rules: &Rules,
        outputs: Result<Timed, Stop>,
        began: Option<Number>,
        answers: &mut impl Write,
    ) -> io::Result<()> {
        let timed = |(message, instant): (Message, Number)| TimedOutput {
            message,
            at: began.as_ref().map(|began| WireTime(&instant - began)),
        };
        let answer = match outputs {
            Ok(outputs) => {
                return write_line(
                    answers,
                    &json!({ "outputs": Vec::from_iter(outputs.into_iter().map(timed)) }),
                );
            }
            Err(Stop::Unspecified) => Ok(Answer::Outputs(None)),
            Err(Stop::Fault(fault)) => self.halt(&Halt::Fault(fault)),
            Err(Stop::Impossible) => Ok(Answer::Failed(rules.error(Stop::Impossible).to_string())),
            Err(limit) => Err(rules.error(limit)),
        };
        reply(answers, answer.as_ref())
    }

    fn reset(&mut self, requested: Params) -> Result<Answer> {
        if requested != self.requested {
            let mut params = self.defaults.clone();
            params.extend(requested.clone());
            self.interpreter = Interpreter::new(self.interpreter.model, &params)?;
            self.requested = requested;
        }
        let (configuration, reaction) = self.interpreter.initialise();
        self.now = Ok(configuration);
        self.answer(&reaction)
    }

    fn step(&mut self, stimulus: &Stimulus) -> Result<Answer> {
        let reaction = match &mut self.now {
            Ok(configuration) => self.interpreter.step(configuration, stimulus),
            Err(answer) => return Ok(answer.clone()),
        };
        self.answer(&reaction)
    }

    fn answer(&mut self, reaction: &Reaction) -> Result<Answer> {
        match &reaction.halt {
            None => Ok(Answer::Outputs(self.interpreter.outputs(reaction))),
            Some(halt) => self.halt(halt),
        }
    }

    /// A fault of the model is the crash of the implementation that it stands for.
    fn halt(&mut self, halt: &Halt) -> Result<Answer> {
        let answer = match halt {
            Halt::Fault(fault) => {
                let source = &self.interpreter.model.components[fault.component].source;
                let (file, line) = (source.file(fault.span), source.line(fault.span));
                Answer::Failed(format!("{file}:{line}: {}", fault.message))
            }
            Halt::Unspecified { .. } | Halt::Limit(_) => Answer::Outputs(None),
        };
        self.now = Err(answer.clone());
        if let Halt::Limit(_) = halt { Err(self.interpreter.error(halt)) } else { Ok(answer) }
    }
}

fn reply(answers: &mut impl Write, answer: Result<&Answer, &Error>) -> io::Result<()> {
    write_line(answers, &answer.map_or_else(|e| json!({ "error": e.to_string() }), |a| json!(a)))
}

fn not_a_request(cause: &serde_json::Error) -> Error {
    Error::Usage(format!("this is not a request: {cause}"))
}

fn write_line(answers: &mut impl Write, answer: &serde_json::Value) -> io::Result<()> {
    answers.write_all(format!("{answer}\n").as_bytes())?;
    answers.flush()
}
