//! Optimistic compatibility: is there an environment in which no component refuses a message?
//!
//! The environment chooses the inputs, but it cannot stop time. Systems are deterministic, so it
//! wins exactly if some run lets time pass for ever without a step that halts.

use distinguo_solvers::reach::{Outcome, TargetId, Witness, solve, tidy};
use distinguo_solvers::{Budget, Number, Term, with_deep_stack};

use super::survival::{Game, Prospect};
use crate::encode::{Encoding, Event, Question};
use crate::error::{Error, Result};
use crate::ids::Id;
use crate::interpreter::{Configuration, Halt};
use crate::model::{ComponentId, InputId, Model, StateId};
use crate::step::{Params, Step};
use crate::verify::{Cause, Ending, Options, Verdict, pick_params, replay};

/// How many combinations of the components' states a system may have.
const MOST_LOCATIONS: usize = 100_000;

/// The answer of [`compatible`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compatibility {
    /// `holds` if some environment keeps every step from failing, however much time passes.
    pub verdict: Verdict,
    /// The value that was picked for each param. The answer holds for these only.
    pub params: Params,
    /// For `holds`, steps after which the environment can wait, or repeat some of them, for ever.
    /// For `violated`, the steps of an environment that only waits, up to the one that fails.
    pub steps: Vec<Step>,
    /// For `violated`, what goes wrong in the last step.
    pub failure: Option<String>,
    /// For `holds`, what the environment must take care of.
    pub rules: Vec<Rule>,
    /// For how many inputs in a state it stayed open whether a rule is due.
    pub undecided_rules: usize,
}

/// What the environment must mind about one input in one state.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Rule {
    /// Each machine with its state; only the first, if it is the one that refuses the input.
    pub states: Vec<(String, String)>,
    /// The input's name.
    pub input: String,
    /// What the input can lead to there.
    pub hazard: Hazard,
    /// It is proved that the input has this hazard with all arguments, data and times.
    pub always: bool,
    /// What goes wrong in the last step of the example.
    pub failure: String,
    /// Steps that send the input in that state, and then wait until a step fails.
    pub example: Vec<Step>,
}

/// How an input can lead to a step that fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Hazard {
    /// The step itself fails: withhold the input.
    Refused,
    /// A later step fails, whatever the environment does next: withhold the input.
    Doomed,
    /// A timeout fails unless the environment sends more inputs in time.
    Urgent,
}

/// Does some environment keep every component from receiving a message that it does not accept?
///
/// ```
/// use distinguo::{Hazard, Model, Options, Settings, Verdict, compatible};
///
/// let text = "
///     machine Panel { input press  output open  initial state On { on press { emit open } } }
///     machine Door { input open  initial state Shut { on open -> Open }  state Open { } }
///     system Lift = Panel -> Door";
/// let answer = compatible(&Model::parse(text, None, &Settings::new())?, &Options::default())?;
/// assert_eq!(answer.verdict, Verdict::Holds);
/// let rule = &answer.rules[0];
/// assert_eq!((&*rule.input, &*rule.states[1].1, rule.hazard), ("press", "Open", Hazard::Refused));
/// # Ok::<(), distinguo::Error>(())
/// ```
pub fn compatible(model: &Model, options: &Options) -> Result<Compatibility> {
    let params = pick_params(model, options)?;
    let (model, budget) = (&model.with_params(&params), &options.budget());
    with_deep_stack(|| {
        let game = Game::new(model, options)?;
        let mut answer = Compatibility {
            verdict: Verdict::Unknown,
            params,
            steps: Vec::new(),
            failure: None,
            rules: Vec::new(),
            undecided_rules: 0,
        };
        match game.prospect(&game.start, budget)? {
            Prospect::Viable(steps) => {
                (answer.verdict, answer.steps) = (Verdict::Holds, steps);
                match Rules::new(&game, budget)? {
                    Some(rules) => rules.list(&mut answer)?,
                    None => answer.undecided_rules = model.first().inputs.len(),
                }
            }
            Prospect::Doomed { silence: (steps, ending), .. } => {
                (answer.verdict, answer.steps) = (Verdict::Violated, steps);
                answer.failure = Some(failure(model, &ending)?);
            }
            Prospect::Unknown => {}
        }
        Ok(answer)
    })
}

