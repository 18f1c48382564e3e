//! From the XML to an automaton, with every name resolved as RALib resolves it.

use std::collections::BTreeSet;

use distinguo_solvers::Number;
use roxmltree::Node;
use rustc_hash::FxHashMap;

use super::automaton::{Automaton, Domain, Edge, Location, Register, Symbol};
use super::guard::{Comparison, Guard, Operand};
use crate::error::{Diagnostic, Error, Parsed, Result};
use crate::formats::syntaxes::parse_xml;
use crate::model::BinaryOp;
use crate::source::{Source, Span};

/// The operators of two characters come first, since `<` is a part of `<=`.
const OPERATORS: [BinaryOp; 6] =
    [BinaryOp::Eq, BinaryOp::Ne, BinaryOp::Le, BinaryOp::Ge, BinaryOp::Lt, BinaryOp::Gt];

type Element<'a> = Node<'a, 'a>;

pub(super) fn read(source: &Source) -> Result<Automaton> {
    let document = parse_xml(source, source.span_of(source.text()), "register-automaton")?;
    let root = document.root_element();
    let mut reader = Reader::declarations(source, root)?;
    reader.transitions(root)?;
    Ok(reader.automaton)
}

/// The elements at the end of a path of tag names.
fn elements<'a>(parent: Element<'a>, path: &[&str]) -> Vec<Element<'a>> {
    path.iter().fold(vec![parent], |level, name| {
        level.iter().flat_map(Node::children).filter(|child| child.has_tag_name(*name)).collect()
    })
}

/// The opening tag of an element.
fn tag(element: Element) -> Span {
    let whole = element.range();
    (whole.start..element.first_child().map_or(whole.end, |child| child.range().start)).into()
}

/// The text of an element, which comments may interrupt.
fn text(element: Element) -> String {
    let pieces = element.children().filter(Node::is_text).filter_map(|piece| piece.text());
    pieces.collect::<String>().trim().to_owned()
}

/// The declarations of one kind, by name.
#[derive(Default)]
struct Names<'a> {
    kind: &'static str,
    positions: FxHashMap<&'a str, usize>,
}

struct Reader<'a> {
    source: &'a Source,
    automaton: Automaton,
    inputs: Names<'a>,
    outputs: Names<'a>,
    registers: Names<'a>,
    locations: Names<'a>,
    /// By name, and by the text of the value.
    constants: FxHashMap<String, Number>,
}

impl<'a> Reader<'a> {
    fn declarations(source: &'a Source, root: Element<'a>) -> Parsed<Self> {
        let declared = |kind, path: &[&str]| {
            let (found, mut names) = (elements(root, path), Names { kind, ..Names::default() });
            let mut declare = |(at, element): (usize, Element<'a>)| {
                let name = attribute(source, element, "name")?;
                match names.positions.insert(name, at) {
                    None => Ok((name.to_owned(), element)),
                    Some(_) => Err(source
                        .error(tag(element), format!("the {kind} `{name}` is declared twice"))),
                }
            };
            let found = found.into_iter().enumerate().map(&mut declare);
            Ok((found.collect::<Parsed<Vec<_>>>()?, names))
        };
        let value = |element: Element| {
            let message = || format!("expected a number, not `{}`", text(element));
            let number = text(element).parse::<Number>();
            number.map_err(|_| source.error(element.range().into(), message()))
        };
        let symbol = |(name, element): (String, Element)| {
            let param = |it: Element| {
                Ok((attribute(source, it, "name")?.into(), Domain::of(it.attribute("type"))))
            };
            let params = elements(element, &["param"]).into_iter().map(param);
            let (params, domains) = params.collect::<Parsed<_>>()?;
            Ok(Symbol { name, params, domains, span: tag(element) })
        };
        let register = |(name, element): (String, Element)| {
            let domain = Domain::of(element.attribute("type"));
            Ok(Register { name, initial: value(element)?, domain, span: element.range().into() })
        };
        let location = |(name, element): (String, Element)| Location {
            name,
            takes_input: false,
            edges: Vec::new(),
            span: tag(element),
        };

        let (input_list, inputs) = declared("input", &["alphabet", "inputs", "symbol"])?;
        let (output_list, outputs) = declared("output", &["alphabet", "outputs", "symbol"])?;
        let (register_list, registers) = declared("register", &["globals", "variable"])?;
        let (location_list, locations) = declared("location", &["locations", "location"])?;
        let mut constants = FxHashMap::default();
        for (name, element) in declared("constant", &["constants", "constant"])?.0 {
            constants.entry(text(element)).or_insert(value(element)?);
            constants.insert(name, value(element)?);
        }
        let marked = |(_, (_, element)): &(usize, &(String, Element))| {
            matches!(element.attribute("initial").map(str::trim), Some("true" | "1"))
        };
        let initial = match location_list.iter().enumerate().filter(marked).collect::<Vec<_>>()[..]
        {
            [(only, _)] => only,
            [] => return Err(source.error(tag(root), "no location has `initial=\"true\"`")),
            [_, (_, (_, second)), ..] => {
                return Err(source.error(tag(*second), "this is a second initial location"));
            }
        };
        let automaton = Automaton {
            inputs: input_list.into_iter().map(symbol).collect::<Parsed<_>>()?,
            outputs: output_list.into_iter().map(symbol).collect::<Parsed<_>>()?,
            constants: BTreeSet::from_iter(constants.values().cloned()).into_iter().collect(),
            registers: register_list.into_iter().map(register).collect::<Parsed<_>>()?,
            locations: location_list.into_iter().map(location).collect(),
            initial,
        };
        Ok(Self { source, automaton, inputs, outputs, registers, locations, constants })
    }

