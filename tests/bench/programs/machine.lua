local PUSH, LOAD, STORE, ADD, MULTIPLY, MODULO, LESS, JUMP_IF, HALT = 1, 2, 3, 4, 5, 6, 7, 8, 9

local function run(program)
  local stack, top, cells, at = {}, 0, { [0] = 0, 0 }, 1
  local function take()
    if top == 0 then error("the stack is empty") end
    top = top - 1
    return stack[top + 1]
  end
  while true do
    local op = program[at]
    local kind, value = op[1], nil
    at = at + 1
    if kind == PUSH then value = op[2]
    elseif kind == LOAD then value = cells[op[2]]
    elseif kind == STORE then cells[op[2]] = take()
    elseif kind == ADD then value = take() + take()
    elseif kind == MULTIPLY then value = take() * take()
    elseif kind == MODULO then
      local divisor = take()
      value = take() % divisor
    elseif kind == LESS then value = take() > take() and 1 or 0
    elseif kind == JUMP_IF then
      if take() ~= 0 then at = op[2] + 1 end
    else return cells[1] end
    if value then
      top = top + 1
      stack[top] = value
    end
  end
end

print(run({
  { LOAD, 1 }, { PUSH, 31 }, { MULTIPLY }, { LOAD, 0 }, { ADD }, { PUSH, 1000003 }, { MODULO },
  { STORE, 1 }, { LOAD, 0 }, { PUSH, 1 }, { ADD }, { STORE, 0 }, { LOAD, 0 }, { PUSH, 1200000 },
  { LESS }, { JUMP_IF, 0 }, { HALT },
}))
