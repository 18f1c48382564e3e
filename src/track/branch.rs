//! Running code on hidden values. Where it matters which they are, the code is run again for each
//! case, so each run follows one branch and adds the constraints that lead there.

use std::rc::Rc;
use std::sync::Arc;

use distinguo_solvers::Number;
use fastrand::Rng;

use super::constraints::{Kind, Sign};
use super::linear::Linear;
use super::possibility::Possibility;
use super::rules::{Purpose, Rules};
use super::stop::{Outcome, Stop};
use crate::model::Type;

const MOST_BRANCHES: usize = 100_000;
/// A search makes do with this many.
const ENOUGH_BRANCHES: usize = 256;
const MOST_HIDDEN: usize = 200;
/// So many values are each given a branch.
const FEW: i64 = 16;
const NOT_LINEAR: Stop =
    Stop::Limit("the model computes with hidden values in a way that is not linear");

/// The case taken at each fork, and the number of cases there.
#[derive(Default)]
pub(super) struct Path {
    forks: Vec<(usize, usize)>,
    passed: usize,
}

impl Path {
    /// Turns to the next branch, if there is one.
    fn advance(&mut self) -> bool {
        self.forks.truncate(std::mem::take(&mut self.passed));
        while self.forks.pop_if(|(taken, count)| *taken + 1 >= *count).is_some() {}
        self.forks.last_mut().map(|fork| fork.0 += 1).is_some()
    }
}

pub(super) struct Branch<'b> {
    pub rules: &'b Rules<'b>,
    pub at: Possibility,
    /// For planning: the transitions, arms and indices that it took.
    pub trail: Vec<usize>,
    /// The trail that it must follow, if any.
    pub guide: Option<Arc<[usize]>>,
    path: Path,
}

impl Rules<'_> {
    /// Does the work on each branch, and hands on where that ends unless it is impossible. An error
    /// from `each` ends the work.
    pub(super) fn branches(
        &self,
        from: &Possibility,
        work: impl Fn(&mut Branch) -> Outcome<()>,
        mut each: impl FnMut(Outcome<Branch>) -> Outcome<()>,
    ) -> Outcome<()> {
        let (mut path, is_exact) = (Path::default(), self.purpose.get() != Purpose::Planning);
        for _ in 0..if is_exact { MOST_BRANCHES } else { ENOUGH_BRANCHES } {
            let mut branch =
                Branch { rules: self, at: from.clone(), trail: Vec::new(), guide: None, path };
            let outcome = work(&mut branch);
            path = std::mem::take(&mut branch.path);
            match outcome {
                Ok(()) => {
                    branch.forget_old_clocks();
                    branch.at.tidy(self.has_actions);
                    each(Ok(branch))?;
                }
                Err(Stop::Impossible) => {}
                Err(stop) => each(Err(stop))?,
            }
            if !path.advance() {
                return Ok(());
            }
        }
        if is_exact { Err(Stop::Limit("one step has more than 100,000 cases")) } else { Ok(()) }
    }
}