    fn transitions(&mut self, root: Element<'a>) -> Result<()> {
        let mut leaving = vec![Vec::new(); self.automaton.locations.len()];
        for element in elements(root, &["transitions", "transition"]) {
            let from = self.look_up(element, "from", &self.locations)?;
            leaving[from].push((element, self.look_up(element, "to", &self.locations)?));
        }
        let mut mistakes = Vec::new();
        for (location, takes_input) in self.kinds(&leaving)?.into_iter().enumerate() {
            let mut edges = Vec::new();
            for (element, target) in &leaving[location] {
                let unconnected = "this transition is not connected to the initial location";
                let kind = takes_input.ok_or_else(|| self.source.error(tag(*element), unconnected));
                match kind.and_then(|takes_input| self.edge(*element, takes_input, *target)) {
                    Ok(edge) => edges.push(edge),
                    Err(mistake) => mistakes.push(mistake),
                }
            }
            if takes_input == Some(false) {
                let symbols: Vec<usize> = edges.iter().map(|edge| edge.symbol).collect();
                edges.sort_by_cached_key(|edge| symbols.iter().position(|s| *s == edge.symbol));
            }
            self.automaton.locations[location].takes_input = takes_input == Some(true);
            self.automaton.locations[location].edges = edges;
        }
        mistakes.sort_by_key(Diagnostic::span);
        if mistakes.is_empty() { Ok(()) } else { Err(Error::Invalid(mistakes)) }
    }

    /// Whether each location takes inputs. The initial one does, and every transition flips that.
    fn kinds(&self, leaving: &[Vec<(Element, usize)>]) -> Parsed<Vec<Option<bool>>> {
        let mut kinds = vec![None; leaving.len()];
        kinds[self.automaton.initial] = Some(true);
        let mut pending = vec![(self.automaton.initial, true)];
        while let Some((location, takes_input)) = pending.pop() {
            for &(element, target) in &leaving[location] {
                match kinds[target].replace(!takes_input) {
                    None => pending.push((target, !takes_input)),
                    Some(kind) if kind != takes_input => {}
                    Some(_) => {
                        let name = &self.automaton.locations[target].name;
                        let message = format!("`{name}` would both take inputs and give outputs");
                        let error = self.source.error(tag(element), message);
                        return Err(error.help("input and output transitions must alternate"));
                    }
                }
            }
        }
        Ok(kinds)
    }

    fn look_up(&self, element: Element, key: &str, names: &Names) -> Parsed<usize> {
        let name = attribute(self.source, element, key)?;
        names.positions.get(name).copied().ok_or_else(|| {
            let error = self.source.error(tag(element), format!("`{name}` is no {}", names.kind));
            error.suggest(name, names.positions.keys().copied())
        })
    }

