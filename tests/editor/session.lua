-- Edits a file in Neovim through its own client, and prints what it sees as JSON.
local seen = {}
local client = vim.lsp.get_client_by_id(vim.lsp.start_client({ cmd = { vim.env.DISTINGUO, "lsp", "--timeout", "60" } }))
vim.lsp.buf_attach_client(0, client.id)

local function marks(is_awaited)
  assert(vim.wait(60000, function() return is_awaited(vim.diagnostic.get(0)) end), vim.inspect(vim.diagnostic.get(0)))
  return vim.tbl_map(function(it)
    local word = vim.fn.getline(it.lnum + 1):sub(it.col + 1, it.end_col)
    return { line = it.lnum + 1, word = word, severity = it.severity, message = it.message }
  end, vim.diagnostic.get(0))
end

-- Asks at the end of the first match of a pattern.
local function ask(method, pattern, more)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(pattern, "e") > 0, pattern)
  local params = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, "utf-16"), more or {})
  local answer = client.request_sync("textDocument/" .. method, params, 60000, 0)
  return answer.result or answer.err.message
end

local function run()
  seen.mistakes = marks(function(all) return #all == 2 end)
  vim.cmd("%s/cuont/count/ | %s/-> Shut/-> Open/")
  marks(function(all) return #all == 0 end)
  seen.definition = ask("definition", "-> Op")
  seen.hover = ask("hover", "invariant small: cou")
  seen.outputs = ask("completion", 'emit "')
  seen.values = ask("completion", "count += n")
  seen.outline = ask("documentSymbol", "machine")
  seen.clash = ask("rename", "var cou", { newName = "n" })
  vim.lsp.util.apply_workspace_edit(ask("rename", "var cou", { newName = "total" }), "utf-16")
  seen.text = table.concat(vim.fn.getline(1, "$"), "\n")
  vim.cmd("write")
  seen.verdicts = marks(function(all) return #all > 0 end)
  vim.cmd("%s/total < 3/total >= 0/")
  marks(function(all) return #all == 0 end)
  vim.cmd("write")
  seen.proof = marks(function(all) return #all > 0 end)
end

seen.error = select(2, pcall(run))
io.stdout:write(vim.fn.json_encode(seen))
vim.cmd("quitall!")
