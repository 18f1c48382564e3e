//! Conformance of finite models without time, by the subset construction.
//!
//! Each node has a configuration of the implementation and all that the specification may be in. A
//! node is left out if an earlier one has fewer of those: whatever violation follows it follows that
//! one too, at the same step or sooner (the antichains of De Wulf, Doyen, Henzinger and Raskin).

use distinguo_solvers::{Budget, Number};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::explore::{Tree, every_argument};
use crate::interpreter::{
    Configuration, Halt, Interpreter, NOT_A_CHOICE, Reaction, Script, repeating,
};
use crate::model::{Field, Model, Param, Signature, Trigger};
use crate::query::Run;
use crate::step::{Message, Params, Stimulus};
use crate::track::{Member, Rules, Stop, Tracker, Window};

/// Of the arguments of one message, and of the ways to take one step.
const MOST_VALUES: usize = 4_096;
/// Of the specification's configurations in all nodes together.
const MOST_MEMBERS: usize = 2_000_000;

/// A step with the implementation's choices. The start has no stimulus.
type Edge = (Option<Stimulus>, Vec<Number>);

/// The models are not finite or not small, or the budget ran out.
pub(super) struct TooLarge;

struct Search<'s> {
    implementation: Interpreter<'s>,
    /// The implementation again, to tell whether a `choose` has no value.
    own_rules: Rules<'s>,
    budget: &'s Budget,
    /// Node 0 stands before the start.
    tree: Tree<usize, Edge>,
    nodes: Vec<(Configuration, Tracker<'s>)>,
    members: IndexSet<Member, FxBuildHasher>,
    least: FxHashMap<Configuration, Vec<Vec<usize>>>,
    size: usize,
}

/// A run of the implementation with the fewest inputs that the specification does not allow.
pub(super) fn violation(
    specification: &Model,
    implementation: &Model,
    budget: &Budget,
) -> Result<Option<Run>, TooLarge> {
    let value = |it: &Param| Some((it.name.clone(), it.ty.value(it.fixed.as_ref()?)));
    let params: Option<Params> =
        specification.params().chain(implementation.params()).map(value).collect();
    let params = params
        .filter(|_| !specification.is_timed() && !implementation.is_timed())
        .ok_or(TooLarge)?;
    let inputs = messages(specification.first().inputs.iter().cloned())?;
    let actions = implementation.components.iter().flat_map(|machine| {
        machine.actions.entries().map(|(id, it)| Signature {
            name: implementation.action_name(machine, id),
            ..it.clone()
        })
    });
    let actions = messages(actions)?;
    let rules = |model| Rules::new(model, &params, 0, budget).map_err(|_| TooLarge);
    let (specified, own_rules) = (rules(specification)?, rules(implementation)?);
    let implementation = Interpreter::new(implementation, &params).map_err(|_| TooLarge)?;
    let start = Tracker::start(&specified, &Window::default()).map_err(|_| TooLarge)?;
    let (nodes, (members, least)) =
        (vec![(implementation.blank(), start.clone())], Default::default());
    let mut search = Search {
        implementation,
        own_rules,
        budget,
        tree: Tree::new([0]),
        nodes,
        members,
        least,
        size: 0,
    };
    let found = search.run(&start, &inputs, &actions);
    budget.count_states(search.nodes.len());
    Ok(found?.map(|path| Run {
        params: params.clone(),
        scripts: path.iter().map(|edge| repeating(&edge.1)).collect(),
        stimuli: path.into_iter().filter_map(|edge| edge.0).collect(),
        cycle: None,
        shortest: true,
    }))
}

fn messages(signatures: impl Iterator<Item = Signature>) -> Result<Vec<Message>, TooLarge> {
    let all = |it: Signature| {
        Some(Vec::from_iter(
            every_argument(&it, MOST_VALUES)?.iter().map(|cells| it.message(cells)),
        ))
    };
    Ok(signatures.map(all).collect::<Option<Vec<_>>>().ok_or(TooLarge)?.concat())
}

/// A step that ends the search gives the path to it.
type Found = Result<Option<Vec<Edge>>, TooLarge>;

