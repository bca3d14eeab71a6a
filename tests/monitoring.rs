//! `cove monitor`, the built-in monitors and their reports.

mod support;

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use cove_lang::event::Event;
use insta::assert_snapshot;
use serde_json::Value as Json;
use signal_hook::consts::SIGINT;
use support::{Project, command, cove, finish, repository};

const IMPORTS: &str =
    "use console\nuse std.monitor.Event\nuse std.monitor.Mask\nuse std.monitor.Target\n";

const ECHO: &str = "use console
fn main(args: Array<String>) -> Result<Unit, Error> { console.println(\"{args}\") }";

const SHAPES: &str = r#"use console.println

enum Shape { Dot, Square(Int), Strip(Int) }

fn area(shape: Shape) -> Int {
  match shape {
    Dot => 0
    Square(side) => side * side
    Strip(length) => length
  }
}

fn neverCalled() -> Int {
  let doubled = [1].map(fn(n) { n * 2 })
  doubled.length()
}

fn larger<T>(a: T, b: T, isFirst: Bool) -> T {
  if isFirst { a } else { b }
}

fn main() -> Result<Unit, Error> {
  var names = Vector.of<String>()
  for shape in [Shape.Dot, Shape.Square(3)] {
    if area(shape) > 100 { return Err(Error("too large")) }
    names.push("{shape}")
  }
  println("{larger(1, 2, true)} {larger(names, Vector.of(), false)}")
}

test fn stripsAreLong() -> Result<Unit, Error> { assertEqual(area(Shape.Strip(4)), 4) }

test fn squaresGrow(side: Int) -> Result<Unit, Error> { assert(area(Shape.Square(side % 99)) >= 0) }
"#;

/// `main.cove`, and `watch.cove` with this declaration.
fn watching(program: &str, monitor: &str) -> Project {
    Project::new(&[("main.cove", program), ("watch.cove", &format!("{IMPORTS}{monitor}"))])
}

fn read(project: &Project, file: &str) -> String {
    fs::read_to_string(project.root().join(file)).unwrap()
}

#[test]
fn parameters_become_flags() {
    let project = watching(
        ECHO,
        "/// Says what it was given.
export fn monitor(var _target: Target, name: String, maxDepth: Int = 3, loud: Bool = false, twice: Int = 2 * maxDepth) {
  let _said = console.println(\"{name} {maxDepth} {loud} {twice}\")
}",
    );
    for (line, said, arguments) in [
        ("--name a main.cove", "a 3 false 6", "[]"),
        ("--twice -1 --loud --name=b main.cove x", "b 3 true -1", "[x]"),
        ("main.cove x --max-depth 5 --y --name '{é} \"'", "{é} \" 5 false 10", "[x, --y]"),
        ("--maxDepth 4 --loud=false --name a main.cove -- --name b", "a 4 false 8", "[--name, b]"),
    ] {
        let output = project.cove(&format!("monitor watch.cove {line}"));
        assert_eq!((output.stderr.trim(), output.stdout.trim()), (said, arguments), "{line}");
    }
    assert_snapshot!(project.cove("monitor watch.cove --help"));
}

#[test]
fn mistakes_are_named_and_nothing_runs() {
    let project = watching(ECHO, "export fn monitor(var _target: Target, rows: Int) {}");
    project.write("none.cove", "fn helper() {}");
    project
        .write("float.cove", format!("{IMPORTS}export fn monitor(var t: Target, x: Float) {{}}"));
    project
        .write("clash.cove", format!("{IMPORTS}export fn monitor(var t: Target, stats: Int) {{}}"));
    project.write("broken.cove", format!("{IMPORTS}export fn monitor(var t: Target) {{ nope }}"));
    for (line, complaint) in [
        ("profil main.cove", "did you mean `profile`?"),
        ("x main.cove", "`allocations`, `coverage`, `interleaving`, `profile`, `time`, `trace`"),
        ("gone.cove main.cove", "cannot read `gone.cove`"),
        ("none.cove main.cove", "needs `export fn monitor(var target: Target)`"),
        ("float.cove main.cove", "an Int, a Bool or a String"),
        ("clash.cove main.cove", "`stats` needs another name"),
        ("broken.cove main.cove", "nope"),
        ("watch.cove main.cove", "--rows"),
        ("watch.cove --rows many main.cove", "invalid value 'many'"),
        ("watch.cove --row 1 main.cove", "unexpected argument '--row'"),
        ("watch.cove --rows 1", "<TARGET>"),
        ("profile --output no/where main.cove", "cannot write `no/where`"),
        ("profile --output main.cove main.cove", "would replace a source file"),
    ] {
        let output = project.cove(&format!("monitor {line}"));
        assert!(output.stderr.contains(complaint), "{line}\n{output}");
        assert_eq!((&*output.stdout, output.status), ("", 1), "{line}");
    }
}

#[test]
fn the_program_runs_on_when_its_monitor_leaves() {
    let program =
        "use process\nuse console\nfn main() { console.println(\"ran\") process.exit(7) }";
    for (body, said) in [
        ("Ok(())", ""),
        ("target.next(Mask.of(Event.Statement))\nOk(())", ""),
        ("target.next(Mask.all())\nErr(Error(\"no\"))", "error: the monitor failed: no\n"),
        ("target.next(Mask.all())\nlet zero = 0\nassert(1 / zero > 0)", "the monitor faulted: "),
        ("process.exit(3)\nOk(())", "requires the `process` capability"),
    ] {
        let monitor = "use process\nexport fn monitor(var target: Target) -> Result<Unit, Error>";
        let project = watching(program, &format!("{monitor} {{\n{body}\n}}"));
        let output = project.cove("monitor watch.cove main.cove --allow process");
        assert_eq!((&*output.stdout, output.status), ("ran\n", 7), "{output}");
        assert!(output.stderr.contains(said) && !output.stderr.contains("std/"), "{output}");
    }
}

#[test]
fn a_monitor_in_a_package_can_use_its_modules() {
    let monitor = "use app\nexport fn monitor(var _target: Target) -> Result<Unit, Error> { console.println(app.name()) }";
    let project = Project::new(&[
        ("cove.toml", "[run.app]\nentry = \"app.main\""),
        ("app/main.cove", "export fn name() -> String { \"shop\" }\nfn main() {}"),
        (".cove/watch.cove", &format!("{IMPORTS}{monitor}")),
    ]);
    assert_eq!(project.cove("monitor .cove/watch.cove app").stderr, "shop\n");
}

#[test]
fn the_report_is_written_however_the_program_ends() {
    for (ending, status) in [
        ("Ok(())", 0),
        ("Err(Error(\"no\"))", 1),
        ("assert(1 / zero > 0)", 1),
        ("process.exit(9)\nOk(())", 9),
    ] {
        let project = Project::file(&format!(
            "use process\nfn main() -> Result<Unit, Error> {{\nlet zero = 0\n{ending}\n}}"
        ));
        for (monitor, file, part) in [
            ("profile", "stacks", "main.main "),
            ("coverage", "lcov.info", "DA:4,1"),
            ("allocations", "heap", "allocations: "),
            ("trace", "trace.json", "{\"ph\":\"E\""),
        ] {
            let output = project
                .cove(&format!("monitor {monitor} main.cove --allow process --output {file}"));
            assert_eq!(output.status, status, "{monitor}: {output}");
            assert!(read(&project, file).contains(part), "{monitor}: {ending}");
        }
    }
}

/// Sends Ctrl-C after the first line of standard error, which must come well before the deadline.
/// It is sent twice, as `timeout` does. Gives the rest.
fn interrupt(project: &Project, monitor: &str) -> String {
    let mut run = command(project.root(), &["monitor", monitor, "main.cove", "--deadline", "1m"]);
    let mut child = run.stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut rest) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut String::new()).unwrap();
    let kill = format!("kill -INT {0} && kill -INT {0} || true", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    stderr.read_to_string(&mut rest).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(SIGINT), "{rest}");
    rest
}

#[test]
fn ctrl_c_ends_the_program_and_not_its_report() {
    let project = Project::file(
        "use console\nfn main() {\nconsole.eprintln(\"ready\")\nwhile true {}\nlet _never = 0\n}",
    );
    for (monitor, part) in [("coverage", "2/3"), ("profile", "main.main")] {
        let report = interrupt(&project, monitor);
        assert!(report.contains(part), "{report}");
    }
}

#[test]
fn what_a_monitor_says_does_not_wait_for_its_next_event() {
    let monitor = r#"export fn monitor(var target: Target) -> Result<Unit, Error> {
        console.println("watching")?
        target.next(Mask.of(Event.Spawn))
        console.println("{target.ending()}")
    }"#;
    let said = interrupt(&watching("fn main() { while true {} }", monitor), "watch.cove");
    assert!(said.starts_with("Some(Interrupted)\n"), "{said}");
}

