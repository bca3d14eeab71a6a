//! A machine's own copy of the code that it has run, which its watcher may patch with traps.
//!
//! An instance is compiled and loaded at its first call. Invariant: loaded code is never freed or
//! moved, so the return addresses in stacks and checkpoints stay good through edits and rewinds.

mod instruction;

pub(crate) use instruction::{Exit, Handler, Handlers, Instruction};

use crate::heap::Heap;
use crate::layouts::Layouts;
use cove_lang::defs::{FunctionId, Version};
use cove_lang::ir::{Code, InstanceId, Instr, Literal, LiteralId, LiteralPart, Piece, TemplateId};
use cove_lang::layout::Layout;
use cove_lang::types::Type;
use cove_lang::{Name, Program};
use hashbrown::HashMap;
use std::cell::{RefCell, UnsafeCell};
use std::rc::Rc;

pub(crate) struct CodeTable {
    program: Rc<RefCell<Program>>,
    pub handlers: &'static Handlers,
    /// The version of the program that new calls run.
    version: Version,
    /// In the order of their instructions' ids.
    pub loaded: Vec<Loaded>,
    /// By instruction id, an index into `loaded`.
    owners: Vec<u32>,
    by_identity: HashMap<*const Code, u32>,
    /// Covers every instance that loaded code or a live closure names.
    entries: Vec<Entry>,
    /// By method, then by the type in the box.
    implementations: Vec<Vec<Option<InstanceId>>>,
    literals: Vec<[u64; 2]>,
    templates: Vec<Vec<Format>>,
    /// The most instructions in any one function.
    pub longest: usize,
}

/// The code of one function.
pub(crate) struct Loaded {
    pub code: Rc<Code>,
    instructions: Box<[UnsafeCell<Instruction>]>,
    traps: Box<[std::cell::Cell<Option<Trap>>]>,
    pub first_id: u32,
    stack_maps: RefCell<HashMap<Arrival, Rc<[u16]>>>,
}

/// One piece of a template, ready to use.
pub(crate) enum Format {
    Text(Name),
    Value(Rc<Layout>),
}

/// What an armed instruction does before it runs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trap {
    Raise,
    /// The same, but quicker if all there is to do is count it.
    Count,
    /// The same, but quicker if it is armed for a write that turns out to concern nobody.
    FilterWrites,
}

/// An instruction, and the one before it if that is known.
type Arrival = (u32, Option<u32>);

/// What a call needs to know of its callee.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub first: *const Instruction,
    pub frame_size: u32,
    pub var_params: u32,
}

const NOT_LOADED: Entry = Entry { first: std::ptr::null(), frame_size: u32::MAX, var_params: 0 };

impl Loaded {
    pub fn instruction(&self, pc: u32) -> *const Instruction {
        self.instructions[pc as usize].get()
    }

    /// See [`Code::references`].
    pub fn references(&self, pc: u32, from: Option<u32>) -> Rc<[u16]> {
        let mut known = self.stack_maps.borrow_mut();
        known.entry((pc, from)).or_insert_with(|| self.code.references(pc, from).into()).clone()
    }
}

impl Handlers {
    /// A handler never runs on into an instruction that has a trap.
    fn choose(
        &self,
        instrs: &[Instr],
        pc: usize,
        trap_at: impl Fn(usize) -> Option<Trap>,
    ) -> Handler {
        let run = (pc..instrs.len()).take(self.longest_run).take_while(|&pc| trap_at(pc).is_none());
        match trap_at(pc) {
            Some(Trap::Raise) => self.trap,
            Some(Trap::Count) => self.count,
            Some(Trap::FilterWrites) => self.filter_writes,
            None => (self.for_run)(&instrs[pc..][..run.count()]),
        }
    }
}

impl CodeTable {
    pub fn new(program: &Rc<RefCell<Program>>, handlers: &'static Handlers) -> CodeTable {
        CodeTable {
            program: program.clone(),
            handlers,
            version: program.borrow().version(),
            loaded: Vec::new(),
            owners: Vec::new(),
            by_identity: HashMap::new(),
            entries: Vec::new(),
            implementations: Vec::new(),
            literals: Vec::new(),
            templates: Vec::new(),
            longest: 0,
        }
    }

    /// Which loaded code an instruction belongs to, and its index there.
    #[inline]
    pub fn locate(&self, id: u32) -> (u32, u32) {
        let owner = self.owners[id as usize];
        (owner, id - self.loaded[owner as usize].first_id)
    }

    /// The loaded code with this index, as the compiler gave it.
    #[inline]
    pub fn compiled(&self, index: u32) -> &Code {
        &self.loaded[index as usize].code
    }

    pub fn compiled_at(&self, entry: Entry) -> &Code {
        self.compiled(self.locate(Instruction::at(entry.first).id).0)
    }

    /// Sets or lifts the trap on an instruction.
    pub fn set_trap(&self, id: u32, trap: Option<Trap>) {
        let (index, pc) = self.locate(id);
        let (loaded, pc) = (&self.loaded[index as usize], pc as usize);
        if loaded.traps[pc].replace(trap) != trap {
            for pc in pc.saturating_sub(self.handlers.longest_run - 1)..=pc {
                let handler =
                    self.handlers.choose(&loaded.code.instrs, pc, |pc| loaded.traps[pc].get());
                // SAFETY: only the dispatch loop reads a handler, and it keeps no reference to one.
                unsafe { (*loaded.instructions[pc].get()).handler = handler }
            }
        }
    }

