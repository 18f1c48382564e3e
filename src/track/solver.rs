//! Numbers for the hidden values: by trial where that works, and otherwise from Z3.

use std::cell::{Cell, RefCell};

use distinguo_solvers::{Answer, Budget, Number, Smt, Sort, Term};
use fastrand::Rng;

use super::constraints::{Constraints, Kind, Sign};
use super::linear::{Hidden, Linear};
use super::zone::Bound;
use crate::explore::tolerance::half;

/// Z3 remembers each formula, so a solver is replaced after this many queries.
const MOST_QUERIES: usize = 2_000;
/// A tenth of a second or so, counted so that it ends alike on every run.
const EFFORT: u32 = 1_000_000;
const RANDOM_TRIALS: usize = 3;

/// A number for each hidden value, or for those that matter.
pub(super) type Values = Vec<Option<Number>>;

/// Z3 gave no answer.
pub(super) struct Undecided;

pub(super) struct Solver {
    budget: Budget,
    smt: RefCell<Option<Smt>>,
    pub queries: Cell<usize>,
}

impl Solver {
    pub fn new(budget: &Budget) -> Self {
        Self { budget: budget.clone(), smt: RefCell::new(None), queries: Cell::new(0) }
    }

    pub fn is_satisfiable(&self, constraints: &Constraints) -> Result<bool, Undecided> {
        // Values that are within the zone can always be completed, so the others need none.
        let matters = |hidden| constraints.rest.iter().any(|it| it.0.mentions(hidden));
        if constraints.rest.is_empty() || by_trial(constraints, matters, None).is_some() {
            return Ok(true);
        }
        Ok(self.ask(constraints, &[])?.is_some())
    }

    /// A solution whose values are small, or on a boundary, or anywhere.
    pub fn sample(&self, constraints: &Constraints, random: &mut Rng) -> Option<Values> {
        if let Some(values) =
            (0..RANDOM_TRIALS).find_map(|_| by_trial(constraints, |_| true, Some(random)))
        {
            return Some(values);
        }
        let loose = Constraints { rest: Vec::new(), ..constraints.clone() };
        let wishes = by_trial(&loose, |_| true, Some(random)).unwrap_or_default();
        self.ask(constraints, &wishes).ok()?
    }

    /// Each wish is granted if those before it allow.
    fn ask(
        &self,
        constraints: &Constraints,
        wishes: &[Option<Number>],
    ) -> Result<Option<Values>, Undecided> {
        let variable = |hidden: Hidden| match constraints.is_whole(hidden) {
            _ if hidden == 0 => Term::int(0),
            true => Term::var(&format!("whole{hidden}"), Sort::Int),
            false => Term::var(&format!("real{hidden}"), Sort::Real),
        };
        let variables: Vec<Term> = (0..constraints.kinds.len()).map(variable).collect();
        let number = |number: &Number| Term::number(number.clone(), Sort::Int);
        let mut all = Vec::new();
        for (a, b) in (0..variables.len()).flat_map(|a| (0..variables.len()).map(move |b| (a, b))) {
            if let Bound::At(limit, included) = constraints.zone.bound(a, b) {
                let compare = if *included { Term::le } else { Term::lt };
                all.push(compare(&(&variables[a] - &variables[b]), &number(limit)));
            }
        }
        for (value, sign) in &constraints.rest {
            let parts =
                value.parts().iter().map(|(hidden, by)| (by.clone(), variables[*hidden].clone()));
            let (sum, limit) = (Term::sum(parts), number(&-&value.constant));
            all.push(match sign {
                Sign::Zero => sum.equals(&limit),
                Sign::NotZero => sum.equals(&limit).not(),
                Sign::Negative => sum.lt(&limit),
                Sign::NotPositive => sum.le(&limit),
            });
        }

        let mut slot = self.smt.borrow_mut();
        self.queries.update(|queries| queries + 1);
        slot.take_if(|_| self.queries.get().is_multiple_of(MOST_QUERIES));
        let smt = slot.get_or_insert_with(|| Smt::new(&self.budget));
        smt.limit_effort(EFFORT);
        let mut formula = Term::all(all);
        let mut model = match smt.check_with(&formula) {
            Answer::Sat(model) => model,
            Answer::Unsat => return Ok(None),
            Answer::Unknown => return Err(Undecided),
        };
        for (variable, wish) in variables.iter().zip(wishes).skip(1) {
            let granted = Term::all(
                wish.iter().map(|it| variable.equals(&number(it))).chain([formula.clone()]),
            );
            if let Answer::Sat(better) = smt.check_with(&granted) {
                (formula, model) = (granted, better);
            }
        }
        Ok(Some(variables.iter().map(|it| smt.value(&model, it)).collect()))
    }
}

