def record(id: int) -> tuple[int, tuple[int, ...]]:
    return id, (id % 7, id % 11, id % 13, id % 17)


def main() -> None:
    size = 500_000
    records = [record(id) for id in range(size)]
    seed = 1
    for id in range(1_500_000):
        seed = seed * 48_271 % 2_147_483_647
        records[seed % size] = record(id)
    print(sum(id + sum(readings) for id, readings in records))


main()
