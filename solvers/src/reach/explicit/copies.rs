//! Symmetry among the copies of a process (Ip and Dill).
//!
//! Z3 shows that exchanging two copies maps each step to a step. States that differ only in the
//! order of such copies are then sorted into one. Sorting only ever exchanges copies, so a poor
//! order costs states and never soundness.

use std::collections::BTreeSet;

use bitvec::vec::BitVec;

use super::store::{Field, Store, mixed};
use super::tracer::{Code, Tracer};
use crate::reach::{Action, Copies, System};
use crate::{Budget, Substitution, Term};

/// Z3's resource units for one exchange.
const EFFORT: u32 = 3_000_000;
const SAMPLES: usize = 24;

/// Copies that can be exchanged in any way.
#[derive(Clone)]
pub(super) struct Class {
    /// For each copy, its stretches of a packed state.
    blocks: Vec<Vec<Field>>,
    pub actions: Vec<Vec<usize>>,
    names: Vec<i64>,
    /// The variables that hold names, each with the copy that it belongs to.
    references: Vec<(Field, Option<usize>)>,
}

/// One reading of an array of copies.
struct Guess<'g> {
    system: &'g System,
    copies: &'g Copies,
    /// For each copy, the position of each variable that the system still has.
    variables: Vec<Vec<Option<usize>>>,
    references: Vec<usize>,
}

/// The store has some reachable states, which refute most guesses without Z3.
pub(super) fn classes(
    system: &System,
    copies: &Copies,
    (code, store): (&Code, &Store),
    faults: &BitVec,
    budget: &Budget,
) -> Vec<Class> {
    let (positions, mut smt, fields) = (system.positions(), None, &store.fields);
    let mut is_unsat = |flaw: &Term| {
        let smt = smt.get_or_insert_with(|| {
            let mut smt = system.solver(budget);
            smt.limit_effort(EFFORT);
            smt.assert(&system.in_range());
            smt
        });
        smt.check_with(flaw).is_unsat()
    };
    let samples = Vec::from_iter(
        (0..store.len()).rev().step_by(store.len().div_ceil(SAMPLES)).map(|id| store.get(id)),
    );
    let find =
        |variables: &[Term]| Vec::from_iter(variables.iter().map(|it| positions.get(it).copied()));
    let references = Vec::from_iter(find(&copies.references).into_iter().flatten());
    let (has_cells, count) =
        (find(&copies.cells[0]).iter().any(Option::is_some), copies.names.len());
    let mut best: (usize, Vec<Class>) = (0, Vec::new());
    for (with_cells, with_references) in
        [(false, false), (true, true), (false, true), (true, false)]
    {
        if with_cells && !has_cells
            || with_references && references.is_empty()
            || best.0 + 2 >= count && best.0 > 0
            || budget.is_spent()
        {
            continue;
        }
        let own = |at: usize| {
            [find(&copies.variables[at]), find(if with_cells { &copies.cells[at] } else { &[] })]
                .concat()
        };
        let references = if with_references { references.clone() } else { Vec::new() };
        let guess = Guess { system, copies, variables: (0..count).map(own).collect(), references };
        let seems = |pair: &[usize]| {
            guess
                .rotation(pair)
                .is_some_and(|it| samples.iter().all(|state| it.holds_in(state, code, faults)))
        };
        let mut is_proved = |copies: &[usize]| {
            guess.rotation(copies).is_some_and(|it| it.is_proved(system, faults, &mut is_unsat))
        };
        let mut groups = Vec::new();
        for group in grouped(0..count, seems) {
            // One exchange and one rotation generate all orders. The first copy is often singled out.
            let mut whole = [&group[..], &group[1..]].into_iter().filter(|it| it.len() > 1);
            match whole.find(|it| is_proved(&it[..2]) && (it.len() == 2 || is_proved(it))) {
                Some(whole) => groups.push(whole.to_vec()),
                None => groups.extend(grouped(group.iter().copied(), &mut is_proved)),
            }
        }
        let gain = groups.iter().map(|group| group.len() - 1).sum();
        if gain > best.0 {
            best = (gain, groups.iter().map(|group| guess.class(group, fields)).collect());
        }
    }
    best.1
}

/// The groups of two or more in which each is like the one before. One odd copy may stand between.
fn grouped(
    copies: impl Iterator<Item = usize>,
    mut are_alike: impl FnMut(&[usize]) -> bool,
) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for copy in copies {
        let mut near = groups.iter_mut().filter(|group| group[group.len() - 1] + 2 >= copy);
        match near.find(|it| are_alike(&[it[it.len() - 1], copy])) {
            Some(group) => group.push(copy),
            None => groups.push(vec![copy]),
        }
    }
    groups.retain(|group| group.len() > 1);
    groups
}

