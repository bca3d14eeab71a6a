def place(row: int, size: int, columns: list[bool], rising: list[bool], falling: list[bool]) -> int:
    if row == size:
        return 1
    found = 0
    for column in range(size):
        up, down = row + column, row - column + size
        if columns[column] and rising[up] and falling[down]:
            columns[column] = rising[up] = falling[down] = False
            found += place(row + 1, size, columns, rising, falling)
            columns[column] = rising[up] = falling[down] = True
    return found


print(place(0, 12, [True] * 12, [True] * 24, [True] * 24))
