//! Completion and signature help, in text that is not finished.

use crate::client::{Client, bytes, list};
use crate::{MAIN, SHAPES};

fn offered(client: &mut Client, text: &str) -> String {
    let place = client.set(MAIN, text);
    let found = client.ask("textDocument/completion", place);
    let labels: Vec<_> =
        list(&found["items"]).iter().map(|it| it["label"].as_str().unwrap()).collect();
    labels.join(" ")
}

/// `SHAPES`, and a function with this body. Another follows, to be swallowed or not.
fn with_body(body: &str) -> String {
    format!(
        "{SHAPES}\nfn f<S: Shape>(size: Size, shape: S, slot: Slot<Int>) {{\n  {body}\n}}\n\nfn last() {{}}\n"
    )
}

#[test]
fn members_and_cases_are_offered_by_type() {
    let mut client = Client::with_files(&[]);
    for (body, expected) in [
        ("size.‸", "high wide area grow"),
        ("size.‸\n  let next = 1", "high wide area grow"),
        ("size.g‸", "grow high"),
        ("size.g‸row()", "grow high"),
        ("shape.‸", "area"),
        ("Size.‸", "square"),
        ("Slot.‸", "Empty Holds"),
        ("Size.square(1).‸", "high wide area grow"),
        ("println(\"{size.‸}\")", "high wide area grow"),
        ("println(\"{size.‸", "high wide area grow"),
        ("if size.‸", "high wide area grow"),
        ("for n in 0..<size.‸", "high wide area grow"),
        ("total([Size(1, size.‸", "high wide area grow"),
        ("[size].map(fn(it) { it.‸ })", "high wide area grow"),
        ("[size].map(fn(it) { it.‸", "high wide area grow"),
        ("let = 1\n  size.‸", "high wide area grow"),
        ("match slot {\n  ‸\n  Empty => 1 }", "Empty Holds"),
        ("match slot { Empty => 1, Slot.H‸", "Holds"),
        ("match Some(slot) { Some(‸) }", "Empty Holds"),
        ("let n: json.J‸", "Json"),
        ("let n: Array<Siz‸", "Size Sizes"),
        ("json.pars‸", "parse"),
        ("unknown.‸", ""),
        ("// size.‸", ""),
        ("\"size.‸\"", ""),
        ("let ‸", ""),
        ("1‸", ""),
    ] {
        assert_eq!(offered(&mut client, &with_body(body)), expected, "{body}");
    }
}

#[test]
fn labels_and_locals_come_first() {
    let mut client = Client::with_files(&[]);
    for (body, start) in [
        ("{ let gone = 1 }\n  let here = 1\n  ‸\n  let later = 2", "here shape size slot Err"),
        ("Size(‸", "wide: high: shape"),
        ("Size(wide: 1, ‸)", "high: shape"),
        ("Size(wide: ‸", "shape"),
        ("size.grow(1, ‸", "twice: shape"),
        ("size.grow(tw‸)", "twice:"),
        ("println(‸", "shape"),
        ("let next: Slot<Int> = Slot‸", "Slot.Empty Slot.Holds Slot slot"),
        ("printl‸", "println"),
        ("whil‸", "while"),
    ] {
        let found = offered(&mut client, &with_body(body));
        assert!(found.starts_with(start), "{body}: {found}");
    }
}

#[test]
fn declarations_are_offered_modules_types_and_keywords() {
    let mut client = Client::with_files(&[]);
    for (line, expected) in [
        ("use cons‸", "console"),
        ("use std.js‸", "json"),
        ("use std.url.encodeQ‸", "encodeQuery"),
        ("use console.eprintl‸", "eprintln"),
        ("fn g(a: Siz‸", "Size Sizes"),
        ("fn g<Elem>(a: Elem‸) {}", "Elem"),
        ("struct P {\n  x: json.J‸", "Json"),
        ("impl Shap‸", "Shape"),
        ("stru‸", "struct"),
        ("fn Siz‸", ""),
        ("/// Siz‸", ""),
    ] {
        assert_eq!(offered(&mut client, &format!("{SHAPES}\n{line}\n")), expected, "{line}");
    }
}

#[test]
fn an_item_says_what_it_is_and_what_it_replaces() {
    let mut client = Client::with_files(&[]);
    let place = client.set(MAIN, &with_body("\"😀{size.wid‸}\""));
    let (item, text) =
        (&client.ask("textDocument/completion", place)["items"][0], client.text(MAIN));
    assert_eq!([&item["detail"], &item["documentation"]["value"]], ["Size.wide: Int", "Across."]);
    assert_eq!(&text[bytes(&text, &item["textEdit"]["range"])], "wid");
}

#[test]
fn a_signature_marks_the_parameter_at_the_cursor() {
    let mut client = Client::with_files(&[]);
    for (body, expected) in [
        ("size.grow(‸", "fn grow(var self, «by: Int = 1», twice: Bool = false)"),
        ("size.grow(twice: ‸)", "fn grow(var self, by: Int = 1, «twice: Bool = false»)"),
        ("Size([1, 2].length(), (1 + ‸", "Size(wide: Int, «high: Int»)"),
        ("Size(total(‸), 2)", "fn total<S: Shape>(«shapes: Array<S>») -> Int"),
        ("total<Size>(‸", "fn total<S: Shape>(«shapes: Array<S>») -> Int"),
        ("println(\"a\", \"b, ‸", "fn println(«parts: String...») -> Result<Unit, Error>"),
        ("Slot.Holds(‸", "Slot.Holds(«T»)"),
        ("let g = fn(a: Int, b: Int) { a }\n  g(1, ‸", "g: fn(Int, «Int») -> Int"),
        ("assertEqual(1, ‸", "fn assertEqual<T>(actual: T, «expected: T») -> Result<Unit, Error>"),
        ("Size(1, 2, ‸", "Size(wide: Int, high: Int)"),
        ("Size(1, 2)‸", ""),
        ("[1].map(fn(it) { ‸ })", ""),
    ] {
        let place = client.set(MAIN, &with_body(body));
        let help = client.ask("textDocument/signatureHelp", place);
        let signature = &help["signatures"][0];
        let mut label = signature["label"].as_str().unwrap_or_default().to_string();
        let active =
            &signature["parameters"][help["activeParameter"].as_u64().unwrap_or(0) as usize];
        for (at, mark) in list(&active["label"]).iter().zip(['«', '»']).rev() {
            label.insert(at.as_u64().unwrap() as usize, mark);
        }
        assert_eq!(label, expected, "{body}");
    }
}
