//! What tools ask about a program: where it can stop, and what a name is.

use crate::defs::{FunctionId, ModuleId, Owner, TraitId, TypeDefId, TypeShape, Version};
use crate::hir::{Callee, Expr, ExprKind, LambdaId, Part};
use crate::ir::{Routine, RoutineId, Visibility};
use crate::naming::angled;
use crate::resolve::{Item, Qualifier};
use crate::source::{SourceId, Span};
use crate::types::Builtin;
use crate::{Name, Program};

/// A statement, as a place to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StatementPlace {
    /// In the newest source that has its text.
    pub span: Span,
    /// The innermost closure around it.
    pub lambda: Option<LambdaId>,
}

/// One call that a statement makes.
pub struct CallPlace {
    /// That of the function or, if a value is called, its text.
    pub name: String,
    pub span: Span,
    pub kind: CallKind,
    /// Whether it lies in one of the statement's blocks.
    pub is_nested: bool,
}

/// As `std.monitor.CallKind`, which documents the cases.
#[derive(Clone, Copy)]
pub enum CallKind {
    Own,
    Indirect,
    Library,
    Builtin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// The declaration, without the bodies of functions.
    pub declaration: String,
    pub doc: Option<String>,
}

/// What a dotted path names.
#[derive(Clone, Copy)]
pub(crate) enum Named {
    Module(ModuleId),
    Item(Item),
    Case(TypeDefId),
}

impl Program {
    /// The statements of a function as it was at `version`, those of its closures and defaults
    /// included, in source order. A loop is one of them, and each of its tests is a stop there.
    pub fn statements_at(&mut self, function: FunctionId, version: Version) -> Vec<StatementPlace> {
        let Ok(body) = self.body(function, version) else { return Vec::new() };
        let mut places = Vec::new();
        for (lambda, root) in body.roots() {
            places.extend(
                root.statements()
                    .into_iter()
                    .map(|(span, _)| StatementPlace { span: self.current_span(span), lambda }),
            );
        }
        places.sort_by_key(|place| place.span);
        places
    }

    /// The innermost statement of `routine` around `span`, and its calls in the order of their making.
    pub fn calls_around(
        &mut self,
        routine: RoutineId,
        version: Version,
        span: Span,
    ) -> Option<(Span, Vec<CallPlace>)> {
        let Routine { function, lambda, .. } = self.lowered.routines[routine];
        let body = self.body(function, version).ok()?;
        let roots = body.roots().filter(|(id, _)| *id == lambda.map(|(_, id)| id));
        let statements = roots.flat_map(|(_, root)| root.statements());
        let current = statements.map(|(span, value)| (self.current_span(span), value));
        let (statement, value) = current.filter(|(it, _)| it.contains(span)).last()?;
        let mut calls = Vec::new();
        self.gather_calls(value, false, &mut calls);
        Some((statement, calls))
    }

    fn gather_calls(&self, expr: &Expr, is_nested: bool, calls: &mut Vec<CallPlace>) {
        expr.parts(&mut |part| match part {
            Part::Expr(inner) => self.gather_calls(inner, is_nested, calls),
            Part::Block(block) => block.values().for_each(|it| self.gather_calls(it, true, calls)),
        });
        let (name, kind) = match &expr.kind {
            ExprKind::Call(Callee::Value(value), _) => {
                (self.sources.text(value.span).to_string(), CallKind::Indirect)
            }
            &ExprKind::Call(Callee::Function(id, _), _) => {
                let kind = match (self.defs.functions[id].owner, self.visibility(id)) {
                    (Owner::Trait(_), _) => CallKind::Indirect,
                    (_, Visibility::User) => CallKind::Own,
                    (_, Visibility::Library) => CallKind::Library,
                    (_, Visibility::Hidden) => CallKind::Builtin,
                };
                (self.function_name(id), kind)
            }
            _ => return,
        };
        calls.push(CallPlace { name, span: self.current_span(expr.span), kind, is_nested });
    }

    /// The trait's method that a function implements, if any.
    pub fn implemented_method(&self, function: FunctionId) -> Option<FunctionId> {
        let Owner::Type(ty) = self.defs.functions[function].owner else { return None };
        let traits = self.defs.types[ty].conforms.iter();
        let mut methods = traits.flat_map(|&id| &self.defs.traits[id].methods).copied();
        methods.find(|&method| self.defs.implementation(ty, method) == Some(function))
    }

    /// What `path` names in `module`: `area`, `Vector.push`, `json.parse`. A path may also start
    /// with the full name of a module that is not imported, such as `std.json` or `files`.
    pub fn describe(&mut self, module: ModuleId, path: &str) -> Option<Description> {
        let named = self.named(module, path).or_else(|| {
            let ends = path.match_indices('.').map(|(dot, _)| dot).chain([path.len()]);
            ends.rev().find_map(|end| {
                let owner = Named::Module(
                    self.find_module(module, &path[..end])
                        .or_else(|| self.library_module(&path[..end]))?,
                );
                path[end..]
                    .split('.')
                    .skip(1)
                    .try_fold(owner, |owner, name| self.named_in(module, owner, name))
            })
        })?;
        self.description(module, named)
    }

