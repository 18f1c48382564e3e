//! A run of a network as a sequence diagram, and that diagram as text.

use std::collections::BTreeSet;

use distinguo_solvers::Number;

use super::Table;
use super::trace::{changes, first_few};
use crate::draw::{Event, Row, Sequence};
use crate::error::Result;
use crate::explore::Replay;
use crate::ids::{Id, IdVec};
use crate::interpreter::{Configuration, Interpreter, Passage, Reaction, repeating};
use crate::model::channel::{Fate, Held};
use crate::model::wiring::Sink;
use crate::model::{ComponentId, Model, Trigger};
use crate::step::{Params, Step, Stimulus};

/// The lifeline of the model's surroundings. That of a component is one more than its number.
const OUTSIDE: usize = 0;
/// Lifelines are left out of a text that they would make wider than this.
const WIDEST_GRID: usize = 72;

struct Builder<'b> {
    model: &'b Model,
    rows: Vec<Row>,
    step: usize,
    /// For a system, who sent the message that it passes on. For a machine, itself.
    senders: IdVec<ComponentId, usize>,
    /// For each channel, its messages with their senders and rows.
    flying: IdVec<ComponentId, Vec<(Held, usize, usize)>>,
}

/// `cycle` is the position of the first step that repeats.
pub(super) fn sequence(
    model: &Model,
    params: &Params,
    picks: &[Number],
    steps: &[Step],
    cycle: Option<usize>,
) -> Result<Sequence> {
    let interpreter = Interpreter::new(model, params)?;
    let (mut replay, start) = Replay::choosing(&interpreter, repeating(picks));
    let senders = model
        .components
        .entries()
        .map(|(of, it)| if it.is_written() { of.index() + 1 } else { OUTSIDE });
    let flying = model.components.iter().map(|_| Vec::new()).collect();
    let mut builder =
        Builder { model, rows: Vec::new(), step: 0, senders: senders.collect(), flying };
    builder.add_step(None, &start, [&replay.now; 2]);
    for step in steps {
        let before = replay.now.clone();
        let reaction = replay.repeat(step);
        builder.step += 1;
        builder.add_step(Some(&step.stimulus), &reaction, [&before, &replay.now]);
    }
    let mut rows = builder.rows;
    let used =
        BTreeSet::from_iter(rows.iter_mut().flat_map(|row| row.event.parties_mut().to_vec()));
    for Row { event, change, .. } in &mut rows {
        let parties = event.parties_mut().iter_mut().chain(change.iter_mut().map(|it| &mut it.0));
        parties.for_each(|party| *party = used.range(..*party).count());
    }
    let name = |party: usize| {
        party
            .checked_sub(1)
            .map_or("(outside)", |it| &model.components[ComponentId::new(it)].name)
            .to_owned()
    };
    let cycle = cycle.map(|first| rows.partition_point(|row| row.step <= first));
    Ok(Sequence { lifelines: used.into_iter().map(name).collect(), rows, cycle })
}

