-- An interpreter whose environments are small maps.
local Rng = {}
Rng.__index = Rng
function Rng.new(seed) return setmetatable({ state = seed }, Rng) end
function Rng:below(n)
  self.state = self.state * 48271 % 2147483647
  return self.state % n
end

local function Num(n) return { kind = "num", value = n } end
local function Var(name) return { kind = "var", name = name } end
local function Bin(op, a, b) return { kind = "binary", op = op, left = a, right = b } end
local function If(c, t, e) return { kind = "if", cond = c, yes = t, no = e } end
local function Let(name, v, body) return { kind = "let", name = name, value = v, body = body } end
local function Call(name, args) return { kind = "call", name = name, args = args } end

local functions = {}

local function eval(e, env)
  local kind = e.kind
  if kind == "num" then
    return e.value
  elseif kind == "var" then
    while env do
      local v = env.vars[e.name]
      if v then return v end
      env = env.parent
    end
    error("unbound variable " .. e.name)
  elseif kind == "binary" then
    local a, b = eval(e.left, env), eval(e.right, env)
    if e.op == "+" then return a + b
    elseif e.op == "-" then return a - b
    elseif e.op == "*" then return a * b
    elseif e.op == "%" then
      if b == 0 then error("division by zero") end
      return a % b
    else return a < b and 1 or 0 end
  elseif kind == "if" then
    return eval(eval(e.cond, env) ~= 0 and e.yes or e.no, env)
  elseif kind == "let" then
    return eval(e.body, { vars = { [e.name] = eval(e.value, env) }, parent = env })
  else
    local f = functions[e.name] or error("unknown function " .. e.name)
    local vars = {}
    for i, param in ipairs(f.params) do vars[param] = eval(e.args[i], env) end
    return eval(f.body, { vars = vars })
  end
end

local n, a, b = Var("n"), Var("a"), Var("b")
functions.fib = { params = { "n" }, body = If(Bin("<", n, Num(2)), n,
  Let("a", Call("fib", { Bin("-", n, Num(1)) }), Bin("+", a, Call("fib", { Bin("-", n, Num(2)) })))) }
functions.gcd = { params = { "a", "b" }, body = If(b, Call("gcd", { b, Bin("%", a, b) }), a) }
local rng, total = Rng.new(1), 0
for _ = 1, 9000 do
  local program = Bin("*", Call("fib", { Num(rng:below(13)) }),
    Call("gcd", { Num(rng:below(100000)), Num(rng:below(100000)) }))
  total = (total * 31 + eval(program, { vars = {} })) % 1000000007
end
print(total)