impl Guess<'_> {
    /// Each of the copies takes the place of the next. `None` if they do not even look alike.
    fn rotation(&self, among: &[usize]) -> Option<Rotation<'_>> {
        let Self { system, copies, variables, references } = self;
        let (mut places, mut twins) =
            (Vec::from_iter(0..system.variables.len()), Vec::from_iter(0..system.actions.len()));
        let pairs = among.iter().copied().zip(among.iter().copied().cycle().skip(1));
        for (from, to) in pairs.clone() {
            (variables[from].len() == variables[to].len()
                && copies.actions[from].len() == copies.actions[to].len())
            .then_some(())?;
            for pair in variables[from].iter().zip(&variables[to]) {
                match pair {
                    (None, None) => {}
                    (Some(x), Some(y))
                        if system.variables[*x].range == system.variables[*y].range =>
                    {
                        places[*y] = *x
                    }
                    _ => return None,
                }
            }
            copies.actions[from].iter().zip(&copies.actions[to]).for_each(|(x, y)| twins[*x] = *y);
        }
        let ranges = |action: usize| system.actions[action].inputs.iter().map(|it| &it.range);
        let is_alike = references.iter().all(|at| references.contains(&places[*at]))
            && twins.iter().enumerate().all(|(own, twin)| ranges(own).eq(ranges(*twin)));
        let names = pairs.map(|(from, to)| (copies.names[from], copies.names[to])).collect();
        is_alike.then_some(Rotation { places, twins, names, references })
    }

    fn class(&self, group: &[usize], fields: &[Field]) -> Class {
        let own = Vec::from_iter(
            group
                .iter()
                .map(|copy| Vec::from_iter(self.variables[*copy].iter().flatten().copied())),
        );
        let mut blocks: Vec<Vec<Field>> = vec![Vec::new(); group.len()];
        for at in 0..own[0].len() {
            let longer =
                blocks.iter().zip(&own).map(|(block, own)| block.last()?.joined(fields[own[at]]));
            let longer: Option<Vec<Field>> = longer.collect();
            for (copy, block) in blocks.iter_mut().enumerate() {
                block.pop_if(|_| longer.is_some());
                block.push(longer.as_ref().map_or(fields[own[copy][at]], |it| it[copy]));
            }
        }
        let owner = |at: &usize| (fields[*at], own.iter().position(|it| it.contains(at)));
        Class {
            blocks,
            actions: group.iter().map(|copy| self.copies.actions[*copy].clone()).collect(),
            names: group.iter().map(|copy| self.copies.names[*copy]).collect(),
            references: self.references.iter().map(owner).collect(),
        }
    }
}

/// Some copies pass on their variables, their actions and their names.
struct Rotation<'e> {
    /// The variable that each gets its value from.
    places: Vec<usize>,
    /// What each action and each name becomes.
    twins: Vec<usize>,
    names: Vec<(i64, i64)>,
    references: &'e [usize],
}

