//! The command line, and `check`, `run` and `ir`.

mod support;

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use insta::assert_snapshot;
use signal_hook::consts::SIGINT;
use support::{Project, command, finish};

const ECHO: &str = "use console.println
fn main(args: Array<String>) -> Result<Unit, Error> { println(\"{args}\") }";

const ENDLESS: &str = "use console.println
fn main() { while true { println(\"more\") } }";

#[test]
fn usage_goes_to_standard_output() {
    for line in ["", "help", "-h", "--help", "run --help"] {
        let output = Project::new(&[]).cove(line);
        assert!(output.stdout.contains("Usage: cove"), "{line}: {output}");
        assert_eq!((output.stderr.as_str(), output.status), ("", 0), "{line}");
    }
}

#[test]
fn a_bad_command_line_says_why() {
    let project = Project::file(ECHO);
    let cases = [
        ("chekc", "'check'"),
        ("fmt --check", "`cove fmt` is not offered"),
        ("run", "<TARGET>"),
        ("run --x main.cove", "'--x'"),
        ("run other.cove", "cannot read `./other.cove`"),
        ("run main", "no `cove.toml` found in `ROOT` or any parent directory"),
        ("run main.cove --fuel 5", "set a deadline"),
        ("run main.cove --trace -", "not offered"),
        ("run main.cove --trace-values full", "not offered"),
        ("run main.cove --boundary", "not offered"),
        ("run main.cove --deadline 1.5s", "a duration is digits"),
        ("run main.cove --deadline 9999999999h", "too long"),
        ("run main.cove --max-tasks", "--max-tasks"),
        ("run main.cove --max-tasks many", "--max-tasks"),
        ("run main.cove --allow file", "'files'"),
        ("run main.cove --allow-exec ls", "must be absolute"),
        ("run main.cove --profile-rows 3", "--profile"),
        ("run main.cove --backend jit", "native"),
        ("debug main.cove --backend vm", "one engine"),
        ("test --schedules 2 --schedule-seed 1", "cannot be used with"),
    ];
    for (line, part) in cases {
        let output = project.cove(line);
        assert!(output.stderr.starts_with("error: "), "{line}: {output}");
        assert!(output.stderr.contains(part), "{line}: {output}");
        assert_eq!((output.stdout.as_str(), output.status), ("", 1), "{line}");
    }
}

#[test]
fn words_that_are_not_options_go_to_the_program() {
    let project = Project::file(ECHO);
    let cases = [
        ("run main.cove", "[]"),
        ("run main.cove a --x -y --help '' é", "[a, --x, -y, --help, , é]"),
        ("run main.cove a --deadline 1h b --backend ast --max-tasks=3 c", "[a, b, c]"),
        ("run --deadline 0s --deadline 1h main.cove --stats a", "[a]"),
        ("run main.cove a -- --stats -- --fuel", "[a, --stats, --, --fuel]"),
    ];
    for (line, expected) in cases {
        assert_eq!(project.cove(line).stdout, format!("{expected}\n"), "{line}");
    }
}

#[test]
fn completions_know_the_options() {
    let project = Project::new(&[]);
    for shell in ["bash", "zsh", "fish"] {
        assert!(project.cove(&format!("completions {shell}")).stdout.contains("schedule-seed"));
    }
}

const TWO_MISTAKES: &str = "fn area(width: Int, height: Int) -> Int {
  width * hieght
}

fn main() {
  let size = area(2, \"three\")
}
";

#[test]
fn errors_stop_check_and_run_alike() {
    let project = Project::file(TWO_MISTAKES);
    let checked = project.cove("check main.cove");
    assert_eq!(checked.to_string(), project.cove("run main.cove").to_string());
    assert_snapshot!(checked);
}

#[test]
fn syntax_errors_are_all_reported() {
    let text = "fn main() {\n  let total = 1\n    + 2\n  let type = \"{total:2}\"\n  f(xs[0])\n}\nlet limit = 3\n";
    assert_snapshot!(Project::file(text).cove("check main.cove"));
}

#[test]
fn colour_follows_the_environment() {
    let project = Project::file(TWO_MISTAKES);
    let mut check = command(project.root(), &["check", "main.cove"]);
    assert!(!finish(check.env_remove("NO_COLOR"), "").stderr.contains('\x1b'));
    assert!(finish(check.env("CLICOLOR_FORCE", "1"), "").stderr.contains('\x1b'));
    assert!(!finish(check.env("NO_COLOR", "1"), "").stderr.contains('\x1b'));
}

#[test]
fn warnings_are_counted_and_may_be_denied() {
    let project = Project::file("export fn main() {}");
    let summary = "checked 1 module(s), 1 file(s), 1 warning(s)\n";
    for (line, status) in [("check main.cove", 0), ("check --deny-warnings main.cove", 1)] {
        let output = project.cove(line);
        assert_eq!((output.stdout.as_str(), output.status), (summary, status));
        assert!(output.stderr.starts_with("warning[cove::resolve::missing_doc]: "));
    }
    assert_eq!(project.cove("run main.cove").to_string(), "--- status 0");
}

#[test]
fn a_fault_shows_its_calls_its_task_and_how_to_debug_it() {
    let project = Project::file(
        "use console.println

fn share(total: Int, people: Int) -> Int {
  total / people
}

fn main(args: Array<String>) {
  println(\"before\")
  scope pool {
    let job = pool.spawn { share(10, args.length() - 2) }
  }
}",
    );
    assert_snapshot!(
        project.cove("run main.cove 'a b' --x --schedule-seed 7 --allow env --deadline 120s")
    );
}

#[test]
fn endless_recursion_is_a_short_trace() {
    let project =
        Project::file("fn down(n: Int) -> Int { down(n + 1) + 1 }\nfn main() { let n = down(0) }");
    let output = project.cove("run main.cove");
    assert_eq!(output.status, 1);
    assert!(
        output.stderr.lines().count() < 30 && output.stderr.contains("in main.main"),
        "{output}"
    );
}

#[test]
fn an_err_is_one_line_that_cannot_drive_the_terminal() {
    let project =
        Project::file(r#"fn main() -> Result<Unit, Error> { Err(Error("no\u{1b}[2J")) }"#);
    assert_eq!(
        project.cove("run main.cove").to_string(),
        "--- stderr\nerror: no␛[2J\n--- status 1"
    );
}

#[test]
fn nor_can_a_path_a_value_or_an_argument() {
    let name = "\u{1b}[2J.cove";
    let text = r#"fn main() -> Result<Unit, Error> { assertEqual("\u{1b}[2J", "") }
        test fn fails() -> Result<Unit, Error> { main() }"#;
    let project = Project::new(&[(name, text)]);
    let commands = ["run --backtrace", "test --coverage", "monitor trace", "ir", "run --allow", ""];
    for words in commands {
        let args: Vec<_> = words.split_whitespace().chain([name]).collect();
        let mut command = command(project.root(), &args);
        // Without colour, escape sequences might only have been stripped along with our own.
        let output = finish(command.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"), "");
        let shown = output.to_string();
        assert!(shown.contains("[2J") && !shown.contains("\u{1b}[2J"), "{words}: {shown:?}");
    }
}

#[test]
fn piped_commands_in_utf_16_are_refused() {
    let output = Project::file(ECHO).cove_with_input("debug main.cove", "n\0e\0x\0t\0\n\0");
    assert_eq!(output.to_string().matches("is UTF-16").count(), 1, "{output}");
}

#[test]
fn stats_go_to_standard_error() {
    let output = Project::file(ECHO).cove("run main.cove --stats");
    assert_eq!(output.stdout, "[]\n");
    assert!(output.stderr.contains("\nhost calls: 1\n"), "{output}");
}

#[test]
fn ir_lists_the_instructions() {
    let text = "fn fib(n: Int) -> Int {\n  if n < 2 { n } else { fib(n - 1) + fib(n - 2) }\n}\n\nfn main() {\n  let n = fib(10)\n}";
    assert_snapshot!(Project::file(text).cove("ir main.cove"));
}

#[test]
fn a_closed_standard_output_ends_the_run_quietly() {
    let project = Project::file(ENDLESS);
    let mut run = command(project.root(), &["run", "main.cove", "--deadline", "1m"]);
    let mut child = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(141), Vec::new()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_standard_output_is_an_error() {
    let project = Project::new(&[("echo.cove", ECHO), ("endless.cove", ENDLESS)]);
    let lines = [
        "run echo.cove",
        "run endless.cove --deadline 1m",
        "check echo.cove",
        "test echo.cove",
        "ir echo.cove",
    ];
    for line in lines {
        let full = std::fs::File::create("/dev/full").unwrap();
        let args: Vec<_> = line.split(' ').collect();
        let output = command(project.root(), &args).stdout(full).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(
            stderr.matches("cannot write to standard output").count(),
            1,
            "{line}: {stderr}"
        );
        assert_eq!(output.status.code(), Some(1), "{line}");
    }
}

#[test]
fn ctrl_c_loses_no_output() {
    let project = Project::file(
        "use console\nfn main() { console.eprintln(\"ready\") console.print(\"kept\") while true {} }",
    );
    let mut run = command(project.root(), &["run", "main.cove", "--deadline", "1m"]);
    let mut child = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stderr.take().unwrap()).read_line(&mut String::new()).unwrap();
    let kill = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    let mut stdout = String::new();
    child.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
    assert_eq!((stdout.as_str(), child.wait().unwrap().signal()), ("kept", Some(SIGINT)));
}

#[test]
fn after_stepping_off_the_end_a_line_is_in_the_only_file() {
    let commands = "step 9\nbreak 2\n";
    let output = Project::file(ECHO).cove_with_input("debug main.cove", commands);
    assert!(output.stdout.contains("breakpoint 1: main.main at main.cove:2"), "{output}");
    let files = [("cove.toml", ""), ("app/main.cove", ECHO), ("app/more.cove", "fn more() {}")];
    let output = Project::new(&files).cove_with_input("debug app/main.cove", commands);
    assert!(output.to_string().contains("the file must be named"), "{output}");
}
