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
