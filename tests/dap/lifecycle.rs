//! Launching, the order of messages, pausing, cancelling, restarting and leaving.

use crate::*;

/// Every message up to a `stopped` or a `terminated`, by name. Output is given as its text.
fn sequence(it: &mut Editor) -> Vec<String> {
    let mut names = Vec::new();
    while !names.last().is_some_and(|last| last == "stopped" || last == "terminated") {
        let message = it.wait(|_| true);
        let name = [&message["body"]["output"], &message["event"], &message["command"]];
        names.extend(name.into_iter().find_map(Json::as_str).map(String::from));
    }
    names
}

#[test]
fn messages_come_in_order() {
    let mut it = Debugging::open(
        "use console\nfn main() {\n  console.print(\"a\")\n  console.eprintln(\"b\")\n  console.print(\"c\")\n  console.print(\"d\")\n  ()\n}\n",
    );
    it.send("launch", json!({ "program": "main.cove" }));
    assert_eq!(it.wait(|_| true)["event"], "initialized");
    it.break_at(json!([{ "line": 3 }, { "line": 4, "condition": "false" }, { "line": 5, "logMessage": "log" }, { "line": 6 }]));
    it.send("configurationDone", json!({}));
    assert_eq!(sequence(&mut it), ["configurationDone", "launch", "thread", "stopped"]);
    assert_eq!(it.top()["line"], 3);
    it.send("continue", json!({ "threadId": 1 }));
    assert_eq!(sequence(&mut it), ["continue", "a", "b\n", "log\n", "c", "stopped"]);
    it.send("continue", json!({ "threadId": 1 }));
    assert_eq!(sequence(&mut it), ["continue", "d", "exited", "terminated"]);
}

#[test]
fn a_compile_error_comes_with_its_place() {
    let mut it = Debugging::open("fn main() {\n  let s = \"😀\" + 1\n}\n");
    let refusal = it.request("launch", json!({ "program": "main.cove" })).unwrap_err();
    assert!(refusal.starts_with("main.cove:2:"), "{refusal}");
    let output = it.event("output");
    assert_eq!((&output["line"], &output["source"]["name"]), (&json!(2), &json!("main.cove")));
    assert!(text(&output["output"]).contains("let s = "));
    it.project.write("main.cove", COUNTING);
    it.launch(json!({ "program": "main.cove" }), |_| {});
    assert_eq!(it.event("exited")["exitCode"], 0);
}

