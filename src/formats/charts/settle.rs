//! From a sketch to a chart. Diagrams are informal, and this is where they get a meaning.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::builder::{Builder, literal};
use super::label;
use super::sketch::{BoxId, Link, Shape, Sketch};
use crate::error::Parsed;
use crate::formats::alphabet::Alphabet;
use crate::formats::starts::Starts;
use crate::graph::reachable;
use crate::ids::IdVec;
use crate::model::hierarchy::{Arrow, Caption, Cue, Dialect, Hierarchy, Kind, Pattern};
use crate::model::names::Namespace;
use crate::model::{Expr, Machine, OutputId, Remark, StateId};
use crate::source::Span;

/// Each of a state's arrows on one event has to exclude the conditions of the others.
const MOST_RIVALS: usize = 100;

/// One event of a link, and what else has to hold.
struct Edge<'l> {
    link: &'l Link,
    guard: String,
    /// The states that must be active, at a join or a completion.
    awaited: Vec<StateId>,
}

struct Settling<'s> {
    sketch: &'s Sketch<'s>,
    builder: Builder,
    children: IdVec<BoxId, Vec<BoxId>>,
    leaving: IdVec<BoxId, Vec<&'s Link>>,
    entering: IdVec<BoxId, Vec<&'s Link>>,
    /// A region that is alone has the state of its owner. A start or an end may have none.
    states: IdVec<BoxId, Option<StateId>>,
    names: Namespace,
}

pub(super) fn settle(
    mut sketch: Sketch,
    starts: &mut Starts,
    part: Option<usize>,
) -> Parsed<Machine> {
    let is_note = |it: BoxId| sketch.items[it].shape == Shape::Note;
    sketch.links.retain(|it| !is_note(it.from) && !it.to.is_some_and(is_note));
    let joins = sketch.join_and_fork();
    let mut builder =
        Builder::new(sketch.source, &sketch.items[BoxId::default()].name, Dialect::Diagram);
    sketch.assumptions.iter().for_each(|(span, text)| builder.assume(*span, text.clone()));
    (builder.hierarchy.answers, builder.hierarchy.part) =
        (sketch.links.iter().all(|it| it.output.is_none()), part);
    let (mut children, mut leaving, mut entering) =
        (sketch.lists(), sketch.lists(), sketch.lists());
    for (id, item) in sketch.items.entries().filter(|it| it.1.shape != Shape::Note) {
        item.parent.into_iter().for_each(|it| children[it].push(id));
    }
    for link in &sketch.links {
        leaving[link.from].push(link);
        link.to.into_iter().for_each(|to| entering[to].push(link));
    }
    let states = sketch.items.iter().map(|_| None).collect();
    let mut settling = Settling {
        sketch: &sketch,
        builder,
        children,
        leaving,
        entering,
        states,
        names: Namespace::default(),
    };
    settling.add_state(BoxId::default(), None)?;
    settling.choose_initial_states(starts);
    settling.add_arrows(&joins)?;
    settling.builder.finish()
}

