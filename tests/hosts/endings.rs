//! However a run ends, its work is kept: signals, writes that fail at the end, and reports.

use std::fs;
use std::io::{Write, read_to_string};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::json;
use wait_timeout::ChildExt;

use crate::support::editor::frame;
use crate::support::{Project, TIMEOUT, entries, finish};
use crate::{after, package};

/// Leaves text in a buffer, and waits for a child that says its number and never ends.
const BUSY: &str = r#"
    files.create("log")?.writeLine("kept")?
    process.run("/bin/sh", ["-c", "echo $$ > draft; mv draft pid; exec sleep 600"])?"#;

const TARGET: &str = "main --allow-exec /bin/sh";

fn read(project: &Project, path: &str) -> String {
    fs::read_to_string(project.root().join(path)).unwrap()
}

/// Starts `cove`, which is given `input` and never its end, and waits until `file` exists.
fn start(project: &Project, setup: &str, words: &str, input: &[u8], file: &str) -> Child {
    let mut command = after(setup, project, words);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(input).unwrap();
    let began = Instant::now();
    while !project.root().join(file).exists() {
        if child.try_wait().unwrap().is_some() || began.elapsed() > TIMEOUT {
            _ = child.kill();
            panic!("{words}: {:?}", child.wait_with_output().unwrap());
        }
        sleep(Duration::from_millis(5));
    }
    child
}

#[track_caller]
fn assert_dies_by(child: &mut Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
    // Waiting would close the input, which ends a session too.
    let _input = child.stdin.take();
    let status = child.wait_timeout(TIMEOUT).unwrap().expect("it should end");
    assert_eq!(status.signal(), Some(signal.as_raw()), "{status}");
}

#[track_caller]
fn assert_is_tidy(project: &Project) {
    assert_eq!(read(project, "files/log"), "kept\n");
    let child = Pid::from_raw(read(project, "pid").trim().parse().unwrap()).unwrap();
    assert!(test_kill_process(child).is_err(), "the child lives on");
}

#[test]
fn a_signal_ends_a_run_in_order_and_then_the_process() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let project =
            package(&["console", "files", "process"], &format!("console.print(\"said\"){BUSY}"));
        project.write("lcov.info", "old");
        let words = format!("monitor coverage --output lcov.info {TARGET}");
        let mut child = start(&project, "", &words, b"", "pid");
        assert_eq!(read(&project, "lcov.info"), "old");
        assert_dies_by(&mut child, signal);
        assert_is_tidy(&project);
        assert_eq!(read_to_string(child.stdout.take().unwrap()).unwrap(), "said");
        assert!(read(&project, "lcov.info").ends_with("end_of_record\n"));
    }
}

#[test]
fn every_command_keeps_its_work() {
    let launch = json!({ "program": "main", "allowExec": ["/bin/sh"] });
    let requests =
        [("initialize", json!({})), ("launch", launch), ("configurationDone", json!({}))];
    let request = |(seq, (command, arguments))| {
        let request =
            json!({ "seq": seq, "type": "request", "command": command, "arguments": arguments });
        frame(request.to_string().as_bytes())
    };
    let commands = [
        (format!("run {TARGET}"), Vec::new()),
        (format!("debug {TARGET}"), b"continue\n".into()),
        (
            "repl --allow files,process --allow-exec /bin/sh".into(),
            b"use app\napp.main([])\n".into(),
        ),
        ("dap".into(), (1..).zip(requests).flat_map(request).collect()),
    ];
    for (words, input) in commands {
        let project = package(&["files", "process"], BUSY);
        assert_dies_by(&mut start(&project, "", &words, &input, "pid"), Signal::TERM);
        assert_is_tidy(&project);
    }
}

#[test]
fn a_session_at_its_prompt_keeps_its_work() {
    let body = "files.create(\"log\")?.writeLine(\"kept\")?\nfiles.write(\"ready\", \"\")?";
    let project = package(&["files"], body);
    let mut child = start(&project, "", "debug main", b"next\nnext\n", "files/ready");
    assert_dies_by(&mut child, Signal::HUP);
    assert_eq!(read(&project, "files/log"), "kept\n");
}

#[test]
fn a_run_whose_output_nobody_reads_still_ends() {
    let body = r#"
        scope both {
          both.spawn { while true { console.println("more than a pipe holds") } }
          clock.sleep(200ms)?
          BUSY
        }"#;
    let project = package(&["clock", "console", "files", "process"], &body.replace("BUSY", BUSY));
    assert_dies_by(&mut start(&project, "", &format!("run {TARGET}"), b"", "pid"), Signal::TERM);
    assert_is_tidy(&project);
}