    fn edge(&self, element: Element, takes_input: bool, target: usize) -> Parsed<Edge> {
        let (names, symbols) = match takes_input {
            true => (&self.inputs, &self.automaton.inputs),
            false => (&self.outputs, &self.automaton.outputs),
        };
        let (symbol, span) = (self.look_up(element, "symbol", names)?, tag(element));
        let Symbol { name, params: declared, .. } = &symbols[symbol];
        let params: Vec<String> = match element.attribute("params").map(str::trim) {
            None => declared.clone(),
            Some("") => Vec::new(),
            Some(list) => list.split(',').map(|param| param.trim().to_owned()).collect(),
        };
        if params.len() != declared.len() {
            let (declared, given) = (declared.len(), params.len());
            let message =
                format!("`params` lists {given}, but `{name}` is declared with {declared}");
            return Err(self.source.error(span, message));
        }
        let (binders, listed) = if takes_input { (params, vec![]) } else { (vec![], params) };
        let guard = self.guard(element, &binders)?;
        let written = self.assignments(element, &binders)?;
        if takes_input && written.iter().any(|(_, value)| matches!(value, Operand::Fresh(_))) {
            return Err(self.source.error(span, "`__fresh__` belongs on an output transition"));
        }
        let sent = |name: &String| {
            let operand = self.register(name).or_else(|| self.constant(name));
            Ok(operand.ok_or_else(|| self.unknown(name, &[], span))?.after(&written))
        };
        let sent = listed.iter().map(sent).collect::<Parsed<Vec<_>>>()?;
        // On the right of an output's assignment, a register that is sent means the value sent.
        let as_sent = |(to, value): (usize, Operand)| {
            let at = listed.iter().position(|name| self.register(name).as_ref() == Some(&value));
            (to, at.map_or(value, |at| sent[at].clone()))
        };
        let assignments = written.into_iter().map(as_sent).collect();
        Ok(Edge { symbol, binders, guard, assignments, sent, target, span })
    }

    fn guard(&self, transition: Element, binders: &[String]) -> Parsed<Guard> {
        let written = elements(transition, &["guard"]);
        if let Some(second) = written.get(1) {
            return Err(self.source.error(tag(*second), "a transition has at most one guard"));
        }
        let Some(element) = written.first().filter(|element| !text(**element).is_empty()) else {
            return Ok(Guard(vec![Vec::new()]));
        };
        let comparison = |part: &str| self.comparison(part.trim(), binders, *element);
        let conjunction = |part: &str| part.split("&&").map(comparison).collect();
        text(*element).split("||").map(conjunction).collect::<Parsed<_>>().map(Guard)
    }

    fn comparison(&self, part: &str, binders: &[String], guard: Element) -> Parsed<Comparison> {
        let whole = guard.range();
        let found = self.source.excerpt(whole.clone().into()).find(part);
        let span =
            found.map_or(whole.clone(), |at| whole.start + at..whole.start + at + part.len());
        let span = Span::from(span);
        let operand = |name: &str| {
            let name = name.trim();
            let found = parameter(binders, name).or_else(|| self.register(name));
            found.or_else(|| self.constant(name)).ok_or_else(|| self.unknown(name, binders, span))
        };
        let split = OPERATORS.iter().find_map(|op| Some((*op, part.split_once(op.symbol())?)));
        let Some((op, (left, right))) = split.filter(|_| !part.contains(['(', ')'])) else {
            let error = self.source.error(span, format!("expected a comparison, not `{part}`"));
            return Err(error.help("a guard joins comparisons of names with `&&` and `||` only"));
        };
        Ok(Comparison { left: operand(left)?, op, right: operand(right)?, span })
    }

    fn assignments(&self, parent: Element, binders: &[String]) -> Parsed<Vec<(usize, Operand)>> {
        let mut assignments: Vec<(usize, Operand)> = Vec::new();
        for element in elements(parent, &["assignments", "assign"]) {
            let (name, span) = (text(element), element.range().into());
            let to = self.look_up(element, "to", &self.registers)?;
            let value = (name == "__fresh__")
                .then_some(Operand::Fresh(to))
                .or_else(|| parameter(binders, &name));
            let value = value.or_else(|| self.constant(&name)).or_else(|| self.register(&name));
            assignments.retain(|(earlier, _)| *earlier != to);
            assignments.push((to, value.ok_or_else(|| self.unknown(&name, binders, span))?));
        }
        Ok(assignments)
    }

    fn register(&self, name: &str) -> Option<Operand> {
        self.registers.positions.get(name).copied().map(Operand::Register)
    }

    fn constant(&self, name: &str) -> Option<Operand> {
        self.constants.get(name).cloned().map(Operand::Constant)
    }

    fn unknown(&self, name: &str, binders: &[String], span: Span) -> Diagnostic {
        let message = format!("`{name}` is no parameter, register or constant here");
        let error = self.source.error(span, message);
        if name.parse::<Number>().is_ok() {
            return error.help("declare a `<constant>` with this value");
        }
        let known = binders.iter().chain(self.constants.keys()).map(String::as_str);
        error.suggest(name, known.chain(self.registers.positions.keys().copied()))
    }
}

fn parameter(binders: &[String], name: &str) -> Option<Operand> {
    binders.iter().position(|binder| binder == name).map(Operand::Parameter)
}

fn attribute<'a>(source: &Source, element: Element<'a>, key: &str) -> Parsed<&'a str> {
    let missing = || source.error(tag(element), format!("this element needs `{key}=\"...\"`"));
    element.attribute(key).ok_or_else(missing)
}
