//! Checking an `interface` against the model that it describes.

use distinguo_solvers::Number;
use rustc_hash::{FxHashMap, FxHashSet};

use super::scope::{Checked, Checker, Reported};
use crate::model::interface::{
    Automaton, Axis, AxisRole, Class, Cue, Domain, End, Interface, Partition, Range, Segment,
    Sight, Signal,
};
use crate::model::{Machine, Signature, Type};
use crate::source::Span;
use crate::syntax::ast;
use crate::syntax::cursor::Name;
use crate::syntax::interface::{self as written, Clause, Member};

/// The machine that takes a model's inputs, and the one that gives its outputs.
#[derive(Clone, Copy)]
pub(super) struct Ends<'m> {
    pub first: &'m Machine,
    pub last: &'m Machine,
}

/// What the clauses of one signal may name.
#[derive(Clone, Copy)]
struct SignalScope<'w> {
    ends: Ends<'w>,
    input: &'w Signature,
    axes: &'w [Axis],
}

/// The clauses of a signal or of a segment.
#[derive(Default)]
struct Clauses {
    ranges: Partition,
    needs: Vec<Cue>,
}

impl<'f> Checker<'f> {
    /// The interface is meaningful only if no mistake was reported.
    pub(super) fn interface(&mut self, item: &'f written::Item, ends: Ends) -> Interface {
        let inputs = &ends.first.inputs;
        let mut signals: Interface = inputs.iter().map(Signal::declared).collect();
        let (mut described, mut faulty) = (FxHashMap::default(), FxHashSet::default());
        for (name, members) in &item.signals {
            let Some(input) = inputs.find(|input| input.name == name.text) else {
                let _: Checked<()> = self.unknown("input", name, inputs.iter().map(|i| &*i.name));
                continue;
            };
            if let Some(earlier) = described.insert(input, name.span) {
                self.report_twice(name, earlier);
            }
            let axes = Signal::axes_of(&inputs[input]);
            match self.signal(
                name,
                members,
                SignalScope { ends, input: &inputs[input], axes: &axes },
            ) {
                Ok(signal) => signals[input] = signal,
                Err(Reported) => _ = faulty.insert(input),
            }
        }
        for signal in signals.iter() {
            for cue in signal.classes.iter().flat_map(|class| &class.needs).chain(&signal.since) {
                if let Sight::Input(input, labels) = &cue.sight
                    && !faulty.contains(input)
                    && !signals[*input].classes.iter().any(|class| class.labels.starts_with(labels))
                {
                    let names: Vec<String> =
                        signals[*input].classes.iter().map(Class::name).collect();
                    let message =
                        format!("`{}` has no class `{}`", inputs[*input].name, labels.join("."));
                    let help = format!("its classes are {}", crate::step::listed(names));
                    self.report(self.source.error(cue.span, message).help(help));
                }
            }
        }
        signals
    }

    fn signal(
        &mut self,
        name: &Name,
        members: &'f [Member],
        scope: SignalScope,
    ) -> Checked<Signal> {
        let axes = scope.axes;
        let clauses = members.iter().filter_map(|member| match member {
            Member::Clause(clause) => Some(clause),
            _ => None,
        });
        let Clauses { ranges, needs } = self.clauses(clauses, scope)?;
        let mut normal: Vec<Domain> = axes.iter().map(Axis::declared).collect();
        let mut classes = Partition::new();
        for (position, axis) in axes.iter().enumerate() {
            let named = match ranges.iter().find(|(at, _)| *at == position) {
                None => Signal::classes_of_type(axis),
                Some((_, named)) => {
                    normal[position] = union(axis, named);
                    normal_classes(axis, named)
                }
            };
            classes.extend((!named.is_empty()).then_some((position, named)));
        }
        let mut automaton = match self.automaton(name, members, scope)? {
            Some(automaton) => automaton,
            None => Automaton::derived(axes, &normal, &classes, name.span),
        };
        let (mut since, mut step) = (Vec::new(), None);
        for member in members {
            match member {
                Member::Since(cues) => since.extend(self.cues(cues, scope.ends)?),
                Member::Step(length) => match self.value(length, &Type::Real)? {
                    length if length > Number::ZERO => step = Some(length),
                    _ => return self.fail(length.span, "a step must be above 0"),
                },
                Member::Segment(written::Segment { target: Some(target), .. }) => {
                    return self.fail(target.span, "only a segment inside a `state` has an arrow");
                }
                Member::Segment(segment) => {
                    let segment = self.segment(segment, None, scope)?;
                    automaton.states[automaton.entry].segments.push(segment);
                }
                Member::Clause(_) | Member::State { .. } => {}
            }
        }
        automaton.hold_back(needs, name.span);
        let classes = self.classes(&automaton, &normal)?;
        Ok(Signal { axes: axes.to_vec(), since, step, automaton, classes })
    }

