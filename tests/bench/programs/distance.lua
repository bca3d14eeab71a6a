local byte = string.byte

local function distance(a, b)
  local row, bytes, length = {}, { byte(b, 1, -1) }, #b
  for j = 1, length do row[j] = j end
  for i = 1, #a do
    local letter, diagonal, left = byte(a, i), i - 1, i
    for j = 1, length do
      local above = row[j]
      if above < left then left = above end
      left = left + 1
      if letter ~= bytes[j] then diagonal = diagonal + 1 end
      if diagonal < left then left = diagonal end
      diagonal = above
      row[j] = left
    end
  end
  return row[length]
end

local titles = {}
for n = 1, 110 do titles[n] = string.format("invoice %d for customer %d", n * n * 7919, n * 104729 % 9973) end
local total = 0
for i = 1, #titles do
  for j = 1, #titles do total = total + distance(titles[i], titles[j]) end
end
print(total)
