//! Breakpoints of each kind, and the paths and columns that they are set by.

use std::os::unix::fs::symlink;

use crate::*;

/// The value of an expression at each stop, to the end of the run.
fn at_each_stop(it: &mut Debugging, expression: &str) -> Vec<String> {
    std::iter::from_fn(|| (!it.go("continue").is_null()).then(|| it.value(expression))).collect()
}

#[test]
fn each_breakpoint_is_answered_in_order_and_keeps_its_id() {
    let mut it = Debugging::entering(COUNTING);
    let set = it.break_at(
        json!([{ "line": 2 }, { "line": 1 }, { "line": 8, "condition": "nope" }, { "line": 10 }]),
    );
    assert_eq!(each(&set, "verified"), json!([true, false, false, true]));
    assert_eq!(each(&set, "line"), json!([3, 1, 8, 10]));
    assert_eq!(each(&set, "id"), json!([1, 2, 3, 4]));
    assert!(text(&set[2]["message"]).contains("nope"));
    assert_eq!(each(&it.break_at(json!([{ "line": 10 }])), "id"), json!([4]));
    assert_eq!(it.go("continue")["hitBreakpointIds"], json!([4]));

    let stranger =
        json!({ "source": { "path": "/absent/other.cove" }, "breakpoints": [{ "line": 1 }] });
    assert_eq!(it.ok("setBreakpoints", stranger)["breakpoints"][0]["verified"], false);
}

#[test]
fn a_hit_condition_counts_the_hits_whose_condition_holds() {
    for (rule, stops) in [
        ("2", "3"),
        ("== 2", "3"),
        (">3", "5 6"),
        (">= 4", "5 6"),
        ("<2", "2"),
        ("<= 2", "2 3"),
        ("% 2", "3 5"),
    ] {
        let mut it = Debugging::entering(COUNTING);
        it.break_at(json!([{ "line": 8, "condition": "i > 1", "hitCondition": rule }]));
        assert_eq!(at_each_stop(&mut it, "i").join(" "), stops, "{rule}");
    }
    let mut it = Debugging::entering(COUNTING);
    assert_eq!(it.break_at(json!([{ "line": 8, "hitCondition": "% 0" }]))[0]["verified"], false);
    it.break_at(json!([{ "line": 8, "hitCondition": "% 2" }]));
    let turns =
        ["continue", "continue", "reverseContinue", "continue", "continue"].map(|command| {
            it.go(command);
            it.value("i")
        });
    assert_eq!(turns, ["2", "4", "2", "4", "6"]);
}

#[test]
fn a_hit_condition_counts_hits_backwards_too() {
    let mut it = Debugging::at(10, COUNTING);
    it.break_at(json!([{ "line": 8, "hitCondition": "% 2" }]));
    let turns = ["reverseContinue", "reverseContinue", "continue"].map(|command| {
        it.go(command);
        it.value("i")
    });
    assert_eq!(turns, ["5", "3", "5"]);
}

