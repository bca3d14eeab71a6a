//! A machine that is not running: starting it, and making mirrors of its values.
//!
//! `history.rs`, `edit.rs`, `snippets.rs` and `quick.rs` have the rest of what can be done to one.

use super::Machine;
use crate::codec::{Give, Out};
use crate::context::Context;
use crate::fault::Halt;
use crate::host::{Data, Host};
use crate::inspect::{Locator, Reflector};
use crate::replay::Log;
use cove_lang::defs::FunctionId;
use cove_lang::ir::InstanceId;
use std::ops::Deref;

/// The right to change a machine, though not to move it in memory.
pub struct Paused<'a>(pub(super) &'a mut Machine);

impl Deref for Paused<'_> {
    type Target = Machine;

    #[inline]
    fn deref(&self) -> &Machine {
        self.0
    }
}

impl Paused<'_> {
    /// Makes a call of `entry` the main task, in place of the last run. Nothing runs yet. If the arguments
    /// do not fit, the run faults.
    pub fn start(&mut self, entry: FunctionId, arguments: Vec<Data>) {
        let call = self.0.lay_out_call(entry, arguments);
        self.0.start_call(entry, call);
    }

    /// Makes the machine as it was when new, but with the latest version of the program.
    pub fn reset(&mut self, host: Box<dyn Host>) {
        let machine = &mut *self.0;
        machine.log.rest();
        machine.trunk = None;
        (machine.context.tasks, machine.log) = (machine.options.tasks(&*host), Log::new(host));
        machine.note_jump();
        machine.events.start_again();
        machine.checkpoints.clear();
        machine.context.heap.collect_all(&machine.context.layouts, &mut |_| {});
        machine.context.heap.set_counts(Default::default());
        let latest = machine.context.program().version();
        machine.set_version(latest);
    }

    /// Has a run that has not begun depart from the usual order of tasks only at these switches.
    pub fn follow_schedule(&mut self, switches: &[crate::Switch]) {
        self.0.context.tasks.choices.follow(switches);
    }

    /// Has a run that has not begun keep its [order](Machine::order).
    pub fn note_order(&mut self) {
        self.0.context.tasks.choices.noted = Some(Default::default());
    }

    /// Tells the host all that it has yet to hear of the run so far.
    pub fn tell_progress(&mut self) {
        self.0.tell_all_progress();
    }

    pub fn mirrors(&mut self) -> Reflector<'_> {
        Reflector {
            inspector: self.0.events.inspect(&self.0.context),
            mirrors: &mut self.0.mirrors,
        }
    }

    pub fn locations(&mut self) -> Locator<'_> {
        let Machine { events, context, mirrors, .. } = &mut *self.0;
        let reflector = Reflector { inspector: events.inspect(context), mirrors };
        Locator { reflector, known_roots: events.known_roots(), locations: &mut events.locations }
    }
}

impl Machine {
    fn lay_out_call(
        &mut self,
        entry: FunctionId,
        arguments: Vec<Data>,
    ) -> Result<(InstanceId, Vec<u64>), Halt> {
        let (instance, params, _) = self.callable(entry)?;
        if params.len() != arguments.len() || params.iter().any(|&(_, is_var)| is_var) {
            return Err(Halt::fault(
                "the entry does not take the arguments that it has been given",
            ));
        }
        let (Context { heap, layouts, .. }, mut words) = (&mut self.context, Vec::new());
        for ((ty, _), data) in params.into_iter().zip(arguments) {
            let (layout, start) = (layouts.get(ty), words.len());
            words.resize(start + layout.words as usize, 0);
            data.give(&mut Out { heap, layouts, layout, words: &mut words[start..] })?;
        }
        Ok((instance, words))
    }

    /// `call` is the instance of `entry` with its arguments, or why there can be no such call.
    pub(super) fn start_call(
        &mut self,
        entry: FunctionId,
        call: Result<(InstanceId, Vec<u64>), Halt>,
    ) {
        let is_async =
            self.context.program().defs.functions.get(entry).is_some_and(|it| it.is_async);
        let Context { tasks, layouts, .. } = &mut self.context;
        tasks.reset();
        tasks.current.leave_room_for_variables(layouts);
        tasks.current.is_async = is_async;
        self.note_jump();
        self.update_announcing();
        match call {
            Ok((instance, arguments)) => self.begin_main(instance, &arguments),
            Err(halt) => self.halt(halt),
        }
        self.restart_history();
    }
}
