local function escapes(cx, cy)
  local x, y = 0.0, 0.0
  for _ = 1, 100 do
    local xx, yy = x * x, y * y
    if xx + yy > 4.0 then return true end
    y = 2.0 * x * y + cy
    x = xx - yy + cx
  end
  return false
end

local size, inside = 900, 0
for row = 0, size - 1 do
  local cy = 2.0 * row / size - 1.0
  for column = 0, size - 1 do
    if not escapes(2.0 * column / size - 1.5, cy) then inside = inside + 1 end
  end
end
print(inside)
