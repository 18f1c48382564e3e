//! Random runs of an implementation, until its specification does not allow one.
//!
//! They find violations that spurious witnesses hide, as when the specification has chosen a value
//! long before it shows. The tracker needs no guess of that value.

use distinguo_solvers::{Budget, Number};
use fastrand::Rng;

use crate::error::Result;
use crate::interpreter::{
    Configuration, Halt, Interpreter, NOT_A_CHOICE, Reaction, Script, repeating,
};
use crate::model::{Model, Trigger};
use crate::query::Run;
use crate::step::{Message, Params, Stimulus};
use crate::track::{Planner, Rules, Tracker, Window};

const WALKS: usize = 2_000;
const LONGEST: usize = 60;
/// How often the choices of a step are drawn until the model has them.
const DRAWS: usize = 40;

struct Walker<'w> {
    rules: &'w Rules<'w>,
    implementation: Interpreter<'w>,
    params: &'w Params,
    random: Rng,
}

/// The shortest that was met, which the caller has to confirm.
pub(super) fn violation(
    [specification, implementation]: [&Model; 2],
    params: &Params,
    seed: u64,
    budget: &Budget,
) -> Result<Option<Run>> {
    let rules = &Rules::new(specification, params, seed, budget)?;
    let mut walker = Walker {
        rules,
        implementation: Interpreter::new(implementation, params)?,
        params,
        random: Rng::with_seed(seed),
    };
    let mut best: Option<Run> = None;
    for _ in (0..WALKS).take_while(|_| !budget.is_spent()) {
        best = walker
            .walk(best.as_ref().map_or(LONGEST, |it| it.stimuli.len().saturating_sub(1)))
            .or(best);
    }
    Ok(best)
}

impl Walker<'_> {
    fn walk(&mut self, longest: usize) -> Option<Run> {
        let (mut run, mut time) =
            (Run { params: self.params.clone(), ..Run::default() }, Number::ZERO);
        let (mut tracker, mut before, mut stimulus) = (
            Tracker::start(self.rules, &Window::default()).ok()?,
            self.implementation.blank(),
            None,
        );
        loop {
            if let Some((now, reaction)) = self.take(&before, stimulus.as_ref()) {
                match &stimulus {
                    Some(Stimulus::Input(input)) => {
                        tracker = tracker.input(input, &Window::at(time.clone())).ok()?
                    }
                    Some(Stimulus::Wait(wait)) => time = &time + wait,
                    _ => {}
                }
                let instant = Window::at(time.clone());
                for output in self.implementation.messages(&reaction.outputs) {
                    tracker = tracker.output(&output, &instant).ok()?;
                }
                (tracker, before) = (tracker.silence(&instant, false).ok()?, now);
                run.stimuli.extend(stimulus);
                run.scripts.push(repeating(&reaction.choices.picks));
                if tracker.is_empty() || reaction.halt.is_some() {
                    return Some(run);
                }
            } else if !matches!(stimulus, Some(Stimulus::Action(_))) {
                return None;
            }
            (run.stimuli.len() < longest).then_some(())?;
            let planner =
                Planner { tracker: &tracker, now: time.clone(), arrival: Window::at(time.clone()) };
            stimulus = Some(
                match self
                    .action()
                    .map(Stimulus::Action)
                    .or_else(|| planner.wander(planner.chance(3)))?
                {
                    Stimulus::Wait(wait) => Stimulus::Wait(
                        self.implementation.next_timeout(&before).into_iter().fold(wait, Ord::min),
                    ),
                    other => other,
                },
            );
        }
    }

    /// Now and then, one of the implementation's actions, which may not be enabled.
    fn action(&mut self) -> Option<Message> {
        let model = self.implementation.model;
        let all = model
            .components
            .iter()
            .flat_map(|machine| machine.actions.ids().map(move |id| (machine, id)));
        let (machine, id) =
            self.random.choice(Vec::from_iter(all)).filter(|_| self.random.u8(0..3) == 0)?;
        let cells = Vec::from_iter(machine.actions[id].cells().map(|ty| self.rules.draw(ty)));
        Some(Message {
            name: model.action_name(machine, id),
            ..machine.actions[id].message(&cells)
        })
    }

    fn take(
        &self,
        before: &Configuration,
        stimulus: Option<&Stimulus>,
    ) -> Option<(Configuration, Reaction)> {
        let mut script = Script::new();
        for _ in 0..DRAWS {
            let (now, reaction) = loop {
                let (now, reaction) =
                    self.implementation.take_choosing(before, stimulus, script.clone());
                let Some(ty) = &reaction.choices.wanted else { break (now, reaction) };
                script.push((None, self.rules.draw(ty)));
            };
            match &reaction.halt {
                Some(halt) if *halt == NOT_A_CHOICE || reaction.choices.refusal.is_some() => {
                    _ = script.pop()
                }
                Some(
                    Halt::Limit(_) | Halt::Unspecified { trigger: Some(Trigger::Action(_)), .. },
                ) => return None,
                _ => return Some((now, reaction)),
            }
        }
        None
    }
}
