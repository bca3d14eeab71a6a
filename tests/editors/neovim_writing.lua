-- Tries `cove lsp` in real Neovim, with the set-up of docs/editors.md.
--
--     cargo build && nvim --clean --headless -l tests/editors/neovim_writing.lua
--
-- It needs Neovim, so CI does not run it.

vim.o.swapfile = false
vim.env.XDG_CACHE_HOME = vim.fn.tempname()
local cove = os.getenv("COVE") or vim.fn.fnamemodify("target/debug/cove", ":p")
vim.cmd("filetype on")
vim.filetype.add({ extension = { cove = "cove" } })
vim.lsp.config("cove", { cmd = { cove, "lsp" }, filetypes = { "cove" }, root_markers = { "cove.toml" } })
vim.lsp.enable("cove")

local function await(what, holds)
  assert(vim.wait(20000, holds, 20), "never saw that " .. what)
  io.write("ok ", what, "\n")
end

local function put_caret_on(text)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(text, "c") > 0, text)
end

local function line_is(number, text)
  return function()
    return vim.fn.getline(number) == text
  end
end

-- The file has a byte-order mark and CRLF, in a folder with an awkward name.
local root = vim.fn.tempname() .. "/my [名] 😀"
vim.fn.mkdir(root .. "/app", "p")
vim.fn.writefile({}, root .. "/cove.toml")
vim.fn.writefile({
  '\u{feff}fn greet(name: String) -> String { "😀 {nmae}" }\r',
  'fn main() { let _text = ["😀", greet(name: "é").trim()] }\r',
}, root .. "/app/main.cove")
vim.cmd.edit(vim.fn.fnameescape(root .. "/app/main.cove"))

await("the misspelt name is marked", function()
  local found = vim.diagnostic.get(0)[1]
  return found and vim.fn.getline(1):sub(found.col + 1, found.end_col) == "nmae"
end)

put_caret_on("nmae")
vim.lsp.buf.code_action({ apply = true })
await("the fix is applied", line_is(1, 'fn greet(name: String) -> String { "😀 {name}" }'))
await("the mark goes", function()
  return #vim.diagnostic.get(0) == 0
end)

put_caret_on("name:")
vim.lsp.buf.rename("who")
await("the label is renamed", line_is(2, 'fn main() { let _text = ["😀", greet(who: "é").trim()] }'))

put_caret_on("rim()")
local place = vim.lsp.util.make_position_params(0, "utf-16")
local _, answer = next(vim.lsp.buf_request_sync(0, "textDocument/completion", place, 20000))
await("a method is offered", function()
  return vim.iter(answer.result.items):any(function(item)
    return item.label == "trim"
  end)
end)

vim.cmd("silent write")
vim.lsp.buf.definition()
await("the library is opened", function()
  return vim.fn.getline("."):find("fn trim%(") and vim.bo.readonly
end)
