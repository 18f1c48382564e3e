//! Many mutants as one model: the mutation machine, with a param that picks the fault.

use distinguo_solvers::Number;

use super::{Mutant, Scope};
use crate::model::{BinaryOp, Expr, ExprKind, Model, Param, Type};
use crate::source::Span;

/// The param of a family. No model can declare this name.
pub(crate) const SELECTOR: &str = "#mutant";

/// The model itself where [`SELECTOR`] is 0, and `mutants[i]` where it is `i + 1`. A mutated
/// transition is a new one, after those of the model; all other ids stay as they are.
pub(crate) fn family<'m>(model: &Model, mutants: impl IntoIterator<Item = &'m Mutant>) -> Model {
    let mut numbered: Vec<(i64, &Mutant)> = (1..).zip(mutants).collect();
    let ty = Type::Range(Number::ZERO, (numbered.len() as i64).into());
    numbered.sort_by_key(|(_, mutant)| (mutant.component, mutant.transition));
    let mut family = model.clone();
    for group in numbered.chunk_by(|a, b| a.1.component == b.1.component) {
        let (component, span) = (group[0].1.component, Span::default());
        let (plain, machine) = (&model.components[component], &mut family.components[component]);
        let param =
            Param { name: SELECTOR.into(), ty: ty.clone(), condition: None, fixed: None, span };
        let selector = Expr::new(ExprKind::Param(machine.params.push(param)), ty.clone(), span);
        // Each change to a neighbour holds only for one value of the selector. The copies come from
        // the plain model and are added last, so none carries the changes of another mutant.
        let mut copies = Vec::new();
        for group in group.chunk_by(|a, b| a.1.transition == b.1.transition) {
            let (id, mut replaced) = (group[0].1.transition, Vec::new());
            for (number, mutant) in group {
                let (active, mut copy) = (
                    selector.is(BinaryOp::Eq, *number),
                    mutant.mutated(&plain.transitions[id], plain),
                );
                mutant.affect_others(machine, &active, &copy);
                if !matches!(mutant.scope(plain), Scope::Entering(_)) {
                    copy.require(active);
                    copies.push(copy);
                    replaced.push(*number);
                }
            }
            for run in replaced.chunk_by(|a, b| a + 1 == *b) {
                let (below, above) = (
                    selector.is(BinaryOp::Lt, run[0]),
                    selector.is(BinaryOp::Gt, run[run.len() - 1]),
                );
                machine.transitions[id].require(Expr::binary(BinaryOp::Or, below, above));
            }
        }
        copies.into_iter().for_each(|copy| _ = machine.add_transition(copy));
    }
    family
}
