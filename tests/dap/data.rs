//! Stacks and variables: paging, references, and setting values.

use crate::*;

const SHAPES: &str = "struct Point { x: Int, y: Int }
fn main() {
  let points = Vector.of(Point(1, 2), Point(3, 4))
  let ages = Map.of(MapEntry(\"a\", 1))
  let n = 1
  let n = n + 1
  ()
}
";

#[test]
fn values_open_a_level_at_a_time_and_say_how_to_name_them() {
    let mut it = Debugging::at(7, SHAPES);
    let locals = it.locals();
    assert_eq!(each(&locals, "name"), json!(["points", "ages", "n", "n#2"]));
    assert_eq!(each(&locals, "evaluateName"), json!(["points", "ages", "n", null]));
    assert_eq!(each(&locals, "indexedVariables"), json!([2, 1, null, null]));
    let points = it.children(&locals[0]["variablesReference"]);
    let fields = it.children(&points[1]["variablesReference"]);
    assert_eq!(each(&fields, "evaluateName"), json!(["points[1].x", "points[1].y"]));
    assert_eq!(it.value("points[1].y"), "4");
    assert_eq!(each(&it.children(&locals[1]["variablesReference"]), "name"), json!(["\"a\""]));
}

#[test]
fn a_value_can_be_set_and_references_then_show_it() {
    let mut it = Debugging::at(7, SHAPES);
    let points = it.locals()[0]["variablesReference"].clone();
    let second = it.children(&points)[1]["variablesReference"].clone();
    let watched =
        json!({ "expression": "points[1]", "context": "watch", "frameId": it.top()["id"] });
    let watched = it.ok("evaluate", watched)["variablesReference"].take();
    let mut set = |value| {
        it.request(
            "setVariable",
            json!({ "variablesReference": second, "name": "x", "value": value }),
        )
    };
    assert_eq!(set("n * 10").unwrap()["value"], "20");
    assert!(set("\"text\"").unwrap_err().contains("Int"));
    assert_eq!(it.events(), ["invalidated"]);
    for reference in [second, watched] {
        assert_eq!(each(&it.children(&reference), "value"), json!(["20", "4"]));
    }
    let top = it.top();
    let scope = it.scope(&top);
    assert!(
        it.request(
            "setVariable",
            json!({ "variablesReference": scope, "name": "n#2", "value": "0" })
        )
        .is_err()
    );
    it.ok("setVariable", json!({ "variablesReference": scope, "name": "n", "value": "5" }));
    assert_eq!(it.value("n"), "5");
}

#[test]
fn a_reference_from_an_earlier_stop_or_an_invented_one_is_refused() {
    let mut it = Debugging::at(6, SHAPES);
    let top = it.top();
    let old = [top["id"].clone(), it.scope(&top), it.locals()[0]["variablesReference"].clone()];
    // Even back at the same moment, with as many new references.
    it.go("next");
    it.go("stepBack");
    it.locals();
    for id in old.into_iter().chain([0, -1, 9999, i64::MAX, i64::MIN].map(Json::from)) {
        let arguments = json!({ "frameId": id, "variablesReference": id, "expression": "1", "name": "n", "value": "1" });
        for command in
            ["scopes", "variables", "evaluate", "setVariable", "restartFrame", "stepInTargets"]
        {
            assert!(
                it.request(command, arguments.clone()).unwrap_err().contains("current stop"),
                "{command} {id}"
            );
        }
    }
    let frame = it.top()["id"].clone();
    assert!(it.request("variables", json!({ "variablesReference": frame })).is_err());
    assert_eq!(it.value("n"), "1");
}

#[test]
fn large_values_are_cut_paged_and_copied_whole() {
    let mut it = Debugging::at(
        5,
        "fn main() {\n  var big = Vector.filled(1_000_000, 7)\n  big.set(999_999, 8)\n  let long = \"\".join(Vector.filled(1_000_000, \"0123456789\").toArray())\n  ()\n}\n",
    );
    let locals = it.locals();
    assert!(text(&locals[0]["value"]).ends_with("… (1000000 in all)]"));
    assert!(
        text(&locals[1]["value"]).ends_with("… (10000000 bytes)")
            && text(&locals[1]["value"]).len() < 200
    );
    let big = &locals[0]["variablesReference"];
    let mut page = |filter, start, count| {
        let arguments =
            json!({ "variablesReference": big, "filter": filter, "start": start, "count": count });
        each(&list(it.ok("variables", arguments), "variables"), "value")
    };
    assert_eq!(page("indexed", 999_998, 100), json!(["7", "8"]));
    assert_eq!(page("indexed", 999_999, 0), json!(["8"]));
    assert_eq!(page("indexed", 2_000_000, 10), json!([]));
    assert_eq!(page("named", 0, 0), json!([]));

    let mut last = locals[0].clone();
    for name in ["[990000..999999]", "[999900..999999]", "[999999]"] {
        let children = it.children(&last["variablesReference"]);
        last = children.last().unwrap().clone();
        assert_eq!((children.len(), text(&last["name"])), (100, name));
    }
    assert_eq!(it.evaluate("clipboard", "long").unwrap().len(), 10_000_002);
}

#[test]
fn a_value_that_reaches_itself_opens_for_ever() {
    let mut it = Debugging::at(
        5,
        "struct Ring { next: Vector<Ring> }\nfn main() {\n  var ring = Ring(Vector.of())\n  ring.next.push(ring)\n  ()\n}\n",
    );
    let mut value = it.locals().remove(0);
    for _ in 0..300 {
        value = it.children(&value["variablesReference"]).remove(0);
    }
    assert_eq!(json!([value["type"], value["evaluateName"]]), json!(["Ring", null]));
}

#[test]
fn a_deep_stack_is_paged() {
    let mut it = Debugging::at(
        3,
        "fn down(n: Int) -> Int {\n  if n > 0 { return down(n - 1) + 1 }\n  0\n}\nfn main() {\n  let _depth = down(49_998)\n}\n",
    );
    let all = it.ok("stackTrace", json!({ "threadId": 1 }));
    assert_eq!(
        (all["totalFrames"].clone(), list(all, "stackFrames").len()),
        (json!(50_000), 50_000)
    );
    let last = list(
        it.ok("stackTrace", json!({ "threadId": 1, "startFrame": 49_998, "levels": 20 })),
        "stackFrames",
    );
    assert_eq!(each(&last, "name"), json!(["main.down", "main.main"]));
    assert_eq!(
        it.ok("evaluate", json!({ "expression": "n", "frameId": last[0]["id"] }))["result"],
        "49998"
    );
}

#[test]
fn a_stack_that_is_too_deep_to_give_whole_says_so() {
    let mut it = Debugging::at(
        3,
        "fn down(n: Int) -> Int {\n  if n > 0 { return down(n - 1) + 1 }\n  0\n}\nfn main() {\n  let _depth = down(100_005)\n}\n",
    );
    let frames = list(it.ok("stackTrace", json!({ "threadId": 1, "levels": 0 })), "stackFrames");
    assert_eq!(frames.len(), 100_001);
    assert_eq!(frames[100_000]["presentationHint"], "label");
    assert!(text(&frames[100_000]["name"]).starts_with("7 more call(s)"));
}

#[test]
fn tasks_are_threads_whose_stacks_go_on_to_their_spawners() {
    let mut it = Debugging::at(
        2,
        "fn work(n: Int) -> Int {\n  n + 1\n}\nfn main() {\n  scope tasks {\n    let job = tasks.spawn { work(1) }\n    let _sum = await job\n  }\n}\n",
    );
    let threads = list(it.ok("threads", json!({})), "threads");
    assert_eq!(each(&threads, "name"), json!(["main (waits for task 2)", "task 2"]));
    assert_eq!(it.top()["line"], 7);
    let frames = it.frames(2);
    assert_eq!(each(&frames, "line"), json!([2, 6, 6]));
    assert_eq!(
        json!([frames[2]["name"], frames[2]["canRestart"]]),
        json!(["main.main (spawned task 2)", false])
    );
    assert_eq!(it.ok("scopes", json!({ "frameId": frames[2]["id"] }))["scopes"], json!([]));
}

#[test]
fn a_step_enters_the_chosen_call_and_shows_what_it_returns() {
    let mut it = Debugging::at(8, COUNTING);
    let frame = json!({ "frameId": it.top()["id"] });
    let targets = list(it.ok("stepInTargets", frame), "targets");
    assert_eq!(
        json!([each(&targets, "label"), each(&targets, "column")]),
        json!([["main.square", "main.square"], [14, 26]])
    );
    it.ok("stepIn", json!({ "threadId": 1, "targetId": targets[1]["id"] }));
    it.event("stopped");
    assert_eq!(it.value("n"), "10");
    it.go("stepOut");
    let first = it.locals().remove(0);
    assert_eq!(json!([first["name"], first["value"]]), json!(["(returned)", "100"]));

    let frame = json!({ "frameId": it.top()["id"] });
    it.ok("restartFrame", frame);
    assert_eq!(it.event("stopped")["reason"], "restart");
    assert_eq!(it.top()["line"], 6);
}

#[test]
fn the_library_is_fetched_from_the_adapter() {
    let mut it =
        Debugging::entering("fn main() {\n  let _all = [1].map(fn(n) {\n    n + 1\n  })\n}\n");
    it.go("stepIn");
    let library = it.frames(1).remove(1);
    assert_eq!(
        json!([library["presentationHint"], library["source"]["path"]]),
        json!(["subtle", null])
    );
    let content =
        it.ok("source", json!({ "source": library["source"], "sourceReference": 0 }))["content"]
            .take();
    let line = text(&content).lines().nth(library["line"].as_u64().unwrap() as usize - 1).unwrap();
    assert!(line.contains("transform("), "{line}");
}
