local match, sub, upper = string.match, string.sub, string.upper

local function parse(line)
  local account, quantity, price = match(line, "^([^,]*),([^,]*),([^,]*)$")
  if not account then error("expected three fields in `" .. line .. "`") end
  return { account = account, quantity = assert(tonumber(quantity)), price = assert(tonumber(price)) }
end

local lines = {}
for n = 1, 5000 do
  lines[n] = string.format("%s-%d, %d, %d", n % 3 == 0 and "refund" or "sale", n % 97, n % 13, n * 31 % 1000)
end
local text, total = table.concat(lines, "\n"), 0
for _ = 1, 100 do
  local refunds, count = {}, 0
  for line in text:gmatch("[^\n]+") do
    local entry = parse(line)
    total = total + entry.quantity * entry.price
    if sub(entry.account, 1, 6) == "refund" then
      refunds[count + 1], refunds[count + 2] = upper(entry.account), ";"
      count = count + 2
    end
  end
  total = total + #table.concat(refunds)
end
print(total)
