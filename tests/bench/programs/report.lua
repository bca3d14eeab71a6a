local function row(number)
  local line = "row " .. number .. ":"
  for column = 1, 8 do line = line .. " " .. number * column % 1000 end
  return line
end

local total = 0
for page = 1, 300 do
  local lines = {}
  for number = 1, 1000 do lines[number] = row(page * number) end
  total = total + #table.concat(lines, "\n")
end
print(total)
