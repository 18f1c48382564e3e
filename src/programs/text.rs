//! Writes a rewrite system and its protocols as text that `check` reads again.

use super::combined::{Combined, RULE_SETS};
use crate::error::Result;
use crate::ids::IdVec;
use crate::model::program::{AtomId, Ending, Program, Protocol, Shape};
use crate::syntax::lexer::quoted;

/// The compiled system of a program, or its Combined Abstraction.
pub(crate) fn to_prs(program: &Program, abstraction: bool) -> Result<String> {
    let system = program.system()?;
    let mut text: String = program.protocols.iter().map(protocol).collect();
    text += &format!("prs {} {{\n", quoted(&program.name));
    let mut line = |line: String| text.extend(["    ", &line, "\n"]);
    let written = |atoms: &[String]| atoms.iter().map(|atom| quoted(atom)).collect::<IdVec<_, _>>();
    if abstraction {
        let combined = Combined::new(program, system)?;
        let atoms = written(&combined.atoms);
        line(format!("initial {}", atoms[combined.start]));
        combined.errors.iter().for_each(|&atom| line(format!("error {}", atoms[atom])));
        for (set, shapes) in RULE_SETS.iter().zip(&combined.rules) {
            line(format!("// {set}"));
            shapes.iter().for_each(|&shape| line(rule(shape, &atoms, program)));
        }
    } else {
        let atoms = written(&system.atom_names());
        line(format!("initial {}", atoms[system.start]));
        for (atom, ending) in system.atoms.ids().filter_map(|a| Some((a, system.endings.get(&a)?)))
        {
            let keyword = if *ending == Ending::Final { "final" } else { "error" };
            line(format!("{keyword} {}", atoms[atom]));
        }
        for each in system.rules.iter() {
            let origin = program.line(each).map(|line| format!(" // line {line}"));
            line(rule(each.shape, &atoms, program) + &origin.unwrap_or_default());
        }
    }
    Ok(text + "}\n")
}

fn rule(shape: Shape, atoms: &IdVec<AtomId, String>, program: &Program) -> String {
    let at = |atom: AtomId| &atoms[atom];
    match shape {
        Shape::Step { from, to, operation: Some(operation) } => {
            let protocol = &program.protocols[operation.protocol];
            let (protocol, operation) = (&protocol.name, &protocol.operations[operation.id]);
            format!("{} -[{}.{}]-> {}", at(from), quoted(protocol), quoted(operation), at(to))
        }
        Shape::Step { from, to, .. } => format!("{} -> {}", at(from), at(to)),
        Shape::Call { from, top, below } => format!("{} -> {} . {}", at(from), at(top), at(below)),
        Shape::Return { top, below, to } => format!("{} . {} -> {}", at(top), at(below), at(to)),
        Shape::Fork { from, left, right } => {
            format!("{} -> {} || {}", at(from), at(left), at(right))
        }
        Shape::Join { left, right, to } => format!("{} || {} -> {}", at(left), at(right), at(to)),
    }
}

fn protocol(protocol: &Protocol) -> String {
    let states = protocol.states.entries().map(|(id, state)| {
        let initial = if id == protocol.initial { "initial " } else { "" };
        let is_final = if state.is_final { "final " } else { "" };
        let moves = state.moves.iter().map(|&(operation, to)| {
            let (operation, to) = (&protocol.operations[operation], &protocol.states[to].name);
            format!(" {} -> {}", quoted(operation), quoted(to))
        });
        let moves = moves.collect::<Vec<_>>().join(";");
        format!("    {initial}{is_final}state {} {{{moves} }}\n", quoted(&state.name))
    });
    format!("protocol {} {{\n{}}}\n\n", quoted(&protocol.name), states.collect::<String>())
}
