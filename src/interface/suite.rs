//! An interface suite, and what became of each goal.

use std::path::Path;

use distinguo_solvers::Number;
use serde_json::json;

use super::goals::{Deviation, GoalId, WordGoal};
use super::tester::{Move, Record, Tester};
use super::{InterfaceOptions, Selection};
use crate::cover::{Fate, Faults, caveats};
use crate::error::{Error, Result};
use crate::ids::{Id, IdVec};
use crate::model::interface::Range;
use crate::model::{ComponentId, Model, TransitionId};
use crate::report::counted;
use crate::step::{Message, Params, Step, describe_params};
use crate::suite::{self, Header};

/// One thing that an interface suite has to cover.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct InterfaceGoal {
    /// What became of it.
    pub fate: Fate,
    /// What it is about.
    #[serde(flatten)]
    pub kind: InterfaceGoalKind,
    /// The file of the class or the transition.
    pub file: String,
    /// The line in that file.
    pub line: usize,
    /// What it is, in words that may change between releases.
    pub description: String,
    #[serde(skip)]
    pub(crate) transition: Option<(ComponentId, TransitionId)>,
}

/// The three kinds of goal.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
#[non_exhaustive]
pub enum InterfaceGoalKind {
    /// A word of a class is sent.
    #[non_exhaustive]
    Class {
        /// The input's name.
        signal: String,
        /// Such as `rpm.too_large`, as in [`Step::class`].
        class: String,
        /// How it differs from the normal classes.
        deviation: Deviation,
    },
    /// A word is sent on a boundary of a normal class, or just past one.
    Boundary,
    /// A transition fires.
    Transition,
}

/// Tests for the classes of an interface and the transitions of its model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InterfaceSuite {
    model: String,
    params: Params,
    options: InterfaceOptions,
    tests: Vec<Vec<Step>>,
    goals: Vec<InterfaceGoal>,
    bound: u64,
    faults: Faults,
    start_outputs: Vec<Message>,
    fewest_tests: usize,
}

