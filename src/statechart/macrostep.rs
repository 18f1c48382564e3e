//! What follows a trigger until the chart is at rest: transitions without an event, and raised events.
//!
//! The code has no loops, so it repeats one round as often as may be needed. The count is only an
//! estimate where transitions can follow each other in a circle. Nothing rests on it: a chart that is
//! still busy after the last round is at fault.

use std::collections::{BTreeMap, BTreeSet};

use super::code::{any, branch, conditions_in, local, not, store, switch, truth, unwritten};
use super::layout::{flag, require};
use super::moves::{Effects, Writer};
use super::routes::RouteId;
use crate::graph::reachable;
use crate::ids::IdVec;
use crate::model::hierarchy::{Dialect, Kind};
use crate::model::{BinaryOp, Expr, ExprKind, Hazard, StateId, Stmt, StmtKind};
use crate::source::Span;

const MOST_ROUNDS: usize = 256;

/// What each route may set off.
pub(super) struct Consequences {
    effects: IdVec<RouteId, Effects>,
    eventless: BTreeMap<StateId, Vec<RouteId>>,
    /// For each queue and each of its events, the candidates.
    listeners: [Vec<Vec<RouteId>>; 2],
    /// Whether routes of different states can be taken together.
    is_parallel: bool,
    /// By route, how many rounds it may keep the chart busy; `None` while that is being worked out.
    rounds: BTreeMap<RouteId, Option<usize>>,
}

/// All that may follow one trigger.
#[derive(Default)]
pub(super) struct Sequel {
    eventless: Vec<RouteId>,
    events: BTreeSet<(usize, usize)>,
    rounds: usize,
    /// The conditions that it or the trigger's own candidates read.
    pub conditions: Vec<usize>,
}

impl Consequences {
    pub fn new(writer: &mut Writer) -> Self {
        let Writer { routes, events, chart, .. } = *writer;
        let mut eventless = BTreeMap::<_, Vec<_>>::new();
        routes
            .eventless
            .iter()
            .for_each(|id| eventless.entry(routes.all[*id].source).or_default().push(*id));
        let effects = routes.all.iter().map(|route| {
            if writer.layout.busy.is_some() {
                drop([writer.exits(route), writer.body(route), writer.entries(route)]);
            }
            std::mem::take(&mut writer.effects)
        });
        Self {
            effects: effects.collect(),
            eventless,
            listeners: events
                .each_ref()
                .map(|all| all.iter().map(|it| routes.on_event(it)).collect()),
            is_parallel: chart.hierarchy.nodes.iter().any(|it| it.kind == Kind::Parallel),
            rounds: BTreeMap::new(),
        }
    }

    /// The groups of routes of which one may follow for each entry of a state, and for each event.
    fn following(&self, effects: &Effects) -> Vec<Vec<RouteId>> {
        let entered = effects.entered.iter().filter_map(|it| self.eventless.get(it));
        entered
            .chain(effects.raised.iter().map(|(queue, event)| &self.listeners[*queue][*event]))
            .cloned()
            .collect()
    }

    /// Whether a route without an event changes something, so that the chart has to look again.
    /// XState stops at one that does not.
    fn counts(&self, writer: &Writer, id: RouteId) -> bool {
        let Effects { entered, raised, writes } = &self.effects[id];
        writer.chart.hierarchy.dialect != Dialect::Xstate
            || *writes
            || !entered.is_empty()
            || !raised.is_empty()
    }

    /// `usize::MAX` stands for a circle.
    fn rounds_after(&mut self, writer: &Writer, id: RouteId) -> usize {
        if let Some(known) = self.rounds.get(&id) {
            return known.unwrap_or(usize::MAX);
        }
        self.rounds.insert(id, None);
        let route = &writer.routes.all[id];
        let stays = route.domain.is_none_or(|it| it == route.source);
        let repeats = stays
            && self.eventless.get(&route.source).is_some_and(|it| it.contains(&id))
            && self.counts(writer, id);
        let rounds = if repeats {
            usize::MAX
        } else {
            self.rounds_of(writer, &self.following(&self.effects[id]))
        };
        self.rounds.insert(id, Some(rounds));
        rounds
    }

    fn rounds_of(&mut self, writer: &Writer, groups: &[Vec<RouteId>]) -> usize {
        let join = if self.is_parallel { usize::saturating_add } else { usize::max };
        let each = groups
            .iter()
            .map(|ids| ids.iter().map(|id| self.rounds_after(writer, *id)).fold(0, join));
        each.map(|it| it.saturating_add(1)).fold(0, usize::saturating_add)
    }

