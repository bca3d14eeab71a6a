def least_factors(limit: int) -> int:
    least, total = [0] * (limit + 1), 0
    for n in range(2, limit + 1):
        if least[n] == 0:
            for multiple in range(n, limit + 1, n):
                if least[multiple] == 0:
                    least[multiple] = n
        total += least[n]
    return total


print(sum(least_factors(100_000 + round) for round in range(1, 101)))
