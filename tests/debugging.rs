//! Tests of `cove debug` that need more than a scenario has: odd paths, real files and processes,
//! exit statuses, and whole transcripts.

mod support;

use std::fs;

use insta::assert_snapshot;
use support::{Output, Project, command, cove, finish, repository};

const COUNTER: &str = "\
use console.println

/* A comment

   with a blank line. */
fn main() -> Result<Unit, Error> {
  let size = \"é\"
  println(size)
}
";

/// Asserts that the output has these, in order.
#[track_caller]
fn assert_says(output: &Output, texts: &[&str]) {
    let mut unread = &*output.stdout;
    for text in texts {
        unread = unread.split_once(text).unwrap_or_else(|| panic!("no {text:?} in\n{output}")).1;
    }
}

fn on_orders(commands: &str) -> Output {
    finish(&mut command(&repository("examples/orders"), &["debug", "orders"]), commands)
}

#[test]
fn a_session_from_a_breakpoint_to_a_fault() {
    let commands = "b quote if order.id == 3\nc\nn\n\ns\nlocals\nbt\nfin\nl\nc\nup\np packing\nc\n";
    let transcript = on_orders(commands).to_string();
    let (before, count) = transcript.rsplit_once(" after ").unwrap();
    assert_snapshot!(format!("{before} after N {}", count.split_once(' ').unwrap().1));
}

#[test]
fn the_commands_of_the_startup_file_run_first() {
    let project = Project::new(&[
        ("cove.toml", "[run.app]\nentry = \"app.main\"\nallow = [\"console\"]\n"),
        ("app/main.cove", COUNTER),
        (".cove/startup", "\u{feff}# A comment.\r\n\r\nbrake 8\r\nbreak 8\r\ncontinue\r\n"),
    ]);
    let output = project.cove_with_input("debug app", "print size\n");
    let refusal = "did you mean `break`?\nthat was `brake 8`, in .cove/startup";
    assert_says(&output, &[refusal, "breakpoint 1, app.main", "size = \"é\""]);
    project.cove("run --record run.coverec app");
    for (line, input, answer) in [
        ("repl", "6 * 7\n", "42"),
        ("debug --replay run.coverec", "next\nwhy size\n", "the literal"),
    ] {
        let output = project.cove_with_input(line, input);
        assert!(
            output.stdout.contains(answer) && !output.stdout.contains("breakpoint"),
            "{output}"
        );
    }
}

#[test]
fn help_lists_the_commands_by_chapter() {
    assert_snapshot!(
        on_orders("help\nhelp watch\n")
            .stdout
            .split_once("(cove) help\n")
            .unwrap()
            .1
            .rsplit_once("(cove)")
            .unwrap()
            .0
    );
}

