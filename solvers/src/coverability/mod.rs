//! Petri-net coverability.
