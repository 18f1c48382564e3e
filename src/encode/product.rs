//! The actions of one model, or of two that take the same steps side by side.

use std::collections::BTreeMap;

use distinguo_solvers::reach::{Action, Role, System, TargetId, Variable};
use distinguo_solvers::{Budget, Substitution, Term};
use rustc_hash::FxHashMap;

use super::answer::Answer;
use super::data::{has_distinct_keys, holds_distinct_keys};
use super::executor::{Executor, Instance, Watch};
use super::frame::Frame;
use super::layout::{Layout, variable};
use super::live_variables::live_variables;
use super::store::Place;
use super::subsets::Slots;
use super::vocabulary::Vocabulary;
use super::{ActionKind, Encoding, Event, Question, Relation, Side, params};
use crate::ids::{Id, IdVec};
use crate::model::{
    ActionId, ComponentId, InputId, Machine, Model, ParamId, Signature, Type, VarId,
};

const SIDES: [Side; 2] = [Side::First, Side::Second];

struct Product<'p> {
    question: &'p Question<'p>,
    variables: &'p [Variable],
    sides: &'p [Vec<Instance<'p>>],
    slots: Option<Slots>,
    /// The types of the choices of each action so far.
    choices: Vec<Vec<Type>>,
    vocabulary: Vocabulary,
    watch: Watch<'p>,
    budget: &'p Budget,
}

impl Question<'_> {
    /// `watch` says which target an event reaches, if any. It is not asked about events that are
    /// plainly impossible. `None` if the budget ran out, and for a specification with choices that
    /// has no [`Question::subsets`] to follow them.
    pub fn encode(&self, budget: &Budget, watch: Watch) -> Option<Encoding> {
        if self.second.is_some() && self.subsets.is_none() && self.first.has_choices() {
            return None;
        }
        let encoding = encode(self, Some(&alphabet(self)), watch, budget);
        // A spent budget stays spent, so nothing was skipped if it is not spent now.
        (!budget.is_spent()).then_some(encoding)
    }

    /// The start alone, which says what params are allowed.
    pub fn encode_start(&self) -> Encoding {
        encode(self, None, &mut |_| None, &Budget::unlimited())
    }
}

/// One kind of step.
enum Letter<'q> {
    Input(&'q Signature),
    Wait,
    /// An action of the last model, under its name in traces.
    Own(ComponentId, ActionId, Signature),
}

