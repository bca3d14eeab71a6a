//! Seeded random programs, thick with aliases, nested collections, `var` parameters, closures,
//! tasks, locks and timeouts. Many of their writes change nothing. A line has one statement.

use crate::support::grammar::{Grammar, expand};
use fastrand::Rng;

const FUNCTIONS: usize = 2;

/// `$F` is an earlier function.
#[rustfmt::skip]
const GRAMMAR: &Grammar = &[
    // An `Int`. There are few, so that a place is often given what it has.
    ('I', &["0", "1", "2", "n % 3", "k % 3", "m % 3", "p.a % 3", "|", "v.get($I).unwrapOr(1) % 3", "v.length() % 3"]),
    // The same, in a closure or another task.
    ('J', &["0", "1", "2", "n % 3", "k % 3"]),
    ('T', &["\"a\"", "\"b\"", "\"é{k % 2}\""]),
    ('B', &["k % 2 == 0", "n < m", "v.length() > 1", "true"]),
    ('V', &[
        "v", "w", "bag.items", "own.items", "Vector.of(0, 1)", "|", "Vector.of($I)", "w.snapshot()",
        "grid.get($I).unwrapOr($V)", "grid.get(grid.length() - 1).unwrapOr(w)", "groups.get($T).unwrapOr($V)",
    ]),
    ('C', &["cell", "bag.cell", "own.cell"]),
    // A statement under a lock.
    ('L', &[
        "d.n = $J", "d.n += $J", "d.rows = d.rows.inserted($T, $J)", "d.rows = d.rows.removed($T)",
        "put(var d.n, $J)", "let _seen = d.rows.get($T)", "d = Db($J, d.rows)", "|", "$L\n$L",
        "clock.sleep(0ms)\n$L",
    ]),
    // A statement of another task, which has the cell `c`.
    ('K', &[
        "c.lock(fn(var d) {\n$L\n})", "c.lock(fn(d) {\nlet _seen = d.n\n})", "plain()", "|", "$K\n$K",
        "var mine = $J\nmine += $J\n$K",
    ]),
    ('S', &[
        "k = $I", "k += $I", "m = $I", "p = Pair($I, $T)", "p.name = $T", "put(var k, $I)", "put(var m, $I)",
        "put(var own.best.a, $I)", "rename(var p, $T)", "rename(var bag.best, $T)", "bag.add($I)", "own.add($I)",
        "own = aged(own, $I)", "own.items = $V", "bag.items = $V", "own.cell = $C", "w = $V", "w.push($I)", "w.pop()",
        "w.set($I, $I)", "w.remove($I)", "k = w.set($I, $I).unwrapOr(0)", "scribble($V, $I, $I)", "scribble($V, $I, $I)",
        "grid.push($V)", "grid.set($I, $V)", "grid.pop()", "grid.remove($I)", "groups = groups.inserted($T, $V)",
        "groups = groups.removed($T)", "keyed = keyed.inserted(Pair($I, \"a\"), $I)", "slot = Slot.Many($V)",
        "slot = Slot.One($I)", "slot = Slot.Empty", "tuned = own", "ring.next.push(ring)", "ring.next.pop()",
        "ring.next.push(Ring($I, Vector.of()))", "text.append($T)", "text.append(\"\")", "fixed = [$V, $V]",
        "k = plain()", "k = defaulted()", "k = hook()", "k = tuned.own()", "k = tuned.inherited()", "k = late()",
        "k = [1, 2].fold(0, fn(_sum, _x) {\nreport(700)\n})", "made += 1\nlate = fn() {\nscribble(w, 0, report(700))\nmade\n}",
        "$C.lock(fn(var d) {\n$L\n})", "$C.lock(fn(d) {\nlet _seen = d.n\n})", "|",
        "if $B {\n$S\n$S\n}", "for n in 0..1 {\nvar turn = $I\n$S\nturn += $I\n}", "if $B {\nvar w = $V\n$S\nw.push($I)\n}",
        "match slot {\nMany(inner) => {\nscribble(inner, $I, $I)\n$S\n}\n_ => {\n$S\n}\n}",
        "$F($I, var k, var own, $V, hook)", "$F($I, var m, var bag, $V, hook)", "$F($I, var p.a, var own, $V, hook)",
        "scope s {\nlet c = $C\nfor n in 1..3 {\ns.spawn {\n$K\n()\n}\n}\n$S\n()\n}",
        "scope s {\nlet c = $C\nlet one = s.spawn {\n$K\n$J\n}\ns.spawn {\n$K\n()\n}\nown.count = one.await()\n}",
        "scope s {\nlet c = $C\nlet doomed = s.spawn {\nc.lock(fn(var d) {\n$L\nclock.sleep(1h)\n})\n()\n}\nclock.sleep(0ms)\ndoomed.cancel()\n}",
        "if $B {\nlet c = $C\nclock.timeout(1ms, fn() {\nc.lock(fn(var d) {\n$L\nclock.sleep(1h)\n})\n})\n()\n}",
    ]),
];

const BODY: &str = "var k = 1
var p = Pair(n, \"a\")
var w = Vector.of(n, 1)
let cell = Shared(Db(0, Map.of(MapEntry(\"a\", 1))))
var own = Bag(0, p, w, cell)
var grid = wide(ROWS)
var groups = crowded(OTHERS).inserted(\"a\", v)
var keyed = Map.of(MapEntry(Pair(0, \"a\"), 0))
var slot = Slot.Many(w)
var tuned: dyn Tuned = bag
var ring = Ring(1, Vector.of())
var text = StringBuilder.withCapacity(0)
var fixed = [w]
var late = hook
var made = 0
$S\n$S\n$S\n$S\n$S\n$S\n$S\n$S
()";

const MAIN: &str = "fn main() {
let hook = hooked(0)
var m = 2
var v = Vector.of(0, 1)
var bag = Bag(0, Pair(0, \"a\"), v, Shared(Db(0, Map.of())))
f1(0, var m, var bag, v, hook)
f2(1, var m, var bag, v, hook)
println(\"the end\")
()
}
";

pub fn program(seed: u64) -> String {
    let (mut random, mut text) = (Rng::with_seed(seed), include_str!("helpers.cove").to_string());
    for n in 1..=FUNCTIONS {
        // Now and then a value is too large for any short cut to see all of it.
        let body = BODY.replace("ROWS", if random.u32(..25) == 0 { "320" } else { "2" });
        // Some maps are large enough to be tables, which all their versions share.
        let body = body.replace("OTHERS", if random.u32(..3) == 0 { "66" } else { "0" });
        let earlier = |random: &mut Rng| format!("f{}", random.usize(..n));
        let body = expand(GRAMMAR, &body, 2, &mut random, &earlier);
        text += &format!(
            "fn f{n}(n: Int, var m: Int, var bag: Bag, v: Vector<Int>, hook: fn() -> Int) {{\n{body}\n}}\n"
        );
    }
    text + MAIN
}
