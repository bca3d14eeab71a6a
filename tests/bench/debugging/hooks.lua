-- loop.cove, under the cheapest hook that a Lua programmer could write for the same job.
local function main()
  local total = 0
  local turn = 0
  while turn < 5000000 do
    total = total + turn % 7
    turn = turn + 1
  end
  return total
end

local getlocal, last = debug.getlocal, 0
local hooks = {
  breakpoint = function(_, line)
    if line == 6 then
      local _, turn = getlocal(2, 2)
      if turn < 0 then error("stop") end
    end
  end,
  -- It even knows which line follows the write.
  watchpoint = function(_, line)
    if line == 7 then
      local _, total = getlocal(2, 1)
      if total ~= last and total < 0 then error("stop") end
      last = total
    end
  end,
}

if hooks[arg[1]] then debug.sethook(hooks[arg[1]], "l") end
local total = main()
debug.sethook()
print(total)
