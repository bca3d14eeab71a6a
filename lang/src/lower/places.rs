//! Variables and their fields: declaring, finding, reading and writing them.

use super::builder::{Builder, Dest, Value};
use crate::Name;
use crate::event::Event;
use crate::hir::{Argument, BinaryOp, Expr, ExprKind, LocalId, LocalKind, Part};
use crate::ir::*;
use crate::layout::Shape;
use crate::types::Type;

/// Where a value already is.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub home: Home,
    pub ty: Type,
    pub access: Access,
    /// The function that it is known to hold.
    pub function: Option<InstanceId>,
}

/// Ordered by how much may happen to a place while its reader is not looking.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    /// A temporary, which the reader may keep.
    Owned,
    Immutable,
    Mutable,
}

impl Place {
    pub fn of(value: Value, access: Access) -> Place {
        Place { home: Home::Slot(value.slot), ty: value.ty, access, function: None }
    }

    /// A `var` parameter.
    pub fn via(address: u16, ty: Type) -> Place {
        Place {
            home: Home::Via { address, offset: 0 },
            ty,
            access: Access::Mutable,
            function: None,
        }
    }

    pub fn subject(self) -> Subject {
        Subject { ty: self.ty, words: SubjectWords::At(self.home) }
    }
}

/// How variable a place may be, if its value is needed after these expressions have run. Only an
/// assignment or a `var` argument can change a variable: a closure has copies.
pub(super) fn tolerance<'e>(later: impl IntoIterator<Item = &'e Expr>) -> Access {
    let writes = |expr: &Expr| match &expr.kind {
        ExprKind::Assign(..) => true,
        ExprKind::Call(_, arguments) => arguments.iter().any(|it| matches!(it, Argument::Var(_))),
        _ => false,
    };
    let changes = later.into_iter().any(|expr| contains(Part::Expr(expr), writes));
    if changes { Access::Immutable } else { Access::Mutable }
}

/// Whether any expression in `part` is `wanted`.
pub(super) fn contains(part: Part, mut wanted: impl FnMut(&Expr) -> bool) -> bool {
    let mut found = false;
    part.walk(&mut |part| found = found || matches!(part, Part::Expr(expr) if wanted(expr)));
    found
}

