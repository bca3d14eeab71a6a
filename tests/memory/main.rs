//! What runs and sessions keep in memory, and that the past comes back as it was.

#[path = "../support/mod.rs"]
mod support;

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use support::{Project, command, cove, repository};

/// How many of the 30 stops of `travel/` could be gone back to. Each of those was as it had been.
fn travel(words: &str) -> u32 {
    let args: Vec<_> = ["run", "travel"].into_iter().chain(words.split(' ')).collect();
    let output = cove(&repository("tests/memory/travel"), &args);
    output.stdout.trim().parse().unwrap_or_else(|_| panic!("{output}"))
}

#[test]
fn the_past_is_as_it_was() {
    assert_eq!(travel("2000 changing"), 30);
}

#[test]
fn the_past_is_as_it_was_under_collector_stress() {
    assert_eq!(travel("50 changing --stress-gc"), 30);
}

#[test]
fn the_past_is_as_it_was_when_changes_have_gone_to_disk() {
    assert_eq!(travel("1200 changing --history 6"), 30);
}

#[test]
fn too_small_a_budget_costs_the_past_only_where_it_was_changed() {
    assert_eq!(travel("3000 --history 1"), 30);
    assert!(travel("3000 changing --history 1") < 30);
}

/// The most MiB that a session has held by the end of `commands`, and what it has said.
#[cfg(target_os = "linux")]
fn peak(project: &Project, options: &[&str], commands: &str) -> (usize, String) {
    let mut session = command(project.root(), &[&["debug", "main.cove"], options].concat());
    let mut child = session.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    writeln!(input, "{commands}print 6 * 7000").unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let said: Vec<_> = lines.by_ref().take_while(|line| !line.ends_with("42000")).collect();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    drop(input);
    child.wait().unwrap();
    let mut words = status.split_once("VmHWM:").unwrap().1.split_whitespace();
    (words.next().unwrap().parse::<usize>().unwrap() >> 10, said.join("\n"))
}

/// It has 80 MB, all of which it then overwrites.
const LARGE: &str = "fn main() {
  var big = Vector.filled(10_000_000, 1)
  var n = 0
  while n < 20 { n += 1 }
  for turn in 0..<60_000 { big.set(turn * 500 % 10_000_000, turn) }
  n = 0
}";

#[test]
#[cfg(target_os = "linux")]
fn a_change_costs_what_it_changes() {
    let project = Project::file(LARGE);
    let (before, _) = peak(&project, &[], "until 4\n");
    let changes = "set n = n + 1\nset big[n * 500_000] = 7\nstep\n".repeat(8);
    let (after, said) = peak(&project, &[], &format!("until 4\n{changes}reverse-step 3\n"));
    assert!(after < before + 20, "{before} MiB, then {after}");
    assert!(!said.contains("dropped") && !said.contains("error"), "{said}");
}

#[test]
#[cfg(target_os = "linux")]
fn history_stays_within_its_budget_and_says_what_it_has_dropped() {
    let project = Project::file(LARGE);
    let (before, _) = peak(&project, &[], "until 4\n");
    let commands = "until 4\nset n = 5\nuntil 6\nreverse-continue\ngoto end\nprint big[500]\n";
    for (budget, has_room) in [(8, true), (2, false)] {
        let (after, said) = peak(&project, &["--history", &budget.to_string()], commands);
        assert!(after < before + budget + 20, "{before} MiB, then {after}");
        assert_eq!(said.contains("earlier history was dropped"), !has_room, "{said}");
        assert!(said.contains("big[500] = 40001"), "{said}");
    }
}

/// The real run's checkpoints hold pages that the what-if goes on to overwrite.
#[test]
fn a_what_if_keeps_its_own_past() {
    let project = Project::file(
        "use files
        fn main() {
          var n = 1
          let _written = files.write(\"out\", \"\")
          var big = Vector.filled(4_000_000, n)
          for turn in 0..<1_000_000 { big.set(turn, n) }
          n = 0
        }",
    );
    let commands =
        "until 7\nreverse-continue\nnext\nset n = 2\nuntil 7\nreverse-continue\nprint n\n";
    let said = project.cove_with_input("debug --allow files main.cove", commands).stdout;
    assert!(
        said.contains("what-if") && said.contains("n = 2\n") && !said.contains("dropped"),
        "{said}"
    );
}

#[test]
fn slices_do_not_keep_their_text_alive() {
    let project = Project::file(
        r#"use console.println
        fn main() -> Result<Unit, Error> {
          let block = "".join(Vector.filled(100, "0123456789").toArray())
          var titles = Map.of<Int, String>()
          for n in 0..<200 {
            titles = titles.inserted(n, "{n}".join(Vector.filled(1000, block).toArray()).slice(995, 1005))
          }
          println("{titles.get(123)}")
        }"#,
    );
    let output = project.cove("run --max-heap 8 main.cove");
    assert_eq!(output.stdout, "Some(5678912301)\n", "{output}");
}

#[test]
fn squeezing_text_changes_no_count() {
    let counts = |options: &[&str]| {
        let args = [&["run", "--stats", "slices_outlive_their_text.cove"], options].concat();
        let report = cove(&repository("tests/programs/memory"), &args).stderr;
        Vec::from_iter(report.lines().filter(|line| line.contains("allocat")).map(String::from))
    };
    assert!(!counts(&[]).is_empty());
    assert_eq!(counts(&[]), counts(&["--stress-gc"]));
}

/// Each takes address space, and there is room for only about a dozen.
#[test]
#[cfg(target_os = "linux")]
fn targets_are_freed_once_nothing_holds_them() {
    let project = Project::file(
        r#"use console.println
        use std.monitor.Mask
        use std.monitor.Stop
        use std.monitor.Target
        fn main() -> Result<Unit, Error> {
          var stops = Vector.of<Stop>()
          var targets = Vector.of<fn() -> Target>()
          for n in 0..<600 {
            let target = Target.load("fn main() -> Result<Array<Int>, Error> \{ Ok([{n}]) \}")?
            if n % 2 == 0 { target.next(Mask.none()) }
            if n % 200 == 0 { targets.push(fn() { target }) }
            match target.next(Mask.all()) {
              Some(stop) => if n % 200 == 1 { stops.push(stop) }
              None => ()
            }
          }
          for stop in stops { targets.push(fn() { stop.target() }) }
          for target in targets {
            target().next(Mask.none())
            match target().result() {
              Some(value) => println(value.render())?
              None => ()
            }
          }
          Ok(())
        }"#,
    );
    let script = format!("ulimit -v {}; exec \"$0\" run main.cove", 64 << 20);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script, support::BINARY]).current_dir(project.root());
    let output = support::finish(&mut shell, "");
    assert_eq!(
        output.stdout,
        [0, 200, 400, 1, 201, 401].map(|n| format!("Ok([{n}])\n")).concat(),
        "{output}"
    );
}
