//! What the labels of edges say, in each dialect.

use html_escape::decode_html_entities;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::{Key, label_text};
use super::graph::Edge;
use crate::error::Parsed;
use crate::source::{Source, Span};

const FORM: &str = "each transition of a Mealy machine is labelled \"input/output\"";

/// A label as Graphviz shows it.
pub(super) enum Shown {
    /// The lines that are not blank, trimmed.
    Lines { lines: Vec<String>, is_html: bool },
    /// The cells of a table.
    Cells(Vec<String>),
}

/// One transition.
pub(super) struct Arrow {
    pub input: String,
    /// Empty for silence, and where the states have the outputs.
    pub output: String,
}

/// The labels of some edges. Large machines repeat a few many times, so each is decoded once.
pub(super) struct Labels {
    distinct: Vec<(Span, Shown)>,
    /// For each edge, the position of its label among them.
    pub of_edges: Vec<usize>,
}

impl Labels {
    pub fn of(source: &Source, edges: &[&Edge]) -> Parsed<Self> {
        let (mut distinct, mut known) = (Vec::new(), FxHashMap::default());
        let position = |edge: &&Edge| {
            let missing = || source.error(edge.span, "this edge has no label").help(FORM);
            let span = edge.attributes.get(Key::Label).ok_or_else(missing)?;
            let at = *known.entry(source.excerpt(span)).or_insert(distinct.len());
            if at == distinct.len() {
                match Shown::of(source, span)? {
                    Shown::Lines { lines, .. } if lines.is_empty() => return Err(missing()),
                    shown => distinct.push((span, shown)),
                }
            }
            Ok(at)
        };
        let of_edges = edges.iter().map(position).collect::<Parsed<_>>()?;
        Ok(Self { distinct, of_edges })
    }

    /// Takes the `:0.5` off each label, if all have one and those of each state and input add up to 1.
    /// One that shows 0 may have been rounded, so it stays a choice.
    pub fn without_probabilities(mut self, edges: &[&Edge]) -> Self {
        let split = |(_, shown): &(Span, Shown)| {
            let Shown::Lines { lines, .. } = shown else { return None };
            let [line] = &lines[..] else { return None };
            // The labels of a Markov chain are only numbers.
            let (rest, number) = line.rsplit_once(':').unwrap_or(("step", line));
            Some((
                rest.trim().to_owned(),
                number.trim().parse::<f64>().ok().filter(|it| (0.0..=1.0).contains(it))?,
                number.contains('.'),
            ))
        };
        let Some(parts) = self.distinct.iter().map(split).collect::<Option<Vec<_>>>() else {
            return self;
        };
        let mut sums = FxHashMap::<_, f64>::default();
        for (edge, (rest, share, _)) in edges.iter().zip(self.of_edges.iter().map(|at| &parts[*at]))
        {
            *sums.entry((edge.source, rest.split('/').next().map(str::trim))).or_default() += share;
        }
        // Tools round them to two digits.
        if !parts.iter().any(|it| it.2) || sums.values().any(|sum| (sum - 1.0).abs() > 0.1) {
            return self;
        }

        self.distinct
            .iter_mut()
            .zip(parts)
            .for_each(|(own, part)| own.1 = Shown::lines(&part.0, false));
        self
    }

    /// Whether there are labels, and none has an output.
    pub fn are_bare(&self) -> bool {
        let is_bare = |shown: &Shown| matches!(shown, Shown::Lines { lines, .. } if shown.above_and_below().is_none() && !lines.concat().contains('/'));
        !self.distinct.is_empty() && self.distinct.iter().all(|it| is_bare(&it.1))
    }

    /// The lines that a slash would have to divide.
    fn lines(&self) -> impl Iterator<Item = &str> {
        let labels = self.distinct.iter().filter(|(_, shown)| shown.above_and_below().is_none());
        labels.flat_map(|(_, shown)| match shown {
            Shown::Lines { lines, .. } => lines.iter().map(String::as_str).collect(),
            Shown::Cells(_) => Vec::new(),
        })
    }

    pub fn all_have_slashes(&self) -> bool {
        self.lines().all(|line| line.contains('/'))
    }

    /// Whether there are lines, and each has a slash that stands alone.
    fn are_spaced(&self) -> bool {
        self.lines().next().is_some() && self.lines().all(|line| spaced(line).is_some())
    }

    /// Whether there are lines, and each is sure to have an output. `GET /cart` may be an input alone.
    pub fn are_divided(&self) -> bool {
        self.lines().next().is_some() && self.lines().all(is_divided)
    }

    /// The transitions of each distinct label. Without `outputs`, a line is a list of inputs.
    pub fn arrows(&self, source: &Source, outputs: bool) -> Parsed<Vec<(Span, Vec<Arrow>)>> {
        let are_spaced = self.are_spaced();
        let arrows = |(span, shown): &(Span, Shown)| {
            let refuse = |message: String| source.error(*span, message).help(FORM);
            let arrows = shown.arrows(outputs, are_spaced).map_err(refuse)?;
            match arrows.iter().any(|arrow| arrow.input.is_empty()) {
                true => Err(refuse("this label has an empty input".into())),
                false => Ok((*span, arrows)),
            }
        };
        let all: Vec<_> = self.distinct.iter().map(arrows).collect::<Parsed<_>>()?;
        let each = || all.iter().flat_map(|(span, arrows)| arrows.iter().map(move |it| (span, it)));
        let inputs: FxHashSet<&str> = each().map(|(_, arrow)| arrow.input.as_str()).collect();
        let is_list = |arrow: &Arrow| may_be_list(&arrow.input, &arrow.output, &inputs);
        let is_table = |at: &Span| source.excerpt(*at).starts_with('<');
        match each().find(|(span, arrow)| outputs && is_list(arrow) && !is_table(span)) {
            Some((span, _)) => Err(source
                .error(*span, "this may be one transition, or several with commas between them")
                .help("give each its own line or edge; for one, use a table of three cells")),
            None => Ok(all),
        }
    }
}