impl<'s> Search<'s> {
    fn run(&mut self, start: &Tracker<'s>, inputs: &[Message], actions: &[Message]) -> Found {
        if let found @ Some(_) = self.step(0, None, start)? {
            return Ok(found);
        }
        let mut first = 1;
        while first < self.nodes.len() {
            // Actions cost nothing, so all that they reach belongs to this level.
            let mut end = first;
            while let Some((_, tracker)) = self.nodes.get(end).cloned() {
                for action in actions {
                    if let found @ Some(_) =
                        self.step(end, Some(Stimulus::Action(action.clone())), &tracker)?
                    {
                        return Ok(found);
                    }
                }
                end += 1;
            }
            for (at, input) in
                (first..end).flat_map(|at| inputs.iter().map(move |input| (at, input)))
            {
                let tracker = match self.nodes[at].1.input(input, &Window::default()) {
                    Err(Stop::Unspecified) => continue,
                    tracker => tracker.map_err(|_| TooLarge)?,
                };
                if let found @ Some(_) =
                    self.step(at, Some(Stimulus::Input(input.clone())), &tracker)?
                {
                    return Ok(found);
                }
            }
            first = end;
        }
        Ok(None)
    }

    /// Adds each way in which the implementation takes the step. The specification has taken it.
    fn step(&mut self, at: usize, stimulus: Option<Stimulus>, specified: &Tracker<'s>) -> Found {
        for (now, reaction) in self.ways(at, stimulus.as_ref())? {
            let mut after = Ok(specified.clone());
            for output in self.implementation.messages(&reaction.outputs) {
                after = after.and_then(|it| it.output(&output, &Window::default()));
            }
            let after =
                after.and_then(|it| it.silence(&Window::default(), false)).map_err(|_| TooLarge)?;
            let edge = (stimulus.clone(), reaction.choices.picks);
            if reaction.halt.is_some() || after.is_empty() {
                return Ok(Some(self.tree.path(at, [edge])));
            }
            let mut members =
                Vec::from_iter(after.members().map(|it| self.members.insert_full(it).0));
            members.sort_unstable();
            let least = self.least.entry(now.clone()).or_default();
            if !least.iter().any(|known| known.iter().all(|it| members.binary_search(it).is_ok())) {
                self.size += members.len();
                least.push(members);
                self.tree.add(self.nodes.len(), Some((at, edge)));
                self.nodes.push((now, after));
            }
        }
        if self.size > MOST_MEMBERS || self.budget.is_spent() { Err(TooLarge) } else { Ok(None) }
    }

    /// The interpreter says which choice it needs next, and is then given each value for that.
    fn ways(
        &self,
        at: usize,
        stimulus: Option<&Stimulus>,
    ) -> Result<Vec<(Configuration, Reaction)>, TooLarge> {
        let (mut ways, mut scripts) = (Vec::new(), vec![Script::new()]);
        for _ in 0..MOST_VALUES {
            let Some(script) = scripts.pop() else { return Ok(ways) };
            let (now, reaction) =
                self.implementation.take_choosing(&self.nodes[at].0, stimulus, script.clone());
            match (&reaction.halt, &reaction.choices.wanted, &reaction.choices.refusal) {
                (_, Some(ty), _) => {
                    let one = Signature {
                        fields: vec![Field::scalar("", ty.clone())],
                        ..Signature::plain("", Default::default())
                    };
                    let values =
                        every_argument(&one, MOST_VALUES).ok_or(TooLarge)?.into_iter().rev();
                    scripts
                        .extend(values.map(|value| [script.clone(), repeating(&value)].concat()));
                }
                (_, _, Some(refusal)) if !self.own_rules.has_no_value(&now, refusal) => {}
                (Some(halt), ..) if *halt == NOT_A_CHOICE => {}
                (Some(Halt::Unspecified { trigger: Some(Trigger::Action(_)), .. }), ..) => {}
                (Some(Halt::Limit(_)), ..) => return Err(TooLarge),
                _ => ways.push((now, reaction)),
            }
        }
        Err(TooLarge)
    }
}