impl Builder<'_> {
    /// Brings a variable into scope.
    pub fn declare(&mut self, id: LocalId, place: Place, role: Role) {
        let local = &self.frame.body.locals[id];
        let (name, span) = (local.name.clone(), local.span);
        let mutable = local.kind != LocalKind::Let && role != Role::Capture;
        let visibility = self.frame.visibility;
        let access = if mutable { Access::Mutable } else { Access::Immutable };
        let function = place.function.filter(|_| !mutable && visibility != Visibility::User);
        self.frame.locals.insert(id, Place { access, function, ..place });
        if visibility == Visibility::Hidden {
            return;
        }
        let words = self.words(place.ty);
        self.keep(place.home, words);
        let variable = Variable { name: name.clone(), ty: place.ty, home: place.home, role, span };
        let Scope { frame, depth, .. } = self.scopes[self.scope];
        let kind = ScopeKind::Variable { variable, outer: self.scope };
        self.scope = self.scopes.push(Scope { kind, frame, depth });
        if role == Role::Local {
            self.at(span, |b| b.site(Event::Binding, Some(place.subject()), Some(name)));
        }
    }

    /// Binds a new local to what is at `place`. It has slots of its own if anyone can write it.
    pub fn bind(&mut self, id: LocalId, place: Place) {
        let writable = self.frame.body.locals[id].kind != LocalKind::Let
            || self.frame.visibility == Visibility::User;
        let value = self.read(place, if writable { Access::Owned } else { Access::Immutable });
        self.declare(id, Place::of(value, Access::Owned), Role::Local);
    }

    /// Finds an expression's value, computing it only if it is not in a variable already.
    /// Temporaries stay taken until the enclosing expression ends.
    pub fn locate(&mut self, expr: &Expr) -> Place {
        match &expr.kind {
            ExprKind::Local(id) => self.frame.locals[id],
            ExprKind::Field(record, index) => {
                let record = self.locate(record);
                let place = self.part(record, *index);
                if self.frame.visibility != Visibility::Hidden {
                    let subject = match (place.access, place.home) {
                        (Access::Owned, Home::Slot(slot)) => {
                            self.value_at(slot, place.ty).subject()
                        }
                        _ => place.subject(),
                    };
                    let name = self.field_name(record.ty, *index);
                    self.at(expr.span, |b| b.site(Event::FieldRead, Some(subject), name));
                }
                place
            }
            ExprKind::Try(operand) => self.at(expr.span, |b| b.propagate(operand)),
            _ => {
                let ty = self.ty(expr.ty);
                let value = self.temporary(ty);
                self.expr(expr, Dest::Slot(value.slot));
                Place { function: self.known_function(expr), ..Place::of(value, Access::Owned) }
            }
        }
    }

    /// The place that an assignment or a `var` argument names, and the variable that it is in.
    pub fn target(&mut self, expr: &Expr) -> (Place, Option<Name>) {
        match &expr.kind {
            ExprKind::Local(id) => {
                (self.frame.locals[id], Some(self.frame.body.locals[*id].name.clone()))
            }
            ExprKind::Field(record, index) => {
                let (record, name) = self.target(record);
                (self.part(record, *index), name)
            }
            _ => (self.locate(expr), None),
        }
    }

    fn part(&mut self, record: Place, index: u32) -> Place {
        let (shift, ty) = self.field(record.ty, index);
        let home = match record.home {
            Home::Slot(slot) => Home::Slot(slot + shift),
            Home::Via { address, offset } => Home::Via { address, offset: offset + shift },
        };
        Place { home, ty, function: None, ..record }
    }

    fn field_name(&mut self, record: Type, index: u32) -> Option<Name> {
        match &self.program.layout(record).shape {
            Shape::Struct(record) => Some(record.fields[index as usize].name.clone()),
            _ => None,
        }
    }

    /// The value at `place`, in slots to which no more can happen than `tolerated`.
    pub fn read(&mut self, place: Place, tolerated: Access) -> Value {
        if let Home::Slot(slot) = place.home
            && place.access <= tolerated
        {
            return self.value_at(slot, place.ty);
        }
        let value = self.temporary(place.ty);
        self.fetch(value.slot, place);
        value
    }

    /// Copies what is at `place` into slots.
    pub fn fetch(&mut self, slot: u16, place: Place) {
        let out = self.value_at(slot, place.ty);
        match place.home {
            _ if out.words == 0 => {}
            Home::Slot(from) => self.copy(slot, Value { slot: from, ..out }),
            Home::Via { address, offset } => {
                self.write(
                    Instr::LoadVia { dst: out.dsts(), address: Src(address), offset },
                    out.ty,
                );
            }
        }
    }

    /// A value that is used before anything else is evaluated.
    pub fn operand(&mut self, expr: &Expr) -> Value {
        self.evaluate(expr, Access::Mutable)
    }

    /// A value that must outlast the evaluation of `later`.
    pub fn stable<'e>(&mut self, expr: &Expr, later: impl IntoIterator<Item = &'e Expr>) -> Value {
        self.evaluate(expr, tolerance(later))
    }

    pub fn evaluate(&mut self, expr: &Expr, tolerated: Access) -> Value {
        let place = self.locate(expr);
        self.at(expr.span, |b| b.read(place, tolerated))
    }

    pub fn assign(&mut self, target: &Expr, op: Option<BinaryOp>, value: &Expr) {
        let value = match op {
            None => self.operand(value),
            Some(op) => {
                let (left, right) = (self.stable(target, [value]), self.operand(value));
                let out = self.temporary(left.ty);
                self.arithmetic(op, out, left, right);
                out
            }
        };
        let (place, name) = self.target(target);
        match place.home {
            _ if value.words == 0 => {}
            Home::Slot(slot) => self.copy(slot, value),
            Home::Via { address, offset } => {
                self.emit(Instr::StoreVia { address: Src(address), offset, src: value.srcs() });
            }
        }
        self.keep(place.home, value.words);
        self.site(Event::Assignment, Some(place.subject()), name);
    }

    /// Puts the stack offset of a place in `slot`, for a call that comes next.
    pub fn address(&mut self, slot: u16, place: Place) {
        let (dst, words) = (Dst(slot), self.words(place.ty));
        self.emit(match place.home {
            Home::Slot(slot) => Instr::Address { dst, slot },
            Home::Via { address, offset } => {
                Instr::ArithImm { op: Op::Add, dst, a: Src(address), b: Imm(offset.into()) }
            }
        });
        self.keep(place.home, words);
    }
}