/// Whether the label of one transition could as well list several, of the machine's inputs.
pub(super) fn may_be_list(input: &str, output: &str, inputs: &FxHashSet<&str>) -> bool {
    let mut later = listed(output).skip(1).filter_map(|piece| piece.split_once('/'));
    input.contains(',') && listed(input).all(|piece| piece != input && inputs.contains(piece))
        || later.any(|(input, _)| inputs.contains(input.trim()))
}

/// The pieces between the commas that no bracket encloses, trimmed.
fn listed(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let divides = move |c| {
        depth += i64::from("([{".contains(c)) - i64::from(")]}".contains(c));
        c == ',' && depth == 0
    };
    text.split(divides).map(str::trim)
}

/// Whether the line has a slash that stands alone, or its first slash follows a word directly.
pub(super) fn is_divided(line: &str) -> bool {
    let follows_word = |(before, _): (&str, _)| before.ends_with(|c: char| !c.is_whitespace());
    spaced(line).is_some() || line.split_once('/').is_some_and(follows_word)
}

/// Cuts at the first slash that stands alone.
pub(super) fn spaced(line: &str) -> Option<(&str, &str)> {
    line.split_once(" / ").or_else(|| Some((line.strip_suffix(" /")?, "")))
}

impl Shown {
    pub fn of(source: &Source, span: Span) -> Parsed<Self> {
        let text = label_text(source, span);
        if !source.excerpt(span).starts_with('<') {
            return Ok(Self::lines(&decode_html_entities(&text), false));
        }
        Self::html(&text)
            .map_err(|cause| source.error(span, format!("this HTML label is broken: {cause}")))
    }

    fn lines(text: &str, is_html: bool) -> Self {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        Self::Lines { lines: lines.map(String::from).collect(), is_html }
    }

    fn html(html: &str) -> Result<Self, roxmltree::Error> {
        // XML knows only five of HTML's entities, so it is shown none.
        let wrapped = format!("<label>{}</label>", html.replace('&', "&amp;"));
        let document = roxmltree::Document::parse(&wrapped)?;
        let is =
            |node: &roxmltree::Node, tag: &str| node.tag_name().name().eq_ignore_ascii_case(tag);
        let words = |parent: roxmltree::Node| {
            let piece = |node: roxmltree::Node| match node.text().filter(|_| node.is_text()) {
                Some(text) => decode_html_entities(&text.replace('\n', " ")).into_owned(),
                None => if is(&node, "br") { "\n" } else { "" }.into(),
            };
            parent.descendants().map(piece).collect::<String>()
        };
        let cells = document.descendants().filter(|node| is(node, "td"));
        let cells: Vec<String> = cells.map(|cell| words(cell).trim().into()).collect();
        if !cells.is_empty() {
            return Ok(Self::Cells(cells));
        }
        let text = words(document.root());
        Ok(match text.split_once('\n') {
            // Nothing below the inputs is silence.
            Some((above, below)) if below.trim().is_empty() && !above.contains('/') => {
                Self::Lines { lines: vec![above.trim().into(), String::new()], is_html: true }
            }
            _ => Self::lines(&text, true),
        })
    }

    /// The form with the inputs on one line and their output on the next.
    fn above_and_below(&self) -> Option<(&str, &str)> {
        match self {
            Self::Lines { lines, is_html: true } if lines.len() == 2 && !lines[0].contains('/') => {
                Some((&lines[0], &lines[1]))
            }
            _ => None,
        }
    }

    fn arrows(&self, outputs: bool, are_spaced: bool) -> Result<Vec<Arrow>, String> {
        let arrow = |(input, output): (&str, &str)| Arrow {
            input: input.trim().into(),
            output: output.trim().into(),
        };
        let divided = |line: &String| {
            let parts = if are_spaced { spaced(line) } else { line.split_once('/') };
            parts.map(arrow).ok_or_else(|| format!("`{line}` has no `/` before an output"))
        };
        let table =
            "a table needs rows of three cells, input, `/` and output, and states without outputs";
        let row = |cells: &[String]| match cells {
            [input, slash, output] if outputs && slash == "/" => Ok(arrow((input, output))),
            _ => Err(table.into()),
        };
        match (self, self.above_and_below()) {
            (Self::Cells(cells), _) => cells.chunks(3).map(row).collect(),
            (Self::Lines { lines, .. }, _) if !outputs => Ok(lines
                .iter()
                .filter(|line| !line.is_empty())
                .flat_map(|line| if line == "," { vec![","] } else { listed(line).collect() })
                .map(|input| arrow((input, "")))
                .collect()),
            (_, Some((inputs, output))) => {
                Ok(inputs.split('|').map(|input| arrow((input, output))).collect())
            }
            (Self::Lines { lines, .. }, None) => lines.iter().map(divided).collect(),
        }
    }

    /// All its text, with a `|` between cells.
    pub fn text(&self) -> String {
        match self {
            Self::Lines { lines, .. } => lines.join(" "),
            Self::Cells(cells) => cells.join("|"),
        }
    }
}
