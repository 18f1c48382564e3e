//! A picture of what a file holds.

use std::path::Path;

use distinguo_solvers::with_deep_stack;

use super::document::Document;
use crate::draw::{self, Diagram, Figure, Focus};
use crate::error::{Error, Result, closest};
use crate::files::{STANDARD_OUTPUT, extension};
use crate::formats::Subject;
use crate::graph::Graph;
use crate::locate::Plan;
use crate::model::{Model, Settings};

/// What is drawn. Start from the default and set the fields that differ.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DrawOptions {
    /// What a model is loaded with.
    pub settings: Settings,
    /// Where only a part is drawn, the state that it starts at.
    pub from: Option<String>,
    /// The most states that are drawn of each machine.
    pub states: Option<u16>,
    /// Draw the input automata of the inputs named, or of all if none is.
    pub inputs: Option<Vec<String>>,
}

/// Draws a machine, a system, a program's protocols or a plan, which `references` name as for
/// [`Subject::load`]. The extension of `name`, `.svg` or `.dot`, picks the format.
pub fn draw(references: &[String], name: &Path, options: &DrawOptions) -> Result<Document> {
    let as_svg = match extension(name).as_str() {
        "svg" => true,
        _ if name == STANDARD_OUTPUT => true,
        "dot" | "gv" if options.from.is_none() && options.states.is_none() => false,
        "dot" | "gv" => return Err(Error::Usage("--from and --states apply to .svg only".into())),
        _ => return Err(Error::Usage("the name after -o must end in .svg or .dot".into())),
    };
    let (model, graphs) = load(references, options)?;
    picture(model, graphs, as_svg, options)
}

impl Model {
    /// Its picture, as [`draw`] gives it by default.
    pub fn svg(&self) -> Result<String> {
        Ok(picture(Some(self.clone()), Vec::new(), true, &DrawOptions::default())?.text)
    }
}

fn picture(
    model: Option<Model>,
    graphs: Vec<Graph>,
    as_svg: bool,
    options: &DrawOptions,
) -> Result<Document> {
    let (text, notes) = with_deep_stack(|| {
        let heading = model.as_ref().and_then(draw::heading);
        let own = model.iter().flat_map(|it| Diagram::of_model(it, |of| it.original(of) == of));
        let diagrams: Vec<Diagram> = own.chain(graphs.iter().cloned().map(Diagram::from)).collect();
        if !as_svg {
            return Ok((draw::dot(heading.as_deref(), &diagrams), Vec::new()));
        }
        let figures = figures(&diagrams, options)?;
        let note = |(diagram, figure): (&Diagram, &Figure)| {
            let (name, note) = (&diagram.graph.title, figure.note.as_ref()?);
            Some(format!("{name}: {note}; see --from and --states, or write .dot"))
        };
        let notes = diagrams.iter().zip(&figures).filter_map(note).collect();
        draw::svg(heading.as_deref(), &figures).map(|text| (text, notes))
    })?;
    Ok(Document::new(text, notes, model.into_iter().collect(), graphs))
}

fn load(references: &[String], options: &DrawOptions) -> Result<(Option<Model>, Vec<Graph>)> {
    if let ([only], None) = (references, &options.inputs)
        && let Some(plan) = Plan::open(only.as_ref())?
    {
        return Ok((None, vec![plan.graph()]));
    }
    let (graphs, if_none) = match (Subject::load(references, &options.settings)?, &options.inputs) {
        (subject, Some(wanted)) => {
            (automata(&subject.into_model()?, wanted)?, "the model has no input")
        }
        (Subject::Machine(model), None) => return Ok((Some(model), Vec::new())),
        (Subject::Program(program), None) => (program.graphs(), "the program uses no protocol"),
        (Subject::Horn(_), _) => return Err(Error::Usage("Horn clauses cannot be drawn".into())),
        (Subject::Net(_), None) => return Err(Error::Usage("a Petri net cannot be drawn".into())),
    };
    match graphs.is_empty() {
        true => Err(Error::Usage(format!("there is nothing to draw: {if_none}"))),
        false => Ok((None, graphs)),
    }
}

fn automata(model: &Model, wanted: &[String]) -> Result<Vec<Graph>> {
    let mut graphs = model.input_automata();
    for name in wanted {
        require(name, graphs.iter().map(|graph| &*graph.title), ("--inputs=", "input"))?;
    }
    graphs.retain(|graph| wanted.is_empty() || wanted.contains(&graph.title));
    Ok(graphs)
}

fn figures(diagrams: &[Diagram], options: &DrawOptions) -> Result<Vec<Figure>> {
    let names = diagrams.iter().flat_map(|diagram| &diagram.graph.nodes).map(|node| &*node.label);
    options.from.iter().try_for_each(|from| require(from, names.clone(), ("--from ", "state")))?;
    let figure = |diagram: &Diagram| {
        let mut labels = diagram.graph.nodes.iter().map(|node| Some(&node.label));
        let nodes = labels.position(|label| label == options.from.as_ref()).into_iter().collect();
        Figure::new(
            diagram,
            &Focus { nodes, size: options.states.map(Into::into), edges: Vec::new() },
        )
    };
    diagrams.iter().map(figure).collect()
}

fn require<'n>(
    name: &str,
    known: impl Iterator<Item = &'n str> + Clone,
    (flag, noun): (&str, &str),
) -> Result<()> {
    if known.clone().any(|other| other == name) {
        return Ok(());
    }
    let hint = closest(name, known).map(|meant| format!("; did you mean `{meant}`?"));
    Err(Error::Usage(format!("{flag}{name}: there is no such {noun}{}", hint.unwrap_or_default())))
}
