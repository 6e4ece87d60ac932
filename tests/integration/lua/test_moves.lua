-- Moving a group to another space.

local lu = require "luaunit"
local stage = require "stage"
local timerd = require "timerd"
local test = stage.test

-- Opens a second space, and has the stage's handle move there whatever is packed into "moves".
local function open_target(s, td)
    local target = assert(timerd.open { space = s.space .. "-target" })
    table.insert(s.handles, target)
    td:serve("moves", function(task)
        s:note("moving", timerd.read_move(task.payload))
        task:move_to(target, s:noting("finished", "status", "count"))
    end)
    return target
end

-- Runs both handles until there are two notes.
local function run_both(s, target)
    for _ = 1, 1000 do
        assert(target:sync(30))
        assert(s.td:sync(30))
        if #s.log == 2 then
            return assert(target:sync(30))
        end
    end
end

test("a group moves to the space of another handle", function(s, td)
    local target = open_target(s, td)
    target:clock_create("game", { lifetime = "durable", manual = true }):wait()
    local set = td:set("p/1/wall", { after = 60, clock = "game", queue = "builds", payload = "\0\255" }):wait()
    s:tick(20)
    lu.assertEquals(td:pack("p/1/", "moves", "west"):wait().count, 1)
    run_both(s, target)
    s:expect("moving p/1/ west", "finished ok 1")
    local row = target:list_timers():wait().rows[1]
    lu.assertEquals({ row.id, row.left, row.payload }, { set.id, 40, "\0\255" })
    lu.assertEquals(s:timers(), {})
    lu.assertEquals(td:list_tasks():wait().rows, {})
end)

test("a group that is refused is put back", function(s, td)
    local target = open_target(s, td)
    td:set("p/1/wall", { after = 60, clock = "game", queue = "builds" })
    td:pack("p/1/", "moves")
    run_both(s, target)
    s:expect("moving p/1/ ", "finished not_found 0")
    lu.assertEquals(s:timers(), { "p/1/wall" })
    lu.assertEquals(td:list_tasks():wait().rows, {})
end)

test("a watcher is told that a timer was packed", function(s, td)
    td:watch_timers("p/", { on_timer_end = s:noting("end", "name", "reason") })
    td:set("p/1/wall", { after = 60, queue = "builds" })
    td:pack("p/1/", "moves")
    s:await("end p/1/wall packed")
end)

test("only the payload of a pack is a move", function(_, td)
    lu.assertEquals({ timerd.read_move("hello") }, {})
    local request = td:unpack("hello")
    lu.assertEquals(select(3, request:wait()), "invalid")
    lu.assertEquals(request.answer.id, 0)
end)

stage.run()
