//! The terms of a parallel region as shared cactus stacks, and their rewriting at the tops.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::silent::SilentCode;
use crate::ids::{Id, IdVec, ids};
use crate::model::program::{AtomId, OperationId, PhaseId, RuleId, Shape};
use crate::programs::run::ThreadId;
use crate::programs::saturation::FactId;
use crate::programs::view::View;

ids! {
    /// Two or more threads side by side, sorted.
    GroupId,
    /// The default is the empty stack.
    StackId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Term {
    Atom(AtomId),
    Group(GroupId),
}

/// `head . stack`. A head that is a group has a stack that is not empty.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Thread {
    head: Term,
    stack: StackId,
    /// The default everywhere during a search, which makes threads interchangeable.
    name: ThreadId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Action {
    Fire(RuleId),
    Summary(FactId, AtomId),
}

impl Action {
    pub fn operation(self, view: &View) -> Option<OperationId> {
        match self {
            Self::Fire(rule) => view.operation(rule),
            Self::Summary(..) => None,
        }
    }

    /// The phase after it; `None` if it is forbidden.
    pub fn after(self, phase: PhaseId, view: &View) -> Option<PhaseId> {
        self.operation(view).map_or(Some(phase), |operation| view.protocol.next(phase, operation))
    }
}

/// The things that one thread, or one pair of threads, can do.
pub(super) struct Redex {
    /// The position in each group from the outside in.
    path: Vec<usize>,
    partner: Option<usize>,
    pub actions: Vec<Action>,
    /// Set if no other thread can notice, enable or prevent the actions. It is higher for those
    /// that make the term grow.
    pub private: Option<u8>,
    pub names: (ThreadId, Option<ThreadId>),
}

pub(super) struct Terms<'s> {
    pub view: &'s View<'s>,
    silent: &'s SilentCode<'s>,
    groups: IdVec<GroupId, Rc<[Thread]>>,
    group_ids: FxHashMap<Rc<[Thread]>, GroupId>,
    stacks: IdVec<StackId, (AtomId, StackId)>,
    stack_ids: FxHashMap<(AtomId, StackId), StackId>,
    /// Threads copied or visited. It bounds both time and memory.
    pub work: u64,
}

impl<'s> Terms<'s> {
    pub fn new(view: &'s View<'s>, silent: &'s SilentCode<'s>) -> Self {
        let (groups, group_ids, stack_ids) = Default::default();
        let stacks = [Default::default()].into_iter().collect();
        Self { view, silent, groups, group_ids, stacks, stack_ids, work: 0 }
    }

    /// The term after a fork, with these names for its threads.
    pub fn forked(&mut self, fork: RuleId, names: [ThreadId; 2]) -> Term {
        let sides = self.view.rules.shape(fork).sides().into_iter().zip(names);
        self.group(sides.map(|(atom, name)| Thread::new(atom, name)).collect())
    }

    fn group(&mut self, mut threads: Vec<Thread>) -> Term {
        self.work += 4 + threads.len() as u64;
        if let [joined] = threads[..] {
            return joined.head;
        }
        threads.sort_unstable();
        Term::Group(self.group_ids.get(&threads[..]).copied().unwrap_or_else(|| {
            let threads: Rc<[Thread]> = threads.into();
            *self.group_ids.entry(threads.clone()).or_insert(self.groups.push(threads))
        }))
    }

    /// The outermost threads of a term.
    pub fn threads(&self, term: Term) -> Vec<Thread> {
        match term {
            Term::Atom(atom) => vec![Thread::new(atom, ThreadId::default())],
            Term::Group(group) => self.groups[group].to_vec(),
        }
    }

    /// Those of them that act at a redex.
    pub fn actors(&self, group: GroupId, redex: &Redex) -> Vec<Thread> {
        let partner = redex.partner.filter(|_| redex.path.len() == 1);
        [redex.path[0]].into_iter().chain(partner).map(|at| self.groups[group][at]).collect()
    }

    /// The term without the names of its threads.
    pub fn anonymous(&mut self, term: Term) -> Term {
        let Term::Group(group) = term else { return term };
        let (threads, name) = (self.groups[group].clone(), ThreadId::default());
        let nameless = threads.iter().map(|t| Thread { head: self.anonymous(t.head), name, ..*t });
        let nameless = nameless.collect();
        self.group(nameless)
    }

    /// `None` if the budget ran out.
    pub fn redexes(&mut self, group: GroupId) -> Option<Vec<Redex>> {
        let mut redexes = Vec::new();
        self.collect(group, &mut Vec::new(), &mut redexes).map(|()| redexes)
    }

