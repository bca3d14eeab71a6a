//! Turns checked bodies into register code, one instance at a time, when it is first called.

mod instances;
mod layouts;

use crate::Program;
use crate::defs::Version;
use crate::id::Interned;
use crate::ir::*;
use crate::layout::Layout;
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
        }
    }
}

impl Program {
    pub fn code(&mut self, _instance: InstanceId, _version: Version) -> Rc<Code> {
        unimplemented!()
    }
}
