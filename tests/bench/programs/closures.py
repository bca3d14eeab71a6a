from functools import reduce

seed, numbers = 1, []
for _ in range(2_000):
    seed = seed * 48_271 % 2_147_483_647
    numbers.append(seed % 100_000)
total = 0
for round in range(1, 601):
    kept = filter(lambda n: n % 3 == 0, map(lambda n: n * round % 10_007, numbers))
    total += reduce(lambda hash, n: (hash * 31 + n) % 1_000_003, sorted(kept, reverse=True), 0)
print(total)
