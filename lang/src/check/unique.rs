//! The rule for `freeze()`: nothing else may hold the vector, and nothing may use it afterwards.
//!
//! At run time a frozen vector is copied on its next write, so a breach would do no harm. This
//! therefore reports only what is plain within one body, and accepts whatever is in doubt.

use crate::Program;
use crate::defs::{FunctionId, Origin, Owner};
use crate::diagnostic::Diagnostic;
use crate::hir::{Argument, Block, Body, Callee, Expr, ExprKind, LocalId, Part, Pattern};
use crate::source::Span;
use crate::types::{Builtin, Type};
use hashbrown::{HashMap, HashSet};

/// The library functions whose result nothing else holds.
const CREATIONS: &[&str] = &["of", "filled", "withCapacity", "toVector", "snapshot", "snapshotOf"];

/// The indices of a chain of fields.
type Path = Vec<u32>;

/// What one function's callers need to know of it.
#[derive(Default)]
pub(crate) struct Summaries {
    /// The fields of its receiver that each method freezes.
    consumed: HashMap<FunctionId, Vec<Path>>,
    /// The functions that may return what they were given.
    passing_on: HashSet<FunctionId>,
}

/// How many loops and closures are around something.
#[derive(Clone, Copy, Default)]
struct Depth {
    loops: u32,
    closures: u32,
}

/// What a body does with one local that it binds with `let` or `var`, or with any that it freezes.
#[derive(Default)]
struct History<'a> {
    origin: Option<(&'a Expr, Depth)>,
    /// Where a part of it first got a second handle or another value, and which of the two.
    breaches: HashMap<Path, (Span, &'static str)>,
    freezes: Vec<Freeze>,
}

struct Freeze {
    path: Path,
    span: Span,
    depth: Depth,
    /// The branch taken at each choice around it.
    branches: Vec<(Span, usize)>,
    is_returned: bool,
}

struct Walk<'a> {
    program: &'a Program,
    summaries: &'a Summaries,
    body: &'a Body,
    locals: HashMap<LocalId, History<'a>>,
    depth: Depth,
    branches: Vec<(Span, usize)>,
    is_returning: bool,
    diagnostics: Vec<Diagnostic>,
}

impl Program {
    pub(crate) fn check_uniqueness(&self, bodies: &[(FunctionId, Body)]) -> Vec<Diagnostic> {
        let mut summaries = Summaries::default();
        bodies.iter().for_each(|(id, body)| self.summarise(&mut summaries, *id, body));
        bodies.iter().flat_map(|(id, body)| self.check_freezes(&summaries, *id, body)).collect()
    }

    /// Notes what the callers of a function need to know, in place of any earlier note.
    pub(crate) fn summarise(&self, summaries: &mut Summaries, id: FunctionId, body: &Body) {
        if let Some(receiver) = self.plain_var_self(id, body) {
            let none = Summaries::default();
            let history =
                Walk::over(self, &none, body).locals.remove(&receiver).unwrap_or_default();
            summaries.consumed.insert(id, history.freezes.into_iter().map(|it| it.path).collect());
        }
        let tail = body.block.values().last().filter(|_| body.block.has_tail);
        match tail.and_then(place).is_some_and(|(root, _)| body.params.contains(&root)) {
            true => summaries.passing_on.insert(id),
            false => summaries.passing_on.remove(&id),
        };
    }

    pub(crate) fn check_freezes(
        &self,
        summaries: &Summaries,
        id: FunctionId,
        body: &Body,
    ) -> Vec<Diagnostic> {
        Walk::over(self, summaries, body).verdict(self.plain_var_self(id, body))
    }

    /// Whether the rule could apply to a body, whatever the functions that it calls may do.
    pub(crate) fn may_freeze(&self, body: &Body) -> bool {
        let mut found = false;
        body.each_expr(|expr| {
            if let ExprKind::Call(Callee::Function(id, _), _) = expr.kind {
                let is_own = !self.is_library(self.defs.functions[id].module);
                found |= self.freezes_receiver(id) || is_own && self.mutates_receiver(id);
            }
        });
        found
    }

    /// Whether this is one of the library's methods that use their receiver up.
    fn freezes_receiver(&self, id: FunctionId) -> bool {
        let function = &self.defs.functions[id];
        match &*function.name {
            "freeze" => self.is_library(function.module),
            "finish" => &*self.defs.modules[function.module].name == "std.stringbuilder",
            _ => false,
        }
    }

