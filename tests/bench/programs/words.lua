local seed, parts = 1, {}
for i = 1, 50000 do
  seed = seed * 48271 % 2147483647
  parts[i] = "word" .. seed % (1 + seed % 2000)
end
local text = table.concat(parts, " ")
local total = 0
for _ = 1, 40 do
  local counts = {}
  for word in text:gmatch("%S+") do counts[word] = (counts[word] or 0) + 1 end
  for word, count in pairs(counts) do total = total + count * count + #word end
end
print(total)