impl Sketch<'_> {
    fn lists<T>(&self) -> IdVec<BoxId, Vec<T>> {
        self.items.iter().map(|_| Vec::new()).collect()
    }

    /// Puts the branches of each fork in regions of their own, and ends each arrow into a join at a
    /// marker. It gives the states that each join waits for.
    fn join_and_fork(&mut self) -> BTreeMap<BoxId, Vec<BoxId>> {
        let is_bar = |it: &BoxId| matches!(self.items[*it].shape, Shape::Fork | Shape::Join);
        let (bars, mut joins) = (Vec::from_iter(self.items.ids().filter(is_bar)), BTreeMap::new());
        bars.iter().for_each(|bar| self.separate_branches(*bar));
        for bar in bars {
            let entering =
                Vec::from_iter((0..self.links.len()).filter(|at| self.links[*at].to == Some(bar)));
            let regions =
                Vec::from_iter(entering.iter().map(|at| self.items[self.links[*at].from].parent));
            let distinct = BTreeSet::from_iter(regions.iter().copied());
            let are_side_by_side = |a: BoxId, b: BoxId| {
                let apart = self
                    .lineage(a)
                    .take_while(|it| !self.lineage(b).any(|other| other == *it))
                    .last();
                apart.is_some_and(|it| {
                    self.items[it].shape == Shape::Region && !self.lineage(a).any(|it| it == b)
                })
            };
            let all = Vec::from_iter(distinct.into_iter().flatten());
            if all.len() < 2
                || !all.iter().all(|a| all.iter().all(|b| a == b || are_side_by_side(*a, *b)))
            {
                continue;
            }
            let (name, span) = (format!("(at {})", self.items[bar].name), self.items[bar].span);
            let (mut markers, mut is_asked) = (Vec::new(), false);
            for region in all {
                let own = entering.iter().zip(&regions).filter(|it| *it.1 == Some(region));
                let own = Vec::from_iter(own.map(|it| *it.0));
                // A bare arrow only says which state the join waits for.
                let is_bare =
                    matches!(own[..], [only] if self.links[only].caption.text().is_empty());
                let marker = if is_bare {
                    self.links[own[0]].from
                } else {
                    self.add(&name, Shape::Marker, Some(region), span)
                };
                own.iter()
                    .for_each(|at| self.links[*at].to = Some(if is_bare { bar } else { marker }));
                markers.push(marker);
                is_asked |= is_bare;
            }
            self.links.retain(|it| it.to != Some(bar));
            let unnamed =
                if is_asked { format!("to {}", self.items[bar].name) } else { String::new() };
            // The event on the arrow out of a join is that of the whole transition.
            let onward =
                self.links.iter_mut().find(|it| it.from == bar && !it.caption.event.is_empty());
            let caption = Caption {
                event: onward.map(|it| std::mem::take(&mut it.caption.event)).unwrap_or(unnamed),
                ..Caption::default()
            };
            self.links.push(Link { from: markers[0], to: Some(bar), caption, output: None, span });
            joins.insert(bar, markers);
        }
        joins
    }

    /// A fork may lead to states that are drawn side by side. Each branch then reaches up to a join.
    fn separate_branches(&mut self, fork: BoxId) {
        let targets =
            Vec::from_iter(self.links.iter().filter(|it| it.from == fork).filter_map(|it| it.to));
        let region = targets.first().and_then(|it| self.items[*it].parent);
        if targets.len() < 2 || targets.iter().any(|it| self.items[*it].parent != region) {
            return;
        }
        let lifted = |item: BoxId| self.lineage(item).find(|it| self.items[*it].parent == region);
        let (mut onward, mut entries) = (self.lists(), self.lists());
        for (from, to) in self.links.iter().filter_map(|it| lifted(it.from).zip(lifted(it.to?))) {
            onward[from].push(to);
            entries[to].push(from);
        }
        let is_bar = |it: BoxId| matches!(self.items[it].shape, Shape::Fork | Shape::Join);
        // What can be reached without the fork is in no branch, so an arrow to it leaves them all.
        let starts = self.items.ids().filter(|it| self.items[*it].shape == Shape::Start);
        let before = |item: BoxId| {
            onward[item].iter().copied().filter(|it| *it != fork && !targets.contains(it))
        };
        let outside = reachable(
            starts.chain(entries[fork].iter().copied().filter(|it| !targets.contains(it))),
            before,
        );
        // With each box goes the number of further forks that are open there.
        let next = |(item, open): (BoxId, usize)| {
            let open = open + usize::from(is_bar(item) && onward[item].len() > 1);
            let each = onward[item].iter().filter(|it| {
                **it != fork
                    && !outside.contains(*it)
                    && self.items[**it].shape != Shape::End
                    && open < 8
            });
            Vec::from_iter(each.filter_map(|to| {
                Some((*to, open.checked_sub(usize::from(is_bar(*to) && entries[*to].len() > 1))?))
            }))
        };
        let branch = |first: &BoxId| {
            BTreeSet::from_iter(reachable([(*first, 0)], next).into_iter().map(|it| it.0))
        };
        let branches = Vec::from_iter(targets.iter().map(branch));
        if BTreeSet::from_iter(branches.iter().flatten()).len()
            == branches.iter().map(BTreeSet::len).sum::<usize>()
        {
            let both = self.add(
                &format!("(after {})", self.items[fork].name),
                Shape::Marker,
                region,
                self.items[fork].span,
            );
            for branch in branches {
                let own = self.add_region(both);
                branch.into_iter().for_each(|it| self.items[it].parent = Some(own));
            }
        }
    }
}

