//! Recursive descent over the items of a file and the members of a machine.

mod expressions;
pub(crate) mod keywords;
mod networks;
mod statements;

use expressions::{assigned, timer, ty, typed};
pub(super) use expressions::{expr, interval};
use keywords::{ITEMS, MEMBERS, STATE_MEMBERS};

use super::ast::{
    self, Def, Invariant, Member, Proc, Signature, StateMember, Transition, Trigger, Type,
    TypeBody, TypeDef,
};
use super::cursor::{Cursor, Name};
use super::item::Item;
use super::lexer::Token;
use super::{interface, program};
use crate::error::Parsed;
use crate::source::Span;

pub(super) fn file(cursor: &mut Cursor) -> Vec<(Item, Span)> {
    let mut items = cursor.items(&ITEMS, placed(item));
    while !cursor.at_end() {
        let brace = cursor.advance();
        cursor.errors.push(cursor.source.error(brace, "this `}` closes nothing"));
        items.extend(cursor.items(&ITEMS, placed(item)));
    }
    items
}

/// The parser, which also says where it read.
fn placed<T>(parse: fn(&mut Cursor) -> Parsed<T>) -> impl Fn(&mut Cursor) -> Parsed<(T, Span)> {
    move |cursor| {
        let start = cursor.span();
        Ok((parse(cursor)?, cursor.since(start)))
    }
}

fn type_def(cursor: &mut Cursor) -> Parsed<TypeDef> {
    let is_struct = cursor.at("struct");
    cursor.advance();
    let name = cursor.identifier("the type's name")?;
    cursor.expect(if is_struct { "{" } else { "=" })?;
    let body = if is_struct {
        TypeBody::Struct(cursor.list("}", typed)?)
    } else {
        TypeBody::Alias(ty(cursor)?)
    };
    Ok(TypeDef { name, body })
}

fn item(cursor: &mut Cursor) -> Parsed<Item> {
    if cursor.at("interface") {
        interface::item(cursor).map(Item::Interface)
    } else if program::KEYWORDS.iter().any(|keyword| cursor.at(keyword)) {
        program::item(cursor).map(Item::Program)
    } else if cursor.eat("const") {
        Ok(Item::Const(cursor.identifier("the constant's name")?, assigned(cursor)?))
    } else if cursor.eat("enum") {
        let name = cursor.identifier("the enum's name")?;
        cursor.expect("{")?;
        Ok(Item::Enum(name, cursor.list("}", |cursor| cursor.identifier("an enum value"))?))
    } else if cursor.eat("def") {
        def(cursor).map(Item::Def)
    } else if cursor.at("struct") || cursor.at("type") {
        type_def(cursor).map(Item::Type)
    } else if cursor.eat("machine") {
        Ok(Item::Machine(
            cursor.name("the machine's name")?,
            cursor.braced(&MEMBERS, placed(member))?,
        ))
    } else if cursor.eat("system") {
        let name = cursor.name("the system's name")?;
        if cursor.at("{") {
            return Ok(Item::Network(
                name,
                cursor.braced(
                    &networks::MEMBERS,
                    placed(|cursor| networks::member(cursor, member)),
                )?,
            ));
        } else if !cursor.eat("=") {
            return Err(cursor.unexpected("`{` or `=`"));
        }
        Ok(Item::System(name, cursor.separated("->", |cursor| cursor.name("a machine"))?))
    } else {
        Err(cursor.unexpected_keyword(&ITEMS))
    }
}

fn fields(cursor: &mut Cursor) -> Parsed<Vec<(Name, Type)>> {
    if cursor.eat("(") { cursor.list(")", typed) } else { Ok(Vec::new()) }
}

fn def(cursor: &mut Cursor) -> Parsed<Def> {
    let name = cursor.identifier("the definition's name")?;
    Ok(Def { name, params: fields(cursor)?, body: assigned(cursor)? })
}