    /// The `var self` of a method that belongs to no trait. Its callers answer for what it freezes.
    fn plain_var_self(&self, id: FunctionId, body: &Body) -> Option<LocalId> {
        let function = &self.defs.functions[id];
        let Owner::Type(owner) = function.owner else { return None };
        let mut traits = self.defs.types[owner].conforms.iter();
        let is_plain = !traits.any(|&it| self.trait_method(it, &function.name).is_some());
        (is_plain && self.mutates_receiver(id)).then(|| body.params[0])
    }

    fn shows_a_vector(&self, ty: Type) -> bool {
        match self.types.as_builtin(ty) {
            Some((builtin, args)) => {
                builtin == Builtin::Vector || args.iter().any(|&it| self.shows_a_vector(it))
            }
            None => false,
        }
    }
}

impl<'a> Walk<'a> {
    fn over(program: &'a Program, summaries: &'a Summaries, body: &'a Body) -> Self {
        let (locals, depth, branches, diagnostics) = Default::default();
        let mut walk = Walk {
            program,
            summaries,
            body,
            locals,
            depth,
            branches,
            is_returning: false,
            diagnostics,
        };
        walk.block(&body.block);
        walk
    }

    fn block(&mut self, block: &'a Block) {
        for statement in &block.statements {
            self.expr(&statement.value);
            if let Some(local) = statement.binds {
                self.shared(&statement.value);
                self.locals.entry(local).or_default().origin = Some((&statement.value, self.depth));
            }
        }
    }

    fn expr(&mut self, expr: &'a Expr) {
        if let Some((root, path)) = place(expr) {
            return self.read(root, path, expr.span);
        }
        let outer = (self.depth, self.is_returning);
        match &expr.kind {
            // A local function makes itself again in order to call itself.
            ExprKind::Lambda(id) if expr.span != self.body.lambdas[*id].span => {}
            ExprKind::Lambda(id) => {
                (self.depth.closures, self.is_returning) = (self.depth.closures + 1, false);
                self.block(&self.body.lambdas[*id].block);
            }
            ExprKind::Assign(target, _, value) => {
                self.expr(value);
                self.shared(value);
                self.breach(target, "it is given another value here");
            }
            ExprKind::Call(callee, arguments) => self.call(expr, callee, arguments),
            kind => {
                self.is_returning |= matches!(kind, ExprKind::Return(_));
                self.parts(expr);
            }
        }
        (self.depth, self.is_returning) = outer;
        match &expr.kind {
            ExprKind::Struct(held) | ExprKind::Case(_, held) => {
                held.iter().for_each(|it| self.shared(it))
            }
            ExprKind::Array(elements) => {
                elements.iter().filter(|it| !it.spread).for_each(|it| self.shared(&it.value))
            }
            ExprKind::Match(subject, arms)
                if arms.iter().any(|arm| matches!(arm.pattern, Pattern::Bind(_))) =>
            {
                self.shared(subject);
            }
            _ => {}
        }
    }

    fn parts(&mut self, expr: &'a Expr) {
        let mut index = 0;
        expr.parts(&mut |part| match part {
            Part::Expr(inner) => self.expr(inner),
            Part::Block(block) => {
                self.depth.loops +=
                    u32::from(matches!(expr.kind, ExprKind::While(..) | ExprKind::For(..)));
                self.branches.push((expr.span, index));
                self.block(block);
                self.branches.pop();
                index += 1;
            }
        });
    }

    fn call(&mut self, call: &'a Expr, callee: &Callee, arguments: &'a [Argument]) {
        call.parts(&mut |part| match part {
            // The array of a variadic is not one that the program keeps.
            Part::Expr(rest @ Expr { kind: ExprKind::Array(_), .. }) if rest.span == call.span => {
                self.parts(rest)
            }
            Part::Expr(operand) => self.expr(operand),
            Part::Block(_) => {}
        });
        let &Callee::Function(id, _) = callee else { return };
        let (program, function) = (self.program, &self.program.defs.functions[id]);
        let is_library = program.is_library(function.module);
        let is_kept = match is_library {
            true => program.mutates_receiver(id) && matches!(&*function.name, "push" | "set"),
            false => program.shows_a_vector(call.ty),
        };
        for argument in &arguments[usize::from(program.has_receiver(id))..] {
            if let (true, Argument::Value(value)) = (is_kept, argument) {
                self.shared(value);
            }
        }
        let whole = [Path::new()];
        let consumed = match program.freezes_receiver(id) {
            true => &whole[..],
            false => self.summaries.consumed.get(&id).map_or(&[][..], Vec::as_slice),
        };
        let Some(Argument::Value(receiver) | Argument::Var(receiver)) = arguments.first() else {
            return;
        };
        for inner in consumed {
            let Some((root, mut path)) = place(receiver) else { break };
            path.extend(inner);
            let (span, depth, branches) = (call.span, self.depth, self.branches.clone());
            let freeze = Freeze { path, span, depth, branches, is_returned: self.is_returning };
            self.locals.entry(root).or_default().freezes.push(freeze);
        }
    }