#[test]
fn the_status_is_the_programs_unless_it_is_halted() {
    let project = Project::file("use process\nfn main() {\n  process.exit(3)\n}\n");
    let debug = |input| project.cove_with_input("debug --allow process main.cove", input);
    assert_eq!(debug("c\n").status, 3);
    assert_eq!(debug("quit\nc\n").status, 0);
    assert_says(&debug(""), &["the run was halted after 0 instruction(s)."]);
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing() {
    let session = |text: &str| {
        Project::file(text).cove_with_input("debug main.cove", "b 8\nlist 9\nc\np size\n").stdout
    };
    let usual = session(COUNTER);
    assert!(usual.contains("breakpoint 1, main.main at main.cove:8:3"), "{usual}");
    assert_eq!(session(&format!("\u{feff}{}", COUNTER.replace('\n', "\r\n"))), usual);
}

#[test]
fn a_path_may_have_spaces_and_any_script() {
    let project = Project::new(&[("мой dir/ü b.cove", COUNTER)]);
    let output = project.cove_with_input("debug 'мой dir/ü b.cove'", "b ü b.cove:8\nc\nl\n");
    assert_says(&output, &["breakpoint 1, main.main at ü b.cove:8:3", "   7 |   let size"]);
}

#[cfg(unix)]
#[test]
fn a_file_is_found_through_a_symlink_under_either_path() {
    let project = Project::new(&[("real/main.cove", COUNTER)]);
    std::os::unix::fs::symlink("real", project.root().join("link")).unwrap();
    for (launched, named) in [("link", "real"), ("real", "link"), ("link", "link")] {
        let commands = format!("b {}/{named}/main.cove:8\nc\n", project.root().display());
        let output = project.cove_with_input(&format!("debug {launched}/main.cove"), &commands);
        assert_says(&output, &["breakpoint 1, main.main at main.cove:8:3"]);
    }
}

#[cfg(unix)]
#[test]
fn a_child_process_does_not_read_the_commands() {
    let project = Project::file(
        "use process\nfn main() {\n  let read = process.run(\"/bin/cat\", [])\n  ()\n}\n",
    );
    // More than the debugger's own buffer holds, so that some is still there to be stolen.
    let commands = format!("next\n{}p read\n", format!("mark {}\n", "m".repeat(4000)).repeat(40));
    let line = "debug --allow process --allow-exec /bin/cat main.cove";
    assert_says(&project.cove_with_input(line, &commands), &["read = Ok(\"\")"]);
}

const APPENDER: &str = r#"use files
fn main() -> Result<Unit, Error> {
  var old = files.read("log.txt")?
  files.write("log.txt", "{old}x")?
  let new = files.read("log.txt")?
  Ok(())
}
"#;

#[test]
fn a_replay_neither_writes_again_nor_sees_what_has_changed() {
    let project = Project::new(&[("main.cove", APPENDER), ("files/log.txt", "")]);
    let commands = "u 6\ncall files.write(\"log.txt\", \"other\")\ngoto start\nu 6\np new\nc\n";
    let output = project.cove_with_input("debug --allow files main.cove", commands);
    assert_says(&output, &["new = \"x\"", "the run finished"]);
    assert_eq!(fs::read_to_string(project.root().join("files/log.txt")).unwrap(), "other");
}

#[test]
fn a_change_from_before_a_lasting_effect_is_only_a_what_if() {
    let project = Project::new(&[("main.cove", APPENDER), ("files/log.txt", "")]);
    let commands = "u 6\nrn 2\nset old = \"no\"\nn\ndiscard\np old\nrn\nset old = \"yes\"\nc\n";
    let output = project.cove_with_input("debug --allow files main.cove", commands);
    assert_says(&output, &["opens a what-if", "old = \"\"", "new future", "\"yes\""]);
    assert_eq!(fs::read_to_string(project.root().join("files/log.txt")).unwrap(), "x");
}

#[test]
fn neither_evaluation_nor_a_policy_gets_round_a_capability() {
    let policy = r#"
use files
use std.debug.Session
use std.monitor.Target

/// By itself.
export fn direct(var session: Session) { session.say("{files.write("a", "")}") }

/// Through the program.
export fn evaluated(var session: Session) -> Result<Unit, Error> {
  session.say(session.execute("files.write(\"b\", \"\")")?.render())
  Ok(())
}

/// Through a run that has the grant, and through a program of its own.
export fn loaded(var session: Session) -> Result<Unit, Error> {
  let source = "use files\nfn main() \{ files.write(\"c\", \"\")\n() \}"
  for target in [Target.open("granted")?, Target.load(source)?] {
    Session.of(target).resume()
    session.say("{target.fault().isSome()}")
  }
  Ok(())
}
"#;
    let manifest = "[run.plain]\nentry = \"app.main\"\n\
                    [run.granted]\nentry = \"app.main\"\nallow = [\"files\"]\n";
    let program = "use files\nfn main() {\n  files.write(\"d\", \"\")\n  ()\n}\n";
    let project = Project::new(&[
        ("cove.toml", manifest),
        ("app/main.cove", program),
        (".cove/pry.cove", policy),
        ("files/kept", ""),
    ]);
    let commands = "direct\nevaluated\nloaded\ncall main()\np main()\nc\nrc\nc\nc\n";
    let output = project.cove_with_input("debug plain", commands);
    let refusal = "`files`";
    assert_says(&output, &[refusal, "evaluated", refusal, "true\ntrue\n", refusal, "fault in"]);
    assert_eq!(support::entries(&project.root().join("files")).len(), 1, "{output}");
}

/// Outside the library, what `std.debug` does not export cannot be named.
#[test]
fn the_built_in_commands_use_only_what_a_policy_can() {
    let folder = repository("stdlib/std/debug");
    let read = |path| fs::read_to_string(path).unwrap();
    let mut text = String::from("use std.monitor\nuse std.monitor.Event\nuse std.report\n");
    let mut imported = std::collections::BTreeSet::new();
    for module in ["debug", "monitor"] {
        for file in support::sources(&folder.with_file_name(module)) {
            let is_commands = file.starts_with(folder.join("commands"));
            let source = read(file);
            if is_commands {
                text += &source;
                continue;
            }
            let exported = source.lines().filter_map(|line| line.strip_prefix("export "));
            for line in exported.map(|line| line.trim_start_matches("opaque ")) {
                let name = line.split([' ', '(', '<']).nth(1).unwrap();
                if imported.insert(name.to_string()) {
                    text += &format!("use std.{module}.{name}\n");
                }
            }
        }
    }
    let output = Project::file(&text).cove("check main.cove");
    assert_eq!(output.status, 0, "{output}");
}

/// A user's package cannot declare a primitive, nor call one that the library keeps to itself.
#[test]
fn the_debugger_compiles_as_a_users_package() {
    const FRONT_END: [&str; 4] = ["fn receive(", "fn poll(", "fn send(", "fn policyPaths("];
    let stub = |line: &str| match FRONT_END.iter().any(|it| line.starts_with(it)) {
        true => format!("{line} {{ monitor.raise(\"there is no front end\") }}\n"),
        false => format!("{line}\n"),
    };
    let (folder, project) = (repository("stdlib/std/debug"), Project::new(&[("cove.toml", "")]));
    for file in support::sources(&folder) {
        let name = file.strip_prefix(&folder).unwrap().to_string_lossy().replace('/', "_");
        let text: String = fs::read_to_string(&file).unwrap().lines().map(stub).collect();
        project.write(&format!("debugger/{name}"), text);
    }
    let output = project.cove("check");
    assert_eq!(output.status, 0, "{output}");
}

#[test]
fn each_example_policy_is_short_and_loads_by_itself() {
    let files = support::sources(&repository("examples/policies/commands"));
    for file in files.iter().filter(|file| !file.ends_with("commands_test.cove")) {
        assert!(fs::read_to_string(file).unwrap().lines().count() < 30, "{file:?}");
        assert_says(&on_orders(&format!("load {}\n", file.display())), &["\nloaded "]);
    }
}

#[test]
fn the_tests_of_the_debugger_that_are_written_in_cove_pass() {
    for package in ["tests/debugger", "tests/scenarios/policies"] {
        for args in [&["check", "--deny-warnings"][..], &["test"], &["test", "--no-optimise"]] {
            let output = cove(&repository(package), args);
            assert!(output.status == 0 && !output.stdout.contains("ran 0"), "{output}");
        }
    }
}
