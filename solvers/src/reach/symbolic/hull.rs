//! The affine hull of a set of points: all linear equalities that they share (Karr, 1976).

use std::collections::BTreeMap;

use crate::{Number, Sort, Term};

/// A dimension that the free ones determine.
#[derive(Clone, Debug)]
struct Row {
    dimension: usize,
    constant: Number,
    coefficients: BTreeMap<usize, Number>,
}

#[derive(Clone, Debug)]
pub(crate) struct Hull(Vec<Row>);

impl Hull {
    pub fn of(point: &[Number]) -> Self {
        let row = |(dimension, value): (usize, &Number)| Row {
            dimension,
            constant: value.clone(),
            coefficients: BTreeMap::new(),
        };
        Self(point.iter().enumerate().map(row).collect())
    }

    /// Takes a point in, and says whether the hull grew.
    pub fn join(&mut self, point: &[Number], dimensions: &[Term]) -> bool {
        let miss = |row: &Row| {
            let parts = row.coefficients.iter();
            parts.fold(&point[row.dimension] - &row.constant, |miss, (at, by)| {
                &miss - &(by * &point[*at])
            })
        };
        let mut misses: Vec<Number> = self.0.iter().map(miss).collect();
        // The rows that stay should define variables, and by whole coefficients where they can.
        let preference = |at: &usize| {
            let dimension = &dimensions[self.0[*at].dimension];
            (dimension.name().is_some(), dimension.sort() == Sort::Real, misses[*at].abs())
        };
        let Some(freed) =
            (0..misses.len()).filter(|at| !misses[*at].is_zero()).min_by_key(preference)
        else {
            return false;
        };
        let (freed, unit) = (self.0.remove(freed), misses.remove(freed));
        for (row, miss) in self.0.iter_mut().zip(misses).filter(|(_, miss)| !miss.is_zero()) {
            let factor = miss.checked_div(&unit).unwrap_or_default();
            row.constant = &row.constant - &(&factor * &freed.constant);
            for (at, by) in &freed.coefficients {
                let own = row.coefficients.entry(*at).or_default();
                *own = &*own - &(&factor * by);
            }
            row.coefficients.retain(|_, by| !by.is_zero());
            row.coefficients.insert(freed.dimension, factor);
        }
        true
    }

    /// Each determined dimension with its value.
    pub fn equalities(&self, dimensions: &[Term]) -> impl Iterator<Item = (Term, Term)> {
        self.0.iter().map(|row| {
            let parts =
                row.coefficients.iter().map(|(at, by)| (by.clone(), dimensions[*at].clone()));
            let constant = (Number::ONE, Term::constant(&row.constant));
            (dimensions[row.dimension].clone(), Term::sum(parts.chain([constant])))
        })
    }
}
