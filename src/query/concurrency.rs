//! What explicit unfolding may assume of a network, and what it should try.

use std::collections::BTreeMap;
use std::ops::Range;

use distinguo_solvers::Term;
use distinguo_solvers::reach::{Concurrency, Copies, Queue};

use super::options::Options;
use super::runs::Query;
use crate::encode::{ActionKind, Encoding};
use crate::graph::reachable;
use crate::ids::Id;
use crate::model::wiring::{Array, Onward, Role, Sink};
use crate::model::{ComponentId, DataType, Model, Stmt, StmtKind, Trigger, Type};

/// What is known of a model's channels when it is searched.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reductions {
    /// A channel that overflows reaches a required target.
    Watching,
    /// It is proved that none does.
    Proved,
    /// Neither.
    Unproved,
}

impl<T: Clone + Eq + std::hash::Hash> Query<T> {
    /// Lets the search of one model leave out interleavings and symmetric states. `deadlock` is the
    /// step that observes deadlocks.
    pub fn reduce(&mut self, options: &Options, known: Reductions, deadlock: Option<usize>) {
        let (model, encoding) = (self.question().first, &self.encoding);
        let mut actions = model.components.iter().flat_map(|it| it.actions.iter());
        if !options.reductions || actions.next().is_none() {
            return;
        }
        let is_forced = |kind: &ActionKind| {
            let ActionKind::Own(of, action) = *kind else { return false };
            model.components[of]
                .transitions
                .iter()
                .all(|it| it.trigger != Trigger::Action(action) || !it.may)
        };
        let queue = |of: ComponentId| {
            let own = of.index()..of.index() + 1;
            Queue { variables: variables(encoding, &own), takers: actions_of(encoding, &own) }
        };
        let queues = model
            .components
            .ids()
            .filter(|of| known != Reductions::Unproved && is_queue(model, *of));
        let concurrency = Concurrency {
            forced: encoding.kinds[1..]
                .iter()
                .enumerate()
                .filter(|it| is_forced(it.1))
                .map(|it| it.0)
                .collect(),
            deadlock,
            queues: queues.map(queue).collect(),
            may_overflow: known == Reductions::Watching,
            arrays: copies(model, encoding),
            is_eager: options.is_eager,
        };
        self.encoding.system.concurrency = Some(concurrency.into());
    }
}

fn variables(encoding: &Encoding, components: &Range<usize>) -> Vec<Term> {
    let all = (*encoding.blocks)[components.clone()].iter().flat_map(Range::clone);
    all.map(|at| encoding.system.variables[at].term.clone()).collect()
}

fn actions_of(encoding: &Encoding, components: &Range<usize>) -> Vec<usize> {
    let is_own = |kind: &ActionKind| matches!(kind, ActionKind::Own(of, _) if components.contains(&of.index()));
    encoding.kinds[1..].iter().enumerate().filter(|it| is_own(it.1)).map(|it| it.0).collect()
}

/// Whether it is a channel in which sending and delivering do not disturb each other: it keeps all
/// its messages in their order, nobody reads its length, and no delivery sends to it again.
fn is_queue(model: &Model, of: ComponentId) -> bool {
    let machine = &model.components[of];
    let Some(channel) = machine.channel() else { return false };
    let touched =
        reachable(channel.kinds.iter().map(|kind| kind.sink), |sink| follows(model, sink));
    !(channel.is_lossy || channel.is_reordering || channel.delay.is_some())
        && machine.placement.watched.is_empty()
        && touched.iter().all(|sink| sink.component() != of)
}

/// Where a message may cause others to go within the same step.
fn follows(model: &Model, sink: Sink) -> Vec<Sink> {
    let (of, machine) = (sink.component(), &model.components[sink.component()]);

    match (sink, &machine.placement.role, &machine.placement.onward) {
        (Sink::Input(_, input), Role::Machine, _) => {
            let taken = machine
                .transitions
                .iter()
                .filter(|it| [Trigger::Input(input), Trigger::Otherwise].contains(&it.trigger));
            let statements = taken.flat_map(|it| Stmt::flattened(&it.body.statements));
            statements
                .filter_map(|it| {
                    if let StmtKind::Emit(output, _) = it.kind {
                        Some(Sink::Output(of, output))
                    } else {
                        None
                    }
                })
                .collect()
        }

        (Sink::Output(..), _, Onward::Next { to, .. }) => {
            model.components[*to].inputs.ids().map(|input| Sink::Input(*to, input)).collect()
        }
        _ => machine.wires_of(sink).iter().flat_map(|it| &it.ends).map(|end| end.sink).collect(),
    }
}

/// Arrays of one length are taken to belong together, index by index.
fn copies(model: &Model, encoding: &Encoding) -> Vec<Copies> {
    let span = |array: &Array| array.copies[0].start..array.copies[array.copies.len() - 1].end;
    let mut groups: BTreeMap<usize, Vec<&Array>> = BTreeMap::new();
    // An array comes after those within it.
    for array in model.arrays.iter().rev().filter(|it| it.copies.len() > 1) {
        let group = groups.entry(array.copies.len()).or_default();
        if group.iter().all(|outer| !span(outer).contains(&span(array).start)) {
            group.insert(0, array);
        }
    }
    let group = |(length, arrays): (usize, Vec<&Array>)| {
        let first =
            arrays.iter().find(|it| (*model.components)[span(it).start].channel().is_none())?.first;
        let each = |at: usize| arrays.iter().map(move |array| &array.copies[at]);
        let mut copies = Copies {
            variables: (0..length)
                .map(|at| each(at).flat_map(|it| variables(encoding, it)).collect())
                .collect(),
            actions: (0..length)
                .map(|at| each(at).flat_map(|it| actions_of(encoding, it)).collect())
                .collect(),
            cells: vec![Vec::new(); length],
            names: (first..).take(length).collect(),
            references: Vec::new(),
        };
        let name = Type::Range(first.into(), (first + length as i64 - 1).into());
        for (of, machine) in model.components.entries() {
            let is_shared =
                machine.is_written() && arrays.iter().all(|it| !span(it).contains(&of.index()));
            let mut terms = variables(encoding, &(of.index()..of.index() + 1)).into_iter().skip(1);
            for (id, field) in machine.variables.entries().map(|(id, it)| (id, &it.field)) {
                let cells = Vec::from_iter(terms.by_ref().take(field.cells()));
                let is_data = machine
                    .channel()
                    .map_or(field.column.as_ref().is_none_or(|it| !it.is_structure), |it| {
                        it.kinds.iter().any(|kind| kind.columns.contains(&id))
                    });
                copies
                    .references
                    .extend(cells.iter().filter(|_| is_data && field.ty == name).cloned());
                let is_array =
                    field.column.as_ref().is_none_or(|it| matches!(it.ty, DataType::Array(..)));
                if is_shared && is_array && field.shape.first() == Some(&length) {
                    copies
                        .cells
                        .iter_mut()
                        .zip(cells.chunks(cells.len() / length))
                        .for_each(|it| it.0.extend_from_slice(it.1));
                }
            }
        }
        Some(copies)
    };
    groups.into_iter().filter_map(group).collect()
}
