//! The code that selects transitions among some candidates, and takes them together.

use std::collections::BTreeMap;

use super::code::{all, among, any, is, local, not, note, truth, unwritten, when};
use super::layout::require;
use super::moves::Writer;
use super::routes::{Route, RouteId};
use crate::model::hierarchy::{Cue, Dialect, Hierarchy, Kind};
use crate::model::{
    BinaryOp, Choose, Expr, ExprKind, Field, Hazard, Milestone, Signature, StateId, Stmt, StmtKind,
    Trigger, Type,
};
use crate::source::Span;

/// Something at the place of a leaf, in the order of the leaves. That is the order of the bodies.
enum Place {
    /// The transition with this position among those selected has its turn, if the condition holds.
    Turn(usize, Expr),
    /// If the condition holds, a leaf here is still looking for a transition further out.
    Open(Expr),
}

struct Selection<'s, 'w> {
    writer: &'s mut Writer<'w>,
    by_source: BTreeMap<StateId, Vec<RouteId>>,
    /// A state gets the event if some leaf in it finds no transition, and not only if all do.
    is_by_leaf: bool,
    is_running: Expr,
    code: Vec<Stmt>,
    /// Inner before outer, each with the condition that it is taken.
    taken: Vec<(RouteId, Expr)>,
}

impl Writer<'_> {
    /// A name for a condition as it is now.
    pub fn hold(&mut self, condition: Expr, code: &mut Vec<Stmt>) -> Expr {
        if !self.spend(condition.subexpressions().len()) {
            return truth(false);
        } else if matches!(condition.kind, ExprKind::Const(_) | ExprKind::Local(_)) {
            return condition;
        }
        let (id, name) = local(&mut self.block, "is", Type::Bool);
        code.push(unwritten(StmtKind::Let(id, condition)));
        name
    }

    /// Any value of the type for which the condition holds.
    pub fn choose(
        &mut self,
        (name, ty, span): (&str, Type, Span),
        condition: impl Fn(&Expr) -> Expr,
    ) -> (Stmt, Expr) {
        let (first, chosen) = local(&mut self.block, name, ty.clone());
        let value =
            Signature { fields: vec![Field::scalar(name, ty)], ..Signature::plain(name, span) };
        let choose = Choose { value, first, condition: condition(&chosen) };
        (Stmt::new(StmtKind::Choose(choose.into()), span), chosen)
    }

    pub fn guard(&self, route: &Route) -> Expr {
        among(&self.conditions, route.guard.clone())
    }

    /// The code, and for each candidate the condition that it was taken.
    pub fn microstep(&mut self, candidates: &[RouteId]) -> (Vec<Stmt>, Vec<(RouteId, Expr)>) {
        let (hierarchy, routes) = (&self.chart.hierarchy, &self.routes.all);
        let mut by_source = BTreeMap::<_, Vec<_>>::new();
        candidates.iter().for_each(|id| by_source.entry(routes[*id].source).or_default().push(*id));
        let is_eventless =
            candidates.iter().any(|id| hierarchy.arrows[routes[*id].arrows[0]].cue == Cue::Always);
        let is_by_leaf = match hierarchy.dialect {
            Dialect::Language | Dialect::Scxml => true,
            Dialect::Xstate => is_eventless,
            Dialect::Diagram => false,
        };
        // A chart that is complete has stopped. Only XState has transitions that could go on.
        let has_stopped = if hierarchy.dialect == Dialect::Xstate {
            self.is_complete(Hierarchy::root())
        } else {
            truth(false)
        };
        let mut code = Vec::new();
        let is_running = self.hold(not(&has_stopped), &mut code);
        let mut selection =
            Selection { writer: self, by_source, is_by_leaf, is_running, code, taken: Vec::new() };
        let (_, places) = selection.select(Hierarchy::root(), &[]);
        let Selection { mut code, taken, .. } = selection;
        let notes = |id: RouteId| routes[id].arrows.iter().map(|it| note(Milestone::Takes(*it)));
        if taken.len() == 1 || hierarchy.nodes.iter().all(|it| it.kind != Kind::Parallel) {
            for (id, is_taken) in &taken {
                let own = [
                    notes(*id).collect(),
                    self.exits(&routes[*id]),
                    self.body(&routes[*id]),
                    self.entries(&routes[*id]),
                ];
                code.extend(when(is_taken.clone(), own.concat()));
            }
            return (code, taken);
        }
        // Transitions that are taken together have domains apart from each other, so the order of
        // the domains is that of the states which they leave and enter.
        let mut by_domain = Vec::from_iter(&taken);
        by_domain.sort_by_key(|it| routes[it.0].domain);
        for (id, is_taken) in by_domain.iter().rev() {
            code.extend(when(
                is_taken.clone(),
                [notes(*id).collect(), self.exits(&routes[*id])].concat(),
            ));
        }
        for place in places {
            if let Place::Turn(at, is_now) = place {
                code.extend(when(
                    all([taken[at].1.clone(), is_now]),
                    self.body(&routes[taken[at].0]),
                ));
            }
        }
        for (id, is_taken) in by_domain {
            code.extend(when(is_taken.clone(), self.entries(&routes[*id])));
        }
        (code, taken)
    }
}

