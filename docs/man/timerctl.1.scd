timerctl(1)

# NAME

timerctl - set, inspect and cancel the timers, clocks and task queues of timerd

# SYNOPSIS

*timerctl* [*--socket* _PATH_] [*--space* _NAME_] [*--json*] _COMMAND_

# DESCRIPTION

*timerctl* sends one command to *timerd*(8) and prints the answer. *timerctl shell* runs many commands on one
connection.

A name is a path such as player/42/haste. A name that ends in / is a group, which covers everything below it, and
/ covers everything. There are no wildcards.

A timer, clock or task is either durable, and kept in the daemon's store, or ephemeral, and ends with the client
that made it. By default a name reaches the durable things and the ephemeral things of every client. With
*--client*, it reaches only the ephemeral things of the clients that you choose; *--client own* also reaches the
durable ones.

Results go to standard output, and refusals to standard error. Control characters are escaped, including those
that change the direction of text. If standard error is a terminal, a long listing, backup, group operation or
advance shows its progress there.

# OPTIONS

*--socket* _PATH_
	The daemon's socket. The default is *TIMERD_SOCKET*. If that is not set, *timerctl* uses *TIMERD_URL*.
	Without that too, it tries the user's socket and then the system's; *timerd*(8) gives their paths.

*--space* _NAME_
	The space to work in. The default is *TIMERD_SPACE*, or else "default".

*--json*
	Print one object a line: see *JSON*.

*--once* _KEY_
	Makes a command that changes something safe to repeat. However often it is sent with this key, it is
	applied once, and each repeat gets the first answer. Give this option after the command's name.

*--once-for* _D_
	How long the key is remembered: by default, and at most, 24h.

*--help*
	List the commands, or after a command, its options and examples.

*--version*
	Print the version.

; docs/man/print_commands.c puts a section here for each family of commands.
@commands@

# OTHER HOSTS

In a fleet, *timerctl* is always a guest, also as *serve* and *shell*. It is relayed to the daemon that has its space,
follows the space when that moves, and keeps no owner waiting. So *move* needs no *--to-socket* within a fleet.

*status*, *metrics*, *backup*, *drain*, *space ls*, *space rm* and *space release* are never relayed within a fleet,
not even in the shell. They go to the daemon on the socket.

If the space cannot be had at the moment, as when it is changing hands, a command tries for two seconds. If the
daemon that has the space cannot be reached, it says so and also waits for that daemon's lease to end, but for no more
than 30 seconds or its *--timeout*. It then exits with 5, and gives the cause. A command whose connection breaks
later tries for 30 seconds, and its request is applied once; but an *export* or a *history* that is cut short fails, and
must be run again. A command that stays goes on trying.

With *TIMERD_URL*, *timerctl* starts a *timerd --upstream* of its own, so *timerd* must be in *PATH*. No other
user can use that relay. It reads no configuration, and ends with *timerctl*. It ignores SIGTERM, SIGINT and SIGHUP,
so that *serve* can report its last tasks. If it is killed, the command exits with 5.

# COMMANDS THAT STAY

*set* without *--queue* stays, and prints the timer's fires. It returns after the last fire, or exits with 1 if the
timer ends before that.

*watch* and *queue watch* run until they are interrupted, or exit with 1 if their output cannot be written.

A command that serves or watches goes on when the daemon has been away and comes back. If the daemon then refuses
to let it serve or watch, it exits with 1.

If you interrupt *clock tick* or *clock advance*, the daemon goes on moving the clock; *clock pause* stops it.
*clock advance --settle* is different: if you interrupt it, the clock stays where it has got to. It also stops, and
exits with 1, if the handlers of one deadline take longer than *--timeout*.

# THE COMMAND OF SERVE

*serve* stops a command by sending SIGTERM to it and to every process that it has started, and SIGKILL to those
that are left after *--kill-after*. Until all of them have ended, the command still counts against *--credit*.
This is what happens to the command and its task in each case:

- *The command fails, or runs for longer than --timeout.* Whatever is left of it is stopped, and then the attempt
  fails. The reason has the exit code, and the last lines of standard error, up to 900 bytes.
