//! Which tests of a suite to run.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};

#[derive(Clone, Debug, Default, Hash, clap::Args)]
pub(super) struct Selection {
    /// Run every N-th test, starting with test I; I is from 1 to N
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// Run only these tests, counted from 1, such as 3,7-9,40-
    #[arg(long, value_name = "TESTS", value_delimiter = ',', value_parser = range)]
    only: Vec<RangeInclusive<usize>>,
}

impl Selection {
    /// The numbers of the chosen tests, in order.
    pub fn among(&self, count: usize) -> Result<Vec<usize>> {
        if let Some(missing) = self.only.iter().map(|range| *range.start()).find(|at| *at > count) {
            return Err(Error::Usage(format!("--only {missing}: the last test is number {count}")));
        }
        let (first, stride) = self.shard.unwrap_or((1, 1));
        let listed = |test: &usize| self.only.iter().any(|range| range.contains(test));
        let shard = (first..=count).step_by(stride);
        let chosen: Vec<_> = shard.filter(|test| self.only.is_empty() || listed(test)).collect();
        if chosen.is_empty() {
            return Err(Error::Usage(format!("--shard leaves none of the {count} tests to run")));
        }
        Ok(chosen)
    }

    pub fn is_given(&self) -> bool {
        self.shard.is_some() || !self.only.is_empty()
    }
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let parts = text.split_once('/').and_then(|(i, n)| Some((number(i)?, number(n)?)));
    parts.filter(|(i, n)| i <= n).ok_or("expected I/N with I from 1 to N, such as 2/4")
}

fn range(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let last = if last.is_empty() { Some(usize::MAX) } else { number(last) };
    let range = number(first).zip(last).map(|(first, last)| first..=last);
    range.filter(|range| !range.is_empty()).ok_or("expected tests such as 3, 7-9 or 40-")
}

fn number(text: &str) -> Option<usize> {
    text.trim().parse().ok().filter(|number| *number > 0)
}
