//! A package as an editor has it: often broken, always changing, and asked about at every key.
//!
//! Declarations are resolved at once, and a body is checked only when something is asked of it. An
//! edit inside a body replaces that body alone ([`patch`]). Any other edit starts a new [`Program`]
//! from the trees of the files that it left alone, so nothing piles up.
//!
//! Invariant: every span that enters or leaves this module is in the present text of a file. Inside
//! it, a span is in the text that its declaration or its patch was parsed from.

mod complete;
mod describe;
mod diagnose;
mod navigate;
mod outline;
mod patch;
mod rename;

pub use complete::{Completion, Completions};
pub use describe::{Call, Kind};
pub use outline::{Heading, Runnable};
pub use rename::Renaming;

use crate::check::Summaries;
use crate::defs::{FunctionId, ModuleId, PackageId};
use crate::diagnostic::Diagnostic;
use crate::index::{Index, Mention};
use crate::resolve::Mode;
use crate::source::{Source, SourceId, Span};
use crate::syntax::{Dialect, ast, parse_file};
use crate::{Library, Name, Program};
use diagnose::Verdict;
use hashbrown::HashMap;
use patch::Patch;
use std::collections::BTreeMap;

pub struct Analysis {
    program: Program,
    package: PackageId,
    /// Each is `module.function`.
    entries: Vec<String>,
    files: BTreeMap<SourceId, File>,
    /// What each source of a patch is a part of.
    patched: HashMap<SourceId, SourceId>,
    /// A source for text that is checked once and forgotten.
    scratch: SourceId,
    /// What is wrong with the declarations, but for their syntax.
    resolution: Vec<Diagnostic>,
    /// The declarations that a syntax error has cut short.
    unfinished: Vec<Span>,
    summaries: Summaries,
}

struct File {
    module: Name,
    /// As it is now.
    source: Source,
    /// As it was last parsed whole, unless it has to be again.
    parsed: Option<(ast::File, Vec<Diagnostic>)>,
    /// In source order.
    functions: Vec<FunctionId>,
    /// Those of the first so many functions.
    verdicts: Vec<Verdict>,
    /// In source order.
    patches: Vec<Patch>,
}

impl File {
    fn new(module: Name, source: Source) -> File {
        let (parsed, functions, verdicts, patches) = Default::default();
        File { module, source, parsed, functions, verdicts, patches }
    }

    fn items(&self) -> &[ast::Item] {
        self.parsed.as_ref().map_or(&[], |(tree, _)| &tree.items)
    }

    /// Those that it had when it was last parsed whole.
    fn syntax_errors(&self) -> &[Diagnostic] {
        self.parsed.as_ref().map_or(&[], |(_, errors)| errors)
    }
}

impl Analysis {
    /// Each file comes with the name of its module, and each entry is `module.function`.
    pub fn new(library: Library, files: Vec<(Name, Source)>, entries: Vec<String>) -> Analysis {
        let files = files.into_iter().map(|(module, source)| File::new(module, source));
        Analysis::of_files(library, files, entries)
    }

    /// Files in the same order get the same ids, which is what keeps their trees good.
    fn of_files(
        library: Library,
        files: impl Iterator<Item = File>,
        entries: Vec<String>,
    ) -> Analysis {
        let mut program = Program::with_index(library, Index::on());
        let package = program.names.packages.push(Default::default());
        let (mut units, mut all) = (Vec::new(), BTreeMap::new());
        for File { module, source, parsed, patches, .. } in files {
            let id = program.sources.push(source.clone());
            let parsed = parsed.filter(|_| patches.is_empty()).unwrap_or_else(|| {
                let mut errors = Vec::new();
                (parse_file(id, &source.text, Dialect::User, &mut errors), errors)
            });
            units.push((program.package_module(package, &module), parsed.0.clone()));
            all.insert(id, File { parsed: Some(parsed), ..File::new(module, source) });
        }
        let resolved = program.resolve(units, Mode::Fresh);
        let mut functions = resolved.functions;
        functions.sort_by_key(|&id| program.defs.functions[id].span);
        for id in functions {
            all.entry(program.defs.functions[id].span.source)
                .and_modify(|it| it.functions.push(id));
        }
        let mut resolution = resolved.diagnostics;
        let entry_errors = program.entries(package, &entries).into_iter();
        resolution.extend(entry_errors.filter_map(|id| program.check_entry(id)));
        let unfinished = all.values().flat_map(|file| diagnose::unfinished(file.items())).collect();
        let scratch = program.sources.push(Source::new(String::new(), None, ""));
        let (patched, summaries) = Default::default();
        Analysis {
            program,
            package,
            entries,
            files: all,
            patched,
            scratch,
            resolution,
            unfinished,
            summaries,
        }
    }

    /// Gives some of the package's files new texts.
    pub fn edit(&mut self, texts: &[(SourceId, &str)]) {
        let mut is_stale = false;
        for &(id, text) in texts {
            let Source { name, path, .. } = self.source(id);
            let source = Source::new(name.clone(), path.clone(), text);
            let is_patched = source.text == self.source(id).text || self.patch(id, &source.text);
            let file = self.file_mut(id);
            file.source = source;
            file.parsed.take_if(|_| !is_patched);
            is_stale |= !is_patched;
        }
        if is_stale {
            let (files, entries) = (std::mem::take(&mut self.files), self.entries.clone());
            *self = Analysis::of_files(self.program.library.clone(), files.into_values(), entries);
        }
    }

    /// The package's files, in the order in which they were given. They keep their ids.
    pub fn files(&self) -> impl Iterator<Item = SourceId> + use<> {
        Vec::from_iter(self.files.keys().copied()).into_iter()
    }

    /// A file of the package as it is now, or one of the library's.
    pub fn source(&self, id: SourceId) -> &Source {
        self.files.get(&id).map_or(&self.program.sources[id], |file| &file.source)
    }

    /// A file of the library, by a name such as `std/json/parse.cove`. The id lasts until an edit.
    pub fn library_file(&mut self, name: &str) -> Option<SourceId> {
        if let Some(module) = crate::library::module_of(name) {
            self.program.library_module(&module);
        }
        self.program.sources.iter().find(|(_, it)| it.is_library && it.name == name).map(|it| it.0)
    }

    fn file_mut(&mut self, id: SourceId) -> &mut File {
        self.files.get_mut(&id).expect("it is a file of the package")
    }

    fn module_of(&self, file: SourceId) -> Option<ModuleId> {
        self.program.module(self.package, &self.files.get(&file)?.module)
    }

    /// The last function that starts at or before an offset in a file.
    fn function_before(&self, file: SourceId, offset: u32) -> Option<FunctionId> {
        let functions = &self.program.defs.functions;
        let has_begun = |id: &FunctionId| self.present(functions[*id].span).start <= offset;
        let Some(File { functions: own, .. }) = self.files.get(&file) else {
            let all = functions.iter().filter(|(id, it)| it.span.source == file && has_begun(id));
            return all.max_by_key(|(_, it)| it.span).map(|(id, _)| id);
        };
        own[..own.partition_point(has_begun)].last().copied()
    }

    /// Runs a check, and takes out of the index what that has mentioned.
    fn indexing<T>(&mut self, check: impl FnOnce(&mut Program) -> T) -> (T, Vec<Mention>) {
        let declared = self.program.index.mentions.len();
        let outcome = check(&mut self.program);
        (outcome, self.program.index.mentions.split_off(declared))
    }
}
