//! Named pipes and full ones: a task waits for them, and the run does not.

use std::fs::{self, File};
use std::io::{Write, read_to_string};
use std::process::{Command, Stdio};

use wait_timeout::ChildExt;

use crate::support::{Project, TIMEOUT, command};
use crate::{assert_faults, assert_prints, package};

/// A package with the named pipes `files/pipe` and `documents/pipe.txt`.
fn with_pipes(body: &str) -> Project {
    let project = package(&["clock", "console", "documents", "files"], body);
    for path in ["files/pipe", "documents/pipe.txt"].map(|path| project.root().join(path)) {
        fs::create_dir(path.parent().unwrap()).unwrap();
        assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
    }
    project
}

#[test]
fn a_deadline_or_a_timeout_ends_a_wait_for_a_named_pipe() {
    let waits = [
        r#"files.read("pipe")"#,
        r#"files.open("pipe")?.readLine()"#,
        r#"files.write("pipe", "nobody reads")"#,
        r#"files.create("pipe")"#,
        r#"let _idle = files.open("pipe")?
           let pipe = files.create("pipe")?
           while true { pipe.writeLine("more than it holds")? }
           pipe.close()"#,
    ];
    for wait in waits {
        assert_faults(&with_pipes(wait), "--deadline 50ms", "execution stopped: deadline");
        let wait = format!("fn wait() -> Result<Unit, Error> {{\n{wait}?\nOk(()) }}");
        let body = format!("{wait}\nconsole.println(\"{{clock.timeout(50ms) {{ wait() }}}}\")");
        assert_prints(&with_pipes(&body), "", &["Err(clock: timed out after 50ms)"]);
    }
}

#[test]
fn a_named_pipe_is_no_document() {
    let project = with_pipes(r#"console.println("{documents.read("pipe")}")"#);
    assert_prints(&project, "", &["Err(no document named `pipe`)"]);
}

#[test]
fn two_tasks_can_talk_through_a_named_pipe() {
    let body = r#"
        let text = "".join(Vector.filled(300_000, "é").freeze())
        scope both {
          both.spawn { files.write("pipe", text) }
          console.println("{files.read("pipe")? == text}")
        }"#;
    assert_prints(&with_pipes(body), "", &["true"]);
}

#[test]
fn a_timeout_loses_no_part_of_a_line() {
    let body = r#"
        let input = files.open("pipe")?
        let output = files.create("pipe")?
        output.write("one ha")?
        console.println("{clock.timeout(20ms) { input.readLine() }.isError()}")
        output.writeLine("lf")?
        output.close()?
        console.println("{input.readLine()} {input.readLine()}")"#;
    assert_prints(&with_pipes(body), "", &["true", "Ok(Some(one half)) Ok(None)"]);
}

#[test]
fn a_named_pipe_is_read_to_its_end_when_its_writer_comes_late() {
    let project = with_pipes("console.print(files.read(\"pipe\")?)");
    let child = crate::start(&project);
    let mut pipe = File::options().write(true).open(project.root().join("files/pipe")).unwrap();
    pipe.write_all(b"late").unwrap();
    drop(pipe);
    assert_eq!(child.wait_with_output().unwrap().stdout, b"late");
}

const FLOOD: &str = r#"while true { console.println("more than a pipe holds")? }"#;

#[test]
fn a_deadline_ends_a_run_whose_output_nobody_reads() {
    let project = package(&["console"], FLOOD);
    let mut command = command(project.root(), &["run", "main", "--deadline", "500ms"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let errors = read_to_string(child.stderr.take().unwrap()).unwrap();
    assert!(errors.contains("execution stopped: deadline"), "{errors}");
    assert_eq!(child.wait().unwrap().code(), Some(1));

    let (_unread, both) = std::io::pipe().unwrap();
    let mut child = command.stdout(both.try_clone().unwrap()).stderr(both).spawn().unwrap();
    assert_eq!(child.wait_timeout(TIMEOUT).unwrap().and_then(|it| it.code()), Some(1));
}

#[test]
fn other_tasks_run_while_output_waits_and_none_of_it_is_lost() {
    let body = r#"
        scope both {
          both.spawn { for n in 0..<100_000 { console.println("line {n}") } }
          clock.sleep(500ms)?
          files.write("pipe", "alive")?
        }"#;
    let project = with_pipes(body);
    let child = crate::start(&project);
    assert_eq!(fs::read(project.root().join("files/pipe")).unwrap(), b"alive");
    let expected: String = (0..100_000).map(|n| format!("line {n}\n")).collect();
    assert!(child.wait_with_output().unwrap().stdout == expected.as_bytes());
}
