//! A machine's own copy of the code that it has run, which its watcher may patch with traps.
//!
//! An instance is compiled and loaded at its first call. Invariant: loaded code is never freed or
//! moved, so the return addresses in stacks and checkpoints stay good through edits and rewinds.

use crate::dispatch::{self, Cell, Format, Handler, LONGEST_RUN};
use crate::fault::Halt;
use crate::heap::Heap;
use crate::native::{Primitive, Signature};
use crate::{Machine, host_call};
use cove_lang::Program;
use cove_lang::defs::{FunctionId, Version};
use cove_lang::ir::{
    Code, InstanceId, Instr, Literal, LiteralId, LiteralPart, NativeId, Piece, TemplateId,
};
use cove_lang::types::Type;
use hashbrown::HashMap;
use std::cell::{RefCell, UnsafeCell};
use std::rc::Rc;

pub(crate) struct CodeTable {
    program: Rc<RefCell<Program>>,
    /// In the order of their cells' ids.
    pub loaded: Vec<Loaded>,
    /// By cell id, an index into `loaded`.
    owners: Vec<u32>,
    by_identity: HashMap<*const Code, u32>,
    /// Covers every instance that loaded code or a live closure names.
    entries: Vec<Entry>,
    /// By method, then by the type in the box.
    implementations: Vec<Vec<Option<InstanceId>>>,
    literals: Vec<[u64; 2]>,
    templates: Vec<Vec<Format>>,
    bindings: Vec<Option<Box<Binding>>>,
    /// The most instructions in any one function.
    pub longest: usize,
}

pub(crate) struct Loaded {
    pub code: Rc<Code>,
    cells: Box<[UnsafeCell<Cell>]>,
    traps: Box<[std::cell::Cell<Option<Trap>>]>,
    pub first_id: u32,
    stack_maps: RefCell<HashMap<Arrival, Rc<[u16]>>>,
}

/// What an armed instruction does before it runs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trap {
    Raise,
    /// The same, but quicker if all there is to do is count it.
    Count,
}

/// An instruction, and the one before it if that is known.
type Arrival = (u32, Option<u32>);

/// What a call needs to know of its callee.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub first: *const Cell,
    pub frame_size: u32,
    pub var_params: u32,
}

const NOT_LOADED: Entry = Entry { first: std::ptr::null(), frame_size: u32::MAX, var_params: 0 };

pub(crate) struct Binding {
    pub primitive: Primitive,
    pub signature: Signature,
}

impl Loaded {
    pub fn cell(&self, pc: u32) -> *const Cell {
        self.cells[pc as usize].get()
    }

    /// Sets or lifts the trap on an instruction.
    pub fn set_trap(&self, pc: u32, trap: Option<Trap>) {
        let pc = pc as usize;
        if self.traps[pc].replace(trap) != trap {
            (pc.saturating_sub(LONGEST_RUN - 1)..=pc).for_each(|pc| {
                let handler = choose_handler(&self.code.instrs, pc, |pc| self.traps[pc].get());
                // SAFETY: only the dispatch loop reads a handler, and it keeps no reference to one.
                unsafe { (*self.cells[pc].get()).handler = handler }
            });
        }
    }

    /// See [`Code::references`].
    pub fn references(&self, pc: u32, from: Option<u32>) -> Rc<[u16]> {
        let mut known = self.stack_maps.borrow_mut();
        known.entry((pc, from)).or_insert_with(|| self.code.references(pc, from).into()).clone()
    }
}

/// A handler never runs on into an instruction that has a trap.
fn choose_handler(instrs: &[Instr], pc: usize, trap_at: impl Fn(usize) -> Option<Trap>) -> Handler {
    let run = (pc..instrs.len()).take(LONGEST_RUN).take_while(|&pc| trap_at(pc).is_none());
    match trap_at(pc) {
        Some(Trap::Raise) => dispatch::trap,
        Some(Trap::Count) => dispatch::count,
        None => dispatch::handler_for_run(&instrs[pc..][..run.count()]),
    }
}

/// The cell at an address that came from a task or its stack.
pub(crate) fn cell_at<'a>(address: *const Cell) -> &'a Cell {
    // SAFETY: the module's invariant.
    unsafe { &*address }
}

impl CodeTable {
    pub fn new(program: Rc<RefCell<Program>>) -> CodeTable {
        CodeTable {
            program,
            loaded: Vec::new(),
            owners: Vec::new(),
            by_identity: HashMap::new(),
            entries: Vec::new(),
            implementations: Vec::new(),
            literals: Vec::new(),
            templates: Vec::new(),
            bindings: Vec::new(),
            longest: 0,
        }
    }

    /// Which loaded code a cell belongs to, and its index there.
    #[inline]
    pub fn locate(&self, id: u32) -> (u32, u32) {
        let owner = self.owners[id as usize];
        (owner, id - self.loaded[owner as usize].first_id)
    }

    // Loading makes room in these four tables for all that the code names, so they need no checks.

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

