-- What the tests share. Each test gets a stage: a handle in a space of its own, with a manual clock
-- called "game", and a log of what happened. An error that the test does not take fails it.

local lu = require "luaunit"
local timerd = require "timerd"

local Stage = {}
Stage.__index = Stage

local tests = {}
local spaces = 0

-- Another handle in the stage's space.
function Stage:open(options)
    options = options or {}
    options.space = self.space
    options.on_error = options.on_error or function(message, status)
        table.insert(self.errors, { message = message, status = status })
    end
    local td = assert(timerd.open(options))
    table.insert(self.handles, td)
    return td
end

function Stage:note(...)
    local words = table.pack(...)
    for i = 1, words.n do
        words[i] = tostring(words[i])
    end
    table.insert(self.log, table.concat(words, " "))
end

-- A callback that notes some words, and these fields of its event.
function Stage:noting(words, ...)
    local keys = { ... }
    return function(event)
        local values = {}
        for i, key in ipairs(keys) do
            values[i] = event[key]
        end
        self:note(words, table.unpack(values, 1, #keys))
    end
end

-- Checks what has been noted since the last check.
function Stage:expect(...)
    local log = self.log
    self.log = {}
    lu.assertEquals(log, { ... })
end

-- Handles events until there are so many notes, and checks them.
function Stage:await(...)
    while #self.log < select("#", ...) do
        assert(self.td:run(30), "no event came after: " .. table.concat(self.log, ", "))
    end
    self:expect(...)
end

-- Takes the oldest error that was reported.
function Stage:expect_error(text, status)
    local reported = assert(table.remove(self.errors, 1), "no error was reported")
    lu.assertStrContains(reported.message, text)
    lu.assertEquals(reported.status, status or "error")
    return reported.message
end

function Stage:tick(dt, frames)
    for _ = 1, frames or 1 do
        assert(self.td:clock_tick("game", dt):wait())
    end
end

-- A round trip, after which the ends that earlier requests caused have been handled too.
function Stage:sync(td)
    td = td or self.td
    assert(td:sync(30))
    assert(td:list_clocks():wait())
end

-- The names of the space's timers.
function Stage:timers()
    local names = {}
    for i, row in ipairs(assert(self.td:list_timers():wait()).rows) do
        names[i] = row.name
    end
    table.sort(names)
    return names
end

local function play(body)
    spaces = spaces + 1
    local stage = setmetatable({ space = "test-" .. spaces, log = {}, errors = {}, handles = {} }, Stage)
    stage.td = stage:open()
    assert(stage.td:clock_create("game", { lifetime = "durable", manual = true }):wait())
    body(stage, stage.td)
    lu.assertEquals(stage.errors, {})
    lu.assertEquals(stage.log, {})
    for _, td in ipairs(stage.handles) do
        td:close()
    end
end

local function test(name, body)
    table.insert(tests, { name, function() play(body) end })
end

-- Closes the Lua state, so that what a leak checker finds is a leak.
local function run()
    os.exit(lu.LuaUnit.new():runSuiteByInstances(tests) == 0, true)
end

return { test = test, run = run }