    // Loading makes room in these tables for all that the code names, so they need no checks.

    #[inline(always)]
    pub fn entry(&self, instance: InstanceId) -> Entry {
        // SAFETY: see above.
        unsafe { *self.entries.get_unchecked(instance.0 as usize) }
    }

    #[inline(always)]
    pub fn literal(&self, literal: LiteralId) -> &[u64; 2] {
        // SAFETY: see above.
        unsafe { self.literals.get_unchecked(literal.0 as usize) }
    }

    pub fn template(&self, template: TemplateId) -> &[Format] {
        &self.templates[template.0 as usize]
    }

    #[inline(always)]
    pub fn known_implementation(&self, method: FunctionId, boxed: Type) -> Option<InstanceId> {
        *self.implementations.get(method.0 as usize)?.get(boxed.0 as usize)?
    }

    #[inline(never)]
    pub fn implementation(&mut self, method: FunctionId, boxed: Type) -> InstanceId {
        let instance = self.program.borrow_mut().dyn_instance(method, boxed, self.version);
        *at(at(&mut self.implementations, method.0), boxed.0) = Some(instance);
        instance
    }

    pub fn version(&self) -> Version {
        self.version
    }

    /// From now on every call looks its callee up afresh.
    pub fn set_version(&mut self, version: Version) {
        self.version = version;
        self.entries.fill(NOT_LOADED);
        self.implementations.clear();
    }

    /// The instance's code at this version, if it has been loaded.
    #[inline]
    pub fn known_entry(&self, instance: InstanceId) -> Option<Entry> {
        self.entries.get(instance.0 as usize).copied().filter(|entry| !entry.first.is_null())
    }

    /// Compiles the instance if need be. Its code may be new to [`CodeTable::loaded`].
    pub fn load(&mut self, instance: InstanceId, heap: &mut Heap, layouts: &Layouts) -> Entry {
        let code = self.program.borrow_mut().code(instance, self.version);
        let index = match self.by_identity.get(&Rc::as_ptr(&code)) {
            Some(&index) => index,
            None => {
                code.instrs.iter().for_each(|&instr| self.link(instr, heap, layouts));
                self.install(code.clone())
            }
        };
        let first = self.loaded[index as usize].instruction(0);
        let entry = Entry { first, frame_size: code.frame_size, var_params: code.var_params };
        self.entries.resize(self.program.borrow().lowered.instances.len(), NOT_LOADED);
        self.entries[instance.0 as usize] = entry;
        entry
    }

    fn install(&mut self, code: Rc<Code>) -> u32 {
        let (index, first_id) = (self.loaded.len() as u32, self.owners.len() as u32);
        let instruction = |(pc, &instr)| {
            let handler = self.handlers.choose(&code.instrs, pc, |_| None);
            UnsafeCell::new(Instruction::new(handler, instr, first_id + pc as u32))
        };
        let instructions = code.instrs.iter().enumerate().map(instruction).collect();
        let (traps, stack_maps) = (vec![None.into(); code.instrs.len()].into(), RefCell::default());
        self.owners.extend(code.instrs.iter().map(|_| index));
        self.longest = self.longest.max(code.instrs.len());
        self.by_identity.insert(Rc::as_ptr(&code), index);
        self.loaded.push(Loaded { code, instructions, traps, first_id, stack_maps });
        index
    }

    /// Builds the literal or the template that an instruction names by id.
    fn link(&mut self, instr: Instr, heap: &mut Heap, layouts: &Layouts) {
        let program = self.program.clone();
        match instr {
            Instr::Literal { literal, .. } | Instr::Fault { message: literal } => {
                self.build_literal(literal, &program.borrow(), heap);
            }
            Instr::Format { template, .. } if at(&mut self.templates, template.0).is_empty() => {
                let pieces = program.borrow().lowered.templates[template].clone();
                let format = |piece| match piece {
                    Piece::Text(text) => Format::Text(text),
                    Piece::Value(ty) => Format::Value(layouts.shared(ty)),
                };
                self.templates[template.0 as usize] = pieces.into_iter().map(format).collect();
            }
            _ => {}
        }
    }

    fn build_literal(&mut self, id: LiteralId, program: &Program, heap: &mut Heap) -> [u64; 2] {
        if at(&mut self.literals, id.0)[0] == 0 {
            self.literals[id.0 as usize] = match &program.lowered.literals[id] {
                Literal::Text(text) => heap.immortal_text(text.as_bytes()).words(),
                Literal::Function(instance) => [heap.immortal_closure(instance.0).word(), 0],
                Literal::Array { element, length, parts } => {
                    let mut words = Vec::new();
                    for &part in parts {
                        match part {
                            LiteralPart::Word(word) => words.push(word),
                            LiteralPart::Literal(inner) => {
                                let is_text =
                                    matches!(program.lowered.literals[inner], Literal::Text(_));
                                words.extend(
                                    &self.build_literal(inner, program, heap)
                                        [..1 + is_text as usize],
                                );
                            }
                        }
                    }
                    [heap.immortal_array(*element, *length as usize, &words).0.word(), 0]
                }
            };
        }
        self.literals[id.0 as usize]
    }
}

/// The item at `index`, which the list grows to hold.
pub(crate) fn at<T: Default>(list: &mut Vec<T>, index: u32) -> &mut T {
    if list.len() <= index as usize {
        list.resize_with(index as usize + 1, T::default);
    }
    &mut list[index as usize]
}
