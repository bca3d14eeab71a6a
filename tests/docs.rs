//! Tests the Cove in `README.md` and `docs/`.
//!
//! A block fenced as `cove` is a whole file. It is checked, and run too if it has a `main`, against
//! the markers that `support/case.rs` lists. A block fenced as `cove fragment` is only parsed.

mod support;

use cove_lang::source::SourceId;
use cove_lang::syntax::parse_entry;
use libtest_mimic::{Arguments, Failed, Trial};
use support::case::Case;
use support::{Project, entries, repository};

fn main() {
    let pages = [entries(&repository("")), entries(&repository("docs"))].concat();
    let mut trials = Vec::new();
    for page in pages.iter().filter(|path| path.extension().is_some_and(|end| end == "md")) {
        let name = page.strip_prefix(repository("")).unwrap().display();
        for Block { line, language, text } in blocks(&std::fs::read_to_string(page).unwrap()) {
            let test = match language {
                "cove" => check_file,
                "cove fragment" => parse_fragment,
                _ => continue,
            };
            trials.push(Trial::test(format!("{name}:{line}"), move || test(&text)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check_file(text: &str) -> Result<(), Failed> {
    let project = Project::file(text);
    let case = Case::read(&project.root().join("main.cove"));
    if text.contains("fn main(") { case.check() } else { case.check_diagnostics() }
}

fn parse_fragment(text: &str) -> Result<(), Failed> {
    let mut errors = Vec::new();
    parse_entry(SourceId(0), text, &mut errors);
    errors.first().map_or(Ok(()), |error| Err(error.message.as_str().into()))
}

/// Fenced code, and the line of its opening fence.
struct Block<'a> {
    line: usize,
    language: &'a str,
    text: String,
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let mut found = Vec::new();
    let mut lines = page.lines().zip(1..);
    while let Some((opener, line)) = lines.next() {
        if let Some(language) = opener.trim().strip_prefix("```") {
            let inside = lines.by_ref().take_while(|(text, _)| text.trim() != "```");
            let text = inside.map(|(text, _)| format!("{text}\n")).collect();
            found.push(Block { line, language, text });
        }
    }
    found
}
