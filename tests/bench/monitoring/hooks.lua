-- The work of `work.cove` under the hook that the argument names. Prints its answer and the count of events.
local function fib(n)
  if n < 2 then
    return n
  end
  return fib(n - 1) + fib(n - 2)
end

local count, lines = 0, {}
for line = 1, 100 do lines[line] = 0 end
local function tally() count = count + 1 end

if arg[1] == "instructions" then debug.sethook(tally, "", 1) end
if arg[1] == "calls" then debug.sethook(tally, "c") end
if arg[1] == "lines" then debug.sethook(function(_, line) lines[line] = lines[line] + 1 end, "l") end
local total = 0
for n = 1, 30 do
  total = total + fib(n)
end
debug.sethook()

for _, hits in ipairs(lines) do count = count + hits end
print(total, count)
