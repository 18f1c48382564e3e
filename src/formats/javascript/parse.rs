//! From the text of a script to terms and actions. The grammar is tree-sitter's.

use std::cell::RefCell;

use tree_sitter::{Node, Parser};

use super::term::{Action, Assignment, ModelId, Name, Term, TermKind};
use crate::error::{Diagnostic, Parsed};
use crate::model::{BinaryOp, Expr};
use crate::source::{Source, Span};

const DEEPEST: usize = 500;
/// Functions and powers repeat their operands.
const LARGEST_TERM: usize = 20_000;
const GREATEST_EXPONENT: u8 = 53;
const SUBSET: &str = "scripts may hold assignments, `if`, operators, lists, and `Math.min`, `max`, `abs`, `floor` and `pow`";

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

type StateTest<'a> = dyn Fn(&str) -> Option<Expr> + 'a;

pub(crate) struct Script<'a> {
    source: &'a Source,
    text: &'a str,
    /// Where the text is in the file. Escapes there may have made that longer.
    place: Span,
    scope: Option<ModelId>,
    /// What `In('name')` means, where it does.
    states: Option<&'a StateTest<'a>>,
    depth: usize,
    constants: Vec<Name>,
}

fn operands(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|it| !it.is_extra()).collect()
}

/// As in `[1, , 2]`.
fn has_holes(list: Node) -> bool {
    list.children(&mut list.walk())
        .any(|it| it.kind() == "," && it.prev_sibling().is_some_and(|it| !it.is_named()))
}

fn field<'t>(node: Node<'t>, name: &str) -> Node<'t> {
    node.child_by_field_name(name).unwrap_or(node)
}

impl<'a> Script<'a> {
    /// A script of a GraphWalker model. If it mentions `global.`, it sees only the global variables.
    pub fn of_model(source: &'a Source, text: &'a str, place: Span, model: ModelId) -> Self {
        let scope = Some(model).filter(|_| !text.contains("global."));
        Self { source, text, place, scope, states: None, depth: 0, constants: Vec::new() }
    }

    pub fn of_chart(
        source: &'a Source,
        text: &'a str,
        place: Span,
        states: &'a dyn Fn(&str) -> Option<Expr>,
    ) -> Self {
        Self {
            source,
            text,
            place,
            scope: None,
            states: Some(states),
            depth: 0,
            constants: Vec::new(),
        }
    }

    pub fn actions(self) -> Parsed<Vec<Action>> {
        self.read(|script, statements| script.statements(&statements))
    }

    /// The value of an expression, unless the script is empty, and what evaluating it does first.
    pub fn value(self) -> Parsed<(Option<Term>, Vec<Action>)> {
        self.read(|script, statements| {
            let mut effects = Vec::new();
            match statements[..] {
                [] => Ok((None, effects)),
                [only] if only.kind() == "expression_statement" => {
                    Ok((Some(script.effectful(operands(only)[0], &mut effects)?), effects))
                }
                [.., last] => Err(script
                    .source
                    .error(script.span(last), "expected one expression")
                    .help(SUBSET)),
            }
        })
    }

    fn read<T>(mut self, read: impl FnOnce(&mut Self, Vec<Node>) -> Parsed<T>) -> Parsed<T> {
        let tree = PARSER.with_borrow_mut(|parser| {
            parser.set_language(&tree_sitter_javascript::LANGUAGE.into()).ok()?;
            parser.parse(self.text, None)
        });
        let tree =
            tree.ok_or_else(|| self.source.error(self.place, "this cannot be read as JavaScript"))?;
        let faulty = |node: &Node<'_>| node.has_error();
        let inner = std::iter::successors(Some(tree.root_node()).filter(faulty), |node| {
            node.children(&mut node.walk()).find(faulty)
        });
        if let Some(node) = inner.last() {
            let message = match node.is_missing() {
                true => format!("this is not JavaScript: `{}` is missing", node.kind()),
                false => format!("this is not JavaScript: `{}` is out of place", self.shown(node)),
            };
            return Err(self.source.error(self.span(node), message));
        }
        let mut statements = operands(tree.root_node());
        statements.retain(|it| it.kind() != "empty_statement");
        read(&mut self, statements)
    }

    fn span(&self, node: Node) -> Span {
        let (place, at) = (self.place.range(), node.byte_range());
        if place.len() == self.text.len() {
            (place.start + at.start..place.start + at.end).into()
        } else {
            self.place
        }
    }

