//! `std.json` must accept what `serde_json` does, and mean the same by it.

use fastrand::Rng;
use serde_json::Value;

use crate::mutate::scramble;
use crate::support::Project;
use crate::support::seeds::try_seeds;

const DOCUMENTS_IN_A_RUN: usize = 500;

const READER: &str = r#"use console.println
use files
use std.json

fn main() -> Result<Unit, Error> {
  for text in files.read("documents")?.split("\u{1e}") {
    match json.parse(text) {
      Ok(value) => {
        assertEqual(json.parse(json.renderPretty(value)), Ok(value))?
        println(json.render(value))?
      }
      Err(detail) => println("refused at {detail.line}:{detail.column}: {json.render(json.Json.Text(detail.message))}")?
    }
  }
  Ok(())
}"#;

const SAMPLES: &[&str] = &[
    r#"{"a": [1, -2.5e3, true], "b": {"c": null, "": false}, "a2": "x"}"#,
    r#"["\u00e9\ud83d\ude00\n\t\"\\\/\b\f", "né😀", ""]"#,
    "[0, -0, 0.125, 1E+2, 12e-3, 9007199254740993, 123456789012345678901234567890]",
    " [ [ ], { }, [[{\"k\":\r\n[]}]] ]\n",
];

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "\"", "\\", "\\u", "\\ud800", "\\udc00", "\\u0000", "{", "}", "[", "]", ",", ":", "-", "+", ".", "e", "0", "9",
    "e99", "null", "true", " ", "\n", "\t", "\u{c}", "\0", "\u{7f}", "é", "\u{a0}", "\"a\":1,",
];

/// Numbers are all floats to `std.json`, and `serde_json` may read one a little off.
fn same(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Number(a), Value::Number(b)) => {
            let (a, b) = (a.as_f64().unwrap(), b.as_f64().unwrap());
            (a - b).abs() <= b.abs() * 1e-14 + f64::MIN_POSITIVE
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => ours == theirs,
    }
}

#[test]
fn json() {
    let project = Project::file(READER);
    try_seeds(2, |seed| {
        let random = &mut Rng::with_seed(seed);
        let damage = |_| scramble(random.choice(SAMPLES).unwrap(), FRAGMENTS, random);
        let documents: Vec<_> = (0..DOCUMENTS_IN_A_RUN).map(damage).collect();
        project.write("files/documents", documents.join("\u{1e}"));
        let output = project.cove("run main.cove --allow files");
        assert_eq!(output.stdout.lines().count(), documents.len(), "{}", output.stderr);
        for (document, answer) in documents.iter().zip(output.stdout.lines()) {
            let agree = match serde_json::from_str(document) {
                // Only `serde_json` lets an object repeat a name.
                _ if answer.starts_with("refused at ") && answer.contains("twice") => true,
                Ok(theirs) => serde_json::from_str(answer).is_ok_and(|ours| same(&ours, &theirs)),
                Err(_) => answer.starts_with("refused at "),
            };
            assert!(agree, "{document:?} gave {answer}");
        }
    });
}
