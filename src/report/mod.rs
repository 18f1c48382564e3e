//! Results as text, JSON, JUnit XML and a page.

mod compatible;
mod exhibit;
mod folding;
mod horn;
mod junit;
mod locate;
mod monitor;
mod page;
mod program;
mod result;
mod run;
mod schema;
mod sequence;
mod style;
mod suites;
mod table;
mod trace;
mod verify;

use exhibit::{Exhibit, Standing};
pub use result::{Envelope, Report};
pub use schema::{SchemaKind, schema};
use style::{headline, painted};
use table::Table;
use trace::{first_few, trace_table};

use crate::step::counted;