    fn text(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    fn shown(&self, node: Node) -> String {
        self.text(node).chars().take(40).collect::<String>().replace(char::is_control, " ")
    }

    fn refuse(&self, node: Node) -> Diagnostic {
        self.source
            .error(self.span(node), format!("a script cannot use `{}`", self.shown(node)))
            .help(SUBSET)
    }

    fn nested<T>(&mut self, node: Node, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == DEEPEST {
            return Err(self.source.error(
                self.span(node),
                format!("this nests deeper than the limit of {DEEPEST} levels"),
            ));
        }
        self.depth += 1;
        let read = read(self);
        self.depth -= 1;
        read
    }

    fn statements(&mut self, statements: &[Node]) -> Parsed<Vec<Action>> {
        let mut actions = Vec::new();
        for node in statements.iter().copied() {
            self.nested(node, |script| script.statement(node, &mut actions))?;
        }
        Ok(actions)
    }

    fn statement(&mut self, node: Node, actions: &mut Vec<Action>) -> Parsed<()> {
        match node.kind() {
            "empty_statement" => {}
            "statement_block"
            | "else_clause"
            | "expression_statement"
            | "sequence_expression"
            | "parenthesized_expression" => {
                actions.extend(self.statements(&operands(node))?);
            }
            "if_statement" => {
                let condition = self.term(field(node, "condition"))?;
                let arms =
                    [Some(field(node, "consequence")), node.child_by_field_name("alternative")];
                let [then, otherwise] = arms.map(|arm| self.statements(arm.as_slice()));
                actions.push(Action::If(condition, then?, otherwise?));
            }
            "lexical_declaration" if self.depth > 1 => {
                let error =
                    self.source.error(self.span(node), "a block cannot have variables of its own");
                return Err(error.help("declare it before the block"));
            }
            "lexical_declaration" | "variable_declaration" => {
                for declarator in operands(node) {
                    let name = field(declarator, "name");
                    if let Some(value) = declarator.child_by_field_name("value") {
                        self.assignment(name, None, Some(value), self.span(declarator), actions)?;
                    }
                    self.constants
                        .extend(self.text(node).starts_with("const").then_some(self.name(name)?));
                }
            }
            "assignment_expression" | "augmented_assignment_expression" => {
                _ = self.effectful(node, actions)?
            }
            "update_expression" => {
                let op = &self.text(field(node, "operator"))[..1];
                self.assignment(field(node, "argument"), Some(op), None, self.span(node), actions)?;
            }
            _ => match self.method(node) {
                Some((list, "pop", args)) if args.is_empty() => {
                    actions.push(Action::Pop(self.name(list)?, self.span(node)))
                }
                Some((list, "push", args)) if args.len() == 1 => {
                    let (target, value) = (self.name(list)?, self.term(args[0])?);
                    actions.push(Action::Push(Assignment { target, value, span: self.span(node) }));
                }
                _ => return Err(self.refuse(node)),
            },
        }
        Ok(())
    }

    /// The value of an expression that may be an assignment, once the actions have run.
    fn effectful(&mut self, node: Node, actions: &mut Vec<Action>) -> Parsed<Term> {
        let op = match node.kind() {
            "assignment_expression" => None,
            "augmented_assignment_expression" => {
                match self.text(field(node, "operator")).trim_end_matches('=') {
                    op @ ("+" | "-" | "*" | "/" | "%" | "**") => Some(op),
                    _ => return Err(self.refuse(node)),
                }
            }
            _ => return self.term(node),
        };
        let (left, right, span) = (field(node, "left"), field(node, "right"), self.span(node));
        self.nested(node, |script| script.assignment(left, op, Some(right), span, actions))
    }

    /// Without a value the operand is 1.
    fn assignment(
        &mut self,
        place: Node,
        op: Option<&str>,
        value: Option<Node>,
        span: Span,
        actions: &mut Vec<Action>,
    ) -> Parsed<Term> {
        let target = self.name(place)?;
        if self.constants.contains(&target) {
            return Err(self.source.error(span, format!("`{}` is a constant", target.text)));
        }
        let (own, mut popped) = (Term::variable(&target, self.span(place)), None);
        let operand = match value {
            None => Term::number(1.0, span),
            Some(value) if let Some((list, "pop", _)) = self.method(value) => {
                let list = popped.insert(self.name(list)?);
                let last = Term::variable(&list.part("length"), span).with(BinaryOp::Sub, 1.0);
                Term::new(TermKind::Item(list.clone(), last.into()), span)
            }
            // `a += a = 1` reads `a` first.
            Some(value) if op.is_some() => self.term(value)?,
            Some(value) => self.effectful(value, actions)?,
        };
        let value = match op.map(BinaryOp::from_symbol) {
            Some(Some(op)) => Term::binary(op, own.clone(), operand),
            Some(None) => self.power(own.clone(), operand)?,
            None => operand,
        };
        actions.push(Action::Assign(Assignment { target, value, span }));
        actions.extend(popped.map(|list| Action::Pop(list, span)));
        Ok(own)
    }

    fn name(&self, node: Node) -> Parsed<Name> {
        let is_global = node.kind() == "member_expression"
            && self.states.is_none()
            && self.text(field(node, "object")) == "global";
        let own = if is_global { field(node, "property") } else { node };
        match self.text(own) {
            text if own.kind().ends_with("identifier")
                && !matches!(text, "NaN" | "Infinity" | "_event") =>
            {
                Ok(Name { model: self.scope, text: text.into() })
            }
            _ => Err(self.refuse(node)),
        }
    }

    /// The object, the name and the arguments of a call such as `cart.push(1)`.
    fn method<'t>(&self, node: Node<'t>) -> Option<(Node<'t>, &'a str, Vec<Node<'t>>)> {
        let callee = field(node, "function");
        (node.kind() == "call_expression" && callee.kind() == "member_expression").then(|| {
            (
                field(callee, "object"),
                self.text(field(callee, "property")),
                operands(field(node, "arguments")),
            )
        })
    }

