//! What a debugger asks: evaluation in a frame, places to stop, completion and documentation.

use crate::{Fixture, source};
use cove_lang::types::Type;
use cove_lang::{Snippet, Variable};

const PROGRAM: &str = "
use clock
use files

/// A width and a height.
struct Size { w: Int, h: Int }

impl Size {
  fn square(side: Int) -> Size { Size(side, side) }
  /// Makes it larger.
  fn grow(var self, by: Int = 1) { self.w += by }
}

fn total(sizes: Array<Size>, reader: files.Reader) -> Int {
  let areas = sizes.map(fn(size) { size.w * size.h })
  match areas.get(0) { Some(area) => area, None => 0 }
}";

/// Gives `act` a snippet in the frame of `total`.
fn in_frame(text: &str, act: impl FnOnce(&mut Fixture, Snippet) -> String) -> String {
    let mut fixture = Fixture::valid(PROGRAM);
    let reader = fixture.program.defs.functions[fixture.function("total")].params[1].ty;
    let variables = |name: &str| match name {
        "count" | "limit" => Some(Variable::Writable(Type::INT)),
        "reader" => Some(Variable::Writable(reader)),
        "outer" => Some(Variable::NotCaptured),
        _ => None,
    };
    let snippet = Snippet {
        source: source(&mut fixture.program, "<expression>", text),
        module: fixture.module(),
        type_args: &[("T".into(), Type::STRING)],
        variables: &variables,
        expected: None,
        sees_through: false,
        keeps_bindings: false,
    };
    act(&mut fixture, snippet)
}

fn evaluate(text: &str, expected: Option<Type>, sees_through: bool) -> String {
    in_frame(text, |fixture, snippet| {
        match fixture.program.check_snippet(&Snippet { expected, sees_through, ..snippet }) {
            Ok(checked) => {
                fixture.program.signature(checked.function).replace("fn <expression>", "")
            }
            Err(errors) => fixture.show(&errors),
        }
    })
}

fn complete(text: &str) -> String {
    in_frame(text, |fixture, snippet| fixture.program.complete_snippet(&snippet).0.join(" "))
}

fn plain(text: &str) -> String {
    evaluate(text, None, false)
}

#[test]
fn a_snippet_takes_only_the_variables_that_it_mentions() {
    assert_eq!(plain("Size.square(limit)"), "(var limit: Int) -> Size");
    assert_eq!(plain("limit = count + limit"), "(var limit: Int, var count: Int)");
    assert_eq!(plain("[1].map(fn(count) { count + limit })"), "(var limit: Int) -> Array<Int>");
    assert_eq!(plain("Vector.of<T>()"), "() -> Vector<String>");
}

#[test]
fn a_snippet_that_can_fail_returns_its_failure() {
    assert_eq!(plain("Int.parse(\"1\")? + 1"), "() -> Result<Int, Error>");
    assert_eq!(plain("let first = [1].get(0)?"), "() -> Option<Unit>");
}

#[test]
fn a_snippet_says_what_is_wrong() {
    insta::assert_snapshot!(
        [plain("outer + 1"), evaluate("count", Some(Type::BOOL), false), plain("return 1")]
            .join("\n")
    );
}

#[test]
fn a_debugger_sees_through_opaque_types() {
    assert!(plain("reader.handle").starts_with("cove::type::opaque_field"));
    assert_eq!(evaluate("reader.handle", None, true), "(var reader: files.Reader) -> Int");
}

#[test]
fn arms_and_closures_are_places_to_stop() {
    let mut fixture = Fixture::valid(PROGRAM);
    let places = fixture.statements("total");
    let start = |text: &str| text.split([' ', '.']).next().unwrap().to_string();
    let found =
        places.iter().map(|it| (start(fixture.program.sources.text(it.span)), it.lambda.is_some()));
    let wanted = [("let", false), ("size", true), ("match", false), ("area", false), ("0", false)];
    assert_eq!(found.collect::<Vec<_>>(), wanted.map(|(text, inside)| (text.to_string(), inside)));
}

#[test]
fn completion_lists_what_can_be_written() {
    assert_eq!(complete("Size.square(count)."), "grow h w");
    assert_eq!(complete("[Size(1, 2)].map(fn(it) { it.g"), "grow h w");
    assert_eq!(complete("break main.cove:3 if Size."), "square");
    assert_eq!(complete("clock."), "every now sleep timeout");
    assert!(complete("Size(w: 1, ").contains(" h: "));
    let all = complete("");
    assert!(
        all.contains("Size") && all.contains("total") && !all.contains("finishedTask"),
        "{all}"
    );
}

#[test]
fn names_are_described() {
    let mut fixture = Fixture::valid(PROGRAM);
    let module = fixture.module();
    let mut describe =
        |path| fixture.program.describe(module, path).map(|it| (it.declaration, it.doc));
    let grow = ("fn grow(var self, by: Int = 1)".into(), Some("Makes it larger.".into()));
    assert_eq!(describe("Size.grow"), Some(grow));
    assert_eq!(describe("Size").unwrap().0, "struct Size {\n  w: Int\n  h: Int\n}");
    assert_eq!(
        describe("Array.map").unwrap().0,
        "fn map<R>(self, transform: fn(T) -> R) -> Array<R>"
    );
    assert_eq!(
        describe("console.print").unwrap().0,
        "fn print(parts: String...) -> Result<Unit, Error>"
    );
    assert_eq!(describe("Size.shrink"), None);
}
