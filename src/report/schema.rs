//! JSON Schemas, derived from the types that are written and read.

use schemars::generate::SchemaSettings;
use serde_json::json;

use super::result::Envelope;
use crate::locate::WireNode;
use crate::run::{Answer, Request};
use crate::suite::{Header, Test};

/// What a schema describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SchemaKind {
    /// What --json prints
    Result,
    /// The first line of a suite or a plan
    Header,
    /// Each later line of a suite
    Test,
    /// Each later line of a plan from locate
    Node,
    /// A line that an adapter reads
    Request,
    /// A line that an adapter writes
    Answer,
}

/// A JSON Schema of draft 2020-12. All kinds are definitions in one document, so that they share the
/// step; without a kind, the document has only those.
pub fn schema(kind: Option<SchemaKind>) -> serde_json::Value {
    // What is read may leave out more than what is written does.
    let [mut reads, mut writes] =
        [SchemaSettings::draft2020_12(), SchemaSettings::draft2020_12().for_serialize()]
            .map(SchemaSettings::into_generator);
    let roots = [
        ("result", writes.subschema_for::<Envelope>()),
        ("request", writes.subschema_for::<Request>()),
        ("header", <Header as schemars::JsonSchema>::json_schema(&mut reads)),
        ("test", writes.subschema_for::<Test>()),
        ("node", writes.subschema_for::<WireNode>()),
        ("answer", writes.subschema_for::<Answer>()),
    ];
    let mut definitions: serde_json::Map<_, _> =
        roots.into_iter().map(|(name, it)| (name.into(), it.into())).collect();
    definitions.extend(writes.take_definitions(true));
    let mut schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Distinguo",
        "description": "Results, suites and adapter messages. Later versions may add fields, so ignore unknown ones. Numbers are exact at any size: do not read them through a float.",
        "$defs": definitions,
    });
    if let Some(kind) = kind {
        schema["$ref"] = format!("#/$defs/{kind:?}").to_lowercase().into();
    }
    schema
}