- *The task is cancelled, or its lease is lost.* The command is stopped.
- *The command reports on the task itself*, as with *task done $TIMERD_TASK.$TIMERD_FENCE* in a *transaction* that
  also sets the next timer. The report counts, and the command is stopped, so make this its last action.
- *serve gets a second SIGTERM, SIGINT or SIGHUP.* The command is stopped, and the task is released without
  counting the attempt, even if the command then exits with 0. A third signal sends SIGKILL at once.
- *serve is killed.* The command's processes get SIGKILL at once, and the attempt fails.
- *The command cannot be run.* The task is released, and *serve* exits with 1.

If a command succeeds and leaves processes in the background, they run on until *serve* ends, and are then stopped.
Each command has a parent process named supervisor, which does the stopping, and passes the command's standard
error on.

# HINTS

Spaces and queues are created on first use, so a mistyped name is not an error. To help you notice such mistakes,
*timerctl* prints a hint on standard error:

- if a name seems to lack the final / of a group;
- if the space is not in use;
- if the queue is not in use. A command that may start using a new queue gets this hint only if a queue with a
  similar name is in use. There is no such hint in a space that has more than 1,000 queues;
- after *task push*, if no worker serves the task's queue.

These hints are not given in the shell, or with *--json*.

# DURATIONS

A duration _D_ is written as 250ms, 0.25s, 1h15m, '1h 15min', '2 days', 1w, or 30f for frames. The units
are ns, us, ms, s, m, h, d, w and their long forms. A bare number other than 0 is refused, and so are
months and years, which have no fixed length. ISO 8601, such as PT1H30M or P1DT12H, and HH:MM:SS, such as
01:30:00, are durations too.

The option *--by* of *shift* also takes a share of the time left, such as -1% or 2.5%.

# DATES

A _DATE_ is written as in RFC 3339, and needs either an offset or *--tz*: 2027-06-01T10:00Z, or
'2027-06-01 10:00' --tz Asia/Shanghai. A space may replace the T, slashes the hyphens (2027/01/05), and UTC the Z.
The seconds may be left out, and so may the whole time of day, which then means the start of that day, or for *--until* its end.

A date is refused, with the reason, if it does not exist, or if daylight saving skips or repeats it. *set* accepts a
date that has passed, and says so on standard error.

A _ZONE_ is an IANA name in any letter case, or an offset such as +08:00.

Dates are printed in UTC: to the second in tables and events, and exactly in *show* and JSON. *why* and
*cron* give the local time in a cron expression's zone.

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
- Every command ends with one answer on standard output, even a mistyped command.
- *--client* defaults to *own*: the shell's own ephemeral things, and the durable ones.
- Every task that the shell pushes prints an *end* event when it ends.
- No command asks for confirmation.
- Between *begin* and *commit*, a step answers ok when it is noted, and the daemon checks it at the commit. That prints a row
  for each step, and then its own answer. If the shell ends before the commit, nothing is sent, and it exits with 2.
- If *begin* itself is refused, the commands after it are still only noted, and the commit is refused.
- A line, with those that continue it, has at most 1 MiB. A longer one is refused with the status limit, and
  ends the shell.
- It ends at *exit* or the end of its input. A script exits with 0 only if every command succeeded, and
  otherwise with the code of the last one that failed. On a terminal, the last command gives the code.

# JSON

*--json* prints one object a line on standard output, including refusals. Later versions may add fields.

- Times are whole nanoseconds, in fields that end in \_ns. Numbers of frames are in fields that end in \_frames.
- A date in nanoseconds is too large for JavaScript to hold exactly. So on a dated clock, due_ns and now_ns are
  also given as text in RFC 3339, as due and now.
- A payload or result that is not UTF-8 is given as payload_base64 or result_base64.

## Objects

The first key of an object says what it is. Each entry below is such a key, with the main fields that follow it.

