local DX, DY = { 1, 0, -1, 0 }, { 0, 1, 0, -1 }

local function explore(size, walls, startX, startY)
  local distances, xs, ys = {}, { startX }, { startY }
  for i = 1, size * size do distances[i] = -1 end
  distances[startY * size + startX + 1] = 0
  local head, tail, total = 1, 1, 0
  while head <= tail do
    local hereX, hereY = xs[head], ys[head]
    head = head + 1
    local distance = distances[hereY * size + hereX + 1]
    total = total + distance
    for step = 1, 4 do
      local x, y = hereX + DX[step], hereY + DY[step]
      if x >= 0 and y >= 0 and x < size and y < size then
        local index = y * size + x + 1
        if not walls[index] and distances[index] < 0 then
          distances[index] = distance + 1
          tail = tail + 1
          xs[tail], ys[tail] = x, y
        end
      end
    end
  end
  return total
end

local seed, walls = 1, {}
for cell = 1, 200 * 200 do
  seed = seed * 48271 % 2147483647
  walls[cell] = seed % 4 == 0
end
local total = 0
for n = 0, 59 do total = total + explore(200, walls, n * 3, n * 2) end
print(total)
