//! Petri nets in the `.spec` format of the mist checker.

use distinguo_solvers::coverability::{self, Marking, Place, Transition};
use logos::Logos;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Diagnostic, Parsed, Result};
use crate::source::{Source, Span};

/// The largest number that a file may hold. Twice that still fits an arc's weight.
const LARGEST_NUMBER: u64 = (1 << 31) - 1;
const RESERVED: [&str; 7] = ["vars", "rules", "init", "target", "invariants", "true", "in"];

/// A coverability question, with the names and lines of its file.
#[derive(Clone, Debug)]
pub struct Net {
    pub(crate) net: coverability::Net,
    /// The net is unsafe if it can cover one of these.
    pub(crate) targets: Vec<Marking>,
    pub(crate) places: Vec<String>,
    /// Where each transition is written.
    pub(crate) rules: Vec<Span>,
    pub(crate) source: Source,
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\s\u{feff}]+")]
#[logos(skip(r"#[^\n\r]*", allow_greedy = true))]
enum Token {
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*")]
    Name,
    #[regex(r"[0-9]+")]
    Number,
    #[regex(r"->|>=|[=,;'+\-\[\]]")]
    Symbol,
    Stray,
    End,
}

/// `x >= low`, `x = low` or `x in [low, high]`.
struct Bound {
    place: Place,
    low: u64,
    high: Option<u64>,
    span: Span,
}

struct Reader<'s> {
    source: &'s Source,
    lexer: logos::Lexer<'s, Token>,
    token: Token,
    places: FxHashMap<&'s str, Place>,
    /// The span of the last token taken.
    last: Span,
}

pub(crate) fn read(source: &Source) -> Result<Net> {
    let (lexer, places) = (Token::lexer(source.text()), FxHashMap::default());
    let mut reader = Reader { source, lexer, token: Token::End, places, last: Span::default() };
    reader.advance();
    Ok(reader.file()?)
}

impl<'s> Reader<'s> {
    fn file(&mut self) -> Parsed<Net> {
        let places = self.variables()?;
        let mut net = coverability::Net { places: places.len(), ..Default::default() };
        let mut rules = Vec::new();
        self.expect("rules")?;
        while !self.eat("init") {
            let start = self.span();
            net.transitions.push(self.rule()?);
            rules.push(start.to(self.last));
        }
        self.initial(&mut net)?;
        self.expect("target")?;
        let mut targets = vec![self.target()?];
        while self.at_name() {
            targets.push(self.target()?);
        }
        // The invariants are hints that are no part of the question, and they can be false.
        if self.eat("invariants") {
            while self.at_name() {
                self.conjunction(false)?;
            }
        }
        if self.token != Token::End {
            return Err(self.unexpected("a place, `,` or the end of the file"));
        }
        Ok(Net { net, targets, places, rules, source: self.source.clone() })
    }

    fn variables(&mut self) -> Parsed<Vec<String>> {
        self.expect("vars")?;
        let mut names = Vec::new();
        while self.at_name() {
            let name = self.lexer.slice();
            if self.places.insert(name, names.len() as Place).is_some() {
                return Err(self.source.error(self.span(), format!("`{name}` is declared twice")));
            }
            names.push(name.to_owned());
            self.advance();
        }
        Ok(names)
    }

    fn rule(&mut self) -> Parsed<Transition> {
        if !self.at_name() && self.lexer.slice() != "true" {
            return Err(self.unexpected("a rule or `init`"));
        }
        let guards = self.conjunction(true)?;
        let guards = self.lower_bounds(guards, "zero tests and upper bounds in a guard")?;
        self.expect("->")?;
        let mut changes = FxHashMap::default();
        while !self.eat(";") {
            if !changes.is_empty() && !self.eat(",") {
                return Err(self.unexpected("`,` or `;`"));
            }
            let start = self.span();
            let (place, change) = self.update()?;
            if changes.insert(place, change).is_some() {
                return Err(self.source.error(start, "this rule updates the place twice"));
            }
        }
        // No count goes below 0, so a rule needs all that it takes, whatever its guard names.
        let needed =
            |place| guards.get(place).max(changes.get(&place).map_or(0, |d| (-d).max(0) as u64));
        let tested = guards.tokens().iter().map(|guard| guard.0);
        let places: FxHashSet<Place> = tested.chain(changes.keys().copied()).collect();
        let left =
            |place| needed(place).saturating_add_signed(changes.get(&place).copied().unwrap_or(0));
        Ok(Transition {
            pre: places.iter().map(|&place| (place, needed(place))).collect(),
            post: places.iter().map(|&place| (place, left(place))).collect(),
        })
    }

