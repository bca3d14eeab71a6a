//! Packages, policies and lone files, on disk and unsaved.

use serde_json::{Value as Json, json};

use crate::client::{Client, list};

const APP: &str = "shop/app/main.cove";
const PRICES: &str = "shop/prices/prices.cove";
const MANIFEST: &str = "shop/cove.toml";

fn shop() -> Client {
    Client::with_files(&[
        (MANIFEST, "[run.till]\r\nentry = 'app.start'\r\n"),
        (
            APP,
            "use prices.price\nfn start() { let n = price(of: 1) }\ntest fn works() -> Result<Unit, Error> { Ok(()) }\n",
        ),
        (
            PRICES,
            "\u{feff}/* 😀 */ /// In cents.\r\n/* 😀 */ export fn price(of: Int) -> Int { of }\r\n",
        ),
        (
            "shop/.cove/mine.cove",
            "use std.debug.Session\n/// Steps.\nexport fn go(var session: Session) {}\n",
        ),
        ("other/cove.toml", ""),
        ("other/prices/prices.cove", "fn price() {}\nfn main() {}\n"),
    ])
}

#[test]
fn an_unsaved_edit_reaches_the_other_files_of_its_package() {
    let mut client = shop();
    client.open(APP);
    client.set(PRICES, &client.text(PRICES).replace("of: Int", "item: Int"));
    client.await_diagnostics(APP, &["unknown_label of"]);
    client.close(PRICES);
    client.await_diagnostics(APP, &[]);
    client.set("shop/prices/new.cove", "fn price() {}");
    client.await_diagnostics(PRICES, &["duplicate_declaration price"]);
    client.close("shop/prices/new.cove");
    client.await_diagnostics(PRICES, &[]);
}

#[test]
fn files_that_change_on_disk_are_read_again() {
    let mut client = shop();
    client.open(APP);
    let mut change = |file: &str, text: &[u8], shown: &str, expected: &[&str]| {
        client.project.write(file, text);
        client.tell(
            "workspace/didChangeWatchedFiles",
            json!({ "changes": [{ "uri": client.uri(file), "type": 2 }] }),
        );
        client.await_diagnostics(shown, expected);
    };
    change(
        PRICES,
        b"fn price(of: Int) -> Int { of }",
        APP,
        &["private_declaration prices.price", "unknown_name price"],
    );
    change(MANIFEST, b"[run.till]\nentri = 1", MANIFEST, &["manifest entri"]);
    change(MANIFEST, b"[run.till]\nentry = 'a.b'", MANIFEST, &[]);
    change("shop/loose.cove", b"", MANIFEST, &["root_module "]);
    change("shop/app/wide.cove", b"f\0n\0", "shop/app/wide.cove", &["unreadable "]);
    change("shop/app/cove.toml", b"", APP, &["unchecked_host prices.price"]);
}

#[test]
fn a_rename_crosses_files_and_changes_the_manifest() {
    let mut client = shop();
    client.open(APP);
    let texts = client.rename(client.find(APP, "price(‸of"), "item").unwrap();
    assert_eq!(texts[PRICES], client.text(PRICES).replace("of", "item"));
    let texts = client.rename(client.find(APP, "= ‸price"), "cost").unwrap();
    assert!(texts.keys().eq([APP, PRICES]));
    assert!(texts[APP].starts_with("use prices.cost\nfn start() { let n = cost("));
    let texts = client.rename(client.find(APP, "fn ‸start"), "begin").unwrap();
    assert_eq!(texts[MANIFEST], "[run.till]\r\nentry = \"app.begin\"\r\n");
}

#[test]
fn a_policy_has_the_debugger_and_its_package() {
    let mut client = shop();
    let text = "use prices\nuse std.debug.Session\n/// Steps.\nexport fn go(var session: Session) {\n  prices.price(1)\n  session.finis‸\n}";
    let place = client.set("shop/.cove/mine.cove", text);
    let found = client.ask("textDocument/completion", place);
    assert_eq!(found["items"][0]["label"], "finish");
    assert!(found["items"][0]["documentation"]["value"].is_string());
    assert_eq!(client.diagnostics("shop/.cove/mine.cove"), ["unknown_field finis"]);
}

#[test]
fn each_package_of_a_folder_has_its_own_symbols_and_runs() {
    let mut client = shop();
    let found = client.ask("workspace/symbol", json!({ "query": "price" }));
    let shown: Vec<_> = list(&found).iter().map(|it| client.show(&it["location"])).collect();
    assert_eq!(
        shown,
        [
            "other/prices/prices.cove: fn «price»() {}",
            "shop/prices/prices.cove: /* 😀 */ export fn «price»(of: Int) -> Int { of }",
        ]
    );
    let all = client.ask("cove/runnables", Json::Null);
    let show = |it: &Json| {
        format!("{} {} {}", it["name"], it["isTest"], client.file(it["program"].as_str().unwrap()))
    };
    assert_eq!(
        list(&all).iter().map(show).collect::<Vec<_>>(),
        [
            "\"prices.main\" false other/prices/prices.cove",
            "\"app.start\" false till",
            "\"app.works\" true shop",
        ]
    );
    let lenses = client.ask("textDocument/codeLens", client.place(APP, 0));
    assert_eq!(
        lenses[3]["command"],
        json!({ "title": "Debug", "command": "cove.debug", "arguments": [all[2]] })
    );
}

#[test]
fn positions_and_paths_may_be_in_any_script() {
    let file = "my [files]/Δ 名 😀/main #1.cove";
    for (mark, end) in [("", "\n"), ("\u{feff}", "\r\n"), ("\u{feff}", "\n")] {
        let mut client = Client::with_files(&[(file, "")]);
        let lines = ["/* 😀 */ fn f(n: Int) -> String {", "\t\"é😀\r名{n}\" + \"😀{m}\"", "}", ""];
        let text = format!("{mark}{}", lines.join(end)).replace("\" + \"", "");
        client.set(file, &text);
        assert_eq!(client.diagnostics(file), ["unknown_name m"]);
        client.set(file, &text.replace("{m}", "😀{n}"));
        let texts = client.rename(client.find(file, "名{‸n}"), "count").unwrap();
        assert_eq!(
            texts[file],
            text.replace("{m}", "😀{n}").replace("{n}", "{count}").replace("(n:", "(count:")
        );
        // Not every editor escapes all that it should.
        let mut place = client.find(file, "f(‸n:");
        client.project.write(file, client.text(file));
        place["textDocument"]["uri"] =
            client.uri(file).replace("%5B", "[").replace("%CE%94", "Δ").into();
        assert_eq!(client.hover(place), "n: Int");
    }
}

#[test]
fn a_document_need_not_be_a_file() {
    let mut client = Client::with_files(&[]);
    let document = json!({ "uri": "untitled:Untitled-1", "languageId": "cove", "version": 1, "text": "fn f(n: Int) { n }" });
    client.tell("textDocument/didOpen", json!({ "textDocument": document }));
    let place = json!({ "textDocument": document, "position": { "line": 0, "character": 15 } });
    assert_eq!(client.ask("textDocument/definition", place)["uri"], "untitled:Untitled-1");
}
