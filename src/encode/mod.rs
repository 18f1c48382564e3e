//! From models to a transition system over terms.
//!
//! Each input is an action, and so is a wait that passes no timeout. The encoder runs a step on
//! symbolic values just as the interpreter runs it on numbers. Only `query` uses the result.

mod answer;
mod assembly;
mod bits;
mod choices;
mod data;
mod encoding;
mod executor;
mod frame;
mod instance;
mod layout;
mod live_variables;
mod params;
mod post;
mod product;
mod propagation;
mod question;
mod standstill;
mod steps;
mod store;
mod subsets;
mod texts;
mod time;
mod transitions;
mod values;
mod vocabulary;

pub(crate) use encoding::{ActionKind, Encoding, Run};
pub(crate) use layout::Label;
pub(crate) use question::{Event, Question, Relation, Side, Subsets};