impl<'s> Settling<'s> {
    fn shape(&self, item: BoxId) -> Shape {
        self.sketch.items[item].shape
    }

    fn is_passed(&self, item: BoxId) -> bool {
        matches!(self.shape(item), Shape::Choice | Shape::Fork | Shape::Join)
            && !self.leaving[item].is_empty()
    }

    /// The regions of a state that hold something which can be active.
    fn regions(&self, state: BoxId) -> Vec<BoxId> {
        let has_states = |region: &BoxId| {
            self.children[*region]
                .iter()
                .any(|it| matches!(self.shape(*it), Shape::State | Shape::Marker))
        };
        self.sketch.items[state].regions.iter().copied().filter(has_states).collect()
    }

    fn within(&self, region: BoxId, shape: Shape) -> impl Iterator<Item = BoxId> {
        self.children[region].iter().copied().filter(move |it| self.shape(*it) == shape)
    }

    fn has_ends(&self, state: BoxId) -> bool {
        let regions = self.regions(state);
        !regions.is_empty()
            && regions.iter().all(|it| self.within(*it, Shape::End).next().is_some())
    }

    /// Whether a link only says that its state is final. It does more if an arrow waits for the
    /// completion of the state around it.
    fn only_marks(&self, link: &Link) -> bool {
        let Some(end) = link.to.filter(|it| self.shape(*it) == Shape::End) else { return false };
        let owner = self.sketch.lineage(end).nth(2).unwrap_or_default();
        let is_inside =
            |it: &Link| it.to.is_some_and(|to| self.sketch.lineage(to).any(|it| it == owner));
        let completes =
            |it: &&Link| it.caption.event.is_empty() && !is_inside(it) && !self.only_marks(it);
        let is_outward =
            self.sketch.lineage(link.from).any(|it| Some(it) == self.sketch.items[end].parent);
        self.shape(link.from) == Shape::State
            && link.caption.text().is_empty()
            && !(is_outward && self.has_ends(owner) && self.leaving[owner].iter().any(completes))
    }

    /// The state in which a region starts, if its start has just one arrow, and that leads to one.
    fn sole_start(&self, start: BoxId) -> Option<BoxId> {
        let [Link { to: Some(to), .. }] = self.leaving[start][..] else { return None };
        let is_inside =
            self.sketch.lineage(*to).any(|it| Some(it) == self.sketch.items[start].parent);
        (is_inside
            && self.entering[start].is_empty()
            && !self.is_passed(*to)
            && self.shape(*to) != Shape::End)
            .then_some(*to)
    }

    fn add_state(&mut self, id: BoxId, parent: Option<StateId>) -> Parsed<()> {
        let (item, regions) = (&self.sketch.items[id], self.regions(id));
        let kind = match item.shape {
            Shape::Start if self.sole_start(id).is_some() => return Ok(()),
            Shape::End if self.entering[id].iter().all(|it| self.only_marks(it)) => return Ok(()),
            Shape::Choice if self.is_passed(id) => Kind::Choice,
            Shape::Fork | Shape::Join if self.is_passed(id) => Kind::Fork,
            Shape::History { is_deep } => Kind::History { is_deep },
            _ if regions.len() > 1 => Kind::Parallel,
            _ => Kind::State,
        };
        let name = if parent.is_some() { self.names.claim(&item.name) } else { item.name.clone() };
        let state = self.builder.state(parent, &name, kind, item.span)?;
        self.states[id] = Some(state);
        let node = &mut self.builder.hierarchy.nodes[state];
        (node.is_marker, node.captions) = (item.shape != Shape::State, item.captions.clone());
        let is_marked = !self.has_ends(id) && self.leaving[id].iter().any(|it| self.only_marks(it));
        self.builder.machine.states[state].is_final = is_marked || item.shape == Shape::End;
        let inner = match regions[..] {
            _ if item.shape == Shape::Region => self.children[id].clone(),
            [only] => {
                self.states[only] = Some(state);
                self.children[only].clone()
            }
            _ => regions,
        };
        inner.into_iter().try_for_each(|it| self.add_state(it, Some(state)))
    }

