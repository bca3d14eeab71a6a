//! How diagnostics and traces are drawn.

use cove_lang::diagnostic::{Diagnostic, nearest};
use cove_lang::report::{RUNTIME, Renderer, Step, Trace};
use cove_lang::source::{Source, SourceId, Sources, Span};
use insta::assert_snapshot;

struct Files(Sources);

impl Files {
    fn new(texts: &[&str]) -> Files {
        let mut sources = Sources::default();
        for (text, name) in texts.iter().zip(["app/main.cove", "shop/cart.cove"]) {
            sources.push(Source::new(name.into(), None, text));
        }
        Files(sources)
    }

    fn find(&self, text: &str) -> Span {
        let found = |(source, file): (SourceId, &Source)| {
            let start = file.text.find(text)? as u32;
            Some(Span { source, start, end: start + text.len() as u32 })
        };
        self.0.iter().find_map(found).unwrap()
    }

    fn plain(&self) -> Renderer<'_> {
        Renderer { sources: &self.0, colour: false, links_from: None }
    }

    fn call(&self, function: &str, text: &str) -> Step {
        Step::new(function.into(), self.find(text), "called from here")
    }

    fn trace(&self, steps: Vec<Step>) -> String {
        self.plain().trace(&Trace { code: RUNTIME, message: "too deep".into(), steps, help: None })
    }
}

#[test]
fn a_diagnostic_over_two_files() {
    let files =
        Files::new(&["let n: Int = 1\n\n\tadd(n, \"two\n lines\")", "fn add(a: Int, b: Int)"]);
    let error = Diagnostic::error("cove::type::mismatch", files.find("\"two\n lines\""), "no Int")
        .label("a `String`")
        .secondary(files.find("b: Int"), "declared here")
        .secondary(files.find("n: Int"), "like this one")
        .suggest("ad", ["odd", "add"]);
    assert_snapshot!(files.plain().diagnostic(&error));
}

#[test]
fn a_huge_line_is_clipped_and_keeps_its_column() {
    let files = Files::new(&[&format!("\n{0}needle{0}", "é, ".repeat(200_000))]);
    let warning = Diagnostic::warning("cove::x::y", files.find("needle"), "found");
    assert_snapshot!(files.plain().diagnostic(&warning));
}

#[test]
fn control_characters_neither_act_nor_count_as_line_breaks() {
    let files = Files::new(&["a\rb\x0c\u{2028}\n\x1b[2J\u{9b}\u{202e} needle"]);
    let note = Diagnostic::note("cove::x::y", files.find("needle"), "\x1b]0;title\x07");
    assert_snapshot!(files.plain().diagnostic(&note.label("\x08").help("\r")));
}

#[test]
fn colour_adds_nothing_but_colour() {
    let files = Files::new(&["one two"]);
    let error = Diagnostic::error("cove::x::y", files.find("two"), "bad").help("mend it");
    let coloured = Renderer { colour: true, ..files.plain() }.diagnostic(&error);
    let parts: Vec<_> = coloured.split('\x1b').skip(1).collect();
    let stripped: String = parts.iter().map(|part| part.split_once('m').unwrap().1).collect();
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words(&stripped), words(&files.plain().diagnostic(&error)));
}

const RECURSIVE: &str =
    "fn even() { odd(1) }\nfn odd() { even(2) }\nfn main() { even(3) + down(4) }";

#[test]
fn recursion_is_folded() {
    let files = Files::new(&[RECURSIVE, "fn down() { down(5) }"]);
    let mut steps = vec![files.call("shop.down", "down(5)"); 1_000];
    let cycle = [files.call("app.odd", "even(2)"), files.call("app.even", "odd(1)")];
    steps.extend(cycle.iter().cycle().take(100_000).cloned());
    steps.push(files.call("app.main", "even(3)"));
    assert_snapshot!(files.trace(steps));
}

#[test]
fn recursion_without_a_pattern_is_cut_in_the_middle() {
    let files = Files::new(&[RECURSIVE]);
    // The Thue-Morse sequence never says anything three times in a row.
    let text = |index: u32| ["odd(1)", "even(2)"][index.count_ones() as usize % 2];
    let drawn = files.trace((0..1_000).map(|index| files.call("app.f", text(index))).collect());
    assert_eq!(drawn.matches("called from here").count(), 40);
    assert!(drawn.contains("the next 960 calls are not shown"), "{drawn}");
}

#[test]
fn only_near_names_are_suggested() {
    assert_eq!(nearest("lenght", ["height", "length"]), Some("length"));
    assert_eq!(nearest("int", ["Set", "Int"]), Some("Int"));
    assert_eq!(nearest("x", ["y"]), None);
    assert_eq!(nearest("total", ["count"]), None);
}