impl Branch<'_> {
    /// Clocks that are past all their bounds behave alike, so they are set to one such value.
    fn forget_old_clocks(&mut self) {
        let Possibility { parts, now, constraints, .. } = &mut self.at;
        for (part, ceilings) in parts.iter_mut().zip(self.rules.ceilings.iter()) {
            if let Some(oldest) = ceilings[part.state].as_ref().map(|ceiling| now.plus(&-ceiling))
                && constraints.settles(&(&part.entered - &oldest), Sign::Negative) == Some(true)
            {
                part.entered = oldest;
            }
        }
    }

    pub fn note(&mut self, taken: usize) -> Outcome<usize> {
        if self.rules.purpose.get() == Purpose::Planning {
            if self.guide.as_ref().is_some_and(|guide| guide.get(self.trail.len()) != Some(&taken))
            {
                return Err(Stop::Impossible);
            }
            self.trail.push(taken);
        }
        Ok(taken)
    }

    /// One of so many cases.
    pub fn fork(&mut self, count: usize) -> usize {
        if count == 1 {
            return 0;
        }
        let Path { forks, passed } = &mut self.path;
        forks.extend((*passed == forks.len()).then_some((0, count)));
        *passed += 1;
        // Where not all branches are tried, each should get its turn.
        (forks[*passed - 1].0
            + Rng::with_seed((self.rules.rotation.get() ^ *passed) as u64).u32(..) as usize % count)
            % count
    }

    /// Whether some branch of the work completes. If so, `adopts` keeps its constraints.
    pub fn can(&mut self, adopts: bool, mut work: impl FnMut(&mut Self) -> Outcome<()>) -> bool {
        let (outer, before) = (std::mem::take(&mut self.path), self.at.constraints.clone());
        let (mut found, guide, noted) = (false, self.guide.take(), self.trail.len());
        for _ in 0..ENOUGH_BRANCHES {
            found = work(self).is_ok();
            if !(found && adopts) {
                self.at.constraints = before.clone();
            }
            if found || !self.path.advance() {
                break;
            }
        }
        (self.path, self.guide) = (outer, guide);
        self.trail.truncate(noted);
        found
    }

    pub fn hidden(
        &mut self,
        kind: Kind,
        low: Option<&Number>,
        high: Option<&Number>,
    ) -> Outcome<Linear> {
        let next = self.at.constraints.kinds.len();
        if next > MOST_HIDDEN {
            return Err(Stop::Limit("the model hides more than 200 values at once"));
        } else if low.zip(high).is_some_and(|(low, high)| low > high) {
            return Err(Stop::Impossible);
        }
        self.at.constraints = self.at.constraints.extended(kind, low, high).into();
        Ok(Linear::hidden(next))
    }

    /// Any value of the type.
    pub fn any(&mut self, ty: &Type) -> Outcome<Linear> {
        let (low, high) = ty.bounds().unzip();
        let value = self.hidden(Kind::of(ty), low.as_ref(), high.as_ref())?;
        if *ty == Type::Period {
            self.assume(-&value, Sign::Negative)?;
        }
        Ok(value)
    }

    /// Any real from one value to another.
    pub fn between(&mut self, low: &Linear, high: Option<&Linear>) -> Outcome<Linear> {
        let value = self.hidden(Kind::Real, low.known(), high.and_then(Linear::known))?;
        if low.known().is_none() {
            self.assume(low - &value, Sign::NotPositive)?;
        }
        if let Some(high) = high.filter(|high| high.known().is_none()) {
            self.assume(&value - high, Sign::NotPositive)?;
        }
        Ok(value)
    }

    pub fn assume(&mut self, value: Linear, sign: Sign) -> Outcome<()> {
        let is_possible = match self.at.constraints.settles(&value, sign) {
            Some(settled) => settled,
            None => {
                // A real is below or above, which keeps it in the zone.
                let is_real =
                    value.parts().iter().any(|part| !self.at.constraints.is_whole(part.0));
                let (value, sign) = match sign {
                    Sign::NotZero if is_real => {
                        (if self.fork(2) == 0 { value } else { -&value }, Sign::Negative)
                    }
                    _ => (value, sign),
                };
                Rc::make_mut(&mut self.at.constraints).add(value, sign)
                    && self.rules.solver.is_satisfiable(&self.at.constraints)?
            }
        };
        if is_possible { Ok(()) } else { Err(Stop::Impossible) }
    }

    /// Assumes that the value has the sign, or that it has not.
    pub fn insist(&mut self, value: Linear, sign: Sign, holds: bool) -> Outcome<()> {
        match sign {
            _ if holds => self.assume(value, sign),
            Sign::Zero => self.assume(value, Sign::NotZero),
            Sign::NotZero => self.assume(value, Sign::Zero),
            Sign::Negative => self.assume(-&value, Sign::NotPositive),
            Sign::NotPositive => self.assume(-&value, Sign::Negative),
        }
    }

    /// Whether the value has the sign on this branch.
    pub fn decide(&mut self, value: Linear, sign: Sign) -> Outcome<bool> {
        if let Some(settled) = self.at.constraints.settles(&value, sign) {
            return Ok(settled);
        }
        let holds = self.fork(2) == 0;
        self.insist(value, sign, holds).map(|()| holds)
    }

    pub fn is_within(&mut self, value: &Linear, (low, high): (&Number, &Number)) -> Outcome<bool> {
        Ok(!self.decide(value.plus(&-low), Sign::Negative)?
            && self.decide(value.plus(&-high), Sign::NotPositive)?)
    }

    /// The value on this branch, with one branch for each that it may have. Only tracking needs
    /// them all, so other purposes take one of many at random.
    pub fn known(&mut self, value: &Linear) -> Outcome<Number> {
        loop {
            let (low, high) = self.at.constraints.ends(value);
            let is_whole = value.parts().iter().all(|part| self.at.constraints.is_whole(part.0));
            let is_exact = self.rules.purpose.get() == Purpose::Tracking;
            match low.zip(high) {
                Some((low, high)) if low == high => return Ok(low),
                Some((low, high)) if is_whole && (is_exact || &high - &low < FEW.into()) => {
                    let is_open = |part: &&(_, _)| self.at.constraints.zone.value(part.0).is_none();
                    let part =
                        Linear::hidden(value.parts().iter().find(is_open).map_or(0, |part| part.0));
                    let (low, high) = self.at.constraints.ends(&part);
                    let middle =
                        low.zip(high).and_then(|(low, high)| (&low + &high).div_euclid(&2.into()));
                    self.decide(part.plus(&-&middle.ok_or(NOT_LINEAR)?), Sign::NotPositive)?;
                }
                _ if is_exact => return Err(NOT_LINEAR),
                _ => {
                    let number = self
                        .rules
                        .sample(&self.at)
                        .and_then(|values| value.at(&values))
                        .ok_or(Stop::Impossible)?;
                    return self.assume(value.plus(&-&number), Sign::Zero).map(|()| number);
                }
            }
        }
    }

    /// The Euclidean quotient of an integer by a number above 0.
    pub fn quotient(&mut self, value: &Linear, by: &Number) -> Outcome<Linear> {
        if *by == Number::ONE {
            return Ok(value.clone());
        }
        // Quotients of quotients would pile up, where a few cases leave nothing behind.
        if let (Some(low), Some(high)) = self.at.constraints.ends(value)
            && &high - &low < FEW.into()
        {
            return Ok(self.known(value)?.div_euclid(by).unwrap_or_default().into());
        }
        let constraints = &self.at.constraints;
        let excess = |quotient: &Linear| &quotient.times(by) - value;
        let room = |quotient: &Linear| (-&excess(quotient)).plus(&-by);
        let is_it = |it: &Linear| {
            constraints.rest.contains(&(excess(it), Sign::NotPositive))
                && constraints.rest.contains(&(room(it), Sign::Negative))
        };
        if let Some(earlier) = (1..constraints.kinds.len())
            .filter(|it| constraints.is_whole(*it))
            .map(Linear::hidden)
            .find(is_it)
        {
            return Ok(earlier);
        }
        let (low, high) = constraints.ends(value);
        let [low, high] = [low, high].map(|end| end?.div_euclid(by));
        let quotient = self.hidden(Kind::Integer, low.as_ref(), high.as_ref())?;
        Rc::make_mut(&mut self.at.constraints).add(excess(&quotient), Sign::NotPositive);
        Rc::make_mut(&mut self.at.constraints).add(room(&quotient), Sign::Negative);
        Ok(quotient)
    }
}