    fn classes(&mut self, automaton: &Automaton, normal: &[Domain]) -> Checked<Vec<Class>> {
        let chains = automaton.cover().or_else(|segment| {
            self.fail(
                segment.span,
                "this closes a cycle, but every chain of an input automaton must end",
            )
        })?;
        let used: FxHashSet<Span> = chains.iter().flatten().map(|segment| segment.span).collect();
        let mut segments = automaton.states.iter().flat_map(|state| &state.segments);
        if let Some(unused) = segments.find(|segment| !used.contains(&segment.span)) {
            return self.fail(unused.span, "no chain from the initial state leads here");
        }
        let (mut classes, mut names) = (Vec::new(), FxHashSet::default());
        for chain in &chains {
            let class = Class::of(chain, normal);
            self.spend(normal.len() + chain.len(), class.span)?;
            if !names.insert(class.name()) {
                return self.fail(class.span, format!("two classes are called `{}`", class.name()));
            }
            classes.push(class);
        }
        Ok(classes)
    }

    /// The automaton that the signal's states make, if it has any.
    fn automaton(
        &mut self,
        signal: &Name,
        members: &'f [Member],
        scope: SignalScope,
    ) -> Checked<Option<Automaton>> {
        let states = members.iter().filter_map(|member| match member {
            Member::State { name, initial, segments } => Some((name, *initial, segments)),
            _ => None,
        });
        let mut positions = FxHashMap::default();
        for (position, (name, ..)) in states.clone().enumerate() {
            if let Some((_, earlier)) = positions.insert(name.text.as_str(), (position, name.span))
            {
                self.report_twice(name, earlier);
                return Err(Reported);
            }
        }
        let (mut automaton, mut entry) = (Automaton::default(), None);
        for (name, initial, written) in states {
            if written.is_empty() {
                return self.fail(name.span, "this state has no segment, so its chains never end");
            }
            let mut segments = Vec::new();
            for segment in written {
                let target = segment.target.as_ref().map(|name| match positions.get(&*name.text) {
                    Some((position, _)) => Ok(*position),
                    None => self.unknown("state", name, positions.keys().copied()),
                });
                let mut segment = self.segment(segment, target.transpose()?, scope)?;
                // Chains that part at a constraint input need different names.
                if segment.label.is_empty() && written.len() > 1 {
                    segment.label = segment.needs[0].text.clone();
                }
                segments.push(segment);
            }
            let position = automaton.add_state(name.text.clone(), segments);
            if initial && entry.replace(position).is_some() {
                return self.fail(name.span, "this input automaton has an initial state already");
            }
        }
        match entry {
            Some(entry) => Ok(Some(Automaton { entry, ..automaton })),
            None if automaton.states.is_empty() => Ok(None),
            None => self.fail(signal.span, "this input automaton has no `initial state`"),
        }
    }

    fn segment(
        &mut self,
        written: &'f written::Segment,
        target: Option<usize>,
        scope: SignalScope,
    ) -> Checked<Segment> {
        let Clauses { ranges, needs } = self.clauses(written.clauses.iter(), scope)?;
        Ok(Segment {
            label: written.label.as_ref().map(|label| label.text.clone()).unwrap_or_default(),
            abnormal: written.abnormal,
            needs,
            domains: ranges
                .iter()
                .map(|(at, named)| (*at, union(&scope.axes[*at], named)))
                .collect(),
            target,
            span: written.span,
        })
    }

