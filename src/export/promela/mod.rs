//! Models as Promela, so that Spin looks for the same faults or differences as we do.
//!
//! A single process plays the environment. Each pass of its loop is one indivisible step of all
//! machines, so Spin stores exactly one state for each configuration.

pub(crate) mod code;
mod component;
mod expressions;
mod messages;
mod params;
mod pipeline;
mod statements;

mod value;

use std::collections::BTreeSet;

use code::{Code, block, choose, comment, d_steps, declaration, fits_one_d_step, indented};
use component::counting;
use messages::Alphabet;
pub(crate) use messages::Cuts;
use pipeline::Pipeline;
pub(crate) use value::MACROS;
use value::{LIMIT, Value};

use super::locals_read;

use crate::error::Result;
use crate::model::{Machine, Model, Signature, Trigger};
use crate::step::listed;

/// In the Promela of an encoding, the largest magnitude of a variable without a range. Two such can
/// be multiplied.
pub(crate) const ENCODED_LIMIT: i64 = i16::MAX as i64;

/// Promela that breaks an assertion if the model has a fault, or if the two models differ. With it
/// come the ways in which it is narrower than the models; if there are none, Spin's answer is exact.
pub(crate) fn print(
    model: &Model,
    against: Option<&Model>,
    cuts: Cuts,
) -> Result<(String, Vec<String>)> {
    let models: Vec<&Model> = [model].into_iter().chain(against).collect();
    let mut alphabet = Alphabet::default();
    for machine in models.iter().flat_map(|model| model.components.iter()) {
        machine.inputs.iter().chain(machine.outputs.iter()).for_each(|it| alphabet.admit(it));
    }
    let firsts = models.iter().zip([1, 1 + model.components.len()]);
    let sides =
        firsts.map(|(m, first)| Pipeline::new(m, &alphabet, cuts.ticks, first, against.is_some()));
    let mut translation = Translation {
        alphabet: &alphabet,
        sides: sides.collect::<Result<_>>()?,
        cuts,
        can_stick: models.iter().any(|model| model.is_timed() || model.components.len() > 1),
        cut: Vec::new(),
        declarations: Vec::new(),
        args: 0,
        indivisible: true,
    };
    let process = translation.process(&models)?;
    let notes = notes(&models, cuts, &translation.cut);
    let header = header(&models, &notes, Some(LIMIT));
    Ok((format!("{header}\n\n{}\n\n{process}\n", translation.declarations().join("\n")), notes))
}

struct Translation<'m> {
    alphabet: &'m Alphabet,
    sides: Vec<Pipeline<'m>>,
    cuts: Cuts,
    /// Whether a step can turn out unspecified after it has had effects. Otherwise such a step
    /// changes nothing, and need not end the run.
    can_stick: bool,
    /// The params and inputs of which only some values are tried.
    cut: Vec<String>,
    declarations: Vec<String>,
    /// The most cells that one input needs chosen.
    args: usize,
    /// Whether each step is a single `d_step`, which lets scratch variables stay out of the state.
    indivisible: bool,
}

