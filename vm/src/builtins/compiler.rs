//! What the compiler calls for `==`, faults and `Any`.

use crate::codec::Words;
use crate::fault::Halt;
use crate::primitives;
use crate::value::{Value, equal};
use cove_lang::layout::Shape;

primitives! { COMPILER, call;
    "equal"(a: Value, b: Value) { equal(call.layouts, a, b)? }
    "fault"(message: &str) { Err::<(), _>(Halt::fault(message))? }
    "unbox"(boxed: Value) {
        let (mut value, wanted) = (boxed, call.type_arg(0));
        while value.layout.ty != wanted.ty {
            let Shape::Boxed = value.layout.shape else {
                let (held, wanted) = (&value.layout.name, &wanted.name);
                return Err(Halt::fault(format!("this `Any` holds a `{held}`, not a `{wanted}`")));
            };
            value = Value::inside(call.layouts, value.get());
        }
        Words(value.words)
    }
}
