//! What a file declares, and which of its functions can be run.

use super::complete::fits;
use super::{Analysis, Kind};
use crate::Name;
use crate::defs::Owner;
use crate::source::{SourceId, Span};
use crate::syntax::ast::{self, Ident, ItemKind};

pub struct Heading {
    pub name: String,
    pub kind: Kind,
    /// The whole declaration.
    pub span: Span,
    pub name_span: Span,
    pub children: Vec<Heading>,
}

/// A test, a `main`, or the entry of a run.
pub struct Runnable {
    pub module: Name,
    pub name: Name,
    pub is_test: bool,
    pub span: Span,
}

impl Analysis {
    pub fn outline(&self, file: SourceId) -> Vec<Heading> {
        self.headings(self.files.get(&file).map_or(&[], |file| file.items()))
    }

    /// The headings of the package that have the letters of `query`, each with the name of what it is in.
    pub fn search(&self, query: &str) -> Vec<(String, Heading)> {
        let mut found = Vec::new();
        for (&id, file) in &self.files {
            for mut heading in self.outline(id) {
                let owner = heading.name.rsplit(' ').next().unwrap_or_default();
                let owner = format!("{}.{owner}", file.module);
                found.extend(heading.children.drain(..).map(|child| (owner.clone(), child)));
                found.push((file.module.to_string(), heading));
            }
        }
        found.retain(|(_, it)| it.kind != Kind::Impl && fits(query, &it.name));
        found
    }

    pub fn runnables(&self, file: SourceId) -> Vec<Runnable> {
        let Some(file) = self.files.get(&file) else { return Vec::new() };
        let entries = self.program.entries(self.package, &self.entries);
        let runnable = |id: &_| {
            let function = &self.program.defs.functions[*id];
            let is_main = function.owner == Owner::Module && &*function.name == "main";
            (function.is_test || is_main || entries.contains(id)).then(|| Runnable {
                module: file.module.clone(),
                name: function.name.clone(),
                is_test: function.is_test,
                span: self.present(function.span),
            })
        };
        file.functions.iter().filter_map(runnable).collect()
    }

    /// Where a line with a `use` of this path belongs, and whether it will be the file's first.
    pub fn place_for_use(&self, file: SourceId, path: &str) -> (u32, bool) {
        let uses = self.files[&file].parsed.iter().flat_map(|(tree, _)| &tree.uses);
        let uses: Vec<_> = uses.map(|it| self.present(it.span).range()).collect();
        let text = &self.source(file).text;
        let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
        let later =
            uses.iter().find(|it| text[(*it).clone()] > *path).map(|it| line_start(it.start));
        let after_last =
            || uses.last().and_then(|it| Some(it.end + text[it.end..].find('\n')? + 1));
        (later.or_else(after_last).unwrap_or(0) as u32, uses.is_empty())
    }

    fn headings(&self, items: &[ast::Item]) -> Vec<Heading> {
        items.iter().map(|item| self.heading(item)).collect()
    }

    fn heading(&self, item: &ast::Item) -> Heading {
        let heading = |name: &Ident, kind, span, children| Heading {
            name: name.name.to_string(),
            kind,
            span: self.present(span),
            name_span: self.present(name.span),
            children,
        };
        let member = |name: &Ident, kind| heading(name, kind, name.span, Vec::new());
        let (name, kind, children) = match &item.kind {
            ItemKind::Function(it) if it.receiver.is_some() => (&it.name, Kind::Method, Vec::new()),
            ItemKind::Function(it) => (&it.name, Kind::Function, Vec::new()),
            ItemKind::Struct(it) => (
                &it.name,
                Kind::Struct,
                it.fields.iter().map(|it| member(&it.name, Kind::Field)).collect(),
            ),
            ItemKind::Enum(it) => (
                &it.name,
                Kind::Enum,
                it.cases.iter().map(|it| member(&it.name, Kind::Case)).collect(),
            ),
            ItemKind::Trait(it) => (&it.name, Kind::Trait, self.headings(&it.methods)),
            ItemKind::Alias(it) => (&it.name, Kind::Alias, Vec::new()),
            ItemKind::Impl(it) => {
                let conformance = it.trait_name.as_ref().map(|it| format!("{} for ", it.name));
                let name = format!("impl {}{}", conformance.unwrap_or_default(), it.type_name.name);
                return Heading {
                    name,
                    ..heading(&it.type_name, Kind::Impl, item.span, self.headings(&it.items))
                };
            }
        };
        heading(name, kind, item.span, children)
    }
}
