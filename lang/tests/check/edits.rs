//! Reloading a package, and entries at a prompt.

use crate::{Fixture, main_module, source};
use cove_lang::defs::Version;
use cove_lang::{Edit, Name, Snippet, Variable};
use std::collections::HashMap;

impl Fixture {
    fn summary(&self, edit: &Edit) -> String {
        let mut parts = vec![format!(
            "changed [{}] added [{}]",
            self.names(&edit.changed),
            self.names(&edit.added)
        )];
        for (old, callers) in &edit.replaced {
            parts.push(format!("old {} in [{}]", self.names(&[*old]), self.names(callers)));
        }
        parts.join(" ")
    }

    fn reload(&mut self, text: &str) -> String {
        let sources = main_module(&mut self.program, text);
        // There are values of whatever `Point.norm` takes.
        let norm = self.program.function(self.package, "main", "Point.norm");
        let live = norm.map(|it| self.program.defs.functions[it].params[0].ty);
        match self.program.reload(self.package, &sources, live) {
            Ok(edit) => self.summary(&edit),
            Err(errors) => self.show(&errors),
        }
    }
}

const BEFORE: &str = "
struct Point { x: Int }
impl Point { fn norm(self) -> Int { self.x.abs() } }
fn scale(n: Int) -> Int { n * 2 }
fn main() { scale(Point(1).norm())
() }";

#[test]
fn only_a_changed_function_gets_a_new_body() {
    let mut fixture = Fixture::valid(BEFORE);
    let [scale, main] = ["scale", "main"].map(|name| fixture.function(name));
    assert_eq!(fixture.reload(BEFORE), "changed [] added []");
    assert_eq!(fixture.reload(&BEFORE.replace("n * 2", "n * 30")), "changed [scale] added []");
    assert_eq!([scale, main], ["scale", "main"].map(|name| fixture.function(name)));
    let (program, now) = (&mut fixture.program, Version(1));
    assert_eq!(program.version(), now);
    assert!(
        program.edited_between(scale, Version(0), now)
            && !program.edited_between(main, Version(0), now)
    );
    let texts = [Version(0), now].map(|version| {
        let span = program.body(scale, version).unwrap().block.span;
        program.sources.text(span).to_string()
    });
    assert_eq!(texts, ["{ n * 2 }", "{ n * 30 }"]);
}

#[test]
fn a_new_signature_changes_the_meaning_of_its_callers() {
    let mut fixture = Fixture::valid(BEFORE);
    let edited = BEFORE.replace("n: Int) -> Int", "n: Int, by: Int = 2) -> Int");
    assert_eq!(fixture.reload(&edited), "changed [main] added [scale] old scale in []");
}

#[test]
fn overriding_a_default_changes_the_meaning_of_generic_callers() {
    let before = "
trait Named { fn name(self) -> Int { 0 } }
struct Point {}
impl Named for Point {}
fn show<T: Named>(value: T) -> Int { value.name() }";
    let edited = before.replace("for Point {}", "for Point { fn name(self) -> Int { 1 } }");
    assert!(
        Fixture::valid(before).reload(&edited).starts_with("changed [show] added [Point.name]")
    );
}

#[test]
fn spans_follow_text_that_only_moved() {
    let mut fixture = Fixture::valid(BEFORE);
    let [scale, main] = ["scale", "main"].map(|name| fixture.statements(name)[0].span);
    fixture.reload(&format!("\n{BEFORE}"));
    fixture.reload(&format!("\n\n{}", BEFORE.replace("n * 2", "n * 3")));
    let program = &fixture.program;
    assert_eq!(program.sources.place(program.current_span(main)), "main.cove:7:13");
    assert_eq!(program.sources.text(program.current_span(scale)), "n * 2");
}

#[test]
fn a_refused_reload_changes_nothing() {
    let mut fixture = Fixture::valid(BEFORE);
    let [scale, norm] = ["scale", "Point.norm"].map(|name| fixture.function(name));
    let span = fixture.program.defs.functions[scale].span;
    let refusals = [
        fixture.reload(&BEFORE.replace("x: Int }", "x: Int, y: Int }").replace("(1)", "(1, 2)")),
        fixture.reload(&BEFORE.replace("n * 2", "true").replace("norm", "size")),
        fixture.reload("fn main() { nothing() }"),
    ];
    insta::assert_snapshot!(refusals.join("\n"));
    assert_eq!([scale, norm], ["scale", "Point.norm"].map(|name| fixture.function(name)));
    assert_eq!(fixture.program.defs.functions[scale].span, span);
    assert_eq!(fixture.reload(BEFORE), "changed [] added []");
}

#[test]
fn what_a_reload_removes_is_gone() {
    let mut fixture = Fixture::valid(BEFORE);
    assert!(fixture.reload(&BEFORE.replace("fn scale", "fn other")).contains("unknown_name"));
    assert!(fixture.reload(&BEFORE.replace("fn norm", "fn other")).contains("unknown_method"));
}

/// Plays entries, and writes what came of each.
fn session(entries: &[&str]) -> String {
    let mut fixture = Fixture::valid("");
    let module = fixture.program.prompt(fixture.package);
    let mut bindings: HashMap<Name, Variable> = HashMap::new();
    let mut lines = Vec::new();
    for (text, number) in entries.iter().zip(1..) {
        let snippet = Snippet {
            source: source(&mut fixture.program, &format!("<entry {number}>"), text),
            module,
            type_args: &[],
            variables: &|name| bindings.get(name).copied(),
            expected: None,
            sees_through: false,
            keeps_bindings: true,
        };
        let outcome = match fixture.program.enter(module, &snippet).map(|it| (it.edit, it.snippet))
        {
            Ok((_, Some(checked))) => {
                bindings.extend(checked.bindings);
                fixture.program.signature(checked.function)
            }
            Ok((edit, None)) => fixture.summary(&edit),
            Err(errors) => fixture.show(&errors),
        };
        lines.push(format!("> {text}\n{outcome}"));
    }
    lines.join("\n")
}

#[test]
fn bindings_at_a_prompt() {
    insta::assert_snapshot!(session(&[
        "let a = 1",
        "var b = [a]\nlet a = \"{a}\"",
        "a = \"no\"",
        "b = [2]",
        "let open = Vector.of()",
        "None",
        "use console.println",
        "println(a)?",
    ]));
}

#[test]
fn functions_at_a_prompt() {
    insta::assert_snapshot!(session(&[
        "fn one() -> Int { 1 }",
        "fn two() -> Int { one() + one() }",
        "fn one() -> Int { 10 }",
        "fn one() -> String { 1 }",
        "fn one() -> Bool { true }\nmissing()",
        "one()",
        "fn one() -> String { \"1\" }",
        "one()",
    ]));
}

#[test]
fn types_at_a_prompt() {
    insta::assert_snapshot!(session(&[
        "struct P { x: Int }\ntrait Named { fn name(self) -> String }",
        "impl Named for P { fn name(self) -> String { \"p\" } }",
        "let old = P(1)",
        "struct P { x: Int }",
        "old == P(2) && P(2).name() == \"p\"",
        "impl Named for P { fn name(self) -> String { \"q\" } }",
        "struct P { x: Int, y: Int }",
        "old.x",
        "old == P(1, 2)",
        "let new: P = old",
    ]));
}