*status*
	An answer, with message on a refusal. For *set*: id, state, created, withdrawn, in_flight, eta_ns. For *cancel*:
	withdrawn, in_flight, left_ns. For *shift*: moved_ns, left_ns, eta_ns. For *clock advance*: moved_ns. For
	*task push*: id. For *resume*: state. For *backup*: bytes. For a group: count.
	For *pack*, and for a verdict of *unpack* whatever its status: id. For *move*: group, to, id.
	For a repeat under *--once*: replayed.

*step*
	From *commit* and *transaction*: the number of a step, from 1, with the fields of its answer. The status that
	follows has count. A refusal has step, and for *transaction* also the line.

*timer*
	id, state (armed, paused, firing, dead), paused_by (timer, group, clock), clock, queue or client,
	left_ns or left_frames, n, count, priority, missed_rule, payload; unless something stops it eta_ns;
	on a dated clock due_ns, which is a date on that clock;
	every_ns or every_frames, or cron or every_days with tz; until_ns, spread_ns.

*clock*
	parent, now_ns, frame, scale, paused, stopped, offline. Under *--for*: scale_left_ns and
	next_scale. With *--while-held*: while_held and holders.

*queue*
	waiting, running, dead, paused, blocked, and the settings in force. attempts is a number or "forever".
	rate and rate_period_ns are those of the slowest rate that covers the queue, if any does.

*task*
	queue, state (waiting, running, retrying, dead), kind, attempt, age_ns, reason, payload.

*group*
	From *pauses*: min_priority, which is -2147483648 for every priority.

*client*
	id, pid, uid, timers, tasks, slow, guest. A client with a token has token, which is its name, and
	null for pid and uid. A relayed client has via, the daemon that it came through.

*daemon*
	From *status*; the value is the daemon's version. pid, uptime_ns, store, store_full, store_away,
	draining, relays, not_ready if it is not ready, listen, advertise and pin if it has a port,
	memory_used and memory_budget in bytes, space, not_served. Unless not_served is true, the
	space's totals follow.

*space*
	clients, timers, clocks, tasks, stored_bytes, read_only; in a fleet, owner.

*due_ns*
	From *cron*: due, local.

*cause*
	From *why*: thing (timer, queue, task), name (for a task, its queue's), id, client, client_id, text.
	Programs should go by the cause; the text is for people, and may change.

*action*
	From *history*: thing (also group, clock), name, id, timer (that fired the task), ephemeral, date_ns,
	date, age_ns, detail (for people); by, uid and pid if a client did it, with token and via as for a client.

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
	timer, id, reason (cancelled, missed, clock_removed, lost, packed).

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
	The daemon was not reached, or it could not let the command into its space for the time being

*1*
	Anything else, such as limit, denied, or a *--timeout* that ran out

*status --check* exits with 0 if the daemon is ready, and with 1 and the cause if it is not. It exits with 5 at once if
no daemon is listening, and within seconds if the daemon does not answer, as while it loads its store.
On the socket of a *timerd --upstream* it checks that daemon, which is ready if it can reach its upstream. With
*TIMERD_URL* it checks the daemon in the URL, and needs a space that the token may read.

With the codes 1 and 5, the status in the message says whether it is safe to run the command again. The status
unavailable means that its request was not applied. The status unknown means that it was, or may have been. For
example, a *task push --wait* that times out leaves its task in the queue, and a *clock advance --settle* that times
out leaves the clock where it had got to.

# ENVIRONMENT

*TIMERD_SOCKET*, *TIMERD_SPACE*
	The defaults of *--socket* and *--space*.

*TIMERD_URL*
	The address of a daemon's port, as timerds://TOKEN@HOST:PORT. It is used unless *--socket* or *TIMERD_SOCKET* names
	a socket: see *OTHER HOSTS*.

*TIMERD_CLOCK*
	The default of *--clock* for *set* and *task push*, and of *--parent*. A dated timer uses it only if it is dated.
	*import* does not use it.

*NO_COLOR*
	Turns off the colour that a terminal gets.

# COMPLETIONS

bash and zsh complete commands, options, and the names of timers, clocks and queues, a segment at a time.
The names come from the daemon and space that the line or the environment selects. If a group takes over a
second to list, none of its names are offered. Nor is a name that has control characters.

If timerd is installed where the shell does not look for completions, add this to the shell's start-up file:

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
