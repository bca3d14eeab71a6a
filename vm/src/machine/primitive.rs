//! How primitives are written: Rust functions that a library declares in Cove without a body.
//!
//! A primitive never calls back into Cove, and nothing is collected while it runs. The
//! [`codec`](crate::codec) says which Rust types it can take and give.
//!
//! ```text
//! primitives! { NUMBERS, call;
//!     "Int.parse"(text: &str) { text.parse::<i64>().map_err(|_| format!("`{text}` is not an Int")) }
//! }
//! ```

use super::{Machine, Paused, PinnedMachine};
use crate::codec::{Fits, Give, Out, Take};
use crate::fault::Halt;
use crate::heap::{Heap, Object};
use crate::host::Operation;
use crate::layouts::Layouts;
use crate::tasks::Tasks;
use crate::value::Value;
use cove_lang::defs::{FunctionId, Version};
use cove_lang::layout::Layout;
use cove_lang::types::{Type, TypeKind};
use std::marker::PhantomData;
use std::ops::Range;
use std::rc::Rc;

pub(super) type Body = fn(&mut Call) -> Result<(), Halt>;

#[derive(Clone, Copy)]
pub struct Primitive {
    /// That of its declaration.
    pub name: &'static str,
    pub(super) run: Body,
    /// Runs nothing, and faults unless the call's types are those that `run` takes and gives.
    pub(super) check: Body,
    /// Whether it touches nothing but the heap.
    pub(super) is_pure: bool,
}

pub type Primitives = &'static [Primitive];

impl Primitive {
    /// # Safety
    ///
    /// `check` faults unless the types that `run` takes and gives fit. [`primitives!`] sees to that.
    #[doc(hidden)]
    pub const unsafe fn new(name: &'static str, run: Body, check: Body) -> Primitive {
        Primitive { name, run, check, is_pure: false }
    }

    pub(crate) fn pure(self) -> Primitive {
        Primitive { is_pure: true, ..self }
    }
}

/// Declares a table of primitives. In each body `call` is the [`Call`], and `?` halts.
#[macro_export]
macro_rules! primitives {
    ($table:ident, $call:ident; $($name:literal ($($arg:ident: $ty:ty),*) $body:block)*) => {
        pub(crate) const $table: $crate::Primitives = &[$({
            #[allow(unused_variables, clippy::let_unit_value)]
            fn primitive<'a, const RUNS: bool>(call: &mut $crate::Call<'a>) -> Result<(), $crate::Halt> {
                let body = |$call: &mut $crate::Call<'a>| -> Result<_, $crate::Halt> {
                    let mut _index = 0..;
                    // SAFETY: this runs only once the check below has passed.
                    $(let $arg: $ty = unsafe { $call.take(_index.next().unwrap_or_default()) };)*
                    let result = $body;
                    Ok(result)
                };
                if !RUNS {
                    return call.check(&[$(<$ty as $crate::codec::Fits>::fits),*], &body);
                }
                let result = body(call)?;
                // SAFETY: as above.
                unsafe { call.give(result) }
            }
            let name = $name;
            // SAFETY: both have the one body.
            unsafe { $crate::Primitive::new(name, |call| primitive::<true>(call), |call| primitive::<false>(call)) }
        }),*];
    };
}

/// A declaration's types, as one call site has them.
pub(crate) struct Signature {
    pub name: cove_lang::Name,
    pub type_args: Vec<Rc<Layout>>,
    /// Each but the first with where its words lie among those of the rest.
    pub params: Vec<(Rc<Layout>, Range<usize>)>,
    pub result: Rc<Layout>,
    /// Set for a host call.
    pub operation: Option<Operation>,
}

/// One call of a primitive.
pub struct Call<'a> {
    pub(crate) machine: &'a mut Machine,
    pub(crate) layouts: &'a Layouts,
    pub(crate) signature: &'a Signature,
    pub(super) first: &'a [u64],
    pub(super) rest: &'a [u64],
    /// May overlap the arguments, so it is written last and all at once.
    pub(super) result: *mut u64,
}

impl<'a> Call<'a> {
    /// The one that makes the call.
    #[inline]
    pub fn machine(&self) -> &Machine {
        self.machine
    }

