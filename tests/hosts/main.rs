//! The real hosts, through the binary: files, child processes, sockets and the standard streams.
//!
//! Every file is in a temporary directory, and every socket is one that the test opened on loopback.

mod endings;
mod fetch;
mod pipes;
mod server;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::os::unix::fs::symlink;
use std::process::{Child, Command, Stdio};

use support::{BINARY, Project, command, finish};

/// A package whose run `main` is granted `modules`, and has this body and its arguments as `args`.
fn package(modules: &[&str], body: &str) -> Project {
    let uses: String = modules.iter().map(|module| format!("use {module}\n")).collect();
    let manifest = format!("[run.main]\nentry = \"app.main\"\nallow = {modules:?}\n");
    let source = format!(
        "{uses}/// Runs.\nexport fn main(args: Array<String>) -> Result<Unit, Error> {{\n{body}\nOk(())\n}}\n"
    );
    Project::new(&[("cove.toml", &manifest), ("app/main.cove", &source)])
}

/// A package that prints each of these expressions on a line.
fn printing(module: &str, expressions: &[&str]) -> Project {
    let lines = expressions.iter().map(|each| format!("console.println(\"{{{each}}}\")\n"));
    package(&["console", module], &lines.collect::<String>())
}

#[track_caller]
fn assert_prints(project: &Project, flags: &str, expected: &[&str]) {
    let output = project.cove(&format!("run main {flags}"));
    assert_eq!(output.stdout.lines().collect::<Vec<_>>(), expected, "{output}");
    assert_eq!(output.status, 0, "{output}");
}

#[track_caller]
fn assert_faults(project: &Project, flags: &str, message: &str) {
    let output = project.cove(&format!("run main {flags}"));
    assert!(output.status == 1 && output.stderr.contains(message), "{output}");
}

fn start(project: &Project) -> Child {
    let mut command = command(project.root(), &["run", "main", "--deadline", "100s"]);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// `cove` with these words, after a shell has run `setup`.
fn after(setup: &str, project: &Project, words: &str) -> Command {
    support::restore_signals();
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("{setup}\nexec \"$0\" {words}"), BINARY])
        .current_dir(project.root());
    shell
}

#[test]
fn files_are_created_listed_and_deleted() {
    let project = printing(
        "files",
        &[
            r#"files.list(".")"#,
            r#"files.write("d/é b/c", "text")"#,
            r#"files.write("d/Z", "")"#,
            r#"files.list("d")"#,
            r#"files.read("./d/é b/c")"#,
            r#"files.read("d")"#,
            r#"files.delete("none/x")"#,
            r#"files.delete("d/Z")"#,
            r#"[files.exists("d"), files.exists("d/Z")]"#,
        ],
    );
    let expected = [
        "Err(files: `.` does not exist)",
        "Ok(())",
        "Ok(())",
        "Ok([Z, é b])",
        "Ok(text)",
        "Err(files: cannot read `d`: Is a directory (os error 21))",
        "Err(files: `none/x` does not exist)",
        "Ok(())",
        "[true, false]",
    ];
    assert_prints(&project, "", &expected);
    assert_prints(&project, "--files-root elsewhere", &expected);
    assert_eq!(fs::read(project.root().join("elsewhere/d/é b/c")).unwrap(), b"text");
}

