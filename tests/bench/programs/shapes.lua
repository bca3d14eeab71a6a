local function class()
  local methods = {}
  methods.__index = methods
  return methods
end

local Square, Oblong, Frame = class(), class(), class()

function Square:area(scale)
  local side = self.side
  return side * side * scale
end

function Oblong:area(scale) return self.width * self.height * scale end

function Frame:area(scale)
  local outer, inner = self.outer, self.inner
  return (outer * outer - inner * inner) * scale
end

local shapes = {}
for n = 1, 1000 do
  if n % 3 == 0 then shapes[n] = setmetatable({ side = n }, Square)
  elseif n % 3 == 1 then shapes[n] = setmetatable({ width = n, height = n + 1 }, Oblong)
  else shapes[n] = setmetatable({ outer = n + 2, inner = n }, Frame) end
end
local total = 0
for round = 1, 15000 do
  for i = 1, #shapes do total = total + shapes[i]:area(round % 4) end
end
print(total)