#[test]
fn a_report_that_is_lost_is_an_error() {
    let output = Project::file(ECHO).cove("monitor profile main.cove --output /dev/full");
    assert!(output.stderr.contains("cannot write `/dev/full`"), "{output}");
    assert_eq!((&*output.stdout, output.status), ("[]\n", 1));
}

#[test]
fn the_built_in_monitors_are_ordinary_files() {
    for file in support::sources(&repository("stdlib/monitors")) {
        let output = cove(&repository(""), &["check", "--deny-warnings", file.to_str().unwrap()]);
        assert_eq!(output.status, 0, "{output}");
    }
}

#[test]
fn reports() {
    let project = Project::file(SHAPES);
    for (name, line) in [
        ("profile", "run main.cove --profile --profile-rows 4 --no-optimise"),
        ("coverage", "monitor coverage main.cove"),
        ("coverage_of_tests", "test main.cove --coverage"),
        ("allocations", "monitor allocations main.cove"),
        ("trace", "monitor trace main.cove"),
        ("filtered_trace", "monitor trace main.cove --filter larger"),
    ] {
        assert_snapshot!(name, project.cove(line));
    }
}

#[test]
fn lcov_is_the_same_optimised_or_not_and_genhtml_reads_it() {
    let project = Project::file(SHAPES);
    project.cove("monitor coverage main.cove --output plain.info --no-optimise");
    project.cove("monitor coverage main.cove --output lcov.info");
    let lcov = read(&project, "lcov.info");
    assert_eq!(lcov, read(&project, "plain.info"));
    assert_snapshot!(lcov.split_once("main.cove\n").unwrap().1.replace('\n', " "));
    assert_genhtml_accepts(&project.root().join("lcov.info"));
}