    fn update(&mut self) -> Parsed<(Place, i64)> {
        let start = self.span();
        let place = self.place()?;
        self.expect("'")?;
        self.expect("=")?;
        if self.token == Token::Number {
            return Err(self.unsupported(start.to(self.span()), "reset arcs"));
        }
        let mut transfers = self.place()? != place;
        let (adds, subtracts) = (self.eat("+"), self.lexer.slice() == "-");
        transfers |= adds && self.token == Token::Name && self.place().is_ok();
        if transfers {
            return Err(self.unsupported(start.to(self.last), "transfer arcs"));
        }
        let sign = if adds { 1 } else { -i64::from(subtracts && self.eat("-")) };
        Ok((place, if sign == 0 { 0 } else { sign * self.number()? as i64 }))
    }

    fn initial(&mut self, net: &mut coverability::Net) -> Parsed<()> {
        let bounds = self.conjunction(false)?;
        if let Some(empty) = bounds.iter().find(|b| b.high.is_some_and(|high| high < b.low)) {
            return Err(self.source.error(empty.span, "no number lies in this interval"));
        }
        // More tokens never disable a transition, so the top of an interval stands for all of it.
        net.initial = bounds.iter().map(|b| (b.place, b.high.unwrap_or(b.low))).collect();
        let fixed: FxHashSet<Place> =
            bounds.iter().filter(|bound| bound.high.is_some()).map(|bound| bound.place).collect();
        net.unbounded = (0..net.places as Place).filter(|place| !fixed.contains(place)).collect();
        Ok(())
    }

    fn target(&mut self) -> Parsed<Marking> {
        let bounds = self.conjunction(false)?;
        self.lower_bounds(bounds, "reachability targets, with `=` or `in`,")
    }

    fn lower_bounds(&self, bounds: Vec<Bound>, others: &str) -> Parsed<Marking> {
        let lower = |bound: Bound| match bound.high {
            None => Ok((bound.place, bound.low)),
            Some(_) => Err(self.unsupported(bound.span, others)),
        };
        bounds.into_iter().map(lower).collect()
    }

    fn conjunction(&mut self, allows_true: bool) -> Parsed<Vec<Bound>> {
        let (mut bounds, mut seen) = (Vec::new(), FxHashSet::default());
        loop {
            if !(allows_true && self.eat("true")) {
                let bound = self.bound()?;
                if !seen.insert(bound.place) {
                    return Err(self.source.error(bound.span, "this place has a bound already"));
                }
                bounds.push(bound);
            }
            if !self.eat(",") {
                return Ok(bounds);
            }
        }
    }

    fn bound(&mut self) -> Parsed<Bound> {
        let start = self.span();
        let place = self.place()?;
        let (low, high) = if self.eat(">=") {
            (self.number()?, None)
        } else if self.eat("=") {
            self.number().map(|count| (count, Some(count)))?
        } else if self.eat("in") {
            let low = self.expect("[").and_then(|()| self.number())?;
            let high = self.expect(",").and_then(|()| self.number())?;
            self.expect("]")?;
            (low, Some(high))
        } else {
            return Err(self.unexpected("`>=`, `=` or `in`"));
        };
        Ok(Bound { place, low, high, span: start.to(self.last) })
    }

    fn place(&mut self) -> Parsed<Place> {
        if !self.at_name() {
            return Err(self.unexpected("a place"));
        }
        let name = self.lexer.slice();
        let Some(&place) = self.places.get(name) else {
            let error = self.source.error(self.span(), format!("`{name}` is not listed in `vars`"));
            return Err(error.suggest(name, self.places.keys().copied()));
        };
        self.advance();
        Ok(place)
    }

    fn number(&mut self) -> Parsed<u64> {
        if self.token != Token::Number {
            return Err(self.unexpected("a number"));
        }
        let number = self.lexer.slice().parse().ok().filter(|number| *number <= LARGEST_NUMBER);
        self.advance();
        number.ok_or_else(|| {
            self.source.error(self.last, format!("this is above the limit of {LARGEST_NUMBER}"))
        })
    }

    fn span(&self) -> Span {
        if self.token == Token::End { self.last } else { self.lexer.span().into() }
    }

    fn advance(&mut self) {
        self.last = self.span();
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Stray));
    }

    fn at_name(&self) -> bool {
        self.token == Token::Name && !RESERVED.contains(&self.lexer.slice())
    }

    fn eat(&mut self, text: &str) -> bool {
        (self.token != Token::End && self.lexer.slice() == text).then(|| self.advance()).is_some()
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    fn unexpected(&self, what: &str) -> Diagnostic {
        let text: String = self.lexer.slice().chars().take(40).collect();
        let found = match self.token {
            Token::End => "the end of the file".into(),
            _ => format!("`{}`", text.replace(char::is_control, "\u{fffd}")),
        };
        self.source.error(self.span(), format!("expected {what}, found {found}"))
    }

    fn unsupported(&self, span: Span, construct: &str) -> Diagnostic {
        let help =
            "a Petri net has guards and targets `x >= n`, and updates `x' = x + n` or `x' = x - n`";
        self.source.error(span, format!("{construct} are not supported")).help(help)
    }
}
