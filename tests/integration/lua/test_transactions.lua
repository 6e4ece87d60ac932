-- Transactions, also where a coroutine waits or fails inside one.

local lu = require "luaunit"
local stage = require "stage"
local test = stage.test

local BUILD = { after = 8, clock = "game", queue = "builds", if_exists = "fail" }

local function count_tasks(td)
    return #td:list_tasks():wait().rows
end

test("the answer has each step's, also on a replay", function(s, td)
    local function order()
        return assert(td:transaction({ once = "order" }, function(tx)
            lu.assertEquals(tx:clock_create("buff", { lifetime = "durable", parent = "game" }), 1)
            tx:clock_scale("buff", 2)
            tx:set("wall", BUILD)
            tx:push("mail", { payload = "started" })
        end):wait())
    end
    local first, again = order(), order()
    lu.assertEquals({ first.count, first.replayed, first.step, again.replayed }, { 4, false, nil, true })
    lu.assertEquals({ again.steps[3].id, again.steps[3].step, again.steps[3].created }, { first.steps[3].id, 3, true })
    lu.assertEquals(s:timers(), { "wall" })
    lu.assertEquals(count_tasks(td), 1)
end)

test("a refusal names its step, and is reported once", function(s, td)
    td:set("wall", BUILD)
    local function body(tx)
        tx:push("mail", { on_end = s:noting("end", "outcome") })
        tx:set("wall", BUILD)
    end
    local request = td:transaction(body)
    lu.assertEquals({ request:wait() }, { nil, "the timer 'wall' exists", "conflict" })
    lu.assertEquals({ request.answer.step, request.answer.steps }, { 2, nil })
    td:transaction(body)
    s:await("end not_pushed", "end not_pushed")
    s:sync()
    s:expect_error("step 2: conflict", "conflict")
    lu.assertEquals(count_tasks(td), 0)
end)

test("an error, a false or a bad step sends nothing, and leaves the handle usable", function(_, td)
    lu.assertErrorMsgContains("no gold", td.transaction, td, function(tx)
        tx:push("mail")
        error("no gold")
    end)
    lu.assertNil(td:transaction(function(tx)
        tx:push("mail")
        return false
    end))
    for cause, step in pairs {
        ["colour"] = function(tx) tx:push("mail", { colour = "red" }) end,
        ["durable"] = function(tx) tx:set("buff", { after = 1 }) end,
        ["group"] = function(tx) tx:cancel("city/") end,
        ["once key"] = function(tx) tx:push("mail", { once = "k" }) end,
    } do
        lu.assertErrorMsgMatches(".*" .. cause .. ".*, in step 2", td.transaction, td, function(tx)
            tx:push("mail")
            step(tx)
        end)
    end
    lu.assertErrorMsgContains("onse", td.transaction, td, { onse = "k" }, function(tx) tx:push("mail") end)
    lu.assertEquals(count_tasks(td), 0)
end)

test("a step that comes too late is an error", function(_, td)
    local kept
    td:transaction(function(tx) kept = tx end):wait()
    lu.assertErrorMsgContains("the transaction is over", kept.push, kept, "mail")
end)

test("a table of options may be used again", function(_, td)
    td:transaction(function(tx)
        local options = { payload = "a" }
        tx:push("mail", options)
        options.payload = "b"
        tx:push("mail", options)
    end):wait()
    local rows = td:list_tasks():wait().rows
    lu.assertEquals({ rows[1].payload, rows[2].payload }, { "a", "b" })
end)

test("others' requests stay out while its coroutine waits, and a stop sends nothing", function(s, td)
    for _, name in ipairs { "kept", "stopped" } do
        td:spawn(name, function()
            s:note(td:transaction(function(tx)
                tx:set(name .. "/1", BUILD)
                td:sleep(1, { clock = "game" })
                tx:set(name .. "/2", BUILD)
            end):wait().count)
        end)
    end
    assert(td:set("single", BUILD):wait())
    td:cancel("stopped")
    s:tick(1)
    s:await("2")
    lu.assertEquals(s:timers(), { "kept/1", "kept/2", "single" })
end)

test("a handler finishes its task and sets the next timer", function(s, td)
    td:serve("builds", function(task)
        td:transaction(function(tx)
            tx:done(task, "built")
            tx:set("wall", BUILD)
        end):on_answer(s:noting("commit", "status"))
    end)
    td:set("wall", BUILD)
    s:tick(8)
    s:await("commit ok")
    s:sync()
    lu.assertEquals({ s:timers(), count_tasks(td) }, { { "wall" }, 0 })
end)

test("a refused transaction fails its task, unless the handler reports on it", function(s, td)
    td:queue_set("q", { attempts = 1 })
    td:serve("q", function(task)
        local request = td:transaction(function(tx)
            tx:done(task)
            tx:cancel("nothing")
        end):on_answer(function() end)
        if task.payload ~= "returns" then
            request:wait()
        end
        if task.payload == "reports" then
            task:done("anyway")
        end
    end)
    for _, payload in ipairs { "returns", "waits" } do
        local _, reason, outcome = td:push_wait("q", { payload = payload })
        lu.assertEquals(outcome, "dead")
        lu.assertStrContains(reason, "its transaction was refused: not_found")
    end
    lu.assertEquals(td:push_wait("q", { payload = "reports" }), "anyway")
    s:sync()
end)

test("a transaction that could not be sent fails its task, even if the error is caught", function(_, td)
    td:queue_set("q", { attempts = 1 })
    td:serve("q", function(task)
        pcall(td.transaction, td, function(tx)
            tx:done(task)
            tx:cancel("city/")
        end)
    end)
    local _, reason, outcome = td:push_wait("q")
    lu.assertEquals(outcome, "dead")
    lu.assertStrContains(reason, "its transaction was not sent")
end)

stage.run()
