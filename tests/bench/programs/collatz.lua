-- `//` keeps Lua 5.4 in integers, but LuaJIT cannot parse it.
local source = [[
local longest, winner = 0, 0
for start = 1, 400000 do
  local n, steps = start, 0
  while n ~= 1 do
    if n % 2 == 0 then n = n // 2 else n = 3 * n + 1 end
    steps = steps + 1
  end
  if steps > longest then longest, winner = steps, start end
end
print(winner .. " " .. longest)
]]
load(jit and source:gsub("//", "/") or source)()
