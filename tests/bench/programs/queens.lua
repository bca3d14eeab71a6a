local function place(row, size, columns, rising, falling)
  if row == size then return 1 end
  local found = 0
  for column = 1, size do
    local up, down = row + column, row - column + size + 1
    if columns[column] and rising[up] and falling[down] then
      columns[column], rising[up], falling[down] = false, false, false
      found = found + place(row + 1, size, columns, rising, falling)
      columns[column], rising[up], falling[down] = true, true, true
    end
  end
  return found
end

local size, columns, rising, falling = 12, {}, {}, {}
for i = 1, 2 * size do columns[i], rising[i], falling[i] = true, true, true end
print(place(0, size, columns, rising, falling))
