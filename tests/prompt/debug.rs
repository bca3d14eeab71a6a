//! `cove debug` over a pipe, and the traces of errors.

use crate::steady;
use crate::support::dialogue::Dialogue;
use crate::support::{Project, command};
use insta::assert_snapshot;
use std::fs::File;
use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

const PARSER: &str = r#"use console.println

fn parse(text: String) -> Result<Int, Error> {
  if text.isEmpty() { return Err(Error("nothing to parse")) }
  Int.parse(text)
}

fn sum(a: String, b: String) -> Result<Int, Error> {
  Ok(parse(a)? + parse(b)?)
}

fn main() -> Result<Unit, Error> {
  println("once")?
  println("{parse("").isError()}")?
  println("{sum("1", "")?}")
}
"#;

const POLICY: &str = r#"use env
use std.debug.Session

/// Steps twice.
export fn twice(var session: Session) -> Result<Unit, Error> {
  session.step()?
  session.step()?
  Ok(())
}

/// Reads the environment.
export fn peek(var session: Session) {
  session.say("{env.get("NO_COLOR")}")
}
"#;

#[test]
fn the_exit_status_is_that_of_the_run_once_it_has_one() {
    let faulty = "fn zero() -> Int { 0 }\nfn main() {\n  let a = 1\n  let _b = a / zero()\n}";
    let exiting = "use process\nfn main() {\n  let code = 7\n  process.exit(code)\n}";
    let cases = [
        (PARSER, "", 0, "was halted"),
        (PARSER, "c\nquit", 1, "error leaving"),
        (PARSER, "c\nrs", 0, "was halted"),
        (PARSER, "c\nc\nrs", 1, "finished"),
        (PARSER, "c\nc\nrestart", 0, "was halted"),
        (faulty, "c\nlocals", 1, "fault in"),
        (faulty, "c\nc", 1, "ended in a fault"),
        (faulty, "c\nabort", 0, "was halted"),
        (exiting, "c\nrs", 7, "exited with status 7"),
    ];
    for (program, input, status, text) in cases {
        let output =
            Project::file(program).cove_with_input("debug --allow process main.cove", input);
        assert!(output.status == status && output.stdout.contains(text), "{input}\n{output}");
        assert_eq!(output.stdout.contains("was halted"), text == "was halted", "{input}\n{output}");
        assert_eq!(output.stderr, "");
    }
}

#[test]
fn piped_commands_may_come_from_any_editor() {
    let project = Project::file(PARSER);
    project.write(
        "commands",
        b"\xef\xbb\xbfnext\r\n\r\nprint \"\xff\"\nprint \"\x1b[2J\"\nrs\nprint 1",
    );
    let mut command = command(project.root(), &["debug", "main.cove"]);
    let output = command.stdin(File::open(project.root().join("commands")).unwrap()).output();
    assert_snapshot!(steady(String::from_utf8(output.unwrap().stdout).unwrap()));
}

#[test]
fn a_session_ends_when_its_output_has_nowhere_to_go() {
    let project = Project::file("fn main() {\n  while true {\n    let _n = 1\n  }\n}");
    let start = |output: Stdio| {
        let mut command = command(project.root(), &["debug", "main.cove"]);
        command.stdin(Stdio::piped()).stdout(output).stderr(Stdio::piped()).spawn().unwrap()
    };
    let mut child = start(Stdio::piped());
    child.stdin.as_mut().unwrap().write_all(b"log 3 \"again\"\ncontinue\n").unwrap();
    std::io::copy(
        &mut std::io::Read::take(child.stdout.take().unwrap(), 1000),
        &mut std::io::sink(),
    )
    .unwrap();
    let closed = child.wait_with_output().unwrap();
    assert_eq!((closed.status.code(), &*closed.stderr), (Some(0), &b""[..]));

    let Ok(device) = File::options().write(true).open("/dev/full") else { return };
    let full = start(device.into()).wait_with_output().unwrap();
    assert_eq!(full.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&full.stderr).contains("cannot write to standard output"));
}

#[test]
fn policies_have_only_what_they_are_granted() {
    let project = Project::new(&[("main.cove", PARSER), ("policy.cove", POLICY)]);
    let peek = |flags| {
        project
            .cove_with_input(&format!("debug --load policy.cove {flags} main.cove"), "peek")
            .stdout
    };
    assert!(peek("--allow env").contains("requires the `env` capability"));
    assert!(peek("--allow-policy env").contains("Some(1)"));
}