    fn term(&mut self, node: Node) -> Parsed<Term> {
        let term = self.nested(node, |script| script.expression(node))?;
        Ok(Term { span: self.span(node), ..term })
    }

    fn expression(&mut self, node: Node) -> Parsed<Term> {
        let (span, operator) = (self.span(node), self.text(field(node, "operator")));
        let kind = match node.kind() {
            "parenthesized_expression" => return self.term(operands(node)[0]),
            "true" | "false" => TermKind::Bool(node.kind() == "true"),
            "null" => TermKind::Null,
            "number" => TermKind::Number(number(self.text(node)).ok_or_else(|| self.refuse(node))?),
            "string" => TermKind::Text(self.string(node)?),
            "array" if !has_holes(node) => TermKind::List(
                operands(node).into_iter().map(|it| self.term(it)).collect::<Parsed<_>>()?,
            ),
            "member_expression" if self.text(field(node, "property")) == "length" => {
                TermKind::Variable(self.name(field(node, "object"))?.part("length"))
            }
            "subscript_expression" => TermKind::Item(
                self.name(field(node, "object"))?,
                self.term(field(node, "index"))?.into(),
            ),
            "ternary_expression" => {
                let [test, then, otherwise] = ["condition", "consequence", "alternative"]
                    .map(|it| self.term(field(node, it)));
                TermKind::If(test?.into(), then?.into(), otherwise?.into())
            }
            "unary_expression" if operator == "!" => {
                return Ok(self.term(field(node, "argument"))?.not());
            }
            "unary_expression" if matches!(operator, "-" | "+") => {
                // Unlike a difference, a product gives zero its sign.
                let one = Term::number(if operator == "-" { -1.0 } else { 1.0 }, span);
                return Ok(Term::binary(BinaryOp::Mul, one, self.term(field(node, "argument"))?));
            }
            "binary_expression" => {
                let (left, right) =
                    (self.term(field(node, "left"))?, self.term(field(node, "right"))?);
                // Operands must be of one kind, so `===` and `==` mean the same.
                return match BinaryOp::from_symbol(if matches!(operator, "===" | "!==") {
                    &operator[..2]
                } else {
                    operator
                }) {
                    Some(op) => Ok(Term::binary(op, left, right)),
                    None if operator == "**" => self.power(left, right),
                    None => Err(self.refuse(field(node, "operator"))),
                };
            }
            "call_expression" => return self.call(node),
            _ => TermKind::Variable(self.name(node)?),
        };
        Ok(Term::new(kind, span))
    }

    fn string(&self, node: Node) -> Parsed<String> {
        let piece = |piece: Node| match (piece.kind(), self.text(piece)) {
            ("escape_sequence", r"\'") => Ok("'".into()),
            ("escape_sequence", escape) => {
                serde_json::from_str(&format!("\"{escape}\"")).map_err(|_| self.refuse(piece))
            }
            // GraphWalker takes this out of the whole script.
            (_, text) if self.states.is_none() => Ok(text.replace("global.", "")),
            (_, text) => Ok(text.to_owned()),
        };
        operands(node).into_iter().map(piece).collect()
    }