impl Translation<'_> {
    fn process(&mut self, models: &[&Model]) -> Result<String> {
        let mut start = self.choose_params(models)?;
        let components = self.sides.iter_mut().flat_map(|side| &mut side.components);
        let mut initial = components.map(|c| c.initialise()).collect::<Result<Vec<_>>>()?.concat();
        if self.sides.iter().any(Pipeline::emits_at_start) {
            for side in &mut self.sides {
                initial.extend(side.pass_on(0)?);
            }
            initial.extend(self.end_of_step());
        }
        self.indivisible &= fits_one_d_step(&initial);
        start.push(d_steps(&initial));

        let (mut steps, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        for input in models.iter().flat_map(|model| model.first().inputs.iter()) {
            if seen.insert(self.alphabet.message(input).0) {
                steps.push(self.input(input, models)?);
            }
        }
        if models.iter().any(|model| model.is_timed()) {
            let code = self.sides.iter_mut().map(Pipeline::tick).collect::<Result<Vec<_>>>()?;
            steps.push(self.step("one tick passes", Vec::new(), code.concat()));
        }
        let mut body = block("atomic", &start.join(";\n"));
        if !steps.is_empty() {
            body += &format!(";\nend: do\n{}\nod", steps.join("\n"));
        }
        Ok(block("active proctype environment()", &body))
    }

    fn input(&mut self, input: &Signature, models: &[&Model]) -> Result<String> {
        let (number, wire) = self.alphabet.message(input);
        let same =
            |own: &&Signature| own.name == input.name && self.alphabet.message(own).0 == number;
        let types: Vec<Vec<_>> = (models.iter().filter_map(|m| m.first().inputs.iter().find(same)))
            .map(|own| own.cells().collect())
            .collect();
        let read: Vec<_> = models.iter().flat_map(|m| cells_read(m.first(), &input.name)).collect();
        let (mut choices, mut cells, mut clear) = (Vec::new(), Vec::new(), Vec::new());
        let mut all_tried = true;
        for (at, cell) in wire.iter().enumerate() {
            let (range, complete) = hull(types.iter().map(|own| cell.domain(own[at], self.cuts)));
            // One value stands for all, where nothing can tell them apart.
            if !read.contains(&at) && types.iter().all(|own| own[at] == types[0][at]) {
                cells.push(cell.example(types[0][at], self.cuts));
                continue;
            }
            let place = format!("step_arg[{}]", clear.len());
            all_tried &= complete;
            choices.extend(choose(&place, range));
            clear.push(Code::set(&place, 0));
            cells.push(Value::new(place, range));
        }
        self.args = self.args.max(clear.len());
        if !all_tried {
            self.cut.push(format!("the arguments of `{}`", input.name));
        }
        let code = self.sides.iter_mut().map(|side| side.input(input, &cells));
        let code = [code.collect::<Result<Vec<_>>>()?.concat(), clear].concat();
        Ok(self.step(&input.name, choices, code))
    }

    /// The end of the start or of a step: it compares the answers, and clears them.
    fn end_of_step(&self) -> Vec<Code> {
        let (flag, mut code) = (&self.sides[0].unspecified, Vec::new());
        if let [first, second] = self.sides.as_slice() {
            let [out, sent] =
                ["out", "sent"].map(|own| [first, second].map(|s| s.last().name(own)));
            let alike = |a: &str, b: &str, what: &str| Code::assert(&format!("{a} == {b}"), what);
            let [a, b] = out.map(|out| format!("{out}[step_i]"));
            let mut outputs = vec![alike(&sent[0], &sent[1], "the same outputs")];
            outputs.extend(counting(&sent[0], vec![alike(&a, &b, "the same outputs")]));
            code.push(alike(flag, &second.unspecified, "both specified, or neither"));
            code.extend(Code::when(&format!("!{flag}"), outputs));
        }
        if self.can_stick {
            code.push(Code::set("stuck", flag));
        }
        for side in &self.sides {
            code.extend(side.last().clear_outputs());
            code.push(Code::set(&side.unspecified, 0));
        }
        code
    }

    /// One option of the loop: it chooses the arguments, runs the code and judges the result.
    fn step(&mut self, name: &str, mut statements: Vec<String>, mut code: Vec<Code>) -> String {
        code.extend(self.end_of_step());
        if self.can_stick {
            statements.insert(0, "!stuck".into());
        }
        let single = fits_one_d_step(&code);
        self.indivisible &= single;
        statements.push(d_steps(&code));
        let body = statements.join(";\n");
        let body = if single && statements.len() == 1 { body } else { block("atomic", &body) };
        format!(":: {}\n{}", comment(name), indented(&body))
    }

    fn declarations(self) -> Vec<String> {
        let scratch = match self.indivisible {
            true => "#ifdef BFS\n#define SCRATCH\n#else\n#define SCRATCH hidden\n#endif",
            false => "#define SCRATCH",
        };
        let flags = listed(self.sides.iter().map(|side| &side.unspecified));
        let mut lines = vec![MACROS.into(), scratch.into(), String::new()];
        lines.push(format!("SCRATCH byte within_32_bits, {flags};"));
        lines.push("SCRATCH int step_i;".into());
        lines.extend(self.can_stick.then(|| "bit stuck;".into()));
        lines.extend((self.args > 0).then(|| declaration("step_arg", Some(self.args), (0, LIMIT))));
        lines.extend(self.declarations);
        for component in self.sides.iter().flat_map(|side| &side.components) {
            lines.push(String::new());
            lines.extend(component.declarations());
        }
        lines
    }
}

pub(crate) fn notes(models: &[&Model], cuts: Cuts, cut: &[String]) -> Vec<String> {
    let Cuts { range: (low, high), ticks } = cuts;
    let values = (!cut.is_empty())
        .then(|| format!("only values in {low}..={high} are tried for {}", listed(cut)));
    let time = (models.iter().any(|model| model.is_timed()))
        .then(|| format!("time passes only in ticks of 1/{ticks} of its unit"));
    values.into_iter().chain(time).collect()
}

/// The smallest range around the domains, and whether each of them is complete.
fn hull(domains: impl Iterator<Item = ((i64, i64), bool)>) -> ((i64, i64), bool) {
    let joined = domains.reduce(|(a, x), (b, y)| ((a.0.min(b.0), a.1.max(b.1)), x && y));
    joined.unwrap_or(((0, 0), true))
}

/// The locals that any transition on the input reads.
fn cells_read(machine: &Machine, input: &str) -> BTreeSet<usize> {
    let trigger = machine.inputs.find(|own| own.name == input).map(Trigger::Input);
    machine
        .transitions
        .iter()
        .filter(|t| Some(t.trigger) == trigger)
        .flat_map(locals_read)
        .collect()
}

/// Without a limit of its own, it is the header of a [`system`].
pub(crate) fn header(models: &[&Model], notes: &[String], limit: Option<i64>) -> String {
    let (breadth_first, limit) = (
        limit.map_or("cannot be used", |_| "needs -DBFS for both spin and cc"),
        limit.unwrap_or(ENCODED_LIMIT),
    );
    let question = match models {
        [first, second] => format!("{} and {} differ, or one has a fault", first.name, second.name),
        _ => format!("{} has a fault", models[0].name),
    };
    let mut lines = vec![
        format!("An assertion fails if {question}."),
        "Run: spin -a FILE && cc -O2 -DSAFETY -o pan pan.c && ./pan -m1000000".into(),
        format!("A breadth-first search {breadth_first}."),
        format!("Integers have 32 bits. If `within_32_bits` fails, a value went past {limit},"),
        "and the search has no verdict.".into(),
    ];
    if !notes.is_empty() {
        lines.push(
            "This file is narrower than the model, so finding no error proves nothing:".into(),
        );
        lines.extend(notes.iter().map(|note| format!("- {note}")));
    }
    lines.iter().map(|line| comment(line)).collect::<Vec<_>>().join("\n")
}
