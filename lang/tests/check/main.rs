//! The resolver and the checker, through the interface of `Program`.
//!
//! Which programs are accepted is tested by the programs of the root package. These tests are for
//! the wording of messages, for limits, and for what the debugger and the prompt ask.

mod edits;
mod limits;
mod messages;
mod snippets;

use cove_lang::defs::{FunctionId, ModuleId, PackageId};
use cove_lang::diagnostic::Diagnostic;
use cove_lang::source::{Source, SourceId};
use cove_lang::{Library, LibraryFile, ModuleSources, PackageSources, Program, StatementPlace};
use std::path::Path;
use std::sync::LazyLock;

static LIBRARY: LazyLock<Vec<LibraryFile>> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../stdlib");
    let mut files = Vec::new();
    for directory in ["builtin", "hosts"] {
        for entry in std::fs::read_dir(root.join(directory)).unwrap().map(Result::unwrap) {
            let path = format!("{directory}/{}", entry.file_name().display());
            files.push((&*path.leak(), &*std::fs::read_to_string(entry.path()).unwrap().leak()));
        }
    }
    files
});

/// A program with one package, of the one module `main`.
struct Fixture {
    program: Program,
    package: PackageId,
    diagnostics: Vec<Diagnostic>,
}

impl Fixture {
    fn new(text: &str) -> Fixture {
        let mut program = Program::new(Library::new(LIBRARY.iter().copied()));
        let sources = main_module(&mut program, text);
        let (package, diagnostics) = program.add_package(&sources);
        Fixture { program, package, diagnostics }
    }

    fn valid(text: &str) -> Fixture {
        let fixture = Fixture::new(text);
        assert_eq!(fixture.show(&fixture.diagnostics), "");
        fixture
    }

    fn module(&self) -> ModuleId {
        self.program.module(self.package, "main").unwrap()
    }

    fn function(&self, name: &str) -> FunctionId {
        self.program.function(self.package, "main", name).unwrap()
    }

    fn statements(&mut self, name: &str) -> Vec<StatementPlace> {
        self.program.statements_at(self.function(name), self.program.version())
    }

    fn names(&self, functions: &[FunctionId]) -> String {
        let names: Vec<_> =
            functions.iter().map(|&id| self.program.short_function_name(id)).collect();
        names.join(" ")
    }

    /// Each diagnostic with the text that it points at.
    fn show(&self, diagnostics: &[Diagnostic]) -> String {
        let sources = &self.program.sources;
        let mut lines = Vec::new();
        for Diagnostic { code, message, span, secondary, help, .. } in diagnostics {
            lines.push(format!("{code} at `{}`: {message}", sources.text(*span)));
            lines.extend(
                secondary.iter().map(|(at, note)| format!("  `{}`: {note}", sources.text(*at))),
            );
            lines.extend(help.iter().map(|help| format!("  help: {help}")));
        }
        lines.join("\n")
    }
}

fn source(program: &mut Program, name: &str, text: &str) -> SourceId {
    program.sources.push(Source::new(name.into(), None, text))
}

fn main_module(program: &mut Program, text: &str) -> PackageSources {
    let files = vec![source(program, "main.cove", text)];
    PackageSources {
        modules: vec![ModuleSources { name: "main".into(), files }],
        entries: Vec::new(),
    }
}
