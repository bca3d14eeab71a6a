//! Work that must grow no faster than its job, told from a run's counts and never from its time.

mod support;

use support::Project;

/// The instructions that `body` runs and the words that it allocates, with `n` bound to `size`.
fn work(body: &str, size: u32) -> u64 {
    let project = Project::file(&format!("fn main() {{\nlet n = {size}\n{body}\n()\n}}\n"));
    let output = project.cove("run --stats main.cove");
    assert_eq!(output.status, 0, "{output}");
    let count = |name: &str| {
        let line = output.stderr.lines().find_map(|line| line.strip_prefix(name));
        line.unwrap().parse::<u64>().unwrap()
    };
    count("instructions: ") + count("words allocated: ")
}

/// Sixteen times the size may take so many times the work.
#[track_caller]
fn assert_grows_by_at_most(most: u64, body: &str) {
    let [small, large] = [500, 8000].map(|size| work(body, size));
    assert!(large <= most * small, "{small} has grown to {large}");
}

#[test]
fn a_write_on_the_way_out_of_a_loop_copies_nothing() {
    let start = "var v = Vector.filled(n, 1)\nfor i in 0..<n {";
    assert_grows_by_at_most(17, &format!("{start} for x in v {{ v.set(i, x + 1)\nbreak }} }}"));
    let bump =
        "fn bump(var v: Vector<Int>) { for x in v { for y in v { v.set(0, x + y % 2)\nreturn } } }";
    assert_grows_by_at_most(17, &format!("{bump}\n{start} bump(var v) }}"));
}

const FULL_MAP: &str =
    "var m = Map.of<Int, Int>()\nfor i in 0..<n { m = m.inserted(i * 7919 % n, i) }";

#[test]
fn changing_a_map_takes_constant_work() {
    let churn = "for i in 0..<n { m = m.inserted(i % 70, -i).removed(i).inserted(i + n, i) }";
    assert_grows_by_at_most(20, &format!("{FULL_MAP}\n{churn}"));
}

#[test]
fn taking_the_first_entry_again_and_again_does_not_sort_again() {
    let drain = "while !m.isEmpty() { for entry in m { m = m.removed(entry.key)\nbreak } }";
    assert_grows_by_at_most(32, &format!("{FULL_MAP}\n{drain}"));
}

#[test]
fn changing_one_map_in_several_ways_does_not_copy_it() {
    let probes = "for i in 0..<n { let _tried = m.inserted(-1, i)\nm = m.inserted(i, -i) }";
    assert_grows_by_at_most(32, &format!("{FULL_MAP}\n{probes}"));
    let history =
        "var all = Vector.of(m)\nfor i in 0..<n { m = m.inserted(n + i, i)\nall.push(m) }";
    let revisit = "for i in 0..<n { all.get(i * 7919 % n).unwrapOr(m).removed(i).removed(i + 1) }";
    assert_grows_by_at_most(32, &format!("{FULL_MAP}\n{history}\n{revisit}"));
}

#[test]
fn sorting_what_is_nearly_sorted_is_linear() {
    let numbers = "var v = Vector.of<Int>()\nfor i in 0..<n { v.push(i) }";
    assert_grows_by_at_most(17, &format!("{numbers}\nv.sorted(fn(a, b) {{ a < b }})"));
    assert_grows_by_at_most(17, &format!("{numbers}\nv.push(7)\nv.sorted(fn(a, b) {{ b > a }})"));
}
