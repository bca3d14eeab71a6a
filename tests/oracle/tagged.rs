//! Seeded random programs whose values carry their own origins.
//!
//! Every `Int` that a program keeps is made as `n * 1000 + LINE`, and after that is only passed about.
//! So the value itself says where `why` has to end, and with which operand.

use crate::support::grammar::{Grammar, expand};
use fastrand::Rng;

#[rustfmt::skip]
const GRAMMAR: &Grammar = &[
    ('N', &["n * 1000 + LINE"]),
    ('Z', &["0", "1", "2", "n % 3"]),
    ('T', &["\"a\"", "\"b\"", "\"k{n % 2}\""]),
    ('B', &["n % 2 == 0", "x < y", "v.length() > 2", "true"]),
    // An `Int`, in a closure that has captured `c`.
    ('J', &["$N", "c", "same(c)"]),
    ('I', &[
        "$N", "x", "y", "p.a", "p.inner.b", "|", "same($I)", "pick($B, $I, $I)", "(if $B { $I } else { $I })", "$P.a",
        "v.get($Z).unwrapOr($I)", "v.pop().unwrapOr($I)", "v.remove($Z).unwrapOr($I)", "v.set($Z, $I).unwrapOr($I)",
        "$A.get($Z).unwrapOr($I)", "$M.get($T).unwrapOr($I)", "swapped(var x, $I)", "deep(4, $I)", "f()",
        "tried($B, $I).unwrapOr($I)", "(match slot { One(held) => held, Two(_, pair) => pair.a, _ => $I })",
        "cell.lock(fn(d) { d.a })", "$A.fold($I, fn(best, it) { if it > best { it } else { best } })",
        "shown.value()", "later($I).await()",
    ]),
    ('P', &["p", "Pair($I, Inner($I))", "|", "same($P)", "Pair(a: $I, inner: $P.inner)", "cell.lock(fn(d) { d })"]),
    ('A', &[
        "xs", "[$I, $I]", "v.toArray()", "|", "$A.map(fn(it) { same(it) })", "$A.filter(fn(it) { it % 2 == 0 })",
        "$A.sorted(fn(a, b) { a % 7 < b % 7 })", "v.map(fn(it) { it })", "xs.slice(1, 3)", "v.slice(1, 3)",
        "$M.values()", "all($I, ...xs, ...v, $I).slice(0, 5)",
    ]),
    ('M', &["m", "Map.of(MapEntry(\"a\", $I), MapEntry(\"b\", $I))", "|", "$M.inserted($T, $I)", "$M.removed($T)"]),
    ('S', &[
        "x = $I", "y = $I", "p = $P", "p.a = $I", "p.inner.b = $I", "put(var p.inner.b, $I)", "p.keep($I)", "xs = $A",
        "m = $M", "m = m.inserted($T, $I)", "v.push($I)", "v.set($Z, $I)", "v.remove($Z)", "v = $A.toVector()",
        "v = Vector.filled(2, $I)", "scribble(v, $I)", "slot = Slot.One($I)", "slot = Slot.Two($I, $P)", "shown = $P",
        "if true {\nlet c = $I\nf = fn() { $J }\n}", "if true {\nlet c = $I\ncell.lock(fn(var d) {\nd.a = $J\n})\n}", "|",
        "if $B {\n$S\n$S\n}", "for n in 1..4 {\n$S\n$S\n}", "for it in $A {\ny = x\nx = it\n}", "for it in v {\n$S\ny = it\n}",
        "for entry in $M {\nx = entry.value\n}", "$F(n + 1, var y, v, cell)",
        "scope s {\nlet c = $I\nlet t = s.spawn {\ncell.lock(fn(var d) {\nd.inner.b = $J\n})\n$J\n}\n$S\nx = t.await()\n}",
    ]),
];

const HELPERS: &str = "struct Inner { b: Int }
struct Pair { a: Int, inner: Inner }
enum Slot { Empty, One(Int), Two(Int, Pair) }
trait Shown { fn value(self) -> Int }
impl Shown for Pair { fn value(self) -> Int { self.inner.b } }
impl Pair { fn keep(var self, value: Int) { self.inner = Inner(value) } }
fn same<T>(value: T) -> T { value }
fn pick(first: Bool, a: Int, b: Int) -> Int { if first { return a }\nb }
fn put(var place: Int, value: Int) { place = value }
fn swapped(var place: Int, value: Int) -> Int { let old = place\nplace = value\nold }
fn deep(n: Int, value: Int) -> Int { if n == 0 { value } else { deep(n - 1, value) } }
fn maybe(has: Bool, value: Int) -> Option<Int> { if has { Some(value) } else { None } }
fn tried(has: Bool, value: Int) -> Option<Int> { Some(maybe(has, value)?) }
async fn later(value: Int) -> Int { value }
fn all(items: Int...) -> Array<Int> { items }
fn scribble(values: Vector<Int>, value: Int) { var alias = values\nalias.set(0, value)\n() }
fn f0(n: Int, var y: Int, _v: Vector<Int>, _cell: Shared<Pair>) { y = $N }
fn main() {
let n = 1
var y = $N
f2(n, var y, Vector.of($N), Shared(Pair($N, Inner($N))))
()
}
";

const BODY: &str = "var v = given
var x = $N
var p = Pair($N, Inner($N))
var xs = [$N]
var m = Map.of(MapEntry(\"a\", $N))
var slot = Slot.Empty
var shown: dyn Shown = p
var f = fn() { $N }
$S\n$S\n$S\n$S\n$S\n$S\n$S\n$S
()";

pub fn program(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let mut text = expand(GRAMMAR, HELPERS, 0, &mut random, &|_| String::new());
    for n in 1..=2 {
        let body =
            expand(GRAMMAR, BODY, 3, &mut random, &|random| format!("f{}", random.usize(..n)));
        text += &format!(
            "fn f{n}(n: Int, var y: Int, given: Vector<Int>, cell: Shared<Pair>) {{\n{body}\n}}\n"
        );
    }
    text.lines()
        .zip(1..)
        .map(|(line, number)| line.replace("LINE", &number.to_string()) + "\n")
        .collect()
}
