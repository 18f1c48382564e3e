//! What the environment must mind about each input in each combination of states.

use distinguo_solvers::{Budget, Number, Term};

use super::answer::{Compatibility, Hazard, Rule};
use super::viability::{Game, Prospect};
use crate::error::{Error, Result};
use crate::ids::Id;
use crate::interpreter::{Configuration, Halt};
use crate::model::{InputId, Model, StateId};
use crate::query::{ActionKind, Answer, Answers, Cause, Ending, Event, Query, Question, Trace};

/// How many combinations of the components' states a system may have.
const MOST_LOCATIONS: usize = 100_000;

pub(super) fn failure(model: &Model, ending: &Ending) -> Result<String> {
    match ending {
        Ending::Unspecified(Halt::Unspecified { component, state, trigger }) => {
            let machine = &model.components[*component];
            let (name, state) = (&machine.name, &machine.states[*state].name);
            Ok(match trigger {
                Some(trigger) => format!(
                    "{name} does not accept `{}` in {state}",
                    machine.trigger_name(*trigger)
                ),
                None => format!("{name} is sent a message that fits none of its inputs"),
            })
        }
        Ending::Violation(Cause::Fault { machine, line, message, .. }, _) => {
            Ok(format!("{machine} is at fault on line {line}: {message}"))
        }
        _ => Err(Error::Internal("the interpreter does not confirm a failing step".into())),
    }
}

/// An input, and the states of the first few components.
#[derive(Clone)]
struct Spot {
    states: Vec<StateId>,
    input: InputId,
}

/// What can come of a spot.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Outcome {
    Fails,
    Passes,
    /// It passes, and a wait fails before the next input.
    Threatens,
}

pub(super) struct Rules<'r> {
    game: &'r Game<'r>,
    budget: &'r Budget,
    /// Its one target is that the first machine leaves the step unspecified.
    refusals: Query<()>,
    spots: Vec<Spot>,
}

impl<'r> Rules<'r> {
    /// `None` if the budget ran out.
    pub fn new(game: &'r Game, budget: &'r Budget) -> Result<Option<Self>> {
        let model = game.model;
        let watch = |event| {
            matches!(event, Event::Unspecified { component, .. } if component.index() == 0)
                .then_some(())
        };
        let Some(refusals) = Query::new(&Question::about(model), [], budget, watch) else {
            return Ok(None);
        };
        let mut rules = Self { game, budget, refusals, spots: Vec::new() };
        let firsts = model.first().states.ids().map(|state| vec![state]);
        let locations: Vec<Vec<StateId>> = firsts.chain(rules.locations()?).collect();
        for states in locations {
            let spot = |input| Spot { states: states.clone(), input };
            rules.spots.extend(model.first().inputs.ids().map(spot));
        }
        Ok(Some(rules))
    }

    /// The combinations of states that are not proved to be out of reach.
    fn locations(&self) -> Result<Vec<Vec<StateId>>> {
        let mut all = vec![Vec::new()];
        for machine in self.game.model.components.iter() {
            if all.len() * machine.states.len() > MOST_LOCATIONS {
                let limit =
                    format!("the system has more than {MOST_LOCATIONS} combinations of states");
                return Err(Error::Limit(limit));
            }
            let longer = |states: &Vec<StateId>| {
                machine
                    .states
                    .ids()
                    .map(|state| [&states[..], &[state]].concat())
                    .collect::<Vec<_>>()
            };
            all = all.iter().flat_map(longer).collect();
        }
        let places: Vec<Term> = all.iter().map(|states| self.is_in(states)).collect();
        let query = self.refusals.retarget(0..all.len(), |step| {
            if step.kind != ActionKind::Start {
                places.iter().enumerate().for_each(|(at, here)| step.reach(at, here.clone()));
            }
        });
        let answers = query.solve(&self.game.options.effort(&self.share(4)));
        let possible =
            all.into_iter().enumerate().filter(|it| answers.of(&it.0) != Answer::Unreachable);
        Ok(possible.map(|(_, states)| states).collect())
    }

    fn share(&self, parts: u32) -> Budget {
        self.budget.within(self.budget.remaining() / parts)
    }

    fn is_in(&self, states: &[StateId]) -> Term {
        let components = self.game.model.components.ids();
        Term::all(components.zip(states).map(|(of, state)| self.refusals.is_in(of, *state)))
    }