/// Checks what genhtml 2 insists on, and asks genhtml too if it is installed.
fn assert_genhtml_accepts(path: &Path) {
    for record in fs::read_to_string(path).unwrap().split("end_of_record") {
        let rows = |kind| record.lines().filter_map(move |line| line.strip_prefix(kind));
        let hits = |kind, line: &str| {
            let on_line = rows(kind).filter(|row| row.split(',').next() == Some(line));
            on_line.map(|row| row.ends_with(",1")).max()
        };
        for line in rows("FN:").chain(rows("BRDA:")).filter_map(|row| row.split(',').next()) {
            let (is_hit, has_branched) = (hits("DA:", line), hits("BRDA:", line));
            assert!(is_hit.is_some() && has_branched.or(is_hit) == is_hit, "{line}\n{record}");
        }
    }
    if Command::new("genhtml").arg("--version").output().is_ok() {
        let mut genhtml = Command::new("genhtml");
        genhtml.args(["--branch-coverage", "-o"]).arg(path.with_extension("html")).arg(path);
        let output = finish(&mut genhtml, "");
        assert_eq!(output.status, 0, "{output}");
    }
}

#[test]
fn a_line_is_covered_only_if_all_its_statements_ran() {
    let project = Project::file(
        "fn sign(n: Int) -> Int { if n < 0 { return -1 }
           1 }
         fn half(n: Int) -> Int { if n < 0 { 0 } else { n / 2 } }
         fn main() {
           let _none = Vector.of<Int>().freeze().map(fn(n) { n + 1 })
           let _arm = match sign(1) { 1 => half(2), _ => 0 }
           let _all = if half(4) > 0 {
             1
           } else if half(6) > 0 {
             2
           } else { 3 }
           if 1 / half(0) > 0 {
             return
           }
         }",
    );
    project.cove("monitor coverage main.cove --output lcov.info");
    let lcov = read(&project, "lcov.info");
    let covered = lcov.lines().filter_map(|line| line.strip_prefix("DA:")?.strip_suffix(",1"));
    assert_eq!(covered.collect::<Vec<_>>(), ["2", "4", "7", "8"], "{lcov}");
    assert_genhtml_accepts(&project.root().join("lcov.info"));
}

