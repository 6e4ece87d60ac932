--- The methods that move a group to another space.

local Task = require "timerd.task"
local arguments = require "timerd.arguments"

require("timerd.core").never_blame()

---@class timerd.Handle
local Handle = require "timerd.handle"

--- Removes all that is durable in a group, at one instant, and pushes one task whose payload holds it.
--- Answers the task's `id`, and the `count` of things.
---@param group string
---@param queue string Use one for each target.
---@param target string? Where the group is to go, for the task's worker.
---@param options timerd.Once?
---@return timerd.Request
function Handle:pack(group, queue, target, options)
    arguments.expect_self(self, Handle)
    return self:_request("pack", options, group, queue, target)
end

--- Creates all that such a payload holds, or nothing. An answer whose `id` is not 0 is the space's
--- verdict, which it repeats. After any other answer, try again later.
---@param payload string
---@return timerd.Request
function Handle:unpack(payload)
    arguments.expect_self(self, Handle)
    return self:_request("unpack", nil, payload)
end

--- Tells the space that the task of this payload has ended, so that the verdict can go.
---@param payload string
---@return timerd.Request
function Handle:unpack_forget(payload)
    arguments.expect_self(self, Handle)
    return self:_request("unpack_forget", nil, payload)
end

local function ignore() end

--- Takes the task of a pack through all the steps of its move, to the space of another handle. It returns
--- at once, and the end of the handler is not reported. If the target gives no verdict, or the group cannot
--- be put back, the attempt fails, and so is repeated later.
---@param self timerd.Task
---@param target timerd.Handle
---@param on_finished fun(verdict: timerd.Answer)? Called if this attempt ends the task.
function Task.move_to(self, target, on_finished)
    arguments.expect_self(self, Task)
    local source = self._handle
    target:unpack(self.payload):on_answer(function(verdict)
        if source._state ~= "open" then
            return
        elseif verdict.id == 0 then
            self:fail(verdict.message):on_answer(ignore)
            return
        end
        local ending = verdict.status == "ok" and self:done() or self:put_back(verdict.message)
        ending:on_answer(function(ended)
            if ended.status == "ok" and target._state == "open" then
                target:unpack_forget(self.payload):on_answer(ignore)
            elseif ended.status ~= "ok" and source._state == "open" then
                self:fail(ended.message):on_answer(ignore)
            end
            if ended.status == "ok" and on_finished then
                on_finished(verdict)
            end
        end)
    end)
    self:_let_go()
end
