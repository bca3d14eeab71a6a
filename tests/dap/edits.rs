//! Files that are saved while the program is being debugged.

use crate::*;

/// Stopped at a line of `COUNTING`, in a session that applies saved edits.
fn editing_at(line: u32) -> Debugging {
    Debugging::open(COUNTING).enter(json!({ "reloadOnSave": true })).until(line)
}

/// What VS Code sends when a file is saved whose breakpoints have moved.
fn resend(it: &mut Debugging, breakpoints: Json) -> Vec<Json> {
    let saved =
        json!({ "source": it.source(), "sourceModified": true, "breakpoints": breakpoints });
    list(it.ok("setBreakpoints", saved), "breakpoints")
}

/// The text of the line that a frame points at, and whether that is in the file itself.
fn shown(it: &mut Debugging, frame: &Json) -> (String, bool) {
    let source = &frame["source"];
    let whole = match source["path"].as_str() {
        Some(path) => std::fs::read_to_string(path).unwrap(),
        None => text(&it.ok("source", json!({ "source": source }))["content"]).into(),
    };
    let line = whole.lines().nth(frame["line"].as_u64().unwrap() as usize - 1).unwrap();
    (line.trim().into(), source["path"].is_string())
}

fn shown_stack(it: &mut Debugging) -> Vec<(String, bool)> {
    it.frames(1).iter().map(|frame| shown(it, frame)).collect()
}

const CALL: &str = "total += square(i) + square(10 * i)";

#[test]
fn saving_does_nothing_until_the_program_is_moved() {
    let mut it = editing_at(8);
    it.break_at(json!([{ "line": 10 }]));
    for typed in ["n * ", "n * 1", "n * 100"] {
        it.save(COUNTING.replace("  n * n", &format!("  // Cheaper.\n  {typed}")));
        assert_eq!(resend(&mut it, json!([{ "line": 11 }]))[0]["line"], 11);
        assert_eq!(it.value("square(3)"), "9");
        assert_eq!((it.events(), &*it.printed), (vec![], ""));
    }
    it.go("continue");
    assert!(it.printed.contains("reloaded main.square"), "{}", it.printed);
    assert_eq!(json!([it.top()["line"], it.value("total")]), json!([11, "23100"]));
}

#[test]
fn every_way_of_going_on_applies_an_edit_and_no_other_does() {
    let edited = COUNTING.replace("n * n", "n + n");
    for request in ["continue", "next", "stepIn", "stepOut", "restartFrame", "stepBack"] {
        let mut it = editing_at(8);
        it.save(&edited);
        let arguments = json!({ "threadId": 1, "frameId": it.top()["id"] });
        it.ok(request, arguments);
        it.arrival();
        assert_eq!(it.printed.contains("reloaded"), request != "stepBack", "{request}");
    }
    let mut it = editing_at(8);
    it.save(&edited);
    assert_eq!(it.evaluate("repl", ":print square(3)").unwrap(), "square(3) = 9");
    it.evaluate("repl", ":n").unwrap();
    it.event("stopped");
    assert_eq!(it.value("total"), "22");
    it.go("next");
    assert_eq!(it.printed.matches("reloaded").count(), 1);
}

#[test]
fn a_step_into_a_chosen_call_enters_its_new_code() {
    let mut it = editing_at(8);
    let frame = json!({ "frameId": it.top()["id"] });
    let targets = list(it.ok("stepInTargets", frame), "targets");
    it.save(COUNTING.replace("n * n", "n + n"));
    it.ok("stepIn", json!({ "threadId": 1, "targetId": targets[1]["id"] }));
    it.event("stopped");
    assert_eq!(shown_stack(&mut it), [("n + n".into(), true), (CALL.into(), true)]);
    assert_eq!(it.value("n"), "10");
}

#[test]
fn a_refused_edit_is_explained_once_and_the_old_code_is_shown() {
    let mut it = editing_at(8);
    it.save(format!("// New.\n\n{}", COUNTING.replace("n * n", "n * nope")));
    it.go("stepIn");
    assert_eq!(shown_stack(&mut it), [("n * n".into(), false), (CALL.into(), true)]);
    it.go("stepOut");
    assert_eq!(it.printed.matches("your edit is not applied").count(), 1, "{}", it.printed);
    assert!(it.printed.contains("nope"));
    assert!(it.unread.iter().all(|message| message["body"]["category"] != "important"));

    it.save(COUNTING.replace("n * n", "n + n"));
    it.go("stepIn");
    assert_eq!(shown_stack(&mut it), [("n + n".into(), true), (CALL.into(), true)]);
}

#[test]
fn a_file_that_is_saved_while_the_program_runs_keeps_its_lines_right() {
    let mut it = Debugging::open(ENDLESS);
    it.launch(json!({ "program": "main.cove", "reloadOnSave": true }), |_| {});
    it.event("output");
    it.save(format!("// One.\r\n// Two.\r\n{}", ENDLESS.replace("started", "begun")));
    let set = resend(&mut it, json!([{ "line": 7 }, { "line": 12 }]));
    assert_eq!(each(&set, "line"), json!([7, 12]));
    assert_eq!(each(&set, "verified"), json!([true, false]));
    it.event("stopped");
    assert_eq!(
        shown_stack(&mut it),
        [("turns = 1 - turns".into(), true), ("spin()".into(), false)]
    );

    let stretch = json!({ "source": it.source(), "line": 5, "endLine": 7 });
    let statements = list(it.ok("breakpointLocations", stretch), "breakpoints");
    assert_eq!(each(&statements, "line"), json!([5, 6, 7]));
}

