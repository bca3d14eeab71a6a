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

#[test]
fn sorting_what_is_nearly_sorted_is_linear() {
    let numbers = "var v = Vector.of<Int>()\nfor i in 0..<n { v.push(i) }";
    assert_grows_by_at_most(17, &format!("{numbers}\nv.sorted(fn(a, b) {{ a < b }})"));
    assert_grows_by_at_most(17, &format!("{numbers}\nv.push(7)\nv.sorted(fn(a, b) {{ b > a }})"));
}