fn signature(cursor: &mut Cursor) -> Parsed<Signature> {
    let name = cursor.name("a message's name")?;
    Ok(Signature { name, fields: fields(cursor)?, periodic: cursor.eat("periodic") })
}

fn member(cursor: &mut Cursor) -> Parsed<Member> {
    let start = cursor.span();
    let state = |cursor: &mut Cursor| cursor.name("a state");
    if cursor.eat("param") {
        let (name, ty) = typed(cursor)?;
        Ok(Member::Param(name, ty, cursor.eat("where").then(|| expr(cursor)).transpose()?))
    } else if cursor.eat("input") {
        cursor.separated(",", signature).map(Member::Inputs)
    } else if cursor.eat("output") {
        cursor.separated(",", signature).map(Member::Outputs)
    } else if cursor.eat("var") {
        let (name, ty) = typed(cursor)?;
        cursor.expect("=").map_err(|error| error.help("a variable needs an initial value"))?;
        Ok(Member::Var(name, ty, expr(cursor)?))
    } else if cursor.eat("timer") {
        cursor.separated(",", timer).map(Member::Timers)
    } else if cursor.eat("const") {
        Ok(Member::Const(cursor.identifier("the constant's name")?, assigned(cursor)?))
    } else if cursor.eat("def") {
        def(cursor).map(Member::Def)
    } else if cursor.at("struct") || cursor.at("type") {
        type_def(cursor).map(Member::Type)
    } else if cursor.eat("proc") {
        let name = cursor.identifier("the proc's name")?;
        Ok(Member::Proc(Proc { name, params: fields(cursor)?, body: statements::block(cursor)? }))
    } else if cursor.eat("init") {
        Ok(Member::Init(start, statements::block(cursor)?))
    } else if begins_state(cursor) {
        self::state(cursor).map(Member::State)
    } else if cursor.eat("in") {
        let except = cursor.eat("*");
        let listed = !except || cursor.eat("except");
        let states = if listed { cursor.separated(",", state)? } else { Vec::new() };
        Ok(Member::Shared { states, except, members: state_members(cursor)? })
    } else if cursor.at("invariant") {
        invariant(cursor).map(Member::Invariant)
    } else if cursor.at("reachable") || cursor.at("response") {
        progress(cursor).map(|it| Member::Progress(Box::new(it)))
    } else if STATE_MEMBERS.iter().any(|keyword| cursor.at(keyword)) {
        Err(cursor.unexpected("a declaration").help("transitions belong inside a `state`"))
    } else {
        Err(cursor.unexpected_keyword(&MEMBERS))
    }
}

fn invariant(cursor: &mut Cursor) -> Parsed<Invariant> {
    let start = cursor.expect("invariant")?;
    let name = cursor.name("the invariant's name")?;
    cursor.expect(":").map_err(|error| error.help("write `invariant name: condition`"))?;
    Ok(Invariant { name, condition: expr(cursor)?, span: cursor.since(start) })
}

fn progress(cursor: &mut Cursor) -> Parsed<ast::Progress> {
    let (is_response, start) = (cursor.at("response"), cursor.advance());
    let form = match is_response {
        true => "write `response name: premise ~> goal`",
        false => "write `reachable name: condition`",
    };
    let name = cursor.name("the property's name")?;
    cursor.expect(":").map_err(|error| error.help(form))?;
    let (condition, mut response) = (expr(cursor)?, None);
    if is_response {
        cursor.expect("~>").map_err(|error| error.help(form))?;
        response = Some((expr(cursor)?, cursor.eat("within").then(|| expr(cursor)).transpose()?));
    }
    Ok(ast::Progress { name, condition, response, span: cursor.since(start) })
}

fn begins_state(cursor: &Cursor) -> bool {
    ["initial", "final", "parallel", "state"].iter().any(|word| cursor.at(word))
}