#[test]
fn genhtml_accepts_the_coverage_of_each_example() {
    let scratch = Project::new(&[]);
    for example in support::programs(&repository("examples")) {
        let path = scratch.root().join(example.file_name().unwrap()).with_extension("info");
        cove(&example, &["test", "--coverage", "--output", path.to_str().unwrap()]);
        assert_genhtml_accepts(&path);
    }
}

#[test]
fn a_package_without_tests_has_no_coverage() {
    let output = Project::file(RECURSIVE).cove("test main.cove --coverage");
    assert!(output.status == 0 && output.stderr.contains(" 0/4 "), "{output}");
}

const RECURSIVE: &str = "
fn leaf(n: Int) -> Int { n + 1 }
fn even(n: Int) -> Int { if n == 0 { leaf(0) } else { 1 + odd(n - 1) } }
fn odd(n: Int) -> Int { 1 + even(n - 1) }
fn main() { let _depth = even(20_000) }";

#[test]
fn recursion_is_folded_and_totals_count_it_once() {
    let project = Project::file(RECURSIVE);
    project.cove("monitor profile main.cove --output stacks");
    let stacks = read(&project, "stacks").replace("main.", "");
    let stacks: Vec<_> = stacks.lines().map(|line| line.split_once(' ').unwrap()).collect();
    let paths: Vec<_> = stacks.iter().map(|(path, _)| *path).collect();
    let deepest = "main;even;odd;even;leaf";
    assert_eq!(paths, ["main", "main;even", "main;even;odd", "main;even;odd;even", deepest]);
    let table = project.cove("run main.cove --profile").stderr;
    for (function, calls) in [("main", "1"), ("even", "10001"), ("odd", "10000"), ("leaf", "1")] {
        let under = stacks.iter().filter(|(path, _)| path.contains(function));
        let total: u64 = under.map(|(_, count)| count.parse::<u64>().unwrap()).sum();
        let row = table.lines().find(|row| row.ends_with(&format!("main.{function}"))).unwrap();
        let cells: Vec<_> = row.split_whitespace().collect();
        assert_eq!((cells[2], cells[4]), (&*total.to_string(), calls), "{row}");
    }
}

#[test]
fn each_table_of_a_profile_adds_up_to_the_whole() {
    // `sorted` has code of its own, whose instructions are put down to its callers.
    let program = "fn main() {\nlet _a = [3, 1, 2].sorted(less)\nlet _b = \"é,b\".split(\",\")\n}
        fn less(a: Int, b: Int) -> Bool { a < b }";
    for flag in ["", "--no-optimise"] {
        let line = format!("run main.cove --profile --profile-rows all {flag}");
        let report = Project::file(program).cove(line.trim()).stderr;
        let (totals, tables) = report.split_once("\n\n").unwrap();
        let first = |row: &str| row.split_whitespace().find_map(|it| it.parse::<u64>().ok());
        let sums = tables.split("\n\n").map(|table| table.lines().filter_map(first).sum());
        assert_eq!(sums.collect::<Vec<u64>>(), [first(totals).unwrap(); 4], "{report}");
    }
}

#[test]
fn the_lines_of_a_deep_trace_stay_short() {
    let trace = Project::file(RECURSIVE).cove("monitor trace main.cove").stderr;
    assert_eq!(trace.lines().count(), 2 * 20_003);
    assert!(
        trace.lines().all(|line| line.len() < 130) && trace.contains("(20002) → main.leaf(n: 0)")
    );
}

