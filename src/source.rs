//! The text of a file, and places in it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end.max(self.end) }
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

/// A named text. Clones share it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Source(Arc<Contents>);

#[derive(Debug, Default)]
struct Contents {
    name: String,
    text: String,
    line_ends: OnceLock<Vec<u32>>,
    /// The files that were joined, each with the place where its text starts.
    parts: Vec<(usize, Source)>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self(Arc::new(Contents { name: name.into(), text: text.into(), ..Contents::default() }))
    }

    /// Several files as one text, so that their spans are distinct. It has the first one's name.
    pub fn joined(files: &[Source]) -> Self {
        let (mut text, mut parts) = (String::new(), Vec::new());
        for file in files {
            parts.push((text.len(), file.clone()));
            text.extend([file.text(), "\n"]);
        }
        let name = files.first().map_or("", Source::name).into();
        Self(Arc::new(Contents { name, text, line_ends: OnceLock::new(), parts }))
    }

    /// Where each file of a joined source is; nothing for any other source.
    pub fn parts(&self) -> impl Iterator<Item = Span> {
        self.0.parts.iter().map(|(start, file)| (*start..start + file.text().len()).into())
    }

    fn part(&self, span: Span) -> Option<&(usize, Source)> {
        self.0.parts.iter().rfind(|(start, _)| *start <= span.range().start)
    }

    /// The name of the file that holds the span.
    pub fn file(&self, span: Span) -> &str {
        self.part(span).map_or(self.name(), |(_, file)| file.name())
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    pub fn excerpt(&self, span: Span) -> &str {
        self.text().get(span.range()).unwrap_or_default()
    }

    /// The place of a slice of the text.
    pub fn span_of(&self, slice: &str) -> Span {
        let start = slice.as_ptr().addr() - self.text().as_ptr().addr();
        (start..start + slice.len()).into()
    }

    /// The excerpt on one line, cut short if it is long.
    pub fn phrase(&self, span: Span) -> String {
        const LONGEST: usize = 60;
        let words: Vec<&str> = self.excerpt(span).split_whitespace().take(LONGEST).collect();
        let mut phrase = words.join(" ");
        if let Some((end, _)) = phrase.char_indices().nth(LONGEST) {
            phrase.replace_range(end.., "...");
        }
        phrase
    }

    /// The line of its file on which the span starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        if let Some((start, file)) = self.part(span) {
            return file.line((span.range().start - start..span.range().end - start).into());
        }
        let ends = || self.text().match_indices('\n').map(|(at, _)| at as u32).collect();
        self.0.line_ends.get_or_init(ends).partition_point(|end| *end < span.start) + 1
    }
}
