//! Seeded random programs, thick with the forms that the optimiser rewrites. None of them faults.

use fastrand::Rng;

const FUNCTIONS: usize = 14;

/// The forms that each kind of phrase can take. `$K` is another phrase of kind `K`: an `Int`, a
/// `Bool`, `Text`, a `Pair`, an `Option<Int>`, a `Result<Int, Error>`, an `Enum` or a `Statement`.
/// `$F` is an earlier function. The forms before the `|` nest no further.
#[rustfmt::skip]
const GRAMMAR: &[(char, &[&str])] = &[
    ('I', &[
        "0", "1", "2", "7", "-3", "n", "m", "k", "p.a", "q.a", "limit()", "v.length()", "|",
        "($I + $I)", "($I - $I)", "($I * $I % 97)", "($I / 2)", "$T.byteLength()", "($I).floorMod(5)",
        "($I).min($I)", "$O.unwrapOr($I)", "$R.unwrapOr($I)", "$P.a", "$R?", "weigh($P)", "bump(var m)",
        "bump(var q.a)", "(if $B { $I } else { $I })", "(match $O { Some(x) => x + $I, None => $I })",
        "(match $E { Dot => $I, Line(x) => x, Label(x, t) => x + t.length(), Box(x) => x.a, _ => 9 })",
        "({\n$S\n$I\n})", "[$I, $I].fold($I, fn(sum, x) { (sum + x + n) % 100 })",
    ]),
    ('B', &[
        "true", "false", "(n < m)", "|",
        "($I < $I)", "($I == $I)", "($T != $T)", "($O == $O)", "($P == $P)", "($B && $B)", "($B || $B)",
        "!$B", "isSmall($I)", "$O.isSome()", "$R.isError()", "($E == Shape.Dot)",
    ]),
    ('T', &[
        "\"\"", "\"a\"", "s", "p.text", "q.text", "|",
        "\"{$I}{$T}\".slice(0, 9)", "$P.text", "(if $B { $T } else { $T })", "[$T].get($I).unwrapOr($T)",
    ]),
    ('P', &["p", "q", "|", "Pair($T, $I)", "swap($P, $P)", "[$P, $P].get($I).unwrapOr($P)"]),
    ('O', &["o", "nothing()", "v.pop()", "|", "Some($I)", "v.get($I)", "v.set($I, $I)", "half($I)"]),
    ('R', &["checked(m)", "|", "checked($I)", "$F($I % 50, $P, var m, var v)", "$F(1, q, var q.a, var v)"]),
    ('E', &["e", "Shape.Dot", "Shape.Ring", "|", "Shape.Line($I)", "Shape.Label($I, $T)", "Shape.Box($P)"]),
    ('S', &[
        "m += 1", "v.push(k)", "|",
        "m = $I % 1000", "k = $I % 1000", "k += $I % 10", "s = $T", "q = $P", "q.text = $T", "o = $O",
        "e = $E", "v.push($I % 1000)", "v.set($I, $I % 1000)", "let n = $I % 1000", "let p = $P",
        "if $B {\n$S\n$S\n}", "if $B {\n$S\n} else {\n$S\n}", "if $B && m > 3 { return Ok($I % 1000) }",
        "for n in 0..$I % 3 {\n$S\nif $B { continue }\n$S\n}", "for n in v.slice(0, 2) {\n$S\nif $B { break }\n}",
        "match $R {\nOk(n) => {\n$S\n}\nErr(error) => s = error.message\n}",
    ]),
];

const HELPERS: &str = "use console.println
struct Pair { text: String, a: Int }
enum Shape { Dot, Line(Int), Label(Int, String), Box(Pair), Ring }
fn limit() -> Int { 3 }
fn nothing() -> Option<Int> { None }
fn isSmall(n: Int) -> Bool { n >= 0 && n <= 2 }
fn weigh(pair: Pair) -> Int { pair.a + pair.text.byteLength() }
fn swap(first: Pair, second: Pair) -> Pair { Pair(second.text, first.a % 1000) }
fn half(n: Int) -> Option<Int> { if n % 2 == 0 { Some(n / 2) } else { None } }
fn checked(n: Int) -> Result<Int, Error> { if n % 11 == 5 { Err(Error(\"{n}\")) } else { Ok(n) } }
fn bump(var n: Int) -> Int {
  n = (n + 1) % 1000
  n
}
fn f0(n: Int, p: Pair, var m: Int, var v: Vector<Int>) -> Result<Int, Error> { Ok(n) }
";

/// A phrase for the body of the function with this number.
fn expand(form: &str, depth: u32, function: usize, random: &mut Rng) -> String {
    let mut parts = form.split('$');
    let mut text = parts.next().unwrap().to_string();
    for part in parts {
        text += &match GRAMMAR.iter().find(|(kind, _)| part.starts_with(*kind)) {
            None => format!("f{}", random.usize(..function.min(4))),
            Some((_, forms)) => {
                let forms = forms.iter().take_while(|&&form| depth > 0 || form != "|");
                let forms: Vec<_> = forms.filter(|&&form| form != "|").collect();
                expand(
                    forms[random.usize(..forms.len())],
                    depth.saturating_sub(1),
                    function,
                    random,
                )
            }
        };
        text += &part[1..];
    }
    text
}

pub fn program(seed: u64) -> String {
    const BODY: &str =
        "var k = 1\nvar s = \"s{n}\"\nvar q = p\nvar o = Some(n)\nvar e = Shape.Line(m)
$S\n$S\n$S\n$S\nprintln(\"{n} {m} {k} {s} {p} {q} {o} {e} {v.slice(0, 4)}\")?\nOk($I % 1000)";
    let (mut random, mut text, mut calls) =
        (Rng::with_seed(seed), HELPERS.to_string(), String::new());
    for n in 1..=FUNCTIONS {
        let body = expand(BODY, 3, n, &mut random);
        text += &format!(
            "fn f{n}(n: Int, p: Pair, var m: Int, var v: Vector<Int>) -> Result<Int, Error> {{\n{body}\n}}\n"
        );
        calls += &format!("println(\"{{f{n}(n, Pair(\"p{{n}}\", m), var m, var v)}}\")\n");
    }
    text + &format!(
        "fn main() {{\nvar m = 2\nvar v = Vector.of(4, 5)\nfor n in 0..3 {{\n{calls}}}\n}}\n"
    )
}
