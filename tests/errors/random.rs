//! Seeded random programs that make many equal errors, and send one of them on a long way out.
//!
//! No program looks into an error, so it takes the same way whatever its errors hold.

use fastrand::Rng;

const FUNCTIONS: usize = 3;

/// Stands for the text of an error. No line has two.
const TEXT: &str = "TEXT";

const PRELUDE: &str = "use clock
type R = Result<Int, Error>
struct Pair { first: R, second: R }
struct Outer { count: Int, pair: Pair }
enum Slot { Empty, Full(Int, R) }
trait Source { fn give(self) -> R }
impl Source for Pair { fn give(self) -> R { self.second } }
impl Outer { fn store(var self, r: R) { self.pair.second = r } }
fn run(body: fn() -> R) -> R { body() }
fn pick<T>(first: Bool, a: T, b: T) -> T { if first { a } else { b } }
fn put(var place: R, r: R) { place = r }
fn raise(e: Error) -> R { Err(e) }
fn descend(n: Int, r: R) -> R { if n == 0 { r } else { Ok(descend(n - 1, r)? + 1) } }
async fn later(r: R) -> R { r }
";

/// Expressions that give one of their `$`s, each of which is an `Err`. `?1` is a random `Bool`.
const PROVABLE: &[&str] = &[
    "run(fn() { Ok(($)? + 1) })",
    "run(fn() { if ?1 { return $ }\n$ })",
    "pick(?1, $, $)",
    "descend(3, $)",
    "(if ?1 { $ } else if ?1 { $ } else { $ })",
    "({ let a = $\nlet b = $\npick(?1, a, b) })",
    "({ var a = $\nlet b = a\na = $\nif ?1 { a } else { b } })",
    "({ var a = $\nfor i in 0..<3 { let b = $\nif i == 1 { a = b } }\na })",
    "({ var a = $\nput(var a, $)\na })",
    "({ var o = Outer(0, Pair($, $))\no.store($)\no.count += 1\npick(?1, o.pair.first, o.pair.second) })",
    "({ var p = Pair($, $)\np = Pair(p.second, p.first)\np.first })",
    "({ let s: dyn Source = Pair($, $)\ns.give() })",
    "(match Slot.Full(1, $) { Full(_, r) => r, Empty => Ok(0) })",
    "(match Some($) { Some(Err(e)) => raise(e), _ => Ok(0) })",
    "({ let r: R = match $ { Ok(n) => Ok(n), Err(e) => Err(e) }\nr })",
    "({ var last = Error(\"none\")\nfor r in 0..<2 { match $ { Err(e) => last = e, Ok(_) => () } }\nraise(last) })",
    "$.mapError(fn(e) { e })",
    "$.mapError(fn(e) { Error(\"while reading: {e}\") })",
    "({ let a = $\nlet b = $\nlet f = fn() { run(fn() { pick(?1, a, b) }) }\nf() })",
    "later($).await()",
    "run(fn() { scope s { let a = s.spawn { $ }\nlet b = s.spawn { $ }\nlet r = pick(?1, await a, await b)\nr } })",
    "run(fn() { let r = $\nscope s { let tasks = [s.spawn { r }, s.spawn { $ }]\nfor t in tasks { (await t)? } }\nOk(0) })",
    "run(fn() { scope s { let a = s.spawn { $ }\ns.spawn { $ }\ns.spawn { $ }\nif ?1 { let _r = await a } }\nOk(0) })",
    "run(fn() { clock.timeout(1h, fn() { $ })? })",
    "({ let cell = Shared($)\nlet r = $\nif ?1 { cell.lock(fn(var held) { held = r }) }\ncell.lock(fn(held) { held }) })",
    "run(fn() { for r in [Ok(1), $, $] { r? }\nOk(0) })",
    "run(fn() { var v = Vector.of<R>()\nv.push($)\nv.push($)\nif ?1 { v.pop()\nv.push($) }\nvar last: R = Ok(0)\nfor r in v { last = r }\nlast })",
    "({ var v = Vector.of<Error>()\nfor r in [$, $] { match r { Err(e) => v.push(e), Ok(_) => () } }\nvar out: R = Ok(0)\nfor e in v.freeze() { out = Err(e)\nif ?1 { break } }\nout })",
    "(match [Ok(1), $].get(1) { Some(r) => r, None => Ok(0) })",
    "[1, 2].fold($, fn(r, n) { if n == 1 && ?1 { $ } else { r } })",
];

