timerd.conf(5)

# NAME

timerd.conf - settings, limits and access rules of timerd

# SYNOPSIS

_@pkgsysconfdir@/timerd.conf_

# DESCRIPTION

*timerd*(8) reads the file that *--config* names, at its start and on SIGHUP. Without that option, it
reads the installed file if it uses the system's socket or store. Every setting is
optional. An unknown key or a bad value is an error.

The file is INI in UTF-8, with lines of up to 4096 bytes. Keys may be indented and in any letter
case. A comment starts with *#* or *;*, at the start of a line or after a space, but not
within quotes.

_COUNT_
	5000, 5,000, 5k or 2M (powers of 1,000), or *unlimited*.

_SIZE_
	4096, 512M, 512 MiB or 1.5GB (all powers of 1,024), or *unlimited*.

_DURATION_
	10s, 500ms, 1m30s, PT1M30S or 00:01:30.

_LIST_
	Names or numbers of users or groups, separated by commas or spaces; or \* for everyone.
	Repeating the key on another line adds to the list. Names are looked up when the file is
	loaded, and no timer fires meanwhile, so use numbers if your directory service is slow.

# THE DAEMON

These keys go under *[daemon]*. Each can also be given as a variable, such as *TIMERD_SPACE_LEASE*,
which overrides the file. Only *TIMERD_SOCKET* gives way to the file.

## Keys that take effect at the next start

*socket* = _PATH_, *store* = _STORE_, *metrics* = _ADDRESS_, *history* = _SIZE_, *listen* = _ADDRESS_, *upstream* = _URL_
	The same as the options of these names in *timerd*(8), which override them. A path must be absolute.

*socket_group* = _GROUP_
	The group that may connect; by default the daemon's. Under systemd, set *SocketGroup=* in
	*timerd.socket* instead.

*socket_mode* = _MODE_
	Who may connect, in octal, from 0600 to 0777. The default is 0660: the socket's owner and its
	group. With 0666, everybody who can reach its folder may. Under systemd, set *SocketMode=* in
	*timerd.socket* instead.

*advertise* = _HOST_:_PORT_
	The address at which other hosts reach this daemon's TLS port. It goes into the URLs that
	*timerd --make-token* prints, and the other daemons of a fleet dial it. _HOST_ may be a name, but
	not 0.0.0.0 or [::]. See _network.md_.

*node* = _TEXT_
	With a store in PostgreSQL: an id for this daemon, of up to 255 bytes, that no other daemon
	has. A client that reconnects gets its space back only from a daemon with the same id as
	before. The default is a random id
	that the daemon keeps in a file: see *timerd*(8).

*space_lease* = _DURATION_
	With a store in PostgreSQL: how long a space stays with a daemon that has gone silent, from 1s
	to 10m. The default is 10s.

## Keys that take effect on SIGHUP

*tls_cert* = _PATH_, *tls_key* = _PATH_
	The TLS port's certificate with its chain, and its private key, both in PEM. Without
	*tls_cert*, the daemon makes a key of its own, and *tls_key* may say where to keep it. See _network.md_.

*release_after* = _DURATION_ | *never*
	With a store in PostgreSQL: how long to keep a space that has no client, and how long an owner
	that was cut off keeps its space from other owners. The default is 30s.

*log_level* = *error* | *warning* | *info*
	The default is *info*.

*memory* = _SIZE_ | *auto*
	The memory, of all spaces together, at which new timers, tasks, clocks and queue settings are
	refused. What was accepted goes on above it, so the daemon may take up to twice as much, besides
	its *history*. It is at least 1M. The default, *auto*, is half of what the daemon's cgroup, its
	resource limits and the machine allow; a reload reads those again.

*clients* = _COUNT_
	The most clients at once. The default is 16384.

*spaces* = _COUNT_
	The most spaces in use. The default is 4096. A space that is empty and has no client is not in
	use, and costs nothing.

# TOKENS

A section *[token* _NAME_*]* defines a token for the TLS port, and takes effect on SIGHUP. *timerd --make-token*
prints one. _NAME_ has up to 32 letters, digits, dots, hyphens and underscores, and starts with a letter or a digit.
A daemon that was built without OpenSSL refuses such a section.

*sha256* = _HEX_
	The SHA-256 hash of the token's secret. Repeat the key to let two secrets work while one replaces the other.
	A section without this key lets nobody in, and its name may stay in the lists.

# SPACES

These keys go under *[space* _NAME_*]*, and take effect on SIGHUP. _NAME_ is one space, or a pattern
with \*, ? or [...]; quote it if it has a blank, a comma, a |, a quote or anything but ASCII.

Several sections may apply to one space. Each key then comes from the most specific section that has
it: a name wins over a pattern, and a longer pattern over a shorter one. Of two equally long patterns,
the later one wins. *users* and *groups* are taken together, from one section, and so are *read_users*
and *read_groups*.

## Access

*users* = _LIST_, *groups* = _LIST_
	Who may use the space.

*read_users* = _LIST_, *read_groups* = _LIST_
	Who may only look.

*tokens* = _NAMES_, *read_tokens* = _NAMES_
	The tokens that may use the space, and those that may only look. _NAMES_ is like a _LIST_, but each name
	needs a *[token]* section, and there is no \*. A token that is in neither list may do nothing. These two keys
	change nothing for users, and the keys above nothing for tokens.

*advance* = *yes* | *no*
	Whether clocks that are not manual may be advanced. The default is *yes*.

## Quotas

Each is the most that one space may hold.

*timers* = _COUNT_, *tasks* = _COUNT_, *once_keys* = _COUNT_
	The default is 50M. At the limit of *once_keys*, only requests that add something are refused.
	Other requests with a key, such as cancels, are still accepted, until the limit is exceeded by
	the quotas of *timers* and *tasks* together. The key of a transaction counts once for each step,
	from the time that it has been applied. The verdicts that a space keeps for moves count as keys too.

*clocks* = _COUNT_, *paused_groups* = _COUNT_
	The default is 5M.

*queue_settings* = _COUNT_
	Queues and groups that have settings or a pause. The default is 5M.

*subscriptions* = _COUNT_
	Names that are served or watched. The default is 5M.

*bytes* = _SIZE_
	The size of all payloads. The default is 8G.

# EXAMPLE

Two users run the zones, anyone may use *qa*, and the group *staff* may look at every space. All other
use is refused: as soon as any list of users or groups applies to a space, the space is closed to
everyone who is not listed.

```
[daemon]
metrics = 9464

[space *]
read_groups = staff

[space zone-*]
users = games, 1001
advance = no
timers = 20M

[space qa]
users = *
bytes = 512 MiB
```

# SEE ALSO

*timerd*(8), *timerctl*(1)

_@docdir@/configuration.md_, for what happens at a limit, and _@docdir@/security.md_ for who may do what.
