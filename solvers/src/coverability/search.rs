//! What the searches that take turns have in common.

use super::proof::Reason;

/// The memory of one search, in words of 8 bytes.
pub(super) const MOST_WORDS: usize = 100_000_000;

pub(super) enum Finding {
    Covered { target: usize, firings: Vec<usize> },
    Safe(Reason),
}

pub(super) enum Progress {
    Going,
    Found(Finding),
    /// The search has nothing more to give.
    Stuck,
}

pub(super) trait Search {
    /// The work done so far.
    fn work(&self) -> u64;
    fn step(&mut self) -> Progress;
}