    fn clauses(
        &mut self,
        clauses: impl Iterator<Item = &'f Clause>,
        scope: SignalScope,
    ) -> Checked<Clauses> {
        let mut all = Clauses::default();
        let mut add = |clause: &'f Clause| {
            match clause {
                Clause::Needs(cues) => all.needs.extend(self.cues(cues, scope.ends)?),
                Clause::Ranges(axis, span, ranges) => {
                    let position = self.axis(axis, *span, scope)?;
                    if all.ranges.iter().any(|(at, _)| *at == position) {
                        let error = self.source.error(*span, "this is given already");
                        return Err(self.report(error.help("put commas between several ranges")));
                    }
                    let class = |(label, range): &'f (Option<Name>, written::Range)| {
                        let label = label.as_ref().map(|label| label.text.clone());
                        Ok((label.unwrap_or_default(), self.domain(range, &scope.axes[position])?))
                    };
                    all.ranges.push((position, ranges.iter().map(class).collect::<Checked<_>>()?));
                }
            }
            Ok(())
        };
        // Every clause is checked, so that one run reports all their mistakes.
        let checked: Vec<Checked<()>> = clauses.map(&mut add).collect();
        checked.into_iter().collect::<Checked<()>>().map(|()| all)
    }

    fn axis(&mut self, written: &written::Axis, span: Span, scope: SignalScope) -> Checked<usize> {
        let SignalScope { input, axes, .. } = scope;
        match written {
            written::Axis::Time => Ok(axes.len() - 1),
            written::Axis::Period if input.periodic => Ok(axes.len() - 2),
            written::Axis::Period => {
                self.fail(span, "`every` needs an input that is declared `periodic`")
            }
            written::Axis::Argument(name) => {
                let named = |axis: &Axis| axis.role == AxisRole::Argument && axis.name == name.text;
                match axes.iter().position(named) {
                    Some(position) => Ok(position),
                    None if input.fields.iter().any(|field| field.whole_name() == name.text) => { self.fail(span, "an array has no classes, nor has a string or a structure; its cells keep to their type")
                    }
                    None => self.unknown("argument", name, input.fields.iter().map(|it| it.whole_name())),
                }
            }
        }
    }

    fn domain(&mut self, written: &'f written::Range, axis: &Axis) -> Checked<Domain> {
        let (range, span) = match written {
            written::Range::Single(written) => {
                let value = self.value(written, &axis.ty)?;
                (Range::between(value.clone(), value), written.span)
            }
            written::Range::Interval(interval) => {
                let mut end =
                    |written, included| Ok(End { value: self.value(written, &axis.ty)?, included });
                let low = Some(end(&interval.low, interval.low_included)?);
                let high = interval.high.as_ref().map(|high| end(high, interval.high_included));
                (Range { low, high: high.transpose()? }, interval.span)
            }
        };
        let Range { low, high } = range;
        let domain = axis.domain([Range { low, high: high.or(axis.extent().high) }]);
        if domain.is_empty() {
            return self.fail(span, "this range holds nothing that can be sent");
        }
        Ok(domain)
    }

    /// A constant of the type's kind. It may lie outside a range type, as an abnormal value does.
    fn value(&mut self, written: &'f ast::Expr, ty: &Type) -> Checked<Number> {
        let kind = match ty {
            Type::Range(..) => &Type::Int,
            Type::Period => &Type::Real,
            _ => ty,
        };
        let checked = self.typed(written, kind)?;
        self.constant(&checked)
    }

    fn cues(&mut self, written: &'f [written::Cue], ends: Ends) -> Checked<Vec<Cue>> {
        let cue = |cue: &'f written::Cue| {
            let text =
                self.source.excerpt(cue.span).split_whitespace().collect::<Vec<_>>().join(" ");
            Ok(Cue { sight: self.sight(cue, ends)?, text, span: cue.span })
        };
        written.iter().map(cue).collect()
    }

    fn sight(&mut self, cue: &'f written::Cue, Ends { first, last }: Ends) -> Checked<Sight> {
        let named = |message: &Signature| message.name == cue.name.text;
        match (last.outputs.find(named), first.inputs.find(named)) {
            (Some(output), _) if cue.class.is_empty() => {
                let (fields, mut cells) =
                    (Vec::from_iter(last.outputs[output].arguments()), Vec::new());
                if let Some(args) = &cue.args {
                    self.count_arguments(&cue.name, fields.len(), args.len(), cue.span)?;
                }
                for (field, arg) in fields.iter().zip(cue.args.iter().flatten()) {
                    match arg {
                        None => cells.extend(std::iter::repeat_n(None, field.cells())),
                        Some(arg) => {
                            for cell in self.argument(arg, field, &[])?.concat() {
                                cells.push(Some(self.constant(&cell)?));
                            }
                        }
                    }
                }
                Ok(Sight::Output(output, cells))
            }
            (_, Some(input)) if cue.args.is_none() => {
                Ok(Sight::Input(input, cue.class.iter().map(|label| label.text.clone()).collect()))
            }
            (_, Some(_)) => {
                self.fail(cue.span, "an input is narrowed by its class, as in `speed.rpm.fast`")
            }
            (Some(_), _) => {
                self.fail(cue.span, "an output is narrowed by its arguments, as in `result(Ok)`")
            }
            (None, None) => {
                let known = last.outputs.iter().chain(first.inputs.iter());
                self.unknown("output or input", &cue.name, known.map(|message| &*message.name))
            }
        }
    }
}

fn union(axis: &Axis, named: &[(String, Domain)]) -> Domain {
    axis.domain(named.iter().flat_map(|(_, domain)| domain.ranges()).cloned())
}

/// A value of an enum names its own class. Other ranges of an argument that have no name make the
/// class `valid`; those of time and period make none.
fn normal_classes(axis: &Axis, written: &[(String, Domain)]) -> Vec<(String, Domain)> {
    let (mut classes, mut unnamed) = (Vec::new(), Vec::new());
    for (name, domain) in written {
        let Range { low, high } = domain.hull();
        match low.filter(|low| !axis.ty.is_numeric() && Some(low) == high.as_ref()) {
            _ if !name.is_empty() => classes.push((name.clone(), domain.clone())),
            Some(only) => classes.push((axis.ty.value(&only.value).to_string(), domain.clone())),
            None => unnamed.push((String::new(), domain.clone())),
        }
    }
    if !unnamed.is_empty() && (axis.role == AxisRole::Argument || !classes.is_empty()) {
        classes.push(("valid".into(), union(axis, &unnamed)));
    }
    classes
}
