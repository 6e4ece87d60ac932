--- The handle's methods for watching and listing.

local arguments = require "timerd.arguments"

require("timerd.core").never_blame()

---@class timerd.Handle
local Handle = require "timerd.handle"

---@alias timerd.Thing "timer"|"group"|"clock"|"queue"|"task"

---@class timerd.Happening
---@field date number
---@field age number
---@field thing timerd.Thing
---@field ephemeral boolean
---@field name string
---@field id integer
---@field timer string? The timer that fired the task.
---@field action string A word such as "set", "fired" or "paused".
---@field detail string
---@field client string? Who did it.
---@field uid integer
---@field pid integer

---@class timerd.Watch
---@field on_overrun fun(overrun: { lost: integer })? The handle read too slowly. Default: tell `on_error`.

---@class timerd.QueueWatch: timerd.Watch
---@field on_task_end fun(ended: timerd.TaskEnd)?
---@field on_drained fun(queue: string)? The queue's last task has ended.

---@class timerd.TimerWatch: timerd.Watch
---@field on_fire timerd.OnFire?
---@field on_timer_end fun(ended: timerd.TimerEnd)? A timer ended without a last fire.

---@class timerd.HistoryWatch: timerd.Watch
---@field on_happening fun(happening: timerd.Happening)?

---@param self timerd.Handle
---@param call string
---@param name string
---@param options table?
---@return timerd.Request
local function watch(self, call, name, options)
    arguments.expect_self(self, Handle)
    local given = arguments.options(options)
    return self:_subscribe(options and {
        on_task_end = given.on_task_end,
        on_drained = given.on_drained,
        on_fire = given.on_fire,
        on_timer_end = given.on_timer_end,
        on_happening = given.on_happening,
        on_overrun = given.on_overrun,
    }, call, options, name, given.on_overrun ~= nil)
end

--- Watching a name or a group again replaces the callbacks. Without any options, the watch stops.
---@param name string
---@param options timerd.QueueWatch?
---@return timerd.Request
function Handle:watch_queues(name, options)
    return watch(self, "watch_queues", name, options)
end

---@param name string
---@param options timerd.TimerWatch?
---@return timerd.Request
function Handle:watch_timers(name, options)
    return watch(self, "watch_timers", name, options)
end

---@param name string
---@param options timerd.HistoryWatch?
---@return timerd.Request
function Handle:watch_history(name, options)
    return watch(self, "watch_history", name, options)
end

--- Leaves out what does not apply to a timer.
---@param row table
local function trim_timer_row(row)
    local repeats = row.every_frames > 0
    row.every = repeats and row.unit == "time" and row.every or nil
    row.every_frames = repeats and row.unit ~= "time" and row.every_frames or nil
    row.left = row.unit ~= "ticks" and row.left or nil
    row.left_frames = row.unit ~= "time" and row.left_frames or nil
    row.due, row.has_due = row.has_due and row.due or nil, nil
    row.grace = row.missed == "skip" and row.grace or nil
end

---@param self timerd.Handle
---@param call string
---@param name string|integer|nil
---@param options table?
---@param trim fun(row: table)?
---@return timerd.Request
local function list(self, call, name, options, trim)
    local rows = {}
    local request, id = Handle._request_for(self, {
        on_row = function(row)
            if trim then
                trim(row)
            end
            rows[#rows + 1] = row
        end,
    }, call, options, name)
    request:_before_answer(function(answer)
        self._receivers[id], answer.rows = nil, rows
    end)
    return request
end

---@class timerd.ListOptions
---@field client string?

---@class timerd.TimerListOptions: timerd.ListOptions
---@field clock string?
---@field queue string?
---@field state timerd.TimerState?
---@field limit integer? Only so many, with the least time left first.
---@field due_within number?

--- Each listing takes a name, a group, or nil for all. It answers `rows`, which are like those of timerd.h.
---@param name string?
---@param options timerd.TimerListOptions?
---@return timerd.Request
function Handle:list_timers(name, options)
    return list(self, "list_timers", name, options, trim_timer_row)
end

---@param name string?
---@param options timerd.ListOptions?
---@return timerd.Request
function Handle:list_clocks(name, options)
    return list(self, "list_clocks", name, options)
end

---@param name string?
---@param options timerd.ListOptions?
---@return timerd.Request
function Handle:list_pauses(name, options)
    return list(self, "list_pauses", name, options)
end

---@param name string?
---@param options timerd.ListOptions?
---@return timerd.Request
function Handle:list_queues(name, options)
    return list(self, "list_queues", name, options)
end

---@param queue string?
---@param options timerd.ListOptions?
---@return timerd.Request
function Handle:list_tasks(queue, options)
    return list(self, "list_tasks", queue, options)
end

---@param id integer
---@return timerd.Request
function Handle:show_task(id)
    return list(self, "show_task", id)
end

--- What the timers and the queue of one name, or with `task` one task, are waiting for.
---@param name string?
---@param options { client: string?, task: integer? }?
---@return timerd.Request
function Handle:list_causes(name, options)
    return list(self, "list_causes", name, options)
end

--- What happened, oldest first. `limit` takes the latest.
---@param name string?
---@param options { task: integer?, since: number?, limit: integer? }?
---@return timerd.Request
function Handle:list_history(name, options)
    return list(self, "list_history", name, options)
end
