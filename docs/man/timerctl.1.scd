timerctl(1)

# NAME

timerctl - set, inspect and cancel the timers, clocks and task queues of timerd

# SYNOPSIS

*timerctl* [*--socket* _PATH_] [*--space* _NAME_] [*--json*] _COMMAND_

# DESCRIPTION

A name is a path such as player/42/haste. One that ends in / is a group, and / is everything. A name
reaches the durable things and every client's. *--client* narrows that to some clients' ephemeral things.
There are no wildcards.

Outside the shell and without *--json*, a hint on standard error says when a group's final / seems to be missing,
and when a space or a queue is not in use. Both are made on first use, so a mistake in their names is no error.
A command that may start using a queue gets that hint only if one with a similar name is in use. Queues are not
compared in a space that has more than 1,000. *task push* also says if no worker is there for its task.

Results go to standard output, and refusals to standard error. Control characters, bidirectional ones too,
are escaped, and names that have them are not completed.
If standard error is a terminal, a long listing, backup, group operation or advance shows its progress there.

# OPTIONS

*--socket* _PATH_
	The daemon's socket. The default is *TIMERD_SOCKET*, or else the user's and then the system's, as
	*timerd*(8) lists them.

*--space* _NAME_
	The default is *TIMERD_SPACE*, or else "default".

*--json*
	Print one object a line: see *JSON*.

*--once* _KEY_
	After a command that changes something: apply it once, however often it is sent with this key.
	A repeat gets the first answer.

*--once-for* _D_
	How long the key is remembered: by default, and at most, 24h.

*--help*
	List the commands, or after a command, its options and examples.

*--version*
	Print the version.

; docs/man/print_commands.c puts a section here for each family of commands.
@commands@

# COMMANDS THAT STAY

*set* without *--queue* returns after the last fire, and exits with 1 if the timer ends without one.

*watch* and *queue watch* run until they are interrupted, or exit with 1 if their output cannot be written.

A command that serves or watches exits with 1 if a daemon that has come back refuses to let it.

A *clock tick* or *clock advance* goes on in the daemon if the command is interrupted; *clock pause*
stops it. With *--settle* it stops where it is, and exits with 1 if handlers take longer than *--timeout*
at one deadline.

# THE COMMAND OF SERVE

*serve* stops a command by sending SIGTERM to it and to every process that it has started, and SIGKILL to those
that are left after *--kill-after*. The command keeps its share of the credit until all of them have ended.
This is what becomes of the task:

- *The command fails, or runs for longer than --timeout.* Whatever is left of it is stopped, and then the attempt
  fails. The reason has the exit code, and the last lines of standard error, up to 900 bytes.
- *The task is cancelled, or its lease is lost.* The command is stopped.
- *serve gets a second SIGTERM, SIGINT or SIGHUP.* The command is stopped, and the task is released without
  counting the attempt, even if the command then exits with 0. A third signal sends SIGKILL at once.
- *serve is killed.* The command's processes get SIGKILL at once, and the attempt fails.
- *The command cannot be run.* The task is released, and *serve* exits with 1.

What a command that succeeded has left in the background runs on, and is stopped when *serve* ends. Each command
has a parent process named supervisor, which does all this, and passes its standard error on.

# DURATIONS

A duration _D_ is such as 250ms, 0.25s, 1h15m, '1h 15min', '2 days', 1w, or 30f for frames. The units
are ns, us, ms, s, m, h, d, w and their long forms. A bare number other than 0 is refused, and so are
months and years, which have no fixed length. ISO 8601, such as PT1H30M or P1DT12H, and HH:MM:SS, such as
01:30:00, are durations too.

# DATES

A _DATE_ is RFC 3339, with T or a space, and with or without seconds. It may be written 2027/01/05, may end
in UTC, and without a time of day means the start of that day. It needs an offset or *--tz*:
2027-06-01T10:00Z, or '2027-06-01 10:00' --tz Asia/Shanghai. One that does not exist, or that daylight
saving skips or repeats, is refused with the reason. *set* accepts a date that has passed, and says so on
standard error.

A _ZONE_ is an IANA name in any letter case, or an offset such as +08:00.

Dates are printed in UTC: to the second in tables and events, and exactly in *show* and JSON. *why*
and *cron* give a calendar's local time.

# THE SHELL

*timerctl shell* keeps one connection, so ephemeral things last from one command to the next.

```
$ timerctl shell <<'END'
clock create g --manual --ephemeral
set poison --clock g --every 1s --count 2
clock advance g 1m
END
ok created
ok id=1798190297501423 state=armed created
fire timer=poison id=1798190297501423 n=1 dt=1s
fire timer=poison id=1798190297501423 n=2 dt=1s last
ok moved=1m
```