impl Builder<'_> {
    fn add(&mut self, event: Event, text: String) {
        self.rows.push(Row { step: self.step, event, text, change: None });
    }

    /// The lifeline at which a message ends, as far as the wires show at a glance.
    fn receiver(&self, sink: Sink) -> usize {
        let machine = &self.model.components[sink.component()];
        match sink {
            _ if machine.is_written() => sink.component().index() + 1,
            Sink::Input(_, input) if let Some(channel) = machine.channel() => {
                self.receiver(channel.kinds[input].sink)
            }
            _ => machine
                .wires_of(sink)
                .iter()
                .flat_map(|it| it.ends.first())
                .next()
                .map_or(OUTSIDE, |end| self.receiver(end.sink)),
        }
    }

    fn words(&self, sink: Sink, cells: &[Number]) -> String {
        let sink = match (sink, self.model.components[sink.component()].channel()) {
            (Sink::Input(_, kind), Some(channel)) => channel.kinds[kind].sink,
            _ => sink,
        };
        sink.signature(&self.model.components).message(cells).to_string()
    }

    fn add_step(
        &mut self,
        stimulus: Option<&Stimulus>,
        reaction: &Reaction,
        [before, after]: [&Configuration; 2],
    ) {
        let (model, first) = (self.model, self.rows.len());
        let entry = ComponentId::default();
        match stimulus {
            Some(Stimulus::Input(message))
                if model.first().is_written() || reaction.passed.is_empty() =>
            {
                let to = if model.first().is_written() { 1 } else { OUTSIDE };
                self.add(Event::Direct([OUTSIDE, to]), message.to_string());
            }
            Some(Stimulus::Input(_)) => self.senders[entry] = OUTSIDE,
            Some(wait @ Stimulus::Wait(_)) => self.add(Event::Wait, wait.to_string()),
            Some(step @ Stimulus::Action(_)) => self.add_action(step, reaction, before),
            None => {}
        }
        for (of, id) in &reaction.fired {
            let (machine, trigger) =
                (&model.components[*of], model.components[*of].transitions[*id].trigger);
            if matches!(trigger, Trigger::After | Trigger::Expiry(_)) {
                self.add(
                    Event::Own(of.index() + 1),
                    if trigger == Trigger::After {
                        "timeout".into()
                    } else {
                        machine.trigger_name(trigger)
                    },
                );
            }
        }
        reaction.passed.iter().for_each(|passage| self.add_passage(passage));
        if let Some((last, machine)) = model.machines().find(|it| it.1.is_last()) {
            for sent in &reaction.outputs {
                self.add(
                    Event::Direct([last.index() + 1, OUTSIDE]),
                    machine.outputs[sent.output].message(&sent.cells).to_string(),
                );
            }
        }
        for (of, machine) in model.machines() {
            let [old, new] = [before, after].map(|it| machine.place(it[of].state, &it[of].cells));
            let state = (old != new).then_some(new);
            let change =
                first_few(state.into_iter().chain(changes(machine, [&before[of], &after[of]])));
            let acts = |row: &&mut Row| match row.event {
                Event::Own(party)
                | Event::Direct([_, party])
                | Event::Left([_, party], _, _, true) => party == of.index() + 1,
                _ => false,
            };
            if let Some(row) =
                self.rows[first..].iter_mut().rev().find(acts).filter(|_| !change.is_empty())
            {
                row.change = Some((of.index() + 1, change));
            }
        }
    }

    fn add_action(&mut self, step: &Stimulus, reaction: &Reaction, before: &Configuration) {
        let (Some((of, _)), Stimulus::Action(message)) = (reaction.fired.first().copied(), step)
        else {
            return;
        };
        let machine = &self.model.components[of];
        let Some((channel, (fate, place))) = machine.channel().zip(machine.fate(step)) else {
            let text = message.to_string();
            let own = text.strip_prefix(&format!("{}.", machine.name)).unwrap_or(&text);
            return self.add(Event::Own(of.index() + 1), own.into());
        };
        // A sorted channel does not know which of its equal messages came first.
        let (held, flying) =
            (channel.contents(&before[of].cells).swap_remove(place), &mut self.flying[of]);
        let at = if channel.is_sorted {
            flying.iter().position(|it| it.0 == held).unwrap_or(0)
        } else {
            place
        };
        let (_, sender, sent) =
            if fate == Fate::Duplicate { flying[at].clone() } else { flying.remove(at) };
        let sink = Sink::Input(of, held.0);
        self.senders[of] = sender;
        let event = Event::Left(
            [sender, self.receiver(sink)],
            machine.name.clone(),
            sent,
            fate != Fate::Lose,
        );
        self.add(
            event,
            self.words(sink, &held.1) + if fate == Fate::Duplicate { " (a copy)" } else { "" },
        );
    }

    fn add_passage(&mut self, Passage { from, to, cells, is_dropped }: &Passage) {
        let (components, sender) = (&self.model.components, self.senders[*from]);
        let (machine, ends) = (&components[to.component()], [sender, self.receiver(*to)]);
        let event = match *to {
            Sink::Input(..) if *is_dropped => {
                Event::Left(ends, machine.name.clone(), self.rows.len(), false)
            }
            Sink::Input(of, kind) if machine.channel().is_some() => {
                self.flying[of].push(((kind, cells.clone()), sender, self.rows.len()));
                Event::Sent(ends, machine.name.clone())
            }
            _ if machine.is_system() && !(matches!(to, Sink::Output(..)) && machine.is_last()) => {
                self.senders[to.component()] = sender;
                return;
            }
            _ if components[*from].channel().is_some() => return,
            _ => Event::Direct(ends),
        };
        self.add(event, self.words(*to, cells));
    }
}

