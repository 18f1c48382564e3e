//! All that may be wrong with an implementation: sets of faults within one component.

use distinguo_solvers::Number;

use super::suspects::{names, suspects};
use super::{Explanation, Fault, LocateOptions, OffModel};
use crate::error::{Error, Result};
use crate::explore::{Variants, tolerance};
use crate::ids::{IdVec, ids};
use crate::model::{ComponentId, Machine, Model};
use crate::mutation::{Kind, Mutant, as_implemented, family, mutants, shifted_times};
use crate::step::Params;

const MOST_HYPOTHESES: usize = 250_000;

ids! { HypothesisId, FaultId }

impl HypothesisId {
    /// That nothing is wrong.
    pub const SPECIFICATION: Self = Self(0);
}

pub(super) struct Hypotheses {
    /// The specification, with every param fixed.
    pub system: Model,
    /// What the faults are put into.
    base: Model,
    marked: Option<[Model; 2]>,
    /// A hypothesis predicts nothing of a step that comes closer than this to a bound or a timeout.
    pub tolerance: Number,
    off_model: OffModel,
    faults: IdVec<FaultId, Mutant>,
    /// Each in ascending order, and the smaller ones first.
    sets: IdVec<HypothesisId, Vec<FaultId>>,
}

impl Variants for Hypotheses {
    type Id = HypothesisId;

    fn base(&self) -> &Model {
        &self.base
    }

    fn faults(&self, hypothesis: HypothesisId) -> impl Iterator<Item = &Mutant> {
        self.sets[hypothesis].iter().map(|fault| &self.faults[*fault])
    }
}

impl Hypotheses {
    /// It is an error if the options leave nothing to look for.
    pub fn for_request(system: &Model, params: &Params, options: &LocateOptions) -> Result<Self> {
        system.require_determinism("`locate`")?;
        let hypotheses = Self::new(system.with_params(params), options)?;
        if hypotheses.sets.len() == 1 {
            let cause = "the suspect transitions can have no fault of these kinds; see --faults";
            return Err(Error::Usage(cause.into()));
        }
        Ok(hypotheses)
    }

    pub fn new(system: Model, options: &LocateOptions) -> Result<Self> {
        let suspects = suspects(&system, &options.suspects)?;
        let mut kinds = options.kinds.clone();
        kinds.sort();
        kinds.dedup();
        let tolerance = &options.tolerance;
        let is_wide = !tolerance.is_zero() && kinds.contains(&Kind::Timeout);
        kinds.retain(|kind| !is_wide || *kind != Kind::Timeout);
        let wide = is_wide.then(|| shifted_times(&system, tolerance)).into_iter().flatten();
        let mut faults: IdVec<FaultId, Mutant> = (mutants(&system, &kinds).chain(wide))
            .filter(|fault| suspects.contains(&(fault.component, fault.transition)))
            .take(MOST_HYPOTHESES + 1)
            .collect();
        faults.sort_by_key(|fault| (fault.component, fault.transition));
        let mut hypotheses = Self {
            tolerance: tolerance.clone(),
            faults,
            base: system.clone(),
            marked: None,
            system,
            off_model: options.off_model,
            sets: [Vec::new()].into_iter().collect(),
        };
        hypotheses.combine(options.max_faults)?;
        if options.off_model == OffModel::Ignore {
            hypotheses.base = as_implemented(&hypotheses.system);
        }
        let marked = |model| tolerance::marked(model, tolerance).into_owned();
        hypotheses.marked =
            (!tolerance.is_zero()).then(|| [&hypotheses.system, &hypotheses.base].map(marked));
        Ok(hypotheses)
    }

    fn combine(&mut self, max_faults: usize) -> Result<()> {
        let mut extended = 0;
        while let Some(set) = self.sets.get(extended).filter(|set| set.len() < max_faults).cloned()
        {
            let later = self.faults.ids().skip(set.last().map_or(0, |last| last.0 as usize + 1));
            let component = set.first().map(|first| self.faults[*first].component);
            for fault in later {
                if component.is_some_and(|own| own != self.faults[fault].component) {
                    break;
                } else if set.iter().all(|other| self.go_together(*other, fault)) {
                    self.sets.push([&set[..], &[fault]].concat());
                }
            }
            if self.sets.len() > MOST_HYPOTHESES + 1 {
                return Err(Error::Limit(format!(
                    "there are more than {MOST_HYPOTHESES} hypotheses; \
                     narrow them with --suspect, --faults or --max-faults"
                )));
            }
            extended += 1;
        }
        Ok(())
    }

