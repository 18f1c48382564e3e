//! Can the environment let time pass for ever without a step that fails?
//!
//! Both answers come from reachability. It can if waiting alone never fails, from the start or
//! after some run, or if a run returns to a configuration after time has passed. It cannot if no
//! run lasts longer than some time.

use distinguo_solvers::reach::{
    Action, Outcome, Role, System, TargetId, Variable, Witness, solve, tidy,
};
use distinguo_solvers::{Budget, Number, Sort, Term};

use crate::encode::{Encoding, Question, Run};
use crate::error::{Error, Result};
use crate::ids::Id;
use crate::interpreter::{Configuration, Interpreter};
use crate::model::{InputId, Model};
use crate::step::{Params, Step, Stimulus};
use crate::verify::{Ending, Options, replay};

/// The first round of the search for a cycle. Each later attempt gets one more.
const FIRST_ROUNDS: u32 = 6;

pub(super) enum Prospect {
    /// After these steps the environment can wait, or repeat some of them, for ever.
    Viable(Vec<Step>),
    Doomed {
        /// No run lasts this long.
        within: Number,
        /// What happens if the environment only waits.
        silence: (Vec<Step>, Ending),
    },
    Unknown,
}

pub(super) struct Game<'g> {
    /// All its params are fixed.
    pub model: &'g Model,
    pub options: &'g Options,
    pub start: Configuration,
}

/// Adds a variable that starts at 0: an integer up to `last`, or else a clock.
pub(super) fn add_variable(system: &mut System, name: &str, last: Option<usize>) -> (usize, Term) {
    let (sort, role) =
        if last.is_some() { (Sort::Int, Role::Scalar) } else { (Sort::Real, Role::Clock) };
    let (term, at) = (Term::var(&format!("#{name}"), sort), system.variables.len());
    let range = last.map(|last| (Number::ZERO, (last as i64).into()));
    system.variables.push(Variable { term: term.clone(), range, role });
    system.start.updates.push((at, Term::number(Number::ZERO, sort)));
    (at, term)
}

impl<'g> Game<'g> {
    pub fn new(model: &'g Model, options: &'g Options) -> Result<Self> {
        Ok(Self { model, options, start: Interpreter::new(model, &Params::new())?.start()? })
    }

    pub fn prospect(&self, from: &Configuration, budget: &Budget) -> Result<Prospect> {
        let question = self.question(from);
        let silence = match self.silence(from, budget) {
            Silence::Safe => return Ok(Prospect::Viable(Vec::new())),
            Silence::Fails(run) => Some(replay(&question, &run)?),
            Silence::Unknown => None,
        };
        let Some(encoding) = question.encode(budget, |_| None) else {
            return Ok(Prospect::Unknown);
        };
        let waited = silence.iter().flat_map(|silence| &silence.0).map(|step| &step.stimulus);
        let mut horizon = duration(waited).max(Number::ONE);
        for rounds in (FIRST_ROUNDS..).take_while(|_| !budget.is_spent()) {
            let share = budget.within(budget.remaining() / 3);
            match self.reach(&self.lasting(&encoding, None, &horizon), rounds + 4, &share) {
                Outcome::Unreachable(_) => {
                    let doomed = |silence| Prospect::Doomed { within: horizon, silence };
                    return Ok(silence.map_or(Prospect::Unknown, doomed));
                }
                Outcome::Reached(witness) => {
                    horizon = &horizon * &4.into();
                    if let (steps, Ending::Open(end)) =
                        replay(&question, &encoding.decode(&witness))?
                        && matches!(self.silence(&end[0], &share), Silence::Safe)
                    {
                        return Ok(Prospect::Viable(steps));
                    }
                }
                Outcome::Unknown => {}
            }
            if let Outcome::Reached(witness) = self.reach(&self.cycling(&encoding), rounds, &share)
            {
                return self.confirm_cycle(from, &encoding, &witness).map(Prospect::Viable);
            }
        }
        Ok(Prospect::Unknown)
    }

    /// Whether it is proved that no run lasts `time` longer, after a step from where `here` holds:
    /// one that sends the input, or with `None` any.
    pub fn always_dooms(
        &self,
        input: Option<InputId>,
        here: &Term,
        time: &Number,
        budget: &Budget,
    ) -> bool {
        let Some(encoding) = Question::about(self.model).encode(budget, |_| None) else {
            return false;
        };
        let system = self.lasting(&encoding, Some((input, here)), &(time * &16.into()));
        matches!(self.reach(&system, FIRST_ROUNDS + 4, budget), Outcome::Unreachable(_))
    }

    fn question<'q>(&'q self, from: &'q Configuration) -> Question<'q> {
        Question { from: std::slice::from_ref(from), ..Question::about(self.model) }
    }

    fn reach(&self, system: &System, rounds: u32, budget: &Budget) -> Outcome {
        let mut search = self.options.search(budget);
        search.rounds = rounds;
        match solve(system, &search).outcomes.remove(0) {
            Outcome::Reached(witness) => {
                let mut witnesses = [(TargetId(0), witness)];
                tidy(system, &mut witnesses);
                let [(_, witness)] = witnesses;
                Outcome::Reached(witness)
            }
            outcome => outcome,
        }
    }

    /// The position of the wait among the actions. An untimed model has no action there.
    fn wait(&self) -> usize {
        self.model.first().inputs.len()
    }

