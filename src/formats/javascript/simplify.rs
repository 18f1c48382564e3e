//! Lists and `null`, as variables that hold single values.
//!
//! A list is its length, and one variable for each place if any script reads its items. A variable
//! that may be `null` has a second one that says so, and meanwhile holds 0, `false` or the empty
//! string. In arithmetic, in an order and as a condition, that is just what `null` counts as.

use rustc_hash::{FxHashMap, FxHashSet};

use super::term::{Action, Assignment, Name, Term, TermKind};
use crate::error::Parsed;
use crate::model::BinaryOp;
use crate::source::{Source, Span};

/// The room in a list that grows, and whose items are read.
const ROOM: usize = 16;
const MOST_ROOM: usize = 256;

/// Rewrites all scripts of a file.
pub(crate) fn simplify(
    source: &Source,
    mut scripts: Vec<&mut Vec<Action>>,
    mut guards: Vec<&mut Term>,
) -> Parsed<()> {
    let lists = Lists::of(source, &scripts, &guards)?;
    for script in &mut scripts {
        **script = lists.actions(std::mem::take(script))?;
    }
    guards.iter_mut().try_for_each(|guard| rewrite(guard, &mut |it| lists.term(it)))?;
    let nulls = Nulls::of(&scripts);
    scripts.into_iter().try_for_each(|script| nulls.actions(script))?;
    guards.into_iter().try_for_each(|guard| rewrite(guard, &mut |it| nulls.term(it)))
}