    /// Each outcome of each spot. The first spots are about the first machine's own refusals.
    fn outcomes(&self) -> Answers<(usize, Outcome)> {
        let (first, mut query) = (self.game.model.first(), self.refusals.clone());
        let firsts = first.states.len() * first.inputs.len();
        // The spot of the last input, counted from 1.
        let (last, mark) =
            (query.ghost("last", self.spots.len()), |at: usize| Term::int(at as i64 + 1));
        let all = (0..self.spots.len()).flat_map(|at| {
            [Outcome::Fails, Outcome::Passes, Outcome::Threatens].map(|it| (at, it))
        });
        let query = query.retarget(all, |step| {
            let (refused, completes, mut marks) = (step.reaches(&()), step.completes(), Vec::new());
            for (at, spot) in self.spots.iter().enumerate() {
                if step.kind == ActionKind::Wait && at >= firsts {
                    step.reach(
                        (at, Outcome::Threatens),
                        step.get(&last).equals(&mark(at)).and(&completes.not()),
                    );
                } else if step.kind == ActionKind::Input(spot.input) {
                    let (fails, passes) = match at < firsts {
                        true => (refused.clone(), refused.not()),
                        false => (completes.not().and(&refused.not()), completes.clone()),
                    };
                    let here = self.is_in(&spot.states);
                    step.reach((at, Outcome::Fails), here.and(&fails));
                    step.reach((at, Outcome::Passes), here.and(&passes));
                    marks.extend(
                        (at >= firsts).then(|| (1.into(), here.ite(&mark(at), &Term::int(0)))),
                    );
                }
            }
            if matches!(step.kind, ActionKind::Input(_)) {
                step.set(&last, Term::sum(marks));
            }
        });
        let mut answers = query.solve(&self.game.options.effort(&self.share(2)));
        answers.tidy(
            (0..self.spots.len()).flat_map(|at| [(at, Outcome::Fails), (at, Outcome::Threatens)]),
        );
        answers
    }

    pub fn list(&self, answer: &mut Compatibility) -> Result<()> {
        let (answers, spots) = (self.outcomes(), Vec::from_iter(self.spots.iter().enumerate()));
        for location in spots.chunk_by(|a, b| a.1.states == b.1.states) {
            if let Some((rules, undecided)) = self.at(location, &answers)? {
                answer.rules.extend(rules);
                answer.undecided_rules += undecided;
            }
        }
        Ok(())
    }

    /// The rules of one combination of states, and how many stay open. `None` if it turns out that
    /// every run through it fails, since the rules for getting there then say it all.
    fn at(
        &self,
        location: &[(usize, &Spot)],
        answers: &Answers<(usize, Outcome)>,
    ) -> Result<Option<(Vec<Rule>, usize)>> {
        let (mut rules, mut undecided) = (Vec::new(), 0);
        for &(at, spot) in location {
            let [fails, passes, threatens] =
                [Outcome::Fails, Outcome::Passes, Outcome::Threatens].map(|it| (at, it));
            let mut is_open = answers.of(&fails).is_open() || answers.of(&threatens).is_open();
            if let Some(trace) = answers.trace(&fails)? {
                let always = answers.of(&passes) == Answer::Unreachable;
                rules.push(self.rule(spot, Hazard::Refused, always, trace)?);
            }
            if let Some(trace) = answers.trace(&threatens)? {
                let (share, here) = (self.share(4), self.is_in(&spot.states));
                let dooms =
                    |input, time: &Number| self.game.always_dooms(input, &here, time, &share);
                let (hazard, always) =
                    match &self.game.prospect(&self.after_last_input(&trace)?, &share)? {
                        Prospect::Doomed { within, .. } if dooms(None, within) => return Ok(None),
                        Prospect::Doomed { within, .. } => {
                            (Hazard::Doomed, dooms(Some(spot.input), within))
                        }
                        prospect => {
                            is_open |= matches!(prospect, Prospect::Unknown);
                            (Hazard::Urgent, false)
                        }
                    };
                rules.push(self.rule(spot, hazard, always, trace)?);
            }
            undecided += usize::from(is_open);
        }
        Ok(Some((rules, undecided)))
    }

    fn after_last_input(&self, trace: &Trace) -> Result<Configuration> {
        let mut run = trace.run.clone();
        while run.stimuli.pop_if(|last| last.time().is_some()).is_some() {}
        match Trace::new(&Question::about(self.game.model), run)?.ending {
            Ending::Open(mut configurations) => Ok(configurations.remove(0)),
            _ => Err(Error::Internal("the interpreter does not confirm a run".into())),
        }
    }

    fn rule(&self, spot: &Spot, hazard: Hazard, always: bool, trace: Trace) -> Result<Rule> {
        let model = self.game.model;
        let states = model.components.iter().zip(&spot.states).filter(|it| it.0.is_written());
        Ok(Rule {
            states: states
                .map(|(machine, state)| (machine.name.clone(), machine.states[*state].name.clone()))
                .collect(),
            input: model.first().inputs[spot.input].name.clone(),
            hazard,
            always,
            failure: failure(model, &trace.ending)?,
            example: trace.steps,
        })
    }
}
