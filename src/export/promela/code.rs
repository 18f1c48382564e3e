//! Deterministic Promela statements, and how they are packed into `d_step`s.

/// Spin refuses a `d_step` of more than 2,048 elements, and counts some that are not written.
const LARGEST_D_STEP: usize = 1000;
/// More alternatives than this are told apart by bisection, since Spin tries guards in turn.
const WIDEST_SWITCH: usize = 6;

#[derive(Clone, Debug)]
pub(crate) enum Code {
    Statement(String),
    /// Guarded branches of which exactly one is enabled.
    Branch(Vec<(String, Vec<Code>)>),
    While(String, Vec<Code>),
}

impl Code {
    pub fn set(place: impl std::fmt::Display, value: impl std::fmt::Display) -> Self {
        Self::Statement(format!("{place} = {value}"))
    }

    pub fn assert(condition: &str, meaning: &str) -> Self {
        Self::Statement(format!("assert({condition}) {}", comment(meaning)))
    }

    pub fn either(condition: &str, then: Vec<Code>, otherwise: Vec<Code>) -> Self {
        Self::Branch(vec![(condition.into(), then), ("else".into(), otherwise)])
    }

    /// Nothing, if there is nothing to do.
    pub fn when(condition: &str, then: Vec<Code>) -> Option<Self> {
        (!then.is_empty()).then(|| Self::either(condition, then, Vec::new()))
    }

    /// Picks a case by its number. The cases are in ascending order, each with a name.
    pub fn switch(key: &str, mut cases: Vec<(usize, &str, Vec<Code>)>, default: &[Code]) -> Self {
        if cases.len() > WIDEST_SWITCH {
            let upper = cases.split_off(cases.len() / 2);
            let condition = format!("{key} < {}", upper[0].0);
            let [lower, upper] = [cases, upper].map(|half| vec![Self::switch(key, half, default)]);
            return Self::either(&condition, lower, upper);
        }
        let branch = |(number, name, code)| (format!("{key} == {number} {}", comment(name)), code);
        let default = ("else".into(), default.to_vec());
        Self::Branch(cases.into_iter().map(branch).chain([default]).collect())
    }

    fn weight(&self) -> usize {
        match self {
            Self::Statement(_) => 1,
            Self::Branch(branches) => 2 + branches.iter().map(|b| 2 + weight(&b.1)).sum::<usize>(),
            Self::While(_, body) => 8 + weight(body),
        }
    }

    /// `body` prints what is nested inside.
    fn print(&self, body: fn(&[Code]) -> String) -> String {
        let option = |guard: &str, code: &[Code]| match body(code) {
            text if text.contains('\n') => format!(":: {guard} ->\n{}\n", indented(&text)),
            text => format!(":: {guard} -> {text}\n"),
        };
        match self {
            Self::Statement(text) => text.clone(),
            Self::Branch(branches) => {
                let options = branches.iter().map(|(guard, code)| option(guard, code));
                format!("if\n{}fi", options.collect::<String>())
            }
            // `break` may neither leave a `d_step` nor land on one, hence the `skip`.
            Self::While(guard, code) => {
                format!("do\n{}:: else -> break\nod;\nskip", option(guard, code))
            }
        }
    }
}

fn weight(code: &[Code]) -> usize {
    code.iter().map(Code::weight).sum()
}

pub(crate) fn fits_one_d_step(code: &[Code]) -> bool {
    weight(code) <= LARGEST_D_STEP
}

fn sequence(code: &[Code]) -> String {
    let statements: Vec<String> = code.iter().map(|code| code.print(sequence)).collect();
    if statements.is_empty() { "skip".into() } else { statements.join(";\n") }
}

/// The code in as few `d_step`s as Spin's limit allows, to stand inside `atomic`.
pub(crate) fn d_steps(mut code: &[Code]) -> String {
    let mut parts = Vec::new();
    while let Some(first) = code.first() {
        let totals = code.iter().scan(0, |total, next| {
            *total += next.weight();
            Some(*total)
        });
        let fitting = totals.take_while(|total| *total <= LARGEST_D_STEP).count();
        parts.push(match fitting {
            0 => first.print(d_steps),
            _ => block("d_step", &sequence(&code[..fitting])),
        });
        code = &code[fitting.max(1)..];
    }
    if parts.is_empty() { "skip".into() } else { parts.join(";\n") }
}

pub(crate) fn block(keyword: &str, body: &str) -> String {
    format!("{keyword} {{\n{}\n}}", indented(body))
}

pub(crate) fn indented(text: &str) -> String {
    format!("  {}", text.replace('\n', "\n  "))
}

/// Any text as a comment that neither Spin nor the C preprocessor can misread.
pub(crate) fn comment(text: &str) -> String {
    let safe = |c: char| if c.is_control() || "*\\?".contains(c) { '_' } else { c };
    format!("/* {} */", text.chars().take(200).map(safe).collect::<String>())
}

/// Statements that give `place` each value of the range, one bit at a time, so that the search
/// depth grows with the logarithm of the range.
pub(crate) fn choose(place: &str, (low, high): (i64, i64)) -> Vec<String> {
    let bit = |power: u32| {
        let step = 1i64 << power;
        format!("if :: skip :: {place} <= {} -> {place} = {place} + {step} fi", high - step)
    };
    match high - low {
        0 => vec![format!("{place} = {low}")],
        1..16 => {
            let options = (low..=high).map(|value| format!(":: {place} = {value} "));
            vec![format!("if {}fi", options.collect::<String>())]
        }
        span => [format!("{place} = {low}")]
            .into_iter()
            .chain((0..=span.ilog2()).rev().map(bit))
            .collect(),
    }
}

/// The declaration of a variable in the narrowest type that holds the range.
pub(crate) fn declaration(name: &str, length: Option<usize>, (low, high): (i64, i64)) -> String {
    let ty = match (low, high) {
        (0.., ..=255) => "byte",
        (-32768.., ..=32767) => "short",
        _ => "int",
    };
    format!("{ty} {name}{};", length.map_or(String::new(), |length| format!("[{length}]")))
}