    fn collect(&mut self, id: GroupId, path: &mut Vec<usize>, out: &mut Vec<Redex>) -> Option<()> {
        let (threads, rules) = (self.groups[id].clone(), self.view.rules);
        self.work += (threads.len() * (1 + path.len())) as u64;
        for (index, thread) in threads.iter().enumerate() {
            if index > 0 && threads[index - 1] == *thread {
                continue;
            }
            path.push(index);
            match thread.head {
                Term::Group(inner) => self.collect(inner, path, out)?,
                Term::Atom(atom) => out.extend(self.redex(atom, thread, path)?),
            }
            if let Some(one) = thread.bare().filter(|&atom| rules.joinable[atom]) {
                for (at, partner) in threads.iter().enumerate().skip(index + 1) {
                    let repeated = at > index + 1 && threads[at - 1] == *partner;
                    let Some(other) = partner.bare().filter(|_| !repeated) else { continue };
                    let joins = rules.joins(one, other);
                    out.extend((!joins.is_empty()).then(|| Redex {
                        path: path.clone(),
                        partner: Some(at),
                        actions: joins.iter().map(|join| Action::Fire(join.0)).collect(),
                        private: rules.nested.then_some(0),
                        names: (thread.name, Some(partner.name)),
                    }));
                }
            }
            path.pop();
        }
        Some(())
    }

    fn redex(&mut self, atom: AtomId, thread: &Thread, path: &[usize]) -> Option<Option<Redex>> {
        let (view, rules) = (self.view, self.view.rules);
        let mut private = (thread.bare().is_none() || !rules.joinable[atom]).then_some(1);
        let mut actions = Vec::new();
        if view.is_silent(atom) {
            let silent = self.silent.of(atom)?.into_iter().filter(|summary| summary.1 != atom);
            actions.extend(silent.map(|(fact, to)| Action::Summary(fact, to)));
        } else {
            for &rule in rules.of(atom) {
                let growth = 1 + u8::from(!matches!(rules.shape(rule), Shape::Step { .. }));
                private = private.filter(|_| view.operation(rule).is_none()).map(|p| p.max(growth));
                actions.push(Action::Fire(rule));
            }
        }
        if thread.bare().is_none() {
            let returns = rules.returns(atom, self.stacks[thread.stack].0);
            actions.extend(returns.map(|(rule, _)| Action::Fire(rule)));
        }
        let names = (thread.name, None);
        let redex = |actions| Redex { path: path.to_vec(), partner: None, actions, private, names };
        Some((!actions.is_empty()).then(|| redex(actions)))
    }

    /// The term after an action. A fork calls its new thread `fresh`.
    pub fn apply(
        &mut self,
        group: GroupId,
        redex: &Redex,
        action: Action,
        fresh: ThreadId,
    ) -> Term {
        self.apply_at(group, 0, (redex, action, fresh))
    }

    fn apply_at(&mut self, id: GroupId, depth: usize, what: (&Redex, Action, ThreadId)) -> Term {
        let (redex, action, fresh) = what;
        let (mut threads, index) = (self.groups[id].to_vec(), redex.path[depth]);
        let Thread { head, mut stack, mut name } = threads[index];
        let head = match (head, action) {
            (Term::Group(inner), _) => self.apply_at(inner, depth + 1, what),
            (_, Action::Summary(_, to)) => Term::Atom(to),
            (_, Action::Fire(rule)) => match self.view.rules.shape(rule) {
                Shape::Step { to, .. } => Term::Atom(to),
                Shape::Call { top, below, .. } => {
                    let known = self.stack_ids.entry((below, stack));
                    stack = *known.or_insert_with_key(|&pushed| self.stacks.push(pushed));
                    Term::Atom(top)
                }
                Shape::Return { to, .. } => {
                    stack = self.stacks[stack].1;
                    Term::Atom(to)
                }
                Shape::Fork { left, right, .. } if stack == StackId::default() => {
                    threads.push(Thread::new(right, fresh));
                    Term::Atom(left)
                }
                Shape::Fork { .. } => self.forked(rule, [name, fresh]),
                Shape::Join { to, .. } => {
                    name = redex.partner.map_or(name, |at| threads.remove(at).name.min(name));
                    Term::Atom(to)
                }
            },
        };
        threads[index] = Thread { head, stack, name };
        self.group(threads)
    }
}

impl Thread {
    fn new(atom: AtomId, name: ThreadId) -> Self {
        Self { head: Term::Atom(atom), stack: StackId::new(0), name }
    }

    /// Its atom, if that is all of it.
    pub fn bare(&self) -> Option<AtomId> {
        match self.head {
            Term::Atom(atom) if self.stack == StackId::default() => Some(atom),
            _ => None,
        }
    }
}
