//! Transcripts of the REPL.

use crate::steady;
use crate::support::Project;
use insta::assert_snapshot;

/// The same, whether or not the collector runs at every allocation and the code is optimised.
fn session_in(project: &Project, entries: &str) -> String {
    let [plain, stressed] = ["repl", "repl --stress-gc --no-optimise"]
        .map(|line| steady(project.cove_with_input(line, entries.trim_start())));
    assert_eq!(plain, stressed);
    plain
}

fn session(entries: &str) -> String {
    session_in(&Project::new(&[]), entries)
}

#[test]
fn a_bug_is_found_and_fixed_without_restarting() {
    assert_snapshot!(session(
        r#"
let scores = [3, 4, 8]
var tries = 0
fn mean(values: Array<Int>) -> Int {
  let sum = values.fold(0, fn(a, b) { a + b })
  sum / values.length()
}
tries += 1
mean([])
sum
/// Says how deep the stack is.
export fn howDeep(var session: Session) -> Result<Unit, Error> {
  println("{session.stop().depth()} calls deep")
}
:how-deep
:help how-deep
:abort
fn mean(values: Array<Int>) -> Int {
  values.fold(0, fn(a, b) { a + b }) / values.length().max(1)
}
mean([])
mean(scores)
:locals
"#
    ));
}

#[test]
fn an_entry_is_debugged_like_a_program() {
    assert_snapshot!(session(
        r#"
fn double(n: Int) -> Int {
  let twice = n * 2
  twice
}
let limit = 2
:break double if n > limit
double(1) + double(3)
n + limit
:up
:list
:down
:next

:continue
:delete
:step double(5)
:step double(6)
:set n = 50
:continue
:reverse-step
:continue
:continue
let later = fn(n: Int) {
  n + 1
}
:break <entry 6>:2
later(1)
:backtrace
:restart
"#
    ));
}

#[test]
fn variables_exist_only_once_their_let_has_run() {
    assert_snapshot!(session(
        r#"
let kept = "old"
fn zero() -> Int { 0 }
let kept = "{1 / zero()}"
:locals
kept
let found = "{kept} at the stop"
:continue
:locals
let failed = "{Int.parse("x")?}"
let absent = "{[1].get(5)?}"
:locals
let last = "made {zero()}"
:reverse-step
:print last
:continue
:print last
"#
    ));
}

#[test]
fn a_value_from_an_earlier_entry_is_not_put_down_to_this_one() {
    assert_snapshot!(session(
        r#"
var total = 1
var list = Vector.of(1)
let fresh = 3
:history total
:history fresh
:origin total
list.set(0, 2)
:history list[0]
:origin list[0]
:continue
fn one() -> Int { 1 }
:break one
total += one()
total = 7
var late = 1
:up
:history total
:history late
"#
    ));
}

#[test]
fn a_command_without_its_colon_is_pointed_out_unless_it_is_cove() {
    let transcript = session("help\nbreak main\nlet list = [1]\nlist\ntype Id = Int\n");
    for expected in ["as in `:help`", "as in `:break main`", "[1]: Array<Int>", "defined Id"] {
        assert!(transcript.contains(expected), "{transcript}");
    }
}

#[test]
fn variables_of_the_prompt_can_be_watched_and_traced() {
    assert_snapshot!(session(
        r#"
var total = 0
var list = Vector.of(1)
:watch total
:watch list
total += 5
:continue
list.push(2)
:continue
:delete
for n in 1..3 {
  total += n
}
:history total
:origin total
:print total
"#
    ));
}

#[test]
fn functions_and_policies_are_redefined() {
    assert_snapshot!(session(
        r#"
fn one() -> Int { 1 }
fn two() -> Int { one() + one() }
let held = one
two()
fn one() -> Int { 10 }
two() + held()
fn one() -> String { 1 }
fn one() -> String { "one" }
"{one()} {two()}"
fn word() -> String { "first" }
fn speak(var session: Session, times: Int = 1) { session.say("{word()} {times}") }
:speak
fn word() -> String { "second" }
:speak 2
fn speak(var session: Session, times: Int = 1) { session.say("{1 / (times - 1)}") }
:speak
two()
"#
    ));
}

