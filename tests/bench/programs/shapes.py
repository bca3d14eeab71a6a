from dataclasses import dataclass


@dataclass(slots=True)
class Square:
    side: int

    def area(self, scale: int) -> int:
        return self.side * self.side * scale


@dataclass(slots=True)
class Oblong:
    width: int
    height: int

    def area(self, scale: int) -> int:
        return self.width * self.height * scale


@dataclass(slots=True)
class Frame:
    outer: int
    inner: int

    def area(self, scale: int) -> int:
        return (self.outer * self.outer - self.inner * self.inner) * scale


def main() -> None:
    shapes = [(Square(n), Oblong(n, n + 1), Frame(n + 2, n))[n % 3] for n in range(1, 1_001)]
    total = 0
    for round in range(1, 15_001):
        for shape in shapes:
            total += shape.area(round % 4)
    print(total)


main()