impl Rotation<'_> {
    /// False only if the steps from this state show that it is no symmetry.
    fn holds_in(&self, state: &[u64], code: &Code, faults: &BitVec) -> bool {
        let image = |packed: &[u64]| {
            let mut exchanged = packed.to_vec();
            for (at, field) in code.fields.iter().enumerate() {
                let value = code.fields[self.places[at]].get(packed);
                let name =
                    self.names.iter().find(|it| it.0 == value && self.references.contains(&at));
                field.set(&mut exchanged, name.map_or(value, |it| it.1));
            }
            exchanged
        };
        let mut tracer = Tracer::default();
        let mut successors =
            |action: usize, packed: &[u64], finish: &dyn Fn(&[u64]) -> Vec<u64>| {
                let own = (0..code.units.len()).filter(|it| {
                    code.units[*it].action == action && code.units[*it].observes.is_none()
                });
                let outcomes =
                    Vec::from_iter(own.flat_map(|unit| tracer.trace(code, unit, packed).outcomes));
                let ends = outcomes
                    .iter()
                    .filter(|it| it.proceeds && !it.hits.iter().any(|target| faults[target.0]))
                    .map(|it| {
                        let mut next = packed.to_vec();
                        it.apply(packed, &mut next);
                        finish(&next)
                    });
                BTreeSet::from_iter(ends)
            };
        let exchanged = image(state);
        self.twins.iter().enumerate().all(|(own, twin)| {
            successors(own, state, &image) == successors(*twin, &exchanged, &<[u64]>::to_vec)
        })
    }

    fn is_proved(
        &self,
        system: &System,
        faults: &BitVec,
        is_unsat: &mut dyn FnMut(&Term) -> bool,
    ) -> bool {
        // The value of a variable after the exchange, given all values before it.
        let image = |at: usize, values: &[Term]| match &values[self.places[at]] {
            it if self.references.contains(&at) => {
                it.case(self.names.iter().map(|it| (it.0, Term::int(it.1))), it)
            }
            it => it.clone(),
        };
        let after = |action: &Action, mut values: Vec<Term>| {
            action.updates.iter().for_each(|(at, value)| values[*at] = value.clone());
            values
        };
        let state = system.state();
        let exchanged = Vec::from_iter((0..state.len()).map(|at| image(at, &state)));
        // Observers come last, and are the quickest to tell copies apart.
        system.actions.iter().zip(self.twins.iter().map(|it| &system.actions[*it])).rev().all(
            |(own, twin)| {
                let inputs = twin
                    .inputs
                    .iter()
                    .zip(&own.inputs)
                    .map(|(x, y)| (x.term.clone(), y.term.clone()));
                let mut renaming: Substitution =
                    state.iter().cloned().zip(exchanged.clone()).chain(inputs).collect();
                let twin = twin.substituted(&mut renaming);
                let (next, other) = (after(own, state.clone()), after(&twin, exchanged.clone()));
                let same_state =
                    Term::all((0..state.len()).map(|at| image(at, &next).equals(&other[at])));
                let ranges = Term::all(own.inputs.iter().map(|it| it.admits(&it.term)));
                let flaw = ranges.and(&corresponds([own, &twin], &same_state, faults).not());
                flaw.is_false() || is_unsat(&flaw)
            },
        )
    }
}

/// That two steps do the same. Where both are at fault, they may differ in which fault comes first,
/// so the search gives up the symmetry once it meets one.
fn corresponds(actions: [&Action; 2], same_state: &Term, faults: &BitVec) -> Term {
    let [own, twin] = actions;
    let [fails, twin_fails] = actions.map(|it| {
        let own = it.hits.iter().filter(|hit| faults[hit.0.0]);
        it.allowed.and(&Term::any(own.map(|hit| hit.1.clone())))
    });
    let targets = BTreeSet::from_iter(own.hits.iter().chain(&twin.hits).map(|hit| hit.0));
    let same_hits =
        Term::all(targets.into_iter().map(|target| own.hit(target).equals(&twin.hit(target))));
    let same = Term::all([
        same_hits,
        own.proceeds.equals(&twin.proceeds),
        own.proceeds.implies(same_state),
    ]);
    let same = own.allowed.equals(&twin.allowed).and(&own.allowed.implies(&same));
    fails.equals(&twin_fails).and(&fails.or(&same))
}

/// One thread's room for sorting.
#[derive(Default)]
pub(super) struct Sorter {
    /// The copies in their new order, each after its key.
    pub order: Vec<(u64, usize)>,
    before: Vec<u64>,
}

impl Class {
    #[inline]
    pub fn sort(&self, packed: &mut [u64], Sorter { order, before }: &mut Sorter) {
        let named =
            |field: Field, packed: &[u64]| self.names.binary_search(&field.get(packed)).ok();
        before.clear();
        before.extend_from_slice(packed);
        // In a copy's key, a name says only whether it is its own.
        for (field, owner) in &self.references {
            if let Some(copy) = named(*field, packed).filter(|_| owner.is_some()) {
                field.set(before, self.names[usize::from(Some(copy) != *owner)]);
            }
        }
        let key =
            |block: &Vec<Field>| block.iter().fold(0, |key, it| mixed(key, it.offset(before)));
        order.clear();
        order.extend(self.blocks.iter().map(key).zip(0..));
        for (at, (field, owner)) in self.references.iter().enumerate() {
            if let Some(copy) = named(*field, packed).filter(|_| owner.is_none()) {
                order[copy].0 = mixed(order[copy].0, at as u64);
            }
        }
        if order.is_sorted() {
            return;
        }
        order.sort_unstable();
        before.copy_from_slice(packed);
        for (block, (_, copy)) in self.blocks.iter().zip(&*order) {
            block
                .iter()
                .zip(&self.blocks[*copy])
                .for_each(|(to, from)| to.set_offset(packed, from.offset(before)));
        }
        for (field, _) in &self.references {
            if let Some(place) =
                named(*field, packed).and_then(|copy| order.iter().position(|it| it.1 == copy))
            {
                field.set(packed, self.names[place]);
            }
        }
    }
}
