//! Seeded random programs whose output depends on everything that a recording must hold: the order of
//! locks, the clock, and how far a computation had come when it was cancelled or timed out.

use fastrand::Rng;

use crate::support::grammar::{Grammar, expand};

const HELPERS: &str = r#"
use clock
use console.println

struct Pot { total: Int, notes: String }

fn mix(a: Int, b: Int) -> Int { (a * 31 + b) % 1_000_003 }

fn branch(n: Int, marks: Vector<Int>) -> Int {
  var seen = marks
  seen.set(0, mix(seen.get(0).unwrapOr(0), n))
  if n < 2 { n } else { branch(n - 1, marks) + branch(n - 2, marks) }
}

fn churn(turns: Int, marks: Vector<Int>) {
  var seen = marks
  for turn in 0..<turns {
    seen.set(1, mix(seen.get(1).unwrapOr(0), turn))
    if turn % 3 == 0 { continue }
    seen.set(2, turn)
  }
}

fn nap(span: Duration) { clock.sleep(span).unwrapOr(()) }

fn tell(text: String) { println(text).unwrapOr(()) }
"#;

/// Every statement may use the cells `a` and `b`, and its own task's vector `v`.
#[rustfmt::skip]
const GRAMMAR: &Grammar = &[
    ('S', &[
        "churn($N, v)", "branch($R, v)", "nap($T)", "tell(\"$K {v}\")", "tell(\"{$C.lock(fn(it) { it })}\")",
        "$C.lock(fn(var it) { it.total = mix(it.total, $K)\nit.notes = \"{it.notes}$K\".slice(-30 + it.notes.length().max(30), 99) })",
        "$C.lock(fn(var it) { while it.total % 5_000 != 4_999 { it.total += 1 }\nit.total += $K })",
        "for turn in 0..<$R * 9 { $C.lock(fn(var it) { it.total = mix(it.total, turn) }) }",
        "tell(\"{clock.now()}\")",
        "tell(\"{[5, 3, 9, $K].sorted(fn(x, y) { branch($R, v) >= 0 && x < y })}\")",
        "tell(\"{clock.timeout($T, fn() { while true { churn(7, v)\nbranch(4, v) } })} {v}\")",
        "|",
        "$S\n$S", "$S\n$S\n$S",
        "tell(\"{clock.timeout($T, fn() {\n$S\n$S\n$K })} {v}\")",
        "tell(\"{clock.timeout($T, fn() { while true {\n$S\n} })} {v}\")",
        "a.lock(fn(var it) { it.total += 1\n$L\nit.total *= 2\nit.total %= 1_000 })",
        "scope s {\nlet one = s.spawn { $B }\nlet two = s.spawn { $B }\n$S\ntell(\"{two.await()} {one.await()}\")\n}",
        "scope s {\ns.spawn { $B }\ns.spawn { $B }\ns.spawn { $B }\n$S\n}",
        "scope s {\nlet one = s.spawn { $B }\nlet two = s.spawn { $E }\n$S\ntwo.cancel()\n$S\none.cancel()\n}",
        "for _once in 0..<1 { scope s {\ns.spawn { $E }\ns.spawn { $B }\n$S\nbreak\n} }",
        "if $C.lock(fn(it) { it.total }) % 23 == 7 { tell(\"{1 / (v.length() - 3)}\") }",
    ]),
    // What is done under the lock of `a`. Some of it can deadlock.
    ('L', &["churn($N, v)", "nap($T)", "b.lock(fn(var other) { other.total += it.total })", "tell(\"held\")"]),
    // The body of a task, and of one that goes on until it is cancelled.
    ('B', &["let v = Vector.of(0, 0, 0)\n$S\n$S\nv.toArray()"]),
    ('E', &[
        "let v = Vector.of(0, 0, 0)\nwhile true {\n$S\n}",
        "b.lock(fn(var it) { while true { it.total = mix(it.total, 1) } })",
        "let v = Vector.of(0, 0, 0)\nclock.every($T, fn() { churn($N, v)\ntell(\"{v}\") }).isOk()",
        "b.lock(fn(var it) { nap($T)\nit.total += a.lock(fn(other) { other.total }) % 9 })",
    ]),
    ('C', &["a", "b"]),
    ('K', &["1", "2", "3", "4", "5", "6", "7"]),
    ('N', &["3", "200", "1_500", "4_000"]),
    ('R', &["3", "9", "14"]),
    ('T', &["0ms", "20us", "100us", "300us", "1ms"]),
];

pub fn program(seed: u64) -> String {
    let form = "scope s {\ns.spawn { $B }\ns.spawn { $B }\n$S\n$S\n}";
    let body = expand(GRAMMAR, form, 4, &mut Rng::with_seed(seed), &|_| unreachable!());
    // A task may wait for a lock that an endless one holds. Without this timeout, a deadline ends that.
    format!(
        "{HELPERS}\n/// Runs.\nexport fn main() {{\nlet v = Vector.of(0, 0, 0)\n\
         let a = Shared(Pot(0, \"\"))\nlet b = Shared(Pot(0, \"\"))\n{}\n\
         tell(\"{{v}} {{a.lock(fn(it) {{ it }})}} {{b.lock(fn(it) {{ it }})}}\")\n}}\n",
        if seed.is_multiple_of(2) {
            body
        } else {
            format!("clock.timeout(20ms, fn() {{ {body} }}).isOk()")
        }
    )
}