#[test]
fn types_are_redefined_while_their_values_exist() {
    assert_snapshot!(session(
        r#"
struct Point { x: Int }
trait Named { fn name(self) -> String }
impl Named for Point { fn name(self) -> String { "point" } }
let old = Point(1)
let named: dyn Named = old
struct Point { x: Int }
old == Point(1)
impl Named for Point { fn name(self) -> String { "spot" } }
named.name()
struct Point { x: Int, y: Int }
old
old == Point(1, 2)
"#
    ));
}

#[test]
fn tasks_run_and_an_abort_releases_their_locks() {
    let shown = session(
        r#"
let cell = Shared(1)
scope all {
  let task = all.spawn(fn() { cell.lock(fn(var n) { n += 1 }) })
  task.await()
}
cell.lock(fn(var n) { n / (n - 2) })
:abort
cell.lock(fn(var n) { n * 21 })
"#,
    );
    assert!(shown.contains("fault in <entry 3>.<closure>") && shown.contains("42: Int"), "{shown}");
}

#[test]
fn questions_and_mistakes() {
    assert_snapshot!(session(
        r#"
:type [1].get(0)
:type println("never")
/// Gives nothing away.
fn secret(key: String = "") -> Int { 7 }
:doc secret
:doc nothing
:nxt
:next
let open = Vector.of()
use files
files.read("anything")
:abort
fn unfinished() {
:print secret()
1 +
"#
    ));
}

#[test]
fn a_package_is_imported_stopped_in_and_redefined() {
    let shop = "fn rate() -> Int { 0 }\n\n/// Divides.\nexport fn share(n: Int) -> Int {\n  n / rate()\n}\n";
    let project = Project::new(&[("cove.toml", ""), ("shop/shop.cove", shop)]);
    assert_snapshot!(session_in(
        &project,
        r#"
use shop.share
share(10)
rate()
fn rate() -> Int { 2 }
:restart-frame
:continue
"#
    ));
}

#[test]
fn a_function_of_thousands_of_lines_can_be_piped() {
    let body = "  n += 1\n".repeat(5_000);
    let entries = format!("fn long() -> Int {{\n  var n = 0\n{body}  n\n}}\nlong()");
    assert!(Project::new(&[]).cove_with_input("repl", &entries).stdout.contains("5000: Int"));
}

#[test]
fn an_entry_can_index_and_a_closure_hides_no_variable_of_the_session() {
    let transcript = session("let a = [7, 8]\na[1]\na.map(fn(x) { x / 0 })\na.length()\n");
    assert!(transcript.contains("a[1]\n8: Int\n"), "{transcript}");
    assert!(transcript.contains("a.length()\n2: Int\n"), "{transcript}");
}

#[test]
fn an_entry_that_starts_with_a_dot_goes_on_from_the_last_value() {
    assert_snapshot!(session(
        r#"
.length()
[println("only once")?, ()].map(fn(_it) { "a b" })
.map(fn(text) {
  text.words()
})
.lenght()
.length()
let word = "cove"
.toUpper()
Int.parse("-3")?
.abs()
fn noCommand(var session: Session, by: Float) {}
.max(4)
println("no value")?
.length()
"#
    ));
}

#[test]
fn an_err_is_traced_within_its_entry_and_no_further() {
    let transcript = session(
        r#"
fn load(text: String) -> Result<Int, Error> { Int.parse(text) }
scope s { (await s.spawn { load("x") })? }
let earlier = load("x")
{ let _equal = load("x")
  earlier? }
"#,
    );
    let (awaited, kept) = transcript.split_once("let earlier").unwrap();
    assert!(awaited.contains("─ made here, in load"), "{awaited}");
    assert!(kept.contains("does not show how it came") && !kept.contains("─ made here"), "{kept}");
}
