//! Making recordings and opening them: from `run`, `debug`, `test`, `monitor`, an editor and Cove.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::support::editor::Editor;
use crate::support::{Project, finish};
use crate::{Running, assert_has, bookings, program};

const CLOCKED: &str =
    "let then = clock.now()\nprintln(\"{then}\")?\nclock.sleep(1ms)?\nprintln(\"{clock.now()}\")?";

#[test]
fn a_replay_needs_nothing_but_its_file_and_touches_nothing() {
    let text = "use console.println\nuse env\nuse files\n/// Runs.\nexport fn main(args: Array<String>) -> Result<Unit, Error> {\n\
        files.write(\"copy.txt\", files.read(\"é.txt\")?)?\nprintln(\"{args} {env.get(\"NO_COLOR\")} {files.read(\"copy.txt\")?}\")\n}\n";
    let project = Project::new(&[("main.cove", text), ("files/é.txt", "秘密")]);
    let run = project.cove("run --record r.coverec --allow env,files main.cove --record x");
    assert_eq!(run.stdout, "[--record, x] Some(1) 秘密\n");
    let file = project.root().join("r.coverec");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let elsewhere = Project::new(&[(".cove/policy.cove", "this is never read")]);
    elsewhere.write("r.coverec", std::fs::read(file).unwrap());
    assert_eq!(elsewhere.cove("run --replay r.coverec").to_string(), run.to_string());
    assert_eq!(elsewhere.cove("run r.coverec").to_string(), run.to_string());
    let session = elsewhere.cove_with_input(
        "debug --replay r.coverec",
        "next\ncall files.write(\"x\", \"y\")\ncontinue\n",
    );
    assert_has(&session, "a replay has no world, so `files.write` cannot be called");
    assert_has(&session, &run.stdout);
    assert_eq!(crate::support::entries(elsewhere.root()).len(), 2);
    assert_has(
        elsewhere.cove("run --replay r.coverec --allow files"),
        "`--allow` cannot be given to a replay",
    );
}

#[test]
fn a_session_on_a_recording_goes_both_ways_and_can_change_the_past() {
    let commands = "continue\nprint self.seatsTaken\nbreak Hall.cancel\n\
        reverse-continue\nprint guest\ndelete 1\nset self.seatsTaken = 9\ncontinue\n";
    let session = bookings().cove_with_input("debug --replay crash.coverec", commands);
    for part in ["self.seatsTaken = 0\n", "guest = \"ann\"", "/average : Ok(12)"] {
        assert_has(&session, part);
    }
}

#[test]
fn a_session_is_saved_up_to_its_present() {
    let project = Project::file(&program(CLOCKED));
    let session = project.cove_with_input(
        "debug main.cove",
        "next\nnext\nreverse-next\nsave half.coverec\ncontinue\nsave whole.coverec\n",
    );
    assert_has(&session, "saved half.coverec\n");
    let (half, whole) =
        (project.cove("run --replay half.coverec"), project.cove("run --replay whole.coverec"));
    assert_eq!((whole.stdout.lines().count(), whole.status), (2, 0));
    whole.stdout.lines().for_each(|line| assert_has(&session, line));
    assert_eq!(
        half.stdout.lines().collect::<Vec<_>>(),
        whole.stdout.lines().take(1).collect::<Vec<_>>()
    );
    assert_has(half, "the recording ends here, before the run did");
}

#[test]
fn a_recording_ends_where_the_debugger_changes_the_run() {
    let project = Project::file(&program("var n = 1\nprintln(\"{n}\")?\nprintln(\"{n}\")?"));
    let session = project.cove_with_input(
        "debug --record r.coverec main.cove",
        "next\nnext\nset n = 2\ncontinue\nsave s.coverec\n",
    );
    assert_has(session, "saved s.coverec, but it stops short: the debugger changed the run");
    for file in ["r.coverec", "s.coverec"] {
        let replay = project.cove(&format!("run --replay {file}"));
        assert_eq!(replay.stdout, "1\n");
        assert_has(replay, "the recording ends here, where the debugger changed the run");
    }
}

#[test]
fn a_restart_records_the_new_source() {
    let project = Project::file(&program("println(\"old\")?"));
    let mut session = crate::support::dialogue::Dialogue::start(&mut crate::isolated(
        &project,
        "debug main.cove",
    ));
    project.write("main.cove", program("println(\"new\")?"));
    session.say(&["restart", "continue", "save r.coverec"]);
    assert_eq!(project.cove("run --replay r.coverec").to_string(), "--- stdout\nnew\n--- status 0");
}

#[test]
fn only_failing_tests_leave_recordings() {
    let text = "test fn passes() -> Result<Unit, Error> { assert(true) }\n\
        test fn small(n: Int) -> Result<Unit, Error> {\n  assert(n < 100)\n}\n";
    let project = Project::file(text);
    assert_has(
        project.cove("test --record out/new main.cove"),
        "cove debug --replay out/new/main.small.coverec\n",
    );
    assert_eq!(crate::support::entries(&project.root().join("out/new")).len(), 1);
    assert_has(
        project.cove_with_input("debug --replay out/new/main.small.coverec", "print n\n"),
        "n = 100\n",
    );
    assert_eq!(project.cove("run --replay out/new/main.small.coverec").status, 1);
    project.write("main.cove", text.replace("n < 100", "n < 101"));
    assert_eq!(project.cove("run --replay out/new/main.small.coverec main.cove").status, 0);
}