    fn silence(&self, from: &Configuration, budget: &Budget) -> Silence {
        if !self.model.is_timed() {
            return Silence::Safe;
        }
        let Some(mut encoding) = self.question(from).encode(budget, |_| None) else {
            return Silence::Unknown;
        };
        let (inputs, wait) = encoding.system.actions.split_at_mut(self.wait());
        inputs.iter_mut().for_each(|action| action.allowed = Term::bool(false));
        wait[0].hits = vec![(TargetId(0), wait[0].proceeds.not())];
        encoding.system.targets = 1;
        match self.reach(&encoding.system, u32::MAX, &budget.within(budget.remaining() / 3)) {
            Outcome::Unreachable(_) => Silence::Safe,
            Outcome::Reached(witness) => Silence::Fails(encoding.decode(&witness)),
            Outcome::Unknown => Silence::Unknown,
        }
    }

    /// The target is a wait that succeeds at least `time` after the start, or after the first
    /// step from where the formula holds, if one is given with the input that the step must send.
    fn lasting(
        &self,
        encoding: &Encoding,
        after: Option<(Option<InputId>, &Term)>,
        time: &Number,
    ) -> System {
        let mut system = System { targets: 1, ..encoding.system.clone() };
        let (at, elapsed) = add_variable(&mut system, "elapsed", None);
        let mut counts = Term::bool(true);
        if let Some((input, here)) = after {
            let (at, sent) = add_variable(&mut system, "sent", Some(1));
            for (position, action) in system.actions.iter_mut().enumerate() {
                if input.is_none_or(|input| input.index() == position) {
                    action.updates.push((at, here.ite(&Term::int(1), &sent)));
                }
            }
            counts = sent.equals(&Term::int(1));
        }
        let wait = &mut system.actions[self.wait()];
        let later = counts.ite(&(&elapsed + &wait.inputs[0].term), &elapsed);
        let lasts = later.ge(&Term::number(time.clone(), Sort::Real));
        wait.hits = vec![(TargetId(0), lasts.and(&wait.proceeds))];
        wait.updates.push((at, later));
        system
    }

    /// The target is a configuration that was met before some wait. One more action saves the
    /// configuration, and a last one compares it. Variables that only reach outputs are left out.
    fn cycling(&self, encoding: &Encoding) -> System {
        let mut system = System { targets: 1, ..encoding.system.reduced() };
        let idle = Action {
            inputs: Vec::new(),
            allowed: Term::bool(true),
            proceeds: Term::bool(true),
            updates: Vec::new(),
            hits: Vec::new(),
            counts: true,
        };
        let (mut save, mut same) = (idle.clone(), Vec::new());
        for position in 0..system.variables.len() {
            let Variable { term, range, .. } = system.variables[position].clone();
            let (at, copy) =
                (system.variables.len(), Term::var(&format!("#saved{position}"), term.sort()));
            let first = range.as_ref().map_or(Number::ZERO, |range| range.0.clone());
            system.start.updates.push((at, Term::number(first, term.sort())));
            system.variables.push(Variable { term: copy.clone(), range, role: Role::Scalar });
            same.push(copy.equals(&term));
            save.updates.push((at, term));
        }
        // 1 once a configuration is saved, and 2 once time has passed since.
        let (at, phase) = add_variable(&mut system, "phase", Some(2));
        save.updates.push((at, Term::int(1)));
        let waited = phase.equals(&Term::int(0)).ite(&phase, &Term::int(2));
        system.actions[self.wait()].updates.push((at, waited));
        same.push(phase.equals(&Term::int(2)));
        let compare = Action { hits: vec![(TargetId(0), Term::all(same))], ..idle };
        system.actions.extend([save, compare]);
        system
    }

    /// The steps up to the end of the cycle, once the interpreter has gone round it three times.
    fn confirm_cycle(
        &self,
        from: &Configuration,
        encoding: &Encoding,
        witness: &Witness,
    ) -> Result<Vec<Step>> {
        let (save, inputs) = (encoding.system.actions.len() + 1, &self.model.first().inputs);
        let (mut stimuli, mut saved) = (Vec::new(), 0);
        for step in &witness.moves()[1..] {
            match inputs.get(step.action - 1) {
                Some(input) => stimuli.push(Stimulus::Input(input.message(&step.inputs))),
                None if step.action < save => stimuli.push(Stimulus::Wait(step.inputs[0].clone())),
                None if step.action == save => saved = stimuli.len(),
                None => {}
            }
        }
        let cycle = &stimuli[saved..];
        let replayed = |stimuli| {
            replay(&self.question(from), &Run { params: Params::new(), stimuli, shortest: false })
        };
        match replayed([&stimuli, cycle, cycle].concat())? {
            (_, Ending::Open(_)) if !duration(cycle.iter()).is_zero() => {
                Ok(replayed(stimuli.clone())?.0)
            }
            _ => Err(Error::Internal("the interpreter does not confirm a cycle".into())),
        }
    }
}

/// What happens if the environment only waits.
enum Silence {
    Safe,
    Fails(Run),
    Unknown,
}

fn duration<'s>(stimuli: impl Iterator<Item = &'s Stimulus>) -> Number {
    stimuli.fold(Number::ZERO, |sum, stimulus| match stimulus {
        Stimulus::Wait(time) => &sum + time,
        Stimulus::Input(_) => sum,
    })
}
