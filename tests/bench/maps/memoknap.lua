-- A knapsack, memoised under a pair of numbers.
local Rng = {}
Rng.__index = Rng
function Rng.new(seed) return setmetatable({ state = seed }, Rng) end
function Rng:below(n)
  self.state = self.state * 48271 % 2147483647
  return self.state % n
end

local function solve(items, capacity)
  local memo, count = {}, 0
  local function best(index, room)
    local item = items[index]
    if not item then return 0 end
    local key = index .. "," .. room
    if memo[key] then return memo[key] end
    local result = best(index + 1, room)
    if item.weight <= room then
      result = math.max(result, item.value + best(index + 1, room - item.weight))
    end
    memo[key] = result
    count = count + 1
    return result
  end
  local result = best(1, capacity)
  return result, count
end

local rng, total, states = Rng.new(7), 0, 0
for _ = 1, 90 do
  local items = {}
  for i = 1, 50 do items[i] = { weight = rng:below(40) + 1, value = rng:below(100) + 1 } end
  local value, count = solve(items, 400)
  total = (total * 31 + value) % 1000000007
  states = states + count
end
print(states .. " " .. total)
