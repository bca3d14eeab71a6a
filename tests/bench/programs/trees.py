Tree = tuple["Tree", "Tree"] | None


def grow(depth: int) -> Tree:
    return None if depth == 0 else (grow(depth - 1), grow(depth - 1))


def count(tree: Tree) -> int:
    return 1 if tree is None else 1 + count(tree[0]) + count(tree[1])


print(sum(count(grow(10 + round % 5)) for round in range(1, 601)))
