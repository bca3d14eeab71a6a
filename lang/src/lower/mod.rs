//! Turns checked bodies into register code, one instance at a time, when it is first called.
//!
//! One walk over a body gives a [`Graph`](crate::ir::graph::Graph), and inlines as it goes. Slots
//! are a stack: each expression is told where its value should go, takes what more it needs from
//! the top, and gives that back. The optimiser then tidies the graph, and assembly lays it out.

mod assemble;
mod builder;
mod calls;
mod compare;
mod control;
mod defaults;
mod frames;
mod inline;
mod instances;
mod layouts;
mod loops;
mod orders;
mod places;
mod polls;
mod primitives;
mod values;

pub use primitives::{ADVANCE, is_instruction};

use crate::Program;
use crate::defs::{FunctionId, PackageId, Version};
use crate::hir::{Body, LambdaId};
use crate::id::Interned;
use crate::ir::*;
use crate::layout::Layout;
use builder::Builder;
use hashbrown::HashMap;
use std::rc::Rc;

/// Everything that instructions name by id, and the code made so far.
pub struct Lowered {
    pub routines: Interned<RoutineId, Routine>,
    pub instances: Interned<InstanceId, Instance>,
    pub literals: Interned<LiteralId, Literal>,
    pub templates: Interned<TemplateId, Template>,
    pub natives: Interned<NativeId, Native>,
    /// Off only in tests of the optimiser. Set it before asking for any code.
    pub optimise: bool,
    layouts: Vec<Option<Rc<Layout>>>,
    routine_ids: HashMap<FunctionId, RoutineId>,
    /// The size of each body that was a candidate for inlining.
    sizes: HashMap<(FunctionId, Version, Option<LambdaId>), u32>,
    compiled: HashMap<InstanceId, Vec<Compiled>>,
    /// How many instances of each routine have been compiled.
    instance_counts: HashMap<RoutineId, u32>,
    /// Whether each package's code has polls.
    polled: HashMap<PackageId, bool>,
}

/// Code, and the bodies that went into it. It serves every version at which they are the same.
#[derive(Clone)]
struct Compiled {
    code: Rc<Code>,
    bodies: Rc<[(FunctionId, Rc<Body>)]>,
    /// Any change in what a trait's method leads to outdates all code.
    redirections: usize,
}

impl Default for Lowered {
    fn default() -> Lowered {
        Lowered {
            routines: Interned::default(),
            instances: Interned::default(),
            literals: Interned::default(),
            templates: Interned::default(),
            natives: Interned::default(),
            optimise: true,
            layouts: Vec::new(),
            routine_ids: HashMap::new(),
            sizes: HashMap::new(),
            compiled: HashMap::new(),
            instance_counts: HashMap::new(),
            polled: HashMap::new(),
        }
    }
}

impl Program {
    /// The code of an instance as the program was at `version`: the same `Rc` for as long as nothing
    /// in it has been edited. What cannot be compiled, such as too large a frame, is a `Fault`.
    pub fn code(&mut self, instance: InstanceId, version: Version) -> Rc<Code> {
        let redirections = self.redirections_by(version);
        for known in self.lowered.compiled.get(&instance).cloned().into_iter().flatten().rev() {
            let mut bodies = known.bodies.iter();
            if known.redirections == redirections
                && bodies.all(|(id, body)| {
                    self.body(*id, version).is_ok_and(|now| Rc::ptr_eq(&now, body))
                })
            {
                return known.code;
            }
        }
        let (code, bodies) = Builder::compile(self, instance, version);
        if let Err(why) = code.verify() {
            panic!("the compiler made bad code for {}: {why}", self.instance_name(instance));
        }
        let compiled = Compiled { code: Rc::new(code), bodies: bodies.into(), redirections };
        self.lowered.compiled.entry(instance).or_default().push(compiled.clone());
        compiled.code
    }
}
