local function grow(depth)
  if depth == 0 then return false end
  return { grow(depth - 1), grow(depth - 1) }
end

local function count(tree)
  if not tree then return 1 end
  return 1 + count(tree[1]) + count(tree[2])
end

local total = 0
for round = 1, 600 do total = total + count(grow(10 + round % 5)) end
print(total)