fn encode(
    question: &Question,
    alphabet: Option<&[Letter]>,
    watch: Watch,
    budget: &Budget,
) -> Encoding {
    let letters = alphabet.unwrap_or_default();
    let (free, fixed) = params::gather(question.models());
    let mut variables: Vec<Variable> = free.iter().map(params::FreeParam::variable).collect();
    let (mut sides, mut allowed, mut ends) = (Vec::new(), Vec::new(), Vec::new());
    for (side, model) in SIDES.into_iter().zip(question.models()) {
        let mut instances = Vec::new();
        for (id, machine) in model.components.entries() {
            let values = machine.params.iter().map(|param| params::value(param, &free, &fixed));
            let (params, fits): (Vec<Term>, Vec<Term>) = values.unzip();
            allowed.extend(fits);
            let mut probes: FxHashMap<_, Vec<_>> = FxHashMap::default();
            let own = question.probes.iter().enumerate().filter(|(_, p)| (p.0, p.1) == (side, id));
            let mut live = live_variables(machine, own.clone().map(|(_, (.., probe))| probe));
            // A lemma may read any variable.
            live.iter_mut()
                .filter(|_| !question.lemmas.is_empty())
                .for_each(|live| live.fill(true));
            for (index, (.., probe)) in own {
                probes
                    .entry((probe.state, probe.trigger))
                    .or_default()
                    .push((index, &probe.condition));
            }
            let inputs =
                machine.inputs.entries().map(|(id, input)| (input.name.as_str(), id)).collect();
            let layout = Layout::new(machine, &machine.name, &mut variables);
            instances.push(Instance {
                id,
                machine,
                layout,
                live,
                params: params.into_iter().collect(),
                inputs,
                probes,
                slack: FxHashMap::default(),
            });
        }
        sides.push(instances);
        ends.push(variables.len());
    }
    let slots = question.subsets.map(|subsets| {
        let (own, others) = sides.split_at_mut(1);
        Slots::new(
            subsets,
            [&mut own[0], &mut others[0]],
            (free.len()..ends[0]).collect(),
            &mut variables,
        )
    });
    let mut targets = 0;
    let watch = &mut |event| watch(event).inspect(|target| targets = targets.max(target.0 + 1));
    let mut product = Product {
        question,
        variables: &variables,
        sides: &sides,
        slots,
        choices: Vec::new(),
        vocabulary: Vocabulary::new(question.models()),
        watch,
        budget,
    };
    let (conditions, invariants) = product.assumptions();
    allowed.extend(conditions);
    let chosen = free.iter().map(params::FreeParam::input).collect();
    let start = product.start(chosen, &Term::all(allowed.clone()), alphabet.is_some());
    let actions = letters.iter().enumerate().map(|(number, letter)| match letter {
        Letter::Input(signature) => {
            product.input(number, signature, &|executor, cells| executor.input(signature, cells))
        }
        Letter::Wait => product.wait(),
        Letter::Own(of, action, signature) => {
            let last = SIDES[sides.len() - 1];
            let take = |executor: &mut Executor, cells: &[Term]| {
                if executor.side == last {
                    executor.action(*of, *action, cells)
                }
            };
            Action { counts: false, ..product.input(number, signature, &take) }
        }
    });
    let actions = actions.collect();
    let (lengths, choices) = (product.lengths(), std::mem::take(&mut product.choices));
    let lemmas = question.lemmas.iter().map(|lemma| {
        let params = lemma.params.iter().map(|param| params::value(param, &free, &fixed).0);
        product.lemma(lemma, params.collect())
    });
    let lemmas = lemmas.collect();
    let timeouts = SIDES[..sides.len()].iter().map(|side| product.executor(*side).timeouts());
    let of_first = |at: fn(&Layout) -> usize| {
        sides[0].iter().map(|instance| variables[at(&instance.layout)].term.clone()).collect()
    };
    let (timeouts, states, clocks) =
        (timeouts.collect(), of_first(|it| it.state), of_first(|it| it.clock));
    let texts = std::mem::take(&mut product.vocabulary.texts);
    let hints = allowed.into_iter().chain(invariants).filter(|hint| !hint.is_true()).collect();
    let kind = |(at, letter): (usize, &Letter)| match letter {
        Letter::Input(_) if at < question.first.first().inputs.len() => {
            ActionKind::Input(InputId::new(at))
        }
        Letter::Input(_) => ActionKind::OtherInput,
        Letter::Wait => ActionKind::Wait,
        Letter::Own(..) => ActionKind::Own,
    };
    let signature = |letter: &Letter| match letter {
        Letter::Input(signature) => Some((*signature).clone()),
        Letter::Own(.., signature) => Some(signature.clone()),
        Letter::Wait => None,
    };
    let mut system = System::new(variables, start, actions, targets);
    system.hints = hints;
    Encoding {
        system,
        kinds: [ActionKind::Start]
            .into_iter()
            .chain(letters.iter().enumerate().map(kind))
            .collect(),
        signatures: [None].into_iter().chain(letters.iter().map(signature)).collect(),
        choices,
        timeouts,
        states,
        clocks,
        lengths,
        lemmas,
        texts,
        params: free,
        fixed,
    }
}

/// The first model's inputs, for equivalence those that the second declares otherwise, the wait
/// if time matters, and the actions of the last model.
fn alphabet<'q>(question: &Question<'q>) -> Vec<Letter<'q>> {
    let mut inputs: Vec<&Signature> = question.first.first().inputs.iter().collect();
    if let Some((second, Relation::Equivalent)) = question.second {
        let by_name: FxHashMap<&str, &Signature> =
            inputs.iter().map(|input| (input.name.as_str(), *input)).collect();
        let is_new = |input: &&Signature| {
            by_name.get(input.name.as_str()).is_none_or(|known| !known.is_like(input))
        };
        inputs.extend(second.first().inputs.iter().filter(is_new));
    }
    let mut letters: Vec<Letter> = inputs.into_iter().map(Letter::Input).collect();
    letters.extend(question.models().any(Model::is_timed).then_some(Letter::Wait));
    let last = question.second.map_or(question.first, |second| second.0);
    for (of, machine) in last.components.entries() {
        letters.extend(machine.actions.entries().map(|(id, action)| {
            Letter::Own(of, id, Signature { name: last.action_name(machine, id), ..action.clone() })
        }));
    }
    letters
}

