-- The game of life on a set of points.
local Rng = {}
Rng.__index = Rng
function Rng.new(seed) return setmetatable({ state = seed }, Rng) end
function Rng:below(n)
  self.state = self.state * 48271 % 2147483647
  return self.state % n
end

local function key(x, y) return x .. "," .. y end

local function step(alive)
  local counts = {}
  for _, cell in pairs(alive) do
    for dx = -1, 1 do
      for dy = -1, 1 do
        if dx ~= 0 or dy ~= 0 then
          local x, y = cell.x + dx, cell.y + dy
          local k = key(x, y)
          local c = counts[k]
          if c then c.n = c.n + 1 else counts[k] = { x = x, y = y, n = 1 } end
        end
      end
    end
  end
  local nextGen = {}
  for k, c in pairs(counts) do
    if c.n == 3 or (c.n == 2 and alive[k]) then nextGen[k] = c end
  end
  return nextGen
end

local rng, alive = Rng.new(8), {}
for _ = 1, 1800 do
  local x, y = rng:below(64), rng:below(64)
  alive[key(x, y)] = { x = x, y = y }
end
for _ = 1, 250 do alive = step(alive) end
local count, sum = 0, 0
for _, p in pairs(alive) do
  count = count + 1
  sum = sum + p.x * 131 + p.y
end
print(count .. " " .. sum)
