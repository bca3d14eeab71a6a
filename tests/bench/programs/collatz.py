def main() -> None:
    longest = winner = 0
    for start in range(1, 400_001):
        n, steps = start, 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        if steps > longest:
            longest, winner = steps, start
    print(winner, longest)


main()
