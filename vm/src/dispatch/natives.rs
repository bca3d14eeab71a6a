//! Steps that leave the work to ordinary Rust: primitives, interpolation and faults.

use super::{ANY_WIDTH, Cell, Exit, Registers, Step, alone, steps};
use crate::Machine;
use crate::fault::Halt;
use crate::heap::Text;
use crate::native::{Call, Value};
use crate::probe::Errand;
use cove_lang::Name;
use cove_lang::ir::{Dsts, Instr, Src};
use cove_lang::layout::{Layout, Shape};
use std::rc::Rc;

/// One piece of a template, ready to use.
pub(crate) enum Format {
    Text(Name),
    Value(Rc<Layout>),
}

steps! {
    Native(r, _) {
        r.save();
        if call_primitive(r.machine(), r.ip, r.fp) { r.next::<Then>() } else { Exit::Attention }
    }

    Interpolate(r, _) {
        let before = r.machine().heap.mark();
        match interpolate(r.machine(), r.ip, r.fp) {
            Ok(()) if r.machine().heap.mark() == before => r.next::<Then>(),
            Ok(()) => r.allocated(),
            Err(halt) => r.halt(|| halt),
        }
    }

    /// The coroutine switch is in the handler itself. Were it in a function that returns, each event
    /// would unbalance the processor's own stack of return addresses, at twice the cost.
    Advance(r, Instr::Advance { dst, target, mask }) {
        if r.machine().advance_as_before(errand(r, dst, target, mask)) {
            r.next::<Then>()
        } else {
            r.retry_with(alone::<AdvanceAfresh>())
        }
    }

    AdvanceAfresh(r, Instr::Advance { dst, target, mask }) {
        if !r.machine().advance(errand(r, dst, target, mask)) {
            return r.halt(|| Halt::fault("a target cannot be moved by an evaluation"));
        }
        r.next::<Then>()
    }

    Fault(r, Instr::Fault { message }) {
        let message = Text::from_words(*r.machine().code.literal(message));
        r.halt(move || Halt::fault(message.as_str()))
    }
}

#[inline(always)]
fn errand(r: Registers, dst: Dsts, target: Src, mask: Src) -> Errand {
    Errand { target: r.get(target), mask: r.get(mask), slots: r.slot(dst.start) }
}

/// Calls again the primitive in which the current task was waiting. It has been counted already.
pub(crate) fn finish_native(machine: &mut Machine) {
    machine.find_stack();
    let r = Registers::load(machine);
    if call_primitive(r.machine(), r.ip, r.fp) {
        r.machine().cross_edge(1, Exit::Attention);
    }
}

/// The registers are saved. True if the loop can simply go on.
#[inline(never)]
fn call_primitive(machine: &mut Machine, ip: *const Cell, fp: *mut u64) -> bool {
    let r = Registers { ip, fp, fuel: 0, depth: 0, machine, last: 0 };
    let Instr::Native { dst, first, rest, native } = r.cell().instr else { unreachable!() };
    let (binding, before) = (r.machine().code.binding(native), r.machine().heap.mark());
    let outcome = (binding.primitive)(&mut Call {
        machine: r.machine(),
        layouts: &r.machine().layouts,
        signature: &binding.signature,
        first: r.words::<ANY_WIDTH>(first),
        rest: r.words::<ANY_WIDTH>(rest),
        result: r.slot(dst.start),
    });
    let machine = r.machine();
    machine.heap.allocations += u64::from(machine.heap.mark() != before);
    match outcome {
        Ok(()) if !machine.heap.collection_is_due() && !machine.state.tasks.attention => {
            return true;
        }
        Ok(()) => drop(machine.cross_edge(1, Exit::Attention)),
        Err(halt) => machine.halt(halt),
    }
    false
}

#[inline(never)]
fn interpolate(machine: &mut Machine, ip: *const Cell, fp: *mut u64) -> Result<(), Halt> {
    let r = Registers { ip, fp, fuel: 0, depth: 0, machine, last: 0 };
    let Instr::Format { dst, first, rest, template } = r.cell().instr else { unreachable!() };
    let Machine { code, heap, layouts, scratch, .. } = r.machine();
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
