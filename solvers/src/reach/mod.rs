//! Can a transition system reach a target?
