//! Compiles a program to a process rewrite system.
//!
//! Each point of the code is an atom. A procedure or scope runs above an atom for its call site,
//! until it and its threads have become one *outcome*: `done`, `return` or an exception. Outcomes
//! unwind through rules `outcome . site -> point`, and threads meet in rules
//! `outcome || outcome -> outcome`.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::ast::{Block, Catch, Procedure, Stmt, StmtKind};
use super::names::{Names, Table};
use crate::ids::{IdVec, ids};
use crate::model::program::{AtomId, Ending, NameId, Note, Shape, System};
use crate::source::Span;
use crate::syntax::cursor::Name;

/// A `finally` block is compiled once for each way to enter it, so nesting them multiplies rules.
const MOST_RULES: usize = 10_000_000;

ids! {
    /// A procedure or a `scope`. The procedures come first, in the order of the file.
    FrameId,
    ContextId,
}

/// An abrupt way to leave a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Jump {
    Return,
    Throw(NameId),
}

/// The innermost construct around a statement that has a say in where its jumps go.
#[derive(Clone, Copy)]
struct Context<'f> {
    boundary: Boundary<'f>,
    /// The frame that waits for the threads spawned here.
    frame: FrameId,
    procedure: NameId,
}

#[derive(Clone, Copy)]
enum Boundary<'f> {
    /// The body of a procedure or a thread, where `return` is a normal end.
    Body,
    Scope,
    /// The catches, and the index of the first one's entry in `Compiler::handlers`.
    Try {
        catches: &'f [Catch],
        handlers: usize,
        outer: ContextId,
    },
    Finally {
        body: &'f Block,
        span: Span,
        outer: ContextId,
    },
}

#[derive(Default)]
struct Frame {
    entry: AtomId,
    /// The jumps that are known to leave it.
    jumps: IndexSet<Jump>,
    sites: Vec<(AtomId, ContextId)>,
}

struct Compiler<'f, 'n, 's> {
    system: System,
    names: &'n mut Names<'s>,
    procedures: Table<'f, FrameId>,
    exceptions: Table<'f, NameId>,
    frames: IdVec<FrameId, Frame>,
    contexts: IdVec<ContextId, Context<'f>>,
    handlers: Vec<AtomId>,
    done: AtomId,
    outcomes: IndexMap<Jump, AtomId>,
    jump_targets: FxHashMap<(ContextId, Jump), AtomId>,
    /// Jumps that arrive at a call site and have no rule there yet.
    unwinding: Vec<(Jump, AtomId, ContextId)>,
    spawns: bool,
}

pub(super) fn program(name: &Name, procedures: &[Procedure], names: &mut Names) -> System {
    let mut system = System { compiled: true, ..System::default() };
    let done = system.atoms.push(system.names.push("done".into()));
    system.endings.insert(done, Ending::Final);
    let mut compiler = Compiler {
        system,
        procedures: names.mistakes.declare("a procedure", procedures.iter().map(|p| &p.name)),
        names,
        exceptions: Table::default(),
        frames: IdVec::default(),
        contexts: IdVec::default(),
        handlers: Vec::new(),
        done,
        outcomes: IndexMap::new(),
        jump_targets: FxHashMap::default(),
        unwinding: Vec::new(),
        spawns: false,
    };
    compiler.procedures(procedures);
    match compiler.procedures.get("main") {
        Some(&main) => compiler.system.start = compiler.frames[main].entry,
        None => {
            let (message, help) = (format!("`{}` has no `main`", name.text), "add `proc main { }`");
            compiler.names.mistakes.add(name.span, message, Some(help));
        }
    }
    if compiler.is_full() {
        let message = format!("this compiles to more than the limit of {MOST_RULES} rules");
        let help = "move `finally` blocks that lie inside other `finally` blocks into procedures";
        compiler.names.mistakes.add(name.span, message, Some(help));
    }
    compiler.system
}

impl<'f> Compiler<'f, '_, '_> {
    fn is_full(&self) -> bool {
        self.system.rules.len() > MOST_RULES
    }

