//! What an editor waits for from `cove lsp` in a package of 100,000 lines, and the memory that takes.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../lsp/client.rs"]
mod client;

use crate::measure::{Bench, Outcome};
use crate::support::Project;
use crate::table::Table;
use client::Client;
use serde_json::{Value as Json, json};
use std::time::Instant;

const LINES: u32 = 100_000;
const SAMPLES: usize = 50;
const EDITS: usize = 10_000;

/// Where an edit is made, in the part of the program that starts at line 0.
const IN_BODY: (usize, usize) = (9, "    total += item.".len());
const IN_SIGNATURE: (usize, usize) = (4, "fn weigh".len());

const ROWS: [&str; 9] = [
    "opening, to its diagnostics",
    "a key in a body, to its diagnostics",
    "a key in a body, to the completion of a member",
    "a key in a body, to the completion of any name",
    "a key in a declaration, to its diagnostics",
    "a key in a declaration, to a completion",
    "hover",
    "memory after 1,000 edits",
    "memory after 10,000 edits",
];

pub fn rows(bench: &Bench) -> Outcome<Table> {
    let mut table = Table::new(&["Median, and slowest", "In 200 files", "In one file"]);
    if bench.wants("language server") {
        let [many, one] = [measure(200)?, measure(1)?];
        for ((name, many), one) in ROWS.into_iter().zip(many).zip(one) {
            table.push([name.into(), many, one]);
        }
    }
    Ok(table)
}

/// One open file, in the middle of which a letter is typed and deleted in turn.
struct Typist {
    client: Client,
    uri: String,
    first_line: usize,
    version: i64,
}

impl Typist {
    fn position(&self, (line, character): (usize, usize)) -> Json {
        json!({ "line": self.first_line + line, "character": character })
    }

    fn press(&mut self, (line, column): (usize, usize)) {
        self.version += 1;
        let (text, end) = if self.version % 2 == 1 { ("x", column) } else { ("", column + 1) };
        let range =
            json!({ "start": self.position((line, column)), "end": self.position((line, end)) });
        let document = json!({ "uri": self.uri, "version": self.version });
        let changes = [json!({ "range": range, "text": text })];
        self.client.tell(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": changes }),
        );
    }

    /// The letter is an error, so its diagnostics come and go.
    fn await_diagnostics(&mut self) {
        let mut messages = std::iter::repeat_with(|| self.client.receive());
        let report = messages.find(|it| it["params"]["version"] == self.version).unwrap();
        assert_eq!(report["params"]["diagnostics"][0].is_object(), self.version % 2 == 1);
    }

    fn ask(&mut self, method: &str, place: (usize, usize)) {
        let params =
            json!({ "textDocument": { "uri": self.uri }, "position": self.position(place) });
        let answer = self.client.ask(&format!("textDocument/{method}"), params);
        assert!(answer["items"][0].is_object() || answer["contents"].is_object(), "{answer}");
    }

    /// There is a pause between keys, in which the server can finish with the last.
    fn time(&mut self, mut act: impl FnMut(&mut Typist)) -> String {
        let sample = |_| {
            std::thread::sleep(std::time::Duration::from_millis(250));
            let start = Instant::now();
            act(self);
            start.elapsed().as_secs_f64() * 1e3
        };
        let mut times: Vec<_> = (0..SAMPLES).map(sample).collect();
        times.sort_by(f64::total_cmp);
        format!("{:.1} ms, {:.1} ms", times[SAMPLES / 2], times[SAMPLES - 1])
    }

    /// One pair of edits in 50 is in a declaration.
    fn memory_after(&mut self, edits: usize) -> Outcome<String> {
        for edit in 0..edits {
            self.press(if edit / 2 % 50 == 0 { IN_SIGNATURE } else { IN_BODY });
            self.await_diagnostics();
        }
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.client.child.id()))?;
        let resident =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
        Ok(format!("{} MiB", resident.ok_or("no `VmRSS`")?.trim().parse::<u64>()? >> 10))
    }
}

fn measure(files: usize) -> Outcome<[String; 9]> {
    let (source, project) = (crate::scale::source(LINES), Project::new(&[("cove.toml", "")]));
    let parts: Vec<_> = source.split_inclusive("\n}\n\n").collect();
    let texts: Vec<_> = parts.chunks(parts.len().div_ceil(files)).collect();
    texts
        .iter()
        .enumerate()
        .for_each(|(n, it)| project.write(&format!("app/{n}.cove"), it.concat()));
    let (file, text) = (format!("app/{}.cove", files / 2), texts[files / 2]);
    let first_line = text[..text.len() / 2].concat().lines().count();

    let (start, mut client) = (Instant::now(), Client::start(project));
    let uri = client.uri(&file);
    let document = json!({ "uri": uri, "languageId": "cove", "version": 0, "text": text.concat() });
    client.tell("textDocument/didOpen", json!({ "textDocument": document }));
    let mut typist = Typist { client, uri, first_line, version: 0 };
    typist.await_diagnostics();
    let opening = format!("{} ms", start.elapsed().as_millis());

    let checked = |place| {
        move |it: &mut Typist| {
            it.press(place);
            it.await_diagnostics();
        }
    };
    let completed = |place, asked| {
        move |it: &mut Typist| {
            it.press(place);
            it.ask("completion", asked);
        }
    };
    Ok([
        opening,
        typist.time(checked(IN_BODY)),
        typist.time(completed(IN_BODY, IN_BODY)),
        typist.time(completed(IN_BODY, (9, "    total += ".len()))),
        typist.time(checked(IN_SIGNATURE)),
        typist.time(completed(IN_SIGNATURE, (2, "enum State0 { Empty, Holds(It".len() + 3))),
        typist.time(|it| it.ask("hover", IN_BODY)),
        typist.memory_after(EDITS / 10)?,
        typist.memory_after(EDITS - EDITS / 10)?,
    ])
}