    fn shared(&mut self, value: &Expr) {
        self.breach(value, "it gets a second handle here");
    }

    fn breach(&mut self, value: &Expr, what: &'static str) {
        if let Some((root, path)) = place(value) {
            self.locals.entry(root).or_default().breaches.entry(path).or_insert((value.span, what));
        }
    }

    fn read(&mut self, root: LocalId, path: Path, span: Span) {
        let Some(history @ History { origin: Some(_), .. }) = self.locals.get_mut(&root) else {
            return;
        };
        let is_behind = |freeze: &Freeze| {
            let mut choices = freeze.branches.iter().zip(&self.branches);
            !freeze.is_returned
                && freeze.path.starts_with(&path)
                && !choices.any(|(a, b)| a.0 == b.0 && a.1 != b.1)
        };
        // Only the latest is looked at, so that a long body takes no longer than its length.
        if let Some(freeze) = history.freezes.last().filter(|freeze| is_behind(freeze)) {
            let message =
                format!("`{}` is used after it was frozen", self.program.sources.text(span));
            let error = Diagnostic::error("cove::unique::used_after_freeze", span, message);
            self.diagnostics.push(error.secondary(freeze.span, "this used it up"));
        } else if history.origin.is_some_and(|(_, depth)| depth.closures < self.depth.closures) {
            history.breaches.entry(path).or_insert((span, "a closure captures it here"));
        }
    }

    fn verdict(mut self, excused: Option<LocalId>) -> Vec<Diagnostic> {
        for (&local, history) in self.locals.iter().filter(|(local, _)| Some(**local) != excused) {
            let mut objections = history
                .freezes
                .iter()
                .filter_map(|it| Some((it, self.objection(local, history, it)?)));
            if let Some((freeze, (span, reason))) = objections.next() {
                let message = format!(
                    "this uses up `{}`, which something else may hold",
                    self.body.locals[local].name
                );
                let error = Diagnostic::error("cove::unique::not_unique", freeze.span, message);
                self.diagnostics.push(
                    error
                        .secondary(span, reason)
                        .help("for a vector, `toArray()` copies it instead"),
                );
            }
        }
        self.diagnostics
    }

    fn objection(
        &self,
        local: LocalId,
        history: &History,
        freeze: &Freeze,
    ) -> Option<(Span, &'static str)> {
        let declared = self.body.locals[local].span;
        let Some((origin, depth)) = history.origin else {
            return Some((declared, "it comes from elsewhere"));
        };
        if self.is_borrowed(origin, &freeze.path) {
            return Some((origin.span, "this does not create it"));
        }
        if depth.closures < freeze.depth.closures
            || (depth.loops < freeze.depth.loops && !freeze.is_returned)
        {
            return Some((declared, "it is created once, outside the loop or closure"));
        }
        (0..=freeze.path.len()).find_map(|end| history.breaches.get(&freeze.path[..end]).copied())
    }

    /// Whether the part of `value` at `path` plainly existed before.
    fn is_borrowed(&self, value: &Expr, path: &[u32]) -> bool {
        match (&value.kind, path) {
            (ExprKind::Struct(fields), [field, rest @ ..]) => {
                self.is_borrowed(&fields[*field as usize], rest)
            }
            (ExprKind::Call(Callee::Function(id, _), _), _) => {
                let function = &self.program.defs.functions[*id];
                let is_builtin = self.program.module_origin(function.module) == Origin::Builtin;
                self.summaries.passing_on.contains(id)
                    || (is_builtin && !CREATIONS.contains(&&*function.name))
            }
            _ => place(value).is_some(),
        }
    }
}

fn place(expr: &Expr) -> Option<(LocalId, Path)> {
    match &expr.kind {
        ExprKind::Local(root) => Some((*root, Path::new())),
        ExprKind::Field(owner, index) => {
            let (root, mut path) = place(owner)?;
            path.push(*index);
            Some((root, path))
        }
        _ => None,
    }
}
