def row(number: int) -> str:
    line = f"row {number}:"
    for column in range(1, 9):
        line += f" {number * column % 1_000}"
    return line


print(sum(len("\n".join([row(page * n) for n in range(1, 1_001)])) for page in range(1, 301)))
