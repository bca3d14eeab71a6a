PUSH, LOAD, STORE, ADD, MULTIPLY, MODULO, LESS, JUMP_IF, HALT = range(9)


def run(program: list[tuple[int, int]]) -> int:
    stack, cells, at = [], [0, 0], 0
    while True:
        kind, operand = program[at]
        at += 1
        if kind == PUSH:
            stack.append(operand)
        elif kind == LOAD:
            stack.append(cells[operand])
        elif kind == STORE:
            cells[operand] = stack.pop()
        elif kind == ADD:
            stack.append(stack.pop() + stack.pop())
        elif kind == MULTIPLY:
            stack.append(stack.pop() * stack.pop())
        elif kind == MODULO:
            divisor = stack.pop()
            stack.append(stack.pop() % divisor)
        elif kind == LESS:
            stack.append(1 if stack.pop() > stack.pop() else 0)
        elif kind == JUMP_IF:
            if stack.pop() != 0:
                at = operand
        else:
            return cells[1]


print(run([
    (LOAD, 1), (PUSH, 31), (MULTIPLY, 0), (LOAD, 0), (ADD, 0), (PUSH, 1_000_003), (MODULO, 0),
    (STORE, 1), (LOAD, 0), (PUSH, 1), (ADD, 0), (STORE, 0), (LOAD, 0), (PUSH, 1_200_000),
    (LESS, 0), (JUMP_IF, 0), (HALT, 0),
]))
