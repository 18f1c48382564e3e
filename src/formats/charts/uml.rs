//! The state diagrams of Mermaid and PlantUML, whose statements are nearly the same.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::label;
use super::sketch::{BoxId, Link, Shape, Sketch};
use crate::error::Parsed;
use crate::model::hierarchy::Caption;
use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flavour {
    Mermaid,
    Plantuml,
}

const NAME: &str = r#"(?:"[^"]*"|[^\s:\[\]<>"\#{};=\-]+)"#;
/// Stereotypes, colours and links.
const TRIMMINGS: &str = r"(?:\s*(?:<<[^>]*>>|\[\[.*?\]\]|\#+(?:\[\w+\])?[\w\#.|/\\\-]*(?:[;:][\w\#.]+[;:][\w\#.;:]*)?))*";

fn pattern(text: &str) -> Regex {
    let text = text
        .replace("END", r"(?:\[\*\]|==+[^=]+==+|NAME?\[H\*?\]|NAME)")
        .replace("NAME", NAME)
        .replace("TRIMMINGS", TRIMMINGS);
    Regex::new(&format!("^(?i:{text})")).expect("the patterns are constants")
}

macro_rules! patterns {
    ($($name:ident = $text:expr;)*) => {$(static $name: LazyLock<Regex> = LazyLock::new(|| pattern($text));)*};
}

patterns! {
    ARROW = r"(END)(TRIMMINGS)\s*(?:(<)|x)?-+(?:\[[^\]]*\])?(?:(?:left|right|up|down|le|ri|do|[lrud])(?:\[[^\]]*\])?-+|-*)(>)?(?:o\s)?\s*(END)(TRIMMINGS)\s*(?::(.*))?$";
    DECLARATION = r"(?:state\s+)(NAME)(?:\s+as\s+(NAME))?(TRIMMINGS)\s*(?:(\{|begin\b)(.*)|:(.*))?$";
    DESCRIPTION = r"(NAME)(TRIMMINGS)\s*(?::(.*))?$";
    DIVIDER = r"(?:--+|\|\|+)$";
    CLOSING = r"(?:\}|end\s?state\b)(.*)$";
    GROUP = r"(?:frame|package|together|rectangle|node)\b.*\{$";
    NOTE = r#"(?:floating\s+)?note\s+(?:"[^"]*"\s*)?as\s+(NAME)"#;
    NOTE_LINK = r"(NAME)\s*\.+\w*\.*>?\s*(NAME)$";
    BEHAVIOUR = r"(?:on\s?)?(?:entry|enter|exit|do)\b";
    // What only affects the picture, on one line.
    STYLE = r#"(?:direction|classDef|class|style|click|hide|show|scale|skinparam|skin|set|caption|mainframe|url|(?:(?:left|right|center)\s+)?(?:title|header|footer|legend\s+")|(?:left to right|top to bottom))\s|acc(?:Title|Descr)\s*:|title\s*:|allow_?mixing|!(?:theme|pragma)\b|(?:floating\s+)?note\s+(?:"[^"]*"|[^:]*:(?:[^:]|$))"#;
}

/// The same, on several lines: how each begins, and how it ends.
static BLOCKS: LazyLock<[(Regex, Regex); 7]> = LazyLock::new(|| {
    [
        (r#"(?:floating\s+)?note\s[^:"{]*$"#, r"end\s?note\b"),
        (r#"note\s[^:"]*\{$"#, r"\}$"),
        (
            r"(?:(?:left|right|center)\s+)?(?:title|header|footer)$",
            r"end\s?(?:title|header|footer)\b",
        ),
        (r"legend(?:\s+(?:left|right|top|bottom|center))*$", r"end\s?legend\b"),
        (r"<style>", r".*</style>"),
        (r"(?:skinparam\b[^{]*|accDescr\s*)\{", r".*\}$"),
        (r"%%\{", r".*\}%%"),
    ]
    .map(|(first, last)| (pattern(first), pattern(last)))
});

static MARKUP: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(?i)\\[nlrt]|<br\s*/?>",
        r"(?i)</?(?:b|i|u|s|em|strong|color|size|font|back)(?:[:\s][^>]*)?>",
        r"(?:#(\w+);|<U\+([0-9A-Fa-f]{4,5})>)",
    ]
    .map(|it| Regex::new(it).expect("the patterns are constants"))
});
static CLASS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r":::[\w\-]+").expect("the pattern is a constant"));

