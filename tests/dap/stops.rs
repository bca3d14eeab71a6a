//! What an editor is told of a stop.

use crate::*;

fn scope_name(it: &mut Debugging) -> Json {
    let frame = json!({ "frameId": it.top()["id"] });
    it.ok("scopes", frame)["scopes"][0]["name"].take()
}

#[test]
fn a_stop_is_described_briefly_and_says_while_it_is_in_the_past() {
    let mut it = Debugging::entering(COUNTING);
    it.break_at(json!([{ "line": 8 }]));
    let moves = ["continue", "next", "stepBack", "stepIn", "continue", "reverseContinue"];
    assert_eq!(
        moves.map(|request| it.go(request)["description"].take()),
        ["breakpoint", "step", "in the past", "in the past", "breakpoint", "in the past"]
    );
    assert_eq!(scope_name(&mut it), "Locals (in the past)");

    it.evaluate("repl", "total = 7").unwrap();
    assert_eq!(it.event("stopped")["description"], "breakpoint");
    assert_eq!(scope_name(&mut it), "Locals");
}

#[test]
fn a_step_in_another_task_takes_back_the_stop() {
    let mut it = Debugging::at(2, SPAWNING);
    it.ok("next", json!({ "threadId": 2 }));
    assert_eq!(it.event("stopped")["description"], "step");
    assert_eq!(it.events(), [""; 0]);
    it.go("next");
    assert_eq!(it.events(), ["continued"]);
}

#[test]
fn the_places_in_traces_are_paths_that_an_editor_can_open() {
    for has_folder in [false, true] {
        let it = Debugging::open(&COUNTING.replace("n * n", "n / (n - 1)"));
        let root = it.project.root().canonicalize().unwrap();
        let file = match has_folder {
            true => format!("./{}/main.cove", root.file_name().unwrap().display()),
            false => root.join("main.cove").display().to_string(),
        };
        let mut it = it.enter(json!({ "workspaceFolder": root.parent().filter(|_| has_folder) }));
        assert_eq!(it.go("continue")["description"], "fault");
        let backtrace = it.evaluate("repl", ":backtrace").unwrap();
        for place in [format!(" {file}:3:3"), format!(" {file}:8:14")] {
            assert!(it.printed.contains(&place) && backtrace.contains(&place), "{}", it.printed);
        }
    }
}