fn failure(model: &Model, ending: &Ending) -> Result<String> {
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

struct Rules<'r> {
    game: &'r Game<'r>,
    budget: &'r Budget,
    /// Its one target is that the first machine leaves the step unspecified.
    encoding: Encoding,
    spots: Vec<Spot>,
}

impl<'r> Rules<'r> {
    /// `None` if the budget ran out.
    fn new(game: &'r Game, budget: &'r Budget) -> Result<Option<Self>> {
        let model = game.model;
        let encoding = Question::about(model).encode(budget, |event| {
            matches!(event, Event::Unspecified { component, .. } if component == ComponentId::default())
                .then_some(TargetId(0))
        });
        let Some(encoding) = encoding else { return Ok(None) };
        let mut rules = Self { game, budget, encoding, spots: Vec::new() };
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
        let mut system = self.encoding.system.clone();
        let hits: Vec<_> =
            (0..).map(TargetId).zip(all.iter().map(|states| self.is_in(states))).collect();
        system.actions.iter_mut().for_each(|action| action.hits.clone_from(&hits));
        system.targets = all.len();
        let quarter = self.budget.within(self.budget.remaining() / 4);
        let mut outcomes = solve(&system, &self.game.options.search(&quarter)).outcomes.into_iter();
        all.retain(|_| !matches!(outcomes.next(), Some(Outcome::Unreachable(_))));
        Ok(all)
    }

    fn is_in(&self, states: &[StateId]) -> Term {
        let places = self.encoding.places.iter().zip(states);
        Term::all(places.map(|(place, state)| place.state.equals(&Term::int(state.index() as i64))))
    }

    /// For each spot: a step that fails there, one that does not, and one after which a wait fails.
    fn outcomes(&self) -> Vec<[Outcome; 3]> {
        let mut system = self.encoding.system.clone();
        let (inputs, whole) =
            (self.game.model.first().inputs.len(), self.game.model.components.len());
        let mut last = super::survival::add_variable(&mut system, "last", Some(self.spots.len()));
        let mut lasts = vec![Vec::new(); inputs];
        let refusals: Vec<Term> = system
            .actions
            .iter_mut()
            .map(|action| Term::any(action.hits.drain(..).map(|hit| hit.1)))
            .collect();
        let firsts = self.game.model.first().states.len() * inputs;
        for (number, spot) in self.spots.iter().enumerate() {
            let (here, input) = (self.is_in(&spot.states), spot.input.index());
            let (action, refused) = (&mut system.actions[input], &refusals[input]);
            let (fails, passes) = match number < firsts {
                true => (refused.clone(), refused.not()),
                false => (action.proceeds.not().and(&refused.not()), action.proceeds.clone()),
            };
            action.hits.push((TargetId(3 * number), here.and(&fails)));
            action.hits.push((TargetId(3 * number + 1), here.and(&passes)));
            if let Some(wait) = system
                .actions
                .get_mut(inputs)
                .filter(|_| number >= firsts && spot.states.len() == whole)
            {
                let mark = Term::int(number as i64 + 1);
                wait.hits.push((
                    TargetId(3 * number + 2),
                    last.1.equals(&mark).and(&wait.proceeds.not()),
                ));
                lasts[input].push(here.ite(&mark, &Term::int(0)));
            }
        }
        for (action, marks) in system.actions.iter_mut().zip(lasts) {
            last.1 = Term::sum(marks.into_iter().map(|mark| (1.into(), mark)));
            action.updates.push(last.clone());
        }
        system.targets = 3 * self.spots.len();
        let half = self.budget.within(self.budget.remaining() / 2);
        let mut outcomes = solve(&system, &self.game.options.search(&half)).outcomes;
        let witness = |(target, outcome): (usize, &Outcome)| match outcome {
            Outcome::Reached(witness) if target % 3 != 1 => {
                Some((TargetId(target), witness.clone()))
            }
            _ => None,
        };
        let mut witnesses: Vec<_> = outcomes.iter().enumerate().filter_map(witness).collect();
        tidy(&system, &mut witnesses);
        witnesses
            .into_iter()
            .for_each(|(target, witness)| outcomes[target.0] = Outcome::Reached(witness));
        outcomes.as_chunks().0.to_vec()
    }

