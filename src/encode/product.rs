//! The actions of one model, or of two that take the same steps side by side.

use std::collections::BTreeMap;

use distinguo_solvers::reach::{Action, Role, TargetId, Variable};
use distinguo_solvers::{Budget, Substitution, Term};

use super::answer::Answer;
use super::data::{has_distinct_keys, holds_distinct_keys};
use super::executor::{Executor, Watch};
use super::frame::Frame;
use super::instance::Instance;
use super::layout::{Layout, variable};
use super::store::Place;
use super::subsets::Slots;
use super::vocabulary::Vocabulary;
use super::{Event, Question, Relation, Side};
use crate::ids::{Id, IdVec};
use crate::model::{Machine, ParamId, Signature, Type, VarId};

pub(super) const SIDES: [Side; 2] = [Side::First, Side::Second];

pub(super) struct Product<'p> {
    pub question: &'p Question<'p>,
    pub variables: &'p [Variable],
    pub sides: &'p [Vec<Instance<'p>>],
    pub slots: Option<Slots>,
    /// The types of the choices of each action so far.
    pub choices: Vec<Vec<Type>>,
    /// See [`Encoding::interim`](super::Encoding::interim).
    pub interim: Vec<(Term, Vec<Term>)>,
    pub vocabulary: Vocabulary,
    pub watch: Watch<'p>,
    pub budget: &'p Budget,
}

impl Product<'_> {
    pub fn executor(&mut self, side: Side) -> Executor<'_> {
        let model = self.question.models().nth(side as usize).unwrap_or(self.question.first);
        let executor = Executor::new(
            (side, model),
            &self.sides[side as usize],
            self.variables,
            &mut self.vocabulary,
            self.watch,
            self.budget,
        );
        Executor {
            conditions: if side == Side::First { self.question.conditions } else { &[] },
            ..executor
        }
    }

    /// The `where` clauses, and the invariants that the models state or that their maps keep.
    pub fn assumptions(&mut self) -> (Vec<Term>, Vec<Term>) {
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

    pub fn lengths(&mut self) -> Vec<Vec<Term>> {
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

    pub fn lemma(&mut self, machine: &Machine, params: IdVec<ParamId, Term>) -> Term {
        let layouts = || self.sides.iter().flatten().map(|instance| &instance.layout);
        let cells = layouts()
            .flat_map(|it| [it.state].into_iter().chain(it.cells.iter().copied()))
            .collect();
        let timers = layouts().flat_map(|layout| layout.timers.iter().copied()).collect();
        let layout = Layout { cells, timers, ..Layout::default() };
        let (id, live, inputs, probes, slack) = Default::default();
        let instance = [Instance { id, machine, layout, live, params, inputs, probes, slack }];
        let Self { question, variables, vocabulary, watch, budget, .. } = self;
        let mut executor = Executor::new(
            (Side::First, question.first),
            &instance,
            variables,
            vocabulary,
            *watch,
            budget,
        );
        Frame::new(&mut executor, &instance[0], machine.initial, &[])
            .quietly(&machine.invariants[0].condition)
    }

    /// Without its choices, the start has just the params as inputs, and only says which are allowed.
    pub fn start(
        &mut self,
        mut inputs: Vec<Variable>,
        allowed: &Term,
        has_choices: bool,
    ) -> Action {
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

    pub fn input(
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
        let step = self.step(&|executor| {
            executor.post.ranges = inputs.iter().map(|input| input.admits(&input.term)).collect();
            take(executor, &cells)
        });
        Action {
            inputs: [inputs, step.inputs].concat(),
            allowed: allowed.and(&step.allowed),
            ..step
        }
    }

    pub fn wait(&mut self) -> Action {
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
            let (answer, interim) = (Answer::of(&mut executor), executor.interim);
            self.interim.extend(interim.into_iter().filter(|it| !it.1.is_empty()));
            answer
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
