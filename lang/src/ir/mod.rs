//! Typed register code, and the tables that let a debugger see the source through it.
//!
//! A frame is a row of word-sized slots. The parameters come first; a closure or a method called
//! through `dyn` takes its object as one more word after them, and loads its captures or `self`
//! from it. A `var` parameter is one word: an offset into the task's stack.
//!
//! Invariants:
//! - Events cost nothing, because they are not instructions. A [`Site`] hangs before an
//!   instruction or on the edge between two, and every optimisation keeps the sites in order.
//! - At every site and call, each variable in scope holds its whole value where its [`Variable`]
//!   says. A write to a variable that is in scope is a single instruction.
//! - Nothing is assumed of a variable across a call or a `Statement` site of user code, where a
//!   debugger may change it.

mod ahead;
pub(crate) mod graph;
mod instr;
mod listing;
mod operand;
mod references;
mod verify;

pub use ahead::Point;
pub use instr::*;
pub use operand::Operand;
pub(crate) use operand::{masks, run};
pub(crate) use references::StackMaps;

use crate::Name;
use crate::defs::{FunctionId, Version};
use crate::event::Event;
use crate::hir::LambdaId;
use crate::id::Table;
use crate::source::Span;
use crate::types::Type;

crate::ids! {
    /// A [`Routine`] at particular type arguments: what a call names.
    InstanceId;
    /// A function or a closure as the source has it, whatever its type arguments.
    RoutineId;
    /// A node of [`Code::scopes`].
    ScopeId;
    LiteralId;
    TemplateId;
    NativeId;
}

/// A function, or one closure in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Routine {
    pub function: FunctionId,
    /// A lambda of the body that the function has at this version.
    pub lambda: Option<(Version, LambdaId)>,
    /// The default argument of the parameter at this index. It takes the parameters before that.
    pub default: Option<usize>,
    /// `module.name`, `module.Type.method` or `module.name.<closure>`.
    pub name: Name,
    pub visibility: Visibility,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Visibility {
    User,
    /// A frame like any other, which stepping passes over unless asked.
    Library,
    /// Never a stop, never a frame: what it does is blamed on its caller.
    Hidden,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub routine: RoutineId,
    pub type_args: Vec<Type>,
    /// Whether `self` arrives in a box, after the other parameters.
    pub boxed_self: bool,
}

/// The instructions of one instance, at one version of the program.
pub struct Code {
    pub instance: InstanceId,
    /// The version that it was compiled for. It serves every other at which its text is the same.
    pub version: Version,
    pub instrs: Vec<Instr>,
    /// One for each instruction.
    pub positions: Vec<Position>,
    /// Sorted by `pc`; those on edges come first, and each run is in the order it happens.
    pub sites: Vec<Site>,
    pub scopes: Table<ScopeId, Scope>,
    /// The number of slots, the arguments of its calls included.
    pub frame_size: u32,
    /// Bit `i` is set if parameter `i` is `var`.
    pub var_params: u32,
    pub result: Type,
    pub(crate) maps: StackMaps,
}

impl Code {
    /// The variable that a scope declares, if it is of that kind.
    pub fn variable(&self, scope: ScopeId) -> Option<&Variable> {
        match &self.scopes.get(scope)?.kind {
            ScopeKind::Variable { variable, .. } => Some(variable),
            ScopeKind::Frame { .. } => None,
        }
    }

    /// A scope and all those around it, through every inlined call.
    pub fn scopes_around(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&inner| match self.scopes[inner].kind {
            ScopeKind::Variable { outer, .. } => Some(outer),
            ScopeKind::Frame { call, .. } => call.map(|call| call.scope),
        })
    }
}

/// Where in the source something is, and what can be seen from there. Inlined hidden code has the
/// position of the call that it came from.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub span: Span,
    pub scope: ScopeId,
}

/// A link in the chain of what is in scope, innermost first, through every inlined call.
#[derive(Clone)]
pub struct Scope {
    pub kind: ScopeKind,
    /// The innermost [`ScopeKind::Frame`] at or above this node.
    pub frame: ScopeId,
    /// How many frames that are not hidden this chain has.
    pub depth: u16,
}

#[derive(Clone)]
pub enum ScopeKind {
    /// An activation: this code's own, or one that was inlined at `call`.
    Frame {
        instance: InstanceId,
        version: Version,
        call: Option<Position>,
    },
    Variable {
        variable: Variable,
        outer: ScopeId,
    },
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub ty: Type,
    pub home: Home,
    pub role: Role,
    /// Where it is declared.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Parameter,
    Capture,
    Local,
}

/// Where a variable, or a field of one, starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Slot(u16),
    /// `offset` words past the stack offset that slot `address` holds.
    Via {
        address: u16,
        offset: u16,
    },
}

/// A place in the code where an event happens.
#[derive(Clone, Debug)]
pub struct Site {
    /// The event happens just before this instruction...
    pub pc: u32,
    /// ...and, if this is set, only when control comes straight from that one, which is never a call.
    pub from: Option<u32>,
    pub position: Position,
    pub kind: SiteKind,
}

#[derive(Clone, Debug)]
pub enum SiteKind {
    /// `name` is that of the builtin, host operation or variable concerned. An `Allocation` is the
    /// first site on the edge out of an instruction that may allocate, and happens only if it did.
    /// An `ErrMade` with a name has the whole `Result` of that native, and happens only if it is an `Err`.
    Event { event: Event, subject: Option<Subject>, name: Option<Name> },
    /// The start of an inlined call. Once `callee` has been edited, control goes from here to
    /// instruction `to`, which makes a real call and joins the code after the inlined body.
    Detour { callee: FunctionId, to: u32 },
}

/// The value that an event concerns.
#[derive(Clone, Debug)]
pub struct Subject {
    pub ty: Type,
    pub words: SubjectWords,
}

#[derive(Clone, Debug)]
pub enum SubjectWords {
    /// In a variable. Bindings and assignments always are.
    At(Home),
    /// Word by word, wherever the optimiser left each. After a vector comes the index that was written.
    Scattered(Vec<Word>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Slot(u16),
    Constant(u64),
}

/// A value that the machine builds once, outside the collected heap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    Text(Name),
    /// A closure that captures nothing, or a function as a value.
    Function(InstanceId),
    /// The words of all the elements, in order.
    Array {
        element: Type,
        length: u32,
        parts: Vec<LiteralPart>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LiteralPart {
    Word(u64),
    /// All the words of another literal.
    Literal(LiteralId),
}

/// The parts of an interpolated string.
pub type Template = Vec<Piece>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Text(Name),
    /// The rendering of the next operand.
    Value(Type),
}

/// A library function without a body, at particular types. The VM binds it by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Native {
    /// `String.trim` or `equal` for the prelude; elsewhere with its module, as `files.Reader.close`.
    pub name: Name,
    /// Whether it was declared by a host module, and so passes the host seam.
    pub is_host: bool,
    pub type_args: Vec<Type>,
    /// A `var` parameter is passed as its stack offset, and listed as `Int`.
    pub params: Vec<Type>,
    pub result: Type,
}
