//! Programs that are very long, or that describe vast types.

use crate::Fixture;

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|this| line(this, this - 1) + "\n").collect()
}

fn assert_too_large(text: &str) {
    let fixture = Fixture::new(&format!("struct Pair<A, B> {{ a: A, b: B }}\n{text}"));
    let codes: Vec<_> = fixture.diagnostics.iter().map(|diagnostic| diagnostic.code).collect();
    assert!(
        !codes.is_empty() && codes.iter().all(|code| *code == "cove::type::too_large"),
        "{codes:?}"
    );
}

#[test]
fn types_that_double_are_refused() {
    let pairs = lines(80, |this, last| format!("let v{this} = Pair(v{last}, v{last})"));
    assert_too_large(&format!("fn main() {{ let v0 = 0\n{pairs} }}"));
    let aliases = lines(80, |this, last| format!("type A{this} = Result<A{last}, A{last}>"));
    assert_too_large(&format!("type A0 = Int\n{aliases}"));
}

#[test]
fn types_that_double_only_once_they_are_settled_are_refused() {
    let open = lines(80, |this, _| format!("var v{this} = Vector.of()"));
    let uses = lines(79, |this, _| format!("v{this}.push(MapEntry(v{0}, v{0}))", this + 1));
    assert_too_large(&format!("fn main() {{\n{open}{uses} v80.push(1) }}"));
}

#[test]
fn types_that_only_deepen_are_refused() {
    let arrays = lines(5000, |this, last| format!("let v{this} = [v{last}]"));
    assert_too_large(&format!("fn main() {{ let v0 = 0\n{arrays} }}"));
    let aliases = lines(5000, |this, last| format!("type A{last} = A{this}"));
    assert_too_large(&format!("{aliases}type A5000 = Int"));
}

#[test]
fn a_function_may_have_twenty_thousand_locals() {
    let locals =
        lines(20_000, |this, last| format!("var v{this} = Vector.of()\nv{last} = v{this}"));
    Fixture::valid(&format!("fn main() {{ var v0 = Vector.of()\n{locals} v0.push(1) }}"));
}

#[test]
fn declarations_may_form_long_chains() {
    let chain = lines(20_000, |this, last| {
        format!(
            "struct S{last} {{ next: S{this} }}\nfn f{last}(s: S{last}) -> Int {{ f{this}(s.next) }}"
        )
    });
    Fixture::valid(&format!("{chain}struct S20000 {{}}\nfn f20000(s: S20000) -> Int {{ 0 }}"));
}
