//! `cove test`: verdicts, fakes, properties and schedules.

mod support;

use insta::assert_snapshot;
use support::{Project, cove, repository};

const MIXED: &str = "use console.println

fn isSmall(n: Int) -> Result<Unit, Error> { assertEqual(n / 10, 0) }

test fn passes() -> Result<Unit, Error> { println(\"never seen\") }

test fn failsInAHelper() -> Result<Unit, Error> {
  isSmall(1)?
  isSmall(25)
}

test fn givesUp() -> Result<Unit, Error> { Err(Error(\"no luck\")) }

test fn faults() -> Result<Unit, Error> { assert(1 / [1].length().min(0) == 1) }

test fn commutes(a: Bool, b: Bool) -> Result<Unit, Error> { assertEqual(a && b, b && a) }
";

#[test]
fn tests_run_in_name_order_and_failures_are_located() {
    assert_snapshot!(Project::file(MIXED).cove("test main.cove"));
}

#[test]
fn a_failure_is_traced_into_the_task_that_made_it() {
    let text = "fn load(text: String) -> Result<Int, Error> { Int.parse(text) }
test fn awaits() -> Result<Unit, Error> {
  scope s { let _n = (await s.spawn { load(\"x\") })? }
  Ok(())
}";
    let trace = Project::file(text).cove("test main.cove").stderr;
    let notes = ["made here, in main.load", "passed on here, in main.awaits"];
    assert!(notes.iter().all(|note| trace.contains(note)), "{trace}");
}

#[test]
fn a_filter_keeps_some() {
    let output = Project::file(MIXED).cove("test main.cove --filter main.pa --backend vm");
    let stdout = "ok    main.passes\nran 1 of 5 test(s), 1 passed\n";
    assert_eq!((output.stdout.as_str(), output.status), (stdout, 0));
}

#[test]
fn a_failing_input_is_shrunk() {
    let cases = [
        ("n: Int", "n < 1000", "(n: 1000)"),
        ("n: Int", "n > -7", "(n: -7)"),
        ("s: String, b: Bool", "!b || s.length() < 3", "(s: \"aaa\", b: true)"),
        ("s: String", "!s.contains(\"'\")", "(s: \"'\")"),
        ("s: String", "!s.contains(\"\\n\")", "(s: \"\\n\")"),
        (
            "rows: Array<Array<Int>>",
            "rows.filter(fn(r) { r.contains(-1) }).isEmpty()",
            "(rows: [[-1]])",
        ),
    ];
    for (params, claim, input) in cases {
        let text = format!("test fn holds({params}) -> Result<Unit, Error> {{ assert({claim}) }}");
        let output = Project::file(&text).cove("test main.cove --seed 3");
        assert!(output.stderr.contains(&format!("with seed 3 it fails on {input}\n")), "{output}");
        assert!(
            output.stderr.contains("cove debug --test main.holds --seed 3 main.cove"),
            "{output}"
        );
    }
}

#[test]
fn each_false_law_is_refuted_under_most_seeds() {
    const SEEDS: usize = 10;
    let run = |seed: usize| {
        cove(&repository("tests/laws"), &["test", "false.cove", "--seed", &seed.to_string()])
    };
    let verdicts: String = (1..=SEEDS).map(|seed| run(seed).stdout).collect();
    assert_eq!(verdicts.matches("ran 20 test(s)").count(), SEEDS);
    for passed in verdicts.lines().filter(|line| line.starts_with("ok")) {
        assert!(verdicts.matches(passed).count() < SEEDS / 2, "{passed}");
    }
}

#[test]
fn constants_are_found_however_far_from_the_test() {
    let project = Project::new(&[
        ("cove.toml", ""),
        ("lib/lib.cove", "/// Magic.\nexport fn isMagic(s: String) -> Bool { s == \"xyzzy\" }"),
        (
            "app/app.cove",
            "use lib
            test fn text(s: String) -> Result<Unit, Error> { assert(!lib.isMagic(s)) }
            fn far(n: Int) -> Bool { [n].filter(fn(it) { it == -918_273_645 }).isEmpty() }
            test fn number(n: Int) -> Result<Unit, Error> { assert(far(n)) }",
        ),
    ]);
    let errors = project.cove("test").stderr;
    assert!(errors.contains("(s: \"xyzzy\")") && errors.contains("(n: -918273645)"), "{errors}");
}

/// A package whose tests have the real console.
fn loud(text: &str) -> Project {
    let manifest = "[test]\nallow_real = ['console', 'env']\ncases = 5";
    Project::new(&[("cove.toml", manifest), ("app/app.cove", text)])
}

#[test]
fn inputs_follow_the_seed_which_follows_the_name() {
    let project =
        loud("use console.println\ntest fn a(s: String) -> Result<Unit, Error> { println(s) }");
    let default = project.cove("test").stdout;
    assert!(default.ends_with("\nok    app.a (5 cases)\nran 1 test(s), 1 passed\n"), "{default}");
    // The FNV-1a hash of `app.a`.
    assert_eq!(default, project.cove("test --seed 17759780909643171397").stdout);
    assert_ne!(default, project.cove("test --seed 1").stdout);
}

#[test]
fn real_hosts_are_granted_through_closures_defaults_and_traits() {
    let project = loud(
        "use env
        trait Source { fn read(self) -> Option<String> }
        struct Outside {}
        impl Source for Outside { fn read(self) -> Option<String> { env.get(\"NO_COLOR\") } }
        fn isSet(value: Option<String> = env.get(\"NO_COLOR\")) -> Result<Unit, Error> {
          assertEqual(value, Some(\"1\"))
        }
        test fn byDefault() -> Result<Unit, Error> { isSet() }
        test fn byClosure() -> Result<Unit, Error> {
          let read = fn() { env.get(\"NO_COLOR\") }
          assert(read().isSome())
        }
        test fn byTrait() -> Result<Unit, Error> {
          let source: dyn Source = Outside()
          assert(source.read().isSome())
        }",
    );
    let output = project.cove("test");
    assert!(output.stdout.ends_with("ran 3 test(s), 3 passed\n"), "{output}");
}

#[test]
fn each_case_gets_fresh_fakes() {
    let project = Project::file(
        "use clock
        test fn startsAtZero(unused: Bool) -> Result<Unit, Error> {
          assertEqual(clock.now(), 0s)?
          clock.sleep(1h)
        }",
    );
    assert_eq!(project.cove("test main.cove").status, 0);
}

#[test]
fn a_test_that_reaches_an_unknown_host_fails_without_running() {
    let project = Project::file(
        "use gpu
        fn draw(really: Bool) { if really { gpu.draw(1) } }
        test fn draws() -> Result<Unit, Error> { Ok(draw(false)) }
        test fn other() -> Result<Unit, Error> { Ok(()) }",
    );
    let output = project.cove("test main.cove");
    assert_eq!(
        output.stdout,
        "fail  main.draws\nok    main.other\nran 2 test(s), 1 passed, 1 failed\n"
    );
    assert!(output.stderr.starts_with("error[cove::test::no_host]: test `main.draws` failed: "));
}

#[test]
fn schedules_find_a_lost_update_and_name_a_seed_that_repeats_it() {
    let race = repository("examples/race");
    assert_eq!(cove(&race, &["test"]).status, 0);
    let hunted = cove(&race, &["test", "--schedules", "100"]);
    let (_, rest) = hunted.stderr.split_once("--schedule-seed ").expect("a seed is named");
    let repeated = cove(&race, &["test", "--schedule-seed", rest.lines().next().unwrap()]);
    assert_eq!((repeated.stderr, repeated.status), (hunted.stderr, 1));
}

#[test]
fn only_what_the_failing_run_printed_is_shown() {
    let project = Project::file(
        "use console
test fn quiet() -> Result<Unit, Error> { console.println(\"never seen\") }
test fn small(n: Int) -> Result<Unit, Error> {
  console.print(\"trying {n}\\n\\u{1b}[2J\")?
  console.eprintln(\"twice\")?
  assert(n < 3)
}
test fn wordy() -> Result<Unit, Error> {
  for n in 0..<30_000 { console.println(\"line é {n}\")? }
  assert(false)
}",
    );
    let output = project.cove("test main.cove");
    assert!(output.stderr.contains("it printed:\n    trying 3\n    ␛[2Jtwice\nerror"), "{output}");
    assert!(
        output.stderr.contains(" earlier bytes\n") && output.stderr.ends_with("line é 29999\n")
    );
    assert!(output.stderr.len() < 100_000 && !output.to_string().contains("never seen"));
    assert_eq!(output.stdout.lines().count(), 4);
    let debugged = project.cove_with_input("debug --test small main.cove", "continue\n");
    assert_eq!(debugged.stderr.matches("trying").count(), 1, "{debugged}");
    assert!(debugged.stderr.contains("trying 3\n"), "{debugged}");
}

#[test]
fn long_values_that_differ_get_a_diff() {
    let project = Project::file(
        r#"struct Item { name: String, sizes: Array<Int> }
fn items(odd: Int) -> Array<Item> {
  [1, 2, 3, 4, 5, 6, 7, 8].map(fn(n) { Item("item {n}", [n, if n == odd { 0 } else { n }]) })
}
fn long(middle: String) -> String {
  let side = "".join([1, 2, 3, 4, 5, 6, 7, 8, 9].map(fn(n) { "{n}é2345678901" }))
  "{side}{middle}{side}"
}
test fn aShort() -> Result<Unit, Error> { assertEqual([1, 2], [1, 3]) }
test fn bElements() -> Result<Unit, Error> { assertEqual(items(5), items(0)) }
test fn cLines() -> Result<Unit, Error> { assertEqual("a\nb \nc", "a\nb\nc\nd") }
test fn dOneLine() -> Result<Unit, Error> { assertEqual(long("<>"), long("><")) }
test fn eUnclear() -> Result<Unit, Error> { assertEqual(long("`, expected `"), long("")) }
"#,
    );
    let report = project.cove("test main.cove").stderr;
    let diffs = report.split("error[").skip(1).map(|it| it.rsplit_once("╯\n").unwrap().1);
    assert_snapshot!(diffs.collect::<Vec<_>>().join("--\n"));
}

#[test]
fn a_deadline_fails_one_test_where_it_is_and_the_rest_still_run() {
    let project = Project::file(
        "fn spin() { while true {} }
test fn endless(n: Int) -> Result<Unit, Error> {
  spin()
  Ok(())
}
test fn later() -> Result<Unit, Error> { Err(Error(\"it ran\")) }",
    );
    let output = project.cove("test main.cove --deadline 300ms");
    assert_eq!(
        output.stdout,
        "fail  main.endless\nfail  main.later\nran 2 test(s), 0 passed, 2 failed\n"
    );
    let expected = [
        "error[cove::test::deadline]: test `main.endless` failed: it ran past its deadline of 300ms",
        "--deadline 300ms main.cove",
    ];
    assert!(expected.iter().all(|it| output.stderr.contains(it)), "{output}");
    assert!(
        project
            .cove("test main.cove --only endless --deadline 2s")
            .stderr
            .contains("here, in main.spin")
    );
}

#[test]
fn a_long_test_is_named_while_it_runs_and_at_ctrl_c() {
    use std::io::{BufRead, BufReader};
    let project =
        Project::file("test fn endless() -> Result<Unit, Error> {\nwhile true {}\nOk(()) }");
    let mut command = support::command(project.root(), &["test", "main.cove", "--deadline", "2m"]);
    let mut child = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "test `main.endless` is still running after 5s");
    let pid = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
    assert_eq!(lines.last().unwrap(), "test `main.endless` was interrupted");
    assert!(!child.wait().unwrap().success());
}

/// Each of the workers takes `steps` harmless locks, before and after an update that can be lost.
fn crowd(workers: u32, steps: u32) -> Project {
    Project::file(&format!(
        "fn idle(other: Shared<Int>) {{ for _n in 0..<{steps} {{ other.lock(fn(var it) {{ it += 1 }}) }} }}
test fn counts() -> Result<Unit, Error> {{
  let total = Shared(0)
  let other = Shared(0)
  scope all {{
    for _n in 0..<{workers} {{
      all.spawn {{
        idle(other)
        let before = total.lock(fn(it) {{ it }})
        total.lock(fn(var it) {{ it = before + 1 }})
        idle(other)
      }}
    }}
  }}
  assertEqual(total.lock(fn(it) {{ it }}), {workers})
}}"
    ))
}

/// One switch is the fewest that can lose an update, since the usual order loses none.
#[test]
fn a_failing_schedule_is_shrunk_and_can_be_debugged() {
    support::seeds::try_seeds(4, |seed| {
        let project = crowd(2 + seed as u32 % 4, seed as u32 / 2 % 4);
        let report = project.cove("test main.cove --schedules 200").stderr;
        assert!(report.contains("with only 1 change(s)"), "{report}");
        let mut lines = report.lines().rev();
        let command = lines.next().unwrap().split_once("run: cove ").unwrap().1;
        let (message, debugged) =
            (lines.next().unwrap().trim(), project.cove_with_input(command, "continue\n"));
        assert!(debugged.to_string().contains(message), "{report}\n{debugged}");
    });
    let refused = crowd(2, 0).cove("debug --test counts main.cove --schedule 2:3");
    assert!(refused.stderr.contains("a schedule is what `cove test` has printed"), "{refused}");
}

#[test]
fn results_are_written_for_ci_and_for_editors() {
    let odd = "test fn odd() -> Result<Unit, Error> {
  println(\"<a> & \\u{0} \\u{FFFF} ]]>\")?
  assertEqual(\"\\\"<\\u{1b}\", \"b\")
}";
    let project = Project::new(&[
        ("cove.toml", ""),
        ("app/a.cove", &format!("{MIXED}{odd}")),
        ("lib/b.cove", SMALL),
    ]);
    let output =
        project.cove("test --only odd --only passes --only lib.fine --junit a.xml --json a.json");
    assert!(output.stdout.ends_with("ran 3 of 7 test(s), 2 passed, 1 failed\n"), "{output}");
    let read = |name| std::fs::read_to_string(project.root().join(name)).unwrap();
    let report = quick_junit::Report::deserialize_from_str(&read("a.xml")).unwrap();
    let suites: Vec<_> =
        report.test_suites.iter().map(|it| (it.name.as_str(), it.tests, it.failures)).collect();
    assert_eq!(suites, [("app", 2, 1), ("lib", 1, 0)]);
    let printed = report.test_suites[0].test_cases[0].system_out.as_ref().unwrap();
    assert_eq!(printed.trim_end(), "<a> & ␀ \u{fffd} ]]>");
    let json: serde_json::Value = serde_json::from_str(&read("a.json")).unwrap();
    let (test, failure) = (&json["tests"][0], &json["tests"][0]["failure"]);
    assert_eq!(
        [&test["name"], &failure["file"], &failure["actual"]],
        ["app.odd", "app/a.cove", "\"<\u{1b}"]
    );
    assert_eq!(failure["line"].as_u64(), test["line"].as_u64().map(|line| line + 2));
    assert_eq!(failure["report"], output.stderr);

    assert!(project.cove("test --only od").stderr.contains("did you mean `odd`?"));
    assert!(
        project
            .cove("test --junit app/a.cove")
            .stderr
            .contains("`--junit app/a.cove` would replace")
    );
    assert!(
        project.cove("test --junit absent/a.xml").stderr.contains("cannot write `absent/a.xml`")
    );
}

const SMALL: &str = "test fn fine() -> Result<Unit, Error> { Ok(()) }";