    fn choose_initial_states(&mut self, starts: &mut Starts) {
        let sketch = self.sketch;
        for (region, item) in sketch.items.entries().filter(|it| it.1.shape == Shape::Region) {
            let Some(state) = self.states[region] else { continue };
            let start = self.within(region, Shape::Start).next();
            let mut initial = start.and_then(|it| self.states[self.sole_start(it).unwrap_or(it)]);
            if state == Hierarchy::root() {
                let named = |name: &str| {
                    self.builder
                        .machine
                        .states
                        .ids()
                        .skip(1)
                        .find(|it| self.builder.machine.states[*it].name == name)
                };
                initial = starts.among(initial.is_some(), named).first().copied().or(initial);
            }
            let own = Vec::from_iter(
                self.children[region]
                    .iter()
                    .copied()
                    .filter(|it| matches!(self.shape(*it), Shape::State | Shape::Marker)),
            );
            let is_entered = |it: &BoxId| {
                self.entering[*it]
                    .iter()
                    .any(|link| link.from != *it && sketch.items[link.from].parent == Some(region))
            };
            let guess = own
                .iter()
                .find(|it| !is_entered(it) && !self.leaving[**it].is_empty())
                .unwrap_or(&own[0]);
            let owner = item.parent.unwrap_or_default();
            let matters = owner == BoxId::default()
                || self.regions(owner).len() > 1
                || !self.entering[owner].is_empty();
            if initial.is_none() && own.len() > 1 && matters && self.shape(owner) == Shape::State {
                let (name, span) = (&sketch.items[*guess].name, sketch.items[*guess].span);
                self.builder.assume(
                    span,
                    format!("no state here is marked as initial, so `{name}` is taken to be"),
                );
            }
            let (guess, nodes) = (self.states[*guess], &mut self.builder.hierarchy.nodes);
            nodes[state].initial.extend(initial.or(guess));
            for history in nodes[state].histories.clone() {
                let usual = initial.filter(|it| !nodes[state].histories.contains(it));
                nodes[history].initial.extend(usual.or(guess));
            }
        }
    }

    fn add_arrows(&mut self, joins: &BTreeMap<BoxId, Vec<BoxId>>) -> Parsed<()> {
        let (sketch, mut outputs) = (self.sketch, Alphabet::<OutputId>::default());
        // By source and event.
        let mut rivals = IndexMap::<(StateId, Option<String>), Vec<Edge>>::new();
        for link @ Link { from, to, caption, span, .. } in &sketch.links {
            if self.only_marks(link)
                || self.shape(*from) == Shape::Start && self.sole_start(*from).is_some()
            {
                continue;
            }
            let (Some(source), Some(target)) =
                (self.states[*from], self.states[to.unwrap_or(*from)])
            else {
                return Err(sketch
                    .source
                    .error(*span, "this arrow is in a state that holds no states"));
            };
            if caption.action.eq_ignore_ascii_case("defer") {
                return Err(sketch.source.error(
                    *span,
                    "a diagram cannot defer an event; `defer` in a `.dgo` network can",
                ));
            } else if matches!(self.shape(*from), Shape::History { .. }) {
                self.builder.hierarchy.nodes[source].initial = vec![target];
                continue;
            }
            let is_completion = caption.event.is_empty()
                && self.has_ends(*from)
                && !self.builder.hierarchy.holds(source, target);
            let ends = self
                .regions(*from)
                .into_iter()
                .filter(|_| is_completion)
                .filter_map(|it| self.within(it, Shape::End).next());
            let awaited = Vec::from_iter(
                ends.chain(to.and_then(|it| joins.get(&it)).cloned().unwrap_or_default())
                    .filter_map(|it| self.states[it]),
            );
            let is_only_way = self.shape(*from) == Shape::Start
                && self.leaving[*from].len() == 1
                && to.is_some_and(|it| self.shape(it) != Shape::Choice);
            let mut guard = caption.guard.clone();
            let events = match &*caption.event {
                _ if self.is_passed(*from) => {
                    let words = Caption { action: String::new(), ..caption.clone() }.text();
                    guard = if caption.event.is_empty() || self.shape(*from) != Shape::Choice {
                        guard
                    } else {
                        words
                    };
                    vec![None]
                }
                _ if is_only_way => vec![None],
                "" if !awaited.is_empty() => vec![None],
                "" => vec![Some(format!("to {}", self.builder.machine.states[target].name))],
                named => label::events(named).into_iter().map(|it| Some(it.into())).collect(),
            };
            for event in events {
                event.iter().for_each(|it| self.builder.input(it, *span));
                rivals.entry((source, event)).or_default().push(Edge {
                    link,
                    guard: guard.clone(),
                    awaited: awaited.clone(),
                });
            }
        }
        for ((source, event), mut edges) in rivals {
            let mut seen = BTreeSet::new();
            edges.retain(|it| seen.insert((it.link.to, it.guard.clone(), &it.link.output)));
            let guards = self.exclusive(source, &edges)?;
            for (edge @ Edge { link, .. }, (guard, may)) in edges.iter().zip(guards) {
                let cue =
                    event.clone().map_or(Cue::Always, |it| Cue::Events(vec![Pattern::Exact(it)]));
                let caption = Caption {
                    event: event.clone().unwrap_or_default(),
                    guard: edge.guard.clone(),
                    action: link.caption.action.clone(),
                };
                let targets = link.to.and_then(|it| self.states[it]).into_iter().collect();
                let guard = Expr::all(edge.awaited.iter().map(|it| Expr::is_in(*it)).chain(guard));
                let guard = Some(Expr {
                    span: if guard.is_connective() { Span::default() } else { guard.span },
                    ..guard
                });
                let id = self.builder.arrow(
                    source,
                    Arrow { cue, targets, is_internal: false, caption },
                    guard.filter(|it| it.as_const().is_none()),
                    link.span,
                );
                let transition = &mut self.builder.machine.transitions[id];
                transition.may = may;
                transition.body.statements.extend(
                    link.output
                        .iter()
                        .filter(|it| !it.is_empty())
                        .map(|it| outputs.emit(it, link.span)),
                );
            }
        }
        self.builder.machine.outputs = outputs.signatures;
        Ok(())
    }