#[test]
fn files_must_be_utf8() {
    let project = printing("files", &[r#"files.open("raw")?.readLine()"#, r#"files.read("raw")"#]);
    project.write("files/raw", b"\xff\n");
    let unreadable = "Err(files: cannot read `raw`: stream did not contain valid UTF-8)";
    assert_prints(&project, "", &["Err(files: `raw` is not UTF-8)", unreadable]);
}

#[test]
fn no_link_leads_out_of_the_root() {
    let attempts = [
        ("read", "up/secret", ""),
        ("read", "secret", ""),
        ("list", "up", ""),
        ("open", "secret", ""),
        ("delete", "up/secret", ""),
        ("create", "secret", ""),
        ("write", "up/new/file", r#", """#),
        ("write", "dangling", r#", """#),
    ];
    let calls = attempts.map(|(name, path, more)| format!("files.{name}(\"{path}\"{more})"));
    let project = printing("files", &calls.each_ref().map(String::as_str));
    project.write("outside/secret", "secret");
    let (root, outside) = (project.root().join("files"), project.root().join("outside"));
    fs::create_dir(&root).unwrap();
    symlink("../outside", root.join("up")).unwrap();
    symlink(outside.join("secret"), root.join("secret")).unwrap();
    symlink("../outside/made", root.join("dangling")).unwrap();

    let refusals = attempts.map(|(_, path, _)| {
        format!("Err(files: `{path}` resolves outside the root this host grants)")
    });
    assert_prints(&project, "", &refusals.each_ref().map(String::as_str));
    assert_eq!(support::entries(&outside), [outside.join("secret")]);
    assert_eq!(fs::read(outside.join("secret")).unwrap(), b"secret");
}

#[test]
fn a_link_that_stays_inside_works_and_is_deleted_itself() {
    let project = printing(
        "files",
        &[r#"files.read("link")"#, r#"files.delete("link")"#, r#"files.list(".")"#],
    );
    project.write("files/target", "here");
    symlink(project.root().join("files/target"), project.root().join("files/link")).unwrap();
    assert_prints(&project, "", &["Ok(here)", "Ok(())", "Ok([target])"]);
}

#[test]
fn a_link_is_deleted_wherever_it_points() {
    let calls = ["file", "folder", "dangling"].map(|name| format!("files.delete(\"{name}\")"));
    let project = printing("files", &calls.each_ref().map(String::as_str));
    project.write("outside/secret", "secret");
    let (root, outside) = (project.root().join("files"), project.root().join("outside"));
    fs::create_dir(&root).unwrap();
    symlink(outside.join("secret"), root.join("file")).unwrap();
    symlink("../outside", root.join("folder")).unwrap();
    symlink("../nothing", root.join("dangling")).unwrap();
    assert_prints(&project, "", &["Ok(())"; 3]);
    assert!(support::entries(&root).is_empty() && outside.join("secret").exists());
}

#[test]
fn a_failure_to_delete_says_so() {
    let project = printing("files", &[r#"files.delete("d")"#]);
    project.write("files/d/inner", "");
    let output = project.cove("run main");
    assert!(output.stdout.starts_with("Err(files: cannot delete `d`: "), "{output}");
}

#[test]
fn an_unclosed_writer_is_saved_however_the_run_ends() {
    for ending in ["", "process.exit(0)", "1.shiftLeft(64)"] {
        let body = format!("files.create(\"log\")?.writeLine(\"kept\")?\n{ending}");
        let project = package(&["files", "process"], &body);
        project.cove("run main");
        assert_eq!(fs::read(project.root().join("files/log")).unwrap(), b"kept\n", "{ending}");
    }
}

#[test]
fn a_writer_cannot_be_closed_twice_or_cross_tasks() {
    let using = |rest| package(&["files"], &format!("let log = files.create(\"log\")?\n{rest}"));
    let closed = "`files.Writer#1` is closed, so `close` has nothing to act on";
    assert_faults(&using("log.close()?\nlog.close()?"), "", closed);
    assert_faults(&using("scope s { s.spawn { log.close() } }"), "", "Writer` inside `log` cannot");
}

#[test]
fn documents_come_only_from_their_folder() {
    let project = printing("documents", &[r#"documents.read("a")"#, r#"documents.read("../b")"#]);
    project.write("documents/a.txt", "first");
    project.write("b.txt", "second");
    assert_prints(&project, "", &["Ok(first)", "Err(no document named `../b`)"]);
}

#[test]
fn variables_come_from_the_environment() {
    let project = printing("env", &[r#"[env.get("COLOUR"), env.get(""), env.get("a=\0")]"#]);
    let output = finish(command(project.root(), &["run", "main"]).env("COLOUR", "teal"), "");
    assert_eq!(output.stdout, "[Some(teal), None, None]\n");
}

#[test]
fn only_allowed_executables_run() {
    let project = printing(
        "process",
        &[
            "process.args()",
            r#"process.run("/bin/sh", ["-c", "cat; printf 'a b'; echo noise >&2"])"#,
            r#"process.run("/bin/sh", ["-c", "exit 3"])"#,
            r#"process.run("/bin/sh", ["-c", "kill $$"])"#,
            r#"process.run("sh", [])"#,
            r#"process.run("/bin/echo", [])"#,
        ],
    );
    let output =
        project.cove_with_input("run main --allow-exec /bin/sh one --two", "not for the child");
    let expected = [
        "[one, --two]",
        "Ok(a b)",
        "Err(process: `/bin/sh` exited with status 3)",
        "Err(process: `/bin/sh` was ended by a signal)",
        "Err(process: `sh` is not an executable this host allows)",
        "Err(process: `/bin/echo` is not an executable this host allows)",
    ];
    assert_eq!(output.stdout.lines().collect::<Vec<_>>(), expected);
    assert_eq!(output.stderr, "");
}

#[test]
fn a_child_runs_beside_other_tasks_and_dies_with_its_wait() {
    let body = r#"
        scope both {
          let child = both.spawn { process.run("/bin/sh", ["-c", "echo $$ > files/pid; sleep 600"]) }
          while !files.read("pid").unwrapOr("").endsWith("\n") { clock.sleep(1ms)? }
          child.cancel()
        }
        let alive = ["-c", "kill -0 {files.read("pid")?}"]
        while process.run("/bin/sh", alive).isOk() {}"#;
    let project = package(&["clock", "files", "process"], body);
    project.write("files/pid", "");
    assert_prints(&project, "--allow-exec /bin/sh", &[]);
}

#[test]
fn a_deadline_ends_loops_and_waits() {
    for body in ["while true {}", "clock.sleep(9h)", "clock.every(1ms) { 0 }"] {
        assert_faults(&package(&["clock"], body), "--deadline 50ms", "execution stopped: ");
    }
}

#[test]
fn the_two_streams_stay_in_order_up_to_a_fault() {
    let body = r#"
        console.print("1")
        console.eprint("2")
        console.println("3")
        console.eprintln("4")
        console.print("5")
        1.shiftLeft(64)"#;
    let project = package(&["console"], body);
    let both = fs::File::create(project.root().join("both")).unwrap();
    let mut command = command(project.root(), &["run", "main"]);
    command.stdout(both.try_clone().unwrap()).stderr(both).status().unwrap();
    let text = fs::read_to_string(project.root().join("both")).unwrap();
    assert!(text.starts_with("123\n4\n5") && text.contains("shift count"), "{text}");
}

#[test]
fn a_reader_that_leaves_ends_the_run_quietly() {
    let project = package(&["console"], r#"while true { console.println("more") }"#);
    let mut child = start(&project);
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(141), &b""[..]));
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_is_lost_fails_the_run() {
    for body in [r#"console.println("once")"#, r#"while true { console.println("more") }"#] {
        let project = package(&["console"], body);
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        let output = command(project.root(), &["run", "main"]).stdout(full).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(stderr.matches("cannot write to standard output").count(), 1, "{stderr}");
        assert_eq!(output.status.code(), Some(1));
    }
}
