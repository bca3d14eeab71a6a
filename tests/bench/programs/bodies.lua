local sqrt = math.sqrt

local function advance(bodies, step)
  local count = #bodies
  for i = 1, count do
    local a = bodies[i]
    local x, y, z, vx, vy, vz, mass = a.x, a.y, a.z, a.vx, a.vy, a.vz, a.mass
    for j = i + 1, count do
      local b = bodies[j]
      local dx, dy, dz = x - b.x, y - b.y, z - b.z
      local squared = dx * dx + dy * dy + dz * dz + 0.01
      local pull = step / (squared * sqrt(squared))
      local onA, onB = b.mass * pull, mass * pull
      vx = vx - dx * onA
      vy = vy - dy * onA
      vz = vz - dz * onA
      b.vx = b.vx + dx * onB
      b.vy = b.vy + dy * onB
      b.vz = b.vz + dz * onB
    end
    a.vx, a.vy, a.vz = vx, vy, vz
    a.x, a.y, a.z = x + step * vx, y + step * vy, z + step * vz
  end
end

local bodies = {}
for i = 1, 10 do
  bodies[i] = { x = i + 0.0, y = i % 3 + 0.0, z = i % 4 + 0.0, vx = 0.0, vy = 0.1 * i, vz = 0.0, mass = 1.0 / i }
end
for _ = 1, 80000 do advance(bodies, 0.0001) end
local total = 0.0
for _, body in ipairs(bodies) do total = total + (body.x + body.y + body.z) end
print(string.format("%.3f", total))
