//! The names in protocols, programs and rewrite systems.

use super::ast::{Body, Clause, Item, OperationName, Stmt, StmtKind};
use crate::syntax::symbols::{Kind, SymbolId, Symbols};

impl Item {
    pub(in crate::syntax) fn declare(&self, own: SymbolId, symbols: &mut Symbols) {
        match &self.body {
            Body::Protocol(states) => {
                states.iter().for_each(|it| _ = symbols.declare(&it.name, Kind::State, Some(own)));
                for (operation, target) in states.iter().flat_map(|it| &it.moves) {
                    symbols.mention(operation, Kind::Action, Some(own));
                    symbols.refer(target, &[Kind::State], Some(own));
                }
            }
            Body::Program(all) => {
                all.iter().for_each(|it| _ = symbols.declare(&it.name, Kind::Proc, Some(own)))
            }
            Body::Prs(_) => {}
        }
    }

    pub(in crate::syntax) fn resolve(&self, own: SymbolId, symbols: &mut Symbols) {
        match &self.body {
            Body::Protocol(_) => {}
            Body::Program(all) => all.iter().for_each(|it| block(&it.body, own, symbols)),
            Body::Prs(clauses) => {
                for clause in clauses {
                    if let Clause::Rule { operation: Some(name), .. } = clause {
                        operation(name, symbols);
                    }
                }
            }
        }
    }
}

fn operation(OperationName { protocol, operation }: &OperationName, symbols: &mut Symbols) {
    if let protocol @ Some(_) = symbols.refer(protocol, &[Kind::Model], None) {
        symbols.refer(operation, &[Kind::Action], protocol);
    }
}

fn block(statements: &[Stmt], own: SymbolId, symbols: &mut Symbols) {
    for statement in statements {
        match &statement.kind {
            StmtKind::Operation(name) => operation(name, symbols),
            StmtKind::Call(name) => _ = symbols.refer(name, &[Kind::Proc], Some(own)),
            StmtKind::Return => {}
            StmtKind::Throw(name) => _ = symbols.mention(name, Kind::Type, Some(own)),
            StmtKind::Either(all) => all.iter().for_each(|it| block(it, own, symbols)),
            StmtKind::Loop(body) | StmtKind::Spawn(body) | StmtKind::Scope(body) => {
                block(body, own, symbols)
            }
            StmtKind::Try { body, catches, finally } => {
                for name in catches.iter().flat_map(|it| &it.exception) {
                    symbols.mention(name, Kind::Type, Some(own));
                }
                let others =
                    catches.iter().map(|it| &it.body).chain(finally.iter().map(|it| &it.1));
                [body].into_iter().chain(others).for_each(|it| block(it, own, symbols));
            }
        }
    }
}
