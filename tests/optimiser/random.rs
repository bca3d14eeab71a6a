//! Seeded random programs, thick with the forms that the optimiser rewrites and the collector
//! traces. None of them faults, and what each prints does not depend on the order of its tasks.

use crate::support::grammar::{Grammar, expand};
use fastrand::Rng;

const FUNCTIONS: usize = 8;
const HELPERS: &str = include_str!("helpers.cove");

/// `$F` is an earlier function.
#[rustfmt::skip]
const GRAMMAR: &Grammar = &[
    // An `Int`.
    ('I', &[
        "0", "1", "2", "7", "-3", "n", "m", "k", "p.a", "q.a", "limit()", "v.length()", "|",
        "($I + $I)", "($I - $I)", "($I * $I % 97)", "($I / 2)", "$T.byteLength()", "($I).floorMod(5)",
        "($I).min($I)", "$O.unwrapOr($I)", "$R.unwrapOr($I)", "$P.a", "$R?", "weigh($P)", "bump(var m)",
        "bump(var q.a)", "(if $B { $I } else { $I })", "(match $O { Some(x) => x + $I, None => $I })",
        "(match $E { Dot => $I, Line(x) => x, Label(x, y) => x + y.length(), Box(x) => x.a, _ => 9 })",
        "({\n$S\n$I\n})", "[$I, $I].fold($I, fn(sum, x) { (sum + x + n) % 100 })",
        "$D.weight()", "heavier($P, $E)", "apply($C, $I)", "c($I)", "$M.length()", "$T.length()",
        "$T.indexOf($T).unwrapOr($I)", "pick($B, $I, $I)", "Both($T, $I).second", "q.grow($I)",
        "(($I).toFloat() / 4.0).toInt()?", "later($I).await()", "cell.lock(fn(held) { held.a + $J })",
        "(scope s1 {\nlet one = s1.spawn { $J }\nlet two = s1.spawn { Pair($U, $J) }\n$S\none.await() + two.await().a\n})",
    ]),
    // An `Int` that a closure or another task can work out: it writes nothing, and reads no vector.
    ('J', &[
        "3", "n", "m", "k", "p.a", "q.a", "e.weight()", "d.weight()", "t.length()", "|",
        "($J + $J)", "($J * $J % 89)", "$U.length()", "spin($J)", "half($J).unwrapOr($J)",
        "(if $J < $J { $J } else { $J })", "[$J, $J].map(fn(x) { x + $J }).fold(0, fn(a, b) { a - b })",
    ]),
    // The same for a `String`.
    ('U', &["\"ü\"", "s", "q.text", "|", "\"{$J}{$U}\".slice(0, 7)", "\"{e}{o}\".slice(1, 9)"]),
    ('B', &[
        "true", "false", "(n < m)", "|",
        "($I < $I)", "($I == $I)", "($T != $T)", "($O == $O)", "($P == $P)", "($B && $B)", "($B || $B)",
        "!$B", "isSmall($I)", "$O.isSome()", "$R.isError()", "($E == Shape.Dot)", "($T < $T)",
        "($D == $D)", "($M == $M)", "$M.contains($T)", "w.contains($E)", "($E == $E)",
    ]),
    ('T', &[
        "\"\"", "\"a\"", "\"né😀\"", "s", "p.text", "q.text", "|",
        "\"{$I}{$T}\".slice(0, 9)", "$P.text", "(if $B { $T } else { $T })", "[$T].get($I).unwrapOr($T)",
        "$T.slice($I, $I)", "$T.toUpper()", "$T.join([$T, $T]).slice(0, 12)", "$D.name()", "pick($B, $T, $T)",
        "\"{$E}\".replace(\"(\", $T).slice(0, 12)", "Both($I, $T).flipped().first", "$M.keys().get(0).unwrapOr($T)",
    ]),
    ('P', &[
        "p", "q", "|", "Pair($T, $I % 1000)", "swap($P, $P)", "[$P, $P].get($I).unwrapOr($P)",
        "$M.get($T).unwrapOr($P)", "pick($B, $P, $P)", "Both($E, $P).second",
        "cell.lock(fn(held) { held })",
    ]),
    ('O', &["o", "nothing()", "v.pop()", "|", "Some($I % 1000)", "v.get($I)", "v.set($I, $I % 1000)", "v.remove($I)", "half($I % 1000)"]),
    ('R', &["checked(m)", "|", "checked($I)", "$F($I % 50, $P, var m, var v)", "$F(1, q, var q.a, var v)"]),
    ('E', &[
        "e", "Shape.Dot", "Shape.Ring", "|", "Shape.Line($I % 1000)", "Shape.Label($I % 1000, $T)", "Shape.Box($P)",
        "Shape.Mixed(0.5, [$T, $T], $B, $O)", "Shape.Nested([Shape.Box($P)])", "w.get($I).unwrapOr($E)",
        "w.pop().unwrapOr($E)", "pick($B, $E, $E)",
    ]),
    ('D', &["d", "|", "weighed($P)", "weighed($E)", "pick($B, $D, $D)"]),
    ('C', &["c", "double", "|", "fn(x: Int) { (x + $J) % 1000 }", "adder($I, $T)", "then($C, double)"]),
    ('M', &["t", "|", "$M.inserted($T, $P)", "$M.removed($T)", "Map.of(MapEntry($T, $P))"]),
    // A statement.
    ('S', &[
        "m += 1", "v.push(k)", "|",
        "m = $I % 1000", "k = $I % 1000", "k += $I % 10", "s = $T", "q = $P", "q.text = $T", "o = $O",
        "e = $E", "v.push($I % 1000)", "v.set($I, $I % 1000)", "let n = $I % 1000", "let p = $P",
        "if $B {\n$S\n$S\n}", "if $B {\n$S\n} else {\n$S\n}", "if $B && m > 3 { return Ok($I % 1000) }",
        "for n in 0..$I % 3 {\n$S\nif $B { continue }\n$S\n}", "for n in v.slice(0, 2) {\n$S\nif $B { break }\n}",
        "match $R {\nOk(x) => {\nlet n = x % 1000\n$S\n}\nErr(error) => s = error.message\n}",
        "d = $D", "c = $C", "t = $M", "w.push($E)", "w.set($I, $E)", "exchange(var s, var q.text)",
        "replace(var e, $E)", "w = w.filter(fn(x) { x.weight() < $J }).toVector()",
        "w = w.sorted(fn(a, b) { a.weight() < b.weight() }).toVector()",
        "if w.length() < 3 {\nfor x in w {\ne = x\n$S\n}\n}", "for x in $M {\nlet p = x.value\n$S\nbreak\n}",
        "if $B {\nvar turns = 0\nwhile turns < 2 && $B {\nturns += 1\n$S\n}\n}",
        "fn local(x: Int) -> Int { (x + $J) % 1000 }\nk = local($I)",
        "cell.lock(fn(var held) { held.text = $U })",
        "scope s2 {\nfor x in 0..2 {\ns2.spawn { cell.lock(fn(var held) { held.a += ($J + x) % 10 }) }\n}\n}",
        "for x in 0..1 {\nscope s3 {\ns3.spawn { spin($J) }\nif $B { break }\n$S\n}\n}",
    ]),
];

