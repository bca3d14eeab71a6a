import re

TOKEN = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)|([0-9]+)|([^ \n\t])")


def main() -> None:
    text = "\n".join(f"let total_{n} = (Price{n % 7} + {n * 37}) * rate;" for n in range(1, 2_001))
    counts = [0] * 4
    for _ in range(100):
        for token in TOKEN.finditer(text):
            counts[token.lastindex] += 1  # type: ignore[index]  # Each alternative is a group.
    print(*counts[1:])


main()
