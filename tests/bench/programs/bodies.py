from math import sqrt


class Body:
    __slots__ = ("x", "y", "z", "vx", "vy", "vz", "mass")

    def __init__(self, *values: float) -> None:
        self.x, self.y, self.z, self.vx, self.vy, self.vz, self.mass = values


def advance(bodies: list[Body], step: float) -> None:
    for i, a in enumerate(bodies):
        x, y, z, vx, vy, vz, mass = a.x, a.y, a.z, a.vx, a.vy, a.vz, a.mass
        for b in bodies[i + 1 :]:
            dx, dy, dz = x - b.x, y - b.y, z - b.z
            squared = dx * dx + dy * dy + dz * dz + 0.01
            pull = step / (squared * sqrt(squared))
            on_a, on_b = b.mass * pull, mass * pull
            vx -= dx * on_a
            vy -= dy * on_a
            vz -= dz * on_a
            b.vx += dx * on_b
            b.vy += dy * on_b
            b.vz += dz * on_b
        a.vx, a.vy, a.vz = vx, vy, vz
        a.x, a.y, a.z = x + step * vx, y + step * vy, z + step * vz


bodies = [Body(float(i), float(i % 3), float(i % 4), 0.0, 0.1 * i, 0.0, 1.0 / i) for i in range(1, 11)]
for _ in range(80_000):
    advance(bodies, 0.0001)
print(f"{sum(body.x + body.y + body.z for body in bodies):.3f}")
