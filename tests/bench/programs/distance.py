def distance(a: str, b: str) -> int:
    row = list(range(1, len(b) + 1))
    for i, letter in enumerate(a):
        diagonal, left = i, i + 1
        for j, other in enumerate(b):
            above = row[j]
            left = (above if above < left else left) + 1
            if letter != other:
                diagonal += 1
            if diagonal < left:
                left = diagonal
            diagonal = above
            row[j] = left
    return row[-1]


titles = [f"invoice {n * n * 7_919} for customer {n * 104_729 % 9_973}" for n in range(1, 111)]
print(sum(distance(a, b) for a in titles for b in titles))
