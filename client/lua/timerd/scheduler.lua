--- Runs a handle's callbacks and coroutines, each so that its error stops no other.

local arguments = require "timerd.arguments"

require("timerd.core").never_blame()

--- A marker that this module's yields and resumes pass, to tell them from anyone else's.
local OURS = {}

--- Nil in Lua 5.3, which has no to-be-closed variables.
local close_thread = coroutine.close -- luacheck: ignore 143

--- The coroutine that is running, of whichever handle. In a callback it is nil.
---@type timerd.Thread?
local running

--- The scheduler's side of a coroutine.
---@class timerd.Thread
---@field scheduler timerd.Scheduler
---@field lua thread
---@field name string
---@field options timerd.SpawnOptions
---@field finish fun(outcome: timerd.CoroutineOutcome, ...: any) Is told the results, or the error.
---@field serial integer Rises with each spawn.
---@field stopping boolean? It was stopped while it ran, and ends at its next wait.
---@field ended boolean?
---@field abandon fun()? Undoes the wait that it is in.

---@class timerd.Scheduler
---@field on_error timerd.OnError?
---@field depth integer How many callbacks and coroutines are under way.
---@field ready timerd.Thread[] Woken, and to be resumed when the depth falls to 0.
---@field spawned integer
---@field named table<string, timerd.Thread>
---@field groups table<string, { size: integer, members: table<timerd.Thread, true> }>
local Scheduler = {}
Scheduler.__index = Scheduler

---@param on_error timerd.OnError?
---@return timerd.Scheduler
function Scheduler.new(on_error)
    return setmetatable({ on_error = on_error, depth = 0, ready = {}, spawned = 0, named = {}, groups = {} }, Scheduler)
end

-- Errors

--- An error as text. Any value can be an error, even a table whose __tostring fails.
---@param failure any
---@return string
function Scheduler.describe(failure)
    local ok, text = pcall(tostring, failure)
    return ok and text or "an error that cannot be shown"
end

---@param failure any
---@return string
local function add_traceback(failure)
    return debug.traceback(Scheduler.describe(failure), 2)
end

---@param message string
---@param status timerd.Status|"error"
function Scheduler:report(message, status)
    if self.on_error then
        local ok, failure = xpcall(self.on_error, add_traceback, message, status)
        if ok then
            return
        end
        message = ("%s\nand then in on_error: %s"):format(message, failure)
    end
    io.stderr:write("timerd: ", message, "\n")
end

---@param callback function
---@param ... any
function Scheduler:protect(callback, ...)
    local ok, failure = xpcall(callback, add_traceback, ...)
    if not ok then
        self:report(failure, "error")
    end
end

-- Names

---@param name string
---@return fun(): string? groups Each group above the name, from "/" down.
local function groups_above(name)
    local position = 0
    return function()
        if position == 0 then
            position = 1
            return "/"
        end
        local slash = name:find("/", position + 1, true)
        position = slash or #name
        return slash and name:sub(1, slash)
    end
end

---@param thread timerd.Thread
function Scheduler:add_name(thread)
    self.named[thread.name] = thread
    for path in groups_above(thread.name) do
        local group = self.groups[path] or { size = 0, members = {} }
        self.groups[path], group.size, group.members[thread] = group, group.size + 1, true
    end
end

---@param thread timerd.Thread
function Scheduler:remove_name(thread)
    if self.named[thread.name] ~= thread then
        return
    end
    self.named[thread.name] = nil
    for path in groups_above(thread.name) do
        local group = self.groups[path]
        group.size, group.members[thread] = group.size - 1, nil
        if group.size == 0 then
            self.groups[path] = nil
        end
    end
end

