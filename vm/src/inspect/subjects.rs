//! The subject of an event: the value and the name that it concerns.

use super::Inspector;
use crate::code::Instruction;
use crate::heap::{Cell, Object};
use crate::host::Host;
use crate::tasks::Handle;
use crate::value::Value;
use cove_lang::Name;
use cove_lang::event::Event;
use cove_lang::ir::{Instr, SiteKind, Subject, SubjectWords, Word};
use cove_lang::layout::Shape;
use cove_lang::types::{Builtin, Type};

impl<'a> Inspector<'a> {
    /// The compiler's site of the event that the current task is at.
    pub(super) fn site(&self) -> Option<&'a SiteKind> {
        let stop =
            self.stop.filter(|it| !matches!(it.event, Event::Pause | Event::Intervention))?;
        // A stop in hidden code has its caller's place, so ask the task which code it is in.
        let (site, code) = (stop.site?, &self.context.code);
        Some(&code.compiled(code.locate(self.current().top().id()).0).sites[site as usize].kind)
    }

    pub(crate) fn subject(&self) -> Option<&'a Subject> {
        match self.site()? {
            SiteKind::Event { subject, .. } => subject.as_ref(),
            SiteKind::Detour { .. } => None,
        }
    }

    /// The builtin, host operation or variable that the event concerns.
    pub(crate) fn subject_name(&self, host: &dyn Host) -> Option<Name> {
        if self.stop?.event == Event::Instruction {
            return Some(Instruction::at(self.current().ip).instr.name().into());
        }
        let SiteKind::Event { name: Some(name), event, .. } = self.site()? else { return None };
        let may_be_hosts = matches!(event, Event::HostCall | Event::HostAnswer | Event::ErrMade);
        let public = may_be_hosts.then(|| host.operation(name)?.public_name).flatten();
        Some(public.map_or_else(|| name.clone(), Name::from))
    }

    /// Whether the site is an `ErrMade` that follows a native, which has given an `Ok`.
    pub(crate) fn is_success(&self) -> bool {
        matches!(self.site(), Some(SiteKind::Event { name: Some(_), .. }))
            && self.subject_word(0) == Some(0)
    }

    /// The number of the task that an `Await` is of.
    pub(crate) fn awaited_task(&self) -> Option<u64> {
        Some(Handle(Cell(Object::at(self.subject_word(0)?))).number())
    }

    /// The index at which a vector has been written.
    pub(crate) fn written_index(&self) -> Option<usize> {
        Some(self.subject_word(1)? as usize)
    }

    /// The type and the words of the index or the key that a collection's builtin is given. They
    /// follow those of the collection.
    pub(super) fn key(&self) -> Option<(Type, Vec<u64>)> {
        let collection = self.context.layouts.get(self.subject()?.ty);
        let ty = match collection.shape {
            Shape::Array(_) | Shape::Vector(_) => Type::INT,
            Shape::Map(key, _) => key,
            _ => return None,
        };
        let words =
            (0..self.width_of(ty)).map(|at| self.subject_word(collection.words as usize + at));
        Some((ty, words.collect::<Option<_>>()?))
    }

    /// The types and the words of the arguments of the host operation that is about to be called.
    pub(super) fn host_arguments(&self) -> Option<Vec<(Type, Vec<u64>)>> {
        let task = self.stop.filter(|it| it.event == Event::HostCall).map(|_| self.current())?;
        let Instr::Native { first, rest, native, .. } = Instruction::at(task.ip).instr else {
            return None;
        };
        let types = self.context.program().lowered.natives[native].params.clone();
        let slots = [first, rest]
            .map(|it| &task.stack[task.frame + usize::from(it.start)..][..it.len.into()]);
        let mut words = slots.into_iter().flatten().copied();
        Some(
            types
                .into_iter()
                .map(|ty| (ty, words.by_ref().take(self.width_of(ty)).collect()))
                .collect(),
        )
    }

    /// Where the subject lies in the current task's stack, if it is a variable or a field of one.
    pub(crate) fn subject_address(&self) -> Option<usize> {
        let (SubjectWords::At(home), task) = (&self.subject()?.words, self.current()) else {
            return None;
        };
        Some(task.offset_of(task.frame, *home))
    }

    /// The subject, if it has an identity.
    pub(crate) fn subject_object(&self) -> Option<Object> {
        Value::has_identity(self.context.layouts.get(self.subject()?.ty)).then_some(())?;
        let in_stack = self.subject_address().map(|address| self.current().stack[address]);
        in_stack.or_else(|| self.subject_word(0)).map(Object::at)
    }

    /// A word of a subject that is no variable.
    pub(super) fn subject_word(&self, index: usize) -> Option<u64> {
        let (SubjectWords::Scattered(words), task) = (&self.subject()?.words, self.current())
        else {
            return None;
        };
        Some(match *words.get(index)? {
            Word::Slot(slot) => task.stack[task.frame + usize::from(slot)],
            Word::Constant(word) => word,
        })
    }

    /// The type of the `Shared` that a cell is.
    pub(super) fn shared_type(&self, cell: Cell) -> Type {
        self.context.layouts.program.borrow_mut().types.builtin(Builtin::Shared, &[cell.0.ty()])
    }
}