#[test]
fn a_policy_is_debugged_while_its_program_waits() {
    let project = Project::new(&[("main.cove", PARSER), ("policy.cove", POLICY)]);
    let input = "break twice\nc\ntwice\nnext\nlocals\nrs\nprint session.stop().line()\nlibrary on\nstep\nc\nbt";
    let output =
        project.cove_with_input("debug --load policy.cove --debug-policies main.cove", input);
    // Where the library has its lines is no concern of this test.
    let (library, own): (Vec<_>, Vec<_>) =
        output.stdout.lines().partition(|it| it.contains("std/debug/") || it.contains("self."));
    assert!(library[0].starts_with("entering std.debug.Session.step at "), "{output}");
    assert_snapshot!(steady(own.join("\n")));
}

#[test]
fn a_backtrace_follows_the_err_that_left_and_repeats_no_effect() {
    assert_snapshot!(Project::file(PARSER).cove("run --backtrace main.cove"));
}

const TESTS: &str = r#"use std.monitor.Target

test fn twins() -> Result<Unit, Error> {
  var n = 1
  assertEqual(n, 1)?
  n += 1
  assertEqual(n, 1)
}

test fn small(n: Int) -> Result<Unit, Error> {
  assert(n < 10)
}

test fn watching() -> Result<Unit, Error> {
  let target = Target.load("fn main() \{\}")?
  assert(target.ending().isSome())
}
"#;

#[test]
fn the_failed_assertion_is_told_from_its_twin_and_found_beside_a_target() {
    let stderr = Project::file(TESTS).cove("test main.cove").stderr;
    let places: Vec<_> = stderr.lines().filter_map(|line| line.split_once("╭─")).collect();
    let places: Vec<_> = places.into_iter().map(|(_, place)| place).collect();
    assert_eq!(places, ["[ main.cove:11:3 ]", "[ main.cove:7:3 ]", "[ main.cove:16:3 ]"]);
}

#[test]
fn the_hint_of_a_failed_property_stops_at_its_assertion() {
    let project = Project::file(TESTS);
    let stderr = project.cove("test main.cove --filter small --seed 5").stderr;
    let hint = stderr.lines().find_map(|line| line.split_once("run: cove ")).unwrap().1;
    assert_snapshot!(steady(project.cove_with_input(hint, "continue\nlocals\ncontinue")));
    let unknown = project.cove("debug --test smal main.cove").stderr;
    assert_eq!(unknown, "error: there is no test `smal`; did you mean `small`?\n");
}

/// Whether a timeout of `limit`, and the clock, both overlook a stop that is as long.
fn overlooks_a_stop(limit: Duration) -> bool {
    let project = Project::file(
        &"use clock
use console.println
fn main() {
  let start = clock.now()
  let patient = clock.timeout(LIMIT) {
    clock.sleep(1ms).isOk()
  }
  println(\"saw {patient.isOk()} {clock.now() - start < LIMIT}\")
  ()
}
"
        .replace("LIMIT", &format!("{}ms", limit.as_millis())),
    );
    let mut session = Dialogue::start(&mut command(project.root(), &["debug", "main.cove"]));
    session.say(&["until 6"]);
    std::thread::sleep(limit);
    session.say(&["continue"]);
    let transcript = session.finish();
    transcript.contains("main.cove:6:5") && transcript.contains("saw true true")
}

/// A busy machine can use up a short limit by itself, so a miss is tried again with a longer one.
/// If stops were charged, every limit would be missed.
#[test]
fn a_stop_is_charged_neither_to_the_clock_nor_to_a_timeout() {
    let limits = [250, 1_000, 4_000, 16_000, 64_000].map(Duration::from_millis);
    assert!(limits.into_iter().any(overlooks_a_stop));
}

#[test]
fn piped_lines_may_end_in_any_way() {
    let session = |end: &str| {
        let input = ["next", "", "fn two() -> Int {", "2", "}", "print two()", ""].join(end);
        Project::file(PARSER).cove_with_input("debug main.cove", &input).stdout
    };
    assert!(session("\n").contains("two() = 2"));
    assert_eq!([session("\r"), session("\r\n")], [session("\n"), session("\n")]);
}

#[test]
fn a_function_that_is_no_command_says_why() {
    let misfits = "use std.debug.Session
export fn fine(var session: Session) { helper(session) }
export fn helper(session: Session) { session.say(\"helping\") }
export fn scaled(var session: Session, by: Float) { session.say(\"{by}\") }
export fn bumped(var session: Session, var n: Int) { session.say(\"{n}\") }
export fn listed(var session: Session, all: Int...) { session.say(\"{all}\") }
export fn general<T>(var session: Session) { session.say(\"\") }";
    let slips = "use std.debug.Session
export fn plain(session: Session) { session.say(\"\") }
fn hidden(var session: Session) { session.say(\"\") }";
    let files = [("main.cove", PARSER), ("misfits.cove", misfits), ("slips.cove", slips)];
    let input = "load misfits.cove\nload slips.cove";
    assert_snapshot!(steady(Project::new(&files).cove_with_input("debug main.cove", input)));
}