    fn list(&self, answer: &mut Compatibility) -> Result<()> {
        let spots: Vec<_> = self.spots.iter().zip(self.outcomes()).collect();
        for location in spots.chunk_by(|a, b| a.0.states == b.0.states) {
            if let Some((rules, undecided)) = self.at(location)? {
                answer.rules.extend(rules);
                answer.undecided_rules += undecided;
            }
        }
        Ok(())
    }

    /// The rules of one combination of states, and how many stay open. `None` if it turns out that
    /// every run through it fails, since the rules for getting there then say it all.
    fn at(&self, location: &[(&Spot, [Outcome; 3])]) -> Result<Option<(Vec<Rule>, usize)>> {
        let (mut rules, mut undecided) = (Vec::new(), 0);
        for (spot, [fails, passes, threatens]) in location {
            let mut is_open =
                matches!(fails, Outcome::Unknown) || matches!(threatens, Outcome::Unknown);
            if let Outcome::Reached(witness) = fails {
                let always = matches!(passes, Outcome::Unreachable(_));
                rules.push(self.rule(spot, Hazard::Refused, always, witness)?);
            }
            if let Outcome::Reached(witness) = threatens {
                let (share, here) =
                    (self.budget.within(self.budget.remaining() / 4), self.is_in(&spot.states));
                let dooms =
                    |input, time: &Number| self.game.always_dooms(input, &here, time, &share);
                let (hazard, always) =
                    match &self.game.prospect(&self.after_last_input(witness)?, &share)? {
                        Prospect::Doomed { within, .. } if dooms(None, within) => return Ok(None),
                        Prospect::Doomed { within, .. } => {
                            (Hazard::Doomed, dooms(Some(spot.input), within))
                        }
                        prospect => {
                            is_open |= matches!(prospect, Prospect::Unknown);
                            (Hazard::Urgent, false)
                        }
                    };
                rules.push(self.rule(spot, hazard, always, witness)?);
            }
            undecided += usize::from(is_open);
        }
        Ok(Some((rules, undecided)))
    }

    fn after_last_input(&self, witness: &Witness) -> Result<Configuration> {
        let mut run = self.encoding.decode(witness);
        while run.stimuli.pop_if(|last| matches!(last, crate::Stimulus::Wait(_))).is_some() {}
        match replay(&Question::about(self.game.model), &run)? {
            (_, Ending::Open(mut configurations)) => Ok(configurations.remove(0)),
            _ => Err(Error::Internal("the interpreter does not confirm a run".into())),
        }
    }

    fn rule(&self, spot: &Spot, hazard: Hazard, always: bool, witness: &Witness) -> Result<Rule> {
        let model = self.game.model;
        let (example, ending) = replay(&Question::about(model), &self.encoding.decode(witness))?;
        let states = model.components.iter().zip(&spot.states);
        Ok(Rule {
            states: states
                .map(|(machine, state)| (machine.name.clone(), machine.states[*state].name.clone()))
                .collect(),
            input: model.first().inputs[spot.input].name.clone(),
            hazard,
            always,
            failure: failure(model, &ending)?,
            example,
        })
    }
}
