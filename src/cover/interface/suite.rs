//! An interface suite, and what became of each goal.

use distinguo_solvers::{Number, with_deep_stack};
use schemars::JsonSchema;
use serde::Serialize;

use super::automata::{Automata, with_running_clock};
use super::generator::Witnesses;
use super::goals::{Deviation, WordGoal};
use super::search::Explorer;
use super::tester::Tester;
use crate::cover::goals::name;
use crate::cover::options::InterfaceOptions;
use crate::cover::planner::{Fate, plan};
use crate::cover::suite::{Counts, CoverSuite, Request};
use crate::error::Result;
use crate::explore::{GoalId, tolerance};
use crate::ids::IdVec;
use crate::model::interface::Range;
use crate::model::{ComponentId, Model, TransitionId};
use crate::step::counted;

/// One thing that an interface suite has to cover.
#[derive(Clone, Debug, Serialize, JsonSchema)]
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case", tag = "kind")]
#[non_exhaustive]
pub enum InterfaceGoalKind {
    /// A word of a class is sent.
    #[non_exhaustive]
    Class {
        /// The input's name.
        signal: String,
        /// Such as `rpm.too_large`, as in [`Step::class`](crate::Step::class).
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
pub type InterfaceSuite = CoverSuite<InterfaceGoal>;

impl InterfaceSuite {
    /// No suite at all covers the same goals with fewer tests, under the limit on abnormal inputs.
    pub fn fewest_tests(&self) -> usize {
        self.fewest_tests.unwrap_or_default()
    }
}

/// Derives a small suite for every class of every signal, their boundaries, and every transition.
///
/// The signals are those of the model's `interface` item. Without one, their classes come from the
/// types of the inputs. A param without a value gets a small allowed one.
///
/// ```
/// use distinguo::{Fate, InterfaceOptions, Model, Settings, interface_suite};
///
/// let text = "
///     machine Valve {
///         input open(percent: int)  output moved, refused
///         initial state On {
///             on open(p) if 0 <= p && p <= 100 { emit moved }
///             otherwise { emit refused }
///         }
///     }
///     interface Valve { open { percent: 0..=100 } }";
/// let model = Model::parse(text, None, &Settings::new())?;
/// let suite = interface_suite(&model, &InterfaceOptions::default())?;
/// assert!(suite.goals().iter().all(|goal| goal.fate == Fate::Covered));
/// assert_eq!(suite.tests().len(), 2); // One sends -1, and the other 101.
/// # Ok::<(), distinguo::Error>(())
/// ```
pub fn interface_suite(model: &Model, options: &InterfaceOptions) -> Result<InterfaceSuite> {
    model.require_determinism("an interface suite")?;
    model.require_interface()?;
    let request = Request::new(model, &options.cover)?;
    let (model, cover) = (&request.model, &request.options);
    let automata = Automata::new(model, options.abnormal_inputs.into(), &cover.tolerance);
    let plan = with_deep_stack(|| {
        let timed = with_running_clock(model);
        let running = tolerance::marked(&timed, &cover.tolerance);
        let tester = Tester::new(&running, &automata)?;
        let explorer = Explorer::new(&tester, model.first(), cover.search.budget());
        plan(
            Witnesses::new(explorer, [model, &timed], cover, options.selection),
            options.selection,
            cover,
        )
    })?;

    let words = automata
        .goals
        .words
        .entries()
        .map(|(id, goal)| word_goal(model, &automata, goal, plan.fates[id]));
    let transition = |((component, id), fate): ((ComponentId, TransitionId), &Fate)| {
        let machine = &model.components[component];
        let span = machine.transitions[id].span;
        let (file, line) = (machine.source.file(span).into(), machine.source.line(span));
        let (kind, description) = (InterfaceGoalKind::Transition, name(model, component, id));
        InterfaceGoal {
            fate: *fate,
            kind,
            file,
            line,
            description,
            transition: Some((component, id)),
        }
    };
    let transitions =
        model.transitions().zip(plan.fates.iter().skip(automata.goals.words.len())).map(transition);
    let goals: Vec<InterfaceGoal> = words.chain(transitions).collect();
    let of_kind = |kind: &'static str| {
        goals.iter().filter(move |goal| {
            kind == match goal.kind {
                InterfaceGoalKind::Class { .. } => "classes",
                InterfaceGoalKind::Boundary => "boundaries",
                InterfaceGoalKind::Transition => "transitions",
            }
        })
    };
    let by_kind = ["classes", "boundaries", "transitions"]
        .map(|kind| (kind, Counts::of(of_kind(kind).map(|it| it.fate))));
    let [classes, boundaries, transitions] = by_kind
        .map(|(kind, counts)| format!("{} of {} {kind}", counts.covered, of_kind(kind).count()));
    let claim = format!(
        "the suite covers {classes}, {boundaries} and {transitions} of {}, with at most {} in a test",
        model.name(),
        counted(options.abnormal_inputs, "abnormal input"),
    );
    let fewest_tests = exclusive(&automata, &plan.fates).div_ceil(automata.most_abnormal.max(1));
    let classes = of_kind("classes").cloned().collect();
    let mut suite = request.suite(None, claim, goals, |goal| goal.fate, plan)?;
    (suite.classes, suite.fewest_tests) = (Some(classes), Some(fewest_tests));
    (suite.figures.abnormal_inputs, suite.figures.by_kind) =
        (Some(options.abnormal_inputs), Some(by_kind.into()));
    Ok(suite)
}

fn word_goal(model: &Model, automata: &Automata, goal: &WordGoal, fate: Fate) -> InterfaceGoal {
    let (machine, signal) = (model.first(), &automata.signals[goal.input]);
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
fn exclusive(automata: &Automata, fates: &IdVec<GoalId, Fate>) -> usize {
    let count = |(input, signal)| {
        let goals = automata.goals.of_input(input);
        let mut apart: Vec<&WordGoal> = Vec::new();
        for (_, goal) in goals.filter(|(id, goal)| goal.abnormal && fates[*id] == Fate::Covered) {
            if apart.iter().all(|other| goal.excludes(other, signal)) {
                apart.push(goal);
            }
        }
        apart.len()
    };
    automata.signals.entries().map(count).sum()
}