    /// After these candidates, or without any after a start that has these effects.
    pub fn sequel(
        &mut self,
        writer: &Writer,
        candidates: &[RouteId],
        start: Option<&Effects>,
    ) -> Sequel {
        let routes = &writer.routes.all;
        let onward = |id: RouteId| self.following(&self.effects[id]).concat();
        let mut groups = start.map(|it| self.following(it)).unwrap_or_default();
        let firsts = |groups: &[Vec<RouteId>]| {
            [groups.concat(), candidates.iter().flat_map(|it| onward(*it)).collect()].concat()
        };
        // In a state that was active before, a transition can become enabled only through its guard.
        let mut waiting = Vec::from_iter(self.eventless.values().filter(|_| start.is_none()));
        let closure = loop {
            let closure = reachable(firsts(&groups), onward);
            let taken = || candidates.iter().chain(&closure).map(|it| &self.effects[*it]);
            let (writes, moves) =
                (taken().any(|it| it.writes), taken().any(|it| !it.entered.is_empty()));
            let may_change = |part: &&Expr| match part.kind {
                ExprKind::Var(..) => writes,
                ExprKind::State(_) => moves,
                ref kind => matches!(kind, ExprKind::Local(_)),
            };
            let wakes = |id: &RouteId| {
                routes[*id].guard.subexpressions().iter().any(may_change)
                    || !self.counts(writer, *id)
            };
            let before = groups.len();
            groups.extend(waiting.extract_if(.., |ids| ids.iter().any(wakes)).cloned());
            if groups.len() == before {
                break closure;
            }
        };
        let taken = || candidates.iter().chain(&closure).map(|it| &self.effects[*it]).chain(start);
        let events = BTreeSet::from_iter(taken().flat_map(|it| it.raised.iter().copied()));
        let writes = closure.iter().any(|it| self.effects[*it].writes);
        let guards = candidates.iter().chain(&closure).map(|it| &routes[*it].guard);
        let is_imported = !writer.chart.hierarchy.conditions.is_empty();
        let conditions =
            BTreeSet::from_iter(guards.filter(|_| is_imported).flat_map(conditions_in));
        groups.push(candidates.into());
        let rounds = match self.rounds_of(writer, &groups) {
            usize::MAX if writes => MOST_ROUNDS,
            usize::MAX => (3 * closure.len() + 2).min(MOST_ROUNDS),
            rounds => (rounds - 1).min(MOST_ROUNDS),
        };
        let eventless =
            writer.routes.eventless.iter().copied().filter(|it| closure.contains(it)).collect();
        Sequel { eventless, events, rounds, conditions: conditions.into_iter().collect() }
    }

    /// The code of the trigger itself, and then of its sequel.
    pub fn run(
        &self,
        writer: &mut Writer,
        first: Vec<Stmt>,
        sequel: &Sequel,
        span: Span,
    ) -> Vec<Stmt> {
        let Some(busy) = writer.layout.busy.filter(|_| sequel.rounds > 0) else { return first };
        let is_used = |at: &usize| sequel.events.iter().any(|it| it.0 == *at);
        let queues = Vec::from_iter(
            (0..2).filter(is_used).filter_map(|at| Some((at, writer.layout.queues[at].as_ref()?))),
        );
        let mut code = Vec::from_iter(queues.iter().flat_map(|it| it.1.clear()).chain(first));
        code.push(store(busy, truth(true)));
        for _ in 0..=sequel.rounds {
            let (mut round, taken) = writer.microstep(&sequel.eventless);
            let has_moved =
                any(taken.into_iter().filter(|it| self.counts(writer, it.0)).map(|it| it.1));
            let mut otherwise = vec![store(busy, truth(false))];
            for (at, queue) in queues.iter().rev() {
                let (id, event) = local(&mut writer.block, "event", queue.first().ty.clone());
                let cases = self.listeners[*at].iter().enumerate().map(|(event, candidates)| {
                    if sequel.events.contains(&(*at, event)) {
                        writer.microstep(candidates).0
                    } else {
                        Vec::new()
                    }
                });
                let take = [
                    vec![unwritten(StmtKind::Let(id, queue.first().clone()))],
                    queue.pop(),
                    switch(&event, cases.collect()),
                ];
                otherwise = branch(queue.first().is(BinaryOp::Ne, 0), take.concat(), otherwise);
            }
            round.extend(branch(has_moved, Vec::new(), otherwise));
            code.push(Stmt::only_if(flag(busy), round));
        }
        let place = sequel.eventless.first().map(|it| writer.routes.all[*it].arrows[0]);
        let span = place.map_or(span, |it| writer.chart.written.transitions[it].span);
        code.push(require(Hazard::Restless, not(&flag(busy)), span));
        code
    }
}
