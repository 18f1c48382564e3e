//! The actions of one model, or of two that take the same steps side by side.

use std::collections::BTreeMap;

use distinguo_solvers::reach::{Action, Role, System, TargetId, Variable};
use distinguo_solvers::{Budget, Substitution, Term};
use rustc_hash::FxHashMap;

use super::executor::{Executor, Instance, Watch};
use super::frame::Frame;
use super::layout::{Layout, variable};
use super::live_variables::live_variables;
use super::store::{Changes, Place};
use super::values::{Vocabulary, are_alike, constant};
use super::{ActionKind, Encoding, Event, Question, Relation, Side, params};
use crate::ids::{Id, IdVec};
use crate::model::{InputId, Machine, Model, ParamId, Signature, Type};

const SIDES: [Side; 2] = [Side::First, Side::Second];

struct Product<'p> {
    question: &'p Question<'p>,
    variables: &'p [Variable],
    sides: &'p [Vec<Instance<'p>>],
    vocabulary: Vocabulary,
    watch: Watch<'p>,
    budget: &'p Budget,
}

impl Question<'_> {
    /// `watch` says which target an event reaches, if any. It is not asked about events that are
    /// plainly impossible. `None` if the budget ran out.
    pub fn encode(&self, budget: &Budget, watch: Watch) -> Option<Encoding> {
        let encoding = encode(self, &alphabet(self), watch, budget);
        // A spent budget stays spent, so nothing was skipped if it is not spent now.
        (!budget.is_spent()).then_some(encoding)
    }

    /// The start alone, which says what params are allowed.
    pub fn encode_start(&self) -> Encoding {
        encode(self, &[], &mut |_| None, &Budget::unlimited())
    }
}

fn encode(
    question: &Question,
    stimuli: &[Option<&Signature>],
    watch: Watch,
    budget: &Budget,
) -> Encoding {
    let (free, fixed) = params::gather(question.models());
    let mut variables: Vec<Variable> = free.iter().map(params::FreeParam::variable).collect();
    let (mut sides, mut allowed) = (Vec::new(), Vec::new());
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
            });
        }
        sides.push(instances);
    }
    let mut targets = 0;
    let watch = &mut |event| watch(event).inspect(|target| targets = targets.max(target.0 + 1));
    let mut product = Product {
        question,
        variables: &variables,
        sides: &sides,
        vocabulary: Vocabulary::default(),
        watch,
        budget,
    };
    let (conditions, invariants) = product.assumptions();
    allowed.extend(conditions);
    let start = product
        .start(free.iter().map(params::FreeParam::input).collect(), &Term::all(allowed.clone()));
    let actions = stimuli.iter().enumerate().map(|(number, stimulus)| match stimulus {
        Some(signature) => product.input(number, signature),
        None => product.wait(),
    });
    let actions = actions.collect();
    let lengths = product.lengths();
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
    let hints = allowed.into_iter().chain(invariants).filter(|hint| !hint.is_true()).collect();
    let kind = |(at, stimulus): (usize, &Option<_>)| match stimulus {
        Some(_) if at < question.first.first().inputs.len() => ActionKind::Input(InputId::new(at)),
        Some(_) => ActionKind::OtherInput,
        None => ActionKind::Wait,
    };
    let mut system = System::new(variables, start, actions, targets);
    system.hints = hints;
    Encoding {
        system,
        kinds: [ActionKind::Start]
            .into_iter()
            .chain(stimuli.iter().enumerate().map(kind))
            .collect(),
        signatures: [None].iter().chain(stimuli).map(|stimulus| stimulus.cloned()).collect(),
        timeouts,
        states,
        clocks,
        lengths,
        lemmas,
        params: free,
        fixed,
    }
}

