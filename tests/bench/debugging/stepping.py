"""The same as stepping.cove."""

import sys


def descend(elements: int, depth: int) -> None:
    if depth > 0:
        descend(elements, depth - 1)
    else:
        work([7] * elements)


def work(values: list[int]) -> None:
    total = 0
    for turn in range(1000):
        total += turn + len(values)  # stop here


sys.setrecursionlimit(100_000)
descend(int(sys.argv[1]), int(sys.argv[2]))
