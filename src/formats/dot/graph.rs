//! DOT's own grammar: from text to nodes and edges, with the attributes that machines use.

use std::borrow::Cow;

use logos::{Lexer, Logos};
use rustc_hash::FxHashMap;

use super::lexer::Token;
use crate::error::Diagnostic;
use crate::ids::{IdVec, ids};
use crate::source::{Source, Span};

ids! { NodeId }

pub(super) type Parsed<T> = Result<T, Diagnostic>;

#[derive(Default)]
pub(super) struct Graph<'s> {
    pub nodes: IdVec<NodeId, Node<'s>>,
    pub edges: Vec<Edge>,
}

pub(super) struct Node<'s> {
    pub name: Cow<'s, str>,
    pub timers: Option<Span>,
    pub span: Span,
}

pub(super) struct Edge {
    pub source: NodeId,
    pub target: NodeId,
    pub attributes: Attributes,
    pub span: Span,
}

/// Where each value is written, with its quotes. [`text`] decodes one.
#[derive(Clone, Copy, Default)]
pub(super) struct Attributes {
    pub label: Option<Span>,
    pub resets: Option<Span>,
    pub timers: Option<Span>,
}

/// The text that a name or a value stands for. HTML is left as it is.
pub(super) fn text(source: &Source, span: Span) -> Cow<'_, str> {
    let written = source.excerpt(span);
    let Some(inner) = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return written.into();
    };
    if !inner.bytes().any(|byte| byte == b'\\' || byte == b'"') {
        return inner.into();
    }
    let pieces = Token::lexer(written.as_bytes()).spanned();
    let pieces = pieces.filter(|(token, _)| *token == Ok(Token::Quoted));
    pieces.map(|(_, at)| unescape(&written[at.start + 1..at.end - 1])).collect::<String>().into()
}

fn unescape(quoted: &str) -> String {
    let (mut plain, mut characters) = (String::new(), quoted.chars().peekable());
    while let Some(character) = characters.next() {
        match characters.next_if(|next| character == '\\' && "\"\\\r\n".contains(*next)) {
            None => plain.push(character),
            Some('\r') => drop(characters.next_if_eq(&'\n')),
            Some('\n') => {}
            Some(escaped) => plain.push(escaped),
        }
    }
    plain
}

pub(super) fn parse(source: &Source) -> Parsed<Graph<'_>> {
    let mut parser = Parser {
        source,
        lexer: Token::lexer(source.text().as_bytes()),
        token: Token::End,
        taken: Span::default(),
        graph: Graph::default(),
        ids: FxHashMap::default(),
    };
    parser.advance();
    parser.header()?;
    parser.body()?;
    parser.eat(Token::Separator);
    parser.expect(Token::End, "the end of the file, which holds one graph")?;
    Ok(parser.graph)
}

struct Parser<'s> {
    source: &'s Source,
    lexer: Lexer<'s, Token>,
    token: Token,
    /// The span of the token before `token`.
    taken: Span,
    graph: Graph<'s>,
    ids: FxHashMap<Cow<'s, str>, NodeId>,
}