#[test]
fn a_monitor_watches_a_recording() {
    let report = bookings().cove("monitor coverage --replay crash.coverec");
    assert_has(&report, "/cancel ann: Ok(2000)");
    assert_has(&report, "hall/hall.cove");
}

#[test]
fn an_editor_opens_a_recording_and_is_given_its_sources() {
    let elsewhere = Project::new(&[]);
    elsewhere
        .write("crash.coverec", std::fs::read(bookings().root().join("crash.coverec")).unwrap());
    for arguments in [json!({ "replay": "crash.coverec" }), json!({ "program": "crash.coverec" })] {
        let mut editor = Editor::start(elsewhere.root());
        editor.launch(arguments, |_| {});
        assert_eq!(editor.event("stopped")["reason"], "exception");
        let source = editor.frames(1)[0]["source"].clone();
        assert!(source["path"].as_str().is_none_or(|it| !it.starts_with('/')), "{source}");
        let text = editor.ok(
            "source",
            json!({ "source": source, "sourceReference": source["sourceReference"] }),
        );
        assert_has(&text["content"], "fn averagePrice");
        let set = editor
            .ok("setBreakpoints", json!({ "source": source, "breakpoints": [{ "line": 31 }] }));
        assert_eq!(set["breakpoints"][0]["verified"], true, "{set}");
        editor.ok("reverseContinue", json!({ "threadId": 1 }));
        assert_eq!(editor.event("stopped")["reason"], "breakpoint");
        assert_eq!(editor.leave(), 0);
    }
}

#[test]
fn a_recording_that_cannot_be_written_does_not_harm_the_run() {
    let project =
        Project::file(&program("for n in 0..<60_000 { println(\"{n * 7_919} {clock.now()}\")? }"));
    for (file, why) in
        [("no/such.coverec", "No such file"), ("main.cove", "it exists, and is not a recording")]
    {
        let run = project.cove(&format!("run --record {file} main.cove"));
        assert_eq!((run.stdout.lines().count(), run.status), (60_000, 0));
        assert_has(run.stderr, &format!("warning: cannot record to `{file}`: {why}"));
    }
    // A limit on the size of a file stands for a full disk.
    let mut shell = std::process::Command::new("sh");
    let script = "ulimit -f 400; \"$0\" run --record full.coverec main.cove | tail -n 1";
    let run =
        finish(shell.args(["-c", script, crate::support::BINARY]).current_dir(project.root()), "");
    assert!(run.stdout.starts_with("475132081 "), "{run}");
    assert_eq!(run.stderr.matches("warning: cannot record").count(), 1, "{run}");
    let replay = project.cove("run --replay full.coverec");
    assert!((1..60_000).contains(&replay.stdout.lines().count()));
    assert_has(replay.stderr, "the recording ends here, before the run did");
}

#[test]
fn what_was_written_before_a_kill_replays() {
    let project = bookings();
    let mut server = Running::start(&project, "run --record r.coverec bookings");
    assert_eq!(server.ask("/book", "ann"), "2000");
    let began = std::time::Instant::now();
    while !project.cove("run --replay r.coverec").stdout.contains("/book ann") {
        assert!(began.elapsed() < crate::support::TIMEOUT, "the request was never written");
    }
    server.signal(Signal::KILL);
    server.finish();
    let replay = project.cove("run --replay r.coverec");
    assert!(replay.stdout.ends_with("/book ann: Ok(2000)\n") && replay.status == 1, "{replay}");
    assert_has(replay, "the recording ends here, before the run did");
}

#[test]
fn a_deadline_is_replayed_in_the_turn_of_the_loop_that_it_struck() {
    let project = Project::file(&program("var n = 0\nwhile true {\n  n += 1\n}"));
    let live = project.cove_with_input(
        "debug --record r.coverec --deadline 20ms main.cove",
        "continue\nprint n\n",
    );
    let replay =
        project.cove_with_input("debug --no-optimise --replay r.coverec", "continue\nprint n\n");
    let [live, replay] = [live, replay].map(|it| {
        assert_has(&it, "deadline of 20ms exceeded");
        it.stdout.lines().find_map(|line| line.strip_prefix("n = ")?.parse::<u64>().ok()).unwrap()
    });
    assert!(live > 0 && (live - 1..=live).contains(&replay), "{live} and {replay}");
}

#[test]
fn an_interrupted_computation_ends_a_replay_and_goes_on_in_a_session() {
    let project =
        Project::file(&program("println(\"started\")?\nvar n = 0\nwhile true {\n  n += 1\n}"));
    let mut run = Running::start(&project, "run --record r.coverec main.cove");
    run.signal(Signal::TERM);
    run.finish();
    assert_eq!(
        project.cove("run --replay r.coverec").to_string(),
        "--- stdout\nstarted\n--- status 143"
    );
    let session = project
        .cove_with_input("debug --replay r.coverec", "break 8 if n == 5\ncontinue\nprint n\n");
    assert_has(&session, "note: the recording ends somewhere in the computation that starts here");
    assert_has(&session, "n = 5\n");
}