- A quote must close on its line. # starts a comment, and a backslash continues a line. Input is UTF-8,
  with or without a BOM or CRLF.
- A mistyped command gets an answer too.
- *--client* defaults to *own*.
- Every pushed task reports its *end*, and nothing asks for confirmation.
- A line, with those that continue it, has at most 1 MiB. A longer one is answered with limit, and ends the shell.
- It ends at *exit* or the end of its input. A script exits with 0 only if every command succeeded, and
  otherwise with the code of the last one that failed. On a terminal, the last command gives the code.

# JSON

*--json* prints one object a line on standard output, refusals too. Times are integer nanoseconds,
in fields that end in \_ns. Amounts of frames end in \_frames. JavaScript rounds those of a date,
so on a dated clock due_ns and now_ns come with
due and now in RFC 3339. A payload or result that is not UTF-8 comes as payload_base64 or
result_base64. Fields may be added.

## Objects

The first key says what an object is. These are the main fields.

*status*
	An answer, with message on a refusal. For *set*: id, state, created, withdrawn, in_flight. For *cancel*:
	withdrawn, in_flight. For *shift*: moved_ns, left_ns. For *clock advance*: moved_ns. For
	*task push*: id. For *resume*: state. For *backup*: bytes. For a group: count.
	For a repeat under *--once*: replayed.

*timer*
	id, state (armed, paused, firing, dead), paused_by (timer, group, clock), clock, queue or client,
	left_ns or left_frames, n, count, priority, missed_rule, payload; on a dated clock due_ns;
	every_ns or every_frames, or cron and tz.

*clock*
	parent, now_ns, frame, scale, paused, offline.

*queue*
	waiting, running, dead, paused, blocked, and the settings in force. attempts is a number or "forever".

*task*
	queue, state (waiting, running, retrying, dead), kind, attempt, payload.

*group*
	From *pauses*: min_priority, which is -2147483648 for every priority.

*client*
	id, pid, uid, timers, tasks, slow.

*daemon*
	Its version; pid, uptime_ns, store, store_full, store_away, space, not_served, and unless that
	is true, the space's totals.

*space*
	clients, timers, clocks, tasks, stored_bytes, read_only; in a fleet, owner.

*due_ns*
	From *cron*: due, local.

*cause*
	From *why*: thing (timer, queue, task), name (for a task, its queue's), id, client, client_id, text.
	Programs should go by the cause; the text is for people, and may change.

*action*
	From *history*: thing (also group, clock), name, id, timer (that fired the task), ephemeral, date_ns,
	date, age_ns, detail (for people); by, uid and pid if a client did it.

*metric*
	From *metrics*: value; le for a histogram's bucket.

*top*, *error*
	A frame of *top*, and a bad line of *import*: see _top.md_ and _export.md_.

*event*
	One of the following.

## Events

*fire*
	timer, id, n, missed, due_ns (not for frames), now_ns, dt_ns, frame, last, payload.

*gone*
	timer, id, reason (cancelled, missed, clock_removed, lost).

*start*
	task, queue, token, fence, attempt, payload; from a timer, the fire's fields too.

*revoked*
	task, reason.

*end*
	task, queue, outcome, result or reason.

*drained*
	queue.

*happening*
	From *watch*: the fields of *action*, without age_ns.

*overrun*
	lost: the events that a slow watcher missed.

# EXIT STATUS

*0*
	ok

*2*
	A mistyped command, or invalid

*3*
	not_found

*4*
	conflict, too_late or lease_lost

*5*
	The daemon was not reached

*1*
	Anything else, such as limit, denied, or a *--timeout* that ran out

With 1 and 5, the status says whether a command can simply be run again. After unavailable, its request was
not applied. After unknown it was, or may have been: a *task push --wait* that times out leaves its task in
the queue, and a *clock advance --settle* leaves the clock where it had got to.

# ENVIRONMENT

*TIMERD_SOCKET*, *TIMERD_SPACE*
	The defaults of *--socket* and *--space*.

*NO_COLOR*
	Turns off the colour that a terminal gets.

# COMPLETIONS

bash and zsh complete commands, options, and the names of timers, clocks and queues, a segment at a time.
The names come from the daemon and space that the line or the environment selects. A group that takes over a
second to list gets none. If timerd is installed where the shell does not search, add to its start-up file:

```
# bash
source @datadir@/bash-completion/completions/timerctl.bash
# zsh, before compinit
fpath+=(@datadir@/zsh/site-functions)
```

# SEE ALSO

*libtimerd*(3), *timerd.conf*(5), *timerd*(8)

The guides in _@docdir@_: _concepts.md_ for the rules, _operating.md_ for the words of *why*, *history* and
*metrics*, _top.md_ and _export.md_.