impl Selection<'_, '_> {
    fn hold(&mut self, condition: Expr) -> Expr {
        self.writer.hold(condition, &mut self.code)
    }

    /// The children that have a candidate, or hold one that does.
    fn relevant(&self, state: StateId) -> Vec<StateId> {
        let hierarchy = &self.writer.chart.hierarchy;
        let next = |after: StateId| {
            let later = (std::ops::Bound::Excluded(after), std::ops::Bound::Unbounded);
            hierarchy.towards(state, *self.by_source.range(later).next()?.0)
        };
        std::iter::successors(next(state), |child| next(hierarchy.last_within(*child))).collect()
    }

    /// Selects in a state and within it. It gives the condition that the state is active and keeps
    /// the event from those around it. `rivals` are the positions of those selected in earlier regions.
    fn select(&mut self, state: StateId, rivals: &[usize]) -> (Expr, Vec<Place>) {
        let (chart, first) = (self.writer.chart, self.taken.len());
        let (node, relevant) = (&chart.hierarchy.nodes[state], self.relevant(state));
        let is_parallel = node.kind == Kind::Parallel && !relevant.is_empty();
        let (mut keeps, mut places, mut inner_rivals) = (Vec::new(), Vec::new(), rivals.to_vec());
        for child in if is_parallel { &node.children } else { &relevant } {
            let before = self.taken.len();
            let (own, inner) = self.select(*child, &inner_rivals);
            inner_rivals.extend((before..self.taken.len()).filter(|_| is_parallel));
            keeps.push(own);
            places.extend(inner);
        }
        let is_kept =
            self.hold(if is_parallel && self.is_by_leaf { all(keeps) } else { any(keeps) });
        let is_asked = all([self.is_running.clone(), chart.is_active(state), not(&is_kept)]);
        // Only below a parallel state can a transition be selected together with an outer one.
        let is_mixed = self.is_by_leaf
            && self.taken[first..].iter().any(|it| {
                let around = chart.hierarchy.lineage(self.writer.routes.all[it.0].source).skip(1);
                around
                    .take_while(|it| Some(*it) != node.parent)
                    .any(|it| chart.hierarchy.nodes[it].kind == Kind::Parallel)
            });
        if !is_mixed {
            places.retain(|it| matches!(it, Place::Turn(..)));
            places.push(Place::Open(is_asked.clone()));
        } else if !is_parallel {
            let elsewhere = not(&any(relevant.iter().map(|it| chart.is_active(*it))));
            places.push(Place::Open(all([chart.is_active(state), elsewhere])));
        }
        let (own, inner_end) = (self.among_own(state, is_asked), self.taken.len());
        let has_own = self.hold(any(own.iter().map(|it| it.1.clone())));
        for (id, is_selected) in own {
            let inner = Vec::from_iter((first..inner_end).filter(|_| is_mixed));
            let is_taken = self.unless_preempted(id, is_selected, rivals, &inner);
            self.taken.push((id, is_taken));
        }
        let (mut ordered, mut earlier) = (Vec::new(), Vec::new());
        for place in places {
            let Place::Open(is_open) = place else {
                ordered.push(place);
                continue;
            };
            // The bodies run after the exits, so what they ask must be known before.
            let is_open = if is_mixed || self.is_below_parallel(state) {
                self.hold(is_open)
            } else {
                truth(true)
            };
            let is_first = all([is_open.clone(), not(&any(earlier.clone()))]);
            let is_first = if is_mixed { is_first } else { truth(true) };
            ordered
                .extend((inner_end..self.taken.len()).map(|at| Place::Turn(at, is_first.clone())));
            ordered.push(Place::Open(all([is_open.clone(), not(&has_own)])));
            earlier.push(is_open);
        }
        (any([is_kept, has_own]), ordered)
    }

    /// Whether a state further out may ask when this one passes the event on.
    fn is_below_parallel(&self, state: StateId) -> bool {
        let hierarchy = &self.writer.chart.hierarchy;
        let mut around =
            hierarchy.lineage(state).skip_while(|it| hierarchy.nodes[*it].kind != Kind::Parallel);
        self.is_by_leaf && around.any(|it| self.by_source.contains_key(&it))
    }

