//! The signatures that a runner must be able to call: entries and tests.

use crate::Program;
use crate::defs::{Function, FunctionId, Param};
use crate::diagnostic::Diagnostic;
use crate::types::{Builtin, Type};

impl Program {
    /// What keeps a function from being the entry of a run, if anything does.
    pub fn check_entry(&self, id: FunctionId) -> Option<Diagnostic> {
        let function = &self.defs.functions[id];
        let takes_words = |param: &Param| {
            let is_words =
                matches!(self.types.as_builtin(param.ty), Some((Builtin::Array, [Type::STRING])));
            (is_words || is_vague(param.ty)) && !param.is_var
        };
        let is_result = matches!(
            self.types.as_builtin(function.result),
            Some((Builtin::Unit | Builtin::Result, _))
        );
        let rule = match &function.params[..] {
            _ if !function.generics.is_empty() => "cannot be generic",
            params if params.len() > 1 || !params.iter().all(takes_words) => {
                "takes nothing, or one `Array<String>`"
            }
            _ if !is_result && !is_vague(function.result) => "returns `()` or a `Result`",
            _ => return None,
        };
        Some(refusal("cove::type::entry", function, "an entry", rule))
    }

    pub(crate) fn check_test(&mut self, id: FunctionId) -> Option<Diagnostic> {
        let error = self.types.builtin(Builtin::Error, &[]);
        let verdict = self.types.builtin(Builtin::Result, &[Type::UNIT, error]);
        let function = &self.defs.functions[id];
        let is_plain =
            |param: &Param| !param.is_var && !param.variadic && self.is_generated(param.ty);
        let rule = match function {
            Function { is_test: false, .. } => return None,
            Function { is_async: true, .. } => "cannot be `async`",
            _ if !function.generics.is_empty() => "cannot be generic",
            _ if !function.params.iter().all(is_plain) => {
                "takes only plain parameters of type `Int`, `String`, `Bool`, or arrays of these"
            }
            _ if ![verdict, Type::NEVER].contains(&function.result) => {
                "returns `Result<Unit, Error>`"
            }
            _ => return None,
        };
        Some(refusal("cove::type::test", function, "a test", rule))
    }

    /// Whether a property test can be given values of this type.
    fn is_generated(&self, ty: Type) -> bool {
        match self.types.as_builtin(ty) {
            Some((Builtin::Array, args)) => self.is_generated(args[0]),
            _ => matches!(ty, Type::INT | Type::STRING | Type::BOOL | Type::NEVER),
        }
    }
}

fn is_vague(ty: Type) -> bool {
    ty == Type::ANY || ty == Type::NEVER
}

fn refusal(code: &'static str, function: &Function, role: &str, rule: &str) -> Diagnostic {
    Diagnostic::error(
        code,
        function.name_span,
        format!("`{}` is {role}, and {role} {rule}", function.name),
    )
}
