//! The catalogue of events: everything that a monitor can see a program do.
//!
//! Each kind is declared here once. `std.monitor.Event`, the category masks and the table in the
//! manual are all derived from this list.

macro_rules! events {
    ($($category:ident { $($name:ident $doc:literal $(on $($builtin:literal)+)?;)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Event { $($(#[doc = $doc] $name,)*)* }

        impl Event {
            pub const ALL: &[Event] = &[$($(Event::$name,)*)*];

            pub fn name(self) -> &'static str {
                match self { $($(Event::$name => stringify!($name),)*)* }
            }

            pub fn category(self) -> &'static str {
                match self { $($(Event::$name => stringify!($category),)*)* }
            }

            /// When it happens, and what its value is.
            pub fn doc(self) -> &'static str {
                match self { $($(Event::$name => $doc,)*)* }
            }

            /// The event that a call of this builtin raises, by a name such as `Vector.push`.
            pub fn of_builtin(name: &str) -> Option<Event> {
                match name { $($($($($builtin)|+ => Some(Event::$name),)?)*)* _ => None }
            }
        }
    };
}

events! {
    machine {
        Instruction "An instruction is about to run. `name()` is its opcode, and `amount()` a small number for the same.";
        Pause "The run was asked to stop, by Ctrl-C or an editor, or reached a chosen moment.";
        Intervention "A replay is about to repeat a change that a debugger made here. Nothing has changed yet.";
    }
    evaluation {
        Statement "A statement is about to run. `amount()` is 1 if its call has run nothing yet.";
        Call "A function has been entered, and has run nothing yet.";
        Return "A function is about to leave. The value is its result, unless it is being unwound.";
        Resume "Control is back in the caller, at its call. The value is the result.";
        Branch "An `if` or a loop has tested its condition. The value is the answer.";
        Arm "A `match` has chosen the arm whose pattern is at this span.";
        Binding "A `let`, `var`, `for` or pattern has bound a variable. The value is the variable.";
        Assignment "The variable `name()`, or a field of it, has been written. The value is that place.";
        ErrMade "An `Err` has been made, in Cove or by the builtin or host operation `name()`. The value is what it holds.";
        ErrPropagated "A `?`, or a `scope` whose child has failed, is about to return an `Err`. The value is what it holds.";
        Fault "The task has faulted, and nothing is unwound yet.";
    }
    structures {
        FieldRead "A field is about to be read. The value is the field.";
        ArrayRead "An array is about to be read, by a method or a `for`. The value is the array." on
            "Array.get" "Array.length" "Array.isEmpty" "Array.contains" "Array.indexOf"
            "Array.slice" "Array.map" "Array.filter" "Array.fold" "Array.sorted" "Array.toVector";
        VectorRead "A vector is about to be read, by a method or a `for`. The value is the vector." on
            "Vector.get" "Vector.length" "Vector.isEmpty" "Vector.contains" "Vector.indexOf"
            "Vector.slice" "Vector.map" "Vector.filter" "Vector.fold" "Vector.sorted"
            "Vector.toArray" "Vector.freeze" "Vector.snapshot";
        VectorSet "`set` has run. The value is the vector." on "Vector.set";
        VectorPush "`push` has run. The value is the vector." on "Vector.push";
        VectorPop "`pop` has run. The value is the vector." on "Vector.pop";
        VectorRemove "`remove` has run. The value is the vector." on "Vector.remove";
        MapRead "A map is about to be read, by a method or a `for`. The value is the map." on
            "Map.get" "Map.contains" "Map.length" "Map.isEmpty" "Map.keys" "Map.values";
        MapInsert "`inserted` has run. The value is the new map." on "Map.inserted";
        MapRemove "`removed` has run. The value is the new map." on "Map.removed";
        SetRead "A set is about to be read, by a method or a `for`. The value is the set." on
            "Set.contains" "Set.length" "Set.isEmpty" "Set.toArray";
        SetInsert "`inserted` has run. The value is the new set." on "Set.inserted";
        SetRemove "`removed` has run. The value is the new set." on "Set.removed";
    }
    strings {
        StringRead "A string is about to be measured or searched. The value is the string." on
            "String.length" "String.isEmpty" "String.contains" "String.startsWith"
            "String.endsWith" "String.indexOf" "String.byteLength" "String.byteAt"
            "String.codePointAtByte";
        StringSplit "A string has been cut up. The value is the result." on
            "String.chars" "String.words" "String.split" "String.slice" "String.sliceBytes"
            "String.trim";
        StringBuild "A string has been made from others. The value is the result." on
            "String.join" "String.replace" "String.toUpper" "String.toLower";
        BuilderAppend "A `StringBuilder` has been added to. The value is its bytes." on
            "Bytes.append" "Bytes.appendByte";
    }
    conversions {
        Parse "Text has been parsed. The value is the result." on
            "Int.parse" "Int.parseRadix" "Float.parse";
        Convert "A number or an encoding has been converted. The value is the result." on
            "Int.toFloat" "Float.toInt" "String.toUtf8" "String.fromUtf8" "String.fromUtf8Lossy"
            "String.fromCodePoint";
        Render "Values have been written as text. The value is the text." on
            "Int.toStringRadix" "Int.toHex" "Int.toDecimal" "Float.format";
        ToDyn "A value has become a `dyn`. The value is the `dyn`.";
    }
    memory {
        Allocation "An instruction has allocated `amount()` words. The value is the new object.";
        Collection "The collector has run, and `amount()` words survived.";
    }
    tasks {
        Spawn "This task has spawned the task numbered `amount()`.";
        Switch "This task takes its turn after another.";
        Wait "This task has begun to wait.";
        Cancel "This task has asked the task numbered `amount()` to stop.";
        TaskEnd "This task has ended. The value is its result, if it has one.";
        Await "This task has awaited the task numbered `amount()`, or 0 for an `async` call. The value is that task.";
        Lock "A `Shared` has been locked. The value is the cell.";
        Unlock "A `Shared` has been given back, even by unwinding. The value is the cell.";
    }
    hosts {
        HostCall "The host operation `name()` is about to be called. The value is its first argument.";
        HostAnswer "The host operation `name()` has answered. The value is the answer.";
    }
}

// A set of kinds is one word, and the VM keeps its top bit for itself.
const _: () = assert!(Event::ALL.len() <= 63);

impl Event {
    /// This kind's bit in a set of kinds.
    pub const fn bit(self) -> u64 {
        1 << self as u8
    }

    /// Whether it follows a write to a variable or an object that was there before.
    pub fn is_write(self) -> bool {
        use Event::*;
        matches!(
            self,
            Assignment | VectorSet | VectorPush | VectorPop | VectorRemove | BuilderAppend
        )
    }
}