#[test]
fn a_breakpoint_on_a_new_line_waits_for_the_edit() {
    let mut it = editing_at(8);
    it.save(COUNTING.replace("  n * n", "  let m = n + 1\n  m * m"));
    let waiting = resend(&mut it, json!([{ "line": 4, "condition": "m == 3" }])).remove(0);
    assert!(text(&waiting["message"]).contains("not applied yet"), "{waiting}");
    // The user types on, and the editor does not send it again.
    it.save(COUNTING.replace("  n * n", "  let m = n + 1\n  m * m * m"));
    assert_eq!(it.go("continue")["hitBreakpointIds"], json!([waiting["id"]]));
    assert_eq!(it.value("m"), "3");
    let changed = it.event("breakpoint")["breakpoint"].take();
    assert_eq!(json!([changed["verified"], changed["line"]]), json!([true, 4]));
}

#[test]
fn typing_on_the_line_of_a_breakpoint_leaves_it_in_force() {
    let mut it = editing_at(8);
    let id = it.break_at(json!([{ "line": 3 }]))[0]["id"].take();
    for typed in ["n * n +", "n * n + nope"] {
        it.save(format!("\n{}", COUNTING.replace("n * n", typed)));
        let sent = resend(&mut it, json!([{ "line": 4 }])).remove(0);
        assert_eq!(sent, json!({ "id": id, "verified": true, "line": 4 }));
    }
    assert_eq!(it.go("continue")["hitBreakpointIds"], json!([id]));
    assert_eq!(shown_stack(&mut it)[0], ("n * n".into(), false));
    it.save(format!("\n{}", COUNTING.replace("n * n", "n * n + 1")));
    assert_eq!(it.go("continue")["hitBreakpointIds"], json!([id]));
    assert_eq!(shown_stack(&mut it)[0], ("n * n + 1".into(), true));
}

#[test]
fn a_breakpoint_can_be_set_in_the_compiled_text() {
    let mut it = Debugging::at(3, COUNTING);
    std::fs::remove_file(it.project.root().join("main.cove")).unwrap();
    let source = it.top()["source"].take();
    let set = it.ok("setBreakpoints", json!({ "source": source, "breakpoints": [{ "line": 10 }] }));
    assert_eq!(set["breakpoints"][0]["source"], source);
    it.go("continue");
    assert_eq!(shown_stack(&mut it), [("println(\"total {total}\")".into(), false)]);
}

#[test]
fn an_edit_of_a_file_without_functions_is_noticed() {
    let project = Project::new(&[
        ("cove.toml", "[run.go]\nentry = \"app.main\"\n"),
        ("app/main.cove", "export fn main() {\n  let _a = 1\n  let _b = 2\n  let _c = 3\n}\n"),
        ("app/types.cove", "struct Point { x: Int }\n"),
    ]);
    let mut it = Debugging { editor: Editor::start(project.root()), project };
    it.launch(json!({ "program": "go", "stopOnEntry": true, "reloadOnSave": true }), |_| {});
    it.event("stopped");
    it.go("next");
    assert_eq!(it.printed, "");
    it.project.write("app/types.cove", "struct Point { x: Nope }\n");
    it.go("next");
    assert!(it.printed.contains("your edit is not applied"), "{}", it.printed);
}

fn policy(name: &str, says: &str) -> String {
    format!("export fn {name}(var session: Session) {{\n  session.say(\"{says}\")\n}}\n")
}

#[test]
fn policies_follow_their_files() {
    let project = Project::new(&[
        ("cove.toml", "[run.go]\nentry = \"app.main\"\nallow = [\"console\"]\n"),
        ("app/main.cove", &COUNTING.replace("fn main", "export fn main")),
    ]);
    let mut it = Debugging { editor: Editor::start(project.root()), project };
    let save = |it: &Debugging, file, policies: &[String]| {
        it.project.write(file, format!("use std.debug.Session\n{}", policies.concat()))
    };
    save(&it, ".extra/named.cove", &[policy("named", "first")]);
    it.launch(
        json!({ "program": "go", "stopOnEntry": true, "load": [".extra/named.cove"] }),
        |_| {},
    );
    it.event("stopped");

    save(&it, ".extra/named.cove", &[policy("named", "second")]);
    save(&it, ".cove/new.cove", &[policy("greet", "hello"), policy("next", "staying")]);
    assert_eq!(it.evaluate("repl", ":named").unwrap(), "second");
    assert_eq!(it.evaluate("repl", ":greet").unwrap(), "hello");
    it.go("next");
    assert_eq!(it.top()["line"], 6);

    save(&it, ".cove/new.cove", &[policy("greet", "{nope}")]);
    assert_eq!(it.evaluate("repl", ":greet").unwrap(), "hello");
    assert!(it.printed.contains("nope"), "{}", it.printed);

    save(&it, ".cove/new.cove", &[policy("greet", "hi")]);
    it.go("next");
    assert_eq!(it.top()["line"], 7);

    std::fs::remove_file(it.project.root().join(".cove/new.cove")).unwrap();
    assert_eq!(each(&list(it.ok("policies", json!({})), "policies"), "name"), json!(["named"]));
}