impl Product<'_> {
    fn executor(&mut self, side: Side) -> Executor<'_> {
        Executor::new(
            side,
            &self.sides[side as usize],
            self.variables,
            &mut self.vocabulary,
            self.watch,
            self.budget,
        )
    }

    /// The `where` clauses, and the invariants that the models state or that their maps keep.
    fn assumptions(&mut self) -> (Vec<Term>, Vec<Term>) {
        let (mut conditions, mut invariants) = (Vec::new(), Vec::new());
        for side in SIDES.into_iter().take(self.sides.len()) {
            let mut executor = self.executor(side);
            for instance in executor.instances {
                let machine = instance.machine;
                let mut frame = Frame::new(&mut executor, instance, machine.initial, &[]);
                conditions.extend(
                    machine
                        .params
                        .iter()
                        .flat_map(|param| &param.condition)
                        .map(|clause| frame.quietly(clause)),
                );
                invariants.extend(
                    machine.invariants.iter().map(|invariant| frame.quietly(&invariant.condition)),
                );
                let mut first = 0;
                for variable in machine.wholes() {
                    let id = VarId::new(first);
                    first += variable.columns.len();
                    if variable.columns.len() > 1 && !machine.sizes.lengths.contains_key(&id) {
                        let places = (instance.layout.cells[id]..).take(variable.cells());
                        let cells: Vec<Term> =
                            places.map(|at| executor.store.get(Place::State(at))).collect();
                        invariants.push(holds_distinct_keys(
                            &mut executor.vocabulary.texts,
                            &cells,
                            &variable,
                        ));
                    }
                }
                invariants.push(executor.by_state(instance, &|frame| {
                    Term::all(
                        machine.states[frame.state]
                            .invariants
                            .iter()
                            .map(|invariant| frame.quietly(&invariant.condition)),
                    )
                }));
            }
        }
        (conditions, invariants)
    }

    fn lengths(&mut self) -> Vec<Vec<Term>> {
        let mut all = vec![Vec::new(); self.variables.len()];
        for side in SIDES.into_iter().take(self.sides.len()) {
            let mut executor = self.executor(side);
            for instance in executor.instances {
                let mut frame = Frame::new(&mut executor, instance, instance.machine.initial, &[]);
                for (id, lengths) in &instance.machine.sizes.lengths {
                    all[instance.layout.cells[*id]] =
                        lengths.iter().map(|it| frame.number(it)).collect();
                }
            }
        }
        all
    }

    fn lemma(&mut self, machine: &Machine, params: IdVec<ParamId, Term>) -> Term {
        let layouts = || self.sides.iter().flatten().map(|instance| &instance.layout);
        let cells = layouts()
            .flat_map(|it| [it.state].into_iter().chain(it.cells.iter().copied()))
            .collect();
        let timers = layouts().flat_map(|layout| layout.timers.iter().copied()).collect();
        let layout = Layout { cells, timers, ..Layout::default() };
        let (id, live, inputs, probes, slack) = Default::default();
        let instance = [Instance { id, machine, layout, live, params, inputs, probes, slack }];
        let Self { variables, vocabulary, watch, budget, .. } = self;
        let mut executor =
            Executor::new(Side::First, &instance, variables, vocabulary, *watch, budget);
        Frame::new(&mut executor, &instance[0], machine.initial, &[])
            .quietly(&machine.invariants[0].condition)
    }

    /// Without its choices, the start has just the params as inputs, and only says which are allowed.
    fn start(&mut self, mut inputs: Vec<Variable>, allowed: &Term, has_choices: bool) -> Action {
        let from = self.question.from;
        let step = self.step(&|executor| {
            let instances = executor.instances;
            let Some(configuration) = from.get(executor.side as usize) else {
                return executor.initialise();
            };
            for instance in instances {
                for (at, value) in instance.layout.values(
                    instance.machine,
                    &configuration[instance.id],
                    &mut executor.vocabulary.texts,
                ) {
                    executor.store.set(Place::State(at), value);
                }
            }
        });
        // The step above ran on the variables: the params are those chosen, and the rest starts at 0.
        let blank =
            inputs.iter().map(|input| input.term.clone()).chain(std::iter::repeat(Term::int(0)));
        let mut blank: Substitution =
            self.variables.iter().map(|variable| variable.term.clone()).zip(blank).collect();
        let mut values: Vec<Term> =
            self.variables.iter().map(|variable| variable.term.clone()).collect();
        step.updates.into_iter().for_each(|(at, value)| values[at] = value);
        let allowed = if has_choices { allowed.and(&step.allowed) } else { allowed.clone() };
        inputs.extend(step.inputs.into_iter().filter(|_| has_choices));
        Action {
            inputs,
            allowed: blank.apply(&allowed),
            proceeds: blank.apply(&step.proceeds),
            updates: values.iter().map(|value| blank.apply(value)).enumerate().collect(),
            hits: step.hits.iter().map(|(target, hit)| (*target, blank.apply(hit))).collect(),
            counts: false,
        }
    }

    fn input(
        &mut self,
        number: usize,
        signature: &Signature,
        take: &dyn Fn(&mut Executor, &[Term]),
    ) -> Action {
        let input = |(cell, ty)| {
            variable(&format!("{}.{cell}.in{number}", signature.name), ty, Role::Scalar)
        };
        let inputs: Vec<Variable> = signature.cells().enumerate().map(input).collect();
        let cells: Vec<Term> = inputs.iter().map(|input| input.term.clone()).collect();
        let periods = cells.iter().zip(signature.cells()).filter(|(_, ty)| **ty == Type::Period);
        let allowed = Term::all(periods.map(|(period, _)| period.gt(&Term::int(0))));
        let allowed =
            allowed.and(&has_distinct_keys(&mut self.vocabulary.texts, &cells, signature));
        let step = self.step(&|executor| take(executor, &cells));
        Action {
            inputs: [inputs, step.inputs].concat(),
            allowed: allowed.and(&step.allowed),
            ..step
        }
    }

    fn wait(&mut self) -> Action {
        let delay = variable("delay", &Type::Real, Role::Scalar);
        let mut allowed = vec![delay.term.gt(&Term::int(0))];
        allowed.extend(
            SIDES
                .into_iter()
                .take(self.sides.len())
                .map(|side| self.executor(side).allows_wait(&delay.term)),
        );
        for mut renaming in self.slots.iter().flat_map(|slots| slots.renamings(self.variables)) {
            allowed.push(renaming.apply(&allowed[1]));
        }
        let step = self.step(&|executor| executor.wait(&delay.term));
        allowed.push(step.allowed);
        Action {
            inputs: [vec![delay], step.inputs].concat(),
            allowed: Term::all(allowed),
            counts: false,
            ..step
        }
    }

    /// Runs a step in each model, and compares the answers. Its inputs are the last model's choices.
    fn step(&mut self, work: &dyn Fn(&mut Executor)) -> Action {
        let (subsets, sides) = (self.question.subsets, &SIDES[..self.sides.len()]);
        let answer = |side| {
            let mut executor = self.executor(side);
            work(&mut executor);
            subsets.filter(|_| side == Side::First).inspect(|it| executor.any_actions(it.actions));
            Answer::of(&mut executor)
        };

        let answers: Vec<Answer> = sides.iter().copied().map(answer).collect();
        let (first, last) = (&answers[0], &answers[answers.len() - 1]);
        let followed = self.slots.as_ref().zip(subsets).map(|(slots, subsets)| {
            slots.follow(subsets, self.variables, [first, last], self.budget)
        });
        let relation = self.question.second.map(|second| second.1);
        let unspecified = followed.as_ref().map_or(&first.unspecified, |it| &it.unspecified);

        let (mut updates, mut hits) = (Vec::new(), BTreeMap::<TargetId, Vec<Term>>::new());
        for (at, answer) in answers.iter().enumerate().skip(usize::from(followed.is_some())) {
            // Nothing is demanded of an implementation where its specification is silent.
            let excused =
                (at > 0 && relation == Some(Relation::Conforms)).then(|| unspecified.not());
            for (place, value) in answer.changes.iter() {
                match place {
                    Place::State(at) => updates.push((*at, value.clone())),
                    Place::Hit(target) => hits
                        .entry(*target)
                        .or_default()
                        .push(excused.as_ref().map_or(value.clone(), |it| value.and(it))),
                    _ => {}
                }
            }
        }

        let mut proceeds = first.alive.clone();
        if let [first, second] = answers.as_slice() {
            // A fault on either side is an event of its own, so it is no difference.
            let (asks, same) = match &followed {
                Some(followed) => (unspecified.not(), followed.explains.clone()),
                None => (first.alive.clone(), first.has_outputs_of(second)),
            };
            proceeds = asks.and(&second.alive);
            let mut differences = vec![proceeds.and(&same.not()), asks.and(&second.unspecified)];
            differences.extend(
                (relation == Some(Relation::Equivalent)).then(|| second.alive.and(unspecified)),
            );
            if let Some(target) = (self.watch)(Event::Difference) {
                hits.entry(target).or_default().extend(differences);
            }
            proceeds = proceeds.and(&same);
        }
        updates.extend(followed.into_iter().flat_map(|it| it.updates));
        let (types, inputs) = last.pool.iter().cloned().unzip();
        self.choices.push(types);
        let hits = hits.into_iter().map(|(target, all)| (target, Term::any(all))).collect();
        Action { inputs, allowed: last.blocked.not(), proceeds, updates, hits, counts: true }
    }
}
