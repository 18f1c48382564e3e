//! A run of a region: a sequence of actions, each given to a thread.

use super::silent::SilentCode;
use super::terms::{Action, Term, Terms};
use crate::ids::{Id, IdVec};
use crate::model::program::{PhaseId, RuleId, Shape};
use crate::programs::rules::Rules;
use crate::programs::run::{Run, ThreadId};
use crate::programs::saturation::Point;

/// The work that giving actions to threads may take.
const MOST_WORK: u64 = 50_000_000;

/// Each action with its thread, and the partner if it is a join. Thread 0 started the region.
pub(super) struct Schedule(Vec<(Action, ThreadId, Option<ThreadId>)>);

impl Schedule {
    /// Gives each action to the first thread that can take it and, where a term is given, leaves
    /// that term. Returns the end of the region that this reaches, if any.
    pub fn follow(
        terms: &mut Terms,
        (fork, mut phase): (RuleId, PhaseId),
        actions: impl IntoIterator<Item = (Action, Option<Term>)>,
    ) -> Option<(Point, Self)> {
        let mut term = terms.forked(fork, [0, 1].map(ThreadId::new));
        let mut steps = vec![(Action::Fire(fork), ThreadId::default(), None)];
        let (mut threads, until) = (2, terms.work + MOST_WORK);
        for (action, expected) in actions {
            let Term::Group(group) = term else { break };
            let redexes = terms.redexes(group).filter(|_| terms.work < until)?;
            let mut able = redexes.iter().filter(|redex| redex.actions.contains(&action));
            let (thread, partner) = able.find_map(|redex| {
                term = terms.apply(group, redex, action, ThreadId::new(threads));
                expected.is_none_or(|wanted| terms.anonymous(term) == wanted).then_some(redex.names)
            })?;
            steps.push((action, thread, partner));
            if let Action::Fire(rule) = action {
                threads += usize::from(matches!(terms.view.rules.shape(rule), Shape::Fork { .. }));
                match terms.view.after(phase, rule) {
                    Some(after) => phase = after,
                    None => return Some((Point::Forbidden, Self(steps))),
                }
            }
        }
        let Term::Atom(atom) = term else { return None };
        Some((Point::At(atom, phase), Self(steps)))
    }

    pub fn firings(&self, silent: &SilentCode) -> u32 {
        let each = self.0.iter().map(|step| match step.0 {
            Action::Fire(_) => 1,
            Action::Summary(summary, _) => silent.firings(summary),
        });
        each.fold(0, u32::saturating_add)
    }

    /// Adds the firings to a run in which `starter` starts the region.
    pub fn derive(&self, starter: ThreadId, run: &mut Run, rules: &Rules, silent: &SilentCode) {
        let mut threads: IdVec<ThreadId, ThreadId> = [starter].into_iter().collect();
        for &(action, thread, partner) in &self.0 {
            match (action, threads[thread], partner) {
                (Action::Summary(summary, _), thread, _) => silent.derive(summary, thread, run),
                (Action::Fire(rule), thread, Some(other)) => run.join(thread, threads[other], rule),
                (Action::Fire(rule), thread, None) => match rules.shape(rule) {
                    Shape::Fork { .. } => drop(threads.push(run.fork(thread, rule))),
                    _ => run.fire(thread, rule),
                },
            }
        }
    }
}
