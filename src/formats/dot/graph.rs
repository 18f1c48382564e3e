//! DOT's own grammar: from text to nodes and edges, with the attributes that machines use.

use std::borrow::Cow;

use logos::{Lexer, Logos};
use rustc_hash::FxHashMap;

use super::attributes::{Attributes, Key, text};
use super::lexer::Token;
use crate::error::{Diagnostic, Parsed};
use crate::ids::{IdVec, ids};
use crate::source::{Source, Span};
use crate::step::counted;

const MOST_EDGES: usize = 10_000_000;
const DEEPEST_NESTING: usize = 200;

ids! { NodeId, SubgraphId }

#[derive(Default)]
pub(super) struct Graph<'s> {
    pub nodes: IdVec<NodeId, Node<'s>>,
    pub edges: Vec<Edge>,
}

pub(super) struct Node<'s> {
    pub name: Cow<'s, str>,
    pub attributes: Attributes,
    pub span: Span,
}

pub(super) struct Edge {
    pub source: NodeId,
    pub target: NodeId,
    pub attributes: Attributes,
    pub span: Span,
}

/// What new nodes and edges start with.
#[derive(Clone, Default)]
struct Defaults {
    nodes: Attributes,
    edges: Attributes,
}

/// The first is the graph itself. One with a name can be opened again.
#[derive(Default)]
struct Subgraph {
    defaults: Defaults,
    /// Those within its subgraphs too. The graph itself lists none.
    nodes: Vec<NodeId>,
}

/// A subgraph that is open, with the defaults of those around it.
#[derive(Default)]
struct Scope {
    id: SubgraphId,
    defaults: Defaults,
    depth: usize,
}

