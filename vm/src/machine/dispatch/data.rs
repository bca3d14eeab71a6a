//! Steps that move words between slots, stacks and objects.

use super::{ANY_WIDTH, Exit, Registers, Step, alone, steps, transfer, width};
use crate::context::Context;
use crate::fault::Halt;
use crate::heap::{Array, Object, Text, Vector, copy_words};
use cove_lang::ir::{Dst, Instr, Src};

steps! {
    Nop(r, _) {
        r.next::<Then>()
    }

    Constant(r, Instr::Const { dst, value }) {
        r.set(dst, value.0);
        r.next::<Then>()
    }

    Zero<WIDTH: usize>(r, Instr::Zero { dst }) {
        (0..width::<WIDTH>(dst.len)).for_each(|index| r.set(Dst(dst.start + index as u16), 0));
        r.next::<Then>()
    }

    Move<WIDTH: usize>(r, Instr::Copy { dst, src }) {
        r.fill::<WIDTH>(dst, r.slot(src.start));
        r.next::<Then>()
    }

    Literal<WIDTH: usize>(r, Instr::Literal { dst, literal }) {
        r.fill::<WIDTH>(dst, r.context().code.literal(literal).as_ptr());
        r.next::<Then>()
    }

    Address(r, Instr::Address { dst, slot }) {
        r.set(dst, (r.slot(slot).addr() - r.context().stack_start.addr()) as u64 / 8);
        r.next::<Then>()
    }

    LoadVia<WIDTH: usize>(r, Instr::LoadVia { dst, address, offset }) {
        r.fill::<WIDTH>(dst, via(r, address, offset));
        r.next::<Then>()
    }

    StoreVia<WIDTH: usize>(r, Instr::StoreVia { address, offset, src }) {
        transfer::<WIDTH>(via(r, address, offset), r.slot(src.start), src.len);
        r.next::<Then>()
    }

    Load<WIDTH: usize>(r, Instr::Load { dst, object, offset }) {
        r.fill::<WIDTH>(dst, Object::at(r.get(object)).words(offset.into(), width::<WIDTH>(dst.len)).as_ptr());
        r.next::<Then>()
    }

    NewBox<WIDTH: usize>(r, Instr::NewBox { dst, src, ty }) {
        made(r, dst, r.context().heap.new_box(ty, r.words::<WIDTH>(src)))
    }

    NewClosure<WIDTH: usize>(r, Instr::NewClosure { dst, captures, ty, instance }) {
        made(r, dst, r.context().heap.new_closure(ty, instance.0, r.words::<WIDTH>(captures)))
    }

    NewArray<WIDTH: usize>(r, Instr::NewArray { dst, elements, length, element }) {
        let array = r.context().heap.new_array(element, length.into(), r.words::<WIDTH>(elements));
        made(r, dst, array.map(|array| array.0))
    }

    Get<WIDTH: usize>(r, Instr::Get { dst, sequence, index, otherwise }) {
        let sequence = Array(Object::at(r.get(sequence)));
        match sequence.element(r.get(index) as usize, width::<WIDTH>(dst.len)) {
            Some(element) => r.fill::<WIDTH>(dst, element.as_ptr()),
            None => return missing(r, otherwise),
        }
        r.next::<Then>()
    }

    Set<WIDTH: usize>(r, Instr::Set { vector, index, src, otherwise }) {
        let (vector, index) = (Vector(Object::at(r.get(vector))), r.get(index) as usize);
        if index >= vector.view().len() {
            return missing(r, otherwise);
        }
        if !vector.try_set(&r.context().heap, index, r.words::<WIDTH>(src)) {
            return r.retry_with(alone::<WriteSlowly>());
        }
        r.next::<Then>()
    }

    Push<WIDTH: usize>(r, Instr::Push { vector, src }) {
        let vector = Vector(Object::at(r.get(vector)));
        if !vector.try_push(&r.context().heap, r.words::<WIDTH>(src)) {
            return r.retry_with(alone::<WriteSlowly>());
        }
        r.next::<Then>()
    }

    /// A `Set` or a `Push` on a vector that is full, shares its storage or has a closed card.
    WriteSlowly(r, instr @ (Instr::Set { vector, src, .. } | Instr::Push { vector, src })) {
        let (context, vector) = (r.context(), Vector(Object::at(r.get(vector))));
        let length = vector.view().len();
        let index = if let Instr::Set { index, .. } = instr { r.get(index) as usize } else { length };
        let (element, before) = (context.layouts.get(vector.0.ty()), context.heap.top_address());
        match context.heap.elements_to_write(vector, element, index..index + 1) {
            Ok(slot) => copy_words(slot, r.words::<ANY_WIDTH>(src)),
            Err(halt) => return r.halt(|| halt),
        }
        r.allocated_since::<Then>(before)
    }

    Pop<WIDTH: usize>(r, Instr::Pop { dst, vector, otherwise }) {
        let (vector, width) = (Vector(Object::at(r.get(vector))), width::<WIDTH>(dst.len));
        if vector.view().is_empty() {
            return missing(r, otherwise);
        }
        if !vector.try_pop(&r.context().heap, width, |last| r.fill::<WIDTH>(dst, last.as_ptr())) {
            return r.retry_with(alone::<PopSlowly>());
        }
        r.next::<Then>()
    }

    /// A `Pop` on a vector that shares its storage or has a closed card, and is not empty.
    PopSlowly(r, Instr::Pop { dst, vector, .. }) {
        let (Context { heap, layouts, .. }, vector) = (r.context(), Vector(Object::at(r.get(vector))));
        let (element, last, before) = (layouts.get(vector.0.ty()), vector.view().len() - 1, heap.top_address());
        let popped = heap.elements_to_write(vector, element, last..last + 1).and_then(|slot| {
            r.fill::<ANY_WIDTH>(dst, slot.as_ptr());
            heap.truncate(vector, element, last)
        });
        match popped {
            Ok(()) => r.allocated_since::<Then>(before),
            Err(halt) => r.halt(|| halt),
        }
    }

    ByteAt(r, Instr::ByteAt { dst, text, index }) {
        match Text::read(r.words::<2>(text)).bytes().get(r.get(index) as usize) {
            Some(&byte) => r.give::<Then>(dst, byte.into()),
            None => r.retry_with(alone::<NoSuchByte>()),
        }
    }

    NoSuchByte(r, Instr::ByteAt { text, index, .. }) {
        let (last, offset) = (Text::read(r.words::<2>(text)).len() as i64 - 1, r.get(index) as i64);
        r.halt(move || {
            Halt::fault(format!("`byteAt` is `{offset}`, and a byte offset into this string is 0 to {last}"))
        })
    }
}

#[inline(always)]
fn via(r: Registers, address: Src, offset: u16) -> *mut u64 {
    r.context().stack_start.wrapping_add(r.get(address) as usize + usize::from(offset))
}

#[inline(always)]
fn missing(r: Registers, otherwise: cove_lang::ir::Target) -> Exit {
    std::hint::cold_path();
    r.jump(otherwise)
}

#[inline(always)]
fn made(r: Registers, dst: Dst, object: Result<Object, Halt>) -> Exit {
    match object {
        Ok(object) => r.set(dst, object.word()),
        Err(halt) => return r.halt(|| halt),
    }
    r.allocated()
}
