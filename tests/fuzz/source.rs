//! Damaged test programs, through every stage from the lexer to a run.

use cove_lang::diagnostic::{Diagnostic, has_errors};
use cove_lang::report::Renderer;
use cove_lang::source::{Source, Sources};
use cove_lang::syntax::{Dialect, classify, is_incomplete, parse_entry, parse_file};
use cove_lang::{ModuleSources, PackageSources, Program};
use fastrand::Rng;

use crate::mutate::{reword, scramble};
use crate::support::seeds::try_seeds;
use crate::support::{Project, programs, repository};
use crate::{assert_printable, assert_survived};

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "\"", "\"\"\"", "\"\"\"\n", "html\"", "{", "}", "(", ")", "[", "<", ">", ">=", "'", "\\", "\\u{", "/*",
    "//", "///", "\n", "\r", "\t", "é", "😀", "\u{1b}", "\u{feff}", "0x", "1e", "..", "fn ", "@",
];

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "0", "-1", "9223372036854775807", "1.5", "2s", "\"é\"", "true", "()", "[]", "None", "Some(1)", "Ok(())",
    "Vector.of()", "Map.of()", "Shared(0)", "0..2", "fn() {}", "fn(x) { x }", "(return)", "(break)",
    "(continue)", "self", "_", "var", "let", "async fn", "main", "Int", "String", "Unit", "Float", "Error",
    "Option<Unit>", "Array<Int>", "Vector<String>", "fn()", "Task<Int>", "dyn Snapshot",
];

/// The one-file test programs, without the comments that would soak up the damage.
fn corpus() -> Vec<String> {
    let files = programs(&repository("tests/programs")).into_iter().filter(|path| path.is_file());
    let texts = files.filter_map(|path| std::fs::read_to_string(path).ok());
    let code = |text: String| {
        let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        lines.map(|line| format!("{line}\n")).collect::<String>()
    };
    texts.map(code).filter(|text| !text.is_empty()).collect()
}

fn draw(sources: &Sources, diagnostics: &[Diagnostic], text: &str) {
    for diagnostic in diagnostics.iter().take(3) {
        let drawn = Renderer { sources, colour: false, links_from: None }.diagnostic(diagnostic);
        assert!(drawn.contains(&sources.place(diagnostic.span)), "{text}\n{drawn}");
        assert_printable(&drawn, text);
    }
}

/// As much stack as the command gives the compiler.
fn on_large_stack(test: impl FnOnce()) {
    corosensei::on_stack(corosensei::stack::DefaultStack::new(512 << 20).unwrap(), test);
}

#[test]
fn lexer_and_parser() {
    let corpus = corpus();
    let test = |seed| {
        let random = &mut Rng::with_seed(seed);
        let text = scramble(random.choice(&corpus).unwrap(), FRAGMENTS, random);
        let (mut sources, mut errors) = (Sources::default(), Vec::new());
        let source = sources.push(Source::new("fuzz.cove".into(), None, &text));
        let text = &sources[source].text;
        parse_file(source, text, Dialect::User, &mut errors);
        parse_entry(source, text, &mut errors);
        is_incomplete(text);
        assert!(classify(text).is_sorted_by(|a, b| a.0.end <= b.0.start), "{text}");
        draw(&sources, &errors, text);
    };
    on_large_stack(|| try_seeds(500, test));
}

/// Whether the text checks. If so, all its functions have been lowered, which verifies their code.
fn compiles(text: &str) -> bool {
    let mut program = Program::new(cove_stdlib::library());
    let file = program.sources.push(Source::new("main.cove".into(), None, text));
    let modules = vec![ModuleSources { name: "main".into(), files: vec![file] }];
    let (package, diagnostics) =
        program.add_package(&PackageSources { modules, entries: vec!["main.main".into()] });
    draw(&program.sources, &diagnostics, text);
    if has_errors(&diagnostics) {
        return false;
    }
    for function in program.functions(program.modules(package)[0]) {
        if program.defs.functions[function].generics.is_empty() {
            let instance = program.instance_of(function, &[]);
            program.code(instance, program.version());
        }
    }
    true
}

#[test]
fn checker_lowering_and_verifier() {
    let (corpus, mut compiled) = (corpus(), 0);
    let test = |seed| {
        let random = &mut Rng::with_seed(seed);
        let text = reword(random.choice(&corpus).unwrap(), WORDS, random);
        let project = Project::file(&text);
        if compiles(&text) {
            compiled += 1;
            // If the checker has let a wrong program through, the collector is likely to trip on it.
            assert_survived(&project.cove("run main.cove --stress-gc --deadline 200ms"), &text);
        }
    };
    on_large_stack(|| try_seeds(150, test));
    eprintln!("{compiled} compiled and ran");
    assert!(compiled > 0);
}
