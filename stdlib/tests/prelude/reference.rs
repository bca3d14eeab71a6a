//! Generates `docs/library.md` from the library's exported declarations and their doc comments.

use cove_lang::source::{SourceId, Span};
use cove_lang::syntax::ast::{Item, ItemKind};
use cove_lang::syntax::{Dialect, parse_file};
use std::fs;
use std::path::{Path, PathBuf};

const PREAMBLE: &str = "\
# The library

This page is generated from the declarations under `stdlib/`. To bring it up to date, run
`UPDATE_DOCS=1 cargo test -p cove-stdlib reference`.

The builtins need no `use`. A `std` module needs one, and a host module also needs the capability of its own name.
Parameter names are the labels of a call, except in host modules. A method that takes `var self` needs a receiver
that can be written.
";

/// What the compiler supplies, so that no declaration describes it.
const FREE_FUNCTIONS: &str = "
- `fn assert(condition: Bool) -> Result<Unit, Error>`\\
  An `Err` that quotes the source of `condition`, if that is false.
- `fn assertEqual<T>(actual: T, expected: T) -> Result<Unit, Error>`\\
  An `Err` that quotes the source of `actual` and shows both values, unless they are `==`.
- `fn Shared<T>(value: T) -> Shared<T>`\\
  A new cell that holds `value`.
";

/// These come first in their folders, so their opening comments introduce the modules.
const LEADING_FILES: [&str; 2] = ["debug/session.cove", "monitor/target.cove"];

/// The methods of `Session` are listed by task, in this order. The doc comment of an `impl` names the
/// task of its methods.
const TASKS: [&str; 10] = [
    "Where the program is",
    "Moving forwards",
    "Going back",
    "Asking about the run",
    "Breakpoints",
    "Finding code",
    "Looking at values",
    "Changing the program",
    "Talking to the user",
    "Commands",
];

/// The task of the methods that are exported only for `std.editor` and the built-in commands. They are
/// left out.
const PLUMBING: &str = "For front ends";

#[test]
fn the_reference_page_is_up_to_date() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (page, path) = (page(root), root.join("../docs/library.md"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|text| text == page);
    assert!(is_current, "docs/library.md is stale: run this test with UPDATE_DOCS=1");
}

fn page(root: &Path) -> String {
    let (std_modules, hosts): (Vec<_>, Vec<_>) =
        cove_stdlib::library().modules().into_iter().partition(|name| name.starts_with("std."));
    let mut body = format!("\n## Builtins\n{FREE_FUNCTIONS}");
    body += &declarations(&sources(&root.join("builtin")));
    let mut contents = String::from("[Builtins](#builtins)");
    for name in std_modules.into_iter().chain(hosts) {
        let path =
            name.strip_prefix("std.").map_or(format!("hosts/{name}"), |it| format!("std/{it}"));
        let texts = sources(&root.join(path));
        let exports = declarations(&texts);
        if !exports.is_empty() {
            contents += &format!(",\n[{name}](#{})", name.replace('.', ""));
            body += &format!("\n## {name}\n{}{exports}", introduction(&texts));
        }
    }
    format!("{PREAMBLE}\n{contents}.\n{body}")
}

/// The text of each file of the module that is the folder `path`, or else the file `path.cove`.
fn sources(path: &Path) -> Vec<String> {
    let mut files = files_under(path);
    files.sort_by_key(|file| (!LEADING_FILES.iter().any(|it| file.ends_with(it)), file.clone()));
    files.iter().map(|file| fs::read_to_string(file).unwrap()).collect()
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("cove")],
    }
}

/// The comment that a module opens with.
fn introduction(texts: &[String]) -> String {
    let lines = texts[0].lines().take_while(|line| *line == "//" || line.starts_with("// "));
    let text: String =
        lines.map(|line| format!("{}\n", line.get(3..).unwrap_or_default())).collect();
    if text.is_empty() { text } else { format!("\n{text}") }
}

