local byteAt = string.byte
local NAME, NUMBER, SYMBOL, END = 1, 2, 3, 4

local function next(cursor)
  local text, at = cursor.text, cursor.at
  local byte = byteAt(text, at) or 0
  while byte == 32 or byte == 10 or byte == 9 do
    at = at + 1
    byte = byteAt(text, at) or 0
  end
  local token = SYMBOL
  if byte == 0 then
    token = END
  elseif byte >= 48 and byte <= 57 then
    token = NUMBER
    repeat
      at = at + 1
      byte = byteAt(text, at) or 0
    until byte < 48 or byte > 57
  elseif byte >= 97 and byte <= 122 or byte >= 65 and byte <= 90 or byte == 95 then
    token = NAME
    repeat
      at = at + 1
      byte = byteAt(text, at) or 0
    until not (byte >= 97 and byte <= 122 or byte >= 65 and byte <= 90 or byte == 95 or byte >= 48 and byte <= 57)
  else
    at = at + 1
  end
  cursor.at = at
  return token
end

local lines = {}
for n = 1, 2000 do lines[n] = string.format("let total_%d = (Price%d + %d) * rate;", n, n % 7, n * 37) end
local text = table.concat(lines, "\n")
local names, numbers, symbols = 0, 0, 0
for _ = 1, 100 do
  local cursor = { text = text, at = 1 }
  while true do
    local token = next(cursor)
    if token == NAME then names = names + 1
    elseif token == NUMBER then numbers = numbers + 1
    elseif token == SYMBOL then symbols = symbols + 1
    else break end
  end
end
print(names .. " " .. numbers .. " " .. symbols)
