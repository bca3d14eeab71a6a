//! Loading a function's code, and binding the primitives that it calls.
//!
//! Invariant: a primitive is bound only to a declaration whose types it fits.

use super::primitive::{Body, Signature};
use super::{Call, Machine, Paused, host_call};
use crate::code::{Entry, at};
use crate::context::Context;
use crate::events::slots_fit;
use crate::fault::{Cause, Halt};
use cove_lang::defs::FunctionId;
use cove_lang::ir::{InstanceId, Instr, Native, NativeId};
use cove_lang::types::Type;

#[derive(Default)]
pub(super) struct Bindings(Vec<Option<Box<Binding>>>);

pub(super) struct Binding {
    pub run: Body,
    pub signature: Signature,
    pub is_pure: bool,
}

impl Bindings {
    #[inline(always)]
    pub fn get(&self, native: NativeId) -> &Binding {
        // SAFETY: loading binds all that the code names.
        unsafe { self.0.get_unchecked(native.0 as usize).as_ref().unwrap_unchecked() }
    }
}

/// An instance; the type of each parameter, and whether that is `var`; and the type of the result.
type Callable = (InstanceId, Vec<(Type, bool)>, Type);

impl Machine {
    /// The instance's code at this machine's version, ready to be called.
    pub(crate) fn load(&mut self, instance: InstanceId) -> Entry {
        self.context.code.known_entry(instance).unwrap_or_else(|| self.load_afresh(instance))
    }

    /// For a function that has been named from outside, and so may be anything.
    pub(super) fn callable(&self, id: FunctionId) -> Result<Callable, Halt> {
        let program = &mut *self.runtime.program.borrow_mut();
        let function =
            program.defs.functions.get(id).filter(|it| it.has_body && it.generics.is_empty());
        let function =
            function.ok_or_else(|| Halt::fault("this function cannot be called by itself"))?;
        let (params, result) =
            (function.params.iter().map(|it| (it.ty, it.is_var)).collect(), function.result);
        let result = if function.is_async {
            program.types.builtin(cove_lang::types::Builtin::Task, &[result])
        } else {
            result
        };
        Ok((program.instance_of(id, &[]), params, result))
    }

    #[cold]
    fn load_afresh(&mut self, instance: InstanceId) -> Entry {
        let Context { code, heap, layouts, .. } = &mut self.context;
        let (known, entry) = (code.loaded.len(), code.load(instance, heap, layouts));
        if let Some(new) = code.loaded.get(known).map(|it| it.code.clone()) {
            new.instrs.iter().for_each(|&instr| self.link(instr));
            if self.fiber.is_watched() {
                self.events.arm_new_code(&self.context, self.log.host());
            }
        }
        entry
    }

    fn link(&mut self, instr: Instr) {
        match instr {
            Instr::Native { native, .. } if at(&mut self.bindings.0, native.0).is_none() => {
                let declared = self.context.program().lowered.natives[native].clone();
                self.bindings.0[native.0 as usize] = Some(Box::new(self.bind(declared)));
            }
            Instr::Advance { .. } => {
                assert!(self.slots_fit(), "`Mask` or `Stop` is not as the VM has it")
            }
            _ => {}
        }
    }

    fn slots_fit(&self) -> bool {
        let mut program = self.runtime.program.borrow_mut();
        let Some(next) = program.library_function(cove_lang::lower::ADVANCE) else { return false };
        let next = &program.defs.functions[next];
        let (mask, result, layouts) = (next.params[1].ty, next.result, &self.context.layouts);
        drop(program);
        slots_fit(layouts, layouts.get(mask), layouts.get(result))
    }

    fn bind(&mut self, native: Native) -> Binding {
        let layouts = self.context.layouts.clone();
        let mut end = 0;
        let param = |(index, &ty): (usize, &Type)| {
            let (layout, start) = (layouts.shared(ty), end);
            end += if index == 0 { 0 } else { layout.words as usize };
            (layout, start..end)
        };
        let signature = Signature {
            type_args: native.type_args.iter().map(|&ty| layouts.shared(ty)).collect(),
            params: native.params.iter().enumerate().map(param).collect(),
            result: layouts.shared(native.result),
            operation: native.is_host.then(|| self.log.host().operation(&native.name)).flatten(),
            name: native.name,
        };
        let (run, is_pure): (Body, _) = match self.runtime.primitives.get(&*signature.name).copied()
        {
            _ if signature.operation.is_some() => (host_call::call, false),
            // The check gives its fault again at each call.
            Some(primitive) if self.run_without_arguments(primitive.check, &signature).is_err() => {
                (primitive.check, false)
            }
            Some(primitive) => (primitive.run, primitive.is_pure),
            None => (unavailable, false),
        };
        Binding { run, signature, is_pure }
    }

    fn run_without_arguments(&mut self, check: Body, signature: &Signature) -> Result<(), Halt> {
        let (layouts, result) = (self.context.layouts.clone(), std::ptr::null_mut());
        check(&mut Call {
            machine: self,
            layouts: &layouts,
            signature,
            first: &[],
            rest: &[],
            result,
        })
    }
}

fn unavailable(call: &mut Call) -> Result<(), Halt> {
    Err(Halt::fault(format!("`{}` is not available in this run", call.signature.name)))
}

impl Paused<'_> {
    /// Why a call of this declaration would fault before its primitive ran, if it would.
    pub fn check_binding(&mut self, native: Native) -> Result<(), String> {
        let Binding { signature, .. } = self.0.bind(native);
        let check = self
            .runtime
            .primitives
            .get(&*signature.name)
            .map_or(unavailable as Body, |it| it.check);
        match self.0.run_without_arguments(check, &signature).map_err(|halt| *halt.0) {
            Err(Cause::Fault(_, message)) if signature.operation.is_none() => Err(message),
            _ => Ok(()),
        }
    }
}