/// The lifelines stand side by side, with the words of each row beside them.
pub(super) fn table(Sequence { lifelines, rows, cycle }: &Sequence) -> Table {
    let gap = lifelines.iter().map(|name| name.chars().count() + 2).max().unwrap_or(0).max(8);
    let has_grid = gap * lifelines.len() <= WIDEST_GRID;
    let names =
        String::from_iter(lifelines.iter().filter(|_| has_grid).map(|name| format!("{name:gap$}")));
    let row = |at: usize| {
        let Row { step, event, text, change } = &rows[at];
        let between = |[from, to]: &[usize; 2]| {
            if has_grid {
                String::new()
            } else {
                format!("{} -> {}: ", lifelines[*from], lifelines[*to])
            }
        };
        let words = match event {
            Event::Own(party) if !has_grid => format!("{}: {text}", lifelines[*party]),
            Event::Wait | Event::Own(_) => text.clone(),
            Event::Direct(ends) => between(ends) + text,
            Event::Sent(ends, channel) => format!("{}{text} into {channel}", between(ends)),
            Event::Left(ends, channel, _, true) => {
                format!("{}{text} out of {channel}", between(ends))
            }
            Event::Left(ends, channel, sent, _) if *sent == at => {
                format!("{}{text} finds {channel} full", between(ends))
            }
            Event::Left(ends, channel, ..) => {
                format!("{}{text} is lost in {channel}", between(ends))
            }
        };
        let is_first = at == 0 || rows[at - 1].step != *step;
        let change =
            change.iter().map(|(party, how)| format!("{}: {how}", lifelines[*party])).collect();
        let grid = if has_grid { grid(event, lifelines.len(), gap) } else { String::new() };
        vec![if is_first { step.to_string() } else { String::new() }, grid, words, change]
    };
    let first = cycle.unwrap_or(rows.len());
    let mut table =
        Table::new(["step", names.trim_end(), "event", "changes"]).shortened(first, row);
    table.rows.extend(cycle.map(|_| vec![super::trace::ending(first == rows.len())]));
    table.shortened(rows.len() - first, |at| row(first + at)).without_empty_columns()
}

fn grid(event: &Event, lifelines: usize, gap: usize) -> String {
    let upright = if *event == Event::Wait { ':' } else { '|' };
    let mut cells =
        Vec::from_iter((0..gap * lifelines).map(|at| if at % gap == 0 { upright } else { ' ' }));
    // The stretch of the way from the sender to the receiver, with its line and its tip.
    let (ends, [begin, end], line, tip) = match event {
        Event::Wait => return String::from_iter(cells).trim_end().into(),
        Event::Own(party) => {
            cells[party * gap] = '*';
            return String::from_iter(cells).trim_end().into();
        }
        Event::Direct(ends) => (ends, [0, 2], '-', None),
        Event::Sent(ends, _) => (ends, [0, 1], '.', None),
        Event::Left(ends, _, _, true) => (ends, [1, 2], '.', None),
        Event::Left(ends, ..) => (ends, [0, 1], '.', Some('x')),
    };
    let [from, to] = ends.map(|party| party * gap);
    let way = match from.cmp(&to) {
        std::cmp::Ordering::Less => Vec::from_iter(from + 1..to),
        std::cmp::Ordering::Equal => Vec::from_iter((from + 1..from + gap - 2).rev()),
        std::cmp::Ordering::Greater => Vec::from_iter((to + 1..from).rev()),
    };
    let short = (gap / 2).min(way.len());
    let stretch = &way
        [if begin == 0 { 0 } else { way.len() - short }..if end == 2 { way.len() } else { short }];
    stretch.iter().for_each(|at| cells[*at] = line);
    stretch
        .last()
        .into_iter()
        .for_each(|at| cells[*at] = tip.unwrap_or(if from < to { '>' } else { '<' }));
    String::from_iter(cells).trim_end().into()
}
