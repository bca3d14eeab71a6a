-- The benchmark runs under both Lua 5.4 and LuaJIT, so it may use only what they share.
std = "min"
files["tests/bench/programs/collatz.lua"] = { read_globals = { "jit" } }
files["tests/editors"] = { std = "luajit", globals = { "vim" } }