const BODY: &str = "var k = 1
var s = \"s{n}\"
var q = p
var o = Some(n)
var e = Shape.Line(m)
var d: dyn Weighed = p
var c = adder(n, s)
var t = Map.of(MapEntry(s, p))
var w = Vector.of(e)
let cell = Shared(p)
$S\n$S\n$S\n$S\n$S\n$S
println(\"{n} {m} {k} {s} {p} {q} {o} {e} {v.slice(0, 4)} {d} {c(1)} {t} {w} {cell.lock(fn(held) { held })}\")?
Ok($I % 1000)";

pub fn program(seed: u64) -> String {
    let (mut random, mut text, mut calls) =
        (Rng::with_seed(seed), HELPERS.to_string(), String::new());
    for n in 1..=FUNCTIONS {
        let earlier = |random: &mut Rng| format!("f{}", random.usize(..n.min(3)));
        let body = expand(GRAMMAR, BODY, 3, &mut random, &earlier);
        text += &format!(
            "fn f{n}(n: Int, p: Pair, var m: Int, var v: Vector<Int>) -> Result<Int, Error> {{\n{body}\n}}\n"
        );
        calls += &format!("println(\"{{f{n}(n, Pair(\"p{{n}}\", m), var m, var v)}}\")\n");
    }
    text + &format!(
        "fn main() {{\nvar m = 2\nvar v = Vector.of(4, 5)\nfor n in 0..1 {{\n{calls}}}\n}}\n"
    )
}