#[test]
fn each_closure_has_its_own_name_in_a_profile() {
    let project = Project::file(
        "fn main() {\nlet _a = [1].map(fn(n) { n + 1 }).map(fn(n) { n * 2 })\n\
         fn only(n: Int) -> Int { n - 1 }\nlet _b = only(1)\n}",
    );
    project.cove("monitor profile main.cove --output stacks --no-optimise");
    for report in [read(&project, "stacks"), project.cove("run main.cove --profile").stderr] {
        let words: Vec<_> = report.split([' ', ';', '\n']).collect();
        for name in ["main.main.<closure>@2:18", "main.main.<closure>@2:39", "main.main.only"] {
            assert!(words.contains(&name), "{name}\n{report}");
        }
    }
}

#[test]
fn a_flame_graph_keeps_names_as_text() {
    let project = Project::file("fn main() { let _all = [1, 2].map(fn(n) { n * n }) }");
    assert_eq!(project.cove("monitor profile main.cove --output flame.svg").stderr, "");
    let picture = read(&project, "flame.svg");
    assert!(picture.contains("<title>main.main.&lt;closure&gt;@1:35 ("), "{picture}");
    assert!(!picture.contains("<closure>"));
}

#[test]
fn time_is_put_down_to_the_task_and_the_call_that_wait() {
    let project = Project::file(
        "use clock\nfn nap() {\n  clock.sleep(300ms)\n  ()\n}\nfn main() { scope s { await s.spawn { nap() } } }",
    );
    let report = project.cove("monitor time main.cove").stderr;
    for row in
        ["main.nap\n", "main.cove:3  ", "waiting for clock.sleep\n", "  2     main.main.<closure>"]
    {
        assert!(report.contains(row), "no {row:?} in\n{report}");
    }
    project.cove("monitor time main.cove --output stacks.txt");
    let path = "main.<closure>@6:37 (main);nap (main);[waiting for clock.sleep] ";
    assert!(read(&project, "stacks.txt").contains(path), "{}", read(&project, "stacks.txt"));
    project.cove("monitor time main.cove --output flame.svg");
    assert!(read(&project, "flame.svg").contains("<title>nap (main) ("));
    assert!(project.cove("monitor time --interval 0 main.cove").stderr.contains("from 100 to"));
}

#[test]
fn a_chrome_trace_has_a_track_for_each_task() {
    let project = Project::file(
        r#"fn shout(text: String) -> String { text.toUpper() }
fn main() { scope pool { let _first = await pool.spawn { shout("</a> \"é\"\n\\") } } }"#,
    );
    project.cove("monitor trace main.cove --output trace.json");
    let events: Vec<Json> = serde_json::from_str(&read(&project, "trace.json")).unwrap();
    let describe =
        |it: &Json| format!("{} {} {} {}\n", it["tid"], it["ph"], it["name"], it["args"]);
    assert_snapshot!(events.iter().map(describe).collect::<String>());
    assert!(events.iter().filter(|it| it["ph"] != "M").is_sorted_by_key(|it| it["ts"].as_u64()));
}

#[test]
fn the_table_of_events_is_up_to_date() {
    const HEAD: &str = "| Mask | Event | When it happens, and its value |\n|---|---|---|\n";
    let path = repository("docs/monitors.md");
    let page = fs::read_to_string(&path).unwrap();
    let (before, rest) = page.split_once(HEAD).unwrap();
    let mut current = format!("{before}{HEAD}");
    for events in Event::ALL.chunk_by(|a, b| a.category() == b.category()) {
        let has_mask = !events.contains(&Event::Pause);
        let mut mask = has_mask.then(|| format!("`Mask.{}()`", events[0].category()));
        for event in events {
            let (mask, name) = (mask.take().unwrap_or_default(), event.name());
            current += &format!("| {mask} | `{name}` | {} |\n", event.doc());
        }
    }
    current.extend(rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(page == current, "docs/monitors.md is stale: run this test with UPDATE_DOCS=1");
}

#[test]
fn a_package_in_a_folder_called_dot_cove_is_no_monitor() {
    let project = Project::file("fn main() {}\n");
    std::fs::create_dir(project.root().join(".cove")).unwrap();
    std::fs::write(project.root().join(".cove/cove.toml"), "").unwrap();
    let output = project.cove("monitor .cove main.cove");
    assert_eq!((&*output.stderr, output.status), ("error: `.cove` is not a source file\n", 1));
}
