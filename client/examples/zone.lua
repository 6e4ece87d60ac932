-- A small zone server: an upgrade that survives a deploy, buffs that pause at logout, a daily reset
-- and rewards that are shown in order. Stop it and start it again at any moment.
--
--     lua zone.lua [CLOCK] &
--     timerctl --space zone-7 task push commands --payload 'upgrade 7' --wait
--
-- The queue "commands" stands in for the players' connections. CLOCK is "wall" unless a test gives
-- a manual one, to play a day in a moment.

local timerd = require "timerd"
local MINUTE, HOUR = timerd.MINUTE, timerd.HOUR

local clock = arg[1] or "wall"
local td = assert(timerd.open { space = "zone-7", name = "zone" })

---@param format string
---@param ... any
local function say(format, ...)
    print(format:format(...))
    io.stdout:flush()
end

---@type table<string, async fun(subject: string, detail: string): string?>
local commands = {}

-- An upgrade is a durable timer. Whichever process serves "builds/" when it is due completes it.
-- Each city has a queue of its own, so a task that keeps failing holds up no other city.

function commands.upgrade(city)
    local started, _, status = td:set("city/" .. city .. "/barracks", {
        after = 8 * HOUR, clock = clock, queue = "builds/city-" .. city, payload = city,
        if_exists = "fail",
    }):wait()
    return started and "started" or status
end

function commands.speed_up(city, item)
    -- The key makes the item count once, even if a crash has this command run again.
    local shifted, _, status = td:shift("city/" .. city .. "/barracks", {
        by = -15 * MINUTE, once = "item-" .. item,
    }):wait()
    return shifted and ("%.0f minutes left"):format(shifted.left / MINUTE) or status
end

td:serve("builds/", function(task)
    say("city %s: the barracks are ready", task.payload)
end)

-- A player's timers share a group, so one pause holds them all.

function commands.buff(player, buff)
    td:set("player/" .. player .. "/" .. buff, {
        after = 30 * MINUTE, clock = clock, queue = "buffs/" .. player,
    })
end

function commands.logout(player)
    td:pause("player/" .. player .. "/", { lifetime = "durable" })
    td:queue_pause("rewards/" .. player)
end

function commands.login(player)
    td:resume("player/" .. player .. "/")
    td:queue_resume("rewards/" .. player)
end

td:serve("buffs/", function(task)
    say("%s wears off", task.fire.name)
end)

-- Each player has a queue of rewards. The next is not shown until the handler has returned.

function commands.reward(player, prize)
    td:push("rewards/" .. player, { payload = prize })
end

td:serve("rewards/", function(task)
    say("%s: %s", task.queue, task.payload)
    td:sleep(0.1) -- while the chest opens
end)

-- The reset is declared at every start. If it came due while no server ran, it happens now.

td:set("reset/daily", {
    cron = "0 4 * * *", tz = "Asia/Shanghai", clock = clock, queue = "resets", if_exists = "update",
})

td:serve("resets", function(task)
    say("daily reset %d", task.fire.n)
end)

-- The loop. A server with frames would call td:dispatch() in each instead.

td:serve("commands", function(task)
    local verb, subject, detail = task.payload:match("^(%S*) ?(%S*) ?(.*)")
    if commands[verb] then
        return commands[verb](subject, detail)
    end
    task:fail_final("no such command")
end)

assert(td:sync())
say("zone-7 is open")
repeat
    local handled, message = td:run()
    assert(handled ~= nil, message) -- the link is down for good
until not handled -- a signal
td:close()