#[test]
fn a_signal_that_was_ignored_stays_so() {
    // The last sleep gives a signal that was caught the time to act.
    let body = r#"
        files.write("ready", "")?
        while !files.exists("go") { clock.sleep(1ms)? }
        clock.sleep(300ms)?"#;
    let project = package(&["clock", "files"], body);
    let mut child = start(&project, "trap '' INT TERM HUP", "run main", b"", "files/ready");
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        kill_process(Pid::from_child(&child), signal).unwrap();
    }
    project.write("files/go", "");
    assert!(child.wait().unwrap().success());
}

#[test]
fn an_interrupted_test_run_leaves_the_old_report() {
    let test = "use files\ntest fn spins() -> Result<Unit, Error> {
        files.write(\"ready\", \"\")?\nwhile true {}\nOk(()) }";
    let manifest = "[test]\nallow_real = ['files']";
    let project =
        Project::new(&[("cove.toml", manifest), ("app/a.cove", test), ("out/a.info", "old")]);
    let words = "test --coverage --output out/a.info --junit junit.xml";
    let mut child = start(&project, "", words, b"", "files/ready");
    assert_dies_by(&mut child, Signal::TERM);
    assert_eq!(read(&project, "out/a.info"), "old");
    assert_eq!(entries(&project.root().join("out")).len(), 1);
    assert!(read(&project, "junit.xml").contains("test `app.spins` failed: it was interrupted"));
}

const UNCLOSED: &str = r#"
    let out = files.create("out.txt")?
    for n in 0..<1000 { out.writeLine("line {n}")? }"#;

#[test]
fn a_write_that_fails_at_the_end_fails_the_run() {
    let cases = [
        ("run main", "", "", 1),
        ("run main", "process.exit(0)", "", 1),
        ("run main", "process.exit(7)", "", 7),
        ("run main", "assert(false)?", "", 1),
        ("run main --backtrace", "", "", 1),
        ("monitor coverage main", "", "", 1),
        ("debug main", "", "continue\nreverse-step\ncontinue\n", 1),
        ("debug main", "", "until 8\nquit\n", 1),
    ];
    for (words, ending, input, status) in cases {
        let project =
            package(&["files", "process"], &format!("{UNCLOSED}\nlet _done = true\n{ending}"));
        let output = finish(&mut after("ulimit -f 8", &project, words), input);
        let told = output.to_string().matches("files: cannot write `out.txt`: ").count();
        assert_eq!(told, input.matches("continue").count().max(1), "{words} {ending}\n{output}");
        assert_eq!(output.status, status, "{words} {ending}\n{output}");
    }
}

#[test]
fn a_write_that_fails_at_the_end_fails_the_test() {
    let test =
        format!("use files\ntest fn writes() -> Result<Unit, Error> {{{UNCLOSED}\nOk(()) }}");
    let project =
        Project::new(&[("cove.toml", "[test]\nallow_real = ['files']"), ("app/a.cove", &test)]);
    let output = finish(&mut after("ulimit -f 8", &project, "test"), "");
    assert!(
        output.stdout.starts_with("fail") && output.stderr.contains("cannot write"),
        "{output}"
    );
}

#[test]
fn a_report_that_cannot_be_written_leaves_the_old_one() {
    let project = Project::file("fn one() {}\nfn main() { for _n in 0..<1000 { one() } }");
    project.write("out/trace", "old");
    let output = finish(
        &mut after("ulimit -f 1", &project, "monitor trace main.cove --output out/trace"),
        "",
    );
    assert!(output.status == 1 && output.stderr.contains("cannot write `out/trace`"), "{output}");
    assert_eq!(read(&project, "out/trace"), "old");
    assert_eq!(entries(&project.root().join("out")).len(), 1);
}

#[test]
fn what_a_failed_monitor_said_is_kept_beside_the_old_report() {
    let monitor = "use console\nuse std.monitor.Target
        export fn monitor(var _target: Target) -> Result<Unit, Error> {
          console.print(\"half\")?\nErr(Error(\"no\"))
        }";
    let project =
        Project::new(&[("main.cove", "fn main() {}"), ("m.cove", monitor), ("out/a", "old")]);
    let output = project.cove("monitor m.cove main.cove --output out/a");
    assert!(output.status == 1 && output.stderr.contains(".partial`"), "{output}");
    let texts = entries(&project.root().join("out")).into_iter().map(fs::read_to_string);
    assert_eq!(texts.map(Result::unwrap).collect::<Vec<_>>(), ["old", "half"]);
}

#[test]
fn a_new_report_keeps_the_link_and_the_mode_of_the_old() {
    let project = Project::new(&[("main.cove", "fn main() {}"), ("out/real", "old")]);
    let real = project.root().join("out/real");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, project.root().join("link")).unwrap();
    assert_eq!(project.cove("monitor trace main.cove --output link").status, 0);
    assert!(read(&project, "out/real").contains("main.main"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let output = project.cove("monitor trace main.cove --output /dev/stdout");
    assert!(output.stdout.contains("main.main"), "{output}");
}
