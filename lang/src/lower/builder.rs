//! The state of one lowering, and the small steps that all of it shares: slots, blocks and nodes.

use super::frames::Frame;
use super::layouts::TOO_LARGE;
use crate::defs::{FunctionId, Version};
use crate::event::Event;
use crate::hir::Body;
use crate::id::Table;
use crate::ir::graph::{Allocates, Block, BlockId, Graph, Node, NodeKind};
use crate::ir::*;
use crate::layout::{Payload, Shape};
use crate::source::Span;
use crate::types::{Builtin, Type};
use crate::{Name, Program};
use std::rc::Rc;

pub(super) struct Builder<'p> {
    pub program: &'p mut Program,
    pub version: Version,
    pub graph: Graph,
    /// Where nodes go. There is none just after a jump, and then they are dropped.
    pub current: Option<BlockId>,
    /// The first free slot.
    pub top: u16,
    pub frame_size: u16,
    pub scopes: Table<ScopeId, Scope>,
    pub scope: ScopeId,
    pub span: Span,
    /// The function whose body is being walked, and those that it is inlined into.
    pub frame: Frame,
    pub callers: Vec<Frame>,
    /// The size of all that has been inlined so far.
    pub inlined: u32,
    pub bodies: Vec<(FunctionId, Rc<Body>)>,
    /// Why this function cannot be compiled. The walk goes on, but what it builds is thrown away.
    pub failure: Option<(Span, String)>,
}

/// Slots that hold, or are to hold, a value of a concrete type.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub slot: u16,
    pub words: u16,
    pub ty: Type,
}

/// What is to become of an expression's value.
#[derive(Clone, Copy)]
pub(super) enum Dest {
    /// Slots that nothing else reads until they are whole, so they may be written piece by piece.
    Slot(u16),
    Discard,
    Return,
}

impl Value {
    pub const UNIT: Value = Value { slot: 0, words: 0, ty: Type::UNIT };

    pub fn src(self) -> Src {
        Src(self.slot)
    }

    pub fn dst(self) -> Dst {
        Dst(self.slot)
    }

    pub fn srcs(self) -> Srcs {
        Srcs { start: self.slot, len: self.words }
    }

    pub fn dsts(self) -> Dsts {
        Dsts { start: self.slot, len: self.words }
    }

    pub fn subject(self) -> Subject {
        let words = (self.slot..self.slot + self.words).map(Word::Slot).collect();
        Subject { ty: self.ty, words: SubjectWords::Scattered(words) }
    }
}

// Types and slots.
impl Builder<'_> {
    /// A type of the body being walked, made concrete.
    pub fn ty(&mut self, ty: Type) -> Type {
        self.program.types.substitute(ty, &self.frame.type_args)
    }

    pub fn builtin(&mut self, builtin: Builtin, args: &[Type]) -> Type {
        self.program.types.builtin(builtin, args)
    }

    pub fn is_builtin(&self, ty: Type, builtin: Builtin) -> bool {
        self.program.types.as_builtin(ty).is_some_and(|(found, _)| found == builtin)
    }

    pub fn words(&mut self, ty: Type) -> u16 {
        let layout = self.program.layout(ty);
        if layout.words == TOO_LARGE {
            self.fail(format!("`{}` is too large or too deeply nested to be a value", layout.name));
        }
        layout.words as u16
    }

    pub fn fail(&mut self, message: String) {
        let span = self.position().span;
        self.failure.get_or_insert((span, message));
    }

    pub fn reserve(&mut self, words: usize) -> u16 {
        let Ok(top) = u16::try_from(self.top as usize + words) else {
            self.fail("this function needs more than 65,535 words for its values".into());
            return 0;
        };
        self.frame_size = self.frame_size.max(top);
        std::mem::replace(&mut self.top, top)
    }

    pub fn value_at(&mut self, slot: u16, ty: Type) -> Value {
        let words = self.words(ty);
        Value { slot: slot.min(u16::MAX - words), words, ty }
    }

    pub fn temporary(&mut self, ty: Type) -> Value {
        let words = self.words(ty);
        Value { slot: self.reserve(words.into()), words, ty }
    }

    /// The offset and type of a field.
    pub fn field(&mut self, record: Type, index: u32) -> (u16, Type) {
        match &self.program.layout(record).shape {
            Shape::Struct(record) => {
                let field = &record.fields[index as usize];
                (field.offset as u16, field.ty)
            }
            _ => (0, Type::NEVER),
        }
    }

    pub fn field_of(&mut self, record: Value, index: u32) -> Value {
        let (offset, ty) = self.field(record.ty, index);
        self.value_at(record.slot + offset, ty)
    }

    /// One value in the payload of a case.
    pub fn payload_of(&mut self, choice: Value, case: u32, index: usize) -> Value {
        match &self.program.layout(choice.ty).shape {
            Shape::Enum(shape) => {
                let Payload { ty, offset } = shape.cases[case as usize].payload[index];
                self.value_at(choice.slot + offset as u16, ty)
            }
            _ => Value { ty: Type::NEVER, ..Value::UNIT },
        }
    }

    /// Lowers something at `span`, then forgets the slots and variables that it took.
    pub fn within<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (top, scope) = (self.top, self.scope);
        let result = self.at(span, lower);
        (self.top, self.scope) = (top, scope);
        result
    }

    pub fn at<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.span, span);
        let result = lower(self);
        self.span = outer;
        result
    }

    pub fn position(&self) -> Position {
        Position { span: self.frame.blame.unwrap_or(self.span), scope: self.scope }
    }
}

