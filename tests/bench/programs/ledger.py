def parse(line: str) -> tuple[str, int, int]:
    account, quantity, price = line.split(",")
    return account, int(quantity), int(price)


def main() -> None:
    text = "\n".join(
        f"{'refund' if n % 3 == 0 else 'sale'}-{n % 97}, {n % 13}, {n * 31 % 1_000}" for n in range(1, 5_001)
    )
    total = 0
    for _ in range(100):
        refunds: list[str] = []
        for line in text.split("\n"):
            account, quantity, price = parse(line)
            total += quantity * price
            if account.startswith("refund"):
                refunds += account.upper(), ";"
        total += len("".join(refunds))
    print(total)


main()
