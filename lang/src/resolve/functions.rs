//! The signatures of functions, and the id that each gets.

use super::declare::FunctionWork;
use super::{Item, Resolver};
use crate::Name;
use crate::defs::{Function, FunctionId, Generic, ModuleId, Owner, Param, TraitId};
use crate::diagnostic::Diagnostic;
use crate::index::Symbol;
use crate::syntax::ast::{self, ItemKind};
use crate::types::{Builtin, Type, TypeKind};
use std::rc::Rc;

impl Resolver<'_> {
    pub(super) fn sign_function(&mut self, FunctionWork { module, item, earlier }: FunctionWork) {
        let id = self.sign(module, Owner::Module, item, earlier);
        let name = &self.program.defs.functions[id].name;
        if let Some(declared) = self.program.names.scopes[module].declared.get_mut(name) {
            declared.item = Item::Function(id);
        }
    }

    pub(super) fn sign_trait(&mut self, id: TraitId, syntax: ast::Trait) {
        let def = &mut self.program.defs.traits[id];
        let (module, earlier) = (def.module, std::mem::take(&mut def.by_name));
        def.methods.clear();
        let exported = self.program.exported(module, &syntax.name.name).is_some();
        self.refuse_repeats("method", syntax.methods.iter().filter_map(function_name));
        for mut item in syntax.methods {
            let Some(name) = function_name(&item) else { continue };
            if exported {
                self.require_doc(module, &item.header, name);
            }
            let (earlier, name) = (earlier.get(&name.name).copied(), name.name.clone());
            item.header.exported = true;
            let method = self.sign(module, Owner::Trait(id), item, earlier);
            self.program.defs.traits[id].methods.push(method);
            self.program.defs.traits[id].by_name.entry(name).or_insert(method);
        }
    }

    /// Defines a function. It keeps the id of the `earlier` one of its name, if that one's callers
    /// can call it as they are.
    pub(super) fn sign(
        &mut self,
        module: ModuleId,
        owner: Owner,
        item: ast::Item,
        earlier: Option<FunctionId>,
    ) -> FunctionId {
        let ItemKind::Function(syntax) = item.kind else {
            unreachable!("only functions are signed")
        };
        self.program.index.declare_generics(&syntax.generics);
        self.program.index.enter(owner, &syntax.generics);
        let generics = self.generics(module, owner, &syntax);
        let mut scope = self.program.type_params(generics.iter().map(|it| it.name.clone()));
        let mut params = Vec::from_iter(syntax.receiver.map(|it| self.receiver(owner, it, &scope)));
        if let Owner::Trait(_) = owner {
            // A signature cannot mention `Self`.
            scope.remove(0);
        }
        for (index, param) in syntax.params.iter().enumerate() {
            params.push(self.param(module, &scope, param, index + 1 == syntax.params.len()));
        }
        let function = Function {
            name: syntax.name.name.clone(),
            module,
            owner,
            span: item.span,
            name_span: syntax.name.span,
            doc: item.header.doc,
            generics,
            params,
            result: self.reader(module, &scope).result(syntax.result.as_ref()),
            is_async: syntax.is_async,
            exported: item.header.exported,
            is_test: item.header.is_test,
            has_body: syntax.body.is_some(),
        };
        let functions = &mut self.program.defs.functions;
        let id = match earlier.filter(|&id| can_replace(&function, &functions[id])) {
            Some(id) => {
                let before = std::mem::replace(&mut functions[id], function);
                self.out.kept.insert(id, before.span);
                self.on_failure(move |program| program.defs.functions[id] = before);
                id
            }
            None => {
                self.out.replaced.extend(earlier);
                functions.push(function)
            }
        };
        self.program.index.mention(syntax.name.span, Symbol::Item(Item::Function(id)));
        if let Some(before) = self.program.names.syntax.insert(id, Rc::new(syntax)) {
            self.on_failure(move |program| _ = program.names.syntax.insert(id, before));
        }
        self.out.functions.push(id);
        id
    }

    fn generics(&mut self, module: ModuleId, owner: Owner, syntax: &ast::Function) -> Vec<Generic> {
        let unbounded = |name: &Name| Generic { name: name.clone(), bounds: Vec::new() };
        let mut generics = match owner {
            Owner::Module => Vec::new(),
            Owner::Type(id) => self.program.defs.types[id].generics.iter().map(unbounded).collect(),
            Owner::Trait(id) => vec![Generic { name: "Self".into(), bounds: vec![id] }],
        };
        let mut reader = self.reader(module, &[]);
        generics.extend(syntax.generics.iter().map(|generic| Generic {
            name: generic.name.name.clone(),
            bounds: generic.bounds.iter().filter_map(|bound| reader.bound(bound)).collect(),
        }));
        generics
    }

    fn receiver(&mut self, owner: Owner, receiver: ast::Receiver, scope: &[(Name, Type)]) -> Param {
        let ty = match owner {
            Owner::Trait(_) => scope[0].1,
            Owner::Type(id) => {
                let own = &scope[..self.program.defs.types[id].generics.len()];
                self.program.types.intern(TypeKind::Named(id, own.iter().map(|it| it.1).collect()))
            }
            Owner::Module => {
                let message = "only a function in an `impl` or a trait can take `self`";
                let code = "cove::parse::self_outside_method";
                self.report(Diagnostic::error(code, receiver.span, message));
                Type::NEVER
            }
        };
        // The builtin types that change are handles, which need no reference to a place.
        let is_var = receiver.is_var && self.program.types.as_builtin(ty).is_none();
        Param { name: "self".into(), ty, is_var, variadic: false, has_default: false }
    }

    fn param(
        &mut self,
        module: ModuleId,
        scope: &[(Name, Type)],
        param: &ast::Param,
        is_last: bool,
    ) -> Param {
        let mut ty = self.reader(module, scope).param(param);
        if param.variadic {
            ty = self.program.types.builtin(Builtin::Array, &[ty]);
            if !is_last {
                let message = "a variadic parameter must be the last";
                self.report(Diagnostic::error(
                    "cove::type::variadic_position",
                    param.span,
                    message,
                ));
            } else if param.default.is_some() {
                let message = "a variadic parameter cannot have a default";
                let error = Diagnostic::error("cove::type::variadic_default", param.span, message);
                self.report(error.help("without arguments it is an empty array"));
            }
        }
        Param {
            name: param.name.name.clone(),
            ty,
            is_var: param.is_var && !param.variadic,
            variadic: param.variadic,
            has_default: param.default.is_some() && !param.variadic,
        }
    }
}

pub(super) fn function_name(item: &ast::Item) -> Option<&ast::Ident> {
    if let ItemKind::Function(function) = &item.kind { Some(&function.name) } else { None }
}

fn can_replace(new: &Function, old: &Function) -> bool {
    let same_param = |(new, old): (&Param, &Param)| {
        (new.ty, new.is_var, new.variadic) == (old.ty, old.is_var, old.variadic)
            && (new.has_default || !old.has_default)
    };
    let outline = |it: &Function| (it.owner, it.result, it.is_async, it.has_body, it.params.len());
    // A caller has turned its labels into positions.
    let position = |name: &Name| old.params.iter().position(|it| it.name == *name);
    let keeps_labels = new
        .params
        .iter()
        .enumerate()
        .all(|(index, it)| position(&it.name).is_none_or(|at| at == index));
    outline(new) == outline(old)
        && keeps_labels
        && new.generics.iter().map(|it| &it.bounds).eq(old.generics.iter().map(|it| &it.bounds))
        && new.params.iter().zip(&old.params).all(same_param)
}