#[test]
fn a_log_message_is_text_with_holes() {
    let mut it = Debugging::entering(COUNTING);
    it.break_at(json!([{ "line": 8, "hitCondition": "2", "logMessage": r#"say "\n" \{{i}\} {"a".toUpper()}"# }]));
    assert_eq!(it.go("continue"), Json::Null);
    assert_eq!(it.printed, "say \"\\n\" {2} A\ntotal 9191\n");
}

#[test]
fn a_function_breakpoint_stops_for_its_own_reason() {
    let mut it = Debugging::entering(COUNTING);
    let wanted = json!([{ "name": "square", "condition": "n == 30" }, { "name": "sqare" }]);
    let set =
        list(it.ok("setFunctionBreakpoints", json!({ "breakpoints": wanted })), "breakpoints");
    assert!(text(&set[1]["message"]).contains("did you mean `square`"));
    assert_eq!(it.go("continue")["reason"], "function breakpoint");
    assert_eq!(it.value("n"), "30");
}

#[test]
fn a_data_breakpoint_outlives_its_id_and_its_variable() {
    let mut it = Debugging::at(
        4,
        "fn count() {\n  var v = Vector.of(0, 0)\n  let _s = Some(1)\n  v.set(0, 1)\n  v.set(1, 2)\n  v.set(1, 3)\n  ()\n}\nfn main() {\n  count()\n  count()\n}\n",
    );
    let [vector, option] =
        <[_; 2]>::try_from(it.locals()).unwrap().map(|it| it["variablesReference"].clone());
    assert!(it.ok("dataBreakpointInfo", json!({ "variablesReference": option, "name": "[0]" }))["dataId"].is_null());
    let info = it.ok("dataBreakpointInfo", json!({ "variablesReference": vector, "name": "[1]" }));
    assert_eq!(info["description"], "v[1]");
    for (old, new) in [(0, 2), (2, 3)] {
        let set =
            it.ok("setDataBreakpoints", json!({ "breakpoints": [{ "dataId": info["dataId"] }] }));
        assert_eq!(set["breakpoints"], json!([{ "id": 2, "verified": true }]));
        let stop = it.go("continue");
        assert_eq!(
            (text(&stop["reason"]), text(&stop["text"])),
            ("data breakpoint", &*format!("old: {old}\nnew: {new}"))
        );
    }
    it.ok("setFunctionBreakpoints", json!({ "breakpoints": [{ "name": "count" }] }));
    assert_eq!(it.go("continue")["reason"], "function breakpoint");
    assert_eq!(it.go("reverseContinue")["text"], "old: 2\nnew: 3");
}

#[test]
fn a_data_breakpoint_can_be_unticked_and_ticked_at_a_later_stop() {
    let mut it = Debugging::at(8, COUNTING);
    let subject = json!({ "frameId": it.top()["id"], "name": "total" });
    let id = it.ok("dataBreakpointInfo", subject)["dataId"].take();
    let tick = |it: &mut Debugging, breakpoints: Json| {
        it.ok("setDataBreakpoints", json!({ "breakpoints": breakpoints }))["breakpoints"][0].clone()
    };
    tick(&mut it, json!([{ "dataId": id }]));
    assert_eq!(it.go("continue")["text"], "old: 0\nnew: 101");
    tick(&mut it, json!([]));
    // The variable is not even in the innermost frame any more.
    it.break_at(json!([{ "line": 3, "condition": "n == 3" }]));
    it.go("continue");
    assert_eq!(tick(&mut it, json!([{ "dataId": id }]))["verified"], true);
    assert_eq!(it.go("continue")["text"], "old: 505\nnew: 1414");

    it.ok("restart", json!({}));
    it.event("stopped");
    assert_eq!(tick(&mut it, json!([{ "dataId": id }]))["verified"], false);
    assert!(it.printed.ends_with("is not set: its variable belongs to another run\n"));
}

#[test]
fn a_mistyped_breakpoint_is_complained_of_once() {
    let mut it = Debugging::entering(COUNTING);
    let file = it.project.root().join("main.cove").display().to_string();
    for (field, typed, kind, cause) in [
        ("condition", "totl > 3", "breakpoint", "totl"),
        ("condition", "total + 1", "breakpoint", "Bool"),
        ("logMessage", "now {totl}", "log point", "totl"),
        ("hitCondition", "twice", "breakpoint", "`twice` is not a count"),
    ] {
        it.break_at(json!([{ "line": 8, field: typed }]));
        let output = it.event("output");
        let said = text(&output["output"]);
        assert!(said.starts_with(&format!("the {kind} at {file}:8 is not set: ")), "{said}");
        assert!(said.contains(cause) && output["category"] == "important", "{output}");

        it.printed.clear();
        it.break_at(json!([{ "line": 8, field: typed }, { "line": 1 }]));
        it.break_at(json!([]));
        assert_eq!(it.printed, "");
    }
    it.ok("setFunctionBreakpoints", json!({ "breakpoints": [{ "name": "sqare" }] }));
    assert!(it.printed.starts_with("the breakpoint at `sqare` is not set: "), "{}", it.printed);
    let options = json!([{ "filterId": "host", "condition": "fils" }]);
    it.ok("setExceptionBreakpoints", json!({ "filters": [], "filterOptions": options }));
    assert!(it.printed.contains("the stop at host calls is not set: "), "{}", it.printed);
}

#[test]
fn exception_filters_catch_errors_and_host_calls() {
    let mut it = Debugging::entering(
        "use console\nfn fail(n: Int) -> Result<Int, Error> {\n  Err(Error(\"no {n}\"))\n}\nfn main() {\n  fail(1)\n  fail(2)\n  console.print(\"a\")\n  console.println(\"b\")\n  ()\n}\n",
    );
    assert!(it.request("setExceptionBreakpoints", json!({ "filters": ["all"] })).is_err());
    let options = json!([{ "filterId": "err", "condition": "n == 2" }, { "filterId": "host", "condition": "println" }]);
    it.ok("setExceptionBreakpoints", json!({ "filters": [], "filterOptions": options }));
    for (kind, description, line) in
        [("Err", "no 2", 3), ("host call", "about to call console.println", 9)]
    {
        assert_eq!(it.go("continue")["reason"], "exception");
        let info = it.ok("exceptionInfo", json!({ "threadId": 1 }));
        assert_eq!(
            json!([info["exceptionId"], info["description"], it.top()["line"]]),
            json!([kind, description, line])
        );
    }
}

#[test]
fn instructions_can_be_listed_stepped_and_stopped_at() {
    let mut it = Debugging::at(8, COUNTING);
    let here = it.top()["instructionPointerReference"].clone();
    let stretch =
        json!({ "memoryReference": here, "instructionOffset": -200, "instructionCount": 400 });
    let listed = list(it.ok("disassemble", stretch), "instructions");
    assert_eq!(
        (listed.len(), &listed[200]["address"], &listed[200]["location"]["name"]),
        (400, &here, &json!("main.cove"))
    );
    assert_eq!([&listed[0]["presentationHint"], &listed[399]["presentationHint"]], ["invalid"; 2]);

    for (command, index) in [("next", 201), ("stepBack", 200)] {
        it.ok(command, json!({ "threadId": 1, "granularity": "instruction" }));
        it.event("stopped");
        assert_eq!(it.top()["instructionPointerReference"], listed[index]["address"]);
    }
    let wanted =
        json!([{ "instructionReference": here, "offset": 2 }, { "instructionReference": "0x1" }]);
    let set =
        list(it.ok("setInstructionBreakpoints", json!({ "breakpoints": wanted })), "breakpoints");
    assert_eq!(each(&set, "verified"), json!([true, false]));
    for _ in 0..2 {
        assert_eq!(it.go("continue")["reason"], "instruction breakpoint");
        assert_eq!(it.top()["instructionPointerReference"], listed[202]["address"]);
    }
}

const CHAIN: &str = "fn main() {\r\n  let _all = [\"😀😀\"].map(fn(s) { s.length() }).filter(fn(n) { n > 0 })\r\n}\r\n";

#[test]
fn columns_count_utf16_units() {
    let mut it = Debugging::entering(CHAIN);
    let line = json!({ "source": it.source(), "line": 2 });
    assert_eq!(
        each(&list(it.ok("breakpointLocations", line), "breakpoints"), "column"),
        json!([3, 35, 64])
    );
    let set = it.break_at(json!([{ "line": 2, "column": 44 }]));
    assert_eq!(json!([set[0]["column"], set[0]["endColumn"]]), json!([35, 45]));
    it.go("continue");
    assert_eq!(it.top()["column"], 35);

    let typed = json!({ "text": "\"😀\" == s.len + 1", "column": 14, "frameId": it.top()["id"] });
    assert_eq!(
        it.ok("completions", typed)["targets"],
        json!([{ "label": "length", "start": 11, "length": 3 }])
    );
}

#[test]
fn lines_and_columns_may_start_at_zero() {
    let mut it = Debugging::open(CHAIN);
    it.ok(
        "initialize",
        json!({ "adapterID": "cove", "linesStartAt1": false, "columnsStartAt1": false }),
    );
    it.launch(json!({ "program": "main.cove", "stopOnEntry": true }), |_| {});
    it.event("stopped");
    it.break_at(json!([{ "line": 1, "column": 63 }]));
    it.go("continue");
    let top = it.top();
    assert_eq!(json!([top["line"], top["column"]]), json!([1, 63]));
}

#[test]
fn paths_come_back_as_the_client_spells_them() {
    let project = Project::new(&[
        ("real ü/cove.toml", "[run.go]\nentry = \"app.main\"\n"),
        ("real ü/app/main.cove", "export fn main() {\n  other()\n}\n"),
        ("real ü/app/a: 世界.cove", "fn other() {\n  let _x = 1\n}\n"),
    ]);
    symlink("real ü", project.root().join("my link")).unwrap();
    for (launched, asked) in [("my link", "my link"), ("real ü", "my link"), ("my link", "real ü")]
    {
        let [launched, asked] = [launched, asked].map(|name| project.root().join(name));
        let file = asked.join("app/a: 世界.cove");
        let mut editor = Editor::start(project.root());
        editor.launch(json!({ "program": "go", "cwd": launched }), |editor| {
            let set = editor.ok(
                "setBreakpoints",
                json!({ "source": { "path": file }, "breakpoints": [{ "line": 2 }] }),
            );
            assert_eq!(set["breakpoints"][0]["source"]["path"], json!(file));
        });
        editor.event("stopped");
        assert_eq!(
            each(&each(&editor.frames(1), "source").as_array().unwrap()[..], "path"),
            json!([file, asked.join("app/main.cove")])
        );
    }
}

#[test]
fn an_edit_moves_breakpoints_and_old_frames_keep_their_text() {
    let mut it = Debugging::at(8, COUNTING);
    let id = it.break_at(json!([{ "line": 3 }]))[0]["id"].clone();
    it.project
        .write("main.cove", format!("\n\n{}", COUNTING.replace("var total = 0", "var total = 1")));
    let said = it.evaluate("repl", ":reload").unwrap();
    assert!(
        said.ends_with("reloaded main.main\nthe call of main.main in progress keeps the old code"),
        "{said}"
    );
    let moved = it.event("breakpoint")["breakpoint"].take();
    assert_eq!(json!([moved["id"], moved["line"]]), json!([id, 5]));
    assert_eq!(it.event("invalidated")["areas"], json!(["stacks", "variables"]));

    let old = it.top();
    assert_eq!(
        json!([old["name"], old["line"], old["source"]["path"]]),
        json!(["main.main (old code)", 8, null])
    );
    assert_eq!(
        it.ok("source", json!({ "sourceReference": old["source"]["sourceReference"] }))["content"],
        COUNTING
    );
    assert_eq!(each(&it.break_at(json!([{ "line": 5 }])), "id"), json!([id]));
    it.go("continue");
    assert_eq!(it.top()["line"], 5);
}
