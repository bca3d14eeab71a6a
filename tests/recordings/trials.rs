//! Today's source, against a recorded world.

use crate::support::{Output, Project};
use crate::{assert_has, bookings, program};

/// Records one body, and tries another.
fn trial(recorded: &str, edited: &str) -> (Output, Output) {
    let text = |body| format!("use files\n{}", program(body));
    let project =
        Project::new(&[("main.cove", &text(recorded)), ("files/a", "1"), ("files/b", "2")]);
    let run = project.cove("run --record r.coverec --allow files main.cove");
    project.write("main.cove", text(edited));
    std::fs::remove_dir_all(project.root().join("files")).unwrap();
    let trial = project.cove("run --replay r.coverec main.cove");
    assert!(!project.root().join("files").exists());
    (run, trial)
}

fn fixed_bookings() -> Project {
    let project = bookings();
    let text = std::fs::read_to_string(project.root().join("hall/hall.cove")).unwrap();
    let fix = "    self.guests = self.guests.removed(guest)\n    self.seatsTaken -= 1\n";
    project.write("hall/hall.cove", text.replace("    self.seatsTaken -= 1\n", fix));
    project
}

#[test]
fn lines_may_be_added_changed_and_dropped() {
    let (run, trial) = trial(
        "println(\"one\")?\nprintln(\"two\")?\nlet then = clock.now()\nprintln(\"three\")?\nprintln(\"{then}\")?",
        "println(\"one\")?\nprintln(\"new\")?\nprintln(\"2\")?\nlet then = clock.now()\nprintln(\"{then}\")?\nprintln(\"end\")?",
    );
    assert_eq!(trial.stdout, format!("one\nnew\n2\n{}\nend\n", run.stdout.lines().last().unwrap()));
    let note = "note: from here on, the output differs from the recording\n  \
        now:      console.println(\"new\")\n  recorded: console.println(\"two\")\n";
    assert_eq!((&*trial.stderr, trial.status), (note, 0));
}

#[test]
fn another_question_stops_the_run_with_both_sides() {
    let (_, trial) = trial("println(files.read(\"a\")?)?", "println(files.read(\"b\")?)?");
    assert_has(
        &trial,
        "the recording cannot answer task 1\n  now:      files.read(\"b\")\n  recorded: files.read(\"a\")\n",
    );
    assert_has(&trial, "main.cove:6:9");
    assert_eq!((&*trial.stdout, trial.status), ("", 1));
}

#[test]
fn a_file_that_is_written_differently_is_not_read_from_the_record() {
    let body = |text| {
        format!(
            "files.write(\"a\", \"{text}\")?\nprintln(\"wrote\")?\nprintln(files.read(\"a\")?)?"
        )
    };
    let (_, trial) = trial(&body("old"), &body("new"));
    assert_eq!(trial.stdout, "wrote\n");
    assert_has(
        &trial,
        "now:      files.write(\"a\", \"new\")\n  recorded: files.write(\"a\", \"old\")",
    );
    assert_has(
        &trial,
        "cannot answer files.read(\"a\"), since files have been written differently",
    );
}

#[test]
fn a_lock_that_is_held_for_longer_mends_a_recorded_race() {
    let body = |add| {
        format!(
            "let total = Shared(0)\nscope s {{ for _n in 0..<3 {{ s.spawn {{\n{add}\n}} }} }}\nprintln(\"{{total.lock(fn(it) {{ it }})}}\")?"
        )
    };
    let (run, trial) = trial(
        &body(
            "let seen = total.lock(fn(it) { it })\nclock.sleep(1ms).isOk()\ntotal.lock(fn(var it) { it = seen + 1 })",
        ),
        &body("total.lock(fn(var it) { let seen = it\nclock.sleep(1ms).isOk()\nit = seen + 1 })"),
    );
    assert_ne!(run.stdout, "3\n");
    assert_eq!((&*trial.stdout, trial.status), ("3\n", 0), "{trial}");
}

#[test]
fn a_computation_that_now_ends_in_time_is_not_cut_short() {
    let body = |limit| {
        format!(
            "println(\"{{clock.timeout(1ms, fn() {{ var n = 0\nwhile n != {limit} {{ n += 1 }}\nn }})}}\")?"
        )
    };
    let (run, trial) = trial(&body("-1"), &body("0"));
    assert_eq!(run.stdout, "Err(clock: timed out after 1ms)\n");
    assert_eq!((&*trial.stdout, trial.status), ("Ok(0)\n", 0), "{trial}");
}

#[test]
fn a_mended_server_answers_the_request_that_crashed_it() {
    let trial = fixed_bookings().cove("run --replay crash.coverec bookings");
    assert!(
        trial.stdout.ends_with("/cancel ann: Err(ann has no seat)\n/average : Ok(2100)\n"),
        "{trial}"
    );
    assert_has(
        &trial,
        "now:      http.Server.reply(1, [409, \"\\\"ann has no seat\\\"\"])\n  recorded: http.Server.reply(1, [200, \"2000\"])",
    );
    assert_has(&trial, "now:      http.Server.receive(1)\n  recorded: nothing more from this task");
}

/// The test is the one in the guide.
#[test]
fn a_test_pins_a_recording() {
    let guide = std::fs::read_to_string(crate::support::repository("docs/recordings.md")).unwrap();
    let test = guide.split("```").find_map(|it| it.strip_prefix("cove fragment\n")).unwrap();
    for (project, status) in [(bookings(), 1), (fixed_bookings(), 0)] {
        project.write("app/crash_test.cove", test);
        let tested = project.cove("test --filter Crash");
        assert_has(&tested, "ran 1 of");
        assert_eq!(tested.status, status, "{tested}");
    }
}

#[test]
fn cove_opens_only_the_recordings_of_its_own_package() {
    let text = "use console.println\nuse std.monitor.Mask\nuse std.monitor.Target\n/// Runs.\nexport fn main() -> Result<Unit, Error> {\n\
        let target = Target.replay(\"own.coverec\")?\ntarget.next(Mask.none())\n\
        println(\"{target.ending()} {target.save(\"x.coverec\")} {Target.replay(\"../crash.coverec\").isOk()}\")\n}\n";
    let project = bookings();
    project.write("inner/cove.toml", "");
    project.write("inner/app/main.cove", text);
    project
        .write("inner/own.coverec", std::fs::read(project.root().join("crash.coverec")).unwrap());
    let expected =
        "Some(Faulted(`Int` division by zero)) Err(only a debugger can save a recording) false\n";
    assert_eq!(project.cove("run inner/app/main.cove").stdout, expected);
}

#[test]
fn what_is_no_longer_asked_is_reported() {
    let body = |tasks| {
        format!("scope s {{ for _n in 0..<{tasks} {{ s.spawn {{ files.read(\"a\").isOk() }} }} }}")
    };
    let (_, trial) = trial(&body(3), &body(1));
    let note =
        "note: 2 recorded question(s) were never asked, as where task 3 calls files.read(\"a\")\n";
    assert_eq!((&*trial.stderr, trial.status), (note, 0));
}