    fn procedures(&mut self, procedures: &'f [Procedure]) {
        for procedure in procedures {
            let entry = self.system.atoms.push(self.system.names.push(procedure.name.text.clone()));
            self.frames.push(Frame { entry, ..Frame::default() });
        }
        for (frame, procedure) in self.frames.ids().zip(procedures) {
            let from = self.frames[frame].entry;
            let name = self.system.atoms[from];
            let context = Context { boundary: Boundary::Body, frame, procedure: name };
            let context = self.contexts.push(context);
            let to = self.block(&procedure.body, context, self.done);
            self.system.add_quiet(Shape::Step { from, to, operation: None });
        }
        while let Some((jump, below, context)) = self.unwinding.pop().filter(|_| !self.is_full()) {
            let (top, to) = (self.outcome(jump), self.jump_target(context, jump));
            self.system.add_quiet(Shape::Return { top, below, to });
        }
        if self.spawns {
            self.joins();
        }
    }

    /// Any exception beats `return`, which beats `done`. Of two exceptions either one wins.
    fn joins(&mut self) {
        let done = self.done;
        self.system.add_quiet(Shape::Join { left: done, right: done, to: done });
        for (&jump, &left) in &self.outcomes {
            let beaten = self.outcomes.values().filter(|it| jump != Jump::Return || **it == left);
            let note =
                if let Jump::Throw(name) = jump { Note::Propagate(name) } else { Note::Quiet };
            for right in beaten.copied().chain([done]) {
                self.system.add(Shape::Join { left, right, to: left }, note, Span::default());
            }
            if self.is_full() {
                return;
            }
        }
    }

    fn point(&mut self, context: ContextId) -> AtomId {
        self.system.atoms.push(self.contexts[context].procedure)
    }

    fn inside(&mut self, outer: ContextId, boundary: Boundary<'f>) -> ContextId {
        self.contexts.push(Context { boundary, ..self.contexts[outer] })
    }

    /// A new point that goes on to `to`.
    fn step(&mut self, context: ContextId, to: AtomId, note: Note, span: Span) -> AtomId {
        let from = self.point(context);
        self.system.add(Shape::Step { from, to, operation: None }, note, span);
        from
    }

    /// The entry of a block that goes on to `next`.
    fn block(&mut self, block: &'f Block, context: ContextId, next: AtomId) -> AtomId {
        if self.is_full() {
            return next;
        }
        block.iter().rfold(next, |next, statement| self.statement(statement, context, next))
    }

    fn statement(&mut self, statement: &'f Stmt, context: ContextId, next: AtomId) -> AtomId {
        let Stmt { kind, span } = statement;
        match kind {
            StmtKind::Operation(name) => {
                let (from, operation) = (self.point(context), self.names.operation(name));
                self.system.add(Shape::Step { from, to: next, operation }, Note::Quiet, *span);
                from
            }
            StmtKind::Call(name) => {
                let lacks = || "there is no procedure".into();
                let callee = self.names.mistakes.look_up(&self.procedures, name, lacks);
                callee.map_or(next, |callee| {
                    let note = Note::Call(self.system.atoms[self.frames[callee].entry]);
                    self.call(callee, context, next, note, *span)
                })
            }
            StmtKind::Return => {
                let to = self.jump_target(context, Jump::Return);
                self.step(context, to, Note::Return, *span)
            }
            StmtKind::Throw(name) => {
                let known = self.exceptions.entry(&name.text);
                let exception = *known.or_insert_with(|| self.system.names.push(name.text.clone()));
                let to = self.jump_target(context, Jump::Throw(exception));
                self.step(context, to, Note::Throw(exception), *span)
            }
            StmtKind::Either(arms) => {
                let from = self.point(context);
                for arm in arms {
                    let to = self.block(arm, context, next);
                    self.system.add_quiet(Shape::Step { from, to, operation: None });
                }
                from
            }
            StmtKind::Loop(body) => {
                let from = self.step(context, next, Note::Quiet, *span);
                let to = self.block(body, context, from);
                self.system.add_quiet(Shape::Step { from, to, operation: None });
                from
            }
            StmtKind::Try { body, catches, finally } => {
                self.try_statement(body, catches, finally.as_ref(), context, next)
            }
            // No code follows a thread's own scope, so its threads can be its siblings.
            StmtKind::Spawn(body) => {
                let (from, thread) = (self.point(context), self.inside(context, Boundary::Body));
                let right = self.block(body, thread, self.done);
                self.system.add(Shape::Fork { from, left: next, right }, Note::Spawn, *span);
                self.spawns = true;
                from
            }
            StmtKind::Scope(body) => {
                let frame = self.frames.push(Frame::default());
                let inner = Context { boundary: Boundary::Scope, frame, ..self.contexts[context] };
                let inner = self.contexts.push(inner);
                self.frames[frame].entry = self.block(body, inner, self.done);
                self.call(frame, context, next, Note::Quiet, *span)
            }
        }
    }

