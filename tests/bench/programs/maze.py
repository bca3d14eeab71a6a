from collections import deque

MOVES = ((1, 0), (0, 1), (-1, 0), (0, -1))


def explore(size: int, walls: list[bool], start_x: int, start_y: int) -> int:
    distances = [-1] * (size * size)
    distances[start_y * size + start_x] = 0
    queue, total = deque([(start_x, start_y)]), 0
    while queue:
        here_x, here_y = queue.popleft()
        distance = distances[here_y * size + here_x]
        total += distance
        for dx, dy in MOVES:
            x, y = here_x + dx, here_y + dy
            if 0 <= x < size and 0 <= y < size:
                index = y * size + x
                if not walls[index] and distances[index] < 0:
                    distances[index] = distance + 1
                    queue.append((x, y))
    return total


seed, walls = 1, []
for _ in range(200 * 200):
    seed = seed * 48_271 % 2_147_483_647
    walls.append(seed % 4 == 0)
print(sum(explore(200, walls, n * 3, n * 2) for n in range(60)))
