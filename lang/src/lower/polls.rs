//! Polls: the places at which a computation can be cut short, by a cancellation or a timeout.
//!
//! Invariant: they are places in the user's source, so every build passes the same ones in the same
//! order. That lets a recording say where a task was stopped. There is one at each call of a function or
//! a closure of the package, before each test of a `while`, and after each turn of a `for`.
//!
//! A package that has neither a scope nor a timeout gets none, and pays nothing.

use super::builder::Builder;
use crate::Program;
use crate::defs::{FunctionId, Origin, PackageId};
use crate::hir::{Callee, ExprKind};
use crate::ir::Instr;

impl Program {
    /// Whether the code of this function's package has polls. The first answer stands through edits.
    pub fn has_polls(&mut self, function: FunctionId) -> bool {
        let Origin::User(package) = self.origin(function) else { return false };
        if !self.lowered.polled.contains_key(&package) {
            let needs_polls = self.can_cut_short(package);
            self.lowered.polled.insert(package, needs_polls);
        }
        self.lowered.polled[&package]
    }

    /// Gives this function's package polls, unless some of its code has been made without.
    pub fn ask_for_polls(&mut self, function: FunctionId) {
        if let Origin::User(package) = self.origin(function) {
            self.lowered.polled.entry(package).or_insert(true);
        }
    }

    fn can_cut_short(&self, package: PackageId) -> bool {
        let is_timeout =
            |id| self.origin(id) == Origin::Host && &*self.defs.functions[id].name == "timeout";
        let own = self.bodies.iter().filter(|&(&id, _)| self.origin(id) == Origin::User(package));
        let mut found = false;
        for (_, body) in own.flat_map(|(_, editions)| editions) {
            body.each_expr(|expr| match expr.kind {
                ExprKind::Scope(..) => found = true,
                ExprKind::Function(id, _) | ExprKind::Call(Callee::Function(id, _), _) => {
                    found |= is_timeout(id)
                }
                _ => {}
            });
        }
        found
    }
}

impl Builder<'_> {
    /// For a call of `function`, or a turn of one of its loops.
    pub fn poll(&mut self, function: FunctionId) {
        if self.program.has_polls(function) {
            self.emit(Instr::Poll);
        }
    }
}
