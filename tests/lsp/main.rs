//! `cove lsp`, as an editor talks to it.

mod client;
mod completion;
mod examples;
mod names;
mod packages;
mod problems;
mod protocol;
#[path = "../support/mod.rs"]
mod support;

const MAIN: &str = "main.cove";

/// Has each kind of name.
const SHAPES: &str = r#"use console.println
use std.json

/// Something with an area.
trait Shape {
  /// In square units.
  fn area(self, scale: Int) -> Int
}

/// A width and a height.
struct Size {
  /// Across.
  wide: Int
  high: Int
}

impl Size {
  fn square(side: Int) -> Size { Size(wide: side, high: side) }
  fn grow(var self, by: Int = 1, twice: Bool = false) { self.wide += by }
}

impl Shape for Size {
  fn area(self, scale: Int) -> Int { self.wide * self.high * scale }
}

enum Slot<T> { Empty, Holds(T) }

impl Slot<T> {
  fn or(self, other: T) -> T {
    match self {
      Slot.Holds(held) => held
      Empty => other
    }
  }
}

type Sizes = Array<Size>

fn total<S: Shape>(shapes: Array<S>) -> Int {
  shapes.fold(0, fn(sum, shape) { sum + shape.area(scale: 1) })
}

fn main() -> Result<Unit, Error> {
  var size = Size.square(side: 2)
  size.grow(by: 3)
  let all: Sizes = [(size), Slot.Empty.or(size)]
  fn countDown(from: Int) -> Int { if from == 0 { 0 } else { countDown(from - 1) } }
  var seen = Vector.of()
  seen.push(json.parse("1"))
  println("{total(all)} {size.area(scale: countDown(from: 2))}")
}
"#;
