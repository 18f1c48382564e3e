//! The linear equalities modulo a number that a set of points share (Granger, 1991).

use num_integer::Integer;

use crate::{Number, Term};

/// Each row has a coefficient for each dimension and then a constant, and sums to 0.
pub(super) struct Congruences {
    modulus: i64,
    rows: Vec<Vec<i128>>,
}

impl Congruences {
    pub fn of(modulus: i64, point: &[Number]) -> Self {
        let row = |(dimension, value): (usize, &Number)| {
            let unit = (0..point.len()).map(|at| i128::from(at == dimension));
            unit.chain([-residue(value, modulus)]).collect()
        };
        Self { modulus, rows: point.iter().enumerate().map(row).collect() }
    }

    /// Takes a point in, and says whether that weakened them.
    pub fn join(&mut self, point: &[Number]) -> bool {
        let modulus = i128::from(self.modulus);
        let point: Vec<i128> =
            point.iter().map(|it| residue(it, self.modulus)).chain([1]).collect();
        let miss = |row: &Vec<i128>| {
            row.iter()
                .zip(&point)
                .fold(0, |sum, (by, value)| (sum + by * value).rem_euclid(modulus))
        };
        let mut misses: Vec<i128> = self.rows.iter().map(miss).collect();
        let missed = (0..misses.len()).filter(|at| misses[*at] != 0);
        let Some(pivot) = missed.min_by_key(|at| misses[*at].gcd(&modulus)) else { return false };
        let (pivot, by) = (self.rows.remove(pivot), misses.remove(pivot).extended_gcd(&modulus));
        let combined = |row: &[i128], factor: i128| {
            row.iter().zip(&pivot).map(|(own, other)| (own - factor * other) % modulus).collect()
        };
        // A row whose miss is no multiple of the pivot's is lost, which only weakens the facts.
        let rows = self.rows.iter().zip(misses).filter(|(_, miss)| miss % by.gcd == 0);
        let rows = rows.map(|(row, miss)| combined(row, miss / by.gcd * by.x % modulus));
        let multiple = combined(&vec![0; pivot.len()], modulus / by.gcd);
        self.rows =
            rows.chain([multiple]).filter(|row: &Vec<_>| row.iter().any(|it| *it != 0)).collect();
        true
    }

    /// Each congruence as an equality. Where it can, it defines a dimension of which `wraps` says
    /// that it is its own remainder.
    pub fn equalities(
        &self,
        dimensions: &[Term],
        wraps: impl Fn(&Term) -> bool,
    ) -> Vec<(Term, Term)> {
        let (mut rows, modulus) = (self.rows.clone(), i128::from(self.modulus));
        let mut defined: Vec<Option<usize>> = vec![None; rows.len()];
        for at in (0..dimensions.len()).filter(|at| wraps(&dimensions[*at])) {
            let is_pivot =
                |row: &usize| defined[*row].is_none() && rows[*row][at].gcd(&modulus) == 1;
            let Some(row) = (0..rows.len()).find(is_pivot) else { continue };
            let inverse = rows[row][at].extended_gcd(&modulus).x;
            let pivot: Vec<i128> = rows[row].iter().map(|by| by * inverse % modulus).collect();
            for other in &mut rows {
                *other = other
                    .iter()
                    .zip(&pivot)
                    .map(|(own, by)| (own - other[at] * by) % modulus)
                    .collect();
            }
            (rows[row], defined[row]) = (pivot, Some(at));
        }
        let equality = |(row, defined): (&Vec<i128>, Option<usize>)| {
            // A row that is a multiple says the same of a smaller modulus.
            let common = row.iter().fold(modulus, |common, by| common.gcd(by));
            let modulus = modulus / common;
            let nearest = |by: &i128| {
                (by / common + (modulus - 1) / 2).rem_euclid(modulus) - (modulus - 1) / 2
            };
            let parts = row.iter().map(|by| Number::from(nearest(by) as i64));
            let sum = Term::sum(parts.zip(dimensions.iter().cloned().chain([Term::int(1)])));
            let left = defined.map_or(Term::int(0), |at| dimensions[at].clone());
            (left.clone(), (&left - &sum).modulo(&Term::int(modulus as i64)))
        };
        rows.iter().zip(defined).map(equality).collect()
    }

    pub fn modulus(&self) -> Number {
        self.modulus.into()
    }
}

fn residue(value: &Number, modulus: i64) -> i128 {
    value.rem_euclid(&modulus.into()).and_then(|it| it.to_i64()).unwrap_or(0).into()
}