/// Gives the wanted values numbers, one after the other, and never goes back.
fn by_trial(
    constraints: &Constraints,
    wanted: impl Fn(Hidden) -> bool,
    mut random: Option<&mut Rng>,
) -> Option<Values> {
    let Constraints { kinds, zone, rest } = constraints;
    let mut values: Values = vec![None; kinds.len()];
    values[0] = Some(Number::ZERO);
    for hidden in (1..kinds.len()).filter(|it| wanted(*it)) {
        let (mut above, mut below) = (Bound::None, Bound::None);
        for (other, value) in
            values.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?)))
        {
            above = above.min(zone.bound(hidden, other).plus(&Bound::At(value.clone(), true)));
            below = below.min(zone.bound(other, hidden).plus(&Bound::At(-value, true)));
        }
        let (low, high) = (below.number().map(|it| -it), above.number().cloned());
        let drawn = random.as_deref_mut().map(|random| draw(kinds[hidden], &low, &high, random));
        let plain = Number::ZERO
            .max(low.clone().unwrap_or_default())
            .min(high.clone().unwrap_or(low.clone().unwrap_or_default().abs()));
        let middle =
            low.iter().zip(&high).filter_map(|(low, high)| (low + high).checked_div(&2.into()));
        let near =
            (0..=rest.len() as i64 + 1).flat_map(|by| [by, -by]).map(|by| &plain + &by.into());
        // The last value of a constraint may have to be just where that turns.
        let own = rest
            .iter()
            .filter(|it| it.1 != Sign::NotZero)
            .filter_map(|it| root(&it.0, hidden, &values));
        let roots: Vec<Number> = own.flat_map(|root| [root.floor(), root.ceil(), root]).collect();
        drawn.into_iter().chain(near).chain(middle).chain(roots).find(|number| {
            values[hidden] = Some(number.clone());
            (number.is_integer() || kinds[hidden] == Kind::Real)
                && Bound::At(number.clone(), true) <= above
                && Bound::At(-number, true) <= below
                && rest
                    .iter()
                    .all(|(value, sign)| value.at(&values).is_none_or(|it| sign.holds(&it)))
        })?;
    }
    Some(values)
}

/// The number for one hidden value that makes the whole 0, if all others have theirs.
fn root(value: &Linear, hidden: Hidden, values: &Values) -> Option<Number> {
    let by = &value.parts().iter().find(|part| part.0 == hidden)?.1;
    (-&(value - &Linear::hidden(hidden).times(by)).at(values)?).checked_div(by)
}

pub(super) fn draw(
    kind: Kind,
    low: &Option<Number>,
    high: &Option<Number>,
    random: &mut Rng,
) -> Number {
    // Values that meet again find more faults than values that never do.
    let most = if random.u8(0..3) == 0 { 10 } else { 2 };
    let small = Number::from(random.i64(0..most));
    let (low, high) = match (low, high) {
        _ if kind == Kind::Text => return small,
        (Some(low), Some(high)) => (low.clone(), high.clone()),
        (Some(low), None) => (low.clone(), low + &100.into()),
        (None, Some(high)) => (high - &100.into(), high.clone()),
        (None, None) => (Number::from(-1), 100.into()),
    };
    let width = &high - &low;
    let share =
        (&width * &random.i64(0..=1024).into()).checked_div(&1024.into()).unwrap_or_default();
    match random.u8(0..6) {
        0 => low,
        1 => high,
        2 | 3 if width > 10.into() => &Number::ZERO.clamp(low, &high - &10.into()) + &small,
        _ if kind == Kind::Real => {
            &low + &(&share * &4.into()).floor().checked_div(&4.into()).unwrap_or_default()
        }
        _ => &low + &(&share + &half()).floor(),
    }
}
