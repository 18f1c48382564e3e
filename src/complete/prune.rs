//! Dropping what a suite turns out not to need.

use distinguo_solvers::Budget;

use super::Progress;
use crate::explore::mealy::Word;

/// Cuts tests short while `is_complete` accepts the suite, and asks it at most `questions` times.
pub(super) fn prune(
    tests: &mut Vec<Word>,
    mut questions: usize,
    searching: &Budget,
    is_complete: impl Fn(&[Word]) -> Progress<bool>,
) -> Progress<()> {
    // The first tests were chosen when least was known, so later ones most often replace them.
    for at in 0..tests.len() {
        // One input first, since most tests need even that. Then all, then ever smaller parts.
        let (mut cut, mut first) = (1, true);
        while cut > 0 && !tests[at].is_empty() && questions > 0 && !searching.is_spent() {
            questions -= 1;
            let kept = tests[at].len().saturating_sub(cut);
            let tail = tests[at].split_off(kept);
            if !is_complete(tests)? {
                tests[at].extend(tail);
                cut /= 2;
            } else if std::mem::take(&mut first) {
                cut = kept;
            }
        }
    }
    tests.retain(|test| !test.is_empty());
    Ok(())
}
