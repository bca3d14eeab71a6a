local function record(id)
  return { id = id, readings = { id % 7, id % 11, id % 13, id % 17 } }
end

local size, records = 500000, {}
for id = 0, size - 1 do records[id + 1] = record(id) end
local seed = 1
for id = 0, 1499999 do
  seed = seed * 48271 % 2147483647
  records[seed % size + 1] = record(id)
end
local total = 0
for i = 1, size do
  local entry = records[i]
  local readings = entry.readings
  total = total + entry.id
  for j = 1, #readings do total = total + readings[j] end
end
print(total)
