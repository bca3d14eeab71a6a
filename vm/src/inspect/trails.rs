//! Following a location's path from its root, to where it is now.

use super::{Inspector, Link, Location, Locations, Root, Variable, View};
use crate::heap::{Kind, Object};
use crate::tasks::MAIN;
use crate::value::Value;
use cove_lang::event::Event;
use cove_lang::layout::Shape;

pub(crate) struct Trail<'a> {
    /// The last part of the way that lies in a stack.
    pub variable: Option<Variable>,
    /// The vectors and `Shared`s that it goes through, each with the index of the link that enters it.
    pub objects: Vec<(Value<'a>, usize)>,
    pub value: Option<Value<'a>>,
}

impl<'a> Inspector<'a> {
    /// A reference to its root, if that is an object that exists; otherwise zero.
    pub(crate) fn root_object(&self, location: &Location) -> u64 {
        let Root::Object { serial, ty } = location.root else { return 0 };
        let layouts = &self.context.layouts;
        // Another future may have given the serial to an object of another type.
        let fits = |it: &Object| match layouts.get(ty).shape {
            Shape::Vector(element) => it.kind() == Kind::Vector && it.ty() == element,
            Shape::Shared(held) => it.kind() == Kind::Cell && it.ty() == held,
            _ => false,
        };
        self.context.heap.find_serial(serial, layouts).filter(fits).map_or(0, Object::word)
    }

    /// The variable that a root names, if it is in scope.
    pub(super) fn variable_of(&self, root: Root) -> Option<Variable> {
        match root {
            Root::Local { task, depth, code, scope } => {
                self.local_in_scope(task, depth, code, scope)
            }
            Root::Outer { offset, ty } => {
                let variable = Variable { task: MAIN, offset, ty };
                let is_being_bound = || {
                    self.stop.is_some_and(|it| it.event == Event::Assignment)
                        && self.current_task() == MAIN
                        && self.subject().map(|it| it.ty).zip(self.subject_address())
                            == Some((ty, offset))
                };
                (self.outer(variable).is_some() || is_being_bound()).then_some(variable)
            }
            Root::Object { .. } => None,
        }
    }

    /// `None` if the root does not exist. `object` is what [`Inspector::root_object`] gives.
    pub(crate) fn trail(
        self,
        all: &'a Locations,
        location: &Location,
        object: &'a u64,
    ) -> Option<Trail<'a>> {
        let (view, variable) = (self.view(), self.variable_of(location.root));
        let root = match location.root {
            Root::Object { ty, .. } if *object != 0 => {
                Value { layout: view.layouts.get(ty), words: std::slice::from_ref(object) }
            }
            _ => self.read(variable?)?,
        };
        let mut trail = Trail { variable, objects: Vec::new(), value: Some(root) };
        let mut is_in_stack = variable.is_some();
        for (index, link) in location.path.iter().enumerate() {
            let Some(held) = trail.value else { break };
            if let (true, Some(variable), Link::Field(name), Shape::Struct(record)) =
                (is_in_stack, &mut trail.variable, link, &held.layout.shape)
                && let Some(field) = record.fields.iter().find(|it| it.name == *name)
            {
                (variable.offset, variable.ty) =
                    (variable.offset + field.offset as usize, field.ty);
            } else {
                is_in_stack = false;
            }
            trail.value =
                all.follow(view, held, link, |object| trail.objects.push((object, index)));
        }
        Some(trail)
    }
}

impl Locations {
    /// Takes one link. `enter` is shown the vectors and `Shared`s that it goes through.
    fn follow<'a>(
        &'a self,
        view: View<'a>,
        from: Value<'a>,
        link: &Link,
        mut enter: impl FnMut(Value<'a>),
    ) -> Option<Value<'a>> {
        let mut whole = from.unboxed(view.layouts);
        while let Shape::Shared(_) = whole.layout.shape {
            enter(whole);
            whole = view.contents(whole.get());
            if *link == Link::Contents {
                return Some(whole);
            }
            whole = whole.unboxed(view.layouts);
        }
        let index = match (link, &view.opened(whole).layout.shape) {
            (Link::Field(name), Shape::Struct(record)) => {
                record.fields.iter().position(|it| it.name == *name)?
            }
            (&Link::Element(index), Shape::Array(_) | Shape::Enum(_)) => index,
            (&Link::Element(index), Shape::Vector(_)) => {
                enter(whole);
                index
            }
            (&Link::Entry(key), _) => {
                return view.entry(whole, Value::of_copy(view.layouts, self.keys.get(key)?));
            }
            _ => return None,
        };
        Some(view.part(whole, index)?.1)
    }
}