    /// The sources in which a module now declares anything.
    pub fn sources_of(&self, module: ModuleId) -> impl Iterator<Item = SourceId> {
        let functions = self.functions(module).into_iter().map(|id| self.defs.functions[id].span);
        let items = self.names.scopes[module].declared.values().map(|it| it.span);
        functions.chain(items).map(|span| span.source)
    }

    /// All that a module declares, with its methods, fields and cases, by full name. A field or a case
    /// has the span and the description of its type.
    pub fn declarations(&self, module: ModuleId) -> Vec<(String, Span, Description)> {
        let mut all = Vec::new();
        for (name, declared) in &self.names.scopes[module].declared {
            let name = format!("{}.{name}", self.defs.modules[module].name);
            if let Item::Type(id) = declared.item {
                let shape = &self.defs.types[id].shape;
                let fields = shape.fields().iter().map(|it| &it.name);
                let members = fields.chain(shape.cases().iter().map(|it| &it.name));
                all.extend(
                    members.map(|it| (format!("{name}.{it}"), declared.span, declared.item)),
                );
            }
            if !matches!(declared.item, Item::Function(_)) {
                all.push((name, declared.span, declared.item));
            }
        }
        let function =
            |id| (self.function_name(id), self.defs.functions[id].span, Item::Function(id));
        all.extend(self.functions(module).into_iter().map(function));
        all.sort_by(|a, b| (a.1, &a.0).cmp(&(b.1, &b.0)));
        let describe =
            |(name, span, item)| Some((name, span, self.description(module, Named::Item(item))?));
        all.into_iter().filter_map(describe).collect()
    }

    pub(crate) fn description(&self, module: ModuleId, named: Named) -> Option<Description> {
        let (declaration, doc) = match named {
            Named::Module(id) => {
                let mut names: Vec<_> = self.exported_names(id).map(|name| &**name).collect();
                names.sort();
                (
                    format!("use {}", self.defs.modules[id].name),
                    Some(format!("Exports {}.", names.join(", "))),
                )
            }
            Named::Item(Item::Function(id)) => {
                (self.signature(id), self.defs.functions[id].doc.clone())
            }
            Named::Item(Item::Type(id)) | Named::Case(id) => {
                (self.type_declaration(module, id), self.defs.types[id].doc.clone())
            }
            Named::Item(Item::Trait(id)) => {
                (self.trait_declaration(id), self.defs.traits[id].doc.clone())
            }
            Named::Item(Item::Alias(id)) => {
                let alias = &self.names.aliases[id];
                let text = self.sources.text(alias.syntax.name.span.to(alias.syntax.ty.span));
                (format!("type {text}"), alias.doc.clone())
            }
            Named::Item(Item::Unsigned) => return None,
        };
        Some(Description { declaration, doc })
    }

    fn named(&self, module: ModuleId, path: &str) -> Option<Named> {
        let scope = &self.names.scopes[module];
        let mut names = path.split('.');
        let first = names.next()?;
        let head = match (scope.qualifiers.get(first), scope.operations.get(first), first) {
            (Some(&Qualifier::Module(id)), ..) => Named::Module(id),
            (_, Some(&Qualifier::Module(host)), _) => {
                Named::Item(self.own_item(module, first).or(self.exported(host, first))?)
            }
            (.., "Some" | "None") => Named::Case(Builtin::Option.id()),
            (.., "Ok" | "Err") => Named::Case(Builtin::Result.id()),
            _ => Named::Item(self.find_item(module, first)?),
        };
        names.try_fold(head, |owner, name| self.named_in(module, owner, name))
    }

    fn named_in(&self, user: ModuleId, owner: Named, name: &str) -> Option<Named> {
        let function = match owner {
            Named::Module(id) => return self.exported(id, name).map(Named::Item),
            Named::Item(Item::Type(id)) if self.defs.types[id].shape.case(name).is_some() => {
                return Some(Named::Case(id));
            }
            Named::Item(Item::Type(id)) => self.member(user, id, name),
            Named::Item(Item::Trait(id)) => self.trait_method(id, name),
            _ => None,
        };
        function.map(|id| Named::Item(Item::Function(id)))
    }

    fn type_declaration(&self, user: ModuleId, id: TypeDefId) -> String {
        let def = &self.defs.types[id];
        let name = format!("{}{}", def.name, angled(def.generics.iter().map(Name::to_string)));
        let keyword = if let TypeShape::Enum(_) = def.shape { "enum" } else { "struct" };
        match self.sees_inside(user, id) {
            true => {
                braced(format!("{keyword} {name}"), self.shape_members(&def.shape, &def.generics))
            }
            false => format!("opaque struct {name}"),
        }
    }

    fn trait_declaration(&self, id: TraitId) -> String {
        let def = &self.defs.traits[id];
        braced(
            format!("trait {}", def.name),
            def.methods.iter().map(|&it| self.signature(it)).collect(),
        )
    }
}

fn braced(head: String, lines: Vec<String>) -> String {
    if lines.is_empty() {
        format!("{head} {{}}")
    } else {
        format!("{head} {{\n  {}\n}}", lines.join("\n  "))
    }
}
