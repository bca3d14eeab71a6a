def escapes(cx: float, cy: float) -> bool:
    x = y = 0.0
    for _ in range(100):
        xx, yy = x * x, y * y
        if xx + yy > 4.0:
            return True
        y = 2.0 * x * y + cy
        x = xx - yy + cx
    return False


def main() -> None:
    size, inside = 900, 0
    for row in range(size):
        cy = 2.0 * row / size - 1.0
        for column in range(size):
            if not escapes(2.0 * column / size - 1.5, cy):
                inside += 1
    print(inside)


main()
