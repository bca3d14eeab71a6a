//! `impl` blocks: the functions of each type, and the traits that it conforms to.

use super::functions::function_name;
use super::{Item, PRELUDE, Resolver, duplicate};
use crate::defs::{FunctionId, ModuleId, Owner, TraitId, TypeDefId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Ident};
use crate::{Name, Program};
use hashbrown::HashMap;

impl Resolver<'_> {
    pub(super) fn implement(&mut self, module: ModuleId, syntax: ast::Impl) {
        let (ty, conformance) = match self.impl_head(module, &syntax) {
            Ok(head) => head,
            Err(error) => return self.report(*error),
        };
        self.mention_impl(&syntax, ty, conformance);
        let mut supplied = Vec::new();
        for mut item in syntax.items {
            let Some(name) = function_name(&item).cloned() else {
                let message = "an `impl` can hold only functions";
                self.report(Diagnostic::error(
                    "cove::resolve::invalid_impl_item",
                    item.span,
                    message,
                ));
                continue;
            };
            if item.header.exported && conformance.is_none() {
                self.require_doc(module, &item.header, &name);
            }
            item.header.exported |= conformance.is_some();
            if module == PRELUDE {
                self.make_way(ty, &name.name);
            }
            let is_free = self.claim_member(ty, &name.name, name.span);
            let earlier = self.program.defs.types[ty].functions.get(&name.name).copied();
            let earlier = earlier.filter(|&id| {
                let function = &self.program.defs.functions[id];
                is_free && (function.module, function.owner) == (module, Owner::Type(ty))
            });
            let id = self.sign(module, Owner::Type(ty), item, earlier);
            if is_free {
                self.put(move |program| &mut program.defs.types[ty].functions, name.name, Some(id));
            }
            supplied.push(id);
        }
        if let (Some(id), Some(name)) = (conformance, &syntax.trait_name) {
            self.conform(ty, id, &supplied, name.span.to(syntax.type_name.span));
        }
    }

    fn impl_head(
        &mut self,
        module: ModuleId,
        syntax: &ast::Impl,
    ) -> Result<(TypeDefId, Option<TraitId>), Box<Diagnostic>> {
        let program = &*self.program;
        let unknown =
            |name: &Ident| program.unknown_trait("cove::resolve::unknown_trait", module, name);
        let find = |name: &Ident| {
            program.find_trait(module, &name.name).ok_or_else(|| Box::new(unknown(name)))
        };
        let conformance = syntax.trait_name.as_ref().map(find).transpose()?;
        let Ident { name, span } = &syntax.type_name;
        let error = |code, message: String| Diagnostic::error(code, *span, message);
        let Some(Item::Type(ty)) = program.own_item(module, name) else {
            let message =
                format!("`{name}` is not a struct or enum that is declared or imported here");
            let types = program.visible_items(module).filter(|(_, item)| item.is_type());
            let error = error("cove::resolve::unknown_impl_type", message);
            return Err(error.suggest(name, types.map(|(name, _)| name)).into());
        };
        let is_own = program.defs.types[ty].module == module;
        let Some(id) = conformance else {
            if !is_own {
                let message =
                    format!("only the module that declares `{name}` can add functions to it");
                Err(error("cove::resolve::foreign_inherent_impl", message))?;
            }
            return Ok((ty, None));
        };
        let def = &program.defs.traits[id];
        if !is_own && def.module != module {
            let message = format!("this module declares neither `{}` nor `{name}`", def.name);
            Err(error("cove::resolve::orphan_conformance", message)
                .help("move the `impl` beside one of them"))?;
        }
        if let Some(first) = self.conformances.insert((ty, id), *span) {
            let message = format!("`{name}` already conforms to `{}`", def.name);
            Err(error("cove::resolve::duplicate_conformance", message).secondary(first, "here"))?;
        }
        Ok((ty, conformance))
    }

    /// Sets an associated function aside, so that a later method can have its name too.
    fn make_way(&mut self, ty: TypeDefId, name: &Name) {
        let taken = self.program.defs.types[ty].functions.get(name).copied();
        if let Some(id) = taken.filter(|&id| !self.program.has_receiver(id)) {
            self.members.remove(&(ty, name.clone()));
            self.program.defs.types[ty].functions.remove(name);
            self.program.names.namesakes.insert((ty, name.clone()), id);
        }
    }

    /// Whether the name is free among a type's functions. It is taken afterwards.
    fn claim_member(&mut self, ty: TypeDefId, name: &Name, span: Span) -> bool {
        let def = &self.program.defs.types[ty];
        let functions = &self.program.defs.functions;
        let of_library = def.functions.get(name).map(|&id| &functions[id]).filter(|function| {
            def.module != PRELUDE
                && self.program.is_library(def.module)
                && function.module == def.module
        });
        let first = self.members.insert((ty, name.clone()), span);
        let Some(first) = first.or(of_library.map(|function| function.name_span)) else {
            return true;
        };
        self.report(duplicate(format!("`{}.{name}`", def.name), span, first));
        false
    }

    fn conform(&mut self, ty: TypeDefId, id: TraitId, supplied: &[FunctionId], head: Span) {
        let Program { defs, .. } = &*self.program;
        let (name, methods) = (defs.traits[id].name.clone(), defs.traits[id].methods.clone());
        let name_of = |id: FunctionId| &defs.functions[id].name;
        // In reverse, so that the first of a repeated name counts.
        let given: HashMap<_, _> =
            supplied.iter().rev().map(|&id| (name_of(id).clone(), id)).collect();
        let wanted = &defs.traits[id].by_name;
        let pairs: Vec<_> =
            methods.iter().map(|&method| (method, given.get(name_of(method)).copied())).collect();
        for extra in supplied.iter().filter(|&&own| !wanted.contains_key(name_of(own))) {
            let extra = &defs.functions[*extra];
            let message = format!("`{name}` has no method `{}`", extra.name);
            let error =
                Diagnostic::error("cove::resolve::unknown_trait_method", extra.name_span, message)
                    .help("put it in a plain `impl`")
                    .suggest(
                        &extra.name,
                        methods.iter().map(|&method| &defs.functions[method].name),
                    );
            self.out.diagnostics.push(error);
        }
        let mut missing = Vec::new();
        for (method, own) in pairs {
            let declared = &self.program.defs.functions[method];
            let method_name = declared.name.clone();
            match own {
                Some(own) => {
                    self.compare_signatures(id, method, own);
                    self.pair_names(method, own);
                }
                None if !declared.has_body => missing.push(format!("`{method_name}`")),
                None if self.claim_member(ty, &method_name, head) => {
                    self.put(move |p| &mut p.defs.types[ty].functions, method_name, Some(method));
                }
                None => {}
            }
            let target = own.unwrap_or(method);
            let before = self.program.defs.implementation(ty, method).filter(|&it| it != target);
            self.out.redirected.extend(before.map(|before| (ty, method, before)));
            self.put(|p| &mut p.defs.implementations, (ty, method), Some(target));
        }
        if !missing.is_empty() {
            let message = format!("this conformance to `{name}` lacks {}", missing.join(", "));
            self.report(Diagnostic::error("cove::resolve::missing_trait_method", head, message));
        }
        let conforms = &mut self.program.defs.types[ty].conforms;
        if !conforms.contains(&id) {
            conforms.push(id);
            self.on_failure(move |program| program.defs.types[ty].conforms.retain(|&it| it != id));
        }
    }

    fn compare_signatures(&mut self, id: TraitId, method: FunctionId, own: FunctionId) {
        let program = &*self.program;
        let [wanted, given] = [method, own].map(|id| &program.defs.functions[id]);
        let receivers = usize::from(program.has_receiver(method));
        let result = match (program.is_snapshot(id), given.params.first()) {
            (true, Some(receiver)) => receiver.ty,
            _ => wanted.result,
        };
        let same_params = wanted.params.len() == given.params.len()
            && wanted.params.iter().zip(&given.params).enumerate().all(|(index, (a, b))| {
                if index < receivers {
                    a.name == b.name
                } else {
                    (&a.name, a.is_var, a.ty) == (&b.name, b.is_var, b.ty)
                }
            });
        let is_generic = !program.names.syntax[&own].generics.is_empty();
        if same_params && !is_generic && (result, wanted.is_async) == (given.result, given.is_async)
        {
            return;
        }
        let (name, owner) = (&given.name, &program.defs.traits[id].name);
        let message = format!("`{name}` does not have the signature that `{owner}` gives it");
        let help = match program.is_snapshot(id) {
            true => "it takes `self` alone, and its result is the conforming type".into(),
            false => format!("the trait has `{}`", program.signature(method)),
        };
        let error =
            Diagnostic::error("cove::type::conformance_signature", given.name_span, message);
        self.report(error.help(help));
    }

    /// Forgets the functions and conformances that a reloaded type no longer has.
    pub(super) fn drop_stale_members(&mut self, ty: TypeDefId) {
        let def = &mut self.program.defs.types[ty];
        def.functions.retain(|name, _| self.members.contains_key(&(ty, name.clone())));
        def.conforms.retain(|&id| self.conformances.contains_key(&(ty, id)));
    }
}
