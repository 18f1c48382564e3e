//! The names in statements, expressions and types.

use crate::syntax::ast::{Def, Expr, ExprKind, Indexed, Interval, Range, Stmt, StmtKind, Type};
use crate::syntax::cursor::Name;
use crate::syntax::symbols::{Kind, SymbolId, Symbols};

pub(super) struct Resolver {
    pub symbols: Symbols,
    pub model: Option<SymbolId>,
    /// Innermost last.
    locals: Vec<SymbolId>,
}

impl Resolver {
    pub fn new(symbols: Symbols) -> Self {
        Self { symbols, model: None, locals: Vec::new() }
    }

    pub fn scoped(&mut self, resolve: impl FnOnce(&mut Self)) {
        let depth = self.locals.len();
        resolve(self);
        let until = self.symbols.uses.last().map_or(0, |it| it.0.range().end);
        self.locals.drain(depth..).for_each(|id| self.symbols.all[id].until = until);
    }

    pub fn bind(&mut self, name: &Name) {
        if name.text != "_" {
            self.locals.push(self.symbols.declare(name, Kind::Local, self.model));
        }
    }

    pub fn bind_if_new(&mut self, index: &Expr) {
        match &index.kind {
            ExprKind::Name(name) if self.value(name).is_none() => self.bind(name),
            ExprKind::Name(_) => {}
            _ => self.exprs([index]),
        }
    }

    /// A name of this model, or else of the file.
    pub fn refer(&mut self, name: &Name, kinds: &[Kind]) -> Option<SymbolId> {
        self.refer_in(name, kinds, self.model)
    }

    pub fn refer_in(
        &mut self,
        name: &Name,
        kinds: &[Kind],
        model: Option<SymbolId>,
    ) -> Option<SymbolId> {
        let mut places = kinds.iter().flat_map(|kind| [(*kind, model), (*kind, None)]);
        places.find_map(|(kind, owner)| self.symbols.refer(name, &[kind], owner))
    }

    fn value(&mut self, name: &Name) -> Option<SymbolId> {
        let local =
            self.locals.iter().copied().rfind(|id| self.symbols.all[*id].name.text == name.text);
        self.symbols.uses.extend(local.map(|id| (name.span, id)));
        local.or_else(|| self.refer(name, &Kind::VALUES))
    }

    pub fn params(&mut self, params: &[(Name, Type)]) {
        for (name, ty) in params {
            self.ty(ty);
            self.bind(name);
        }
    }

    pub fn def(&mut self, def: &Def) {
        self.scoped(|own| {
            own.params(&def.params);
            own.exprs([&def.body]);
        });
    }

    pub fn range(&mut self, Range { name, low, high, .. }: &Range) {
        self.exprs([low].into_iter().chain(high));
        self.bind(name);
    }

    pub fn interval(&mut self, Interval { low, high, .. }: &Interval) {
        self.exprs([low].into_iter().chain(high));
    }

    pub fn ty(&mut self, ty: &Type) {
        match ty {
            Type::Named(name) => _ = self.refer(name, &[Kind::Type]),
            Type::Range(low, high) => self.exprs([&**low, &**high]),
            Type::Optional(inner, _) => self.ty(inner),
            Type::Array(item, size) | Type::List(item, size) => {
                self.ty(item);
                self.exprs([&**size]);
            }
            Type::Map(key, value, size) => {
                [key, value].into_iter().for_each(|it| self.ty(it));
                self.exprs([&**size]);
            }
        }
    }

    pub fn block(&mut self, statements: &[Stmt]) {
        self.scoped(|own| statements.iter().for_each(|it| own.statement(it)));
    }

    fn statement(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Assign(place, _, value) => self.exprs([place, value]),
            StmtKind::Let(name, ty, value) | StmtKind::Var(name, ty, value) => {
                ty.iter().for_each(|it| self.ty(it));
                self.exprs([value]);
                self.bind(name);
            }
            StmtKind::Emit(output, args, period) => {
                self.refer(output, &[Kind::Output]);
                self.exprs(args.iter().chain(period));
            }
            StmtKind::If(condition, then, otherwise) => {
                self.exprs([condition]);
                [then, otherwise].into_iter().for_each(|it| self.block(it));
            }
            StmtKind::For(range, body) => self.scoped(|own| {
                own.range(range);
                own.block(body);
            }),
            StmtKind::Assert(condition) => self.exprs([condition]),
            StmtKind::Start(Indexed { name, index }, time) => {
                self.refer(name, &[Kind::Timer]);
                self.exprs(index.iter().chain([time]));
            }
            StmtKind::Stop(Indexed { name, index }) => {
                self.refer(name, &[Kind::Timer]);
                self.exprs(index);
            }
            StmtKind::Call(name, args) => {
                self.refer(name, &[Kind::Proc]);
                self.exprs(args);
            }
            StmtKind::Method(place, _, args) => self.exprs([place].into_iter().chain(args)),
            StmtKind::Choose(name, ty, condition) => {
                self.ty(ty);
                self.bind(name);
                self.exprs(condition);
            }
            StmtKind::Either(blocks) => blocks.iter().for_each(|it| self.block(it)),
            StmtKind::Unordered(body) => self.block(body),
        }
    }

    pub fn exprs<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>) {
        all.into_iter().for_each(|it| _ = self.expr(it));
    }

    /// If the expression names a part, this gives its model.
    fn expr(&mut self, expr: &Expr) -> Option<SymbolId> {
        let mut named = None;
        match &expr.kind {
            ExprKind::Integer(_) | ExprKind::Decimal(_) | ExprKind::Text(_) => {}
            ExprKind::Name(name) => named = self.value(name),
            ExprKind::Field(whole, name) => {
                named = match self.expr(whole) {
                    None => self.symbols.refer(name, &[Kind::Field], None),
                    model => self.symbols.refer(name, &Kind::VALUES, model),
                }
            }
            ExprKind::Is(part, state) => {
                let model = part.as_ref().map_or(self.model, |it| self.expr(it));
                self.refer_in(state, &[Kind::State], model);
            }
            ExprKind::Struct(name, fields) => {
                self.refer(name, &[Kind::Type]);
                for (field, value) in fields {
                    self.symbols.refer(field, &[Kind::Field], None);
                    self.expr(value);
                }
            }
            ExprKind::Call(name, args) => {
                match (self.refer(name, &[Kind::Def]), &*name.text, &args[..]) {
                    (None, "remaining", [Expr { kind: ExprKind::Name(timer), .. }]) => {
                        _ = self.refer(timer, &[Kind::Timer])
                    }
                    _ => self.exprs(args),
                }
            }
            ExprKind::Index(array, index) => {
                let model = self.expr(array);
                self.expr(index);
                return model;
            }
            ExprKind::Bits(first, rest) => {
                self.exprs([&**first].into_iter().chain(rest.iter().map(|it| &it.1)))
            }
            ExprKind::Chain(first, rest) => {
                self.exprs([&**first].into_iter().chain(rest.iter().map(|it| &it.1)))
            }
            ExprKind::List(items) => self.exprs(items),
            ExprKind::Not(inner) | ExprKind::Neg(inner) => self.exprs([&**inner]),
            ExprKind::If(condition, then, otherwise) => {
                self.exprs([&**condition, &**then, &**otherwise])
            }
            ExprKind::Between(low, high) => self.exprs([&**low, &**high]),
            ExprKind::Fold(_, range, body) => self.scoped(|own| {
                own.range(range);
                own.expr(body);
            }),
        }
        self.symbols.definitions.get(&named?).copied()
    }
}
