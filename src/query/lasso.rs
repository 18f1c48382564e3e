//! Runs that can go on for ever, since they return to a configuration after time has passed.

use distinguo_solvers::reach::{Action, Role, TargetId, Variable};
use distinguo_solvers::{Number, Term};

use super::options::Effort;
use super::runs::Query;
use super::trace::{Ending, Trace};
use crate::encode::{ActionKind, Run};
use crate::error::{Error, Result};
use crate::step::Stimulus;

impl Query<()> {
    /// A run up to the end of its cycle, if the search finds one. The interpreter has gone round
    /// the cycle three times.
    pub fn lasso(&self, effort: &Effort) -> Result<Option<Trace>> {
        let save = self.encoding.kinds.len();
        let mut answers = self.cycling().solve(effort);
        answers.tidy([()]);
        let Some(moves) = answers.witness(&()).map(|witness| witness.moves()) else {
            return Ok(None);
        };
        let (encoding, saved) =
            (&answers.query.encoding, moves.iter().rposition(|it| it.action == save));
        let run = encoding.decode(moves);
        let cycle =
            &run.stimuli[encoding.decode(&moves[..saved.unwrap_or(moves.len())]).stimuli.len()..];
        let thrice = Run { stimuli: [&run.stimuli, cycle, cycle].concat(), ..run.clone() };
        let waits = cycle.iter().any(|step| matches!(step, Stimulus::Wait(_)));
        match Trace::new(&self.question(), thrice)?.ending {
            Ending::Open(_) if waits => Trace::new(&self.question(), run).map(Some),
            _ => Err(Error::Internal("the interpreter does not confirm a cycle".into())),
        }
    }

    /// One more action saves the configuration, and a last one compares it. Variables that no
    /// condition depends on are left out: they may grow, but cannot stop the cycle.
    fn cycling(&self) -> Self {
        let mut query = self.retarget([()], |_| {});
        query.encoding.system = query.encoding.system.reduced();
        let variables = query.encoding.system.variables.clone();
        // 1 once a configuration is saved, and 2 once time has passed since.
        let phase = query.ghost("phase", 2);
        let (system, truth) = (&mut query.encoding.system, Term::bool(true));
        let (inputs, updates, hits) = Default::default();
        let idle =
            Action { inputs, allowed: truth.clone(), proceeds: truth, updates, hits, counts: true };
        let (mut save, mut same) = (idle.clone(), Vec::new());
        for Variable { term, range, role } in variables {
            let (at, role) =
                (system.variables.len(), if role == Role::Clock { role } else { Role::Scalar });
            let copy = Term::var(&format!("#saved{at}"), term.sort());
            let first = range.as_ref().map_or(Number::ZERO, |range| range.0.clone());
            system.start.updates.push((at, Term::number(first, term.sort())));
            system.variables.push(Variable { term: copy.clone(), range, role });
            same.push(copy.equals(&term));
            save.updates.push((at, term));
        }
        system
            .actions
            .extend([save, Action { hits: vec![(TargetId(0), Term::all(same))], ..idle }]);
        query.encoding.kinds.extend([ActionKind::Ghost; 2]);
        query.retarget([()], |step| match (step.kind, step.get(&phase), step.reaches(&())) {
            (ActionKind::Wait, now, _) => {
                step.set(&phase, now.equals(&Term::int(0)).ite(&now, &Term::int(2)))
            }
            (ActionKind::Ghost, _, same) if same.is_false() => step.set(&phase, Term::int(1)),
            (_, now, same) => step.reach((), same.and(&now.equals(&Term::int(2)))),
        })
    }
}
