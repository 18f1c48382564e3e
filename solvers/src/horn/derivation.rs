//! From a run of the transition system to a derivation that the clauses themselves confirm.

use super::clauses::{Clauses, Mismatch};
use super::lowering::Lowering;
use crate::reach::Move;
use crate::{Answer, Budget, Smt, Substitution, Term};

/// One use of a clause.
#[derive(Clone, Debug)]
pub struct Fact {
    /// A position in [`Clauses::clauses`].
    pub clause: usize,
    /// The arguments of its head. An array is `None` if a term cannot say it.
    pub args: Vec<Option<Term>>,
}

/// `None` if Z3 cannot tell. The run gives every number, so Z3 is needed only for arrays.
pub(super) fn replay(
    clauses: &Clauses,
    lowering: &Lowering,
    moves: &[Move],
    budget: &Budget,
) -> Result<Option<Vec<Fact>>, Mismatch> {
    let (system, mismatch) = (&lowering.system, || Mismatch("derivation"));
    let variables: Vec<Vec<Term>> = clauses.clauses.iter().map(|it| it.variables()).collect();
    let mut state: Vec<Term> = system.start.updates.iter().map(|update| update.1.clone()).collect();
    let (mut last, mut facts, mut conditions) =
        (None, Vec::<(usize, Vec<Term>)>::new(), Vec::new());
    for (number, step) in moves.iter().enumerate().skip(1) {
        let (action, (origin, values)) =
            (&system.actions[step.action - 1], &lowering.origins[step.action - 1]);
        let inputs = action.inputs.iter().zip(&step.inputs).map(|(input, value)| {
            let name = || format!("{}@{number}", input.term.name().unwrap_or_default());
            let chosen = if input.term.is_array() {
                Term::var(&name(), input.term.sort())
            } else {
                Term::constant(value)
            };
            (input.term.clone(), chosen)
        });
        let mut here: Substitution =
            system.state().into_iter().zip(state.clone()).chain(inputs).collect();
        action.updates.iter().for_each(|(at, value)| state[*at] = here.apply(value));

        // The values are only a suggestion. What follows reads nothing but the clause.
        let clause = &clauses.clauses[*origin];
        let values = values.iter().map(|value| here.apply(value));
        let mut instance: Substitution = variables[*origin].iter().cloned().zip(values).collect();
        let premise = clause.premise.as_ref();
        (premise.map(|it| it.predicate) == last).then_some(()).ok_or_else(mismatch)?;
        let given = premise
            .iter()
            .flat_map(|it| &it.args)
            .zip(facts.last().into_iter().flat_map(|it| &it.1));
        conditions.extend(given.map(|(arg, value)| instance.apply(arg).equals(value)));
        conditions.push(instance.apply(&clause.constraint));
        conditions.retain(|condition| !condition.is_true());
        facts.push((
            *origin,
            clause.head.iter().flat_map(|it| &it.args).map(|it| instance.apply(it)).collect(),
        ));
        last = clause.head.as_ref().map(|head| head.predicate);
        if budget.is_spent() {
            return Ok(None);
        }
    }
    (last.is_none() && !facts.is_empty()).then_some(()).ok_or_else(mismatch)?;
    let mut smt = Smt::new(budget);
    let model = match smt.check_with(&Term::all(conditions)) {
        Answer::Sat(model) => model,
        Answer::Unsat => return Err(mismatch()),
        Answer::Unknown => return Ok(None),
    };
    let mut value = |arg: &Term| match arg.args().is_empty() && arg.name().is_none() {
        true => Some(arg.clone()),
        false => smt.constant(&model, arg),
    };
    let fact = |(clause, args): (usize, Vec<Term>)| Fact {
        clause,
        args: args.iter().map(&mut value).collect(),
    };
    Ok(Some(facts.into_iter().map(fact).collect()))
}