    /// The candidates of one state, each with the condition that it is the one selected there.
    fn among_own(&mut self, state: StateId, is_asked: Expr) -> Vec<(RouteId, Expr)> {
        let Writer { chart, routes, .. } = *self.writer;
        let mut own = self.by_source.get(&state).cloned().unwrap_or_default();
        let first = |id: RouteId| routes.all[id].arrows[0];
        let is_ordered = chart.hierarchy.dialect.is_executable();
        let level = |id: &RouteId| match &chart.written.transitions[first(*id)] {
            _ if chart.hierarchy.dialect != Dialect::Language => 0,
            it => 2 * usize::from(it.trigger == Trigger::Otherwise) + usize::from(it.fallback),
        };
        own.sort_by_key(level);
        let (mut selected, mut is_open) = (Vec::<(RouteId, Expr)>::new(), is_asked.clone());
        for ids in own.chunk_by(|a, b| !is_ordered && level(a) == level(b)) {
            let guard = self.writer.guard(&routes.all[ids[0]]);
            let cue = |id: RouteId| &chart.hierarchy.arrows[first(id)].cue;
            let is_plain = guard
                .subexpressions()
                .iter()
                .all(|it| !matches!(it.kind, ExprKind::Expanded(_, Some(_))));
            if is_ordered
                && is_plain
                && !is(&guard, true)
                && selected.last().is_some_and(|it| cue(it.0) == cue(ids[0]))
            {
                let is_shadowed = all([is_asked.clone(), not(&is_open), guard]);
                self.code.extend(when(is_shadowed, vec![note(Milestone::Shadows(first(ids[0])))]));
            }
            let enabled = ids.iter().map(|id| {
                (*id, self.hold(all([is_open.clone(), self.writer.guard(&routes.all[*id])])))
            });
            let enabled = Vec::from_iter(enabled);
            if ids.last() != own.last() {
                is_open =
                    self.hold(all([is_open, not(&any(enabled.iter().map(|it| it.1.clone())))]));
            }
            selected.extend(self.among_level(enabled));
        }
        selected
    }

    /// Of transitions that are enabled together, one is chosen if all are optional.
    fn among_level(&mut self, mut enabled: Vec<(RouteId, Expr)>) -> Vec<(RouteId, Expr)> {
        let Writer { chart, routes, .. } = *self.writer;
        let span = |id: RouteId| chart.written.transitions[routes.all[id].arrows[0]].span;
        if chart.hierarchy.dialect == Dialect::Language {
            for (at, (id, is_enabled)) in enabled.iter().enumerate().skip(1) {
                let rivals = enabled[..at]
                    .iter()
                    .filter(|it| !(routes.all[it.0].may && routes.all[*id].may));
                let overlaps = all([is_enabled.clone(), any(rivals.map(|it| it.1.clone()))]);
                if self.writer.spend(at) && !is(&overlaps, false) {
                    self.code.push(require(Hazard::Overlap, not(&overlaps), span(*id)));
                }
            }
        }
        let optional = Vec::from_iter(enabled.iter_mut().filter(|it| routes.all[it.0].may));
        if optional.len() > 1 {
            let is_at = |chosen: &Expr, at: usize| chosen.is(BinaryOp::Eq, at as i64);
            let none = not(&any(optional.iter().map(|it| it.1.clone())));
            let (choose, chosen) = self.writer.choose(
                ("may", Type::positions(optional.len()), span(optional[0].0)),
                |chosen| {
                    let each = optional
                        .iter()
                        .enumerate()
                        .map(|(at, it)| all([is_at(chosen, at), it.1.clone()]));
                    any(each.chain([all([is_at(chosen, 0), none.clone()])]))
                },
            );
            self.code.push(choose);
            for (at, (_, is_enabled)) in optional.into_iter().enumerate() {
                *is_enabled = all([is_enabled.clone(), is_at(&chosen, at)]);
            }
        }
        enabled
    }

    /// Two transitions conflict if they would leave a common state. The inner or earlier one wins.
    fn unless_preempted(
        &mut self,
        id: RouteId,
        is_selected: Expr,
        rivals: &[usize],
        inner: &[usize],
    ) -> Expr {
        let (hierarchy, routes) = (&self.writer.chart.hierarchy, &self.writer.routes.all);
        if !self.writer.spend((rivals.len() + inner.len()) / 8) {
            return truth(false);
        }
        let left =
            |id: RouteId| routes[id].domain.filter(|it| !hierarchy.nodes[*it].children.is_empty());
        let conflicts = |other: &&(RouteId, Expr)| {
            left(id)
                .zip(left(other.0))
                .is_some_and(|(a, b)| a == b || hierarchy.holds(a, b) || hierarchy.holds(b, a))
        };
        let [by_rival, by_inner] = [rivals, inner].map(|positions| {
            any(positions
                .iter()
                .map(|at| &self.taken[*at])
                .filter(conflicts)
                .map(|it| it.1.clone()))
        });
        let by_rival = self.hold(by_rival);
        let remark = vec![note(Milestone::Preempts(routes[id].arrows[0]))];
        self.code.extend(when(all([is_selected.clone(), by_rival.clone()]), remark));
        self.hold(all([is_selected, not(&by_rival), not(&by_inner)]))
    }
}
