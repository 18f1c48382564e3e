//! Messages with hidden cells: any that a signature allows, and whether one is the message seen.

use distinguo_solvers::Number;

use super::branch::Branch;
use super::constraints::Sign;
use super::linear::Linear;
use super::rules::Purpose;
use super::stop::{Outcome, Stop};
use crate::model::{Signature, Tree, Type};

/// Past so many hidden values, a search or a simulation draws the other arguments at once.
const MOST_OPEN: usize = 24;

type Places<'s> = Tree<(usize, &'s Type)>;

fn length(cell: &Number) -> usize {
    cell.to_i64().unwrap_or_default() as usize
}

fn positions(tree: &Places) -> Vec<usize> {
    match tree {
        Tree::Scalar((at, _)) => vec![*at],
        Tree::Array(parts, _) | Tree::Struct(_, parts) => {
            parts.iter().flat_map(positions).collect()
        }
        Tree::Optional((at, _), item) => [vec![*at], positions(item)].concat(),
        Tree::List((at, _), items) => {
            [*at].into_iter().chain(items.iter().flat_map(positions)).collect()
        }
        Tree::Map((at, _), entries) => [*at]
            .into_iter()
            .chain(entries.iter().flat_map(|it| [&it.0, &it.1]).flat_map(positions))
            .collect(),
    }
}

impl Branch<'_> {
    /// Cells that are not in use are blank, and the keys of a map differ.
    pub fn any_arguments(&mut self, signature: &Signature) -> Outcome<Vec<Linear>> {
        let mut cells: Vec<Linear> = signature.cells().map(|ty| ty.blank().into()).collect();
        let mut first = 0;
        for argument in signature.arguments() {
            self.fill(&argument.tree(), &mut cells[first..])?;
            first += argument.cells();
        }
        if signature.periodic {
            cells[first] = self.any(&Type::Period)?;
        }
        Ok(cells)
    }

    fn fill(&mut self, tree: &Places, cells: &mut [Linear]) -> Outcome<()> {
        let mut length = |branch: &mut Self, at: usize, room: usize| {
            let length = branch.fork(room + 1);
            cells[at] = Number::from(length as i64).into();
            length
        };
        let parts: Vec<&Places> = match tree {
            Tree::Scalar((at, ty)) => {
                let is_full = self.rules.purpose.get() != Purpose::Tracking
                    && self.at.constraints.kinds.len() > MOST_OPEN;
                cells[*at] = if is_full { self.rules.draw(ty).into() } else { self.any(ty)? };
                return Ok(());
            }
            Tree::Array(parts, _) | Tree::Struct(_, parts) => parts.iter().collect(),
            Tree::Optional((at, _), item) => {
                [&**item].into_iter().take(length(self, *at, 1)).collect()
            }
            Tree::List((at, _), items) => {
                items.iter().take(length(self, *at, items.len())).collect()
            }
            Tree::Map((at, _), entries) => {
                let entries = &entries[..length(self, *at, entries.len())];
                for (count, (key, value)) in entries.iter().enumerate() {
                    [key, value].into_iter().try_for_each(|part| self.fill(part, cells))?;
                    entries[..count]
                        .iter()
                        .try_for_each(|earlier| self.differ(key, &earlier.0, cells))?;
                }
                return Ok(());
            }
        };
        parts.into_iter().try_for_each(|part| self.fill(part, cells))
    }

    fn differ(&mut self, a: &Places, b: &Places, cells: &[Linear]) -> Outcome<()> {
        for (a, b) in positions(a).into_iter().zip(positions(b)) {
            if self.decide(&cells[a] - &cells[b], Sign::NotZero)? {
                return Ok(());
            }
        }
        Err(Stop::Impossible)
    }

    /// Follows the branches on which a message is the one that was seen.
    pub fn unify(&mut self, signature: &Signature, own: &[Linear], seen: &[Number]) -> Outcome<()> {
        let mut first = 0;
        for argument in
            signature.has_structure().then(|| signature.arguments()).into_iter().flatten()
        {
            let tree = argument.tree();
            self.unify_parts([&tree, &tree], &own[first..], &seen[first..])?;
            first += argument.cells();
        }
        own.iter()
            .zip(seen)
            .skip(first)
            .try_for_each(|(own, seen)| self.assume(own.plus(&-seen), Sign::Zero))
    }

    fn unify_parts(&mut self, trees: [&Places; 2], own: &[Linear], seen: &[Number]) -> Outcome<()> {
        let mut same = |a: &(usize, _), b: &(usize, _)| {
            self.assume(own[a.0].plus(&-&seen[b.0]), Sign::Zero).map(|()| length(&seen[b.0]))
        };
        let pairs: Vec<(&Places, &Places)> = match trees {
            [Tree::Scalar(a), Tree::Scalar(b)] => return same(a, b).map(drop),
            [Tree::Array(a, _), Tree::Array(b, _)] | [Tree::Struct(_, a), Tree::Struct(_, b)] => {
                a.iter().zip(b).collect()
            }
            [Tree::Optional(a, x), Tree::Optional(b, y)] => {
                [(&**x, &**y)].into_iter().take(same(a, b)?).collect()
            }
            [Tree::List(a, x), Tree::List(b, y)] => x.iter().zip(y).take(same(a, b)?).collect(),
            [Tree::Map(a, x), Tree::Map(b, y)] => {
                let mut left = Vec::from_iter(x.iter().take(same(a, b)?));
                for (key, value) in &y[..left.len()] {
                    let is_it = |entry: &(Places, Places), branch: &mut Self| {
                        branch.unify_parts([&entry.0, key], own, seen)
                    };
                    let fitting = Vec::from_iter(
                        (0..left.len())
                            .filter(|at| self.can(false, |branch| is_it(left[*at], branch))),
                    );
                    let entry = left.remove(
                        *fitting.get(self.fork(fitting.len().max(1))).ok_or(Stop::Impossible)?,
                    );
                    is_it(entry, self)?;
                    self.unify_parts([&entry.1, value], own, seen)?;
                }
                return Ok(());
            }
            _ => return Err(Stop::Impossible),
        };
        pairs.into_iter().try_for_each(|(a, b)| self.unify_parts([a, b], own, seen))
    }
}