/// The first model's inputs, for equivalence those that the second declares otherwise, and `None`
/// for the wait if time matters.
fn alphabet<'q>(question: &Question<'q>) -> Vec<Option<&'q Signature>> {
    let mut inputs: Vec<&Signature> = question.first.first().inputs.iter().collect();
    if let Some((second, Relation::Equivalent)) = question.second {
        let by_name: FxHashMap<&str, &Signature> =
            inputs.iter().map(|input| (input.name.as_str(), *input)).collect();
        let is_new = |input: &&Signature| {
            by_name.get(input.name.as_str()).is_none_or(|known| !are_alike(known, input))
        };
        inputs.extend(second.first().inputs.iter().filter(is_new));
    }
    inputs
        .into_iter()
        .map(Some)
        .chain(question.models().any(Model::is_timed).then_some(None))
        .collect()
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

    /// The `where` clauses, and the invariants that the models state.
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
        let (id, live, inputs, probes) = Default::default();
        let instance = [Instance { id, machine, layout, live, params, inputs, probes }];
        let Self { variables, vocabulary, watch, budget, .. } = self;
        let mut executor =
            Executor::new(Side::First, &instance, variables, vocabulary, *watch, budget);
        Frame::new(&mut executor, &instance[0], machine.initial, &[])
            .quietly(&machine.invariants[0].condition)
    }

    fn start(&mut self, inputs: Vec<Variable>, allowed: &Term) -> Action {
        let from = self.question.from;
        let step = self.step(&|executor| {
            let instances = executor.instances;
            let Some(configuration) = from.get(executor.side as usize) else {
                return executor.initialise();
            };
            for (at, value) in instances
                .iter()
                .flat_map(|instance| instance.layout.values(&configuration[instance.id]))
            {
                executor.store.set(Place::State(at), constant(&value));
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
        Action {
            inputs,
            allowed: blank.apply(allowed),
            proceeds: blank.apply(&step.proceeds),
            updates: values.iter().map(|value| blank.apply(value)).enumerate().collect(),
            hits: step.hits.iter().map(|(target, hit)| (*target, blank.apply(hit))).collect(),
            counts: false,
        }
    }

    fn input(&mut self, number: usize, signature: &Signature) -> Action {
        let input = |(cell, ty)| {
            variable(&format!("{}.{cell}.in{number}", signature.name), ty, Role::Scalar)
        };
        let inputs: Vec<Variable> = signature.cells().enumerate().map(input).collect();
        let cells: Vec<Term> = inputs.iter().map(|input| input.term.clone()).collect();
        let periods = cells.iter().zip(signature.cells()).filter(|(_, ty)| **ty == Type::Period);
        let allowed = Term::all(periods.map(|(period, _)| period.gt(&Term::int(0))));
        Action { inputs, allowed, ..self.step(&|executor| executor.input(signature, &cells)) }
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
        let step = self.step(&|executor| executor.wait(&delay.term));
        Action { inputs: vec![delay], allowed: Term::all(allowed), counts: false, ..step }
    }

    /// Runs a step in each model, and compares the answers.
    fn step(&mut self, work: &dyn Fn(&mut Executor)) -> Action {
        let (mut updates, mut hits) = (Vec::new(), BTreeMap::<TargetId, Vec<Term>>::new());
        let mut answers: Vec<Answer> = Vec::new();
        let relation = self.question.second.map(|second| second.1);
        for side in SIDES.into_iter().take(self.sides.len()) {
            let mut executor = self.executor(side);
            work(&mut executor);
            let answer = Answer::of(&mut executor);
            // Nothing is demanded of an implementation where its specification is silent.
            let excused = answers.first().filter(|_| relation == Some(Relation::Conforms));
            for (place, value) in answer.changes.iter() {
                match place {
                    Place::State(at) => updates.push((*at, value.clone())),
                    Place::Hit(target) => {
                        let hit = excused
                            .map_or(value.clone(), |first| value.and(&first.unspecified.not()));
                        hits.entry(*target).or_default().push(hit);
                    }
                    _ => {}
                }
            }
            answers.push(answer);
        }
        let mut proceeds = Term::all(answers.iter().map(|answer| answer.alive.clone()));
        if let [first, second] = answers.as_slice() {
            let same = first.has_outputs_of(second);
            // A fault on either side is an event of its own, so it is no difference.
            let mut differences =
                vec![proceeds.and(&same.not()), first.alive.and(&second.unspecified)];
            differences.extend(
                (relation == Some(Relation::Equivalent))
                    .then(|| second.alive.and(&first.unspecified)),
            );
            if let Some(target) = (self.watch)(Event::Difference) {
                hits.entry(target).or_default().extend(differences);
            }
            proceeds = proceeds.and(&same);
        }
        let hits = hits.into_iter().map(|(target, all)| (target, Term::any(all))).collect();
        Action {
            inputs: Vec::new(),
            allowed: Term::bool(true),
            proceeds,
            updates,
            hits,
            counts: true,
        }
    }
}

/// What one model does in a step.
struct Answer {
    alive: Term,
    unspecified: Term,
    /// By position in the list of outputs: the symbol, or a cell. What is missing is 0.
    outputs: BTreeMap<(usize, Option<usize>), Term>,
    changes: Changes,
}

impl Answer {
    fn of(executor: &mut Executor) -> Self {
        let (alive, unspecified) =
            (executor.store.get(Place::Alive), executor.store.get(Place::Unspecified));
        let (changes, mut outputs) = (executor.store.undo(0), BTreeMap::<_, Term>::new());
        for (place, value) in &changes {
            let (sender, position) = match *place {
                Place::Symbol(sender, slot) => (sender, (slot, None)),
                Place::Cell { sender, slot, cell, .. } => (sender, (slot, Some(cell))),
                _ => continue,
            };
            if sender.index() + 1 == executor.instances.len() {
                // Of a cell's integer and real place, one at most is in use.
                outputs
                    .entry(position)
                    .and_modify(|other| *other = &*other + value)
                    .or_insert(value.clone());
            }
        }
        Self { alive, unspecified, outputs, changes }
    }

    fn has_outputs_of(&self, other: &Self) -> Term {
        let value = |answer: &Self, position| {
            answer.outputs.get(position).cloned().unwrap_or_else(|| Term::int(0))
        };
        let positions = self
            .outputs
            .keys()
            .chain(other.outputs.keys().filter(|position| !self.outputs.contains_key(position)));
        Term::all(positions.map(|position| value(self, position).equals(&value(other, position))))
    }
}