    fn call(&mut self, node: Node) -> Parsed<Term> {
        let (callee, span) = (self.text(field(node, "function")), self.span(node));
        if !(callee.starts_with("Math.") || callee == "In" && self.states.is_some()) {
            return Err(self.refuse(node));
        }
        let args = operands(field(node, "arguments")).into_iter().map(|it| self.term(it));
        let args: Vec<Term> = args.collect::<Parsed<_>>()?;
        // A comparison with NaN is false, but these functions give NaN.
        let is_number = |it: &Term| Term::binary(BinaryOp::Eq, it.clone(), it.clone());
        let term = match (callee, &args[..]) {
            ("In", [Term { kind: TermKind::Text(name), .. }]) => {
                let test = self.states.and_then(|find| find(name));
                let test = test.ok_or_else(|| {
                    self.source.error(span, format!("there is no state `{name}`"))
                })?;
                Term::new(TermKind::Given(test.into()), span)
            }
            ("Math.pow", [base, exponent]) => self.power(base.clone(), exponent.clone())?,
            ("Math.abs", [value]) => value
                .with(BinaryOp::Lt, 0.0)
                .choice(value.with(BinaryOp::Mul, -1.0), value.with(BinaryOp::Add, 0.0)),
            ("Math.floor", [value]) => floor(value.clone()),
            ("Math.min" | "Math.max", [first, rest @ ..]) => {
                let op = if callee == "Math.min" { BinaryOp::Lt } else { BinaryOp::Gt };
                rest.iter().try_fold(first.clone(), |best, next| {
                    let condition = Term::binary(BinaryOp::And, is_number(&best), is_number(next));
                    self.bounded(
                        Term::binary(op, next.clone(), best.clone())
                            .choice(next.clone(), best)
                            .provided(condition),
                    )
                })?
            }
            _ => return Err(self.refuse(node)),
        };
        self.bounded(term)
    }

    fn bounded(&self, term: Term) -> Parsed<Term> {
        match term.parts().len() {
            ..=LARGEST_TERM => Ok(term),
            _ => Err(self.source.error(term.span, "this nests functions and powers too deeply")),
        }
    }

    /// As repeated products, each of which has to be exact.
    fn power(&self, base: Term, exponent: Term) -> Parsed<Term> {
        let one = Term::number(1.0, base.span);
        let times = |count: u8| {
            (0..count).try_fold(one.clone(), |product, _| {
                self.bounded(Term::binary(BinaryOp::Mul, product, base.clone()))
            })
        };
        let whole = |value: f64| (0..=GREATEST_EXPONENT).find(|it| f64::from(*it) == value);
        let refuse = || {
            let message = format!(
                "a power needs an exponent from 0 to {GREATEST_EXPONENT}, or a whole number as its base"
            );
            self.source.error(exponent.span, message)
        };
        match (base.literal(), exponent.literal()) {
            (Some(base), _)
                if base.fract() == 0.0
                    && exponent.literal().is_none_or(|it| whole(it).is_some()) =>
            {
                let exact = (0..=GREATEST_EXPONENT).map(|it| (f64::from(it), base.powi(it.into())));
                let exact = Vec::from_iter(exact.filter(|it| it.1.abs() <= 2.0_f64.powi(53)));
                let rest = one.clone().provided(Term::new(TermKind::Bool(false), exponent.span));
                let known = exact.iter().find(|it| Some(it.0) == exponent.literal());
                let chain = exact.iter().rev().fold(rest, |rest, (at, value)| {
                    exponent
                        .with(BinaryOp::Eq, *at)
                        .choice(Term::number(*value, exponent.span), rest)
                });
                self.bounded(known.map_or(chain, |it| Term::number(it.1, exponent.span)))
            }
            (None, Some(value)) => times(whole(value).ok_or_else(refuse)?),
            _ => Err(refuse()),
        }
    }
}

/// A product with a fraction such as 0.5 is a quotient too.
fn floor(value: Term) -> Term {
    let (span, scaled) = (value.span, |it: &Term| {
        let factor = it.literal()?;
        (0..=10)
            .map(|digits| f64::from(1 << digits))
            .find(|it| (factor * it).fract() == 0.0)
            .map(|it| (factor * it, it))
    });
    let (dividend, divisor) = match value.kind {
        TermKind::Number(value) => return Term::number(value.floor(), span),
        TermKind::Binary(BinaryOp::Div, left, right) => (*left, *right),
        TermKind::Binary(BinaryOp::Mul, ref left, ref right)
            if let Some((own, (times, by))) =
                scaled(right).map(|it| (left, it)).or(scaled(left).map(|it| (right, it))) =>
        {
            (own.with(BinaryOp::Mul, times), Term::number(by, span))
        }
        _ => (value, Term::number(1.0, span)),
    };
    Term::new(TermKind::Floor(dividend.into(), divisor.into()), span)
}

/// `None` for what is octal in old JavaScript, and for a `BigInt`.
fn number(text: &str) -> Option<f64> {
    let digits = text.replace('_', "").to_lowercase();
    match digits.as_bytes() {
        [b'0', b'0'..=b'9', ..] => None,
        [b'0', base @ (b'x' | b'o' | b'b'), ..] => {
            let radix = if *base == b'x' {
                16
            } else if *base == b'o' {
                8
            } else {
                2
            };
            u64::from_str_radix(&digits[2..], radix).ok().map(|it| it as f64)
        }
        _ => digits.parse().ok(),
    }
}
