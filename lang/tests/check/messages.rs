//! What errors say. Each snapshot holds the source too.

use crate::Fixture;

fn report(text: &str) -> String {
    let fixture = Fixture::new(text);
    format!("{}\n\n{}", text.trim(), fixture.show(&fixture.diagnostics))
}

#[test]
fn near_names() {
    insta::assert_snapshot!(report(
        r#"
struct Order { total: Int }
enum Suit { Hearts, Spades }
fn area(width: Int, height: Int) -> Int { width * hieght }
fn main(order: Order, other: Ordre) {
  order.totl
  [1].lenght()
  Vector.off(1)
  Suit.Heart
  Spades
  area(width: 1, heigth: 2)
  println("hi")
  clock.now()
}"#
    ));
}

#[test]
fn what_was_expected() {
    insta::assert_snapshot!(report(
        r#"
fn half(x: Float) -> Float { x / 2 }
fn first(items: Array<Int>) -> Int { items.get(0) }
fn parse(text: String) -> Int { Int.parse(text)? }
fn join<T>(a: String, b: T) -> String { a + b.name() }
fn main() {
  let count = 0
  count += 1
  var seen = Vector.of()
  seen.push(1)
  seen.push("two")
  first(seen)
  var never = Map.of()
  let kind = if count > 0 { "some" } else { 0 }
  half()
  "a" + "b"
}"#
    ));
}

#[test]
fn errors_of_resolution_hide_those_of_types() {
    insta::assert_snapshot!(report(
        r#"
enum Suit { Hearts, Spades, Clubs }
fn name(suit: Suit) -> Int { match suit { Hearts => "hearts" } }"#
    ));
}

#[test]
fn freezing() {
    insta::assert_snapshot!(report(
        r#"
fn main() {
  var items = Vector.of(1)
  let alias = items
  items.freeze()
  items.push(2)
}"#
    ));
}
