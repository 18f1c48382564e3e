//! A model in another format.

use std::path::Path;

use distinguo_solvers::{Budget, with_deep_stack};

use super::document::Document;
use super::outputs::sealed;
use crate::complete::{Abstraction, Timing};
use crate::error::{Error, Result};
use crate::export::charts::{Flavour, Outline};
use crate::export::{language, promela};
use crate::files::{STANDARD_OUTPUT, extension};
use crate::formats;
use crate::formats::Subject;
use crate::formats::graphwalker::{Origin, WalkFormat};
use crate::model::{Model, Param, Settings};
use crate::programs::to_prs;
use crate::query::Verdict;
use crate::query::{Narrowing, Options, Question, Relation, narrowing};
use crate::step::describe_params;
use crate::suite::SuiteReader;
use crate::verify::{conforms, equiv};
use crate::verify::{faults, violations};
use std::time::Duration;

/// What a model can be converted to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The modelling language; for a program, its rewrite rules.
    Language,
    /// A Mealy or Moore machine for AALpy or LearnLib.
    Dot,
    /// Promela for Spin.
    Promela,
    /// Horn clauses for Z3's Spacer.
    Horn,
    /// A state diagram in Mermaid.
    Mermaid,
    /// A state diagram in PlantUML.
    Plantuml,
    /// An SCXML document.
    Scxml,
}

impl Format {
    /// The format that a file's extension stands for. Standard output gets the language.
    pub fn of(path: &Path) -> Result<Self> {
        match extension(path).as_str() {
            "dgo" | "prs" => Ok(Self::Language),
            _ if path == STANDARD_OUTPUT => Ok(Self::Language),
            "dot" | "gv" => Ok(Self::Dot),
            "pml" => Ok(Self::Promela),
            "smt2" => Ok(Self::Horn),
"mmd" | "mermaid" => Ok(Self::Mermaid),
"puml" | "plantuml" => Ok(Self::Plantuml),
"scxml" => Ok(Self::Scxml),
            _ => Err(Error::Usage(
                "the name after -o must end in .dgo, .prs, .dot, .gv, .mmd, .puml, .scxml, .pml or .smt2".into(),
 )),
 }
    }

    fn extension(self) -> &'static str {
        ["dgo", "dot", "pml", "smt2", "mmd", "puml", "scxml"][self as usize]
    }
}

/// How a model is converted. Start from the default and set the fields that differ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConvertOptions {
    /// For Promela and Horn clauses: ask for equivalence to this model, instead of for faults.
    pub against: Option<Model>,
    /// For Promela: the values tried where a type has no bounds; -1 to 16 by default.
    pub range: (i16, i16),
    /// For Promela: the number of ticks in a unit of time; 2 by default.
    pub ticks: u16,
    /// Write the minimal abstraction of a timed machine, or the Combined Abstraction of a program.
    pub abstraction: bool,
    /// The grid of a machine's abstraction.
    pub timing: Timing,
    /// Unlimited by default. If it runs out, the error is [`Error::Undecided`].
    pub budget: Budget,
}

impl Default for ConvertOptions {
    fn default() -> Self {
        let (against, abstraction, timing, budget) = Default::default();
        Self { against, range: (-1, 16), ticks: 2, abstraction, timing, budget }
    }
}

/// A machine, a system or a program in another format. The text ends with a checksum.
pub fn convert(subject: Subject, format: Format, options: ConvertOptions) -> Result<Document> {
    let (text, notes, model) = with_deep_stack(|| match subject {
        Subject::Program(program) if format == Format::Language && options.against.is_none() => {
            Ok((to_prs(&program, options.abstraction)?, Vec::new(), None))
        }
        subject => subject.into_model().and_then(|model| {
            let (text, notes) = print(&model, format, &options)?;
            let (source, assumed) =
                (&model.first().source, model.first().remarks.iter().filter(|it| !it.is_conflict));
            let assumed = assumed
                .map(|it| format!("{}:{}: {}", source.name(), source.line(it.span), it.text));
            Ok((text, assumed.chain(notes).collect(), Some(model)))
        }),
    })?;
    let states = model.as_ref().map(Model::leaves);
    let models = model.into_iter().chain(options.against).collect();
    Ok(Document {
        states,
        ..Document::new(sealed(text, format.extension()), notes, models, Vec::new())
    })
}

