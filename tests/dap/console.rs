//! The debug console, and policies behind an editor's buttons.

use crate::*;

const POLICIES: &str = "use console.println
use std.debug.Session

/// Two statements at a time.
export fn next(var session: Session) -> Result<Unit, Error> {
  session.next()?
  session.next()?
  println(\"twice\")
}

/// Steps until `i` is as large as this.
export fn untilTurn(var session: Session, turn: Int) -> Result<Unit, Error> {
  while session.evaluate(\"i\").mapError(fn(_e) { () }).isError() || session.evaluate(\"i\")?.asInt() != Some(turn) {
    session.step()?
  }
  Ok(())
}

/// Says where it is going.
export fn into(var session: Session, name: String) -> Result<Unit, Error> {
  session.into(name)?
  println(\"went into {name}\")
}

/// Refuses.
export fn finish(var session: Session) -> Result<Unit, Error> {
  Err(Error(\"not today\"))
}

/// Never moves, and never ends.
export fn dither(var session: Session) {
  println(\"dithering\")
  while true {}
}

/// Moves on, whatever gets in its way.
export fn insist(var session: Session) {
  println(\"insisting\")
  while true {
    session.next()
    session.reverseNext()
  }
}
";

fn with_policies() -> Debugging {
    let it = Debugging::open(COUNTING);
    it.project.write("mine.cove", POLICIES);
    let mut it = it.enter(json!({ "load": ["mine.cove"] }));
    it.event("thread");
    it
}

#[test]
fn only_the_console_may_have_effects() {
    let mut it = Debugging::at(8, COUNTING);
    for context in ["watch", "hover", "clipboard", "variables"] {
        assert!(it.evaluate(context, "println(\"leak\")").unwrap_err().contains("effects"));
        assert!(it.evaluate(context, ":continue").is_err());
    }
    it.evaluate("repl", "println(\"said\")").unwrap();
    it.evaluate("repl", "total = 1_000_000").unwrap();
    it.go("continue");
    assert_eq!(it.printed, "said\ntotal 1009191\n");
}

#[test]
fn a_command_that_stays_put_gives_what_it_says() {
    let mut it = Debugging::at(3, COUNTING);
    assert_eq!(it.evaluate("repl", ":print n + 1").unwrap(), "n + 1 = 2");
    assert!(it.evaluate("repl", ":brake 3").unwrap_err().contains("did you mean `break`"));
    it.evaluate("repl", ":up").unwrap();
    assert_eq!(it.evaluate("repl", ":print total").unwrap(), "total = 0");
    assert!(it.events().iter().all(|event| event == "invalidated"));

    let id = it.break_at(json!([{ "line": 10 }]))[0]["id"].clone();
    it.evaluate("repl", ":delete").unwrap();
    assert_eq!(
        it.event("breakpoint"),
        json!({ "reason": "removed", "breakpoint": { "id": id, "verified": false } })
    );
}

#[test]
fn the_last_listing_is_data_whose_rows_go_to_their_moments() {
    let mut it = Debugging::at(10, COUNTING);
    assert_eq!(it.ok("listing", json!({})), json!({}));
    it.evaluate("repl", ":calls square if n < 3").unwrap();
    it.event("stopped");
    let listing = it.ok("listing", json!({}))["listing"].take();
    assert_eq!(listing["headings"], json!(["call", "result"]));
    assert_eq!(listing["rows"][1]["cells"][0], "main.square(n: 2)");

    it.evaluate("repl", &format!(":goto {}", listing["rows"][1]["moment"].as_str().unwrap()))
        .unwrap();
    it.event("stopped");
    assert_eq!(it.value("n"), "2");
}

#[test]
fn a_policy_in_the_console_moves_the_editor_once() {
    let mut it = with_policies();
    it.evaluate("repl", ":until-turn 4").unwrap();
    assert_eq!(it.wait(|message| message["event"] != "output")["event"], "continued");
    it.event("stopped");
    assert_eq!(it.value("i"), "4");
    assert_eq!(it.events(), [""; 0]);

    // This one goes into the past and comes back.
    it.evaluate("repl", ":history total").unwrap();
    it.event("stopped");
    assert!(it.printed.contains("1414"), "{}", it.printed);
    assert_eq!(it.value("i"), "4");
}

#[test]
fn a_policy_that_replaces_a_command_drives_its_button() {
    let mut it = with_policies();
    it.go("next");
    assert_eq!(it.top()["line"], 8);
    assert!(it.printed.ends_with("twice\n"));
    // The client has been told that it is under way, so it has to be told that it has stopped.
    assert!(!it.go("stepOut").is_null());
    assert!(it.printed.ends_with("error: not today\n"));
    assert_eq!(it.top()["line"], 8);

    let frame = json!({ "frameId": it.top()["id"] });
    let targets = list(it.ok("stepInTargets", frame), "targets");
    it.ok("stepIn", json!({ "threadId": 1, "targetId": targets[1]["id"] }));
    it.event("stopped");
    assert!(it.printed.ends_with("went into main.square#2\n"), "{}", it.printed);
    assert_eq!(it.value("n"), "10");
}

#[test]
fn a_command_that_runs_for_ever_can_be_paused_or_cancelled() {
    let mut it = Debugging::entering(ENDLESS);
    it.evaluate("repl", ":continue").unwrap();
    it.event("continued");
    it.ok("pause", json!({ "threadId": 1 }));
    assert_eq!(it.event("stopped")["reason"], "pause");

    let mut it = with_policies();
    let seq = it.send("evaluate", json!({ "expression": ":dither", "context": "repl" }));
    it.wait(|message| message["body"]["output"] == "dithering\n");
    it.send("cancel", json!({ "requestId": seq }));
    assert_eq!(it.outcome(seq).unwrap_err(), "the request was cancelled");
    assert_eq!(it.go("stepIn")["reason"], "step");
}

#[test]
fn policies_are_listed_and_completed() {
    let mut it = with_policies();
    let policies = list(it.ok("policies", json!({})), "policies");
    assert_eq!(
        each(&policies, "usage"),
        json!(["dither", "finish", "insist", "into NAME", "next", "until-turn TURN"])
    );
    let mut complete = |typed: &str| {
        it.ok("completions", json!({ "text": typed, "column": typed.len() + 1 }))["targets"].take()
    };
    assert_eq!(complete(":until-t"), json!([{ "label": "until-turn", "start": 2, "length": 7 }]));
    assert_eq!(complete("squ"), json!([{ "label": "square", "start": 1, "length": 3 }]));
    assert_eq!(complete("unti"), json!([]));
}

#[test]
fn a_policy_that_loops_is_ended_by_a_pause() {
    for (command, says) in [(":dither", "dithering\n"), (":insist", "insisting\n")] {
        let mut it = with_policies();
        let entry = it.send("evaluate", json!({ "expression": command, "context": "repl" }));
        it.wait(|message| message["body"]["output"] == says);
        it.ok("pause", json!({ "threadId": 1 }));
        _ = it.outcome(entry);
        it.event("stopped");
        assert_eq!(it.go("stepIn")["reason"], "step", "{command}");
    }
}

#[test]
fn an_editor_is_given_its_pause_button_during_a_long_entry() {
    let mut it = Debugging::entering_from("vscode", ENDLESS);
    for expression in ["spin()", ":print spin()"] {
        let entry = it.send("evaluate", json!({ "expression": expression, "context": "repl" }));
        it.event("continued");
        it.ok("pause", json!({ "threadId": 1 }));
        assert!(it.outcome(entry).unwrap_err().contains("interrupted"));
        assert_eq!(it.event("stopped")["reason"], "pause");
    }
}

#[test]
fn what_the_console_declares_is_kept() {
    let mut it = Debugging::at(8, COUNTING);
    for entry in [
        "let base = i + 4",
        "fn cube(n: Int) -> Int { n * square(n) }",
        "struct Pair { a: Int, b: Int }",
        "total = 1\nvar pair = Pair(total, cube(base))",
        "pair.a += 1",
    ] {
        it.evaluate("repl", entry).unwrap();
    }
    it.go("next");
    assert_eq!(it.value("pair.a + pair.b"), "127");
    assert!(it.evaluate("repl", "let bad = nope").unwrap_err().contains("nope"));
}

#[test]
fn a_completion_starts_where_each_editor_counts_from() {
    let typed = "\"é😀\" + squ";
    for (client, column, start) in [("vscode", 12, 9), ("neovim", 15, 11), ("dape", 12, 7)] {
        let mut it = Debugging::entering_from(client, COUNTING);
        let found = it.ok("completions", json!({ "text": typed, "column": column }));
        assert_eq!(found["targets"], json!([{ "label": "square", "start": start, "length": 3 }]));
    }
}

#[test]
fn the_message_of_an_error_is_whole() {
    let mut it = Debugging::entering(COUNTING);
    let entry = json!({ "expression": "fn bad() -> Int { nope }", "context": "repl" });
    let seq = it.send("evaluate", entry);
    let response = it.wait(|message| message["request_seq"] == seq);
    assert!(text(&response["message"]).lines().count() > 1, "{response}");
    assert_eq!(response["message"], response["body"]["error"]["format"]);
}
