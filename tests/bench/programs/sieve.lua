local function leastFactors(limit)
  local least, total = {}, 0
  for n = 1, limit do least[n] = 0 end
  for n = 2, limit do
    if least[n] == 0 then
      for multiple = n, limit, n do
        if least[multiple] == 0 then least[multiple] = n end
      end
    end
    total = total + least[n]
  end
  return total
end

local total = 0
for round = 1, 100 do total = total + leastFactors(100000 + round) end
print(total)