fn print(model: &Model, format: Format, options: &ConvertOptions) -> Result<(String, Vec<String>)> {
    let (ConvertOptions { abstraction, timing, budget, .. }, other) =
        (options, options.against.as_ref());
    let usage = |message: &str| Err(Error::Usage(message.into()));
    if other.is_some() && !matches!(format, Format::Promela | Format::Horn) {
        return usage("--against applies to .pml and .smt2 only");
    } else if *abstraction && format != Format::Dot {
        return usage("the abstraction of a machine is written as .dot");
    }
    if let Some(size) =
        [model].into_iter().chain(other).find_map(|it| it.in_general().open_sizes().pop_first())
    {
        return usage(&format!(
            "the file would hold one size only; give it with --set {size}=VALUE"
        ));
    }
    if format == Format::Dot || other.is_some() {
        [model]
            .into_iter()
            .chain(other)
            .try_for_each(|it| it.require_determinism("this conversion"))?;
    }
    other.iter().try_for_each(|other| refuse_narrowing(model, other, budget))?;
    let (mut notes, range) = (Vec::new(), (options.range.0.into(), options.range.1.into()));
    let cuts = promela::Cuts { range, ticks: options.ticks.max(1).into() };
    let query = || match other {
        Some(other) => violations(&Question::comparing(model, other, Relation::Equivalent), budget),
        None => faults(model, budget),
    };
    let text = match format {
        Format::Language if let Some(text) = model.settled_text()? => Some(reread(text)?),
        Format::Language => {
            let note = model.interface.iter().map(|_| "the `interface` item is left out".into());
            return Ok((reread(language::print(model)?)?, note.collect()));
        }
        Format::Promela if [model].into_iter().chain(other).all(is_plain) => {
            return promela::print(model, other, cuts);
        }
        Format::Promela => {
            query().map(|it| it.promela(cuts)).transpose()?.map(|(text, narrower)| {
                notes.extend(narrower);
                text
            })
        }
        Format::Dot
            if let Some(Param { name, .. }) = model.params().find(|it| it.fixed.is_none()) =>
        {
            let model = model.name();
            return usage(&format!(
                "DOT holds {model} for one value of `{name}` only; give it with --set {name}=VALUE"
            ));
        }
        Format::Dot
            if let Some(message) = model
                .first()
                .inputs
                .iter()
                .chain(model.last().outputs.iter())
                .find(|it| it.has_data()) =>
        {
            return usage(&format!(
                "DOT has no types, so it could not be read back with the strings or structures that `{}` carries",
                message.name
            ));
        }
        Format::Mermaid => {
            return charted(model, Outline::uml(model, Flavour::Mermaid)?, format, budget);
        }
        Format::Plantuml => {
            return charted(model, Outline::uml(model, Flavour::Plantuml)?, format, budget);
        }
        Format::Scxml => return charted(model, Outline::scxml(model)?, format, budget),
        Format::Dot => Abstraction::dot(model, timing, *abstraction, budget)?,
        Format::Horn => query().map(|it| it.horn_clauses()),
    };
    let asks_for_faults = matches!(format, Format::Promela | Format::Horn) && other.is_none();
    if asks_for_faults && model.progress().next().is_some() {
        notes.push("`reachable` and `response` are left out".into());
    }
    let spent =
        || Error::Undecided("stopped before there was a result, so nothing is written".into());
    Ok((text.ok_or_else(spent)?, notes))
}

