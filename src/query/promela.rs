//! A transition system as Promela. This serves networks, choices and structured data.
//!
//! Each action is one indivisible step, which works out its terms and then stores them.

use distinguo_solvers::reach::{Action, System, Variable};
use distinguo_solvers::{Number, PromelaPrinter, Sort, Term};

use crate::encode::{ActionKind, Encoding};
use crate::error::{Error, Result};
use crate::export::promela::code::{Code, block, choose, comment, d_steps, declaration, indented};
use crate::export::promela::{Cuts, ENCODED_LIMIT as LIMIT, MACROS, header, notes};
use crate::model::Model;
use crate::model::names::underscored;

struct Writer<'w> {
    system: &'w System,
    cuts: Cuts,
    /// The steps for which only some values are tried.
    cut: Vec<String>,
    /// The most arguments, and the most intermediate values, of one step.
    room: [usize; 2],
}

fn name(variable: &Variable) -> String {
    let own = variable.term.name().unwrap_or_default();
    format!(
        "v_{}",
        underscored(&own[own.ceil_char_boundary(own.len().saturating_sub(60))..], |it| it
            .is_ascii_alphanumeric())
    )
}

/// Any target of the encoding breaks an assertion. With the text come the ways in which it is narrower.
pub(super) fn print(
    models: &[&Model],
    encoding: &Encoding,
    cuts: Cuts,
) -> Result<(String, Vec<String>)> {
    let (body, cut) = body(encoding, cuts)?;
    let notes = notes(models, cuts, &cut);
    Ok((format!("{}\n\n{body}\n", header(models, &notes, None)), notes))
}

/// The declarations and the process, and the steps for which only some values are tried.
fn body(encoding: &Encoding, cuts: Cuts) -> Result<(String, Vec<String>)> {
    let system = &encoding.system.reduced();
    let mut writer = Writer { system, cuts, cut: Vec::new(), room: [1; 2] };
    let unfit = || {
        Error::Limit(
            "Promela's integers cannot hold this model's arithmetic; Horn clauses (.smt2) can"
                .into(),
        )
    };
    let start = writer.step(&system.start, ActionKind::Start, "the params").ok_or_else(unfit)?;
    let mut options = Vec::new();
    for (at, action) in (1..).zip(&system.actions) {
        let title = encoding.title(at);
        let step = writer.step(action, encoding.kinds[at], &title).ok_or_else(unfit)?;
        options.push(format!(":: {}\n{}", comment(&title), indented(&step)));
    }
    let [arguments, values] = writer.room;
    let mut lines = vec![
        MACROS.into(),
        format!(
            "hidden int step[{values}];\nhidden byte within_32_bits;\nint step_arg[{arguments}];"
        ),
    ];
    let declared =
        system.variables.iter().map(|it| Some(declaration(&name(it), None, writer.range(it)?)));
    lines.push(declared.collect::<Option<Vec<_>>>().ok_or_else(unfit)?.join("\n"));
    let steps = if options.is_empty() {
        String::new()
    } else {
        format!(";\ndo\n{}\nod", options.join("\n"))
    };
    lines.push(format!(
        "bit started;\n\n{}",
        block("active proctype environment()", &format!("{start};\nend: started{steps}"))
    ));
    Ok((lines.join("\n\n"), writer.cut))
}

impl Writer<'_> {
    fn unit(&self, variable: &Variable) -> i64 {
        if variable.term.sort() == Sort::Real { self.cuts.ticks } else { 1 }
    }

    fn range(&self, variable: &Variable) -> Option<(i64, i64)> {
        let end = |end: &Number| i32::try_from(end.to_i64()?).ok().map(i64::from);
        variable.range.as_ref().map_or(Some((-LIMIT, LIMIT)), |(low, high)| end(low).zip(end(high)))
    }

    fn step(&mut self, action: &Action, kind: ActionKind, title: &str) -> Option<String> {
        let (variables, magnitude) =
            (&self.system.variables, |(low, high): (i64, i64)| low.abs().max(high.abs()));
        let known = variables
            .iter()
            .map(|it| Some((it.term.clone(), (name(it), magnitude(self.range(it)?)))));
        let (mut known, mut choices, mut clear) =
            (known.collect::<Option<Vec<_>>>()?, Vec::new(), Vec::new());
        let hit = Term::any(action.hits.iter().map(|hit| hit.1.clone()));
        let roots = Vec::from_iter(
            [&action.allowed, &hit, &action.proceeds]
                .into_iter()
                .chain(action.updates.iter().map(|it| &it.1)),
        );
        let read = Term::variables(roots.iter().copied());
        for (at, input) in action.inputs.iter().enumerate().filter(|it| read.contains(&&it.1.term))
        {
            let (low, high) = self.cuts.range;
            let range = match &input.range {
                _ if kind == ActionKind::Wait && at == 0 => (1, 1),
                Some(_) => self.range(input)?,
                None => {
                    self.cut
                        .extend((!self.cut.iter().any(|it| it == title)).then(|| title.to_owned()));
                    (low * self.unit(input), high * self.unit(input))
                }
            };
            let place = format!("step_arg[{}]", clear.len());
            choices.extend(choose(&place, range));
            clear.push(Code::set(&place, 0));
            known.push((input.term.clone(), (place, magnitude(range))));
        }
        let mut printer = PromelaPrinter::new(self.cuts.ticks, known);
        let mut stores = Vec::new();
        // Every value is worked out before any variable changes.
        let printed = printer.print(&roots)?;
        let kept = Vec::from_iter(printed.iter().map(|it| printer.keep(&it.0)));
        for ((at, value), (place, (_, most))) in
            action.updates.iter().zip(kept.iter().zip(&printed).skip(3))
        {
            let (variable, by) = (
                &variables[*at],
                if value.sort() == Sort::Real { 1 } else { self.unit(&variables[*at]) },
            );
            if variable.range.is_none() && most * by > LIMIT {
                let fits = format!("{} <= {place} && {place} <= {}", -LIMIT / by, LIMIT / by);
                stores.push(Code::either(
                    &fits,
                    Vec::new(),
                    vec![Code::Statement("assert(within_32_bits)".into())],
                ));
            }
            stores.push(Code::set(
                name(variable),
                if by == 1 { place.clone() } else { format!("{by} * {place}") },
            ));
        }
        stores.extend((kind == ActionKind::Start).then(|| Code::set("started", 1)));
        self.room = [self.room[0].max(clear.len()), self.room[1].max(printer.statements.len())];
        let mut code = Vec::from_iter(printer.statements.into_iter().map(Code::Statement));
        code.extend(
            (!hit.is_false())
                .then(|| Code::assert(&format!("!({} && {})", kept[0], kept[1]), title)),
        );
        code.extend(Code::when(&format!("{} && {}", kept[0], kept[2]), stores));
        choices.push(d_steps(&[code, clear].concat()));
        Some(block("atomic", &choices.join(";\n")))
    }
}
