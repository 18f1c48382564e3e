//! A model's messages with their types: in words, and as they come from JSON.

use std::collections::BTreeMap;

use super::{DataType, Model, Signature};
use crate::error::Result;
use crate::step::{Message, Stimulus, describe_outputs, listed};

fn declaration<'s>(among: &'s [Signature], message: &Message) -> Option<&'s Signature> {
    among.iter().find(|signature| signature.name == message.name)
}

fn describe(among: &[Signature], message: &Message) -> String {
    declaration(among, message).map_or_else(|| message.to_string(), |it| it.describe(message))
}

impl Model {
    /// With the names of the arguments, if there are several.
    pub(crate) fn describe_stimulus(&self, stimulus: &Stimulus) -> String {
        match stimulus {
            // The arguments of a diagram's input are conditions, which mean nothing without their names.
            Stimulus::Input(message) if self.first().is_diagram && self.first().chart.is_some() => {
                declaration(&self.first().inputs, message)
                    .map_or_else(|| message.to_string(), |it| it.describe_from(1, message))
            }
            Stimulus::Input(message) => describe(&self.first().inputs, message),
            other => other.to_string(),
        }
    }

    /// The same for the outputs of a step.
    pub(crate) fn describe_outputs(&self, outputs: Option<&[Message]>) -> String {
        match outputs {
            Some(outputs @ [_, ..]) => {
                listed(outputs.iter().map(|it| describe(&self.last().outputs, it)))
            }
            none => describe_outputs(none),
        }
    }

    /// An output that was read from JSON, as the model would send it. One that does not fit stays as it is.
    pub(crate) fn typed_output(&self, read: &Message) -> Message {
        let typed = declaration(&self.last().outputs, read)
            .and_then(|it| Some(it.message(&it.accept(read)?)));
        typed.unwrap_or_else(|| read.clone())
    }

    /// The classes of an interface give each cell its values apart from the others, so keys could
    /// repeat. Its goals are the transitions of the code, which a nested chart does not have.
    pub(crate) fn require_interface(&self) -> Result<()> {
        if let Some((_, nested)) = self.machines().find(|it| it.1.nested().is_some()) {
            let error = nested.source.error(
                nested.states[nested.initial].span,
                "an interface suite needs a machine without nested states",
            );
            return Err(error.help("use `--cover boundaries` or `--cover mutants`").into());
        }
        let Some(input) = self.first().inputs.iter().find(|input| !maps_in(input).is_empty())
        else {
            return Ok(());
        };
        let error =
            self.first().source.error(input.span, "an input with a map has no classes to cover");
        Err(error.help("use `--cover boundaries` or `--cover mutants`").into())
    }

    /// For each output that has any, where its maps are. See [`Header::maps`](crate::suite::Header::maps).
    pub(crate) fn maps(&self) -> BTreeMap<String, Vec<String>> {
        let all = self.last().outputs.iter().map(|output| (output.name.clone(), maps_in(output)));
        all.filter(|(_, paths)| !paths.is_empty()).collect()
    }
}

fn maps_in(signature: &Signature) -> Vec<String> {
    let mut paths = Vec::new();
    signature
        .arguments()
        .enumerate()
        .for_each(|(at, it)| add_maps(&it.ty, at.to_string(), &mut paths));
    paths
}

fn add_maps(ty: &DataType, path: String, paths: &mut Vec<String>) {
    match ty {
        DataType::Scalar(_) => {}
        DataType::Optional(item) => add_maps(item, path, paths),
        DataType::Array(item, ..) | DataType::List(item, _) => {
            add_maps(item, format!("{path}/*"), paths)
        }
        DataType::Struct(it) => {
            it.fields.iter().for_each(|(name, ty)| add_maps(ty, format!("{path}/{name}"), paths))
        }
        DataType::Map(key, value, _) => {
            add_maps(key, format!("{path}/*/0"), paths);
            add_maps(value, format!("{path}/*/1"), paths);
            paths.push(path);
        }
    }
}