    /// The conditions of each edge, and whether it is a choice. Edges with the same guard are, and
    /// one without a guard stands for `else`. Where two different conditions hold, neither is taken.
    fn exclusive(&mut self, source: StateId, edges: &[Edge]) -> Parsed<Vec<(Vec<Expr>, bool)>> {
        let own = |edge: &'_ Edge| {
            Some(edge.guard.clone())
                .filter(|it| !matches!(&*it.to_lowercase(), "" | "else" | "otherwise"))
        };
        let kind = self.builder.hierarchy.nodes[source].kind;
        let guards = Vec::from_iter(edges.iter().map(own));
        let literals =
            indexmap::IndexSet::<_>::from_iter(guards.iter().flatten().map(|it| literal(it)));
        if edges.len() > MOST_RIVALS {
            return Err(self.sketch.source.error(
                edges[MOST_RIVALS].link.span,
                format!("a state may have {MOST_RIVALS} arrows for one event"),
            ));
        }
        let is_lone = |(name, is_denied): &&(&str, bool)| !literals.contains(&(*name, !is_denied));
        let mut all = Vec::new();
        for (edge, guard) in edges.iter().zip(&guards) {
            let (span, this) = (edge.link.span, guard.as_deref().map(literal));
            let mut conditions =
                Vec::from_iter(guard.iter().map(|it| self.builder.condition(it, span)));
            let others = literals.iter().filter(|it| {
                kind != Kind::Fork && this.is_none_or(|own| own.0 != it.0 && is_lone(it))
            });
            for (name, is_denied) in others {
                let holds = self.builder.condition(name, Span::default());
                conditions.push(holds.map(|it| if *is_denied { it } else { it.not() }));
            }
            let may = kind != Kind::Fork
                && guards.iter().filter(|it| it.as_deref().map(literal) == this).count() > 1;
            all.push((conditions.into_iter().collect::<Parsed<_>>()?, may));
        }
        let second =
            literals.iter().find(|it| it.0 != literals[0].0).filter(|_| kind.can_be_active());
        if let Some(second) = second {
            let [first, second] = [&literals[0], second]
                .map(|(name, is_denied)| format!("{}{name}", if *is_denied { "!" } else { "" }));
            let text = format!(
                "`{first}` and `{second}` may both hold here, and then no arrow that they guard is taken"
            );
            self.builder.machine.remarks.push(Remark {
                is_conflict: true,
                span: edges[edges.len() - 1].link.span,
                text,
            });
        }
        Ok(all)
    }
}