pub(super) fn parse(source: &Source) -> Parsed<Graph<'_>> {
    let mut parser = Parser {
        source,
        lexer: Token::lexer(source.text().as_bytes()),
        token: Token::End,
        taken: Span::default(),
        graph: Graph::default(),
        ids: FxHashMap::default(),
        is_strict: false,
        subgraphs: [Subgraph::default()].into_iter().collect(),
        subgraph_ids: FxHashMap::default(),
        edge_ids: FxHashMap::default(),
    };
    parser.advance();
    parser.header()?;
    parser.body(Scope::default())?;
    parser.eat(Token::Semicolon);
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
    is_strict: bool,
    subgraphs: IdVec<SubgraphId, Subgraph>,
    subgraph_ids: FxHashMap<(SubgraphId, Cow<'s, str>), SubgraphId>,
    /// The edges that a later statement can name again: by their key, or in a strict graph all.
    edge_ids: FxHashMap<(NodeId, NodeId, Cow<'s, str>), usize>,
}

impl Parser<'_> {
    fn advance(&mut self) {
        self.taken = self.lexer.span().into();
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Stray));
    }

    fn eat(&mut self, token: Token) -> bool {
        (self.token == token).then(|| self.advance()).is_some()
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
        self.is_strict = self.eat_keyword("strict");
        if !self.eat_keyword("digraph") {
            return Err(self.unexpected("`digraph`"));
        }
        if self.at_name() {
            self.name("a name")?;
        }
        self.expect(Token::OpenBrace, "`{`")
    }

    fn body(&mut self, mut scope: Scope) -> Parsed<()> {
        let (mut nodes, mut ends) = (Vec::new(), Vec::new());
        while !self.eat(Token::CloseBrace) {
            if self.eat(Token::Semicolon) || self.eat(Token::Comma) {
            } else if self.eat_keyword("node") {
                let given = self.attributes()?;
                scope.defaults.nodes.update(&given);
                self.subgraphs[scope.id].defaults.nodes.update(&given);
            } else if self.eat_keyword("edge") {
                let given = self.attributes()?;
                scope.defaults.edges.update(&given);
                self.subgraphs[scope.id].defaults.edges.update(&given);
            } else if self.eat_keyword("graph") {
                self.attributes()?;
            } else {
                self.statement(&scope, &mut nodes, &mut ends)?;
                if scope.depth > 0 {
                    self.subgraphs[scope.id].nodes.extend(&nodes);
                }
                nodes.clear();
                ends.clear();
            }
        }
        Ok(())
    }

    /// `nodes` gets the nodes of all operands, and `ends` where each operand ends among them.
    fn statement(
        &mut self,
        scope: &Scope,
        nodes: &mut Vec<NodeId>,
        ends: &mut Vec<usize>,
    ) -> Parsed<()> {
        let start = Span::from(self.lexer.span());
        let is_subgraph = self.subgraph(scope, nodes)?;
        if !is_subgraph {
            let first = self.name("a node, an edge or `}`")?;
            if self.eat(Token::Equals) {
                return self.name("a value").map(drop);
            }
            self.node_list(first, scope, nodes)?;
        }
        ends.push(nodes.len());
        while self.eat(Token::Arrow) {
            if !self.subgraph(scope, nodes)? {
                let first = self.name("the state that the edge leads to")?;
                self.node_list(first, scope, nodes)?;
            }
            ends.push(nodes.len());
        }
        let (given, span) = (self.attributes()?, start.to(self.taken));
        if ends.len() == 1 && !is_subgraph {
            nodes.iter().for_each(|id| self.graph.nodes[*id].attributes.update(&given));
        }
        let mut first = 0;
        for pair in ends.windows(2) {
            let (sources, targets) = (&nodes[first..pair[0]], &nodes[pair[0]..pair[1]]);
            if self.graph.edges.len() + sources.len() * targets.len() > MOST_EDGES {
                let limit = counted(MOST_EDGES, "edge");
                return Err(self.source.error(span, format!("the graph has more than {limit}")));
            }
            for &source in sources {
                for &target in targets {
                    let attributes = scope.defaults.edges.clone();
                    self.edge(Edge { source, target, attributes, span }, &given);
                }
            }
            first = pair[0];
        }
        Ok(())
    }

    fn edge(&mut self, edge: Edge, given: &Attributes) {
        let key = given.get(Key::Name).map(|key| text(self.source, key));
        let mut at = self.graph.edges.len();
        if let Some(key) = if self.is_strict { Some("".into()) } else { key } {
            at = *self.edge_ids.entry((edge.source, edge.target, key)).or_insert(at);
        }
        if at == self.graph.edges.len() {
            self.graph.edges.push(edge);
        }
        self.graph.edges[at].attributes.update(given);
    }

    /// Reads a subgraph if one starts here, and adds all its nodes.
    fn subgraph(&mut self, outer: &Scope, nodes: &mut Vec<NodeId>) -> Parsed<bool> {
        if self.token != Token::OpenBrace && !self.eat_keyword("subgraph") {
            return Ok(false);
        }
        let name = self.at_name().then(|| self.name("a name")).transpose()?;
        self.expect(Token::OpenBrace, "`{`")?;
        if outer.depth == DEEPEST_NESTING {
            let message = format!("subgraphs nest more than {DEEPEST_NESTING} deep");
            return Err(self.source.error(self.taken, message));
        }
        let mut fresh = || self.subgraphs.push(Subgraph::default());
        let id = match name.map(|name| (outer.id, text(self.source, name))) {
            Some(key) => *self.subgraph_ids.entry(key).or_insert_with(fresh),
            None => fresh(),
        };
        let (own, mut defaults) = (&self.subgraphs[id].defaults, outer.defaults.clone());
        defaults.nodes.update(&own.nodes);
        defaults.edges.update(&own.edges);
        self.body(Scope { id, defaults, depth: outer.depth + 1 })?;
        let members = &mut self.subgraphs[id].nodes;
        members.sort();
        members.dedup();
        nodes.extend(&*members);
        Ok(true)
    }

    /// The nodes from a name that has just been read. A port only places the drawing of an edge.
    fn node_list(&mut self, mut span: Span, scope: &Scope, nodes: &mut Vec<NodeId>) -> Parsed<()> {
        loop {
            while self.eat(Token::Colon) {
                self.name("a port")?;
            }
            let name = text(self.source, span);
            nodes.push(self.ids.get(&*name).copied().unwrap_or_else(|| {
                let attributes = scope.defaults.nodes.clone();
                let id = self.graph.nodes.push(Node { name: name.clone(), attributes, span });
                *self.ids.entry(name).or_insert(id)
            }));
            if !(self.eat(Token::Comma) && self.at_name()) {
                return Ok(());
            }
            span = self.name("a node")?;
        }
    }

    fn attributes(&mut self) -> Parsed<Attributes> {
        let mut attributes = Attributes::default();
        while self.eat(Token::OpenBracket) {
            while !self.eat(Token::CloseBracket) {
                let key = self.name("an attribute or `]`")?;
                self.expect(Token::Equals, "`=`")?;
                attributes.set(&text(self.source, key), self.name("a value")?);
                let _ = self.eat(Token::Comma) || self.eat(Token::Semicolon);
            }
        }
        Ok(attributes)
    }
}
