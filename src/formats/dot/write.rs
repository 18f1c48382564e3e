//! Writing a Mealy machine, in the dialect of LearnLib and AALpy.

use std::collections::BTreeSet;

use super::START;
use crate::error::{Error, Result};

/// Each edge holds the numbers of its source, input, output and target. State 0 is initial.
pub(crate) fn write(
    states: usize,
    inputs: &[String],
    outputs: &[String],
    edges: impl Iterator<Item = [usize; 4]>,
) -> Result<String> {
    for symbols in [inputs, outputs] {
        let mut seen = BTreeSet::new();
        if let Some(twice) = symbols.iter().find(|symbol| !seen.insert(symbol.trim())) {
            return Err(Error::Usage(format!("two symbols would both read `{twice}` in DOT")));
        }
    }
    let mut text = String::from("digraph mealy {\n");
    text.extend((0..states).map(|state| format!("  s{state} [label=\"s{state}\"];\n")));
    for [source, input, output, target] in edges {
        let label = label(&inputs[input], &outputs[output]);
        text += &format!("  s{source} -> s{target} [label={label}];\n");
    }
    Ok(text + &format!("  {START}0 [label=\"\", shape=none];\n  {START}0 -> s0;\n}}\n"))
}

/// A plain label is cut at its first `/`, so an input that holds one needs a table.
fn label(input: &str, output: &str) -> String {
    if input.contains('/') {
        let cell =
            |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let cells = [input, "/", output].map(|text| format!("<td>{}</td>", cell(text))).concat();
        format!("<<table border=\"0\"><tr>{cells}</tr></table>>")
    } else {
        format!("\"{}\"", format!("{input}/{output}").replace('\\', "\\\\").replace('"', "\\\""))
    }
}