struct Reader<'k, 's> {
    sketch: &'k mut Sketch<'s>,
    flavour: Flavour,
    /// The line that is being read.
    span: Span,
    /// The state that a `{` on a line of its own would open.
    declared: Option<BoxId>,
    /// Where each `{` that is open stands.
    braces: Vec<Span>,
}

/// `lines` are those between the diagram's header and its end.
pub(super) fn read<'t>(
    sketch: &mut Sketch,
    flavour: Flavour,
    lines: impl Iterator<Item = (&'t str, Span)>,
) -> Parsed<()> {
    let mut reader =
        Reader { sketch, flavour, span: Span::default(), declared: None, braces: Vec::new() };
    let (mut block, mut comment, mut pending) = (None::<(&Regex, Span)>, None, String::new());
    for (line, span) in lines {
        if pending.is_empty() {
            reader.span = span;
        }
        match flavour {
            Flavour::Mermaid if line.trim_start().starts_with("%%{") || block.is_some() => {
                pending += line
            }
            Flavour::Mermaid if line.trim_start().starts_with('#') => {}
            Flavour::Mermaid => {
                pending += &CLASS.replace_all(line.split("%%").next().unwrap_or(line), "")
            }
            Flavour::Plantuml if comment.is_none() && line.trim_start().starts_with('\'') => {}
            Flavour::Plantuml => uncommented(line, span, &mut comment, &mut pending),
        }
        if flavour == Flavour::Plantuml && pending.ends_with('\\') && !pending.ends_with("\\\\") {
            pending.pop();
            continue;
        }
        let text = std::mem::take(&mut pending);
        let text = text.trim();
        if let Some(found) = NOTE.captures(text).filter(|_| block.is_none()) {
            let note = reader.state(&found[1], true)?;
            reader.sketch.items[note].shape = Shape::Note;
        }
        block = block.or_else(|| {
            BLOCKS
                .iter()
                .find(|it| it.0.is_match(text) && !ARROW.is_match(text))
                .map(|it| (&it.1, span))
        });
        match block {
            Some((end, _)) => block = block.filter(|_| !end.is_match(text)),
            None => reader.line(text)?,
        }
    }
    match block.map(|it| it.1).or(comment).or(reader.braces.pop()) {
        Some(span) => Err(sketch.source.error(span, "what begins here is never closed")),
        None => Ok(()),
    }
}

/// Adds what lies outside `/' '/`. `comment` is where one began that is still open.
fn uncommented(mut line: &str, span: Span, comment: &mut Option<Span>, into: &mut String) {
    loop {
        let (before, after) = line
            .split_once(if comment.is_some() { "'/" } else { "/'" })
            .map_or((line, None), |it| (it.0, Some(it.1)));
        into.push_str(if comment.is_some() { "" } else { before });
        let Some(after) = after else { return };
        (line, *comment) = (after, comment.xor(Some(span)));
    }
}

impl Reader<'_, '_> {
    fn line(&mut self, mut text: &str) -> Parsed<()> {
        let depth = self.braces.len();
        loop {
            text = text.trim();
            // A state may open and close on one line.
            let closes = text.ends_with('}')
                && !text.contains('{')
                && (self.braces.len() > depth || !text.contains(':'));
            let end = text.find('}').filter(|at| closes && *at > 0).unwrap_or(text.len());
            let is_code =
                text.contains(':') && self.flavour == Flavour::Plantuml || text.contains('#');
            let own = if is_code { &text[..end] } else { text[..end].trim_end_matches(';') };
            let rest = self.statement(own.trim_end())?;
            text = &text
                [if rest.is_empty() { end } else { rest.as_ptr().addr() - text.as_ptr().addr() }..];
            if text.is_empty() {
                return Ok(());
            }
        }
    }