// Blocks.
impl Builder<'_> {
    pub fn label(&mut self) -> BlockId {
        self.graph.blocks.push(Block::default())
    }

    pub fn cold_label(&mut self) -> BlockId {
        self.graph.blocks.push(Block { cold: true, ..Block::default() })
    }

    /// Marks what follows as seldom run, as far as the next join.
    pub fn go_cold(&mut self) {
        let cold = self.cold_label();
        self.enter(cold);
    }

    /// Places `block` next, falling into it.
    pub fn enter(&mut self, block: BlockId) {
        self.jump(block);
        self.graph.order.push(block);
        self.current = Some(block);
    }

    pub fn jump(&mut self, to: BlockId) {
        if let Some(block) = self.current.take() {
            self.graph.blocks[block].next = Some(to);
        }
    }

    /// Goes to `yes` if the word passes the test against a constant, and on if not.
    pub fn jump_if(&mut self, value: Value, test: Test, constant: u64, yes: BlockId) {
        self.emit(Instr::BranchImm { test, a: value.src(), b: Imm(constant), to: yes.into() });
    }
}

// Nodes.
impl Builder<'_> {
    pub fn push(&mut self, kind: NodeKind) {
        let Some(block) = self.current else { return };
        let node = Node { kind, position: self.position() };
        let instr = node.instr();
        self.graph.blocks[block].nodes.push(node);
        if instr.is_some_and(|instr| !instr.falls_through()) {
            self.current = None;
        } else if instr.and_then(Instr::target).is_some() {
            let next = self.label();
            self.enter(next);
        }
    }

    /// An instruction that writes no reference.
    pub fn emit(&mut self, instr: Instr) {
        self.push(NodeKind::Instr { instr, references: Vec::new(), allocates: None });
    }

    /// An instruction whose result has type `ty`.
    pub fn write(&mut self, instr: Instr, ty: Type) {
        let references = self.references(ty);
        self.push(NodeKind::Instr { instr, references, allocates: None });
    }

    /// An instruction that may allocate, and whose result has type `ty`.
    pub fn allocate(&mut self, instr: Instr, ty: Type, allocates: Allocates) {
        let references = self.references(ty);
        self.push(NodeKind::Instr { instr, references, allocates: Some(allocates) });
    }

    pub fn references(&mut self, ty: Type) -> Vec<u16> {
        self.program.layout(ty).references.iter().map(|&offset| offset as u16).collect()
    }

    pub fn copy(&mut self, slot: u16, from: Value) {
        if from.words > 0 && slot != from.slot {
            let dst = Dsts { start: slot, len: from.words };
            self.write(Instr::Copy { dst, src: from.srcs() }, from.ty);
        }
    }

    pub fn constant(&mut self, slot: u16, value: u64) {
        self.emit(Instr::Const { dst: Dst(slot), value: Imm(value) });
    }

    pub fn literal(&mut self, out: Value, literal: Literal) {
        let literal = self.program.lowered.literals.intern(literal);
        self.write(Instr::Literal { dst: out.dsts(), literal }, out.ty);
    }

    /// Reads `out` from a heap object.
    pub fn load(&mut self, out: Value, object: Value, offset: u16) {
        if out.words > 0 {
            self.write(Instr::Load { dst: out.dsts(), object: object.src(), offset }, out.ty);
        }
    }

    pub fn fault(&mut self, message: &str) {
        if self.current.is_some() {
            self.go_cold();
            let message = self.program.lowered.literals.intern(Literal::Text(message.into()));
            self.emit(Instr::Fault { message });
        }
    }

    pub fn keep(&mut self, home: Home, words: u16) {
        if let Home::Slot(slot) = home {
            self.push(NodeKind::Keep(run(slot, words)));
        }
    }

    /// An event of the source, which hidden code does not have.
    pub fn site(&mut self, event: Event, subject: Option<Subject>, name: Option<Name>) {
        if self.frame.visibility != Visibility::Hidden {
            self.machine_site(event, subject, name);
        }
    }

    /// An event that happens whoever's code this is.
    pub fn machine_site(&mut self, event: Event, subject: Option<Subject>, name: Option<Name>) {
        self.push(NodeKind::Event { event, subject, name });
    }
}
