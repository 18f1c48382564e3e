//! The client side of the adapter protocol.

use std::time::Duration;

use distinguo_solvers::{Budget, Number};

use super::link::{Link, Silence};
use super::process::Parting;
use super::protocol::{Answer, Request};
use super::{AdapterOptions, Implementation, Trouble};
use crate::step::{Params, Stimulus};

/// An implementation behind its adapter. The adapter starts at the first reset, and again at the
/// first one after trouble. Dropping this ends every process that was started.
pub(crate) struct Adapter {
    args: AdapterOptions,
    job: usize,
    budget: Budget,
    reset_line: String,
    link: Option<Link>,
    /// The last answer was `failed`, which an adapter may not survive.
    shaken: bool,
    times: Vec<Option<Number>>,
}

impl Adapter {
    /// Each reset carries the `params` and `args.time_unit`. When the budget is spent, calls give
    /// [`Trouble::Interrupted`] within a moment.
    pub fn new(args: &AdapterOptions, params: &Params, budget: &Budget) -> Self {
        let reset_line = Request::reset(params.clone(), args.time_unit.as_ref()).line();
        let (args, budget) = (args.clone(), budget.clone());
        Self { args, job: 0, budget, reset_line, link: None, shaken: false, times: Vec::new() }
    }

    /// Numbers one of several adapters that run side by side.
    pub fn for_job(mut self, job: usize) -> Self {
        self.job = job;
        self
    }

    fn open(&self) -> Result<Link, Trouble> {
        let (link, verb) = match &self.args.connect {
            _ if self.budget.is_spent() => return Err(Trouble::Interrupted),
            Some(address) => {
                (Link::connect(address, &self.budget.within(self.args.step_timeout)), "connect to")
            }
            None if let Some(responder) = &self.args.responder => {
                (Link::call(responder.clone()), "call")
            }
            None => (Link::spawn(&self.args, self.job), "start"),
        };
        let adapter = self.args.describe();
        link.map_err(|cause| Trouble::Adapter(format!("cannot {verb} `{adapter}`: {cause}")))
    }

    fn ask(&mut self, request: String, sleep: Duration) -> Result<Answer, Trouble> {
        if self.budget.is_spent() {
            return Err(Trouble::Interrupted);
        }
        let Some(link) = &mut self.link else {
            return Err(Trouble::Adapter("a step needs a reset before it".into()));
        };
        let patience = self.args.step_timeout.saturating_add(sleep);
        let answer = match link.exchange(request.clone(), &self.budget.within(patience)) {
            Ok(line) => {
                tracing::debug!("{request} -> {line}");
                Answer::parse(&line).map(|(answer, times)| {
                    self.times = times;
                    answer
                })
            }
            Err(Silence::Broken(what)) => Err(what),
            Err(Silence::OutOfTime) if self.budget.is_spent() => {
                self.close(false);
                return Err(Trouble::Interrupted);
            }
            Err(Silence::OutOfTime) => Err(format!(
                "hung: no answer within {patience:?}. It must flush each line; \
                 --step-timeout allows more time"
            )),
        };
        self.shaken = matches!(answer, Ok(Answer::Failed(_)));
        answer.map_err(|what| self.give_up(&what, &request))
    }

    fn give_up(&mut self, what: &str, request: &str) -> Trouble {
        let request: String = request.chars().take(200).collect();
        complaint(&format!("{what}\n  the request was {request}"), &self.close(true))
    }

    fn close(&mut self, idle: bool) -> Parting {
        self.link.take().map(|link| link.close(idle, &self.budget)).unwrap_or_default()
    }
}

fn complaint(what: &str, Parting { last_words, .. }: &Parting) -> Trouble {
    let mut message = format!("the adapter {what}");
    if !last_words.is_empty() {
        message += &format!("\n  its last words were:\n    {}", last_words.join("\n    "));
    }
    Trouble::Adapter(message)
}

impl Implementation for Adapter {
    fn reset(&mut self) -> Result<Answer, Trouble> {
        let (fresh, shaken) = (self.link.is_none(), self.shaken);
        if fresh {
            self.link = Some(self.open()?);
        }
        match self.ask(self.reset_line.clone(), Duration::ZERO) {
            Ok(Answer::Failed(_)) | Err(Trouble::Adapter(_)) if shaken && !fresh => {
                self.close(true);
                self.reset()
            }
            answer => {
                self.link.iter_mut().filter(|_| fresh).for_each(Link::note_descendants);
                answer
            }
        }
    }

    fn step(&mut self, stimulus: &Stimulus) -> Result<Answer, Trouble> {
        let sleep = match (stimulus, &self.args.time_unit) {
            (Stimulus::Wait(time), Some(unit)) => unit.duration(time),
            _ => Duration::ZERO,
        };
        self.ask(Request::Step(stimulus.clone()).line(), sleep)
    }

    fn times(&self) -> Vec<Option<Number>> {
        self.times.clone()
    }

    fn finish(&mut self) -> Result<(), Trouble> {
        if self.shaken || self.link.is_none() {
            return Ok(());
        }
        // A connection has no exit status, so only a further request shows that its peer lives.
        if self.args.connect.is_some() {
            return match self.ask(self.reset_line.clone(), Duration::ZERO)? {
                Answer::Outputs(_) => Ok(()),
                failed => Err(self.give_up(&format!("answered {failed}"), "the last reset")),
            };
        }
        let parting = self.close(true);
        match parting.status.filter(|status| !status.success()) {
            Some(status) => {
                Err(complaint(&format!("ended ({status}) after its last answer"), &parting))
            }
            None => Ok(()),
        }
    }
}

impl Drop for Adapter {
    fn drop(&mut self) {
        self.close(true);
    }
}
