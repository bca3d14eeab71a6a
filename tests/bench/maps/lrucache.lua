-- A cache that keeps its entries by key and by age.
local Rng = {}
Rng.__index = Rng
function Rng.new(seed) return setmetatable({ state = seed }, Rng) end
function Rng:below(n)
  self.state = self.state * 48271 % 2147483647
  return self.state % n
end

local Lru = {}
Lru.__index = Lru
function Lru.new(capacity)
  return setmetatable({ capacity = capacity, size = 0, tick = 0, entries = {}, byAge = {}, oldest = 0 }, Lru)
end
function Lru:get(key)
  local entry = self.entries[key]
  if not entry then return nil end
  self.byAge[entry.used] = nil
  self:touch(key, entry)
  return entry.value
end
function Lru:put(key, value)
  local entry = self.entries[key]
  if entry then self.byAge[entry.used] = nil
  elseif self.size >= self.capacity then self:evict()
  else self.size = self.size + 1 end
  entry = { value = value, used = 0 }
  self.entries[key] = entry
  self:touch(key, entry)
end
function Lru:touch(key, entry)
  self.tick = self.tick + 1
  entry.used = self.tick
  self.byAge[self.tick] = key
end
function Lru:evict()
  repeat self.oldest = self.oldest + 1 until self.byAge[self.oldest]
  self.entries[self.byAge[self.oldest]] = nil
  self.byAge[self.oldest] = nil
end

local rng, cache, hits, total = Rng.new(6), Lru.new(500), 0, 0
for i = 0, 300000 - 1 do
  local id = rng:below(4) == 0 and rng:below(5000) or rng:below(400)
  local key = "user:" .. id
  local value = cache:get(key)
  if value then
    hits = hits + 1
    total = (total + value) % 1000000007
  else
    cache:put(key, id + i)
  end
end
print(hits .. " " .. total)
