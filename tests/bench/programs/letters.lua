local sub = string.sub
local lines = {}
for n = 1, 1000 do
  lines[n] = string.format("(define (area%d shape) (* (width shape) (height shape) %d))", n, n)
end
local vowels, deepest = 0, 0
for _ = 1, 100 do
  for n = 1, #lines do
    local line, depth = lines[n], 0
    for i = 1, #line do
      local letter = sub(line, i, i)
      if letter == "(" then
        depth = depth + 1
        if depth > deepest then deepest = depth end
      elseif letter == ")" then
        depth = depth - 1
      elseif letter == "a" or letter == "e" or letter == "i" or letter == "o" then
        vowels = vowels + 1
      end
    end
  end
end
print(vowels .. " " .. deepest)
