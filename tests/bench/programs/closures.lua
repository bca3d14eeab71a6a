local function map(items, transform)
  local results = {}
  for i = 1, #items do results[i] = transform(items[i]) end
  return results
end

local function filter(items, keep)
  local kept, count = {}, 0
  for i = 1, #items do
    local item = items[i]
    if keep(item) then
      count = count + 1
      kept[count] = item
    end
  end
  return kept
end

local function fold(items, total, step)
  for i = 1, #items do total = step(total, items[i]) end
  return total
end

local seed, numbers = 1, {}
for i = 1, 2000 do
  seed = seed * 48271 % 2147483647
  numbers[i] = seed % 100000
end
local total = 0
for round = 1, 600 do
  local kept = filter(map(numbers, function(n) return n * round % 10007 end), function(n) return n % 3 == 0 end)
  table.sort(kept, function(a, b) return a > b end)
  total = total + fold(kept, 0, function(hash, n) return (hash * 31 + n) % 1000003 end)
end
print(total)
