//! `Int` and `Float`. The transcendental functions are `libm`'s, which are the same on every platform.

use crate::fault::Halt;
use crate::heap::{Heap, Text};
use crate::primitives;

/// 2^63: the least `Float` that is too large for an `Int`.
const INT_LIMIT: f64 = -(i64::MIN as f64);

primitives! { NUMBERS, call;
    "Int.parse"(text: &str) { text.parse::<i64>().map_err(|_| format!("`{text}` is not an Int")) }
    "Int.parseRadix"(text: &str, radix: i64) {
        if !(2..=36).contains(&radix) {
            return Err(Halt::fault(format!("`Int.parseRadix` cannot read a number in radix `{radix}`")));
        }
        i64::from_str_radix(text, radix as u32).map_err(|_| format!("`{text}` is not an Int in radix {radix}"))
    }
    "Int.digits"(number: i64, radix: u64, width: usize) { digits(call.heap(), number, radix, width)? }

    "Float.parse"(text: &str) { text.parse::<f64>().map_err(|_| format!("`{text}` is not a Float")) }
    "Float.toInt"(number: f64) { to_int(number) }
    "Float.round"(number: f64) { number.round() }
    "Float.format"(number: f64, digits: i64) {
        if !(0..=17).contains(&digits) {
            return Err(Halt::fault(format!("`Float.format` cannot use `{digits}` digits")));
        }
        format!("{number:.*}", digits as usize)
    }
    "Float.exp"(number: f64) { libm::exp(number) }
    "Float.ln"(number: f64) { libm::log(number) }
    "Float.log10"(number: f64) { libm::log10(number) }
    "Float.sin"(number: f64) { libm::sin(number) }
    "Float.cos"(number: f64) { libm::cos(number) }
    "Float.pow"(number: f64, exponent: f64) { libm::pow(number, exponent) }
}

/// The sign, and then at least `width` digits. `radix` is 2 to 36.
fn digits(heap: &mut Heap, number: i64, radix: u64, width: usize) -> Result<Text, Halt> {
    let count = number.unsigned_abs().checked_ilog(radix).map_or(1, |log| log as usize + 1);
    let length = count.max(width) + usize::from(number < 0);
    heap.check_room(length)?;
    let mut bytes = vec![b'0'; length];
    let mut rest = number.unsigned_abs();
    for byte in bytes.iter_mut().rev().take(count) {
        *byte = b"0123456789abcdefghijklmnopqrstuvwxyz"[(rest % radix) as usize];
        rest /= radix;
    }
    if number < 0 {
        bytes[0] = b'-';
    }
    heap.new_text(&String::from_utf8_lossy(&bytes))
}

fn to_int(number: f64) -> Result<i64, String> {
    let problem = match number {
        _ if (-INT_LIMIT..INT_LIMIT).contains(&number) => return Ok(number as i64),
        _ if number.is_nan() => "is not a number",
        _ if number.is_infinite() => "has no truncation",
        _ => "is outside Int's range",
    };
    Err(format!("`Float.toInt` cannot convert `{number}`, which {problem}"))
}
