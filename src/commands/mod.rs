//! The commands that are no analysis: loading, converting, drawing and comparing engines.

mod convert;
mod document;
mod draw;
mod engines;
mod load;
mod outputs;
mod script;

pub use convert::{ConvertOptions, Format, convert, walk};
pub use document::Document;
pub use draw::{DrawOptions, draw};
pub use engines::{EngineComparison, Usage, compare_engines};
pub use outputs::Output;
pub use script::Script;