/// A module's functions, and then a section for each of its types.
fn declarations(texts: &[String]) -> String {
    let parse = |text| parse_file(SourceId(0), text, Dialect::Library, &mut Vec::new()).items;
    let items: Vec<(&str, Item)> =
        texts.iter().flat_map(|text| parse(text).into_iter().map(|item| (&**text, item))).collect();
    let exported = |(text, item): (&str, &Item)| {
        let is_function = matches!(item.kind, ItemKind::Function(_));
        (is_function && item.header.exported).then(|| function(text, item))
    };
    let mut out = list(items.iter().filter_map(|(text, item)| exported((text, item))));
    for (text, item) in &items {
        let Some((name, members)) = members(text, item) else { continue };
        let methods = items.iter().flat_map(|(text, item)| match &item.kind {
            ItemKind::Impl(block) if *block.type_name.name == *name => {
                let methods = block.items.iter().filter_map(|method| exported((text, method)));
                methods.map(|method| (item.header.doc.as_deref(), method)).collect()
            }
            _ => Vec::new(),
        });
        let methods: Vec<_> = methods.collect();
        // `Scope` cannot be named, but its methods can be called.
        if item.header.exported || !methods.is_empty() {
            let head = quote(text, item.span);
            let head = head.split(" {").next().unwrap_or_default();
            out += &format!("\n### `{head}`\n");
            out.extend(item.header.doc.iter().map(|doc| format!("\n{doc}\n")));
            out += &match name {
                "Session" => by_task(&methods),
                _ => list(members.into_iter().chain(methods.into_iter().map(|it| it.1))),
            };
        }
    }
    out
}

/// A section for each task. Each method comes with the doc comment of its `impl`.
fn by_task(methods: &[(Option<&str>, String)]) -> String {
    for (task, method) in methods {
        let is_known = task.is_some_and(|it| it == PLUMBING || TASKS.contains(&it));
        assert!(is_known, "the `impl` of this method must name one of {TASKS:?}:\n{method}");
    }
    let section = |task| {
        let own = methods.iter().filter(|it| it.0 == Some(task)).map(|it| it.1.clone());
        format!("\n#### {task}\n{}", list(own))
    };
    TASKS.map(section).concat()
}

/// The name of a type, and an entry for each field, case or required method that users can see.
fn members<'a>(text: &str, item: &'a Item) -> Option<(&'a str, Vec<String>)> {
    Some(match &item.kind {
        ItemKind::Struct(def) => {
            let fields = def.fields.iter().filter(|_| !item.header.opaque);
            let fields = fields.map(|it| entry(&quote(text, it.name.span.to(it.ty.span)), &it.doc));
            (&def.name.name, fields.collect())
        }
        ItemKind::Enum(def) => {
            let cases = def.cases.iter().map(|case| match case.payload.last() {
                Some(last) => entry(&(quote(text, case.name.span.to(last.span)) + ")"), &case.doc),
                None => entry(&case.name.name, &case.doc),
            });
            (&def.name.name, cases.collect())
        }
        ItemKind::Trait(def) => {
            (&def.name.name, def.methods.iter().map(|it| function(text, it)).collect())
        }
        ItemKind::Alias(def) => (&def.name.name, Vec::new()),
        ItemKind::Function(_) | ItemKind::Impl(_) => return None,
    })
}

fn function(text: &str, item: &Item) -> String {
    let end = match &item.kind {
        ItemKind::Function(function) => function.body.as_ref().map(|body| body.span.start),
        _ => None,
    };
    entry(&quote(text, Span { end: end.unwrap_or(item.span.end), ..item.span }), &item.header.doc)
}

/// Source text on one line, without its `export`.
fn quote(text: &str, span: Span) -> String {
    let words: Vec<_> = text[span.start as usize..span.end as usize].split_whitespace().collect();
    let line = words.strip_prefix(&["export"]).unwrap_or(&words).join(" ");
    line.replace("( ", "(").replace(", )", ")").replace(" )", ")")
}

fn entry(code: &str, doc: &Option<String>) -> String {
    let lines = doc.iter().flat_map(|doc| doc.lines());
    let doc: String =
        lines.map(|line| format!("\n  {line}").trim_end_matches(' ').to_string()).collect();
    format!("- `{code}`{}{doc}\n", if doc.is_empty() { "" } else { "\\" })
}

fn list(entries: impl Iterator<Item = String>) -> String {
    let entries: String = entries.collect();
    if entries.is_empty() { entries } else { format!("\n{entries}") }
}