fn state(cursor: &mut Cursor) -> Parsed<ast::State> {
    let mut marks = [("initial", false), ("final", false), ("parallel", false)];
    while let Some(mark) = marks.iter_mut().find(|it| !it.1 && cursor.at(it.0)) {
        mark.1 = cursor.eat(mark.0);
    }
    cursor.expect("state")?;
    let [initial, is_final, is_parallel] = marks.map(|it| it.1);
    let name = cursor.name("a state")?;
    Ok(ast::State { name, initial, is_final, is_parallel, members: state_members(cursor)? })
}

fn state_members(cursor: &mut Cursor) -> Parsed<Vec<StateMember>> {
    cursor.braced(&STATE_MEMBERS, |cursor| {
        if cursor.at("invariant") {
            invariant(cursor).map(StateMember::Invariant)
        } else if begins_state(cursor) {
            state(cursor).map(StateMember::State)
        } else if cursor.at("entry") || cursor.at("exit") {
            let member = if cursor.at("entry") { StateMember::Entry } else { StateMember::Exit };
            let start = cursor.advance();
            Ok(member(statements::block(cursor)?, cursor.since(start)))
        } else if cursor.eat("defer") {
            cursor.separated(",", |cursor| cursor.name("an input")).map(StateMember::Defer)
        } else if cursor.at("reachable") || cursor.at("response") {
            let help = "it belongs outside the states, where `is Name` tests the state";
            Err(cursor.unexpected("a transition").help(help))
        } else if cursor.eat("for") {
            Ok(StateMember::For(expressions::range(cursor)?, state_members(cursor)?))
        } else {
            transition(cursor).map(|transition| StateMember::Transition(Box::new(transition)))
        }
    })
}

fn transition(cursor: &mut Cursor) -> Parsed<Transition> {
    let start = cursor.span();
    let may = cursor.eat("may");
    let trigger = if cursor.eat("on") {
        let name = cursor.name("an input")?;
        let binders = |cursor: &mut Cursor| cursor.list(")", |c| c.identifier("a name or `_`"));
        Trigger::On(name, cursor.eat("(").then(|| binders(cursor)).transpose()?)
    } else if cursor.eat("otherwise") {
        Trigger::Otherwise
    } else if cursor.eat("after") {
        Trigger::After(expressions::deadline(cursor)?)
    } else if cursor.eat("action") {
        Trigger::Action(cursor.name("the action's name")?, fields(cursor)?)
    } else if cursor.eat("expiry") {
        Trigger::Expiry(timer(cursor)?)
    } else {
        return Err(cursor.unexpected_keyword(&STATE_MEMBERS));
    };
    let at = cursor.eat("at").then(|| interval(cursor)).transpose()?;
    let every = cursor.eat("every").then(|| interval(cursor)).transpose()?;
    let guard = cursor.eat("if").then(|| expr(cursor)).transpose()?;
    let fallback = guard.is_none()
        && !matches!(trigger, Trigger::Otherwise | Trigger::Action(..))
        && cursor.eat("else");
    let has_arrow = cursor.eat("->");
    let history = has_arrow.then(|| history(cursor)).flatten();
    let target = has_arrow.then(|| cursor.name("a state")).transpose()?;
    let span = cursor.since(start);
    if cursor.at("=") {
        return Err(cursor.unexpected("`->` or a block").help("`==` compares"));
    }
    let body = if cursor.at("{") { statements::block(cursor)? } else { Vec::new() };
    Ok(Transition { trigger, at, every, guard, fallback, may, target, history, body, span })
}

/// Takes `history` or `deep history`, unless that is the name of a state, and says which it was.
fn history(cursor: &mut Cursor) -> Option<bool> {
    let is_deep = cursor.at("deep");
    let (word, name) = (cursor.peek(usize::from(is_deep)), cursor.peek(usize::from(is_deep) + 1));
    let is_name = name.0 == Token::Quoted || name.0 == Token::Name && !keywords::is_keyword(name.1);
    (word.1 == "history" && is_name).then(|| {
        cursor.eat("deep");
        cursor.advance();
        is_deep
    })
}
