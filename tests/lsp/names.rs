//! Hover, definitions, references, outlines and renaming.

use serde_json::{Value as Json, json};

use crate::client::{Client, bytes, list};
use crate::{MAIN, SHAPES};

fn shapes() -> Client {
    let mut client = Client::with_files(&[(MAIN, SHAPES)]);
    client.open(MAIN);
    client
}

#[test]
fn hover_gives_the_type_and_the_doc() {
    let mut client = shapes();
    for (place, expected) in [
        ("var ‸size", "size: Size"),
        ("[(size‸)", "size: Size"),
        ("fn(sum, ‸shape)", "shape: S"),
        ("var ‸seen", "seen: Vector<Result<Json, Detail>>"),
        ("self.‸wide +=", "Size.wide: Int\n\nAcross."),
        ("size.‸area", "fn area(self, scale: Int) -> Int\n\nIn square units."),
        ("grow(‸by: 3", "by: Int"),
        ("Slot.‸Holds", "Slot.Holds(T)"),
        ("all: ‸Sizes", "type Sizes = Array<Size>"),
        ("-> ‸Size {", "struct Size {\n  wide: Int\n  high: Int\n}\n\nA width and a height."),
        ("{‸total(all)}", "fn total<S: Shape>(shapes: Array<S>) -> Int"),
        ("‸match self", ""),
    ] {
        assert_eq!(client.hover(client.find(MAIN, place)), expected, "{place}");
    }
}

#[test]
fn a_definition_may_be_in_the_library_and_lead_on_from_there() {
    let mut client = shapes();
    let found = client.ask("textDocument/definition", client.find(MAIN, "json.‸parse"));
    let (file, shown) = (client.file(found["uri"].as_str().unwrap()), client.show(&found));
    assert!(file.starts_with(".cache/cove/") && shown.contains("export fn «parse»("), "{shown}");
    client.open(&file);
    let next = client.ask("textDocument/definition", client.find(&file, "-> Result<‸Json"));
    assert!(client.show(&next).contains("enum «Json»"));
    let refusal = client.rename(client.find(&file, "export fn ‸parse"), "read");
    assert_eq!(refusal.unwrap_err(), "`parse` is the library's name for it");
}

/// The lines that name what the name at `place` does.
fn references(client: &mut Client, place: &str) -> Vec<String> {
    let found = client.references(client.find(MAIN, place));
    list(&found).iter().map(|it| client.show(it).replace("main.cove: ", "")).collect()
}

#[test]
fn references_follow_meaning_and_not_spelling() {
    let mut client = shapes();
    let places = [
        "‸scale: 1",
        "size.‸area",
        "Slot<‸T> { E",
        "‸high: Int",
        "fn ‸countDown",
        "‸from == 0",
        "‸Empty =>",
    ];
    let found =
        places.map(|place| format!("{place}\n  {}", references(&mut client, place).join("\n  ")));
    insta::assert_snapshot!(found.join("\n"));
}

#[test]
fn every_name_that_can_be_changed_is_changed_everywhere() {
    let mut client = shapes();
    let before = client.project.cove("run main.cove");
    assert_eq!(before.stdout, "20 0\n");
    let starts = SHAPES.match_indices(|it: char| !it.is_alphanumeric()).map(|(at, _)| at + 1);
    let mut texts = std::collections::BTreeSet::new();
    for start in starts.filter(|&at| SHAPES[at..].starts_with(char::is_alphabetic)) {
        let name =
            if SHAPES[start..].starts_with(char::is_uppercase) { "Other" } else { "another" };
        if client.try_ask("textDocument/prepareRename", client.place(MAIN, start)).is_ok() {
            texts.extend(client.rename(client.place(MAIN, start), name).unwrap().into_values());
        }
    }
    assert_eq!(texts.len(), 29);
    for text in texts {
        client.project.write("renamed.cove", &text);
        assert_eq!(
            client.project.cove("run renamed.cove").to_string(),
            before.to_string(),
            "{text}"
        );
    }
}

#[test]
fn a_rename_that_would_change_the_program_is_refused() {
    let mut client = shapes();
    for (place, name, why) in [
        ("var ‸size", "9x", "`9x` is not a name"),
        ("var ‸size", "match", "`match` is not a name"),
        ("‸high: Int", "wide", "`wide` would cause an error at main.cove:14"),
        ("let ‸all", "size", "`size` would cause an error"),
        ("Holds(‸held)", "Held", "`Held` would cause an error"),
        ("Int = 1, ‸twice", "by", "`by` would"),
        ("seen.‸push", "add", "`push` is the library's name for it"),
        ("‸json.parse", "other", "`json` is a module"),
        ("fn ‸main", "start", "`main` is the name by which a file is run"),
    ] {
        let refusal = client.rename(client.find(MAIN, place), name).unwrap_err();
        assert!(refusal.starts_with(why), "{place}: {refusal}");
    }
    let place = client.set(MAIN, "fn f(a: Int) -> Int {\n  let ‸b = 1\n  a + b\n}");
    assert_eq!(
        client.rename(place, "a").unwrap_err(),
        "`a` would change what is meant at main.cove:3"
    );
    let place = client.set(MAIN, "struct P { ‸x: Int }\nfn f() -> Int { unknown().x }");
    assert!(client.rename(place, "y").unwrap_err().contains("what `x` means at main.cove:2"));
    let place = client.set(MAIN, "struct P { ‸x: Int }\nfn f() -> Int { unknown() }");
    assert!(client.rename(place, "y").is_ok());
}

fn names(symbols: &Json) -> String {
    let name = |it: &Json| match names(&it["children"]) {
        children if children.is_empty() => it["name"].as_str().unwrap().into(),
        children => format!("{} ({children})", it["name"].as_str().unwrap()),
    };
    list(symbols).iter().map(name).collect::<Vec<_>>().join(", ")
}

#[test]
fn the_outline_follows_edits() {
    let mut client = shapes();
    let text = SHAPES.replace("{ self.wide += by }", "{\n    self.wide += by\n  }");
    client.diagnostics(MAIN);
    let place = client.set(MAIN, &text);
    let outline = client.ask("textDocument/documentSymbol", place);
    assert_eq!(
        names(&outline),
        "Shape (area), Size (wide, high), impl Size (square, grow), impl Shape for Size (area), \
         Slot (Empty, Holds), impl Slot (or), Sizes, total, main"
    );
    assert!(text[bytes(&text, &outline[2]["children"][1]["range"])].ends_with("by\n  }"));
    assert_eq!(&text[bytes(&text, &outline[7]["selectionRange"])], "total");
    let found = client.ask("workspace/symbol", json!({ "query": "siz" }));
    assert_eq!(names(&found), "Size, Sizes");
}

#[test]
fn values_are_shown_for_the_variables_in_scope_at_a_stop() {
    let mut client = Client::with_files(&[]);
    let text = "fn f(n: Int) -> Int {
      let a = n + n
      if a > 1 { let gone = 2 }
      let a = \"{a}\"
      ‸let later = a.length() + n
      later
    }";
    let place = client.set(MAIN, text);
    let values = client.inline_values(place);
    assert_eq!(client.inline_values(client.find(MAIN, "l‸et later")), values);
    let show = |it: &Json| {
        format!("{}:{}", it["range"]["start"]["line"], it["variableName"].as_str().unwrap())
    };
    assert_eq!(
        list(&values).iter().map(show).collect::<Vec<_>>(),
        ["0:n", "1:n", "3:a", "4:a", "4:n"]
    );
}