/// The text of a chart, with a note unless it is proved to behave like the model when it is read back.
fn charted(
    model: &Model,
    text: String,
    format: Format,
    budget: &Budget,
) -> Result<(String, Vec<String>)> {
    let machine = model.first();
    if !machine
        .chart
        .as_ref()
        .map_or(machine.is_diagram && machine.is_moore, |it| it.hierarchy.answers)
    {
        let note = match format {
            Format::Scxml => {
                "outputs are sent to `#_parent`, unspecified inputs are ignored, and properties are left out"
            }
            _ => "outputs, data and time are only words in this format",
        };
        return Ok((text, vec![note.into()]));
    }
    let copy = formats::parse_as(format.extension(), &text, None, &crate::model::Settings::new())
        .and_then(formats::Subject::into_model)
        .map_err(|cause| Error::Limit(format!("this format cannot hold the model:\n{cause}")))?;
    let options = Options {
        timeout: Duration::from_secs(5),
        interrupt: budget.clone(),
        explain: false,
        ..Options::default()
    };
    // A diagram leaves open what SCXML and XState ignore.
    let was_executable =
        machine.chart.as_ref().is_some_and(|it| it.hierarchy.dialect.is_executable());
    let answer = match (was_executable, format == Format::Scxml) {
        (false, true) => conforms(model, &copy, &options)?,
        (true, false) => conforms(&copy, model, &options)?,
        _ => equiv(model, &copy, &options)?,
    };
    let note = match (answer.verdict, answer.counterexample) {
        (Verdict::Holds, _) if was_executable && format != Format::Scxml => Some(
            "events that were ignored are unspecified, and delays and raised events are only words"
                .into(),
        ),
        (Verdict::Holds, _) if !was_executable && format == Format::Scxml => {
            Some("events that were unspecified are ignored".into())
        }
        (Verdict::Holds, _) => None,
        (_, Some(found)) => {
            let steps = crate::step::listed(found.steps.iter().map(|it| &it.stimulus));
            let mut lost = answer.own_inputs.iter().chain(&answer.own_outputs).flatten();
            let cause = lost.next().map_or(String::new(), |name| {
                format!("; only one of the two has the name `{name}`")
            });
            let when = if steps.is_empty() { "at the start".into() } else { format!("on {steps}") };
            Some(format!("read back, this answers otherwise than the model {when}{cause}"))
        }
        _ => Some("it is not proved that this behaves like the model when it is read back".into()),
    };
    Ok((text, Vec::from_iter(note)))
}

/// Whether its code can be written as Promela statement by statement.
fn is_plain(model: &Model) -> bool {
    !model.has_choices()
        && !model.forbids_deadlock()
        && model.components.iter().all(|it| it.wording.is_none())
}

/// The file would ask only about the params that both allow, and its answer could be a false proof.
fn refuse_narrowing(model: &Model, other: &Model, budget: &Budget) -> Result<()> {
    match narrowing(model, other, Relation::Equivalent, &budget.within(Options::default().timeout))?
    {
        Narrowing::None => Ok(()),
        Narrowing::Found(found) => Err(Error::Usage(format!(
            "the two are not equivalent: only one of them allows {}",
            describe_params(&found.params)
        ))),
        Narrowing::Undecided => {
            Err(Error::Undecided("the two may not allow the same params".into()))
        }
    }
}

/// Passes on `.dgo` text only if the language accepts it.
fn reread(text: String) -> Result<String> {
    match Model::parse(&text, None, &Settings::new()) {
        Ok(_) => Ok(text),
        Err(cause) => Err(Error::Limit(format!("the language cannot hold this model:\n{cause}"))),
    }
}

/// The tests of a saved suite as the edges and vertices that they visit in a GraphWalker model.
/// Without a suite, it only checks that the model is one.
pub fn walk(model: &Model, suite: Option<&Path>, format: WalkFormat) -> Result<String> {
    let origin =
        Origin::of(model).ok_or_else(|| Error::Usage("--walk needs a GraphWalker model".into()))?;
    let reader = suite.map(SuiteReader::open).transpose()?;
    let tests: Vec<_> = reader.into_iter().flat_map(|opened| opened.1).collect::<Result<_>>()?;
    origin.walk(model, &tests, format)
}
