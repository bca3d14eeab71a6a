//! The `restart` request, as each editor needs it.

use crate::*;

#[test]
fn restart_takes_in_any_edit_and_keeps_the_breakpoints() {
    let mut it = Debugging::entering(COUNTING);
    let id = it.break_at(json!([{ "line": 3 }]))[0]["id"].clone();
    let stale = it.top()["id"].clone();
    it.project.write("main.cove", COUNTING.replace("n: Int", "n: Int, more: Int = 7"));
    it.ok("restart", json!({ "arguments": { "program": "main.cove" } }));
    assert_eq!(it.event("stopped")["hitBreakpointIds"], json!([id]));
    assert_eq!(it.value("more"), "7");
    assert!(it.request("scopes", json!({ "frameId": stale })).is_err());

    let mut it = running(ENDLESS);
    it.send("restart", json!({}));
    assert_eq!(it.wait(|_| true)["command"], "restart");
    it.event("thread");
    assert_eq!(it.wait(|_| true)["body"]["output"], "started\n");
}

#[test]
fn breakpoints_follow_their_lines_through_a_restart() {
    let (tax, sum) = ("  let tax = price / 5\n", "  let _sum = price + tax\n");
    let source = &format!("fn main() {{\n  let price = 10\n{tax}{sum}}}\n");
    let nested = source.replace("  let", "    let").replace("{\n", "{\n  if true {\n") + "}\n";
    for (edited, line) in [
        (format!("// A.\n// B.\n{source}"), Some(5)),
        (source.replace(tax, "  let rate = 5\n  let tax = price / rate\n"), Some(4)),
        (source.replace(tax, "  let tax = price / 4\n  let _other = 1\n"), Some(3)),
        (nested, Some(4)),
        (source.replace(tax, "").replace(sum, ""), None),
    ] {
        let mut it = Debugging::entering(source);
        it.break_at(json!([{ "line": 3 }]));
        it.save(&edited);
        it.ok("restart", json!({ "arguments": { "program": "main.cove" } }));
        assert_eq!(it.event("breakpoint")["breakpoint"]["line"], json!(line), "{edited}");
        assert_eq!(json!(it.arrival().map(|_| it.top()["line"].take())), json!(line), "{edited}");
    }
}

#[test]
fn editors_that_move_breakpoints_themselves_are_asked_for_them_again() {
    for client in ["neovim", "dape"] {
        let mut it = Debugging::entering_from(client, COUNTING);
        it.break_at(json!([{ "line": 3 }]));
        it.save(format!("\n{COUNTING}"));
        let restart = it.send("restart", json!({ "arguments": { "program": "main.cove" } }));
        it.event("initialized");
        it.break_at(json!([{ "line": 11 }]));
        it.ok("configurationDone", json!({}));
        it.outcome(restart).unwrap();
        it.event("stopped");
        assert_eq!(it.value("total"), "9191");
    }
}

#[test]
fn a_restart_takes_back_the_stop_of_a_task() {
    let mut it = Debugging::at(3, SPAWNING);
    it.events();
    it.send("restart", json!({}));
    let first = it.wait(|_| true);
    assert_eq!(first["event"], "continued");
    assert_eq!(first["body"], json!({ "threadId": 2, "allThreadsContinued": true }));
}

#[test]
fn a_restart_on_broken_code_leaves_the_session_as_it_was() {
    for client in ["neovim", "vscode"] {
        let mut it = Debugging::entering_from(client, COUNTING).until(8);
        it.save(COUNTING.replace("n * n", "nope * worse"));
        let outcome = it.request("restart", json!({ "arguments": { "program": "main.cove" } }));
        // VS Code would stop listening after a failure, so it is told in another way.
        let complaint = outcome.err().unwrap_or_else(|| {
            let output = it.wait(|message| message["body"]["category"] == "important");
            text(&output["body"]["output"]).into()
        });
        assert_eq!(complaint.starts_with("cannot restart: "), client == "vscode");
        assert!(complaint.contains("main.cove:3:3") && complaint.contains("worse"), "{complaint}");
        assert_eq!(it.events(), ["stopped"]);
        it.go("next");
        assert_eq!(it.value("total"), "101");

        it.ok("terminate", json!({}));
        it.event("terminated");
    }
}

#[test]
fn a_failed_restart_pauses_a_program_that_was_running() {
    let mut it = running(ENDLESS);
    it.save("fn main( {");
    assert!(it.request("restart", json!({})).is_err());
    assert_eq!(it.event("stopped")["reason"], "pause");
    it.save(COUNTING);
    it.ok("restart", json!({}));
    assert_eq!(it.event("exited")["exitCode"], 0);
}

#[test]
fn a_failed_property_can_be_restarted() {
    let mut it =
        Debugging::open("test fn small(n: Int) -> Result<Unit, Error> {\n  assert(n < 5)\n}\n");
    it.launch(json!({ "program": "main.cove", "test": "small" }), |_| {});
    it.event("stopped");
    it.ok("restart", json!({}));
    it.event("stopped");
    assert_eq!(it.value("n"), "5");
}

#[test]
fn the_restart_command_moves_the_editor_to_the_new_text() {
    let mut it = Debugging::at(8, COUNTING);
    it.break_at(json!([{ "line": 3 }]));
    it.save(format!("\n{COUNTING}"));
    it.evaluate("repl", ":restart").unwrap();
    it.event("stopped");
    assert_eq!(it.event("breakpoint")["breakpoint"]["line"], 4);
    assert_eq!(it.break_at(json!([{ "line": 11 }]))[0]["line"], 11);
    it.go("continue");
    let top = it.top();
    assert_eq!((&top["line"], &top["source"]["path"]), (&json!(11), &it.source()["path"]));
}