/// Innermost first.
fn rewrite(term: &mut Term, change: &mut dyn FnMut(&mut Term) -> Parsed<()>) -> Parsed<()> {
    let operands: Vec<&mut Term> = match &mut term.kind {
        TermKind::Not(only) | TermKind::Item(_, only) => vec![only],
        TermKind::Binary(_, a, b) | TermKind::Floor(a, b) | TermKind::Provided(a, b) => vec![a, b],
        TermKind::If(a, b, c) => vec![a, b, c],
        TermKind::List(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    operands.into_iter().try_for_each(|it| rewrite(it, change))?;
    change(term)
}

struct Lists<'s> {
    source: &'s Source,
    /// How many places of each list are kept.
    room: FxHashMap<Name, usize>,
}

impl<'s> Lists<'s> {
    fn of(source: &'s Source, scripts: &[&mut Vec<Action>], guards: &[&mut Term]) -> Parsed<Self> {
        let actions = Vec::from_iter(scripts.iter().flat_map(|it| Action::flattened(it)));
        let terms = actions.iter().filter_map(|it| it.term()).chain(guards.iter().map(|it| &**it));
        let indexed = terms.flat_map(Term::parts).filter_map(|it| {
            if let TermKind::Item(list, _) = &it.kind { Some(list) } else { None }
        });
        let walked = actions
            .iter()
            .filter_map(|it| if let Action::Each(list, ..) = it { Some(list) } else { None });
        let (read, mut room) = (FxHashSet::from_iter(indexed.chain(walked)), FxHashMap::default());
        for action in &actions {
            let (list, needed, span) = match action {
                Action::Push(Assignment { target, span, .. }) => (target, ROOM, span),
                Action::Assign(Assignment {
                    target,
                    value: Term { kind: TermKind::List(items), .. },
                    span,
                }) => (target, items.len(), span),
                _ => continue,
            };
            let own: &mut usize = room.entry(list.clone()).or_default();
            *own = (*own).max(if read.contains(list) { needed } else { 0 });
            if *own > MOST_ROOM {
                return Err(source
                    .error(*span, format!("this list is past the limit of {MOST_ROOM} items")));
            }
        }
        Ok(Self { source, room })
    }

    fn room(&self, list: &Name, span: Span) -> Parsed<usize> {
        self.room
            .get(list)
            .copied()
            .ok_or_else(|| self.source.error(span, format!("`{}` is not a list", list.text)))
    }

    fn term(&self, term: &mut Term) -> Parsed<()> {
        let span = term.span;
        match &term.kind {
            TermKind::Item(list, index) => {
                let is_there = Term::binary(
                    BinaryOp::Lt,
                    (**index).clone(),
                    Term::variable(&list.part("length"), span),
                );
                let missing =
                    Term::number(0.0, span).provided(Term::new(TermKind::Bool(false), span));
                let place = |at| Term::variable(&list.part(at), span);
                let room = self.room(list, span)?;
                let rest = if room == 0 {
                    missing
                } else {
                    place(0).provided(index.with(BinaryOp::Eq, 0.0))
                };
                *term = (1..room)
                    .fold(rest, |rest, at| {
                        index.with(BinaryOp::Eq, at as f64).choice(place(at), rest)
                    })
                    .provided(is_there);
            }
            TermKind::Variable(name) if !self.room.contains_key(name) => {}
            TermKind::List(_) | TermKind::Variable(_) => {
                let help = "a list can be assigned as `[a, b]`, indexed, and used with `push`, `pop` and `length`";
                return Err(self.source.error(span, "this uses a list as a whole").help(help));
            }
            _ => {}
        }
        Ok(())
    }

    fn value(&self, mut term: Term) -> Parsed<Term> {
        rewrite(&mut term, &mut |it| self.term(it)).map(|()| term)
    }

    fn actions(&self, actions: Vec<Action>) -> Parsed<Vec<Action>> {
        let mut all = Vec::new();
        let length = |list: &Name, span| Term::variable(&list.part("length"), span);
        for action in actions {
            match action {
                Action::Assign(Assignment {
                    target,
                    value: Term { kind: TermKind::List(items), .. },
                    span,
                }) => {
                    let items: Vec<Term> =
                        items.into_iter().map(|it| self.value(it)).collect::<Parsed<_>>()?;
                    let is_own = |name: &Name| {
                        name.text.strip_prefix(&target.text).is_some_and(|it| it.starts_with('.'))
                    };
                    if items.iter().skip(1).flat_map(Term::reads).any(|it| is_own(it.0)) {
                        return Err(self.source.error(span, "this makes a list of its own items"));
                    }
                    let item = |at: usize| {
                        items.get(at).cloned().unwrap_or(Term::new(TermKind::Blank, span))
                    };
                    all.extend(
                        (0..self.room(&target, span)?)
                            .map(|at| Action::assign(target.part(at), item(at))),
                    );
                    all.push(Action::assign(
                        target.part("length"),
                        Term::number(items.len() as f64, span),
                    ));
                }
                Action::Assign(Assignment { target, span, .. })
                    if self.room.contains_key(&target) =>
                {
                    return Err(self
                        .source
                        .error(span, format!("`{}` is a list elsewhere", target.text)));
                }
                Action::Assign(own) => {
                    all.push(Action::Assign(Assignment { value: self.value(own.value)?, ..own }))
                }
                Action::Push(Assignment { target, value, span }) => {
                    let (value, length, room) =
                        (self.value(value)?, length(&target, span), self.room(&target, span)?);
                    let put = |at| {
                        Action::If(
                            length.with(BinaryOp::Eq, at as f64),
                            vec![Action::assign(target.part(at), value.clone())],
                            Vec::new(),
                        )
                    };
                    all.extend((0..room).map(put));
                    let longer = length.with(BinaryOp::Add, 1.0);
                    let longer = if room == 0 {
                        longer
                    } else {
                        longer.provided(length.with(BinaryOp::Lt, room as f64))
                    };
                    all.push(Action::assign(target.part("length"), longer));
                }
                Action::Pop(list, span) => {
                    let length = length(&list, span);
                    let clear = |at| {
                        let blank = Action::assign(list.part(at), Term::new(TermKind::Blank, span));
                        Action::If(length.with(BinaryOp::Eq, at as f64), vec![blank], Vec::new())
                    };
                    let shorter =
                        [Action::assign(list.part("length"), length.with(BinaryOp::Sub, 1.0))];
                    let then = shorter
                        .into_iter()
                        .chain((0..self.room(&list, span)?).map(clear))
                        .collect();
                    all.push(Action::If(length.with(BinaryOp::Gt, 0.0), then, Vec::new()));
                }
                Action::Each(list, span, [item, index], body) => {
                    let changes = |it: &&Action| match it {
                        Action::Assign(Assignment { target, .. })
                        | Action::Push(Assignment { target, .. })
                        | Action::Pop(target, _) => *target == list,
                        other => matches!(other, Action::Each(..)),
                    };
                    if Action::flattened(&body).iter().any(changes) {
                        return Err(self
                            .source
                            .error(span, "a loop cannot change its list, or hold another loop"));
                    }
                    let body = self.actions(body)?;
                    for at in 0..self.room(&list, span)? {
                        let values =
                            [Term::variable(&list.part(at), span), Term::number(at as f64, span)];
                        let bound = [&item, &index]
                            .into_iter()
                            .zip(values)
                            .filter_map(|(name, it)| Some(Action::assign(name.clone()?, it)));
                        all.push(Action::If(
                            length(&list, span).with(BinaryOp::Gt, at as f64),
                            bound.chain(body.clone()).collect(),
                            Vec::new(),
                        ));
                    }
                }
                Action::If(condition, then, otherwise) => all.push(Action::If(
                    self.value(condition)?,
                    self.actions(then)?,
                    self.actions(otherwise)?,
                )),
                Action::Given(_) => all.push(action),
            }
        }
        Ok(all)
    }
}

/// The variables that may be `null`.
struct Nulls(FxHashSet<Name>);

impl Nulls {
    fn of(scripts: &[&mut Vec<Action>]) -> Self {
        let all = Vec::from_iter(
            scripts.iter().flat_map(|it| Action::flattened(it)).filter_map(Action::as_assignment),
        );
        let mut nulls = Self(FxHashSet::default());
        loop {
            let before = nulls.0.len();
            for Assignment { target, value, .. } in &all {
                if nulls.may_be(value) {
                    nulls.0.insert(target.clone());
                }
            }
            if nulls.0.len() == before {
                return nulls;
            }
        }
    }

    fn may_be(&self, term: &Term) -> bool {
        match &term.kind {
            TermKind::Variable(name) => self.0.contains(name),
            TermKind::If(_, a, b) | TermKind::Binary(BinaryOp::And | BinaryOp::Or, a, b) => {
                self.may_be(a) || self.may_be(b)
            }
            TermKind::Provided(_, value) => self.may_be(value),
            kind => matches!(kind, TermKind::Null),
        }
    }

    fn is_null(&self, term: &Term) -> Term {
        let own = |term: &Term| self.is_null(term);
        match &term.kind {
            _ if !self.may_be(term) => Term::new(TermKind::Bool(false), term.span),
            TermKind::Variable(name) => Term::variable(&name.part("is_null"), term.span),
            TermKind::If(test, a, b) => (**test).clone().choice(own(a), own(b)),
            TermKind::Binary(BinaryOp::And, a, b) => (**a).clone().choice(own(b), own(a)),
            TermKind::Binary(_, a, b) => (**a).clone().choice(own(a), own(b)),
            TermKind::Provided(condition, value) => own(value).provided((**condition).clone()),
            _ => Term::new(TermKind::Bool(true), term.span),
        }
    }

    fn term(&self, term: &mut Term) -> Parsed<()> {
        if let TermKind::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), a, b) = &term.kind
            && (self.may_be(a) || self.may_be(b))
        {
            let agree = Term::binary(BinaryOp::Eq, self.is_null(a), self.is_null(b));
            let equal = Term::binary(
                BinaryOp::And,
                agree,
                Term::binary(BinaryOp::Eq, (**a).clone(), (**b).clone()),
            );
            *term =
                Term { span: term.span, ..if *op == BinaryOp::Eq { equal } else { equal.not() } };
        }
        Ok(())
    }

    fn actions(&self, actions: &mut Vec<Action>) -> Parsed<()> {
        for mut action in std::mem::take(actions) {
            match &mut action {
                Action::If(condition, then, otherwise) => {
                    rewrite(condition, &mut |it| self.term(it))?;
                    [then, otherwise].into_iter().try_for_each(|it| self.actions(it))?;
                }
                Action::Assign(Assignment { target, value, span }) => {
                    rewrite(value, &mut |it| self.term(it))?;
                    if self.0.contains(target) {
                        // Both parts are worked out of the old ones.
                        let (flag, next) = (target.part("is_null"), target.part("will_be_null"));
                        let reads_flag = value.reads().any(|it| *it.0 == flag);
                        let first = Action::assign(
                            if reads_flag { next.clone() } else { flag.clone() },
                            self.is_null(value),
                        );
                        let last =
                            reads_flag.then(|| Action::assign(flag, Term::variable(&next, *span)));
                        actions.extend([first, action].into_iter().chain(last));
                        continue;
                    }
                }
                _ => {}
            }
            actions.push(action);
        }
        Ok(())
    }
}
