//! Machines and statecharts as Mermaid, PlantUML and SCXML.

mod outline;
mod scxml;
mod uml;

pub(crate) use outline::Outline;
pub(crate) use uml::Flavour;