impl InterfaceSuite {
    /// Follows the plans once more for their steps, and checks that they cover what is claimed.
    pub(super) fn new<'p>(
        model: &Model,
        params: Params,
        options: &InterfaceOptions,
        tester: &Tester,
        plans: impl Iterator<Item = &'p [Move]>,
        fates: &IdVec<GoalId, Fate>,
        (bound, faults): (u64, Faults),
    ) -> Result<Self> {
        let (mut tests, mut fates) = (Vec::new(), fates.clone());
        let (mut met, mut allowed) = (vec![false; fates.len()], true);
        for plan in plans {
            let mut record = Record { goals: Vec::new(), steps: Some(Vec::new()) };
            allowed &= tester.follow(&mut tester.start.clone(), plan, &mut record)?;
            record.goals.iter().for_each(|goal| met[goal.index()] = true);
            tests.extend(record.steps);
        }
        for (fate, is_met) in fates.iter_mut().zip(met) {
            // A test may happen on a goal for which the time ran out.
            if is_met && *fate == Fate::Undecided {
                *fate = Fate::Covered;
            }
            allowed &= is_met == (*fate == Fate::Covered);
        }
        if !allowed {
            return Err(Error::Internal("the suite does not cover what was found".into()));
        }
        let of_words = tester
            .goals
            .words
            .entries()
            .map(|(id, goal)| word_goal(model, tester, goal, fates[id]));
        let transitions = model.components.entries().flat_map(|(id, machine)| {
            machine.transitions.ids().map(move |transition| (id, transition))
        });
        let of_transitions = transitions.zip(fates.iter().skip(tester.goals.words.len())).map(
            |((component, id), fate)| {
                let machine = &model.components[component];
                let span = machine.transitions[id].span;
                InterfaceGoal {
                    fate: *fate,
                    kind: InterfaceGoalKind::Transition,
                    file: machine.source.file(span).into(),
                    line: machine.source.line(span),
                    description: crate::cover::transition_name(model, component, id),
                    transition: Some((component, id)),
                }
            },
        );
        Ok(Self {
            model: model.name().into(),
            params,
            options: options.clone(),
            tests,
            goals: of_words.chain(of_transitions).collect(),
            bound,
            faults,
            start_outputs: tester.interpreter.start_outputs()?,
            fewest_tests: exclusive(tester, &fates).div_ceil(tester.most_abnormal.max(1)),
        })
    }

    /// The steps of each test, with the model's outputs and the classes of each input.
    pub fn tests(&self) -> &[Vec<Step>] {
        &self.tests
    }

    /// What the model emits at the start, which is the right answer to each reset.
    pub fn start_outputs(&self) -> &[Message] {
        &self.start_outputs
    }

    /// A fault of the model, if one was found. No test runs into a fault.
    pub fn warning(&self) -> Option<&str> {
        self.faults.found.as_deref()
    }

    pub(crate) fn faults(&self) -> &Faults {
        &self.faults
    }

    /// Every class, boundary and transition.
    pub fn goals(&self) -> &[InterfaceGoal] {
        &self.goals
    }

    /// The values of the params for which the tests and the proofs hold.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// The inputs and waits of all tests, plus the cost of a reset for each test.
    pub fn cost(&self) -> u64 {
        let cost = |test: &Vec<Step>| test.len() as u64 + u64::from(self.options.cover.reset_cost);
        self.tests.iter().map(cost).sum()
    }

    /// No selection of the candidate tests costs less than this.
    pub fn bound(&self) -> u64 {
        self.bound
    }

    /// Whether no selection of the candidate tests is cheaper. Other tests may be.
    pub fn is_optimal(&self) -> bool {
        self.options.selection == Selection::Optimal && self.bound == self.cost()
    }

    /// No suite at all covers the same goals with fewer tests, under the limit on abnormal inputs.
    pub fn fewest_tests(&self) -> usize {
        self.fewest_tests
    }

    /// How many classes, boundaries and transitions have a fate, or are there at all.
    fn counts(&self, fate: Option<Fate>) -> [usize; 3] {
        let mut counts = [0; 3];
        for goal in self.goals.iter().filter(|goal| fate.is_none_or(|fate| goal.fate == fate)) {
            counts[match goal.kind {
                InterfaceGoalKind::Class { .. } => 0,
                InterfaceGoalKind::Boundary => 1,
                InterfaceGoalKind::Transition => 2,
            }] += 1;
        }
        counts
    }

    /// What passing the suite shows, in words.
    pub fn guarantee(&self) -> String {
        let (covered, all) = (self.counts(Some(Fate::Covered)), self.counts(None));
        let share = |kind: usize| format!("{} of {}", covered[kind], all[kind]);
        let mut text = format!(
            "the suite covers {} classes, {} boundaries and {} transitions of {}, with at most {} in a test",
            share(0),
            share(1),
            share(2),
            self.model,
            counted(self.options.abnormal_inputs, "abnormal input"),
        );
        if !self.params.is_empty() {
            text += &format!(" and {}", describe_params(&self.params));
        }
        let count = |fate| self.counts(Some(fate)).iter().sum();
        text + &caveats(count, "infeasible", &self.options.cover.tolerance)
    }

    /// The guarantee in numbers.
    pub(crate) fn figures(&self) -> serde_json::Map<String, serde_json::Value> {
        let mut figures = serde_json::Map::new();
        figures.insert("cover".into(), "interface".into());
        figures.insert("tests".into(), self.tests.len().into());
        figures.insert("abnormal_inputs".into(), self.options.abnormal_inputs.into());
        figures.insert("goals".into(), self.goals.len().into());
        let mut kinds = [json!({}), json!({}), json!({})];
        for (name, fate) in [
            ("covered", Fate::Covered),
            ("infeasible", Fate::Infeasible),
            ("skipped", Fate::Skipped),
            ("undecided", Fate::Undecided),
        ] {
            let counts = self.counts(Some(fate));
            figures.insert(name.into(), counts.iter().sum::<usize>().into());
            kinds.iter_mut().zip(counts).for_each(|(kind, count)| kind[name] = count.into());
        }
        let [classes, boundaries, transitions] = kinds;
        let by_kind =
            json!({ "classes": classes, "boundaries": boundaries, "transitions": transitions });
        figures.insert("by_kind".into(), by_kind);
        figures
    }

    /// Writes the suite as JSON Lines, for `distinguo run`.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let header = Header::new(&self.model, self.guarantee(), self.params.clone());
        self.save(path.as_ref(), header.with_tolerance(&self.options.cover.tolerance))
    }

    pub(crate) fn save(&self, path: &Path, header: Header) -> Result<()> {
        let header = header.with_start_outputs(&self.start_outputs);
        suite::write(path, Header { details: self.figures(), ..header }, &self.tests)
    }
}

fn word_goal(model: &Model, tester: &Tester, goal: &WordGoal, fate: Fate) -> InterfaceGoal {
    let (machine, signal) = (model.first(), &tester.signals[goal.input]);
    let (name, class) = (machine.inputs[goal.input].name.clone(), &signal.classes[goal.class]);
    let only = |(axis, value): &(usize, Number)| {
        let axis = &signal.axes[*axis];
        axis.describe(&axis.domain([Range::between(value.clone(), value.clone())]))
    };
    let (description, kind) = match &goal.pin {
        Some(pin) => (format!("{name} {}", only(pin)), InterfaceGoalKind::Boundary),
        None => (
            format!("{name} in the class {}", class.name()),
            InterfaceGoalKind::Class {
                signal: name,
                class: class.name(),
                deviation: goal.deviation,
            },
        ),
    };
    let (file, line) = (machine.source.file(class.span).into(), machine.source.line(class.span));
    InterfaceGoal { fate, kind, file, line, description, transition: None }
}

/// The size of a set of covered abnormal goals of which no input can cover two.
fn exclusive(tester: &Tester, fates: &IdVec<GoalId, Fate>) -> usize {
    let count = |(input, signal)| {
        let goals = tester.goals.of_input(input);
        let mut apart: Vec<&WordGoal> = Vec::new();
        for (_, goal) in goals.filter(|(id, goal)| goal.abnormal && fates[*id] == Fate::Covered) {
            if apart.iter().all(|other| goal.excludes(other, signal)) {
                apart.push(goal);
            }
        }
        apart.len()
    };
    tester.signals.entries().map(count).sum()
}
