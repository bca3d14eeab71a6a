-- Tries `cove dap` in real Neovim, with the set-up of docs/editors.md.
--
--     cargo build && nvim --clean --headless -l tests/editors/neovim.lua PATH_OF_NVIM_DAP
--
-- It needs Neovim and a copy of nvim-dap, so CI does not run it.

vim.opt.runtimepath:append(assert(arg[1], "give the path of nvim-dap"))
vim.o.swapfile = false
vim.filetype.add({ extension = { cove = "cove" } })
local dap = require("dap")
local cove = os.getenv("COVE") or vim.fn.fnamemodify("target/debug/cove", ":p")
dap.adapters.cove = { type = "executable", command = cove, args = { "dap" } }
dap.configurations.cove = {
  { type = "cove", request = "launch", name = "This file", program = "${file}", reloadOnSave = true },
}

local SOURCE = [[
fn work(n: Int) -> Int {
  let half = n / 2
  half + 1
}
fn main() {
  let first = 1
  scope tasks {
    let job = tasks.spawn { work(first) }
    await job
  }
  ()
}]]

local notices = {}
vim.notify = function(text)
  table.insert(notices, text)
end

local function await(what, holds)
  assert(vim.wait(20000, holds, 20), "never saw that " .. what)
end

-- Waits for a new stop after `move`, and gives the text of the line that is marked.
local function stop_after(move)
  local has_stopped = false
  dap.listeners.after.scopes.trial = function()
    has_stopped = true
  end
  move()
  await("the program stops", function()
    return has_stopped
  end)
  local buffer = vim.api.nvim_get_current_buf()
  local sign = vim.fn.sign_getplaced(buffer, { group = dap.session().sign_group })[1].signs[1]
  return vim.trim(vim.fn.getline(sign.lnum))
end

local function break_at(line)
  vim.fn.cursor(line, 1)
  dap.toggle_breakpoint()
end

local function expect(got, wanted)
  assert(got == wanted, string.format("expected %q, got %q", wanted, got))
end

local trials = {}

function trials.restart_after_an_edit()
  break_at(6)
  expect(stop_after(dap.continue), "let first = 1")
  vim.fn.append(0, { "// One.", "// Two.", "// Three." })
  vim.cmd("silent write")
  expect(stop_after(dap.restart), "let first = 1")
end

function trials.restart_after_a_breakpoint_in_unsaved_text()
  break_at(6)
  stop_after(dap.continue)
  vim.fn.append(0, { "// One.", "// Two." })
  break_at(13)
  vim.cmd("silent write")
  expect(stop_after(dap.restart), "let first = 1")
  expect(stop_after(dap.continue), "()")
end

function trials.restart_from_a_task()
  break_at(6)
  break_at(3)
  stop_after(dap.continue)
  expect(stop_after(dap.continue), "half + 1")
  expect(stop_after(dap.restart), "let first = 1")
end

function trials.restart_on_broken_code()
  break_at(6)
  stop_after(dap.continue)
  vim.fn.append(0, { "fn bad() -> Int { nope + worse }" })
  vim.cmd("silent write")
  expect(stop_after(dap.restart), "let first = 1")
  assert(notices[#notices]:find("nope.*\n.*worse"), notices[#notices])
  expect(stop_after(dap.step_over), "scope tasks {")
  vim.fn.setline(1, "// Mended.")
  vim.cmd("silent write")
  expect(stop_after(dap.restart), "let first = 1")
end

function trials.completion_and_errors()
  break_at(7)
  stop_after(dap.continue)
  local repl = require("dap.repl")
  local buffer, window = repl.open()
  vim.api.nvim_set_current_win(window)
  -- A script cannot be in insert mode, so this notes what nvim-dap would have Neovim insert.
  local completed
  vim.fn.complete = function(column, items)
    completed = vim.fn.getline("."):sub(1, column - 1) .. items[1].word
  end
  vim.wo.virtualedit = "onemore"
  for typed, whole in pairs({ fir = "first", ['"é" + fir'] = '"é" + first', [":reverse-n"] = ":reverse-next" }) do
    completed = nil
    vim.fn.setline("$", "dap> " .. typed)
    vim.fn.cursor(vim.fn.line("$"), 1000)
    repl.omnifunc(1, "")
    await("there are completions", function()
      return completed ~= nil
    end)
    expect(completed, "dap> " .. whole)
  end
  repl.execute("fn bad() -> Int { nope }")
  await("the whole error is shown", function()
    return table.concat(vim.fn.getbufline(buffer, 1, "$"), "\n"):find("│ fn bad") ~= nil
  end)
  repl.close()
end

local has_failed = false
for name, trial in vim.spairs(trials) do
  local file = vim.fn.tempname() .. ".cove"
  vim.fn.writefile(vim.split(SOURCE, "\n"), file)
  vim.cmd.edit({ file, bang = true })
  local is_ok, problem = pcall(trial)
  io.write(is_ok and "ok " .. name or "FAILED " .. name .. ": " .. problem, "\n")
  has_failed = has_failed or not is_ok
  dap.terminate()
  await("the session ends", function()
    return dap.session() == nil
  end)
  dap.clear_breakpoints()
end
os.exit(has_failed and 1 or 0)
