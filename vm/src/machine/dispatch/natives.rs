//! Steps that leave the work to ordinary Rust: primitives, interpolation and faults.

use super::{ANY_WIDTH, Exit, Instruction, Registers, Running, Step, alone, steps};
use crate::code::Format;
use crate::context::Context;
use crate::events::Request;
use crate::fault::Halt;
use crate::heap::Text;
use crate::machine::linking::Binding;
use crate::machine::sampling::coarse_time;
use crate::machine::{Call, Machine};
use crate::value::Value;
use cove_lang::ir::{Dsts, Instr, Src};
use cove_lang::layout::Shape;
use std::rc::Rc;

steps! {
    Native(r, _) {
        r.save();
        if call_primitive(r.machine, r.ip, r.fp) { r.next::<Then>() } else { Exit::Attention }
    }

    Interpolate(r, _) {
        let before = r.context().heap.top_address();
        match interpolate(r.machine, r.ip, r.fp) {
            Ok(()) => r.allocated_since::<Then>(before),
            Err(halt) => r.halt(|| halt),
        }
    }

    /// The coroutine switch is in the handler itself. Were it in a function that returns, each event
    /// would unbalance the processor's own stack of return addresses, at twice the cost.
    Advance(r, Instr::Advance { dst, target, mask }) {
        if r.machine().advance_as_before(request(r, dst, target, mask)) {
            r.next::<Then>()
        } else {
            r.retry_with(alone::<AdvanceAfresh>())
        }
    }

    AdvanceAfresh(r, Instr::Advance { dst, target, mask }) {
        if !r.machine().advance(request(r, dst, target, mask)) {
            return r.halt(|| Halt::fault("a target cannot be moved by an evaluation"));
        }
        r.next::<Then>()
    }

    Fault(r, Instr::Fault { message }) {
        let message = Text::from_words(*r.context().code.literal(message));
        r.halt(move || Halt::fault(message.as_str()))
    }
}

#[inline(always)]
fn request(r: Registers, dst: Dsts, target: Src, mask: Src) -> Request {
    Request { target: r.get(target), mask: r.get(mask), slots: r.slot(dst.start) }
}

/// Calls again the primitive in which the current task was waiting. It has been counted already.
pub(in crate::machine) fn finish_primitive(machine: &mut Running) {
    machine.context.find_stack();
    let r = Registers::load(machine.as_ptr());
    if call_primitive(r.machine, r.ip, r.fp) {
        r.context().exit_along(1, Exit::Attention);
    }
}

/// The registers are saved. True if the loop can simply go on.
#[inline(never)]
fn call_primitive(machine: *mut Machine, ip: *const Instruction, fp: *mut u64) -> bool {
    let r = Registers { ip, fp, fuel: 0, depth: 0, machine, last: 0 };
    let Instr::Native { dst, first, rest, native } = r.instruction().instr else { unreachable!() };
    let machine = &mut *r.machine();
    let (binding, layouts): (*const Binding, _) =
        (machine.bindings.get(native), Rc::as_ptr(&machine.context.layouts));
    // SAFETY: each lies in an allocation of its own, which the machine keeps as it is for as long as it lives.
    let (binding, layouts, before) =
        unsafe { (&*binding, &*layouts, machine.context.heap.top_address()) };
    let began = coarse_time();
    let outcome = (binding.run)(&mut Call {
        machine,
        layouts,
        signature: &binding.signature,
        first: r.words::<ANY_WIDTH>(first),
        rest: r.words::<ANY_WIDTH>(rest),
        result: r.slot(dst.start),
    });
    if coarse_time() != began {
        machine.charge_primitive(&binding.signature, began);
    }
    let context = &mut machine.context;
    context.heap.allocations += u64::from(context.heap.top_address() != before);
    match outcome {
        Ok(()) if !context.heap.collection_is_due() && !context.tasks.attention => return true,
        Ok(()) => drop(context.exit_along(1, Exit::Attention)),
        Err(halt) => machine.halt(halt),
    }
    false
}

#[inline(never)]
fn interpolate(machine: *mut Machine, ip: *const Instruction, fp: *mut u64) -> Result<(), Halt> {
    let r = Registers { ip, fp, fuel: 0, depth: 0, machine, last: 0 };
    let Instr::Format { dst, first, rest, template } = r.instruction().instr else {
        unreachable!()
    };
    let Context { code, heap, layouts, scratch, .. } = r.context();
    let (mut first, mut rest) = (Some(r.words::<ANY_WIDTH>(first)), r.words::<ANY_WIDTH>(rest));
    // A string that comes first is not copied, in the hope that the rest can be put after it.
    let mut head = None;
    scratch.clear();
    for (index, piece) in code.template(template).iter().enumerate() {
        let layout = match piece {
            Format::Value(layout) => &**layout,
            Format::Text(text) => {
                scratch.push_str(text);
                continue;
            }
        };
        let words =
            first.take().or_else(|| rest.split_off(..layout.words as usize)).unwrap_or_default();
        match layout.shape {
            Shape::String if index == 0 => head = Some(Text::read(words)),
            Shape::String => scratch.push_str(Text::read(words).as_str()),
            Shape::Int => scratch.push_str(itoa::Buffer::new().format(words[0] as i64)),
            _ => crate::value::render(layouts, Value { layout, words }, scratch)?,
        }
        heap.check_room(scratch.len())?;
    }
    let text = match head {
        Some(head) if scratch.is_empty() => head,
        Some(head) if !head.is_empty() => heap.append(head, scratch.as_bytes())?,
        _ => heap.new_text(scratch)?,
    };
    r.fill::<2>(dst, text.words().as_ptr());
    Ok(())
}
