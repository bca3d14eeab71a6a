-- A topological sort over maps with string keys.
local Rng = {}
Rng.__index = Rng
function Rng.new(seed) return setmetatable({ state = seed }, Rng) end
function Rng:below(n)
  self.state = self.state * 48271 % 2147483647
  return self.state % n
end

local function makeGraph(rng, n)
  local graph = {}
  for i = 0, n - 1 do
    local deps = {}
    if i > 0 then
      for k = 1, rng:below(7) do deps[k] = "pkg-" .. rng:below(i) end
    end
    graph["pkg-" .. i] = deps
  end
  return graph
end

local function buildOrder(graph)
  local names = {}
  for name in pairs(graph) do names[#names + 1] = name end
  table.sort(names)
  local waiting, dependents, order = {}, {}, {}
  for _, name in ipairs(names) do
    waiting[name] = #graph[name]
    if waiting[name] == 0 then order[#order + 1] = name end
    for _, dep in ipairs(graph[name]) do
      dependents[dep] = dependents[dep] or {}
      table.insert(dependents[dep], name)
    end
  end
  local head = 1
  while head <= #order do
    for _, user in ipairs(dependents[order[head]] or {}) do
      waiting[user] = waiting[user] - 1
      if waiting[user] == 0 then order[#order + 1] = user end
    end
    head = head + 1
  end
  if #order < #names then return nil, "dependency cycle" end
  return order
end

local rng, total = Rng.new(5), 0
for _ = 1, 120 do
  local graph, depths = makeGraph(rng, 2000), {}
  for _, name in ipairs(assert(buildOrder(graph))) do
    local depth = 0
    for _, dep in ipairs(graph[name]) do depth = math.max(depth, depths[dep] + 1) end
    depths[name] = depth
    total = (total * 31 + depth + #name) % 1000000007
  end
end
print(total)
