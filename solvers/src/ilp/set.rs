//! The sets that a cover is chosen from.

/// Something that can be chosen.
#[derive(Clone, Debug)]
pub struct Set {
    /// The elements that it covers, each once.
    pub elements: Vec<usize>,
    /// What choosing it costs.
    pub cost: u64,
}

pub(super) fn cost(sets: &[Set], chosen: &[usize]) -> u64 {
    chosen.iter().map(|set| sets[*set].cost).sum()
}
