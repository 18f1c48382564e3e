//! Statecharts from other tools. Each reader gives a written chart, which `statechart` lowers.

mod builder;
mod label;
mod scxml;
mod scxml_code;
mod settle;
mod sketch;
mod table;
mod texts;
mod uml;
mod xstate;

pub(super) use scxml::read as read_scxml;
pub(super) use table::read as read_table;
pub(super) use texts::{Wrapping, read as read_text};
pub(super) use xstate::read as read_xstate;
