//! Writing a finite machine, in the dialect of LearnLib and AALpy.

use std::collections::BTreeSet;

use html_escape::{decode_html_entities, encode_text};
use indexmap::IndexSet;
use serde_json::json;

use super::label::{is_divided, may_be_list, spaced};
use super::states::START;
use crate::error::{Error, Result};
use crate::step::{Message, Step, Stimulus, listed};

/// A Mealy machine whose state 0 is initial.
pub(crate) struct Table<'t> {
    pub inputs: &'t [Message],
    /// The lists that steps emit.
    pub outputs: &'t [Vec<Message>],
    /// For each state, the positions of an input, its output and its target.
    pub rows: Vec<Vec<[usize; 3]>>,
    pub start_outputs: &'t [Message],
}

/// Text that reads back as an equivalent machine. Where a label cannot say what a step is, the
/// attribute `json` does, which other tools ignore.
pub(crate) fn write(table: &Table) -> Result<String> {
    let inputs: Vec<String> = table.inputs.iter().map(Message::to_string).collect();
    let answers: BTreeSet<&[Message]> = table.outputs.iter().map(Vec::as_slice).collect();
    for symbols in [inputs, answers.into_iter().map(listed).collect()] {
        let mut seen = BTreeSet::new();
        if let Some(twice) = symbols.iter().find(|symbol| !seen.insert(symbol.trim())) {
            return Err(Error::Usage(format!("two symbols would both read `{twice}` in DOT")));
        }
    }
    let body = if table.start_outputs.is_empty() { mealy(table) } else { moore(table) };
    Ok(format!("{body}  {START}0 [label=\"\", shape=none];\n  {START}0 -> s0;\n}}\n"))
}

fn mealy(table: &Table) -> String {
    let steps =
        || table.rows.iter().flatten().map(|[i, o, _]| (&table.inputs[*i], &table.outputs[*o]));
    let is_text = |(input, outputs): &(&Message, &Vec<Message>)| {
        is_symbol(std::slice::from_ref(input)) && is_symbol(outputs)
    };
    let names = table.inputs.iter().map(|input| input.name.as_str()).collect();
    let needs_table = |(input, outputs): &(&Message, &Vec<Message>)| {
        input.name.contains('/') || may_be_list(&input.name, &listed(*outputs), &names)
    };
    // The reader would then divide each label at a slash within its output.
    let all_spaced = (steps().filter(is_text).filter(|step| !needs_table(step)))
        .all(|(input, outputs)| spaced(&format!("{input}/{}", listed(outputs))).is_some());
    let mut text = String::from("digraph mealy {\n");
    text.extend((0..table.rows.len()).map(|state| format!("  s{state} [label=\"s{state}\"];\n")));
    for (source, row) in table.rows.iter().enumerate() {
        for [input, output, target] in row {
            let (input, outputs) = (&table.inputs[*input], &table.outputs[*output]);
            let (is_text, output) = (is_text(&(input, outputs)), listed(outputs));
            let label = if is_text && (all_spaced || needs_table(&(input, outputs))) {
                let cells =
                    [&input.name, "/", &output].map(|it| format!("<td>{}</td>", encode_text(it)));
                format!("<<table border=\"0\"><tr>{}</tr></table>>", cells.concat())
            } else {
                label(&format!("{input}/{output}"))
            };
            let exact = if is_text { String::new() } else { exact_step(input, outputs) };
            text += &format!("  s{source} -> s{target} [label={label}{exact}];\n");
        }
    }
    text
}

/// Only a Moore machine can emit at the start. Each state is split by the outputs that lead to it.
fn moore(table: &Table) -> String {
    let mut states = IndexSet::from([(0, table.start_outputs)]);
    let (mut nodes, mut edges, mut source) = (String::new(), String::new(), 0);
    while let Some(&(state, outputs)) = states.get_index(source) {
        let shown = listed(outputs);
        let escaped = |c: char| if "{}|<>".contains(c) { format!("\\{c}") } else { c.to_string() };
        let field: String = label(&shown).chars().skip(1).map(escaped).collect();

        let is_text = is_symbol(outputs) && !shown.contains(['{', '}', '|', '<', '>', '\\']);
        let exact = if is_text { String::new() } else { exact(&json!(outputs)) };
        nodes += &format!("  s{source} [label=\"s{source}|{field}, shape=record{exact}];\n");
        for [input, output, target] in &table.rows[state] {
            let (input, target) = (&table.inputs[*input], (*target, &table.outputs[*output][..]));
            let target = states.insert_full(target).0;
            let is_text = is_symbol(std::slice::from_ref(input))
                && !is_divided(&input.name)
                && !input.name.contains(',');
            let exact = if is_text { String::new() } else { exact_step(input, &[]) };
            edges += &format!(
                "  s{source} -> s{target} [label={}{exact}];\n",
                label(&input.to_string())
            );
        }
        source += 1;
    }
    format!("digraph moore {{\n{nodes}{edges}")
}

/// Whether this is nothing, or one bare name that a label keeps as it is.
fn is_symbol(messages: &[Message]) -> bool {
    match messages {
        [] => true,
        [Message { name, args, period: None }] if args.is_empty() => {
            !name.is_empty() && name.trim() == name && !name.contains(char::is_control)
        }
        _ => false,
    }
}

fn exact_step(input: &Message, outputs: &[Message]) -> String {
    exact(&json!(Step::new(Stimulus::Input(input.clone()), Some(outputs.to_vec()))))
}

fn exact(value: &serde_json::Value) -> String {
    format!(", json={}", quoted(&value.to_string()))
}

fn label(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    let has_entities = decode_html_entities(&text) != text;
    quoted(&if has_entities { text.replace('&', "&amp;") } else { text })
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
