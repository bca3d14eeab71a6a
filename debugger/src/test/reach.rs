//! What a test can reach, by the static call graph. A closure counts where it is written, and a
//! call of a trait's method reaches every implementation.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use cove_lang::defs::{FunctionId, Origin, Owner};
use cove_lang::hir::{Callee, ExprKind, UNKNOWN_HOST};
use cove_lang::report::Step;
use cove_lang::types::Type;
use cove_lang::{Name, Program};
use indexmap::IndexSet;

#[derive(Default)]
pub struct Reach {
    /// The host modules that are called.
    pub hosts: BTreeSet<Name>,
    /// A use of a host module that has no schema.
    pub unknown_host: Option<Step>,
    pub constants: Constants,
}

/// The literals in the user's code, those nearest to the test first.
#[derive(Default)]
pub struct Constants {
    pub integers: IndexSet<i64>,
    /// None is empty.
    pub strings: IndexSet<String>,
}

/// What one function does by itself.
#[derive(Default)]
struct Node {
    callees: Vec<FunctionId>,
    own: Reach,
}

/// Reads each body once, however many tests reach it.
#[derive(Default)]
pub struct CallGraph(BTreeMap<FunctionId, Node>);

impl CallGraph {
    pub fn reach(&mut self, program: &mut Program, test: FunctionId) -> Reach {
        let (mut pending, mut seen) = (VecDeque::from([test]), BTreeSet::from([test]));
        let mut all = Reach::default();
        while let Some(id) = pending.pop_front() {
            let Node { callees, own } = self.0.entry(id).or_insert_with(|| Node::of(program, id));
            pending.extend(callees.iter().filter(|&&callee| seen.insert(callee)));
            all.hosts.extend(own.hosts.iter().cloned());
            all.constants.integers.extend(&own.constants.integers);
            all.constants.strings.extend(own.constants.strings.iter().cloned());
            all.unknown_host = all.unknown_host.or_else(|| own.unknown_host.clone());
        }
        all
    }
}

impl Node {
    fn of(program: &mut Program, id: FunctionId) -> Node {
        let mut node = Node::default();
        let (defs, function) = (&program.defs, &program.defs.functions[id]);
        if let Owner::Trait(_) = function.owner {
            node.callees
                .extend(defs.types.iter().filter_map(|(ty, _)| defs.implementation(ty, id)));
        }
        let module = &defs.modules[function.module];
        match module.origin {
            Origin::Builtin => {}
            Origin::Host => _ = node.own.hosts.insert(module.name.clone()),
            Origin::Std => {
                node.read_body(program, id);
                node.own.constants = Constants::default();
            }
            Origin::User(_) => node.read_body(program, id),
        }
        node
    }

    fn read_body(&mut self, program: &mut Program, id: FunctionId) {
        let Ok(body) = program.body(id, program.version()) else { return };
        let name: Name = program.function_name(id).into();
        // An assertion is also passed its own source text, which has the span of the whole call.
        let mut calls = BTreeSet::new();
        body.each_expr(|expr| match &expr.kind {
            ExprKind::Function(callee, _) | ExprKind::Call(Callee::Function(callee, _), _) => {
                self.callees.push(*callee);
                calls.insert(expr.span);
            }
            ExprKind::Fault(_, message) if message.starts_with(UNKNOWN_HOST) => {
                let step = || Step::new(name.clone(), expr.span, "used here");
                self.own.unknown_host.get_or_insert_with(step);
            }
            ExprKind::Scalar(bits) if expr.ty == Type::INT => {
                self.own.constants.integers.insert(bits.cast_signed());
            }
            ExprKind::Text(text) if !text.is_empty() && !calls.contains(&expr.span) => {
                self.own.constants.strings.insert(text.to_string());
            }
            _ => {}
        });
    }
}
