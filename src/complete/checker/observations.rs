//! What a suite observes of an implementation that passes it.

use std::collections::VecDeque;

use crate::explore::mealy::{Input, Mealy, State, Word};
use crate::ids::{Id, IdVec, ids};

ids! { Point }

/// The prefix tree of the tests, in which points that are proved to converge become one. The first
/// points are the bases, which are the ends of the access sequences, in the order of their states.
pub(super) struct Observations<'m> {
    pub mealy: &'m Mealy,
    /// The successors of the bases, by cell.
    rows: Vec<Option<Point>>,
    points: IdVec<Point, Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    state: State,
    input: Input,
    /// The first successor and the next one of the same parent. No base is either, so 0 is none.
    first: Point,
    next: Point,
}

impl<'m> Observations<'m> {
    pub fn new(mealy: &'m Mealy) -> Self {
        let points = mealy.states().map(|state| Self::entry(state, Input::default())).collect();
        Self { mealy, rows: vec![None; mealy.cells()], points }
    }

    fn entry(state: State, input: Input) -> Entry {
        Entry { state, input, first: Point::default(), next: Point::default() }
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }

    #[inline]
    pub fn base(state: State) -> Point {
        Point::new(state.index())
    }

    #[inline]
    pub fn is_base(&self, point: Point) -> bool {
        point.index() < self.mealy.states().len()
    }

    /// The specification's state at a point.
    #[inline]
    pub fn state(&self, point: Point) -> State {
        self.points[point].state
    }

    fn listed(&self, point: Point) -> impl Iterator<Item = Point> {
        let chain =
            std::iter::successors(Some(self.points[point].first), |at| Some(self.points[*at].next));
        chain.take_while(|at| *at != Point::default())
    }

    #[inline]
    pub fn successor(&self, point: Point, input: Input) -> Option<Point> {
        if self.is_base(point) {
            return self.rows[self.mealy.cell(self.state(point), input)];
        }
        self.listed(point).find(|at| self.points[*at].input == input)
    }

    pub fn walk(&self, point: Point, word: &[Input]) -> Option<Point> {
        word.iter().try_fold(point, |at, input| self.successor(at, *input))
    }

    pub fn link(&mut self, from: Point, input: Input, to: Point) {
        if self.is_base(from) {
            let cell = self.mealy.cell(self.state(from), input);
            self.rows[cell] = Some(to);
        } else {
            self.points[to].next = std::mem::replace(&mut self.points[from].first, to);
        }
    }

    pub fn grow(&mut self, from: Point, input: Input, state: State) -> Point {
        let point = self.points.push(Self::entry(state, input));
        self.link(from, input, point);
        point
    }

    /// Makes the successor of a base one with the base of its state, and so on for all that follows
    /// both. Reports each transition below which something may have been added.
    pub fn fold(&mut self, source: State, input: Input, mut grown: impl FnMut(State, Input)) {
        let Some(point) = self.successor(Self::base(source), input) else { return };
        let base = Self::base(self.state(point));
        self.link(Self::base(source), input, base);
        let (mut pending, mut successors) = (vec![(point, base)], Vec::new());
        while let Some((gone, kept)) = pending.pop() {
            successors.extend(self.listed(gone));
            for successor in successors.drain(..) {
                let input = self.points[successor].input;
                if self.is_base(kept) {
                    grown(self.state(kept), input);
                }
                match self.successor(kept, input) {
                    Some(present) => pending.push((successor, present)),
                    None => self.link(kept, input, successor),
                }
            }
        }
    }

    /// Whether a word, which is observed after a point in `state`, shows that `other` is elsewhere.
    #[inline]
    pub fn shows(&self, state: State, word: &[Input], other: Point) -> bool {
        let length = self.mealy.difference(state, self.state(other), word);
        length.is_some_and(|length| self.walk(other, &word[..length]).is_some())
    }

    /// A shortest word that is observed after both points with different outputs. Once something
    /// is folded, the first point must not be a base, so that the search is finite.
    pub fn witness(&self, one: Point, other: Point) -> Option<Word> {
        let mut trail: Vec<(usize, Input)> = vec![(0, Input::default())];
        let mut queue = VecDeque::from([(one, other, 0)]);
        while let Some((one, other, before)) = queue.pop_front() {
            let row = self.mealy.inputs().take(if self.is_base(one) { usize::MAX } else { 0 });
            for input in row.chain(self.listed(one).map(|at| self.points[at].input)) {
                let Some(theirs) = self.successor(other, input) else { continue };
                let Some(ours) = self.successor(one, input) else { continue };
                let output = |at| self.mealy.step(self.state(at), input).map(|step| step.output);
                trail.push((before, input));
                if output(one) != output(other) {
                    let back =
                        std::iter::successors(Some(trail.len() - 1), |at| Some(trail[*at].0));
                    let mut word: Word =
                        back.take_while(|at| *at > 0).map(|at| trail[at].1).collect();
                    word.reverse();
                    return Some(word);
                }
                if self.state(ours) != self.state(theirs) {
                    queue.push_back((ours, theirs, trail.len() - 1));
                }
            }
        }
        None
    }
}
