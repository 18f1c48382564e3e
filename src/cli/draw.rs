//! The `draw` command.

use std::path::PathBuf;

use super::convert::written;
use super::{Context, Outcome};
use crate::draw::{self, Diagram, Figure, Focus};
use crate::error::{Error, Result, closest};
use crate::files::{STANDARD_OUTPUT, extension};
use crate::formats::{self, Subject};
use crate::graph::Graph;
use crate::locate::Plan;
use crate::report::Exhibit;

/// Draw a machine, a system, a program's protocols or a plan
#[derive(clap::Args)]
#[command(after_help = "Example:\n  distinguo draw examples/retransmit.dgo:Client -o client.svg")]
pub(super) struct Args {
    /// FILE or FILE:Name, or several GraphWalker files
    #[arg(required = true)]
    model: Vec<String>,
    /// The file to write: .svg, or .dot for Graphviz. `-` prints SVG
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// Where only a part is drawn, draw the one that starts at this state
    #[arg(long, value_name = "STATE")]
    from: Option<String>,
    /// Draw at most this many states of each machine
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=300))]
    states: Option<u16>,
    /// Draw the input automata of the model's interface: all, or those of the inputs named
    #[arg(long, value_name = "INPUT,...", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    inputs: Option<Vec<String>>,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let as_svg = match extension(&args.output).as_str() {
        "svg" => true,
        _ if args.output.as_os_str() == STANDARD_OUTPUT => true,
        "dot" | "gv" if args.from.is_none() && args.states.is_none() => false,
        "dot" | "gv" => return Err(Error::Usage("--from and --states apply to .svg only".into())),
        _ => return Err(Error::Usage("the name after -o must end in .svg or .dot".into())),
    };
    let _progress = context.progress("drawing");
    let exhibits = load(args, context)?;
    let (mut heading, mut diagrams) = (None, Vec::new());
    for exhibit in &exhibits {
        match exhibit {
            Exhibit::Model(model) => {
                (heading, diagrams) = (draw::heading(model), Diagram::of_model(model));
            }
            Exhibit::Graph(graph) => diagrams.push(graph.clone().into()),
            _ => {}
        }
    }
    let (text, notes) = if as_svg {
        let figures = figures(&diagrams, args)?;
        let note = |(diagram, figure): (&Diagram, &Figure)| {
            let (name, note) = (&diagram.graph.title, figure.note.as_ref()?);
            Some(format!("{name}: {note}; see --from and --states, or write .dot"))
        };
        let notes = diagrams.iter().zip(&figures).filter_map(note).collect();
        (draw::svg(heading.as_deref(), &figures)?, notes)
    } else {
        (draw::dot(heading.as_deref(), &diagrams), Vec::new())
    };
    Ok(Outcome { exhibits, ..written(&args.output, &text, &notes)? })
}

fn load(args: &Args, context: &Context) -> Result<Vec<Exhibit>> {
    if let Some(wanted) = &args.inputs {
        let model = formats::load_together(&args.model, &context.settings)?;
        return graphs(super::interface::automata(&model, wanted)?, "the model has no input");
    }
    let [reference] = args.model.as_slice() else {
        return Ok(vec![Exhibit::Model(formats::load_together(&args.model, &context.settings)?)]);
    };
    if let Some(plan) = Plan::open(reference.as_ref())? {
        return Ok(vec![Exhibit::Graph(plan.graph())]);
    }
    match context.subject(reference)? {
        Subject::Machine(model) => Ok(vec![Exhibit::Model(model)]),
        Subject::Program(program) => graphs(program.graphs(), "the program uses no protocol"),
        Subject::Net(_) => Err(Error::Usage("a Petri net cannot be drawn".into())),
    }
}

fn graphs(graphs: Vec<Graph>, if_none: &str) -> Result<Vec<Exhibit>> {
    if graphs.is_empty() {
        return Err(Error::Usage(format!("there is nothing to draw: {if_none}")));
    }
    Ok(graphs.into_iter().map(Exhibit::Graph).collect())
}

fn figures(diagrams: &[Diagram], args: &Args) -> Result<Vec<Figure>> {
    let names = diagrams.iter().flat_map(|diagram| &diagram.graph.nodes).map(|node| &*node.label);
    if let Some(wanted) = args.from.as_deref().filter(|from| names.clone().all(|n| n != *from)) {
        let hint = closest(wanted, names).map(|meant| format!("; did you mean `{meant}`?"));
        let hint = hint.unwrap_or_default();
        return Err(Error::Usage(format!("--from {wanted}: there is no such state{hint}")));
    }
    let figure = |diagram: &Diagram| {
        let mut labels = diagram.graph.nodes.iter().map(|node| Some(&node.label));
        let nodes = labels.position(|label| label == args.from.as_ref()).into_iter().collect();
        Figure::new(diagram, &Focus { nodes, size: args.states.map(Into::into), edges: Vec::new() })
    };
    diagrams.iter().map(figure).collect()
}
