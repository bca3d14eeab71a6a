-- A Markov model, as a map of maps.
local Rng = {}
Rng.__index = Rng
function Rng.new(seed) return setmetatable({ state = seed }, Rng) end
function Rng:below(n)
  self.state = self.state * 48271 % 2147483647
  return self.state % n
end

local function makeText(rng, count)
  local syllables = { "ka", "lo", "mi", "ren", "tu", "sha", "vo", "ne" }
  local words = {}
  for i = 1, count do
    local rank = rng:below(rng:below(64) + 1)
    words[i] = syllables[math.floor(rank / 8) + 1] .. syllables[rank % 8 + 1]
  end
  return table.concat(words, " ")
end

local function train(words)
  local model = {}
  for i = 3, #words do
    local prefix, word = words[i - 2] .. " " .. words[i - 1], words[i]
    local counts = model[prefix] or {}
    counts[word] = (counts[word] or 0) + 1
    model[prefix] = counts
  end
  return model
end

local function choose(model, prefix, rng)
  local counts = model[prefix]
  if not counts then return nil end
  local options, sum = {}, 0
  for word, n in pairs(counts) do
    options[#options + 1] = word
    sum = sum + n
  end
  table.sort(options)
  local roll = rng:below(sum)
  for _, word in ipairs(options) do
    roll = roll - counts[word]
    if roll < 0 then return word end
  end
end

local rng, words = Rng.new(13), {}
for w in makeText(rng, 600000):gmatch("%S+") do words[#words + 1] = w end
local model = train(words)
local first, second, total, size = "kaka", "kalo", 0, 0
for _ = 1, 10000 do
  local word = choose(model, first .. " " .. second, rng) or "kaka"
  total = (total * 31 + #word + word:byte(1)) % 1000000007
  first, second = second, word
end
for _ in pairs(model) do size = size + 1 end
print(size .. " " .. total)
