-- Runs each Lua example of the manual. It must print what its "-->" comments say, in their order.

local lu = require "luaunit"
local timerd = require "timerd"
local stage = require "stage"

local function run_example(s, code, where)
    local environment = setmetatable({ td = s.td, timerd = timerd }, { __index = _G })
    function environment.print(...)
        s:note(...)
    end
    assert(load(code, "=" .. where, "t", environment))()
    s:sync()

    local shown = {}
    for line in code:gmatch("%-%-> ([^\n]*)") do
        table.insert(shown, line)
    end
    s:expect(table.unpack(shown))
end

for _, page in ipairs { "docs/lua.md", "docs/engines.md" } do
    local file = assert(io.open(os.getenv("TIMERD_SOURCE_DIR") .. "/" .. page))
    local text, count = file:read("a"), 0
    file:close()
    for code in text:gmatch("\n```lua\n(.-)```") do
        count = count + 1
        local where = ("%s, example %d"):format(page, count)
        stage.test(where, function(s) run_example(s, code, where) end)
    end
    lu.assertTrue(count > 0, page)
end

stage.run()
