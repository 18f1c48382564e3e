//! The members of a `system { }`.

use super::expressions::{assigned, bound, expr, indexed, range};
use crate::error::Parsed;
use crate::syntax::ast::{Channel, Indexed, Member, Part, Port, Wire, Wiring};
use crate::syntax::cursor::Cursor;

/// The first four are a system's alone.
pub(super) const MEMBERS: [&str; 14] = [
    "part",
    "channel",
    "wire",
    "for",
    "param",
    "input",
    "output",
    "const",
    "def",
    "struct",
    "type",
    "invariant",
    "reachable",
    "response",
];
const OPTIONS: [&str; 5] = ["capacity", "lossy", "duplicating", "reordering", "delay"];

/// `common` reads the members that a machine can have too.
pub(super) fn member(
    cursor: &mut Cursor,
    common: fn(&mut Cursor) -> Parsed<Member>,
) -> Parsed<Member> {
    if cursor.eat("part") {
        part(cursor).map(|it| Member::Part(Box::new(it)))
    } else if cursor.eat("channel") {
        channel(cursor).map(|it| Member::Channel(Box::new(it)))
    } else if cursor.at("wire") || cursor.at("for") {
        wiring(cursor).map(Member::Wiring)
    } else if MEMBERS.iter().any(|keyword| cursor.at(keyword)) {
        common(cursor)
    } else if super::keywords::MEMBERS.iter().any(|keyword| cursor.at(keyword)) {
        let help = "a system has no state of its own; that belongs in a machine, which `part` adds";
        Err(cursor.unexpected("a member of a system").help(help))
    } else {
        Err(cursor.unexpected_keyword(&MEMBERS))
    }
}

fn part(cursor: &mut Cursor) -> Parsed<Part> {
    let form = "write `part name: Machine`, or `part name[i in 0..N]: Machine`";
    let (name, mut copies) = (cursor.identifier("the part's name")?, None);
    if cursor.eat("[") {
        copies = Some(range(cursor).map_err(|error| error.help(form))?);
        cursor.expect("]")?;
    }
    cursor.expect(":").map_err(|error| error.help(form))?;
    let definition = cursor.name("a machine or a system")?;
    let setting = |cursor: &mut Cursor| {
        let name = cursor.identifier("a const or a param")?;
        Ok((name, assigned(cursor).map_err(|error| error.help("write `Machine(NAME = value)`"))?))
    };
    let settings = if cursor.eat("(") { cursor.list(")", setting)? } else { Vec::new() };
    Ok(Part { name, copies, definition, settings })
}

fn channel(cursor: &mut Cursor) -> Parsed<Channel> {
    let form = "write `channel name: capacity 2`, or `channel name[N]: capacity 2`";
    let Indexed { name, index: copies } =
        indexed(cursor, "the channel's name").map_err(|error| error.help(form))?;
    cursor.expect(":").map_err(|error| error.help(form))?;
    let (mut capacity, mut delay, mut given) = (None, None, Vec::new());
    loop {
        let option = cursor.peek(0).1;
        if !OPTIONS.contains(&option) {
            return Err(cursor.unexpected_keyword(&OPTIONS));
        } else if given.contains(&option) {
            return Err(cursor.source.error(cursor.span(), format!("`{option}` is given twice")));
        }
        given.push(option);
        cursor.advance();
        if option == "capacity" {
            capacity = Some(expr(cursor)?);
        } else if option == "delay" {
            let least = bound(cursor)?;
            cursor.expect("..=").map_err(|error| error.help("write `delay least..=most`"))?;
            delay = Some((least, bound(cursor)?));
        }
        if OPTIONS.iter().any(|option| cursor.at(option)) {
            return Err(cursor.unexpected("`,`"));
        } else if !cursor.eat(",") {
            break;
        }
    }
    let missing = || cursor.source.error(name.span, "this channel needs a capacity").help(form);
    let capacity = capacity.ok_or_else(missing)?;
    let [is_lossy, is_duplicating, is_reordering] =
        ["lossy", "duplicating", "reordering"].map(|option| given.contains(&option));
    Ok(Channel { name, copies, capacity, is_lossy, is_duplicating, is_reordering, delay })
}

fn wiring(cursor: &mut Cursor) -> Parsed<Wiring> {
    if cursor.eat("for") {
        return Ok(Wiring::For(range(cursor)?, cursor.braced(&["wire", "for"], wiring)?));
    }
    let start = cursor.expect("wire").map_err(|error| {
        error.help("`for` repeats only wires; a property of each copy goes in the part's machine")
    })?;
    let from = port(cursor)?;
    let binders = |cursor: &mut Cursor| cursor.list(")", |it| it.identifier("a name or `_`"));
    let binders = cursor.eat("(").then(|| binders(cursor)).transpose()?;
    let guard = cursor.eat("if").then(|| expr(cursor)).transpose()?;
    cursor
        .expect("->")
        .map_err(|error| error.help("write `wire a.output -> b.input via channel`"))?;
    let to = port(cursor)?;
    let args = cursor.eat("(").then(|| cursor.list(")", expr)).transpose()?;
    let via = cursor.eat("via").then(|| indexed(cursor, "a channel")).transpose()?;
    if cursor.at("if") {
        return Err(cursor.unexpected("the end of the wire").help("`if` goes before the arrow"));
    }
    let span = cursor.since(start);
    Ok(Wiring::Wire(Box::new(Wire { from, binders, guard, to, args, via, span })))
}

fn port(cursor: &mut Cursor) -> Parsed<Port> {
    let first = indexed(cursor, "a part or a message")?;
    if first.index.is_none() && !cursor.at(".") {
        return Ok(Port { part: None, message: first.name });
    }
    cursor.expect(".")?;
    Ok(Port { part: Some(first), message: cursor.name("a message")? })
}