#[test]
fn bad_launch_arguments_are_explained() {
    let mut it = Debugging::open(COUNTING);
    for (arguments, cause) in [
        (json!({}), "`program` must name"),
        (json!({ "program": "absent.cove" }), "absent.cove"),
        (json!({ "program": "main.cove", "cwd": "absent" }), "cannot work in"),
        (json!({ "program": "main.cove", "allow": ["disk"] }), "`disk` cannot be allowed"),
        (json!({ "program": "main.cove", "args": "a b" }), "expected a sequence"),
        (json!({ "program": "main.cove", "test": "absent" }), "absent"),
    ] {
        let refusal = it.request("launch", arguments).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_run_gets_its_directory_arguments_and_grants() {
    let source = "use console.println\nuse process\nexport fn main() {\n  println(\"{process.args()}\")\n  process.exit(3)\n}\n";
    let manifest = "[run.go]\nentry = \"app.main\"\nallow = [\"console\"]\n";
    let project = Project::new(&[("a/cove.toml", manifest), ("a/app/main.cove", source)]);
    let mut editor = Editor::start(project.root());
    editor.launch(
        json!({ "program": "go", "cwd": "a", "args": ["x y"], "allow": ["process"] }),
        |_| {},
    );
    assert_eq!(editor.event("exited")["exitCode"], 3);
    editor.ok("restart", json!({}));
    editor.event("exited");
    assert_eq!(editor.printed, "[x y]\n[x y]\n");
}

#[test]
fn a_schedule_seed_gives_the_run_that_the_command_line_gives() {
    let race = support::repository("examples/race");
    let run = std::fs::read_to_string(race.join("cove.toml")).unwrap();
    let run = run.split_once("[run.").unwrap().1.split_once(']').unwrap().0;
    let outputs = [1, 2, 3, 4].map(|seed| {
        let mut editor = Editor::start(&race);
        editor.launch(json!({ "program": run, "scheduleSeed": seed, "noDebug": true }), |_| {});
        editor.event("terminated");
        let plain = support::cove(&race, &["run", run, "--schedule-seed", &seed.to_string()]);
        assert_eq!(editor.printed, plain.stdout + &plain.stderr);
        editor.printed.clone()
    });
    assert!(outputs.iter().any(|output| *output != outputs[0]));
}

#[test]
fn a_failed_test_stops_once_at_its_assertion() {
    let mut it = Debugging::open(
        "test fn sums() -> Result<Unit, Error> {\n  assertEqual(1 + 1, 3)?\n  Ok(())\n}\n",
    );
    it.launch(json!({ "program": "main.cove", "test": "sums" }), |_| {});
    it.event("stopped");
    assert_eq!(it.top()["line"], 2);
    assert!(it.printed.contains("assertion failed"), "{}", it.printed);
    assert_eq!(it.events(), [""; 0]);
}

#[test]
fn without_debugging_nothing_stops() {
    let mut it = Debugging::open(
        "use console.println\nfn main() {\n  println(\"in\")\n  let none = 0\n  let _x = 1 / none\n}\n",
    );
    let source = it.source();
    it.launch(json!({ "program": "main.cove", "noDebug": true, "stopOnEntry": true }), |editor| {
        let set = editor
            .ok("setBreakpoints", json!({ "source": source, "breakpoints": [{ "line": 3 }] }));
        assert_eq!(set["breakpoints"][0]["verified"], false);
    });
    assert_eq!(it.arrival(), None);
    assert_eq!(it.event("exited")["exitCode"], 1);
    assert!(
        it.printed.starts_with("in\n") && it.printed.contains("main.cove:5:"),
        "{}",
        it.printed
    );
}

#[test]
fn requests_are_served_while_the_program_runs() {
    let mut it = running(ENDLESS);
    assert_eq!(it.ok("threads", json!({}))["threads"], json!([{ "id": 1, "name": "main" }]));
    assert_eq!(
        it.request("stackTrace", json!({ "threadId": 1 })).unwrap_err(),
        "the program is not stopped"
    );
    assert_eq!(it.events(), [""; 0]);
    let id = it.break_at(json!([{ "line": 5 }]))[0]["id"].clone();
    assert_eq!(it.event("stopped")["hitBreakpointIds"], json!([id]));
}

#[test]
fn a_request_does_not_disturb_a_step() {
    let mut it = Debugging::entering(
        "fn slow() {\n  for _i in 0..3_000_000 {}\n}\nfn main() {\n  slow()\n  slow()\n}\n",
    );
    it.send("next", json!({ "threadId": 1 }));
    while !it.unread.iter().any(|message| message["event"] == "stopped") {
        it.ok("threads", json!({}));
    }
    assert_eq!(it.event("stopped")["reason"], "step");
    assert_eq!(it.top()["line"], 6);
}

#[test]
fn pause_stops_a_loop_and_a_sleep_again_and_again() {
    let sleeper = "use console.println\nuse clock\nfn main() {\n  println(\"zz\")\n  clock.sleep(1h)\n  ()\n}\n";
    for source in [ENDLESS, sleeper] {
        let mut it = running(source);
        for _ in 0..5 {
            it.send("pause", json!({ "threadId": 1 }));
            assert_eq!(sequence(&mut it), ["pause", "stopped"]);
            assert_eq!(it.top()["source"]["name"], "main.cove");
            it.ok("continue", json!({ "threadId": 1 }));
        }
        assert_eq!(it.events(), [""; 0]);
    }
}

#[test]
fn cancel_ends_an_evaluation_and_a_request_that_waits_behind_it() {
    let mut it = Debugging::entering(ENDLESS);
    assert!(it.evaluate("hover", "spin()").unwrap_err().contains("takes too long"));
    for expression in ["main()", ":call main()"] {
        let endless = it.send("evaluate", json!({ "expression": expression, "context": "repl" }));
        let waiting = it.send("threads", json!({}));
        // `main` prints before it spins, so the evaluation has begun.
        it.wait(|message| message["body"]["output"] == "started\n");
        for seq in [waiting, endless] {
            it.send("cancel", json!({ "requestId": seq }));
        }
        for seq in [endless, waiting] {
            assert_eq!(it.wait(|message| message["request_seq"] == seq)["message"], "cancelled");
        }
    }
    assert_eq!(it.go("next")["reason"], "step");
    assert_eq!(it.top()["line"], 11);
}

#[test]
fn the_process_ends_when_the_client_leaves() {
    assert_eq!(Debugging::open(ENDLESS).leave(), 0);
    assert_eq!(Debugging::entering(ENDLESS).leave(), 0);
    assert_eq!(running(ENDLESS).leave(), 0);
    for says_goodbye in [true, false] {
        let mut it = Debugging::entering(ENDLESS);
        it.send("evaluate", json!({ "expression": "spin()", "context": "repl" }));
        if says_goodbye {
            it.ok("disconnect", json!({}));
        }
        assert_eq!(if says_goodbye { it.status() } else { it.leave() }, 0);
    }
}

#[test]
fn terminate_ends_the_run_with_no_stop() {
    let mut it = running(ENDLESS);
    it.send("terminate", json!({}));
    assert_eq!(sequence(&mut it), ["terminate", "exited", "terminated"]);
    it.ok("disconnect", json!({}));
    assert_eq!(it.status(), 0);
}

#[test]
fn terminate_may_come_on_the_heels_of_continue() {
    let mut it = Debugging::entering(ENDLESS);
    let both = ["continue", "terminate"].map(|command| it.compose(command, json!({})).1);
    it.write(&both.concat());
    assert_eq!(it.arrival(), None);
}

#[test]
fn quit_in_the_console_ends_the_session() {
    let mut it = Debugging::entering(ENDLESS);
    it.evaluate("repl", ":quit").unwrap();
    assert_eq!(it.arrival(), None);
}

#[test]
fn a_child_process_has_no_part_in_the_protocol() {
    let mut it = Debugging::open(
        "use console.println\nuse process\nfn main() {\n  println(\"{process.run(\"/bin/sh\", [\"-c\", \"cat; echo out; echo err >&2\"])}\")\n  ()\n}\n",
    );
    it.launch(
        json!({ "program": "main.cove", "allow": ["process"], "allowExec": ["/bin/sh"] }),
        |_| {},
    );
    it.ok("threads", json!({}));
    assert_eq!(it.event("exited")["exitCode"], 0);
    assert_eq!(it.printed, "Ok(out\n)\n");
}

#[test]
fn a_fault_is_an_exception() {
    let mut it = Debugging::entering("fn main() {\n  let none = 0\n  let _x = 1 / none\n}\n");
    assert!(it.request("exceptionInfo", json!({ "threadId": 1 })).is_err());
    assert_eq!(it.go("continue")["reason"], "exception");
    let info = it.ok("exceptionInfo", json!({ "threadId": 1 }));
    assert_eq!((text(&info["exceptionId"]), text(&info["breakMode"])), ("fault", "unhandled"));
    assert!(text(&info["description"]).contains("zero"));
    assert_eq!(it.go("continue"), Json::Null);
    assert_eq!(it.event("exited")["exitCode"], 1);
}