    #[inline(always)]
    pub fn binding(&self, native: NativeId) -> &Binding {
        // SAFETY: see above.
        unsafe { self.bindings.get_unchecked(native.0 as usize).as_ref().unwrap_unchecked() }
    }

    pub fn template(&self, template: TemplateId) -> &[Format] {
        &self.templates[template.0 as usize]
    }

    #[inline(always)]
    pub fn known_implementation(&self, method: FunctionId, boxed: Type) -> Option<InstanceId> {
        *self.implementations.get(method.0 as usize)?.get(boxed.0 as usize)?
    }

    #[inline(never)]
    pub fn implementation(
        &mut self,
        method: FunctionId,
        boxed: Type,
        version: Version,
    ) -> InstanceId {
        let instance = self.program.borrow_mut().dyn_instance(method, boxed, version);
        *at(at(&mut self.implementations, method.0), boxed.0) = Some(instance);
        instance
    }

    /// After a change of version, every call looks its callee up afresh.
    pub fn forget_entries(&mut self) {
        self.entries.fill(NOT_LOADED);
        self.implementations.clear();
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

impl Machine {
    /// The instance's code at this machine's version, ready to be called.
    pub(crate) fn load(&mut self, instance: InstanceId) -> Entry {
        match self.code.entries.get(instance.0 as usize) {
            Some(&entry) if !entry.first.is_null() => entry,
            _ => self.load_afresh(instance),
        }
    }

    #[cold]
    fn load_afresh(&mut self, instance: InstanceId) -> Entry {
        let code = self.code.program.borrow_mut().code(instance, self.state.version);
        let index = match self.code.by_identity.get(&Rc::as_ptr(&code)) {
            Some(&index) => index,
            None => self.install(code.clone()),
        };
        let first = self.code.loaded[index as usize].cell(0);
        let entry = Entry { first, frame_size: code.frame_size, var_params: code.var_params };
        self.code.entries.resize(self.code.program.borrow().lowered.instances.len(), NOT_LOADED);
        self.code.entries[instance.0 as usize] = entry;
        entry
    }

    fn install(&mut self, code: Rc<Code>) -> u32 {
        code.instrs.iter().for_each(|&instr| self.link(instr));
        let table = &mut self.code;
        let (index, first_id) = (table.loaded.len() as u32, table.owners.len() as u32);
        let cell = |(pc, &instr)| {
            let handler = choose_handler(&code.instrs, pc, |_| None);
            UnsafeCell::new(Cell::new(handler, instr, first_id + pc as u32))
        };
        let cells = code.instrs.iter().enumerate().map(cell).collect();
        let traps = vec![None.into(); code.instrs.len()].into();
        table.owners.extend(code.instrs.iter().map(|_| index));
        table.longest = table.longest.max(code.instrs.len());
        table.by_identity.insert(Rc::as_ptr(&code), index);
        table.loaded.push(Loaded { code, cells, traps, first_id, stack_maps: RefCell::default() });
        self.arm_new_code(index);
        index
    }

    /// Builds what an instruction names by id.
    fn link(&mut self, instr: Instr) {
        let program = self.code.program.clone();
        match instr {
            Instr::Literal { literal, .. } | Instr::Fault { message: literal } => {
                self.code.build_literal(literal, &program.borrow(), &mut self.heap);
            }
            Instr::Format { template, .. }
                if at(&mut self.code.templates, template.0).is_empty() =>
            {
                let pieces = program.borrow().lowered.templates[template].clone();
                let format = |piece| match piece {
                    Piece::Text(text) => Format::Text(text),
                    Piece::Value(ty) => Format::Value(self.layouts.shared(ty)),
                };
                self.code.templates[template.0 as usize] = pieces.into_iter().map(format).collect();
            }
            Instr::Native { native, .. } if at(&mut self.code.bindings, native.0).is_none() => {
                self.code.bindings[native.0 as usize] = Some(Box::new(self.bind(native)));
            }
            _ => {}
        }
    }

    fn bind(&self, id: NativeId) -> Binding {
        let native = self.code.program.borrow().lowered.natives[id].clone();
        let layouts = |types: &[Type]| types.iter().map(|&ty| self.layouts.shared(ty)).collect();
        let operation = native.is_host.then(|| self.host.operation(&native.name)).flatten();
        let primitive = match operation {
            Some(_) => host_call::call,
            None => self.runtime.primitive(&native.name).unwrap_or(|call| {
                Err(Halt::fault(format!("`{}` is not available in this run", call.signature.name)))
            }),
        };
        let mut end = 0;
        let param = |(index, &ty): (usize, &Type)| {
            let (layout, start) = (self.layouts.shared(ty), end);
            end += if index == 0 { 0 } else { layout.words as usize };
            (layout, start..end)
        };
        let signature = Signature {
            type_args: layouts(&native.type_args),
            params: native.params.iter().enumerate().map(param).collect(),
            result: self.layouts.shared(native.result),
            name: native.name,
            operation,
        };
        Binding { primitive, signature }
    }
}
