//! Handlers that move words between slots, stacks and objects.

use super::{ANY_WIDTH, Cell, Exit, Registers, handlers, transfer, width};
use crate::Machine;
use crate::fault::Halt;
use crate::heap::{Array, Object, Text, Vector};
use cove_lang::ir::{Dst, Instr, Src};

handlers! {
    pub(super) fn nop(r, _) {
        r.next()
    }

    pub(super) fn constant(r, Instr::Const { dst, value }) {
        r.set(dst, value.0);
        r.next()
    }

    pub(super) fn zero<const WIDTH: usize>(r, Instr::Zero { dst }) {
        (0..width::<WIDTH>(dst.len)).for_each(|index| r.set(Dst(dst.start + index as u16), 0));
        r.next()
    }

    pub(super) fn copy<const WIDTH: usize>(r, Instr::Copy { dst, src }) {
        r.fill::<WIDTH>(dst, r.slot(src.start));
        r.next()
    }

    pub(super) fn literal<const WIDTH: usize>(r, Instr::Literal { dst, literal }) {
        r.fill::<WIDTH>(dst, r.machine().code.literal(literal).as_ptr());
        r.next()
    }

    pub(super) fn address(r, Instr::Address { dst, slot }) {
        r.set(dst, (r.slot(slot).addr() - r.machine().stack_start.addr()) as u64 / 8);
        r.next()
    }

    pub(super) fn load_via<const WIDTH: usize>(r, Instr::LoadVia { dst, address, offset }) {
        r.fill::<WIDTH>(dst, via(r, address, offset));
        r.next()
    }

    pub(super) fn store_via<const WIDTH: usize>(r, Instr::StoreVia { address, offset, src }) {
        transfer::<WIDTH>(via(r, address, offset), r.slot(src.start), src.len);
        r.next()
    }

    pub(super) fn load<const WIDTH: usize>(r, Instr::Load { dst, object, offset }) {
        r.fill::<WIDTH>(dst, (r.get(object) as *const u64).wrapping_add(offset.into()));
        r.next()
    }

    pub(super) fn new_box<const WIDTH: usize>(r, Instr::NewBox { dst, src, ty }) {
        made(r, dst, r.machine().heap.new_box(ty, r.words::<WIDTH>(src)))
    }

    pub(super) fn new_closure<const WIDTH: usize>(r, Instr::NewClosure { dst, captures, ty, instance }) {
        made(r, dst, r.machine().heap.new_closure(ty, instance.0, r.words::<WIDTH>(captures)))
    }

    pub(super) fn new_array<const WIDTH: usize>(r, Instr::NewArray { dst, elements, length, element }) {
        let array = r.machine().heap.new_array(element, length.into(), r.words::<WIDTH>(elements));
        made(r, dst, array.map(|array| array.0))
    }

    pub(super) fn get<const WIDTH: usize>(r, Instr::Get { dst, sequence, index, otherwise }) {
        let sequence = Array(Object::at(r.get(sequence)));
        match sequence.element(r.get(index) as usize, width::<WIDTH>(dst.len)) {
            Some(element) => r.fill::<WIDTH>(dst, element.as_ptr()),
            None => return missing(r, otherwise),
        }
        r.next()
    }

    pub(super) fn set<const WIDTH: usize>(r, Instr::Set { vector, index, src, otherwise }) {
        let (vector, index) = (Vector(Object::at(r.get(vector))), r.get(index) as usize);
        if index >= vector.view().len() {
            return missing(r, otherwise);
        }
        if !vector.is_writable(&r.machine().heap) {
            return r.retry_with(write_after_moving);
        }
        vector.overwrite(index, r.words::<WIDTH>(src));
        r.next()
    }

    pub(super) fn push<const WIDTH: usize>(r, Instr::Push { vector, src }) {
        let vector = Vector(Object::at(r.get(vector)));
        if !vector.try_push(&r.machine().heap, r.words::<WIDTH>(src)) {
            return r.retry_with(write_after_moving);
        }
        r.next()
    }

    /// A `Set` or a `Push` on a vector that is full, or shares its storage.
    #[cold]
    #[inline(never)]
    fn write_after_moving(r, instr @ (Instr::Set { vector, src, .. } | Instr::Push { vector, src })) {
        let (machine, vector) = (r.machine(), Vector(Object::at(r.get(vector))));
        let length = vector.view().len();
        let index = if let Instr::Set { index, .. } = instr { r.get(index) as usize } else { length };
        let element = machine.layouts.get(vector.0.ty());
        if let Err(halt) = machine.heap.resize(vector, element, length.max(index + 1)) {
            return r.halt(|| halt);
        }
        vector.overwrite(index, r.words::<ANY_WIDTH>(src));
        r.allocated()
    }

    pub(super) fn byte_at(r, Instr::ByteAt { dst, text, index }) {
        let (bytes, offset) = (Text::read(r.words::<2>(text)).bytes(), r.get(index) as i64);
        let Some(&byte) = bytes.get(offset as usize) else {
            let last = bytes.len() as i64 - 1;
            return r.halt(move || {
                Halt::fault(format!("`byteAt` is `{offset}`, and a byte offset into this string is 0 to {last}"))
            });
        };
        r.set(dst, byte.into());
        r.next()
    }
}

#[inline(always)]
fn via(r: Registers, address: Src, offset: u16) -> *mut u64 {
    r.machine().stack_start.wrapping_add(r.get(address) as usize + usize::from(offset))
}

#[inline(always)]
fn missing(r: Registers, otherwise: cove_lang::ir::Target) -> Exit {
    std::hint::cold_path();
    if otherwise.0 <= 0 { r.jump::<true>(otherwise) } else { r.jump::<false>(otherwise) }
}

#[inline(always)]
fn made(r: Registers, dst: Dst, object: Result<Object, Halt>) -> Exit {
    match object {
        Ok(object) => r.set(dst, object.word()),
        Err(halt) => return r.halt(|| halt),
    }
    r.allocated()
}