    /// It gives what follows a brace.
    fn statement<'t>(&mut self, text: &'t str) -> Parsed<&'t str> {
        let (declared, span) = (self.declared.take(), self.span);
        let part = |found: &Captures<'t>, at| found.get(at).map(|it| it.as_str());
        if text.is_empty() {
            self.declared = declared;
        } else if let Some(found) = ARROW.captures(text) {
            self.arrow(&found)?;
        } else if let Some(found) = DECLARATION.captures(text) {
            let name = part(&found, 2).filter(|alias| !alias.starts_with('"')).unwrap_or(&found[1]);
            let state = self.state(name, true)?;
            self.reshape(state, &found[3]);
            part(&found, 6).into_iter().for_each(|it| self.describe(state, it));
            self.declared = Some(state).filter(|_| part(&found, 4).is_none());
            if let Some(rest) = part(&found, 5) {
                self.open(Some(state));
                return Ok(rest);
            }
        } else if let Some((state, rest)) = declared.zip(text.strip_prefix('{')) {
            self.open(Some(state));
            return Ok(rest);
        } else if let Some(found) = CLOSING.captures(text) {
            self.braces
                .pop()
                .ok_or_else(|| self.sketch.source.error(span, "this `}` closes nothing"))?;
            self.sketch.open.pop();
            return Ok(part(&found, 1).unwrap_or_default());
        } else if DIVIDER.is_match(text) {
            let owner = self.sketch.items[self.sketch.here()].parent.unwrap_or_default();
            let region = self.sketch.add_region(owner);
            self.sketch.open.pop();
            self.sketch.open.push(region);
        } else if GROUP.is_match(text) {
            self.open(None);
        } else if text.starts_with("!include")
            || text.starts_with("!define ")
            || text.starts_with("!$")
        {
            self.sketch.assumptions.push((
                span,
                "this line of the preprocessor is taken to set only the style".into(),
            ));
        } else if STYLE.is_match(text) && !DESCRIPTION.is_match(text)
            || text.starts_with("accTitle")
            || text.starts_with("accDescr")
            || NOTE_LINK
                .captures(text)
                .is_some_and(|it| [&it[1], &it[2]].iter().any(|it| self.is_note(it)))
        {
            // It changes only the picture.
        } else if let Some(found) =
            DESCRIPTION.captures(text).filter(|_| !text.starts_with(['!', '@']))
        {
            let state = self.state(&found[1], part(&found, 3).is_none())?;
            part(&found, 3).into_iter().for_each(|it| self.describe(state, it));
        } else {
            let error = self.sketch.source.error(span, "this is no statement of a state diagram");
            return Err(match text {
                _ if text.starts_with('!') => error.help("run the preprocessor first, as `plantuml -preproc` does"),
                _ => error.help("write `From --> To : event [guard] / action`. The name of a state has no spaces or hyphens"),
            });
        }
        Ok("")
    }

    fn is_note(&self, name: &str) -> bool {
        self.sketch.find(name).is_some_and(|it| self.sketch.items[it].shape == Shape::Note)
    }

    /// Without a state, the braces only group.
    fn open(&mut self, state: Option<BoxId>) {
        let region = state.map_or(self.sketch.here(), |it| self.sketch.first_region(it));
        self.sketch.open.push(region);
        self.braces.push(self.span);
    }

    fn state(&mut self, written: &str, is_placed: bool) -> Parsed<BoxId> {
        // In PlantUML, `Outer.Inner` names a state within another.
        let nests = self.flavour == Flavour::Plantuml
            && !written.starts_with('"')
            && self.sketch.find(written).is_none();
        let outer = written.rsplit_once('.').filter(|it| nests && !it.1.is_empty());
        match outer
            .and_then(|(path, name)| Some((self.sketch.find(path.rsplit('.').next()?)?, name)))
        {
            Some((outer, name)) => {
                let region = self.sketch.first_region(outer);
                let own = self
                    .sketch
                    .find(name)
                    .filter(|it| self.sketch.lineage(*it).any(|it| it == outer));
                let name = if self.sketch.find(name).is_some() { written } else { name };
                own.map_or_else(|| self.sketch.named(name, region, true, self.span), Ok)
            }
            None => {
                let name = if written.starts_with('"') {
                    self.plain(written.trim_matches('"'))
                } else {
                    written.into()
                };
                self.sketch.named(&name, self.sketch.here(), is_placed, self.span)
            }
        }
    }

    fn reshape(&mut self, state: BoxId, trimmings: &str) {
        for word in trimmings.to_lowercase().split(['<', '>', '[', ']']) {
            self.sketch.items[state].shape = match word.trim() {
                "choice" | "entrypoint" | "exitpoint" | "inputpin" | "outputpin"
                | "expansioninput" | "expansionoutput" => Shape::Choice,
                "fork" => Shape::Fork,
                "join" => Shape::Join,
                "start" => Shape::Start,
                "end" => Shape::End,
                word @ ("history" | "history*") => Shape::History { is_deep: word.ends_with('*') },
                _ => continue,
            };
        }
    }

    /// `star` is what `[*]` means at this end.
    fn end(
        &mut self,
        written: &str,
        trimmings: &str,
        star: Shape,
        is_placed: bool,
    ) -> Parsed<BoxId> {
        let here = self.sketch.here();
        if written == "[*]" {
            return Ok(self.sketch.marker(here, star, self.span));
        } else if let Some((owner, depth)) =
            written.rsplit_once('[').filter(|_| written.ends_with(']'))
        {
            let owner = (!owner.is_empty()).then(|| self.state(owner, false)).transpose()?;
            let region = owner.map_or(here, |it| self.sketch.first_region(it));
            return Ok(self.sketch.marker(
                region,
                Shape::History { is_deep: depth.contains('*') },
                self.span,
            ));
        }
        let state = self.state(written.trim_matches('=').trim(), is_placed)?;
        self.reshape(state, if written.starts_with("==") { "fork" } else { trimmings });
        Ok(state)
    }

    fn arrow(&mut self, found: &Captures) -> Parsed<()> {
        let mut ends = [(&found[1], &found[2]), (&found[5], &found[6])];
        match (found.get(3), found.get(4)) {
            (None, Some(_)) => {}
            (Some(_), None) => ends.reverse(),
            _ if ends.iter().any(|it| self.is_note(it.0)) => return Ok(()),
            _ => {
                let error = self
                    .sketch
                    .source
                    .error(self.span, "this line needs an arrowhead at just one end");
                return Err(error.help("write `From --> To`. The name of a state has no hyphens"));
            }
        }
        let from = self.end(ends[0].0, ends[0].1, Shape::Start, false)?;
        let to = self.end(ends[1].0, ends[1].1, Shape::End, ends[0].0 == "[*]")?;
        // It only places boxes.
        if !found[0][..found.get(5).map_or(0, |it| it.start())].contains("hidden]") {
            let caption = self.caption(found.get(7).map_or("", |it| it.as_str()));
            self.sketch.links.push(Link {
                from,
                to: Some(to),
                caption,
                output: None,
                span: self.span,
            });
        }
        Ok(())
    }

    /// A line of the form `event / action` in a state's box is a transition that stays there.
    fn describe(&mut self, state: BoxId, text: &str) {
        let (caption, words) = (self.caption(text), self.plain(text));
        if words.contains(" / ")
            && !caption.event.is_empty()
            && !BEHAVIOUR.is_match(&words)
            && !caption.event.contains([':', '='])
        {
            self.sketch.links.push(Link {
                from: state,
                to: None,
                caption,
                output: None,
                span: self.span,
            });
        } else if words != self.sketch.items[state].name {
            self.sketch.items[state].captions.push(words);
        }
    }

    fn caption(&self, text: &str) -> Caption {
        let Caption { event, guard, action } = label::parse(&unmarked(text));
        Caption {
            event: self.decoded(&event),
            guard: self.decoded(&guard),
            action: self.decoded(&action),
        }
    }

    fn plain(&self, text: &str) -> String {
        self.decoded(&unmarked(text))
    }

    /// With the characters that are written by their codes.
    fn decoded(&self, text: &str) -> String {
        let text = html_escape::decode_html_entities(text);
        let character = |found: &Captures| match (found.get(1), self.flavour) {
            (Some(code), Flavour::Mermaid) => {
                let number = if code.as_str().starts_with(|it: char| it.is_ascii_digit()) {
                    "#"
                } else {
                    ""
                };
                html_escape::decode_html_entities(&format!("&{number}{};", code.as_str()))
                    .into_owned()
            }
            (None, Flavour::Plantuml) => u32::from_str_radix(&found[2], 16)
                .ok()
                .and_then(char::from_u32)
                .into_iter()
                .collect(),
            _ => found[0].to_owned(),
        };
        MARKUP[2].replace_all(&text, character).into_owned()
    }
}

fn unmarked(text: &str) -> String {
    label::tidied(&MARKUP[1].replace_all(&MARKUP[0].replace_all(text, " "), ""))
}
