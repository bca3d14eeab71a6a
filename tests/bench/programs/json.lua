local byte, find, sub, gsub, concat, sort = string.byte, string.find, string.sub, string.gsub, table.concat, table.sort
local NULL, ARRAY = {}, {}
local UNESCAPED = { n = "\n", t = "\t", r = "\r", b = "\b", f = "\f", ['"'] = '"', ["\\"] = "\\", ["/"] = "/" }
local ESCAPED = {
  ["\n"] = "\\n", ["\t"] = "\\t", ["\r"] = "\\r", ["\b"] = "\\b", ["\f"] = "\\f", ['"'] = '\\"', ["\\"] = "\\\\",
}

local function skip(text, at)
  local c = byte(text, at)
  while c == 32 or c == 10 or c == 13 or c == 9 do
    at = at + 1
    c = byte(text, at)
  end
  return at, c
end

local function parseString(text, start)
  local at, escaped = start, false
  while true do
    at = assert(find(text, '["\\%c]', at), "this string was never closed")
    local c = byte(text, at)
    if c == 34 then break end
    assert(c == 92, "a control character")
    at, escaped = at + 2, true
  end
  local value = sub(text, start, at - 1)
  return escaped and gsub(value, "\\(.)", UNESCAPED) or value, at + 1
end

local function parse(text, start)
  local at, c = skip(text, start)
  if c == 34 then
    return parseString(text, at + 1)
  elseif c == 123 then
    local fields = {}
    local name
    at, c = skip(text, at + 1)
    while c ~= 125 do
      assert(c == 34, "expected a name")
      name, at = parseString(text, at + 1)
      at, c = skip(text, at)
      assert(c == 58, "expected `:`")
      fields[name], at = parse(text, at + 1)
      at, c = skip(text, at)
      if c == 44 then at, c = skip(text, at + 1) else assert(c == 125, "expected `,` or `}`") end
    end
    return fields, at + 1
  elseif c == 91 then
    local items, count = setmetatable({}, ARRAY), 0
    at, c = skip(text, at + 1)
    while c ~= 93 do
      count = count + 1
      items[count], at = parse(text, at)
      at, c = skip(text, at)
      if c == 44 then at = at + 1 else assert(c == 93, "expected `,` or `]`") end
    end
    return items, at + 1
  elseif c == 116 and sub(text, at, at + 3) == "true" then
    return true, at + 4
  elseif c == 102 and sub(text, at, at + 4) == "false" then
    return false, at + 5
  elseif c == 110 and sub(text, at, at + 3) == "null" then
    return NULL, at + 4
  end
  local _, last = assert(find(text, "^-?%d[%d.eE+-]*", at))
  return tonumber(sub(text, at, last)), last + 1
end

local function quote(text)
  return '"' .. gsub(text, '["\\%c]', ESCAPED) .. '"'
end

local function render(value)
  local kind = type(value)
  if kind == "string" then return quote(value) end
  if kind ~= "table" then return tostring(value) end
  if value == NULL then return "null" end
  local parts = {}
  if getmetatable(value) == ARRAY then
    for i = 1, #value do parts[i] = render(value[i]) end
    return "[" .. concat(parts, ",") .. "]"
  end
  local count = 0
  for name in pairs(value) do
    count = count + 1
    parts[count] = name
  end
  sort(parts)
  for i = 1, count do parts[i] = quote(parts[i]) .. ":" .. render(value[parts[i]]) end
  return "{" .. concat(parts, ",") .. "}"
end

local records = {}
for n = 1, 500 do
  local form = '{"active":%s,"id":%d,"name":"customer %d","score":%d.5,"tags":["new","line\\n%d",null]}'
  records[n] = form:format(tostring(n % 2 == 0), n, n, n, n % 9)
end
local text, same = "[" .. concat(records, ",") .. "]", 0
for _ = 1, 100 do
  if render((parse(text, 1))) == text then same = same + 1 end
end
print(same .. " " .. #text)