    /// Whether two faults of one component change different things, so that their order is no matter.
    fn go_together(&self, one: FaultId, other: FaultId) -> bool {
        let (one, other) = (&self.faults[one], &self.faults[other]);
        let transitions = &self.system.components[one.component].transitions;
        let (first, second) = (&transitions[one.transition], &transitions[other.transition]);
        let chooses = |fault: &Mutant| matches!(fault.kind, Kind::Guard | Kind::Timeout);
        let redirects = |fault: &Mutant| {
            matches!(fault.kind, Kind::Transfer | Kind::Restart) && fault.span == first.span
        };
        if one.transition != other.transition {
            let rivals = (first.source, first.trigger) == (second.source, second.trigger);
            return !(rivals && chooses(one) && chooses(other));
        }
        match (redirects(one), redirects(other)) {
            (false, false) => one.span != other.span && !chooses(one) && !chooses(other),
            (one, other) => one != other,
        }
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = HypothesisId> + use<> {
        self.sets.ids()
    }

    /// The names of the machines, in order.
    pub fn components(&self) -> Vec<String> {
        self.system.components.iter().map(|machine| machine.name.clone()).collect()
    }

    /// The component that a hypothesis blames; `None` for the specification.
    pub fn component(&self, hypothesis: HypothesisId) -> Option<ComponentId> {
        self.sets[hypothesis].first().map(|fault| self.faults[*fault].component)
    }

    pub fn halts_show(&self) -> bool {
        self.off_model == OffModel::Crash
    }

    /// The specification and the base, with the marks of the tolerance.
    pub fn marked(&self) -> [&Model; 2] {
        self.marked.as_ref().map_or([&self.system, &self.base], |both| both.each_ref())
    }

    pub fn model(&self, hypothesis: HypothesisId) -> Model {
        let mut model =
            if self.sets[hypothesis].is_empty() { &self.system } else { &self.base }.clone();
        self.faults(hypothesis).for_each(|fault| fault.inject(&mut model));
        model
    }

    /// One model for the first hypothesis and up to `most` in all, and those that the selector's
    /// values from 1 stand for. They have all their faults but one in common.
    pub fn mutation_machine(
        &self,
        wanted: &[HypothesisId],
        most: usize,
    ) -> (Model, Vec<HypothesisId>) {
        let first = &self.sets[wanted[0]];
        let sharing = |left_out: &FaultId| {
            let common: Vec<FaultId> = first.iter().copied().filter(|f| f != left_out).collect();
            let own = |hypothesis: &HypothesisId| {
                let set = &self.sets[*hypothesis];
                let mut rest = set.iter().filter(|fault| !common.contains(fault));
                let own = rest.next().filter(|_| set.len() == first.len() && rest.next().is_none());
                Some((*hypothesis, &self.faults[*own?]))
            };
            let members: (Vec<_>, Vec<_>) = wanted.iter().filter_map(own).take(most).unzip();
            (common, members)
        };
        match first.iter().map(sharing).max_by_key(|(_, (members, _))| members.len()) {
            Some((common, (members, own))) if members.len() > 1 => {
                let mut model = self.base.clone();
                common.iter().for_each(|fault| self.faults[*fault].inject(&mut model));
                (family(&model, own), members)
            }
            _ => (self.model(wanted[0]), vec![wanted[0]]),
        }
    }

    /// `None` for the specification.
    pub fn explain(&self, hypothesis: HypothesisId) -> Option<Explanation> {
        let machine: &Machine = &self.system.components[self.component(hypothesis)?];
        let describe = |fault: &FaultId| {
            let Mutant { kind, transition, span, description, .. } = &self.faults[*fault];
            let [_, _, transition, _] = names(machine, &machine.transitions[*transition]);
            let (file, line) = (machine.source.file(*span).into(), machine.source.line(*span));
            Fault { kind: *kind, transition, file, line, description: description.clone() }
        };
        let faults = self.sets[hypothesis].iter().map(describe).collect();
        Some(Explanation { component: machine.name.clone(), faults })
    }
}
