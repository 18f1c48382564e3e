//! `tests --cover interface`, and the input automata for `draw`.

use crate::error::{Error, Result, closest};
use crate::graph::Graph;
use crate::model::Model;

/// The input automata of the inputs named, or of all.
pub(super) fn automata(model: &Model, wanted: &[String]) -> Result<Vec<Graph>> {
    let mut graphs = model.input_automata();
    let names = || graphs.iter().map(|graph| graph.title.as_str());
    if let Some(missing) = wanted.iter().find(|wanted| names().all(|name| name != *wanted)) {
        let hint = closest(missing, names()).map(|meant| format!("; did you mean `{meant}`?"));
        let hint = hint.unwrap_or_default();
        return Err(Error::Usage(format!("--inputs={missing}: there is no such input{hint}")));
    }
    graphs.retain(|graph| wanted.is_empty() || wanted.contains(&graph.title));
    Ok(graphs)
}