/// The same, by ways that the events do not prove.
const UNPROVABLE: &[&str] = &[
    "[$, $].get(if ?1 { 0 } else { 1 }).unwrapOr(Ok(0))",
    "run(fn() { var v = Vector.of<R>()\nv.push($)\nv.push($)\nif ?1 { let _r = v.remove(0) } else { let _r = v.set(0, $) }\nfor r in v { r? }\nOk(0) })",
    "(match [$, $].get(if ?1 { 0 } else { 1 }) { Some(r) => r, None => Ok(0) })",
    "(match Map.of<Int, R>().inserted(1, $).get(1) { Some(Err(e)) => raise(e), _ => Ok(0) })",
    "Map.of<Int, R>().inserted(1, $).inserted(2, $).get(2).unwrapOr(Ok(0))",
    "[1, 2].map(fn(n) { if n == 1 { $ } else { $ } }).get(0).unwrapOr(Ok(0))",
    "({ var a = $\npick(?1, { put(var a, $)\n$ }, a) })",
];

pub struct Program {
    text: String,
    /// Whether the trace has no excuse for doubt.
    pub is_provable: bool,
    rng: Rng,
}

impl Program {
    pub fn new(seed: u64) -> Program {
        let mut rng = Rng::with_seed(seed);
        let mut program = Program { text: PRELUDE.into(), is_provable: rng.bool(), rng };
        for number in 0..FUNCTIONS {
            let body = program.result(number, 2);
            program.text += &format!("fn f{number}() -> R {{\n{body}\n}}\n");
        }
        let body = program.result(FUNCTIONS, 3);
        program.text += &format!("fn main() -> Result<Unit, Error> {{\n({body})?\nOk(())\n}}\n");
        program
    }

    /// Each error is one of two, and most are the same one.
    pub fn with_plain_errors(&self) -> String {
        self.with_errors(|line| if line % 7 == 0 { "rare".into() } else { "bad".into() })
    }

    /// Each error holds the number of the line that makes it, and no other digit.
    pub fn with_marked_errors(&self) -> String {
        self.with_errors(|line| format!("at {line}"))
    }

    fn with_errors(&self, text: impl Fn(usize) -> String) -> String {
        let lines = self.text.lines().zip(1..);
        lines.map(|(line, number)| line.replace(TEXT, &text(number)) + "\n").collect()
    }

    /// An expression of type `R`, which may call the first `functions`.
    fn result(&mut self, functions: usize, depth: usize) -> String {
        let form = match self.rng.usize(0..if depth == 0 { 3 } else { 16 }) {
            0 if functions > 0 => return format!("f{}()", self.rng.usize(..functions)),
            0 | 1 => "({ let r: R = Err(Error(\"TEXT\"))\nr })",
            2 => "({ let r = Int.parse(\"TEXT\")\nr })",
            3..6 if !self.is_provable => self.rng.choice(UNPROVABLE).unwrap(),
            _ => self.rng.choice(PROVABLE).unwrap(),
        };
        let mut text = String::new();
        for (index, piece) in form.split('$').enumerate() {
            if index > 0 {
                text += &self.result(functions, depth - 1);
            }
            text += piece;
        }
        while text.contains("?1") {
            text = text.replacen("?1", if self.rng.bool() { "true" } else { "false" }, 1);
        }
        text
    }
}