    /// One that it watches.
    #[inline]
    pub fn target(&mut self, number: usize) -> Option<Paused<'_>> {
        self.machine.fiber.target(number).map(Paused)
    }

    /// Has it watch `target`, and gives the number of that. It is freed once the program has lost the number.
    pub fn adopt(&mut self, target: PinnedMachine) -> usize {
        self.machine.add_loaded_target(target)
    }

    /// Stops the clocks of its targets, before it does something that may take a while.
    pub fn rest_targets(&mut self) {
        self.machine.rest_targets();
    }

    /// Has its later calls run another version of the program.
    pub fn set_version(&mut self, version: Version) {
        self.machine.set_version(version);
    }

    /// A function that has no type parameters, as a value.
    pub fn function_value(&mut self, function: FunctionId) -> Result<FunctionValue<'a>, Halt> {
        let (instance, params, result) = self.machine.callable(function)?;
        self.machine.load(instance);
        let object = self.heap().new_closure(Type::UNIT, instance.0, &[])?;
        let params = params.into_iter().map(|(ty, _)| ty).collect();
        Ok(FunctionValue {
            object,
            ty: TypeKind::Function { params, result, is_async: false },
            heap: PhantomData,
        })
    }

    pub fn layouts(&self) -> &'a Layouts {
        self.layouts
    }

    /// The layout of a type argument: the owner's come first, then the function's own.
    #[inline]
    pub fn type_arg(&self, index: usize) -> &'a Layout {
        &self.signature.type_args[index]
    }

    pub fn param_layout(&self, index: usize) -> &'a Layout {
        &self.signature.params[index].0
    }

    pub fn result_layout(&self) -> &'a Layout {
        &self.signature.result
    }

    #[inline]
    pub(crate) fn heap(&mut self) -> &mut Heap {
        &mut self.machine.context.heap
    }

    #[inline]
    pub(crate) fn tasks(&mut self) -> &mut Tasks {
        &mut self.machine.context.tasks
    }

    /// Faults unless the parameters fit, and so does the type that `_body` gives.
    #[doc(hidden)]
    pub fn check<R: Give>(
        &self,
        params: &[fn(&Layouts, &Layout) -> bool],
        _body: &impl Fn(&mut Call<'a>) -> Result<R, Halt>,
    ) -> Result<(), Halt> {
        self.check_types(params, R::fits)
    }

    fn check_types(
        &self,
        params: &[fn(&Layouts, &Layout) -> bool],
        result: fn(&Layouts, &Layout) -> bool,
    ) -> Result<(), Halt> {
        let Signature { name, params: declared, .. } = self.signature;
        let mut all = params
            .iter()
            .zip(declared.iter().map(|it| &*it.0))
            .chain([(&result, self.result_layout())]);
        let problem = match all.find(|(fits, layout)| !fits(self.layouts, layout)) {
            _ if params.len() != declared.len() => format!("{} parameters", declared.len()),
            Some((_, layout)) => format!("a `{}`", layout.name),
            None => return Ok(()),
        };
        Err(Halt::fault(format!(
            "`{name}` is declared with {problem}, which its primitive does not have"
        )))
    }

    /// # Safety
    ///
    /// `T` fits the parameter.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn take<T: Take<'a>>(&self, index: usize) -> T {
        let (layout, words) = &self.signature.params[index];
        let words = if index == 0 { self.first } else { &self.rest[words.clone()] };
        T::take(self.layouts, Value { layout, words })
    }

    /// # Safety
    ///
    /// The type of `result` fits the declaration's, and the arguments are not used again.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn give(&mut self, result: impl Give) -> Result<(), Halt> {
        let layout = &*self.signature.result;
        let (mut small, mut large) = ([0; 6], None);
        let words = match small.get_mut(..layout.words as usize) {
            Some(words) => words,
            None => large.insert(vec![0; layout.words as usize]),
        };
        let heap = &mut self.machine.context.heap;
        result.give(&mut Out { heap, layouts: self.layouts, layout, words })?;
        for (index, word) in words.iter().enumerate() {
            // Volatile keeps the words apart: a wider load of fresh one-word stores would stall.
            // SAFETY: verified code has this many slots there.
            unsafe { self.result.add(index).write(std::ptr::read_volatile(word)) };
        }
        Ok(())
    }
}

/// A function as a result. Its type is compared with the declared one when it is given.
pub struct FunctionValue<'a> {
    object: Object,
    ty: TypeKind,
    heap: PhantomData<&'a Heap>,
}

impl Fits for FunctionValue<'_> {
    fn fits(layouts: &Layouts, layout: &Layout) -> bool {
        Object::fits(layouts, layout)
    }
}

impl Give for FunctionValue<'_> {
    fn give(self, out: &mut Out) -> Result<(), Halt> {
        let fits = *out.layouts.program.borrow().types.kind(out.layout.ty) == self.ty;
        if fits && out.heap.has(self.object) {
            self.object.word().give(out)
        } else {
            Err(out.misfit())
        }
    }
}