    fn try_statement(
        &mut self,
        body: &'f Block,
        catches: &'f [Catch],
        finally: Option<&'f (Span, Block)>,
        mut outer: ContextId,
        mut next: AtomId,
    ) -> AtomId {
        if let Some((span, body)) = finally {
            next = self.block(body, outer, next);
            outer = self.inside(outer, Boundary::Finally { body, span: *span, outer });
        }
        let entries: Vec<_> = catches.iter().map(|c| self.block(&c.body, outer, next)).collect();
        let inner =
            self.inside(outer, Boundary::Try { catches, handlers: self.handlers.len(), outer });
        self.handlers.extend(entries);
        self.block(body, inner, next)
    }

    fn call(
        &mut self,
        callee: FrameId,
        at: ContextId,
        to: AtomId,
        note: Note,
        span: Span,
    ) -> AtomId {
        let (from, below) = (self.point(at), self.point(at));
        let frame = &mut self.frames[callee];
        self.system.add(Shape::Call { from, top: frame.entry, below }, note, span);
        self.system.add_quiet(Shape::Return { top: self.done, below, to });
        self.unwinding.extend(frame.jumps.iter().map(|&jump| (jump, below, at)));
        frame.sites.push((below, at));
        from
    }

    /// Where a jump from inside the context goes on.
    fn jump_target(&mut self, context: ContextId, jump: Jump) -> AtomId {
        if let Some(&known) = self.jump_targets.get(&(context, jump)) {
            return known;
        }
        let Context { boundary, frame, .. } = self.contexts[context];
        let atom = match (boundary, jump) {
            (Boundary::Body, Jump::Return) => self.done,
            (Boundary::Body | Boundary::Scope, _) => self.escape(frame, jump),
            (Boundary::Try { outer, .. }, Jump::Return) => self.jump_target(outer, jump),
            (Boundary::Try { catches, handlers, outer }, Jump::Throw(exception)) => {
                let thrown = &self.system.names[exception];
                let takes =
                    |c: &Catch| c.exception.as_ref().is_none_or(|name| name.text == *thrown);
                match catches.iter().position(takes) {
                    Some(index) => {
                        let (handler, span) =
                            (self.handlers[handlers + index], catches[index].span);
                        self.step(outer, handler, Note::Catch(exception), span)
                    }
                    None => self.jump_target(outer, jump),
                }
            }
            // A copy of the block remembers the jump. The stack could not, because threads that
            // the block spawns belong to the frame around it.
            (Boundary::Finally { body, span, outer }, _) => {
                let afterwards = self.jump_target(outer, jump);
                let entry = self.block(body, outer, afterwards);
                self.step(outer, entry, Note::Finally, span)
            }
        };
        self.jump_targets.insert((context, jump), atom);
        atom
    }

    fn escape(&mut self, frame: FrameId, jump: Jump) -> AtomId {
        let Frame { jumps, sites, .. } = &mut self.frames[frame];
        if jumps.insert(jump) {
            self.unwinding.extend(sites.iter().map(|&(below, context)| (jump, below, context)));
        }
        self.outcome(jump)
    }

    fn outcome(&mut self, jump: Jump) -> AtomId {
        *self.outcomes.entry(jump).or_insert_with(|| match jump {
            Jump::Return => self.system.atoms.push(self.system.names.push("return".into())),
            Jump::Throw(name) => {
                let atom = self.system.atoms.push(name);
                self.system.endings.insert(atom, Ending::Uncaught(name));
                atom
            }
        })
    }
}
