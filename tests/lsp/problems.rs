//! Diagnostics and their fixes.

use crate::client::{Client, list};
use crate::support::seeds::try_seeds;
use crate::{MAIN, SHAPES};

fn problems(text: &str) -> Vec<String> {
    let mut client = Client::with_files(&[]);
    client.set(MAIN, text);
    client.diagnostics(MAIN)
}

#[test]
fn an_error_of_one_stage_hides_none_of_a_later_one() {
    let text = "use std.absent
fn a() { let = 1 }
fn b() -> Int { \"text\" }
fn c() -> Int {
  var v = Vector.of(1)
  let frozen = v.freeze()
  v.length()
}";
    assert_eq!(
        problems(text),
        [
            "unknown_use std.absent",
            "unexpected_token =",
            "mismatch \"text\"",
            "used_after_freeze v"
        ]
    );
}

#[test]
fn what_follows_from_a_syntax_error_is_left_out() {
    let text = "struct P { x: , y: Int }
fn scale(p: P, by: ) -> Int { p.y * by }
fn make() -> P { P(1, 2) }
fn read() -> Int { make().y }
fn call() -> Int { scale(make(), 2, 3) }
fn lost() -> Int { let a = (1 2); a + b }";
    assert_eq!(problems(text), ["unexpected_character ;"]);
    assert_eq!(
        problems(&text.replace(';', "")),
        ["unexpected_token ,", "unexpected_token )", "unexpected_token 2"]
    );
}

#[test]
fn an_open_quote_stays_in_its_function() {
    let mut client = Client::with_files(&[]);
    let text = "fn a() {\n  b()\n}\nfn b() -> Int { \"text\" }\n";
    client.set(MAIN, text);
    client.diagnostics(MAIN);
    client.set(MAIN, &text.replace("  b()", "  b(\""));
    assert_eq!(client.diagnostics(MAIN), ["unterminated_string \"", "mismatch \"text\""]);
}

#[test]
fn a_change_of_one_body_can_break_a_freeze_in_another() {
    let mut client = Client::with_files(&[]);
    let text = "fn source(v: Vector<Int>) -> Vector<Int> { Vector.of(1) }
fn user(v: Vector<Int>) -> Array<Int> {
  var own = source(v)
  own.freeze()
}";
    client.set(MAIN, text);
    assert_eq!(client.diagnostics(MAIN), [""; 0]);
    client.set(MAIN, &text.replace("Vector.of(1)", "v"));
    assert_eq!(client.diagnostics(MAIN), ["not_unique own.freeze()"]);
    client.set(MAIN, text);
    assert_eq!(client.diagnostics(MAIN), [""; 0]);
}

#[test]
fn a_near_name_or_a_missing_use_has_a_fix() {
    let mut client = Client::with_files(&[]);
    for (right, wrong) in [
        ("self.wide += by", "self.wdie‸ += by"),
        ("size.grow(", "‸size.gorw("),
        ("square(side: 2)", "square(‸sid: 2)"),
        ("all: Sizes", "all: ‸Sizess"),
        ("Slot.Empty.or", "‸Empty.or"),
        ("use std.json", "use ‸std.jsno"),
    ] {
        let place = client.set(MAIN, &SHAPES.replace(right, wrong));
        let fixes = client.fixes(place);
        assert_eq!(list(&fixes).len(), 1, "{wrong}");
        assert_eq!(client.edited(&fixes[0]["edit"])[MAIN], SHAPES);
    }
    for (line, name) in [("use console.println\n", "‸println("), ("use std.json\n", "‸json.parse")]
    {
        client.set(MAIN, &SHAPES.replace(line, ""));
        let fixes = client.fixes(client.find(MAIN, name));
        assert_eq!(client.edited(&fixes[0]["edit"])[MAIN], SHAPES);
    }
}

/// The reference is a server that has seen only the last text. While a text has syntax errors, the
/// two may differ in how far those reach.
#[test]
fn answers_do_not_depend_on_the_edits_that_led_to_a_text() {
    const TYPED: [&str; 16] = [
        " ",
        "\n",
        "\r\n",
        "x",
        "1",
        ".wide",
        "// é😀\n",
        "/*",
        "*/",
        "\"",
        "{",
        "}",
        "(",
        ")",
        "\n  let size = 1\n",
        "}\nfn g() {",
    ];
    try_seeds(6, |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut edited, mut fresh) = (Client::with_files(&[]), Client::with_files(&[]));
        let mut sound = SHAPES.to_string();
        for _ in 0..30 {
            let mut text = sound.clone();
            let start = text.floor_char_boundary(random.usize(..text.len()));
            let end = text.ceil_char_boundary(start + random.usize(..6).saturating_sub(3));
            text.replace_range(start..end, TYPED[random.usize(..TYPED.len())]);
            let name = format!("fresh{}.cove", random.u64(..));
            edited.set(MAIN, &text);
            fresh.set(&name, &text);
            let (found, expected) = (edited.diagnostics(MAIN), fresh.diagnostics(&name));
            let parses = {
                let (source, mut errors) = (cove_lang::source::SourceId(0), Vec::new());
                cove_lang::syntax::parse_file(
                    source,
                    &text,
                    cove_lang::syntax::Dialect::User,
                    &mut errors,
                );
                errors.is_empty()
            };
            assert!(
                if parses { found == expected } else { !found.is_empty() },
                "{text}\n{found:?}\n{expected:?}"
            );
            for _ in 0..if parses { 8 } else { 0 } {
                let at = text.floor_char_boundary(random.usize(..text.len()));
                let [found, expected] =
                    [(&mut edited, MAIN), (&mut fresh, &*name)].map(|(client, file)| {
                        let references = client.references(client.place(file, at));
                        let ranges: Vec<_> =
                            list(&references).iter().map(|it| it["range"].clone()).collect();
                        (client.hover(client.place(file, at)), ranges)
                    });
                assert_eq!(found, expected, "{text}\nat {at}");
            }
            fresh.close(&name);
            if parses {
                sound = text;
            }
            edited.set(MAIN, &sound);
            edited.diagnostics(MAIN);
        }
    });
}
