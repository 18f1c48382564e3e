//! The words with which items, members and statements begin.

pub(crate) const STATEMENTS: [&str; 12] = [
    "call",
    "emit",
    "if",
    "assert",
    "start",
    "stop",
    "let",
    "var",
    "for",
    "choose",
    "either",
    "unordered",
];
pub(crate) const ITEMS: [&str; 11] = [
    "const",
    "enum",
    "struct",
    "type",
    "def",
    "machine",
    "system",
    "interface",
    "protocol",
    "program",
    "prs",
];
pub(crate) const MEMBERS: [&str; 19] = [
    "param",
    "input",
    "output",
    "var",
    "timer",
    "const",
    "def",
    "proc",
    "struct",
    "type",
    "init",
    "initial",
    "final",
    "parallel",
    "state",
    "in",
    "invariant",
    "reachable",
    "response",
];
pub(crate) const STATE_MEMBERS: [&str; 15] = [
    "on",
    "otherwise",
    "after",
    "expiry",
    "action",
    "may",
    "invariant",
    "for",
    "defer",
    "entry",
    "exit",
    "initial",
    "final",
    "parallel",
    "state",
];

/// Whether the word may follow an expression.
pub(crate) fn is_keyword(word: &str) -> bool {
    let all: [&[&str]; 4] = [&ITEMS, &MEMBERS, &STATE_MEMBERS, &STATEMENTS];
    all.iter().any(|words| words.contains(&word))
        || matches!(word, "at" | "every" | "else" | "where")
}

/// Those of systems, and those that stand within an item, a member or a statement.
pub(crate) const OTHERS: [&str; 31] = [
    "part",
    "channel",
    "wire",
    "via",
    "capacity",
    "lossy",
    "duplicating",
    "reordering",
    "delay",
    "at",
    "every",
    "else",
    "where",
    "except",
    "within",
    "periodic",
    "history",
    "deep",
    "is",
    "all",
    "any",
    "sum",
    "count",
    "or",
    "true",
    "false",
    "none",
    "inf",
    "bool",
    "int",
    "real",
];