impl Parser<'_> {
    fn advance(&mut self) {
        self.taken = self.lexer.span().into();
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Stray));
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.lexer.slice().eq_ignore_ascii_case(keyword.as_bytes()) && self.eat(Token::Bare)
    }

    fn expect(&mut self, token: Token, wanted: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(wanted)) }
    }

    fn unexpected(&self, wanted: &str) -> Diagnostic {
        let here = self.lexer.span().into();
        match (self.token, self.lexer.slice()) {
            (Token::End, _) => {
                self.source.error(self.taken, format!("expected {wanted}, but the file ends"))
            }
            (Token::Stray, [b'"', ..]) => self.source.error(here, "this quote is never closed"),
            (Token::Stray, [b'<', ..]) => self.source.error(here, "this `<` is never closed"),
            (Token::Dash, _) => self.source.error(here, "an edge needs a direction: write `->`"),
            _ => self.source.error(here, format!("expected {wanted}")),
        }
    }

    fn at_name(&self) -> bool {
        matches!(self.token, Token::Bare | Token::Quoted | Token::Html)
    }

    fn name(&mut self, wanted: &str) -> Parsed<Span> {
        if !self.at_name() {
            return Err(self.unexpected(wanted));
        }
        let quoted = self.token == Token::Quoted;
        self.advance();
        let start = self.taken;
        while quoted && self.eat(Token::Plus) {
            self.expect(Token::Quoted, "quoted text after `+`")?;
        }
        Ok(start.to(self.taken))
    }

    fn header(&mut self) -> Parsed<()> {
        self.eat_keyword("strict");
        if !self.eat_keyword("digraph") {
            return Err(self.unexpected("`digraph`"));
        }
        self.open_graph()
    }

    fn open_graph(&mut self) -> Parsed<()> {
        if self.at_name() {
            self.name("a name")?;
        }
        self.expect(Token::OpenBrace, "`{`")
    }

    /// Subgraphs only group, so all that nesting needs is a stack of default attributes.
    fn body(&mut self) -> Parsed<()> {
        let mut scopes = vec![(Attributes::default(), Attributes::default())];
        while let Some((of_nodes, of_edges)) = scopes.last_mut() {
            if self.eat(Token::Separator) {
            } else if self.eat(Token::CloseBrace) {
                scopes.pop();
            } else if self.token == Token::OpenBrace || self.eat_keyword("subgraph") {
                self.open_graph()?;
                scopes.extend_from_within(scopes.len() - 1..);
            } else if self.eat_keyword("node") {
                self.attributes(of_nodes)?;
            } else if self.eat_keyword("edge") {
                self.attributes(of_edges)?;
            } else if self.eat_keyword("graph") {
                self.attributes(&mut Attributes::default())?;
            } else {
                self.statement(of_nodes, of_edges)?;
            }
        }
        Ok(())
    }

    fn statement(&mut self, of_nodes: &Attributes, of_edges: &Attributes) -> Parsed<()> {
        let start = self.name("a node, an edge or `}`")?;
        if self.eat(Token::Equals) {
            return self.name("a value").map(drop);
        }
        let (mut source, first) = (self.node(start, of_nodes)?, self.graph.edges.len());
        while self.eat(Token::Arrow) {
            let name = self.name("the one state that the edge leads to")?;
            let target = self.node(name, of_nodes)?;
            self.graph.edges.push(Edge { source, target, attributes: *of_edges, span: start });
            source = target;
        }
        let is_node = first == self.graph.edges.len();
        let mut attributes = if is_node { Attributes::default() } else { *of_edges };
        self.attributes(&mut attributes)?;
        if is_node && attributes.timers.is_some() {
            self.graph.nodes[source].timers = attributes.timers;
        }
        for edge in &mut self.graph.edges[first..] {
            (edge.attributes, edge.span) = (attributes, start.to(self.taken));
        }
        Ok(())
    }

    /// The node of a name that has just been read. Its port only places the drawing of an edge.
    fn node(&mut self, span: Span, defaults: &Attributes) -> Parsed<NodeId> {
        while self.eat(Token::Colon) {
            self.name("a port")?;
        }
        let name = text(self.source, span);
        if let Some(id) = self.ids.get(&*name) {
            return Ok(*id);
        }
        let id = self.graph.nodes.push(Node { name: name.clone(), timers: defaults.timers, span });
        self.ids.insert(name, id);
        Ok(id)
    }

    fn attributes(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        while self.eat(Token::OpenBracket) {
            while !self.eat(Token::CloseBracket) {
                let key = self.name("an attribute or `]`")?;
                self.expect(Token::Equals, "`=`")?;
                let value = Some(self.name("a value")?);
                match &*text(self.source, key) {
                    "label" => attributes.label = value,
                    "resets" => attributes.resets = value,
                    "timers" => attributes.timers = value,
                    _ => {}
                }
                self.eat(Token::Separator);
            }
        }
        Ok(())
    }
}