--- The coroutine of a name, or those of a group, oldest first.
---@param path string
---@return timerd.Thread[]
function Scheduler:find(path)
    local found, group = { self.named[path] }, self.groups[path]
    if group then
        for thread in pairs(group.members) do
            found[#found + 1] = thread
        end
        table.sort(found, function(a, b) return a.serial < b.serial end)
    end
    return found
end

-- Coroutines

---@param thread timerd.Thread
---@param outcome timerd.CoroutineOutcome
---@param ... any
local function finish(thread, outcome, ...)
    local scheduler = thread.scheduler
    thread.ended = true
    scheduler:remove_name(thread)
    if thread.abandon then
        scheduler:protect(thread.abandon)
    end
    if close_thread and outcome ~= "done" then
        local ok, failure = close_thread(thread.lua)
        if not ok and not rawequal(failure, (...)) then
            scheduler:report(Scheduler.describe(failure), "error")
        end
    end
    thread.finish(outcome, ...)
end

---@param thread timerd.Thread
---@param failure any
local function fail(thread, failure)
    thread.scheduler:report(debug.traceback(thread.lua, Scheduler.describe(failure)), "error")
    finish(thread, "failed", failure)
end

--- Takes what coroutine.resume returned.
---@param thread timerd.Thread
---@param ok boolean
---@param ... any
local function after_resume(thread, ok, ...)
    running = nil
    if not ok then
        fail(thread, (...))
    elseif coroutine.status(thread.lua) == "dead" then
        finish(thread, "done", ...)
    elseif not rawequal(..., OURS) then
        fail(thread, "coroutine.yield() has nothing to wake it: sleep, or wait for a promise")
    elseif thread.stopping then
        finish(thread, "stopped")
    end
end

---@param thread timerd.Thread
---@param ... any
local function resume(thread, ...)
    if not thread.ended then
        running = thread
        after_resume(thread, coroutine.resume(thread.lua, ...))
    end
end

--- Resumes the woken coroutines in a loop, and not by recursion, so that a chain of any length fits the stack.
function Scheduler:resume_ready()
    while self.ready[1] do
        local batch = self.ready
        self.ready = {}
        for _, thread in ipairs(batch) do
            self:protect(resume, thread, OURS)
        end
    end
end

---@param self timerd.Scheduler
---@param callback function
---@param ... any
local function call_and_resume(self, callback, ...)
    self:protect(callback, ...)
    if self.depth == 1 then
        self:resume_ready()
    end
end

--- Runs a callback, and then the coroutines that it woke. It fails only for lack of memory or stack.
---@param callback function
---@param ... any
function Scheduler:call(callback, ...)
    local outer = running
    running, self.depth = nil, self.depth + 1
    local ok, failure = pcall(call_and_resume, self, callback, ...)
    running, self.depth = outer, self.depth - 1
    if not ok then
        error(failure, 0)
    end
end

--- Makes a coroutine, without starting it. Another coroutine that has the name is stopped.
---@param name string A name, or a group to make one in.
---@param options timerd.SpawnOptions
---@param body function
---@param on_finish fun(outcome: timerd.CoroutineOutcome, ...: any)
---@return timerd.Thread
function Scheduler:create(name, options, body, on_finish)
    while self.named[name] do -- its end may spawn another
        self:stop(self.named[name])
    end
    self.spawned = self.spawned + 1
    if name:sub(-1) == "/" then
        name = ("%s~%d"):format(name == "/" and "" or name, self.spawned)
    end
    local thread = {
        scheduler = self,
        lua = coroutine.create(body),
        name = name,
        options = options,
        finish = on_finish,
        serial = self.spawned,
    }
    self:add_name(thread)
    return thread
end

--- Runs a coroutine up to its first wait.
---@param thread timerd.Thread
---@param ... any Its arguments.
function Scheduler:start(thread, ...)
    self:call(resume, thread, ...)
end

---@param thread timerd.Thread
---@return boolean stopped False if it had ended or been stopped.
function Scheduler:stop(thread)
    if thread.ended or thread.stopping then
        return false
    end
    thread.stopping = true
    self:remove_name(thread)
    if coroutine.status(thread.lua) == "suspended" then
        self:call(finish, thread, "stopped")
    end
    return true
end

---@param path string A name or a group.
---@return integer count
function Scheduler:stop_all(path)
    local threads, count = self:find(path), 0
    if threads[1] then
        -- As one callback, so that a coroutine which waits for another of them is not woken.
        self:call(function()
            for _, thread in ipairs(threads) do
                count = count + (self:stop(thread) and 1 or 0)
            end
        end)
    end
    return count
end

--- Has a coroutine that is in `suspend` go on, as soon as nothing else is running.
---@param thread timerd.Thread
function Scheduler:wake(thread)
    self.ready[#self.ready + 1] = thread
    if self.depth == 0 then
        self:call(function() end)
    end
end

--- The calling coroutine, or nil if it cannot wait here. In a coroutine that was stopped, this does not return.
---@return timerd.Thread?
function Scheduler.waiter()
    local thread = running
    if not thread or thread.lua ~= coroutine.running() or not coroutine.isyieldable() then
        return nil
    end
    if thread.stopping then
        coroutine.yield(OURS)
    end
    return thread
end

--- Like `waiter`, for what only a coroutine can do.
---@param what string
---@return timerd.Thread
function Scheduler.expect_waiter(what)
    return Scheduler.waiter() or arguments.raise(what .. " needs a coroutine that td:spawn or a task started")
end

--- Returns once the coroutine, which `waiter` gave, has been woken.
---@param thread timerd.Thread
---@param abandon fun() Called instead if it is stopped.
function Scheduler.suspend(thread, abandon)
    thread.abandon = abandon
    repeat until rawequal(coroutine.yield(OURS), OURS)
    thread.abandon = nil
end

return Scheduler
